//! The aggregator.

use pecring_spec::isa::Operands;
use pecring_sv::*;

use super::records::{sum_bits, total_bits};
use crate::Types;

/// What is added to the totals in one cycle.
struct Terms {
    valid: Expr,
    /// It completes the sums.
    ends: Expr,
    largest: Expr,
    operands: Option<Expr>,
    /// For each of `count` sources, `width` bits a lane. The odd ones have the high bytes of 16-bit values.
    values: Expr,
    count: u32,
    width: Dim,
}

/// Adds up the even PECs and the odd ones, in a stage of its own.
fn presum(m: &mut Module, t: &Types, terms: Terms, advance: Expr) -> Terms {
    m.comment("Stage G: so many PECs are too deep a sum for one cycle, so the even and the odd ones are added first.");
    let (lanes, width) = (t.n.lanes, m.local("HalfSumBits", terms.width + t.n.pecs.clog2() - 1));
    let halves = m.signal("halves", 2 * lanes * width);
    m.generate("gen_halves", "i", lanes, |m, i| {
        let term = |pec: u32| terms.values.part(lanes * pec + i, terms.width).signed().resize(width);
        for half in 0..2 {
            m.assign(
                halves.part(lanes * half + i, width),
                sum_of((half..terms.count).step_by(2).map(term)).unsigned(),
            );
        }
    });
    let Terms { valid, ends, largest, .. } = terms;
    let moves = m.wire("moves", advance & valid);
    let g = stage!(m, "g", moves; ends, largest, halves);
    let operands = terms.operands.map(|operands| stage!(m, "g", moves; operands).operands);
    let valid = stage!(m, "g", advance; valid).valid;
    Terms { valid, ends: g.ends, largest: g.largest, operands, values: g.halves, count: 2, width }
}

pub fn aggregator(t: &Types) -> Module {
    let mut m = Module::new(
        "aggregator",
        "Holds each lane's running total of what the PECs send, and offers it once all are done \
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
    let advance = !complete.q | sums.ready;
    let ends = done.all() & last;
    let sent =
        Terms { valid: valid.all(), ends, largest, operands, values: products, count: pecs.value(), width };
    let terms = if t.presum_cycles() > 0 { presum(&mut m, t, sent, advance) } else { sent };
    let Terms { largest, operands, .. } = terms;
    let take = m.wire("take", terms.valid & advance);
    let finish = m.wire("finish", take & terms.ends);
    m.assign(complete.d, finish | (complete.q & !sums.ready));
    m.assign(fresh.d, take.mux(finish, fresh.q));
    m.assign(sums.valid, complete.q);
    m.cover("total_runs_over_several_cycles", finish & !fresh.q);
    m.assert("pecs_are_in_step", (valid.all() | !valid.any()) & (done.all() | !done.any()));

    let wide = m.local("ChainSumBits", width + pecs.clog2() + 8 * u32::from(t.has_int16()));
    let words = operands.map(|operands| m.wire("words", operands.eq(t.variant(Operands::Words))));
    let orders = operands.map(|operands| order_pairs(&mut m, t, operands));
    let with_taps =
        (t.window_taps() * t.lanes_per_multiplier()).div_ceil(t.multipliers_per_pec).min(terms.count);
    m.generate("gen_lane", "i", lanes, |m, i| {
        let part = |pec: u32| terms.values.part(lanes * pec + i, terms.width);
        let total = m.signal("total_q", signed(total_bits));
        let term = |pec: u32| {
            let term = part(pec).signed().resize(wide);
            words.filter(|_| pec % 2 == 1).map_or(term, |words| words.mux(term << 8, term))
        };
        let sum = m.wire("sum", sum_of((0..terms.count).map(term)));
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
