//! How weights lie in a program. `docs/weights.md` gives the measurements behind these formats.

use crate::Config;
use crate::record::{BitWriter, index_bits};

/// Adjacent bytes of a row that share a width. Plane `p` of a group is the byte that has bit `p` of each.
pub const GROUP_BYTES: u32 = 8;
/// Bits of the code of a group's width. 0 stands for a group of zeros, and any other code for its top plane.
pub const WIDTH_BITS: u32 = 3;
/// Planes of a group of narrow weights.
pub const NARROW_PLANES: u32 = 4;
/// The length of the record that opens a load of rows of varying length. It holds only the first row's length.
pub const OPENING_BYTES: u32 = 1;

choice! {
    /// How the bytes of a row are stored. All but the first need `packed_weights`.
    Coding {
        /// As they are.
        Plain,
        /// In half the room: weights as the low four planes of each group, and channels as `NarrowChannel`.
        Narrow,
        /// The next row's length, a width for each group, and then the planes of each group up to its width.
        Widths,
        /// The next row's length, a bit for each byte, and then the bytes whose bits are set. The others are 0.
        Masked,
    }
}

impl Coding {
    /// Whether rows differ in length. The last then gives `OPENING_BYTES` as the length of the next.
    pub fn varies(self) -> bool {
        matches!(self, Self::Widths | Self::Masked)
    }

    /// Bytes between a row's first, which is the next row's length, and its weights.
    pub fn header_bytes(self, config: &Config) -> u32 {
        match self {
            Self::Plain | Self::Narrow => 0,
            Self::Widths => (config.row_groups() * WIDTH_BITS).div_ceil(8),
            Self::Masked => config.row_groups(),
        }
    }
}

impl Config {
    /// Cycles that decoding adds to the way of a row of weights.
    pub fn decode_cycles(&self) -> u32 {
        if self.packs_weights() { 2 } else { 0 }
    }

    /// Groups of the longest row of weights.
    pub fn row_groups(&self) -> u32 {
        (self.pecs_per_chain * self.lanes).div_ceil(GROUP_BYTES)
    }
}

record! {
    /// How rows of weights are packed in external memory. A row holds, for each lane that is used in turn, a
    /// weight for each PEC. Rows follow each other without a gap.
    RowFormat(config) {
        /// The last lanes, which a row leaves out. Their weights become 0.
        unused_lanes: u32 = index_bits(config.lanes),
        /// A row holds one weight a lane, which every PEC gets, and is padded to a multiple of `packed_unit`
        /// bytes. A build with one lane ignores this.
        repeated: bool,
        /// `Channels` have only this field, which is `Plain` or `Narrow`.
        coding: Coding,
    }
}

type Group = [u8; GROUP_BYTES as usize];

fn groups(row: &[u8]) -> impl Iterator<Item = Group> {
    row.chunks(GROUP_BYTES as usize)
        .map(|bytes| std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}

/// The planes that hold a group's bytes as signed numbers. No code stands for one plane.
fn planes_needed(group: &Group) -> u32 {
    let magnitudes = group.iter().fold(0, |all, &byte| all | byte ^ (byte as i8 >> 7) as u8);
    if *group == Group::default() { 0 } else { (1 + u8::BITS - magnitudes.leading_zeros()).max(2) }
}

fn planes(group: Group, count: u32) -> impl Iterator<Item = u8> {
    (0..count).map(move |plane| group.iter().rev().fold(0, |bits, byte| bits << 1 | byte >> plane & 1))
}

impl RowFormat {
    /// Bytes of a row before it is coded.
    pub fn plain_bytes(self, config: &Config) -> u32 {
        let lanes = config.lanes - self.unused_lanes;
        if self.repeats(config) {
            lanes.next_multiple_of(config.packed_unit())
        } else {
            lanes * config.pecs_per_chain
        }
    }

    /// Bytes of a row in the program, if that does not vary.
    pub fn bytes(self, config: &Config) -> u32 {
        let plain = self.plain_bytes(config);
        if self.coding == Coding::Narrow { plain.div_ceil(GROUP_BYTES) * NARROW_PLANES } else { plain }
    }

    fn repeats(self, config: &Config) -> bool {
        self.repeated && config.lanes > 1
    }

    /// The byte of a plain row that holds a PEC's weight for a lane that is used.
    #[inline]
    pub fn place(self, pec: usize, lane: usize, config: &Config) -> usize {
        if self.repeats(config) { lane } else { lane * config.pecs_per_chain as usize + pec }
    }

    /// The length that [`RowFormat::pack`] gives some plain rows, if the coding can hold them.
    pub fn coded_bytes(self, plain: &[u8], config: &Config) -> Option<usize> {
        let rows = plain.chunks(self.plain_bytes(config) as usize);
        let framing = OPENING_BYTES as usize + rows.len() * (1 + self.coding.header_bytes(config) as usize);
        match self.coding {
            Coding::Plain => Some(plain.len()),
            Coding::Narrow => {
                let fits = |&byte: &u8| matches!(byte as i8 >> (NARROW_PLANES - 1), 0 | -1);
                plain.iter().all(fits).then(|| rows.len() * self.bytes(config) as usize)
            }
            Coding::Widths => Some(
                framing + rows.flat_map(groups).map(|group| planes_needed(&group) as usize).sum::<usize>(),
            ),
            Coding::Masked => Some(framing + plain.iter().filter(|&&byte| byte != 0).count()),
        }
    }

    /// The bytes of one load of plain rows, which the coding can hold.
    pub fn pack(self, plain: &[u8], config: &Config) -> Vec<u8> {
        let rows = plain.chunks(self.plain_bytes(config) as usize);
        if self.coding == Coding::Narrow {
            return rows.flat_map(groups).flat_map(|group| planes(group, NARROW_PLANES)).collect();
        }
        if !self.coding.varies() {
            return plain.to_vec();
        }
        let (mut bytes, mut earlier) = (vec![OPENING_BYTES as u8], 0);
        for row in rows {
            let (mut header, mut weights) = (BitWriter::default(), Vec::new());
            for group in groups(row) {
                if self.coding == Coding::Widths {
                    header.push(planes_needed(&group).saturating_sub(1).into(), WIDTH_BITS);
                    weights.extend(planes(group, planes_needed(&group)));
                } else {
                    group.iter().for_each(|&byte| header.push((byte != 0).into(), 1));
                    weights.extend(group.iter().filter(|&&byte| byte != 0));
                }
            }
            let (mut header, start) = (header.into_bytes(), bytes.len());
            header.resize(self.coding.header_bytes(config) as usize, 0);
            bytes.push(OPENING_BYTES as u8);
            bytes.extend(header.into_iter().chain(weights));
            (bytes[earlier], earlier) = ((bytes.len() - start) as u8, start);
        }
        bytes
    }
}
