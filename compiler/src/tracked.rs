//! What a monitor needs to follow a program: each instruction as it runs, and where its results belong.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use pecring_model::Axis::{self, Height, Width};
use pecring_model::TensorId;
use pecring_spec::isa::Body;

use crate::code::{Code, Work};
use crate::link::{Execution, Image, Linked};
use crate::lower::Network;
use crate::view::View;

/// One execution of a `Compute` or a `Transfer`.
#[derive(Clone, Debug)]
pub struct Tracked {
    /// An index into the description's layers.
    pub layer: usize,
    /// As its unit gets it: in a fused group, moved to its part.
    pub body: Body,
    /// The stage and the part, in a fused group.
    pub part: Option<(u32, u32)>,
    /// None for a transfer, and for a `Compute` of partial sums or other values that no tensor has.
    pub results: Option<Results>,
    /// The products of bytes that stand for one of the model's.
    pub byte_products: u32,
}

/// Where the results of a `Compute` belong in a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Results {
    pub tensor: TensorId,
    /// Of the first result, in bytes from the tensor's start.
    pub offset: usize,
    pub rows: usize,
    pub row_step: usize,
    pub columns: usize,
    pub column_step: usize,
    /// Adjacent bytes at each position, over all blocks.
    pub width: usize,
    /// Those of one block. All positions of a block come before the next block.
    pub lanes: usize,
    /// Those of one result. A block's results at a position come in a row.
    pub piece: usize,
}

impl Results {
    /// The results of one position.
    fn pieces(&self) -> usize {
        self.width / self.lanes * self.lanes.div_ceil(self.piece)
            + (self.width % self.lanes).div_ceil(self.piece)
    }

    pub fn count(&self) -> usize {
        self.pieces() * self.rows * self.columns
    }

    /// The bytes of the tensor that a result holds.
    pub fn values(&self, result: usize) -> Range<usize> {
        let of_block = self.rows * self.columns * self.lanes.div_ceil(self.piece);
        let block = result / of_block * self.lanes..self.width.min((result / of_block + 1) * self.lanes);
        let (pieces, result) = (block.len().div_ceil(self.piece), result % of_block);
        let (position, first) = (result / pieces, block.start + result % pieces * self.piece);
        let start = self.offset
            + position / self.columns * self.row_step
            + position % self.columns * self.column_step;
        start + first..start + block.end.min(first + self.piece)
    }
}

/// A slice of [`Tracked`] that is made when it is first read, since it is several times the size of the code.
#[derive(Clone, Debug)]
pub struct TrackedList {
    pub(crate) network: Arc<Network>,
    pub(crate) linked: Arc<Linked>,
    pub(crate) list: OnceLock<Vec<Tracked>>,
}

impl Deref for TrackedList {
    type Target = [Tracked];

    fn deref(&self) -> &[Tracked] {
        self.list.get_or_init(|| {
            let (code, image) = (&self.linked.code, Image::new(&self.linked));
            let mut made = vec![None; self.network.nodes];
            self.network.layers.iter().for_each(|layer| made[layer.node] = Some(layer.tensor));
            let track = |execution: &Execution| Tracked {
                layer: code.steps[execution.step].node,
                body: image.placed(code, execution),
                part: execution.part,
                byte_products: match &code.steps[execution.step].work {
                    Work::Compute(computation) => {
                        computation.kernel.channel_units().iter().product::<usize>() as u32
                    }
                    _ => 1,
                },
                results: results(execution, code, &self.network, &made),
            };
            self.linked.executions.iter().map(track).collect()
        })
    }
}

impl<'a> IntoIterator for &'a TrackedList {
    type Item = &'a Tracked;
    type IntoIter = std::slice::Iter<'a, Tracked>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// The index in its tensor of the element at `offset` of a storage.
fn index_in(view: &View, offset: usize) -> usize {
    let ([_, columns, channels], offset) = (view.dims, offset - view.offset);
    if view.is_dense() {
        return offset;
    }
    let (row, rest) = (offset / view.strides[Height], offset % view.strides[Height]);
    (row * columns + rest / view.strides[Width]) * channels + rest % view.strides[Width]
}

/// `made` is the tensor that each node's kernels make.
fn results(
    execution: &Execution,
    code: &Code,
    network: &Network,
    made: &[Option<TensorId>],
) -> Option<Results> {
    let Work::Compute(computation) = &code.steps[execution.step].work else { return None };
    let (task, tile) = (computation.task(), execution.tile(code)?);
    let tensor = made[task.kernel.node].filter(|_| task.finishes)?;
    let view = network.views[tensor.0].filter(|view| view.storage == task.kernel.dest.storage)?;
    let outputs = task.kernel.dest.part(&tile).in_bytes();
    let offset = index_in(&view, outputs.offset);
    let step = |axis: Axis| {
        if tile[axis].count > 1 {
            index_in(&view, outputs.offset + outputs.strides[axis]) - offset
        } else {
            0
        }
    };
    let ([rows, columns, width], config) = (outputs.dims, &code.config);
    let [lanes, piece] = match task.kernel.finish.lane_bytes() {
        _ if task.kernel.is_on_rows() => [width, config.chunk_bytes() as usize],
        1 => [config.lanes as usize; 2],
        each => [config.lanes, config.step_lanes()].map(|lanes| (each * lanes) as usize),
    };
    Some(Results {
        tensor,
        offset,
        rows,
        row_step: step(Height),
        columns,
        column_step: step(Width),
        width,
        lanes,
        piece,
    })
}
