//! The wide multiplier, and what each rounding needs done before it.

use pecring_spec::requant::*;
use pecring_sv::*;

use super::float::round_to_float;
use super::records::*;
use crate::Types;
use crate::types::Of;

/// What all lanes share. A number is the stage whose registers hold it.
struct Controls {
    /// The multiplier is used in two halves, each of which fits an FPGA's DSP block with a sign.
    low_bits: Dim,
    /// Of a term that is squared.
    difference_bits: Dim,
    float_slack: Dim,
    takes_sums: Expr,
    loops: Expr,
    fills: [Expr; 4],
    accumulates: Expr,
    sum_shift: Expr,
    scale: Rec<Scale>,
    bias_scale: Rec<Scale>,
    squares_1: Expr,
    floats_1: Option<Expr>,
    twice_1: Expr,
    twice_3: Expr,
    once_3: Expr,
    lengthens_3: Expr,
}

pub fn scaler(t: &Types) -> Module {
    let mut m = Module::new(
        "requant_scaler",
        "Multiplies sums, or the combiner's terms, by their scales, in 4 stages: add, fit to 32 bits, multiply \
         by each half of the multiplier, add those. A term that is squared goes round a second time. At most \
         one of the three may enter in a cycle.",
    );
    let (lanes, channel) = (t.n.step_lanes, t.of::<Channel>());
    m.port_group("Sums");
    let valid = m.input("valid", 1);
    let sums = m.input("sums", lanes * sum_bits(t));
    let sum_shift = m.input("sum_shift", t.size("SumShiftBits", SUM_SHIFT_BITS, ""));
    let channels = m.input("channels", lanes * channel.dim());
    let ending = m.input("ending", ending(t));
    m.port_group("Terms, and whether a square has yet to go round");
    let terms = Terms::input(&mut m, t);
    let looping = m.output("looping", 1);
    m.port_group("To the rounder");
    let products = Products::output(&mut m, t);

    m.section("What travels beside the lanes");
    let usage = terms.usage;
    let squaring = flags(&mut m, "squaring", scaler_stages(t), terms.valid & usage.squares);
    let loops = m.wire("loops", squaring.msb());
    let takes = m.wire("takes", valid | terms.valid | loops);
    m.assert("one_enters", !(valid & terms.valid) & loops.implies(!valid & !terms.valid));
    let fills = filling(takes, flags(&mut m, "occupied", scaler_stages(t) - 1, takes));
    let giving = flags(&mut m, "giving", scaler_stages(t), valid | terms.valid & usage.gives | loops);
    let lengthening = flags(&mut m, "lengthening", scaler_stages(t) - 1, terms.valid & usage.lengthens);
    let entering = m.wire("entering", valid.choose(ending, loops.choose(products.ending, usage.ending)));
    let [ending_1, _, ending_3, ending_4] = delayed(&mut m, "ending", &fills, entering);
    let squares: [_; 4] = filling(terms.valid & usage.squares, squaring);
    let [_, _, _, scale_4] = delayed(&mut m, "square_scale", &squares, usage.scale);
    m.assign(looping, squaring.any());
    m.assign(products.valid, giving.msb());
    m.assign(products.ending, ending_4);
    let rounds = |ending: Rec<Ending>, rounding| ending.rounding.eq(t.variant(rounding));
    let multiplier = cat([usage.bias.unsigned(), zeros(multiplier_bits(t) - sum_bits(t))]);
    let controls = Controls {
        low_bits: m.local("LowBits", multiplier_bits(t) / 2),
        difference_bits: m.local("DifferenceBits", centred_bits(t) + SQUARE_HEADROOM),
        float_slack: t.size(
            "FloatSlack",
            sum_bits(t) - 1 - float_bits(t),
            "How far a float32 can move within a sum.",
        ),
        takes_sums: valid,
        loops,
        fills,
        accumulates: usage.accumulates,
        sum_shift,
        scale: m.wire("term_scale", loops.choose(scale_4, usage.scale)),
        bias_scale: m.pack("bias_scale", scale(t), Scale { multiplier, exponent: usage.bias_exponent }),
        squares_1: squaring.bit(0),
        floats_1: t.onnx_rounding.then(|| m.wire("floats_1", is_float(t, ending_1.rounding))),
        twice_1: m.wire("rounds_twice_1", rounds(ending_1, Rounding::Double) & !squaring.bit(0)),
        twice_3: m.wire("rounds_twice_3", rounds(ending_3, Rounding::Double) & !squaring.bit(2)),
        once_3: m.wire("rounds_once_3", rounds(ending_3, Rounding::Single)),
        lengthens_3: lengthening.msb(),
    };

    m.section("Lanes");
    m.generate("gen_lane", "i", lanes, |m, i| {
        let channel = m.unpack("channel", channel, channels, i);
        let by_bias = terms.valid & terms.by_bias.bit(i);
        let inputs = [sums.part(i, sum_bits(t)), terms.values.part(i, total_bits(t)), by_bias];
        let product = m.reg_no_reset("product_4", signed(product_bits(t)));
        let (total, scale) = add(m, t, &controls, inputs, channel, product.q);
        let fitted = fit(m, t, &controls, total, scale);
        let exponent = multiply(m, t, &controls, fitted, product);
        m.assign(products.values.part(i, product_bits(t)), product.q.unsigned());
        m.assign(products.exponents.part(i, exponent_bits(t)), exponent.unsigned());
    });
    m.unused_rest("float_controls", (sum_shift, usage, lengthening));
    m
}

/// Stage 1 of a lane. Gives the total and its scale.
fn add(
    m: &mut Module,
    t: &Types,
    shared: &Controls,
    [sum, term, by_bias]: [Expr; 3],
    channel: Of<Channel>,
    product: Expr,
) -> (Expr, Rec<Scale>) {
    m.section("Stage 1: add");
    m.comment("A sum wraps, as the runtimes' do.");
    let total = m.reg_no_reset("total_1", signed(total_bits(t)));
    let (mut sum, mut term) = (sum.signed(), term.signed());
    if t.onnx_rounding {
        sum = sum << shared.sum_shift;
        term = term + shared.accumulates.mux(total.q, 0);
    }
    let biased = m.wire("biased", sum + channel.bias);
    m.comb(&[total], |b| {
        b.when(shared.takes_sums, |b| b.set(total.d, biased.resize(total_bits(t))))
            .else_when(shared.loops, |b| b.set(total.d, product.resize(total_bits(t))))
            .else_when(shared.fills[0], |b| b.set(total.d, term));
    });
    let own =
        m.pack("own_scale", scale(t), Scale { multiplier: channel.multiplier, exponent: channel.exponent });
    let scale = shared.takes_sums.choose(own, by_bias.choose(shared.bias_scale, shared.scale));
    (total.q, m.capture("scale_1", shared.fills[0], scale))
}

/// Stage 2 of a lane. Gives the value, the signed multiplier and the exponent.
fn fit(m: &mut Module, t: &Types, shared: &Controls, total: Expr, scale: Rec<Scale>) -> [Expr; 3] {
    m.section("Stage 2: fit to 32 bits");
    m.comment("For a positive exponent TFLite shifts the value left in 32 bits, which loses those that do not stay.");
    let sum = m.wire("integer_total", total.bits(0, sum_bits(t)));
    let left = (shared.twice_1 & !scale.exponent.msb()).mux(scale.exponent.bits(0, exponent_bits(t) - 1), 0);
    let left = m.wire("left_shift", left);
    let stays = m.wire("stays", ones(sum_bits(t)) >> left);
    let value = m.signal("value", sum_bits(t));
    let exponent = m.signal("exponent", signed(exponent_bits(t)));
    let float = shared.floats_1.map(|floats| {
        m.comment("A float32 drops as many of its low zeros as make it fit, in steps of FloatSlack.");
        let magnitude = m.wire("magnitude", total.unsigned() ^ total.msb().repeat(total_bits(t)));
        (floats, round_to_float(m, t, total, lit(1, 1)), magnitude)
    });
    m.comb(&[], |b| {
        b.set(value, sum & stays | sum.bit(!left).repeat(sum_bits(t)) & !stays);
        b.set(exponent, scale.exponent);
        let Some((floats, rounded, magnitude)) = float else { return };
        b.when(floats, |b| {
            b.set(value, rounded.bits(0, sum_bits(t)));
            for zeros in [shared.float_slack, shared.float_slack * 2] {
                b.when((magnitude >> (float_bits(t) - 1 + zeros)).any(), |b| {
                    b.set(value, (rounded >> zeros).resize(sum_bits(t)).unsigned());
                    b.set(exponent, scale.exponent + zeros);
                });
            }
        });
    });
    let difference = total.bits(0, shared.difference_bits).signed().resize(multiplier_bits(t) + 1).unsigned();
    let multiplier = shared.squares_1.mux(difference, cat([zeros(1), scale.multiplier]));
    [("value_2", value.signed()), ("multiplier_2", multiplier), ("exponent_2", exponent)]
        .map(|(name, next)| m.capture(name, shared.fills[1], next))
}

/// Stages 3 and 4 of a lane. Drives the product, and gives its exponent.
fn multiply(m: &mut Module, t: &Types, shared: &Controls, fitted: [Expr; 3], product: Reg) -> Expr {
    m.section("Stage 3: multiply by each half");
    let ([value, multiplier, exponent], bits) = (fitted, product_bits(t));
    let times =
        |half: Expr| value.resize(bits - shared.low_bits) * half.signed().resize(bits - shared.low_bits);
    let low =
        m.capture("low_3", shared.fills[2], times(cat([zeros(1), multiplier.bits(0, shared.low_bits)])));
    let high = m.capture(
        "high_3",
        shared.fills[2],
        times(multiplier.bits(shared.low_bits, multiplier_bits(t) + 1 - shared.low_bits)),
    );
    let negative = m.capture("negative_3", shared.fills[2], value.msb());
    let exponent = m.capture("exponent_3", shared.fills[2], exponent);

    m.section("Stage 4: add the halves");
    m.comment("The nudge lets the rounder take every tie up. TFLite's first rounding moves the product away from zero by \
         half of that rounding's unit.");
    let nudge = m.signal("nudge", bits);
    let away = cat([negative.repeat(sum_bits(t)), ones(1), zeros(multiplier_bits(t) - 1)]);
    m.comb(&[], |b| {
        b.set(nudge, (shared.once_3 & negative).repeat(bits));
        b.when(shared.twice_3 & exponent.msb(), |b| b.set(nudge, away));
        if t.onnx_rounding {
            b.when(shared.lengthens_3, |b| b.set(nudge, (product.q >> multiplier_bits(t)).unsigned()));
        }
    });
    let whole = cat([high.unsigned(), zeros(shared.low_bits)]) + low.resize(bits).unsigned() + nudge;
    m.assign(product.d, shared.fills[3].mux(whole.signed(), product.q));
    m.capture("exponent_4", shared.fills[3], exponent)
}
