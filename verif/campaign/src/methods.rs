//! The ways in which random networks are planned, and the cover points that only a whole job can reach.

use pecring_compiler::Dataflow::{Broadcast, DataRelay, PsumExchange, Resident, WeightRelay};
use pecring_compiler::*;
use pecring_golden::random::{Kind, Options};
use pecring_sim::axi::Timing;
use pecring_spec::Config;
use pecring_spec::isa::{Body, Carrier, Compute, Side, Space, Transfer};

use crate::features;

/// A plan, and the networks that suit it.
pub struct Scenario {
    pub name: String,
    pub plan: PlanOptions,
    pub networks: Options,
    pub timing: Timing,
    /// The cover points that it is there to reach.
    pub goals: Vec<Goal>,
}

/// A cover point. It is reached by a job that passes on the RTL and meets the condition.
pub type Goal = (&'static str, fn(&Program) -> bool);

pub fn transfers(program: &Program) -> impl Iterator<Item = &Transfer> {
    program.tracked.iter().filter_map(|tracked| {
        if let Body::Transfer(transfer) = &tracked.body { Some(transfer) } else { None }
    })
}

pub fn computes(program: &Program) -> impl Iterator<Item = &Compute> {
    program
        .tracked
        .iter()
        .filter_map(|tracked| if let Body::Compute(compute) = &tracked.body { Some(compute) } else { None })
}

fn uses(program: &Program, dataflow: Dataflow, transport: Transport) -> bool {
    program.description.layers.iter().any(|layer| (layer.dataflow, layer.transport) == (dataflow, transport))
}

fn on_ring(program: &Program, dataflow: Dataflow) -> bool {
    let crosses =
        |hop: &Transfer| (hop.carrier, hop.to) == (Carrier::Core, Space::Local) && hop.core != hop.to_core;
    uses(program, dataflow, Transport::Ring) && transfers(program).any(crosses)
}

fn relays(program: &Program) -> bool {
    on_ring(program, Dataflow::DataRelay)
}

fn adds_sums(program: &Program) -> bool {
    computes(program).any(|compute| compute.side == Side::Sums)
}

fn exchanges_sums(program: &Program) -> bool {
    on_ring(program, Dataflow::PsumExchange) && adds_sums(program)
}

fn hands_over(program: &Program) -> bool {
    relays(program) && program.description.handover_bytes > 0
}

/// Whether each core sends to one other only.
fn keeps_neighbours(program: &Program) -> bool {
    let hops: Vec<_> = transfers(program)
        .filter(|transfer| transfer.carrier == Carrier::Core && transfer.to == Space::Local)
        .collect();
    hops.iter().all(|a| {
        hops.iter()
            .all(|b| a.core != b.core || a.core == a.to_core || b.core == b.to_core || a.to_core == b.to_core)
    })
}

/// Whether two relayed layers follow each other with no activations leaving the cores between them.
fn keeps_results(program: &Program) -> bool {
    let layers = &program.description.layers;
    (1..layers.len()).any(|second| {
        let relayed = layers[second - 1..=second].iter().all(|layer| layer.dataflow == Dataflow::DataRelay);
        let fetched = |tracked: &Tracked| match &tracked.body {
            Body::Transfer(transfer) => transfer.to == Space::Local && transfer.from != Space::Local,
            _ => false,
        };
        relayed && !program.tracked.iter().any(|tracked| tracked.layer == second && fetched(tracked))
    })
}

/// The stage and number of each part of a fused group, in the order in which they ran.
pub fn parts(program: &Program) -> Vec<(u32, u32)> {
    let mut parts: Vec<_> = program.tracked.iter().filter_map(|tracked| tracked.part).collect();
    parts.dedup();
    parts
}

/// Whether an early stage goes on after one this much later has run.
fn returns_from(program: &Program, depth: u32) -> bool {
    parts(program).windows(2).any(|pair| pair[0].0 >= pair[1].0 + depth && pair[1].1 > 0)
}

fn is_pipelined(program: &Program) -> bool {
    program.description.layers.iter().any(|layer| layer.group > 0)
}

fn drives(program: &Program, drive: Drive) -> bool {
    returns_from(program, 1) && program.description.layers.iter().any(|layer| layer.drive == Some(drive))
}

/// Adds a scenario if the configuration can run it: whether it can, then its name, plan, networks and goals.
pub type Add<'a> = &'a mut dyn FnMut(bool, &str, PlanOptions, Options, &[Goal]);

/// The kinds of random network that the scenarios draw from.
#[derive(Clone, Copy)]
pub struct Networks {
    pub any: Options,
    /// Every core has a channel and a row of its own.
    spread: Options,
    /// As `spread`, of the layers that cores can exchange.
    convolutions: Options,
    /// Larger, and of the layers that keep their rows.
    images: Options,
}

impl Networks {
    fn new(config: &Config) -> Self {
        let (cores, lanes) = (config.cores as usize, config.lanes as usize);
        let spread = Options { steps: 3, ..Options::new(lanes.max(cores), 6.max(cores + 2)) };
        let windows = &[
            Kind::Conv,
            Kind::Conv,
            Kind::Depthwise,
            Kind::MaxPool,
            Kind::AveragePool,
            Kind::Add,
            Kind::Table,
        ];
        Self {
            any: Options::new(lanes, 10),
            spread,
            convolutions: Options {
                kinds: &[Kind::Conv, Kind::Conv, Kind::Conv, Kind::Conv, Kind::Dense],
                ..spread
            },
            images: Options { kinds: windows, ..Options::new(lanes, 16) },
        }
    }
}

fn auto() -> PlanOptions {
    PlanOptions::default()
}

fn by(dataflow: Dataflow, transport: Transport) -> PlanOptions {
    PlanOptions { dataflow, transport, schedule: Order::Layer, ..auto() }
}

fn ring(dataflow: Dataflow) -> PlanOptions {
    by(dataflow, Transport::Ring)
}

/// Those that the configuration can run.
pub fn scenarios(config: &Config) -> Vec<Scenario> {
    let mut all = Vec::new();
    let mut add = |possible: bool, name: &str, plan, networks, goals: &[Goal]| {
        let timing = if name.ends_with("steady") { Timing::Fixed } else { Timing::Random };
        all.extend(possible.then(|| Scenario {
            name: name.into(),
            plan,
            networks,
            timing,
            goals: goals.into(),
        }));
    };
    let families = [features::operators, features::weights, features::memories, orders];
    for family in families.into_iter().chain([relays_and_broadcasts, sums_and_mailboxes, groups, extremes]) {
        family(config, Networks::new(config), &mut add);
    }
    all
}

fn orders(config: &Config, Networks { any, images, .. }: Networks, add: Add) {
    let shared = config.has_shared();
    let fused = |drive| PlanOptions { schedule: Order::DepthFirst, drive, ..auto() };
    add(true, "auto", auto(), any, &[]);
    add(
        true,
        "layer-by-layer",
        PlanOptions { schedule: Order::Layer, ..auto() },
        any,
        &[("each core reads what its own outputs need", |program| {
            program.description.layers.iter().any(|layer| layer.dataflow == Dataflow::Direct)
        })],
    );
    add(
        config.cores > 1,
        "pipeline",
        PlanOptions { schedule: Order::Pipeline, ..auto() },
        images,
        &[("groups of cores work on adjacent layers at once", is_pipelined)],
    );
    add(config.has_sequencer(), "depth-first", fused(Drive::Auto), any, &[]);
    add(
        config.has_sequencer(),
        "depth-first-by-command",
        fused(Drive::Command),
        images,
        &[
            ("layers take turns part by part", |program| returns_from(program, 1)),
            ("parts go through three layers", |program| returns_from(program, 2)),
            ("the controller sends a part's address", |program| drives(program, Drive::Command)),
        ],
    );
    add(
        shared,
        "depth-first-by-data",
        fused(Drive::Data),
        images,
        &[("the controller sends a part's data", |program| {
            drives(program, Drive::Data)
                && transfers(program).any(|transfer| transfer.carrier == Carrier::Controller)
        })],
    );
}

fn relays_and_broadcasts(config: &Config, Networks { convolutions, images, .. }: Networks, add: Add) {
    let (cores, several, shared) = (config.cores, config.cores > 1, config.has_shared());
    let relay = |slices, weight_loading| PlanOptions { slices, weight_loading, ..ring(DataRelay) };
    add(
        several,
        "broadcast",
        ring(Broadcast),
        convolutions,
        &[("every core is sent the whole input", |program| uses(program, Broadcast, Transport::Ring))],
    );
    add(
        several,
        "relay-depth",
        relay(Slices::Depth, WeightLoading::UpFront),
        convolutions,
        &[
            ("depth slices go round the ring and their results are added", |program| {
                relays(program) && adds_sums(program)
            }),
            ("a core always sends to the same neighbour", |program| {
                relays(program) && keeps_neighbours(program)
            }),
            ("a relay's weights are loaded beforehand", relays),
            ("a core keeps its result as its next first slice", |program| {
                relays(program) && keeps_results(program)
            }),
        ],
    );
    let own = |dataflow| PlanOptions { passing: Passing::Own, ..ring(dataflow) };
    add(
        cores > 2,
        "relay-own-slices",
        own(DataRelay),
        convolutions,
        &[("a core sends its own slice to a different core in each step", |program| {
            relays(program) && !keeps_neighbours(program)
        })],
    );
    add(several, "weight-relay-own-slices", own(WeightRelay), convolutions, &[]);
    add(
        several && !shared,
        "resident",
        auto(),
        images,
        &[("results stay in the cores and halos cross the ring", |program| on_ring(program, Resident))],
    );
    add(
        several,
        "relay-stepwise",
        relay(Slices::Depth, WeightLoading::Stepwise),
        convolutions,
        &[("a relay's weights are loaded step by step", relays)],
    );
    add(
        several,
        "relay-rows",
        relay(Slices::Rows, WeightLoading::Auto),
        convolutions,
        &[("row slices go round the ring and their results are joined", |program| {
            relays(program) && !adds_sums(program)
        })],
    );
    add(
        several,
        "weight-relay",
        ring(WeightRelay),
        convolutions,
        &[("weights go round the ring", |program| {
            let moves =
                |transfer: &Transfer| transfer.carrier == Carrier::Core && transfer.to == Space::Weights;
            on_ring(program, WeightRelay) && transfers(program).any(moves)
        })],
    );
}

fn sums_and_mailboxes(config: &Config, Networks { spread, convolutions, .. }: Networks, add: Add) {
    let (several, shared) = (config.cores > 1, config.has_shared());
    let bands = |bands| PlanOptions { bands, ..ring(PsumExchange) };
    add(
        several,
        "sums-by-rows",
        bands(Bands::Rows),
        convolutions,
        &[("partial sums are exchanged in bands of rows", exchanges_sums)],
    );
    add(
        several,
        "sums-by-columns",
        bands(Bands::Columns),
        convolutions,
        &[("partial sums are exchanged in bands of columns", exchanges_sums)],
    );
    add(
        several,
        "sums-by-channels",
        bands(Bands::Auto),
        Options { kinds: &[Kind::Dense], ..Options { size: 3, ..spread } },
        &[("partial sums are exchanged in bands of channels", exchanges_sums)],
    );
    add(
        several && shared,
        "relay-shared",
        by(DataRelay, Transport::Shared),
        convolutions,
        &[("slices travel through the shared memory", |program| uses(program, DataRelay, Transport::Shared))],
    );
    add(several && shared, "weight-relay-shared", by(WeightRelay, Transport::Shared), spread, &[]);
    add(several && shared, "sums-shared", by(PsumExchange, Transport::Shared), spread, &[]);
    add(several, "relay-among-other-layers", ring(DataRelay), spread, &[]);
}

fn groups(config: &Config, Networks { convolutions, .. }: Networks, add: Add) {
    let (cores, shared) = (config.cores, config.has_shared());
    let groups = |sizes: [u32; 2], handover, transport| PlanOptions {
        groups: Groups(sizes.into()),
        handover,
        ..by(DataRelay, transport)
    };
    let (halves, small) = ([cores / 2; 2], cores.saturating_sub(1) / 2);
    add(
        cores > 3,
        "equal-groups",
        groups(halves, Handover::Auto, Transport::Ring),
        convolutions,
        &[("a group hands its results to an equal group", hands_over)],
    );
    add(
        cores > 2,
        "groups-merged",
        groups([cores - small, small], Handover::Merged, Transport::Ring),
        convolutions,
        &[("a smaller group takes adjacent results whole", hands_over)],
    );
    add(
        cores > 2,
        "groups-even",
        groups([cores - small, small], Handover::Even, Transport::Ring),
        convolutions,
        &[("a smaller group takes the results in even runs", hands_over)],
    );
    add(
        cores > 2,
        "groups-growing",
        groups([small, cores - small], Handover::Auto, Transport::Ring),
        convolutions,
        &[("a larger group takes over", hands_over)],
    );
    add(
        cores > 3 && shared,
        "groups-shared",
        groups(halves, Handover::Auto, Transport::Shared),
        convolutions,
        &[("a hand-over goes through the shared memory", |program| {
            uses(program, DataRelay, Transport::Shared) && program.description.handover_bytes > 0
        })],
    );
}

fn extremes(config: &Config, _: Networks, add: Add) {
    let lanes = config.lanes as usize;
    add(true, "many-layers", auto(), Options { steps: 40, ..Options::new(lanes, 4) }, &[]);
    add(true, "many-channels", auto(), Options { steps: 2, ..Options::new(16 * lanes.min(4), 4) }, &[]);
    add(true, "large-images", auto(), Options { steps: 3, ..Options::new(2, 56) }, &[]);
}
