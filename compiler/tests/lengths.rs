//! Programs that are long for their weights, and layers that are short for the cores.

use pecring_compiler::{Order, PlanOptions, compile};
use pecring_golden::{Builder, Filter};
use pecring_model::{Arithmetic, Axis, Graph, Op, Shape};
use pecring_spec::Config;

/// Two convolutions and a pool on each half of an image, as a network for a small memory is written.
fn in_halves() -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let image = net.input(Shape::new(96, 160, 16));
    let halves = [0, 48].map(|row| {
        let mut half =
            net.copy(Op::Slice { start: [row, 0, 0], step: [1; 3] }, &[image], Shape::new(48, 160, 16));
        for _ in 0..2 {
            let result = net.conv(half, 16, Filter::same(4, 1).with_relu());
            half = net.table(result, net.quantization(image));
        }
        net.max_pool(half, Filter::valid(2, 2))
    });
    let whole = net.concat(&halves, Axis::Height);
    net.finish(&[whole])
}

#[test]
fn layers_between_a_slice_of_rows_and_a_join_are_fused_and_take_few_instructions() {
    let program = compile(&in_halves(), &Config::default(), &PlanOptions::default()).unwrap();
    let mut working =
        program.description.layers.iter().filter(|layer| ["Conv", "MaxPool"].contains(&&*layer.op));
    assert!(working.all(|layer| layer.fused.is_some()));
    let instructions = program.listing().lines().count();
    assert!(instructions < 300, "{instructions} instructions");
}

#[test]
fn a_long_program_takes_larger_tiles() {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let image = net.input(Shape::new(160, 160, 8));
    let result = (0..3).fold(image, |image, _| net.conv(image, 8, Filter::same(3, 1).with_relu()));
    let options = PlanOptions { schedule: Order::Layer, ..PlanOptions::default() };
    let program = compile(&net.finish(&[result]), &Config::default(), &options).unwrap();
    // The fastest tiles take 72,000.
    assert!(program.image.len() < 40_000, "{} bytes", program.image.len());
}

#[test]
fn a_chain_of_short_layers_does_not_wait_for_its_tables() {
    const LAYERS: u64 = 20;
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let mut pair = [net.input(Shape::new(1, 1, 24)); 2];
    pair[1] = net.dense(pair[0], 24, false);
    for _ in 0..LAYERS {
        let sum = net.binary(Op::Add, pair[0], pair[1]);
        pair = [pair[1], net.table(sum, net.quantization(sum))];
    }
    let program = compile(&net.finish(&[pair[1]]), &Config::default(), &PlanOptions::default()).unwrap();
    // A table that is sent for only when the layer before has ended would add 50.
    let each = program.estimate(None).cycles / LAYERS;
    assert!(each < 70, "{each} cycles a layer");
}
