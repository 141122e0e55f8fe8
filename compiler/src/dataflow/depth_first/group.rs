//! A fused group's stages and buffers. The buffers are sized by playing the controller's policy.

use std::ops::Range;

use pecring_spec::isa::{COUNT_BITS, Need, STAGES};

use super::pipeline::SPARE_PARTS;
use super::rows::{LayerRows, Read, RowImage};
use super::strips::Strips;
use crate::dataflow::Outline;
use crate::fields::field_max;
use crate::view::StorageId;

/// Parts by which loads run ahead in a group that stores: one to pass the next load, and one to pass the store.
const LEAD_PARTS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferSite {
    /// The storage's place in the shared memory.
    Home,
    /// Room of its own in the group.
    Own,
    /// An end of the room that all such buffers share. Each part in it is used up by the very next one.
    Transient,
}

/// The rows of an image that are on chip.
#[derive(Clone, Debug)]
pub struct RowBuffer {
    pub image: RowImage,
    /// Rows that it holds: all, or a ring of fewer.
    pub rows: usize,
    /// From one to the next: all of a row, or the widest strip.
    pub pitch: usize,
    pub site: BufferSite,
    /// The stage that fills it, unless it is full beforehand.
    pub producer: Option<usize>,
}

impl RowBuffer {
    pub fn bytes(&self) -> usize {
        self.rows * self.pitch
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageKind {
    /// From external memory, for a layer.
    Load,
    Compute,
    /// Takes what the stage before has made to the other cores that read it.
    Send,
    /// To external memory, from a layer.
    Store,
}

#[derive(Clone, Debug)]
pub struct GroupStage {
    pub kind: StageKind,
    /// The layer that it is or serves.
    pub layer: usize,
    pub rows: usize,
    /// The source and any side operand, each with its buffer.
    pub reads: Vec<(Read, usize)>,
    pub writes: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct FusedGroup {
    pub part_rows: usize,
    /// Bytes to which buffers are aligned.
    word: usize,
    pub stages: Vec<GroupStage>,
    pub buffers: Vec<RowBuffer>,
    /// The stage and the part, in the controller's order.
    pub order: Vec<(u32, u32)>,
}

impl FusedGroup {
    /// None if there are too many stages, or if two layers cut one storage into different rows.
    pub fn new(
        outline: &Outline,
        part_rows: usize,
        is_pipeline: bool,
        strips: Option<&Strips>,
    ) -> Option<Self> {
        let Outline { target, layers, variant, is_external: external, .. } = outline;
        let word = target.config.word_bytes() as usize;
        let mut group = Self { part_rows, word, stages: Vec::new(), buffers: Vec::new(), order: Vec::new() };
        let mut stores = Vec::new();
        for layer in layers.clone() {
            let (rows, mut reads) =
                (LayerRows::of(&target.network.layers[layer], target.network)?, Vec::new());
            for read in rows.reads() {
                let image = read.image;
                let buffer = group.buffer_of(image.storage).unwrap_or_else(|| {
                    let load = GroupStage {
                        kind: StageKind::Load,
                        layer,
                        rows: image.rows,
                        reads: Vec::new(),
                        writes: None,
                    };
                    group.add_buffer(image, external(image.storage), external(image.storage).then_some(load))
                });
                reads.push((read, (group.buffers[buffer].image == image).then_some(buffer)?));
            }
            let (image, storage) = (rows.dest, rows.dest.storage);
            let compute =
                GroupStage { kind: StageKind::Compute, layer, rows: image.rows, reads, writes: None };
            let buffer = group.add_buffer(
                image,
                external(storage) || target.is_inside(storage, layers),
                Some(compute),
            );
            if strips.is_some_and(|strips| !strips.images[&storage].halos().is_empty()) {
                let (reads, writes) = (vec![(Read::row_for_row(image), buffer)], Some(buffer));
                group.buffers[buffer].producer = Some(group.stages.len());
                group.stages.push(GroupStage {
                    kind: StageKind::Send,
                    layer,
                    rows: image.rows,
                    reads,
                    writes,
                });
            }
            if external(storage) {
                let reads = vec![(Read::row_for_row(image), buffer)];
                stores.push(GroupStage {
                    kind: StageKind::Store,
                    layer,
                    rows: image.rows,
                    reads,
                    writes: None,
                });
            }
        }
        for buffer in &mut group.buffers {
            buffer.pitch = strips.map_or(buffer.pitch, |strips| strips.pitch(buffer.image.storage));
        }
        if *variant > 0 {
            group.lead_loads();
        }
        group.stages.extend(stores);
        (group.stages.len() <= STAGES as usize).then(|| group.played(target.saves_memory(), is_pipeline))
    }

    pub fn loads_and_stores(&self) -> bool {
        [StageKind::Load, StageKind::Store]
            .iter()
            .all(|&kind| self.stages.iter().any(|stage| stage.kind == kind))
    }

    pub fn buffer_of(&self, storage: StorageId) -> Option<usize> {
        self.buffers.iter().position(|buffer| buffer.image.storage == storage)
    }

    fn add_buffer(&mut self, image: RowImage, is_own: bool, producer: Option<GroupStage>) -> usize {
        let producer = producer.map(|stage| {
            self.stages.push(GroupStage { writes: Some(self.buffers.len()), ..stage });
            self.stages.len() - 1
        });
        let (rows, site) = if is_own { (1, BufferSite::Own) } else { (image.rows, BufferSite::Home) };
        self.buffers.push(RowBuffer { image, rows, pitch: image.pitch, site, producer });
        self.buffers.len() - 1
    }

    /// Instructions retire in order, so a part that waited for the load just before it would wait for the store
    /// before that too. Its first reader asks for a load's rows early instead.
    fn lead_loads(&mut self) {
        for stage in 0..self.stages.len() {
            let Some(loaded) =
                self.stages[stage].writes.filter(|_| self.stages[stage].kind == StageKind::Load)
            else {
                continue;
            };
            let mut reads = self.stages.iter_mut().flat_map(|stage| &mut stage.reads);
            if let Some((read, _)) = reads.find(|(_, buffer)| *buffer == loaded) {
                read.lead = LEAD_PARTS * self.part_rows * read.stride;
            }
        }
    }

    /// The stage whose rows a stage reads in a buffer.
    fn producer(&self, stage: usize, buffer: usize) -> Option<usize> {
        if self.stages[stage].kind == StageKind::Send {
            Some(stage - 1)
        } else {
            self.buffers[buffer].producer
        }
    }

    /// The producer that a stage's next part is waiting for.
    fn short_producer(&self, stage: usize, made: &[usize]) -> Option<usize> {
        self.stages[stage].reads.iter().find_map(|(read, buffer)| {
            let producer = self.producer(stage, *buffer)?;
            // The controller has one step for both inputs, so a row that all parts read is simply all there is.
            let needed =
                read.first(made[stage] as isize) + (read.window(self.part_rows) + read.lead) as isize;
            ((made[producer] as isize) < needed.min(read.image.rows as isize)).then_some(producer)
        })
    }

    fn played(mut self, saves_memory: bool, is_pipeline: bool) -> Self {
        let mut made = vec![0; self.stages.len()];
        while let Some(mut stage) = (0..made.len()).rfind(|&stage| made[stage] < self.stages[stage].rows) {
            while let Some(producer) = self.short_producer(stage, &made) {
                stage = producer;
            }
            for (read, buffer) in &self.stages[stage].reads {
                let newest = self.producer(stage, *buffer).map_or(0, |producer| made[producer] as isize);
                let buffer = &mut self.buffers[*buffer];
                let held = (newest - read.first(made[stage] as isize))
                    .max((read.window(self.part_rows) + read.lead) as isize);
                // With room for one more part's rows, a load need not wait for the part before it.
                let loaded =
                    buffer.producer.is_some_and(|producer| self.stages[producer].kind == StageKind::Load);
                let spare = if is_pipeline {
                    SPARE_PARTS
                } else {
                    usize::from(loaded && !saves_memory && read.lead == 0)
                };
                buffer.rows = buffer.rows.max(held as usize + spare * self.part_rows * read.stride);
            }
            self.order.push((stage as u32, (made[stage] / self.part_rows) as u32));
            made[stage] = self.stages[stage].rows.min(made[stage] + self.part_rows);
        }
        for buffer in &mut self.buffers {
            buffer.rows = buffer.rows.next_multiple_of(self.part_rows).min(buffer.image.rows);
        }
        if saves_memory {
            self.find_transients();
        }
        self
    }

    fn find_transients(&mut self) {
        let mut passes_on = vec![true; self.stages.len()];
        for (index, &(stage, part)) in self.order.iter().enumerate() {
            passes_on[stage as usize] &= self.order.get(index + 1) == Some(&(stage + 1, part));
        }
        for (index, buffer) in
            self.buffers.iter_mut().enumerate().filter(|(_, buffer)| buffer.site == BufferSite::Own)
        {
            let reads = self
                .stages
                .iter()
                .enumerate()
                .flat_map(|(reader, stage)| stage.reads.iter().map(move |read| (reader, read)));
            let used_up = |producer: usize| {
                let mut reads = reads.filter(|(_, (_, buffer))| *buffer == index);
                passes_on[producer]
                    && reads.all(|(reader, (read, _))| reader == producer + 1 && read.is_row_for_row())
            };
            if buffer.producer.is_some_and(used_up) {
                buffer.site = BufferSite::Transient;
            }
        }
    }

    /// The bytes that the group needs room for: that of the transient buffers, then each other one.
    pub fn rooms(&self) -> impl Iterator<Item = usize> {
        let passing = |stage: &GroupStage| {
            let buffer = stage
                .writes
                .map(|buffer| &self.buffers[buffer])
                .filter(|buffer| buffer.site == BufferSite::Transient);
            buffer.map_or(0, |buffer| buffer.bytes().next_multiple_of(self.word))
        };
        let transient =
            self.stages.windows(2).map(|pair| passing(&pair[0]) + passing(&pair[1])).max().unwrap_or(0);
        [transient]
            .into_iter()
            .chain(self.buffers.iter().filter(|buffer| buffer.site == BufferSite::Own).map(RowBuffer::bytes))
    }

    /// The address of a buffer that is not at home, given those of the [`Self::rooms`].
    pub fn address(&self, buffer: usize, rooms: &[Range<usize>]) -> Option<usize> {
        let RowBuffer { site, producer, .. } = self.buffers[buffer];
        match site {
            BufferSite::Home => None,
            BufferSite::Own => {
                Some(rooms[self.buffers[..=buffer].iter().filter(|buffer| buffer.site == site).count()].start)
            }
            // A stage reads one end and writes the other.
            BufferSite::Transient if producer? % 2 == 0 => Some(rooms[0].start),
            BufferSite::Transient => {
                Some(rooms[0].end - self.buffers[buffer].bytes().next_multiple_of(self.word))
            }
        }
    }

    pub fn need(&self, stage: usize, (read, buffer): &(Read, usize)) -> Need {
        let producer = self.producer(stage, *buffer);
        let (buffer, window) = (&self.buffers[*buffer], read.window(self.part_rows) + read.lead);
        let slack =
            if buffer.rows < buffer.image.rows { buffer.rows - window } else { field_max(COUNT_BITS) };
        producer.map_or(Need::default(), |producer| Need {
            present: true,
            producer: producer as u32,
            rows: (read.first(0) + window as isize) as i32,
            slack: slack as u32,
        })
    }
}
