//! TFLite's 8-bit functions of one value, as tables that equal its kernels on all 256 inputs.

use crate::fixed::{self, Factor, shift};
use crate::{Arithmetic, Clamp, DataType, Quantization, Table};

/// The stored values between two real bounds.
pub fn bounds(to: Quantization, low: f32, high: f32) -> Clamp {
    let [min, max] = [low, high].map(|real| to.quantize_to(DataType::Int16, real, Arithmetic::Tflite));
    Clamp { min, max }
}

/// A table of `function`, which takes an input less its zero point.
fn centred(from: Quantization, clamp: Clamp, function: impl Fn(i32) -> i32) -> Table {
    Table::from_fn(|x| clamp.apply(function(i32::from(x) - i32::from(from.zero_point))))
}

/// A table that multiplies by one factor below zero and by another from zero up.
pub fn linear(from: Quantization, to: Quantization, [below, above]: [f64; 2], clamp: Clamp) -> Table {
    centred(from, clamp, |x| {
        Factor::new(if x < 0 { below } else { above }).apply(x).saturating_add(to.zero_point.into())
    })
}

pub fn requantization(from: Quantization, to: Quantization) -> Table {
    linear(from, to, [f64::from(from.scale) / f64::from(to.scale); 2], Clamp::NONE)
}

/// A function that the kernel works out in `f32` for each input.
pub fn sampled(from: Quantization, to: Quantization, real: impl Fn(f32) -> f32) -> Table {
    let steps = |x| real(from.dequantize(x)) * (1.0 / to.scale);
    Table::from_fn(|x| Quantization { scale: 1.0, ..to }.quantize(steps(x), Arithmetic::Tflite))
}

/// TFLite Micro's logistic or tanh, which work in fixed point and assume the output's quantisation.
pub fn sigmoid(from: Quantization, fixed: fn(i32) -> i32) -> Table {
    let to_q4 = Factor::new(f64::from(from.scale) * 2f64.powi(27));
    centred(from, Clamp::NONE, |x| match x {
        _ if x <= -to_q4.radius(4) => i32::MIN,
        _ if x >= to_q4.radius(4) => i32::MAX,
        _ => fixed(to_q4.apply(x)),
    })
}

/// `x * relu6(x + 3) / 6` in 16-bit fixed point, from an input raised by seven bits.
pub fn hard_swish(from: Quantization, to: Quantization) -> Table {
    let narrow = |x: i32| x.clamp(i16::MIN.into(), i16::MAX.into());
    let multiply = |a: i32, factor: Factor| {
        narrow((a * (factor.mantissa.saturating_add(1 << 15) >> 16) + (1 << 14)) >> 15)
    };
    let raised_scale = from.scale / 128.0;
    let to_output = Factor::new((raised_scale / to.scale).into());
    let to_ramp = Factor::new((raised_scale / (3.0 / 32768.0)).into());
    centred(from, Clamp::NONE, |x| {
        // The ramp runs from -1 to 1 as x goes from -3 to 3. Its last doubling comes after the product.
        let early = (to_ramp.exponent - 1).max(0);
        let ramp = narrow(shift(multiply(narrow(shift(x << 7, early)), to_ramp), to_ramp.exponent - early));
        let gated = ((ramp + (1 << 15)) >> 1) * multiply(x << 7, to_output) / (1 << 15);
        shift(gated, to_output.exponent).saturating_add(to.zero_point.into())
    })
}

/// `1 / sqrt(x)`. The runtimes stop at a negative input, which here gives the largest value, as zero does.
pub fn reciprocal_root(from: Quantization, to: Quantization) -> Table {
    const HEADROOM: i32 = 20;
    let to_output = Factor::new(1.0 / f64::from(from.scale.sqrt() * to.scale));
    centred(from, Clamp::NONE, |x| {
        if x <= 0 {
            return i32::MAX;
        }
        let root = fixed::reciprocal_root(x);
        let raised = Factor { exponent: root.exponent + HEADROOM, ..root }.apply(1);
        Factor { exponent: to_output.exponent - HEADROOM, ..to_output }
            .apply(raised)
            .saturating_add(to.zero_point.into())
    })
}

pub fn magnitude(from: Quantization, to: Quantization, ratio: f64) -> Table {
    centred(from, Clamp::NONE, |x| Factor::new(ratio).apply(x.abs()).saturating_add(to.zero_point.into()))
}
