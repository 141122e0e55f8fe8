//! Operators on two broadcast inputs.

use crate::rounding::{Multiplier, nearest_even};
use crate::{Image, positions};
use pecring_model::{Arithmetic, Shape, Tensor};

pub fn broadcast<S: Copy, T>(a: Image<S>, b: Image<S>, output: Shape, combine: impl Fn(S, S) -> T) -> Vec<T> {
    let read = |image: Image<S>, position: [usize; 3]| {
        image.at(std::array::from_fn(|axis| position[axis].min(image.shape.dims()[axis] - 1)))
    };
    positions(output).map(|position| combine(read(a, position), read(b, position))).collect()
}

/// TFLite brings both operands to one scale, with 20 bits of headroom, and then scales their sum.
fn tflite_sum(a: Image, b: Image, sign: i32, output: &Tensor) -> Vec<i32> {
    const HEADROOM: i32 = 1 << 20;
    let common = 2.0 * f64::from(a.quantization.scale.max(b.quantization.scale));
    let [scale_a, scale_b] =
        [a, b].map(|image| Multiplier::new(f64::from(image.quantization.scale) / common));
    let scale_sum = Multiplier::new(common / (f64::from(HEADROOM) * f64::from(output.quantization.scale)));
    broadcast(a, b, output.shape, |x, y| {
        let sum = scale_a.apply(a.centred(x) * HEADROOM) + sign * scale_b.apply(b.centred(y) * HEADROOM);
        scale_sum.apply(sum).saturating_add(output.quantization.zero_point.into())
    })
}

pub fn add(arithmetic: Arithmetic, a: Image, b: Image, output: &Tensor) -> Vec<i32> {
    if !arithmetic.is_onnx() {
        return tflite_sum(a, b, 1, output);
    }
    let offset = arithmetic.stored_offset();
    let stored = |value: i8| (i32::from(value) + offset) as f32;
    let [ratio_a, ratio_b] = [a, b].map(|image| image.quantization.scale / output.quantization.scale);
    let zeros =
        ratio_a.mul_add(stored(a.quantization.zero_byte()), ratio_b * stored(b.quantization.zero_byte()));
    let fixed = stored(output.quantization.zero_byte()) - zeros;
    broadcast(a, b, output.shape, |x, y| {
        nearest_even(stored(x).mul_add(ratio_a, stored(y).mul_add(ratio_b, fixed))) - offset
    })
}

pub fn subtract(arithmetic: Arithmetic, a: Image, b: Image, output: &Tensor) -> Vec<i32> {
    if !arithmetic.is_onnx() {
        return tflite_sum(a, b, -1, output);
    }
    // ONNX Runtime has no integer kernel for it: it dequantises, subtracts and quantises.
    let real = |image: Image, value| image.centred(value) as f32 * image.quantization.scale;
    broadcast(a, b, output.shape, |x, y| {
        nearest_even((real(a, x) - real(b, y)) / output.quantization.scale)
            + i32::from(output.quantization.zero_point)
    })
}

pub fn multiply(arithmetic: Arithmetic, a: Image, b: Image, output: &Tensor) -> Vec<i32> {
    let [scale_a, scale_b, scale] = [a.quantization, b.quantization, output.quantization].map(|q| q.scale);
    let zero = i32::from(output.quantization.zero_point);
    let product = |x, y| a.centred(x) * b.centred(y);
    if arithmetic.is_onnx() {
        let (factor, offset) = (scale_a * scale_b / scale, arithmetic.stored_offset());
        let scaled = |x, y| nearest_even(product(x, y) as f32 * factor + (zero + offset) as f32) - offset;
        broadcast(a, b, output.shape, scaled)
    } else {
        let multiplier = Multiplier::new(f64::from(scale_a) * f64::from(scale_b) / f64::from(scale));
        broadcast(a, b, output.shape, |x, y| multiplier.apply(product(x, y)).saturating_add(zero))
    }
}

/// As TFLite's difference, but with 7 bits of headroom, so that the square fits 32 bits.
pub fn squared_difference(a: Image, b: Image, output: &Tensor) -> Vec<i32> {
    const HEADROOM: i32 = 1 << 7;
    let common = 2.0 * f64::from(a.quantization.scale.max(b.quantization.scale));
    let [scale_a, scale_b] =
        [a, b].map(|image| Multiplier::new(f64::from(image.quantization.scale) / common));
    let output_step = (HEADROOM * HEADROOM) as f32 * output.quantization.scale;
    let scale_square = Multiplier::new(common * common / f64::from(output_step));
    broadcast(a, b, output.shape, |x, y| {
        let difference = scale_a.apply(a.centred(x) * HEADROOM) - scale_b.apply(b.centred(y) * HEADROOM);
        scale_square.apply(difference * difference).saturating_add(output.quantization.zero_point.into())
    })
}

pub fn prelu(arithmetic: Arithmetic, input: Image, slopes: Image, output: &Tensor) -> Vec<i32> {
    let [from, to] = [input.quantization.scale, output.quantization.scale];
    let [above, below] = [1.0, slopes.quantization.scale].map(|gain| {
        let multiplier = Multiplier::new(f64::from(from) * f64::from(gain) / f64::from(to));
        move |value: i32| match arithmetic.is_onnx() {
            true => nearest_even(value as f32 * (from * gain / to)),
            false => multiplier.apply(value),
        }
    });
    broadcast(input, slopes, output.shape, |x, slope| {
        let value = input.centred(x);
        let scaled = if value >= 0 { above(value) } else { below(value * slopes.centred(slope)) };
        scaled.saturating_add(output.quantization.zero_point.into())
    })
}
