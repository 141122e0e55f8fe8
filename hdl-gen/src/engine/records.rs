//! What the engine is told, and what its stages pass to each other.

use pecring_spec::isa::{COUNT_BITS, Compute, SetLayer, Side};
use pecring_spec::record::Value;
use pecring_spec::requant::{Channel, Finish};
use pecring_sv::*;

use crate::array::{Beat, beat, row_bits};
use crate::bus::{Piece, burst_bits, piece};
use crate::control::TURN_BITS;
use crate::{Spec, Types};

pub fn channel_bits(t: &Types) -> u32 {
    index_bits(t.channel_rows)
}

/// Bits of the constants of one step's channels.
pub fn channel_row_bits(t: &Types) -> u32 {
    t.step_lanes() * Channel::bits(t)
}

/// Bytes of a side operand or a result: a block of int8, or a step of int32.
pub fn side_bytes(t: &Types) -> u32 {
    t.lanes.max(4 * t.step_lanes())
}

pub fn beat_bytes(t: &Types) -> u32 {
    t.scan_bytes().max(side_bytes(t))
}

bundle! {
    /// How the controller gives an engine work.
    pub Orders(t: &Types) {
        message_push: 1;
        message: message(t) => Message;
        set_layer: 1;
        new_layer: t.of::<SetLayer>() => Spec<SetLayer>;
        retired: TURN_BITS;
    }
}

bundle! {
    /// How the loaders reach a core's constants.
    pub Loads(t: &Types) {
        ask: ask(t) => Ask;
        reserve: 1;
        load_valid: 1;
        load: piece(t) => Piece;
    }
}

structure! {
    /// The controller's word to a core: which layer, and which part of it.
    pub Message = message(t) {
        turn: TURN_BITS, "It may start when this many instructions have retired.";
        op: t.of::<Compute>() => Spec<Compute>;
    }
}

structure! {
    /// The room that the weight loader's next burst needs.
    pub Ask = ask(t) {
        channels: 1, "For the channel buffer, not the weight buffer.";
        bytes: burst_bits(t);
    }
}

structure! {
    /// Counts of rows in the weight buffer and the channel buffer.
    pub Rows = rows(t) {
        weights: bits_for(t.weight_rows);
        channels: bits_for(t.channel_rows);
    }
}

structure! {
    /// The weights and channel constants that the next instruction may use.
    pub Stock = stock(t) {
        level: rows(t) => Rows, "Rows that have arrived and that no earlier instruction releases.";
        weight_head: row_bits(t), "The first of them.";
        channel_head: channel_bits(t);
    }
}

structure! {
    /// One block of outputs and its window.
    pub Position = position(t) {
        x: signed(t.address_bits() + 1), "The first byte that is read, within its row.";
        y: signed(COUNT_BITS + 2);
        source: t.address_bits(), "The address of row y.";
        weight_row: row_bits(t);
        channel_row: channel_bits(t);
        lanes: bits_for(t.lanes);
        side: t.address_bits();
        dest: t.address_bits();
        first_column: 1;
        last_column: 1;
        last: 1, "The instruction's last.";
    }
}

structure! {
    /// A read of one beat, at any alignment.
    pub Scan = scan(t) {
        shared: 1;
        address: t.address_bits();
        low: bits_for(t.word_bytes()), "Bytes before this one are padding.";
        high: bits_for(t.word_bytes()), "So are those from this one on.";
        beat: beat(t) => Beat;
    }
}

structure! {
    /// How to finish one block of sums.
    pub Ticket = ticket(t) {
        shared: 1;
        dest: t.address_bits();
        lanes: bits_for(t.lanes);
        raw: 1;
        side: t.choice::<Side>();
        side_terms: bits_for(t.cores + 1);
        channel_row: channel_bits(t);
        finish: t.of::<Finish>() => Spec<Finish>;
        last: 1, "The instruction's last.";
        spent: rows(t) => Rows, "Rows that are then released.";
    }
}

structure! {
    /// One sum for each requantiser.
    pub Step = step(t) {
        sums: 32 * t.step_lanes();
        operands: 8 * t.step_lanes(), "Second operands of an element-wise operator.";
        raw: 1;
        last: 1, "The block's last step.";
        finish: t.of::<Finish>() => Spec<Finish>;
    }
}

structure! {
    /// Where finished bytes go.
    pub ResultPlace = result(t) {
        shared: 1;
        address: t.address_bits();
        bytes: bits_for(t.word_bytes());
        last: 1, "The instruction's last.";
    }
}
