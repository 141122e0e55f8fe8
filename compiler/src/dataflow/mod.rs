//! The dataflows. Each implements [`Scheduler`], and `catalogue` lists those that the options allow.
//!
//! | module | the cores |
//! | --- | --- |
//! | `direct` | each read what their own outputs need |
//! | `depth_first` | run several layers a few rows at a time |
//! | `exchange` | pass inputs, weights or partial sums to one another |
//! | `resident` | keep their results in their local memories, from layer to layer |
//! | `stacked` | share the depth of a dense layer that has few outputs |

mod catalogue;
mod depth_first;
mod direct;
mod exchange;
mod resident;
mod stacked;

use std::fmt::Display;
use std::ops::Range;
use std::panic::RefUnwindSafe;

pub(crate) use catalogue::Catalogue;
pub(crate) use direct::Compact;

use crate::code::Code;
use crate::estimate::Cycles;
use crate::lower::LoweredLayer;
use crate::options::{Dataflow, Drive, Transport};
use crate::schedule::{Owners, Place, Placement, SegmentSchedule};
use crate::target::{CoreGroup, Target};
use crate::view::{StorageId, View};

/// One dataflow with its settings. It prints as its name.
///
/// The planner collects proposals, picks some that cover the network, finds memory for them, and asks for
/// their schedules.
pub trait Scheduler: Display + Send + Sync + RefUnwindSafe {
    /// What the report says of the layers that it runs.
    fn label(&self) -> Label;

    /// The runs of layers that it could take.
    fn propose(&self, target: &Target) -> Vec<Proposal>;

    /// The bytes of each stretch of shared memory that it needs for itself. None if it cannot run so.
    fn rooms(&self, _: &Outline) -> Option<Vec<usize>> {
        Some(Vec::new())
    }

    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit>;

    /// Whether it can take its input from the local memories of the cores that made it.
    fn takes_kept_results(&self) -> bool {
        false
    }

    /// How it departs from the options in a layer, or why it does not propose one. A user who forces it is told.
    fn remark(&self, _: &Target, _layer: usize) -> Option<&'static str> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub dataflow: Dataflow,
    /// `Auto` stands for the memory in which the layer's tensors turn out to be.
    pub transport: Transport,
    /// Only a dataflow that fuses layers has one.
    pub drive: Option<Drive>,
}

impl Label {
    pub const DIRECT: Self = Self { dataflow: Dataflow::Direct, transport: Transport::Auto, drive: None };
}

/// An offer to run some adjacent layers.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub layers: Range<usize>,
    /// By the quick estimate, if the tensors are on chip.
    pub cycles: Cycles,
    /// About how much shared memory it needs beside the tensors that exist whole.
    pub room_bytes: usize,
    /// What it needs in place of each of those that is off chip instead.
    pub staging_bytes: Vec<(StorageId, usize)>,
}

impl Proposal {
    /// For one layer, with no memory of its own.
    pub fn single(layer: usize, cycles: Cycles) -> Self {
        Self { layers: layer..layer + 1, cycles, room_bytes: 0, staging_bytes: Vec::new() }
    }
}

/// Why a proposal cannot be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    /// The planner gives this layer to another dataflow.
    Layer(usize),
    /// It would take more instructions than a program may have.
    TooLong,
}

/// A result that is still in the cores that made it.
#[derive(Clone, Debug)]
pub struct Kept {
    /// Each core, and what it has.
    pub results: Vec<(usize, Place)>,
    /// What it takes of each local memory: the start or the end.
    pub bytes: Range<usize>,
}

/// What is known of a proposal before anything has an address.
pub struct Outline<'a> {
    pub target: &'a Target<'a>,
    pub layers: Range<usize>,
    /// As [`Site::variant`].
    pub variant: usize,
    /// Whether a storage is off chip.
    pub is_external: &'a dyn Fn(StorageId) -> bool,
    /// Whether smaller rooms would keep a storage on chip.
    pub is_tight: bool,
}

/// Where a proposal is to run.
pub struct Site<'a> {
    pub target: &'a Target<'a>,
    pub layers: Range<usize>,
    pub placement: &'a Placement,
    /// One for each that [`Scheduler::rooms`] asked for. A single layer's may be larger than that.
    pub rooms: &'a [Range<usize>],
    pub owners: &'a mut Owners,
    /// A scheduler may append its steps here as it lists them, and return an empty schedule, since a large
    /// layer's rounds take several times the memory of its steps. None if the schedule itself is wanted.
    pub(crate) code: Option<&'a mut Code>,
    /// The group that last wrote each storage.
    pub makers: &'a [Option<CoreGroup>],
    /// The input, if the layer before has left it in the cores. Then the result, if this one does.
    pub kept: Option<Kept>,
    /// Whether the next layer alone reads the result, and could take it from the cores.
    pub may_keep: bool,
    /// Which of its best ways to run the layers the scheduler is to take. Its favourite is 0.
    pub variant: usize,
    /// The scheduler may say how many of those are worth trying.
    pub variants: usize,
    /// The scheduler adds the bytes that it takes from another group, once for each receiving core.
    pub handover_bytes: u64,
    /// The scheduler may leave a remark for a user who has forced it.
    pub remark: Option<&'static str>,
}

impl<'a> Site<'a> {
    /// The first of the layers.
    pub fn layer(&self) -> &'a LoweredLayer {
        &self.target.network.layers[self.layers.start]
    }

    pub fn cores(&self) -> Range<usize> {
        self.target.groups[self.layers.start].cores.clone()
    }

    /// The cores that made a view, if they are another group.
    pub fn other_makers(&self, view: &View) -> Option<Range<usize>> {
        let makers = self.makers[view.storage.0].as_ref()?;
        (makers.cores != self.cores()).then(|| makers.cores.clone())
    }
}
