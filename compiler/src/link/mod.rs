//! From steps to an image: the order of execution, the dependencies and the bytes.

mod access;
mod forecast;
mod image;
mod listing;
mod liveness;
mod parts;
mod prefetch;
mod short_loads;

use pecring_spec::isa::{NO_WAIT, Space};

pub use access::{Access, Buffer, step_accesses};
pub use image::Image;
pub use parts::moved;

use crate::code::Code;
use access::{Recent, Written, accesses};

/// One run of a step. A stage's steps run once for each part.
#[derive(Clone, Debug)]
pub struct Execution {
    pub step: usize,
    /// The fused group, if there is a `part`.
    run: u32,
    /// The stage and the part.
    pub part: Option<(u32, u32)>,
    pub overlap: u32,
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
    pub fn new(mut code: Code, timing: forecast::Timing) -> Self {
        short_loads::hoist(&mut code);
        prefetch::hoist(&mut code, timing);
        let mut executions = parts::expand(&code);
        let (mut recent, mut written) = (Recent::default(), Written::default());
        // A stage's instruction has one `overlap` for all parts: the least that any of them needs.
        let mut overlaps = vec![NO_WAIT; code.steps.len()];
        for execution in &executions {
            let accesses = accesses(&code, execution);
            written.add(&accesses, &code.config);
            overlaps[execution.step] = recent.push(accesses, overlaps[execution.step]);
        }
        executions.iter_mut().for_each(|execution| execution.overlap = overlaps[execution.step]);
        Self { buffers: written.buffers(), code, executions }
    }

    /// Whether anything is written to `Scratch` beyond the state at its start.
    pub fn spills(&self, state_bytes: usize) -> bool {
        self.buffers
            .iter()
            .any(|buffer| buffer.space == Space::Scratch && buffer.bytes.end as usize > state_bytes)
    }

    pub fn activation_bytes(&self) -> u64 {
        self.buffers.iter().map(|buffer| buffer.bytes.len() as u64).sum()
    }
}
