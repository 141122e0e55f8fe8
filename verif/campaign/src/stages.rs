//! Random stage tables, which the sequencer must run part by part as the instruction set says.

use pecring_sim::script::{Step, begin, encode, one_sum};
use pecring_sim::{Chip, Fault};
use pecring_spec::Config;
use pecring_spec::isa::*;
use pecring_spec::registers::Cause;
use rand::Rng;
use rand::rngs::SmallRng;

use crate::host::expect;
use crate::logged::{self, set_layer};

/// Bytes from one row's result to the next, and rows that a stage's results go round in.
const PITCH: u32 = 4;
const RING_ROWS: u32 = 12;

fn stage(index: u32, rng: &mut SmallRng) -> Stage {
    let mut need = || Need {
        present: index > 0 && rng.random_bool(0.7),
        producer: rng.random_range(0..index.max(1)),
        rows: rng.random_range(-3..8),
        slack: (1 << COUNT_BITS) - 1,
    };
    let (first, second, part_rows) = (need(), need(), rng.random_range(1..5));
    let dest = Cursor { step: part_rows * PITCH, wrap: RING_ROWS * PITCH * rng.random_range(0..2) };
    let (rows, y_step) = (rng.random_range(1..20), rng.random_range(0..5));
    Stage { rows, part_rows, y_step, first, second, dest, ..Stage::default() }
}

/// The stage of each part in turn, and the address of each row's result.
fn expected(stages: &[Stage]) -> (Vec<u32>, Vec<u32>) {
    let (mut parts, mut order, mut addresses) = (vec![0; stages.len()], Vec::new(), Vec::new());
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
        let first = made(&parts, index);
        parts[index] += 1;
        let place = |row: u32| (row * PITCH).checked_rem(stages[index].dest.wrap).unwrap_or(row * PITCH);
        addresses.extend((first..made(&parts, index)).map(place));
        order.push(index as u32);
    }
    (order, addresses)
}

/// The stages, their `Run`, and an `End`. All have the same code, which stores a sum for each row.
fn image(config: &Config, stages: &[Stage]) -> Vec<u8> {
    let length = |steps: &[Step]| steps.iter().map(|step| step.1.opcode().bytes(config)).sum::<u32>();
    let sum = Compute { raw: true, dest_y_step: PITCH, follow_rows: true, follow_dest: true, ..one_sum(0) };
    let (end_bytes, code_bytes) = (Opcode::End.bytes(config), Opcode::Compute.bytes(config));
    let first_run = |resume: u32| {
        let mut steps = vec![(0, begin(config, resume.saturating_sub(FIRST_BLOCK_BYTES)))];
        steps.push(set_layer(0, Layer::default()));
        steps.extend([(0, Body::Nop); (FIRST_BLOCK_BYTES / UNIT_BYTES) as usize]);
        let placed = stages.iter().map(|&stage| Stage { code: resume + end_bytes, code_bytes, ..stage });
        steps.extend((0..).zip(placed).map(|(index, stage)| (0, Body::Stage(SetStage { index, stage }))));
        steps.push((0, Body::Run(Run { last: stages.len() as u32 - 1, resume, resume_bytes: end_bytes })));
        steps
    };
    let steps = [first_run(length(&first_run(0))), vec![(0, Body::End)]].concat();
    let code = Instruction { overlap: NO_WAIT, in_part: true, ends_part: true, body: Body::Compute(sum) };
    [encode(config, &steps), code.encode(config).expect("the fields fit")].concat()
}

pub fn random_tables(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let counts: &[u32] = if chip.config.has_shared() { &[1, 2, 2, 3, 3, 4, 6, STAGES] } else { &[] };
    for &count in counts {
        let stages: Vec<_> = (0..count).map(|index| stage(index, rng)).collect();
        logged::start(chip, image(&chip.config, &stages), [0; 4])?;
        let (log, (order, addresses)) = (logged::finish(chip)?, expected(&stages));
        let found = (log.status.cause, log.parts, log.addresses);
        expect("the cause, the parts and their results' places", found, (Cause::None, order, addresses))?;
    }
    Ok(())
}
