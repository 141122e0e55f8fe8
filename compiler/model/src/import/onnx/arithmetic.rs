//! ONNX's element-wise operators with two operands or with constants for each channel.

use super::functions::on_words;
use super::{Call, is_integers, proto};
use crate::import::{Constant, Lowered, Signal, Value, View, resolve_axis};
use crate::layout::in_order;
use crate::{Arithmetic, Clamp, Op, Table};

type Operation = fn(f64, f64) -> f64;

/// The axis of `dims` along which a broadcast constant varies, if it leaves the shape alone and varies along no other.
fn only_axis(constant: &Constant, dims: &[usize]) -> Option<usize> {
    let missing = dims.len().checked_sub(constant.dims().len())?;
    let axis = missing + constant.dims().iter().position(|&size| size > 1)?;
    (constant.count() == dims[axis] && constant.dims()[axis - missing] == dims[axis]).then_some(axis)
}

/// Some axis for a constant of one value. That is left only beside 16-bit values, of which no signal is a table.
fn any_axis(constant: &Constant, view: &View) -> Option<usize> {
    view.order.last().copied().filter(|_| constant.count() == 1 && constant.dims().len() <= view.dims.len())
}

impl Call<'_, '_> {
    /// The tensor and the constant among its two operands, and whether the constant is the first.
    fn with_constant(&self) -> Lowered<Option<(Signal, Constant, bool)>> {
        Ok(match (self.value(0)?, self.value(1)?) {
            (Value::Signal(signal), Value::Constant(constant)) => Some((signal, constant, false)),
            (Value::Constant(constant), Value::Signal(signal)) => Some((signal, constant, true)),
            _ => None,
        })
    }

    /// The result as a function of one tensor's stored values, if it is one.
    fn as_function(&self, operation: Operation) -> Lowered<Option<Signal>> {
        if self.is_wide() {
            return Ok(None);
        }
        let operation = |a: f32, b: f32| operation(a.into(), b.into()) as f32;
        if let Some((signal, constant, first)) = self.with_constant()? {
            let is_scalar = constant.count() == 1 && constant.dims().len() <= signal.view.dims.len();
            let Some(value) = is_scalar.then(|| constant.reals()[0]) else { return Ok(None) };
            return signal
                .mapped(self.name, |x, _| if first { operation(value, x) } else { operation(x, value) })
                .map(Some);
        }
        let (a, b) = (self.signal(0)?, self.signal(1)?);
        let (same, other) = (a.on_npu()? == b.on_npu()?, b.reals()?);
        same.then(|| a.mapped(self.name, |x, index| operation(x, other.values[index]))).transpose()
    }

    /// `gain * x + offset` along `axis` of the input at `position`, as the only result.
    fn affine(&mut self, position: usize, axis: usize, lines: &[[f64; 2]]) -> Lowered<Vec<Value>> {
        let (to, input) = (self.target()?.quantization, self.operand(position)?);
        self.net().log.mark_float();
        let view = self.net().affine(&input, axis, lines, to)?;
        self.gives(view)
    }
}

pub(super) fn binary(call: &mut Call) -> Lowered<Vec<Value>> {
    let (op, operation): (Option<Op>, Operation) = match call.name {
        "Add" => (Some(Op::Add), |a, b| a + b),
        "Sub" => (Some(Op::Sub), |a, b| a - b),
        "Mul" => (Some(Op::Mul), |a, b| a * b),
        "Pow" => (None, f64::powf),
        _ => (None, |a, b| a / b),
    };
    if let Some(numbers) = call.value(0)?.combine(&call.value(1)?, operation) {
        return Ok(vec![numbers]);
    }
    let fused = matches!(call.name, "Add" | "Mul") && call.is_fused(2);
    if !fused && let Some(signal) = call.as_function(operation)? {
        call.runs_in_float_unless(call.name != "Pow");
        return Ok(vec![signal.into()]);
    }
    if let Some((signal, constant, first)) = call.with_constant()?
        && (op.is_none() || constant.type_name() == "float32")
    {
        let is_linear = op.is_some() || call.name == "Div" && !first;
        let dims = &signal.view.dims;
        let any_axis = any_axis(&constant, &signal.view);
        if !is_linear && any_axis.is_some() {
            let value = f64::from(constant.scalar()?);
            return on_words(call, first.into(), |x| {
                if first { operation(value, x) } else { operation(x, value) }
            });
        }
        let axis = only_axis(&constant, dims).or(any_axis).filter(|_| is_linear);
        let axis =
            axis.ok_or("its constant must be one value, or in a linear operator one for each channel")?;
        let at =
            |x: f64, value: f32| if first { operation(value.into(), x) } else { operation(x, value.into()) };
        let lines: Vec<_> = constant
            .reals()
            .into_iter()
            .cycle()
            .take(dims[axis])
            .map(|value| [at(1.0, value) - at(0.0, value), at(0.0, value)])
            .collect();
        return call.affine(first.into(), axis, &lines);
    }
    let op = op.ok_or("its second operand must be constant")?;
    // A difference has no integer kernel, and the NPU follows its float32 steps exactly.
    call.runs_in_float_unless(fused || op == Op::Sub && !call.is_wide());
    let (to, operands) = (call.target()?, [call.operand(0)?, call.operand(1)?]);
    // ONNX Runtime swaps the operands of a sum if the first is the one that repeats along the innermost axis.
    // It has put the channels last by then, if a convolution came before.
    let net = call.net();
    let (mut operands, stored_order) = net.aligned(operands);
    let follows_conv = net.graph.nodes.iter().any(|node| matches!(node.op, Op::Conv(_)));
    let order = if follows_conv { stored_order } else { in_order(stored_order.len()) };
    let mut sizes = order.iter().rev().map(|&axis| (operands[0].dims[axis], operands[1].dims[axis]));
    if op == Op::Add && sizes.find(|&sizes| sizes != (1, 1)).is_none_or(|(first, _)| first == 1) {
        operands.swap(0, 1);
    }
    let view = net.following(Arithmetic::onnx(to.element), |net| {
        net.binary(op, operands, (to.quantization, Clamp::NONE))
    })?;
    call.gives(view)
}

pub(super) fn extreme(call: &mut Call) -> Lowered<Vec<Value>> {
    let (op, operation): (_, Operation) =
        if call.name == "Max" { (Op::Max, f64::max) } else { (Op::Min, f64::min) };
    if let Some(numbers) = call.value(0)?.combine(&call.value(1)?, operation) {
        return Ok(vec![numbers]);
    }
    ensure!(!call.signal(0).is_ok_and(|signal| is_integers(&signal)), "it needs dequantised inputs");
    if let Some(signal) = call.as_function(operation)? {
        return Ok(vec![signal.into()]);
    }
    let (to, operands) = (call.target()?.quantization, [call.requantized(0)?, call.requantized(1)?]);
    let view = call.net().binary(op, operands, (to, Clamp::NONE))?;
    call.gives(view)
}

pub(super) fn batch_norm(call: &mut Call) -> Lowered<Vec<Value>> {
    // It acts only in training, which is refused. Old operator sets always say `spatial`.
    call.ignore(&["momentum"]);
    ensure!(call.flag("spatial", true)?, "it must be spatial");
    let (epsilon, dims) = (f64::from(call.float("epsilon", 1e-5)), call.value(0)?.dims().to_vec());
    let parameters =
        (1..=4).map(|position| call.constant(position, "parameters")).collect::<Lowered<Vec<_>>>()?;
    let fits = parameters.iter().all(|parameter| dims.get(1..2) == Some(parameter.dims()));
    ensure!(fits, "it needs a scale, a bias, a mean and a variance for each channel");
    call.net().charge(parameters.len() * dims[1])?;
    let parameters: Vec<_> = parameters.iter().map(Constant::reals).collect();
    let line = |channel: usize| {
        let [scale, bias, mean, variance] =
            std::array::from_fn(|which| f64::from(parameters[which][channel]));
        let gain = scale / (variance + epsilon).sqrt();
        [gain, bias - mean * gain]
    };
    call.affine(0, 1, &(0..dims[1]).map(line).collect::<Vec<_>>())
}

pub(super) fn layer_norm(call: &mut Call) -> Lowered<Vec<Value>> {
    ensure!(proto::type_name(call.int("stash_type", 1)) == "float32", "it must compute in float32");
    let (to, input) = (call.target()?.quantization, call.operand(0)?);
    let axes = resolve_axis(call.int("axis", -1), input.dims.len())?..input.dims.len();
    let row = &input.dims[axes.clone()];
    call.net().charge(2 * row.iter().product::<usize>())?;
    let parameter = |position: usize| -> Lowered<Vec<f32>> {
        let constant = call.constant(position, "scale and bias")?;
        ensure!(
            constant.dims() == row,
            "its scale and bias must have the shape of the axes that it normalises"
        );
        Ok(constant.reals())
    };
    let gains = parameter(1)?;
    let offsets = if call.has_input(2) { parameter(2)? } else { vec![0.0; gains.len()] };
    let op = Op::LayerNorm { gains, offsets, epsilon: call.float("epsilon", 1e-5) };
    call.net().log.mark_float();
    let view = call.net().over_rows(&input, axes, op, to)?;
    call.gives(view)
}

pub(super) fn prelu(call: &mut Call) -> Lowered<Vec<Value>> {
    let (input, slopes) = (call.signal(0)?, call.constant(1, "slope")?);
    if let Some(signal) = call.as_function(|x, slope| if x < 0.0 { x * slope } else { x })? {
        return Ok(vec![signal.into()]);
    }
    let dims = &input.view.dims;
    let axis = only_axis(&slopes, dims).or(any_axis(&slopes, &input.view));
    let (axis, is_wide) = (axis.ok_or("it needs one slope, or one for each channel")?, call.is_wide());
    let (to, view) = (call.target()?, call.operand(0)?);
    let stored_slopes = (slopes.type_name() != "float32" && !is_wide).then(|| call.operand(1).ok()).flatten();
    let net = call.net();
    net.log.mark_float();
    // The NPU's own PReLU takes slopes of 8 bits with one scale. Others take a layer for each sign and their sum.
    if let Some(slopes) = stored_slopes {
        let view = net.binary(Op::Prelu, [view, slopes], (to.quantization, Clamp::NONE))?;
        return call.gives(view);
    }
    let from = net.quantization(&view);
    let (below, above) = if is_wide {
        let below = net.rescale(&view, 1.0, (from, Clamp { max: from.zero_point, ..Clamp::NONE }))?;
        (below, net.convert(&view, to, [0.0, f32::INFINITY])?)
    } else {
        let below = net.table(&view, Table::from_fn(|x| x.min(from.zero_byte())), from)?;
        (below, net.quantize(&input.mapped("PRelu", |x, _| x.max(0.0))?, "QuantizeLinear", to)?.view)
    };
    let lines: Vec<_> =
        slopes.reals().into_iter().cycle().take(dims[axis]).map(|slope| [slope.into(), 0.0]).collect();
    let below = net.affine(&below, axis, &lines, to.quantization)?;
    let view = net.join_parts([below, above])?;
    call.gives(view)
}
