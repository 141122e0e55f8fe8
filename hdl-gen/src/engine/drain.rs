//! From the aggregator to the requantisers.

use pecring_spec::isa::Side;
use pecring_sv::*;

use super::records::{ResultPlace, Step, channel_bits, result, rows, side_bytes, step, ticket};
use crate::Types;
use crate::cells::low;

pub fn drain(t: &Types) -> Module {
    let mut m = Module::new(
        "drain",
        "Takes a block of sums, so that the aggregator can start the next, and passes it on in steps of one \
         sum for each requantiser. On the way it adds partial sums, a term a cycle, reads the step's \
         channel constants, and tells the writer where the bytes will go.",
    );
    let (width, bits) = (t.step_lanes(), t.address_bits());
    let step_lanes = t.n.step_lanes;
    let sums = m.stream_in("sums", 32 * t.lanes);
    let tickets = m.stream_in("ticket", ticket(t));
    let sides = m.stream_in("side", 8 * side_bytes(t));
    let out = m.stream_out("step", step(t));
    let channel_read = m.output("channel_read", 1);
    let channel_row = m.output("channel_row", channel_bits(t));
    let result_valid = m.output("result_valid", 1);
    let result = m.output("result", result(t));
    let result_room = m.input("result_room", 1);
    m.port_group("Buffer rows that are free again");
    let spent = m.output("spent", rows(t));

    m.section("Steps and terms");
    let [full, valid] = ["full", "valid"].map(|name| m.reg(name, 1, 0));
    let block = m.capture("block", sums.fire(), sums.data);
    let ticket = m.capture("ticket", sums.fire(), tickets.data);
    m.assign(tickets.ready, sums.fire());
    m.assert("sums_have_a_ticket", sums.valid.implies(tickets.valid));
    let side_is = |side| ticket.side.eq(t.variant(side));
    let index = m.reg("index", index_bits(t.block_steps()), 0);
    let term = m.reg("term", ticket.side_terms.width(), 1);
    let (left, last) = (m.reg_no_reset("lanes_left", bits_for(t.lanes)), m.reg_no_reset("last_step", 1));
    let (lanes_left, last_step) = (left.q, last.q);
    let last_term = m.wire("last_term", !side_is(Side::Sums) | term.q.eq(ticket.side_terms));
    let supplied = full.q & result_room & (sides.valid | side_is(Side::None));
    let go = m.wire("go", supplied & (!valid.q | out.ready));
    let step_ends = m.wire("step_ends", go & last_term);
    let block_ends = m.wire("block_ends", step_ends & last_step);
    let count_down = |b: &mut Block, lanes: Expr| {
        b.set(left.d, lanes);
        b.set(last.d, if t.block_steps() > 1 { lanes.le(width) } else { ones(1) });
    };
    m.comb(&[index, term, left, last], |b| {
        b.when(go, |b| b.set(term.d, last_term.mux(1, term.q + 1)));
        b.when(step_ends, |b| b.set(index.d, last_step.mux(0, index.q + 1)));
        b.when(sums.ready, |b| count_down(b, tickets.data.lanes))
            .else_when(step_ends, |b| count_down(b, lanes_left - width));
    });
    m.assign(sums.ready, !full.q | block_ends);
    m.assign(full.d, sums.ready.mux(sums.valid, full.q));
    m.assign(valid.d, step_ends | (valid.q & !out.ready));
    m.assign(sides.ready, go & (side_is(Side::Sums) | (last_step & !side_is(Side::None))));
    m.assign(spent, (block_ends & ticket.last).mux(ticket.spent.whole.unsigned(), 0));
    m.cover("adds_several_partial_sums", go & !last_term);

    m.section("The step");
    let select = |all: Expr, each: u32| match t.block_steps() {
        1 => all,
        steps => all.resize(steps * width * each).part(index.q, width * each),
    };
    let own = m.wire("own", select(block, 32));
    let totals = m.reg_no_reset("totals", step_lanes * 32);
    m.generate("gen_lane", "i", step_lanes, |m, i| {
        let so_far = term.q.eq(1).mux(own.part(i, 32), totals.q.part(i, 32));
        let sum = so_far + side_is(Side::Sums).mux(sides.data.part(i, 32), 0);
        m.assign(totals.d.part(i, 32), go.mux(sum, totals.q.part(i, 32)));
    });
    let bytes = side_is(Side::Bytes)
        .mux(select(sides.data.bits(0, 8 * t.lanes), 8), sides.data.bits(0, 8).repeat(width));
    let held = stage!(m, "out", go;
        operands = (side_is(Side::Bytes) | side_is(Side::Scalar)).mux(bytes, 0),
        raw = ticket.raw,
        last = last_step,
        finish = ticket.finish,
    );
    let (operands, finish) = (held.operands, held.finish);
    m.assign(out.valid, valid.q);
    m.assign_fields(out.data, Step { sums: totals.q, operands, raw: held.raw, last: held.last, finish });
    m.assign(channel_read, go);
    m.assign(channel_row, ticket.channel_row + low(index.q, channel_bits(t)));

    m.section("Where it goes");
    m.comment("Raw sums are stored a step at a time, and bytes a block at a time.");
    let (raw, byte_bits) = (ticket.raw, bits_for(t.word_bytes()));
    m.assign(result_valid, step_ends & (raw | last_step));
    m.assign_fields(
        result,
        ResultPlace {
            shared: ticket.shared,
            address: ticket.dest + raw.mux(index.q.resize(bits) * (4 * width), 0),
            bytes: raw
                .mux(low(last_step.mux(lanes_left, width), byte_bits) << 2, low(ticket.lanes, byte_bits)),
            last: ticket.last & last_step,
        },
    );
    m
}
