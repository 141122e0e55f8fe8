//! The queue between a PEC's compactor and its multipliers.

use pecring_spec::isa::QUEUE_DEPTH;
use pecring_sv::*;

use super::records::{SCAN_SLACK, row_bits};
use crate::Types;
use crate::cells::{RamWrite, low, storage};

pub fn operand_queue(t: &Types) -> Module {
    let mut m = Module::new(
        "operand_queue",
        "Holds packed operands, a RAM for each slot of a row. It takes up to a row a cycle and gives one \
         group, an operand for each multiplier, the cycle after a read.",
    );
    let (entry_bits, bits) = (8 + row_bits(t), index_bits(QUEUE_DEPTH));
    let (group_bits, groups) = (t.multipliers_per_pec * entry_bits, t.scan_per_pec() / t.multipliers_per_pec);
    let slots = m.local("Slots", t.scan_per_pec());
    m.port_group("From the compactor");
    let write = m.input("write", slots);
    let ahead = m.input("ahead", slots);
    let entries = m.input("entries", slots * entry_bits);
    let filled = m.input("filled", 2);
    let room = m.output("room", 1);
    m.port_group("To the multipliers");
    let read = m.input("read", 1);
    let operands = m.output("operands", group_bits);

    let tail = m.reg("tail", bits + 1, 0);
    let head = m.reg("head", bits + 1, 0);
    let group = m.reg("group", index_bits(groups), 0);
    m.assign(tail.d, tail.q + filled.resize(bits + 1));
    m.comb(&[head, group], |b| {
        b.when(read & group.q.eq(groups - 1), |b| {
            b.set(group.d, 0);
            b.set(head.d, head.q + 1);
        })
        .else_when(read, |b| b.set(group.d, group.q + 1));
    });
    let rows = m.wire("rows", tail.q - head.q);
    m.comment("A beat that closes a task can complete two rows, and the compactor holds one more beat.");
    m.assign(room, rows.lt(QUEUE_DEPTH - 2 * (SCAN_SLACK + 1)));
    m.assert("never_overflows", rows.lt(QUEUE_DEPTH));

    let next_row = m.wire("next_row", low(tail.q, bits) + 1);
    let row = m.signal("row", slots * entry_bits);
    m.generate("gen_slot", "i", slots, |m, i| {
        let port = RamWrite::whole(
            write.bit(i),
            ahead.bit(i).mux(next_row, low(tail.q, bits)),
            entries.part(i, entry_bits),
        );
        storage(m, "slot", QUEUE_DEPTH, port, (read, low(head.q, bits)), row.part(i, entry_bits));
    });
    let chosen = if groups > 1 { row.part(m.capture("read_group", read, group.q), group_bits) } else { row };
    m.assign(operands, chosen);
    m
}
