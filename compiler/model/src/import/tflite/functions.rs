//! TFLite's functions of one value, its conversions, and the functions of a row that the host computes.

use super::Call;
use super::call::is_same;
use super::inputs::host_converts;
use super::schema::type_name;
use super::tables::{self, bounds, linear, sampled};
use super::wide;
use crate::fixed::{self, shift};
use crate::host::Softmax;
use crate::import::layers::UNBOUNDED;
use crate::import::signal::Role;
use crate::import::{INSIDE_NETWORK, Lowered, NOT_WIDE, Signal, Value, resolve_axis};
use crate::{Clamp, Element, Op, Quantization, Reference, Table, WideSoftmax, limits};
use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

const LOG_PROBABILITY: Quantization = Quantization::new(1.0 / 16.0, i8::MAX as i16);
const SIGNED_UNIT: Quantization = Quantization::new(1.0 / 128.0, 0);

impl Call<'_> {
    /// The input's and the result's, which have one type unless it converts.
    pub(super) fn quantizations(&self) -> Lowered<(Quantization, Quantization)> {
        let (from, to) = (self.declared(0)?.encoding()?, self.result()?.encoding()?);
        ensure!(
            from.element == to.element || self.name == "QUANTIZE",
            "it mixes {} and {}",
            from.element,
            to.element
        );
        limits::RESCALE.check((from.quantization.scale / to.quantization.scale).ceil() as u64)?;
        Ok((from.quantization, to.quantization))
    }

    /// Refuses a result that is not quantised as its kernel assumes.
    pub(super) fn require_result(&self, fixed: Quantization) -> Lowered<()> {
        let (to, steps) = (self.result()?.encoding()?, 1.0 / fixed.scale);
        let zero_point = i64::from(fixed.zero_point) + to.element.offset();
        ensure!(
            is_same(to.quantization, fixed),
            "its result must have the scale 1/{steps} and the zero point {zero_point}"
        );
        Ok(())
    }

    fn apply(&mut self, table: Table, role: Role) -> Lowered<Vec<Value>> {
        let (input, to) = (self.value(0)?.signal()?, self.result()?.encoding()?);
        if role == Role::Layer {
            input.on_npu()?;
        }
        Ok(vec![self.net.function(&input, self.name, table, to, role)?.into()])
    }

    fn is_float(&self) -> Lowered<bool> {
        Ok(self.declared(0)?.element()? == Element::Float32)
    }

    pub(super) fn follows_micro(&self) -> bool {
        self.net.reference == Reference::Micro
    }
}

pub(super) fn gelu(x: f32, approximate: bool) -> f32 {
    match approximate {
        true => 0.5 * x * (1.0 + (FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044715 * x * x * x)).tanh()),
        false => 0.5 * x * libm::erfcf(-x * FRAC_1_SQRT_2),
    }
}

pub(super) fn activation(call: &mut Call) -> Lowered<Vec<Value>> {
    if call.is_wide() {
        return wide::activation(call);
    }
    let (from, to) = call.quantizations()?;
    let ratio = f64::from(from.scale) / f64::from(to.scale);
    let clipped = |low, high| linear(from, to, [ratio; 2], bounds(to, low, high));
    let table = match call.name {
        "RELU" => clipped(0.0, f32::INFINITY),
        // TFLite Micro's kernel does not rescale.
        "RELU6" if call.follows_micro() => Table::from_fn(|x| bounds(from, 0.0, 6.0).apply(x.into())),
        "RELU6" => clipped(0.0, 6.0),
        "RELU_N1_TO_1" => clipped(-1.0, 1.0),
        "RELU_0_TO_1" => clipped(0.0, 1.0),
        "LEAKY_RELU" => {
            let slope = f64::from(from.scale) * f64::from(call.options.float("alpha")?) / f64::from(to.scale);
            ensure!(slope.is_finite() && slope >= 0.0, "its slope is negative or not finite");
            linear(from, to, [slope, ratio], Clamp::NONE)
        }
        "HARD_SWISH" => tables::hard_swish(from, to),
        "GELU" => {
            let approximate = call.options.flag("approximate")?;
            sampled(from, to, |x| gelu(x, approximate))
        }
        "ELU" => sampled(from, to, |x| if x < 0.0 { x.exp_m1() } else { x }),
        "ABS" if call.follows_micro() => tables::magnitude(from, to, ratio),
        "ABS" => tables::magnitude(from, to, (from.scale / to.scale).into()),
        "RSQRT" => tables::reciprocal_root(from, to),
        "EXP" => sampled(from, to, f32::exp),
        "LOG" => sampled(from, to, |x| x.max(0.0).ln()),
        _ if call.follows_micro() => {
            call.require_result(SIGNED_UNIT)?;
            tables::sigmoid(from, |x| shift(fixed::tanh(x), -24))
        }
        _ => sampled(from, to, f32::tanh),
    };
    call.apply(table, Role::Layer)
}

pub(super) fn in_float(call: &mut Call) -> Lowered<Vec<Value>> {
    if call.name == "EXP" && !call.is_float()? {
        return activation(call);
    }
    ensure!(call.is_float()?, "it is supported only in float, between DEQUANTIZE and QUANTIZE");
    let (input, name) = (call.value(0)?.signal()?, call.name);
    let result = match name {
        "SQUARE" => input.mapped(name, |x, _| x * x),
        "SQRT" => input.mapped(name, |x, _| x.sqrt()),
        "NEG" => input.mapped(name, |x, _| -x),
        _ => input.approximated(name, f32::exp),
    };
    Ok(vec![result?.into()])
}

pub(super) fn logistic(call: &mut Call) -> Lowered<Vec<Value>> {
    let real = |x: f32| 1.0 / (1.0 + (-x).exp());
    if call.is_float()? {
        return Ok(vec![call.value(0)?.signal()?.logistic(call.name, real)?.into()]);
    }
    if call.is_wide() {
        return wide::activation(call);
    }
    let (from, to) = call.quantizations()?;
    call.require_result(Quantization::PROBABILITY)?;
    let table = match call.follows_micro() {
        true => tables::sigmoid(from, |x| shift(fixed::logistic(x), -23) - 128),
        false => sampled(from, to, real),
    };
    call.apply(table, Role::Logistic)
}

pub(super) fn softmax(call: &mut Call) -> Lowered<Vec<Value>> {
    let log = call.name == "LOG_SOFTMAX";
    ensure!(!call.is_inner || !log && !call.is_float()?, "{INSIDE_NETWORK}");
    let beta = if log { 1.0 } else { call.options.float("beta")? };
    ensure!(beta.is_finite() && beta > 0.0, "its beta is {beta} and must be above zero");
    let rule = if call.is_float()? {
        let input = call.value(0)?.signal()?;
        if input.plain().is_none() {
            input.reals()?;
        }
        Softmax::Float { beta, log }
    } else if call.is_wide() {
        ensure!(!log, "{NOT_WIDE}");
        call.require_result(Quantization::FRACTION)?;
        let scale = f64::from(call.quantizations()?.0.scale) * f64::from(beta);
        Softmax::TfliteWide { scale, in_float32: call.follows_micro() }
    } else {
        let (from, _) = call.quantizations()?;
        call.require_result(if log { LOG_PROBABILITY } else { Quantization::PROBABILITY })?;
        Softmax::Tflite { scale: f64::from(from.scale) * f64::from(beta), log }
    };
    let input = call.value(0)?.signal()?;
    let last_axis = input.view.dims.len().saturating_sub(1)..input.view.dims.len();
    if let (true, Softmax::TfliteWide { scale, in_float32 }) = (call.is_inner, rule) {
        let view = call.net.wide_softmax(input.on_npu()?, &WideSoftmax::new(scale, in_float32))?;
        return call.gives(view);
    }
    if call.is_inner {
        let to = Quantization::PROBABILITY;
        let view = call.net.over_rows(
            input.on_npu()?,
            last_axis,
            Op::Softmax { beta, steps: 1.0 / to.scale },
            to,
        )?;
        return call.gives(view);
    }
    Ok(vec![input.softmax(call.name, rule, last_axis).into()])
}

pub(super) fn arg_max(call: &mut Call) -> Lowered<Vec<Value>> {
    let element = match type_name(call.options.int("output_type")?) {
        "int32" => Element::Int32,
        "int64" => Element::Int64,
        other => return Err(format!("it gives {other}, and must give int32 or int64").into()),
    };
    let (input, axis) = (call.value(0)?.signal()?, call.integer(1, "axis")?);
    let result = input.arg_max(call.name, resolve_axis(axis, input.view.dims.len())?, false, element)?;
    Ok(vec![call.net.squeeze(&result.into(), &[axis])?])
}

pub(super) fn quantize(call: &mut Call) -> Lowered<Vec<Value>> {
    let (index, to) = (call.index(0)?, call.result()?.encoding()?);
    let changes_type = call.declared(0)?.element()? != to.element;
    if host_converts(call.declared(0)?.element()?, to.element)
        && call.file.is_model_input(index)
        && call.file.only_reader(index, &["QUANTIZE"]).is_some()
    {
        return Ok(vec![call.value(0)?]);
    }
    // A loop's state starts as a constant.
    if let (Value::Constant(constant), true) = (call.value(0)?, call.is_float()?) {
        let (data_type, arithmetic) = (to.element.data_type(), call.net.arithmetic);
        let stored =
            constant.reals().into_iter().map(|real| to.quantization.quantize_to(data_type, real, arithmetic));
        let view = call.net.stored_constant(constant.dims(), data_type, to.quantization, stored.collect())?;
        return call.gives(view);
    }
    let input = call.value(0)?.signal()?;
    if call.is_float()? {
        return Ok(vec![call.net.quantize(&input, call.name, to)?.into()]);
    }
    if call.is_wide() {
        let view = call.net.convert(input.on_npu()?, to, UNBOUNDED)?;
        let mut result = Signal::integers(view, to.element);
        result.logits = input.logits;
        return Ok(vec![result.into()]);
    }
    let table = tables::requantization(call.quantizations()?.0, to.quantization);
    call.apply(table, if changes_type || input.is_host_only() { Role::Conversion } else { Role::Layer })
}

/// A cast ignores the scale of what it reads.
pub(super) fn cast(call: &mut Call) -> Lowered<Vec<Value>> {
    call.options.ignore(&["in_data_type", "out_data_type"]);
    let (input, to) = (call.value(0)?.signal()?, call.result()?.type_name);
    ensure!(to == "float32", "it casts to {to}, and only float32 is supported");
    Ok(vec![input.dequantized(input.element.unscaled(), call.name)?.into()])
}

pub(super) fn dequantize(call: &mut Call) -> Lowered<Vec<Value>> {
    let from = call.declared(0)?.encoding()?.quantization;
    Ok(vec![call.value(0)?.signal()?.dequantized(from, call.name)?.into()])
}
