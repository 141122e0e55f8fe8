//! ONNX's constants, casts and shape arithmetic, which are all worked out on import.

use super::proto::{self, Kind};
use super::{Call, file};
use crate::import::movement::{Span, numbers};
use crate::import::{Constant, Lowered, Value, checked_dims};
use crate::limits::product;

/// The bytes that a number takes at most, which is what making one is charged.
const NUMBER_BYTES: usize = size_of::<i64>();

pub(super) fn constant(call: &mut Call) -> Lowered<Vec<Value>> {
    let value =
        if let Some(tensor) = call.attribute("value", Kind::Tensor).and_then(|value| value.t.as_deref()) {
            call.net().charge(tensor.raw_data.len())?;
            Value::Constant(file::constant(tensor)?)
        } else if let Some(value) = call.attribute("value_int", Kind::Int) {
            numbers(Vec::new(), [value.i as f64].into_iter(), "int64")?
        } else if let Some(value) = call.attribute("value_float", Kind::Float) {
            numbers(Vec::new(), [value.f.into()].into_iter(), "float32")?
        } else if let Some(value) = call.attribute("value_ints", Kind::Ints) {
            numbers(vec![value.ints.len()], value.ints.iter().map(|&x| x as f64), "int64")?
        } else if let Some(value) = call.attribute("value_floats", Kind::Floats) {
            numbers(vec![value.floats.len()], value.floats.iter().map(|&x| x.into()), "float32")?
        } else {
            return Err("its value is not a dense tensor of numbers".into());
        };
    Ok(vec![value])
}

pub(super) fn constant_of_shape(call: &mut Call) -> Lowered<Vec<Value>> {
    let dims = checked_dims(&call.constant(0, "shape")?.integers()?)?;
    let filler = call.attribute("value", Kind::Tensor).and_then(|value| value.t.as_deref());
    let filler = filler.map(file::constant).transpose()?;
    let (fill, type_name) = match &filler {
        Some(filler) if filler.count() == 1 => (filler.unscaled()?.get(0), filler.type_name()),
        Some(_) => return Err("its value must be one number".into()),
        None => (0.0, "float32"),
    };
    call.net().charge(product(&dims) * NUMBER_BYTES)?;
    Ok(vec![numbers(dims.clone(), std::iter::repeat_n(fill, product(&dims)), type_name)?])
}

/// A function of each of a constant's numbers, in the named type.
pub(super) fn mapped(
    call: &mut Call,
    constant: &Constant,
    function: fn(f64) -> f64,
    type_name: &str,
) -> Lowered<Value> {
    call.net().charge(constant.count() * NUMBER_BYTES)?;
    numbers(constant.dims().to_vec(), constant.unscaled()?.values().map(function), type_name)
}

pub(super) fn cast(call: &mut Call) -> Lowered<Vec<Value>> {
    // These apply only to 8-bit floats.
    call.ignore(&["saturate", "round_mode"]);
    let (value, to) = (call.value(0)?, proto::type_name(call.int("to", 0)));
    let from = match &value {
        Value::Signal(signal) => signal.type_name(),
        Value::Constant(constant) => constant.scaling().map_or(constant.type_name(), |_| "float32").into(),
    };
    // Exporters leave casts that change nothing.
    Ok(vec![match &value {
        _ if from == to => value,
        Value::Constant(constant) => mapped(call, constant, |x| x, to)?,
        Value::Signal(_) => return Err(format!("it casts an activation from {from} to {to}").into()),
    }])
}

pub(super) fn shape(call: &mut Call) -> Lowered<Vec<Value>> {
    let value = call.value(0)?;
    let span =
        Span::python(value.dims().len(), Some(call.int("start", 0)), Some(call.int("end", i64::MAX)), 1)?;
    Ok(vec![call.net().slice(&value.shape("int64")?, 0, span)?])
}

pub(super) fn reduce_product(call: &mut Call) -> Lowered<Vec<Value>> {
    let none_is_nothing = call.flag("noop_with_empty_axes", false)?;
    let axes =
        call.list("axes", 1)?.filter(|axes| !axes.is_empty()).unwrap_or(vec![0; (!none_is_nothing).into()]);
    Ok(vec![call.value(0)?.product(&axes, call.flag("keepdims", true)?)?])
}
