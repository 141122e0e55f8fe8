//! The first part of an element-wise operator, with a multiplier as narrow as a byte.

use pecring_spec::requant::*;
use pecring_sv::*;

use super::float::round_to_float;
use super::records::*;
use crate::Types;
use crate::types::Of;

const STAGES: u32 = 5;
const PRODUCT_BITS: u32 = CENTRED_BITS + DOUBLE_BITS;
/// Bits after the point of a product that becomes an integer.
const PRODUCT_POINT: u32 = DOUBLE_BITS - ADD_HEADROOM;
/// Zeros below a product, for its shift to move into.
const GUARD_BITS: u32 = TERM_POINT - DOUBLE_BITS;
const INTEGER_POINT: u32 = PRODUCT_POINT + GUARD_BITS;

/// What all lanes share. A number is the stage whose registers hold it.
struct Controls {
    takes: Expr,
    swaps: Expr,
    combine: Expr,
    first: Of<Term>,
    second: Of<Term>,
    combines: [Expr; 4],
    multiplier_1: Expr,
    shift_2: Expr,
    gives_2: Expr,
    constant_3: Expr,
    rounds_4: Option<Expr>,
}

pub fn combiner(t: &Types) -> Module {
    let mut m = Module::new(
        "requant_combiner",
        "Makes one number of the two bytes of an element-wise operator, in 5 stages: centre, multiply one by \
         its scale or by the other, shift, add, round. In float32 each pass gives one input's term, and \
         the scaler adds them.",
    );
    let lanes = t.n.step_lanes;
    let valid = m.input("valid", 1);
    let pass = m.input("pass", PASS_BITS);
    let [bytes, operands] = ["low_bytes", "operands"].map(|name| m.input(name, lanes * OUTPUT_BITS));
    let combine = m.input("combine", t.choice::<Combine>());
    let pair = m.input("pair", t.of::<Pair>());
    let channel = m.input("channel", t.of::<Channel>());
    let ending = m.input("ending", ending(t));
    let inside = Occupancy::output(&mut m);
    let terms = Terms::output(&mut m, t);

    m.section("What travels beside the lanes");
    let is = |of: Combine| combine.eq(t.variant(of));
    let occupied = flags(&mut m, "occupied", STAGES, valid);
    let squaring = flags(&mut m, "squaring", SCALER_STAGES, valid & is(Combine::Square));
    m.assign(inside.holds_any, occupied.any());
    m.assign(inside.holds_square, squaring.any());
    m.assign(inside.square_collides, squaring.msb());
    m.assign(terms.valid, occupied.msb());
    let last = m.wire("last_pass", is_last_pass(t, combine, pass));
    let usage = TermUse {
        accumulates: pass.any(),
        lengthens: pass.eq(Combine::FloatSubtract.passes() - 1),
        squares: is(Combine::Square),
        gives: last & !is(Combine::Square),
        scale: m.pack(
            "scale",
            scale(t),
            Scale { multiplier: channel.multiplier, exponent: channel.exponent },
        ),
        bias: channel.bias,
        bias_exponent: pair.bias_exponent,
        ending,
    };
    let usage = m.pack("usage", term_use(t), usage);
    let [_, usage_2, _, _, usage_5] = delayed(&mut m, "usage", valid, usage);
    m.assign(terms.usage, usage_5);

    let controls = controls(&mut m, t, [valid, pass, combine], pair, channel.bias, usage_2);
    m.section("Lanes");
    m.generate("gen_lane", "i", lanes, |m, i| {
        let [byte, operand] = [bytes, operands].map(|all| all.part(i, OUTPUT_BITS).signed());
        let multiplied = multiply(m, t, &controls, byte, operand);
        let (term, by_bias) = align(m, t, &controls, multiplied);
        m.assign(terms.by_bias.bit(i), by_bias);
        m.assign(terms.values.part(i, total_bits(t)), term.unsigned());
    });
    m.unused_rest("constants", (pair, controls.first, controls.second));
    m
}

fn controls(
    m: &mut Module,
    t: &Types,
    [takes, pass, combine]: [Expr; 3],
    pair: Of<Pair>,
    bias: Expr,
    usage_2: Rec<TermUse>,
) -> Controls {
    m.section("The pass's constants");
    let is = |of: Combine| combine.eq(t.variant(of));
    let later = m.wire("later_pass", pass.any());
    let first = m.wire("scaled_term", later.choose(pair.second, pair.first));
    let multiplier = m.signal("multiplier", DOUBLE_BITS);
    m.comb(&[], |b| {
        b.set(multiplier, bias.bits(0, DOUBLE_BITS));
        let passes_on = any_of([Combine::Prelu, Combine::Max, Combine::Min].map(is));
        let picks = b.when(passes_on, |b| b.set(multiplier, 1 << PRODUCT_POINT));
        if t.onnx_rounding {
            picks
                .else_when(pass.eq(Combine::FloatSubtract.passes() - 1), |b| b.set(multiplier, 0))
                .else_when(is_float_sum(t, combine), |b| {
                    b.set(multiplier, cat([first.multiplier, zeros(DOUBLE_BITS - FLOAT_BITS)]))
                });
        }
    });
    let combines = delayed(m, "combine", takes, combine);
    let [multiplier_1] = delayed(m, "multiplier", takes, multiplier);
    let [_, shift_2] = delayed(m, "shift", takes, first.shift);

    m.comment("A half makes the integer round. A negated term's ties go down, so it gets a unit less.");
    let [_, negated_2] = delayed(m, "negated", takes, first.inverted);
    let half = lit(FLOAT_SUM_BITS, 1 << (INTEGER_POINT - 1));
    let mut constant = negated_2.mux(lit(FLOAT_SUM_BITS, (1 << (INTEGER_POINT - 1)) - 1), half);
    let mut rounds_4 = None;
    if t.onnx_rounding {
        let step = CONSTANT_SHIFT_STEP.ilog2();
        let start =
            usage_2.bias.resize(FLOAT_SUM_BITS) << cat([usage_2.bias_exponent.bits(step, 2), zeros(step)]);
        let starts = combines[1].eq(t.variant(Combine::FloatAdd)) & !usage_2.accumulates;
        constant = is_float_sum(t, combines[1]).mux(starts.mux(start.unsigned(), 0), constant);
        m.comment("Of two fused multiply-adds, the second is rounded only after the scaler adds them.");
        let [_, _, _, rounds] = delayed(m, "rounds", takes, !(is(Combine::FloatAdd) & later));
        rounds_4 = Some(rounds);
    }
    Controls {
        takes,
        swaps: m.wire("swaps", pair.swapped ^ later),
        combine,
        first,
        second: m.wire("other_term", pair.second),
        combines,
        multiplier_1,
        shift_2,
        gives_2: usage_2.gives,
        constant_3: m.delay("constant_3", constant),
        rounds_4,
    }
}

fn is_float_sum(t: &Types, combine: Expr) -> Expr {
    any_of([Combine::FloatAdd, Combine::FloatSubtract].map(|float| combine.eq(t.variant(float))))
}

/// Stages 1 and 2 of a lane. Gives the product, the sign of the input that is scaled, and the other input.
fn multiply(m: &mut Module, t: &Types, shared: &Controls, byte: Expr, operand: Expr) -> [Expr; 3] {
    m.section("Stage 1: centre");
    let is = |of: Combine| shared.combine.eq(t.variant(of));
    let [byte, operand] =
        [("sum_byte", byte), ("side_byte", operand)].map(|(name, value)| m.wire(name, value));
    let picked = byte.lt(operand).eq(is(Combine::Max));
    let swapped = m.wire("swapped", (is(Combine::Max) | is(Combine::Min)).mux(picked, shared.swaps));
    let centred =
        |byte: Expr, term: Of<Term>| term.inverted.mux(!byte, byte).resize(CENTRED_BITS) + term.offset;
    let [scaled] = delayed(m, "scaled", shared.takes, centred(swapped.mux(operand, byte), shared.first));
    let [other_1, other_2] =
        delayed(m, "other", shared.takes, centred(swapped.mux(byte, operand), shared.second));

    m.section("Stage 2: multiply");
    let is = |of: Combine| shared.combines[0].eq(t.variant(of));
    let by_other = cat([other_1.unsigned(), zeros(PRODUCT_POINT)]).signed().resize(DOUBLE_BITS + 1);
    let multiplies = is(Combine::Multiply) | is(Combine::Prelu) & scaled.msb();
    let factor = m.wire("factor", multiplies.mux(by_other, cat([zeros(1), shared.multiplier_1]).signed()));
    let product = m.delay("product_2", scaled.resize(PRODUCT_BITS) * factor.resize(PRODUCT_BITS));
    [product, m.delay("negative_2", scaled.msb()), other_2]
}

/// Stages 3 to 5 of a lane. Gives the term, and whether the bias is its scale.
fn align(
    m: &mut Module,
    t: &Types,
    shared: &Controls,
    [product, negative, other]: [Expr; 3],
) -> (Expr, Expr) {
    m.section("Stage 3: shift");
    m.comment("TFLite's first rounding moves the product away from zero by half of that rounding's unit.");
    let is = |of: Combine| shared.combines[1].eq(t.variant(of));
    let away = |headroom: u32| {
        let place = DOUBLE_BITS - headroom - 1;
        cat([negative.repeat(PRODUCT_BITS - place - 1), ones(1), zeros(place)])
    };
    let nudge = is(Combine::Add).mux(away(ADD_HEADROOM), is(Combine::Square).mux(away(SQUARE_HEADROOM), 0));
    let nudged = m.wire("nudged", product.unsigned() + nudge);
    let guarded = m.wire("guarded", cat([nudged, zeros(GUARD_BITS)]).signed());
    m.comment("The last bit tells whether the shift lost any.");
    let lost = m.wire("lost", (guarded.unsigned() & !(ones(guarded.dim()) << shared.shift_2)).any());
    let shifted = m.delay("shifted_3", (guarded >> shared.shift_2) | lost.resize(guarded.dim()).signed());
    let other = m.delay("other_3", other);
    m.comment("A float difference is multiplied twice: by the low bits in the bias, and then by the rest.");
    let by_bias =
        m.delay("by_bias_3", is(Combine::Prelu) & !negative | is(Combine::FloatSubtract) & !shared.gives_2);

    m.section("Stage 4: add");
    let is = |of: Combine| shared.combines[2].eq(t.variant(of));
    let halved = |headroom: u32| other.resize(FLOAT_SUM_BITS).unsigned() << (INTEGER_POINT + headroom - 1);
    let whole =
        is(Combine::Add).mux(halved(ADD_HEADROOM), is(Combine::Square).mux(halved(SQUARE_HEADROOM), 0));
    let addend = m.wire("addend", whole | shared.constant_3);
    let sum = m.delay("sum_4", shifted.resize(FLOAT_SUM_BITS) + addend.signed());
    let by_bias = m.delay("by_bias_4", by_bias);

    m.section("Stage 5: round to an integer or a float32");
    let mut term = sum.bits(INTEGER_POINT, FLOAT_SUM_BITS - INTEGER_POINT).signed().resize(total_bits(t));
    match shared.rounds_4 {
        Some(rounds) => {
            term = is_float_sum(t, shared.combines[3]).mux(round_to_float(m, t, sum, rounds), term)
        }
        None => m.unused("fraction", [sum.bits(0, INTEGER_POINT), shared.combines[3]]),
    }
    (m.delay("term_5", term), m.delay("by_bias_5", by_bias))
}
