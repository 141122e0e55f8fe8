//! The memory that an instruction touches, and the dependencies that follow from it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use pecring_spec::Config;
use pecring_spec::isa::{Body, Carrier, Compute, NO_WAIT, SUM_BYTES, Side, Space, Transfer, WINDOW};

use super::Execution;
use crate::code::{Code, Computation, Owner, Work};
use crate::view::gcd;

/// A stretch of `Local`, `Shared` or `Scratch`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub space: Space,
    /// The core, in `Local`; else 0.
    pub core: u32,
    pub bytes: Range<u32>,
}

/// Runs of `bytes` that start a multiple of `step` after an access's first byte.
#[derive(Clone, Copy, Debug)]
struct Runs {
    step: u32,
    bytes: u32,
}

impl Runs {
    /// Each of `steps` is a count of runs, and the bytes from one to the next.
    fn new(steps: &[(u32, u32)], bytes: u32) -> Self {
        let step =
            steps.iter().filter(|(count, _)| *count > 1).fold(0, |all, &(_, step)| gcd(all, step as usize));
        Self { step: step as u32, bytes }
    }
}

/// From the first byte that is read or written to the last.
#[derive(Clone, Debug)]
pub struct Access {
    pub space: Space,
    /// A bit for each core whose memory it is; all bits for a memory that there is one of.
    pub cores: u32,
    pub bytes: Range<u32>,
    /// Its rows, and its pixels. It has no byte outside either.
    runs: [Runs; 2],
    /// For a write: its owner, and the part that makes it.
    pub writer: Option<(Owner, Option<(u32, u32)>)>,
}

impl Access {
    fn read(space: Space, cores: u32, start: u32, bytes: u32) -> Self {
        let own = matches!(space, Space::Local | Space::Table | Space::Weights | Space::Channels);
        Self {
            space,
            cores: if own { cores } else { u32::MAX },
            bytes: start..start + bytes,
            runs: [Runs { step: 0, bytes }; 2],
            writer: None,
        }
    }

    fn in_runs(self, runs: [Runs; 2]) -> Self {
        Self { runs, ..self }
    }

    /// Whether two accesses have different columns of the same rows, as a strip and its halo do, or different
    /// channels of the same pixels.
    fn interleaves(&self, other: &Self) -> bool {
        self.runs.iter().zip(&other.runs).any(|(runs, others)| {
            let step = gcd(runs.step as usize, others.step as usize).max(1) as u32;
            let ahead = (other.bytes.start % step + step - self.bytes.start % step) % step;
            runs.bytes <= ahead && ahead + others.bytes <= step
        })
    }

    /// The index in [`ACTIVATION_SPACES`] and the core of each such memory that it touches.
    pub(super) fn activation_memories(&self, config: &Config) -> impl Iterator<Item = (usize, u32)> {
        let space = ACTIVATION_SPACES.iter().position(|space| *space == self.space);
        let copies = if self.space == Space::Local { config.cores } else { 1 };
        (0..copies).filter(|core| self.cores >> core & 1 == 1).filter_map(move |core| Some((space?, core)))
    }

    pub(super) fn conflicts(&self, other: &Self) -> bool {
        self.space == other.space
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
            && self.cores & other.cores != 0
            && self.writer != other.writer
            && !self.interleaves(other)
    }
}

/// The write comes last.
fn of_compute(compute: &Compute, computation: &Computation, config: &Config, list: &mut Vec<Access>) {
    let Computation { layer, pitch, kernel, .. } = computation;
    let access = |shared: bool, start: u32, bytes: u32| {
        Access::read(if shared { Space::Shared } else { Space::Local }, 1 << compute.core, start, bytes)
    };
    let width = match layer.op.is_on_rows() {
        true => layer.block_x_step,
        false => (compute.blocks - 1) * config.lanes + compute.last_lanes,
    };

    let inside = |first: i32, count: u32, size: u32| {
        first.max(0) as u32..(first + count as i32).clamp(0, size as i32) as u32
    };
    let rows = (compute.rows - 1) * layer.y_step + (compute.tap_rows - 1) * layer.tap_y_step + 1;
    let rows = inside(compute.y, rows, compute.height);
    let run = if kernel.convolves() { compute.run_bytes } else { width };
    let bytes = (compute.columns - 1) * layer.x_step + (compute.tap_columns - 1) * layer.tap_x_step + run;
    let bytes = inside(compute.x, bytes, compute.row_bytes);
    if !rows.is_empty() && !bytes.is_empty() {
        let (end, wrap) = (compute.source_end, compute.source_wrap);
        let skipped = (i64::from(rows.start) - i64::from(compute.y)) as u64 * *pitch as u64;
        let start = end - wrap
            + ((u64::from(compute.source + wrap - end) + skipped) % u64::from(wrap)) as u32
            + bytes.start;
        let (count, pitch, row_bytes) = (rows.len() as u32, *pitch as u32, bytes.len() as u32);
        let length = (count - 1) * pitch + row_bytes;
        // A run that starts in the padding is cut short, which moves it against the others.
        let clipped = (2, compute.x.min(0).unsigned_abs());
        let steps = [
            (count, pitch),
            (compute.columns, layer.x_step),
            (compute.tap_columns, layer.tap_x_step),
            clipped,
        ];
        let runs = [Runs::new(&steps[..1], row_bytes), Runs::new(&steps, run)];
        list.push(access(compute.source_shared, start, length.min(end - start)).in_runs(runs));
        if start + length > end {
            // A ring holds whole rows.
            let again = start + (end - start).next_multiple_of(pitch) - wrap;
            list.push(
                access(compute.source_shared, again, (start + length - wrap).min(end) - again).in_runs(runs),
            );
        }
    }

    let at_positions = |shared: bool, start: u32, [x_step, y_step]: [u32; 2], bytes: u32| {
        let (steps, row_bytes) =
            ([(compute.rows, y_step), (compute.columns, x_step)], (compute.columns - 1) * x_step + bytes);
        let runs = [Runs::new(&steps[..1], row_bytes), Runs::new(&steps, bytes)];
        access(shared, start, (compute.rows - 1) * y_step + row_bytes).in_runs(runs)
    };
    let side_bytes = match compute.side {
        _ if layer.op.is_on_rows() => layer.op.row_constant_bytes(width),
        Side::None => 0,
        Side::Sums => (compute.side_terms - 1) * compute.side_term_step + SUM_BYTES * width,
        Side::Bytes => width,
        Side::Scalar => 1,
    };
    if side_bytes > 0 {
        let steps = [compute.side_x_step, compute.side_y_step];
        list.push(at_positions(compute.side_shared, compute.side_address, steps, side_bytes));
    }
    let dest_bytes = width * if compute.raw { SUM_BYTES } else { layer.finish.lane_bytes() };
    list.push(at_positions(
        compute.dest_shared,
        compute.dest,
        [compute.dest_x_step, compute.dest_y_step],
        dest_bytes,
    ));
    if kernel.table.is_some() {
        list.insert(list.len() - 1, Access::read(Space::Table, 1 << compute.core, 0, 1));
    }
}

fn of_transfer(transfer: &Transfer, list: &mut Vec<Access>) {
    let extent = |step: u32| (transfer.rows - 1) * step + transfer.row_bytes;
    let rows = |step: u32| [Runs::new(&[(transfer.rows, step)], transfer.row_bytes); 2];
    if !matches!(transfer.from, Space::Program | Space::Input) {
        let read =
            Access::read(transfer.from, 1 << transfer.core, transfer.source, extent(transfer.source_step));
        list.push(read.in_runs(rows(transfer.source_step)));
    }
    let cores = match (transfer.carrier, transfer.to) {
        (Carrier::Core, Space::Local) => 1 << transfer.to_core,
        (Carrier::Core, _) => 1 << transfer.core,
        _ => transfer.cores,
    };
    // Every write to the weight buffer goes to its tail.
    let (dest, bytes) =
        if transfer.matrix.present { (0, 1) } else { (transfer.dest, extent(transfer.dest_step)) };
    let write = Access::read(transfer.to, cores, dest, bytes);
    list.push(if transfer.matrix.present { write } else { write.in_runs(rows(transfer.dest_step)) });
}

/// What an execution reads, and last what it writes.
pub fn accesses(code: &Code, execution: &Execution) -> Vec<Access> {
    let (step, mut list) = (&code.steps[execution.step], Vec::new());
    match (&execution.body(code), &step.work) {
        (Body::Compute(compute), Work::Compute(computation)) => {
            of_compute(compute, computation, &code.config, &mut list)
        }
        (Body::Transfer(transfer), _) => of_transfer(transfer, &mut list),
        _ => unreachable!("an execution is of its step's kind"),
    }
    let write = list.last_mut().expect("every instruction writes");
    // A queue has no addresses to reuse, so parts do not matter there.
    let queued = matches!(write.space, Space::Weights | Space::Channels);
    write.writer = Some((step.owner, execution.part.filter(|_| !queued)));
    list
}

/// Likewise, for a step outside any fused group.
pub fn step_accesses(code: &Code, step: usize) -> Vec<Access> {
    accesses(code, &Execution::once(step))
}

/// The accesses of the executions that may still be in flight, each with its execution's number.
#[derive(Default)]
pub(super) struct Recent {
    /// For each space, oldest first.
    spaces: Vec<VecDeque<(u32, Access)>>,
    executions: u32,
}

impl Recent {
    /// Adds an execution. Gives how many just before it it is independent of, if that is less than `known`.
    pub fn push(&mut self, mut accesses: Vec<Access>, known: u32) -> u32 {
        // What is changed in place counts only as written, so that the cores may change interleaved bytes at once.
        let write = accesses.pop().expect("every instruction writes");
        accesses
            .retain(|read| (read.space, read.cores, &read.bytes) != (write.space, write.cores, &write.bytes));
        accesses.push(write);

        let (now, mut overlap) = (self.executions, known.min(NO_WAIT));
        for access in &accesses {
            self.spaces.resize_with(self.spaces.len().max(access.space as usize + 1), VecDeque::new);
            let earlier = &mut self.spaces[access.space as usize];
            // Whatever is a whole window back has retired.
            earlier.drain(..earlier.partition_point(|(then, _)| now - then > WINDOW));
            let conflict = earlier.iter().rev().find(|(_, other)| other.conflicts(access));
            overlap = conflict.map_or(overlap, |(then, _)| overlap.min(now - then - 1));
        }
        accesses.into_iter().for_each(|access| self.spaces[access.space as usize].push_back((now, access)));
        self.executions += 1;
        overlap
    }
}

/// The memories that hold activations.
pub(super) const ACTIVATION_SPACES: [Space; 3] = [Space::Local, Space::Shared, Space::Scratch];

/// For each of [`ACTIVATION_SPACES`], each core and each address, the end of the longest write there.
#[derive(Default)]
pub(super) struct Written(BTreeMap<(usize, u32, u32), u32>);

impl Written {
    pub fn add(&mut self, accesses: &[Access], config: &Config) {
        for access in accesses.iter().filter(|access| access.writer.is_some()) {
            for (space, core) in access.activation_memories(config) {
                let end = self.0.entry((space, core, access.bytes.start)).or_default();
                *end = access.bytes.end.max(*end);
            }
        }
    }

    pub fn buffers(self) -> Vec<Buffer> {
        let mut buffers: Vec<Buffer> = Vec::new();
        for ((space, core, start), end) in self.0 {
            let space = ACTIVATION_SPACES[space];
            match buffers.last_mut().filter(|last| (last.space, last.core) == (space, core)) {
                Some(last) if start <= last.bytes.end => last.bytes.end = last.bytes.end.max(end),
                _ => buffers.push(Buffer { space, core, bytes: start..end }),
            }
        }
        buffers
    }
}
