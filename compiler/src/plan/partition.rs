//! Picks proposals that cover the network, by a shortest path over the places where it can be cut.

use std::cmp::Reverse;
use std::sync::Arc;

use super::segment::Segment;
use crate::dataflow::{Outline, Proposal, Scheduler};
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
    /// How many of the whole storages go off chip, largest first, until it fits `budget` bytes, and what it then needs.
    fn spills(&self, budget: usize, target: &Target) -> Option<(usize, usize)> {
        let (mut count, mut bytes) = (0, self.bytes);
        while bytes > budget {
            let &id = self.whole.get(count)?;
            (count, bytes) =
                (count + 1, bytes - target.network[id].bytes + self.staging_bytes(id).unwrap_or(0));
        }
        Some((count, bytes))
    }

    /// None for a storage that only waits meanwhile.
    fn staging_bytes(&self, id: StorageId) -> Option<usize> {
        self.proposal.staging_bytes.iter().find(|(used, _)| *used == id).map(|&(_, bytes)| bytes)
    }

    fn cycles(&self, spills: usize, target: &Target) -> f32 {
        // What only waits meanwhile is written and read elsewhere.
        let traffic =
            |&id: &StorageId| target.network[id].bytes * if self.staging_bytes(id).is_some() { 1 } else { 2 };
        self.proposal.cycles.with_traffic(self.whole[..spills].iter().map(traffic).sum(), target)
    }

    /// What it needs by its scheduler's own count, which takes longer to work out than the proposal's guess.
    fn exact_bytes(&self, spills: usize, target: &Target) -> Option<usize> {
        let (spilled, resident) = self.whole.split_at(spills);
        let is_external = |id| !target.is_free(id) || spilled.contains(&id);
        let outline = Outline {
            target,
            layers: self.segment.layers.clone(),
            variant: 0,
            is_external: &is_external,
            is_tight: false,
        };
        let rooms = self.segment.scheduler.rooms(&outline)?;
        Some(rooms.into_iter().chain(resident.iter().map(|&id| target.network[id].bytes)).sum())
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
        let mut partition = Self { target, candidates: Vec::new() };
        partition.add(schedulers);
        partition
    }

    pub fn add<'s>(&mut self, schedulers: impl IntoIterator<Item = &'s Arc<dyn Scheduler>>) {
        let (target, network, candidates) = (self.target, self.target.network, &mut self.candidates);
        let mut live = vec![Vec::new(); network.layers.len()];
        for id in (0..network.storages.len()).map(StorageId).filter(|&id| target.is_free(id)) {
            live[target.lifetimes[id.0].clone()].iter_mut().for_each(|live| live.push(id));
        }
        for scheduler in schedulers {
            for proposal in scheduler.propose(target) {
                let layers = proposal.layers.clone();
                let at_ends = live[layers.start].iter().chain(&live[layers.end - 1]).copied();
                let mut whole: Vec<_> = at_ends.filter(|&id| !target.is_inside(id, &layers)).collect();
                whole.sort_unstable_by_key(|&id| (Reverse(network[id].bytes), id));
                whole.dedup();
                let overwriting = target.in_place(layers.start).filter(|_| layers.len() == 1);
                whole.retain(|&id| overwriting.is_none_or(|(result, _)| id != result));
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
    }

    /// Makes a layer run on its own only where it cannot be fused.
    pub fn prefer_fusing(&mut self) {
        /// More than any fused group is slower by.
        const PENALTY: f32 = 1000.0;
        let singles = self.candidates.iter_mut().filter(|candidate| candidate.segment.layers.len() == 1);
        singles.for_each(|candidate| candidate.proposal.cycles.total *= PENALTY);
    }

    /// The fastest segments for this build's memories. They spill only if they `may_spill` or there is no shared memory.
    pub fn fastest_within(&mut self, percent: usize, may_spill: bool) -> Option<Vec<Segment>> {
        match self.target.config.shared_bytes() as usize {
            0 => self.fastest_off_chip(0.0),
            bytes => self.fastest(bytes * percent / 100, may_spill),
        }
    }

    /// Keeps a layer out of every fused group.
    pub fn exclude(&mut self, layer: usize) {
        self.candidates.retain(|Candidate { segment, .. }| {
            segment.layers.len() == 1 || !segment.layers.contains(&layer)
        });
    }

    /// The indices of the candidates whose `cycles` add up to the least. A candidate that has none is left out.
    fn shortest(&self, cycles: impl Fn(&Candidate) -> Option<f32>) -> Option<Vec<usize>> {
        let layers = self.target.network.layers.len();
        let mut best = vec![(f32::INFINITY, None); layers + 1];
        best[0].0 = 0.0;
        for (index, candidate) in self.candidates.iter().enumerate() {
            let layers = &candidate.segment.layers;
            let total = best[layers.start].0 + cycles(candidate).unwrap_or(f32::INFINITY);
            if total < best[layers.end].0 {
                best[layers.end] = (total, Some(index));
            }
        }
        let before = |&index: &usize| best[self.candidates[index].segment.layers.start].1;
        let mut path: Vec<_> = std::iter::successors(Some(best[layers].1?), before).collect();
        path.reverse();
        Some(path)
    }

    fn segments(&self, path: &[usize]) -> Vec<Segment> {
        path.iter().map(|&index| self.candidates[index].segment.clone()).collect()
    }

    /// As [`Self::shortest`], once the candidates on the path that turn out not to fit the cores are dropped.
    fn shortest_that_fits(&mut self, cycles: impl Fn(&Candidate) -> Option<f32>) -> Option<Vec<Segment>> {
        loop {
            let mut unfit = self.shortest(&cycles)?;
            let segments = self.segments(&unfit);
            unfit.retain(|&index| {
                let candidate = &self.candidates[index];
                !self.target.config.has_shared()
                    && candidate.exact_bytes(candidate.whole.len(), self.target).is_none()
            });
            if unfit.is_empty() {
                return Some(segments);
            }
            unfit.into_iter().rev().for_each(|index| drop(self.candidates.remove(index)));
        }
    }

    /// The fastest segments that each fit `budget` bytes. If they `may_spill`, what does not fit passes through
    /// external memory.
    pub fn fastest(&mut self, budget: usize, may_spill: bool) -> Option<Vec<Segment>> {
        let target = self.target;
        let fitted = |candidate: &Candidate| {
            candidate.spills(budget, target).filter(|&(spills, _)| may_spill || spills == 0)
        };
        loop {
            let path = self.shortest(|candidate| Some(candidate.cycles(fitted(candidate)?.0, target)))?;
            let mut fits = true;
            // A fused group whose guess turns out too low is corrected, and the search repeated.
            for &index in &path {
                let candidate = &mut self.candidates[index];
                let (spills, guess) = fitted(candidate).expect("it is on the path");
                let exact = candidate.exact_bytes(spills, target).unwrap_or(usize::MAX / 2);
                if candidate.segment.layers.len() > 1 && exact > budget {
                    (candidate.bytes, fits) = (candidate.bytes + exact - guess, false);
                }
            }
            if fits {
                return Some(self.segments(&path));
            }
        }
    }

    /// The fastest segments when nothing whole is on chip. Each byte that they send through external memory counts
    /// as `toll` cycles more.
    pub fn fastest_off_chip(&mut self, toll: f32) -> Option<Vec<Segment>> {
        let target = self.target;
        self.shortest_that_fits(|candidate| {
            let used = candidate.whole.iter().filter(|&&id| candidate.staging_bytes(id).is_some());
            let bytes = used.map(|&id| target.network[id].bytes).sum();
            Some(candidate.proposal.cycles.with_traffic(bytes, target) + toll * bytes as f32)
        })
    }

    /// The fastest of the segments that need the least memory.
    pub fn smallest(&mut self) -> Option<Vec<Segment>> {
        loop {
            let before = self.candidates.len();
            let segments = self.within_least_peak();
            if segments.is_some() || self.candidates.len() == before {
                return segments;
            }
        }
    }

    fn within_least_peak(&mut self) -> Option<Vec<Segment>> {
        let mut peaks = vec![usize::MAX; self.target.network.layers.len() + 1];
        peaks[0] = 0;
        for Candidate { segment: Segment { layers, .. }, bytes, .. } in &self.candidates {
            peaks[layers.end] = peaks[layers.end].min(peaks[layers.start].max(*bytes));
        }
        let peak = *peaks.last()?;
        self.shortest_that_fits(|candidate| {
            (candidate.bytes <= peak).then_some(candidate.proposal.cycles.total)
        })
    }
}
