//! Decides which plans to try.

use std::collections::{BTreeMap, BTreeSet};

use super::build::Plan;
use super::partition::Partition;
use super::refine::{refine, splice};
use super::segment::Segment;
use super::shorten::{is_long, shorten};
use super::trials::{Trial, Trials};
use crate::dataflow::Catalogue;
use crate::options::{Drive, Order};
use crate::target::Target;

/// Shares of the shared memory, in percent, that fused groups are sized for until they really fit.
const BUDGETS: [usize; 3] = [100, 90, 75];
/// What a byte through external memory is charged, in cycles, in the plans of a build with no shared memory.
const TOLLS: [f32; 3] = [1000.0, 0.03, 0.0];

struct Chooser<'a> {
    target: &'a Target<'a>,
    catalogue: &'a Catalogue,
    trials: Trials<'a>,
}

pub fn best(target: &Target, catalogue: &Catalogue) -> Plan {
    let mut chooser = Chooser { target, catalogue, trials: Trials::new(target) };
    let trial = match (catalogue.is_forced, target.options.schedule) {
        (true, _) => chooser.forced(),
        (_, Order::DepthFirst) => chooser.smallest(),
        (_, Order::Pipeline) => chooser.pipelined(),
        _ => chooser.fastest(),
    };
    let mut plan = chooser.trials.plan(&trial.segments).expect("it has been built before");
    plan.notes = chooser.notes(&plan);
    plan
}

impl<'a> Chooser<'a> {
    /// For each layer, the alternatives that propose it and their quick estimates, fastest first.
    fn alternatives(&self) -> Vec<Vec<(Segment, f32)>> {
        let mut layers = vec![Vec::new(); self.target.network.layers.len()];
        for scheduler in &self.catalogue.alternatives {
            for proposal in scheduler.propose(self.target) {
                layers[proposal.layers.start]
                    .push((Segment::new(proposal.layers, scheduler), proposal.cycles.total));
            }
        }
        layers.iter_mut().for_each(|layer| layer.sort_by(|a, b| a.1.total_cmp(&b.1)));
        layers
    }

    fn direct(&self, layer: usize) -> Segment {
        Segment::new(layer..layer + 1, &self.catalogue.direct)
    }

    fn all_direct(&mut self) -> Trial {
        let segments: Vec<_> =
            (0..self.target.network.layers.len()).map(|layer| self.direct(layer)).collect();
        self.trials.run(&segments).expect("a layer on its own always has a tiling")
    }

    /// Each layer has its quickest alternative. One that has none, or turns out not to fit it, runs direct.
    fn forced(&mut self) -> Trial {
        let mut alternatives = self.alternatives();
        loop {
            let mut segments: Vec<Segment> = Vec::new();
            while let layer = segments.last().map_or(0, |last| last.layers.end)
                && let Some(own) = alternatives.get(layer)
            {
                segments.push(own.first().map_or(self.direct(layer), |own| own.0.clone()));
            }
            match self.trials.run(&segments) {
                Ok(trial) => return trial,
                Err(layer) => {
                    let unfit = &segments[segments.partition_point(|segment| segment.layers.end <= layer)];
                    assert_ne!(*unfit, self.direct(layer), "a layer on its own always has a tiling");
                    alternatives[unfit.layers.start].clear();
                }
            }
        }
    }

    fn partition(&self) -> Partition<'a> {
        Partition::new(self.target, [&self.catalogue.direct].into_iter().chain(&self.catalogue.fusing))
    }

    /// Tries the segments that `pick` picks. A layer that turns out not to fit its group is left out of the
    /// next pick.
    fn fused(
        &mut self,
        partition: &mut Partition,
        pick: impl Fn(&mut Partition) -> Option<Vec<Segment>>,
    ) -> Option<Trial> {
        loop {
            match self.trials.run(&pick(partition)?) {
                Ok(trial) => return Some(trial),
                Err(layer) => partition.exclude(layer),
            }
        }
    }

    fn smallest(&mut self) -> Trial {
        self.fused(&mut self.partition(), |partition| partition.smallest())
            .unwrap_or_else(|| self.all_direct())
    }

    fn pipelined(&mut self) -> Trial {
        let mut partition = Partition::new(
            self.target,
            [&self.catalogue.direct].into_iter().chain(&self.catalogue.pipelines),
        );
        partition.prefer_fusing();
        self.fused(&mut partition, |partition| partition.fastest_within(BUDGETS[1], true))
            .unwrap_or_else(|| self.all_direct())
    }

    fn fastest(&mut self) -> Trial {
        let mut best = self.all_direct();
        let fusing = self.catalogue.fusing.iter().filter(|_| best.spills);
        let mut partition = Partition::new(self.target, [&self.catalogue.direct].into_iter().chain(fusing));
        if best.spills && !self.catalogue.fusing.is_empty() {
            best = self.with_fewer_spills(&mut partition, best);
        }
        let alternatives = self.alternatives();
        let best = refine(&mut self.trials, best, &alternatives);
        let best = self.with_pipelines(&mut partition, best);
        if !is_long(&best) {
            return best;
        }
        let fused = self.fused(&mut partition, |partition| partition.fastest_within(BUDGETS[0], true));
        shorten(&mut self.trials, best, fused, &self.catalogue.direct)
    }

    /// Gives adjacent layers to different cores, where that is faster.
    fn with_pipelines(&mut self, partition: &mut Partition, best: Trial) -> Trial {
        let (pipelines, may_spill) = (&self.catalogue.pipelines, best.spills);
        partition.add(pipelines);
        let has_one = |segments: &Vec<Segment>| {
            segments.iter().any(|segment| pipelines.iter().any(|pipeline| segment.has_scheduler(pipeline)))
        };
        let other = self
            .fused(partition, |partition| partition.fastest_within(BUDGETS[1], may_spill).filter(has_one));
        other.into_iter().fold(best, |best, other| splice(&mut self.trials, best, other))
    }

    /// Fuses layers to keep all tensors out of external memory, or else those for which that pays.
    fn with_fewer_spills(&mut self, partition: &mut Partition, mut best: Trial) -> Trial {
        if !self.target.config.has_shared() {
            for toll in TOLLS {
                if let Some(other) = self.fused(partition, |partition| partition.fastest_off_chip(toll)) {
                    best = splice(&mut self.trials, best, other);
                }
            }
            return best;
        }
        let budgets = BUDGETS.map(|percent| self.target.config.shared_bytes() as usize * percent / 100);
        for budget in budgets {
            let Some(trial) = self.fused(partition, |partition| partition.fastest(budget, false)) else {
                break;
            };
            let fits = !trial.spills;
            best = best.or_better(Some(trial));
            if fits {
                break;
            }
        }
        for budget in budgets {
            if best.spills
                && let Some(other) = self.fused(partition, |partition| partition.fastest(budget, true))
            {
                best = splice(&mut self.trials, best, other);
            }
        }
        best
    }

    /// Where a forced choice could not apply, and why.
    fn notes(&self, plan: &Plan) -> Vec<String> {
        let Self { target, catalogue, .. } = *self;
        let remark = |segment @ Segment { layers, scheduler, .. }: &Segment| {
            let is_direct = segment.has_scheduler(&catalogue.direct);
            let asked = if is_direct { &catalogue.alternatives[..] } else { std::slice::from_ref(scheduler) };
            let remark = asked.iter().find_map(|scheduler| scheduler.remark(target, layers.start))?;
            Some((target.network.layers[layers.start].node, remark))
        };
        let mut nodes = BTreeMap::<_, BTreeSet<_>>::new();
        if catalogue.is_forced {
            for (node, remark) in plan.segments.iter().filter_map(remark).chain(plan.remarks.iter().copied())
            {
                nodes.entry(remark).or_default().insert(node);
            }
        }
        let line = |(remark, nodes): (&str, BTreeSet<usize>)| {
            let numbers: Vec<_> = nodes.iter().map(usize::to_string).collect();
            format!("layer{} {}: {remark}", if nodes.len() > 1 { "s" } else { "" }, numbers.join(", "))
        };
        let unfused = match (target.options.schedule, target.options.drive) {
            _ if plan.choices.iter().any(|choice| choice.fused.is_some()) => None,
            (Order::Pipeline, _) if plan.choices.iter().all(|choice| choice.group == 0) => Some(
                "no layers form a pipeline, since no two adjacent ones can be fused and keep their weights",
            ),
            (Order::DepthFirst, _) => Some("no layers are fused, since that would save no memory"),
            (_, Drive::Auto) => None,
            _ => Some("no layers are fused, so --drive has no effect; add --schedule depth-first"),
        };
        nodes.into_iter().map(line).chain(unfused.map(str::to_owned)).collect()
    }
}
