//! Counts the multiplier cycles that a convolution takes on known activations.

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::Config;
use pecring_spec::isa::{Operands, SPARSE_GROUP, SPARSE_KEPT};

use crate::code::Task;
use crate::kernel::Kernel;
use crate::lower::Network;
use crate::view::{Span, Tile};

/// No chain is longer.
const MOST_PECS: usize = 32;

pub struct Activations {
    /// The bytes of each storage that tensors fill.
    storages: Vec<Vec<i8>>,
    /// For each storage, how often each byte occurs.
    histograms: Vec<[u32; 256]>,
}

impl Activations {
    pub fn new(network: &Network, tensors: &[Vec<i8>]) -> Self {
        let mut storages = vec![Vec::new(); network.storages.len()];
        for (view, values) in network.views.iter().zip(tensors) {
            let Some(view) = view else { continue };
            let storage = &mut storages[view.storage.0];
            storage.resize(network.storages[view.storage.0].bytes, 0);
            for (pixel, values) in values.chunks(view.dims[Channels]).enumerate() {
                let start = view.at([pixel / view.dims[Width], pixel % view.dims[Width], 0]);
                storage[start..][..values.len()].copy_from_slice(values);
            }
        }
        let histogram = |values: &Vec<i8>| {
            let mut counts = [0; 256];
            values.iter().for_each(|&value| counts[usize::from(value as u8)] += 1);
            counts
        };
        Self { histograms: storages.iter().map(histogram).collect(), storages }
    }

    /// The share of a kernel's source that is not zero, if its values are known.
    pub fn density(&self, kernel: &Kernel) -> Option<f32> {
        let storage = kernel.source.storage.0;
        let (zeros, all) =
            (self.histograms[storage][usize::from(kernel.zero as u8)], self.storages[storage].len());
        (all > 0).then(|| 1.0 - zeros as f32 / all as f32)
    }

    /// The sync periods of each position of `tile`, summed, as a mean over its blocks. None where zeros make
    /// no difference or the values are not known.
    pub fn products(&self, task: &Task, tile: &Tile, config: &Config) -> Option<Vec<f32>> {
        let (kernel, values) = (&task.kernel, &self.storages[task.kernel.source.storage.0]);
        if !kernel.convolves() || !config.zero_skip || values.is_empty() {
            return None;
        }
        let (slots, pecs) = (slots(task, config), config.pecs_per_chain as usize);
        let mut counts = vec![0_u32; (slots.last()? / pecs + 1) * pecs];
        // Blocks differ only where zero weights are skipped.
        let blocks = tile[Channels].chunks(config.lanes as usize);
        let mut masks: Vec<Option<Vec<bool>>> = match config.skips_weights() && !kernel.two_of_four {
            true => blocks.map(|block| useful_weights(task, block)).collect(),
            false => vec![None],
        };
        if masks.iter().all(Option::is_none) {
            masks.truncate(1);
        }
        let (group, cycles) = if kernel.two_of_four { (SPARSE_GROUP as usize, SPARSE_KEPT) } else { (1, 1) };
        let mut live = Vec::new();
        let mean_period = |(y, x)| {
            live_activations(task, values, [y, x], &mut live);
            live.dedup_by_key(|operand| *operand / group);
            let periods = masks.iter().map(|mask| {
                counts.fill(0);
                let operands = live.iter().filter(|&&operand| mask.as_ref().is_none_or(|mask| mask[operand]));
                operands.for_each(|&operand| counts[slots[operand]] += cycles);
                sync_periods(&counts, kernel.two_of_four, config)
            });
            periods.sum::<u32>() as f32 / masks.len() as f32
        };
        Some(
            tile[Height]
                .positions()
                .flat_map(|y| tile[Width].positions().map(move |x| (y, x)))
                .map(mean_period)
                .collect(),
        )
    }
}

/// Cuts a window into tasks as the engine does, given each beat's operands for each PEC, and sums their periods.
fn sync_periods(counts: &[u32], two_of_four: bool, config: &Config) -> u32 {
    let most_beats = if two_of_four { config.task_beats() } else { config.most_task_beats() };
    let (mut loads, closing) = ([0; MOST_PECS], config.closing_operands());
    let (mut fullest, mut beats, mut periods) = (0_u32, 0, 0);
    let mut rest = counts.chunks(config.pecs_per_chain as usize);
    while let Some(beat) = rest.next() {
        beats += 1;
        let closes = fullest > closing || beats == most_beats || rest.len() == 0;
        for (load, count) in loads.iter_mut().zip(beat) {
            *load += count;
            fullest = fullest.max(*load);
        }
        if closes {
            periods += fullest.max(1).div_ceil(config.multipliers_per_pec);
            (loads, fullest, beats) = ([0; MOST_PECS], 0, 0);
        }
    }
    periods
}

/// A pass's operands are numbered by row, column and channel. For each: its beat, times the PECs, plus its PEC.
fn slots(task: &Task, config: &Config) -> Vec<usize> {
    let dims = task.pass.taps.map(|span| span.count);
    let walk = task.kernel.walk(dims, config);
    let [scan, pecs] = [config.scan_bytes(), config.pecs_per_chain].map(|size| size as usize);
    let slot = |operand: usize| {
        let (run, byte) = (operand / walk.run_bytes, operand % walk.run_bytes);
        let tap = run % walk.tap_columns * walk.tap_rows + run / walk.tap_columns;
        let beat = tap * walk.run_bytes.div_ceil(scan) + byte / scan;
        beat * pecs
            + task.kernel.pec_of(
                beat,
                if task.kernel.two_of_four { byte / SPARSE_GROUP as usize } else { byte },
                config,
            )
    };
    (0..dims.iter().product()).map(slot).collect()
}

/// The rows and columns of a pass's taps, in the order of its operands.
fn taps(task: &Task) -> impl Iterator<Item = [usize; 2]> {
    let [rows, columns, _] = task.pass.taps;
    rows.positions().flat_map(move |row| columns.positions().map(move |column| [row, column]))
}

/// Whether each operand may have a weight other than zero for one of `outputs`. None if all do.
fn useful_weights(task: &Task, outputs: Span) -> Option<Vec<bool>> {
    let ([rows, columns, depth], channels) = (task.kernel.filter_dims(), task.pass.taps[Channels]);
    let weights = |[row, column]: [usize; 2]| {
        channels.positions().map(move |channel| (row * columns + column) * depth + channel)
    };
    let is_useful = |weight: usize| {
        let mut indices = outputs.positions().map(|output| output * rows * columns * depth + weight);
        indices.any(|index| task.kernel.weights.byte(index, task.pass.term) != Some(0))
    };
    Some(taps(task).flat_map(weights).map(is_useful).collect::<Vec<_>>())
        .filter(|useful| useful.contains(&false))
}

/// Lists the operands that are not zero at one output position.
fn live_activations(task: &Task, values: &[i8], output: [usize; 2], live: &mut Vec<usize>) {
    let (kernel, channels) = (&task.kernel, task.pass.taps[Channels]);
    let window = kernel.window;
    let zeros = [if kernel.operands == Operands::Bytes { kernel.zero } else { 0 }, kernel.zero];
    live.clear();
    for (index, tap) in taps(task).enumerate() {
        let input = Axis::PLANE.map(|axis| {
            let padded = output[axis] * window.stride[axis] + tap[axis] * window.dilation[axis];
            padded.checked_sub(window.padding[axis]).filter(|&input| input < kernel.source.dims[axis])
        });
        if let [Some(y), Some(x)] = input {
            let pixel = &values[kernel.source.at([y, x, channels.start])..][..channels.count];
            let operands = (index * channels.count..).zip(pixel);
            live.extend(
                operands.filter(|&(operand, &value)| value != zeros[operand % 2]).map(|(operand, _)| operand),
            );
        }
    }
}
