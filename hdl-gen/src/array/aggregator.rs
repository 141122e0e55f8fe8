//! The aggregator.

use pecring_spec::isa::Operands;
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
    let operands = t.has_int16().then(|| m.input("operands", t.choice::<Operands>()));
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

    let wide = m.local("ChainSumBits", width + pecs.clog2() + 8 * u32::from(t.has_int16()));
    let words = operands.map(|operands| m.wire("words", operands.eq(t.variant(Operands::Words))));
    let orders = operands.map(|operands| order_pairs(&mut m, t, operands));
    let with_taps = (t.window_taps() * t.lanes_per_multiplier()).div_ceil(t.multipliers_per_pec);
    m.generate("gen_lane", "i", lanes, |m, i| {
        let part = |pec: u32| products.part(lanes * pec + i, width);
        let total = m.signal("total_q", signed(total_bits));
        let term = |pec: u32| {
            let term = part(pec).signed().resize(wide);
            words.filter(|_| pec % 2 == 1).map_or(term, |words| words.mux(term << 8, term))
        };
        let sum = m.wire("sum", sum_of((0..pecs.value()).map(term)));
        m.comment("For a maximum, one of the PECs that take taps sends a byte and the others zero.");
        let candidate = m.wire("candidate", any_of((0..with_taps).map(|pec| part(pec).bits(0, 8))).signed());
        let mut wins = candidate.gt(total.bits(0, 8).signed());
        if let Some([above, equal, pair_wins]) = orders {
            m.assign(above.bit(i), wins);
            m.assign(equal.bit(i), candidate.eq(total.bits(0, 8).signed()));
            wins = pair_wins.bit(i);
        }
        let counts = fresh.q | !largest | wins;
        m.clocked(|b| {
            b.when(take & counts, |b| {
                b.set(total, (fresh.q | largest).mux(0, total) + sum.resize(total_bits))
            });
        });
        m.assign(sums.data.part(i, total_bits), total.unsigned());
    });
    m
}

/// For each lane: whether its candidate is above its total, whether it equals it, and whether it then replaces it.
fn order_pairs(m: &mut Module, t: &Types, operands: Expr) -> [Expr; 3] {
    let [above, equal, wins] = ["above", "equal", "wins"].map(|name| m.signal(name, t.n.lanes));
    let single = m.wire("single", operands.eq(t.variant(Operands::Bytes)));
    m.comment("The two lanes of a 16-bit value win together.");
    m.generate("gen_pair", "i", t.n.lanes / 2, |m, i| {
        let both = above.bit(i * 2 + 1) | (equal.bit(i * 2 + 1) & above.bit(i * 2));
        m.assign(wins.part(i, 2), single.mux(above.part(i, 2), both.repeat(2)));
    });
    m.unused_rest("low_equal", equal);
    [above, equal, wins]
}
