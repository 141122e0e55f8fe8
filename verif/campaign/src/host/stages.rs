//! Random stage tables, which the sequencer must run part by part as the instruction set says.

use pecring_sim::script::{Step, begin, copy, encode, one_sum};
use pecring_sim::{Chip, Fault};
use pecring_spec::Config;
use pecring_spec::isa::*;
use pecring_spec::registers::Cause;
use rand::Rng;
use rand::rngs::SmallRng;

use crate::host::expect;
use crate::host::logged::{self, set_layer};

/// Bytes from one row to the next, in every buffer.
const PITCH: u32 = 4;
/// Rows of a buffer that rolls.
const RING_ROWS: u32 = 12;
/// Rows of the source that are no padding.
const HEIGHT: u32 = 9;
/// Random bytes at the start of the core's memory, which serve as source and side operands. Results follow.
const DATA_BYTES: u32 = 128;
/// The shared memory has those from this one on.
const SHIFT: u32 = 3;

fn stage(index: u32, rng: &mut SmallRng) -> Stage {
    let mut need = || Need {
        present: index > 0 && rng.random_bool(0.7),
        producer: rng.random_range(0..index.max(1)),
        rows: rng.random_range(-3..8),
        slack: (1 << COUNT_BITS) - 1,
    };
    let (first, second, part_rows) = (need(), need(), rng.random_range(1..5));
    let [source, side, dest] = [(); 3]
        .map(|()| Cursor { step: part_rows * PITCH, wrap: RING_ROWS * PITCH * rng.random_range(0..2) });
    let (rows, y_step) = (rng.random_range(1..if index < 8 { 20 } else { 4 }), rng.random_range(0..5));
    Stage { rows, part_rows, y_step, first, second, source, side, dest, ..Stage::default() }
}

/// The stage and number of each part in turn.
fn order(stages: &[Stage]) -> Vec<(usize, u32)> {
    let (mut parts, mut order) = (vec![0; stages.len()], Vec::new());
    let made = |parts: &[u32], index: usize| stages[index].rows.min(parts[index] * stages[index].part_rows);
    while let Some(mut index) = (0..stages.len()).rfind(|&index| made(&parts, index) < stages[index].rows) {
        let short_of = |index: usize| {
            [stages[index].first, stages[index].second].into_iter().find_map(|need| {
                let (producer, rows) =
                    (need.producer as usize, need.rows + (parts[index] * stages[index].y_step) as i32);
                let is_short = (made(&parts, producer) as i32) < rows.min(stages[producer].rows as i32);
                (need.present && is_short).then_some(producer)
            })
        };
        while let Some(producer) = short_of(index) {
            index = producer;
        }
        order.push((index, parts[index]));
        parts[index] += 1;
    }
    order
}

/// For each row of a part, where its source, its side operand and its destination are.
fn places(stage: &Stage, part: u32) -> impl Iterator<Item = [usize; 3]> {
    let rows = (part * stage.part_rows..stage.rows).take(stage.part_rows as usize);
    let cursors = [stage.source, stage.side, stage.dest];
    rows.map(move |row| {
        cursors.map(|cursor| (row * PITCH).checked_rem(cursor.wrap).unwrap_or(row * PITCH) as usize)
    })
}

/// The code of every stage. For each row it stores a byte of the source plus a partial sum, and writes
/// both operands to the output. Then it does each once more without following the part.
fn part_code(config: &Config) -> Vec<u8> {
    let sum = Compute {
        weight_rows: 1,
        height: HEIGHT,
        row_bytes: 1,
        source_step: PITCH,
        side: Side::Sums,
        side_terms: 1,
        side_y_step: PITCH,
        raw: true,
        dest: DATA_BYTES,
        dest_y_step: PITCH,
        follow_source: true,
        follow_side: true,
        follow_dest: true,
        follow_rows: true,
        ..one_sum(0)
    };
    let fixed =
        Compute { follow_source: false, follow_side: false, follow_dest: false, follow_rows: false, ..sum };
    let row = copy(Carrier::Core, 0, [Space::Local, Space::Output], PITCH);
    let store = |follow_source, dest| {
        let rows = Transfer { source_step: PITCH, dest, dest_step: PITCH, ..row };
        Body::Transfer(Transfer { follow_source, follow_dest: true, follow_rows: true, ..rows })
    };
    let encode =
        |(body, ends_part)| Instruction { overlap: NO_WAIT, in_part: true, ends_part, body }.encode(config);
    let code = [
        (Body::Compute(sum), false),
        (store(Follow::Source, 0), false),
        (store(Follow::Side, DATA_BYTES), false),
        (Body::Compute(fixed), false),
        (Body::Transfer(Transfer { dest: 2 * DATA_BYTES, dest_step: PITCH, ..row }), true),
    ];
    code.into_iter().flat_map(|line| encode(line).expect("the fields fit")).collect()
}

/// The stages, their `Run`, an `End`, and their code.
fn image(config: &Config, stages: &[Stage], data_driven: bool) -> Vec<u8> {
    let length = |steps: &[Step]| steps.iter().map(|step| step.1.opcode().bytes(config)).sum::<u32>();
    let code = part_code(config);
    let (end_bytes, code_bytes) = (Opcode::End.bytes(config), code.len() as u32);
    let first_run = |resume: u32| {
        let mut steps = vec![(0, begin(config, resume.saturating_sub(FIRST_BLOCK_BYTES)))];
        steps.push((
            0,
            Body::Transfer(copy(Carrier::DataLoader, 0, [Space::Scratch, Space::Local], DATA_BYTES)),
        ));
        let shifted = copy(Carrier::DataLoader, 0, [Space::Scratch, Space::Shared], DATA_BYTES - SHIFT);
        steps.extend(
            config.has_shared().then_some((0, Body::Transfer(Transfer { source: SHIFT, ..shifted }))),
        );
        // The parts wait for nothing, so these hold the engine and the mover until the data is there.
        steps.push((0, logged::fill(config, 0, [Space::Input, Space::Weights], 1).1));
        let first_row = copy(Carrier::Core, 0, [Space::Local, Space::Output], PITCH);
        steps.push((0, Body::Transfer(Transfer { dest: 2 * DATA_BYTES, ..first_row })));
        steps.push(set_layer(Layer { op: Operator::Sum, ..Layer::default() }));
        steps.extend(vec![(0, Body::Nop); (FIRST_BLOCK_BYTES / Opcode::Nop.bytes(config)) as usize]);
        let placed = stages.iter().map(|&stage| Stage { code: resume + end_bytes, code_bytes, ..stage });
        steps.extend((0..).zip(placed).map(|(index, stage)| (0, Body::Stage(SetStage { index, stage }))));
        steps.push((
            0,
            Body::Run(Run { last: stages.len() as u32 - 1, data_driven, resume, resume_bytes: end_bytes }),
        ));
        steps
    };
    let steps = [first_run(length(&first_run(0))), vec![(0, Body::End)]].concat();
    [encode(config, &steps), code].concat()
}

pub fn random_tables(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let counts: &[u32] = if chip.config.has_sequencer() { &[1, 2, 2, 3, 4, 6, STAGES] } else { &[] };
    for (&count, data_driven) in counts.iter().zip([false, true].into_iter().cycle()) {
        // The code is the same in both drive modes, and reads the memory that the mode chooses.
        let shift = if chip.config.has_shared() && !data_driven { SHIFT as usize } else { 0 };
        let stages: Vec<_> = (0..count).map(|index| stage(index, rng)).collect();
        let data: Vec<u8> = (0..DATA_BYTES).map(|_| rng.random()).collect();
        let log = logged::attempt_image(chip, image(&chip.config, &stages, data_driven), &data)?;
        let order = order(&stages);
        let wanted = order.iter().map(|part| part.0 as u32).collect();
        expect("the cause and the parts", (log.status.cause, log.parts), (Cause::None, wanted))?;
        let (mut results, mut output) = (Vec::new(), vec![0; log.output.len()]);
        for (stage, part) in order.into_iter().map(|(index, part)| (&stages[index], part)) {
            let word = |at: usize| std::array::from_fn(|byte| data[at + byte]);
            for [source, side, dest] in places(stage, part).chain([[0; 3]]) {
                let byte = if part * stage.y_step < HEIGHT { data[source + shift] as i8 } else { 0 };
                let sum = i32::from_le_bytes(word(side)).wrapping_add(byte.into());
                results.push((DATA_BYTES + dest as u32, sum.to_le_bytes().to_vec()));
            }
            let region = DATA_BYTES as usize;
            let copies =
                places(stage, part).flat_map(|[source, side, dest]| [(source, dest), (side, region + dest)]);
            for (from, to) in copies.chain([(0, 2 * region)]) {
                output[to..][..PITCH as usize].copy_from_slice(&word(from));
            }
        }
        expect("the results", log.addresses.into_iter().zip(log.results).collect(), results)?;
        expect("the output", log.output, output)?;
    }
    Ok(())
}
