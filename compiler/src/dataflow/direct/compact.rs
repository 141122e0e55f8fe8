//! The direct dataflow in larger tiles, for a program whose code would otherwise rival its weights.

use std::fmt;

use super::{Direct, schedule_layer};
use crate::dataflow::{Label, Outline, Proposal, Scheduler, Site, Unfit};
use crate::schedule::SegmentSchedule;
use crate::target::Target;

pub struct Compact {
    /// Cycles that the search charges for each instruction of a kernel whose tiles pass through external memory.
    pub instruction_price: f32,
}

impl fmt::Display for Compact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("direct, with few instructions")
    }
}

impl Scheduler for Compact {
    fn label(&self) -> Label {
        Direct.label()
    }

    fn propose(&self, target: &Target) -> Vec<Proposal> {
        Direct.propose(target)
    }

    fn rooms(&self, outline: &Outline) -> Option<Vec<usize>> {
        Direct.rooms(outline)
    }

    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        schedule_layer(site, Some(self.instruction_price))
    }
}
