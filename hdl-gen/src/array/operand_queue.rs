//! The queue between a PEC's compactor and its multipliers.

use pecring_spec::isa::SPARSE_KEPT;
use pecring_spec::queues::SCAN_SLACK;
use pecring_sv::*;

use super::records::{Packed, operand, slots};
use super::two_of_four::LATER_VALUES;
use crate::Types;
use crate::cells::{RamWrite, low, registers};

pub fn operand_queue(t: &Types) -> Module {
    let mut m = Module::new(
        "operand_queue",
        "Holds packed operands, a register file for each slot of a row. It takes up to a row a cycle and \
         gives one group, an operand for each multiplier, the cycle after a read.",
    );
    let (slots, entry_bits) = (slots(t), operand(t).dim());
    let depth = m.local("Rows", t.operand_rows());
    let bits = m.local("RowBits", depth.clog2());
    let groups = m.local("Groups", slots / t.n.multipliers);
    m.port_group("From the compactor");
    let packed = Packed::input(&mut m, t);
    let room = m.output("room", 1);
    m.port_group("To the multipliers");
    let read = m.input("read", 1);
    let operands = m.output("operands", t.n.multipliers * entry_bits);
    let grouped = t.runs_two_of_four().then(|| {
        m.port_group("For 2:4 weights a row gives two operands, each with the two values that follow it");
        (m.input("grouped", 1), m.output("later_values", LATER_VALUES * 8))
    });

    let [tail, head] = ["tail", "head"].map(|name| m.reg(name, bits + 1, 0));
    let group = m.reg("group", groups.index_bits(), 0);
    m.assign(tail.d, tail.q + packed.filled.resize(bits + 1));
    let ends_row = group.q.eq(groups - 1);
    let ends_row =
        grouped.map_or(ends_row, |(grouped, _)| grouped.mux(group.q.eq(SPARSE_KEPT - 1), ends_row));
    m.comb(&[head, group], |b| {
        b.when(read & ends_row, |b| {
            b.set(group.d, 0);
            b.set(head.d, head.q + 1);
        })
        .else_when(read, |b| b.set(group.d, group.q + 1));
    });
    let rows = m.wire("rows", tail.q - head.q);
    let under_way = m.local("RowsUnderWay", (SCAN_SLACK + 1) * t.rows_per_beat());
    m.comment("The compactor holds a beat, and more may come before the scan stops.");
    m.assign(room, rows.lt(depth - under_way));
    m.assert("never_overflows", rows.lt(depth));

    let next_row = m.wire("next_row", low(tail.q, bits) + 1);
    let row = m.signal("row", slots * entry_bits);
    m.generate("gen_slot", "i", slots, |m, i| {
        let address = packed.ahead.bit(i).mux(next_row, low(tail.q, bits));
        let write = RamWrite::whole(packed.write.bit(i), address, packed.entries.part(i, entry_bits));
        registers(m, "slot", depth.value(), write, low(head.q, bits), row.part(i, entry_bits));
    });
    let oldest = if groups.value() > 1 { row.part(group.q, operands.dim()) } else { row };
    let held = m.capture("operands", read, oldest);
    m.assign(operands, held);
    if let Some((grouped, later_values)) = grouped {
        let later = m.signal("later", later_values.dim());
        m.generate("gen_later", "i", LATER_VALUES, |m, i| {
            let [first, second] = [("after_first", 1), ("after_second", 2)]
                .map(|(name, ahead)| m.unpack(name, operand(t), row, i + ahead));
            m.assign(later.part(i, 8), group.q.bit(0).mux(second.value, first.value));
            m.unused_rest("rows", (first, second));
        });
        let later = m.capture("later", read & grouped, later);
        m.assign(later_values, later);
    }
    m
}
