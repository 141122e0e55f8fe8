//! Makes jobs fail on the whole chip, and checks what the hardware says and that it recovers.
//!
//! The memory's protocol checker and guard bytes are on throughout, and every failure is followed by a
//! job that must be bit-exact, with no reset between.

mod outside;
mod programs;

use pecring_compiler::Program;
use pecring_golden::Trace;
use pecring_spec::registers::{Cause, Control, Status};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::axi::{Timing, Violation};
use crate::{Chip, Fault, Job, Simulator};

pub struct Check {
    pub name: &'static str,
    provoke: fn(&mut Trial) -> Result<(), Fault>,
}

pub const CHECKS: [Check; 9] = [
    Check { name: "read_error", provoke: outside::read_error },
    Check { name: "write_error", provoke: outside::write_error },
    Check { name: "illegal_instruction", provoke: programs::illegal_instruction },
    Check { name: "foreign_program", provoke: programs::foreign_program },
    Check { name: "address_outside_buffers", provoke: programs::outside_buffers },
    Check { name: "address_outside_on_chip_memory", provoke: programs::outside_on_chip_memory },
    Check { name: "watchdog", provoke: programs::watchdog },
    Check { name: "silent_memory", provoke: outside::silent_memory },
    Check { name: "soft_reset", provoke: outside::soft_reset },
];

impl Check {
    /// `program` runs a few dozen times, so it should be small. It gives the cycles of the whole.
    pub fn run(
        &self,
        simulator: &Simulator,
        program: &Program,
        golden: &Trace,
        seed: u64,
    ) -> Result<u64, Fault> {
        let mut chip = simulator.chip(Timing::Random, seed, None)?;
        let cycles = chip.run(program, golden)?.counts.cycles;
        let mut trial = Trial { chip, program, golden, cycles, rng: SmallRng::seed_from_u64(seed) };
        (self.provoke)(&mut trial)?;
        Ok(trial.chip.sim.cycle())
    }
}

/// Cycles that an interrupt may take, beyond those of several good jobs.
const PATIENCE: u64 = 50_000;

struct Trial<'a> {
    chip: Chip,
    program: &'a Program,
    golden: &'a Trace,
    /// Of one good job.
    cycles: u64,
    rng: SmallRng,
}

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::Misreported(complaint())) }
}

impl Trial<'_> {
    /// Starts a job with this image, once `spoil` has had its way.
    fn start(
        &mut self,
        image: &[u8],
        spoil: impl FnOnce(&mut Job) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut program = self.program.clone();
        program.image = image.into();
        let mut job = Job::load(&mut self.chip, &program, self.golden)?;
        spoil(&mut job)?;
        job.start()
    }

    /// Runs for `cycles`, or until `stop`.
    fn wait(&mut self, cycles: u64, stop: impl Fn(&mut Chip) -> bool) -> Result<(), Fault> {
        for _ in 0..cycles {
            if stop(&mut self.chip) {
                break;
            }
            self.chip.step()?;
        }
        Ok(())
    }

    /// Waits for the interrupt, acknowledges it, and gives the status.
    fn interrupt(&mut self, case: &str) -> Result<Status, Fault> {
        self.wait(PATIENCE + 16 * self.cycles, Chip::interrupt)?;
        require(self.chip.interrupt(), || format!("{case} raised no interrupt"))?;
        let drained = self.chip.memory.is_idle();
        let status = self.chip.status()?;
        if !status.busy && !drained {
            return Err(Violation::Unfinished.into());
        }
        self.chip.command(Control { acknowledge: true, ..Control::default() })?;
        let kept = self.chip.status()?;
        let is_cleared = status.done && kept == Status { done: false, ..status } && !self.chip.interrupt();
        require(is_cleared, || format!("after {case}, acknowledging {status:?} left {kept:?}"))?;
        Ok(status)
    }

    /// The job must end for one of `causes`, and the next one must be right.
    fn expect(&mut self, case: &str, causes: &[Cause]) -> Result<Status, Fault> {
        let status = self.interrupt(case)?;
        require(!status.busy && causes.contains(&status.cause), || {
            format!("{case} gave {status:?} in place of {causes:?}")
        })?;
        self.chip.memory.faulty = None;
        let next = self.chip.run(self.program, self.golden);
        next.map_err(|fault| Fault::Misreported(format!("in the job after {case}, {fault}")))?;
        Ok(status)
    }
}
