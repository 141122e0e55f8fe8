//! What packed and pruned weights save on the RTL of the default preset, whose results are checked too.

use pecring_compiler::{PlanOptions, Program, compile};
use pecring_golden::{Builder, Filter, Pruning, random};
use pecring_model::{Arithmetic, Graph, Shape};
use pecring_sim::axi::Timing;
use pecring_sim::{Features, Simulator};
use pecring_spec::Config;
use pecring_spec::isa::{Body, Space};

/// Convolutions of this kernel and these channels, one after the other. None is rectified.
fn network(input: Shape, kernel: usize, channels: &[usize], pruning: Pruning) -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let first = net.input(input);
    let filter = Filter { pruning, ..Filter::same(kernel, 1) };
    let last = channels.iter().fold(first, |tensor, &channels| net.conv(tensor, channels, filter));
    net.finish(&[last])
}

/// The program, and the cycles of a run on an input without zeros. The cost model must agree.
fn run(graph: &Graph, timing: Timing) -> (Program, f64) {
    let config = Config::default();
    let (program, mut inputs) =
        (compile(graph, &config, &PlanOptions::default()).unwrap(), random::inputs(graph, 1));
    let zero = graph[graph.inputs[0]].quantization.zero_byte();
    inputs[0].iter_mut().filter(|value| **value == zero).for_each(|value| *value ^= 1);
    let golden = pecring_golden::run(&program.graph, &inputs);
    let simulator = Simulator::new(&config, Features::default()).unwrap();
    let outcome = simulator.chip(timing, 1, None).unwrap().run(&program, &golden).unwrap();
    assert_eq!(outcome.outputs, pecring_golden::run(graph, &inputs).outputs(graph));
    let [cycles, estimate] =
        [outcome.counts.cycles, program.estimate(Some(&golden.tensors)).cycles].map(|cycles| cycles as f64);
    println!("{cycles} cycles, {estimate} estimated, {} bytes of weights", weight_bytes(&program));
    assert!(
        timing != Timing::Fixed || (estimate / cycles - 1.0).abs() < 0.05,
        "{estimate} for {cycles} cycles"
    );
    (program, cycles)
}

fn weight_bytes(program: &Program) -> u32 {
    let bytes = |body| match body {
        Body::Transfer(transfer) if transfer.to == Space::Weights => transfer.row_bytes,
        _ => 0,
    };
    (0..program.tracked.len()).map(|index| bytes(program.tracked[index].body)).sum()
}

/// How many times faster a network runs once it is pruned.
fn gain(input: Shape, kernel: usize, channels: &[usize], pruning: Pruning) -> f64 {
    let [dense, pruned] = [Pruning::None, pruning]
        .map(|pruning| run(&network(input, kernel, channels, pruning), Timing::Fixed).1);
    dense / pruned
}

#[test]
fn packed_weights_save_bytes_and_the_cycles_of_the_bus() {
    let dense = |pruning| run(&network(Shape::new(1, 1, 256), 1, &[256], pruning), Timing::Fixed);
    let [(plain, plain_cycles), (int4, int4_cycles), (mixed, _), (sparse, _)] =
        [Pruning::None, Pruning::Int4, Pruning::MixedWidths, Pruning::TwoOfFour].map(dense);
    assert_eq!([&plain, &int4].map(weight_bytes), [256 * 256, 256 * 256 / 2]);
    assert!(int4_cycles < 0.65 * plain_cycles);
    assert!(weight_bytes(&mixed) < weight_bytes(&plain) * 9 / 10);
    assert!(weight_bytes(&sparse) < weight_bytes(&plain) * 2 / 3);
}

#[test]
fn zero_blocks_are_skipped() {
    for depth in [1, 16] {
        let gain =
            gain(Shape::new(12, 12, 64), 3, &[64], Pruning::Blocks { filters: 16, depth, share: 0.75 });
        assert!(gain >= 2.0, "{gain}");
    }
}

#[test]
fn filters_are_ordered_so_that_their_zeros_line_up() {
    // The last layer's order is fixed, so it is small.
    let gain = gain(Shape::new(12, 12, 32), 3, &[64, 4], Pruning::Scattered { share: 0.75 });
    assert!(gain >= 2.0, "{gain}");
}

#[test]
fn two_of_four_weights_run_faster() {
    let gain = gain(Shape::new(1, 98, 64), 1, &[256, 64], Pruning::TwoOfFour);
    assert!(gain >= 1.6, "{gain}");
}

/// Several passes, runs that end within a beat, padding, and taps in the window queue before and after indices.
#[test]
fn two_of_four_layers_mix_with_others() {
    let mut net = Builder::new(Arithmetic::TfliteUint8, 2);
    let (input, sparse) = (net.input(Shape::new(9, 10, 44)), |kernel| Filter {
        pruning: Pruning::TwoOfFour,
        ..Filter::same(kernel, 1)
    });
    let first = net.conv(input, 36, sparse(3));
    let beside = net.depthwise(input, 1, Filter::same(3, 1));
    let dense = net.conv(beside, 28, Filter::same(1, 1).with_relu());
    let last = net.conv(dense, 20, sparse(1));
    let graph = net.finish(&[first, last]);
    for timing in [Timing::Fixed, Timing::Random] {
        let (program, _) = run(&graph, timing);
        let is_sparse = |index: usize| matches!(program.tracked[index].body, Body::Compute(compute) if compute.index_rows > 0);
        assert!((0..program.tracked.len()).any(is_sparse));
    }
}
