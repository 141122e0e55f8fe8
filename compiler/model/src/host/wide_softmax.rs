//! TFLite's softmax from 16 bits to 16 bits, which interpolates in two tables.

use crate::fixed::Factor;

/// The table of exponentials covers this far below zero.
const EXPONENT_RANGE: f32 = 10.0;
/// Each table has one more entry than this.
const SEGMENTS: usize = 512;
/// Bits of a position within a segment.
const SEGMENT_BITS: u32 = 7;

#[derive(Clone, Debug, serde::Serialize)]
pub struct WideSoftmax {
    /// From a distance below the row's largest value to one in the table of exponentials.
    pub factor: Factor,
    /// In 32768ths, from `exp(-10)` to `exp(0)`.
    pub exponentials: Vec<i32>,
    /// Likewise `1 / (1 + x)`, for `x` from 0 to 1.
    pub reciprocals: Vec<i32>,
}

/// Each entry is moved by half the error that interpolating would make in the middle of its segment.
fn table(range: f32, zero_point: i16, function: fn(f64) -> f64, in_float32: bool) -> Vec<i32> {
    let stored = |x: f64| if in_float32 { f64::from(x as f32) } else { x };
    let end = |end: i16| stored(f64::from(range / 65535.0) * (f64::from(end) - f64::from(zero_point)));
    let (low, high) = (end(i16::MIN), end(i16::MAX));
    let (step, steps) =
        (stored(high - low) / SEGMENTS as f64, |x: f64| stored(function(stored(x))) * 32768.0);
    let entry = |index: usize| {
        let [here, next] = [index, index + 1].map(|index| stored(low + stored(index as f64 * step)));
        let (value, middle) = (steps(here).round(), steps(here + step / 2.0).round());
        value - (((stored(steps(next) + value) / 2.0).round() - middle) / 2.0).round()
    };
    (0..SEGMENTS).map(entry).chain([steps(high).round()]).map(|entry| (entry as i16).into()).collect()
}

/// `position` counts from the table's first entry, and has 16 bits.
fn interpolate(table: &[i32], position: i64) -> i64 {
    let position = position.clamp(0, u16::MAX.into());
    let [base, next] = [0, 1].map(|more| i64::from(table[(position >> SEGMENT_BITS) as usize + more]));
    base + (((next - base) * (position % (1 << SEGMENT_BITS)) + (1 << (SEGMENT_BITS - 1))) >> SEGMENT_BITS)
}

impl WideSoftmax {
    pub(super) fn new(scale: f64, in_float32: bool) -> Self {
        Self {
            factor: Factor::new(scale / (f64::from(EXPONENT_RANGE) / 65535.0)),
            exponentials: table(EXPONENT_RANGE, i16::MAX, f64::exp, in_float32),
            reciprocals: table(1.0, i16::MIN, |x| 1.0 / (1.0 + x), in_float32),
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
