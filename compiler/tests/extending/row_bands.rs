//! A dataflow that gives each core one band of adjacent rows.

use std::fmt;
use std::sync::Arc;

use pecring_compiler::dataflow::{Label, Proposal, Scheduler, Site, Unfit};
use pecring_compiler::estimate::{Cycles, Load};
use pecring_compiler::kernel::Kernel;
use pecring_compiler::schedule::{Assignment, KernelSchedule, Operands, Round, SegmentSchedule, Task};
use pecring_compiler::target::Target;
use pecring_compiler::tiling::is_one_task;
use pecring_compiler::view::{is_empty, volume, whole};
use pecring_model::Axis::Height;

pub struct RowBands;

impl fmt::Display for RowBands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("row bands")
    }
}

impl Scheduler for RowBands {
    fn label(&self) -> Label {
        Label::DIRECT
    }

    /// Offers to run each convolution that needs no tiling.
    fn propose(&self, target: &Target) -> Vec<Proposal> {
        let propose = |layer: usize| {
            let [kernel] = &target.network.layers[layer].kernels[..] else { return None };
            let products = volume(kernel.dest.dims) * volume(kernel.filter_dims());
            let computing = products as f32 / target.config.multipliers() as f32;
            let cycles = Cycles::of(&Load { computing, ..Load::default() }, target);
            (kernel.convolves() && is_one_task(kernel, target.config))
                .then(|| Proposal::single(layer, cycles))
        };
        (0..target.network.layers.len()).filter_map(propose).collect()
    }

    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        let kernel: Arc<Kernel> = Arc::new(site.layer().kernels[0].clone());
        let (source, dest) = (site.placement.place(&kernel.source), site.placement.place(&kernel.dest));
        if !source.is_on_chip() || !dest.is_on_chip() {
            // The planner gives the layer to another dataflow.
            return Err(Unfit::Layer(site.layers.start));
        }
        let (cores, mut round) = (site.cores(), Round::default());
        let operands = Operands { source, side: None, earlier: None, sums: None, dest: Some(dest) };
        for (band, core) in cores.clone().enumerate() {
            let mut tile = whole(kernel.dest.dims);
            tile[Height] = tile[Height].share(band, cores.len(), 1);
            let task = Task { kernel: kernel.clone(), tile, pass: kernel.whole_pass(), finishes: true };
            let assignment = Assignment { core, task, operands: operands.clone(), relayed_weights: None };
            round.assignments.extend((!is_empty(&tile)).then_some(assignment));
        }
        let summary = "a band for each core".to_owned();
        Ok(SegmentSchedule::Whole(vec![KernelSchedule { kernel, cores, summary, rounds: vec![round] }]))
    }
}
