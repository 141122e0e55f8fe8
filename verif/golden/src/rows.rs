//! Operators on all the channels of a pixel at once.

use crate::Image;
use crate::rounding::Multiplier;
use pecring_model::{Arithmetic, Quantization};

/// The high half of twice the product, rounded with ties up.
fn high(a: i64, b: i64) -> i64 {
    (a * b + (1 << 30)) >> 31
}

/// A right shift of a value that is not negative, rounded with ties up.
fn lowered(value: i64, bits: u32) -> i64 {
    (value + (1 << bits >> 1)) >> bits
}

fn with_31_fraction_bits(real: f64) -> i64 {
    (real * 2f64.powi(31)).round() as i64
}

/// gemmlowp's `exp(-x)`, from 26 fraction bits to 31.
fn exponential(x: i64) -> i64 {
    if x == 0 {
        return i32::MAX.into();
    }
    // A series about an eighth takes the last quarter, and each bit of the other quarters is a factor.
    let quarters = (x - 1) >> 24;
    let t = (1 << 28) - ((x - (quarters << 24)) << 5);
    let (square, centre) = (high(t, t), with_31_fraction_bits((-0.125f64).exp()));
    let thirds = high(lowered(high(square, square), 2) + high(square, t), with_31_fraction_bits(1.0 / 3.0));
    let series = centre + high(centre, t + lowered(thirds + square, 1));
    let factors = (0..7).filter(|bit| quarters >> bit & 1 == 1);
    factors.fold(series, |value, bit| high(value, with_31_fraction_bits((-f64::from(1 << bit) / 4.0).exp())))
}

/// gemmlowp's `1 / half`, from 31 fraction bits to 29, for `half` between a half and 1.
fn half_reciprocal(half: i64) -> i64 {
    let guess = with_31_fraction_bits(12.0 / 17.0) + high(half, with_31_fraction_bits(-8.0 / 17.0));
    (0..3).fold(guess, |y, _| y + 4 * high(y, (1 << 29) - high(half, y)))
}

/// gemmlowp's `1 / (1 + x)`, both with 31 fraction bits.
fn reciprocal(x: i64) -> i64 {
    (2 * half_reciprocal((x + i64::from(i32::MAX) + 1) / 2)).min(i32::MAX.into())
}

fn tflite_softmax(distances: &[i32], scale: f64) -> Vec<i32> {
    let factor = (scale * 2f64.powi(26)).min(i32::MAX.into());
    let reach = (31.0 * 2f64.powi(26 - (factor.log2().floor() as i32 + 1))) as i32;
    let power = |&distance: &i32| {
        if distance > reach { 0 } else { exponential(-i64::from(Multiplier::new(factor).apply(-distance))) }
    };
    let powers: Vec<_> = distances.iter().map(power).collect();
    let sum = powers.iter().map(|&power| lowered(power, 12)).sum::<i64>().min(i32::MAX.into()) as u32;
    let scale = reciprocal(i64::from(sum << sum.leading_zeros()) - (1 << 31));
    powers.iter().map(|&power| lowered(high(scale, power), 35 - sum.leading_zeros()) as i32).collect()
}

/// ONNX leaves the order of the float operations open. This is TFLite's way with exact exponentials and their
/// whole sum, which stays within 2^-8 of a step of the real result before it is rounded.
fn onnx_softmax(distances: &[i32], scale: f64, steps: f32) -> Vec<i32> {
    let power =
        |&distance: &i32| with_31_fraction_bits((-f64::from(distance) * scale).exp()).min(i32::MAX.into());
    let powers: Vec<_> = distances.iter().map(power).collect();
    let sum: i64 = powers.iter().sum();
    let (top, step_bits) = (sum.ilog2(), (steps.ceil() as u32).next_power_of_two().ilog2());
    let estimate = half_reciprocal(((i128::from(sum) << 30) >> top) as i64);
    let share = with_31_fraction_bits(f64::from(steps) / f64::from(1 << step_bits));
    let scale = (2 * high(estimate, share)).min(i32::MAX.into());
    powers.iter().map(|&power| lowered(high(scale, power), top.saturating_sub(step_bits)) as i32).collect()
}

pub fn softmax(
    arithmetic: Arithmetic,
    input: Image,
    beta: f32,
    steps: f32,
    output: Quantization,
) -> Vec<i32> {
    let scale = f64::from(input.quantization.scale) * f64::from(beta);
    let row = |values: &[i8]| {
        let largest = values.iter().copied().fold(i8::MIN, i8::max);
        let distances: Vec<_> = values.iter().map(|&value| i32::from(largest) - i32::from(value)).collect();
        if arithmetic.is_onnx() {
            onnx_softmax(&distances, scale, steps)
        } else {
            tflite_softmax(&distances, scale)
        }
    };
    let rows = input.values.chunks(input.shape.channels);
    rows.flat_map(row).map(|value| value.saturating_add(output.zero_point.into())).collect()
}

/// `1 / sqrt(x)`, from 31 fraction bits to 29, for `x` between a quarter and 1. Every product is rounded down.
fn reciprocal_root(x: i128) -> i128 {
    let guess = (273 << 22) + ((x * (-39 << 24)) >> 31);
    (0..3).fold(guess, |y, _| {
        let near_half = (y * 2 * ((y * x) >> 31)) >> 31;
        y + 4 * ((y * ((1 << 28) - near_half)) >> 31)
    })
}

/// A row's values less their mean, over their spread, with 24 fraction bits. `epsilon` is in squared steps.
fn normalised(values: &[i8], epsilon: f64) -> Vec<i128> {
    let (count, largest) = (values.len() as i128, values.iter().copied().fold(i8::MIN, i8::max));
    let distances = values.iter().map(|&value| i128::from(largest) - i128::from(value));
    let (sum, squares): (i128, i128) =
        (distances.clone().sum(), distances.clone().map(|each| each * each).sum());
    if sum == 0 {
        return vec![0; values.len()];
    }
    // The variance times the count squared, with 18 fraction bits.
    let least = (epsilon * (count * count) as f64 * 2f64.powi(18)).round().min(2f64.powi(90)) as i128;
    let total = ((count * squares - sum * sum) << 18) + least;
    let pairs = total.ilog2() / 2 + 1;
    let root = reciprocal_root((total << 31) >> (2 * pairs));
    let over_spread = |value: i128| ((root * value) << 8) >> pairs;
    distances.map(|distance| (over_spread(sum) - distance * over_spread(count)) >> 4).collect()
}

/// In fixed point, which stays within 2^-8 of a step of the real result before it is rounded, as long as no gain
/// reaches 2^10 steps and no offset 2^13.
pub fn layer_norm(
    input: Image,
    gains: &[f32],
    offsets: &[f32],
    epsilon: f32,
    output: Quantization,
) -> Vec<i32> {
    let epsilon = f64::from(epsilon) / f64::from(input.quantization.scale).powi(2);
    let in_steps = |real: f32, bits| {
        i128::from((f64::from(real) / f64::from(output.scale) * 2f64.powi(bits)).round() as i64)
    };
    let row = |values: &[i8]| {
        normalised(values, epsilon).into_iter().zip(gains.iter().zip(offsets)).map(
            |(value, (&gain, &offset))| {
                let steps = ((value * in_steps(gain, 21)) >> 31) + in_steps(offset, 14);
                ((steps + (1 << 13)) >> 14).clamp(-512, 512) as i32 + i32::from(output.zero_point)
            },
        )
    };
    input.values.chunks(input.shape.channels).flat_map(row).collect()
}
