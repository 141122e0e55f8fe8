//! Holds the chip to the rates of the instruction set's manual, and to what it says its cores wait for.
//!
//! Each program runs at two sizes. What the larger one adds is free of the costs of starting and ending.

mod computes;
mod transfers;

use pecring_sim::script::Step;
use pecring_sim::{Chip, Fault};
use pecring_spec::registers::Name;
use pecring_spec::trace::Activity;
use rand::Rng;
use rand::rngs::SmallRng;

use crate::host::logged::{self, Log};
pub use transfers::loader_pause;

/// Longer than any pause of these programs, a block's drain and the weight loader's aside, and shorter than their
/// steady stretches. So each of the watchdog's signs of progress is at some time the only one.
const WATCHDOG_CYCLES: u32 = 160;

/// Something that is counted in a run.
#[derive(Clone, Copy, Debug)]
enum Count {
    Cycles,
    /// Until this instruction has retired.
    CyclesOf(usize),
    Spent(u32, Activity),
    Writes(u32),
    SharedReads,
}

impl Count {
    fn of(self, log: &Log) -> i64 {
        (match self {
            Count::Cycles => log.cycles,
            Count::CyclesOf(index) => log.retired_at[index],
            Count::Spent(core, activity) => log.activities[core as usize][activity as usize],
            Count::Writes(core) => log.writes[core as usize],
            Count::SharedReads => log.shared_reads,
        }) as i64
    }
}

struct Meter<'a> {
    chip: &'a mut Chip,
    complaints: Vec<String>,
}

impl Meter<'_> {
    /// Runs `size` and twice `size` units of work. Each unit must add the given amount to each count.
    fn check(
        &mut self,
        unit: &str,
        size: u32,
        program: impl Fn(u32) -> Vec<Step>,
        each: &[(Count, u32)],
    ) -> Result<(), Fault> {
        self.check_sharing(unit, size, program, each, 0.0)
    }

    /// Likewise where each unit may take up to `more` cycles more, as the phase of its accesses to a bank, or of
    /// a full queue, decides.
    fn check_sharing(
        &mut self,
        unit: &str,
        size: u32,
        program: impl Fn(u32) -> Vec<Step>,
        each: &[(Count, u32)],
        more: f32,
    ) -> Result<(), Fault> {
        let mut run = |size| {
            logged::run(self.chip, &program(size)).map_err(|fault| Fault::Trace(format!("{unit}: {fault}")))
        };
        let (small, large) = (run(size)?, run(2 * size)?);
        for &(count, wanted) in each {
            let added = count.of(&large) - count.of(&small);
            let is_time =
                !matches!(count, Count::Spent(_, Activity::Busy) | Count::Writes(_) | Count::SharedReads);
            let (least, more) =
                (i64::from(wanted * size), if is_time { (more * size as f32).ceil() } else { 0.0 });
            // The smaller run's last access may lose its turn where the larger one's does not.
            let least_by_phase = least - i64::from(more > 0.0);
            if !(least_by_phase..=least + more as i64).contains(&added) {
                let found = added as f64 / f64::from(size);
                self.complaints.push(format!("{unit} adds {found} to {count:?} in place of {wanted}"));
            }
        }
        Ok(())
    }
}

fn measure(
    chip: &mut Chip,
    rng: &mut SmallRng,
    checks: fn(&mut Meter, u32) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let pauses = loader_pause(&chip.config) + 5 * chip.config.block_steps();
    chip.write(Name::Watchdog, WATCHDOG_CYCLES + pauses)?;
    let (core, complaints) = (rng.random_range(0..chip.config.cores), Vec::new());
    let mut meter = Meter { chip, complaints };
    checks(&mut meter, core)?;
    if meter.complaints.is_empty() { Ok(()) } else { Err(Fault::Trace(meter.complaints.join("\n"))) }
}

pub fn of_transfers(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    measure(chip, rng, transfers::check)
}

pub fn of_computes(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    measure(chip, rng, computes::check)
}
