//! Picks proposals that cover the network, by a shortest path over the places where it can be cut.

use std::cmp::Reverse;
use std::sync::Arc;

use super::segment::Segment;
use crate::dataflow::{Proposal, Scheduler};
use crate::target::Target;
use crate::view::StorageId;

struct Candidate {
    segment: Segment,
    proposal: Proposal,
    /// The storages that exist whole meanwhile, largest first.
    whole: Vec<StorageId>,
    /// What it needs of the shared memory if those are all there.
    bytes: usize,
}

impl Candidate {
    /// Its cycles within `budget` bytes, when the largest storages go off chip until it fits.
    fn spilling(&self, budget: usize, target: &Target) -> Option<f32> {
        let (mut bytes, mut traffic, mut spilled) = (self.bytes, 0, self.whole.iter());
        while bytes > budget {
            let &id = spilled.next()?;
            let staging = self.proposal.staging_bytes.iter().find(|(used, _)| *used == id);
            bytes = bytes - target.network[id].bytes + staging.map_or(0, |&(_, bytes)| bytes);
            // What only waits meanwhile is written and read elsewhere.
            traffic += target.network[id].bytes * if staging.is_some() { 1 } else { 2 };
        }
        Some(self.proposal.cycles.with_traffic(traffic, target))
    }
}

pub struct Partition<'a> {
    target: &'a Target<'a>,
    /// Ordered by their ends.
    candidates: Vec<Candidate>,
}

impl<'a> Partition<'a> {
    pub fn new<'s>(
        target: &'a Target<'a>,
        schedulers: impl IntoIterator<Item = &'s Arc<dyn Scheduler>>,
    ) -> Self {
        let network = target.network;
        let mut live = vec![Vec::new(); network.layers.len()];
        for id in (0..network.storages.len()).map(StorageId).filter(|&id| target.is_free(id)) {
            live[target.lifetimes[id.0].clone()].iter_mut().for_each(|live| live.push(id));
        }
        let mut candidates = Vec::new();
        for scheduler in schedulers {
            for proposal in scheduler.propose(target) {
                let layers = proposal.layers.clone();
                let at_ends = live[layers.start].iter().chain(&live[layers.end - 1]).copied();
                let mut whole: Vec<_> = at_ends.filter(|&id| !target.is_inside(id, &layers)).collect();
                whole.sort_unstable_by_key(|&id| (Reverse(network[id].bytes), id));
                whole.dedup();
                let bytes = proposal.room_bytes + whole.iter().map(|&id| network[id].bytes).sum::<usize>();
                candidates.push(Candidate {
                    segment: Segment::new(layers, scheduler),
                    proposal,
                    whole,
                    bytes,
                });
            }
        }
        candidates.sort_by_key(|candidate| candidate.segment.layers.end);
        Self { target, candidates }
    }

    /// Keeps a layer out of every fused group.
    pub fn exclude(&mut self, layer: usize) {
        self.candidates.retain(|Candidate { segment, .. }| {
            segment.layers.len() == 1 || !segment.layers.contains(&layer)
        });
    }

    /// The segments whose `cycles` add up to the least. A candidate that has none is left out.
    fn shortest(&self, cycles: impl Fn(&Candidate) -> Option<f32>) -> Option<Vec<Segment>> {
        let layers = self.target.network.layers.len();
        let mut best: Vec<(f32, Option<&Segment>)> = vec![(f32::INFINITY, None); layers + 1];
        best[0].0 = 0.0;
        for candidate in &self.candidates {
            let segment = &candidate.segment;
            let total = best[segment.layers.start].0 + cycles(candidate).unwrap_or(f32::INFINITY);
            if total < best[segment.layers.end].0 {
                best[segment.layers.end] = (total, Some(segment));
            }
        }
        let backwards = std::iter::successors(Some(best[layers].1?), |segment| best[segment.layers.start].1);
        let mut segments: Vec<_> = backwards.cloned().collect();
        segments.reverse();
        Some(segments)
    }

    /// The fastest segments that each fit `budget` bytes with all their tensors on chip.
    pub fn on_chip(&self, budget: usize) -> Option<Vec<Segment>> {
        self.shortest(|candidate| (candidate.bytes <= budget).then_some(candidate.proposal.cycles.total))
    }

    /// The fastest segments when what does not fit `budget` bytes passes through external memory.
    pub fn spilling(&self, budget: usize) -> Option<Vec<Segment>> {
        self.shortest(|candidate| candidate.spilling(budget, self.target))
    }

    /// The fastest of the segments that need the least memory.
    pub fn smallest(&self) -> Option<Vec<Segment>> {
        let mut peaks = vec![usize::MAX; self.target.network.layers.len() + 1];
        peaks[0] = 0;
        for Candidate { segment: Segment { layers, .. }, bytes, .. } in &self.candidates {
            peaks[layers.end] = peaks[layers.end].min(peaks[layers.start].max(*bytes));
        }
        self.on_chip(*peaks.last()?)
    }
}
