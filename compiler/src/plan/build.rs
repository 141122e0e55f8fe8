//! From segments to a linked and estimated plan.

use std::fmt::Write;
use std::ops::Range;

use pecring_spec::isa::Space;

use super::memory::MemoryPlan;
use super::segment::Segment;
use crate::code::{Code, Owners};
use crate::cost::{self, Activations, Estimate};
use crate::dataflow::{Kept, Label, Site, Unfit};
use crate::link::Linked;
use crate::options::Transport;
use crate::schedule::{SegmentSchedule, Sequencing, emit, interleave};
use crate::target::{CoreGroup, Target};

/// What the report says of a node.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub label: Label,
    pub group: usize,
    pub fused: Option<usize>,
}

/// What all pieces of a plan add up to.
#[derive(Clone, Debug)]
pub struct Totals {
    pub estimate: Estimate,
    /// The instructions of the program, and how often they run in all.
    pub steps: usize,
    pub executions: usize,
    /// Whether any activations pass through `Scratch`.
    pub spills: bool,
}

/// Steps of the pieces in which a plan is built while only its cycles matter.
pub const PIECE_STEPS: usize = 200_000;

#[derive(Clone, Debug)]
pub struct Plan {
    pub segments: Vec<Segment>,
    /// None if it was built in pieces, or is too long.
    pub linked: Option<Linked>,
    /// The node at which the program would have more instructions than it may.
    pub too_long: Option<usize>,
    pub totals: Totals,
    /// For each node.
    pub choices: Vec<Choice>,
    /// How many each segment has.
    pub variants: Vec<usize>,
    pub constant_bytes: usize,
    pub scratch_bytes: usize,
    pub handover_bytes: u64,
    /// What the schedulers had to say, and of which node.
    pub remarks: Vec<(usize, &'static str)>,
    pub notes: Vec<String>,
}

/// Asks for the segments' schedules, one after another.
struct Builder<'a> {
    target: &'a Target<'a>,
    segments: &'a [Segment],
    memory: MemoryPlan,
    code: Code,
    owners: Owners,
    makers: Vec<Option<CoreGroup>>,
    kept: Option<Kept>,
    variants: Vec<usize>,
    handover_bytes: u64,
    remarks: Vec<(usize, &'static str)>,
}

impl<'a> Builder<'a> {
    fn new(target: &'a Target<'a>, segments: &'a [Segment]) -> Result<Self, usize> {
        let storages = target.network.storages.len();
        let mut code = Code::new(target.config, target.memory);
        let middle = |segment: usize| segments[segment].layers.start.midpoint(segments[segment].layers.end);
        let memory = MemoryPlan::new(target, segments, &mut code.pool).map_err(middle)?;
        let makers = vec![None; storages];
        Ok(Self {
            target,
            segments,
            memory,
            code,
            owners: Owners::for_schedules(storages),
            makers,
            kept: None,
            variants: vec![1; segments.len()],
            handover_bytes: 0,
            remarks: Vec::new(),
        })
    }

    /// Whether the next segment alone reads a segment's result, and could take it from the cores.
    fn may_keep(&self, index: usize) -> bool {
        let Some(next) = self.segments.get(index + 1).filter(|next| next.scheduler.takes_kept_results())
        else {
            return false;
        };
        let (layers, reader) = (&self.target.network.layers, next.layers.start);
        let ([maker], [read]) = (&layers[reader - 1].kernels[..], &layers[reader].kernels[..]) else {
            return false;
        };
        maker.dest == read.source && self.target.is_inside(maker.dest.storage, &(reader - 1..reader + 1))
    }

    /// Fails with a layer that has to run otherwise. If it `may_emit`, the schedule is what is left to emit.
    fn schedule(&mut self, index: usize, may_emit: bool) -> Result<SegmentSchedule, usize> {
        let (Segment { layers, scheduler, variant }, target) = (&self.segments[index], self.target);
        let (node, may_keep) = (target.network.layers[layers.start].node, self.may_keep(index));
        let mut site = Site {
            target,
            layers: layers.clone(),
            placement: &self.memory.placement,
            rooms: &self.memory.rooms[index],
            owners: &mut self.owners,
            code: may_emit.then_some(&mut self.code),
            makers: &self.makers,
            kept: self.kept.take(),
            may_keep,
            variant: *variant,
            variants: 1,
            handover_bytes: 0,
            remark: None,
        };
        let schedule = scheduler.schedule(&mut site);
        self.handover_bytes += site.handover_bytes;
        self.remarks.extend(site.remark.map(|remark| (node, remark)));
        self.variants[index] = site.variants;
        self.kept = site.kept;
        for kernel in target.network.layers[layers.clone()].iter().flat_map(|layer| &layer.kernels) {
            self.makers[kernel.dest.storage.0] = Some(target.groups[layers.start].clone());
        }
        match schedule {
            Ok(schedule) => Ok(schedule),
            Err(Unfit::Layer(layer)) => Err(layer),
            Err(Unfit::TooLong) => {
                self.code.too_long.get_or_insert(node);
                Ok(SegmentSchedule::Whole(Vec::new()))
            }
        }
    }

    /// What carries the activations of some layers that exchange nothing.
    fn transport(&self, layers: &Range<usize>) -> Transport {
        let kernels = self.target.network.layers[layers.clone()].iter().flat_map(|layer| &layer.kernels);
        let mut homes = kernels
            .flat_map(|kernel| [kernel.source, kernel.dest])
            .map(|view| self.memory.placement.0[view.storage.0]);
        let spills = homes.any(|home| matches!(home, Some((Space::Scratch, _))));
        if spills || !self.target.config.has_shared() { Transport::External } else { Transport::Shared }
    }

    fn label(&self, Segment { layers, scheduler, .. }: &Segment) -> Label {
        let label = scheduler.label();
        if label.transport == Transport::Auto {
            Label { transport: self.transport(layers), ..label }
        } else {
            label
        }
    }
}

impl Plan {
    /// Fails with a layer that cannot run as its segment says. Whenever there are `piece` steps they are estimated
    /// and dropped, which bounds the memory and loses only the overlap between the pieces.
    pub fn new(
        target: &Target,
        segments: &[Segment],
        piece: usize,
        activations: Option<&Activations>,
    ) -> Result<Self, usize> {
        let (network, mut builder) = (target.network, Builder::new(target, segments)?);
        let label = Label { transport: builder.transport(&(0..0)), ..Label::DIRECT };
        let mut choices = vec![None; network.nodes];
        let (mut totals, mut step_groups, mut fused) = (Totals::new(network.nodes), Vec::new(), 0..);
        for (index, segment) in segments.iter().enumerate() {
            if builder.code.too_long.is_some() {
                break;
            }
            if builder.code.steps.len() >= piece {
                totals.add(builder.code.take_steps(), &std::mem::take(&mut step_groups), target, activations);
            }
            let (label, group) = (builder.label(segment), target.groups[segment.layers.start].index);
            let choice = Choice { label, group, fused: label.drive.and_then(|_| fused.next()) };
            let schedule = builder.schedule(index, true)?;
            let is_pipeline =
                matches!(schedule, SegmentSchedule::Fused { sequencing: Sequencing::Pipeline, .. });
            for (place, layer) in network.layers[segment.layers.clone()].iter().enumerate() {
                // Any further layers of a node only copy its result.
                choices[layer.node].get_or_insert(if is_pipeline {
                    Choice { group: place, ..choice }
                } else {
                    choice
                });
            }
            emit(&mut builder.code, network, schedule)?;
            step_groups.resize(builder.code.steps.len(), group);
        }
        let Builder { memory, code, variants, handover_bytes, remarks, .. } = builder;
        let (is_whole, too_long, constant_bytes) = (totals.executions == 0, code.too_long, code.pool.bytes);
        let linked = too_long.is_none().then(|| totals.add(code, &step_groups, target, activations));
        Ok(Self {
            segments: segments.to_vec(),
            linked: linked.filter(|_| is_whole),
            too_long,
            totals,
            choices: choices
                .into_iter()
                .map(|own| own.unwrap_or(Choice { label, group: 0, fused: None }))
                .collect(),
            variants,
            constant_bytes,
            scratch_bytes: memory.scratch_bytes,
            handover_bytes,
            remarks,
            notes: Vec::new(),
        })
    }
}

impl Totals {
    fn new(nodes: usize) -> Self {
        Self { estimate: Estimate::empty(nodes), steps: 0, executions: 0, spills: false }
    }

    /// Links and estimates some steps. `groups` has the group of cores of each.
    fn add(
        &mut self,
        mut code: Code,
        groups: &[usize],
        target: &Target,
        activations: Option<&Activations>,
    ) -> Linked {
        if groups.iter().any(|&group| group > 0) {
            interleave(&mut code, groups);
        }
        let linked = Linked::new(code, cost::engine::typical_timing);
        let estimate = cost::estimate(&linked.code, &linked.executions, target.network.nodes, activations);
        self.estimate.cycles += estimate.cycles;
        self.estimate.events.iter_mut().zip(estimate.events).for_each(|(total, events)| *total += events);
        self.estimate.layers.iter_mut().zip(estimate.layers).for_each(|(total, cycles)| *total += cycles);
        self.steps += linked.code.steps.len();
        self.executions += linked.executions.len();
        self.spills |= linked.spills(target.network.state_bytes);
        linked
    }
}

/// The schedule of a plan's segments, as text.
pub fn print(target: &Target, segments: &[Segment]) -> String {
    let mut builder = Builder::new(target, segments).expect("the plan has been built before");
    let mut text = builder.memory.placement.to_string();
    for (index, Segment { layers, scheduler, .. }) in segments.iter().enumerate() {
        let nodes: Vec<_> =
            target.network.layers[layers.clone()].iter().map(|layer| layer.node.to_string()).collect();
        let (plural, schedule) = (if nodes.len() > 1 { "s" } else { "" }, builder.schedule(index, false));
        let schedule = schedule.expect("the plan has been built before");
        write!(text, "layer{plural} {}: {scheduler}\n{schedule}", nodes.join(", "))
            .expect("a string takes any text");
    }
    text
}
