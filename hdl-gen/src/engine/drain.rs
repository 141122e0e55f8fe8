//! From the aggregator to the requantisers.

use pecring_spec::isa::Side;
use pecring_spec::queues::{INSTRUCTIONS_IN_FLIGHT, SCAN_SLACK};
use pecring_sv::*;

use super::records::*;
use crate::Types;
use crate::array::{lane_bits, total_bits};
use crate::cells::{flop_queue, low};

/// The block in hand, and how far it has come.
#[derive(Clone, Copy)]
struct Progress {
    settings: Rec<Settings>,
    target: Rec<Target>,
    index: Expr,
    lanes_left: Expr,
    first_term: Expr,
    last_step: Expr,
    /// A term is taken in this cycle.
    go: Expr,
    step_ends: Expr,
}

pub fn drain(t: &Types) -> Module {
    let mut m = Module::new(
        "drain",
        "Takes a block of sums, so that the aggregator can start the next, and passes it on in steps of one \
         sum for each requantiser. On the way it adds partial sums, a term a cycle, reads the step's \
         channel constants, and tells the writer where the bytes will go.",
    );
    let sums = m.stream_in("sums", t.n.lanes * total_bits(t));
    m.port_group("From the scan; pending_o says that a block is scanned and its sums have not come");
    let notes = DrainNotes::input(&mut m, t);
    let (side_valid, side) = (m.input("side_valid", 1), m.input("side", side_bytes(t) * 8));
    let [side_room, pending] = ["side_room", "pending"].map(|name| m.output(name, 1));
    m.port_group("To the requantisers and the writer");
    let out = m.stream_out("step", step(t));
    let (channel_read, channel_row) = (m.output("channel_read", 1), m.output("channel_row", channel_bits(t)));
    let result = NewResult::output(&mut m, t);
    m.port_group("Buffer rows that are free again");
    let spent = m.output("spent", rows(t));

    m.section("What the scan has sent ahead");
    let instructions =
        flop_queue(&mut m, "running", INSTRUCTIONS_IN_FLIGHT, notes.settings_valid, notes.settings);
    let targets = flop_queue(&mut m, "next_target", t.block_depth(), notes.target_valid, notes.target);
    let sides = flop_queue(&mut m, "next_side", t.side_depth(), side_valid, side);
    m.comment("The walker sees these a cycle late. Its instructions start at least two cycles apart.");
    let rooms = stage!(m, "late", ones(1); settings_valid = instructions.spare.any(), target_valid = targets.spare.gt(1));
    m.assign(notes.settings_room, rooms.settings_valid);
    m.assign(notes.target_room, rooms.target_valid);
    m.assign(side_room, sides.spare.ge(SCAN_SLACK));
    m.assign(pending, targets.out.valid);
    m.assign(targets.out.ready, sums.fire());
    m.assert("sums_have_a_target", sums.valid.implies(targets.out.valid & instructions.out.valid));

    m.section("Steps and terms");
    let (settings, step_lanes) = (instructions.out.data, t.n.step_lanes);
    let block = m.capture("block", sums.fire(), sums.data);
    let target = m.capture("target", sums.fire(), targets.out.data);
    let side_is = |side| settings.side.eq(t.variant(side));
    let [full, valid] = ["full", "valid"].map(|name| m.reg(name, 1, 0));
    let steps = m.local("BlockSteps", t.block_steps());
    let index = m.reg("index", steps.index_bits(), 0);
    let term = m.reg("term", settings.side_terms.dim(), 1);
    let first = m.reg("first_term", 1, 1);
    let (left, last) = (m.reg_no_reset("lanes_left", t.n.lanes.bits_for()), m.reg_no_reset("last_step", 1));
    let last_term = m.wire("last_term", !side_is(Side::Sums) | term.q.eq(settings.side_terms));
    let supplied = full.q & result.room & (sides.out.valid | side_is(Side::None));
    let go = m.wire("go", supplied & (!valid.q | out.ready));
    let step_ends = m.wire("step_ends", go & last_term);
    let block_ends = m.wire("block_ends", step_ends & last.q);
    let count_down = |b: &mut Block, lanes: Expr| {
        b.set(left.d, lanes);
        b.set(last.d, if t.block_steps() > 1 { lanes.le(step_lanes) } else { ones(1) });
    };
    m.comb(&[index, term, left, last], |b| {
        b.when(go, |b| b.set(term.d, last_term.mux(1, term.q + 1)));
        b.when(step_ends, |b| b.set(index.d, last.q.mux(0, index.q + 1)));
        b.when(sums.ready, |b| count_down(b, targets.out.data.lanes))
            .else_when(step_ends, |b| count_down(b, left.q - step_lanes));
    });
    m.assign(first.d, go.mux(last_term, first.q));
    m.assign(sums.ready, !full.q | block_ends);
    m.assign(full.d, sums.ready.mux(sums.valid, full.q));
    m.assign(valid.d, step_ends | (valid.q & !out.ready));
    m.assign(out.valid, valid.q);
    m.assign(sides.out.ready, go & (side_is(Side::Sums) | (last.q & !side_is(Side::None))));
    m.assign(instructions.out.ready, block_ends & target.last);
    m.assign(spent, instructions.out.ready.mux(settings.spent.whole.unsigned(), 0));
    m.assign(channel_read, go);
    m.assign(channel_row, target.channel_row + low(index.q, channel_bits(t)));
    m.cover("adds_several_partial_sums", go & !last_term);

    let (first_term, lanes_left, last_step) = (first.q, left.q, last.q);
    let progress =
        Progress { settings, target, index: index.q, lanes_left, first_term, last_step, go, step_ends };
    m.section("The step");
    make_step(&mut m, t, progress, [block, sides.out.data], out.data);
    m.section("Where it goes");
    place_result(&mut m, t, progress, result);
    m
}

fn make_step(m: &mut Module, t: &Types, at: Progress, [block, side]: [Expr; 2], out: Rec<Step>) {
    let (step_lanes, total_bits) = (t.n.step_lanes, total_bits(t));
    let side_is = |kind| at.settings.side.eq(t.variant(kind));
    let select = |all: Expr, each: Dim| match t.block_steps() {
        1 => all,
        steps => all.resize(step_lanes * each * steps).part(at.index, step_lanes * each),
    };
    let own = m.wire("own", select(block, total_bits));
    let totals = m.reg_no_reset("totals", step_lanes * total_bits);
    m.generate("gen_lane", "i", step_lanes, |m, i| {
        let lane = |all: Expr| all.part(i, total_bits);
        let sum = at.first_term.mux(lane(own), lane(totals.q)) + side_is(Side::Sums).mux(lane(side), 0);
        m.assign(lane(totals.d), at.go.mux(sum, lane(totals.q)));
    });
    let bytes = side_is(Side::Bytes)
        .mux(select(side.bits(0, lane_bits(t)), 8.into()), side.bits(0, 8).repeat(step_lanes));
    let held = stage!(m, "step", at.go;
        operands = (side_is(Side::Bytes) | side_is(Side::Scalar)).mux(bytes, 0),
        raw = at.settings.raw,
        ends = at.last_step,
        closes = at.last_step & at.target.last,
        finish = at.settings.finish,
    );
    let step = Step {
        sums: totals.q,
        operands: held.operands,
        raw: held.raw,
        last: held.ends,
        closes: held.closes,
        finish: held.finish,
    };
    m.assign_fields(out, step);
}

fn place_result(m: &mut Module, t: &Types, at: Progress, result: NewResult) {
    let (raw, step_lanes, byte_bits) = (at.settings.raw, t.n.step_lanes, t.n.word_bytes.bits_for());
    m.comment("Raw sums are stored a step at a time, and bytes a block at a time.");
    let lanes = low(at.last_step.mux(at.lanes_left, step_lanes), byte_bits);
    let index = at.index.resize(t.n.address_bits);
    let (mut by_step, mut offset, mut bytes) = (raw, index * (step_lanes * 4), lanes << 2);
    if let Some(doubles) = doubles(t, at.settings.finish) {
        m.comment("So are the 16-bit values of single lanes.");
        by_step = m.wire("by_step", raw | doubles);
        (offset, bytes) = (raw.mux(offset, index * (step_lanes * 2)), raw.mux(bytes, lanes << 1));
    }
    m.assign(result.valid, at.step_ends & (by_step | at.last_step));
    let place = ResultPlace {
        shared: at.settings.shared,
        address: at.target.dest + by_step.mux(offset, 0),
        bytes: by_step.mux(bytes, low(at.target.lanes, byte_bits)),
        last: at.target.last & at.last_step,
    };
    m.assign_fields(result.place, place);
}
