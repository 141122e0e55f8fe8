//! Writes out every part of a pipeline's stages, since the controller would run one stage at a time.

use pecring_model::Axis::Height;
use pecring_spec::isa::{Body, Space, Stage};

use super::interleave::interleave;
use crate::code::{Code, FusedRun, Owner, Step, Work};
use crate::link::moved;

fn loads_constants(step: &Step) -> bool {
    matches!(&step.work, Work::Transfer(load) if matches!(load.to, Space::Weights | Space::Channels | Space::Table))
}

/// Whether each core is sent one set of constants, which can then stay for the later parts.
fn can_keep_constants(steps: &[Step]) -> bool {
    let mut released = 0_u32;
    steps.iter().all(|step| match &step.work {
        Work::Compute(work) => {
            let (core, before) = (1 << work.compute.core, released);
            released |= if work.compute.release_rows { core } else { 0 };
            before & core == 0
        }
        Work::Transfer(_) => true,
    })
}

fn in_part(step: &Step, stage: &Stage, part: u32, releases: bool) -> Work {
    let mut work = step.work.clone();
    match &mut work {
        Work::Compute(work) => {
            if let Body::Compute(compute) = moved(Body::Compute(work.compute), stage, part) {
                work.compute = compute;
            }
            work.compute.release_rows &= releases;
            let mut tile = work.tile();
            let rows = &mut tile[Height];
            (rows.start, rows.count) =
                (rows.start + (part * stage.part_rows) as usize, work.compute.rows as usize);
            work.set_tile(tile);
        }
        Work::Transfer(transfer) => {
            if let Body::Transfer(later) = moved(Body::Transfer(*transfer), stage, part) {
                *transfer = later;
            }
        }
    }
    work
}

/// Replaces the last steps, which are the first parts of `run`, with all parts in the order in which they end.
pub fn unroll(code: &mut Code, run: &FusedRun) {
    let first = run.steps().start;
    let (first_parts, mut groups) = (code.steps.split_off(first), Vec::new());
    for &(index, part) in &run.order {
        let (stage, steps) = &run.stages[index as usize];
        let steps = &first_parts[steps.start - first..steps.end - first];
        if !code.has_room(steps.len()) {
            return;
        }
        let (keeps, is_last) = (can_keep_constants(steps), (part + 1) * stage.part_rows >= stage.rows);
        // A part is a new use of the memory that it writes.
        let mut owners: Vec<(Owner, Owner)> = Vec::new();
        for step in steps.iter().filter(|step| part == 0 || !keeps || !loads_constants(step)) {
            let is_queued = matches!(&step.work, Work::Transfer(load) if matches!(load.to, Space::Weights | Space::Channels));
            let known = owners.iter().find(|(old, _)| *old == step.owner).map(|&(_, new)| new);
            let owner = if is_queued { step.owner } else { known.unwrap_or_else(|| code.owners.fresh()) };
            owners.extend(known.is_none().then_some((step.owner, owner)));
            code.steps.push(Step {
                node: step.node,
                work: in_part(step, stage, part, is_last || !keeps),
                owner,
            });
            groups.push(index as usize);
        }
    }
    interleave(code, &groups);
}
