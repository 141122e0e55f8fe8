//! Pools and the mean.

use crate::conv::taps;
use crate::rounding::{Multiplier, nearest_even};
use crate::{Image, pixels};
use pecring_model::{Arithmetic, Shape, Tensor, Window};

/// Applies `reduce` to the values that each window holds of each channel, padding aside.
pub fn each_window<T: Copy + Into<i32>, R>(
    window: Window,
    input: Image<T>,
    output: Shape,
    reduce: impl Fn(&[i32]) -> R,
) -> Vec<R> {
    let mut results = Vec::with_capacity(output.elements());
    let mut values = Vec::new();
    for position in pixels(output) {
        let inside: Vec<_> = taps(window, input, position).flatten().collect();
        for channel in 0..output.channels {
            values.clear();
            values.extend(inside.iter().map(|pixel| pixel[channel].into()));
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

/// What each output of a mean divides.
pub fn totals<T: Copy + Into<i32>>(input: Image<T>, output: Shape) -> impl Iterator<Item = i64> {
    let (results, count) = (output.elements(), input.shape.elements() / output.elements());
    let over_pixels = output.channels == input.shape.channels && output.pixels() == 1;
    (0..results).map(move |result| {
        let value =
            |at: usize| input.values[if over_pixels { at * results + result } else { result * count + at }];
        (0..count).map(|at| i64::from(input.centred(value(at)))).sum()
    })
}

pub fn mean(arithmetic: Arithmetic, input: Image, output: &Tensor) -> Vec<i32> {
    let (scale, to) = (input.quantization.scale, output.quantization);
    let count = input.shape.elements() / output.shape.elements();
    let mean = |sum: i32| {
        let scaled = if arithmetic.is_onnx() {
            nearest_even(sum as f32 * (scale / (to.scale * count as f32)))
        } else {
            Multiplier::new(f64::from(scale) / f64::from(to.scale)).divided_by(count).apply(sum)
        };
        scaled.saturating_add(to.zero_point.into())
    };
    totals(input, output.shape).map(|sum| mean(sum as i32)).collect()
}
