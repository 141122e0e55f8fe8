//! What the host sees of the registers and the interrupt.

use pecring_compiler::Order;
use pecring_sim::{Chip, Fault, Job};
use pecring_spec::isa::Space;
use pecring_spec::registers::{self, ADDRESS_BITS, Access, BUFFERS, Control, Counter, Name};
use pecring_verilator::Sim;
use rand::Rng;
use rand::rngs::SmallRng;

use super::{corners, expect};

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
pub fn random_accesses(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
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
pub fn polling(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let network = &corners::compile(&chip.config, &pecring_testbench::example(), Order::Auto, rng)?;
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
    let blame = (status.cause, status.unit, status.core);
    expect("the blame during a job", blame, Default::default())?;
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

/// In test mode the accelerator follows the reset pin and not the job, so it fetches without a start.
pub fn test_mode(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let network = &corners::compile(&chip.config, &pecring_testbench::example(), Order::Auto, rng)?;
    Job::load(chip, &network.program, &network.golden)?;
    chip.sim.set("m_axi_arready", 0);
    for test_mode in [false, true] {
        chip.sim.set("test_mode", test_mode.into());
        (0..50).try_for_each(|_| chip.sim.tick())?;
        expect(
            format!("ARVALID with test_mode_i {test_mode}"),
            chip.sim.is_high("m_axi_arvalid"),
            test_mode,
        )?;
    }
    chip.sim.set("rst_ni", 0);
    expect("ARVALID as the reset falls in test mode", chip.sim.is_high("m_axi_arvalid"), false)?;
    chip.sim.set("test_mode", 0);
    chip.reset()?;
    network.run(chip).map(drop)
}

/// `idle_o` is low throughout a job, and high soon after it.
pub fn idle(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let network = &corners::compile(&chip.config, &pecring_testbench::example(), Order::Auto, rng)?;
    for _ in 0..2 {
        (0..20).try_for_each(|_| chip.step())?;
        expect("idle_o between jobs", chip.sim.is_high("idle"), true)?;
        chip.memory.storage = Default::default();
        let mut job = Job::load(chip, &network.program, &network.golden)?;
        job.start()?;
        job.step()?;
        while !job.chip.interrupt() {
            expect("idle_o in a job", job.chip.sim.is_high("idle"), false)?;
            job.step()?;
        }
        job.finish(|_| {})?;
    }
    Ok(())
}
