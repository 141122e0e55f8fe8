//! The queue of lanewise taps.

use hdl_gen::Types;
use hdl_gen::array::{task, window_queue};
use hdl_gen::cells::low;
use pecring_spec::isa::{Operator, QUEUE_DEPTH};
use pecring_sv::*;

use crate::Proof;
use crate::harness::Harness;
use crate::queue::peek;
use crate::sby::{About, Method};

pub fn taps(t: &Types) -> Proof {
    let (banks, width) = (t.window_taps(), 8 * t.lanes);
    let (bits, bank_bits, depth_bits) =
        (bits_for(QUEUE_DEPTH * banks), banks.ilog2(), index_bits(QUEUE_DEPTH));
    let mut h = Harness::new();
    let job = h.input("job", task(t));
    let unit = h.place(&window_queue(t), "queue", &[("job", job.whole)]);
    let [push, step, run, finish] = ["push", "step", "run", "finish"].map(|port| unit.get(port));

    h.section("Where the writer and the reader are");
    let lanewise = h.wire("lanewise", job.op.ne(t.variant(Operator::Convolve)));
    let [taps, spent] = [job.taps, job.spent].map(|field| field.resize(bits));
    let tail = h.tally("tail", bits, push, zeros(1));
    let (head, first) = (h.reg("head", bits, 0), h.reg("first", bits, 0));
    h.assign(head.d, head.q + (lanewise & finish).mux(spent, 0));
    h.assign(first.d, (lanewise & run).mux(finish.mux(0, first.q + banks), first.q));
    let level = h.wire("level", tail - head.q);
    let credit = h.limit_scan(unit.get("room"), push, bits);
    h.assume("stages_agree", finish.implies(run) & run.implies(step));
    let is_whole = taps.le(level) & spent.le(taps) & taps.le(t.task_taps());
    h.assume("tasks_are_whole", (lanewise & run).implies(is_whole & finish.eq((first.q + banks).ge(taps))));
    let own = [("tail_q", bits), ("head_q", bits), ("first_tap_q", job.taps.width())]
        .map(|(name, bits)| h.probe(&format!("u_queue.{name}"), bits).resize(level.width()));
    h.invariant("places", own[0].eq(tail) & own[1].eq(head.q) & own[2].eq(first.q));
    h.invariant("first", first.q.lt(t.task_taps()) & (first.q & (banks - 1)).eq(0));
    h.invariant("room", level.le((QUEUE_DEPTH - 2) * banks) & (level + credit).le((QUEUE_DEPTH - 2) * banks));

    h.section("One tap, of the solver's choice");
    let (pick, [enters, leaves]) = (h.input("pick", 1), ["enters", "leaves"].map(|name| h.signal(name, 1)));
    let present = h.flag("present", enters, leaves);
    let (number, value) = (h.capture("number", enters, tail), h.capture("value", enters, unit.get("data")));
    let ahead = h.wire("ahead", number - head.q);
    let is_due = h.wire("is_due", present & lanewise & run & ahead.lt(taps) & (ahead - first.q).lt(banks));
    let [in_b, in_c] = ["in_stage_b", "in_stage_c"].map(|name| h.reg(name, 1, 0));
    h.assign(in_b.d, step.mux(is_due, in_b.q));
    h.assign(in_c.d, step.mux(in_b.q, in_c.q));
    let in_d = h.flop("in_stage_d", in_c.q & step, 0);
    let is_needed = h.wire("is_needed", present | in_b.q | in_c.q);
    h.assign(enters, pick & push & !is_needed);
    h.assign(leaves, lanewise & finish & ahead.lt(spent));
    let address = number.bits(bank_bits, depth_bits);
    for bank in 0..banks {
        let path = format!("u_queue.gen_bank[{bank}]");
        let is_here = h.wire(&format!("is_in_bank{bank}"), (number & (banks - 1)).eq(bank));
        let stored = peek(&mut h, &format!("{path}.u_bank"), 0, address, width);
        let is_tap = h.probe(&format!("{path}.is_tap_q"), 2);
        let reads = [(0, "b", in_b), (1, "c", in_c)].map(|(index, stage, is_in)| {
            is_in.q.implies(
                is_tap.bit(index) & h.probe(&format!("{path}.address_{stage}_q"), depth_bits).eq(address),
            )
        });
        h.invariant(&format!("bank{bank}"), (is_here & is_needed).implies(stored.eq(value) & all_of(reads)));
        let given = unit.get("tap_bytes").part(bank, width);
        h.assert(&format!("bank{bank}_gives_its_tap"), (is_here & in_d).implies(given.eq(value)));
    }
    let dropped_since = h.wire("dropped_since", head.q - number - 1);
    h.invariant("tap_is_queued", present.implies(ahead.lt(level)));
    h.invariant(
        "stage_b",
        in_b.q.implies(present.mux((ahead + banks).ge(first.q), dropped_since.lt(banks) & first.q.eq(0))),
    );
    h.invariant("stage_c", in_c.q.implies(present | dropped_since.lt(2 * banks)));
    h.cover("reuses_a_tap", in_d & present & low(head.q, 1));
    h.fault("never_drops_taps", "u_queue.head_q", 0);
    h.finish(
        t,
        About {
            name: "window_queue_keeps_order",
            claim: "The window queue gives a task its oldest taps, keeps those that it reuses, and never overflows.",
            limits: "The scan stops within its slack when there is no room, and a task runs once its taps are there.",
            method: Method::Induction(2),
            quick: true,
        },
    )
}
