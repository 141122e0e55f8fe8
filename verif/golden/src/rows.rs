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

/// gemmlowp's `1 / (1 + x)`, both with 31 fraction bits.
fn reciprocal(x: i64) -> i64 {
    let half = (x + i64::from(i32::MAX) + 1) / 2;
    let guess = with_31_fraction_bits(12.0 / 17.0) + high(half, with_31_fraction_bits(-8.0 / 17.0));
    let refined = (0..3).fold(guess, |y, _| y + 4 * high(y, (1 << 29) - high(half, y)));
    (2 * refined).min(i32::MAX.into())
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

fn onnx_softmax(distances: &[i32], scale: f64, steps: f32) -> Vec<i32> {
    let powers: Vec<_> = distances.iter().map(|&distance| (-f64::from(distance) * scale).exp()).collect();
    let sum: f64 = powers.iter().sum();
    powers.iter().map(|power| (power / sum * f64::from(steps)).round_ties_even() as i32).collect()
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

pub fn layer_norm(
    input: Image,
    gains: &[f32],
    offsets: &[f32],
    epsilon: f32,
    output: Quantization,
) -> Vec<i32> {
    let row = |values: &[i8]| {
        let reals: Vec<_> =
            values.iter().map(|&value| f64::from(value) * f64::from(input.quantization.scale)).collect();
        let mean = reals.iter().sum::<f64>() / reals.len() as f64;
        let variance = reals.iter().map(|real| (real - mean).powi(2)).sum::<f64>() / reals.len() as f64;
        let spread = (variance + f64::from(epsilon)).sqrt();
        reals.into_iter().zip(gains.iter().zip(offsets)).map(move |(real, (&gain, &offset))| {
            let result = (real - mean) / spread * f64::from(gain) + f64::from(offset);
            ((result / f64::from(output.scale)).round_ties_even() as i32)
                .saturating_add(output.zero_point.into())
        })
    };
    input.values.chunks(input.shape.channels).flat_map(row).collect()
}
