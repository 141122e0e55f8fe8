//! Failures that the program causes, or its buffers.

use pecring_spec::isa::*;
use pecring_spec::record::Record;
use pecring_spec::registers::{Cause, Name, Status, Unit};
use rand::Rng;

use super::{Trial, require};
use crate::Fault;
use crate::axi::Access;
use crate::script::{assemble, begin, copy, encode, one_sum};

/// Runs a program of a `Layer` and one other instruction.
fn run_alone(trial: &mut Trial, case: &str, body: Body, cause: Cause) -> Result<Status, Fault> {
    let config = &trial.program.description.config;
    trial.start(&assemble(config, &[(0, Body::Layer(Layer::default())), (0, body)]), |_| Ok(()))?;
    trial.expect(case, &[cause])
}

pub fn illegal_instruction(trial: &mut Trial) -> Result<(), Fault> {
    let (config, image) = (&trial.program.description.config, &trial.program.image);
    let load = copy(Carrier::DataLoader, 0, [Space::Program, Space::Local], 1);
    let mut cases = vec![
        ("a second Begin", begin(config, 0)),
        ("a transfer of no rows", Body::Transfer(Transfer { rows: 0, ..load })),
        ("a transfer of empty rows", Body::Transfer(Transfer { row_bytes: 0, ..load })),
        ("a route that does not exist", Body::Transfer(Transfer { to: Space::Output, ..load })),
        ("a Compute of no columns", Body::Compute(Compute { columns: 0, ..one_sum(0) })),
    ];
    if config.cores < 1 << config.core_bits() {
        cases.push(("a core that does not exist", Body::Compute(one_sum(config.cores))));
    }
    if !config.has_sequencer() {
        cases.push(("a fused group without a sequencer", Body::Run(Run::default())));
    }
    for (case, body) in cases {
        run_alone(trial, case, body, Cause::Instruction)?;
    }

    // The instruction that ends the first run of code comes when the units are at work.
    let mut end = 0;
    while let opcode = Header::decode(&image[end..], 0, config).opcode
        && ![Opcode::End, Opcode::Run].contains(&opcode)
    {
        end += opcode.bytes(config) as usize;
    }
    let late = [&image[..end], &[0xff], &image[end + 1..]].concat();
    let images = [
        ("cleared memory", vec![0; image.len()]),
        ("a missing Begin", encode(config, &[(0, Body::End)])),
        ("an unknown opcode", late),
    ];
    for (case, image) in images {
        trial.start(&image, |_| Ok(()))?;
        trial.expect(case, &[Cause::Instruction])?;
    }
    Ok(())
}

pub fn foreign_program(trial: &mut Trial) -> Result<(), Fault> {
    let mut image = trial.program.image.clone();
    image[HEADER_BYTES as usize + trial.rng.random_range(0..4)] ^= 1 << trial.rng.random_range(0..8);
    trial.start(&image, |_| Ok(()))?;
    trial.expect("another build's program", &[Cause::Fingerprint]).map(drop)
}

pub fn outside_buffers(trial: &mut Trial) -> Result<(), Fault> {
    let (image, description) = (&trial.program.image, &trial.program.description);
    let written = description.outputs.iter().map(|port| port.offset + port.bytes).max().unwrap_or(1);
    let mut sizes =
        vec![(Space::Program, FIRST_BLOCK_BYTES - 1), (Space::Input, 0), (Space::Output, written - 1)];
    sizes.extend((description.scratch_bytes > 0).then_some((Space::Scratch, 0)));
    for (space, size) in sizes {
        trial.start(image, |job| {
            // What is cut off becomes guard bytes.
            let base = job.base(space);
            let kept = job.chip.memory.storage.buffer(base)[..size as usize].to_vec();
            let access = if space == Space::Output { Access::ReadWrite } else { Access::ReadOnly };
            job.chip.memory.storage.map(base, kept, access);
            job.chip.write(Name::Size(space), size)
        })?;
        trial.expect(&format!("a {space:?} buffer of {size} bytes"), &[Cause::Address])?;
    }
    trial.start(image, |job| job.chip.write(Name::Base(Space::Program), job.base(Space::Program) + 1))?;
    trial.expect("a misaligned program", &[Cause::Address])?;

    let store = |to, dest, bytes| {
        Body::Transfer(Transfer { dest, ..copy(Carrier::Core, 0, [Space::Local, to], bytes) })
    };
    let (size, bytes) = (description.output_bytes, description.output_bytes.min(256));
    let load = Transfer {
        source: description.input_bytes,
        ..copy(Carrier::DataLoader, 0, [Space::Input, Space::Local], 1)
    };
    let cases = [
        ("a write up to the output's end", store(Space::Output, size - bytes, bytes), Cause::None),
        ("a write one byte past the output", store(Space::Output, size - bytes + 1, bytes), Cause::Address),
        ("a write far past the output", store(Space::Output, (1 << OFFSET_BITS) - 1, 1), Cause::Address),
        ("a write to the input", store(Space::Input, 0, 1), Cause::Address),
        ("a write to the program", store(Space::Program, 0, 1), Cause::Address),
        ("a read one byte past the input", Body::Transfer(load), Cause::Address),
    ];
    cases.into_iter().try_for_each(|(case, body, cause)| run_alone(trial, case, body, cause).map(drop))
}

pub fn outside_on_chip_memory(trial: &mut Trial) -> Result<(), Fault> {
    let config = &trial.program.description.config;
    let memories = [(Space::Local, config.local_bytes()), (Space::Shared, config.shared_bytes())];
    for (space, size) in memories.into_iter().filter(|(_, size)| *size > 0) {
        let core = config.cores - 1;
        for (bytes, cause) in [(1, Cause::None), (2, Cause::Address)] {
            let load = Transfer {
                dest: size - 1,
                ..copy(Carrier::DataLoader, core, [Space::Program, space], bytes)
            };
            let send = Transfer { carrier: Carrier::Core, core: 0, from: Space::Local, ..load };
            for transfer in [load, send] {
                let case =
                    format!("{bytes} bytes from the last one of {space:?} on, by {:?}", transfer.carrier);
                run_alone(trial, &case, Body::Transfer(transfer), cause)?;
            }
        }
    }
    Ok(())
}

pub fn watchdog(trial: &mut Trial) -> Result<(), Fault> {
    for core in [0, trial.program.description.config.cores - 1] {
        let case = format!("a Compute on core {core} whose weights never come");
        let status = run_alone(
            trial,
            &case,
            Body::Compute(Compute { weight_rows: 1, ..one_sum(core) }),
            Cause::Watchdog,
        )?;
        require((status.unit, status.core) == (Unit::Engine, core), || format!("{case} gave {status:?}"))?;
    }
    Ok(())
}
