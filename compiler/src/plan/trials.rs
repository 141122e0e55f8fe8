//! Builds plans to compare them, within a limit on the work that this takes.

use super::build::{PIECE_STEPS, Plan};
use super::segment::Segment;
use crate::target::Target;

/// A plan that keeps all activations on chip is preferred unless it takes this much longer.
const SPILL_TOLERANCE: f64 = 1.05;
/// Instructions that the event model may play before a plan stops being refined.
const EFFORT: usize = 400_000;
/// What scheduling a kernel counts as, in instructions.
const KERNEL_EFFORT: usize = 30;

/// What is remembered of a plan that has been tried.
#[derive(Clone)]
pub struct Trial {
    pub segments: Vec<Segment>,
    /// For each segment, its cycles, its share of what is to be least, and how many variants it has.
    pub cycles: Vec<u64>,
    pub costs: Vec<f64>,
    pub variants: Vec<usize>,
    pub spills: bool,
    pub steps: usize,
    pub constant_bytes: usize,
    /// Lower is better.
    pub score: f64,
}

impl Trial {
    pub fn or_better(self, other: Option<Self>) -> Self {
        other.filter(|other| other.score < self.score).unwrap_or(self)
    }
}

pub struct Trials<'a> {
    pub target: &'a Target<'a>,
    /// The plan that was built last. Only one is held at a time, since a plan is as large as its program.
    latest: Option<Plan>,
    spent: usize,
}

impl<'a> Trials<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        Self { target, latest: None, spent: 0 }
    }

    /// Fails with a layer that cannot run as its segment says.
    pub fn plan(&mut self, segments: &[Segment]) -> Result<Plan, usize> {
        if let Some(plan) = self.latest.take().filter(|plan| plan.segments == segments) {
            return Ok(plan);
        }
        let plan = Plan::new(self.target, segments, PIECE_STEPS, None)?;
        let kernels: usize = self.target.network.layers.iter().map(|layer| layer.kernels.len()).sum();
        self.spent +=
            if plan.too_long.is_none() { plan.totals.executions + KERNEL_EFFORT * kernels } else { EFFORT };
        Ok(plan)
    }

    /// As [`Self::plan`].
    pub fn run(&mut self, segments: &[Segment]) -> Result<Trial, usize> {
        let plan = self.plan(segments)?;
        let (plan, layers) = (self.latest.insert(plan), &self.target.network.layers);
        let estimate = &plan.totals.estimate;
        let nodes = |segment: &Segment| layers[segment.layers.clone()].iter().map(|layer| layer.node);
        let cycles = |segment| nodes(segment).map(|node| estimate.layers[node]).sum();
        let cost = |segment| nodes(segment).map(|node| estimate.cost(node, self.target)).sum();
        let spills = plan.totals.spills;
        let total = if plan.too_long.is_none() { estimate.total_cost(self.target) } else { f64::INFINITY };
        Ok(Trial {
            segments: segments.to_vec(),
            cycles: segments.iter().map(cycles).collect(),
            costs: segments.iter().map(cost).collect(),
            variants: plan.variants.clone(),
            spills,
            steps: plan.totals.steps,
            constant_bytes: plan.constant_bytes,
            score: total * if spills { SPILL_TOLERANCE } else { 1.0 },
        })
    }

    /// Tries `segments`, unless they are those of `best` or the effort is spent.
    pub fn attempt(&mut self, best: &Trial, segments: &[Segment]) -> Option<Result<Trial, usize>> {
        (self.spent < EFFORT && segments != best.segments).then(|| self.run(segments))
    }
}
