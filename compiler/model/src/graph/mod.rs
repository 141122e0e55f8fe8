//! The graph: images of 8-bit or 16-bit integers joined by a few operators, whatever format they came from.

mod axis;
mod check;
mod listing;
mod op;
mod state;
mod tensor;

pub use op::*;
pub use state::State;
pub use tensor::*;

/// Whose rounding a node follows. A graph holds scales and never multipliers, so that the golden model
/// and the compiler derive their constants independently.
///
/// The runtimes compute a [wide](Graph::is_wide) node of ONNX, or of [`Self::Float64`], in floating point. Here it has
/// TFLite's 31-bit multipliers, and its last rounding is a single one, with ties up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    /// TFLite Micro's int8 reference kernels.
    Tflite,
    /// LiteRT's reference kernels for uint8. They differ from [`Self::Tflite`] in [`Op::AveragePool`],
    /// which divides unsigned values, so that ties round up.
    TfliteUint8,
    /// ONNX Runtime's CPU integer kernels on x86-64.
    Onnx,
    /// ONNX Runtime's kernels for uint8. They differ from [`Self::Onnx`] where values and zero points
    /// enter `f32` arithmetic as they are stored, 128 higher: [`Op::Add`], [`Op::Mul`], [`Op::AveragePool`].
    OnnxUint8,
    /// LiteRT's `FULLY_CONNECTED`, so only for [`Op::Conv`]: the sum is scaled in `f64` and rounded once,
    /// with ties away from zero.
    Float64,
    /// TFLite's kernels that sum in 64 bits, so only for a wide [`Op::Conv`] or [`Op::MatMul`]. The multiplier has 15
    /// bits, and the product is rounded once, with ties up.
    Tflite64,
}

impl Arithmetic {
    /// Those that every operator can follow.
    pub const ALL: [Arithmetic; 4] = [Self::Tflite, Self::TfliteUint8, Self::Onnx, Self::OnnxUint8];

    pub const fn is_onnx(self) -> bool {
        matches!(self, Self::Onnx | Self::OnnxUint8)
    }

    /// What the reference runtime's values and zero points exceed the graph's by.
    pub const fn stored_offset(self) -> i32 {
        match self {
            Self::Tflite | Self::Onnx | Self::Float64 | Self::Tflite64 => 0,
            Self::TfliteUint8 | Self::OnnxUint8 => 128,
        }
    }
}

/// One operator applied to tensors.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The user's name for this layer. It is arbitrary text and need not be unique.
    pub name: String,
    /// The operator's name in the source format, such as `DEPTHWISE_CONV_2D` or `QLinearConv`.
    pub source_op: String,
    pub op: Op,
    pub arithmetic: Arithmetic,
    pub inputs: Vec<TensorId>,
    pub output: TensorId,
    /// Applied last, after the output's zero point. It is [`Clamp::NONE`] unless [`Op::computes`].
    pub clamp: Clamp,
}

/// A network for one sample.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    /// Each is a graph input, a constant, the past of a state, or the output of exactly one node.
    pub tensors: Vec<Tensor>,
    /// In topological order.
    pub nodes: Vec<Node>,
    /// In the model's own order.
    pub inputs: Vec<TensorId>,
    /// In the model's own order. They are distinct and each is a node's output. Nodes may read them too.
    pub outputs: Vec<TensorId>,
    /// With any, the samples are the steps of one stream, and must run in order.
    pub states: Vec<State>,
}

/// The bytes of one inference: a vector for each of a graph's inputs, or for each of its outputs.
pub type Sample = Vec<Vec<i8>>;

impl Graph {
    pub fn add_tensor(&mut self, tensor: Tensor) -> TensorId {
        self.tensors.push(tensor);
        TensorId(self.tensors.len() - 1)
    }

    /// Removes the nodes, tensors and states that no output depends on, and renumbers the rest. Inputs stay.
    pub fn remove_unused(&mut self) {
        let mut used = vec![false; self.tensors.len()];
        self.inputs.iter().chain(&self.outputs).for_each(|id| used[id.0] = true);
        loop {
            for node in self.nodes.iter().rev() {
                if used[node.output.0] {
                    node.inputs.iter().for_each(|id| used[id.0] = true);
                }
            }
            let missed = self.states.iter().filter(|state| used[state.past.0] && !used[state.frame.0]);
            match missed.map(|state| state.frame).collect::<Vec<_>>() {
                frames if frames.is_empty() => break,
                frames => frames.into_iter().for_each(|id| used[id.0] = true),
            }
        }
        self.states.retain(|state| used[state.past.0]);
        self.nodes.retain(|node| used[node.output.0]);

        let mut renumbered = vec![TensorId(0); used.len()];
        for (index, tensor) in std::mem::take(&mut self.tensors).into_iter().enumerate() {
            if used[index] {
                renumbered[index] = self.add_tensor(tensor);
            }
        }
        let operands =
            self.nodes.iter_mut().flat_map(|node| node.inputs.iter_mut().chain([&mut node.output]));
        let states = self.states.iter_mut().flat_map(|state| [&mut state.past, &mut state.frame]);
        operands
            .chain(&mut self.inputs)
            .chain(&mut self.outputs)
            .chain(states)
            .for_each(|id| *id = renumbered[id.0]);
    }

    /// Whether a node reads or writes 16-bit values.
    pub fn is_wide(&self, node: &Node) -> bool {
        [node.inputs[0], node.output].iter().any(|&id| self[id].data_type == DataType::Int16)
    }

    /// The index of the node that writes `tensor`; none for an input or a constant.
    pub fn producer(&self, tensor: TensorId) -> Option<usize> {
        self.nodes.iter().position(|node| node.output == tensor)
    }

    /// The indices of the nodes that read `tensor`.
    pub fn consumers(&self, tensor: TensorId) -> impl Iterator<Item = usize> + '_ {
        (0..self.nodes.len()).filter(move |&index| self.nodes[index].inputs.contains(&tensor))
    }

    /// For each tensor, how often nodes read it, and once more for each output or state that keeps it.
    pub(crate) fn read_counts(&self) -> Vec<usize> {
        let mut reads = vec![0; self.tensors.len()];
        let operands = self.nodes.iter().flat_map(|node| node.inputs.iter().copied());
        operands.chain(self.kept()).for_each(|id| reads[id.0] += 1);
        reads
    }

    /// The products of a convolution, those with padding included, or of two matrices; zero for any other node.
    pub fn macs(&self, node: &Node) -> u64 {
        let output = self[node.output].shape;
        match &node.op {
            Op::Conv(conv) => output.pixels() as u64 * conv.weights.len() as u64,
            Op::MatMul { .. } => output.elements() as u64 * self[node.inputs[0]].shape.channels as u64,
            _ => 0,
        }
    }
}

impl std::ops::Index<TensorId> for Graph {
    type Output = Tensor;

    fn index(&self, id: TensorId) -> &Tensor {
        &self.tensors[id.0]
    }
}

impl std::ops::IndexMut<TensorId> for Graph {
    fn index_mut(&mut self, id: TensorId) -> &mut Tensor {
        &mut self.tensors[id.0]
    }
}
