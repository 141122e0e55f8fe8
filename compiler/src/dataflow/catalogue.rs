//! The dataflows that the options allow on a build.

use std::sync::Arc;

use pecring_spec::Config;

use super::Scheduler;
use super::depth_first::DepthFirst;
use super::direct::Direct;
use super::exchange::{Broadcast, DataRelay, Over, PartialSums, WeightRelay};
use super::resident::Resident;
use crate::options::{Dataflow, Drive, MAX_PART_ROWS, Order, PlanOptions, Transport};

/// The heights of a fused layer's parts that are tried.
const PART_ROWS: [u8; 5] = [1, 2, 3, 4, 8];

pub struct Catalogue {
    /// It runs whatever no other does.
    pub direct: Arc<dyn Scheduler>,
    /// Other ways to run one layer.
    pub alternatives: Vec<Arc<dyn Scheduler>>,
    /// Whether those are taken wherever they can be, and not only where they are faster.
    pub is_forced: bool,
    /// Ways to run several layers at once.
    pub fusing: Vec<Arc<dyn Scheduler>>,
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
        let heights = options.part_rows.map_or(PART_ROWS.to_vec(), |rows| vec![rows.clamp(1, MAX_PART_ROWS)]);
        let drive = if options.drive == Drive::Data { Drive::Data } else { Drive::Command };
        let depth_first =
            |rows: u8| Arc::new(DepthFirst { part_rows: rows.into(), drive }) as Arc<dyn Scheduler>;
        Self {
            direct: Arc::new(Direct),
            alternatives: transports.flat_map(exchanges).filter(is_allowed).collect(),
            is_forced: options.must_exchange(),
            fusing: match config.has_shared() {
                _ if !may_fuse => Vec::new(),
                true => heights.into_iter().map(depth_first).collect(),
                false => [Arc::new(Resident) as _].into_iter().filter(is_allowed).collect(),
            },
        }
    }
}
