//! From segments to a linked and estimated plan.

use std::fmt::Write;
use std::ops::Range;

use pecring_spec::isa::Space;

use super::interleave::interleave;
use super::memory::MemoryPlan;
use super::segment::Segment;
use crate::code::Code;
use crate::cost::{self, Estimate};
use crate::dataflow::{Kept, Label, Site, Unfit};
use crate::link::Linked;
use crate::options::Transport;
use crate::schedule::{SegmentSchedule, emit};
use crate::target::{CoreGroup, Target};

/// What the report says of a node.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub label: Label,
    pub group: usize,
    pub fused: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub segments: Vec<Segment>,
    pub linked: Linked,
    pub estimate: Estimate,
    /// For each node.
    pub choices: Vec<Choice>,
    /// How many each segment has.
    pub variants: Vec<usize>,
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
    makers: Vec<Option<CoreGroup>>,
    kept: Option<Kept>,
    variants: Vec<usize>,
    handover_bytes: u64,
    remarks: Vec<(usize, &'static str)>,
}

impl<'a> Builder<'a> {
    fn new(target: &'a Target<'a>, segments: &'a [Segment]) -> Result<Self, usize> {
        let storages = target.network.storages.len();
        let mut code = Code::new(target.config, target.memory, storages);
        let middle = |segment: usize| segments[segment].layers.start.midpoint(segments[segment].layers.end);
        let memory = MemoryPlan::new(target, segments, &mut code.pool).map_err(middle)?;
        let makers = vec![None; storages];
        Ok(Self {
            target,
            segments,
            memory,
            code,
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

    /// Fails with a layer that has to run otherwise.
    fn schedule(&mut self, index: usize) -> Result<SegmentSchedule, usize> {
        let (Segment { layers, scheduler, variant }, target) = (&self.segments[index], self.target);
        let (node, may_keep) = (target.network.layers[layers.start].node, self.may_keep(index));
        let mut site = Site {
            target,
            layers: layers.clone(),
            placement: &self.memory.placement,
            rooms: &self.memory.rooms[index],
            owners: &mut self.code.owners,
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

    fn choice(&self, Segment { layers, scheduler, .. }: &Segment) -> Choice {
        let mut label = scheduler.label();
        if label.transport == Transport::Auto {
            label.transport = self.transport(layers);
        }
        Choice {
            label,
            group: self.target.groups[layers.start].index,
            fused: label.drive.map(|_| self.code.runs.len()),
        }
    }
}

impl Plan {
    /// Fails with a layer that cannot run as its segment says.
    pub fn new(target: &Target, segments: &[Segment]) -> Result<Self, usize> {
        let (network, mut builder) = (target.network, Builder::new(target, segments)?);
        let label = Label { transport: builder.transport(&(0..0)), ..Label::DIRECT };
        let mut choices = vec![Choice { label, group: 0, fused: None }; network.nodes];
        let mut step_groups = Vec::new();
        for (index, segment) in segments.iter().enumerate() {
            if builder.code.too_long.is_some() {
                break;
            }
            let choice = builder.choice(segment);
            network.layers[segment.layers.clone()].iter().for_each(|layer| choices[layer.node] = choice);
            let schedule = builder.schedule(index)?;
            emit(&mut builder.code, network, schedule)?;
            step_groups.resize(builder.code.steps.len(), choice.group);
        }
        let Builder { memory, mut code, variants, handover_bytes, remarks, .. } = builder;
        if step_groups.iter().any(|&group| group > 0) {
            interleave(&mut code, &step_groups);
        }
        code.steps.shrink_to_fit();
        let linked = Linked::new(code);
        Ok(Self {
            segments: segments.to_vec(),
            estimate: cost::estimate(&linked.code, &linked.executions, network.nodes, None),
            linked,
            choices,
            variants,
            scratch_bytes: memory.scratch_bytes,
            handover_bytes,
            remarks,
            notes: Vec::new(),
        })
    }

    /// Whether the program can be written at all.
    pub fn is_complete(&self) -> bool {
        self.linked.code.too_long.is_none()
    }
}

/// The schedule of a plan's segments, as text.
pub fn print(target: &Target, segments: &[Segment]) -> String {
    let mut builder = Builder::new(target, segments).expect("the plan has been built before");
    let mut text = builder.memory.placement.to_string();
    for (index, Segment { layers, scheduler, .. }) in segments.iter().enumerate() {
        let nodes: Vec<_> =
            target.network.layers[layers.clone()].iter().map(|layer| layer.node.to_string()).collect();
        let (plural, schedule) = (if nodes.len() > 1 { "s" } else { "" }, builder.schedule(index));
        let schedule = schedule.expect("the plan has been built before");
        write!(text, "layer{plural} {}: {scheduler}\n{schedule}", nodes.join(", "))
            .expect("a string takes any text");
    }
    text
}
