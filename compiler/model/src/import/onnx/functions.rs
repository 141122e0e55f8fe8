//! ONNX's functions of one value, and those of a row that the host computes.

use super::{Call, is_integers, shapes};
use crate::host::Softmax;
use crate::import::signal::{Encoding, Role};
use crate::import::{INSIDE_NETWORK, Lowered, Signal, Value, resolve_axis};
use crate::{Clamp, Element, Op, Table};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

/// The bounds of a Relu or a Clip.
pub(super) fn clip_bounds(call: &Call) -> Lowered<[f32; 2]> {
    let bound = |name, position, default| match call.has_input(position) {
        true => call.constant(position, name)?.scalar(),
        false => Ok(call.float(name, default)),
    };
    if call.node.op_type == "Relu" {
        return Ok([0.0, f32::INFINITY]);
    }
    Ok([bound("min", 1, f32::NEG_INFINITY)?, bound("max", 2, f32::INFINITY)?])
}

pub(super) fn clip(call: &mut Call) -> Lowered<Vec<Value>> {
    let ([low, high], input) = (clip_bounds(call)?, call.signal(0)?);
    if call.is_wide() {
        ensure!(low <= high, "its bounds let no value through");
        let (to, view) = (call.target()?, call.operand(0)?);
        let is_exact = call.net().quantization(&view) == to.quantization;
        call.runs_in_float_unless(is_exact);
        let view = call.net().convert(&view, to, [low, high])?;
        return call.gives(view);
    }
    let clip = |x: f32| x.max(low).min(high);
    if is_integers(&input) {
        let offset = input.element.offset() as f32;
        let table = Table::from_fn(|x| (clip(f32::from(x) + offset) - offset) as i8);
        let to = Encoding { element: input.element, quantization: call.net().quantization(input.on_npu()?) };
        let name = call.name;
        return Ok(vec![call.net().function(&input, name, table, to, Role::Layer)?.into()]);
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

/// The functions whose float32 steps are known, so that each entry of their table is ONNX Runtime's.
pub(super) fn activation(call: &mut Call) -> Lowered<Vec<Value>> {
    if let ("Floor", Value::Constant(constant)) = (call.name, call.value(0)?) {
        return Ok(vec![shapes::mapped(call, &constant, f64::floor, constant.type_name())?]);
    }
    let (input, name) = (call.signal(0)?, call.name);
    if call.is_wide() {
        return if ["LeakyRelu", "Abs", "Neg"].contains(&name) {
            two_slopes(call)
        } else {
            real_function(call)
        };
    }
    let ramp = |x: f32, alpha: f32, beta: f32| (alpha * x + beta).clamp(0.0, 1.0);
    let exact = |function: &dyn Fn(f32) -> f32| input.mapped(name, |x, _| function(x));
    let result = match name {
        "LeakyRelu" => {
            let slope = call.float("alpha", 0.01);
            exact(&|x| if x < 0.0 { x * slope } else { x })
        }
        "HardSigmoid" => {
            let (alpha, beta) = (call.float("alpha", 0.2), call.float("beta", 0.5));
            exact(&|x| ramp(x, alpha, beta))
        }
        "HardSwish" => exact(&|x| x * ramp(x, 1.0 / 6.0, 0.5)),
        "Abs" => exact(&f32::abs),
        "Neg" => exact(&|x| -x),
        "Floor" => exact(&f32::floor),
        "Tanh" => input.approximated(name, tanh),
        "Sigmoid" => input.logistic(name, logistic),
        _ => input.logarithm(name),
    };
    Ok(vec![result?.into()])
}

/// A function of 16-bit values that is one line below zero and another above.
fn two_slopes(call: &mut Call) -> Lowered<Vec<Value>> {
    let slopes = match call.name {
        "LeakyRelu" => [call.float("alpha", 0.01), 1.0],
        "Abs" => [-1.0, 1.0],
        _ => [-1.0; 2],
    };
    let (to, view) = (call.target()?.quantization, call.operand(0)?);
    let net = call.net();
    net.log.mark_float();
    let from = net.quantization(&view);
    let sides =
        [Clamp { max: from.zero_point, ..Clamp::NONE }, Clamp { min: from.zero_point, ..Clamp::NONE }];
    let [below, above] = [0, 1].map(|side| {
        let part = net.rescale(&view, 1.0, (from, sides[side]))?;
        net.rescale(&part, f64::from(slopes[side] * from.scale) / f64::from(to.scale), (to, Clamp::NONE))
    });
    let view = net.join_parts([below?, above?])?;
    call.gives(view)
}

/// The only result: `function` of the 16-bit input at `position`.
pub(super) fn on_words(
    call: &mut Call,
    position: usize,
    function: impl Fn(f64) -> f64,
) -> Lowered<Vec<Value>> {
    let (to, input) = (call.target()?.quantization, call.operand(position)?);
    call.net().log.mark_float();
    let view = call.net().real_function(&input, function, to)?;
    call.gives(view)
}

/// The functions that are taken from their definitions, as all are on 16-bit values.
pub(super) fn real_function(call: &mut Call) -> Lowered<Vec<Value>> {
    let softplus = |x: f64| x.max(0.0) + (-x.abs()).exp().ln_1p();
    let function: Box<dyn Fn(f64) -> f64> = match call.name {
        "Elu" => {
            let alpha = f64::from(call.float("alpha", 1.0));
            Box::new(move |x| if x < 0.0 { alpha * x.exp_m1() } else { x })
        }
        "Gelu" if call.choice("approximate", &["none", "tanh"])? == "tanh" => {
            Box::new(|x| x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh()) / 2.0)
        }
        "Gelu" => Box::new(|x| x * libm::erfc(-x * FRAC_1_SQRT_2) / 2.0),
        "Erf" => Box::new(libm::erf),
        "Exp" => Box::new(f64::exp),
        "Mish" => Box::new(move |x| x * softplus(x).tanh()),
        "Reciprocal" => Box::new(f64::recip),
        "Softplus" => Box::new(softplus),
        "HardSigmoid" => {
            let [alpha, beta] = [call.float("alpha", 0.2), call.float("beta", 0.5)].map(f64::from);
            Box::new(move |x| (alpha * x + beta).clamp(0.0, 1.0))
        }
        "HardSwish" => Box::new(|x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0)),
        "Sigmoid" => Box::new(|x| 1.0 / (1.0 + (-x).exp())),
        "Tanh" => Box::new(f64::tanh),
        "Log" => Box::new(f64::ln),
        "Floor" => Box::new(|x| f64::from(x as f32).floor()),
        _ => Box::new(f64::sqrt),
    };
    if call.is_wide() {
        let (mut values, input) = (on_words(call, 0, function)?, call.signal(0)?);
        if let ("Sigmoid", [Value::Signal(result)]) = (call.name, &mut values[..]) {
            result.logits = Some(Signal::integers(input.view, input.element).into());
        }
        return Ok(values);
    }
    let result = call.signal(0)?.approximated(call.name, |x| function(x.into()) as f32)?;
    call.net().log.mark_float();
    Ok(vec![result.into()])
}

pub(super) fn softmax(call: &mut Call) -> Lowered<Vec<Value>> {
    let is_inner = call.importer.inner.contains(call.result());
    ensure!(!is_inner || call.name == "Softmax", "{INSIDE_NETWORK}");
    // Before operator set 13 it runs over all the axes from the named one on.
    let (input, log, flattens) = (call.signal(0)?, call.name == "LogSoftmax", call.opset() < 13);
    let rank = input.view.dims.len();
    // QLinearSoftmax has one default, whichever operator set it follows.
    let default = if flattens && call.packed_target().is_none() { 1 } else { -1 };
    let axis = resolve_axis(call.int("axis", default), rank)?;
    let axes = axis..if flattens { rank } else { axis + 1 };
    let fused = !log && call.is_fused(1);
    if is_inner {
        let (to, input) = (call.target()?.quantization, call.operand(0)?);
        // The runtime's own kernel sums in float too, and counts a whole number of steps.
        let steps = if fused { (1.0 / to.scale).floor() } else { 1.0 / to.scale };
        call.net().log.mark_float();
        let view = call.net().over_rows(&input, axes, Op::Softmax { beta: 1.0, steps }, to)?;
        return call.gives(view);
    }
    if input.plain().is_none() {
        input.reals()?;
    }
    let result = match (input.plain(), call.demand()) {
        (Some(from), Some(to)) if fused => {
            let rule = Softmax::Onnx { scale: from.scale, output: to.quantization };
            input.softmax(call.name, rule, axes).dequantized(to.quantization, "DequantizeLinear")?
        }
        (_, demand) => {
            call.runs_in_float_unless(demand.is_none());
            input.softmax(call.name, Softmax::Float { beta: 1.0, log }, axes)
        }
    };
    Ok(vec![result.into()])
}

pub(super) fn arg_max(call: &mut Call) -> Lowered<Vec<Value>> {
    ensure!(!call.importer.inner.contains(call.result()), "{INSIDE_NETWORK}");
    let (input, last) = (call.signal(0)?, call.flag("select_last_index", false)?);
    let axis = call.int("axis", 0);
    let result =
        input.arg_max(call.name, resolve_axis(axis, input.view.dims.len())?, last, Element::Int64)?.into();
    Ok(vec![if call.flag("keepdims", true)? { result } else { call.net().squeeze(&result, &[axis])? }])
}
