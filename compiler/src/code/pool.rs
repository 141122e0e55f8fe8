//! The constants that follow the code. They get their offsets at once and their bytes only at the end,
//! so that a plan which is tried and dropped costs little.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use pecring_model::Axis::{Channels, Height, Width};
use pecring_model::Table;
use pecring_spec::Config;
use pecring_spec::isa::{Opcode, RowFormat};
use pecring_spec::record::{Overflow, Record};
use pecring_spec::requant::CHANNEL_BYTES;

use super::Task;
use crate::kernel::{Kernel, Pass};
use crate::view::Span;

/// Rows of the weight buffer and of the channel buffer.
pub type Rows = [usize; 2];

/// One pass of some of a kernel's filters.
#[derive(Clone, Debug)]
pub struct Filters {
    kernel: Arc<Kernel>,
    outputs: Span,
    pass: Pass,
    finishes: bool,
}

impl Filters {
    pub fn of(task: &Task) -> Self {
        let kernel = task.kernel.clone();
        let outputs = if kernel.is_uniform() { Span::new(0, 1) } else { task.tile[Channels] };
        Self { kernel, outputs, pass: task.pass, finishes: task.finishes }
    }

    fn key(&self) -> (*const Kernel, Span, Pass, bool) {
        (Arc::as_ptr(&self.kernel), self.outputs, self.pass, self.finishes)
    }

    pub fn rows(&self, config: &Config) -> Rows {
        if self.kernel.is_on_rows() {
            return [0; 2];
        }
        let blocks = self.outputs.count.div_ceil(config.lanes as usize);
        let walk = self.kernel.walk(self.pass.taps.map(|span| span.count), config);
        // The last block has channel rows only for the lanes that it uses.
        let (block, lane, _) = self.lanes(config).next_back().expect("there is an output");
        let steps = block * config.block_steps() as usize + lane / config.step_lanes() as usize + 1;
        [blocks * walk.weight_rows, usize::from(self.finishes) * steps]
    }

    /// Each lane's block, its place in the block and its output channel.
    fn lanes(&self, config: &Config) -> impl DoubleEndedIterator<Item = (usize, usize, usize)> {
        let (lanes, uniform, start) = (config.lanes as usize, self.kernel.is_uniform(), self.outputs.start);
        let count = if uniform { lanes } else { self.outputs.count };
        (0..count).map(move |index| (index / lanes, index % lanes, if uniform { 0 } else { start + index }))
    }

    /// The weight loader's transfers: the blocks of each, and how it packs their rows. A last block with few
    /// lanes gets its own, where that saves more bytes than the instruction takes.
    pub(super) fn loads(&self, config: &Config) -> Vec<(Range<usize>, RowFormat)> {
        let lanes = config.lanes as usize;
        let count = if self.kernel.is_uniform() { lanes } else { self.outputs.count };
        let (blocks, repeated) = (count.div_ceil(lanes), !self.kernel.convolves());
        let full = RowFormat { unused_lanes: 0, repeated };
        let last = RowFormat { unused_lanes: (blocks * lanes - count) as u32, repeated };
        let saved = self.block_rows(config) as u32 * (full.bytes(config) - last.bytes(config));
        match blocks {
            1 => vec![(0..1, last)],
            _ if saved > 2 * Opcode::Transfer.bytes(config) => {
                vec![(0..blocks - 1, full), (blocks - 1..blocks, last)]
            }
            _ => vec![(0..blocks, full)],
        }
    }

    fn block_rows(&self, config: &Config) -> usize {
        self.kernel.walk(self.pass.taps.map(|span| span.count), config).weight_rows
    }

    /// For each weight of a filter that the pass uses: its index, and the row of its block and the PEC that
    /// it goes to.
    fn deal(&self, config: &Config) -> Vec<[usize; 3]> {
        let (kernel, taps) = (&self.kernel, self.pass.taps);
        let walk = kernel.walk(taps.map(|span| span.count), config);
        let [pecs, scan] = [config.pecs_per_chain, config.scan_bytes()].map(|size| size as usize);
        let [_, columns, channels] = kernel.filter_dims();
        if kernel.is_uniform() {
            return (0..pecs).map(|pec| [0, 0, pec]).collect();
        }
        let mut dealt = Vec::new();
        for tap in 0..walk.tap_rows * walk.tap_columns {
            let (row, column) =
                (taps[Height].start + tap % walk.tap_rows, taps[Width].start + tap / walk.tap_rows);
            let (run, first_row) =
                ((row * columns + column) * channels + taps[Channels].start, tap * walk.run_rows);
            if kernel.convolves() {
                dealt.extend((0..walk.run_bytes).map(|byte| {
                    let weight = run + byte / taps[Channels].count * channels + byte % taps[Channels].count;
                    let beat = tap * walk.run_bytes.div_ceil(scan) + byte / scan;
                    [weight, first_row + byte / pecs, config.pec_of(beat, byte)]
                }));
            } else {
                dealt.extend((0..pecs).map(|pec| [run, first_row, pec]));
            }
        }
        dealt
    }

    /// Writes `blocks` as rows of `pitch` bytes, in which `place` gives the byte of a PEC and a lane.
    fn write_weights(
        &self,
        bytes: &mut [u8],
        blocks: Range<usize>,
        (pitch, place): (usize, impl Fn(usize, usize) -> usize),
        config: &Config,
    ) {
        let (dealt, block_bytes) = (self.deal(config), self.block_rows(config) * pitch);
        let filter_size = self.kernel.filter_dims().into_iter().product::<usize>();
        for (block, lane, output) in self.lanes(config).filter(|(block, ..)| blocks.contains(block)) {
            let bytes = &mut bytes[(block - blocks.start) * block_bytes..];
            for &[weight, row, pec] in &dealt {
                let byte = self.kernel.weights.byte(output * filter_size + weight, self.pass.term);
                bytes[row * pitch + place(pec, lane)] =
                    byte.expect("a tensor's weights are not in the program");
            }
        }
    }

    fn write_channels(&self, bytes: &mut [u8], config: &Config) -> Result<(), Overflow> {
        let [step_lanes, steps, row_bytes] =
            [config.step_lanes(), config.block_steps(), config.channel_row_bytes()].map(|size| size as usize);
        for (block, lane, output) in self.lanes(config) {
            let start =
                (block * steps + lane / step_lanes) * row_bytes + lane % step_lanes * CHANNEL_BYTES as usize;
            let encoded = self.kernel.channels[output].encode(config)?;
            bytes[start..][..encoded.len()].copy_from_slice(&encoded);
        }
        Ok(())
    }
}

impl PartialEq for Filters {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Filters {}

impl Hash for Filters {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// Padded rows, as movers carry them.
    Weights(Filters),
    /// Some blocks, as the weight loader takes them.
    Packed(Filters, Range<usize>, RowFormat),
    Channels(Filters),
    Table(Table),
    Tensor(Arc<[i8]>),
}

impl Constant {
    pub fn bytes(&self, config: &Config) -> usize {
        match self {
            Self::Weights(filters) => filters.rows(config)[0] * config.weight_row_bytes() as usize,
            Self::Packed(filters, blocks, format) => {
                blocks.len() * filters.block_rows(config) * format.bytes(config) as usize
            }
            Self::Channels(filters) => filters.rows(config)[1] * config.channel_row_bytes() as usize,
            Self::Table(table) => table.0.len(),
            Self::Tensor(values) => values.len(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pool {
    offsets: HashMap<Constant, usize>,
    pub bytes: usize,
}

impl Pool {
    /// Every constant starts a beat of the bus.
    pub(super) fn offset(&mut self, constant: Constant, config: &Config) -> usize {
        *self.offsets.entry(constant).or_insert_with_key(|constant| {
            let offset = self.bytes;
            self.bytes += constant.bytes(config).next_multiple_of(config.bus_bytes as usize);
            offset
        })
    }

    /// The offset of a constant tensor.
    pub fn tensor(&mut self, values: &Arc<[i8]>, config: &Config) -> usize {
        self.offset(Constant::Tensor(values.clone()), config)
    }

    /// Fills `bytes`, which are zero.
    pub fn write(&self, bytes: &mut [u8], config: &Config) -> Result<(), Overflow> {
        for (constant, &offset) in &self.offsets {
            let bytes = &mut bytes[offset..];
            match constant {
                Constant::Weights(filters) => {
                    let layout =
                        (config.weight_row_bytes() as usize, |pec, lane| pec * config.lanes as usize + lane);
                    filters.write_weights(bytes, 0..usize::MAX, layout, config);
                }
                Constant::Packed(filters, blocks, format) => {
                    let layout = (format.bytes(config) as usize, |pec, lane| format.place(pec, lane, config));
                    filters.write_weights(bytes, blocks.clone(), layout, config);
                }
                Constant::Channels(filters) => filters.write_channels(bytes, config)?,
                Constant::Table(table) => {
                    (0..=u8::MAX)
                        .for_each(|stored| bytes[usize::from(stored)] = table.get(stored as i8) as u8);
                }
                Constant::Tensor(values) => {
                    bytes.iter_mut().zip(values.iter()).for_each(|(byte, &value)| *byte = value as u8);
                }
            }
        }
        Ok(())
    }
}
