//! How each runtime scales an integer.

/// A real factor as TFLite holds it: `mantissa * 2^(exponent - 31)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Multiplier {
    mantissa: i64,
    exponent: i32,
}

impl Multiplier {
    pub fn new(factor: f64) -> Self {
        let (mut fraction, mut exponent) = (factor, 0);
        while fraction >= 1.0 {
            (fraction, exponent) = (fraction / 2.0, exponent + 1);
        }
        while fraction < 0.5 && exponent > -64 {
            (fraction, exponent) = (fraction * 2.0, exponent - 1);
        }
        let mut mantissa = (fraction * 2f64.powi(31)).round() as i64;
        if mantissa == 1 << 31 {
            (mantissa, exponent) = (mantissa / 2, exponent + 1);
        }
        if exponent < -31 { Self { mantissa: 0, exponent: 0 } } else { Self { mantissa, exponent } }
    }

    /// The factor over `count`, as MEAN forms it. The mantissa is truncated and may lose its top bit.
    pub fn divided_by(self, count: usize) -> Self {
        let shift = (count.ilog2() as i32).min(31 + self.exponent);
        Self { mantissa: (self.mantissa << shift) / count as i64, exponent: self.exponent - shift }
    }

    /// Rounds twice: the high half of the product with ties up, then the shift with ties away from zero.
    pub fn apply(self, value: i32) -> i32 {
        let raised = i64::from(value << self.exponent.max(0));
        let high = (raised * self.mantissa + (1 << 30)) >> 31;
        let shift = (-self.exponent).max(0);
        (high.signum() * ((high.abs() + (1 << shift >> 1)) >> shift)) as i32
    }

    /// The same with nothing to wrap.
    pub fn twice(self, value: i64) -> i64 {
        let high =
            (((i128::from(value) * i128::from(self.mantissa)) << self.exponent.max(0)) + (1 << 30)) >> 31;
        let shift = (-self.exponent).max(0);
        (high.signum() * ((high.abs() + (1 << shift >> 1)) >> shift)) as i64
    }

    /// Rounds once, with ties up.
    pub fn once(self, value: i64) -> i64 {
        let shift = 31 - self.exponent;
        ((i128::from(value) * i128::from(self.mantissa) + (1 << shift >> 1)) >> shift) as i64
    }

    /// With the 15 bits that TFLite's 64-bit kernels keep.
    pub fn shortened(self) -> Self {
        Self { mantissa: ((self.mantissa + (1 << 15)) >> 16).min(i16::MAX.into()) << 16, ..self }
    }
}

/// The nearest integer, ties to even. It saturates well inside `i32`, so a zero point can be added.
pub fn nearest_even(value: f32) -> i32 {
    value.clamp(-1e6, 1e6).round_ties_even() as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tflite_rounds_twice() {
        // 5 * 0.25 = 1.25, but the first rounding makes 2.5 into 3 and the second 1.5 into 2.
        assert_eq!([5, -5, 6, -6].map(|x| Multiplier::new(0.25).apply(x)), [2, -1, 2, -2]);
        assert_eq!([1, -1].map(|x| Multiplier::new(0.5).apply(x)), [1, 0]);
        assert_eq!(Multiplier::new(3.0).apply(-7), -21);
    }

    #[test]
    fn a_mantissa_that_rounds_up_to_one_moves_to_the_next_exponent() {
        assert_eq!(Multiplier::new(1.0 - 1e-12), Multiplier::new(1.0));
    }

    #[test]
    fn a_tiny_factor_gives_zero() {
        assert_eq!([0.0, 2f64.powi(-33)].map(|factor| Multiplier::new(factor).apply(i32::MIN)), [0, 0]);
        assert_eq!(Multiplier::new(2f64.powi(-32)).apply(i32::MIN), -1);
    }
}
