//! ONNX's operators that move values.

use super::{Call, is_integers};
use crate::Arithmetic;
use crate::import::movement::Span;
use crate::import::{Lowered, Signal, Value, resolve_axis};
use crate::limits::product;

impl Call<'_, '_> {
    /// The axes that a list of `count` entries applies to.
    pub fn axes(&self, given: Option<Vec<i64>>, count: usize, rank: usize) -> Lowered<Vec<usize>> {
        let axes = given.unwrap_or((0..count as i64).collect());
        ensure!(axes.len() == count, "its lists differ in length");
        let axes = axes.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Lowered<Vec<_>>>()?;
        ensure!((1..count).all(|at| !axes[..at].contains(&axes[at])), "it names an axis twice");
        Ok(axes)
    }
}

pub(super) fn pad(call: &mut Call) -> Lowered<Vec<Value>> {
    let mode = call.choice("mode", &["constant", "reflect", "edge"])?;
    let (pads, input) = (call.list("pads", 1)?.ok_or("it lacks its amounts")?, call.signal(0)?);
    let value =
        if call.has_input(2) { call.constant(2, "value")?.scalar()? } else { call.float("value", 0.0) };
    let (given, mut amounts) = (call.list("axes", 3)?, vec![[0; 2]; input.view.dims.len()]);
    let count = given.as_ref().map_or(amounts.len(), Vec::len);
    ensure!(pads.len() == 2 * count, "it needs two amounts for each axis");
    for (entry, axis) in call.axes(given, count, amounts.len())?.into_iter().enumerate() {
        amounts[axis] = [pads[entry], pads[count + entry]];
    }
    let stored = if is_integers(&input) {
        Some(input.element.to_graph(value as i64).ok_or("its value is out of range")?)
    } else if let Some(from) = input.plain().filter(|_| input.element.is_wide()) {
        (value == 0.0).then_some(from.zero_point)
    } else {
        input.reals()?.values.iter().position(|&real| real == value).map(|index| index as i16 - 128)
    };
    let view = match (mode, stored) {
        ("reflect", _) => call.net().mirror(input.on_npu()?, &amounts, false)?,
        ("edge", _) => {
            call.net().pad_from_inside(input.on_npu()?, &amounts, |at, size| at.clamp(0, size - 1))?
        }
        (_, Some(stored)) => call.net().pad(input.on_npu()?, &amounts, stored)?,
        (_, None) => {
            let (view, to) = (call.requantized(0)?, call.target()?.quantization);
            let value = to.quantize_to(call.net().data_type(&view), value, Arithmetic::Onnx);
            let view = call.net().pad(&view, &amounts, value)?;
            return call.gives(view);
        }
    };
    Ok(vec![input.moved(view).into()])
}

pub(super) fn repeat(call: &mut Call) -> Lowered<Vec<Value>> {
    let (input, sizes) = (call.signal(0)?, call.constant(1, "sizes")?.integers()?);
    let view = match call.name {
        "Expand" => call.net().expand(input.on_npu()?, &sizes)?,
        _ => call.net().tile(input.on_npu()?, &sizes)?,
    };
    Ok(vec![input.moved(view).into()])
}

pub(super) fn concat(call: &mut Call) -> Lowered<Vec<Value>> {
    let axis = call.int("axis", 1);
    let parts = (0..call.input_count()).map(|position| call.value(position)).collect::<Lowered<Vec<_>>>()?;
    if let Some(numbers) = call.net().concat_numbers(&parts, axis)? {
        return Ok(vec![numbers]);
    }
    // Parts whose stored values mean the same are joined as they are.
    let signals = parts.into_iter().map(Value::signal).collect::<Lowered<Vec<_>>>().unwrap_or_default();
    let meaning = |signal: &Signal| {
        (
            signal.element,
            signal.plain().filter(|_| signal.element.is_wide()),
            signal.reals().ok().map(|reals| reals.values.clone()),
        )
    };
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
    for (entry, axis) in
        call.axes(call.list("axes", 3)?, starts.len(), value.dims().len())?.into_iter().enumerate()
    {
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
    let agree = sizes.len() == count && call.int("num_outputs", count as i64) == count as i64;
    ensure!(agree, "its sizes or its num_outputs do not match its {count} outputs");
    call.net().split(&value, axis, &sizes)
}

pub(super) fn gather(call: &mut Call) -> Lowered<Vec<Value>> {
    let (indices, value) = (call.constant(1, "indices")?, call.value(0)?);
    let axis = resolve_axis(call.int("axis", 0), value.dims().len())?;
    Ok(vec![call.net().gather(&value, axis, &indices)?])
}

pub(super) fn reshape(call: &mut Call) -> Lowered<Vec<Value>> {
    let value = call.value(0)?;
    let dims = value.dims();
    let result = match call.name {
        "Reshape" => {
            let mut shape = call.list("shape", 1)?.ok_or("it lacks a shape")?;
            ensure!(!call.flag("allowzero", false)? || !shape.contains(&0), "its result is empty");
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
        "Dropout" => {
            // Outside training it copies, whatever its ratio.
            call.ignore(&["ratio", "seed"]);
            call.ignore_input(1);
            let trains = call.has_input(2) && call.constant(2, "training_mode")?.integers()? != [0];
            ensure!(!trains, "it is in training mode; export the model for evaluation");
            value
        }
        _ => value,
    };
    Ok(vec![result])
}

pub(super) fn transpose(call: &mut Call) -> Lowered<Vec<Value>> {
    let value = call.value(0)?;
    let order = call.ints("perm")?.unwrap_or((0..value.dims().len() as i64).rev().collect());
    Ok(vec![call.net().permute(&value, &order)?])
}

pub(super) fn blocks(call: &mut Call) -> Lowered<Vec<Value>> {
    let (block, value) = (call.int("blocksize", 0), call.value(0)?);
    ensure!((1..=u16::MAX.into()).contains(&block), "its blocksize is {block}");
    let &[1, _, height, width] = value.dims() else { return Err("its input must be one image".into()) };
    let (height, width) = (height as i64, width as i64);
    let larger = [1, -1, height * block, width * block];
    let (split, order, joined) = match call.name {
        "SpaceToDepth" => {
            ensure!(height % block == 0 && width % block == 0, "its blocksize does not divide its image");
            let (height, width) = (height / block, width / block);
            ([-1, height, block, width, block], [2, 4, 0, 1, 3], [1, -1, height, width])
        }
        _ if call.choice("mode", &["DCR", "CRD"])? == "DCR" => {
            ([block, block, -1, height, width], [2, 3, 0, 4, 1], larger)
        }
        _ => ([-1, block, block, height, width], [0, 3, 1, 4, 2], larger),
    };
    Ok(vec![call.net().shuffle(&value, &split, &order, &joined)?])
}
