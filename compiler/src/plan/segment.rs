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
}

impl Segment {
    pub fn single(layer: usize, scheduler: &Arc<dyn Scheduler>) -> Self {
        Self { layers: layer..layer + 1, scheduler: scheduler.clone() }
    }
}

impl PartialEq for Segment {
    fn eq(&self, other: &Self) -> bool {
        self.layers == other.layers && Arc::ptr_eq(&self.scheduler, &other.scheduler)
    }
}

impl fmt::Debug for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.layers, self.scheduler)
    }
}
