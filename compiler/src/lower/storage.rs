//! Gives tensors their storage. Some are made where they are wanted, so that nothing has to copy them.

use std::collections::HashSet;
use std::sync::Arc;

use pecring_model::Axis::Channels;
use pecring_model::{Axis, DataType, Graph, Node, Op, TensorId};
use pecring_spec::Config;

use super::Lowering;
use crate::view::{Dims, Span, StorageId, View, whole};

/// An output that layers read stays on chip until the end, if it takes at most one in so many bytes there.
const LATE_OUTPUT_SHARE: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    /// At this offset of the `Input` buffer.
    Input(usize),
    /// At this offset of the `Output` buffer.
    Output(usize),
    /// At this offset of the `Scratch` buffer, which nothing else reuses, so that it outlives the job.
    State(usize),
    Constant(Arc<[i8]>),
    /// Wherever the plan finds room.
    Free,
}

/// Bytes that one or more tensors are views of.
#[derive(Clone, Debug)]
pub struct Storage {
    pub bytes: usize,
    /// The elements that it holds, less any gaps between pixels.
    pub values: usize,
    pub home: Home,
}

/// Tensors whose pixels might be worth aligning to words: windows read each pixel many times, a read that
/// crosses a word takes two cycles, and the gaps would add at most half.
pub fn worth_aligning(graph: &Graph, config: &Config) -> HashSet<TensorId> {
    let made: HashSet<_> =
        graph.nodes.iter().map(|node| node.output).filter(|id| !graph.outputs.contains(id)).collect();
    let windowed = graph.nodes.iter().filter(|node| node.op.window().is_some_and(|window| window.taps() > 1));
    let has_small_gaps = |&id: &TensorId| {
        let channels = graph[id].shape.channels * graph[id].data_type.bytes();
        (1..=channels / 2).contains(&(channels.next_multiple_of(config.word_bytes() as usize) - channels))
    };
    windowed.map(|node| node.inputs[0]).filter(|id| made.contains(id)).filter(has_small_gaps).collect()
}

impl Lowering<'_> {
    pub fn new_storage(&mut self, data_type: DataType, dims: Dims, home: Home) -> View {
        self.spaced_storage(data_type, dims, dims[Channels], home)
    }

    fn spaced_storage(&mut self, data_type: DataType, dims: Dims, pixel: usize, home: Home) -> View {
        let ([rows, columns, channels], storage) = (dims, StorageId(self.network.storages.len()));
        self.network.storages.push(Storage {
            bytes: rows * columns * pixel * data_type.bytes(),
            values: rows * columns * channels,
            home,
        });
        View { storage, data_type, offset: 0, dims, strides: [columns * pixel, pixel] }
    }

    /// The size of a tensor's view, which counts bytes.
    pub fn dims(&self, id: TensorId) -> Dims {
        let [rows, columns, channels] = self.graph[id].shape.dims();
        [rows, columns, channels * self.graph[id].data_type.bytes()]
    }

    /// A tensor's view. One that has none gets a storage of its own.
    pub fn view(&mut self, id: TensorId) -> View {
        self.network.views[id.0].unwrap_or_else(|| {
            let tensor = &self.graph[id];
            let home = tensor.constant.as_deref().map_or(Home::Free, |values| Home::Constant(values.into()));
            let (dims, word) = (self.dims(id), self.config.word_bytes() as usize);
            let pixel = dims[Channels].next_multiple_of(if self.aligned.contains(&id) { word } else { 1 });
            let view = self.spaced_storage(DataType::Int8, dims, pixel, home);
            *self.network.views[id.0].insert(view)
        })
    }

    /// Places `ports` one after another, and gives the size of their buffer.
    fn place_buffer(&mut self, ports: &[TensorId], home: fn(usize) -> Home) -> usize {
        ports.iter().fold(0, |end, &port| {
            let offset = end.next_multiple_of(self.config.bus_bytes as usize);
            let view = self.new_storage(DataType::Int8, self.dims(port), home(offset));
            self.network.views[port.0] = Some(view);
            offset + self.network[view.storage].bytes
        })
    }

    /// The part of the output that each input of a concatenation or an interleaving fills.
    pub fn joined_parts(&self, output: View) -> Vec<View> {
        match self.node().op {
            Op::Concat(axis) => self.adjacent_parts(axis, output),
            Op::Interleave([rows, columns]) => {
                let [down, across, channels] = whole(output.dims);
                let phase = |index: usize| {
                    [down.dealt(index / columns, rows), across.dealt(index % columns, columns), channels]
                };
                (0..rows * columns).map(|index| output.part(&phase(index))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn adjacent_parts(&self, axis: Axis, output: View) -> Vec<View> {
        let mut start = 0;
        let part = |&input: &TensorId| {
            let count = self.dims(input)[axis];
            start += count;
            output.along(axis, Span::new(start - count, count))
        };
        self.node().inputs.iter().map(part).collect()
    }

    pub fn place_ports(&mut self) {
        let graph = self.graph;
        self.network.views = vec![None; graph.tensors.len()];
        self.network.input_bytes = self.place_buffer(&graph.inputs, Home::Input);
        self.network.output_bytes = self.place_buffer(&graph.outputs, Home::Output);
        // Reading a short output back would wait for external memory twice.
        let most_bytes = self.config.shared_bytes() as usize / LATE_OUTPUT_SHARE;
        for &output in &graph.outputs {
            if graph[output].bytes() <= most_bytes && graph.consumers(output).next().is_some() {
                self.network
                    .late_outputs
                    .extend(self.network.views[output.0].take().map(|view| (output, view)));
            }
        }
    }

    /// Places, from the last node back, whatever can be made where it is wanted.
    pub fn place_joins(&mut self) {
        let graph = self.graph;
        let mut makers = vec![None; graph.tensors.len()];
        graph.nodes.iter().for_each(|node| makers[node.output.0] = Some(node));
        for (index, node) in graph.nodes.iter().enumerate().rev() {
            self.index = index;
            let wanted = match (&node.op, self.network.views[node.output.0]) {
                (Op::Concat(_) | Op::Interleave(_), _) => {
                    let output = self.view(node.output);
                    self.joined_parts(output)
                }
                (Op::Reshape, Some(view)) => Vec::from_iter(view.viewed_as(self.dims(node.inputs[0]))),
                _ => continue,
            };
            for (input, view) in node.inputs.iter().zip(wanted) {
                let can_fill = |maker: &Node| {
                    maker.op != Op::Reshape || view.viewed_as(graph[maker.inputs[0]].shape.dims()).is_some()
                };
                if makers[input.0].is_some_and(can_fill) {
                    self.network.views[input.0].get_or_insert(view);
                }
            }
        }
    }
}
