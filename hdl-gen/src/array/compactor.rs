//! The zero compactor.

use pecring_sv::*;

use super::records::{count_bits, row_bits};
use crate::Types;
use crate::cells::low;

pub fn compactor(t: &Types) -> Module {
    let doc = if t.zero_skip {
        "Packs the non-zero bytes of each beat, with their weight rows, into consecutive slots of the \
         operand queue, and counts them. A task starts on a fresh group of multipliers. The count \
         follows the beat at once, and the slots a cycle later."
    } else {
        "In this dense build each beat is one task and fills one row of the operand queue as it is."
    };
    let mut m = Module::new("compactor", doc);
    let (w, p, entry_bits) = (t.scan_per_pec(), t.multipliers_per_pec, 8 + row_bits(t));
    let slots = m.local("Slots", w);
    let valid = m.input("valid", 1);
    let bytes = m.input("bytes", slots * 8);
    let row = m.input("row", row_bits(t));
    m.port_group("Operands of the task so far, this beat's included");
    let total = m.output("count", count_bits(t));
    m.port_group("For each slot: whether it is written, whether in the queue's next row, and with what");
    let write = m.output("write", slots);
    let ahead = m.output("ahead", slots);
    let entries = m.output("entries", slots * entry_bits);
    m.port_group("Rows of the queue that this beat completes");
    let filled = m.output("filled", 2);
    if !t.zero_skip {
        m.port_group("The bytes that the beat has");
        let present = m.input("present", slots);
        m.assign(total, valid.mux(present.count_ones(count_bits(t)), 0));
        m.assign(write, valid.repeat(slots));
        m.assign(ahead, 0);
        m.assign(filled, (valid & present.bit(0)).resize(2));
        m.generate("gen_slot", "i", slots, |m, i| {
            m.assign(entries.part(i, entry_bits), cat([row + i, bytes.part(i, 8)]))
        });
        return m;
    }
    m.port_group("The value that is skipped, and whether the beat ends its task");
    let zero = m.input("zero", 8);
    let close = m.input("close", 1);

    let keep = m.signal("keep", slots);
    m.generate("gen_keep", "i", slots, |m, i| m.assign(keep.bit(i), valid & bytes.part(i, 8).ne(zero)));
    let (slot_bits, reach) = (index_bits(w), bits_for(2 * w + p - 1));
    let next = m.reg("next_slot", slot_bits, 0);
    let first = m.wire("first", next.q.resize(reach));
    let wraps_by_itself = w.is_power_of_two() && w > 1;
    let in_row =
        |place: Expr| low(if wraps_by_itself { place } else { place.ge(w).mux(place - w, place) }, slot_bits);

    m.section("Packing");
    let places = m.signal("places", Type::from(slot_bits).array(slots));
    m.generate("gen_place", "i", slots, |m, i| {
        let earlier = m.wire("earlier", keep & !(ones(slots) << i));
        let place = m.wire("place", first + earlier.count_ones(reach));
        m.assign(places.at(i), in_row(place));
        m.unused_rest("carry", place);
    });
    let source = m.signal("source", Type::from(slot_bits).array(slots));
    let taken = m.signal("taken", slots);
    m.comb(&[], |b| {
        b.set(taken, 0);
        b.set(source, 0);
        b.each("i", slots, |b, i| {
            b.when(keep.bit(i), |b| {
                b.set(taken.bit(places.at(i)), 1);
                b.set(source.at(places.at(i)), i);
            });
        });
    });
    let written = m.flop("write", taken, 0);
    let [start, bytes, row] =
        [("start", next.q), ("bytes", bytes), ("row", row)].map(|(name, value)| m.delay(name, value));
    m.assign(write, written);
    m.assign(ahead, !(ones(slots) << start));
    m.generate("gen_slot", "i", slots, |m, i| {
        let source = m.delay("source", source.at(i));
        m.assign(entries.part(i, entry_bits), cat([row + source.resize(row_bits(t)), bytes.part(source, 8)]));
    });

    m.section("Counting");
    let count = m.reg("count", count_bits(t), 0);
    let kept = m.wire("kept", keep.count_ones(reach));
    let finish = m.wire("finish", valid & close);
    let reached = m.wire(
        "reached",
        if p > 1 { finish.mux((first + kept + (p - 1)) / p * p, first + kept) } else { first + kept },
    );
    m.assign(
        next.d,
        if wraps_by_itself { in_row(reached) } else { reached.ge(2 * w).mux(0, in_row(reached)) },
    );
    let rows = m.flop("filled", cat([reached.ge(2 * w), reached.ge(w) & reached.lt(2 * w)]), 0);
    m.assign(filled, rows);
    m.assign(total, count.q + kept.resize(count_bits(t)));
    m.assign(count.d, finish.mux(0, total));
    m.cover("skips_a_zero", valid & !keep.all());
    m
}
