//! The list of steps that every schedule writes.
//!
//! A schedule needs only to be right when its steps run one at a time. [`crate::link`] works out the
//! dependencies from the addresses. Since steps retire in order, a schedule runs fastest when it lists them
//! in the order in which they should finish.

mod computation;
mod compute;
mod copy;
mod filters;
mod matrix;
mod place;
mod pool;
mod shortener;
mod weights;

use std::ops::Range;
use std::sync::Arc;

use pecring_spec::isa::{Layer, Stage, Transfer};
use pecring_spec::{Config, ExternalMemory};

pub use computation::{Computation, Task};
pub use compute::{Operands, Sums};
pub use copy::Route;
pub use place::{MatrixPlace, Owner, Owners, Place};
pub use pool::Pool;
pub use shortener::Shortener;

use crate::fields::field_max;

/// Transfers into a core's queues keep their order as long as one unit makes them.
const WEIGHT_LOADER: Owner = Owner(usize::MAX);
const MOVER: Owner = Owner(usize::MAX - 1);
/// Most steps of a program: about as many as its buffer has room for.
pub const MAX_STEPS: usize = 1 << 22;

#[derive(Clone, Debug)]
pub enum Work {
    Compute(Box<Computation>),
    /// A `source` in `Program` is an offset into the [`Pool`].
    Transfer(Transfer),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub node: usize,
    pub work: Work,
    /// Of what it writes.
    pub owner: Owner,
}

/// Stages that the controller runs depth first. Their steps are adjacent.
#[derive(Clone, Debug)]
pub struct FusedRun {
    /// Each stage, less the place of its code, and the steps of its first part.
    pub stages: Vec<(Stage, Range<usize>)>,
    /// The stage and the part, in the order that the controller will choose.
    pub order: Vec<(u32, u32)>,
    pub data_driven: bool,
}

impl FusedRun {
    pub fn steps(&self) -> Range<usize> {
        self.stages[0].1.start..self.stages[self.stages.len() - 1].1.end
    }
}

#[derive(Clone, Debug)]
pub struct Code {
    pub config: Config,
    pub memory: ExternalMemory,
    pub steps: Vec<Step>,
    pub runs: Vec<FusedRun>,
    pub pool: Pool,
    /// The node that new steps are charged to.
    pub node: usize,
    /// Whether new steps are the first part of a stage.
    pub in_part: bool,
    /// Whether the stage's later parts may use the same constants, so that only its last `Compute` frees them.
    pub keeps_constants: bool,
    /// The first node that was left out, since its steps would pass [`MAX_STEPS`].
    pub too_long: Option<usize>,
    taken_steps: usize,
    buffers: Vec<weights::Loaded>,
    /// How often pieces of a matrix have been sent for. They take two buffers by turns.
    staging_turns: usize,
    /// That of the latest `Compute`, for the next to share.
    layer: Arc<Layer>,
    pub owners: Owners,
}

impl Code {
    pub fn new(config: &Config, memory: ExternalMemory) -> Self {
        Self {
            config: config.clone(),
            memory,
            steps: Vec::new(),
            runs: Vec::new(),
            pool: Pool::default(),
            node: 0,
            in_part: false,
            keeps_constants: false,
            too_long: None,
            staging_turns: 0,
            taken_steps: 0,
            buffers: vec![weights::Loaded::default(); config.cores as usize],
            layer: Arc::default(),
            owners: Owners::for_steps(),
        }
    }

    /// Whether `steps` more may be added. If not, the program will be refused.
    pub fn has_room(&mut self, steps: usize) -> bool {
        if (self.taken_steps + self.steps.len()).saturating_add(steps) > MAX_STEPS {
            self.too_long.get_or_insert(self.node);
        }
        self.too_long.is_none()
    }

    /// The stretches of steps before, between and after the fused groups.
    pub fn unfused_steps(&self) -> Vec<Range<usize>> {
        let starts = [0].into_iter().chain(self.runs.iter().map(|run| run.steps().end));
        let ends = self.runs.iter().map(|run| run.steps().start).chain([self.steps.len()]);
        starts.zip(ends).map(|(start, end)| start..end).collect()
    }

    /// Takes the steps so far away, as code of their own that can be estimated but not encoded.
    pub fn take_steps(&mut self) -> Self {
        self.taken_steps += self.steps.len();
        let (steps, runs) = (std::mem::take(&mut self.steps), std::mem::take(&mut self.runs));
        Self { steps, runs, ..Self::new(&self.config, self.memory) }
    }

    pub fn push_transfer(&mut self, transfer: Transfer, owner: Owner) {
        self.steps.push(Step { node: self.node, work: Work::Transfer(transfer), owner });
    }
}

/// A bit for each core.
pub fn core_mask(cores: impl IntoIterator<Item = usize>) -> u32 {
    cores.into_iter().fold(0, |mask, core| mask | 1 << core)
}
