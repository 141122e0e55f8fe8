//! Random networks on the whole chip, against the golden model.

use pecring_compiler::{Order, PlanOptions};
use pecring_golden::random::{self, Kind, Options};
use pecring_sim::axi::Timing;
use pecring_sim::{Features, Simulator};
use pecring_spec::Config;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

fn check(config: Config, cases: u32) {
    let options = Options::new(config.lanes as usize, 12);
    check_with(config, options, cases);
}

/// A failure shrinks, and prints its network, schedule, timing and seed. The same test replays it.
fn check_with(config: Config, options: Options, cases: u32) {
    let wave = verif::wave();
    let simulator =
        Simulator::new(&config, Features { wave: wave.is_some(), ..Features::default() }).unwrap();
    let networks = random::strategy(Options {
        matrix_products: config.matrix_products,
        int16: config.has_int16(),
        longest_row: random::LONGEST_ROW * usize::from(config.row_operators),
        ..options
    });
    let fused = if config.has_sequencer() { Order::DepthFirst } else { Order::Auto };
    let schedules = proptest::sample::select(vec![Order::Layer, Order::Auto, fused]);
    let timings = proptest::sample::select(&[Timing::Fixed, Timing::Random, Timing::Random]);
    let strategy = (networks, schedules, timings, any::<u64>().no_shrink());
    let result = TestRunner::new(verif::cases(cases)).run(&strategy, |(case, schedule, timing, seed)| {
        let program = pecring_compiler::compile(
            &case.graph,
            &config,
            &PlanOptions { schedule, ..PlanOptions::default() },
        )?;
        let outcome = simulator
            .chip(timing, seed, wave.as_deref())?
            .run(&program, &pecring_golden::run(&program.graph, &case.inputs))?;
        // The monitor follows the simplified graph, so the outputs are also held to the original.
        prop_assert_eq!(outcome.outputs, pecring_golden::run(&case.graph, &case.inputs).outputs(&case.graph));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

fn preset(name: &str) -> Config {
    Config::preset(name).unwrap()
}

#[test]
fn mac16() {
    check(preset("mac16"), 60);
}

#[test]
fn mac256() {
    check(preset("mac256"), 60);
}

#[test]
fn counts_that_are_not_powers_of_two() {
    let base = Config { requantisers: 2, depthwise_taps: 4, matrix_products: true, ..preset("mac64") };
    check(Config { cores: 3, pecs_per_chain: 5, multipliers_per_pec: 3, lanes: 3, ..base }, 30);
}

#[test]
fn words_where_the_requantisers_do_not_divide_the_lanes() {
    let config = Config { pecs_per_chain: 2, lanes: 6, requantisers: 4, int16: true, ..preset("mac16") };
    check_with(config, Options { kinds: &[Kind::Wide], steps: 3, ..Options::new(6, 12) }, 40);
}

/// The matrix comes in pieces, whose addresses in its block lie beyond those of the memories.
#[test]
fn a_matrix_from_off_chip_through_a_small_memory() {
    let array = Config { pecs_per_chain: 5, lanes: 5, matrix_products: true, ..preset("mac16") };
    let config = Config { local_kib: 3, weight_rows: 256, ..array };
    let mut chip =
        Simulator::new(&config, Features::default()).unwrap().chip(Timing::Fixed, 1, None).unwrap();
    for (transposed, depth) in [(true, 79), (false, 600)] {
        let mut net = pecring_golden::Builder::new(pecring_model::Arithmetic::Tflite, 1);
        let shape = |rows, columns| pecring_model::Shape::new(1, rows, columns);
        let first = net.input(shape(1, depth));
        let second = net.input(if transposed { shape(33, depth) } else { shape(depth, 33) });
        let product = net.matmul(first, second, transposed);
        let graph = net.finish(&[product]);
        let program = pecring_compiler::compile(&graph, &config, &PlanOptions::default()).unwrap();
        chip.run(&program, &pecring_golden::run(&program.graph, &random::inputs(&graph, 1))).unwrap();
    }
}

#[test]
fn fewer_lanes_than_pecs() {
    check(
        Config { cores: 2, lanes: 1, uint8_weights: true, bus_bytes: 16, shared_kib: 8, ..preset("mac16") },
        30,
    );
}

#[test]
fn one_core_without_zero_skipping() {
    check(Config { cores: 1, zero_skip: false, ..preset("mac16") }, 30);
}

/// Random networks have short rows only.
#[test]
fn long_and_even_rows() {
    use pecring_model::{Arithmetic, Shape};
    let config = preset("mac256");
    let simulator = Simulator::new(&config, Features::default()).unwrap();
    for (seed, length) in (0..).zip([1, 8, 9, 98, 600, 4097]) {
        let mut net = pecring_golden::Builder::new(Arithmetic::Onnx, seed);
        let input = net.input(Shape::new(1, 5, length));
        let onnx = [net.layer_norm(input), net.softmax(input)];
        net.arithmetic = Arithmetic::Tflite;
        let tflite = net.softmax(input);
        let graph = net.finish(&[onnx[0], onnx[1], tflite]);
        // The first row has no variance at all, and the second the least that there can be.
        let mut inputs = random::inputs(&graph, seed);
        inputs[0][..2 * length].fill(7);
        inputs[0][length] = 6;
        let program = pecring_compiler::compile(&graph, &config, &PlanOptions::default()).unwrap();
        let golden = pecring_golden::run(&program.graph, &inputs);
        simulator.chip(Timing::Random, seed, None).unwrap().run(&program, &golden).unwrap();
    }
}

/// Two levels of the tree, whose last branches are not full, and both ways of the ring.
#[test]
fn many_tiny_cores_without_a_shared_memory() {
    let array = Config { pecs_per_chain: 2, lanes: 2, scan_ratio: 1, ..preset("mac16") };
    check(Config { cores: 18, bus_bytes: 8, local_kib: 4, weight_rows: 128, ..array }, 20);
}

/// The most cores that a build may have, each with more PECs than the aggregator adds at once, on the widest bus.
#[test]
#[ignore = "needs a large simulator of its own"]
fn thirty_two_cores() {
    let array = Config { pecs_per_chain: 8, lanes: 2, scan_ratio: 1, ..preset("mac16") };
    check(Config { cores: 32, bus_bytes: 128, local_kib: 4, weight_rows: 128, ..array }, 20);
}
