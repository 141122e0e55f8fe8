//! Kernels that the compiler joins or splits, and the stacked dataflow.

use pecring_compiler::{Drive, Listing, PlanOptions, Program, compile};
use pecring_golden::random::{self, Kind, Options};
use pecring_golden::{Builder, Filter};
use pecring_model::{Arithmetic, Op, Shape};
use pecring_spec::{Config, MemoryKind};
use proptest::prelude::*;

use super::{ARITHMETICS, check, configs, depth_first, runs, settings};

fn cycles(program: &Program) -> u64 {
    program.estimate(None).cycles
}

#[test]
fn a_residual_add_joins_the_convolution_that_hides_it_best() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let image = net.input(Shape::new(16, 16, 3));
    let features = net.conv(image, 16, Filter::same(3, 1).with_relu());
    let main = net.conv(features, 32, Filter::same(3, 1));
    let shortcut = net.conv(features, 32, Filter::same(1, 1));
    let sum = net.binary(Op::Sub, shortcut, main);
    let output = net.mean(sum);
    let graph = net.finish(&[output]);
    let [fused, apart] =
        [true, false].map(|key| runs(&graph, &Config { fused_elementwise: key, ..Config::default() }));
    let kernels = fused.print(Listing::Kernels);
    assert!(
        kernels.lines().any(|line| line.contains("Convolve 3x3") && line.contains("then Add")),
        "{kernels}"
    );
    // The operator alone takes 16 * 16 * 32 values on 16 requantisers.
    assert!(cycles(&fused) + 400 < cycles(&apart), "{} against {}", cycles(&fused), cycles(&apart));
}

#[test]
fn a_result_that_something_else_reads_is_stored() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let image = net.input(Shape::new(8, 8, 16));
    let made = net.conv(image, 16, Filter::same(3, 1));
    let outputs = [net.binary(Op::Add, made, image), net.mean(made)];
    assert!(!runs(&net.finish(&outputs), &Config::default()).print(Listing::Kernels).contains("then Add"));
}

#[test]
fn short_rows_of_taps_are_gathered_once_for_all_blocks() {
    for (arithmetic, kernel, stride) in [(0, [10, 4], [2, 2]), (1, [11, 3], [3, 1]), (1, [12, 2], [4, 3])] {
        let mut net = Builder::new(ARITHMETICS[arithmetic], 1);
        let spectrum = net.input(Shape::new(61, 13, 1));
        let features = net.conv(spectrum, 128, Filter { kernel, stride, ..Filter::same(1, 1) });
        let output = net.mean(features);
        let kernels = runs(&net.finish(&[output]), &Config::default()).print(Listing::Kernels);
        assert_eq!(kernels.matches("Convolve").count(), 2, "{kernels}");
    }
}

#[test]
fn a_deep_dense_layer_with_few_outputs_stacks_its_weights() {
    for (arithmetic, rows, outputs) in [(0, 25, 4), (1, 31, 2), (0, 90, 5), (1, 40, 3)] {
        let mut net = Builder::new(ARITHMETICS[arithmetic], 1);
        let image = net.input(Shape::new(rows, 21, 1));
        let features = net.conv(image, 8, Filter::same(3, 1).with_relu());
        let classes = net.dense(features, outputs, false);
        let graph = net.finish(&[classes]);
        for preset in ["mac256", "ring256"] {
            let schedule = runs(&graph, &Config::preset(preset).unwrap()).print(Listing::Schedule);
            assert!(schedule.contains("stacks of"), "{outputs} outputs on {preset}: {schedule}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, ..settings() })]

    #[test]
    fn fused_operators_and_dense_layers_run_on_any_build(
        config in configs(&[0, 8, 64]).no_shrink(),
        case in random::strategy(Options {
            arithmetics: ARITHMETICS,
            kinds: &[Kind::Residual, Kind::Residual, Kind::Table, Kind::Reshape, Kind::Dense, Kind::State, Kind::Concat],
            ..Options::new(8, 20)
        }),
    ) {
        check(&case.graph, &case.inputs, &config, &PlanOptions::default());
    }
}

#[test]
fn a_depthwise_layer_with_few_channels_walks_down_its_columns() {
    let tall = Filter { kernel: [5, 2], stride: [2, 1], ..Filter::same(1, 1) };
    for (arithmetic, channels, filter) in
        [(0, 8, Filter::same(3, 1)), (1, 3, Filter::valid(3, 1)), (1, 4, tall)]
    {
        let mut net = Builder::new(ARITHMETICS[arithmetic], 1);
        let image = net.input(Shape::new(70, 45, 1));
        let features = net.conv(image, channels, Filter::same(1, 1));
        let filtered = net.depthwise(features, 1, filter);
        let output = net.max_pool(filtered, Filter::valid(4, 4));
        let schedule = runs(&net.finish(&[output]), &Config::default()).print(Listing::Schedule);
        let transposed = format!("Int8 by {channels}x{}", 45 * channels);
        assert!(schedule.contains(&transposed), "{channels} channels: {schedule}");
    }
}

#[test]
fn a_strided_convolution_with_a_fused_operator_is_right_in_any_order() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let (image, other) = (net.input(Shape::new(24, 8, 9)), net.input(Shape::new(12, 4, 16)));
    let features = net.conv(image, 16, Filter::same(1, 1));
    let halved = net.conv(features, 16, Filter::same(3, 2));
    let sum = net.binary(Op::Add, halved, other);
    let graph = net.finish(&[sum]);
    let program = check(&graph, &random::inputs(&graph, 1), &Config::default(), &depth_first(Drive::Auto));
    assert!(program.print(Listing::Kernels).contains("then Add"));
}

#[test]
fn a_dilated_depthwise_layer_runs_as_plain_ones() {
    for (arithmetic, dilation, filter) in
        [(0, [2, 2], Filter::same(3, 1)), (1, [1, 3], Filter::same(3, 1)), (0, [3, 2], Filter::valid(3, 1))]
    {
        let mut net = Builder::new(ARITHMETICS[arithmetic], 1);
        let image = net.input(Shape::new(33, 35, 64));
        let filtered = net.depthwise(image, 1, Filter { dilation, ..filter });
        let kernels = runs(&net.finish(&[filtered]), &Config::default()).print(Listing::Kernels);
        assert_eq!(kernels.matches("Depthwise").count(), dilation[0] * dilation[1], "{kernels}");
    }
}

#[test]
fn a_convolution_that_would_reload_its_weights_from_flash_stays_apart() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let (wide, shortcut) = (net.input(Shape::new(14, 14, 576)), net.input(Shape::new(14, 14, 96)));
    let narrow = net.conv(wide, 96, Filter::same(1, 1));
    let sum = net.binary(Op::Add, narrow, shortcut);
    let graph = net.finish(&[sum]);
    let is_fused = [MemoryKind::Sram, MemoryKind::Flash].map(|kind| {
        let options = PlanOptions { memory: kind.into(), ..PlanOptions::default() };
        compile(&graph, &Config::default(), &options).unwrap().print(Listing::Kernels).contains("then Add")
    });
    assert_eq!(is_fused, [true, false]);
}
