//! Test networks: the caller gives the structure, and the builder makes up weights and scales.
//!
//! It runs a few probe inputs through the network as it grows, and picks each scale so that the
//! outputs use the int8 range. Outputs that saturated or vanished would hide faults before them.

mod filter;
mod layers;

use crate::{random, run_node};
pub use filter::Filter;
use pecring_model::*;
use rand::prelude::*;

const PROBES: usize = 4;

/// Builds a graph node by node. Its methods panic on a structure that makes no sense.
///
/// ```
/// use pecring_golden::{Builder, Filter, random, run};
/// use pecring_model::{Arithmetic, Op, Shape};
///
/// let mut net = Builder::new(Arithmetic::Tflite, 1);
/// let image = net.input(Shape::new(8, 8, 3));
/// let features = net.conv(image, 16, Filter::same(3, 1).with_relu());
/// let filtered = net.depthwise(features, 1, Filter::same(3, 1));
/// let residual = net.binary(Op::Add, features, filtered);
/// let scores = net.dense(residual, 10, false);
/// let graph = net.finish(&[scores]);
/// assert_eq!(run(&graph, &random::inputs(&graph, 1))[scores].len(), 10);
/// ```
pub struct Builder {
    /// What the next node follows.
    pub arithmetic: Arithmetic,
    /// The type of the next input or constant, and of what the next node computes.
    pub data_type: DataType,
    pub(crate) graph: Graph,
    pub(crate) rng: StdRng,
    /// For each probe, the values of every tensor so far.
    pub(crate) probes: [Vec<Vec<i8>>; PROBES],
}

impl Builder {
    pub fn new(arithmetic: Arithmetic, seed: u64) -> Self {
        Self {
            arithmetic,
            data_type: DataType::Int8,
            graph: Graph::default(),
            rng: StdRng::seed_from_u64(seed),
            probes: Default::default(),
        }
    }

    pub fn shape(&self, tensor: TensorId) -> Shape {
        self.graph[tensor].shape
    }

    pub fn quantization(&self, tensor: TensorId) -> Quantization {
        self.graph[tensor].quantization
    }

    pub fn finish(mut self, outputs: &[TensorId]) -> Graph {
        self.graph.outputs = outputs.to_vec();
        if let Err(reason) = self.graph.check() {
            panic!("invalid test network: {reason}\n{}", self.graph);
        }
        self.graph
    }

    pub fn input(&mut self, shape: Shape) -> TensorId {
        let quantization = self.any_quantization();
        self.input_with(shape, quantization)
    }

    pub fn input_with(&mut self, shape: Shape, quantization: Quantization) -> TensorId {
        let id = self.tensor(shape, quantization, None);
        self.graph.inputs.push(id);
        for probe in &mut self.probes {
            probe.push(random::values(&mut self.rng, &self.graph[id], 0.3));
        }
        id
    }

    /// A state with random first values. [`Self::keep`] must give it its frame.
    pub fn state(&mut self, shape: Shape, quantization: Quantization) -> TensorId {
        let past = self.input_with(shape, quantization);
        self.graph.inputs.pop();
        let initial = random::values(&mut self.rng, &self.graph[past], 0.3);
        self.graph.states.push(State { past, frame: past, initial });
        past
    }

    /// Makes `next` what the state `past` holds at the next inference.
    pub fn keep(&mut self, past: TensorId, next: TensorId) {
        let next = self.matched(next, self.quantization(past));
        let frame = self.copy(Op::Reshape, &[next], self.shape(past));
        self.graph.states.iter_mut().filter(|state| state.past == past).for_each(|state| state.frame = frame);
    }

    /// `input` after the `length` positions of `axis` that came before it, as streaming models write that.
    pub fn sliding_window(&mut self, input: TensorId, axis: Axis, length: usize) -> TensorId {
        let (mut dims, mut start) = (self.shape(input).dims(), [0; 3]);
        start[axis] = std::mem::replace(&mut dims[axis], length);
        let past = self.state(dims.into(), self.quantization(input));
        let window = self.concat(&[past, input], axis);
        let next = self.copy(Op::Slice { start, step: [1; 3] }, &[window], dims.into());
        self.keep(past, next);
        window
    }

    /// A constant of random values.
    pub fn constant(&mut self, shape: Shape, quantization: Quantization) -> TensorId {
        let values: Vec<i8> =
            (0..shape.elements() * self.data_type.bytes()).map(|_| self.rng.random()).collect();
        self.probes.iter_mut().for_each(|probe| probe.push(values.clone()));
        self.tensor(shape, quantization, Some(values))
    }

    /// Any node, exactly as given.
    pub fn node(
        &mut self,
        op: Op,
        inputs: &[TensorId],
        shape: Shape,
        output: Quantization,
        clamp: Clamp,
    ) -> TensorId {
        let output = self.tensor(shape, output, None);
        let (name, source_op) = (self.graph[output].name.clone(), op.name().to_owned());
        let node =
            Node { name, source_op, op, arithmetic: self.arithmetic, inputs: inputs.to_vec(), output, clamp };
        for probe in &mut self.probes {
            probe.push(run_node(&self.graph, &node, probe).0);
        }
        self.graph.nodes.push(node);
        output
    }

    /// A node whose output keeps its first input's quantisation: a pad, slice, resize and so on.
    pub fn copy(&mut self, op: Op, inputs: &[TensorId], shape: Shape) -> TensorId {
        self.node(op, inputs, shape, self.quantization(inputs[0]), Clamp::NONE)
    }

    /// A random permutation of the int8 values, so that every wrong input or entry shows.
    pub fn table(&mut self, input: TensorId, output: Quantization) -> TensorId {
        let mut table = Table::from_fn(|x| x);
        table.0.shuffle(&mut self.rng);
        self.node(Op::Table(table), &[input], self.shape(input), output, Clamp::NONE)
    }

    /// Inputs whose quantisation is not the first one's go through a table.
    pub fn concat(&mut self, inputs: &[TensorId], axis: Axis) -> TensorId {
        let common = self.quantization(inputs[0]);
        let inputs: Vec<_> = inputs.iter().map(|&id| self.matched(id, common)).collect();
        let mut dims = self.shape(inputs[0]).dims();
        dims[axis as usize] = inputs.iter().map(|&id| self.shape(id).dims()[axis as usize]).sum();
        self.copy(Op::Concat(axis), &inputs, dims.into())
    }

    pub(crate) fn matched(&mut self, tensor: TensorId, common: Quantization) -> TensorId {
        if self.quantization(tensor) == common { tensor } else { self.table(tensor, common) }
    }

    pub(crate) fn any_quantization(&mut self) -> Quantization {
        let zero_point =
            *[i8::MIN, i8::MAX, 0, self.rng.random(), self.rng.random()].choose(&mut self.rng).unwrap();
        Quantization::new(self.rng.random_range(0.01..0.1), zero_point.into())
    }

    fn tensor(&mut self, shape: Shape, quantization: Quantization, constant: Option<Vec<i8>>) -> TensorId {
        let name = format!("t{}", self.graph.tensors.len());
        self.graph.add_tensor(Tensor {
            constant,
            data_type: self.data_type,
            ..Tensor::new(name, shape, quantization)
        })
    }
}
