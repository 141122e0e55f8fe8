//! From a graph to kernels over views of storages. Nothing here depends on where a storage is.

mod convolution;
mod copies;
mod elementwise;
mod matmul;
mod pools;
mod print;
mod rows;
mod state;
mod storage;
mod wide;
mod wide_matmul;

use std::collections::HashSet;
use std::sync::Arc;

use pecring_model::{Clamp, Graph, Node, Op, Table, TensorId, Window};
use pecring_spec::Config;
use pecring_spec::isa::{Operands, Operator};

pub use storage::{Home, Storage, worth_aligning};

use crate::error::CompileError;
use crate::kernel::{Kernel, Weights};
use crate::rescale::{self, RescaleError, Uniform};
use crate::state::StateLayout;
use crate::view::{StorageId, View};

/// Most kernels of one layer.
const MAX_PIECES: usize = 1 << 16;

/// Why a node cannot be lowered.
#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(transparent)]
    Rescale(#[from] RescaleError),
    #[error(
        "it would run as {0} separate pieces, and the limit is {MAX_PIECES}; use a smaller window or a simpler ratio"
    )]
    Pieces(usize),
    #[error("it multiplies two tensors, which this build leaves out; use --set matrix_products=true")]
    NoMatrixProducts,
    #[error("it needs the row unit, which this build leaves out; use --set row_operators=true")]
    NoRowUnit,
    #[error(
        "it works on 16-bit values, which this build leaves out; use --set int16=true, with an even number of lanes \
         and of PECs in a chain, and one requantiser or an even number"
    )]
    NoInt16,
    #[error(
        "its sums of 16-bit values can overflow a lane's 32 bits; split the layer, or quantise it to 8 bits"
    )]
    WideDepth,
    #[error("its rows have {0} values, and the limit is {1}")]
    RowLength(usize, usize),
    #[error("its rows and constants need {kib} KiB on the chip; use --set {key}={kib}")]
    RowMemory { key: &'static str, kib: usize },
}

fn allow_pieces(count: usize) -> Result<(), Problem> {
    if count > MAX_PIECES { Err(Problem::Pieces(count)) } else { Ok(()) }
}

/// The kernels of a node that has work to do.
#[derive(Clone, Debug)]
pub struct LoweredLayer {
    pub node: usize,
    /// What it makes: the node's output, or that of a table fused into it.
    pub tensor: TensorId,
    pub kernels: Vec<Kernel>,
}

impl LoweredLayer {
    /// All that its kernels read and write.
    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.kernels.iter().flat_map(Kernel::views)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Network {
    pub storages: Vec<Storage>,
    /// For each tensor, unless it is never stored.
    pub views: Vec<Option<View>>,
    /// The outputs that are made on chip and copied out last, and their views in the `Output` buffer.
    pub late_outputs: Vec<(TensorId, View)>,
    pub layers: Vec<LoweredLayer>,
    /// The graph's count of nodes.
    pub nodes: usize,
    pub input_bytes: usize,
    pub output_bytes: usize,
    /// What the storages of [`Home::State`] take.
    pub state_bytes: usize,
    pub state: Option<StateLayout>,
}

impl Network {
    pub fn has_row_layers(&self) -> bool {
        self.layers.iter().flat_map(|layer| &layer.kernels).any(Kernel::is_on_rows)
    }
}

impl std::ops::Index<StorageId> for Network {
    type Output = Storage;

    fn index(&self, id: StorageId) -> &Storage {
        &self.storages[id.0]
    }
}

struct Lowering<'a> {
    graph: &'a Graph,
    config: &'a Config,
    /// Tensors whose pixels start on words, if they get a storage of their own.
    aligned: &'a HashSet<TensorId>,
    network: Network,
    /// The index of the node at hand.
    index: usize,
}

impl<'a> Lowering<'a> {
    fn node(&self) -> &'a Node {
        &self.graph.nodes[self.index]
    }

    fn input(&mut self, index: usize) -> View {
        self.view(self.node().inputs[index])
    }

    /// A lanewise kernel that treats all channels alike, with a window of one pixel.
    fn uniform(&self, constants: Uniform, source: View, dest: View) -> Kernel {
        Kernel {
            node: self.index,
            operator: Operator::Sum,
            operands: Operands::Bytes,
            zero: constants.padding,
            window: Window::POINT,
            source,
            spread: 1,
            side: None,
            dest,
            weights: Weights::packed([constants.weight.into()]),
            channels: Arc::new([constants.channel]),
            finish: constants.finish,
            table: None,
            density: 1.0,
            packed_passes: false,
            two_of_four: false,
        }
    }

    fn copy(&self, source: View, dest: View) -> Kernel {
        self.uniform(rescale::identity(Clamp::NONE), source, dest)
    }

    /// Appends a layer that copies a node's result to another `place`.
    fn copy_last(&mut self, tensor: TensorId, place: View) {
        self.index = self.graph.producer(tensor).expect("a node makes each frame and output");
        let source = self.view(tensor);
        let kernels = vec![self.copy(source, place)];
        self.network.layers.push(LoweredLayer { node: self.index, tensor, kernels });
    }

    /// The kernels that make `output` as the node at hand would make its own.
    fn kernels(&mut self, output: TensorId) -> Result<Vec<Kernel>, Problem> {
        if let Some(kernels) = self.rearrangement(output) {
            return Ok(kernels);
        }
        let (source, dest) = (self.input(0), self.view(output));
        match &self.node().op {
            op if self.graph.is_wide(self.node()) && !op.moves() => self.wide(source, dest),
            Op::Conv(conv) => self.convolution(conv, source, dest),
            &Op::MatMul { transposed } => self.matmul(transposed, source, dest),
            Op::MaxPool(window) => self.max_pool(*window, source, dest),
            Op::AveragePool { window, count_padding } => {
                self.average_pool(*window, *count_padding, source, dest)
            }
            Op::Mean => self.mean(source, dest),
            Op::Table(table) => Ok(vec![looked_up(self.copy(source, dest), table)]),
            Op::Resize { rows, columns } => self.resize(rows, columns, source, dest),
            Op::Softmax { .. } | Op::LayerNorm { .. } => self.on_rows(source, dest),
            _ => self.elementwise(dest),
        }
    }
}

fn looked_up(mut kernel: Kernel, table: &Table) -> Kernel {
    (kernel.table, kernel.finish.lookup) = (Some(table.clone()), true);
    kernel
}

pub fn lower(graph: &Graph, config: &Config, aligned: &HashSet<TensorId>) -> Result<Network, CompileError> {
    let mut readers = vec![Vec::new(); graph.tensors.len()];
    for (index, node) in graph.nodes.iter().enumerate() {
        node.inputs.iter().for_each(|input| readers[input.0].push(index));
    }
    let mut lowering = Lowering {
        graph,
        config,
        aligned,
        network: Network { nodes: graph.nodes.len(), ..Network::default() },
        index: 0,
    };
    lowering.place_ports();
    let frame_copies = lowering.place_states();
    lowering.place_joins();
    let mut absorbed = vec![false; graph.nodes.len()];
    for (index, node) in graph.nodes.iter().enumerate() {
        if absorbed[index] {
            continue;
        }
        // A table that alone reads a result is applied as the result leaves the requantiser.
        let table = match readers[node.output.0][..] {
            [reader] if node.op.computes() && !graph.kept().any(|id| id == node.output) => {
                match &graph.nodes[reader].op {
                    Op::Table(table) => Some((reader, table)),
                    _ => None,
                }
            }
            _ => None,
        };
        let tensor = table.map_or(node.output, |(reader, _)| graph.nodes[reader].output);
        lowering.index = index;
        let mut kernels = lowering.kernels(tensor).map_err(|problem| CompileError::layer(node, problem))?;
        if let Some((reader, table)) = table {
            absorbed[reader] = true;
            let storage = lowering.view(tensor).storage;
            let finish = |kernel: Kernel| {
                if kernel.dest.storage == storage { looked_up(kernel, table) } else { kernel }
            };
            kernels = kernels.into_iter().map(finish).collect();
        }
        if !kernels.is_empty() {
            lowering.network.layers.push(LoweredLayer { node: index, tensor, kernels });
        }
    }
    lowering.store_frames(frame_copies);
    for (output, place) in lowering.network.late_outputs.clone() {
        lowering.copy_last(output, place);
    }
    Ok(lowering.network)
}
