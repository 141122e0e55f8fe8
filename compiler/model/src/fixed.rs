//! TFLite's fixed-point functions, for its tables and its softmax.
//!
//! A value in Qn has n integer bits and 31 - n fraction bits. Bit-exactness needs the same series, the
//! same constants and the same order of roundings as TFLite's.

/// A real factor as `mantissa * 2^(exponent - 31)`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Factor {
    pub mantissa: i32,
    pub exponent: i32,
}

impl Factor {
    pub fn new(real: f64) -> Self {
        let exponent = (real.to_bits() >> 52 & 0x7ff) as i32 - 1022;
        if exponent < -31 {
            return Self { mantissa: 0, exponent: 0 };
        }
        match (real * 2f64.powi(31 - exponent)).round() as i64 {
            0x8000_0000 => Self { mantissa: 1 << 30, exponent: exponent + 1 },
            mantissa => Self { mantissa: mantissa as i32, exponent },
        }
    }

    pub fn apply(self, x: i32) -> i32 {
        shift(multiply(shift(x, self.exponent.max(0)), self.mantissa), self.exponent.min(0))
    }

    /// The largest input that the factor keeps within Q`integer_bits`.
    pub fn radius(self, integer_bits: i32) -> i32 {
        (f64::from((1 << integer_bits) - 1) * 2f64.powi(31 - integer_bits - self.exponent)) as i32
    }
}

fn saturate(x: i64) -> i32 {
    x.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// `real` in Q`integer_bits`.
fn constant(real: f64, integer_bits: i32) -> i32 {
    (real * 2f64.powi(31 - integer_bits)).round() as i32
}

/// The product of a Qm and a Qn value, in Q(m + n).
pub fn multiply(a: i32, b: i32) -> i32 {
    saturate((i64::from(a) * i64::from(b) + (1 << 30)) >> 31)
}

/// `x * 2^by`, saturated, and rounded with ties away from zero.
pub fn shift(x: i32, by: i32) -> i32 {
    let (x, right) = (i64::from(x), (-by).min(62));
    saturate(if by >= 0 { x << by.min(31) } else { x.signum() * ((x.abs() + (1 << (right - 1))) >> right) })
}

fn half_sum(a: i32, b: i32) -> i32 {
    let sum = i64::from(a) + i64::from(b);
    ((sum + sum.signum()) / 2) as i32
}

/// `exp(x)` in Q0, for `x <= 0` in Q`integer_bits`, which is at most 5.
pub fn exp_of_negative(x: i32, integer_bits: i32) -> i32 {
    if x == 0 {
        return i32::MAX;
    }
    // A Taylor series about -1/8 covers the last quarter, and each higher bit is one more factor.
    let quarter = 1 << (29 - integer_bits);
    let last = (x & (quarter - 1)) - quarter;
    let t = shift(last, integer_bits) + (1 << 28);
    let t2 = multiply(t, t);
    let higher =
        shift(multiply(shift(multiply(t2, t2), -2) + multiply(t2, t), constant(1.0 / 3.0, 0)) + t2, -1);
    let centre = constant((-0.125f64).exp(), 0);
    let series = centre.saturating_add(multiply(centre, t + higher));
    let quarters = (i64::from(last) - i64::from(x)) / i64::from(quarter);
    let bits = (0..integer_bits + 2).filter(|bit| quarters >> bit & 1 == 1);
    bits.fold(series, |result, bit| multiply(result, constant((-2f64.powi(bit - 2)).exp(), 0)))
}

/// `2 / (1 + x)` in Q2, for `x` in Q0 from 0 to 1, by three Newton steps.
fn twice_reciprocal(x: i32) -> i32 {
    let half_denominator = half_sum(x, i32::MAX);
    let guess = constant(48.0 / 17.0, 2) + multiply(half_denominator, constant(-32.0 / 17.0, 2));
    (0..3)
        .fold(guess, |y, _| y.wrapping_add(shift(multiply(y, (1 << 29) - multiply(half_denominator, y)), 2)))
}

/// `1 / (1 + x)`, both in Q0.
pub fn reciprocal_of_one_plus(x: i32) -> i32 {
    shift(twice_reciprocal(x), 1)
}

/// From Q4 to Q0.
pub fn logistic(x: i32) -> i32 {
    let above_zero = reciprocal_of_one_plus(exp_of_negative(-x.saturating_abs(), 4));
    match x.signum() {
        0 => 1 << 30,
        1 => above_zero,
        _ => i32::MAX - above_zero,
    }
}

/// From Q4 to Q0.
pub fn tanh(x: i32) -> i32 {
    // Read as Q5, the same bits are twice the value.
    x.signum() * shift(twice_reciprocal(exp_of_negative(-x.saturating_abs(), 5)) - (1 << 29), 2)
}

/// `1 / sqrt(x)` for an integer above zero, by five Newton steps in Q3.
pub fn reciprocal_root(x: i32) -> Factor {
    if x == 1 {
        return Factor { mantissa: i32::MAX, exponent: 0 };
    }
    let pairs = (x.leading_zeros() as i32 - 1) / 2 - 1;
    let half_input = shift(x << (2 * pairs) >> 1, -1);
    let root = (0..5).fold(constant(1.0, 3), |y, _| {
        let cube = shift(multiply(multiply(y, y), y), 6);
        shift(multiply(constant(1.5, 3), y) - multiply(half_input, cube), 3)
    });
    let (mantissa, exponent) = (multiply(root, constant(0.5f64.sqrt(), 0)), pairs - 11);
    Factor { mantissa: mantissa << exponent.max(0), exponent: exponent.min(0) }
}

/// The natural logarithm in Q5 of `x >= 1` in Q12.
pub fn log(x: i32) -> i32 {
    let (root2, root_half) = (2f64.sqrt().sqrt(), constant(0.5f64.sqrt(), 0));
    // x = r * 2^power, with the power in Q6 a quarter off a whole number, so that r is near 2^(-1/4).
    let (zeros, scaled_zeros) = (x.leading_zeros() as i32, multiply(x, root_half).leading_zeros() as i32 - 1);
    let r = shift(multiply(shift(x, zeros - 1), root_half), 1).min(shift(x, scaled_zeros));
    let power = (shift(12 - zeros, 25) + (1 << 23)).max(shift(12 - scaled_zeros, 25) - (1 << 23));

    let centre = constant(1.0 / root2, 0);
    let (p, q) = (half_sum(r, centre), (r - centre) * 2);
    let q2 = multiply(q, q);
    let numerator = multiply(q, r) + multiply(multiply(q, q2), constant(11.0 / 240.0 * root2, 0));
    let inner = constant(2.0 / root2 - root2, 0) + q + multiply(constant(root2 / 20.0, 0), q2);
    let denominator_less_one = multiply(p, inner) + multiply(constant(root2 / 4.0, 0), q);
    let fraction = multiply(shift(numerator, -6), reciprocal_of_one_plus(denominator_less_one));
    shift(multiply(power, constant(2f64.ln(), 0)) + fraction, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_functions_are_close_to_the_real_ones() {
        let close = |fixed: i32, integer_bits, real: f64| (fixed - constant(real, integer_bits)).abs() < 2000;
        for x in (-150..150).map(|tenths| f64::from(tenths) / 10.0) {
            assert!(close(exp_of_negative(constant(-x.abs(), 5), 5), 0, (-x.abs()).exp()), "exp {x}");
            assert!(close(logistic(constant(x, 4)), 0, 1.0 / (1.0 + (-x).exp())), "logistic {x}");
            assert!(close(tanh(constant(x, 4)), 0, x.tanh()), "tanh {x}");
            assert!(close(log(constant(1.0 + x * x, 12)), 5, (1.0 + x * x).ln()), "log {x}");
        }
    }
}
