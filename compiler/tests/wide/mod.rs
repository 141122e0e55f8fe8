//! Programs that work on 16-bit values.

use pecring_compiler::{PlanOptions, compile};
use pecring_golden::Builder;
use pecring_golden::random::{self, Kind, Options};
use pecring_model::{Arithmetic, Clamp, Conv, DataType, Graph, Op, Quantization, Shape, Window};
use pecring_spec::Config;
use proptest::prelude::*;

use super::{ARITHMETICS, check, configs, settings};

/// The nearest build that runs them.
fn even(config: Config) -> Config {
    let [lanes, pecs_per_chain] =
        [config.lanes, config.pecs_per_chain].map(|count| count.next_multiple_of(2));
    let requantisers = if config.requantisers == 3 { 6 } else { config.requantisers };
    Config { lanes, pecs_per_chain, requantisers, channel_rows: 64, ..config }.checked().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: settings().cases / 2, ..settings() })]

    #[test]
    fn any_network_runs_on_any_even_build(
        config in configs(&[0, 8, 64]).prop_map(even).no_shrink(),
        case in random::strategy(Options {
            arithmetics: ARITHMETICS,
            kinds: &[Kind::Wide, Kind::Wide, Kind::Wide, Kind::Conv],
            steps: 2,
            ..Options::new(10, 10)
        }),
    ) {
        check(&case.graph, &case.inputs, &config, &PlanOptions::default());
    }
}

/// A fully connected layer whose two outputs have the most extreme weights.
fn dense(depth: usize, weights: [i16; 2]) -> Graph {
    let (mut net, unit) = (Builder::new(Arithmetic::Tflite64, 0), Quantization::new(1.0, 0));
    net.data_type = DataType::Int16;
    let input = net.input_with(Shape::new(1, 1, depth), unit);
    let conv = Conv {
        window: Window::POINT,
        groups: 1,
        weights: weights.iter().flat_map(|&weight| vec![weight; depth]).collect(),
        bias: vec![1 << 20, -1 << 20],
        weight_scales: vec![0.7 / f32::from(weights[1]) / depth as f32; 2],
        bias_fraction_bits: 0,
    };
    let output = net.node(Op::Conv(conv), &[input], Shape::new(1, 1, 2), unit, Clamp::NONE);
    net.finish(&[output])
}

#[test]
fn sums_are_exact_on_both_sides_of_32_bits() {
    for (depth, weights) in
        [(511, [-128, 127]), (512, [-128, 127]), (3000, [-128, 127]), (500, [i16::MIN, i16::MAX])]
    {
        for extreme in [i16::MIN, i16::MAX] {
            let inputs = vec![DataType::Int16.store(vec![extreme; depth])];
            check(&dense(depth, weights), &inputs, &Config::default(), &PlanOptions::default());
        }
    }
}

/// Two tensors' product over `depth`, with these zero points.
fn product(depth: usize, zero_points: [i16; 2]) -> Graph {
    let mut net = Builder::new(Arithmetic::Onnx, 0);
    net.data_type = DataType::Int16;
    let [first, second] = [(2, depth, 0), (depth, 3, 1)].map(|(rows, columns, index)| {
        net.input_with(Shape::new(1, rows, columns), Quantization::new(1.0, zero_points[index]))
    });
    let (op, to) = (Op::MatMul { transposed: false }, Quantization::new(140_000.0 * depth as f32, 0));
    let output = net.node(op, &[first, second], Shape::new(1, 2, 3), to, Clamp::NONE);
    net.finish(&[output])
}

#[test]
fn a_product_of_two_tensors_is_exact_at_the_extremes() {
    let ends = [i16::MIN, i16::MAX];
    for (depth, zero_points) in [(255, [0, 0]), (80, ends), (80, [i16::MAX, i16::MIN]), (80, [-32767, 128])] {
        for extremes in ends.into_iter().flat_map(|first| ends.map(|second| [(first, 2), (second, 3)])) {
            let inputs = extremes.map(|(value, count)| DataType::Int16.store(vec![value; count * depth]));
            check(&product(depth, zero_points), &inputs.into(), &Config::default(), &PlanOptions::default());
        }
    }
}

#[test]
fn a_refusal_names_the_key_or_the_overflow() {
    let refusal =
        |graph, config| compile(&graph, &config, &PlanOptions::default()).err().unwrap().to_string();
    assert!(refusal(dense(4, [1, 1]), Config::preset("mac64").unwrap()).contains("int16=true"));
    assert!(
        refusal(dense(4, [1, 1]), Config { lanes: 15, ..Config::default() }).contains("even number of lanes")
    );
    assert!(refusal(dense(600, [i16::MIN, i16::MAX]), Config::default()).contains("overflow"));
    assert!(refusal(product(256, [0, 0]), Config::default()).contains("overflow"));
}
