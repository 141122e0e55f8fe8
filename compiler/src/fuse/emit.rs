//! Writes the first part of each stage, and how the controller moves it.

use std::collections::HashSet;
use std::sync::Arc;

use pecring_spec::isa::{self, Cursor, Follow, LAYER_SLOTS, Opcode, PART_CODE_BITS, Space, Transfer};

use super::group::{Group, Job, Stage};
use crate::Drive;
use crate::code::{Code, FusedRun, MAX_STEPS, Place, Route, Work};
use crate::direct::{self, Tiling};
use crate::fields::field_max;
use crate::lower::{LoweredLayer as Layer, Network, arrange};
use crate::plan::Memory;
use crate::view::View;

/// A group and where its buffers are.
pub struct Site<'a> {
    pub network: &'a Network,
    pub memory: &'a Memory,
    pub layers: &'a [Layer],
    pub group: &'a Group,
    /// Of the group's rooms.
    pub addresses: &'a [usize],
    pub drive: Drive,
    pub frugal: bool,
}

impl Site<'_> {
    /// A buffer's whole storage, where it is outside the group.
    fn home(&self, buffer: usize, code: &mut Code) -> Place {
        let image = self.group.buffers[buffer].image;
        self.memory.place(&image.view(), self.network, code)
    }

    fn address(&self, buffer: usize, code: &mut Code) -> usize {
        let word = code.config.word_bytes() as usize;
        self.group.address(buffer, self.addresses, word).unwrap_or_else(|| self.home(buffer, code).address)
    }

    fn place(&self, view: &View, buffer: usize, code: &mut Code) -> Place {
        let base = self.address(buffer, code);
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

    /// Appends a load or a store, and gives the cursor on its external side.
    fn transfer(&self, stage: &Stage, buffer: usize, code: &mut Code) -> Cursor {
        let (image, home) = (self.group.buffers[buffer].image, self.home(buffer, code));
        let held = self.place(&image.view(), buffer, code);
        let (route, from, to) = if stage.job == Job::Load {
            (Route::Loader(0), home, held)
        } else {
            (Route::Controller(0), held, home)
        };
        let transfer = Transfer {
            rows: self.group.part_rows.min(image.rows) as u32,
            row_bytes: image.pitch as u32,
            source: from.address as u32,
            source_step: image.pitch as u32,
            dest: to.address as u32,
            dest_step: image.pitch as u32,
            follow_source: Follow::Source,
            follow_dest: true,
            follow_rows: true,
            ..route.transfer(from.space, to.space)
        };
        code.push_transfer(transfer, to.owner);
        Cursor { step: transfer.rows * transfer.row_bytes, wrap: 0 }
    }

    fn compute(&self, stage: &Stage, dest: usize, code: &mut Code) -> Option<()> {
        let config = code.config.clone();
        for kernel in
            self.layers[stage.layer].kernels.iter().flat_map(|kernel| arrange(kernel, true, &config))
        {
            let site = direct::Site {
                source: self.place(&kernel.source, stage.reads[0].1, code),
                side: kernel.side.map(|(_, view)| self.place(&view, stage.reads[1].1, code)),
                dest: self.place(&kernel.dest, dest, code),
                cores: 0..config.cores as usize,
                workspace: 0..0,
                part_rows: Some(self.group.part_rows.min(stage.rows)),
                sends_source: self.drive == Drive::Data,
                frugal: self.frugal,
            };
            let tiling = Tiling::choose(&kernel, &site, &config)?;
            direct::emit(code, &Arc::new(kernel), &site, &tiling);
        }
        Some(())
    }

    fn stage(&self, stage: &Stage, code: &mut Code) -> Option<isa::Stage> {
        let part_rows = self.group.part_rows;
        let read = |index: usize| {
            let cursor =
                |(read, buffer): &(super::rows::Read, usize)| self.cursor(*buffer, part_rows * read.stride);
            stage.reads.get(index).map(|read| (self.group.need(read), cursor(read))).unwrap_or_default()
        };
        let ((first, mut source), (second, side)) = (read(0), read(1));
        let mut dest = stage.writes.map(|buffer| self.cursor(buffer, part_rows)).unwrap_or_default();
        match (stage.job, stage.writes) {
            (Job::Load, Some(buffer)) => source = self.transfer(stage, buffer, code),
            (_, Some(buffer)) => self.compute(stage, buffer, code)?,
            (_, None) => dest = self.transfer(stage, stage.reads[0].1, code),
        }
        Some(isa::Stage {
            rows: stage.rows as u32,
            part_rows: part_rows as u32,
            y_step: stage.reads.first().map_or(0, |(read, _)| part_rows * read.stride) as u32,
            first,
            second,
            source,
            side,
            dest,
            ..isa::Stage::default()
        })
    }

    /// Fails with a layer, counted from the group's first, that has to leave the group.
    pub fn emit(&self, code: &mut Code) -> Result<(), usize> {
        let [compute_bytes, transfer_bytes] =
            [Opcode::Compute, Opcode::Transfer].map(|opcode| opcode.bytes(&code.config));
        let (mut stages, mut slots, mut executions) = (Vec::new(), HashSet::new(), 0);
        code.in_part = true;
        for stage in &self.group.stages {
            let first = code.steps.len();
            code.node = self.layers[stage.layer].node;
            stages.push((self.stage(stage, code).ok_or(stage.layer)?, first..code.steps.len()));
            let mut bytes = 0;
            for step in &code.steps[first..] {
                bytes += match &step.work {
                    Work::Transfer(_) => transfer_bytes,
                    Work::Compute(computation) => {
                        slots.insert(computation.layer);
                        compute_bytes
                    }
                };
            }
            executions += (code.steps.len() - first) * stage.rows.div_ceil(self.group.part_rows);
            if executions > MAX_STEPS
                || code.steps.len() == first
                || bytes as usize > field_max(PART_CODE_BITS)
                || slots.len() > LAYER_SLOTS as usize
            {
                return Err(stage.layer);
            }
        }
        code.in_part = false;
        code.runs.push(FusedRun { stages, order: self.group.order.clone() });
        Ok(())
    }
}
