//! TFLite's softmax from 16 bits to 16 bits, which interpolates in two tables.

use crate::Quantization;
use crate::fixed::Factor;
use crate::interpolation::{self, interpolate};

/// The table of exponentials covers this far below zero.
const EXPONENT_RANGE: f32 = 10.0;

#[derive(Clone, Debug, serde::Serialize)]
pub struct WideSoftmax {
    /// From a distance below the row's largest value to one in the table of exponentials.
    pub factor: Factor,
    /// In 32768ths, from `exp(-10)` to `exp(0)`.
    pub exponentials: Vec<i32>,
    /// Likewise `1 / (1 + x)`, for `x` from 0 to 1.
    pub reciprocals: Vec<i32>,
}

impl WideSoftmax {
    pub(crate) fn new(scale: f64, in_float32: bool) -> Self {
        let table = |range: f32, zero_point: i16, function: fn(f64) -> f64| {
            let from = Quantization::new(range / 65535.0, zero_point);
            interpolation::table(from, 2.0 / 65535.0, function, in_float32)
        };
        Self {
            factor: Factor::new(scale / (f64::from(EXPONENT_RANGE) / 65535.0)),
            exponentials: table(EXPONENT_RANGE, i16::MAX, f64::exp),
            reciprocals: table(1.0, i16::MIN, |x| 1.0 / (1.0 + x)),
        }
    }

    /// Takes each value less the row's largest, and gives 32768ths.
    pub(super) fn apply(&self, row: &mut [f32]) {
        let position = |x: f32| i64::from(self.factor.apply(x as i32)) + i64::from(u16::MAX);
        row.iter_mut().for_each(|x| *x = interpolate(&self.exponentials, position(*x)) as f32);
        let sum = row.iter().map(|&x| x as i32).fold(0, i32::saturating_add);
        let headroom = sum.leading_zeros();
        // The sum as 1 + x, with x in 16 bits.
        let fraction = (((i64::from(sum) << (headroom - 1)) + (1 << 13)) >> 14) - (1 << 16);
        let (reciprocal, shift) = (interpolate(&self.reciprocals, fraction), 31 - headroom);
        for x in row {
            *x = ((*x as i64 * reciprocal + (1 << (shift - 1))) >> shift).min(i16::MAX.into()) as f32;
        }
    }
}
