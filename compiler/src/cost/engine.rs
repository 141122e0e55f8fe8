//! How long an engine takes over a task.
//!
//! Scanning, multiplying and draining are a pipeline with queues between, so the slowest sets the pace.

use pecring_model::Axis::{Height, Width};
use pecring_spec::Config;
use pecring_spec::isa::{Compute, INDEX_GAP_CYCLES, Operator, SPARSE_KEPT, Side};
use pecring_spec::requant::Finish;

use super::reads::{lost_to_writes, read_cycles, unspanned_share, walk_contention};
use super::rows;
use super::windows::{PLAYED_COLUMNS, Windows};
use crate::code::{Computation, Task};
use crate::kernel::{Kernel, Walk};
use crate::view::gcd;

/// Cycles that an engine loses between two instructions.
pub const GAP_CYCLES: u64 = 2;

/// Cycles of one block.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// For each output position.
    pub position: f32,
    /// Beyond that, for each output row.
    pub row: f32,
}

/// About the beats of a task, if each activation is not zero with the chance `density`.
fn task_beats(walk: &Walk, density: f32, config: &Config) -> f32 {
    let [least, most] = [config.task_beats(), config.most_task_beats()].map(|beats| beats as f32);
    let filled = walk.run_bytes as f32 / walk.run_bytes.next_multiple_of(config.scan_bytes() as usize) as f32;
    if walk.index_rows > 0 { least } else { (least / (density * filled).max(0.01)).min(most) }
}

/// Multiplier cycles of one sum, if each activation is not zero with the chance `density`.
fn typical_products(walk: &Walk, density: f32, config: &Config) -> f32 {
    let taps = walk.tap_rows * walk.tap_columns;
    let beats = taps * walk.run_bytes.div_ceil(config.scan_bytes() as usize);
    if !config.zero_skip {
        return beats as f32;
    }
    let tasks = (beats as f32 / task_beats(walk, density, config)).ceil();
    // What is skipped or kept together: a group of 2:4 weights, or else one operand.
    let together = if walk.index_rows > 0 { SPARSE_KEPT as f32 } else { 1.0 };
    let operands = (taps * walk.run_rows) as f32 / tasks / together;
    // The fullest of n PECs is about sqrt(ln n) deviations above the mean.
    let excess = (operands * density * (1.0 - density) * (config.pecs_per_chain as f32).ln() / 2.0).sqrt();
    let multipliers = config.multipliers_per_pec as f32;
    let rounded = (operands * density + excess + (multipliers - 1.0) / 2.0) / multipliers;
    together * tasks * rounded.clamp(1.0, (operands / multipliers).ceil())
}

/// What the pace depends on beside the walk.
struct AccessPattern {
    /// The first read's address, and a divisor of the distances between reads.
    first: usize,
    step: usize,
    /// Lanes of a block.
    lanes: usize,
    side: Side,
    side_terms: usize,
    finish: Finish,
    shared: bool,
    /// Writes of each block to the memory that is read.
    own_writes: usize,
}

/// Cycles of the multipliers for a lanewise window.
fn multiplying(operator: Operator, taps: usize, config: &Config) -> usize {
    if operator == Operator::Max { taps } else { taps.div_ceil(config.window_taps() as usize) }
}

/// Cycles of the port for a position and for the start of a row, of the drain, and of a lanewise task.
fn stages(operator: Operator, walk: &Walk, access: &AccessPattern, config: &Config) -> [f32; 4] {
    let word = config.word_bytes() as usize;
    let taps = walk.tap_rows * walk.tap_columns;
    let steps = access.lanes.div_ceil(config.step_lanes() as usize);
    let side = match access.side {
        Side::None => 0,
        Side::Sums => steps * access.side_terms,
        Side::Bytes | Side::Scalar => 1,
    };
    let terms = if access.side == Side::Sums { access.side_terms } else { 1 };
    let step = terms.max(access.finish.step_cycles(config) as usize);
    let drain = match access.finish.fused.present {
        true => steps as f32 * access.finish.combine.fused_step_cycles(),
        false => (steps * step) as f32,
    };
    let slowing = if access.shared {
        walk_contention(walk.run_bytes.div_ceil(word), access.step.is_multiple_of(word), config)
    } else {
        1.0
    };
    let read_cycles = |bytes, step| {
        let crossing = read_cycles(bytes, access.first, step, word) - 1.0;
        1.0 + crossing * if access.shared { unspanned_share(config) } else { 1.0 }
    };
    // A write to the local memory may take its bank from a read. One to the shared memory mostly waits for a gap.
    let reads = (taps - walk.kept_columns * walk.tap_rows) * walk.run_bytes.div_ceil(word) + side;
    let port =
        side as f32 + if access.shared { 0.0 } else { lost_to_writes(access.own_writes, reads, config) };
    let drain = drain.max(config.block_cycles(side as u32));
    if operator == Operator::Convolve {
        let scan = config.scan_bytes() as usize;
        let (whole, rest) = (walk.run_bytes / scan, walk.run_bytes % scan);
        let step = if whole > 0 { gcd(access.step, scan) } else { access.step };
        let beat = |bytes| if bytes == 0 { 0.0 } else { read_cycles(bytes, step) };
        return [slowing * taps as f32 * (whole as f32 * beat(scan) + beat(rest)) + port, 0.0, drain, 0.0];
    }
    let read = slowing * read_cycles(access.lanes, access.step);
    let kept = walk.kept_columns * walk.tap_rows;
    let task = multiplying(operator, taps, config);
    let task = if kept > 0 { window_cycles([taps, kept, task], read, config) } else { task as f32 };
    [(taps - kept) as f32 * read + port, kept as f32 * read, drain, task]
}

/// Cycles for each window of `taps` taps that keeps `kept`, and takes `task` cycles to multiply. Its new taps
/// hold their entries of the window queue until it is done, which limits the windows that are under way.
fn window_cycles([taps, kept, task]: [usize; 3], read: f32, config: &Config) -> f32 {
    /// Cycles from a task's end until the scan uses the entries that it frees.
    const RELEASE_CYCLES: usize = 4;
    let new = taps - kept;
    let under_way = 1.0 + (config.window_entries as usize - 1 - taps) as f32 / new.max(1) as f32;
    let round_trip = new as f32 * read + (1 + task + RELEASE_CYCLES) as f32;
    (round_trip / under_way).max(task as f32)
}

fn pace([port, row, drain, task]: [f32; 4], products: f32) -> Pace {
    let position = port.max(drain).max(task).max(products);
    // A port with time to spare catches up on the start of a row.
    Pace { position, row: if port < position { row / 4.0 } else { row } }
}

/// The pace of a pass of this size, before anything is placed.
pub fn typical_pace(
    kernel: &Kernel,
    pass: [usize; 3],
    channels: usize,
    partial: bool,
    config: &Config,
) -> Pace {
    pace_from(config.has_shared(), kernel, pass, channels, partial, config)
}

/// Likewise, with the source in the shared memory or in the local one.
pub fn pace_from(
    shared: bool,
    kernel: &Kernel,
    pass: [usize; 3],
    channels: usize,
    partial: bool,
    config: &Config,
) -> Pace {
    if kernel.is_on_rows() {
        let first = kernel.source.byte_offset();
        return Pace {
            position: rows::row_cycles(
                kernel,
                first,
                kernel.source.strides,
                [config.has_shared(), shared],
                config,
            ),
            row: 0.0,
        };
    }
    let walk = kernel.walk(pass, config);
    let [pitch, pixel] = kernel.source.byte_strides();
    let lanes = channels.min(config.lanes as usize);
    let columns = if walk.tap_columns > 1 { 1 } else { kernel.window.stride[Width] };
    let access = AccessPattern {
        first: kernel.source.byte_offset() + kernel.window.padding[Width] * pixel,
        step: gcd(
            if kernel.source.dims[Height] > 1 { pitch } else { 0 },
            if kernel.source.dims[Width] > 1 { pixel * columns } else { 0 },
        ),
        lanes,
        side: if partial { Side::Sums } else { kernel.side.map_or(Side::None, |(side, _)| side) },
        side_terms: 1,
        finish: kernel.finish,
        shared,
        own_writes: usize::from(shared == config.has_shared()),
    };
    let products = if kernel.convolves() { typical_products(&walk, kernel.density, config) } else { 0.0 };
    pace(stages(kernel.operator, &walk, &access, config), products)
}

/// The windows of a lanewise walk with these [`stages`], if they keep columns.
fn kept_windows(
    operator: Operator,
    walk: &Walk,
    [port, row, ..]: [f32; 4],
    config: &Config,
) -> Option<Windows> {
    let (taps, kept) = (walk.tap_rows * walk.tap_columns, walk.kept_columns * walk.tap_rows);
    let read = (kept > 0).then(|| row / kept as f32)?;
    let (port, task) = (port - (taps - kept) as f32 * read, multiplying(operator, taps, config) as f32);
    Some(Windows { taps, kept, entries: config.window_entries as usize, read, port, task })
}

/// Cycles of a placed instruction that has `rows` rows, and those of them in which it reads. `products` are
/// the multiplier cycles of each position, if the activations are known.
pub fn cycles(computation: &Computation, rows: u32, products: Option<&[f32]>, config: &Config) -> [f32; 2] {
    let (Computation { compute, layer, pitch, .. }, task) = (computation, &computation.task());
    if layer.op.is_on_rows() {
        return rows::cycles(computation, config);
    }
    let mut walk = task.kernel.walk(task.pass.taps.map(|span| span.count), config);
    walk.kept_columns = layer.kept_columns as usize;
    let moves = [
        (compute.columns, layer.x_step as usize),
        (compute.tap_columns, layer.tap_x_step as usize),
        (compute.blocks, layer.block_x_step as usize),
        (rows.max(compute.tap_rows), *pitch),
    ];
    let block = |lanes: u32| {
        let access = AccessPattern {
            first: (i64::from(compute.source) + i64::from(compute.x)).rem_euclid(config.word_bytes().into())
                as usize,
            step: moves.iter().filter(|(count, _)| *count > 1).fold(0, |step, &(_, other)| gcd(step, other)),
            lanes: lanes as usize,
            side: compute.side,
            side_terms: compute.side_terms as usize,
            finish: if compute.raw { Finish::default() } else { layer.finish },
            shared: compute.source_shared,
            own_writes: match (compute.dest_shared == compute.source_shared, compute.raw) {
                (false, _) => 0,
                (true, false) if layer.finish.lane_bytes() == 1 => 1,
                (true, _) => lanes.div_ceil(config.step_lanes()) as usize,
            },
        };
        let stages = stages(layer.op, &walk, &access, config);
        let cycles = match products {
            Some(products) => {
                // The queues even out a few positions, and no more.
                let floor = pace(stages, 0.0).position;
                let run = |run: &[f32]| run.iter().sum::<f32>().max(floor * run.len() as f32);
                products.chunks(4).map(run).sum()
            }
            None => {
                let convolves = task.kernel.convolves();
                let products =
                    if convolves { typical_products(&walk, task.kernel.density, config) } else { 0.0 };
                let Pace { position, row } = pace(stages, products);
                let columns = compute.columns as usize;
                let played = columns.min(PLAYED_COLUMNS);
                let start = kept_windows(layer.op, &walk, stages, config)
                    .map_or(0.0, |windows| windows.row_cycles(played) - played as f32 * position);
                rows as f32 * (columns as f32 * position + row.max(start))
            }
        };
        let cycles =
            cycles + (compute.index_rows + u32::from(compute.index_rows > 0) * INDEX_GAP_CYCLES) as f32;
        [cycles, cycles.min(rows as f32 * (compute.columns as f32 * stages[0] + stages[1]))]
    };
    let last = block(compute.last_lanes);
    let full = if compute.last_lanes == config.lanes { last } else { block(config.lanes) };
    [0, 1].map(|kind| last[kind] + (compute.blocks - 1) as f32 * full[kind])
}

/// The blocks of sums that an instruction makes.
pub fn sums(compute: &Compute) -> f32 {
    compute.blocks as f32 * compute.rows as f32 * compute.columns as f32
}

/// An instruction's cycles for typical activations, and those of them in which its multipliers work.
pub fn typical_timing(computation: &Computation, config: &Config) -> [f32; 2] {
    let compute = &computation.compute;
    [
        cycles(computation, compute.rows, None, config)[0],
        sums(compute) * mean_period(&computation.task(), None, config),
    ]
}

/// Cycles of the multipliers for one sum, on average. `products` are as for [`cycles`].
pub fn mean_period(task: &Task, products: Option<&[f32]>, config: &Config) -> f32 {
    let (kernel, walk) = (&task.kernel, task.kernel.walk(task.pass.taps.map(|span| span.count), config));
    match products {
        Some(products) => products.iter().sum::<f32>() / products.len().max(1) as f32,
        None if kernel.convolves() => typical_products(&walk, kernel.density, config),
        None => multiplying(kernel.operator, walk.tap_rows * walk.tap_columns, config) as f32,
    }
}

/// Cycles for which only one stage of the pipeline works: the scan of the first task, its period's way along the chain, and the last drain.
pub fn fill_cycles(Computation { compute, layer, .. }: &Computation, config: &Config) -> u64 {
    let taps = compute.tap_rows * compute.tap_columns;
    let scan = match layer.op {
        Operator::Convolve if config.zero_skip => {
            (taps * compute.run_bytes.div_ceil(config.scan_bytes())).min(config.task_beats())
        }
        Operator::Convolve | Operator::Max => 1,
        Operator::Softmax | Operator::LayerNorm => return 0,
        Operator::Depthwise | Operator::Sum => taps.min(config.task_taps()).div_ceil(config.window_taps()),
    };
    let chain = if layer.op == Operator::Convolve { config.chain_cycles() - 1 } else { 0 };
    let requantisers = if compute.raw { 0 } else { layer.finish.latency() };
    (scan + chain + config.presum_cycles() + requantisers + compute.last_lanes.div_ceil(config.step_lanes()))
        .into()
}
