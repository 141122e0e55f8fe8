//! Finds the runs of layers that can be fused, and about what each needs.

use std::collections::BTreeMap;
use std::ops::Range;

use pecring_spec::isa::STAGES;

use super::rows::{LayerRows, RowImage};
use crate::dataflow::Proposal;
use crate::dataflow::direct::cycles_on_chip;
use crate::estimate::Cycles;
use crate::lower::LoweredLayer;
use crate::target::Target;
use crate::view::StorageId;

/// Most layers of a group. A load and a store take a stage each as well.
const MAX_LAYERS: usize = if STAGES > 32 { 30 } else { STAGES as usize - 2 };

/// The rows of an image that its readers in a group need while the last layer makes one part.
#[derive(Clone, Copy)]
struct Demand {
    image: RowImage,
    oldest: isize,
    end: isize,
    /// Whether only the layer after its maker reads it, row for row, so that it can share its room.
    is_transient: bool,
}

struct Survey<'a> {
    target: &'a Target<'a>,
    part_rows: usize,
    /// For each layer that can be fused, its rows and the cycles of all its parts.
    layers: Vec<Option<(LayerRows, Cycles)>>,
}

pub fn proposals(target: &Target, part_rows: usize, sends_source: bool) -> Vec<Proposal> {
    let layer = |layer: &LoweredLayer| {
        let rows = LayerRows::of(layer, target.network)?;
        let part = cycles_on_chip(target, layer, Some(part_rows.min(rows.dest.rows)), sends_source)?;
        Some((rows, part.repeated(rows.dest.rows.div_ceil(part_rows))))
    };
    let survey = Survey { target, part_rows, layers: target.network.layers.iter().map(layer).collect() };
    (1..=survey.layers.len()).flat_map(|end| survey.groups(end)).collect()
}

impl Survey<'_> {
    /// The groups that end before layer `end`, growing backwards while each layer feeds a later one.
    fn groups(&self, end: usize) -> Vec<Proposal> {
        let Some((LayerRows { dest: last, .. }, _)) = self.layers[end - 1] else { return Vec::new() };
        let part = Demand { image: last, oldest: 0, end: self.part_rows as isize, is_transient: false };
        let mut demands = BTreeMap::from([(last.storage, part)]);
        let (mut groups, mut cycles) = (Vec::new(), Cycles::default());
        for start in (end.saturating_sub(MAX_LAYERS)..end).rev() {
            let Some(own) = self.prepend(start, &mut demands) else { break };
            cycles = cycles + own;
            let group = self.proposal(start..end, cycles, &demands);
            if group.room_bytes > self.target.config.shared_bytes() as usize {
                break;
            }
            groups.extend((start + 1 < end).then_some(group));
        }
        groups
    }

    /// Adds what a layer reads to the demands of those after it, and gives its cycles. None if it cannot join.
    fn prepend(&self, layer: usize, demands: &mut BTreeMap<StorageId, Demand>) -> Option<Cycles> {
        let ((rows, cycles), part) = (self.layers[layer]?, self.part_rows as isize);
        let own = demands.get(&rows.dest.storage).filter(|demand| demand.image == rows.dest)?;
        let newest_part = (own.end - 1).div_euclid(part) * part;
        for read in rows.reads() {
            let (image, oldest) = (read.image, read.first(newest_part));
            let end = oldest + read.window(self.part_rows) as isize;
            let is_transient = self.target.saves_memory()
                && read.is_row_for_row()
                && self.target.lifetimes[image.storage.0].len() == 2;
            let demand = demands.entry(image.storage).or_insert(Demand { image, oldest, end, is_transient });
            if demand.image != image {
                return None;
            }
            (demand.oldest, demand.end) = (demand.oldest.min(oldest), demand.end.max(end));
        }
        Some(cycles)
    }

    fn proposal(
        &self,
        layers: Range<usize>,
        cycles: Cycles,
        demands: &BTreeMap<StorageId, Demand>,
    ) -> Proposal {
        let (mut rolling, mut transient, mut staging_bytes) = (0, [0; 2], Vec::new());
        for (&id, &Demand { image, oldest, end, is_transient }) in demands {
            let bytes =
                ((end - oldest) as usize).next_multiple_of(self.part_rows).min(image.rows) * image.pitch;
            if self.target.is_free(id) && !self.target.is_inside(id, &layers) {
                let is_read = self.target.lifetimes[id.0].start < layers.start;
                staging_bytes.push((id, bytes + usize::from(is_read) * self.part_rows * image.pitch));
            } else if is_transient {
                // Consecutive ones take the two ends of their room in turn.
                let end = &mut transient[self.target.lifetimes[id.0].start % 2];
                *end = bytes.max(*end);
            } else {
                rolling += bytes;
            }
        }
        Proposal { layers, cycles, room_bytes: rolling + transient.iter().sum::<usize>(), staging_bytes }
    }
}
