//! A core's wide unit: from sums to 16-bit values, one at a time. `docs/int16.md` has the arithmetic.

mod combiner;
mod scaler;
mod sigmoid;

use pecring_spec::record::Choice;
use pecring_spec::requant::{Channel, Finish, Rounding};
use pecring_spec::wide::*;
use pecring_sv::*;

use crate::array::total_bits;
use crate::cells::low;
use crate::{Of, Types};

fn wide_bits(t: &Types) -> Dim {
    t.size("WideBits", WIDE_BITS, "A 16-bit value.")
}

fn level_bits(t: &Types) -> Dim {
    t.size("LevelBits", wide_bits(t) + 4, "A scaled sum, saturated well outside the range of any result.")
}

fn term_bits(t: &Types) -> Dim {
    t.size("WideTermBits", wide_bits(t) * 2 + 2, "The product of two 16-bit values less their zero points.")
}

/// The values of a block of paired lanes, or of a step of single ones.
pub fn result_values(t: &Types) -> Dim {
    t.size("WideResultValues", (t.lanes / 2).max(t.step_lanes()), "The 16-bit values of one result.")
}

structure! {
    /// What travels beside a value.
    pub Pass = wide_pass(t) {
        valid: 1;
        gives: 1, "It is the value's last pass.";
        ends: 1, "The value is the last of its result.";
    }
}

/// What stays the same while an instruction's values are inside.
#[derive(Clone, Copy)]
struct Settings {
    op: Expr,
    constants: Of<WideConstants>,
}

impl Settings {
    fn is(&self, t: &Types, test: impl Fn(WideOp) -> bool) -> Expr {
        any_of(WideOp::ALL.iter().filter(|&&op| test(op)).map(|&op| self.op.eq(t.variant(op))))
    }
}

/// `<name>_q` for each name: `pass` as it stands in those stages.
fn follow<const N: usize>(m: &mut Module, names: [&str; N], mut pass: Rec<Pass>) -> [Rec<Pass>; N] {
    names.map(|name| {
        pass = m.flop(&format!("{name}_pass"), pass, 0);
        pass
    })
}

pub fn wide_unit(t: &Types) -> Module {
    let mut m = Module::new(
        "wide_unit",
        "Turns steps of sums into 16-bit values, one a cycle, or one in two cycles with a long multiplier. No stage \
         stalls or keeps the layer's constants: it holds an instruction's last step until it is empty.",
    );
    let (lanes, bits) = (t.n.step_lanes, wide_bits(t));
    m.port_group("A step, whether it ends its block, and whether it ends its instruction");
    let (valid, ready) = (m.input("in_valid", 1), m.output("in_ready", 1));
    let (sums, operands) = (m.input("sums", lanes * total_bits(t)), m.input("operands", lanes * 8));
    let channels = m.input("channels", lanes * t.of::<Channel>().dim());
    let finish = m.input("finish", t.of::<Finish>());
    let [last, closes] = ["last", "closes"].map(|name| m.input(name, 1));
    m.port_group("A block of paired lanes or a step of single ones, with no back-pressure");
    let (out_valid, out) = (m.output("out_valid", 1), m.output("values", result_values(t) * bits));
    let constants = m.wire("constants", finish.pair.whole.cast(t.of::<WideConstants>()));
    let settings = Settings { op: finish.wide, constants };
    let (long, combines) = (settings.is(t, WideOp::is_long), settings.is(t, WideOp::combines));
    let [long, combines] =
        [("long_multiplier", long), ("combines", combines)].map(|(name, is)| m.wire(name, is));

    m.section("Taking a step");
    let [second, emptying] = ["second_pass", "emptying"].map(|name| m.reg(name, 1, 0));
    let [busy, takes, gives] = ["busy", "takes", "gives"].map(|name| m.signal(name, 1));
    let picked = pick(&mut m, t, [takes, gives, finish.paired], [sums, operands]);
    m.assign(takes, valid & !emptying.q);
    m.assign(gives, !long | second.q | picked.waits);
    m.assign(second.d, takes.mux(!gives, second.q));
    let step_ends = m.wire("step_ends", takes & gives & picked.is_last);
    m.assign(emptying.d, emptying.q.mux(busy, step_ends & closes));
    m.assign(ready, emptying.q.mux(!busy, step_ends & !closes));
    m.cover("holds_an_instructions_last_step", emptying.q);
    let ends = picked.is_last & (last | !finish.paired);
    let taken = m.pack("taken", wide_pass(t), Pass { valid: takes & !picked.waits, gives, ends });
    let channel =
        m.wire("channel", channels.part(picked.lane, t.of::<Channel>().dim()).cast(t.of::<Channel>()));

    m.section("Element-wise operators");
    let combined = combiner::combine(&mut m, t, settings, (taken, combines), &picked, channel);
    m.section("Scaling");
    let own = scaler::Terms {
        high: finish.paired.mux(picked.sum, 0).signed(),
        low: finish.paired.mux(picked.even_sum, picked.sum).signed().resize(term_bits(t)),
        bias: scaler::bias(t, channel, long),
    };
    let terms = scaler::Terms {
        high: combines.mux(combined.terms.high, own.high),
        low: combines.mux(combined.terms.low, own.low),
        bias: combines.mux(combined.terms.bias, own.bias),
    };
    let entering = m.wire("entering", combines.choose(combined.pass, taken));
    let twice = long & finish.rounding.eq(t.variant(Rounding::Double));
    let scaled = scaler::scale(&mut m, t, (entering, terms, channel), [long, twice], constants.zero);
    m.section("Logistic and tanh");
    let curves = m.wire("curves", settings.is(t, WideOp::is_sigmoid));
    let curved = sigmoid::sigmoid(&mut m, t, &scaled, curves, settings.is(t, |op| op == WideOp::Tanh));

    m.section("The result");
    let [least, most] = [constants.min, constants.max].map(|end| end.resize(level_bits(t)));
    let level = scaled.value;
    let clamped = level.lt(least).mux(constants.min, level.gt(most).mux(constants.max, level.resize(bits)));
    let value = m.wire("value", curves.mux(curved.value, clamped.unsigned()));
    let leaving = m.wire("leaving", curves.choose(curved.pass, scaled.pass));
    let complete = collect(&mut m, t, leaving, value, out);
    m.assign(out_valid, complete);
    m.assign(busy, combined.busy | scaled.busy | curved.busy | complete);
    m.unused_rest("fields", (finish, channel));
    m
}

/// A value on its way, and whether any stage that led to it holds one.
struct Flow {
    pass: Rec<Pass>,
    value: Expr,
    busy: Expr,
}

/// The lane in hand, which is the odd one of a pair.
struct Picked {
    lane: Expr,
    is_last: Expr,
    /// It is an even lane, which is only kept for the next step.
    waits: Expr,
    sum: Expr,
    even_sum: Expr,
    operand: Expr,
}

fn pick(m: &mut Module, t: &Types, [takes, gives, paired]: [Expr; 3], [sums, operands]: [Expr; 2]) -> Picked {
    let lanes = t.n.step_lanes;
    if t.step_lanes() == 1 {
        let odd = m.reg("odd_lane", 1, 0);
        m.assign(odd.d, (takes & gives & paired).mux(!odd.q, odd.q));
        let waits = m.wire("keeps_even_lane", paired & !odd.q);
        let even = stage!(m, "even", takes & waits; sums, operands);
        let operand = m.wire("operand", cat([operands, even.operands]));
        return Picked { lane: zeros(1), is_last: ones(1), waits, sum: sums, even_sum: even.sums, operand };
    }
    let bits = lanes.index_bits();
    let next = m.reg("next_lane", bits, 0);
    let lane = m.wire("lane", next.q | paired.resize(bits));
    let is_last = m.wire("last_lane", lane.eq(lanes - 1));
    m.assign(next.d, (takes & gives).mux(is_last.mux(0, lane + 1), next.q));
    let even = m.wire("even_lane", lane & !lit(bits, 1));
    let [sum, even_sum] =
        [("sum", lane), ("even_sum", even)].map(|(name, lane)| m.wire(name, sums.part(lane, total_bits(t))));
    let operand = m.wire("operand", cat([lane, even].map(|lane| operands.part(lane, 8))));
    Picked { lane, is_last, waits: zeros(1), sum, even_sum, operand }
}

/// Puts each value in its place, and says when the result is complete.
fn collect(m: &mut Module, t: &Types, pass: Rec<Pass>, value: Expr, out: Expr) -> Expr {
    let (count, bits) = (result_values(t), wide_bits(t));
    let arrives = m.wire("arrives", pass.valid & pass.gives);
    let places = m.local("Places", t.block_steps() * t.step_lanes());
    let place = m.reg("place", places.index_bits(), 0);
    m.assign(place.d, arrives.mux(pass.ends.mux(0, place.q + 1), place.q));
    let values = m.signal("values_q", count * bits);
    m.clocked(|b| {
        b.each("i", count, |b, i| {
            b.when(arrives & place.q.eq(i), |b| b.set(values.part(i, bits), value));
        });
    });
    m.assign(out, low(values, out.dim()));
    m.flop("complete", arrives & pass.ends, 0)
}
