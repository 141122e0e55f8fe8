//! From a product to a clamped byte.

use pecring_spec::requant::*;
use pecring_sv::*;

use super::float::{filled_down, highest};
use super::records::*;
use crate::Types;

const STAGES: u32 = 2;
/// Bits after the point of a product with the largest exponent.
const LEAST_POINT: u32 = MULTIPLIER_BITS + 1 - (1 << (EXPONENT_BITS - 1));

/// A product in output steps, as the first stage holds it.
struct Fixed {
    whole: Expr,
    half: Expr,
    negative: Expr,
    overflows: Expr,
    /// Whether the fraction is a half but for its last bits, and those bits. One more tells if any were lost.
    near_half: Option<(Expr, Expr)>,
}

pub fn rounder(t: &Types) -> Module {
    let mut m = Module::new(
        "requant_rounder",
        "Shifts products by their exponents, then rounds them, adds the zero point and clamps, in 2 stages. \
         Ties go up, but in float32 they go to even, and so does what float32 would round onto one.",
    );
    let products = Products::input(&mut m, t);
    let levels = Levels::output(&mut m, t);

    let occupied = flags(&mut m, "occupied", STAGES.into(), products.valid);
    let fills: [_; STAGES as usize] = filling(products.valid, occupied);
    let ending = m.capture("ending_1", fills[0], products.ending);
    m.assign(levels.valid, occupied.msb());
    for (output, name, flag) in
        [(levels.lookup, "lookup_2", ending.lookup), (levels.tag, "tag_2", ending.tag)]
    {
        let flag = m.capture(name, fills[1], flag);
        m.assign(output, flag);
    }

    m.section("Lanes");
    m.generate("gen_lane", "i", t.n.step_lanes, |m, i| {
        let product = m.wire("product", products.values.part(i, product_bits(t)));
        let exponent = m.wire("exponent", products.exponents.part(i, exponent_bits(t)));
        let fixed = shift(m, t, &fills, product, exponent);

        m.section("Stage 2: round and clamp");
        m.comment("The result is `level` or one more, so the limits need not wait for the rounding.");
        let wide = |value: Expr| value.resize(centred_bits(t) + 1);
        let level = m.wire("level", wide(fixed.whole) + wide(ending.zero));
        let low = m.wire("too_low", fixed.overflows.mux(fixed.negative, level.lt(wide(ending.min))));
        let high = m.wire("too_high", fixed.overflows | level.ge(wide(ending.max)));
        let up = fixed.near_half.map_or(fixed.half, |near| rounds_up(m, t, &fixed, near, level, ending));
        let rounded = level.resize(output_bits(t)) + up.resize(output_bits(t)).signed();
        let clamped = m.capture("clamped_2", fills[1], low.mux(ending.min, high.mux(ending.max, rounded)));
        m.assign(levels.values.part(i, output_bits(t)), clamped.unsigned());
    });
    m.unused_rest("float_controls", ending);
    m
}

/// Stage 1 of a lane.
fn shift(m: &mut Module, t: &Types, fills: &[Expr], product: Expr, exponent: Expr) -> Fixed {
    m.section("Stage 1: shift");
    m.comment("Each step shifts right or not, and keeps only the bits that later steps can reach.");
    // The finest place that float32 rounds at is that of a value just under a half.
    let point = if t.onnx_rounding { float_bits(t) + 2 } else { Dim::from(LEAST_POINT + 1) };
    let point = t.size("FractionBits", point, "Bits after the point that a requantiser rounds by.");
    let (bits, sign) = (
        t.size("FixedBits", centred_bits(t) + point, "A product in output steps."),
        m.wire("negative", product.msb()),
    );
    let differs = |value: Expr| value.ne(sign.repeat(value.dim()));
    let shift = m.wire("shift", cat([exponent.msb(), !exponent.bits(0, exponent_bits(t) - 1)]));
    let padded =
        cat([product, zeros(point - LEAST_POINT)]).signed().resize(bits + ((1 << exponent.width()) - 1));
    let mut window = m.wire("padded", padded.unsigned());
    let (mut above, mut below) = (Vec::new(), Vec::new());
    for bit in (0..exponent.width()).rev() {
        let (step, shifts) = (1 << bit, shift.bit(bit));
        let kept = if step == 1 { bits } else { bits + (step - 1) };
        above.push(!shifts & differs(window.bits(kept, step)));
        below.push(shifts & window.bits(0, step).any());
        window = m.wire(&format!("window_{step}"), shifts.mux(window.bits(step, kept), window.bits(0, kept)));
    }
    above.push(differs(window.msb()));
    let half = window.bit(point - 1);
    let near_half = t.onnx_rounding.then(|| {
        let reach =
            t.size("ReachBits", output_bits(t) + 2, "Those within which float32 can round onto a tie.");
        let between = window.bits(reach, point - 1 - reach);
        let near = m.capture("near_half_1", fills[0], between.eq((!half).repeat(between.dim())));
        (near, m.capture("last_bits_1", fills[0], cat([window.bits(0, reach), any_of(below)])))
    });
    if !t.onnx_rounding {
        m.unused("fraction", window.bits(0, point - 1));
    }
    Fixed {
        whole: m.capture("whole_1", fills[0], window.bits(point, centred_bits(t)).signed()),
        half: m.capture("half_1", fills[0], half),
        negative: m.capture("negative_1", fills[0], sign),
        overflows: m.capture("overflows_1", fills[0], any_of(above)),
        near_half,
    }
}

/// Whether the result is one more than `level`, in a build that has float32.
fn rounds_up(
    m: &mut Module,
    t: &Types,
    fixed: &Fixed,
    (near, last_bits): (Expr, Expr),
    level: Expr,
    ending: Rec<Ending>,
) -> Expr {
    let offset = m.wire("offset", cat([!fixed.half, last_bits]));
    let distance = m.wire("distance", fixed.half.mux(offset, -offset));
    m.comment(
        "Float32 rounds onto the tie what is within half of its last place. That place follows the tie's \
         leading bit, and is finer on the side of 0.5 that faces zero.",
    );
    let magnitude =
        |value: Expr, negative: Expr| value.bits(0, output_bits(t)) ^ negative.repeat(output_bits(t));
    let leading =
        cat([magnitude(fixed.whole, fixed.negative), fixed.half ^ fixed.negative, ones(1), zeros(1)]);
    let product_places = filled_down(m, "product_places", leading);
    let product_reach = m.wire("product_reach", highest(product_places));

    m.comment(
        "Adding the zero point rounds again, which reaches further if the sum is the coarser. Where it is \
         just twice as coarse, the very end of that reach has gone the other way.",
    );
    let with_zero = m.wire("with_zero", ending.rounding.eq(t.variant(Rounding::FloatWithZero)));
    let unsigned = level.bits(0, output_bits(t)) ^ (1 << (output_bits(t).value() - 1));
    let stored = ending.as_uint8.mux(unsigned, magnitude(level, level.msb()));
    let sum_places = filled_down(m, "sum_places", cat([stored, ones(1), zeros(2)]));
    let sum_reach = m.wire("sum_reach", with_zero.mux(highest(sum_places) & !product_places, 0));
    let reach = m.wire("reach", (product_reach | sum_reach).resize(distance.dim()));
    let open_ended = m.wire("open_ended", (sum_reach & product_reach << 1).any());
    let within = open_ended.mux(distance.lt(reach), distance.le(reach));
    let tie = m.wire("tie", is_float(t, ending.rounding) & near & within);
    m.wire("up", tie.mux(with_zero.mux(level.bit(0), fixed.whole.bit(0)), fixed.half))
}
