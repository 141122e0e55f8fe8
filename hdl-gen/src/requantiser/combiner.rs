//! The first part of an element-wise operator, with a multiplier as narrow as a byte.

use pecring_spec::requant::*;
use pecring_sv::*;

use super::float::round_to_float;
use super::records::*;
use crate::Types;
use crate::types::Of;

const STAGES: u32 = 5;

structure! {
    /// What the combiner's lanes do with one pass.
    LaneOp = lane_op(t) {
        shift: term_shift_bits(t);
        negated: 1, "The input that is scaled is subtracted.";
        multiplies: 1, "The other input is its scale.";
        slopes: 1, "So it is where the first is negative.";
        adds: 1, "It rounds twice, and adds half of the other input.";
        squares: 1, "The same, with less headroom.";
        floats: 1, "The term keeps its fraction.";
        starts: 1, "The bias is added to it.";
        rounds: 1, "It is rounded to float32.";
        by_bias: 1, "The scaler multiplies it by the bias.";
    }
}

/// The places of the bits in a lane.
#[derive(Clone, Copy)]
struct Format {
    multiplier_bits: Dim,
    product_bits: Dim,
    product_point: Dim,
    guard_bits: Dim,
    integer_point: Dim,
    sum_bits: Dim,
    /// Of `Add` and of `Square`.
    headrooms: [Dim; 2],
}

impl Format {
    fn new(m: &mut Module, t: &Types) -> Self {
        let multiplier_bits = t.size("DoubleBits", DOUBLE_BITS, "One of TFLite's multipliers.");
        let headrooms = [
            t.size("AddHeadroom", ADD_HEADROOM, "How far TFLite shifts the inputs of an addition left."),
            t.size("SquareHeadroom", SQUARE_HEADROOM, "And those of a squared difference."),
        ];
        let product_point = m.local("ProductPoint", multiplier_bits - headrooms[0]);
        let guard_bits = m.local("GuardBits", term_point(t) - multiplier_bits);
        Self {
            multiplier_bits,
            product_bits: m.local("ProductBits", centred_bits(t) + multiplier_bits),
            product_point,
            guard_bits,
            integer_point: m.local("IntegerPoint", product_point + guard_bits),
            sum_bits: float_sum_bits(t),
            headrooms,
        }
    }

    /// `of(headroom)` in the two operators that have a headroom, and else zero.
    fn by_headroom(self, op: Rec<LaneOp>, of: impl Fn(Dim) -> Expr) -> Expr {
        op.adds.mux(of(self.headrooms[0]), op.squares.mux(of(self.headrooms[1]), 0))
    }
}

/// What all lanes share. A number is the stage whose registers hold it.
struct Controls {
    format: Format,
    fills: [Expr; STAGES as usize],
    picks: Expr,
    picks_larger: Expr,
    swaps: Expr,
    /// The input that is scaled, and the other.
    terms: [Of<Term>; 2],
    multiplier_1: Expr,
    op: Rec<LaneOp>,
    ops: [Rec<LaneOp>; 4],
    constant_3: Expr,
}

pub fn combiner(t: &Types) -> Module {
    let mut m = Module::new(
        "requant_combiner",
        "Makes one number of the two bytes of an element-wise operator, in 5 stages: centre, multiply one by \
         its scale or by the other, shift, add, round. In float32 each pass gives one input's term, and \
         the scaler adds them.",
    );
    let (lanes, byte_bits) = (t.n.step_lanes, output_bits(t));
    m.port_group("A pass");
    let valid = m.input("valid", 1);
    let pass = m.input("pass", pass_bits(t));
    let last = m.input("last_pass", 1);
    let [bytes, operands] = ["low_bytes", "operands"].map(|name| m.input(name, lanes * byte_bits));
    let combine = m.input("combine", t.choice::<Combine>());
    let pair = m.input("pair", t.of::<Pair>());
    let channel = m.input("channel", t.of::<Channel>());
    let ending = m.input("ending", ending(t));
    m.port_group("What is under way");
    let inside = Occupancy::output(&mut m);
    m.port_group("To the scaler");
    let terms = Terms::output(&mut m, t);

    m.section("What the scaler will need");
    let squares = m.wire("squares", combine.eq(t.variant(Combine::Square)));
    let stages = m.local("Stages", STAGES);
    let occupied = flags(&mut m, "occupied", stages, valid);
    let fills = filling(valid, occupied);
    let squaring = flags(&mut m, "squaring", scaler_stages(t), valid & squares);
    m.assign(inside.holds_any, occupied.any());
    m.assign(inside.holds_square, squaring.any());
    m.assign(inside.square_collides, squaring.msb());
    m.assign(terms.valid, occupied.msb());
    let usage = TermUse {
        accumulates: pass.any(),
        lengthens: pass.eq(Combine::FloatSubtract.passes() - 1),
        squares,
        gives: last & !squares,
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
    let [_, usage_2, _, _, usage_5] = delayed(&mut m, "usage", &fills, usage);
    m.assign(terms.usage, usage_5);

    let controls = controls(&mut m, t, fills, combine, pair, [usage, usage_2]);
    m.section("Lanes");
    m.generate("gen_lane", "i", lanes, |m, i| {
        let [byte, operand] = [bytes, operands].map(|all| all.part(i, byte_bits).signed());
        let multiplied = multiply(m, t, &controls, byte, operand);
        let (term, by_bias) = align(m, t, &controls, multiplied);
        m.assign(terms.by_bias.bit(i), by_bias);
        m.assign(terms.values.part(i, total_bits(t)), term.unsigned());
    });
    m.unused_rest("constants", (controls.terms, controls.ops));
    m
}

fn controls(
    m: &mut Module,
    t: &Types,
    fills: [Expr; STAGES as usize],
    combine: Expr,
    pair: Of<Pair>,
    [usage, usage_2]: [Rec<TermUse>; 2],
) -> Controls {
    m.section("What the lanes share");
    let (format, later) = (Format::new(m, t), usage.accumulates);
    let is = |of: Combine| combine.eq(t.variant(of));
    let terms =
        [m.wire("scaled_term", later.choose(pair.second, pair.first)), m.wire("other_term", pair.second)];
    let picks = m.wire("picks", is(Combine::Max) | is(Combine::Min));
    m.comment("The second of two fused multiply-adds is rounded only after the scaler has added it.");
    let decoded = LaneOp {
        shift: terms[0].shift,
        negated: terms[0].inverted,
        multiplies: is(Combine::Multiply),
        slopes: is(Combine::Prelu),
        adds: is(Combine::Add),
        squares: usage.squares,
        floats: is(Combine::FloatAdd) | is(Combine::FloatSubtract),
        starts: is(Combine::FloatAdd) & !later,
        rounds: is(Combine::FloatSubtract) | !later,
        by_bias: is(Combine::FloatSubtract) & !usage.gives,
    };
    let decoded = m.pack("op", lane_op(t), decoded);
    let ops: [_; 4] = delayed(m, "op", &fills, decoded);

    let bits = format.multiplier_bits;
    let one =
        m.constant("One", bits, format.product_point.power_of_two(), "The multiplier that passes a byte on.");
    let multiplier = m.signal("multiplier", bits);
    m.comb(&[], |b| {
        b.set(multiplier, (picks | decoded.slopes).mux(one, usage.bias.bits(0, bits)));
        if t.onnx_rounding {
            b.comment("The pass that only lengthens the scaler's multiplier adds nothing.");
            let mantissa = cat([terms[0].multiplier, zeros(bits - float_bits(t))]);
            b.when(decoded.floats, |b| b.set(multiplier, usage.lengthens.mux(0, mantissa)));
        }
    });
    let [multiplier_1] = delayed(m, "multiplier", &fills, multiplier);
    let constant = constant(m, t, format, ops[1], usage_2);
    let constant_3 = m.capture("constant_3", fills[2], constant);
    let swaps = m.wire("swaps", pair.swapped ^ later);
    Controls {
        format,
        fills,
        picks,
        picks_larger: is(Combine::Max),
        swaps,
        terms,
        multiplier_1,
        op: decoded,
        ops,
        constant_3,
    }
}

/// What every lane adds to its shifted product, from what stage 2 holds.
fn constant(m: &mut Module, t: &Types, format: Format, op: Rec<LaneOp>, usage: Rec<TermUse>) -> Expr {
    let (bits, half) = (format.sum_bits, (format.integer_point - 1).power_of_two());
    let half_up = m.constant("HalfUp", bits, half, "Rounds to an integer, with ties up.");
    let half_down = m.constant("HalfDown", bits, half - 1, "With ties down, as a negated term needs.");
    let constant = m.signal("constant", bits);
    let step = m.local("ConstantShiftStep", CONSTANT_SHIFT_STEP).clog2();
    let start = usage.bias.resize(bits) << cat([usage.bias_exponent.bits(step, 2), zeros(step)]);
    m.comb(&[], |b| {
        b.set(constant, op.negated.mux(half_down, half_up));
        if t.onnx_rounding {
            b.when(op.floats, |b| b.set(constant, op.starts.mux(start.unsigned(), 0)));
        }
    });
    constant
}

/// Stages 1 and 2 of a lane. Gives the product, the sign of the input that is scaled, and the other input.
fn multiply(m: &mut Module, t: &Types, shared: &Controls, byte: Expr, operand: Expr) -> [Expr; 3] {
    m.section("Stage 1: centre");
    let [byte, operand] =
        [("sum_byte", byte), ("side_byte", operand)].map(|(name, value)| m.wire(name, value));
    let swapped = m.wire("swapped", shared.picks.mux(byte.lt(operand).eq(shared.picks_larger), shared.swaps));
    let bytes =
        [m.wire("scaled_byte", swapped.mux(operand, byte)), m.wire("other_byte", swapped.mux(byte, operand))];
    let [scaled, other] = [0, 1].map(|index| {
        let (byte, term) = (bytes[index], shared.terms[index]);
        term.inverted.mux(!byte, byte).resize(centred_bits(t)) + term.offset
    });
    let scaled = m.wire("scaled", scaled);
    let multiplies = shared.op.multiplies | shared.op.slopes & scaled.msb();
    let [multiplies] = delayed(m, "multiplies", &shared.fills, multiplies);
    let [scaled] = delayed(m, "scaled", &shared.fills, scaled);
    let [other] = delayed(m, "other", &shared.fills, other);

    m.section("Stage 2: multiply");
    let format = shared.format;
    let by_other = other.resize(format.multiplier_bits + 1) << format.product_point;
    let factor = m.wire("factor", multiplies.mux(by_other, cat([zeros(1), shared.multiplier_1]).signed()));
    let product = scaled.resize(format.product_bits) * factor.resize(format.product_bits);
    [("product_2", product), ("negative_2", scaled.msb()), ("other_2", other)]
        .map(|(name, next)| m.capture(name, shared.fills[1], next))
}

/// Stages 3 to 5 of a lane. Gives the term, and whether the bias is its scale.
fn align(
    m: &mut Module,
    t: &Types,
    shared: &Controls,
    [product, negative, other]: [Expr; 3],
) -> (Expr, Expr) {
    let (format, [_, op_2, op_3, op_4]) = (shared.format, shared.ops);
    m.section("Stage 3: shift");
    m.comment("TFLite's first rounding moves the product away from zero by half of that rounding's unit.");
    let away = |headroom: Dim| {
        cat([
            negative.repeat(centred_bits(t) + headroom),
            ones(1),
            zeros(format.multiplier_bits - headroom - 1),
        ])
    };
    let nudge = m.wire("nudge", format.by_headroom(op_2, away));
    let guarded = m.wire("guarded", cat([product.unsigned() + nudge, zeros(format.guard_bits)]).signed());
    m.comment("The last bit tells whether the shift lost any.");
    let lost = m.wire("lost", (guarded.unsigned() & !(ones(guarded.dim()) << op_2.shift)).any());
    let shifted = m.capture(
        "shifted_3",
        shared.fills[2],
        (guarded >> op_2.shift) | lost.resize(guarded.dim()).signed(),
    );
    let other = m.capture("other_3", shared.fills[2], other);
    let by_bias = m.capture("by_bias_3", shared.fills[2], op_2.by_bias | op_2.slopes & !negative);

    m.section("Stage 4: add");
    let halved = |headroom: Dim| other.resize(format.sum_bits) << (format.integer_point + headroom - 1);
    let whole = m.wire("other_halved", format.by_headroom(op_3, halved));
    let sum = m.capture(
        "sum_4",
        shared.fills[3],
        shifted.resize(format.sum_bits) + (whole | shared.constant_3.signed()),
    );
    let by_bias = m.capture("by_bias_4", shared.fills[3], by_bias);

    m.section("Stage 5: round to an integer or a float32");
    let mut term = (sum >> format.integer_point).resize(total_bits(t));
    if t.onnx_rounding {
        term = op_4.floats.mux(round_to_float(m, t, sum, op_4.rounds), term);
    }
    (m.capture("term_5", shared.fills[4], term), m.capture("by_bias_5", shared.fills[4], by_bias))
}
