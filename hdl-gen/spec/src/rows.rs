//! The constants of a softmax and of a layer normalisation. `docs/row-unit.md` explains their use.
//!
//! They lie in memory as a header and then entries: a softmax's exponentials, or a normalisation's channels.

use crate::Config;
use crate::isa::Operator;

/// Bits of the length of a row.
pub const ROW_LENGTH_BITS: u32 = 13;
pub const ROW_HEADER_BYTES: u32 = 8;
/// Bytes of `exp(-distance)` with [`UNIT_POINT`] bits after its point.
pub const EXPONENTIAL_BYTES: u32 = 4;
pub const NORM_CHANNEL_BYTES: u32 = 8;
/// Bits after the point of an exponential, and those that the multiplier drops of a product.
pub const UNIT_POINT: u32 = 31;
/// Low bits of an exponential that TFLite rounds away before it adds them up.
pub const ROUNDED_TERM_BITS: u32 = 12;
/// Bits of a row's total: the sum of its exponentials, or its variance times the square of its length.
pub const ROW_TOTAL_BITS: u32 = 62;
/// Bits after the point of that total.
pub const ROW_TOTAL_POINT: u32 = 18;
/// Bits after the point of a normalised value.
pub const NORMALISED_POINT: u32 = 24;
/// Bits after the point of a gain.
pub const GAIN_POINT: u32 = 21;
/// Bits after the point of an offset, and the fewest of any output before it is rounded.
pub const OFFSET_POINT: u32 = NORMALISED_POINT + GAIN_POINT - UNIT_POINT;
pub const ROW_OFFSET_BITS: u32 = 28;
pub const ROW_SHIFT_BITS: u32 = 5;
/// The `shift` of a softmax in which a probability of 1 is at most one step.
pub const UNIT_SHIFT: u32 = ROW_TOTAL_BITS - ROW_TOTAL_POINT - 1 - OFFSET_POINT;
/// Chunks of a row that may be fetched ahead of their use.
pub const CHUNKS_AHEAD: u32 = 2;

record! {
    /// A probability of 1 is `factor * 2^(UNIT_SHIFT - shift - UNIT_POINT)` output steps.
    SoftmaxHeader(config) {
        factor: u32,
        shift: u32 = ROW_SHIFT_BITS,
    }
}

record! {
    /// What a normalisation's row total starts from.
    NormHeader(config) {
        /// In squared input steps, times the square of the row's length.
        epsilon: u64 = ROW_TOTAL_BITS - 1,
    }
}

record! {
    /// One channel of a normalisation, in output steps.
    NormChannel(config) {
        gain: i32,
        offset: i32 = ROW_OFFSET_BITS,
    }
}

impl Operator {
    /// Whether the row unit runs it, on all the channels of a pixel at once.
    pub const fn is_on_rows(self) -> bool {
        matches!(self, Self::Softmax | Self::LayerNorm)
    }

    /// Bytes of the constants of such an operator, for rows of `length` values.
    pub const fn row_constant_bytes(self, length: u32) -> u32 {
        ROW_HEADER_BYTES
            + if matches!(self, Self::Softmax) {
                EXPONENTIAL_BYTES << u8::BITS
            } else {
                NORM_CHANNEL_BYTES * length
            }
    }
}

impl Config {
    /// Values that the row unit reads or stores at a time. They fit one of the engine's results.
    pub fn chunk_bytes(&self) -> u32 {
        if self.lanes.max(4 * self.step_lanes()) >= 8 { 8 } else { 4 }
    }

    /// The longest read of the row unit, or 0 if there is none.
    pub fn row_read_bytes(&self) -> u32 {
        if self.row_operators { ROW_HEADER_BYTES } else { 0 }
    }
}
