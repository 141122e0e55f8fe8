//! The resident dataflow: over a run of layers, each core keeps what it makes in its local memory.
//!
//! A core makes a band of rows, or some channels. The ring carries only what another core's next outputs read of
//! that: the halo of a window, or the channels that a convolution lacks. Within a band the cores compute as in
//! [`super::direct`].
//!
//! | module | job |
//! | --- | --- |
//! | `region` | what a core reads or writes, and where two such regions meet |
//! | `bands` | the ways to share a kernel out |
//! | `traffic`, `choose` | what each costs after those of the kernels before, and which are taken |
//! | `layout` | the buffers of a run, and their addresses |
//! | `waves` | the places and the copies that follow |

mod bands;
mod choose;
mod layout;
mod region;
mod traffic;
mod waves;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::{Label, Outline, Proposal, Scheduler, Site, Unfit};
use crate::estimate::Cycles;
use crate::options::{Dataflow, Transport};
use crate::schedule::SegmentSchedule;
use crate::target::Target;
use layout::Layout;

/// Most layers of a run. It bounds the time that proposing takes.
const MAX_LAYERS: usize = 128;

/// The most waves of a band, in each variant. The quick estimate sees too little of what waves cost, so the event
/// model decides.
const MOST_WAVES: [usize; 3] = [usize::MAX, 3, 2];

/// A run's layout, or the first layer that does not fit.
type Laid = Result<Arc<Layout>, usize>;

/// It serves one network.
#[derive(Default)]
pub struct Resident {
    /// The runs that have been laid out, and their variants, since many plans have the same.
    layouts: Mutex<HashMap<(Range<usize>, usize), Laid>>,
}

impl Resident {
    fn layout(&self, target: &Target, layers: Range<usize>, variant: usize) -> Laid {
        let mut layouts = self.layouts.lock().expect("no layout panics");
        let lay_out = || Layout::new(target, &layers, MOST_WAVES[variant]).map(Arc::new);
        layouts.entry((layers.clone(), variant)).or_insert_with(lay_out).clone()
    }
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
    let storages = kernels.flat_map(|placed| placed.bands.kernel.views()).map(|view| view.storage);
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
                match self.layout(target, start..end, 0) {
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

    fn rooms(&self, Outline { target, layers, variant, .. }: &Outline) -> Option<Vec<usize>> {
        self.layout(target, layers.clone(), *variant).ok().map(|_| Vec::new())
    }

    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        let layout = self.layout(site.target, site.layers.clone(), site.variant).map_err(Unfit::Layer)?;
        site.variants = MOST_WAVES.len();
        waves::schedules(&layout, site).map(SegmentSchedule::Whole)
    }
}
