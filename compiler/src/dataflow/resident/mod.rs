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

use super::{Label, Proposal, Scheduler, Site, Unfit};
use crate::options::{Dataflow, Transport};
use crate::schedule::SegmentSchedule;
use crate::target::Target;
use layout::Layout;

/// Most layers of a run. It bounds the time that proposing takes.
const MAX_LAYERS: usize = 128;

pub struct Resident;

impl fmt::Display for Resident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("resident")
    }
}

impl Scheduler for Resident {
    fn label(&self) -> Label {
        Label { dataflow: Dataflow::Resident, transport: Transport::Ring, drive: None }
    }

    /// Each run is as long as fits, and the next starts where it ends.
    fn propose(&self, target: &Target) -> Vec<Proposal> {
        let (layers, mut proposals, mut start) = (target.network.layers.len(), Vec::new(), 0);
        while start < layers {
            let mut end = layers.min(start + MAX_LAYERS);
            while end > start + 1 {
                match Layout::new(target, start..end) {
                    Ok(layout) => {
                        proposals
                            .push(Proposal { layers: start..end, ..Proposal::single(start, layout.cycles) });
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
        let layout = Layout::new(site.target, site.layers.clone()).map_err(Unfit::Layer)?;
        waves::schedules(&layout, site).map(SegmentSchedule::Whole)
    }
}
