//! The rows of weights and of channel constants that a task needs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use pecring_model::Axis::{Channels, Height, Width};
use pecring_spec::Config;
use pecring_spec::isa::{Coding, INDEX_BITS, INDICES_PER_BYTE, Opcode, RowFormat, SPARSE_GROUP, SPARSE_KEPT};
use pecring_spec::record::{Choice, Overflow, Record};
use pecring_spec::requant::CHANNEL_BYTES;

use super::Task;
use crate::kernel::{Kernel, Pass, Walk};
use crate::view::Span;
use crate::weights::{Coded, Cut};

/// Rows of varying length reserve their room all at once, which can make them later. So they must save a share
/// of one in this many bytes.
const LEAST_SAVING: usize = 32;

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
        // The last block has channel rows only for the lanes that it uses.
        let (block, lane, _) = self.lanes(config).next_back().expect("there is an output");
        let steps = block * config.block_steps() as usize + lane / config.step_lanes() as usize + 1;
        [blocks * self.block_rows(config), usize::from(self.finishes) * steps]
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
        let full = RowFormat { unused_lanes: 0, repeated, coding: Coding::Plain };
        let last = RowFormat { unused_lanes: (blocks * lanes - count) as u32, ..full };
        let saved = self.block_rows(config) as u32 * (full.bytes(config) - last.bytes(config));
        match blocks {
            _ if self.block_rows(config) == 0 => Vec::new(),
            1 => vec![(0..1, last)],
            _ if saved > 2 * Opcode::Transfer.bytes(config) => {
                vec![(0..blocks - 1, full), (blocks - 1..blocks, last)]
            }
            _ => vec![(0..blocks, full)],
        }
    }

    fn walk(&self, config: &Config) -> Walk {
        self.kernel.walk(self.pass.taps.map(|span| span.count), config)
    }

    pub(super) fn block_rows(&self, config: &Config) -> usize {
        self.walk(config).weight_rows
    }

    /// Some blocks as the rows of `format`, before they are coded.
    pub(super) fn plain_rows(&self, blocks: Range<usize>, format: RowFormat, config: &Config) -> Vec<u8> {
        let pitch = format.plain_bytes(config) as usize;
        let mut bytes = vec![0; blocks.len() * self.block_rows(config) * pitch];
        self.write_weights(&mut bytes, blocks, (pitch, |pec, lane| format.place(pec, lane, config)), config);
        bytes
    }

    /// The coding in which a load of some blocks is shortest.
    pub(super) fn coded(&self, blocks: Range<usize>, format: RowFormat, config: &Config) -> Coded {
        let (walk, lanes) = (self.walk(config), config.lanes as usize);
        let count = self.outputs.count.min(blocks.end * lanes) - blocks.start * lanes;
        let cut = Cut {
            filter: self.kernel.filter_dims(),
            outputs: Span::new(self.outputs.start + blocks.start * lanes, count),
            taps: self.pass.taps,
            term: self.pass.term,
            walk: [walk.run_bytes, walk.weight_rows],
            format,
        };
        self.kernel.weights.coded(cut, || {
            let (plain, mut hasher) = (self.plain_rows(blocks, format, config), DefaultHasher::new());
            plain.hash(&mut hasher);
            let codings = if config.packs_weights() { Coding::ALL } else { &[Coding::Plain] };
            let lengths = codings.iter().filter_map(|&coding| {
                Some((coding, RowFormat { coding, ..format }.coded_bytes(&plain, config)?))
            });
            let cost = |&(coding, bytes): &(Coding, usize)| {
                let bytes = bytes + usize::from(coding.varies()) * bytes / LEAST_SAVING;
                bytes.div_ceil(config.bus_bytes as usize)
            };
            let (coding, bytes) = lengths.min_by_key(cost).expect("any rows can be plain");
            Coded { coding, bytes, digest: hasher.finish() }
        })
    }

    /// `Narrow`, if the build and every bias allow it.
    pub(super) fn channel_coding(&self, config: &Config) -> Coding {
        let are_narrow =
            || self.lanes(config).all(|(.., output)| self.kernel.channels[output].narrowed().is_some());
        if config.packs_channels() && self.rows(config)[1] > 0 && are_narrow() {
            Coding::Narrow
        } else {
            Coding::Plain
        }
    }

    /// For each weight of a filter that the pass uses: its index, and the row of its block and the PEC that
    /// it goes to. The weights of a 2:4 group all have the first of the group's rows.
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
                    if kernel.two_of_four {
                        let row = first_row + byte / scan * SPARSE_KEPT as usize;
                        return [weight, row, config.pec_of(beat, byte / SPARSE_GROUP as usize)];
                    }
                    [weight, first_row + byte / pecs, kernel.pec_of(beat, byte, config)]
                }));
            } else {
                dealt.extend((0..pecs).map(|pec| [run, first_row, pec]));
            }
        }
        dealt
    }

    /// Writes `blocks` as rows of `pitch` bytes, in which `place` gives the byte of a PEC and a lane.
    pub(super) fn write_weights(
        &self,
        bytes: &mut [u8],
        blocks: Range<usize>,
        (pitch, place): (usize, impl Fn(usize, usize) -> usize),
        config: &Config,
    ) {
        let (dealt, block_bytes) = (self.deal(config), self.block_rows(config) * pitch);
        let index_rows = self.walk(config).index_rows;
        let filter_size = self.kernel.filter_dims().into_iter().product::<usize>();
        for (block, lane, output) in self.lanes(config).filter(|(block, ..)| blocks.contains(block)) {
            let bytes = &mut bytes[(block - blocks.start) * block_bytes..];
            let value = |weight: usize| {
                let byte = self.kernel.weights.byte(output * filter_size + weight, self.pass.term);
                byte.expect("a tensor's weights are not in the program")
            };
            if !self.kernel.two_of_four {
                dealt
                    .iter()
                    .for_each(|&[weight, row, pec]| bytes[row * pitch + place(pec, lane)] = value(weight));
                continue;
            }
            for group in dealt.chunks(SPARSE_GROUP as usize) {
                let ([_, first_row, pec], values) = (group[0], std::array::from_fn(|at| value(group[at][0])));
                for (kept, at) in kept_places(values).into_iter().enumerate() {
                    let (row, per_byte) = (first_row + kept, INDICES_PER_BYTE as usize);
                    bytes[(index_rows + row) * pitch + place(pec, lane)] = values[at];
                    bytes[(index_rows - 1 - row / per_byte) * pitch + place(pec, lane)] |=
                        ((at - kept) as u8) << (row % per_byte * INDEX_BITS as usize);
                }
            }
        }
    }

    pub(super) fn write_channels(
        &self,
        bytes: &mut [u8],
        coding: Coding,
        config: &Config,
    ) -> Result<(), Overflow> {
        let [step_lanes, steps, row_bytes] =
            [config.step_lanes(), config.block_steps(), config.channel_row_bytes()].map(|size| size as usize);
        // The wide unit combines values with the constants of a later lane, which may lie past the block's last.
        let spare = if self.kernel.is_uniform() { config.lanes as usize..steps * step_lanes } else { 0..0 };
        for (block, lane, output) in self.lanes(config).chain(spare.map(|lane| (0, lane, 0))) {
            let start =
                (block * steps + lane / step_lanes) * row_bytes + lane % step_lanes * CHANNEL_BYTES as usize;
            let channel = self.kernel.channels[output];
            let (start, encoded) = match channel.narrowed().filter(|_| coding == Coding::Narrow) {
                Some(narrow) => (start / 2, narrow.encode(config)?),
                None => (start, channel.encode(config)?),
            };
            bytes[start..][..encoded.len()].copy_from_slice(&encoded);
        }
        Ok(())
    }
}

/// The two places of a 2:4 group, in order, that include those of its weights that are not zero.
fn kept_places(values: [u8; SPARSE_GROUP as usize]) -> [usize; SPARSE_KEPT as usize] {
    let second = values.iter().rposition(|&value| value != 0).unwrap_or(0).max(1);
    [values[..second].iter().position(|&value| value != 0).unwrap_or(0), second]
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
