//! Picks each layer's scheme: the one asked for, or the fastest by the cost model.

use std::collections::BTreeMap;

use pecring_spec::Config;

use super::division::Division;
use super::groups::{assign, least_limits};
use super::shape::{Limits, Shape};
use super::{Flow, Scheme};
use crate::kernel::Kernel;
use crate::lower::LoweredLayer as Layer;
use crate::plan::{Method, Plan, Planner, Segment};
use crate::{Bands, CompileError, Dataflow, PlanOptions, Schedule, Slices, Transport};

/// What a fully connected network may lose by relaying its layers, in percent of its cycles.
const RING_TOLERANCE: u64 = 1;
/// Most layers for which that is tried.
const RING_TRIALS: usize = 16;

/// Whether the options leave no convolution to the direct split.
fn must_exchange(options: &PlanOptions) -> bool {
    !matches!(options.dataflow, Dataflow::Auto | Dataflow::Direct) || options.transport == Transport::Ring
}

/// Whether the options rule out fused layers, which all cores run directly.
pub fn is_forced(config: &Config, options: &PlanOptions) -> bool {
    must_exchange(options) || options.groups.0.iter().any(|&size| size != config.cores)
}

/// Refuses what the hardware lacks, and choices that contradict each other.
pub fn check(config: &Config, options: &PlanOptions) -> Result<(), CompileError> {
    let (cores, wanted) = (config.cores, options.groups.0.iter().map(|&size| u64::from(size)).sum::<u64>());
    let problem = if wanted > cores.into() {
        let remedy = if wanted <= 16 { format!(", or add --set cores={wanted}") } else { String::new() };
        format!("--groups asks for {wanted} cores and this build has {cores}; use smaller groups{remedy}")
    } else if options.transport == Transport::External {
        "--transport external cannot be asked for; use auto, ring or shared".to_owned()
    } else if options.dataflow == Dataflow::Direct && options.transport == Transport::Ring {
        "--dataflow direct sends nothing over the ring; leave it or --transport ring out".to_owned()
    } else if must_exchange(options) && cores == 1 {
        "a single core has none to exchange with; leave --dataflow and --transport out, or add --set cores=2"
            .to_owned()
    } else if is_forced(config, options) && options.schedule == Schedule::DepthFirst {
        "--schedule depth-first runs every layer directly on all cores; leave it out, or leave out \
         --dataflow, --groups and --transport ring"
            .to_owned()
    } else {
        return Ok(());
    };
    Err(CompileError::Plan(problem))
}

/// For each remark, the nodes that it is about.
#[derive(Default)]
struct Notes(BTreeMap<&'static str, Vec<usize>>);

impl Notes {
    fn add(&mut self, node: usize, remark: &'static str) {
        self.0.entry(remark).or_default().push(node);
    }

    fn lines(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(remark, nodes)| {
            let numbers: Vec<_> = nodes.iter().map(usize::to_string).collect();
            format!("layer{} {}: {remark}", if nodes.len() > 1 { "s" } else { "" }, numbers.join(", "))
        })
    }
}

/// The flows that the options allow a kernel, and why if they are not what was asked for.
fn flows(kernel: &Kernel, members: usize, options: &PlanOptions) -> (Vec<Flow>, Option<&'static str>) {
    let ([rows, columns, _], depth) = (kernel.dest.dims, kernel.source.dims[2]);
    let relays = match options.slices {
        Slices::Rows if rows > 1 => vec![Flow::RowRelay],
        Slices::Auto if rows > 1 && depth < members => vec![Flow::RowRelay],
        // What a core hands over or keeps is a slice of the depth.
        Slices::Auto if rows > 1 && options.groups.0.is_empty() => vec![Flow::DepthRelay, Flow::RowRelay],
        _ => vec![Flow::DepthRelay],
    };
    let weight_relay = (rows * columns > 1).then_some(Flow::WeightRelay);
    let all = relays.into_iter().chain([Flow::Broadcast, Flow::SumExchange]).chain(weight_relay);
    let flows = all.filter(|flow| [Dataflow::Auto, flow.dataflow()].contains(&options.dataflow)).collect();
    let remark = match (options.dataflow, options.slices, options.bands) {
        (Dataflow::WeightRelay, ..) if weight_relay.is_none() => {
            Some("run direct, since a weight relay needs more than one output position to share")
        }
        (Dataflow::DataRelay, Slices::Rows, _) if rows == 1 => {
            Some("sliced by depth, since there is one row")
        }
        (Dataflow::PsumExchange, _, Bands::Rows | Bands::Columns) if rows * columns == 1 => {
            Some("the bands are output channels, since there is one output position")
        }
        (Dataflow::PsumExchange, _, Bands::Rows) if rows == 1 => Some("the bands are columns of the one row"),
        (Dataflow::PsumExchange, _, Bands::Columns) if columns == 1 => {
            Some("the bands are rows of the one column")
        }
        _ => None,
    };
    (flows, remark)
}

/// A layer's schemes that fit, each with a quick estimate of its cycles.
fn candidates(planner: &Planner, layer: &Layer, members: usize, notes: &mut Notes) -> Vec<(Scheme, f32)> {
    let Planner { config, options, .. } = *planner;
    if !layer.kernels.iter().all(Kernel::convolves) {
        if layer.kernels.iter().any(|kernel| !kernel.is_uniform()) {
            notes.add(layer.node, "run direct, since the channels of a depthwise layer share nothing");
        }
        return Vec::new();
    }
    if members == 1 {
        notes.add(layer.node, "run direct, since the group has one core");
        return Vec::new();
    }
    let (flows, remark) = flows(&layer.kernels[0], members, options);
    remark.into_iter().for_each(|remark| notes.add(layer.node, remark));
    let transports = [Transport::Ring].into_iter().chain(config.has_shared().then_some(Transport::Shared));
    let transports =
        transports.filter(|&transport| [Transport::Auto, transport].contains(&options.transport));
    let usual = Limits { local_bytes: config.local_bytes() as usize, stages_results: !config.has_shared() };
    let cycles = |scheme: Scheme, kernel: &Kernel| {
        let division = Division::new(kernel, scheme, members, None, options);
        Shape::exists(&division, least_limits(planner), config).then_some(())?;
        Some(Shape::choose(&division, usual, config)?.cycles)
    };
    let schemes = transports.flat_map(|transport| flows.iter().map(move |&flow| Scheme { flow, transport }));
    let total = |scheme| layer.kernels.iter().map(|kernel| cycles(scheme, kernel)).sum::<Option<f32>>();
    let found: Vec<_> = schemes.filter_map(|scheme| Some((scheme, total(scheme)?))).collect();
    if found.is_empty() && !flows.is_empty() {
        notes.add(layer.node, "run direct, since not even the smallest slices fit this build's memories");
    }
    found
}

fn build(planner: &Planner, schemes: &[Option<Scheme>]) -> Plan {
    let alone = |(layer, scheme): (usize, &Option<Scheme>)| Segment {
        layers: layer..layer + 1,
        method: scheme.map_or(Method::Direct, Method::Exchange),
    };
    let segments: Vec<_> = schemes.iter().enumerate().map(alone).collect();
    planner.build(&segments).expect("a layer on its own always has a tiling")
}

/// A plan, and the scheme of each layer in it.
struct Trial {
    schemes: Vec<Option<Scheme>>,
    plan: Plan,
}

impl Trial {
    /// Takes other schemes if they need at most `cycles`.
    fn attempt(&mut self, planner: &Planner, schemes: Vec<Option<Scheme>>, cycles: u64) -> Option<Vec<u64>> {
        let plan = (schemes != self.schemes).then(|| build(planner, &schemes))?;
        let layers = plan.estimate.layers.clone();
        if plan.estimate.cycles <= cycles {
            *self = Self { schemes, plan };
        }
        Some(layers)
    }
}

fn quickest(candidates: &[(Scheme, f32)]) -> Option<(Scheme, f32)> {
    candidates.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1))
}

/// Starts from the direct split, and tries only the schemes whose quick estimate beats it.
fn fastest(planner: &Planner, candidates: &[Vec<(Scheme, f32)>]) -> Plan {
    let layers = &planner.network.layers;
    let schemes = vec![None; layers.len()];
    let mut best = Trial { plan: build(planner, &schemes), schemes };
    let direct = best.plan.estimate.layers.clone();
    let promising = |(layer, candidates): (&Layer, &Vec<_>)| {
        quickest(candidates)
            .filter(|(_, cycles)| *cycles < direct[layer.node] as f32)
            .map(|(scheme, _)| scheme)
    };
    let promising: Vec<_> = layers.iter().zip(candidates).map(promising).collect();
    if let Some(tried) = best.attempt(planner, promising.clone(), best.plan.estimate.cycles.saturating_sub(1))
    {
        let gains =
            |(layer, scheme): (&Layer, Option<_>)| scheme.filter(|_| tried[layer.node] < direct[layer.node]);
        best.attempt(
            planner,
            layers.iter().zip(promising).map(gains).collect(),
            best.plan.estimate.cycles.saturating_sub(1),
        );
    }

    // A fully connected network waits for its weights, so relaying costs it little and spares the other memories.
    let relay = Scheme { flow: Flow::DepthRelay, transport: Transport::Ring };
    let relays = |layer: usize| candidates[layer].iter().any(|(scheme, _)| *scheme == relay);
    if layers.iter().flat_map(|layer| &layer.kernels).all(|kernel| kernel.dest.dims[..2] == [1, 1]) {
        let allowed = best.plan.estimate.cycles * (100 + RING_TOLERANCE) / 100;
        let all = (0..layers.len()).map(|layer| relays(layer).then_some(relay)).collect();
        best.attempt(planner, all, allowed);
        for layer in (0..layers.len()).filter(|&layer| relays(layer)).take(RING_TRIALS) {
            let mut schemes = best.schemes.clone();
            schemes[layer].get_or_insert(relay);
            best.attempt(planner, schemes, allowed);
        }
    }
    best.plan
}

/// The plan that runs each layer whole.
pub fn layer_by_layer(planner: &Planner) -> Plan {
    let (layers, mut notes) = (&planner.network.layers, Notes::default());
    let candidates = layers.iter().zip(assign(planner));
    let candidates: Vec<_> = candidates
        .map(|(layer, group)| self::candidates(planner, layer, group.cores.len(), &mut notes))
        .collect();
    if !must_exchange(planner.options) {
        return fastest(planner, &candidates);
    }
    let schemes: Vec<_> = candidates.iter().map(|candidates| Some(quickest(candidates)?.0)).collect();
    let mut plan = build(planner, &schemes);
    for &node in &plan.parked {
        notes.add(
            node,
            "the result is too large for the local memories, so it waits outside them for its reader",
        );
    }
    plan.notes.extend(notes.lines());
    plan
}
