//! What the host sees: the registers, the counters and the interrupt.

use std::path::Path;

use pecring_compiler::{Program, Schedule};
use pecring_sim::axi::Timing;
use pecring_sim::{Chip, Cycle, Fault, Job, Outcome, Simulator};
use pecring_spec::isa::{Carrier, Space, Transfer};
use pecring_spec::record::Choice;
use pecring_spec::registers::{self, ADDRESS_BITS, Access, BUFFERS, Control, Counter, Name};
use pecring_spec::trace::Activity;
use pecring_verilator::Sim;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::methods::{parts, transfers};
use crate::{corners, meetings, programs, rates, stages};

type Script = fn(&mut Chip, &mut SmallRng) -> Result<(), Fault>;

/// A directed test of the whole chip.
pub struct Check {
    pub name: &'static str,
    timing: Timing,
    body: Script,
}

const fn check(name: &'static str, timing: Timing, body: Script) -> Check {
    Check { name, timing, body }
}

/// The shortest first.
pub const CHECKS: [Check; 15] = [
    check("polling", Timing::Random, polling),
    check("registers", Timing::Fixed, registers),
    check("products", Timing::Random, corners::products),
    check("raw-after-bytes", Timing::Random, meetings::raw_after_bytes),
    check("weights-wait-for-room", Timing::Random, meetings::weights_wait_for_room),
    check("full-neighbour", Timing::Random, meetings::full_neighbour),
    check("long-retirement", Timing::Fixed, meetings::long_retirement),
    check("watchdog-period", Timing::Fixed, meetings::watchdog_period),
    check("stages", Timing::Random, stages::random_tables),
    check("unfinished-stages", Timing::Random, corners::unfinished_stages),
    check("blame", Timing::Fixed, programs::blame),
    check("illegal", Timing::Fixed, programs::illegal),
    check("transfer-rates", Timing::Fixed, rates::of_transfers),
    check("compute-rates", Timing::Fixed, rates::of_computes),
    check("flood", Timing::Random, programs::flood),
];

impl Check {
    pub fn run(&self, simulator: &Simulator, seed: u64, wave: Option<&Path>) -> Result<(), Fault> {
        (self.body)(&mut simulator.chip(self.timing, seed, wave)?, &mut SmallRng::seed_from_u64(seed))
    }
}

pub fn expect<T: PartialEq + std::fmt::Debug>(
    what: impl std::fmt::Display,
    found: T,
    wanted: T,
) -> Result<(), Fault> {
    (found == wanted)
        .then_some(())
        .ok_or_else(|| Fault::Trace(format!("{what} is {found:x?} in place of {wanted:x?}")))
}

/// One AXI4-Lite access on the pins, as a [`Chip`] knows neither strobes nor addresses without a register.
/// It reads unless it is given data and strobes.
fn access(sim: &mut Sim, rng: &mut SmallRng, address: u32, write: Option<(u32, u32)>) -> Result<u32, Fault> {
    let pin = |sim: &Sim, channel: &str, signal: &str| sim.pin(&format!("s_axil_{channel}{signal}"));
    let (mut requests, reply) = if write.is_some() { (vec!["aw", "w"], "b") } else { (vec!["ar"], "r") };
    let (data, strobes) = write.unwrap_or_else(|| rng.random());
    for (channel, signal, value) in [("addr", address), ("prot", rng.random())]
        .map(|(signal, value)| (requests[0], signal, value))
        .into_iter()
        .chain([("w", "data", data), ("w", "strb", strobes)])
    {
        sim.set(pin(sim, channel, signal), value.into());
    }
    for _ in 0..100 {
        for channel in ["ar", "aw", "w"] {
            sim.set(pin(sim, channel, "valid"), requests.contains(&channel).into());
        }
        let ready = requests.is_empty() && rng.random();
        sim.set(pin(sim, reply, "ready"), ready.into());
        requests.retain(|channel| !sim.is_high(pin(sim, channel, "ready")));
        let [valid, code, data] = [(reply, "valid"), (reply, "resp"), ("r", "data")]
            .map(|(channel, signal)| sim.get(pin(sim, channel, signal)));
        sim.tick()?;
        if ready && valid == 1 {
            return expect("the response", code, 0).map(|()| data as u32);
        }
    }
    Err(Fault::Trace(format!("the register port gave no answer for {address:#x}")))
}

/// Random accesses with any strobes at any address, against the register table.
fn registers(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let table = registers::table(&chip.config);
    let mut values: Vec<_> = table.iter().map(|register| register.reset).collect();
    let writable: Vec<_> = table.iter().filter(|register| register.access == Access::ReadWrite).collect();
    for round in 0..2000 {
        let listed =
            table[if round < table.len() { round } else { rng.random_range(0..table.len()) }].address;
        let near = writable[rng.random_range(0..writable.len())].address;
        let choices = [listed, near, near, near ^ 1 << rng.random_range(0..ADDRESS_BITS)];
        let address = choices[if round < table.len() { 0 } else { rng.random_range(0..choices.len()) }];
        let index = table.iter().position(|register| register.address == address & !3);
        if round < table.len() || rng.random() {
            let found = access(&mut chip.sim, rng, address, None)?;
            expect(format!("the register at {address:#x}"), found, index.map_or(0, |index| values[index]))?;
            continue;
        }
        // A command without its strobe must do nothing.
        let (data, strobes) =
            (rng.random(), rng.random_range(0..16) & !u32::from(address & !3 == Name::Control.address()));
        access(&mut chip.sim, rng, address, Some((data, strobes)))?;
        if let Some(index) = index.filter(|&index| table[index].access == Access::ReadWrite) {
            let mask =
                u32::from_le_bytes([0, 1, 2, 3].map(|byte| if strobes >> byte & 1 == 1 { 0xff } else { 0 }));
            values[index] = (values[index] & !mask | data & mask) & u32::MAX >> (32 - table[index].bits);
        }
        expect("the interrupt without a job", chip.interrupt(), false)?;
    }
    Ok(())
}

/// A job with the interrupt masked, which neither a second start nor writes to its buffers' registers disturb.
fn polling(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let network = &corners::compile(&chip.config, &pecring_testbench::example(), Schedule::Auto, rng)?;
    let mut job = Job::load(chip, &network.program, &network.golden)?;
    job.chip.write(Name::InterruptEnable, 0)?;
    job.chip.write(Name::Watchdog, 0)?;
    job.start()?;
    let output_base = job.base(Space::Output);
    for name in BUFFERS.into_iter().flat_map(|space| [Name::Base(space), Name::Size(space)]) {
        let before = chip.read(name)?;
        chip.write(name, !before)?;
        expect(format!("{name:?} after a write during the job"), chip.read(name)?, before)?;
    }
    let counted = chip.read(Name::Count(Counter::Cycles))?;
    chip.command(Control { start: true, ..Control::default() })?;
    expect("whether a second start was ignored", chip.read(Name::Count(Counter::Cycles))? > counted, true)?;
    let deadline = chip.sim.cycle() + 100 * network.program.estimate(None).cycles;
    let mut status = chip.status()?;
    while status.busy && !status.done && chip.sim.cycle() < deadline {
        status = chip.status()?;
    }
    expect(
        "the status at the end",
        (status.busy, status.done, status.cause),
        (false, true, Default::default()),
    )?;
    for (port, expected) in network.program.description.outputs.iter().zip(&network.expected) {
        let bytes = &chip.memory.storage.buffer(output_base)[port.offset as usize..];
        expect("whether the output is right", expected.iter().zip(bytes).all(|(a, b)| *a == *b as i8), true)?;
    }
    expect("the masked interrupt", chip.interrupt(), false)?;
    chip.write(Name::InterruptEnable, 1)?;
    expect("the unmasked interrupt", chip.interrupt(), true)?;
    chip.write(Name::Control, 0b100)?;
    expect("the acknowledged interrupt", chip.interrupt(), false)
}

/// Runs a job, and holds the hardware's counters to what the trace, the memory and the program say.
pub fn run_counted(
    chip: &mut Chip,
    program: &Program,
    golden: &pecring_golden::Trace,
) -> Result<Outcome, Fault> {
    let (mut shared_writes, mut sent_bytes, mut stages, mut is_tidy) = (0, 0, Vec::new(), true);
    let word = chip.config.word_bytes() as usize;
    let mut job = Job::load(chip, program, golden)?;
    job.start()?;
    let outcome = job.finish(|cycle: &Cycle| {
        let writes = cycle.cores.iter().map(|core| core.write).chain([cycle.hub.write]);
        shared_writes += writes.clone().filter(|write| write.valid && write.shared).count() as u64;
        sent_bytes += cycle.hub.sent_bytes;
        stages.extend(cycle.hub.part.then_some(cycle.hub.stage));
        is_tidy &= writes.filter(|write| !write.valid).all(|write| write == Default::default())
            && cycle
                .cores
                .iter()
                .all(|core| core.result || (core.last, core.address, core.bytes) == (false, 0, 0))
            && cycle.cores.iter().zip(cycle.data.chunks(word)).all(|(core, data)| {
                !core.result || data[core.bytes as usize..].iter().all(|byte| *byte == 0)
            })
            && cycle.cores.iter().all(|core| core.activity == Activity::Busy || core.operands == 0)
            && (cycle.hub.part || cycle.hub.stage == 0);
    })?;
    expect("whether the trace's idle fields stayed 0", is_tidy, true)?;
    expect("the order of the parts", stages, parts(program).into_iter().map(|part| part.0).collect())?;
    let cores = chip.config.cores;
    let bytes = |transfer: &Transfer| transfer.rows * transfer.row_bytes;
    let sent = transfers(program)
        .filter(|transfer| (transfer.carrier, transfer.to) == (Carrier::Core, Space::Local));
    let ring_bytes = sent.map(|transfer| {
        u64::from((transfer.to_core + cores - transfer.core) % cores) * u64::from(bytes(transfer))
    });
    let by_controller = transfers(program).filter(|transfer| transfer.carrier == Carrier::Controller);
    expect("the bytes that the controller sent", sent_bytes, by_controller.map(bytes).sum())?;
    let mut expected = vec![
        (Counter::Retired, program.tracked.len() as u64),
        (Counter::ReadBytes, outcome.traffic.read_bytes),
        (Counter::WriteBytes, outcome.traffic.write_bytes),
        (Counter::RingBytes, ring_bytes.sum()),
        (Counter::SharedWrites, shared_writes),
    ];
    for (core, cycles) in (0..).zip(&outcome.counts.cores) {
        expected.extend(
            Activity::ALL[1..]
                .iter()
                .map(|&activity| (Counter::Core(core, activity), cycles[activity as usize])),
        );
    }
    for (counter, value) in expected {
        expect(format!("the counter {counter:?}"), chip.read(Name::Count(counter))?, value as u32)?;
    }
    // The monitor also counts the cycles in which the command and the interrupt pass their registers.
    let lag = (outcome.counts.cycles as u32).wrapping_sub(chip.read(Name::Count(Counter::Cycles))?);
    expect("whether the cycle counter agrees with the monitor", lag <= 4, true)?;
    Ok(outcome)
}
