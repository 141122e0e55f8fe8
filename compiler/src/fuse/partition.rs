//! Chooses which layers to fuse, by a shortest path over the places where the network can be cut.

use std::collections::HashMap;
use std::ops::Range;

use pecring_spec::Config;
use pecring_spec::isa::Space;

use super::rows::{Image, Rows};
use crate::code::Place;
use crate::cost::BARRIER_CYCLES;
use crate::direct::{Site, Tiling};
use crate::lower::{Home, LoweredLayer as Layer, arrange};
use crate::plan::{Method, Planner, Segment, lifetimes, workspace_bytes};
use crate::view::{StorageId, View};
use crate::{Drive, MAX_PART_ROWS};

/// Most layers of a group. With its loads and stores it then fits the stage and layer tables, as a rule.
const MAX_LAYERS: usize = 30;
const PART_ROWS: [usize; 3] = [1, 2, 4];

/// A segment with its estimated needs.
struct Candidate {
    segment: Segment,
    bytes: usize,
    cycles: f32,
}

/// The candidates, ordered by their ends.
pub struct Partition {
    candidates: Vec<Candidate>,
    layers: usize,
}

/// A quick estimate of a layer whose operands are all in the shared memory.
fn cycles(layer: &Layer, part_rows: Option<usize>, sends_source: bool, config: &Config) -> Option<f32> {
    let place = |view: &View| Place::of(view, Space::Shared, 0);
    let rows = layer.kernels[0].dest.dims[0];
    let (mut computing, mut weights) = (BARRIER_CYCLES as f32, 0);
    for kernel in layer.kernels.iter().flat_map(|kernel| arrange(kernel, part_rows.is_some(), config)) {
        let site = Site {
            source: place(&kernel.source),
            side: kernel.side.map(|(_, view)| place(&view)),
            dest: place(&kernel.dest),
            cores: 0..config.cores as usize,
            workspace: 0..0,
            part_rows: part_rows.map(|part_rows| part_rows.min(rows)),
            sends_source,
            frugal: false,
        };
        computing += Tiling::choose(&kernel, &site, config)?.cycles;
        weights += kernel.weights.constant().len() * kernel.weights.terms();
    }
    // Every part loads the weights again.
    let part = computing.max(weights as f32 / config.bus_bytes as f32);
    Some(part * part_rows.map_or(1, |part_rows| rows.div_ceil(part_rows)) as f32)
}

/// The rows of an image that its readers in a group need while the last layer makes one part.
#[derive(Clone, Copy)]
struct Demand {
    image: Image,
    oldest: isize,
    end: isize,
    /// Whether only the layer after its maker reads it, row for row, so that it can share its room.
    passes: bool,
}

impl Demand {
    fn bytes(&self, part_rows: usize) -> usize {
        ((self.end - self.oldest) as usize).next_multiple_of(part_rows).min(self.image.rows)
            * self.image.pitch
    }
}

struct Survey<'a> {
    planner: &'a Planner<'a>,
    /// In layers.
    lifetimes: Vec<Range<usize>>,
    /// The free storages in use during each layer.
    live: Vec<Vec<StorageId>>,
    rows: Vec<Option<Rows>>,
}

impl Survey<'_> {
    fn is_external(&self, id: StorageId) -> bool {
        self.planner.network[id].home != Home::Free
    }

    fn alone(&self, index: usize) -> Candidate {
        let Planner { network, config, .. } = *self.planner;
        let layer = &network.layers[index];
        let workspace = workspace_bytes(layer, |id| self.is_external(id), self.planner.is_frugal(), config);
        Candidate {
            segment: Segment { layers: index..index + 1, method: Method::Direct },
            bytes: workspace + self.live[index].iter().map(|&id| network[id].bytes).sum::<usize>(),
            cycles: cycles(layer, None, false, config).unwrap_or(0.0),
        }
    }

    /// The groups that end before layer `end`, growing backwards while each layer feeds a later one.
    fn groups(&self, end: usize, part_rows: usize, cycles: &[Option<f32>]) -> Option<Vec<Candidate>> {
        let Planner { network, config, .. } = *self.planner;
        let (part, last) = (part_rows as isize, self.rows[end - 1]?.dest);
        let mut demands =
            HashMap::from([(last.storage, Demand { image: last, oldest: 0, end: part, passes: false })]);
        let (mut groups, mut total) = (Vec::new(), 0.0);
        for start in (end.saturating_sub(MAX_LAYERS)..end).rev() {
            let (Some(rows), Some(cycles)) = (self.rows[start], cycles[start]) else { break };
            let Some(own) = demands.get(&rows.dest.storage).filter(|demand| demand.image == rows.dest) else {
                break;
            };
            let newest_part = (own.end - 1).div_euclid(part) * part;
            for read in rows.reads() {
                let (image, oldest) = (read.image, read.first(newest_part));
                let end = oldest + read.window(part_rows) as isize;
                let passes = self.planner.is_frugal()
                    && read.is_row_for_row()
                    && self.lifetimes[image.storage.0].len() == 2;
                let demand = demands.entry(image.storage).or_insert(Demand { image, oldest, end, passes });
                if demand.image != image {
                    return Some(groups);
                }
                (demand.oldest, demand.end) = (demand.oldest.min(oldest), demand.end.max(end));
            }
            total += cycles;
            let inside =
                |id: StorageId| start <= self.lifetimes[id.0].start && self.lifetimes[id.0].end <= end;
            let rolls = |id: StorageId| self.is_external(id) || inside(id);
            let mut passing = [0; 2];
            let mut rolling = 0;
            for demand in demands.values().filter(|demand| rolls(demand.image.storage)) {
                let (bytes, side) =
                    (demand.bytes(part_rows), self.lifetimes[demand.image.storage.0].start % 2);
                if demand.passes {
                    passing[side] = bytes.max(passing[side]);
                } else {
                    rolling += bytes;
                }
            }
            rolling += passing[0] + passing[1];
            let mut whole: Vec<_> =
                self.live[start].iter().chain(&self.live[end - 1]).filter(|&&id| !inside(id)).collect();
            whole.sort_unstable();
            whole.dedup();
            if rolling > config.shared_bytes() as usize {
                break;
            }
            if start + 1 < end {
                let bytes = rolling + whole.into_iter().map(|&id| network[id].bytes).sum::<usize>();
                groups.push(Candidate {
                    segment: Segment { layers: start..end, method: Method::Fused { part_rows } },
                    bytes,
                    cycles: total,
                });
            }
        }
        Some(groups)
    }
}

impl Partition {
    pub fn new(planner: &Planner) -> Self {
        let Planner { network, config, options, .. } = *planner;
        let layers = network.layers.len();
        let lifetimes = lifetimes(network, network.layers.chunks(1));
        let mut live = vec![Vec::new(); layers];
        for (id, lifetime) in
            lifetimes.iter().enumerate().filter(|&(id, _)| network.storages[id].home == Home::Free)
        {
            live[lifetime.clone()].iter_mut().for_each(|live| live.push(StorageId(id)));
        }
        let rows = network.layers.iter().map(|layer| Rows::of(layer, network)).collect();
        let survey = Survey { planner, lifetimes, live, rows };
        let sizes =
            options.part_rows.map_or(PART_ROWS.to_vec(), |rows| vec![rows.clamp(1, MAX_PART_ROWS).into()]);
        let fused_cycles = sizes.iter().map(|&part_rows| {
            let cycles = |(layer, rows): (&Layer, &Option<Rows>)| {
                rows.and_then(|_| cycles(layer, Some(part_rows), options.drive == Drive::Data, config))
            };
            network.layers.iter().zip(&survey.rows).map(cycles).collect::<Vec<_>>()
        });
        let (fused_cycles, mut candidates): (Vec<_>, _) = (fused_cycles.collect(), Vec::new());
        for end in 1..=layers {
            candidates.push(survey.alone(end - 1));
            for (&part_rows, cycles) in sizes.iter().zip(&fused_cycles) {
                candidates.extend(survey.groups(end, part_rows, cycles).into_iter().flatten());
            }
        }
        Self { candidates, layers }
    }

    /// Keeps a layer out of every group.
    pub fn exclude(&mut self, layer: usize) {
        self.candidates.retain(|Candidate { segment, .. }| {
            segment.method == Method::Direct || !segment.layers.contains(&layer)
        });
    }

    /// The fastest segments that each need at most `budget` bytes.
    pub fn fastest(&self, budget: usize) -> Option<Vec<Segment>> {
        let mut best: Vec<(f32, Option<&Segment>)> = vec![(f32::INFINITY, None); self.layers + 1];
        best[0].0 = 0.0;
        for Candidate { segment, cycles, .. } in
            self.candidates.iter().filter(|candidate| candidate.bytes <= budget)
        {
            let total = best[segment.layers.start].0 + cycles;
            if total < best[segment.layers.end].0 {
                best[segment.layers.end] = (total, Some(segment));
            }
        }
        let backwards =
            std::iter::successors(Some(best[self.layers].1?), |segment| best[segment.layers.start].1);
        let mut segments: Vec<_> = backwards.cloned().collect();
        segments.reverse();
        Some(segments)
    }

    /// The fastest of the segments that need the least memory.
    pub fn smallest(&self) -> Option<Vec<Segment>> {
        let mut peaks = vec![usize::MAX; self.layers + 1];
        peaks[0] = 0;
        for Candidate { segment: Segment { layers, .. }, bytes, .. } in &self.candidates {
            peaks[layers.end] = peaks[layers.end].min(peaks[layers.start].max(*bytes));
        }
        self.fastest(peaks[self.layers])
    }
}
