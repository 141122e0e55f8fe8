//! Schedules the first part of each stage, and says how the controller moves it.

use std::ops::Range;

use pecring_model::Axis::{Channels, Height};
use pecring_spec::isa::{Cursor, Space, Stage};

use super::group::{FusedGroup, GroupStage, StageKind};
use super::rows::Read;
use super::strips::{StripKernel, Strips, row_bytes};
use crate::dataflow::direct::{self, KernelSite, Share, Wave};
use crate::dataflow::{Site, Unfit};
use crate::schedule::{KernelSchedule, Place, Route, RowCopy, StageSchedule, StageWork};
use crate::tiling::arrange;
use crate::view::{Bounds, Span, Tile, View, with};

pub struct Stages<'a, 'b> {
    pub site: &'a mut Site<'b>,
    pub group: &'a FusedGroup,
    /// Those of [`FusedGroup::rooms`].
    pub rooms: &'a [Range<usize>],
    /// For each layer.
    pub cores: &'a [Range<usize>],
    /// If the buffers are in the cores.
    pub strips: Option<&'a Strips>,
    pub sends_source: bool,
}

impl Stages<'_, '_> {
    pub fn all(mut self) -> Result<Vec<StageSchedule>, Unfit> {
        (0..self.group.stages.len()).map(|stage| self.stage(stage)).collect()
    }

    /// Where a view is while the group runs, if that is in the shared memory.
    fn place(&self, view: &View) -> Place {
        let buffer = self.group.buffer_of(view.storage).expect("the group has a buffer for every operand");
        let home = || self.site.placement.place(&self.group.buffers[buffer].image.view()).address;
        let base = self.group.address(buffer, self.rooms).unwrap_or_else(home);
        Place {
            ring: Some(base..base + self.group.buffers[buffer].bytes()),
            ..Place::of(&self.group.buffers[buffer].image.rebased(view), Space::Shared, base)
        }
    }

    /// Where a core has some columns of a view.
    fn strip(&self, strips: &Strips, core: usize, (view, bounds): (View, Bounds)) -> Place {
        let whole = self.place(&view);
        let held = &strips.images[&view.storage].held[core];
        let address =
            whole.address - view.byte_offset() + row_bytes(&view, &bounds).start.saturating_sub(held.start);
        let mut strides = whole.strides;
        strides[Height] = if strides[Height] == 0 { 0 } else { strips.pitch(view.storage) };
        Place { space: Space::Local, address, bounds, strides, ..whole }
    }

    /// The cursor that moves `rows` rows down a buffer with each part.
    fn cursor(&self, buffer: usize, rows: usize) -> Cursor {
        let buffer = &self.group.buffers[buffer];
        Cursor { step: (rows % buffer.rows * buffer.pitch) as u32, wrap: buffer.bytes() as u32 }
    }

    /// The cursor on a buffer's storage in external memory.
    fn outer_cursor(&self, buffer: usize) -> Cursor {
        let image = self.group.buffers[buffer].image;
        Cursor { step: (self.group.part_rows.min(image.rows) * image.pitch) as u32, wrap: 0 }
    }

    /// The copies of a stage that computes nothing.
    fn copies(&self, kind: StageKind, buffer: usize) -> Vec<RowCopy> {
        let view = self.group.buffers[buffer].image.view();
        let home = |view: &View| self.site.placement.place(view);
        let Some(strips) = self.strips else {
            return vec![match kind {
                StageKind::Load => {
                    RowCopy { route: Route::Loader(0), from: home(&view), to: self.place(&view) }
                }
                _ => RowCopy { route: Route::Controller(0), from: self.place(&view), to: home(&view) },
            }];
        };
        let columns = |bytes: &Range<usize>| view.along(Channels, Span::new(bytes.start, bytes.len()));
        let held = |core: usize, bytes: &Range<usize>| {
            let bounds =
                Bounds { start: [0, 0, bytes.start as isize], dims: with(view.dims, Channels, bytes.len()) };
            self.strip(strips, core, (view, bounds))
        };
        let load = |(core, bytes): (usize, _)| RowCopy {
            route: Route::Loader(1 << core),
            from: home(&columns(bytes)),
            to: held(core, bytes),
        };
        let send = |from, to, bytes: &Range<usize>, place| RowCopy {
            route: Route::Core { from, to },
            from: held(from, bytes),
            to: place,
        };
        let image = &strips.images[&view.storage];
        match kind {
            StageKind::Load => {
                image.read.iter().enumerate().filter(|(_, bytes)| !Range::is_empty(bytes)).map(load).collect()
            }
            StageKind::Store => image
                .made
                .iter()
                .map(|(core, bytes)| send(*core, *core, bytes, home(&columns(bytes))))
                .collect(),
            _ => image
                .halos()
                .iter()
                .map(|(from, to, bytes)| send(*from, *to, bytes, held(*to, bytes)))
                .collect(),
        }
    }

    fn kernel_in_strips(&mut self, strips: &Strips, cut: &StripKernel) -> Option<KernelSchedule> {
        let share = |&(core, outputs): &(usize, Tile)| {
            let mut reads = cut.reads(&outputs).into_iter().map(|read| self.strip(strips, core, read));
            let (source, side) = (reads.next().expect("a kernel has a source"), reads.next());
            Share { core, outputs, source, side, dest: self.strip(strips, core, cut.writes(&outputs)) }
        };
        let wave =
            Wave { fetches: Vec::new(), shares: cut.outputs.iter().map(share).collect(), stores: Vec::new() };
        direct::schedule_waves(cut.kernel.clone(), &cut.site(self.site.target), vec![wave], self.site.owners)
    }

    fn kernels(&mut self, stage: &GroupStage) -> Option<Vec<KernelSchedule>> {
        let (target, index) = (self.site.target, stage.layer - self.site.layers.start);
        if let Some(strips) = self.strips {
            return strips.kernels[index].iter().map(|cut| self.kernel_in_strips(strips, cut)).collect();
        }
        let schedule = |kernel| {
            let site = KernelSite {
                part_rows: Some(self.group.part_rows.min(stage.rows)),
                sends_source: self.sends_source,
                ..KernelSite::new(target, &kernel, self.cores[index].clone(), |view| self.place(view))
            };
            direct::schedule(kernel, &site, self.site.owners)
        };
        let kernels = target.network.layers[stage.layer].kernels.iter();
        kernels.flat_map(|kernel| arrange(kernel, true, target.config)).map(schedule).collect()
    }

    fn stage(&mut self, index: usize) -> Result<StageSchedule, Unfit> {
        let (stage, part_rows) = (&self.group.stages[index], self.group.part_rows);
        let read = |input: usize| {
            let cursor = |(read, buffer): &(Read, usize)| self.cursor(*buffer, part_rows * read.stride);
            stage
                .reads
                .get(input)
                .map(|read| (self.group.need(index, read), cursor(read)))
                .unwrap_or_default()
        };
        let ((first, mut source), (second, side)) = (read(0), read(1));
        let mut dest = stage.writes.map(|buffer| self.cursor(buffer, part_rows)).unwrap_or_default();
        let buffer = stage.writes.unwrap_or_else(|| stage.reads[0].1);
        match stage.kind {
            StageKind::Load => source = self.outer_cursor(buffer),
            StageKind::Store => dest = self.outer_cursor(buffer),
            StageKind::Compute | StageKind::Send => {}
        }
        let work = match stage.kind {
            StageKind::Compute => StageWork::Kernels(self.kernels(stage).ok_or(Unfit::Layer(stage.layer))?),
            kind => StageWork::Rows(self.copies(kind, buffer)),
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
