//! The requantisers' rate and limits. Their values are checked with the other units.

use hdl_gen::Unit;
use pecring_bench::Failure;
use pecring_bench::requantisers::{Layers, Step, feed};
use pecring_compiler::rescale::{self, RescaleError};
use pecring_model::{Arithmetic, Op, Shape};
use pecring_spec::Config;

fn layers(arithmetic: Arithmetic) -> Layers {
    Layers::new(&Config::default(), arithmetic, 1)
}

fn run(steps: &[Step]) -> Result<u64, Failure> {
    let mut builds = verif::units::builds().into_iter();
    let (name, _, config) =
        builds.find(|build| build.1 == Unit::Requantisers && build.2 == Config::default()).unwrap();
    feed(&mut verif::bench(&name, 1), &config, steps, 1, 0.0)
}

/// No reciprocal of 31 bits gets all of these ties right.
#[test]
fn onnx_subtraction_matches_a_true_division() {
    for seed in 0..16 {
        let (mut layers, shape) =
            (Layers::new(&Config::default(), Arithmetic::Onnx, seed), Shape::new(1, 1, 2000));
        let mut graph = layers.graph(Op::Sub, &[shape; 2], shape, 1);
        for (tensor, scale) in graph.tensors.iter_mut().zip([0.02, 1.0 / 128.0, 0.03]) {
            tensor.quantization.scale = scale;
        }
        run(&layers.pairs(&graph).unwrap()).unwrap();
    }
}

#[test]
fn ordinary_sums_seldom_stall() {
    for arithmetic in [Arithmetic::Tflite, Arithmetic::Onnx] {
        let mut layers = layers(arithmetic);
        layers.mantissa = None;
        let steps: Vec<_> = (0..20).flat_map(|_| layers.convolution(2000, -12..-7, false)).collect();
        let cycles = run(&steps).unwrap();
        assert!(cycles * 100 < steps.len() as u64 * 104, "{} steps took {cycles} cycles", steps.len());
    }
}

#[test]
fn a_multiplier_that_is_off_in_a_low_bit_is_caught() {
    let mut steps = layers(Arithmetic::Tflite).convolution(900, -26..-16, true);
    steps.iter_mut().flat_map(|step| &mut step.values).for_each(|value| value.channel.multiplier ^= 64);
    assert!(run(&steps).is_err());
}

#[test]
fn what_the_hardware_cannot_do_is_refused() {
    let tflite_only = Config { onnx_rounding: false, ..Config::default() };
    let refusal = Layers::new(&tflite_only, Arithmetic::Onnx, 1).elementwise(Op::Add, 1, 1).unwrap_err();
    assert!(refusal.to_string().contains("onnx_rounding=true"));
    for arithmetic in Arithmetic::ALL {
        let mut layers = layers(arithmetic);
        let mut graph = layers.graph(Op::Add, &[Shape::new(1, 1, 1); 2], Shape::new(1, 1, 1), 1);
        graph.tensors[0].quantization.scale = 1e30;
        let refusal = rescale::elementwise(&layers.config, &graph, &graph.nodes[0], false);
        assert!(matches!(refusal, Err(RescaleError::TooLarge(_))));
    }
}
