//! What the engine is told, and what its stages pass to each other.

use pecring_spec::isa::{COUNT_BITS, Compute, SetLayer, Side, TABLE_WORD_BYTES};
use pecring_spec::record::Value;
use pecring_spec::requant::{Channel, Finish};
use pecring_sv::*;

use crate::Types;
use crate::array::{beat, row_bits};
use crate::bus::{burst_bits, piece};
use crate::control::TURN_BITS;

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

/// The ports through which the controller gives an engine work.
pub fn order_ports(t: &Types) -> [(&'static str, Type); 5] {
    [
        ("message_push", 1.into()),
        ("message", message(t).into()),
        ("set_layer", 1.into()),
        ("new_layer", t.of::<SetLayer>().into()),
        ("retired", TURN_BITS.into()),
    ]
}

/// The ports through which the loaders reach a core's constants.
pub fn loader_ports(t: &Types) -> [(&'static str, Type); 4] {
    [("ask", ask(t).into()), ("reserve", 1.into()), ("load_valid", 1.into()), ("load", piece(t).into())]
}

pub fn table_ports() -> [(&'static str, u32); 3] {
    [
        ("table_write", 1),
        ("table_row", index_bits(256 / TABLE_WORD_BYTES)),
        ("table_data", 8 * TABLE_WORD_BYTES),
    ]
}

pub fn message(t: &Types) -> Struct {
    let fields = fields![
        turn: TURN_BITS, "It may start when this many instructions have retired.";
        op: t.of::<Compute>();
    ];
    t.structure("message", "The controller's word to a core: which layer, and which part of it.", fields)
}

pub fn ask(t: &Types) -> Struct {
    let fields = fields![
        channels: 1, "For the channel buffer, not the weight buffer.";
        bytes: burst_bits(t);
    ];
    t.structure("ask", "The room that the weight loader's next burst needs.", fields)
}

pub fn rows(t: &Types) -> Struct {
    let fields = fields![
        weights: bits_for(t.weight_rows);
        channels: bits_for(t.channel_rows);
    ];
    t.structure("rows", "Counts of rows in the weight buffer and the channel buffer.", fields)
}

pub fn stock(t: &Types) -> Struct {
    let fields = fields![
        level: rows(t), "Rows that have arrived and that no earlier instruction releases.";
        weight_head: row_bits(t), "The first of them.";
        channel_head: channel_bits(t);
    ];
    t.structure("stock", "The weights and channel constants that the next instruction may use.", fields)
}

pub fn position(t: &Types) -> Struct {
    let fields = fields![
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
    ];
    t.structure("position", "One block of outputs and its window.", fields)
}

pub fn scan(t: &Types) -> Struct {
    let bytes = bits_for(t.word_bytes());
    let fields = fields![
        shared: 1;
        address: t.address_bits();
        low: bytes, "Bytes before this one are padding.";
        high: bytes, "So are those from this one on.";
        beat: beat(t);
    ];
    t.structure("scan", "A read of one beat, at any alignment.", fields)
}

pub fn ticket(t: &Types) -> Struct {
    let fields = fields![
        shared: 1;
        dest: t.address_bits();
        lanes: bits_for(t.lanes);
        raw: 1;
        side: t.choice::<Side>();
        side_terms: bits_for(t.cores + 1);
        channel_row: channel_bits(t);
        finish: t.of::<Finish>();
        last: 1, "The instruction's last.";
        spent: rows(t), "Rows that are then released.";
    ];
    t.structure("ticket", "How to finish one block of sums.", fields)
}

pub fn step(t: &Types) -> Struct {
    let fields = fields![
        sums: 32 * t.step_lanes();
        operands: 8 * t.step_lanes(), "Second operands of an element-wise operator.";
        used: t.step_lanes(), "The lanes that the layer has.";
        raw: 1;
        last: 1, "The block's last step.";
        finish: t.of::<Finish>();
    ];
    t.structure("step", "One sum for each requantiser.", fields)
}

pub fn result(t: &Types) -> Struct {
    let fields = fields![
        shared: 1;
        address: t.address_bits();
        bytes: bits_for(t.word_bytes());
        last: 1, "The instruction's last.";
    ];
    t.structure("result", "Where finished bytes go.", fields)
}
