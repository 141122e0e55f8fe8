//! A kernel: one loop nest that an engine can walk, before it is placed or cut.

use std::fmt;
use std::sync::Arc;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_model::{Clamp, Table, Window};
use pecring_spec::Config;
use pecring_spec::isa::{INDICES_PER_BYTE, Operands, Operator, SPARSE_KEPT, Side};
use pecring_spec::requant::{Channel, Finish};
use pecring_spec::wide::WideOp;

use crate::rescale;
use crate::view::{Bounds, Dims, Size, Span, Tile, View, tile_counts, volume, whole};
pub use crate::weights::{Matrix, Weights};

#[derive(Clone, Debug)]
pub struct Kernel {
    /// The graph node that it is charged to.
    pub node: usize,
    pub operator: Operator,
    pub operands: Operands,
    /// The value of padding.
    pub zero: i8,
    pub window: Window,
    pub source: View,
    /// Lanewise only: adjacent source pixels that one output pixel spans.
    pub spread: usize,
    /// The second operand of an element-wise operator, which may be fused into a convolution. It has the size of `dest` or one channel.
    pub side: Option<(Side, View)>,
    pub dest: View,
    pub weights: Weights,
    /// One for each output channel. A uniform kernel has one.
    pub channels: Arc<[Channel]>,
    pub finish: Finish,
    pub table: Option<Table>,
    /// The share of the products that is not expected to be skipped.
    pub density: f32,
    /// Whether each pass reads a copy of the source that has only its own channels.
    pub packed_passes: bool,
    /// Whether its weights are 2:4 and run so. Its passes then hold whole groups of channels.
    pub two_of_four: bool,
}

/// A part of every sum: some of the filter's taps and channels, and one term of their weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pass {
    pub taps: Tile,
    pub term: usize,
}

/// How an engine walks a pass. The fields are those of a `Compute` and its `Layer`.
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    pub tap_rows: usize,
    pub tap_columns: usize,
    pub run_bytes: usize,
    pub run_rows: usize,
    pub kept_columns: usize,
    pub index_rows: usize,
    /// Weight rows of one block, with its rows of indices.
    pub weight_rows: usize,
}

impl Kernel {
    pub fn convolves(&self) -> bool {
        self.operator == Operator::Convolve
    }

    /// Whether each output needs all the channels of its pixel. The side operand then holds its constants.
    pub fn is_on_rows(&self) -> bool {
        self.operator.is_on_rows()
    }

    /// For such a kernel, the memory that stages its constants and two rows each way; else 0.
    pub fn least_row_bytes(&self, config: &Config) -> usize {
        let Some((_, constants)) = self.side.filter(|_| self.is_on_rows()) else { return 0 };
        let [constants, row] = [constants, self.dest]
            .map(|view| view.dims[Channels].next_multiple_of(config.word_bytes() as usize));
        constants + 4 * row
    }

    /// Whether it makes 16-bit values. Its views count bytes, except a destination that has a value for each lane.
    pub fn is_wide(&self) -> bool {
        self.finish.wide != WideOp::None
    }

    /// The output channels, and those of the source, that must stay together.
    pub fn channel_units(&self) -> [usize; 2] {
        [self.finish.paired, self.convolves() && self.operands != Operands::Bytes]
            .map(|pairs| 1 + usize::from(pairs))
    }

    /// The PEC that gets byte `byte` of a run, which lies in beat `beat` of its window.
    pub fn pec_of(&self, beat: usize, byte: usize, config: &Config) -> usize {
        config.pec_of(if self.operands == Operands::Bytes { beat } else { 0 }, byte)
    }

    /// Whether all channels and taps have the same weight and scale.
    pub fn is_uniform(&self) -> bool {
        matches!(self.operator, Operator::Sum | Operator::Max)
    }

    /// Whether partial sums cannot carry its work from pass to pass: it keeps a maximum, or its side operand is
    /// an element-wise operator's.
    pub fn takes_one_pass(&self) -> bool {
        self.operator == Operator::Max || self.finish.fused.present
    }

    /// Whether it is a depthwise kernel whose rows are the columns of its tensors.
    pub fn walks_downwards(&self) -> bool {
        self.operator == Operator::Depthwise
            && (1..self.dest.strides[Width]).contains(&self.dest.strides[Height])
    }

    /// Whether each output is the byte of the source at its own place.
    pub fn only_copies(&self) -> bool {
        let plain = rescale::identity(Clamp::NONE);
        (self.operator, self.window, self.finish) == (Operator::Sum, Window::POINT, plain.finish)
            && self.source.dims == self.dest.dims
            && self.side.is_none()
            && *self.channels == [plain.channel]
            && self.weights.constant() == [i16::from(plain.weight)]
    }

    pub fn has_filters(&self) -> bool {
        !self.is_uniform() && !self.is_on_rows()
    }

    /// Whether any box of its outputs can be made from a box of the source and of the side operand alone.
    pub fn can_be_cut_anywhere(&self) -> bool {
        self.weights.matrix().is_none() && !self.is_on_rows() && !self.is_wide()
    }

    /// Rows, columns and channels of one output's filter.
    pub fn filter_dims(&self) -> Dims {
        let [rows, columns] = self.window.kernel;
        [rows, columns, if self.convolves() { self.source.dims[Channels] } else { 1 }]
    }

    /// The pass that makes whole sums, if the weights have one term.
    pub fn whole_pass(&self) -> Pass {
        Pass { taps: whole(self.filter_dims()), term: 0 }
    }

    /// How many passes of this size apply the whole filter.
    pub fn pass_count(&self, pass: Dims) -> usize {
        self.weights.terms() * volume(tile_counts(self.filter_dims(), pass))
    }

    /// The source, any side operand or matrix, and the destination.
    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.reads().chain([&self.dest])
    }

    pub fn reads(&self) -> impl Iterator<Item = &View> {
        let others =
            [self.side.as_ref().map(|(_, view)| view), self.weights.matrix().map(|matrix| &matrix.view)];
        [&self.source].into_iter().chain(others.into_iter().flatten())
    }

    /// The kernel whose windows all start `by` rows or columns further on.
    pub fn shifted(mut self, axis: Axis, by: usize) -> Self {
        let skipped = by.saturating_sub(self.window.padding[axis]).min(self.source.dims[axis]);
        self.window.padding[axis] = self.window.padding[axis].saturating_sub(by);
        self.source = self.source.along(axis, Span::new(skipped, self.source.dims[axis] - skipped));
        self
    }

    /// The kernel that makes only some adjacent rows or columns. It has no side operand.
    pub fn restricted(mut self, axis: Axis, outputs: Span) -> Self {
        self.dest = self.dest.along(axis, outputs);
        let by = outputs.start * self.window.stride[axis];
        self.shifted(axis, by)
    }

    /// What `taps` of the outputs in `tile` read, padding included.
    pub fn source_bounds(&self, tile: &Tile, taps: &Tile) -> Bounds {
        let Window { stride, dilation, padding, .. } = self.window;
        let start = |axis: Axis| {
            (tile[axis].start * stride[axis] + taps[axis].start * dilation[axis]) as isize
                - padding[axis] as isize
        };
        let size = |axis: Axis| {
            (tile[axis].extent() - 1) * stride[axis] + (taps[axis].count - 1) * dilation[axis] + 1
        };
        let channels = match (self.convolves(), self.spread) {
            (true, _) => taps[Channels],
            (false, 1) => tile[Channels],
            (false, _) => Span::new(0, self.source.dims[Channels]),
        };
        Bounds {
            start: [start(Height), start(Width), channels.start as isize],
            dims: [size(Height), size(Width) + self.spread - 1, channels.count],
        }
    }

    /// The size of the box that a `pass` over `outputs` reads, padding included.
    pub fn reach(&self, outputs: Dims, pass: Dims) -> Dims {
        self.source_bounds(&whole(outputs), &whole(pass)).dims
    }

    /// The side operands of the outputs in `tile`.
    pub fn side_tile(&self, tile: &Tile) -> Tile {
        match self.side {
            Some((_, constants)) if self.is_on_rows() => whole(constants.dims),
            Some((Side::Scalar, _)) => [tile[Height], tile[Width], Span::new(0, 1)],
            _ => *tile,
        }
    }

    /// The walk over a pass of this size.
    pub fn walk(&self, [rows, columns, channels]: Dims, config: &Config) -> Walk {
        let Window { stride, dilation, .. } = self.window;
        if self.convolves() {
            // Taps that touch in memory are scanned as one run.
            let joined =
                dilation[Width] == 1 && (self.packed_passes || self.source.strides[Width] == channels);
            let (tap_columns, run) = if joined { (1, columns * channels) } else { (columns, channels) };
            let run_bytes = run * self.source.data_type.bytes();
            let (mut run_rows, mut index_rows) = (run_bytes.div_ceil(config.pecs_per_chain as usize), 0);
            if self.two_of_four {
                run_rows = SPARSE_KEPT as usize * run_bytes.div_ceil(config.scan_bytes() as usize);
                index_rows = (rows * tap_columns * run_rows).div_ceil(INDICES_PER_BYTE as usize);
            }
            let weight_rows = rows * tap_columns * run_rows + index_rows;
            return Walk {
                tap_rows: rows,
                tap_columns,
                run_bytes,
                run_rows,
                kept_columns: 0,
                index_rows,
                weight_rows,
            };
        }
        // Only a window that is one task can keep columns, and `Max` makes a task of each tap.
        let one_task = self.operator != Operator::Max && rows * columns <= config.task_taps() as usize;
        let keeps = stride[Width] % dilation[Width] == 0 && one_task;
        Walk {
            tap_rows: rows,
            tap_columns: columns,
            run_bytes: 1,
            run_rows: usize::from(!self.is_uniform()),
            kept_columns: if keeps { columns.saturating_sub(stride[Width] / dilation[Width]) } else { 0 },
            index_rows: 0,
            weight_rows: if self.is_uniform() { 1 } else { rows * columns * usize::from(!self.is_on_rows()) },
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Window { kernel, stride, dilation, padding }, point) = (self.window, Window::POINT);
        write!(f, "{} = {:?} {} of {}", self.dest, self.operator, Size(kernel), self.source)?;
        let settings = [
            ("stride", stride, point.stride),
            ("dilation", dilation, point.dilation),
            ("padding", padding, point.padding),
        ];
        for (name, size, _) in settings.into_iter().filter(|(_, size, usual)| size != usual) {
            write!(f, ", {name} {}", Size(size))?;
        }
        if let Some((_, side)) = &self.side {
            if self.finish.fused.present {
                write!(f, ", then {:?}", self.finish.combine)?;
            }
            write!(f, ", with {side}")?;
        }
        if let Some(Matrix { view, transposed, .. }) = self.weights.matrix() {
            write!(f, ", times {view}{}", if *transposed { " transposed" } else { "" })?;
        }
        f.write_str(if self.two_of_four { ", 2:4" } else { "" })?;
        if self.is_wide() {
            write!(f, ", {:?} to {:?}", self.operands, self.finish.wide)?;
        }
        f.write_str(if self.table.is_some() { ", then a table" } else { "" })
    }
}
