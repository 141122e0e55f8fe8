//! What the parts of the requantisers pass to each other.

use pecring_spec::requant::*;
use pecring_sv::*;

use crate::Types;

pub fn pass_bits(t: &Types) -> Dim {
    t.size("PassBits", index_bits(Combine::FloatSubtract.passes()), "A pass of an element-wise operator.")
}

pub fn scaler_stages(t: &Types) -> Dim {
    t.size("ScalerStages", 4, "Also the cycles between a square's two entries into the scaler.")
}

pub fn output_bits(t: &Types) -> Dim {
    t.size("OutputBits", OUTPUT_BITS, "A requantised value.")
}

pub fn centred_bits(t: &Types) -> Dim {
    t.size("CentredBits", CENTRED_BITS, "A requantised value less its zero point.")
}

pub fn float_bits(t: &Types) -> Dim {
    t.size("FloatBits", FLOAT_BITS, "Significant bits of a float32.")
}

pub fn multiplier_bits(t: &Types) -> Dim {
    t.size("MultiplierBits", MULTIPLIER_BITS, "A scale's multiplier.")
}

pub fn exponent_bits(t: &Types) -> Dim {
    t.size("ExponentBits", EXPONENT_BITS, "A scale's exponent.")
}

pub fn sum_bits(t: &Types) -> Dim {
    t.size("SumBits", SUM_BITS, "A sum of products.")
}

pub fn term_shift_bits(t: &Types) -> Dim {
    t.size("TermShiftBits", TERM_SHIFT_BITS, "How far an input of an addition is shifted.")
}

pub fn term_point(t: &Types) -> Dim {
    t.size("TermPoint", TERM_POINT, "Bits after the point of such an input's scale.")
}

pub fn float_sum_bits(t: &Types) -> Dim {
    let bits = term_point(t) + centred_bits(t) + (FLOAT_SUM_BITS - TERM_POINT - CENTRED_BITS);
    t.size("FloatSumBits", bits, "The fixed point in which the combiner adds.")
}

/// Only float sums need more than a sum's bits.
pub fn total_bits(t: &Types) -> Dim {
    let bits = if t.onnx_rounding { float_sum_bits(t) } else { sum_bits(t) };
    t.size("TotalBits", bits, "What a requantiser scales.")
}

pub fn product_bits(t: &Types) -> Dim {
    t.size("ScaledBits", sum_bits(t) + multiplier_bits(t), "A sum times its multiplier.")
}

pub fn is_float(t: &Types, rounding: Expr) -> Expr {
    any_of([Rounding::Float, Rounding::FloatWithZero].map(|float| rounding.eq(t.variant(float))))
}

structure! {
    /// How the requantisers turn a step's products into bytes.
    pub Ending = ending(t) {
        zero: signed(output_bits(t));
        min: signed(output_bits(t));
        max: signed(output_bits(t));
        lookup: 1;
        rounding: t.choice::<Rounding>();
        as_uint8: 1;
        tag: 1, "Comes out with the bytes.";
    }
}

structure! {
    /// What a requantiser multiplies by.
    pub Scale = scale(t) {
        multiplier: multiplier_bits(t);
        exponent: signed(exponent_bits(t));
    }
}

structure! {
    /// What the scaler does with one pass of an element-wise operator.
    pub TermUse = term_use(t) {
        accumulates: 1, "Adds it to the total of the pass before.";
        lengthens: 1, "The pass before had the low bits of the multiplier.";
        squares: 1, "Multiplies it by itself, and then scales that.";
        gives: 1, "Its product becomes a byte.";
        scale: scale(t) => Scale;
        bias: signed(sum_bits(t)), "With its exponent, the scale of the lanes that ask for it.";
        bias_exponent: signed(exponent_bits(t));
        ending: ending(t) => Ending;
    }
}

bundle! {
    /// What is in the combiner. A square counts for as long as a new step would reach the scaler before its
    /// second entry or with it.
    pub Occupancy() {
        holds_any: 1;
        holds_square: 1;
        square_collides: 1;
    }
}

bundle! {
    /// From the combiner to the scaler.
    pub Terms(t: &Types) ["term_"] {
        valid: 1;
        values: t.n.step_lanes * total_bits(t);
        by_bias: t.n.step_lanes;
        usage: term_use(t) => TermUse;
    }
}

bundle! {
    /// From the scaler to the rounder.
    pub Products(t: &Types) ["product_"] {
        valid: 1;
        values: t.n.step_lanes * product_bits(t);
        exponents: t.n.step_lanes * exponent_bits(t);
        ending: ending(t) => Ending;
    }
}

bundle! {
    /// From the rounder to the function table.
    pub Levels(t: &Types) ["level_"] {
        valid: 1;
        values: t.n.step_lanes * output_bits(t);
        lookup: 1;
        tag: 1;
    }
}

/// `<name>_1_q` and so on: the value as it stands in each of `N` stages, which `fills` enables.
pub fn delayed<W: Wire, const N: usize>(m: &mut Module, name: &str, fills: &[Expr], mut value: W) -> [W; N] {
    std::array::from_fn(|stage| {
        value = m.capture(&format!("{name}_{}", stage + 1), fills[stage], value);
        value
    })
}

/// Whether each stage takes a value in this cycle, given what `enters` and its [`flags`]. A stage that takes none
/// holds its last, so that its clock can stop and the logic after it is still.
pub fn filling<const N: usize>(enters: Expr, flags: Expr) -> [Expr; N] {
    std::array::from_fn(|stage| if stage == 0 { enters } else { flags.bit(stage as u32 - 1) })
}

/// `<name>_q`, with a bit for each stage, in which `enters` moves up.
pub fn flags(m: &mut Module, name: &str, stages: Dim, enters: Expr) -> Expr {
    let flags = m.reg(name, stages, 0);
    m.assign(flags.d, cat([flags.q.bits(0, stages - 1), enters]));
    flags.q
}
