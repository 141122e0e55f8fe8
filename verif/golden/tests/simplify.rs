//! `simplify` keeps every output bit, and makes the savings that it is there for.

use pecring_golden::random::{self, Kind, Options};
use pecring_golden::{Builder, Filter, check_outputs, run};
use pecring_model::{
    Arithmetic, Axis, Clamp, Conv, Graph, Op, Quantization, Shape, Table, TensorId, balance_channels,
    simplify,
};
use rand::prelude::*;

/// Simplifies, and compares the outputs on a few inputs.
fn check(graph: &Graph) -> Graph {
    let simplified = simplify(graph);
    assert_eq!(simplified.check(), Ok(()), "\n{graph}\n\n{simplified}");
    for inputs in (0..3).map(|seed| random::inputs(graph, seed)) {
        let outputs = run(&simplified, &inputs).outputs(&simplified);
        assert_eq!(check_outputs(graph, &inputs, &outputs), Ok(()), "\n{graph}\n\n{simplified}");
    }
    simplified
}

fn operators(graph: &Graph) -> Vec<&str> {
    graph.nodes.iter().map(|node| node.op.name()).collect()
}

fn macs(graph: &Graph) -> u64 {
    graph.nodes.iter().map(|node| graph.macs(node)).sum()
}

/// Zeroes filters, saturates biases, cuts off input channels and makes tables into clamps, as real models have them.
fn decay(graph: &mut Graph, rng: &mut StdRng) {
    for node in &mut graph.nodes {
        match &mut node.op {
            Op::Conv(conv) => {
                let (depth, inputs) = (conv.depth(), conv.depth() / conv.window.taps());
                let (dead, unread) = (rng.random_range(0.0..1.0), rng.random_range(0..=inputs));
                for (filter, bias) in conv.weights.chunks_mut(depth).zip(&mut conv.bias) {
                    filter.chunks_mut(inputs).for_each(|tap| tap[..unread / 2].fill(0));
                    match rng.random_range(0..8) {
                        _ if !rng.random_bool(dead) => {}
                        0..4 => filter.fill(0),
                        4 => *bias = (*[i32::MIN + 9, i32::MAX - 9].choose(rng).unwrap()).into(),
                        _ => *bias = depth as i64 * rng.random_range(-20_000..10_000),
                    }
                }
            }
            Op::Table(table) if rng.random() => {
                let low = rng.random();
                *table = Table::from_fn(|x| x.clamp(low, low.saturating_add(90)));
                graph.tensors[node.output.0].quantization = graph.tensors[node.inputs[0].0].quantization;
            }
            _ => {}
        }
    }
}

#[test]
fn random_networks_keep_their_outputs() {
    use Kind::*;
    let moving: &[Kind] =
        &[Pad, Pad, Pad, Slice, Slice, Conv, MaxPool, Table, Reshape, Resize, Concat, Interleave];
    let layered: &[Kind] = &[Conv, Conv, Conv, Depthwise, MaxPool, AveragePool, Add, Mul, Mean, Pad];
    let (mut merged, mut narrowed) = (0, 0);
    for seed in 0..3600 {
        let kinds = [Kind::ALL, moving, layered][seed as usize % 3];
        let original = random::graph(seed, &Options { kinds, steps: 8, ..Options::new(16, 5) });
        let mut graph = original.clone();
        decay(&mut graph, &mut StdRng::seed_from_u64(seed));
        let graph = if graph.check().is_ok() { graph } else { original };
        let simplified = check(&graph);
        merged += usize::from(simplified.nodes.len() < graph.nodes.len());
        narrowed += usize::from(macs(&simplified) < macs(&graph));
    }
    assert!(merged > 500 && narrowed > 200, "only {merged} lost nodes and {narrowed} lost products");
}

#[test]
fn a_wrong_simplification_is_noticed() {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let input = net.input(Shape::new(4, 4, 3));
    let output = net.conv(input, 4, Filter::same(3, 1));
    let graph = net.finish(&[output]);
    let (mut wrong, inputs) = (simplify(&graph), random::inputs(&graph, 0));
    wrong.nodes[0].clamp.min = 0;
    assert!(check_outputs(&graph, &inputs, &run(&wrong, &inputs).outputs(&wrong)).is_err());
}

#[test]
fn chains_and_diamonds_on_one_tensor_become_one_table() {
    for seed in 0..400 {
        let (arithmetic, mut rng) = (Arithmetic::ALL[seed as usize % 4], StdRng::seed_from_u64(seed));
        let mut net = Builder::new(arithmetic, seed);
        let mut results = vec![net.input(Shape::new(1, 1, 256))];
        for _ in 0..3 {
            let last = results[results.len() - 1];
            let other = match rng.random_range(0..3) {
                // A scale in a simple ratio makes ties.
                0 => net.constant(Shape::new(1, 1, 1), net.quantization(last)),
                1 => net.table(results[0], net.quantization(last)),
                _ => *results.choose(&mut rng).unwrap(),
            };
            let op = [Op::Add, Op::Sub, Op::Mul, Op::Max, Op::Min, Op::Prelu, Op::SquaredDifference]
                .choose(&mut rng)
                .unwrap()
                .clone();
            let op = if op == Op::SquaredDifference && arithmetic.is_onnx() { Op::Add } else { op };
            results.push(net.binary(op, last, other));
        }
        let graph = net.finish(&results[3..]);
        let (simplified, every_value) = (simplify(&graph), [Vec::from_iter(i8::MIN..=i8::MAX)]);
        assert_eq!(operators(&simplified), ["Table"]);
        assert_eq!(
            check_outputs(&graph, &every_value, &run(&simplified, &every_value).outputs(&simplified)),
            Ok(())
        );
    }
}

#[test]
fn a_maximum_with_a_product_becomes_a_prelu_unless_a_slope_is_above_one() {
    for (steepest, expected) in [(0.9, &["Prelu"][..]), (3.0, &["Mul", "Max"])] {
        let mut net = Builder::new(Arithmetic::Tflite, 0);
        let input = net.input_with(Shape::new(4, 4, 16), Quantization::new(0.1, 5));
        let slopes = net.constant(Shape::new(1, 1, 16), Quantization::new(steepest / 255.0, -128));
        let product = net.copy(Op::Mul, &[input, slopes], net.shape(input));
        let output = net.binary(Op::Max, product, input);
        assert_eq!(operators(&check(&net.finish(&[output]))), expected);
    }
}

#[test]
fn a_table_moves_up_to_the_layers_unless_another_reads_on_the_way() {
    for (is_shared, last) in [(false, "Concat"), (true, "Table")] {
        let mut net = Builder::new(Arithmetic::Tflite, 0);
        let input = net.input(Shape::new(4, 4, 3));
        let parts = [(); 2].map(|()| net.conv(input, 4, Filter::same(3, 1)));
        let joined = net.concat(&parts, Axis::Channels);
        let output = net.table(joined, Quantization::PROBABILITY);
        let simplified = check(&net.finish(&[output, joined][..1 + usize::from(is_shared)]));
        assert_eq!(operators(&simplified)[4..], [last]);
    }
}

#[test]
fn the_slices_of_a_split_join_as_the_whole() {
    for (order, slices) in [([0, 4], 1), ([4, 0], 2)] {
        let mut net = Builder::new(Arithmetic::Tflite, 0);
        let input = net.input(Shape::new(4, 4, 8));
        let [first, second] = order
            .map(|at| net.copy(Op::Slice { start: [0, 0, at], step: [1; 3] }, &[input], Shape::new(4, 4, 4)));
        let pooled = net.max_pool(second, Filter::same(3, 1));
        let output = net.concat(&[first, second, pooled], Axis::Channels);
        assert_eq!(
            operators(&check(&net.finish(&[output]))).iter().filter(|&&op| op == "Slice").count(),
            slices
        );
    }
}

fn padded(net: &mut Builder, input: TensorId, before: [usize; 3], value: i16) -> TensorId {
    let shape = std::array::from_fn(|axis| net.shape(input).dims()[axis] + 2 * before[axis]);
    net.copy(Op::Pad { before, value }, &[input], shape.into())
}

#[test]
fn padding_with_zeros_folds_through_a_slice_into_a_convolution() {
    for (offset, expected) in [(0, &["Slice", "Conv"][..]), (1, &["Slice", "Pad", "Conv"])] {
        let mut net = Builder::new(Arithmetic::Tflite, 0);
        let input = net.input(Shape::new(8, 8, 3));
        let value = net.quantization(input).zero_point ^ offset;
        let taller = padded(&mut net, input, [1, 0, 0], value);
        let wider = padded(&mut net, taller, [0, 1, 0], value);
        let top = net.copy(Op::Slice { start: [0; 3], step: [1; 3] }, &[wider], Shape::new(5, 10, 3));
        let output = net.conv(top, 4, Filter::valid(3, 1));
        assert_eq!(operators(&check(&net.finish(&[output]))), expected);
    }
}

#[test]
fn tables_that_only_clamp_become_the_layers_activation() {
    let mut net = Builder::new(Arithmetic::Onnx, 0);
    let input = net.input(Shape::new(4, 4, 3));
    let mut tensor = net.conv(input, 4, Filter::same(3, 1));
    for table in [Table::from_fn(|x| x.max(-3)), Table::from_fn(|x| x.min(50))] {
        tensor = net.copy(Op::Table(table), &[tensor], net.shape(tensor));
    }
    let simplified = check(&net.finish(&[tensor]));
    assert_eq!(
        (operators(&simplified), simplified.nodes[0].clamp),
        (vec!["Conv"], Clamp { min: -3, max: 50 })
    );
}

#[test]
fn dead_channels_go_through_a_depthwise_layer_and_a_pool_and_leave_a_multiple_of_sixteen() {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let input = net.input(Shape::new(6, 6, 3));
    let wide = net.conv(input, 64, Filter::same(1, 1).with_relu());
    let filtered = net.depthwise(wide, 1, Filter::same(3, 1));
    let pooled = net.max_pool(filtered, Filter::same(2, 2));
    let output = net.conv(pooled, 5, Filter::same(1, 1));
    let mut graph = net.finish(&[output]);
    let Op::Conv(first) = &mut graph.nodes[0].op else { unreachable!() };
    first.bias[..44].fill(-200_000);
    let channels: Vec<_> = check(&graph).tensors.iter().map(|tensor| tensor.shape.channels).collect();
    assert_eq!(channels, [3, 32, 32, 32, 5]);
}

fn first_conv(graph: &mut Graph) -> &mut Conv {
    let Op::Conv(conv) = &mut graph.nodes[0].op else { panic!("the first node is a convolution") };
    conv
}

#[test]
fn channels_that_are_seldom_zero_go_to_different_pecs() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let image = net.input(Shape::new(6, 6, 3));
    let features = net.conv(image, 16, Filter::same(3, 1).with_relu());
    let output = net.conv(features, 4, Filter::same(1, 1));
    let mut graph = net.finish(&[output]);
    let is_first_pec = |channel: usize| channel.is_multiple_of(4);
    first_conv(&mut graph).bias =
        (0..16).map(|at| if is_first_pec(at) { 1 << 20 } else { -1 << 20 }).collect();

    let mut balanced = graph.clone();
    balance_channels(&mut balanced, |channel| channel % 4);
    let inputs = random::inputs(&graph, 1);
    assert_eq!(check_outputs(&graph, &inputs, &run(&balanced, &inputs).outputs(&balanced)), Ok(()));
    let biases = &first_conv(&mut balanced).bias;
    let active = [0, 1, 2, 3].map(|pec| biases[pec..].iter().step_by(4).filter(|&&bias| bias > 0).count());
    assert_eq!(active, [1; 4]);
}

#[test]
fn the_outputs_of_a_dense_layer_are_sorted_by_the_size_of_their_weights() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let features = net.input(Shape::new(1, 1, 40));
    let hidden = net.dense(features, 32, false);
    let output = net.dense(hidden, 4, false);
    let mut graph = net.finish(&[output]);
    first_conv(&mut graph).weights.chunks_mut(40).step_by(2).for_each(|filter| filter.fill(1));

    let small = first_conv(&mut check(&graph)).weights.iter().take_while(|&&weight| weight == 1).count();
    assert_eq!(small / 40, 16);
}
