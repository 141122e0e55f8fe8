//! The constants that turn an int32 sum into an int8 output. `docs/requantiser.md` explains their use.
//!
//! A scale is `multiplier * 2^(exponent - MULTIPLIER_BITS)`.

use crate::wide::WideOp;

/// Bytes that one channel's constants take in a transfer.
pub const CHANNEL_BYTES: u32 = 16;
pub const SUM_BITS: u32 = 32;
pub const OUTPUT_BITS: u32 = 8;
/// Bits of a byte less a zero point. A scaled value that needs more saturates.
pub const CENTRED_BITS: u32 = OUTPUT_BITS + 1;
/// Significant bits of one of TFLite's multipliers.
pub const DOUBLE_BITS: u32 = 31;
/// Significant bits of a float32.
pub const FLOAT_BITS: u32 = 24;
/// More than TFLite's, so that nearly every float64 scale has a multiplier that gives the same outputs.
pub const MULTIPLIER_BITS: u32 = 34;
pub const EXPONENT_BITS: u32 = 6;
/// What a narrow channel has left for its bias.
pub const NARROW_BIAS_BITS: u32 = 8 * CHANNEL_BYTES / 2 - MULTIPLIER_BITS - EXPONENT_BITS;
pub const MIN_EXPONENT: i32 = -31;
/// The largest exponent in float rounding, where the hardware may add to it.
pub const MAX_FLOAT_EXPONENT: i32 = 17;
pub const SUM_SHIFT_BITS: u32 = 4;

/// Steps that may be between their two ways through the requantisers: as many as the first way holds.
pub const FUSED_STEPS: u32 = Combine::None.latency() + 1;

/// Bits of the shift of a [`Term`].
pub const TERM_SHIFT_BITS: u32 = 5;
/// Bits after the point of a term's scale, before its shift.
pub const TERM_POINT: u32 = 34;
/// Bits of the fixed point in which the terms of a float32 sum are added.
pub const FLOAT_SUM_BITS: u32 = TERM_POINT + CENTRED_BITS + 2;
/// What TFLite shifts the inputs of `Add` left by before it scales them.
pub const ADD_HEADROOM: u32 = 20;
/// The same for `SquaredDifference`.
pub const SQUARE_HEADROOM: u32 = 7;
/// `FloatAdd` shifts its constant by this, twice this or not at all.
pub const CONSTANT_SHIFT_STEP: u32 = 8;

choice! {
    /// How a product becomes an integer.
    Rounding {
        /// At bit 31 with ties up, then after the exponent's shift with ties away from zero.
        Double,
        /// Once, with ties away from zero.
        Single,
        /// The value and the product to float32, then to an integer, all with ties to even.
        Float,
        /// As `Float`, but the zero point is added in float32 first.
        FloatWithZero,
    }
}

choice! {
    /// What is scaled: the sum, or a function of two bytes. Those are the sum's low byte and the side operand.
    Combine {
        /// The sum plus the bias.
        None,
        /// The product of the two.
        Multiply,
        /// That product if the first is negative. Else the first alone, with `bias` and `bias_exponent` as
        /// its scale.
        Prelu,
        /// The larger one.
        Max,
        /// The smaller one.
        Min,
        /// TFLite's sum. The first is scaled by `bias` and its shift, and the second by a half.
        Add,
        /// The square of such a sum, made with less headroom.
        Square,
        /// `fma(second, fma(first, bias))` in float32, each with its own scale.
        FloatAdd,
        /// The float32 sum of two float32 products. `bias` holds 32 more bits of the multiplier.
        FloatSubtract,
    }
}

record! {
    /// One input of an element-wise operator.
    Term(config) {
        /// The byte is inverted, so that the offset can complete its negation.
        inverted: bool,
        /// Added to the byte.
        offset: i32 = CENTRED_BITS,
        /// The mantissa of its scale, in float32.
        multiplier: u32 = FLOAT_BITS,
        /// How far its product is shifted right.
        shift: u32 = TERM_SHIFT_BITS,
    }
}

record! {
    /// The constants of an element-wise operator.
    Pair(config) {
        /// The first input is the side operand; else the second is.
        swapped: bool,
        first: Term,
        second: Term,
        /// The exponent of `bias`, as the constant of `FloatAdd` or the multiplier of `Prelu`.
        bias_exponent: i32 = EXPONENT_BITS,
    }
}

record! {
    /// How a sum becomes the byte that an element-wise operator takes in its place. It needs `fused_elementwise`.
    Fused(config) {
        present: bool,
        /// These five are the byte's, and those of the `Finish` are the operator's.
        zero: i8,
        min: i8,
        max: i8,
        lookup: bool,
        rounding: Rounding,
        /// The operator's constants, since the channel buffer has those of the sums.
        channel: Channel,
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
        /// `FloatWithZero` sees the zero point 128 higher.
        as_uint8: bool,
        /// How far the sum is shifted left before the bias is added. Only with `onnx_rounding`.
        sum_shift: u32 = SUM_SHIFT_BITS,
        combine: Combine,
        /// With `wide`, these bits hold a `WideConstants`.
        pair: Pair,
        /// What the wide unit does in the requantisers' place. Of the fields above it takes only `rounding`.
        wide: WideOp,
        /// Two lanes make one value, in which the odd lane's sum counts 256 times. Else each lane gives two bytes.
        paired: bool,
        fused: Fused,
    }
}

record! {
    /// The constants of one output channel. An element-wise operator takes those of its first lane.
    Channel(config) {
        /// Added to the sum. `Combine` gives its other uses.
        bias: i32,
        multiplier: u64 = MULTIPLIER_BITS,
        exponent: i32 = EXPONENT_BITS,
    }
}

record! {
    /// A `Channel` in half of `CHANNEL_BYTES`.
    NarrowChannel(config) {
        bias: i32 = NARROW_BIAS_BITS,
        multiplier: u64 = MULTIPLIER_BITS,
        exponent: i32 = EXPONENT_BITS,
    }
}

impl Channel {
    /// The same constants, if the bias is small enough.
    pub fn narrowed(self) -> Option<NarrowChannel> {
        let Self { bias, multiplier, exponent } = self;
        matches!(bias >> (NARROW_BIAS_BITS - 1), 0 | -1).then_some(NarrowChannel {
            bias,
            multiplier,
            exponent,
        })
    }
}

impl Combine {
    /// Cycles from one fused step to the next, on average. The two ways take turns, and before the next sums
    /// enter, the combiner has to empty.
    pub fn fused_step_cycles(self) -> f32 {
        let emptying = self.latency() - Self::None.latency();
        (1 + self.step_cycles()) as f32 + emptying as f32 / FUSED_STEPS as f32
    }

    /// Cycles for which a step holds the requantisers' input.
    pub const fn passes(self) -> u32 {
        match self {
            Self::FloatAdd => 2,
            Self::FloatSubtract => 3,
            _ => 1,
        }
    }

    /// Cycles from one step to the next, on average. A square goes through the multiplier twice.
    pub const fn step_cycles(self) -> u32 {
        if matches!(self, Self::Square) { 2 } else { self.passes() }
    }

    /// Cycles from the one in which a step is taken to the one in which its bytes leave.
    pub const fn latency(self) -> u32 {
        match self {
            Self::None => 7,
            Self::Square => 16,
            _ => 12,
        }
    }
}
