//! Counts the multiplier cycles that a convolution takes on known activations.

use pecring_spec::Config;

use crate::code::Task;
use crate::lower::Network;
use crate::view::{Span, Tile};

/// The bytes of each storage that tensors fill.
pub struct Activations(Vec<Vec<i8>>);

impl Activations {
    pub fn new(network: &Network, tensors: &[Vec<i8>]) -> Self {
        let mut storages = vec![Vec::new(); network.storages.len()];
        for (view, values) in network.views.iter().zip(tensors) {
            let Some(view) = view else { continue };
            let storage = &mut storages[view.storage.0];
            storage.resize(network.storages[view.storage.0].bytes, 0);
            for (pixel, values) in values.chunks(view.dims[2]).enumerate() {
                let start = view.at([pixel / view.dims[1], pixel % view.dims[1], 0]);
                storage[start..][..values.len()].copy_from_slice(values);
            }
        }
        Self(storages)
    }

    /// The sync periods of each position of `tile`, summed. None where zeros make no difference or the
    /// values are not known.
    pub fn products(&self, task: &Task, tile: &Tile, config: &Config) -> Option<Vec<u32>> {
        let (kernel, taps) = (&task.kernel, task.pass.taps);
        let values = &self.0[kernel.source.storage.0];
        if !kernel.convolves() || !config.zero_skip || values.is_empty() {
            return None;
        }
        let walk = kernel.walk(taps.map(|span| span.count), config);
        let (window, scan) = (kernel.window, config.scan_bytes() as usize);
        let position = |axis: usize, output: usize, tap: usize| {
            let padded = output * window.stride[axis] + tap * window.dilation[axis];
            padded.checked_sub(window.padding[axis]).filter(|&input| input < kernel.source.dims[axis])
        };
        let run_columns = taps[1].count / walk.tap_columns;
        let run_beats = walk.run_bytes.div_ceil(scan);
        let task_beats = config.task_beats() as usize;
        let pecs = config.pecs_per_chain as usize;
        // The operands of each PEC in each task.
        let mut counts =
            vec![0_u32; (walk.tap_rows * walk.tap_columns * run_beats).div_ceil(task_beats) * pecs];
        let mut periods = Vec::new();
        for (y, x) in tile[0].positions().flat_map(|y| tile[1].positions().map(move |x| (y, x))) {
            counts.fill(0);
            for tap in 0..walk.tap_rows * walk.tap_columns {
                let Some(row) = position(0, y, taps[0].start + tap % walk.tap_rows) else { continue };
                let columns =
                    Span::new(taps[1].start + tap / walk.tap_rows, run_columns).positions().enumerate();
                for (index, column) in columns.filter_map(|(index, tap)| Some((index, position(1, x, tap)?)))
                {
                    let pixel = &values[kernel.source.at([row, column, taps[2].start])..][..taps[2].count];
                    for (byte, _) in
                        (index * taps[2].count..).zip(pixel).filter(|&(_, &value)| value != kernel.zero)
                    {
                        counts[(tap * run_beats + byte / scan) / task_beats * pecs + byte % pecs] += 1;
                    }
                }
            }
            let period = |task: &[u32]| {
                task.iter().fold(1, |most, &count| count.max(most)).div_ceil(config.multipliers_per_pec)
            };
            periods.push(counts.chunks(pecs).map(period).sum());
        }
        Some(periods)
    }
}
