//! The processing-element cluster.

use pecring_spec::isa::{Operator, QUEUE_DEPTH};
use pecring_sv::*;

use super::dot_product::dot_product;
use super::period_link::Neighbours;
use super::records::*;
use super::weight_filter::weight_filter;
use super::weight_ram::weight_ram;
use super::{compactor, operand_queue, period_link};
use crate::Types;
use crate::cells::{low, queue};

pub fn pec(t: &Types) -> Module {
    let mut m = Module::new(
        "pec",
        "A processing-element cluster, for all lanes. It packs its share of a task's non-zero activations, \
         offers ceil(count / Multipliers) as its period, and then spends exactly the sync period on the \
         task, computing zeros once its own operands run out.",
    );
    let (p, scan, lane_bits) = (t.multipliers_per_pec, t.scan_per_pec(), 8 * t.lanes);
    let (rows, entry_bits) = (row_bits(t), 8 + row_bits(t));
    let multipliers = t.n.multipliers;
    let lanes = t.n.lanes;
    m.port_group("This PEC's share of each beat, and its count of operands in the task so far");
    let beat_valid = m.input("beat_valid", 1);
    let beat = m.input("beat", beat(t));
    let bytes = m.input("bytes", 8 * scan);
    let present = (!t.zero_skip).then(|| m.input("present", scan));
    let counted = m.output("count", count_bits(t));
    let room = m.output("room", 1);
    let neighbours = t.zero_skip.then(|| Neighbours::declare(&mut m, t));
    m.port_group("Stage A: the oldest task. It runs when every PEC has its sync period.");
    let job = m.input("job", task(t));
    let count = m.input("count", count_bits(t));
    let [agreed, ending] = ["agreed", "ending"].map(|name| m.output(name, 1));
    let live = m.output("live", multipliers);
    m.port_group("Stage A spends a cycle; A to C move; D to F move");
    let [run, step, advance] = ["run", "step", "advance"].map(|name| m.input(name, 1));
    m.port_group("Lanewise taps: valid and rows in stage C, bytes in stage D");
    let tap_valid = m.input("tap_valid", multipliers);
    let tap_rows = m.input("tap_rows", multipliers * rows);
    let tap_bytes = m.input("tap_bytes", multipliers * lane_bits);
    m.port_group("Weight writes");
    let fill = Fill::input(&mut m, t, 1);
    let conflict = m.output("conflict", 1);
    m.port_group("Stage F: each lane's sum of one cycle's products, and whether the sync period is reached");
    let [valid, done] = ["valid", "done"].map(|name| m.output(name, 1));
    let sums = m.output("sums", lanes * sum_bits(t));

    m.section("Packing");
    let packed = [("write", scan), ("ahead", scan), ("entries", scan * entry_bits), ("filled", 2)]
        .map(|(name, width)| m.signal(name, width));
    let skipping = [("zero", beat.job.zero), ("close", beat.close)];
    let offered = if t.skips_weights() { m.signal("filtered", 8 * scan) } else { bytes };
    if t.skips_weights() {
        let filter = m.instance(&weight_filter(t), "u_weight_filter").alike(fill).alike((bytes, offered));
        filter.ports(&[("row", beat.row), skipping[0]]).done();
    }
    m.instance(&compactor(t), "u_compactor")
        .ports(&[("valid", beat_valid & beat.feed.eq(t.variant(Feed::Operands))), ("bytes", offered)])
        .ports(&[("row", beat.row), ("count", counted)])
        .ports(&present.map_or(skipping.to_vec(), |present| vec![("present", present)]))
        .alike(packed)
        .done();
    let operands = m.signal("operands", multipliers * entry_bits);
    m.instance(&operand_queue(t), "u_operand_queue")
        .alike(packed)
        .alike((room, operands))
        .port("read", live.bit(0))
        .done();

    m.section("Agreeing on the period");
    let cycles = |count: Expr, each: u32| {
        low(if each > 1 { (count + (each - 1)) / each } else { count }, period_bits(t))
    };
    let sparse = beat.job.op.eq(t.variant(Operator::Convolve));
    let operand_cycles = if t.zero_skip { cycles(counted, p) } else { lit(period_bits(t), 1) };
    let period = m.wire("own_period", sparse.mux(operand_cycles, cycles(beat.job.taps, t.window_taps())));
    let close = m.wire("close", beat_valid & beat.close);
    if let Some(neighbours) = &neighbours {
        let link = m.instance(&period_link(t), "u_period_link");
        link.ports(&[("own_valid", close), ("own_period", period)]).alike(&neighbours.signals()).done();
    }
    let (push, sync_period) = neighbours.map_or((close, period), |neighbours| neighbours.down_in);
    m.comment("It cannot overflow: the array's task queue is as deep and holds each task for longer.");
    let sync = queue(&mut m, "sync_period", push, sync_period);

    m.section("Stage A: pacing");
    let cycle = m.reg("cycle", period_bits(t), 0);
    m.assign(agreed, sync.out.valid);
    m.assign(ending, (cycle.q + 1).eq(sync.out.data));
    m.assign(sync.out.ready, run & ending);
    m.assign(cycle.d, run.mux(ending.mux(0, cycle.q + 1), cycle.q));
    let used = m.wire("used", cycle.q.resize(count_bits(t)) * multipliers);
    m.generate("gen_live", "j", multipliers, |m, j| m.assign(live.bit(j), run & (used + j).lt(count)));
    m.assert("period_covers_operands", (run & ending).implies((used + multipliers).ge(count)));
    m.cover("every_multiplier_has_an_operand", live.all());
    m.cover("task_without_operands", run & !count.any() & job.op.eq(t.variant(Operator::Convolve)));
    m.cover("later_periods_wait_in_the_queue", run & sync.spare.lt(QUEUE_DEPTH - 1));
    m.cover("pads_with_zeros", run & !live.any() & job.op.eq(t.variant(Operator::Convolve)));

    m.section("Stage B: operands");
    let [valid_b, valid_c, valid_d, valid_e, valid_f] =
        ["valid_b", "valid_c", "valid_d", "valid_e", "valid_f"].map(|name| m.reg(name, 1, 0));
    m.assign(valid_b.d, step.mux(run, valid_b.q));
    let stage = |m: &mut Module, (name, value)| m.capture(name, step, value);
    let [live_b, done_b, zero, first_row] =
        [("live", live), ("done_b", ending), ("zero", job.zero), ("first_row", job.row)]
            .map(|pair| stage(&mut m, pair));
    let [picked, picked_rows] =
        [("picked", 9), ("picked_rows", rows)].map(|(name, bits)| m.signal(name, multipliers * bits));
    m.generate("gen_operand", "j", multipliers, |m, j| {
        let entry = m.wire("entry", operands.part(j, entry_bits));
        m.comment("An idle multiplier takes zero times a weight that is sure to be loaded.");
        m.assign(picked_rows.part(j, rows), live_b.bit(j).mux(entry.bits(8, rows), first_row));
        let value = entry.bits(0, 8).signed().resize(9) - zero.signed().resize(9);
        m.assign(picked.part(j, 9), live_b.bit(j).mux(value.unsigned(), 0));
    });

    m.section("Stage C: weights");
    m.assign(valid_c.d, step.mux(valid_b.q, valid_c.q));
    let [values_c, rows_c, done_c] =
        [("values_c", picked), ("rows", picked_rows), ("done_c", done_b)].map(|pair| stage(&mut m, pair));
    let copies = multipliers;
    let weight_rows = m.signal("weight_rows", copies * rows);
    m.generate("gen_row", "j", multipliers, |m, j| {
        m.assign(
            weight_rows.part(j, rows),
            tap_valid.bit(j).mux(tap_rows.part(j, rows), rows_c.part(j, rows)),
        );
    });
    let conflicts = m.signal("conflicts", copies);
    let weights = m.signal("weights", copies * lane_bits);
    m.generate("gen_copy", "k", copies, |m, k| {
        m.instance(&weight_ram(t), "u_weights")
            .alike(fill)
            .ports(&[("want", valid_c.q), ("row", weight_rows.part(k, rows)), ("conflict", conflicts.bit(k))])
            .ports(&[("step", step), ("word", weights.part(k, lane_bits))])
            .done();
    });
    m.assign(conflict, conflicts.any());

    m.section("Stages D and E: operand registers and multipliers");
    m.assign(valid_d.d, advance.mux(valid_c.q & step, valid_d.q));
    let [values, is_tap, done_d] =
        [("values", values_c), ("is_tap", tap_valid), ("done_d", done_c)].map(|pair| stage(&mut m, pair));
    m.generate("gen_lane", "i", lanes, |m, i| {
        let [activations, own] =
            [("activations", 9), ("lane_weights", 8)].map(|(name, bits)| m.signal(name, multipliers * bits));
        m.generate("gen_multiplier", "j", multipliers, |m, j| {
            let tap = tap_bytes.part(j * lanes + i, 8).signed().resize(9).unsigned();
            m.comment("A multiplier that has a tap has the value zero.");
            m.assign(activations.part(j, 9), values.part(j, 9) | (tap & is_tap.bit(j).repeat(9)));
            m.assign(own.part(j, 8), weights.part(j * lanes + i, 8));
        });
        let sum = m.signal("sum", sum_bits(t));
        let operands = [("activations", activations), ("weights", own)]
            .map(|(name, value)| (name, m.capture(name, advance, value)));
        m.instance(&dot_product(t), "u_dot_product").ports(&operands).port("sum", sum).done();
        let sum = m.capture("sum", advance, sum);
        m.assign(sums.part(i, sum_bits(t)), sum);
    });
    m.assign(valid_e.d, advance.mux(valid_d.q, valid_e.q));
    let done_e = m.capture("done_e", advance, done_d);
    m.assign(valid_f.d, advance.mux(valid_e.q, valid_f.q));
    let done_f = m.capture("done_f", advance, done_e);
    m.assign(valid, valid_f.q);
    m.assign(done, valid_f.q & done_f);
    m.unused_rest("bits", (beat, job, sync.spare, weights));
    m
}
