//! The instruction set. `docs/instructions.md` explains the machine that runs it.

mod compute;
mod encoding;
mod stages;
mod transfer;

pub use compute::*;
pub use encoding::*;
pub use stages::*;
pub use transfer::*;

use crate::Config;
pub use crate::coding::{Coding, RowFormat};
use crate::record::{Kind, Layout, Overflow, Record, bits_for, index_bits};
use crate::requant::{Channel, Finish, NarrowChannel};

/// Raised whenever an instruction changes its meaning but not its layout.
const REVISION: u32 = 2;
/// Most bytes of a word of code, which is otherwise a beat of the bus. Instructions are whole words.
pub const UNIT_BYTES: u32 = 32;
/// Code that the controller fetches at the start, before it has read `Begin`.
pub const FIRST_BLOCK_BYTES: u32 = 512;
/// No build has more `Compute` and `Transfer` instructions that are dispatched and not yet retired.
pub const WINDOW: u32 = 128;
/// An `overlap` that waits for nothing.
pub const NO_WAIT: u32 = 255;
/// Entries of the controller's stage table.
pub const STAGES: u32 = 32;
/// Bits of an offset into one of the job's buffers.
pub const OFFSET_BITS: u32 = 28;
/// Bits of a count of rows or columns.
pub const COUNT_BITS: u32 = 15;
/// Bits of a count of taps, and of a stride or dilation in rows.
pub const TAP_BITS: u32 = 8;
/// Bits of a count of blocks.
pub const BLOCK_BITS: u32 = 8;
/// Bits of the length of a part's code.
pub const PART_CODE_BITS: u32 = 16;
/// Most beats of an AXI burst. Bursts never cross a multiple of this many beats, so never 4 KiB.
pub const BURST_BEATS: u32 = 16;
/// Bits of the count of beats that may be due from memory.
pub const READ_AHEAD_BITS: u32 = 9;
/// Bytes of a partial sum in memory.
pub const SUM_BYTES: u32 = 4;
/// Bits of a weight in the buffer.
pub const WEIGHT_BITS: u32 = 8;
/// Adjacent activations of which 2:4 weights meet only `SPARSE_KEPT` in each lane.
pub const SPARSE_GROUP: u32 = 4;
pub const SPARSE_KEPT: u32 = 2;
/// Bits of the index of a 2:4 weight. A group's weight `k` meets its activation `k + index`.
pub const INDEX_BITS: u32 = 2;
/// Rows of 2:4 weights whose indices share a row.
pub const INDICES_PER_BYTE: u32 = 8 / INDEX_BITS;
/// Cycles that loading a block's indices takes beyond one for each row.
pub const INDEX_GAP_CYCLES: u32 = 2;

/// The weight that a byte of the buffer stands for; see [`Layer::weight_zero`].
pub fn weight_of(byte: u8, zero: i8) -> i16 {
    i16::from((byte as i8).wrapping_add(zero)) - i16::from(zero)
}

choice! {
    /// What an instruction does.
    Opcode {
        /// Cleared memory is no program.
        Illegal,
        /// Checks the fingerprint and fetches the rest of the first run of code.
        Begin,
        /// Does nothing.
        Nop,
        /// Describes the layer of the `Compute` instructions that follow.
        Layer,
        /// Computes part of a layer on one core.
        Compute,
        /// Copies bytes.
        Transfer,
        /// Writes an entry of the stage table.
        Stage,
        /// Runs the stages depth first.
        Run,
        /// Ends the job.
        End,
        /// The first words of a `Compute`. Its others are those of the last instruction that had so many.
        ShortCompute,
    }
}

choice! {
    /// Where bytes are. The first four are the job's buffers in external memory.
    Space {
        /// The program image: code and constants.
        Program,
        /// The model's inputs.
        Input,
        /// The model's outputs.
        Output,
        /// Activations that do not fit on chip.
        Scratch,
        /// A core's own memory.
        Local,
        /// The memory that all cores share.
        Shared,
        /// The tail of a core's weight buffer.
        Weights,
        /// The tail of a core's buffer of biases and scales.
        Channels,
        /// A core's 256-byte function table.
        Table,
        /// The controller's instruction buffer. Only the controller's own fetches go there.
        Code,
    }
}

choice! {
    /// The unit that runs a transfer. Each runs its own in order.
    Carrier {
        /// One row from external memory to `Weights` or `Channels`. It runs ahead as far as those have room.
        WeightLoader,
        /// External memory to `Local`, `Shared` or `Table`.
        DataLoader,
        /// The controller's mover: `Shared` to `Local` (not over the ring), `Shared` or external memory.
        Controller,
        /// A core's mover: its `Local` or `Shared` to any core's `Local` (over the ring), `Shared`, its
        /// own `Weights` or external memory.
        Core,
    }
}

choice! {
    /// How a window is combined.
    Operator {
        /// Every activation meets a weight in every lane. Zeros are skipped.
        Convolve,
        /// Each lane has its own activation, as it is stored, and its own weight for each tap.
        Depthwise,
        /// As `Depthwise`, with one row of weights for all taps.
        Sum,
        /// As `Sum`, keeping the largest product, which must fit int8.
        Max,
        /// The softmax of the `block_x_step` bytes at each position. The side operand holds the constants of
        /// [`crate::rows`], and there are no weights. It needs `row_operators`.
        Softmax,
        /// Their normalisation, likewise.
        LayerNorm,
    }
}

choice! {
    /// What the source's bytes are. All but the first need `int16`.
    Operands {
        /// Signed values.
        Bytes,
        /// The halves of 16-bit values. Each low one is unsigned, and its padding and its zero are 0. A lanewise
        /// operator takes 128 off it, and `Max` compares pairs of lanes. `Convolve` deals every beat as a window's first.
        Halves,
        /// As `Halves`, and the products of the high bytes count 256 times. Only for `Convolve`.
        Words,
    }
}

choice! {
    /// What joins each sum on its way to the requantiser.
    Side {
        /// Nothing.
        None,
        /// `side_terms` int32 partial sums for each lane, which are added.
        Sums,
        /// An int8 for each lane: the second operand of an element-wise operator.
        Bytes,
        /// One int8 for all lanes and blocks.
        Scalar,
    }
}

choice! {
    /// Which of a stage's moving offsets is added to an address in the stage's code.
    Follow {
        /// None.
        Fixed,
        /// That of the stage's first input.
        Source,
        /// That of its second input.
        Side,
    }
}

record! {
    /// The start of every instruction.
    Header(config) {
        opcode: Opcode,
        /// How many of the `Compute` and `Transfer` instructions just before this one may be unfinished
        /// when it starts. All earlier ones have finished.
        overlap: u32 = bits_for(NO_WAIT),
        /// The instruction belongs to a stage's code, and is moved to the current part.
        in_part: bool,
        /// It is the last one there.
        ends_part: bool,
    }
}

record! {
    /// The first instruction. Its layout is the same in every build.
    Begin(config) {
        fingerprint: u32,
        /// Bytes of code after the first block, up to and including the first `Run` or `End`.
        more_bytes: u32 = OFFSET_BITS,
        /// No read is asked for while more beats than this are due. It suits the latency of the memory.
        read_ahead: u32 = READ_AHEAD_BITS,
    }
}
