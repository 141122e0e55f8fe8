//! The multi-core dataflows on the RTL of `mac256` with eight cores.

mod claims;
mod matrix;

use std::ops::Range;
use std::sync::LazyLock;

use pecring_compiler::{Dataflow, Groups, PlanOptions, Program, Transport};
use pecring_model::{Graph, Sample};
use pecring_sim::axi::Timing;
use pecring_sim::{Cycle, Features, Job, Outcome, Simulator};
use pecring_spec::Config;
use pecring_spec::isa::{Body, Carrier, Space};

const EXCHANGES: [Dataflow; 4] =
    [Dataflow::Broadcast, Dataflow::DataRelay, Dataflow::WeightRelay, Dataflow::PsumExchange];
const TRANSPORTS: [Transport; 2] = [Transport::Ring, Transport::Shared];

static EIGHT_CORES: LazyLock<Simulator> =
    LazyLock::new(|| simulator(&Config { cores: 8, ..Config::default() }));

fn simulator(config: &Config) -> Simulator {
    Simulator::new(config, Features { wave: verif::wave().is_some(), ..Features::default() }).unwrap()
}

fn plan(dataflow: Dataflow, transport: Transport, groups: &[u32]) -> PlanOptions {
    PlanOptions { dataflow, transport, groups: Groups(groups.to_vec()), ..PlanOptions::default() }
}

/// The cores of a group, or all of them.
fn cores_of(options: &PlanOptions, group: usize, config: &Config) -> Range<u32> {
    let first = options.groups.0.iter().take(group).sum();
    first..options.groups.0.get(group).map_or(config.cores, |size| first + size)
}

/// What the program sends over the ring, once a hop.
fn ring_bytes(program: &Program) -> u64 {
    let config = &program.description.config;
    let bytes = program.tracked.iter().map(|tracked| match tracked.body {
        Body::Transfer(transfer) if (transfer.carrier, transfer.to) == (Carrier::Core, Space::Local) => {
            transfer.rows
                * transfer.row_bytes
                * config.ring_path(transfer.core, transfer.to_core).len() as u32
        }
        _ => 0,
    });
    bytes.map(u64::from).sum()
}

/// Runs a network under the monitor, which compares every layer with the golden model. The ring must carry
/// exactly what the program sends, and each layer must stay within the group that the report gives.
fn run(
    simulator: &Simulator,
    (graph, inputs): (&Graph, &Sample),
    options: &PlanOptions,
    (timing, seed): (Timing, u64),
    watch: impl FnMut(&Cycle),
) -> (Program, Outcome) {
    let program = pecring_compiler::compile(graph, &simulator.config, options).unwrap();
    let golden = pecring_golden::run(&program.graph, inputs);
    let mut chip = simulator.chip(timing, seed, verif::wave().as_deref()).unwrap();
    let mut job = Job::load(&mut chip, &program, &golden).unwrap();
    job.start().unwrap();
    let outcome =
        job.finish(watch).unwrap_or_else(|fault| panic!("{fault}, with seed {seed} and {options:?}"));
    assert_eq!(outcome.outputs, pecring_golden::run(graph, inputs).outputs(graph));
    assert_eq!(outcome.counts.ring_bytes, ring_bytes(&program), "{options:?}");
    for tracked in &program.tracked {
        if let Body::Compute(compute) = tracked.body {
            let group = program.description.layers[tracked.layer].group;
            assert!(cores_of(options, group, &simulator.config).contains(&compute.core), "{options:?}");
        }
    }
    (program, outcome)
}
