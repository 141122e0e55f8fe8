//! The random networks are worth running: valid, varied, and sensitive to their inputs.

use pecring_golden::{Builder, Filter, Products, random, run};
use pecring_model::{Arithmetic, Graph, Shape};
use std::collections::HashSet;

fn graphs() -> impl Iterator<Item = Graph> {
    let options = |lanes| random::Options { int16: false, ..random::Options::new(lanes, 9) };
    (0..600).map(move |seed| random::graph(seed, &options([1, 2, 8, 16][seed as usize % 4])))
}

#[test]
fn every_operator_appears_in_every_arithmetic() {
    let pairs = |graph: Graph| graph.nodes.into_iter().map(|node| (node.arithmetic, node.op.name()));
    // Only TFLite's two have a squared difference, and only ONNX's a layer normalisation.
    assert_eq!(graphs().flat_map(pairs).collect::<HashSet<_>>().len(), 20 * Arithmetic::ALL.len() + 4);
}

#[test]
fn outputs_neither_saturate_nor_vanish() {
    let (mut values, mut saturated, mut changed) = (0, 0, 0);
    for (seed, graph) in (0..).zip(graphs()) {
        let [first, second] = [seed, !seed].map(|seed| run(&graph, &random::inputs(&graph, seed)));
        for &output in &graph.outputs {
            let zero = graph[output].quantization.zero_byte();
            values += first[output].len();
            saturated +=
                first[output].iter().filter(|&&x| x != zero && [i8::MIN, i8::MAX].contains(&x)).count();
            changed += first[output].iter().zip(&second[output]).filter(|(a, b)| a != b).count();
        }
    }
    assert!(saturated * 10 < values, "{saturated} of {values} values saturate");
    assert!(changed * 2 > values, "only {changed} of {values} values depend on the input");
}

#[test]
fn wide_outputs_neither_saturate_nor_vanish() {
    let options = random::Options { kinds: &[random::Kind::Wide], steps: 1, ..random::Options::new(8, 7) };
    let (mut values, mut operators) = (Vec::new(), HashSet::new());
    for (seed, graph) in (0..300).map(|seed| (seed, random::graph(seed, &options))) {
        let trace = run(&graph, &random::inputs(&graph, seed));
        let wide = graph.outputs.iter().filter(|&&id| graph[id].data_type == pecring_model::DataType::Int16);
        values.extend(wide.flat_map(|&id| graph[id].data_type.load(&trace[id])));
        operators.extend(graph.nodes.iter().map(|node| node.op.name()));
    }
    let share =
        |test: fn(u16) -> bool| values.iter().filter(|x| test(x.unsigned_abs())).count() * 100 / values.len();
    assert!((1..25).contains(&share(|size| size >= 32767)), "{}% saturate", share(|size| size >= 32767));
    assert!(share(|size| (256..32767).contains(&size)) > 40, "most values are small");
    assert_eq!(operators.len(), 18, "{operators:?}");
}

#[test]
fn padding_and_zero_points_count_as_zero_activations() {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let input = net.input(Shape::new(2, 2, 1));
    let zero = net.quantization(input).zero_byte();
    let output = net.conv(input, 5, Filter::same(3, 1));
    let trace = run(&net.finish(&[output]), &[vec![zero, zero, zero, !zero]]);
    // Each of the four windows meets the one non-zero value once.
    assert_eq!(trace.products, [Products { total: 4 * 9 * 5, zero_activation: 4 * 8 * 5 }]);
}
