//! The unit of a plan.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::dataflow::Scheduler;

/// Adjacent layers, and the dataflow that runs them.
#[derive(Clone)]
pub struct Segment {
    pub layers: Range<usize>,
    pub scheduler: Arc<dyn Scheduler>,
    /// Which of the scheduler's best ways to run them it has.
    pub variant: usize,
}

impl Segment {
    pub fn new(layers: Range<usize>, scheduler: &Arc<dyn Scheduler>) -> Self {
        Self { layers, scheduler: scheduler.clone(), variant: 0 }
    }

    pub fn has_scheduler(&self, scheduler: &Arc<dyn Scheduler>) -> bool {
        Arc::ptr_eq(&self.scheduler, scheduler)
    }
}

impl PartialEq for Segment {
    fn eq(&self, other: &Self) -> bool {
        self.layers == other.layers && self.has_scheduler(&other.scheduler) && self.variant == other.variant
    }
}

impl fmt::Debug for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.layers, self.scheduler)
    }
}
