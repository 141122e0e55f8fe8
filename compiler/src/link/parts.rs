//! Does what the controller does to a fused group: repeats each stage's code, moved to each part.

use pecring_spec::isa::{Body, Cursor, Follow, NO_WAIT, Stage};

use super::Execution;
use crate::code::{Code, Work};
use crate::view::{Span, Tile};

fn offset(cursor: Cursor, part: u32) -> u32 {
    let moved = u64::from(cursor.step) * u64::from(part);
    moved.checked_rem(cursor.wrap.into()).unwrap_or(moved) as u32
}

/// An instruction of a stage's first part, as it is in another.
pub fn moved(mut body: Body, stage: &Stage, part: u32) -> Body {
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

impl Execution {
    pub(super) fn once(step: usize) -> Self {
        Self { step, run: 0, part: None, overlap: NO_WAIT }
    }

    fn stage<'a>(&self, code: &'a Code) -> Option<(&'a Stage, u32)> {
        self.part.map(|(stage, part)| (&code.runs[self.run as usize].stages[stage as usize].0, part))
    }

    /// Its step's instruction, moved to its part.
    pub fn body(&self, code: &Code) -> Body {
        let first = match &code.steps[self.step].work {
            Work::Compute(computation) => Body::Compute(computation.compute),
            Work::Transfer(transfer) => Body::Transfer(*transfer),
        };
        self.stage(code).map_or(first, |(stage, part)| moved(first, stage, part))
    }

    /// The outputs of a `Compute`.
    pub fn tile(&self, code: &Code) -> Option<Tile> {
        let (Body::Compute(compute), Work::Compute(computation)) =
            (self.body(code), &code.steps[self.step].work)
        else {
            return None;
        };
        let [rows, columns, channels] = computation.tile();
        let start =
            rows.start + self.stage(code).map_or(0, |(stage, part)| (part * stage.part_rows) as usize);
        Some([Span { start, count: compute.rows as usize, ..rows }, columns, channels])
    }
}

/// The executions of all steps, in order, with no dependencies yet.
pub fn expand(code: &Code) -> Vec<Execution> {
    let once = Execution::once;
    let (mut executions, mut next) = (Vec::with_capacity(code.steps.len()), 0);
    for (run, fused) in (0..).zip(&code.runs) {
        executions.extend((next..fused.steps().start).map(once));
        next = fused.steps().end;
        for &(stage, part) in &fused.order {
            let steps = fused.stages[stage as usize].1.clone();
            executions.extend(steps.map(|step| Execution { run, part: Some((stage, part)), ..once(step) }));
        }
    }
    executions.extend((next..code.steps.len()).map(once));
    executions
}
