//! The queue of lanewise taps.

use hdl_gen::Types;
use hdl_gen::array::{task, window_queue};
use hdl_gen::cells::low;
use pecring_spec::isa::Operator;
use pecring_sv::*;

use crate::Proof;
use crate::harness::Harness;
use crate::queue::peek;
use crate::sby::{About, Method};

/// The stages that follow A, up to the one that reads a tap.
const STAGES: [&str; 3] = ["b", "c", "d"];

pub fn taps(t: &Types) -> Proof {
    let (banks, entries, width) = (t.window_taps(), t.window_entries, 8 * t.lanes);
    let (bits, bank_bits, depth_bits) = (bits_for(entries), banks.ilog2(), index_bits(entries / banks));
    let mut h = Harness::new();
    let work = h.input("work", task(t));
    let unit = h.place(&window_queue(t), "queue", &[("work", work.whole)]);
    let [push, step, run, finish] = ["push", "step", "run", "finish"].map(|port| unit.get(port));

    h.section("Where the writer and the reader are");
    let lanewise = h.wire("lanewise", work.op.ne(t.variant(Operator::Convolve)));
    let [taps, spent] = [work.taps, work.spent].map(|field| field.resize(bits));
    let tail = h.tally("tail", bits, push, zeros(1));
    let (head, first) = (h.reg("head", bits, 0), h.reg("first", bits, 0));
    h.assign(head.d, head.q + (lanewise & finish).mux(spent, 0));
    h.assign(first.d, (lanewise & run).mux(finish.mux(0, first.q + banks), first.q));
    let level = h.wire("level", tail - head.q);
    let credit = h.limit_scan(unit.get("room"), push, bits);
    if t.runs_two_of_four() {
        h.assume("holds_no_indices", !unit.get("index_write").any());
    }
    h.assume("stages_agree", finish.implies(run) & run.implies(step));
    let is_whole = taps.le(level) & spent.le(taps) & taps.le(t.task_taps());
    h.assume("tasks_are_whole", (lanewise & run).implies(is_whole & finish.eq((first.q + banks).ge(taps))));
    let own = [("tail_q", bits), ("head_q", bits), ("first_tap_q", work.taps.width())]
        .map(|(name, bits)| h.probe(&format!("u_queue.{name}"), bits).resize(level.width()));
    h.invariant("places", own[0].eq(tail) & own[1].eq(head.q) & own[2].eq(first.q));
    h.invariant("first", first.q.lt(t.task_taps()) & (first.q & (banks - 1)).eq(0));
    let heads = STAGES.map(|stage| h.probe(&format!("u_queue.head_{stage}_q"), bits));
    let held = heads.map(|head| tail - head);
    h.invariant("heads_follow", level.le(held[0]) & held[0].le(held[1]) & held[1].le(held[2]));
    h.invariant("room", held[2].le(entries) & (held[2] + credit).le(entries));

    h.section("One tap, of the solver's choice");
    let (pick, [enters, leaves]) = (h.input("pick", 1), ["enters", "leaves"].map(|name| h.signal(name, 1)));
    let present = h.flag("present", enters, leaves);
    let (number, value) = (h.capture("number", enters, tail), h.capture("value", enters, unit.get("data")));
    let ahead = h.wire("ahead", number - head.q);
    let mut earlier =
        h.wire("is_due", present & lanewise & run & ahead.lt(taps) & (ahead - first.q).lt(banks));
    let is_in = STAGES.map(|stage| {
        let is_in = h.reg(&format!("in_stage_{stage}"), 1, 0);
        h.assign(is_in.d, step.mux(earlier, is_in.q));
        earlier = is_in.q;
        earlier
    });
    let is_needed = h.wire("is_needed", present | any_of(is_in));
    h.assign(enters, pick & push & !is_needed);
    h.assign(leaves, lanewise & finish & ahead.lt(spent));
    let address = number.bits(bank_bits, depth_bits);
    for bank in 0..banks {
        let path = format!("u_queue.gen_bank[{bank}]");
        let is_here = h.wire(&format!("is_in_bank{bank}"), (number & (banks - 1)).eq(bank));
        let stored = peek(&mut h, &format!("{path}.u_bank"), 0, address, width);
        let addresses = STAGES.map(|stage| h.probe(&format!("{path}.address_{stage}_q"), depth_bits));
        let reads =
            all_of(is_in.into_iter().zip(addresses).map(|(is_in, own)| is_in.implies(own.eq(address))));
        let valid = [0, 1].map(|at| is_in[at].implies(h.probe(&format!("{path}.valid_{}_q", STAGES[at]), 1)));
        h.invariant(
            &format!("bank{bank}"),
            (is_here & is_needed).implies(stored.eq(value) & reads & all_of(valid)),
        );
        let given = unit.get("tap_bytes").part(bank, width);
        h.assert(&format!("bank{bank}_gives_its_tap"), (is_here & is_in[2]).implies(given.eq(value)));
    }
    h.invariant("tap_is_queued", present.implies(ahead.lt(level)));
    for (at, stage) in STAGES.into_iter().enumerate() {
        h.invariant(&format!("stage_{stage}"), is_in[at].implies((number - heads[at]).lt(held[at])));
    }
    h.cover("reuses_a_tap", is_in[2] & present & low(head.q, 1));
    h.fault("never_drops_taps", "u_queue.head_q", 0);
    h.finish(
        t,
        About {
            name: "window_queue_keeps_order",
            claim: "The window queue gives a task its oldest taps, keeps those that it reuses, and never overflows.",
            limits: "The scan stops within its slack when there is no room, and a task runs once its taps are there. \
                     It holds no 2:4 indices.",
            method: Method::Induction(2),
            quick: true,
        },
    )
}
