//! How long the row unit takes.

use pecring_model::Axis::Channels;
use pecring_spec::Config;
use pecring_spec::isa::Operator;

use super::reads::{random_contention, read_cycles};
use crate::code::Computation;
use crate::kernel::Kernel;
use crate::view::gcd;

/// Cycles of each row in which the port waits for the solver.
fn solving_cycles(operator: Operator) -> f32 {
    if operator == Operator::Softmax { 35.0 } else { 58.0 }
}

/// Cycles from a chunk's read until its place in the queue can be used for another.
const CHUNK_ROUND_TRIP: f32 = 8.0;

/// Cycles of one row. Rows start `first` bytes, plus any multiples of `steps`, into the memory. `shared` says
/// whether they, and whether the constants, are in the shared memory.
pub fn row_cycles(
    kernel: &Kernel,
    first: usize,
    steps: [usize; 2],
    shared: [bool; 2],
    config: &Config,
) -> f32 {
    let (length, chunk) = (kernel.dest.dims[Channels], config.chunk_bytes() as usize);
    let step = steps.into_iter().fold(chunk, gcd);
    let [row_read, constant_read] = shared.map(|shared| if shared { random_contention(config) } else { 1.0 });
    let fetch = row_read * read_cycles(chunk.min(length), first, step, config.word_bytes() as usize);
    let lookups = constant_read * length as f32 / length.div_ceil(chunk) as f32;
    let later_pass = (fetch + lookups).max((CHUNK_ROUND_TRIP + fetch + lookups) / 2.0);
    length.div_ceil(chunk) as f32 * (fetch + 2.0 * later_pass) + solving_cycles(kernel.operator)
}

/// Cycles of a placed instruction, and those of them in which it reads.
pub fn cycles(Computation { compute, layer, kernel, pitch, .. }: &Computation, config: &Config) -> [f32; 2] {
    let steps = [(compute.rows, *pitch), (compute.columns, layer.x_step as usize)]
        .map(|(count, step)| if count > 1 { step } else { 0 });
    let shared = [compute.source_shared, compute.side_shared];
    let each = row_cycles(kernel, compute.source as usize, steps, shared, config);
    [each, each - solving_cycles(layer.op)].map(|cycles| cycles * (compute.rows * compute.columns) as f32)
}
