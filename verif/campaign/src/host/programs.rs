//! Programs that no compiler writes: floods of transfers, words all over the memories, every illegal instruction, and each unit held up.

use pecring_sim::axi::Access;
use pecring_sim::script::{assemble, copy};
use pecring_sim::{Chip, Fault};
use pecring_spec::isa::*;
use pecring_spec::record::Choice;
use pecring_spec::registers::{Cause, Control, Unit};
use rand::Rng;
use rand::rngs::SmallRng;

use crate::host::expect;
use crate::host::logged::{self, finish};

/// Starts a job whose buffers lie at random places, and gives their bases.
fn start(chip: &mut Chip, image: Vec<u8>, rng: &mut SmallRng) -> Result<[u32; 4], Fault> {
    let first = rng.random_range(0..4);
    let mut bases =
        [0, 1, 2, 3].map(|index| (((first + index) % 4) << 30) + rng.random_range(0..3 << OFFSET_BITS));
    bases[0] &= !(chip.config.bus_bytes - 1);
    logged::start(chip, image, bases).map(|()| bases)
}

/// A place on the chip. `core` counts only in `Local`.
#[derive(Clone, Copy)]
struct Place {
    space: Space,
    core: u32,
    address: u32,
}

/// Slots are loaded, copied on chip and stored again, with more transfers at a time than any queue holds,
/// and with rows that lie anywhere in the job's buffers.
pub fn flood(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    const SLOT_BYTES: u32 = 6;
    let (config, slots) = (chip.config.clone(), WINDOW + 20);
    // Most use one core and one carrier, so that their queues fill.
    for (favourite, from, to) in
        [(Space::Local, Space::Input, Space::Output), (Space::Shared, Space::Scratch, Space::Scratch)]
    {
        let (busy_core, mut phases, mut pieces) =
            (rng.random_range(0..config.cores), [const { Vec::new() }; 3], Vec::new());
        for slot in 0..slots {
            let mut place = |half| {
                let shared = config.has_shared()
                    && rng.random_bool(if favourite == Space::Shared { 0.9 } else { 0.1 });
                let (space, size) = if shared {
                    (Space::Shared, config.shared_bytes())
                } else {
                    (Space::Local, config.local_bytes())
                };
                let core = if rng.random_bool(0.9) { busy_core } else { rng.random_range(0..config.cores) };
                let pitch = size / (2 * slots);
                Place {
                    space,
                    core,
                    address: (2 * slot + half) * pitch + rng.random_range(0..=pitch - SLOT_BYTES),
                }
            };
            let (first, second) = (place(0), place(1));
            let (rows, row_bytes) = [(1, 6), (2, 3), (3, 2), (6, 1)][rng.random_range(0..4)];
            // Outside, each row is on a page of its own, at a place that only this slot uses.
            let [(source, source_step), (dest, dest_step)] = [0, 2560].map(|side| {
                let pages = (1 << OFFSET_BITS) / 4096 / rows;
                let first = 4096 * rng.random_range(0..pages) + side + 10 * slot + rng.random_range(0..4);
                (first, 4096 * rng.random_range(1..pages))
            });
            let moving = |from: Place| Transfer {
                carrier: if from.space == Space::Shared && slot % 8 != 0 {
                    Carrier::Controller
                } else {
                    Carrier::Core
                },
                core: from.core,
                from: from.space,
                source: from.address,
                source_step: row_bytes,
                // Outside a part these mean nothing.
                follow_source: Follow::ALL[slot as usize % Follow::ALL.len()],
                follow_dest: slot % 2 == 0,
                follow_rows: slot % 5 == 0,
                rows,
                row_bytes,
                ..Transfer::default()
            };
            let towards = |to: Place, transfer| Transfer {
                to: to.space,
                to_core: to.core,
                cores: 1 << to.core,
                dest: to.address,
                dest_step: row_bytes,
                ..transfer
            };
            let load = Transfer { carrier: Carrier::DataLoader, from, source, source_step, ..moving(first) };
            let store = Transfer { to, dest, dest_step, ..moving(second) };
            for (phase, transfer) in
                phases.iter_mut().zip([towards(first, load), towards(second, moving(first)), store])
            {
                phase.push((slot, Body::Transfer(transfer)));
            }
            for row in 0..rows {
                let bytes: Vec<u8> = (0..row_bytes).map(|_| rng.random()).collect();
                pieces.push((source + row * source_step, dest + row * dest_step, bytes));
            }
        }
        phases[0].extend([(0, Body::Nop), (0, Body::Layer(Layer::default()))]);
        let bases = start(chip, assemble(&config, &phases.concat()), rng)?;
        for (source, dest, bytes) in &pieces {
            chip.memory.storage.map(bases[from as usize] + source, bytes.clone(), Access::ReadOnly);
            chip.memory.storage.map(
                bases[to as usize] + dest,
                bytes.iter().map(|byte| !byte).collect(),
                Access::ReadWrite,
            );
        }
        expect("the cause", finish(chip)?.status.cause, Cause::None)?;
        for (_, dest, bytes) in &pieces {
            expect(
                format!("the output at {dest:#x}"),
                chip.memory.storage.buffer(bases[to as usize] + dest),
                bytes,
            )?;
        }
    }
    Ok(())
}

/// Words all over a local and the shared memory keep their own values. Small networks use only the low addresses.
pub fn addresses(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let config = chip.config.clone();
    let (core, word) = (rng.random_range(0..config.cores), config.word_bytes());
    for (space, bytes) in [(Space::Local, config.local_bytes()), (Space::Shared, config.shared_bytes())] {
        // An odd stride varies the low bits too.
        let stride = word * ((bytes / word).div_ceil(256) | 1);
        let rows = bytes.div_ceil(stride);
        if rows == 0 {
            continue;
        }
        let load = copy(Carrier::DataLoader, core, [Space::Input, space], word);
        let store = copy(Carrier::Core, core, [space, Space::Output], word);
        let steps = [
            Transfer { rows, source_step: word, dest_step: stride, ..load },
            Transfer { rows, source_step: stride, dest_step: word, ..store },
        ];
        let bases = start(chip, assemble(&config, &steps.map(|step| (0, Body::Transfer(step)))), rng)?;
        let [input, output] = [Space::Input, Space::Output].map(|buffer| bases[buffer as usize]);
        let words: Vec<u8> = (0..rows * word).map(|_| rng.random()).collect();
        chip.memory.storage.map(input, words.clone(), Access::ReadOnly);
        chip.memory.storage.map(output, vec![0; words.len()], Access::ReadWrite);
        expect("the cause", finish(chip)?.status.cause, Cause::None)?;
        expect(format!("what {space:?} gives back"), chip.memory.storage.buffer(output), &words)?;
    }
    Ok(())
}

/// Each of these stops the job.
pub fn illegal(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    for (what, image) in pecring_sim::illegal::programs(&chip.config) {
        start(chip, image, rng)?;
        let status = finish(chip)?.status;
        expect(
            format!("the verdict on {what}"),
            (status.cause, status.unit),
            (Cause::Instruction, Unit::Fetch),
        )?;
    }
    Ok(())
}

/// A job that is aborted during an endless transfer names the unit that carries it.
pub fn blame(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let config = chip.config.clone();
    let mut routes = vec![
        (Carrier::WeightLoader, Space::Program, Space::Weights, Unit::WeightLoader, 0),
        (Carrier::DataLoader, Space::Program, Space::Local, Unit::DataLoader, 0),
    ];
    routes.extend(config.has_shared().then_some((
        Carrier::Controller,
        Space::Shared,
        Space::Local,
        Unit::Controller,
        0,
    )));
    routes
        .extend((0..config.cores).map(|core| (Carrier::Core, Space::Local, Space::Local, Unit::Mover, core)));
    for (carrier, from, to, unit, core) in routes {
        let (rows, row_bytes) = ((1 << COUNT_BITS) - 1, config.weight_row_bytes().min(FIRST_BLOCK_BYTES));
        let transfer = Transfer { carrier, core, cores: 1, from, to, rows, row_bytes, ..Transfer::default() };
        let steps = if carrier == Carrier::WeightLoader {
            // It takes one row at a time, and waits for room in the end.
            let load = Transfer { rows: 1, row_bytes: FIRST_BLOCK_BYTES, ..transfer };
            let count = 1 + (config.weight_rows * config.weight_row_bytes()).div_ceil(FIRST_BLOCK_BYTES);
            vec![(NO_WAIT, Body::Transfer(load)); count as usize]
        } else {
            vec![(0, Body::Transfer(transfer))]
        };
        start(chip, assemble(&config, &steps), rng)?;
        (0..400).try_for_each(|_| chip.step())?;
        chip.command(Control { soft_reset: true, ..Control::default() })?;
        let status = finish(chip)?.status;
        expect("the blame", (status.cause, status.unit, status.core), (Cause::Aborted, unit, core))?;
    }
    Ok(())
}
