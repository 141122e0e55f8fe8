//! The aggregator.

use pecring_sv::*;

use super::records::{sum_bits, total_bits};
use crate::Types;

pub fn aggregator(t: &Types) -> Module {
    let mut m = Module::new(
        "aggregator",
        "Holds each lane's running total of what the PECs send, and offers it the cycle after all are done \
         with a sum's last task. The PECs hold their outputs while the totals wait.",
    );
    let (pecs, lanes, width, total_bits) = (t.n.pecs, t.n.lanes, sum_bits(t), total_bits(t));
    let valid = m.input("valid", pecs);
    let done = m.input("done", pecs);
    let products = m.input("products", pecs * lanes * width);
    m.port_group("The task completes a sum; it keeps the largest byte in place of adding");
    let [last, largest] = ["last", "largest"].map(|name| m.input(name, 1));
    let sums = m.stream_out("sums", lanes * total_bits);

    let complete = m.reg("complete", 1, 0);
    let fresh = m.reg("fresh", 1, 1);
    let take = m.wire("take", valid.all() & (!complete.q | sums.ready));
    let finish = m.wire("finish", take & done.all() & last);
    m.assign(complete.d, finish | (complete.q & !sums.ready));
    m.assign(fresh.d, take.mux(finish, fresh.q));
    m.assign(sums.valid, complete.q);
    m.cover("total_runs_over_several_cycles", finish & !fresh.q);
    m.assert("pecs_are_in_step", (valid.all() | !valid.any()) & (done.all() | !done.any()));

    let wide = m.local("ChainSumBits", width + pecs.clog2());
    let with_taps = (t.window_taps() * t.lanes_per_multiplier()).div_ceil(t.multipliers_per_pec);
    m.generate("gen_lane", "i", lanes, |m, i| {
        let part = |pec: u32| products.part(lanes * pec + i, width);
        let total = m.signal("total_q", signed(total_bits));
        let sum = m.wire("sum", sum_of((0..pecs.value()).map(|pec| part(pec).signed().resize(wide))));
        m.comment("For a maximum, one of the PECs that take taps sends a byte and the others zero.");
        let candidate = m.wire("candidate", any_of((0..with_taps).map(|pec| part(pec).bits(0, 8))).signed());
        let counts = fresh.q | !largest | candidate.gt(total.bits(0, 8).signed());
        m.clocked(|b| {
            b.when(take & counts, |b| {
                b.set(total, (fresh.q | largest).mux(0, total) + sum.resize(total_bits))
            });
        });
        m.assign(sums.data.part(i, total_bits), total.unsigned());
    });
    m
}
