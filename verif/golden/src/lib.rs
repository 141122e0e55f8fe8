//! The golden model: what each tensor of a graph must hold, bit for bit.
//!
//! It follows TFLite Micro and ONNX Runtime, and shares no arithmetic with the compiler's back end or
//! the hardware, so that it can catch their mistakes. [`Builder`] and [`random`] make networks to test on.

mod builder;
pub mod cases;
mod conv;
mod elementwise;
mod movement;
mod pool;
mod pruning;
pub mod random;
mod rounding;
mod rows;
mod wide;

pub use builder::{Builder, Filter};
use pecring_model::{Graph, Node, Op, Quantization, Sample, Shape, TensorId};
pub use pruning::Pruning;

/// The products of one node. Only convolutions and matrix products have any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Products {
    pub total: u64,
    /// Those whose activation is its zero point or is padding.
    pub zero_activation: u64,
}

/// Everything that one inference computes.
#[derive(Clone, Debug)]
pub struct Trace {
    /// The bytes of each of the graph's tensors.
    pub tensors: Vec<Vec<i8>>,
    /// For each of the graph's nodes.
    pub products: Vec<Products>,
}

impl Trace {
    pub fn outputs(&self, graph: &Graph) -> Sample {
        graph.outputs.iter().map(|&id| self[id].clone()).collect()
    }
}

impl std::ops::Index<TensorId> for Trace {
    type Output = Vec<i8>;

    fn index(&self, id: TensorId) -> &Vec<i8> {
        &self.tensors[id.0]
    }
}

/// Inferences of a graph that passes [`Graph::check`], each with the state that the one before has left.
pub struct Stream<'a> {
    graph: &'a Graph,
    pasts: Vec<Vec<i8>>,
}

impl<'a> Stream<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, pasts: graph.states.iter().map(|state| state.initial.clone()).collect() }
    }

    /// # Panics
    /// If `inputs` does not hold one vector of the right length for each of the graph's inputs.
    pub fn step(&mut self, inputs: &[Vec<i8>]) -> Trace {
        let graph = self.graph;
        assert_eq!(inputs.len(), graph.inputs.len(), "the number of inputs");
        let mut tensors: Vec<_> =
            graph.tensors.iter().map(|tensor| tensor.constant.clone().unwrap_or_default()).collect();
        for (id, values) in graph.given().zip(inputs.iter().chain(&self.pasts)) {
            assert_eq!(values.len(), graph[id].bytes(), "the length of input {:?}", graph[id].name);
            tensors[id.0].clone_from(values);
        }
        let mut products = Vec::new();
        for node in &graph.nodes {
            let (values, counted) = run_node(graph, node, &tensors);
            tensors[node.output.0] = values;
            products.push(counted);
        }
        for (state, past) in graph.states.iter().zip(&mut self.pasts) {
            let frame = &tensors[state.frame.0];
            past.drain(..frame.len());
            past.extend(frame);
        }
        Trace { tensors, products }
    }
}

/// Runs the first inference of a [`Stream`].
pub fn run(graph: &Graph, inputs: &[Vec<i8>]) -> Trace {
    Stream::new(graph).step(inputs)
}

/// The outputs for each of a stream's samples.
pub fn outputs(graph: &Graph, samples: &[Sample]) -> Vec<Sample> {
    let mut stream = Stream::new(graph);
    samples.iter().map(|inputs| stream.step(inputs).outputs(graph)).collect()
}

/// Says where `outputs`, which came from a simplified copy of `graph`, are not those of the graph itself.
pub fn check_outputs(graph: &Graph, inputs: &[Vec<i8>], outputs: &[Vec<i8>]) -> Result<(), String> {
    check_as_imported(&run(graph, inputs).outputs(graph), outputs)
}

/// The same, given the `expected` outputs of the graph itself.
pub fn check_as_imported(expected: &[Vec<i8>], outputs: &[Vec<i8>]) -> Result<(), String> {
    let differing = (0..expected.len()).find(|&index| outputs.get(index) != Some(&expected[index]));
    differing.map_or(Ok(()), |index| {
        Err(format!(
            "output {index} is not that of the model as imported, so the compiler has simplified it wrongly"
        ))
    })
}

/// A tensor with its values.
#[derive(Clone, Copy)]
struct Image<'a, T = i8> {
    shape: Shape,
    quantization: Quantization,
    values: &'a [T],
}

impl<'a> Image<'a> {
    fn of(graph: &Graph, tensors: &'a [Vec<i8>], id: TensorId) -> Self {
        Self { shape: graph[id].shape, quantization: graph[id].quantization, values: &tensors[id.0] }
    }
}

impl<'a, T: Copy> Image<'a, T> {
    fn at(&self, [y, x, channel]: [usize; 3]) -> T {
        self.values[self.shape.offset(y, x, channel)]
    }

    fn pixel(&self, y: usize, x: usize) -> &'a [T] {
        &self.values[self.shape.offset(y, x, 0)..][..self.shape.channels]
    }

    /// The value less the zero point.
    fn centred(&self, value: T) -> i32
    where
        T: Into<i32>,
    {
        value.into() - i32::from(self.quantization.zero_point)
    }
}

/// The coordinates of a shape, in the order they are stored.
fn positions(shape: Shape) -> impl Iterator<Item = [usize; 3]> {
    pixels(shape).flat_map(move |[y, x]| (0..shape.channels).map(move |channel| [y, x, channel]))
}

fn pixels(shape: Shape) -> impl Iterator<Item = [usize; 2]> {
    (0..shape.height).flat_map(move |y| (0..shape.width).map(move |x| [y, x]))
}

fn run_node(graph: &Graph, node: &Node, tensors: &[Vec<i8>]) -> (Vec<i8>, Products) {
    if graph.is_wide(node) {
        return wide::run_node(graph, node, tensors);
    }
    let inputs: Vec<_> = node.inputs.iter().map(|&id| Image::of(graph, tensors, id)).collect();
    let (input, output, arithmetic) = (inputs[0], &graph[node.output], node.arithmetic);
    let mut products = Products::default();
    let widen = |values: Vec<i8>| values.into_iter().map(i32::from).collect();
    let unclamped: Vec<i32> = match &node.op {
        Op::Conv(conv) => {
            let sums;
            (sums, products) = conv::sums(conv, input, output.shape);
            conv::requantize(arithmetic, conv, input.quantization, output.quantization, sums)
        }
        &Op::MaxPool(window) => pool::max(window, input, output.shape),
        &Op::AveragePool { window, count_padding } => {
            pool::average(arithmetic, window, count_padding, input, output)
        }
        Op::Mean => pool::mean(arithmetic, input, output),
        &Op::MatMul { transposed } => {
            let values;
            (values, products) = conv::matmul(arithmetic, input, inputs[1], transposed, output);
            values
        }
        &Op::Softmax { beta, steps } => rows::softmax(arithmetic, input, beta, steps, output.quantization),
        Op::LayerNorm { gains, offsets, epsilon } => {
            rows::layer_norm(input, gains, offsets, *epsilon, output.quantization)
        }
        Op::Add => elementwise::add(arithmetic, input, inputs[1], output),
        Op::Sub => elementwise::subtract(arithmetic, input, inputs[1], output),
        Op::Mul => elementwise::multiply(arithmetic, input, inputs[1], output),
        Op::Prelu => elementwise::prelu(arithmetic, input, inputs[1], output),
        Op::SquaredDifference => elementwise::squared_difference(input, inputs[1], output),
        Op::Max => widen(elementwise::broadcast(input, inputs[1], output.shape, i8::max)),
        Op::Min => widen(elementwise::broadcast(input, inputs[1], output.shape, i8::min)),
        Op::Table(table) => input.values.iter().map(|&value| table.get(value).into()).collect(),
        op => widen(movement::moved(op, &inputs, output.shape, |value| value as i8)),
    };
    (unclamped.into_iter().map(|value| node.clamp.apply(value)).collect(), products)
}
