//! Real scales as the multipliers and exponents that the requantiser takes.

use pecring_spec::requant::{CENTRED_BITS, Channel, DOUBLE_BITS, MIN_EXPONENT, MULTIPLIER_BITS};

use super::RescaleError;

/// `multiplier * 2^(exponent - MULTIPLIER_BITS)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scale {
    pub multiplier: u64,
    pub exponent: i32,
}

impl Scale {
    pub const ZERO: Self = Self { multiplier: 0, exponent: MIN_EXPONENT };
    pub const ONE: Self = Self::power_of_two(0);

    pub const fn power_of_two(power: i32) -> Self {
        Self { multiplier: 1 << (MULTIPLIER_BITS - 1), exponent: power + 1 }
    }

    /// The nearest scale with `bits` significant bits, whatever its exponent.
    pub fn nearest(real: f64, bits: u32) -> Self {
        if !real.is_normal() {
            return Self::ZERO;
        }
        let exponent = (real.to_bits() >> 52) as i32 - 1022;
        let leading = (real * 2f64.powi(bits as i32 - exponent)).round() as u64;
        let carry = leading >> bits;
        Self { multiplier: leading >> carry << (MULTIPLIER_BITS - bits), exponent: exponent + carry as i32 }
    }

    /// Zero in place of a scale too small to move any int32 by half a step.
    pub fn flushed(self) -> Self {
        if self.exponent < MIN_EXPONENT { Self::ZERO } else { self }
    }

    /// Less any part of the exponent that only saturates further.
    pub fn capped(self) -> Self {
        Self { exponent: self.exponent.min(CENTRED_BITS as i32), ..self }
    }

    /// What TFLite makes of a scale.
    pub fn double(real: f64) -> Result<Self, RescaleError> {
        let scale = Self::nearest(real, DOUBLE_BITS).flushed();
        // TFLite shifts an int32 left by the exponent.
        if scale.exponent > 30 { Err(RescaleError::TooLarge(real)) } else { Ok(scale) }
    }

    pub fn float(real: f32) -> Result<Self, RescaleError> {
        match real.is_finite() {
            true => Ok(Self::nearest(real.into(), MULTIPLIER_BITS).flushed().capped()),
            false => Err(RescaleError::TooLarge(real.into())),
        }
    }

    /// The same scale, with a smaller multiplier if its exponent is below `least`.
    pub fn raised_to(self, least: i32) -> Self {
        let shift = (least - self.exponent).max(0);
        Self { multiplier: self.multiplier.unbounded_shr(shift as u32), exponent: self.exponent + shift }
    }

    /// The leading `bits` of the multiplier.
    pub fn leading(self, bits: u32) -> u32 {
        (self.multiplier >> (MULTIPLIER_BITS - bits)) as u32
    }

    pub fn channel(self, bias: i32) -> Channel {
        Channel { bias, multiplier: self.multiplier, exponent: self.exponent }
    }
}
