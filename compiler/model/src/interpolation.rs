//! TFLite's tables for functions of a 16-bit value, which its kernels interpolate in.

use crate::Quantization;

/// A table has one more entry than this.
const SEGMENTS: usize = 512;
/// Bits of a position within a segment.
pub const SEGMENT_BITS: u32 = 7;

/// The table of `function`, in steps of `output_scale`. Each entry is moved by half the error that interpolating
/// would make in the middle of its segment. With `in_float32`, every step on the way is rounded to that type.
pub fn table(
    from: Quantization,
    output_scale: f32,
    function: impl Fn(f64) -> f64,
    in_float32: bool,
) -> Vec<i32> {
    let stored = |x: f64| if in_float32 { f64::from(x as f32) } else { x };
    let ends = |range: Quantization| {
        [i16::MIN, i16::MAX]
            .map(|end| stored(f64::from(range.scale) * (f64::from(end) - f64::from(range.zero_point))))
    };
    let ([low, high], [least, most]) = (ends(from), ends(Quantization::new(output_scale, 0)));
    let (step, gain) = (stored(high - low) / SEGMENTS as f64, stored(65536.0 / stored(most - least)));
    let steps = |x: f64| stored(stored(function(stored(x))) * gain);
    let entry = |index: usize| {
        let [here, next] = [index, index + 1].map(|index| stored(low + stored(index as f64 * step)));
        let (value, middle) = (steps(here).round(), steps(here + step / 2.0).round());
        value - (stored((stored(steps(next) + value) / 2.0).round() - middle) / 2.0).round()
    };
    (0..SEGMENTS).map(entry).chain([steps(high).round()]).map(|entry| (entry as i16).into()).collect()
}

/// `position` counts from the table's first entry, and has 16 bits.
pub fn interpolate(table: &[i32], position: i64) -> i64 {
    let position = position.clamp(0, u16::MAX.into());
    let [base, next] = [0, 1].map(|more| i64::from(table[(position >> SEGMENT_BITS) as usize + more]));
    base + (((next - base) * (position % (1 << SEGMENT_BITS)) + (1 << (SEGMENT_BITS - 1))) >> SEGMENT_BITS)
}
