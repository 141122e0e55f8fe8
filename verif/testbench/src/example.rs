//! A network small enough for a slow simulator.

use pecring_golden::{Builder, Layer};
use pecring_model::{Arithmetic, Graph, Op, Shape};

/// A convolution, a depthwise layer, an addition, a pool, a table and a fully connected layer. Its channel
/// counts are odd, so lanes and words are left partly empty.
pub fn example() -> Graph {
    let mut net = Builder::new(Arithmetic::ALL[0], 1);
    let image = net.input(Shape::new(4, 4, 3));
    let features = net.conv(image, 5, Layer::same(3, 1).with_relu());
    let filtered = net.depthwise(features, 1, Layer::same(3, 1));
    let sum = net.binary(Op::Add, features, filtered);
    let pooled = net.max_pool(sum, Layer::valid(2, 2));
    let mapped = net.table(pooled, net.quantization(pooled));
    let scores = net.dense(mapped, 7, false);
    net.finish(&[scores])
}
