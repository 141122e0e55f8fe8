//! The schedule: where each operand is, and in which order tiles are copied and computed.
//!
//! Every dataflow writes this, [`emit`] turns it into steps, and it prints as text. A schedule needs only to be
//! right when it runs in order, one thing at a time, since the linker works out what may overlap.

mod emit;
mod interleave;
mod print;
mod unroll;

use std::ops::Range;
use std::sync::Arc;

use pecring_spec::isa::{Space, Stage};

pub use emit::emit;
pub(crate) use emit::{KernelEmitter, emit_kernel};
pub use interleave::interleave;

pub use crate::code::{MatrixPlace, Operands, Owners, Place, Route, Sums, Task};
use crate::kernel::Kernel;
use crate::view::{StorageId, Tile, View};

/// The space and the address of each storage that exists whole.
#[derive(Clone, Debug)]
pub struct Placement(pub Vec<Option<(Space, usize)>>);

impl Placement {
    pub fn place(&self, view: &View) -> Place {
        let (space, base) = self.0[view.storage.0].expect("what has no place stays within its fused group");
        Place::of(view, space, base)
    }

    pub fn is_external(&self, id: StorageId) -> bool {
        self.0[id.0].is_some_and(|(space, _)| space != Space::Shared)
    }
}

/// A copy from one memory to another.
#[derive(Clone, Debug)]
pub enum Move {
    /// All of `to`, from a place that holds it.
    Fill { route: Route, from: Place, to: Place },
    /// A tile that both places hold.
    Tile { route: Route, from: Place, to: Place, tile: Tile },
    /// A task's weights, from the program to `address` of a core's local memory, so that they can be relayed.
    Weights { core: usize, task: Task, address: usize },
}

impl Move {
    /// Whether it reads external memory.
    pub fn is_load(&self) -> bool {
        match self {
            Self::Fill { route, .. } | Self::Tile { route, .. } => matches!(route, Route::Loader(_)),
            Self::Weights { .. } => true,
        }
    }
}

/// What one core computes in a round.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub core: usize,
    pub task: Task,
    pub operands: Operands,
    /// The address of its weights in local memory, if they have been relayed.
    pub relayed_weights: Option<usize>,
}

/// At most one task for each core, and the copies round them. The fields are in the order in which they run.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// What this round reads and no earlier round has sent for.
    pub fetches: Vec<Move>,
    /// A core keeps the weights that it has been sent for as long as this stays the same.
    pub weight_set: usize,
    /// Where the weights are, if they are a tensor.
    pub matrix: Option<MatrixPlace>,
    /// Later tasks, and their cores, whose weights are loaded along with this round's.
    pub preloads: Vec<(usize, Task)>,
    /// What later rounds read. It arrives in other buffers while this round is computed.
    pub prefetches: Vec<Move>,
    pub assignments: Vec<Assignment>,
    /// Likewise, but listed behind the tasks, which then do not wait for room in the data loader's short queue.
    pub late_prefetches: Vec<Move>,
    pub stores: Vec<Move>,
}

#[derive(Clone, Debug)]
pub struct KernelSchedule {
    pub kernel: Arc<Kernel>,
    pub cores: Range<usize>,
    /// The tiling, in words.
    pub summary: String,
    pub rounds: Vec<Round>,
}

/// A copy of a part's rows. Each has the bytes of a pixel of the two places.
#[derive(Clone, Debug)]
pub struct RowCopy {
    pub route: Route,
    pub from: Place,
    pub to: Place,
}

/// How the parts of a fused group are set going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequencing {
    /// The controller chooses each, and sends its address.
    CommandDriven,
    /// It sends each one's source too.
    DataDriven,
    /// The program lists them all, so that stages on different cores work at the same time.
    Pipeline,
}

/// What a stage of a fused group does for its first part. The controller moves that to the later ones.
#[derive(Clone, Debug)]
pub enum StageWork {
    Rows(Vec<RowCopy>),
    Kernels(Vec<KernelSchedule>),
}

#[derive(Clone, Debug)]
pub struct StageSchedule {
    /// The layer that it is or serves.
    pub layer: usize,
    /// All but the place of its code.
    pub stage: Stage,
    pub work: StageWork,
}

/// The schedule of adjacent layers that one dataflow runs.
#[derive(Clone, Debug)]
pub enum SegmentSchedule {
    /// Each kernel in turn.
    Whole(Vec<KernelSchedule>),
    /// A few rows at a time. `order` has each stage and part as the controller will choose them.
    Fused { stages: Vec<StageSchedule>, order: Vec<(u32, u32)>, sequencing: Sequencing },
}
