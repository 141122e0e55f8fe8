//! Real scales as the multipliers and exponents that the requantiser takes.

use pecring_spec::requant::{Channel, INTEGER_BITS, MIN_EXPONENT, MULTIPLIER_BITS};

use super::RescaleError;

/// `multiplier * 2^(exponent - 31)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scale {
    pub multiplier: u32,
    pub exponent: i32,
}

impl Scale {
    pub const ZERO: Self = Self { multiplier: 0, exponent: MIN_EXPONENT };
    pub const ONE: Self = Self { multiplier: 1 << (MULTIPLIER_BITS - 1), exponent: 1 };

    /// The nearest scale with `bits` significant bits, whatever its exponent.
    pub fn nearest(real: f64, bits: u32) -> Self {
        if !real.is_normal() {
            return Self::ZERO;
        }
        let exponent = (real.to_bits() >> 52) as i32 - 1022;
        let leading = (real * 2f64.powi(bits as i32 - exponent)).round() as u32;
        let carry = leading >> bits;
        Self { multiplier: leading >> carry << (MULTIPLIER_BITS - bits), exponent: exponent + carry as i32 }
    }

    /// Zero in place of a scale too small to move any int32 by half a step.
    pub fn flushed(self) -> Self {
        if self.exponent < MIN_EXPONENT { Self::ZERO } else { self }
    }

    /// What TFLite makes of a scale.
    pub fn double(real: f64) -> Result<Self, RescaleError> {
        let scale = Self::nearest(real, MULTIPLIER_BITS).flushed();
        // TFLite shifts an int32 left by the exponent.
        if scale.exponent > 30 { Err(RescaleError::TooLarge(real)) } else { Ok(scale) }
    }

    /// A float32 scale, less any part of its exponent that only saturates further.
    pub fn float(real: f32) -> Result<Self, RescaleError> {
        if !real.is_finite() {
            return Err(RescaleError::TooLarge(real.into()));
        }
        let scale = Self::nearest(real.into(), MULTIPLIER_BITS).flushed();
        Ok(Self { exponent: scale.exponent.min(INTEGER_BITS as i32), ..scale })
    }

    /// A multiplier and a right shift for this scale over `2^exponent`, which is at least its own.
    pub fn below(self, exponent: i32) -> (u32, u32) {
        let shift = (exponent - self.exponent).max(0) as u32;
        let kept = shift.min(MIN_EXPONENT.unsigned_abs());
        (self.multiplier.checked_shr(shift - kept).unwrap_or(0), kept)
    }

    pub fn channel(self, bias: i32) -> Channel {
        Channel { bias, multiplier: self.multiplier, exponent: self.exponent, ..Channel::default() }
    }
}
