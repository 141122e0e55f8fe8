//! Every dataflow, transport and grouping, bit for bit.
//!
//! The ignored tests take some minutes, and those on models read the folders in `PECRING_CASES`:
//! `cargo test -p verif --test dataflows -- --ignored --nocapture`

use pecring_compiler::{
    Bands, Dataflow, Handover, Passing, PlanOptions, Program, Slices, Transport, WeightLoading,
};
use pecring_golden::random::{self, Kind, Options};
use pecring_model::{Graph, ImportOptions, Model, Op, Sample};
use pecring_sim::axi::Timing;
use pecring_sim::{Outcome, Simulator};
use pecring_spec::Config;
use rand::prelude::*;

use crate::{EIGHT_CORES, EXCHANGES, TRANSPORTS, plan, run, simulator};

const GROUPS: [&[u32]; 4] = [&[8], &[4, 4], &[4, 3], &[3, 4]];

fn matrix<'a>(transports: &'a [Transport], groups: &'a [&[u32]]) -> impl Iterator<Item = PlanOptions> + 'a {
    let pairs = EXCHANGES.into_iter().flat_map(|dataflow| transports.iter().map(move |&by| (dataflow, by)));
    pairs.flat_map(|(dataflow, transport)| groups.iter().map(move |groups| plan(dataflow, transport, groups)))
}

/// The report shows the forced choice for every layer but the documented exceptions, which have a note.
fn confirm(program: &Program, outcome: &Outcome, options: &PlanOptions) {
    let (graph, description) = (&program.graph, &program.description);
    let layers = graph.nodes.iter().zip(&description.layers);
    let convolutions = layers.filter_map(|(node, layer)| match &node.op {
        Op::Conv(conv) => Some((conv, graph[node.inputs[0]].shape, graph[node.output].shape, layer)),
        _ => None,
    });
    for (turn, (conv, input, output, layer)) in convolutions.enumerate() {
        assert_eq!(layer.group, turn % options.groups.0.len(), "{options:?}");
        let is_depthwise = conv.groups > 1 && [input.channels, output.channels] == [conv.groups; 2];
        if is_depthwise || options.dataflow == Dataflow::WeightRelay && output.height * output.width == 1 {
            assert!(layer.dataflow == Dataflow::Direct && !description.notes.is_empty(), "{options:?}");
        } else {
            assert_eq!((layer.dataflow, layer.transport), (options.dataflow, options.transport));
        }
    }
    assert!(options.transport == Transport::Ring || outcome.counts.ring_bytes == 0, "{options:?}");
    assert!(options.groups.0.len() > 1 || description.handover_bytes == 0, "{options:?}");
}

/// Runs `count` networks with each plan, under random stalls and with the finer choices drawn at random.
fn random_networks(simulator: &Simulator, plans: impl Iterator<Item = PlanOptions>, count: usize) {
    const KINDS: &[Kind] = {
        use Kind::*;
        &[Conv, Conv, Conv, Conv, Conv, Dense, Dense, GroupedConv, Depthwise, Add, Table, Concat]
    };
    for (seed, options) in (0..).zip(plans.flat_map(|plan| std::iter::repeat_n(plan, count))) {
        let rng = &mut StdRng::seed_from_u64(seed);
        let options = PlanOptions {
            slices: *[Slices::Depth, Slices::Rows].choose(rng).unwrap(),
            weight_loading: *[WeightLoading::Auto, WeightLoading::UpFront, WeightLoading::Stepwise]
                .choose(rng)
                .unwrap(),
            passing: *[Passing::Forward, Passing::Own].choose(rng).unwrap(),
            handover: *[Handover::Merged, Handover::Even].choose(rng).unwrap(),
            bands: *[Bands::Rows, Bands::Columns].choose(rng).unwrap(),
            ..options
        };
        let lanes = simulator.config.lanes as usize;
        let graph = random::graph(seed, &Options { kinds: KINDS, steps: 4, ..Options::new(lanes, 7) });
        let network = (&graph, &random::inputs(&graph, seed));
        let (program, outcome) = run(simulator, network, &options, (Timing::Random, seed), |_| {});
        confirm(&program, &outcome, &options);
    }
}

#[test]
fn every_choice_on_a_random_network() {
    random_networks(&EIGHT_CORES, matrix(&TRANSPORTS, &GROUPS), 1);
}

#[test]
fn two_cores_without_a_shared_memory() {
    random_networks(
        &simulator(&Config { cores: 2, ..Config::preset("mac16").unwrap() }),
        matrix(&[Transport::Ring], &[&[2]]),
        4,
    );
}

#[test]
fn without_a_shared_memory_results_stay_in_the_cores() {
    let simulator = simulator(&Config { cores: 2, ..Config::preset("mac16").unwrap() });
    let resident = |&seed: &u64| {
        let options = Options {
            matrix_products: false,
            longest_row: 0,
            int16: false,
            ..Options::new(simulator.config.lanes as usize, 12)
        };
        let graph = random::graph(seed, &options);
        let network = (&graph, &random::inputs(&graph, seed));
        let (program, outcome) =
            run(&simulator, network, &PlanOptions::default(), (Timing::Random, seed), |_| {});
        let is_resident = program.description.layers.iter().any(|layer| layer.dataflow == Dataflow::Resident);
        is_resident && outcome.counts.ring_bytes > 0
    };
    assert!((0..12).filter(resident).count() >= 3);
}

#[test]
#[ignore = "slow"]
fn every_choice_on_many_random_networks() {
    random_networks(&EIGHT_CORES, matrix(&TRANSPORTS, &GROUPS), 10);
}

#[test]
#[ignore = "needs a simulator of its own"]
fn sixteen_cores() {
    let config = Config { cores: 16, shared_kib: 32, ..Config::preset("mac16").unwrap() };
    random_networks(&simulator(&config), matrix(&TRANSPORTS, &[&[16], &[9, 7], &[2, 5, 3, 6]]), 3);
}

/// A model from `PECRING_CASES`, and its first real input.
fn case(name: &str) -> (Graph, Sample) {
    let folders = std::env::var_os("PECRING_CASES").expect("PECRING_CASES names the folders of models");
    let folder = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|case| case.exists());
    let folder = folder.unwrap_or_else(|| panic!("no folder in PECRING_CASES has {name}"));
    let model = Model::load(
        &folder.join("model.tflite"),
        &ImportOptions { logits: true, ..ImportOptions::default() },
    )
    .unwrap();
    let inputs = model.read_inputs(&[folder.join("inputs.npy")]).unwrap().samples.swap_remove(0);
    (model.graph, inputs)
}

fn every_choice_on(name: &str) {
    let (graph, inputs) = case(name);
    for options in matrix(&TRANSPORTS, &GROUPS) {
        let (program, outcome) = run(&EIGHT_CORES, (&graph, &inputs), &options, (Timing::Fixed, 1), |_| {});
        confirm(&program, &outcome, &options);
        assert_eq!(outcome.counts.ring_bytes > 0, options.transport == Transport::Ring);
        let PlanOptions { dataflow, transport, groups, .. } = options;
        println!("{name}, {dataflow}, {transport}, {:?}: {} cycles", groups.0, outcome.counts.cycles);
    }
}

#[test]
#[ignore = "slow, and needs PECRING_CASES"]
fn every_choice_on_keyword_spotting() {
    every_choice_on("mlperf_kws");
}

#[test]
#[ignore = "slow, and needs PECRING_CASES"]
fn every_choice_on_resnet8() {
    every_choice_on("mlperf_resnet8");
}

#[test]
#[ignore = "slow, and needs PECRING_CASES"]
fn auto_is_within_three_percent_of_the_best_forced_choice() {
    let simulator = simulator(&Config::default());
    for name in ["mlperf_autoencoder", "mlperf_kws", "mlperf_resnet8", "mlperf_vww", "person_detect"] {
        let (graph, inputs) = case(name);
        let cycles = |options: &PlanOptions| {
            run(&simulator, (&graph, &inputs), options, (Timing::Fixed, 1), |_| {}).1.counts.cycles
        };
        let direct = plan(Dataflow::Direct, Transport::Auto, &[]);
        let forced = matrix(&TRANSPORTS, &[&[]]).chain([direct]);
        let forced: Vec<_> = forced.map(|plan| (cycles(&plan), plan.dataflow, plan.transport)).collect();
        let auto = cycles(&PlanOptions::default());
        println!("{name}: {auto} cycles against {forced:?}");
        assert!(forced.iter().all(|(cycles, ..)| 100 * auto <= 103 * cycles), "{name}");
    }
}
