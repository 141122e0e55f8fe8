//! The constants that turn an int32 sum into an int8 output. `docs/requantiser.md` explains their use.
//!
//! A scale is `multiplier * 2^(exponent - 31)`.

/// Bytes that one channel's constants take in a transfer.
pub const CHANNEL_BYTES: u32 = 16;
pub const MULTIPLIER_BITS: u32 = 31;
/// Leading bits of a multiplier that `operand_multiplier` keeps.
pub const OPERAND_MULTIPLIER_BITS: u32 = 22;
/// Low bits of a multiplier that no estimate reads.
pub const REST_BITS: u32 = 7;
pub const EXPONENT_BITS: u32 = 6;
pub const MIN_EXPONENT: i32 = -31;
/// A value whose magnitude times `2^exponent` needs more integer bits than this saturates.
pub const INTEGER_BITS: u32 = 9;
/// A lane estimates a product to this many bits after the point.
pub const FRACTION_BITS: u32 = 14;
/// The most that such an estimate is off by, in units of its last place.
pub const ESTIMATE_ERROR: f64 = 3.25;
/// An estimate within `2^(DOUBT_BITS + margin)` of those units of a tie is redone exactly.
pub const DOUBT_BITS: u32 = 2;
/// The `margin` that reaches a quarter of an output step.
pub const MAX_MARGIN: u32 = FRACTION_BITS - DOUBT_BITS - 2;
/// What the terms of a sum are shifted left by before they are scaled, in double rounding.
pub const DOUBLE_TERM_SHIFT: u32 = 20;
/// The same, in float rounding.
pub const FLOAT_TERM_SHIFT: u32 = 30;
/// Fused multiply-adds take scales below two to this power, and their shifts count down from it.
pub const FUSED_EXPONENT: u32 = 12;
/// What their constant, `bias`, is shifted left by to line up with a term.
pub const FUSED_CONSTANT_SHIFT: u32 = 8;

choice! {
    /// How a product becomes an integer.
    Rounding {
        /// At bit 31 with ties up, then after the exponent's shift with ties away from zero.
        Double,
        /// Every step to float32, then to an integer, with ties to even. Two terms are rounded,
        /// subtracted and scaled once more.
        Float,
        /// As `Float`, but the zero point is added in float32. A sum is two fused multiply-adds.
        FloatWithZero,
    }
}

choice! {
    /// How a lane's operand joins its sum.
    Combine {
        /// Not at all.
        None,
        /// Each is scaled, and they are added or subtracted.
        Add,
        /// Their product is scaled.
        Multiply,
    }
}

record! {
    /// The constants of an element-wise operator. Of a sum's two terms, the early one is the operator's
    /// second input and the late one its first.
    Pair(config) {
        /// Added to the sum, in place of the bias.
        sum_offset: i32 = 9,
        /// Added to the operand.
        operand_offset: i32 = 9,
        /// The sum is the early term; else the operand is.
        swapped: bool,
        /// The early term is subtracted.
        subtract: bool,
        /// Doublings of the distance from a tie within which an estimate is not trusted.
        margin: u32 = 4,
        early_multiplier: u32 = MULTIPLIER_BITS,
        /// The early term's exponent, negated.
        early_shift: u32 = EXPONENT_BITS - 1,
        /// The late term's.
        late_shift: u32 = EXPONENT_BITS - 1,
        /// That of `bias`.
        last_shift: u32 = EXPONENT_BITS - 1,
    }
}

record! {
    /// How a layer's sums become outputs.
    Finish(config) {
        zero: i8,
        min: i8,
        max: i8,
        /// The clamped value goes through the core's function table.
        lookup: bool,
        rounding: Rounding,
        /// `FloatWithZero` sees stored values and zero points 128 higher.
        as_uint8: bool,
        combine: Combine,
        pair: Pair,
    }
}

record! {
    /// The constants of one output channel. An element-wise operator has the same in every lane.
    Channel(config) {
        /// Added to the sum. In `Add`, the last multiplier, or the constant of fused multiply-adds.
        bias: i32,
        /// In `Add` with `Float`, its low bits are a fraction that is taken off the last multiplier.
        multiplier: u32 = MULTIPLIER_BITS,
        exponent: i32 = EXPONENT_BITS,
        /// `Add` only: the operand's scale, for the estimate.
        operand_multiplier: u32 = OPERAND_MULTIPLIER_BITS,
        operand_exponent: i32 = EXPONENT_BITS,
        /// `Add` only: see `Pair`.
        late_multiplier: u32 = MULTIPLIER_BITS,
    }
}
