//! The dataflows that the options allow on a build.

use std::sync::Arc;

use pecring_spec::Config;

use super::Scheduler;
use super::depth_first::DepthFirst;
use super::direct::Direct;
use super::exchange::{Broadcast, DataRelay, Over, PartialSums, WeightRelay};
use super::resident::Resident;
use super::stacked::Stacked;
use crate::options::{Dataflow, Drive, MAX_PART_ROWS, Order, PlanOptions, Transport};
use crate::schedule::Sequencing;

/// The heights of a fused layer's parts that are tried.
const PART_ROWS: [u8; 5] = [1, 2, 3, 4, 8];
/// Those of a pipeline, which loses nothing by small parts but their instructions.
const PIPELINE_ROWS: [u8; 3] = [1, 2, 4];

pub struct Catalogue {
    /// It runs whatever no other does.
    pub direct: Arc<dyn Scheduler>,
    /// Other ways to run one layer.
    pub alternatives: Vec<Arc<dyn Scheduler>>,
    /// Whether those are taken wherever they can be, and not only where they are faster.
    pub is_forced: bool,
    /// Ways to run several layers at once.
    pub fusing: Vec<Arc<dyn Scheduler>>,
    /// Ways to run them on different cores.
    pub pipelines: Vec<Arc<dyn Scheduler>>,
}

impl Catalogue {
    pub fn new(config: &Config, options: &PlanOptions) -> Self {
        let transports =
            [Transport::Ring].into_iter().chain(config.has_shared().then_some(Transport::Shared));
        let exchanges = |transport| -> [Arc<dyn Scheduler>; 5] {
            [
                Arc::new(Over(DataRelay::ByDepth, transport)),
                Arc::new(Over(DataRelay::ByRows, transport)),
                Arc::new(Over(Broadcast, transport)),
                Arc::new(Over(PartialSums, transport)),
                Arc::new(Over(WeightRelay, transport)),
            ]
        };
        let is_allowed = |scheduler: &Arc<dyn Scheduler>| {
            let label = scheduler.label();
            [Dataflow::Auto, label.dataflow].contains(&options.dataflow)
                && [Transport::Auto, label.transport].contains(&options.transport)
        };

        let may_fuse = options.schedule != Order::Layer && !options.rules_out_fusing(config);
        let depth_first = |heights: &[u8], sequencing| -> Vec<Arc<dyn Scheduler>> {
            let heights =
                options.part_rows.map_or(heights.to_vec(), |rows| vec![rows.clamp(1, MAX_PART_ROWS)]);
            let in_strips = !config.has_shared();
            let scheduler =
                |rows: u8| Arc::new(DepthFirst { part_rows: rows.into(), sequencing, in_strips }) as _;
            heights.into_iter().filter(|_| may_fuse && config.has_sequencer()).map(scheduler).collect()
        };
        let sequencing =
            if options.drive == Drive::Data { Sequencing::DataDriven } else { Sequencing::CommandDriven };
        let (mut fusing, mut pipelines) =
            (depth_first(&PART_ROWS, sequencing), depth_first(&PIPELINE_ROWS, Sequencing::Pipeline));
        if may_fuse && !config.has_shared() && options.schedule != Order::DepthFirst {
            fusing.push(Arc::new(Resident::default()));
        }
        fusing.retain(is_allowed);
        let is_free =
            options.dataflow == Dataflow::Auto && options.drive == Drive::Auto && options.groups.0.is_empty();
        pipelines.retain(|_| (is_free || options.schedule == Order::Pipeline) && config.cores > 1);
        let stacked = (!options.must_exchange()).then(|| Arc::new(Stacked) as _);
        Self {
            direct: Arc::new(Direct),
            alternatives: transports.flat_map(exchanges).chain(stacked).filter(is_allowed).collect(),
            is_forced: options.must_exchange(),
            fusing,
            pipelines,
        }
    }
}
