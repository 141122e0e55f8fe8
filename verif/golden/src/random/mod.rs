//! Random networks of every operator, and inputs for them.

mod steps;
mod wide;

use crate::Builder;
use pecring_model::{Arithmetic, DataType, Graph, Sample, Tensor};
use proptest::strategy::Strategy;
use rand::prelude::*;
use std::fmt;

/// What one step adds to a random network. A step may need a few nodes to make shapes meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Conv,
    GroupedConv,
    Depthwise,
    Dense,
    /// A product of two tensors.
    MatMul,
    Softmax,
    /// In TFLite, which has none, a softmax.
    LayerNorm,
    MaxPool,
    AveragePool,
    Mean,
    Add,
    Sub,
    Mul,
    /// A maximum, a minimum, a PReLU or, in TFLite, a squared difference.
    OtherBinary,
    /// A convolution, now and then a table, and any of those four, which can be fused into it.
    Residual,
    Table,
    Pad,
    Slice,
    Concat,
    /// Convolutions as the phases of one image, as in a transposed convolution.
    Interleave,
    Resize,
    Reshape,
    Transpose,
    /// A sliding window, or a result that comes back in the next inference.
    State,
    /// A few operators on 16-bit values, between two conversions.
    Wide,
}

impl Kind {
    /// Every kind, the common ones more than once.
    pub const ALL: &[Kind] = {
        use Kind::*;
        &[
            Conv,
            Conv,
            Conv,
            Conv,
            GroupedConv,
            Depthwise,
            Depthwise,
            Dense,
            MatMul,
            Softmax,
            LayerNorm,
            MaxPool,
            AveragePool,
            Mean,
            Add,
            Add,
            Sub,
            Mul,
            OtherBinary,
            Residual,
            Residual,
            Table,
            Pad,
            Slice,
            Concat,
            Interleave,
            Resize,
            Reshape,
            Transpose,
            State,
            Wide,
            Wide,
        ]
    };
}

/// The row that the smallest memories have room for.
pub const LONGEST_ROW: usize = 64;

/// The bounds of a random network.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Channel counts cluster around its multiples.
    pub lanes: usize,
    /// The input has at most this many rows and columns, and no later image grows far beyond it.
    pub size: usize,
    /// The most steps.
    pub steps: usize,
    /// Drawn from evenly.
    pub arithmetics: &'static [Arithmetic],
    /// Drawn from evenly, so a kind may repeat.
    pub kinds: &'static [Kind],
    /// Whether the hardware has them. If not, a convolution takes the place of each.
    pub matrix_products: bool,
    /// Likewise.
    pub int16: bool,
    /// The longest row of a softmax or a normalisation, or 0. A convolution takes the place of a longer one.
    pub longest_row: usize,
}

impl Options {
    /// Up to six steps of any kind, in any arithmetic.
    pub fn new(lanes: usize, size: usize) -> Self {
        Self {
            lanes,
            size,
            steps: 6,
            arithmetics: &Arithmetic::ALL,
            kinds: Kind::ALL,
            matrix_products: true,
            int16: true,
            longest_row: LONGEST_ROW,
        }
    }
}

/// A random network and one sample of inputs. It prints as a listing, without its weights.
#[derive(Clone)]
pub struct Case {
    pub graph: Graph,
    pub inputs: Sample,
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.graph)
    }
}

/// The network that `seed` stands for.
pub fn graph(seed: u64, options: &Options) -> Graph {
    let mut rng = StdRng::seed_from_u64(seed);
    let steps: Vec<u64> = (0..rng.random_range(1..=options.steps)).map(|_| rng.random()).collect();
    build(rng.random(), &steps, options)
}

/// Random networks that shrink to fewer steps, smaller images and fewer channels.
pub fn strategy(options: Options) -> impl Strategy<Value = Case> {
    // A smaller seed is no simpler, so seeds stay as they are.
    let seed = || proptest::num::u64::ANY.no_shrink();
    let steps = proptest::collection::vec(seed(), 1..=options.steps);
    (steps, seed(), 1..=options.size * 16, 1..=options.lanes * 16).prop_map(
        move |(steps, seed, size, lanes)| {
            let graph = build(
                seed,
                &steps,
                &Options { size: size.min(options.size), lanes: lanes.min(options.lanes), ..options },
            );
            Case { inputs: inputs(&graph, seed), graph }
        },
    )
}

/// Each step draws from a seed of its own, so that it survives the removal of another.
fn build(seed: u64, steps: &[u64], options: &Options) -> Graph {
    let arithmetic = options.arithmetics[(seed % options.arithmetics.len() as u64) as usize];
    let mut network = steps::Network::new(Builder::new(arithmetic, seed), *options);
    steps.iter().for_each(|&seed| network.step(seed));
    network.finish()
}

/// One sample for `graph`. The share of zero points in it depends on the seed, from none to nearly all.
pub fn inputs(graph: &Graph, seed: u64) -> Sample {
    let mut rng = StdRng::seed_from_u64(seed);
    let sparsity = *[0.0, 0.1, 0.3, 0.5, 0.7, 0.95].choose(&mut rng).unwrap();
    graph.inputs.iter().map(|&id| values(&mut rng, &graph[id], sparsity)).collect()
}

/// One sample for `graph`, with this share of zero points.
pub fn sparse_inputs(graph: &Graph, seed: u64, sparsity: f64) -> Sample {
    let mut rng = StdRng::seed_from_u64(seed);
    graph.inputs.iter().map(|&id| values(&mut rng, &graph[id], sparsity)).collect()
}

/// Values for `tensor`. Of those that are not its zero point, one in eight is an extreme.
pub(crate) fn values(rng: &mut StdRng, tensor: &Tensor, sparsity: f64) -> Vec<i8> {
    let range = tensor.data_type.range();
    let mut value = || match rng.random_range(0..16) {
        _ if rng.random_bool(sparsity) => tensor.quantization.zero_point,
        0 => range.min,
        1 => range.max,
        _ if tensor.data_type == DataType::Int8 => rng.random::<i8>().into(),
        _ => rng.random(),
    };
    tensor.data_type.store((0..tensor.shape.elements()).map(|_| value()))
}

#[test]
fn a_long_chain_of_products_is_a_valid_network() {
    let options =
        Options { kinds: &[Kind::Mul, Kind::OtherBinary, Kind::Wide], int16: true, ..Options::new(2, 2) };
    let steps = |seed: u64| (0..40).map(|step| 40 * seed + step).collect::<Vec<_>>();
    for seed in 0..50 {
        assert_eq!(build(seed, &steps(seed), &options).check(), Ok(()));
    }
}
