//! Tries the plans that the quick estimate favours, and keeps the best by the event model.

use std::collections::{BTreeMap, BTreeSet};

use super::build::Plan;
use super::partition::Partition;
use super::segment::Segment;
use crate::dataflow::Catalogue;
use crate::options::{Drive, Schedule};
use crate::target::Target;

/// A plan that keeps all activations on chip is preferred unless it takes this much longer.
const SPILL_TOLERANCE: f64 = 1.05;
/// Shares of the shared memory, in percent, that fused groups are sized for until they really fit.
const BUDGETS: [usize; 3] = [100, 90, 75];

/// What is remembered of a plan that has been tried.
#[derive(Clone)]
struct Trial {
    segments: Vec<Segment>,
    /// The cycles of each node.
    nodes: Vec<u64>,
    spills: bool,
    /// Lower is better.
    score: f64,
}

struct Chooser<'a> {
    target: &'a Target<'a>,
    catalogue: &'a Catalogue,
    /// The plan that was built last. Only one is held at a time, since a plan is as large as its program.
    latest: Option<Plan>,
}

pub fn best(target: &Target, catalogue: &Catalogue) -> Plan {
    let mut chooser = Chooser { target, catalogue, latest: None };
    let trial = if target.saves_memory() { chooser.smallest() } else { chooser.fastest() };
    chooser.build(&trial.segments).expect("it has been built before");
    let mut plan = chooser.latest.take().expect("it was just built");
    plan.notes = chooser.notes(&plan);
    plan
}

fn better(best: Trial, other: Trial) -> Trial {
    if other.score < best.score { other } else { best }
}

impl Chooser<'_> {
    /// Fails with a layer that cannot run as its segment says.
    fn build(&mut self, segments: &[Segment]) -> Result<Trial, usize> {
        let plan = match self.latest.take().filter(|plan| plan.segments == segments) {
            Some(plan) => plan,
            None => Plan::new(self.target, segments)?,
        };
        let (plan, segments) = (self.latest.insert(plan), segments.to_vec());
        let spills = plan.linked.spills();
        let cycles = if plan.is_complete() { plan.estimate.cycles as f64 } else { f64::INFINITY };
        let score = cycles * if spills && self.target.config.has_shared() { SPILL_TOLERANCE } else { 1.0 };
        Ok(Trial { segments, nodes: plan.estimate.layers.clone(), spills, score })
    }

    /// Builds one segment for each layer. Those that turn out not to fit run direct.
    fn build_singles(&mut self, mut segments: Vec<Segment>) -> Trial {
        loop {
            let layer = match self.build(&segments) {
                Ok(trial) => return trial,
                Err(layer) => layer,
            };
            let direct = Segment::single(layer, &self.catalogue.direct);
            assert_ne!(segments[layer], direct, "a layer on its own always has a tiling");
            segments[layer] = direct;
        }
    }

    /// Builds the segments that `pick` picks. A layer that turns out not to fit its group is left out of the
    /// next pick.
    fn build_fused(
        &mut self,
        partition: &mut Partition,
        pick: impl Fn(&Partition) -> Option<Vec<Segment>>,
    ) -> Option<Trial> {
        loop {
            match self.build(&pick(partition)?) {
                Ok(trial) => return Some(trial),
                Err(layer) => partition.exclude(layer),
            }
        }
    }

    /// For each layer, the alternative with the least quick estimate.
    fn quickest(&self) -> Vec<Option<(Segment, f32)>> {
        let mut quickest: Vec<Option<(Segment, f32)>> = vec![None; self.target.network.layers.len()];
        for scheduler in &self.catalogue.alternatives {
            for proposal in scheduler.propose(self.target) {
                let (layer, cycles) = (proposal.layers.start, proposal.cycles.total);
                if quickest[layer].as_ref().is_none_or(|(_, least)| cycles < *least) {
                    quickest[layer] = Some((Segment::single(layer, scheduler), cycles));
                }
            }
        }
        quickest
    }

    /// The best plan that runs each layer whole.
    fn layer_by_layer(&mut self) -> Trial {
        let (layers, quickest) = (&self.target.network.layers, self.quickest());
        let direct: Vec<_> =
            (0..layers.len()).map(|layer| Segment::single(layer, &self.catalogue.direct)).collect();
        let taking = |takes: &dyn Fn(usize, f32) -> bool| {
            let segment = |layer: usize| match &quickest[layer] {
                Some((segment, cycles)) if takes(layers[layer].node, *cycles) => segment.clone(),
                _ => direct[layer].clone(),
            };
            (0..layers.len()).map(segment).collect()
        };
        if self.catalogue.is_forced {
            return self.build_singles(taking(&|_, _| true));
        }
        let plain = self.build_singles(direct.clone());
        let promises = |node: usize, cycles: f32| cycles < plain.nodes[node] as f32;
        let promising = self.build_singles(taking(&promises));
        let gains = |node, cycles| promises(node, cycles) && promising.nodes[node] < plain.nodes[node];
        let gaining: Vec<_> = taking(&gains);
        if gaining == plain.segments {
            return better(plain, promising);
        }
        let gaining = self.build_singles(gaining);
        better(better(plain, promising), gaining)
    }

    fn partition<'t>(target: &'t Target<'t>, catalogue: &Catalogue) -> Partition<'t> {
        Partition::new(target, [&catalogue.direct].into_iter().chain(&catalogue.fusing))
    }

    fn smallest(&mut self) -> Trial {
        let mut partition = Self::partition(self.target, self.catalogue);
        self.build_fused(&mut partition, |partition| partition.smallest())
            .unwrap_or_else(|| self.layer_by_layer())
    }

    /// Layers are fused only to keep tensors out of external memory.
    fn fastest(&mut self) -> Trial {
        let mut best = self.layer_by_layer();
        if !best.spills || self.catalogue.fusing.is_empty() {
            return best;
        }
        let mut partition = Self::partition(self.target, self.catalogue);
        let budgets = BUDGETS.map(|percent| self.target.config.shared_bytes() as usize * percent / 100);
        for budget in budgets {
            let Some(trial) = self.build_fused(&mut partition, |partition| partition.on_chip(budget)) else {
                break;
            };
            let fits = !trial.spills;
            best = better(best, trial);
            if fits {
                break;
            }
        }
        if best.spills {
            for budget in budgets {
                best = self
                    .build_fused(&mut partition, |partition| partition.spilling(budget))
                    .into_iter()
                    .fold(best, better);
            }
        }
        best
    }

    /// Where a forced choice could not apply, and why.
    fn notes(&self, plan: &Plan) -> Vec<String> {
        let Self { target, catalogue, .. } = *self;
        let remark = |Segment { layers, scheduler }: &Segment| {
            let is_direct = std::sync::Arc::ptr_eq(scheduler, &catalogue.direct);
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
            _ if !plan.linked.code.runs.is_empty() => None,
            (Schedule::DepthFirst, _) => Some("no layers are fused, since that would save no memory"),
            (_, Drive::Auto) => None,
            _ => Some("no layers are fused, so --drive has no effect; add --schedule depth-first"),
        };
        nodes.into_iter().map(line).chain(unfused.map(str::to_owned)).collect()
    }
}
