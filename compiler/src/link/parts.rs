//! Does what the controller does to a fused group: repeats each stage's code, moved to each part.

use pecring_spec::isa::{Body, Cursor, Follow, NO_WAIT, Stage};

use super::Execution;
use crate::code::{Code, Work};

fn offset(cursor: Cursor, part: u32) -> u32 {
    let moved = u64::from(cursor.step) * u64::from(part);
    moved.checked_rem(cursor.wrap.into()).unwrap_or(moved) as u32
}

fn moved(mut body: Body, stage: &Stage, part: u32) -> Body {
    let rows = stage.part_rows.min(stage.rows - part * stage.part_rows);
    let follow = |follows: bool, cursor: Cursor| if follows { offset(cursor, part) } else { 0 };
    let wrap = |address: u32, end: u32, wrap: u32| if address >= end { address - wrap } else { address };
    match &mut body {
        Body::Compute(compute) => {
            compute.y += (part * stage.y_step) as i32;
            let source = compute.source + follow(compute.follow_source, stage.source);
            compute.source = wrap(source, compute.source_end, compute.source_wrap);
            compute.side_address += follow(compute.follow_side, stage.side);
            compute.dest += follow(compute.follow_dest, stage.dest);
            compute.rows = if compute.follow_rows { rows } else { compute.rows };
        }
        Body::Transfer(transfer) => {
            let cursor = if transfer.follow_source == Follow::Side { stage.side } else { stage.source };
            let source = transfer.source + follow(transfer.follow_source != Follow::Fixed, cursor);
            transfer.source = wrap(source, transfer.source_end, transfer.source_wrap);
            transfer.dest += follow(transfer.follow_dest, stage.dest);
            transfer.rows = if transfer.follow_rows { rows } else { transfer.rows };
        }
        _ => {}
    }
    body
}

pub fn expand(code: &Code) -> Vec<Execution> {
    let once = |step: usize| {
        let body = match &code.steps[step].work {
            Work::Compute(computation) => Body::Compute(computation.compute),
            Work::Transfer(transfer) => Body::Transfer(*transfer),
        };
        Execution { step, body, part: None, rows_down: 0, overlap: NO_WAIT }
    };
    let (mut executions, mut next) = (Vec::new(), 0);
    for run in &code.runs {
        executions.extend((next..run.steps().start).map(once));
        next = run.steps().end;
        for &(index, part) in &run.order {
            let (stage, steps) = &run.stages[index as usize];
            executions.extend(steps.clone().map(once).map(|first| Execution {
                body: moved(first.body, stage, part),
                part: Some((index, part)),
                rows_down: (part * stage.part_rows) as usize,
                ..first
            }));
        }
    }
    executions.extend((next..code.steps.len()).map(once));
    executions
}
