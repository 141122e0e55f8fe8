//! The compactor, and the operand queue that it fills.

use hdl_gen::Types;
use hdl_gen::array::{compactor, operand_queue};
use hdl_gen::cells::low;
use pecring_spec::isa::SPARSE_KEPT;
use pecring_sv::*;

use crate::Proof;
use crate::harness::Harness;
use crate::queue::peek;
use crate::sby::{About, Method};

pub fn packing(t: &Types) -> Proof {
    let (slots, group) = (t.scan_per_pec(), t.multipliers_per_pec);
    let bits = bits_for(2 * slots + group);
    let mut h = Harness::new();
    let unit = h.place(&compactor(t), "compactor", &[]);
    let [valid, bytes, row, close] = ["valid", "bytes", "row", "close"].map(|port| unit.get(port));
    let [write, ahead, entries, count] = ["write", "ahead", "entries", "count"].map(|port| unit.get(port));

    h.comment("Places count slots from the start of the queue's open row.");
    let first = h.reg("first", bits, 0);
    let kept = (0..slots).rev().map(|byte| valid & bytes.part(byte, 8).ne(unit.get("zero")));
    let (mut kept, mut counted) = (cat(kept), None);
    if t.runs_two_of_four() {
        let (grouped, any) = (unit.get("grouped"), h.wire("any", kept.any()));
        let open = (0..slots)
            .rev()
            .map(|byte| valid & unit.get("aligns") & first.q.any() & (first.q + byte).lt(slots));
        kept = kept | (grouped & any).repeat(slots) | cat(open);
        h.assume("groups_do_not_align", !(grouped & unit.get("aligns")));
        counted = Some((grouped, any.mux(lit(count.width(), SPARSE_KEPT), 0)));
    }
    let kept = h.wire("kept", kept);
    let each = kept.count_ones(count.width());
    let counted = counted.map_or(each, |(grouped, pair)| grouped.mux(pair, each));
    let past = h.wire("past", first.q + kept.count_ones(bits));
    let ends = h.wire("ends", valid & close);
    let next = h.wire("next", ends.mux((past + (group - 1)) / group * group, past));
    h.assign(first.d, next - next / slots * slots);
    let earlier = h.reg("earlier", count.width(), 0);
    h.assign(earlier.d, ends.mux(0, count));
    let own = h.probe("u_compactor.next_slot_q", index_bits(slots));
    h.invariant("first", first.q.lt(slots) & first.q.eq(own.resize(bits)));

    let byte = h.input("watched_byte", index_bits(slots));
    h.assume("byte_exists", byte.resize(bits).lt(slots));
    let place = h.wire("place", first.q + (kept & !(ones(slots) << byte)).count_ones(bits));
    let wraps = place.ge(slots);
    let slot = h.wire("slot", low(wraps.mux(place - slots, place), byte.width()));
    let entry = cat([row + low(byte, row.width()), bytes.part(byte, 8)]);
    h.comment("The slots follow the beat by a cycle.");
    let [is_kept, wraps, slot, entry, written, filled] = [
        ("is_kept", kept.bit(byte)),
        ("wraps", wraps),
        ("slot", slot),
        ("entry", entry),
        ("written", kept.count_ones(bits)),
        ("filled", next / slots),
    ]
    .map(|(name, value)| h.flop(name, value, 0));
    let lands = write.bit(slot) & ahead.bit(slot).eq(wraps) & entries.part(slot, entry.width()).eq(entry);

    h.assert("non_zeros_land_in_order", is_kept.implies(lands));
    h.assert("nothing_else_is_written", write.count_ones(bits).eq(written));
    h.assert("count_is_exact", count.eq(earlier.q + counted));
    h.assert("rows_are_exact", unit.get("filled").resize(bits).eq(filled));
    h.cover("skips_a_zero", valid & !kept.all() & earlier.q.any());
    h.cover("closes_a_full_beat", ends & kept.all());
    h.fault("drops_first_byte", "u_compactor.keep[0]", 0);
    h.fault("keeps_a_zero", "u_compactor.keep[0]", 1);
    h.finish(
        t,
        About {
            name: "compactor_emits_the_non_zeros",
            claim: "The compactor writes exactly the non-zero bytes, with their weight rows, to consecutive slots, \
                    and counts them.",
            limits: "For 2:4 weights it writes whole groups, and the zeros that complete a row before them.",
            method: Method::Induction(2),
            quick: true,
        },
    )
}

pub fn operands(t: &Types) -> Proof {
    let (slots, p) = (t.scan_per_pec(), t.multipliers_per_pec);
    let (row_bits, bits, groups) =
        (bits_for(t.operand_rows()), bits_for(2 * t.operand_rows() + slots), slots / p);
    let mut h = Harness::new();
    let source = h.place(&compactor(t), "compactor", &[]);
    let packed = ["write", "ahead", "entries", "filled"].map(|port| (port, source.get(port)));
    let [write, ahead, entries, filled] = packed.map(|(_, signal)| signal);
    let queue = h.place(&operand_queue(t), "queue", &packed);
    let (read, width) = (queue.get("read"), entries.width() / slots);

    h.section("Where the writer and the reader are");
    let [tail, head] = ["tail", "head"].map(|name| h.reg(name, row_bits, 0));
    let row_ends = h.signal("row_ends", 1);
    let group = h.since("group", bits, row_ends, read);
    h.assign(row_ends, read & group.eq(groups - 1));
    h.assign(tail.d, tail.q + filled.resize(row_bits));
    h.assign(head.d, head.q + row_ends.resize(row_bits));
    let rows = h.wire("rows", tail.q - head.q);
    let open_slots = h.wire("open_slots", ahead.count_ones(bits));
    let credit = h.limit_scan(queue.get("room"), source.get("valid"), bits);
    h.assume("reads_whole_groups", read.implies(rows.any() | open_slots.ge((group + 1) * p)));
    if t.runs_two_of_four() {
        h.assume("reads_single_operands", !queue.get("grouped"));
    }
    if !t.zero_skip {
        h.assume("beats_have_a_byte", source.get("present").bit(0));
    }
    let own = [("tail_q", row_bits), ("head_q", row_bits), ("group_q", index_bits(groups))]
        .map(|(name, bits)| h.probe(&format!("u_queue.{name}"), bits));
    h.invariant("places", own[0].eq(tail.q) & own[1].eq(head.q) & own[2].resize(bits).eq(group));
    h.invariant(
        "reader_is_behind",
        group.lt(groups) & !ahead.msb() & (rows.any() | open_slots.ge(group * p)),
    );
    // Only the compactor that skips holds a beat.
    let held = if t.zero_skip { filled.resize(bits) } else { zeros(bits) };
    h.invariant("room", (rows.resize(bits) + held + credit * t.rows_per_beat()).lt(t.operand_rows()));

    h.section("One operand, of the solver's choice");
    let slot = h.constant("slot", index_bits(slots));
    h.assume("slot_exists", slot.resize(bits).lt(slots));
    let own_group = h.wire("own_group", slot.resize(bits) / p);
    let (pick, [enters, leaves]) = (h.input("pick", 1), ["enters", "leaves"].map(|name| h.signal(name, 1)));
    let present = h.flag("present", enters, leaves);
    let row = h.capture("row", enters, tail.q + ahead.bit(slot).resize(row_bits));
    let value = h.capture("value", enters, entries.part(slot, width));
    h.assign(enters, pick & !present & write.bit(slot));
    h.assign(leaves, present & read & head.q.eq(row) & group.eq(own_group));
    let address = low(row, index_bits(t.operand_rows()));
    let stored =
        (0..slots).rev().map(|i| peek(&mut h, &format!("u_queue.gen_slot[{i}].u_slot"), 0, address, width));
    let stored = cat(stored.collect::<Vec<_>>());
    let stored = h.wire("stored", stored).part(slot, width);
    let is_written = (row - head.q).lt(rows) | (row.eq(tail.q) & ahead.bit(slot));
    let is_unread = row.ne(head.q) | own_group.ge(group);
    h.invariant("operand_is_kept", present.implies(is_written & is_unread & stored.eq(value)));

    let left = h.flop("left", leaves, 0);
    let multiplier = h.wire("multiplier", low(slot.resize(bits) - own_group * p, index_bits(p)));
    h.assert("operands_keep_order", left.implies(queue.get("operands").part(multiplier, width).eq(value)));
    h.cover("passes_an_operand", left & row.any() & rows.any());
    h.fault("stuck_write_row", "u_queue.tail_q", 0);
    h.finish(
        t,
        About {
            name: "operand_queue_keeps_order",
            claim: "The operand queue gives each multiplier what the compactor wrote for it, and never overflows.",
            limits: "The scan stops within its slack when there is no room, and only written groups are read. \
                     Reads for 2:4 weights are left out.",
            method: Method::Induction(2),
            quick: true,
        },
    )
}
