//! TFLite's convolutions, pools and element-wise arithmetic. Options go by their field numbers.

use super::Call;
use crate::import::constant::Filters;
use crate::import::layers::{Padding, Target};
use crate::import::{Constant, Lowered, Value, resolve_axis};
use crate::limits::product;
use crate::{Arithmetic, Clamp, Data, Element, Op, Quantization, Window};

/// The stored values between two real bounds.
pub(super) fn bounds(to: Quantization, low: f32, high: f32) -> Clamp {
    Clamp { min: to.quantize(low, Arithmetic::Tflite), max: to.quantize(high, Arithmetic::Tflite) }
}

impl Call<'_> {
    /// The output's quantisation, and the activation that the options hold in `field`.
    fn target(&self, field: usize) -> Lowered<Target> {
        let to = self.result()?.encoding()?.quantization;
        let clamp = match self.options.get::<u8>(field)? {
            0 => Clamp::NONE,
            1 => bounds(to, 0.0, f32::INFINITY),
            2 => bounds(to, -1.0, 1.0),
            3 => bounds(to, 0.0, 6.0),
            _ => return Err("its fused activation is not RELU, RELU6 or RELU_N1_TO_1".into()),
        };
        Ok((to, clamp))
    }

    /// Rows and columns, from options that hold the width in `field` and the height in the next.
    fn pair(&self, field: usize, default: u32) -> Lowered<[usize; 2]> {
        Ok([self.options.or(field + 1, default)? as usize, self.options.or(field, default)? as usize])
    }

    fn padding(&self) -> Lowered<Padding> {
        Ok(if self.options.get::<u8>(0)? == 0 { Padding::Same { before: false } } else { Padding::VALID })
    }

    fn filters(&mut self, weights: &Constant, order: &[usize]) -> Lowered<Filters> {
        let mut filters = self.net.filters(weights, order)?;
        if self.has_input(2) {
            let Data::Int(bias) = &self.constant(2, "bias")?.array.data else {
                return Err("its bias is not int32".into());
            };
            filters.set_bias(bias)?;
        }
        Ok(filters)
    }
}

pub(super) fn conv(call: &mut Call) -> Lowered<Vec<Value>> {
    // A depthwise layer's options have the depth multiplier before the activation.
    let depthwise = call.name == "DEPTHWISE_CONV_2D";
    let target = call.target(3 + usize::from(depthwise))?;
    let weights = call.constant(1, "weights")?;
    let filters = call.filters(&weights, if depthwise { &[3, 1, 2, 0] } else { &[0, 1, 2, 3] })?;
    let input = call.operand(0)?;
    let image = call.net.image(&input, false)?;
    let (stride, dilation) =
        (call.pair(1, 0)?, call.dilation.map_or_else(|| call.pair(4 + usize::from(depthwise), 1), Ok)?);
    let window = Window { kernel: [filters.dims[1], filters.dims[2]], stride, dilation, padding: [0; 2] };
    let (window, shape) = image.slide(window, call.padding()?, filters.dims[0])?;
    let groups = image.shape.channels / filters.dims[3];
    let view = call.net.windowed(image, filters.into_conv(window, groups), shape, target)?;
    call.gives(view)
}

pub(super) fn fully_connected(call: &mut Call) -> Lowered<Vec<Value>> {
    ensure!(call.options.get::<u8>(1)? == 0, "its weights are shuffled");
    let target = call.target(0)?;
    let weights = call.constant(1, "weights")?;
    let filters = call.filters(&weights, &[0, 1])?;
    let mut input = call.operand(0)?;
    let (values, depth, keeps_axes) = (product(&input.dims), filters.dims[1], call.options.get::<bool>(2)?);
    if !keeps_axes && values.is_multiple_of(depth) {
        input = call.net.reshaped(&input, vec![values / depth, depth]);
    }
    let usual = call.net.arithmetic;
    if weights.element()? == Element::Uint8 {
        call.net.arithmetic = Arithmetic::Float64;
    }
    let view = call.net.dense(&input, filters, target);
    call.net.arithmetic = usual;
    let view = view?;
    call.gives(view)
}

pub(super) fn matmul(call: &mut Call) -> Lowered<Vec<Value>> {
    ensure!(!call.options.get::<bool>(0)?, "it transposes its first operand");
    let target = (call.result()?.encoding()?.quantization, Clamp::NONE);
    let mut weights = call.value(1)?;
    while weights.dims().len() > 2 && weights.dims()[0] == 1 {
        weights = call.net.squeeze(&weights, &[0])?;
    }
    let order = if call.options.get::<bool>(1)? { [0, 1] } else { [1, 0] };
    let filters = call.net.filters(&weights.constant("second operand")?, &order)?;
    let input = call.operand(0)?;
    let view = call.net.dense(&input, filters, target)?;
    call.gives(view)
}

pub(super) fn pool(call: &mut Call) -> Lowered<Vec<Value>> {
    let (_, clamp) = call.target(5)?;
    let input = call.operand(0)?;
    let image = call.net.image(&input, false)?;
    let window = Window { kernel: call.pair(3, 0)?, stride: call.pair(1, 0)?, ..Window::POINT };
    let (window, shape) = image.slide(window, call.padding()?, image.shape.channels)?;
    let op = if call.name == "MAX_POOL_2D" {
        Op::MaxPool(window)
    } else {
        Op::AveragePool { window, count_padding: false }
    };
    let view = call.net.windowed(image, op, shape, (call.net.quantization(&input), clamp))?;
    call.gives(view)
}

pub(super) fn reduce(call: &mut Call) -> Lowered<Vec<Value>> {
    let to = call.result()?.encoding()?.quantization;
    let (axes, input) = (call.integers(1, "axes")?, call.operand(0)?);
    let axes = axes.iter().map(|&axis| resolve_axis(axis, input.dims.len())).collect::<Lowered<Vec<_>>>()?;
    let view = call.net.reduce(&input, &axes, call.options.get(0)?, (call.name == "MEAN").then_some(to))?;
    call.gives(view)
}

pub(super) fn binary(call: &mut Call) -> Lowered<Vec<Value>> {
    let (op, on_numbers): (Op, fn(f64, f64) -> f64) = match call.name {
        "ADD" => (Op::Add, |a, b| a + b),
        "SUB" => (Op::Sub, |a, b| a - b),
        _ => (Op::Mul, |a, b| a * b),
    };
    if ["int32", "int64"].contains(&call.result()?.type_name) {
        return Ok(vec![
            call.value(0)?.combine(&call.value(1)?, on_numbers).ok_or("it computes in 32 or 64 bits")?,
        ]);
    }
    let (target, operands) = (call.target(0)?, [call.operand(0)?, call.operand(1)?]);
    let view = call.net.binary(op, operands, target)?;
    call.gives(view)
}
