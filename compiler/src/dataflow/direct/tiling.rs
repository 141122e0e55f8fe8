//! Where a kernel runs, and how it is cut.

use std::fmt;
use std::ops::Range;

use pecring_model::Axis::Height;
use pecring_spec::isa::Space;

use super::cut::Cut;
use crate::kernel::Kernel;
use crate::schedule::{MatrixPlace, Place};
use crate::target::Target;
use crate::view::{Dims, Size, View, with};

/// One value for each operand of a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PerOperand<T> {
    pub source: T,
    pub side: T,
    pub dest: T,
}

impl<T> PerOperand<T> {
    pub fn all(self) -> [T; 3] {
        [self.source, self.side, self.dest]
    }
}

#[derive(Clone)]
pub struct KernelSite<'a> {
    pub target: &'a Target<'a>,
    pub source: Place,
    pub side: Option<Place>,
    /// The weights, if they are a tensor.
    pub matrix: Option<Place>,
    pub dest: Place,
    pub cores: Range<usize>,
    /// Free shared memory.
    pub workspace: Range<usize>,
    /// Whether staging buffers take the end of that, and not its start.
    pub stages_from_end: bool,
    /// In a fused group: only this many rows are computed, and every instruction covers them all.
    pub part_rows: Option<usize>,
    /// Whether the controller sends the source to the cores, though they could read it.
    pub sends_source: bool,
    /// If there is one, the places above only stand for those of each [`Share`](super::Share).
    pub cut: Option<Cut>,
}

impl<'a> KernelSite<'a> {
    /// For all of a kernel, with no workspace.
    pub fn new(
        target: &'a Target<'a>,
        kernel: &Kernel,
        cores: Range<usize>,
        place: impl Fn(&View) -> Place,
    ) -> Self {
        let (source, side, dest) =
            (place(&kernel.source), kernel.side.map(|(_, view)| place(&view)), place(&kernel.dest));
        let matrix = kernel.weights.matrix().map(|matrix| place(&matrix.view));
        Self {
            target,
            source,
            side,
            matrix,
            dest,
            cores,
            workspace: 0..0,
            stages_from_end: false,
            part_rows: None,
            sends_source: false,
            cut: None,
        }
    }

    pub fn cut(target: &'a Target<'a>, kernel: &Kernel, cut: Cut) -> Self {
        let cores = 0..target.config.cores as usize;
        Self { cut: Some(cut), ..Self::new(target, kernel, cores, |view| Place::of(view, Space::Local, 0)) }
    }

    /// Whether each operand passes through staging buffers.
    pub(super) fn staged(&self) -> PerOperand<bool> {
        PerOperand {
            source: self.sends_source || !self.source.is_on_chip(),
            side: self.side.as_ref().is_some_and(|side| !side.is_on_chip()),
            dest: !self.dest.is_on_chip(),
        }
    }

    /// Where each local memory has its partial sums.
    pub(super) fn sums_address(&self) -> usize {
        self.cut.map_or(0, |cut| cut.sums_address)
    }

    /// Bytes for those.
    pub(super) fn sums_bytes(&self, stages_locally: bool) -> usize {
        if let Some(cut) = self.cut {
            return cut.sums_bytes;
        }
        self.local_bytes() / if stages_locally || self.target.saves_memory() { 4 } else { 1 }
    }

    /// What each local memory has left, when its last quarter stages a matrix that is off chip.
    fn local_bytes(&self) -> usize {
        let all = self.target.config.local_bytes() as usize;
        if self.matrix.as_ref().is_some_and(|home| !home.is_on_chip()) { all - all / 4 } else { all }
    }

    pub(super) fn matrix_place(&self) -> Option<MatrixPlace> {
        let staging = self.local_bytes()..self.target.config.local_bytes() as usize;
        self.matrix.clone().map(|home| MatrixPlace { home, staging })
    }

    /// The memory that staging buffers may take.
    pub(super) fn staging_area(&self, locally: bool) -> (Space, Range<usize>) {
        if locally {
            (Space::Local, self.sums_bytes(locally)..self.local_bytes())
        } else {
            (Space::Shared, self.workspace.clone())
        }
    }

    /// Whether a row kernel's constants are staged in the local memories, apart from its other operands. They are
    /// read at random, and there no other core gets in the way.
    pub(super) fn has_constants_apart(&self, kernel: &Kernel) -> bool {
        let fits = kernel.side.is_some_and(|(_, view)| view.packed_bytes(view.dims) <= self.local_bytes());
        kernel.is_on_rows() && self.target.config.has_shared() && fits
    }

    /// The outputs to compute.
    pub(super) fn outputs(&self, kernel: &Kernel) -> Dims {
        self.part_rows.map_or(kernel.dest.dims, |rows| with(kernel.dest.dims, Height, rows))
    }
}

/// What is brought on chip at a time of a source that the cores do not read where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceStaging {
    /// There is room for all of it, so each tile adds only its new rows.
    Whole,
    /// All that a tile reads.
    Tiles,
    /// What a tile reads in one pass, since whole windows do not fit.
    Passes,
}

/// Staging buffers of one size. There is none if the cores reach the operand where it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StagingBuffers {
    pub count: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// Outputs that are on chip together.
    pub tile: Dims,
    /// Cores along each axis of a tile.
    pub grid: Dims,
    /// Cores that have the same outputs and different passes. Their partial sums meet in the shared memory,
    /// or in the first of them if there is a cut.
    pub pass_cores: usize,
    /// Channels of a block. With fewer than there are lanes, a task has one block.
    pub block: usize,
    /// Outputs of one instruction.
    pub task: Dims,
    /// The part of the filter that one instruction applies.
    pub pass: Dims,
    /// Whether operands are staged in the local memories, where reads never wait for a bank.
    pub stages_locally: bool,
    pub staging: SourceStaging,
    /// Whether a core's buffers hold the constants of all passes of a task's outputs.
    pub holds_passes: bool,
    /// Whether they hold those of all its tasks.
    pub holds_all: bool,
    pub buffers: PerOperand<StagingBuffers>,
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [tile, grid, task, pass] = [self.tile, self.grid, self.task, self.pass].map(Size);
        write!(f, "tiles of {tile} on {grid} cores, tasks of {task}, passes of {pass}")?;
        if self.pass_cores > 1 {
            write!(f, " on {} cores", self.pass_cores)?;
        }
        Ok(())
    }
}
