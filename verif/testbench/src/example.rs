//! A network small enough for a slow simulator.

use pecring_golden::{Builder, Filter};
use pecring_model::{Arithmetic, Clamp, Conv, Graph, Op, Quantization, Shape, TensorId, Window};
use pecring_spec::Config;

/// A convolution, a depthwise layer, an addition, a pool, a table and a fully connected layer. Its channel
/// counts are odd, so lanes and words are left partly empty.
pub fn example() -> Graph {
    let mut net = Builder::new(Arithmetic::ALL[0], 1);
    let (_, scores) = layers(&mut net);
    net.finish(&[scores])
}

/// The example, with an output for each rounding that the build has, in which many values are ties.
pub fn example_with_ties(config: &Config) -> Graph {
    let mut net = Builder::new(Arithmetic::ALL[0], 1);
    let (image, scores) = layers(&mut net);
    let mut outputs = vec![scores];
    for arithmetic in [Arithmetic::Tflite].into_iter().chain(config.onnx_rounding.then_some(Arithmetic::Onnx))
    {
        net.arithmetic = arithmetic;
        outputs.push(ties(&mut net, image));
    }
    net.finish(&outputs)
}

/// Halves the first and last channel of the image, and takes a quarter of the second.
fn ties(net: &mut Builder, image: TensorId) -> TensorId {
    let conv = Conv {
        window: Window { kernel: [1; 2], stride: [1; 2], dilation: [1; 2], padding: [0; 2] },
        groups: 1,
        weights: vec![1, 0, 0, 0, 1, 0, 0, 0, -1],
        bias: vec![0; 3],
        weight_scales: vec![0.5, 0.25, 0.5],
        bias_fraction_bits: 0,
    };
    let output = Quantization { zero_point: 0, ..net.quantization(image) };
    net.node(Op::Conv(conv), &[image], net.shape(image), output, Clamp::NONE)
}

/// Gives the input and the output.
fn layers(net: &mut Builder) -> (TensorId, TensorId) {
    let image = net.input(Shape::new(4, 4, 3));
    let features = net.conv(image, 5, Filter::same(3, 1).with_relu());
    let filtered = net.depthwise(features, 1, Filter::same(3, 1));
    let sum = net.binary(Op::Add, features, filtered);
    let pooled = net.max_pool(sum, Filter::valid(2, 2));
    let mapped = net.table(pooled, net.quantization(pooled));
    (image, net.dense(mapped, 7, false))
}
