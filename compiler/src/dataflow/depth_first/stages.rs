//! Schedules the first part of each stage, and says how the controller moves it.

use pecring_spec::isa::{Cursor, Space, Stage};

use super::group::{FusedGroup, GroupStage, StageKind};
use super::rows::Read;
use crate::dataflow::direct::{self, KernelSite};
use crate::dataflow::{Site, Unfit};
use crate::schedule::{KernelSchedule, Place, Route, StageSchedule, StageWork};
use crate::tiling::arrange;
use crate::view::View;

struct Stages<'a, 'b> {
    site: &'a mut Site<'b>,
    group: &'a FusedGroup,
    sends_source: bool,
}

pub fn stages(site: &mut Site, group: &FusedGroup, sends_source: bool) -> Result<Vec<StageSchedule>, Unfit> {
    let mut stages = Stages { site, group, sends_source };
    group.stages.iter().map(|stage| stages.stage(stage)).collect()
}

impl Stages<'_, '_> {
    /// A buffer's whole storage, where it is outside the group.
    fn home(&self, buffer: usize) -> Place {
        self.site.placement.place(&self.group.buffers[buffer].image.view())
    }

    /// Where a view is while the group runs.
    fn place(&self, view: &View) -> Place {
        let buffer = self.group.buffer_of(view.storage).expect("the group has a buffer for every operand");
        let base = self.group.address(buffer, self.site.rooms).unwrap_or_else(|| self.home(buffer).address);
        Place {
            ring: Some(base..base + self.group.buffers[buffer].bytes()),
            ..Place::of(view, Space::Shared, base)
        }
    }

    /// The cursor that moves `rows` rows down a buffer with each part.
    fn cursor(&self, buffer: usize, rows: usize) -> Cursor {
        let buffer = &self.group.buffers[buffer];
        Cursor { step: (rows % buffer.rows * buffer.image.pitch) as u32, wrap: buffer.bytes() as u32 }
    }

    /// A buffer's rows in external memory and on chip, and the cursor on the external side.
    fn ends(&self, buffer: usize) -> (Place, Place, Cursor) {
        let image = self.group.buffers[buffer].image;
        let cursor = Cursor { step: (self.group.part_rows.min(image.rows) * image.pitch) as u32, wrap: 0 };
        (self.home(buffer), self.place(&image.view()), cursor)
    }

    fn kernels(&mut self, stage: &GroupStage) -> Result<Vec<KernelSchedule>, Unfit> {
        let target = self.site.target;
        let kernels = &target.network.layers[stage.layer].kernels;
        let schedule = |kernel| {
            let site = KernelSite {
                part_rows: Some(self.group.part_rows.min(stage.rows)),
                sends_source: self.sends_source,
                ..KernelSite::new(target, &kernel, self.site.cores(), |view| self.place(view))
            };
            direct::schedule(kernel, &site, self.site.owners).ok_or(Unfit::Layer(stage.layer))
        };
        kernels.iter().flat_map(|kernel| arrange(kernel, true, target.config)).map(schedule).collect()
    }

    fn stage(&mut self, stage: &GroupStage) -> Result<StageSchedule, Unfit> {
        let part_rows = self.group.part_rows;
        let read = |index: usize| {
            let cursor = |(read, buffer): &(Read, usize)| self.cursor(*buffer, part_rows * read.stride);
            stage.reads.get(index).map(|read| (self.group.need(read), cursor(read))).unwrap_or_default()
        };
        let ((first, mut source), (second, side)) = (read(0), read(1));
        let mut dest = stage.writes.map(|buffer| self.cursor(buffer, part_rows)).unwrap_or_default();
        let (from, to);
        let work = match (stage.kind, stage.writes) {
            (StageKind::Load, Some(buffer)) => {
                (from, to, source) = self.ends(buffer);
                StageWork::Rows { route: Route::Loader(0), from, to }
            }
            (_, Some(_)) => StageWork::Kernels(self.kernels(stage)?),
            (_, None) => {
                (to, from, dest) = self.ends(stage.reads[0].1);
                StageWork::Rows { route: Route::Controller(0), from, to }
            }
        };
        let control = Stage {
            rows: stage.rows as u32,
            part_rows: part_rows as u32,
            y_step: stage.reads.first().map_or(0, |(read, _)| part_rows * read.stride) as u32,
            first,
            second,
            source,
            side,
            dest,
            ..Stage::default()
        };
        Ok(StageSchedule { layer: stage.layer, stage: control, work })
    }
}
