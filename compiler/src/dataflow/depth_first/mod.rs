//! The depth-first dataflow: layers run a few rows at a time, through rolling buffers, in the order that the
//! controller chooses. The cores share each part as in [`super::direct`].

mod group;
mod rows;
mod stages;
mod survey;

use std::fmt;

use super::{Label, Outline, Proposal, Scheduler, Site, Unfit};
use crate::options::{Drive, Transport};
use crate::schedule::SegmentSchedule;
use crate::target::Target;
use group::FusedGroup;

pub struct DepthFirst {
    /// Rows that a layer makes at a time.
    pub part_rows: usize,
    pub drive: Drive,
}

impl fmt::Display for DepthFirst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "depth first in parts of {}, {} drive", self.part_rows, self.drive)
    }
}

impl Scheduler for DepthFirst {
    fn label(&self) -> Label {
        Label { transport: Transport::Shared, drive: Some(self.drive), ..Label::DIRECT }
    }

    fn propose(&self, target: &Target) -> Vec<Proposal> {
        survey::proposals(target, self.part_rows, self.drive == Drive::Data)
    }

    fn rooms(&self, outline: &Outline) -> Option<Vec<usize>> {
        Some(FusedGroup::new(outline, self.part_rows)?.rooms().collect())
    }

    /// In variant 1 the loads run ahead, which takes more memory.
    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        let Site { target, placement, variant, .. } = *site;
        let outline = Outline {
            target,
            layers: site.layers.clone(),
            variant,
            is_external: &|id| placement.is_external(id),
        };
        let group = FusedGroup::new(&outline, self.part_rows).expect("it has been given rooms");
        site.variants += usize::from(group.loads_and_stores());
        let stages = stages::stages(site, &group, self.drive == Drive::Data)?;
        Ok(SegmentSchedule::Fused { stages, order: group.order, data_driven: self.drive == Drive::Data })
    }
}
