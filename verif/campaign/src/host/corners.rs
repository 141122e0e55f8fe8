//! Networks that random ones seldom resemble.

use pecring_compiler::{Order, PlanOptions};
use pecring_golden::{Builder, Filter, random};
use pecring_model::{Arithmetic, Graph, Op, Shape};
use pecring_sim::{Chip, Fault};
use pecring_spec::Config;
use rand::Rng;
use rand::rngs::SmallRng;

use crate::host::expect;
use crate::session::Network;

pub fn compile(
    config: &Config,
    graph: &Graph,
    schedule: Order,
    rng: &mut SmallRng,
) -> Result<Network, Fault> {
    let plan = PlanOptions { schedule, ..PlanOptions::default() };
    Network::new(graph, &random::inputs(graph, rng.random()), config, &plan)
        .map_err(|refusal| Fault::Trace(refusal.to_string()))
}

/// Fused layers that must go on after the last one has all the rows that it needs.
pub fn unfinished_stages(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let mut net = Builder::new(Arithmetic::Tflite, rng.random());
    let input = net.input(Shape::new(30, 6, 3));
    let first = net.conv(input, 3, Filter::same(3, 1));
    let second = net.conv(first, 2, Filter { stride: [4, 1], ..Filter::valid(1, 1) });
    let third = net.conv(second, 2, Filter { stride: [5, 1], ..Filter::valid(1, 1) });
    let schedule = if chip.config.has_sequencer() { Order::DepthFirst } else { Order::Layer };
    compile(&chip.config, &net.finish(&[first, second, third]), schedule, rng)?.run(chip).map(drop)
}

/// A convolution, and a depthwise window of several tasks. The multipliers get each non-zero once.
pub fn products(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let config = chip.config.clone();
    let mut net = Builder::new(Arithmetic::Tflite, rng.random());
    let input = net.input(Shape::new(3, 3, 2 * config.scan_bytes() as usize + 1));
    // With lanes to spare, the compiler would give them other pixels and weights of zero.
    let mixed = net.conv(input, config.lanes as usize + 1, Filter::same(1, 1));
    let wide = net.depthwise(mixed, 1, Filter::same(9, 1));
    let mut graph = net.finish(&[wide]);
    // A zero weight may be skipped too.
    if let Op::Conv(conv) = &mut graph.nodes[0].op {
        conv.weights.iter_mut().filter(|weight| **weight == 0).for_each(|weight| *weight = 1);
    }
    let network = compile(&config, &graph, Order::Layer, rng)?;
    let counted = network.run(chip)?.counts.layers[0].products;
    let products = &network.golden.products[0];
    let skipped = if config.zero_skip { products.zero_activation } else { 0 };
    expect("the count of products", counted, products.total - skipped)
}
