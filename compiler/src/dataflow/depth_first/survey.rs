//! Finds the runs of layers that can be fused, and about what each needs.

use std::collections::BTreeMap;
use std::ops::Range;

use pecring_spec::isa::STAGES;

use super::load::{halo_bytes, part_loads};
use super::pipeline::{Estimator, SPARE_PARTS};
use super::rows::{LayerRows, RowImage};
use crate::dataflow::Proposal;
use crate::dataflow::direct::cut_sums_bytes;
use crate::estimate::{BARRIER, Cycles};
use crate::schedule::Sequencing;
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
    /// Bytes of each row that a strip has beyond its share.
    halo: usize,
}

struct Survey<'a> {
    target: &'a Target<'a>,
    part_rows: usize,
    is_pipeline: bool,
    /// For each layer that can be fused, its rows and the cycles of all its parts.
    layers: Vec<Option<(LayerRows, Cycles)>>,
}

pub fn proposals(target: &Target, part_rows: usize, sequencing: Sequencing) -> Vec<Proposal> {
    let (is_pipeline, cores) = (sequencing == Sequencing::Pipeline, target.config.cores as usize);
    let layer = |layer: usize| {
        let rows = LayerRows::of(&target.network.layers[layer], target.network)?;
        // Strips are laid out for whole storages.
        (target.config.has_shared() || rows.is_whole(target.network)).then_some(())?;
        let sends_source = sequencing == Sequencing::DataDriven;
        // A pipeline is estimated once its groups are known.
        let loads =
            if is_pipeline { Vec::new() } else { part_loads(target, layer, cores, part_rows, sends_source)? };
        let part = loads
            .iter()
            .fold(Cycles { total: BARRIER, bus: 0.0 }, |sum, load| sum + Cycles::of(load, target));
        Some((rows, part.repeated(rows.dest.rows.div_ceil(part_rows))))
    };
    let layers = (0..target.network.layers.len()).map(layer).collect();
    let survey = Survey { target, part_rows, is_pipeline, layers };
    let groups = (1..=survey.layers.len()).flat_map(|end| survey.groups(end));
    if !is_pipeline {
        return groups.collect();
    }
    let mut estimator = Estimator::new(target, part_rows);
    groups.filter_map(|group| Some(Proposal { cycles: estimator.cycles(&group.layers)?, ..group })).collect()
}

impl Survey<'_> {
    /// The groups that end before layer `end`, growing backwards while each layer feeds a later one.
    fn groups(&self, end: usize) -> Vec<Proposal> {
        let Some((LayerRows { dest: last, .. }, _)) = self.layers[end - 1] else { return Vec::new() };
        let part =
            Demand { image: last, oldest: 0, end: self.part_rows as isize, is_transient: false, halo: 0 };
        let mut demands = BTreeMap::from([(last.storage, part)]);
        let (mut groups, mut cycles) = (Vec::new(), Cycles::default());
        let config = self.target.config;
        let most_layers = if self.is_pipeline { MAX_LAYERS.min(config.cores as usize) } else { MAX_LAYERS };
        let room = match config.has_shared() {
            true => config.shared_bytes() as usize,
            false => config.cores as usize * (config.local_bytes() as usize - cut_sums_bytes(config)),
        };
        for start in (end.saturating_sub(most_layers)..end).rev() {
            let Some(own) = self.prepend(start, &mut demands) else { break };
            cycles = cycles + own;
            let group = self.proposal(start..end, cycles, &demands);
            if group.room_bytes > room {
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
        let config = self.target.config;
        let halos = [if config.has_shared() { 0 } else { halo_bytes(self.target, layer) }, 0];
        for (read, halo) in rows.reads().zip(halos) {
            let (image, oldest) = (read.image, read.first(newest_part));
            let end = oldest + read.window(self.part_rows) as isize;
            let is_transient = self.target.saves_memory()
                && read.is_row_for_row()
                && self.target.lifetimes[image.storage.0].len() == 2;
            let demand =
                demands.entry(image.storage).or_insert(Demand { image, oldest, end, is_transient, halo });
            if demand.image != image {
                return None;
            }
            (demand.oldest, demand.end) = (demand.oldest.min(oldest), demand.end.max(end));
            demand.halo = demand.halo.max(halo);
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
        for (&id, &Demand { image, oldest, end, is_transient, halo }) in demands {
            let config = self.target.config;
            let spare = if self.is_pipeline { SPARE_PARTS * self.part_rows } else { 0 };
            let rows = ((end - oldest) as usize + spare).next_multiple_of(self.part_rows).min(image.rows);
            let bytes = rows * (image.pitch + config.cores as usize * halo);
            if self.target.is_free(id) && !self.target.is_inside(id, &layers) {
                let is_read = self.target.lifetimes[id.0].start < layers.start;
                staging_bytes.push((id, bytes + usize::from(is_read) * self.part_rows * image.pitch));
                // Without a shared memory it is always staged.
                rolling += if config.has_shared() { 0 } else { bytes };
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
