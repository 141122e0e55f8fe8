//! The requantisers' rate and limits. Their values are checked with the other units.

use hdl_gen::Unit;
use pecring_bench::Failure;
use pecring_bench::requantisers::{Layers, Step, feed};
use pecring_compiler::rescale::{self, RescaleError};
use pecring_model::{Arithmetic, Op, Quantization, Shape};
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

/// Halves put every other value on a tie.
#[test]
fn ties_cost_no_cycles() {
    for arithmetic in [Arithmetic::Tflite, Arithmetic::Onnx] {
        for op in [Op::Add, Op::Sub, Op::Mul, Op::SquaredDifference] {
            let (mut layers, shape) = (layers(arithmetic), Shape::new(1, 1, 2000));
            let mut graph = layers.graph(op, &[shape; 2], shape, 1);
            for (tensor, scale) in graph.tensors.iter_mut().zip([1.0, 1.0, 2.0]) {
                tensor.quantization.scale = scale;
            }
            let steps = layers.pairs(&graph).unwrap();
            let combine = steps[0].finish.combine;
            let most = steps.len() as u32 * combine.step_cycles() + combine.latency();
            assert!(run(&steps).unwrap() <= most.into(), "{combine:?}");
        }
    }
}

/// One step of the first input saturates the output, so only its zero point lets the second one show.
#[test]
fn a_huge_input_scale_is_matched() {
    for arithmetic in [Arithmetic::Tflite, Arithmetic::Onnx] {
        for op in [Op::Add, Op::Sub] {
            let (mut layers, shape) = (layers(arithmetic), Shape::new(1, 1, 600));
            let mut graph = layers.graph(op, &[shape; 2], shape, 1);
            graph.tensors[0].quantization = Quantization::new(1e6, 0);
            run(&layers.pairs(&graph).unwrap()).unwrap();
        }
    }
}

#[test]
fn a_multiplier_that_is_off_in_a_low_bit_is_caught() {
    let mut steps = layers(Arithmetic::Tflite).convolution(900, -26..-16, true);
    steps.iter_mut().flat_map(|step| &mut step.values).for_each(|value| value.channel.multiplier ^= 512);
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
        graph.tensors[0].quantization.scale = 1e38;
        let refusal = rescale::elementwise(&layers.config, &graph, &graph.nodes[0], false);
        assert!(matches!(refusal, Err(RescaleError::TooLarge(_))));
    }
}
