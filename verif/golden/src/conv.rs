//! Convolution of every kind, fully connected layers included.

use crate::rounding::{Multiplier, nearest_even};
use crate::{Image, Products, pixels};
use pecring_model::{Arithmetic, Conv, Quantization, Shape, Tensor, Window};

/// The input pixel under each tap of the window at `position`, row by row; none in the padding.
pub fn taps<'a, T: Copy>(
    window: Window,
    input: Image<'a, T>,
    position: [usize; 2],
) -> impl Iterator<Item = Option<&'a [T]>> {
    let along = move |axis: usize| {
        (0..window.kernel[axis]).map(move |tap| {
            let padded = position[axis] * window.stride[axis] + tap * window.dilation[axis];
            padded.checked_sub(window.padding[axis]).filter(|&at| at < input.shape.dims()[axis])
        })
    };
    along(0).flat_map(move |y| along(1).map(move |x| Some(input.pixel(y?, x?))))
}

/// Each output's sum, bias included.
pub fn sums(conv: &Conv, input: Image, output: Shape) -> (Vec<i32>, Products) {
    let group_inputs = input.shape.channels / conv.groups;
    let group_outputs = output.channels / conv.groups;
    let depth = conv.depth();
    let mut sums = Vec::with_capacity(output.elements());
    let mut zeros = 0;
    // The window's activations less their zero point, as `[group][tap][channel]`.
    let mut patch = vec![0; conv.groups * depth];
    for position in pixels(output) {
        patch.fill(0);
        for (tap, pixel) in taps(conv.window, input, position).enumerate() {
            let groups = pixel.unwrap_or_default().chunks_exact(group_inputs);
            for (operands, values) in patch.chunks_exact_mut(depth).zip(groups) {
                for (operand, &value) in operands[tap * group_inputs..].iter_mut().zip(values) {
                    *operand = i16::from(value).wrapping_sub(input.quantization.zero_point);
                }
            }
        }
        zeros += patch.iter().filter(|&&operand| operand == 0).count();
        let mut filters = conv.weights.chunks_exact(depth).zip(&conv.bias);
        for operands in patch.chunks_exact(depth) {
            let group = filters.by_ref().take(group_outputs);
            sums.extend(group.map(|(filter, bias)| {
                (*bias as i32).wrapping_add(dot(operands, filter) << conv.bias_fraction_bits)
            }));
        }
    }
    let total = output.elements() as u64 * depth as u64;
    (sums, Products { total, zero_activation: zeros as u64 * group_outputs as u64 })
}

/// Each row of the second image is the weights of a fully connected layer on the same row of the first.
pub fn matmul(
    arithmetic: Arithmetic,
    a: Image,
    b: Image,
    transposed: bool,
    output: &Tensor,
) -> (Vec<i32>, Products) {
    let (depth, columns) = (a.shape.channels, output.shape.channels);
    let (mut values, mut products) = (Vec::new(), Products::default());
    for (batch, rows) in a.values.chunks(a.shape.width * depth).enumerate() {
        let weight = |column, at| b.at(if transposed { [batch, column, at] } else { [batch, at, column] });
        let conv = Conv {
            window: Window::POINT,
            groups: 1,
            weights: (0..columns * depth)
                .map(|index| b.centred(weight(index / depth, index % depth)) as i16)
                .collect(),
            bias: vec![0; columns],
            weight_scales: vec![b.quantization.scale; columns],
            bias_fraction_bits: 0,
        };
        let row = Image { shape: Shape { height: 1, ..a.shape }, values: rows, ..a };
        let (sums, counted) = sums(&conv, row, Shape { height: 1, ..output.shape });
        values.extend(requantize(arithmetic, &conv, a.quantization, output.quantization, sums));
        products.total += counted.total;
        products.zero_activation += counted.zero_activation;
    }
    (values, products)
}

fn dot(left: &[i16], right: &[i16]) -> i32 {
    left.iter().zip(right).fold(0, |sum: i32, (&x, &y)| sum.wrapping_add(i32::from(x).wrapping_mul(y.into())))
}

pub fn requantize(
    arithmetic: Arithmetic,
    conv: &Conv,
    input: Quantization,
    output: Quantization,
    sums: Vec<i32>,
) -> Vec<i32> {
    let zero = i32::from(output.zero_point);
    if arithmetic.is_onnx() {
        let unit = 0.5f32.powi(conv.bias_fraction_bits as i32);
        let factors = conv.weight_scales.iter().map(|scale| input.scale * scale / output.scale * unit);
        return sums
            .into_iter()
            .zip(factors.cycle())
            .map(|(sum, f)| nearest_even(sum as f32 * f) + zero)
            .collect();
    }
    let factor = |&scale: &f32| f64::from(input.scale) * f64::from(scale) / f64::from(output.scale);
    let factors = conv.weight_scales.iter().map(factor);
    if arithmetic == Arithmetic::Float64 {
        let scaled = |(sum, factor): (i32, f64)| (f64::from(sum) * factor).round() as i32;
        return sums.into_iter().zip(factors.cycle()).map(|each| scaled(each).saturating_add(zero)).collect();
    }
    let multipliers: Vec<_> = factors.map(Multiplier::new).collect();
    sums.into_iter()
        .zip(multipliers.iter().cycle())
        .map(|(sum, m)| m.apply(sum).saturating_add(zero))
        .collect()
}
