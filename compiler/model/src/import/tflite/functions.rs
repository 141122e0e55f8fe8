//! TFLite's functions of one value, as tables that equal its kernels on all 256 inputs.

use super::Call;
use super::layers::bounds;
use crate::fixed::{self, Factor, shift};
use crate::host::Softmax;
use crate::import::signal::{Encoding, Role};
use crate::import::{Lowered, Value};
use crate::{Arithmetic, Clamp, Element, Quantization, Table, limits};

/// A table of `function`, which takes an input less its zero point.
fn centred(from: Quantization, clamp: Clamp, function: impl Fn(i32) -> i32) -> Table {
    Table::from_fn(|x| clamp.apply(function(i32::from(x) - i32::from(from.zero_point))))
}

/// A table that multiplies by one factor below zero and by another from zero up.
fn linear(from: Quantization, to: Quantization, [below, above]: [f64; 2], clamp: Clamp) -> Table {
    centred(from, clamp, |x| {
        Factor::new(if x < 0 { below } else { above }).apply(x).saturating_add(to.zero_point.into())
    })
}

pub(super) fn requantization(from: Quantization, to: Quantization) -> Table {
    linear(from, to, [f64::from(from.scale) / f64::from(to.scale); 2], Clamp::NONE)
}

/// A logistic or a tanh. The int8 kernels work in fixed point and assume the output's quantisation.
fn sigmoid(from: Encoding, to: Quantization, real: fn(f32) -> f32, fixed: fn(i32) -> i32) -> Table {
    let Encoding { element, quantization: from } = from;
    if element == Element::Uint8 {
        let steps = |x| real(from.dequantize(x)) * (1.0 / to.scale);
        return Table::from_fn(|x| {
            Quantization { scale: 1.0, ..to }.quantize(steps(x), Arithmetic::TfliteUint8)
        });
    }
    let to_q4 = Factor::new(f64::from(from.scale) * 2f64.powi(27));
    centred(from, Clamp::NONE, |x| match x {
        _ if x <= -to_q4.radius(4) => i32::MIN,
        _ if x >= to_q4.radius(4) => i32::MAX,
        _ => fixed(to_q4.apply(x)),
    })
}

/// `x * relu6(x + 3) / 6` in 16-bit fixed point, from an input raised by seven bits.
fn hard_swish(from: Quantization, to: Quantization) -> Table {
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

impl Call<'_> {
    fn encodings(&self) -> Lowered<(Encoding, Encoding)> {
        let (from, to) = (self.declared(0)?.encoding()?, self.result()?.encoding()?);
        limits::RESCALE.check((from.quantization.scale / to.quantization.scale).ceil() as u64)?;
        Ok((from, to))
    }

    fn apply(&mut self, position: usize, table: Table, role: Role) -> Lowered<Vec<Value>> {
        let (input, to) = (self.value(position)?.signal()?, self.result()?.encoding()?);
        if role == Role::Layer {
            input.on_npu()?;
        }
        Ok(vec![self.net.function(&input, self.name, table, to, role)?.into()])
    }

    fn is_float(&self) -> Lowered<bool> {
        Ok(self.declared(0)?.element()? == Element::Float32)
    }
}

pub(super) fn activation(call: &mut Call) -> Lowered<Vec<Value>> {
    let (input, output) = call.encodings()?;
    let (from, to) = (input.quantization, output.quantization);
    let ratio = f64::from(from.scale) / f64::from(to.scale);
    let clipped = |low, high| linear(from, to, [ratio; 2], bounds(to, low, high));
    let table = match call.name {
        "RELU" => clipped(0.0, f32::INFINITY),
        // TFLite Micro's kernel does not rescale.
        "RELU6" if input.element == Element::Int8 => {
            Table::from_fn(|x| bounds(from, 0.0, 6.0).apply(x.into()))
        }
        "RELU6" => clipped(0.0, 6.0),
        "RELU_N1_TO_1" => clipped(-1.0, 1.0),
        "RELU_0_TO_1" => clipped(0.0, 1.0),
        "LEAKY_RELU" => {
            let slope = f64::from(from.scale) * f64::from(call.options.get::<f32>(0)?) / f64::from(to.scale);
            ensure!(slope.is_finite(), "its slope is not finite");
            linear(from, to, [slope, ratio], Clamp::NONE)
        }
        "HARD_SWISH" => hard_swish(from, to),
        _ => sigmoid(input, to, f32::tanh, |x| shift(fixed::tanh(x), -24)),
    };
    call.apply(0, table, Role::Layer)
}

/// MAXIMUM and MINIMUM compare stored values, whatever their scales.
pub(super) fn bound(call: &mut Call) -> Lowered<Vec<Value>> {
    let element = call.result()?.encoding()?.element;
    let constant_at = usize::from(call.declared(0)?.bytes.is_empty());
    let constant = call.constant(constant_at, "bound")?.integers();
    let Ok(&[bound]) = constant.as_deref() else { return Err("its bound must be one value".into()) };
    let bound = element.to_graph(bound).ok_or("its bound is out of range")?;
    let table = Table::from_fn(|x| if call.name == "MAXIMUM" { x.max(bound) } else { x.min(bound) });
    call.apply(1 - constant_at, table, Role::Layer)
}

pub(super) fn logistic(call: &mut Call) -> Lowered<Vec<Value>> {
    let real = |x: f32| 1.0 / (1.0 + (-x).exp());
    if call.is_float()? {
        return Ok(vec![call.value(0)?.signal()?.logistic(call.name, real)?.into()]);
    }
    let (from, to) = call.encodings()?;
    call.apply(
        0,
        sigmoid(from, to.quantization, real, |x| shift(fixed::logistic(x), -23) - 128),
        Role::Logistic,
    )
}

pub(super) fn softmax(call: &mut Call) -> Lowered<Vec<Value>> {
    let log = call.name == "LOG_SOFTMAX";
    let beta = if log { 1.0 } else { call.options.get::<f32>(0)? };
    ensure!(beta.is_finite() && beta > 0.0, "its beta is {beta} and must be above zero");
    let mut input = call.value(0)?.signal()?;
    let rule = if call.is_float()? {
        input.reals()?;
        Softmax::Float { beta, log }
    } else {
        let (from, to) = call.encodings()?;
        ensure!(from.element == to.element, "its input and output differ in type");
        input.element = from.element;
        Softmax::Tflite { scale: f64::from(from.quantization.scale) * f64::from(beta), log }
    };
    let rank = input.view.dims.len();
    Ok(vec![input.softmax(call.name, rule, rank.saturating_sub(1)..rank).into()])
}

pub(super) fn quantize(call: &mut Call) -> Lowered<Vec<Value>> {
    let (index, to) = (call.index(0)?, call.result()?.encoding()?);
    let changes_type = call.declared(0)?.element()? != to.element;
    if changes_type && call.file.inputs.contains(&index) && call.file.only_quantizer(index).is_some() {
        return Ok(vec![call.value(0)?]);
    }
    let input = call.value(0)?.signal()?;
    if call.is_float()? {
        return Ok(vec![call.net.quantize(&input, call.name, to)?.into()]);
    }
    let table = requantization(call.encodings()?.0.quantization, to.quantization);
    call.apply(0, table, if changes_type || input.on_npu().is_err() { Role::Conversion } else { Role::Layer })
}

pub(super) fn dequantize(call: &mut Call) -> Lowered<Vec<Value>> {
    let from = call.declared(0)?.encoding()?.quantization;
    Ok(vec![call.value(0)?.signal()?.dequantized(from, call.name)?.into()])
}
