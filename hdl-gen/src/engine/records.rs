//! What the engine is told, and what its stages pass to each other.

use pecring_spec::isa::{Compute, Layer, Side, TAP_BITS};
use pecring_spec::requant::{Channel, Finish};
use pecring_spec::trace::Activity;
use pecring_spec::wide::WideOp;
use pecring_sv::*;

use crate::array::{Beat, beat, row_bits, total_bits};
use crate::bus::{Piece, burst_bits, piece};
use crate::control::turn_bits;
use crate::{Of, Spec, Types};

pub fn channel_bits(t: &Types) -> Dim {
    t.size("ChannelRowBits", index_bits(t.channel_rows), "A row of the channel buffer.")
}

pub fn tap_count_bits(t: &Types) -> Dim {
    t.size("TapBits", TAP_BITS, "A count of a window's rows or columns, or a stride in rows.")
}

pub fn side_term_bits(t: &Types) -> Dim {
    t.size("SideTermBits", t.side_term_bits(), "A count of the partial sums that a lane adds.")
}

pub fn busy_count_bits(t: &Types) -> Dim {
    t.size("BusyCountBits", (t.n.pecs * t.n.multipliers).bits_for(), "A count of a lane's multipliers.")
}

/// Bits of the constants of one step's channels.
pub fn channel_row_bits(t: &Types) -> Dim {
    t.n.step_lanes * t.of::<Channel>().dim()
}

/// Bits of the weight rows that a burst may reserve. Rows of varying length are reserved a load at a time.
fn asked_row_bits(t: &Types) -> Dim {
    if t.packs_weights() && row_bits(t).value() >= burst_bits(t).value() {
        row_bits(t) + 1
    } else {
        burst_bits(t)
    }
}

pub fn side_bytes(t: &Types) -> Dim {
    let doc = "A side operand or a result: a block of int8, or a step of int32.";
    t.size("ResultBytes", t.lanes.max(4 * t.step_lanes()), doc)
}

pub fn beat_bytes(t: &Types) -> Dim {
    t.size(
        "BeatBytes",
        t.scan_bytes().max(side_bytes(t).value()).max(t.row_read_bytes()),
        "The longest read of the scan.",
    )
}

/// Whether each lane gives two bytes, in a build where that can be.
pub fn doubles(t: &Types, finish: Of<Finish>) -> Option<Expr> {
    t.has_int16().then(|| finish.wide.ne(t.variant(WideOp::None)) & !finish.paired)
}

bundle! {
    /// How the controller gives an engine work.
    pub Orders(t: &Types) {
        message_push: 1;
        message: message(t) => Message;
        retired: turn_bits(t);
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
        turn: turn_bits(t), "It may start when this many instructions have retired.";
        op: t.of::<Compute>() => Spec<Compute>;
        layer: t.of::<Layer>() => Spec<Layer>;
    }
}

structure! {
    /// The room that the weight loader's next burst needs.
    pub Ask = ask(t) {
        channels: 1, "For the channel buffer, not the weight buffer.";
        bytes: asked_row_bits(t) + t.weight_row_bytes().ilog2(), "Weights count as whole padded rows.";
    }
}

structure! {
    /// Counts of rows in the weight buffer and the channel buffer.
    pub Rows = rows(t) {
        weights: row_bits(t) + 1;
        channels: channel_bits(t) + 1;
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
        x: signed(t.n.address_bits + 1), "The first byte that is read, within its row.";
        y: signed(t.n.count_bits + 2);
        source: t.n.address_bits, "The address of row y.";
        weight_row: row_bits(t);
        channel_row: channel_bits(t);
        lanes: t.n.lanes.bits_for();
        side: t.n.address_bits;
        dest: t.n.address_bits;
        first_column: 1;
        last_column: 1;
        ends_block: 1;
        last: 1, "The instruction's last.";
    }
}

structure! {
    /// What becomes of a beat's bytes.
    pub Purpose = purpose(t) {
        low: t.n.word_bytes.bits_for(), "Bytes before this one are padding.";
        high: t.n.word_bytes.bits_for(), "So are those from this one on.";
        rotation: t.n.pecs.index_bits(), "How many PECs earlier each byte is dealt than in a window's first beat.";
        beat: beat(t) => Beat;
    }
}

structure! {
    /// A read of one beat, at any alignment.
    pub Scan = scan(t) {
        shared: 1;
        address: t.n.address_bits;
        blank: 1, "All its bytes are padding, so no memory is read.";
        purpose: purpose(t) => Purpose;
    }
}

structure! {
    /// How the drain finishes all the sums of one instruction.
    pub Settings = drain_settings(t) {
        shared: 1;
        raw: 1;
        side: t.choice::<Side>();
        side_terms: side_term_bits(t);
        finish: t.of::<Finish>() => Spec<Finish>;
        spent: rows(t) => Rows, "Rows that are released at the end.";
    }
}

structure! {
    /// Where one block of sums goes.
    pub Target = target(t) {
        dest: t.n.address_bits;
        lanes: t.n.lanes.bits_for();
        channel_row: channel_bits(t);
        last: 1, "The instruction's last.";
    }
}

bundle! {
    /// What the scan sends ahead to the drain, and whether there is room for it.
    pub DrainNotes(t: &Types) {
        settings_valid: 1;
        settings: drain_settings(t) => Settings;
        target_valid: 1;
        target: target(t) => Target;
    } back {
        settings_room: 1;
        target_room: 1;
    }
}

bundle! {
    /// The place of a result whose bytes are still to come.
    pub NewResult(t: &Types) ["result_"] { valid: 1; place: result(t) => ResultPlace; } back { room: 1; }
}

bundle! {
    /// A result that is written in full.
    pub Stored(t: &Types) ["stored_"] { valid: 1; place: result(t) => ResultPlace; bytes: t.n.word_bits; }
}

bundle! {
    /// What the multipliers do in a cycle, how many have an operand, and whether those end a sum.
    pub Usage(t: &Types) { activity: t.choice::<Activity>(); operands: busy_count_bits(t); summed: 1; }
}

structure! {
    /// One sum for each requantiser.
    pub Step = step(t) {
        sums: t.n.step_lanes * total_bits(t);
        operands: t.n.step_lanes * 8, "Second operands of an element-wise operator.";
        raw: 1;
        last: 1, "The block's last step.";
        closes: 1, "The instruction's last step.";
        finish: t.of::<Finish>() => Spec<Finish>;
    }
}

structure! {
    /// Where finished bytes go.
    pub ResultPlace = result(t) {
        shared: 1;
        address: t.n.address_bits;
        bytes: t.n.word_bytes.bits_for();
        last: 1, "The instruction's last.";
    }
}
