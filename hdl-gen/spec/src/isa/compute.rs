//! What an engine is told to do.

use super::*;

record! {
    /// What all parts of a layer have in common. The controller sends the latest with each `Compute`.
    Layer(config) {
        op: Operator,
        /// The value of padding. `Convolve` also subtracts it from every activation and skips what equals it.
        zero: i8,
        /// Weights run from `-128 - weight_zero` to `127 - weight_zero`, and the buffer holds their low bytes.
        /// It is 0 in a build without `uint8_weights`.
        weight_zero: i8,
        operands: Operands,
        /// Input rows from one output row to the next.
        y_step: u32 = TAP_BITS,
        /// Input rows from one tap to the next below.
        tap_y_step: u32 = TAP_BITS,
        /// Input bytes from one output column to the next.
        x_step: u32 = config.address_bits(),
        /// Input bytes from one tap to the next on its right.
        tap_x_step: u32 = config.address_bits(),
        /// Input bytes from one block to the next. `Softmax` and `LayerNorm` have one block of this many.
        block_x_step: u32 = config.address_bits(),
        /// Lanewise only: columns of taps that a window shares with the one on its left and does not read
        /// again. If not 0, a window has at most `task_taps` taps.
        kept_columns: u32 = TAP_BITS,
        /// The taps in those columns.
        kept_taps: u32 = bits_for(config.task_taps()),
        /// Input bytes from where a window starts to its first column that is read.
        kept_x: u32 = config.address_bits(),
        finish: Finish,
    }
}

record! {
    /// Part of a layer, for one core. The loops are, outermost first: block of `lanes` channels, output row,
    /// output column, tap column, tap row, byte of the run. Every count is at least 1.
    Compute(config) {
        core: u32 = config.core_bits(),
        blocks: u32 = BLOCK_BITS,
        /// Lanes that the last block uses.
        last_lanes: u32 = bits_for(config.lanes),
        rows: u32 = COUNT_BITS,
        columns: u32 = COUNT_BITS,
        /// The input row of the first tap. Rows outside `0..height` are padding.
        y: i32 = COUNT_BITS + 2,
        height: u32 = COUNT_BITS,
        /// The first tap's byte in its row. Bytes outside `0..row_bytes` are padding.
        x: i32 = config.address_bits() + 1,
        row_bytes: u32 = config.address_bits(),
        /// The address of byte 0 of row `y`. The source is a ring of rows, so for a negative `y` it wraps.
        source: u32 = config.address_bits(),
        /// The first block's weights, in rows from the head of the buffer.
        weight_offset: u32 = index_bits(config.weight_rows),
        /// Weight rows from one block to the next.
        weight_step: u32 = index_bits(config.weight_rows),
        /// Rows that must be in the buffer before the instruction starts.
        weight_rows: u32 = bits_for(config.weight_rows),
        /// The first block's biases and scales, in rows from the head of their buffer.
        channel_offset: u32 = index_bits(config.channel_rows),
        /// Rows that must be in that buffer before the instruction starts.
        channel_rows: u32 = bits_for(config.channel_rows),
        /// Whether `weight_rows` and `channel_rows` leave the buffers afterwards.
        release_rows: bool,
        /// The first output's side operand. Lanes and blocks are adjacent.
        side_address: u32 = config.address_bits(),
        /// The first output. Lanes and blocks are adjacent.
        dest: u32 = config.address_bits(),
        tap_rows: u32 = TAP_BITS,
        tap_columns: u32 = TAP_BITS,
        /// `Convolve` only. If not 0 the weights are 2:4, and so many rows of indices lie before each block's.
        index_rows: u32 = bits_for(config.index_rows()),
        /// `Convolve` only: adjacent bytes at each tap. Lanewise operators read one byte a lane.
        run_bytes: u32 = bits_for(config.weight_rows * config.pecs_per_chain),
        /// Weight rows of a run. Byte `i` of it meets row `i / pecs_per_chain` of the PEC that it is dealt to.
        /// A `Depthwise` tap has one row, the same in every PEC.
        run_rows: u32 = bits_for(config.weight_rows),
        /// In a part, the drive mode decides this.
        source_shared: bool,
        /// Added to a row's address for the next output row; less than or equal to `source_wrap`.
        source_step: u32 = config.address_bits(),
        /// Added to it for the next tap row; likewise.
        source_tap_step: u32 = config.address_bits(),
        /// A row address that reaches this has `source_wrap` taken off.
        source_end: u32 = config.address_bits(),
        source_wrap: u32 = config.address_bits(),
        /// Whether each block has `block_steps` channel rows of its own; else all use the same.
        channel_step: bool,
        side: Side,
        side_shared: bool,
        side_x_step: u32 = config.address_bits(),
        side_y_step: u32 = config.address_bits(),
        side_terms: u32 = config.side_term_bits(),
        side_term_step: u32 = config.address_bits(),
        /// Store int32 sums, without bias, in place of requantised bytes.
        raw: bool,
        dest_shared: bool,
        dest_x_step: u32 = config.address_bits(),
        dest_y_step: u32 = config.address_bits(),
        /// In a part, `y` always moves. This moves `source` too, which wraps as a row address does.
        follow_source: bool,
        follow_side: bool,
        follow_dest: bool,
        /// In a part, `rows` becomes the part's own count.
        follow_rows: bool,
    }
}

/// The fields of a `Compute` from this one on seldom change within a layer.
pub(super) const FIRST_SHARED_FIELD: &str = "tap_rows";

impl Compute {
    /// Whether a `ShortCompute` can stand for it after `earlier`: only fields before the shared ones differ.
    pub fn can_follow(&self, earlier: &Self) -> bool {
        let Self {
            core,
            blocks,
            last_lanes,
            rows,
            columns,
            y,
            height,
            x,
            row_bytes,
            source,
            weight_offset,
            weight_step,
            weight_rows,
            channel_offset,
            channel_rows,
            release_rows,
            side_address,
            dest,
            ..
        } = *self;
        *self
            == Self {
                core,
                blocks,
                last_lanes,
                rows,
                columns,
                y,
                height,
                x,
                row_bytes,
                source,
                weight_offset,
                weight_step,
                weight_rows,
                channel_offset,
                channel_rows,
                release_rows,
                side_address,
                dest,
                ..*earlier
            }
    }
}
