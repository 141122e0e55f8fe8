//! From steps to an image: the order of execution, the dependencies, the layer slots and the bytes.

mod access;
mod image;
mod listing;
mod liveness;
mod parts;

use pecring_spec::isa::{Body, NO_WAIT, Space};

pub use access::{Access, Accesses};
pub use image::Image;

use crate::Buffer;
use crate::code::{Code, Work};
use crate::view::{Span, Tile};

/// One run of a step. A stage's steps run once for each part.
#[derive(Clone, Debug)]
pub struct Execution {
    pub step: usize,
    pub body: Body,
    /// The stage and the part.
    pub part: Option<(u32, u32)>,
    /// Output rows that the part is below the first.
    rows_down: usize,
    pub overlap: u32,
}

impl Execution {
    /// The outputs of a `Compute`.
    pub fn tile(&self, code: &Code) -> Option<Tile> {
        let (Body::Compute(compute), Work::Compute(computation)) = (&self.body, &code.steps[self.step].work)
        else {
            return None;
        };
        let [rows, columns, channels] = computation.task.tile;
        Some([
            Span { start: rows.start + self.rows_down, count: compute.rows as usize, ..rows },
            columns,
            channels,
        ])
    }
}

/// Steps in the order in which they run, with their dependencies.
#[derive(Clone, Debug)]
pub struct Linked {
    pub code: Code,
    pub executions: Vec<Execution>,
    /// All memory that ever holds activations or partial sums.
    pub buffers: Vec<Buffer>,
}

impl Linked {
    pub fn new(code: Code) -> Self {
        let mut executions = parts::expand(&code);
        let accesses = Accesses::new(&code, &executions);
        // A stage's instruction has one `overlap` for all parts: the least that any of them needs.
        let mut overlaps = vec![NO_WAIT; code.steps.len()];
        for (index, execution) in executions.iter().enumerate() {
            overlaps[execution.step] = accesses.overlap(index, overlaps[execution.step]);
        }
        executions.iter_mut().for_each(|execution| execution.overlap = overlaps[execution.step]);
        Self { buffers: accesses.written(&code.config), code, executions }
    }

    pub fn spills(&self) -> bool {
        self.buffers.iter().any(|buffer| buffer.space == Space::Scratch)
    }

    pub fn activation_bytes(&self) -> u64 {
        self.buffers.iter().map(|buffer| buffer.bytes.len() as u64).sum()
    }
}
