//! The memory that an instruction touches, and the dependencies that follow from it.

use std::ops::Range;

use pecring_spec::Config;
use pecring_spec::isa::{Body, Carrier, Compute, NO_WAIT, Side, Space, Transfer, WINDOW};

use super::Execution;
use crate::Buffer;
use crate::code::{Code, Computation, Owner, Work};

/// From the first byte that is read or written to the last.
#[derive(Clone, Debug)]
pub struct Access {
    pub space: Space,
    /// A bit for each core whose memory it is; all bits for a memory that there is one of.
    pub cores: u32,
    pub bytes: Range<u32>,
    /// For a write: its owner, and the part that makes it.
    pub writer: Option<(Owner, Option<(u32, u32)>)>,
}

impl Access {
    fn read(space: Space, cores: u32, start: u32, bytes: u32) -> Self {
        let own = matches!(space, Space::Local | Space::Table | Space::Weights | Space::Channels);
        Self { space, cores: if own { cores } else { u32::MAX }, bytes: start..start + bytes, writer: None }
    }

    fn conflicts(&self, other: &Self) -> bool {
        self.space == other.space
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
            && self.cores & other.cores != 0
            && self.writer != other.writer
    }
}

/// The write comes last.
fn of_compute(compute: &Compute, computation: &Computation, config: &Config, list: &mut Vec<Access>) {
    let Computation { layer, pitch, task, .. } = computation;
    let mut push = |shared: bool, start: u32, bytes: u32| {
        list.push(Access::read(
            if shared { Space::Shared } else { Space::Local },
            1 << compute.core,
            start,
            bytes,
        ));
    };
    let width = (compute.blocks - 1) * config.lanes + compute.last_lanes;

    let inside = |first: i32, count: u32, size: u32| {
        first.max(0) as u32..(first + count as i32).clamp(0, size as i32) as u32
    };
    let rows = (compute.rows - 1) * layer.y_step + (compute.tap_rows - 1) * layer.tap_y_step + 1;
    let rows = inside(compute.y, rows, compute.height);
    let run = if task.kernel.convolves() { compute.run_bytes } else { width };
    let bytes = (compute.columns - 1) * layer.x_step + (compute.tap_columns - 1) * layer.tap_x_step + run;
    let bytes = inside(compute.x, bytes, compute.row_bytes);
    if !rows.is_empty() && !bytes.is_empty() {
        let (end, wrap) = (compute.source_end, compute.source_wrap);
        let skipped = (i64::from(rows.start) - i64::from(compute.y)) as u64 * *pitch as u64;
        let start = end - wrap
            + ((u64::from(compute.source + wrap - end) + skipped) % u64::from(wrap)) as u32
            + bytes.start;
        let length = (rows.len() as u32 - 1) * *pitch as u32 + bytes.len() as u32;
        push(compute.source_shared, start, length.min(end - start));
        if start + length > end {
            push(compute.source_shared, end - wrap, (start + length - end).min(wrap));
        }
    }

    let extent = |x_step: u32, y_step: u32, bytes: u32| {
        (compute.rows - 1) * y_step + (compute.columns - 1) * x_step + bytes
    };
    let side_bytes = match compute.side {
        Side::None => 0,
        Side::Sums => (compute.side_terms - 1) * compute.side_term_step + 4 * width,
        Side::Bytes => width,
        Side::Scalar => 1,
    };
    if side_bytes > 0 {
        push(
            compute.side_shared,
            compute.side_address,
            extent(compute.side_x_step, compute.side_y_step, side_bytes),
        );
    }
    let dest_bytes = if compute.raw { 4 * width } else { width };
    push(compute.dest_shared, compute.dest, extent(compute.dest_x_step, compute.dest_y_step, dest_bytes));
    if task.kernel.table.is_some() {
        list.insert(list.len() - 1, Access::read(Space::Table, 1 << compute.core, 0, 1));
    }
}

fn of_transfer(transfer: &Transfer, list: &mut Vec<Access>) {
    let extent = |step: u32| (transfer.rows - 1) * step + transfer.row_bytes;
    if !matches!(transfer.from, Space::Program | Space::Input) {
        list.push(Access::read(
            transfer.from,
            1 << transfer.core,
            transfer.source,
            extent(transfer.source_step),
        ));
    }
    let cores = match (transfer.carrier, transfer.to) {
        (Carrier::Core, Space::Local) => 1 << transfer.to_core,
        (Carrier::Core, _) => 1 << transfer.core,
        _ => transfer.cores,
    };
    list.push(Access::read(transfer.to, cores, transfer.dest, extent(transfer.dest_step)));
}

/// The accesses of every execution.
pub struct Accesses {
    all: Vec<Access>,
    /// Where each execution's begin, and where the last one's end.
    starts: Vec<usize>,
}

impl Accesses {
    pub fn new(code: &Code, executions: &[Execution]) -> Self {
        let (mut all, mut starts) = (Vec::new(), vec![0]);
        for execution in executions {
            let step = &code.steps[execution.step];
            match (&execution.body, &step.work) {
                (Body::Compute(compute), Work::Compute(computation)) => {
                    of_compute(compute, computation, &code.config, &mut all)
                }
                (Body::Transfer(transfer), _) => of_transfer(transfer, &mut all),
                _ => unreachable!("an execution is of its step's kind"),
            }
            let write = all.last_mut().expect("every instruction writes");
            // A queue has no addresses to reuse, so parts do not matter there.
            let queued = matches!(write.space, Space::Weights | Space::Channels);
            write.writer = Some((step.owner, execution.part.filter(|_| !queued)));
            starts.push(all.len());
        }
        Self { all, starts }
    }

    /// For code without fused groups, whose steps run once each.
    pub fn of_steps(code: &Code) -> Self {
        Self::new(code, &super::parts::expand(code))
    }

    pub fn of(&self, execution: usize) -> &[Access] {
        &self.all[self.starts[execution]..self.starts[execution + 1]]
    }

    /// How many executions just before this one it is independent of, if that is less than `known`.
    pub fn overlap(&self, execution: usize, known: u32) -> u32 {
        // Whatever is a whole window back has retired.
        let earlier = (0..execution).rev().take(known.min(WINDOW) as usize);
        let conflicts =
            |other: usize| self.of(other).iter().any(|a| self.of(execution).iter().any(|b| a.conflicts(b)));
        earlier.map(conflicts).position(|conflict| conflict).map_or(known.min(NO_WAIT), |count| count as u32)
    }

    /// The stretches of on-chip memory and of `Scratch` that are ever written.
    pub fn written(&self, config: &Config) -> Vec<Buffer> {
        let local = (0..config.cores).map(|core| (Space::Local, core));
        let mut buffers: Vec<Buffer> = Vec::new();
        for (space, core) in local.chain([(Space::Shared, 0), (Space::Scratch, 0)]) {
            let writes = self
                .all
                .iter()
                .filter(|a| a.writer.is_some() && a.space == space && a.cores >> core & 1 == 1);
            let mut ranges: Vec<_> = writes.map(|access| access.bytes.clone()).collect();
            ranges.sort_unstable_by_key(|range| range.start);
            for bytes in ranges {
                match buffers.last_mut().filter(|last| (last.space, last.core) == (space, core)) {
                    Some(last) if bytes.start <= last.bytes.end => {
                        last.bytes.end = last.bytes.end.max(bytes.end)
                    }
                    _ => buffers.push(Buffer { space, core, bytes }),
                }
            }
        }
        buffers
    }
}
