//! ONNX's conversions between floats and integers, and the encodings of a node's operands and result.

use super::demands::Demand;
use super::{Call, proto};
use crate::import::constant::Scaling;
use crate::import::signal::Encoding;
use crate::import::{Constant, Lowered, Refusal, Signal, Value, View, resolve_axis};
use crate::{Arithmetic, Data, Element, Table};

const STAYS_IN_FLOAT: &str = "its result stays in float; it must go to QuantizeLinear, with one scale";

fn element(type_name: &str) -> Lowered<Element> {
    match type_name {
        "int8" => Ok(Element::Int8),
        "uint8" => Ok(Element::Uint8),
        "int16" => Ok(Element::Int16),
        "uint16" => Ok(Element::Uint16),
        other => Err(format!("it quantises to {other}, and the NPU takes integers of 8 or 16 bits").into()),
    }
}

impl Call<'_, '_> {
    /// The scale at `position` and the zero point after it, with the zero point's type if there is one.
    fn scaling(&self, position: usize, most: usize) -> Lowered<(Scaling, Option<&'static str>)> {
        let scales = self.constant(position, "scale")?;
        let zero_points =
            self.has_input(position + 1).then(|| self.constant(position + 1, "zero point")).transpose()?;
        ensure!(scales.type_name() == "float32" && scales.count() > 0, "its scale is not float32");
        ensure!(scales.dims().len() <= 1 || scales.count() == 1, "it has a scale for each block");
        let count = scales.count().max(zero_points.as_ref().map_or(0, Constant::count));
        ensure!(count <= most, "it has {count} scales or zero points where it needs {most} at most");
        let type_name = zero_points.as_ref().map(Constant::type_name);
        let zero_points =
            zero_points.map_or(Ok(Vec::new()), |all| all.unscaled().map(|all| all.to_integers()))?;
        Ok((Scaling { scales: scales.unscaled()?.to_floats(), zero_points, axis: 0 }, type_name))
    }

    /// The same for a constant. Scales for each channel run along `axis`.
    fn scaling_of(
        &mut self,
        constant: &Constant,
        position: usize,
        axis: i64,
    ) -> Lowered<(Scaling, Option<&'static str>)> {
        let (mut scaling, type_name) = self.scaling(position, constant.count().max(1))?;
        self.net().charge(scaling.scales.len() + scaling.zero_points.len())?;
        if !scaling.is_per_tensor() {
            scaling.axis = resolve_axis(axis, constant.dims().len())?;
        }
        scaling.check(constant.dims())?;
        Ok((scaling, type_name))
    }

    /// The encoding of an activation. Without a zero point its type is `known`, or else uint8.
    pub fn encoding(&self, position: usize, known: Option<Element>) -> Lowered<Encoding> {
        let (scaling, type_name) = self.scaling(position, 1)?;
        let element = type_name.map(element).transpose()?.or(known).unwrap_or(Element::Uint8);
        ensure!(known.is_none_or(|known| known == element), "its zero point and its values differ in type");
        let own = Encoding { element, quantization: scaling.quantization(element)? };
        Ok(self.importer.merged.get(self.result()).copied().unwrap_or(own))
    }

    /// The type that an attribute names, if it names one.
    fn type_attribute(&self, name: &'static str) -> Option<&'static str> {
        Some(self.int(name, 0)).filter(|&code| code != 0).map(proto::type_name)
    }

    /// The encoding that a QuantizeLinear gives.
    pub fn quantizer_encoding(&self) -> Lowered<Encoding> {
        self.encoding(1, self.type_attribute("output_dtype").map(element).transpose()?)
    }

    /// The input at `position`, dequantised by the two after it. Scales for each channel run along `axis`.
    pub fn dequantized(&mut self, position: usize, axis: i64) -> Lowered<Value> {
        // Its own faults are worth naming even where its input is refused.
        self.scaling(position + 1, usize::MAX)?;
        match self.value(position)? {
            Value::Signal(signal) => {
                let from = self.encoding(position + 1, Some(signal.element))?;
                Ok(signal.dequantized(from.quantization, "DequantizeLinear")?.into())
            }
            Value::Constant(constant) => {
                let (scaling, type_name) = self.scaling_of(&constant, position + 1, axis)?;
                let same_type = type_name.is_none_or(|name| name == constant.type_name());
                ensure!(same_type, "its zero point and its values differ in type");
                let is_valid = constant.element().is_ok() || scaling.is_symmetric();
                ensure!(is_valid, "its int32 values have a zero point, which the format does not allow");
                Ok(Value::Constant(constant.with_scaling(scaling)?))
            }
        }
    }

    /// An input that an integer sum can read: a dequantised tensor or constant. So is a function of one whose
    /// values all stay on its steps, such as a Relu.
    pub fn operand(&mut self, position: usize) -> Lowered<View> {
        let signal = match self.value(position)? {
            Value::Constant(constant) => return self.net().constant_view(&constant),
            Value::Signal(signal) => signal,
        };
        if let Some(from) = signal.plain() {
            return self.net().read_as(signal.on_npu()?, from);
        }
        let (reals, view) = (signal.reals()?, signal.on_npu()?);
        let from = self.net().quantization(view);
        let table = Table(Box::new(reals.values.map(|real| from.quantize(real, Arithmetic::Onnx))));
        let on_steps = table.0.map(|stored| from.dequantize(stored)) == *reals.values;
        ensure!(on_steps, "its input comes from a float operator and is not quantised");
        self.net().table(view, table, from)
    }

    fn demanded(&self) -> Demand {
        let own = || self.importer.demands.get(self.result()).copied().unwrap_or(Demand::Float);
        self.packed_target().map_or_else(own, Demand::Encoding)
    }

    /// Whether any of its inputs is a tensor of 16-bit values.
    pub fn is_wide(&self) -> bool {
        self.node.input.iter().any(|name| {
            matches!(self.importer.values.get(name.as_str()), Some(Value::Signal(signal)) if signal.element.is_wide())
        })
    }

    /// The encoding that all readers of the result give it, if there is one.
    pub fn demand(&self) -> Option<Encoding> {
        self.target().ok()
    }

    pub fn target(&self) -> Lowered<Encoding> {
        self.demanded().encoding(STAYS_IN_FLOAT)
    }

    /// The only result: `view`, which is already rounded to the target.
    pub fn gives(&self, view: View) -> Lowered<Vec<Value>> {
        let to = self.target()?;
        ensure!(
            self.importer.net.data_type(&view) == to.element.data_type(),
            "its input and its result differ in width; only a QuantizeLinear between two layers may change that"
        );
        Ok(vec![Signal::integers(view, to.element).dequantized(to.quantization, "DequantizeLinear")?.into()])
    }

    /// The input at `position`, rounded to the result's encoding.
    pub fn requantized(&mut self, position: usize) -> Lowered<View> {
        let to = self.target()?;
        match self.value(position)? {
            Value::Signal(signal) => {
                Ok(self.net().quantize(&signal, "QuantizeLinear", to)?.on_npu()?.clone())
            }
            Value::Constant(constant) => {
                let is_real = constant.scaling().is_some() || constant.type_name() == "float32";
                ensure!(is_real, "it joins integers with floats");
                let data_type = to.element.data_type();
                let stored = constant
                    .reals()
                    .into_iter()
                    .map(|real| to.quantization.quantize_to(data_type, real, Arithmetic::Onnx));
                self.net().stored_constant(constant.dims(), data_type, to.quantization, stored.collect())
            }
        }
    }
}

impl Demand {
    /// The encoding, or else a refusal for this `reason`.
    pub fn encoding(self, reason: &'static str) -> Lowered<Encoding> {
        match self {
            Demand::Encoding(encoding) => Ok(encoding),
            Demand::Float => Err(reason.into()),
            Demand::Blocked => Err(Refusal::Neighbour(reason)),
        }
    }
}

pub(super) fn quantize(call: &mut Call) -> Lowered<Vec<Value>> {
    // Only 8-bit floats can fail to saturate.
    call.ignore(&["saturate"]);
    let precision = call.type_attribute("precision").unwrap_or("float32");
    ensure!(precision == "float32", "it divides in {precision}, and only float32 is supported");
    let axis = call.int("axis", 1);
    if let Ok(Value::Constant(weights)) = call.value(0) {
        return Ok(vec![Value::Constant(quantize_weights(call, &weights, axis)?)]);
    }
    let (to, mut signal) = (call.quantizer_encoding()?, call.signal(0)?);
    if to.element.is_wide() && signal.reals().is_ok() && !signal.is_host_only() {
        // No table gives 16 bits, so a function of 8-bit values must stay on their steps.
        let view = call.operand(0)?;
        let from = call.net().quantization(&view);
        signal = Signal::integers(view, signal.element).dequantized(from, "DequantizeLinear")?;
    }
    Ok(vec![call.net().quantize(&signal, "QuantizeLinear", to)?.into()])
}

/// Training with quantisation leaves float weights behind a QuantizeLinear.
fn quantize_weights(call: &mut Call, weights: &Constant, axis: i64) -> Lowered<Constant> {
    ensure!(weights.type_name() == "float32", "it requantises a constant; fold that into the model");
    let (scaling, type_name) = call.scaling_of(weights, 1, axis)?;
    let named = call.type_attribute("output_dtype");
    ensure!(named.zip(type_name).is_none_or(|(a, b)| a == b), "its zero point and its output_dtype differ");
    call.net().charge(weights.count())?;
    let steps = weights.reals().into_iter().enumerate().map(|(index, value)| {
        let (scale, zero_point) = scaling.of_value(weights.dims(), index);
        (value / scale).round_ties_even() + zero_point as f32
    });
    let data = match element(type_name.or(named).unwrap_or("uint8"))? {
        Element::Int8 => Data::Int8(steps.map(|steps| steps as i8).collect()),
        Element::Int16 => Data::Int16(steps.map(|steps| steps as i16).collect()),
        Element::Uint16 => Data::Uint16(steps.map(|steps| steps as u16).collect()),
        _ => Data::Uint8(steps.map(|steps| steps as u8).collect()),
    };
    Ok(Constant::plain(weights.dims().to_vec(), data))
}

pub(super) fn dequantize(call: &mut Call) -> Lowered<Vec<Value>> {
    let to = call.type_attribute("output_dtype").unwrap_or("float32");
    ensure!(to == "float32", "it gives {to}, and only float32 is supported");
    Ok(vec![call.dequantized(0, call.int("axis", 1))?])
}
