//! ONNX's operators that move values or work on shapes.

use super::{Call, file, is_integers, proto};
use crate::import::movement::{Span, numbers};
use crate::import::{Constant, Lowered, Signal, Value, View, checked_dims, resolve_axis, sizes};
use crate::limits::{self, product};
use crate::{Arithmetic, Table};

impl Call<'_, '_> {
    /// The axes that a list of `count` entries applies to.
    fn axes(&self, position: usize, count: usize, rank: usize) -> Lowered<Vec<usize>> {
        let axes = self.list("axes", position)?.unwrap_or((0..count as i64).collect());
        ensure!(axes.len() == count, "its lists differ in length");
        axes.iter().map(|&axis| resolve_axis(axis, rank)).collect()
    }

    /// The input at `position`, rounded to the result's encoding.
    fn requantized(&mut self, position: usize) -> Lowered<View> {
        let to = self.target()?;
        match self.value(position)? {
            Value::Signal(signal) => {
                Ok(self.net().quantize(&signal, "QuantizeLinear", to)?.on_npu()?.clone())
            }
            Value::Constant(constant) => {
                let view = self.net().constant_view(&constant)?;
                let from = self.net().quantization(&view);
                let table =
                    Table::from_fn(|x| to.quantization.quantize(from.dequantize(x), Arithmetic::Onnx));
                self.net().table(&view, table, to.quantization)
            }
        }
    }
}

pub(super) fn pad(call: &mut Call) -> Lowered<Vec<Value>> {
    let mode = call.text("mode", "constant");
    ensure!(mode == "constant", "its mode is {mode:?}, and only constant padding is supported");
    let (pads, input) = (call.list("pads", 1)?.ok_or("it lacks its amounts")?, call.signal(0)?);
    let value =
        if call.has_input(2) { call.constant(2, "value")?.scalar()? } else { call.float("value", 0.0) };
    let (before, after) = pads.split_at(pads.len() / 2);
    let mut amounts = vec![[0; 2]; input.view.dims.len()];
    for (entry, axis) in call.axes(3, before.len(), amounts.len())?.into_iter().enumerate() {
        amounts[axis] = [before[entry], after[entry]];
    }
    let stored = if is_integers(&input) {
        Some(input.element.to_graph(value as i64).ok_or("its value is out of range")?)
    } else {
        input.reals()?.values.iter().position(|&real| real == value).map(|index| (index as i32 - 128) as i8)
    };
    if let Some(stored) = stored {
        return Ok(vec![input.moved(call.net().pad(input.on_npu()?, &amounts, stored)?).into()]);
    }
    let (view, stored) =
        (call.requantized(0)?, call.target()?.quantization.quantize(value, Arithmetic::Onnx));
    let view = call.net().pad(&view, &amounts, stored)?;
    call.gives(view)
}

pub(super) fn concat(call: &mut Call) -> Lowered<Vec<Value>> {
    let axis = call.int("axis", 1);
    let parts = (0..call.input_count()).map(|position| call.value(position)).collect::<Lowered<Vec<_>>>()?;
    if let Some(numbers) = call.net().concat_numbers(&parts, axis)? {
        return Ok(vec![numbers]);
    }
    // Parts whose stored values mean the same are joined as they are.
    let signals = parts.into_iter().map(Value::signal).collect::<Lowered<Vec<_>>>().unwrap_or_default();
    let meaning = |signal: &Signal| (signal.element, signal.reals().ok().map(|reals| reals.values.clone()));
    if let Some(first) =
        signals.first().filter(|first| signals.iter().all(|signal| meaning(signal) == meaning(first)))
    {
        let common = call.net().quantization(&first.view);
        let views = signals
            .iter()
            .map(|signal| call.net().read_as(signal.on_npu()?, common))
            .collect::<Lowered<Vec<_>>>()?;
        return Ok(vec![first.moved(call.net().concat(&views, axis)?).into()]);
    }
    let views =
        (0..call.input_count()).map(|position| call.requantized(position)).collect::<Lowered<Vec<_>>>()?;
    let view = call.net().concat(&views, axis)?;
    call.gives(view)
}

pub(super) fn slice(call: &mut Call) -> Lowered<Vec<Value>> {
    let (starts, ends) =
        (call.list("starts", 1)?.unwrap_or_default(), call.list("ends", 2)?.unwrap_or_default());
    let steps = call.list("steps", 4)?.unwrap_or(vec![1; starts.len()]);
    ensure!(ends.len() == starts.len() && steps.len() == starts.len(), "its lists differ in length");
    let mut value = call.value(0)?;
    for (entry, axis) in call.axes(3, starts.len(), value.dims().len())?.into_iter().enumerate() {
        let span = Span::python(value.dims()[axis], Some(starts[entry]), Some(ends[entry]), steps[entry])?;
        value = call.net().slice(&value, axis, span)?;
    }
    Ok(vec![value])
}

pub(super) fn split(call: &mut Call) -> Lowered<Vec<Value>> {
    let (value, count) = (call.value(0)?, call.node.output.len());
    let axis = resolve_axis(call.int("axis", 0), value.dims().len())?;
    let equal = [vec![value.dims()[axis].div_ceil(count) as i64; count - 1], vec![-1]].concat();
    let sizes = call.list("split", 1)?.unwrap_or(equal);
    ensure!(sizes.len() == count, "it has {} sizes for {count} outputs", sizes.len());
    call.net().split(&value, axis, &sizes)
}

pub(super) fn gather(call: &mut Call) -> Lowered<Vec<Value>> {
    let (indices, value) = (call.constant(1, "indices")?, call.value(0)?);
    let axis = resolve_axis(call.int("axis", 0), value.dims().len())?;
    Ok(vec![call.net().gather(&value, axis, &indices)?])
}

/// The output's shape and the scale of each axis.
fn resized(call: &Call, from: &[usize], is_old: bool) -> Lowered<(Vec<usize>, Vec<f32>)> {
    let (mut dims, mut scales) = (from.to_vec(), vec![1.0; from.len()]);
    if let Some(given) = call.list("sizes", 3)?.filter(|given| !given.is_empty()) {
        for (axis, size) in call.axes(usize::MAX, given.len(), from.len())?.into_iter().zip(sizes(&given)?) {
            (dims[axis], scales[axis]) = (size, size as f32 / from[axis] as f32);
        }
    } else {
        let given = match call.attribute("scales") {
            Some(attribute) => attribute.floats.clone(),
            None => call
                .value(if is_old { 1 } else { 2 })?
                .numbers()
                .ok_or("its scales must be constant")?
                .to_floats(),
        };
        limits::RANK.check(given.len())?;
        for (axis, scale) in call.axes(usize::MAX, given.len(), from.len())?.into_iter().zip(given) {
            (dims[axis], scales[axis]) = ((from[axis] as f32 * scale) as usize, scale);
        }
    }
    Ok((dims, scales))
}

pub(super) fn resize(call: &mut Call) -> Lowered<Vec<Value>> {
    let (mode, is_old) = (call.text("mode", "nearest"), call.name == "Upsample" || call.opset() < 11);
    ensure!(mode == "nearest", "its mode is {mode:?}, and only nearest is supported");
    ensure!(call.text("keep_aspect_ratio_policy", "stretch") == "stretch", "it keeps the aspect ratio");
    // From an output position, the scale, and the input's and the output's size.
    let transform: fn(f32, f32, f32, f32) -> f32 =
        match call.text("coordinate_transformation_mode", if is_old { "asymmetric" } else { "half_pixel" }) {
            "half_pixel" => |x, scale, _, _| (x + 0.5) / scale - 0.5,
            "pytorch_half_pixel" => |x, scale, _, to| if to > 1.0 { (x + 0.5) / scale - 0.5 } else { 0.0 },
            "tf_half_pixel_for_nn" => |x, scale, _, _| (x + 0.5) / scale,
            "asymmetric" => |x, scale, _, _| x / scale,
            "align_corners" => |x, _, from, to| if to > 1.0 { x * (from - 1.0) / (to - 1.0) } else { 0.0 },
            other => return Err(format!("its coordinate transformation {other:?} is not supported").into()),
        };
    let rounding = call.text("nearest_mode", "round_prefer_floor");
    let input = call.signal(0)?;
    let from = &input.on_npu()?.dims;
    let (dims, scales) = resized(call, from, is_old)?;
    let source = |axis: usize, position: usize| {
        let at = transform(position as f32, scales[axis], from[axis] as f32, dims[axis] as f32);
        let is_tie = (at.fract() - 0.5).abs() <= 1e-6;
        (match rounding {
            _ if scales[axis] == 1.0 => position as f32,
            _ if is_old && scales[axis] < 1.0 => at.ceil(),
            _ if is_old => at.floor(),
            "floor" => at.floor(),
            "ceil" => at.ceil(),
            "round_prefer_floor" if is_tie => at.floor(),
            _ if is_tie => at.ceil(),
            _ => at.round(),
        }) as usize
    };
    Ok(vec![input.moved(call.net().resize(&input.view, dims.clone(), source)?).into()])
}

pub(super) fn reshape(call: &mut Call) -> Lowered<Vec<Value>> {
    let value = call.value(0)?;
    let dims = value.dims();
    let result = match call.name {
        "Reshape" => {
            let mut shape = call.list("shape", 1)?.ok_or("it lacks a shape")?;
            // A zero keeps the input's size.
            shape
                .iter_mut()
                .zip(dims)
                .filter(|(size, _)| **size == 0)
                .for_each(|(size, &kept)| *size = kept as i64);
            call.net().reshape(&value, &shape)?
        }
        "Flatten" => {
            let axis = call.int("axis", 1);
            let axis = if axis == dims.len() as i64 { dims.len() } else { resolve_axis(axis, dims.len())? };
            call.net().reshape(&value, &[product(&dims[..axis]) as i64, -1])?
        }
        "Squeeze" | "Unsqueeze" => {
            let (axes, adds) = (call.list("axes", 1)?.unwrap_or_default(), call.name == "Unsqueeze");
            if adds { call.net().unsqueeze(&value, &axes)? } else { call.net().squeeze(&value, &axes)? }
        }
        _ => value,
    };
    Ok(vec![result])
}

pub(super) fn transpose(call: &mut Call) -> Lowered<Vec<Value>> {
    let value = call.value(0)?;
    let order = call.list("perm", usize::MAX)?.unwrap_or((0..value.dims().len() as i64).rev().collect());
    Ok(vec![call.net().permute(&value, &order)?])
}

pub(super) fn blocks(call: &mut Call) -> Lowered<Vec<Value>> {
    let (block, value) = (call.int("blocksize", 1).clamp(1, u16::MAX.into()), call.value(0)?);
    let &[1, _, height, width] = value.dims() else { return Err("its input must be one image".into()) };
    let (height, width) = (height as i64, width as i64);
    let larger = [1, -1, height * block, width * block];
    let (split, order, joined) = match (call.name, call.text("mode", "DCR")) {
        ("SpaceToDepth", _) => {
            let (height, width) = (height / block, width / block);
            ([-1, height, block, width, block], [2, 4, 0, 1, 3], [1, -1, height, width])
        }
        (_, "DCR") => ([block, block, -1, height, width], [2, 3, 0, 4, 1], larger),
        _ => ([-1, block, block, height, width], [0, 3, 1, 4, 2], larger),
    };
    Ok(vec![call.net().shuffle(&value, &split, &order, &joined)?])
}

fn literal(call: &mut Call) -> Lowered<Value> {
    let attribute = call.node.attribute.first().ok_or("it has no value")?;
    let (ints, floats) =
        (attribute.ints.iter().map(|&x| x as f64), attribute.floats.iter().map(|&x| x.into()));
    Ok(match (attribute.name.as_str(), &attribute.t) {
        ("value", Some(tensor)) => {
            call.net().charge(tensor.raw_data.len())?;
            Value::Constant(file::constant(tensor)?)
        }
        ("value_int", _) => numbers(Vec::new(), [attribute.i as f64].into_iter(), false),
        ("value_float", _) => numbers(Vec::new(), [attribute.f.into()].into_iter(), true),
        ("value_ints", _) => numbers(vec![ints.len()], ints, false),
        ("value_floats", _) => numbers(vec![floats.len()], floats, true),
        _ => return Err("its value is not a dense tensor of numbers".into()),
    })
}

pub(super) fn shape(call: &mut Call) -> Lowered<Vec<Value>> {
    if call.name == "Constant" {
        return Ok(vec![literal(call)?]);
    }
    let (value, to) = (call.value(0)?, proto::type_name(call.int("to", 0)));
    let map = |function: fn(f64) -> f64, float: bool| -> Lowered<Value> {
        let array = value.numbers().ok_or("it is supported only on shapes")?;
        Ok(numbers(array.dims.clone(), (0..array.len()).map(|index| function(array.get(index))), float))
    };
    let result = match (call.name, &value) {
        ("Shape", _) => {
            let span = Span::python(
                value.dims().len(),
                Some(call.int("start", 0)),
                Some(call.int("end", i64::MAX)),
                1,
            )?;
            call.net().slice(&value.shape(), 0, span)?
        }
        ("ConstantOfShape", _) => {
            let dims = checked_dims(&call.constant(0, "shape")?.integers()?)?;
            limits::OPERANDS.check(product(&dims))?;
            let filler = call
                .attribute("value")
                .and_then(|attribute| attribute.t.as_deref())
                .map(file::constant)
                .transpose()?;
            let fill = filler.as_ref().map_or(Ok(0.0), Constant::scalar)?;
            let values = std::iter::repeat_n(fill.into(), product(&dims));
            numbers(dims, values, filler.is_none_or(|filler| filler.array.is_float()))
        }
        // Exporters leave casts that change nothing.
        ("Cast", Value::Signal(signal)) if to == "float32" && !is_integers(signal) => value,
        ("Cast", Value::Constant(constant))
            if constant.element().is_ok_and(|element| element.to_string() == to) =>
        {
            value
        }
        ("Cast", _) if to == "int8" || to == "uint8" => {
            let values = value.numbers().ok_or("it is supported only on shapes")?.to_integers().into_iter();
            let data = match to {
                "int8" => crate::Data::Int8(values.map(|x| x as i8).collect()),
                _ => crate::Data::Uint8(values.map(|x| x as u8).collect()),
            };
            Value::Constant(Constant::plain(value.dims().to_vec(), data))
        }
        ("Cast", _) => map(|x| x, to.starts_with("float"))?,
        ("Floor", _) => map(f64::floor, true)?,
        _ => value.product(call.int("keepdims", 1) != 0)?,
    };
    Ok(vec![result])
}
