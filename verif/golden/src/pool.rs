//! Pools and the mean.

use crate::conv::taps;
use crate::rounding::{Multiplier, nearest_even};
use crate::{Image, pixels};
use pecring_model::{Arithmetic, Shape, Tensor, Window};

/// Applies `reduce` to the values that each window holds of each channel, padding aside.
fn each_window(window: Window, input: Image, output: Shape, reduce: impl Fn(&[i32]) -> i32) -> Vec<i32> {
    let mut results = Vec::with_capacity(output.elements());
    let mut values = Vec::new();
    for position in pixels(output) {
        let inside: Vec<_> = taps(window, input, position).flatten().collect();
        for channel in 0..output.channels {
            values.clear();
            values.extend(inside.iter().map(|pixel| i32::from(pixel[channel])));
            results.push(reduce(&values));
        }
    }
    results
}

pub fn max(window: Window, input: Image, output: Shape) -> Vec<i32> {
    each_window(window, input, output, |values| values.iter().copied().fold(i32::MIN, i32::max))
}

pub fn average(
    arithmetic: Arithmetic,
    window: Window,
    count_padding: bool,
    input: Image,
    output: &Tensor,
) -> Vec<i32> {
    let offset = arithmetic.stored_offset();
    let (from, to) = (input.quantization, output.quantization);
    each_window(window, input, output.shape, |values| {
        let sum_of = |shift: i32| values.iter().map(|value| i64::from(value + shift)).sum::<i64>();
        if arithmetic.is_onnx() {
            // ONNX Runtime adds dequantised taps in f32. This agrees with it except where the mean is a tie.
            let count = if count_padding { window.taps() } else { values.len() };
            let scaled =
                sum_of(-i32::from(from.zero_point)) as f32 * (from.scale / (to.scale * count as f32));
            nearest_even(scaled + (i32::from(to.zero_point) + offset) as f32) - offset
        } else {
            let (sum, count) = (sum_of(offset), values.len() as i64);
            (sum.signum() * ((sum.abs() + count / 2) / count)) as i32 - offset
        }
    })
}

pub fn mean(arithmetic: Arithmetic, input: Image, output: &Tensor) -> Vec<i32> {
    let (scale, to, results) = (input.quantization.scale, output.quantization, output.shape.elements());
    let count = input.shape.elements() / results;
    let over_pixels = output.shape.channels == input.shape.channels && output.shape.pixels() == 1;
    let mean = |result: usize| {
        let value =
            |at: usize| input.values[if over_pixels { at * results + result } else { result * count + at }];
        let sum = (0..count).fold(0, |sum: i32, at| sum.wrapping_add(input.centred(value(at))));
        let scaled = if arithmetic.is_onnx() {
            nearest_even(sum as f32 * (scale / (to.scale * count as f32)))
        } else {
            Multiplier::new(f64::from(scale) / f64::from(to.scale)).divided_by(count).apply(sum)
        };
        scaled.saturating_add(to.zero_point.into())
    };
    (0..results).map(mean).collect()
}
