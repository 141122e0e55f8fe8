//! The tour's own networks. Only outputs are checked, so most layers are outputs too.

use pecring_golden::{Builder, Filter, Pruning};
use pecring_model::{Arithmetic, Clamp, DataType, Graph, Op, Quantization, Shape};
use pecring_spec::Config;

/// Two convolutions with a row and a channel for every core.
pub fn spread(config: &Config) -> Graph {
    let (mut net, cores) = (Builder::new(Arithmetic::Tflite, 2), config.cores as usize);
    let image = net.input(Shape::new(cores + 1, 2, cores + 1));
    let features = net.conv(image, cores + 2, Filter::same(3, 1).with_relu());
    let mixed = net.conv(features, cores + 1, Filter::same(1, 1));
    net.finish(&[mixed])
}

/// A tall residual block with a pool and a strided layer, for the stages of a fused group.
pub fn tall() -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 3);
    let image = net.input(Shape::new(15, 2, 2));
    let features = net.conv(image, 3, Filter::same(3, 1).with_relu());
    let filtered = net.depthwise(features, 1, Filter::same(3, 1));
    let sum = net.binary(Op::Add, features, filtered);
    let pooled = net.max_pool(sum, Filter::same(2, 2));
    let sparse = net.conv(pooled, 2, Filter { stride: [3, 1], ..Filter::valid(1, 1) });
    net.finish(&[pooled, sparse])
}

/// Every element-wise operator. The scales are powers of two, or nearly, so that many results are close to ties.
pub fn element_wise(arithmetic: Arithmetic) -> Graph {
    let (mut net, shape) = (Builder::new(arithmetic, 4), Shape::new(1, 3, 29));
    let inputs =
        [(0.125, -9), (0.5, 21)].map(|(scale, zero)| net.input_with(shape, Quantization::new(scale, zero)));
    let mut ops = vec![
        (Op::Add, 1.0),
        (Op::Sub, 1.0),
        (Op::Mul, 4.0),
        (Op::Prelu, 0.25),
        (Op::Add, 0.61),
        (Op::Sub, 0.53),
    ];
    ops.extend((!arithmetic.is_onnx()).then_some((Op::SquaredDifference, 16.0)));
    let mut outputs = Vec::new();
    for (index, (op, scale)) in ops.into_iter().enumerate() {
        let operands = [inputs[index / 4], inputs[1 - index / 4]];
        outputs.push(net.node(
            op,
            &operands,
            shape,
            Quantization::new(scale, 3 * index as i16 - 8),
            Clamp::NONE,
        ));
    }
    outputs.extend([Op::Max, Op::Min].map(|op| net.binary(op, outputs[0], inputs[1])));
    net.finish(&outputs)
}

/// A convolution for each way in which weights are packed or skipped, and windows that share their columns.
pub fn weight_formats(config: &Config) -> Graph {
    let (mut net, lanes) = (Builder::new(Arithmetic::Tflite, 5), config.lanes as usize);
    let image = net.input(Shape::new(1, 3, 48));
    let blocks = Pruning::Blocks { filters: lanes, depth: 3, share: 0.6 };
    let forms =
        [Pruning::Int4, Pruning::MixedWidths, Pruning::TwoOfFour, blocks].map(|pruning| (pruning, 0.0));
    let convolve = |(pruning, weight_sparsity)| {
        net.conv(image, 2 * lanes, Filter { pruning, weight_sparsity, ..Filter::same(1, 1) })
    };
    let mut outputs: Vec<_> = forms.into_iter().chain([(Pruning::None, 0.8)]).map(convolve).collect();
    let small = net.input(Shape::new(3, 6, lanes + 1));
    outputs.extend(
        [(3, 1), (5, 1), (3, 2)]
            .map(|(kernel, stride)| net.depthwise(small, 1, Filter::same(kernel, stride))),
    );
    net.finish(&outputs)
}

/// Rows of more than a chunk, through each operator of the row unit.
pub fn rows(arithmetic: Arithmetic) -> Graph {
    let mut net = Builder::new(arithmetic, 6);
    let input = net.input_with(Shape::new(1, 4, 11), Quantization::new(0.03, 5));
    let softmax = Op::Softmax { beta: 1.0, steps: 256.0 };
    let mut outputs =
        vec![net.node(softmax, &[input], net.shape(input), Quantization::PROBABILITY, Clamp::NONE)];
    outputs.extend(arithmetic.is_onnx().then(|| net.layer_norm(input)));
    net.finish(&outputs)
}

/// Every operator of the wide unit. The tanh has several values for each entry of its table.
pub fn wide(arithmetic: Arithmetic) -> Graph {
    let (mut net, shape) = (Builder::new(arithmetic, 7), Shape::new(1, 2, 13));
    net.data_type = DataType::Int16;
    let scaled = |scale| Quantization::new(scale, if arithmetic.is_onnx() { 77 } else { 0 });
    let [fine, coarse, other] = [0.013, 0.1, 0.1].map(|scale| net.input_with(shape, scaled(scale)));
    let ops = [
        (Op::Add, [fine, coarse], 0.09),
        (Op::Sub, [fine, coarse], 0.125),
        (Op::Sub, [coarse, fine], 0.2),
        (Op::Mul, [fine, coarse], 27.0),
        (Op::Max, [other, coarse], 0.1),
        (Op::Min, [other, coarse], 0.1),
    ];
    let mut outputs =
        ops.map(|(op, inputs, scale)| net.node(op, &inputs, shape, scaled(scale), Clamp::NONE)).to_vec();
    let sweep = if arithmetic.is_onnx() { fine } else { net.input_with(Shape::new(1, 32, 64), scaled(1.0)) };
    let curve = Op::Sigmoid { tanh: !arithmetic.is_onnx(), step: 1.0 / 6100.0 };
    outputs.push(net.node(curve, &[sweep], net.shape(sweep), Quantization::FRACTION, Clamp::NONE));
    net.finish(&outputs)
}
