//! The zero compactor.

use pecring_spec::isa::SPARSE_KEPT;
use pecring_sv::*;

use super::records::{Operand, Packed, count_bits, operand, row_bits, slots};
use crate::Types;
use crate::cells::low;

/// The ports of both builds.
struct Ports {
    valid: Expr,
    bytes: Expr,
    row: Expr,
    count: Expr,
    out: Packed,
}

impl Ports {
    fn declare(m: &mut Module, t: &Types) -> Self {
        let (valid, bytes, row) =
            (m.input("valid", 1), m.input("bytes", slots(t) * 8), m.input("row", row_bits(t)));
        m.port_group("Operands of the task so far, this beat's included");
        let count = m.output("count", count_bits(t));
        m.port_group(
            "For each slot: whether it is written, whether in the queue's next row, and with what. Then the \
             rows that are completed.",
        );
        Self { valid, bytes, row, count, out: Packed::output(m, t) }
    }
}

fn fill_slot(m: &mut Module, t: &Types, entries: Expr, slot: Dim, fields: Operand) {
    let entry = m.pack("slot", operand(t), fields);
    m.assign(entries.part(slot, entry.dim()), entry.whole.unsigned());
}

pub fn compactor(t: &Types) -> Module {
    if t.zero_skip { skipping(t) } else { dense(t) }
}

fn dense(t: &Types) -> Module {
    let doc = "In this dense build each beat is one task and fills one row of the operand queue as it is.";
    let mut m = Module::new("compactor", doc);
    let Ports { valid, bytes, row, count, out } = Ports::declare(&mut m, t);
    m.port_group("The bytes that the beat has");
    let present = m.input("present", slots(t));
    m.assign(count, valid.mux(present.count_ones(count_bits(t)), 0));
    m.assign(out.write, valid.repeat(slots(t)));
    m.assign(out.ahead, 0);
    m.assign(out.filled, (valid & present.bit(0)).resize(2));
    m.generate("gen_slot", "i", slots(t), |m, i| {
        fill_slot(m, t, out.entries, i, Operand { value: bytes.part(i, 8), row: row + i })
    });
    m
}

/// Drives `keep`, a bit for each byte. In a build for 2:4 weights, gives whether the beat is a group, and
/// the bytes that are kept if it is not.
fn choose_bytes(
    m: &mut Module,
    t: &Types,
    [valid, bytes, zero]: [Expr; 3],
    next: Expr,
    keep: Expr,
) -> Option<[Expr; 2]> {
    let non_zero = if t.runs_two_of_four() { m.signal("non_zero", slots(t)) } else { keep };
    m.generate("gen_keep", "i", slots(t), |m, i| {
        m.assign(non_zero.bit(i), valid & bytes.part(i, 8).ne(zero))
    });
    t.runs_two_of_four().then(|| {
        m.port_group(
            "The beat is a group for 2:4 weights, which counts two operands; it only completes the open row",
        );
        let (grouped, aligns) = (m.input("grouped", 1), m.input("aligns", 1));
        m.comment(
            "A group is kept or skipped whole, and takes one row. Zeros fill the row before the first.",
        );
        let filling = m.wire("filling", (valid & aligns).mux(!(ones(slots(t)) << -next), 0));
        let singly = m.wire("kept_singly", non_zero | filling);
        m.assign(keep, singly | (grouped & non_zero.any()).repeat(slots(t)));
        [grouped, singly]
    })
}

fn skipping(t: &Types) -> Module {
    let mut m = Module::new(
        "compactor",
        "Packs the non-zero bytes of each beat, with their weight rows, into consecutive slots of the \
         operand queue, and counts them. A task starts on a fresh group of multipliers. The count \
         follows the beat at once, and the slots a cycle later.",
    );
    let Ports { valid, bytes, row, count, out } = Ports::declare(&mut m, t);
    m.port_group("The value that is skipped, and whether the beat ends its task");
    let (zero, close) = (m.input("zero", 8), m.input("close", 1));
    let (slots, group) = (slots(t), t.n.multipliers);
    let slot_bits = m.local("SlotBits", slots.index_bits());
    let reach = m.local("PlaceBits", (slots * 2 + group - 1).bits_for());

    let keep = m.signal("keep", slots);
    let next = m.reg("next_slot", slot_bits, 0);
    let grouped = choose_bytes(&mut m, t, [valid, bytes, zero], next.q, keep);
    let first = m.wire("first", next.q.resize(reach));
    let wraps_by_itself = slots.value().is_power_of_two() && slots.value() > 1;
    let in_row = |place: Expr| {
        low(if wraps_by_itself { place } else { place.ge(slots).mux(place - slots, place) }, slot_bits)
    };

    m.section("Packing");
    let places = m.signal("places", slot_bits.array(slots));
    m.generate("gen_place", "i", slots, |m, i| {
        let earlier = m.wire("earlier", keep & !(ones(slots) << i));
        let place = m.wire("place", first + earlier.count_ones(reach));
        m.assign(places.at(i), in_row(place));
        m.unused_rest("carry", place);
    });
    let sources = m.signal("sources", slot_bits.array(slots));
    let taken = m.signal("taken", slots);
    m.comb(&[], |b| {
        b.set(taken, 0);
        b.set(sources, 0);
        b.each("i", slots, |b, i| {
            b.when(keep.bit(i), |b| {
                b.set(taken.bit(places.at(i)), 1);
                b.set(sources.at(places.at(i)), i);
            });
        });
    });
    let written = m.flop("written", taken, 0);
    let held = stage!(m, "held", valid; bytes, row);
    let start = m.delay("start", next.q);
    m.assign(out.write, written);
    m.assign(out.ahead, !(ones(slots) << start));
    m.generate("gen_slot", "i", slots, |m, i| {
        let source = m.capture("source", valid, sources.at(i));
        let fields =
            Operand { value: held.bytes.part(source, 8), row: held.row + source.resize(row_bits(t)) };
        fill_slot(m, t, out.entries, i, fields);
    });

    m.section("Counting");
    let so_far = m.reg("count", count_bits(t), 0);
    let kept = m.wire("kept", keep.count_ones(reach));
    let finish = m.wire("finish", valid & close);
    let past = first + kept;
    let reached =
        if group.value() > 1 { finish.mux((past + (group - 1)) / group * group, past) } else { past };
    let reached = m.wire("reached", reached);
    let two_rows = reached.ge(slots * 2);
    m.assign(next.d, if wraps_by_itself { in_row(reached) } else { two_rows.mux(0, in_row(reached)) });
    let filled = m.flop("filled", cat([two_rows, reached.ge(slots) & !two_rows]), 0);
    m.assign(out.filled, filled);
    // The count is on a critical path, so it does not wait to learn whether a group is kept.
    let cycles = grouped.map_or(kept, |[grouped, singly]| {
        grouped.mux(keep.bit(0).mux(lit(reach, SPARSE_KEPT), 0), singly.count_ones(reach))
    });
    m.assign(count, so_far.q + cycles.resize(count_bits(t)));
    m.assign(so_far.d, finish.mux(0, count));
    m.cover("skips_a_zero", valid & !keep.all());
    m
}
