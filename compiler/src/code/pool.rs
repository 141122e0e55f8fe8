//! The constants that follow the code. They get their offsets at once and their bytes only at the end,
//! so that a plan which is tried and dropped costs little.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use pecring_model::Axis::{Channels, Height, Width};
use pecring_model::Table;
use pecring_spec::Config;
use pecring_spec::record::{Overflow, Record};
use pecring_spec::requant::CHANNEL_BYTES;

use super::Task;
use crate::kernel::{Kernel, Pass, weight_term};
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
        let blocks = self.outputs.count.div_ceil(config.lanes as usize);
        let walk = self.kernel.walk(self.pass.taps.map(|span| span.count), config);
        [blocks * walk.weight_rows, blocks * usize::from(self.finishes) * config.block_steps() as usize]
    }

    /// Each lane's block, its place in the block and its output channel.
    fn lanes(&self, config: &Config) -> impl Iterator<Item = (usize, usize, usize)> {
        let (lanes, uniform, start) = (config.lanes as usize, self.kernel.is_uniform(), self.outputs.start);
        let count = if uniform { lanes } else { self.outputs.count };
        (0..count).map(move |index| (index / lanes, index % lanes, if uniform { 0 } else { start + index }))
    }

    fn write_weights(&self, bytes: &mut [u8], config: &Config) {
        let (kernel, Pass { taps, term }) = (&self.kernel, self.pass);
        let walk = kernel.walk(taps.map(|span| span.count), config);
        let [pecs, lanes, row_bytes] =
            [config.pecs_per_chain, config.lanes, config.weight_row_bytes()].map(|size| size as usize);
        let [rows, columns, channels] = kernel.filter_dims();

        // Where each weight of a filter goes, from its lane's place in its block.
        let mut moves = Vec::new();
        if kernel.is_uniform() {
            moves.extend((0..pecs).map(|pec| (0, pec * lanes)));
        } else {
            for tap in 0..walk.tap_rows * walk.tap_columns {
                let (row, column) =
                    (taps[Height].start + tap % walk.tap_rows, taps[Width].start + tap / walk.tap_rows);
                let (run, first_row) =
                    ((row * columns + column) * channels + taps[Channels].start, tap * walk.run_rows);
                if kernel.convolves() {
                    let scan = config.scan_bytes() as usize;
                    let pec =
                        |byte: usize| config.pec_of(tap * walk.run_bytes.div_ceil(scan) + byte / scan, byte);
                    let place = |byte: usize| (first_row + byte / pecs) * row_bytes + pec(byte) * lanes;
                    let weight = |byte: usize| {
                        run + byte / taps[Channels].count * channels + byte % taps[Channels].count
                    };
                    moves.extend((0..walk.run_bytes).map(|byte| (weight(byte), place(byte))));
                } else {
                    moves.extend((0..pecs).map(|pec| (run, first_row * row_bytes + pec * lanes)));
                }
            }
        }
        for (block, lane, output) in self.lanes(config) {
            let filter = &kernel.weights.constant()[output * rows * columns * channels..];
            let bytes = &mut bytes[block * walk.weight_rows * row_bytes + lane..];
            for &(from, to) in &moves {
                bytes[to] = weight_term(filter[from], term) as u8;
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
    Weights(Filters),
    Channels(Filters),
    Table(Table),
    Tensor(Arc<[i8]>),
}

impl Constant {
    pub fn bytes(&self, config: &Config) -> usize {
        match self {
            Self::Weights(filters) => filters.rows(config)[0] * config.weight_row_bytes() as usize,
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
                Constant::Weights(filters) => filters.write_weights(bytes, config),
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
