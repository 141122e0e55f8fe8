//! The depth-first dataflow: layers run a few rows at a time, through rolling buffers. The cores share each part
//! as in [`super::direct`].
//!
//! | module | job |
//! | --- | --- |
//! | `rows`, `load`, `survey` | which layers can be fused, and at what cost |
//! | `group`, `stages` | a group's stages and buffers, and the schedule of each stage |
//! | `strips` | buffers in the cores, where there is no shared memory |
//! | `pipeline` | other cores for each layer |

mod group;
mod load;
mod pipeline;
mod rows;
mod stages;
mod strips;
mod survey;

use std::fmt;
use std::ops::Range;

use super::direct::cut_sums_bytes;
use super::{Label, Outline, Proposal, Scheduler, Site, Unfit};
use crate::options::{Dataflow, Drive, Transport};
use crate::schedule::{SegmentSchedule, Sequencing};
use crate::target::Target;
use group::FusedGroup;
use stages::Stages;
use strips::Strips;

#[derive(Clone, Copy)]
pub struct DepthFirst {
    /// Rows that a layer makes at a time.
    pub part_rows: usize,
    pub sequencing: Sequencing,
    /// Whether the buffers are strips in the cores.
    pub in_strips: bool,
}

impl fmt::Display for DepthFirst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "depth first in parts of {}, ", self.part_rows)?;
        match self.label().drive {
            Some(drive) => write!(f, "{drive} drive"),
            None => f.write_str("as a pipeline"),
        }
    }
}

/// A group that fits, with the cores of each layer.
struct Fitted {
    group: FusedGroup,
    cores: Vec<Range<usize>>,
    /// The strips, and the local memory that each room takes.
    local: Option<(Strips, Vec<Range<usize>>)>,
}

impl DepthFirst {
    fn fit(&self, outline: &Outline) -> Option<Fitted> {
        let (Outline { target, layers, .. }, config) = (outline, outline.target.config);
        let is_pipeline = self.sequencing == Sequencing::Pipeline;
        let cores = match is_pipeline {
            true => pipeline::arcs(target, layers)?,
            false => vec![0..config.cores as usize; layers.len()],
        };
        if !self.in_strips {
            return Some(Fitted {
                group: FusedGroup::new(outline, self.part_rows, is_pipeline, None)?,
                cores,
                local: None,
            });
        }
        let strips = Strips::new(target, layers, &cores, self.part_rows)?;
        let group = FusedGroup::new(outline, self.part_rows, is_pipeline, Some(&strips))?;
        let take = |next: &mut usize, bytes: usize| Some(std::mem::replace(next, *next + bytes)..*next);
        let first = cut_sums_bytes(config).next_multiple_of(config.word_bytes() as usize);
        let rooms: Vec<_> = group.rooms().scan(first, take).collect();
        (rooms.last()?.end <= config.local_bytes() as usize).then_some(Fitted {
            group,
            cores,
            local: Some((strips, rooms)),
        })
    }
}

impl Scheduler for DepthFirst {
    fn label(&self) -> Label {
        let drive = match self.sequencing {
            Sequencing::CommandDriven => Some(Drive::Command),
            Sequencing::DataDriven => Some(Drive::Data),
            Sequencing::Pipeline => None,
        };
        match self.in_strips {
            true => Label { dataflow: Dataflow::Resident, transport: Transport::Ring, drive },
            false => Label { transport: Transport::Shared, drive, ..Label::DIRECT },
        }
    }

    fn propose(&self, target: &Target) -> Vec<Proposal> {
        survey::proposals(target, self.part_rows, self.sequencing)
    }

    fn rooms(&self, outline: &Outline) -> Option<Vec<usize>> {
        let Fitted { group, local, .. } = self.fit(outline)?;
        Some(group.rooms().filter(|_| local.is_none()).collect())
    }

    /// In variant 1 the loads run ahead, which takes more memory.
    fn schedule(&self, site: &mut Site) -> Result<SegmentSchedule, Unfit> {
        let Site { target, placement, variant, rooms, .. } = *site;
        let outline = Outline {
            target,
            layers: site.layers.clone(),
            variant,
            is_external: &|id| placement.is_external(id),
            is_tight: false,
        };
        let Fitted { group, cores, local } = self.fit(&outline).expect("it has been given rooms");
        site.variants += usize::from(group.loads_and_stores());
        let (strips, rooms) = local.as_ref().map_or((None, rooms), |(strips, rooms)| (Some(strips), rooms));
        let sends_source = self.sequencing == Sequencing::DataDriven;
        let stages = Stages { site, group: &group, rooms, cores: &cores, strips, sends_source }.all()?;
        Ok(SegmentSchedule::Fused { stages, order: group.order, sequencing: self.sequencing })
    }
}
