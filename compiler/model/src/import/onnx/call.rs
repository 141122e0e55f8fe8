//! One ONNX node being lowered: its attributes, its inputs, and where its result is going.

use super::{Importer, proto};
use crate::import::constant::Scaling;
use crate::import::signal::Encoding;
use crate::import::{Constant, Lowered, Lowering, Signal, Value, View, resolve_axis};
use crate::limits::product;
use crate::{Data, Element};
use std::rc::Rc;

/// The operands and the result's encoding of a QOperator, as its QDQ form would have them.
pub struct Unpacked {
    pub operands: Vec<Value>,
    pub target: Encoding,
}

pub struct Call<'i, 'a> {
    importer: &'i mut Importer<'a>,
    pub node: &'a proto::Node,
    /// The operator's name; for a QOperator, that of the float operator it stands for.
    pub name: &'static str,
    pub unpacked: Option<Unpacked>,
}

impl<'i, 'a> Call<'i, 'a> {
    pub(super) fn new(importer: &'i mut Importer<'a>, node: &'a proto::Node) -> Self {
        Self { importer, node, name: "", unpacked: None }
    }

    pub fn net(&mut self) -> &mut Lowering {
        &mut self.importer.net
    }

    pub fn opset(&self) -> i64 {
        self.int("opset", self.importer.file.opset)
    }

    pub fn attribute(&self, name: &str) -> Option<&'a proto::Attribute> {
        self.node.attribute.iter().find(|attribute| attribute.name == name)
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.i)
    }

    pub fn float(&self, name: &str, default: f32) -> f32 {
        self.attribute(name).map_or(default, |attribute| attribute.f)
    }

    pub fn text(&self, name: &str, default: &'static str) -> &'a str {
        self.attribute(name)
            .map_or(default, |attribute| std::str::from_utf8(&attribute.s).unwrap_or_default())
    }

    /// A list that older operator sets hold in the attribute `name`, and newer ones in an input.
    pub fn list(&self, name: &str, position: usize) -> Lowered<Option<Vec<i64>>> {
        match self.attribute(name) {
            Some(attribute) => Constant::plain(vec![attribute.ints.len()], Data::Int(attribute.ints.clone()))
                .integers()
                .map(Some),
            None => self.has_input(position).then(|| self.constant(position, name)?.integers()).transpose(),
        }
    }

    pub fn input_count(&self) -> usize {
        self.unpacked.as_ref().map_or(self.node.input.len(), |unpacked| unpacked.operands.len())
    }

    pub fn has_input(&self, position: usize) -> bool {
        position < self.input_count() && (self.unpacked.is_some() || !self.node.input[position].is_empty())
    }

    pub fn value(&self, position: usize) -> Lowered<Value> {
        ensure!(self.has_input(position), "it lacks input {position}");
        match &self.unpacked {
            Some(unpacked) => Ok(unpacked.operands[position].clone()),
            None => self.importer.value(&self.node.input[position]),
        }
    }

    pub fn constant(&self, position: usize, role: &str) -> Lowered<Constant> {
        self.value(position)?.constant(role)
    }

    pub fn signal(&self, position: usize) -> Lowered<Signal> {
        self.value(position)?.signal()
    }

    /// The scale at `position` and the zero point after it, with the zero point's type if there is one.
    pub fn scaling(&mut self, position: usize) -> Lowered<(Scaling, Option<Element>)> {
        let values = self.scaling_values(position);
        self.net().charge(values)?;
        self.read_scaling(position)
    }

    fn scaling_values(&self, position: usize) -> usize {
        [position, position + 1]
            .iter()
            .filter_map(|&at| self.value(at).ok())
            .map(|value| product(value.dims()))
            .sum()
    }

    fn read_scaling(&self, position: usize) -> Lowered<(Scaling, Option<Element>)> {
        let scales = self.constant(position, "scale")?.array;
        ensure!(scales.is_float() && scales.len() > 0, "its scale is not float32");
        ensure!(scales.dims.len() <= 1 || scales.len() == 1, "it has a scale for each block");
        let zero_points =
            self.has_input(position + 1).then(|| self.constant(position + 1, "zero point")).transpose()?;
        let element =
            zero_points.as_ref().map(|zero_points| zero_points.element().unwrap_or(Element::Float32));
        let zero_points = zero_points.map(|zero_points| zero_points.array.to_integers()).unwrap_or_default();
        Ok((Scaling { scales: scales.to_floats(), zero_points, axis: 0 }, element))
    }

    /// The encoding of an activation. Without a zero point its type is `known`, or else uint8.
    pub fn encoding(&self, position: usize, known: Option<Element>) -> Lowered<Encoding> {
        if let Some(&merged) =
            self.node.output.first().and_then(|result| self.importer.merged.get(result.as_str()))
        {
            return Ok(merged);
        }
        ensure!(self.scaling_values(position) <= 2, "an activation must have one scale and one zero point");
        let (scaling, element) = self.read_scaling(position)?;
        let named = (proto::type_name(self.int("output_dtype", 0)) == "int8").then_some(Element::Int8);
        let element = element.or(known).or(named).unwrap_or(Element::Uint8);
        ensure!(element != Element::Float32, "its activations are not int8 or uint8");
        Ok(Encoding { element, quantization: scaling.quantization(element)? })
    }

    /// The input at `position`, dequantised by the two after it. Scales for each channel run along `axis`.
    pub fn dequantized(&mut self, position: usize, axis: i64) -> Lowered<Value> {
        match self.value(position)? {
            Value::Signal(signal) => {
                let from = self.encoding(position + 1, Some(signal.element))?;
                ensure!(from.element == signal.element, "its zero point and its input differ in type");
                Ok(signal.dequantized(from.quantization, "DequantizeLinear")?.into())
            }
            Value::Constant(Constant { array, .. }) => {
                let (mut scaling, _) = self.scaling(position + 1)?;

                if !scaling.is_per_tensor() {
                    scaling.axis = resolve_axis(axis, array.dims.len())?;
                }
                Ok(Value::Constant(Constant { array, scaling: Some(Rc::new(scaling)) }))
            }
        }
    }

    /// An input that an integer kernel can read: a dequantised tensor or constant.
    pub fn operand(&mut self, position: usize) -> Lowered<View> {
        match self.value(position)? {
            Value::Constant(constant) => self.net().constant_view(&constant),
            Value::Signal(signal) => {
                let from = signal
                    .reals()?
                    .plain
                    .ok_or("its input comes from a float operator and is not quantised")?;
                self.net().read_as(signal.on_npu()?, from)
            }
        }
    }

    /// The encoding that all readers of the result give it, if there is one.
    pub fn demand(&self) -> Option<Encoding> {
        let demanded = || *self.importer.demands.get(self.node.output.first()?.as_str())?;
        self.unpacked.as_ref().map(|unpacked| unpacked.target).or_else(demanded)
    }

    pub fn target(&self) -> Lowered<Encoding> {
        Ok(self.demand().ok_or("its result stays in float; it must go to QuantizeLinear, with one scale")?)
    }

    /// The only result: `view`, which is already rounded to the target.
    pub fn gives(&self, view: View) -> Lowered<Vec<Value>> {
        let to = self.target()?;
        Ok(vec![Signal::integers(view, to.element).dequantized(to.quantization, "DequantizeLinear")?.into()])
    }

    /// Whether the first input comes straight from a float operator that computes.
    pub fn follows_float_layer(&self) -> bool {
        let layers = ["Conv", "Gemm", "MatMul", "Add", "Mul", "AveragePool", "GlobalAveragePool"];
        let feeds = |node: &&proto::Node| node.output.first() == self.node.input.first();
        self.importer
            .file
            .nodes
            .iter()
            .find(feeds)
            .is_some_and(|node| layers.contains(&node.op_type.as_str()))
    }
}
