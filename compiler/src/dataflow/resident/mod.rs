//! The resident dataflow: over a run of layers, each core keeps what it makes in its local memory.
//!
//! A core makes a band of rows, or some channels. The ring carries only what another core's next outputs read of
//! that: the halo of a window, or the channels that a convolution lacks. Within a band the cores compute as in
//! [`super::direct`].
//!
//! | module | job |
//! | --- | --- |
//! | `region` | what a core reads or writes, and where two such regions meet |
//! | `cuts` | how each kernel is shared out |
//! | `layout` | the buffers of a run, and their addresses |
//! | `waves` | the places and the copies that follow |

mod cuts;
mod layout;
mod region;
mod waves;

use std::fmt;
use std::ops::Range;

use super::{Label, Proposal, Scheduler, Site, Unfit};
use crate::estimate::Cycles;
use crate::options::{Dataflow, Transport};
use crate::schedule::SegmentSchedule;
use crate::target::Target;
use layout::Layout;

/// Most layers of a run. It bounds the time that proposing takes.
const MAX_LAYERS: usize = 128;

pub struct Resident {
    /// The most of a local memory that one kernel's operands should take. The rest is for tensors that wait.
    pub percent: usize,
}

impl fmt::Display for Resident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("resident")
    }
}

/// For some layers of a layout.
fn proposal(target: &Target, layout: &Layout, layers: Range<usize>) -> Proposal {
    let kernels = layout.kernels.iter().filter(|placed| layers.contains(&placed.layer));
    let cycles = kernels.clone().fold(Cycles::default(), |sum, placed| sum + placed.cycles);
    let storages = kernels.flat_map(|placed| placed.kernel.views()).map(|view| view.storage);
    let staging_bytes = storages.filter(|&id| !target.is_inside(id, &layers)).map(|id| (id, 0)).collect();
    Proposal { layers, cycles, room_bytes: 0, staging_bytes }
}

impl Scheduler for Resident {
    fn label(&self) -> Label {
        Label { dataflow: Dataflow::Resident, transport: Transport::Ring, drive: None }
    }

    /// Each run is as long as fits, and the next starts where it ends. Its heads and tails are proposed too, so
    /// that it can meet a fused group.
    fn propose(&self, target: &Target) -> Vec<Proposal> {
        let (layers, mut proposals, mut start) = (target.network.layers.len(), Vec::new(), 0);
        while start < layers {
            let mut end = layers.min(start + MAX_LAYERS);
            while end > start + 1 {
                match Layout::new(target, start..end, self.percent) {
                    Ok(layout) => {
                        let runs = (start..end - 1)
                            .map(|first| first..end)
                            .chain((start + 2..end).map(|last| start..last));
                        proposals.extend(runs.map(|run| proposal(target, &layout, run)));
                        break;
                    }
                    Err(layer) => end = layer,
                }
            }
            start = end.max(start + 1);
        }
        proposals
    }

    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        let layout = Layout::new(site.target, site.layers.clone(), self.percent).map_err(Unfit::Layer)?;
        waves::schedules(&layout, site).map(SegmentSchedule::Whole)
    }
}
