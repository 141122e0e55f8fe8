//! Plans: a network cut into segments, each run by one method. Whole plans are compared by the cost model.

mod memory;
mod packing;

use std::ops::Range;
use std::sync::Arc;

use pecring_spec::Config;
use pecring_spec::isa::Space;

pub use memory::{Memory, lifetimes, workspace_bytes};

use crate::code::Code;
use crate::dataflow::{self, Scheme, Turns};
use crate::direct::{self, Site, Tiling};
use crate::fuse::{self, Partition};
use crate::link::Linked;
use crate::lower::{LoweredLayer as Layer, Network, arrange};
use crate::{CompileError, Dataflow, Drive, Estimate, PlanOptions, Schedule, Transport, cost};

/// A plan without spills is preferred unless it takes this much longer.
const SPILL_TOLERANCE: f64 = 1.05;
/// Shares of the shared memory, in percent, that fused groups are sized for until they really fit.
const BUDGETS: [usize; 3] = [100, 90, 75];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Method {
    /// One layer, by [`direct`].
    Direct,
    /// One layer, by [`dataflow`].
    Exchange(Scheme),
    /// Several layers depth first, by [`fuse`].
    Fused { part_rows: usize },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Indices into [`Network::layers`].
    pub layers: Range<usize>,
    pub method: Method,
}

/// What the report says of a node.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub dataflow: Dataflow,
    pub transport: Transport,
    pub group: usize,
    pub fused: Option<usize>,
    pub drive: Option<Drive>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub linked: Linked,
    pub estimate: Estimate,
    /// For each node.
    pub choices: Vec<Choice>,
    pub scratch_bytes: usize,
    pub handover_bytes: u64,
    /// Nodes whose result the next layer would take from the cores, if it fitted there.
    pub parked: Vec<usize>,
    pub notes: Vec<String>,
}

/// All that plans are made from.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub network: &'a Network,
    pub nodes: usize,
    pub config: &'a Config,
    pub options: &'a PlanOptions,
}

impl Planner<'_> {
    /// Refuses what the hardware lacks.
    pub fn check(config: &Config, options: &PlanOptions) -> Result<(), CompileError> {
        let wants_shared = [
            (options.transport == Transport::Shared, "--transport shared"),
            (options.schedule == Schedule::DepthFirst, "--schedule depth-first"),
            (options.drive != Drive::Auto, "--drive"),
        ];
        if let Some((_, flag)) = wants_shared.iter().find(|(wanted, _)| *wanted && !config.has_shared()) {
            let remedy = "leave it out, or add one with --set shared_kib=32";
            return Err(CompileError::Plan(format!(
                "{flag} needs a shared memory, which this build lacks; {remedy}"
            )));
        }
        dataflow::check(config, options)
    }

    pub fn best(&self) -> Plan {
        let mut plan = match self.options.schedule {
            Schedule::Layer => self.layer_by_layer(),
            Schedule::DepthFirst => {
                self.fused(|partition| partition.smallest()).unwrap_or_else(|| self.layer_by_layer())
            }
            Schedule::Auto => self.fastest(),
        };
        let asked = self.options.schedule == Schedule::DepthFirst || self.options.drive != Drive::Auto;
        if asked && plan.linked.code.runs.is_empty() {
            let note = match self.options.schedule {
                Schedule::DepthFirst => "no layers are fused, since that would save no memory",
                _ => "no layers are fused, so --drive has no effect; add --schedule depth-first",
            };
            plan.notes.push(note.to_owned());
        }
        plan
    }

    fn layer_by_layer(&self) -> Plan {
        dataflow::layer_by_layer(self)
    }

    fn fastest(&self) -> Plan {
        let plain = self.layer_by_layer();
        if !plain.linked.spills()
            || !self.config.has_shared()
            || dataflow::is_forced(self.config, self.options)
        {
            return plain;
        }
        let budgets = BUDGETS.iter().map(|percent| self.config.shared_bytes() as usize * percent / 100);
        let fused = budgets
            .map_while(|budget| self.fused(|partition| partition.fastest(budget)))
            .find(|plan| !plan.linked.spills());
        fused
            .filter(|fused| fused.estimate.cycles as f64 <= plain.estimate.cycles as f64 * SPILL_TOLERANCE)
            .unwrap_or(plain)
    }

    /// Builds the segments that `choose` picks. A layer that turns out not to fit its group is left out of
    /// the next choice.
    fn fused(&self, choose: impl Fn(&Partition) -> Option<Vec<Segment>>) -> Option<Plan> {
        let mut partition = Partition::new(self);
        loop {
            match self.build(&choose(&partition)?) {
                Ok(plan) => return Some(plan),
                Err(layer) => partition.exclude(layer),
            }
        }
    }

    pub fn is_frugal(&self) -> bool {
        self.options.schedule == Schedule::DepthFirst
    }

    /// Fails with a layer that cannot run as its segment says.
    pub fn build(&self, segments: &[Segment]) -> Result<Plan, usize> {
        let Self { network, config, .. } = *self;
        let middle = |segment: usize| segments[segment].layers.start.midpoint(segments[segment].layers.end);
        let memory = Memory::plan(network, segments, self.is_frugal(), dataflow::lag(self.options), config)
            .map_err(middle)?;
        let mut code = Code::new(config, self.options.memory.resolve(config), network.storages.len());
        let transport = if config.has_shared() { Transport::Shared } else { Transport::External };
        let plain = Choice { dataflow: Dataflow::Direct, transport, group: 0, fused: None, drive: None };
        let mut choices = vec![plain; self.nodes];
        let mut turns = Turns::new(self, segments, &memory);
        for (index, (segment, room)) in segments.iter().zip(&memory.rooms).enumerate() {
            let layers = &network.layers[segment.layers.clone()];
            match &room.group {
                None => choices[layers[0].node] = turns.emit(&mut code, index),
                Some((group, addresses)) => {
                    let drive = if self.options.drive == Drive::Data { Drive::Data } else { Drive::Command };
                    let choice = Choice { fused: Some(code.runs.len()), drive: Some(drive), ..plain };
                    layers.iter().for_each(|layer| choices[layer.node] = choice);
                    let site = fuse::Site {
                        network,
                        memory: &memory,
                        layers,
                        group,
                        addresses,
                        drive,
                        frugal: self.is_frugal(),
                    };
                    site.emit(&mut code).map_err(|layer| segment.layers.start + layer)?;
                }
            }
        }
        turns.finish(&mut code);
        let linked = Linked::new(code);
        let estimate = cost::estimate(&linked.code, &linked.executions, self.nodes, None);
        Ok(Plan {
            linked,
            estimate,
            choices,
            scratch_bytes: memory.scratch_bytes,
            handover_bytes: turns.handover_bytes,
            parked: turns.parked,
            notes: Vec::new(),
        })
    }

    /// Appends a layer that `cores` share, and tells what its activations travel through.
    pub fn direct(
        &self,
        code: &mut Code,
        layer: &Layer,
        cores: Range<usize>,
        memory: &Memory,
        workspace: &Range<usize>,
    ) -> Transport {
        let Self { network, config, .. } = *self;
        let mut spills = !config.has_shared();
        code.node = layer.node;
        for kernel in layer.kernels.iter().flat_map(|kernel| arrange(kernel, false, config)) {
            let site = Site {
                source: memory.place(&kernel.source, network, code),
                side: kernel.side.map(|(_, view)| memory.place(&view, network, code)),
                dest: memory.place(&kernel.dest, network, code),
                cores: cores.clone(),
                workspace: workspace.clone(),
                part_rows: None,
                sends_source: false,
                frugal: self.is_frugal(),
            };
            spills |= site.source.space == Space::Scratch || site.dest.space == Space::Scratch;
            let tiling =
                Tiling::choose(&kernel, &site, config).expect("the workspace holds one output's operands");
            direct::emit(code, &Arc::new(kernel), &site, &tiling);
        }
        if spills { Transport::External } else { Transport::Shared }
    }
}
