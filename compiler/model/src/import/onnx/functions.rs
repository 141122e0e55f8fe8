//! ONNX's functions of one value, and its conversions between floats and 8 bits.

use super::{Call, is_integers};
use crate::host::Softmax;
use crate::import::signal::{Encoding, Role};
use crate::import::{Constant, Lowered, Value, resolve_axis};
use crate::{Arithmetic, Data, Element, Quantization, Table};

pub(super) fn quantize(call: &mut Call) -> Lowered<Vec<Value>> {
    match call.value(0)? {
        Value::Signal(signal) => {
            let to = call.encoding(1, None)?;
            Ok(vec![call.net().quantize(&signal, "QuantizeLinear", to)?.into()])
        }
        Value::Constant(constant) => Ok(vec![Value::Constant(quantize_weights(call, &constant)?)]),
    }
}

/// Training with quantisation leaves float weights behind a QuantizeLinear.
fn quantize_weights(call: &mut Call, weights: &Constant) -> Lowered<Constant> {
    let (Data::Float(values), dims) = (&weights.array.data, &weights.array.dims) else {
        return Err("it requantises a constant; fold that into the model".into());
    };
    let (mut scaling, element) = call.scaling(1)?;
    if !scaling.is_per_tensor() {
        scaling.axis = resolve_axis(call.int("axis", 1), dims.len())?;
    }
    scaling.check(dims)?;
    call.net().charge(values.len())?;
    let inner: usize = dims.iter().skip(scaling.axis + 1).product();
    let steps = values.iter().enumerate().map(|(index, value)| {
        let (scale, zero_point) = scaling.at(index / inner % dims.get(scaling.axis).unwrap_or(&1));
        (value / scale).round_ties_even() + zero_point as f32
    });
    let data = match element.unwrap_or(Element::Uint8) {
        Element::Int8 => Data::Int8(steps.map(|steps| steps as i8).collect()),
        Element::Uint8 => Data::Uint8(steps.map(|steps| steps as u8).collect()),
        Element::Float32 => return Err("its result is not int8 or uint8".into()),
    };
    Ok(Constant::plain(dims.clone(), data))
}

pub(super) fn dequantize(call: &mut Call) -> Lowered<Vec<Value>> {
    Ok(vec![call.dequantized(0, call.int("axis", 1))?])
}

pub(super) fn clip(call: &mut Call) -> Lowered<Vec<Value>> {
    let bound = |name, position, default| match call.has_input(position) {
        true => call.constant(position, name)?.scalar(),
        false => Ok(call.float(name, default)),
    };
    let low = if call.name == "Relu" { 0.0 } else { bound("min", 1, f32::NEG_INFINITY)? };
    let (high, input) = (bound("max", 2, f32::INFINITY)?, call.signal(0)?);
    let clip = |x: f32| x.max(low).min(high);
    if is_integers(&input) {
        let offset = input.element.offset() as f32;
        let table = Table::from_fn(|x| (clip(f32::from(x) + offset) - offset) as i8);
        let to = Encoding { element: input.element, quantization: call.net().quantization(input.on_npu()?) };
        let name = call.name;
        return Ok(vec![call.net().function(&input, name, table, to, Role::Layer)?.into()]);
    }
    let narrows =
        |to: Quantization| [low, high].map(|x| to.quantize(x, Arithmetic::Onnx)) != [i8::MIN, i8::MAX];
    if call.demand().is_some_and(|to| narrows(to.quantization)) && call.follows_float_layer() {
        call.net().mark_inexact("it keeps ONNX Runtime from running the layer before it in integers");
    }
    Ok(vec![input.mapped(call.name, |x, _| clip(x))?.into()])
}

/// `x * odd(x²) / even(x²)`, with the highest coefficients first.
fn rational(x: f32, odd: &[f32], even: &[f32]) -> f32 {
    let polynomial =
        |coefficients: &[f32]| coefficients.iter().fold(0f32, |sum, &next| sum.mul_add(x * x, next));
    polynomial(odd) * x / polynomial(even)
}

/// ONNX Runtime's approximation, which decides the rare entry that lies near a half.
fn logistic(x: f32) -> f32 {
    let odd = [4.370_310_3e-11, 1.156_273_2e-7, 6.085_748_6e-5, 8.513_771e-3, 0.248_287_95];
    let even = [6.102_474e-13, 5.761_021_4e-9, 6.291_068e-6, 1.701_988_2e-3, 0.116_817_66, 0.993_151_9];
    (rational(x.clamp(-18.0, 18.0), &odd, &even) + 0.5).max(0.0)
}

/// ONNX Runtime's approximation.
fn tanh(x: f32) -> f32 {
    let odd = [
        -2.760_768_4e-16,
        2.000_188e-13,
        -8.604_672e-11,
        5.122_297_3e-8,
        1.485_722_35e-5,
        6.372_619_5e-4,
        4.893_524_6e-3,
    ];
    let even = [1.198_258_4e-6, 1.185_347_1e-4, 2.268_434_7e-3, 4.893_525e-3];
    rational(x.clamp(-9.0, 9.0), &odd, &even)
}

pub(super) fn activation(call: &mut Call) -> Lowered<Vec<Value>> {
    let (input, name) = (call.signal(0)?, call.name);
    let ramp = |x: f32, alpha: f32, beta: f32| (alpha * x + beta).clamp(0.0, 1.0);
    let result = match name {
        "LeakyRelu" => input.mapped(name, |x, _| if x < 0.0 { x * call.float("alpha", 0.01) } else { x }),
        "HardSigmoid" => {
            input.mapped(name, |x, _| ramp(x, call.float("alpha", 0.2), call.float("beta", 0.5)))
        }
        "HardSwish" => input.mapped(name, |x, _| x * ramp(x, 1.0 / 6.0, 0.5)),
        "Tanh" => input.approximated(name, tanh),
        "Sigmoid" => input.logistic(name, logistic),
        _ => input.logarithm(name),
    };
    Ok(vec![result?.into()])
}

pub(super) fn softmax(call: &mut Call) -> Lowered<Vec<Value>> {
    // Before operator set 13 it runs over all the axes from the named one on.
    let (input, log, flattens) = (call.signal(0)?, call.name == "LogSoftmax", call.opset() < 13);
    let rank = input.view.dims.len();
    let axis = resolve_axis(call.int("axis", if flattens { 1 } else { -1 }), rank)?;
    let axes = axis..if flattens { rank } else { axis + 1 };
    let result = match (input.reals()?.plain, call.demand()) {
        (Some(from), Some(to)) if !log => {
            let rule = Softmax::Onnx { scale: from.scale, output: to.quantization };
            input.softmax(call.name, rule, axes).dequantized(to.quantization, "DequantizeLinear")?
        }
        _ => input.softmax(call.name, Softmax::Float { beta: 1.0, log }, axes),
    };
    Ok(vec![result.into()])
}
