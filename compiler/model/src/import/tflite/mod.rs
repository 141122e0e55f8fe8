//! The TFLite importer.

mod dilation;
mod functions;
mod layers;
mod movement;
mod operators;
mod schema;

use super::signal::{Encoding, Meaning};
use super::{Constant, Failure, Lowered, Lowering, Refusal, Signal, Value, View};
use crate::array::shape_text;
use crate::layout::in_order;
use crate::limits::product;
use crate::{Arithmetic, Element, Model, Tail};
pub(super) use operators::support;
pub(super) use schema::File;
use schema::{Operator, Table, Tensor};

/// What is known of a tensor so far.
#[derive(Clone)]
enum Slot {
    Unwritten,
    Refused,
    Known(Value),
}

impl Tensor<'_> {
    fn has_fixed_samples(&self) -> bool {
        self.open_axes.iter().all(|&axis| axis == 0)
    }

    fn encoding(&self) -> Lowered<Encoding> {
        let (element, name) = (self.element()?, &self.name);
        ensure!(element != Element::Float32, "{name:?} is float32; quantise the whole model to int8");
        let scaling = self.scaling()?.ok_or(format!("{name:?} has no scale"))?;
        Ok(Encoding { element, quantization: scaling.quantization(element)? })
    }
}

impl File<'_> {
    pub(super) fn import(&self, channels_first: bool, tail: Tail) -> Result<Model, Failure> {
        let mut net = Lowering::new(self.arithmetic()?);
        let mut slots = vec![Slot::Unwritten; self.tensors.len()];
        for &index in &self.inputs {
            net.begin(&self.tensors[index].name, "input");
            let input = self.input(&mut net, index, channels_first);
            slots[index] = net.record(input).map_or(Slot::Refused, |signal| Slot::Known(signal.into()));
        }
        self.check_order()?;
        let dilations = self.dilations();
        for (position, operator) in self.operators.iter().enumerate() {
            let name = operator
                .outputs
                .first()
                .map(|&index| &self.tensors[index].name)
                .filter(|name| !name.is_empty());
            net.begin(name.unwrap_or(&format!("#{position}")), &operator.name);
            let mut call = Call {
                file: self,
                operator,
                name: "",
                options: operator.options,
                dilation: dilations.get(&position).copied(),
                slots: &slots,
                net: &mut net,
            };
            let values = operators::lower(&mut call).and_then(|values| call.check_results(values));
            let mut values = net.record(values).into_iter().flatten();
            for &index in &operator.outputs {
                slots[index] = values
                    .next()
                    .or_else(|| self.stand_in(&mut net, index))
                    .map_or(Slot::Refused, Slot::Known);
            }
        }
        for &index in &self.outputs {
            net.begin(&self.tensors[index].name, "output");
            let output = match &slots[index] {
                Slot::Known(Value::Signal(signal)) => net.output(signal.clone(), tail),
                Slot::Refused => Err(Refusal::Upstream),
                _ => Err("it does not depend on any input".into()),
            };
            net.record(output);
        }
        net.finish()
    }

    /// A model computes in uint8 if that is the type of a result that is more than a conversion.
    fn arithmetic(&self) -> Result<Arithmetic, Failure> {
        let mut activations = self.tensors.iter().filter(|tensor| tensor.bytes.is_empty());
        ensure!(!self.operators.is_empty(), "it has no operators");
        if !activations.any(|tensor| ["int8", "uint8"].contains(&tensor.type_name)) {
            return Err(Failure::NotQuantized("TensorFlow's converter"));
        }
        let computing = self.operators.iter().filter(|operator| operator.name != "QUANTIZE");
        let mut results =
            computing.flat_map(|operator| &operator.outputs).map(|&index| self.tensors[index].type_name);
        Ok(match results.find(|name| ["int8", "uint8"].contains(name)) {
            Some("uint8") => Arithmetic::TfliteUint8,
            _ => Arithmetic::Tflite,
        })
    }

    /// TFLite runs operators in the file's order, so each result must come before its readers.
    fn check_order(&self) -> Result<(), Failure> {
        let mut awaited = vec![false; self.tensors.len()];
        for &index in self.operators.iter().flat_map(|operator| &operator.outputs).chain(&self.inputs) {
            ensure!(
                !std::mem::replace(&mut awaited[index], true),
                "{:?} has two sources",
                self.tensors[index].name
            );
        }
        self.inputs.iter().for_each(|&index| awaited[index] = false);
        for operator in &self.operators {
            for &index in operator.inputs.iter().flatten() {
                let name = &self.tensors[index].name;
                ensure!(!awaited[index], "its operators form a cycle or are out of order at {name:?}");
            }
            operator.outputs.iter().for_each(|&index| awaited[index] = false);
        }
        Ok(())
    }

    /// The operator that reads a tensor, if it is a QUANTIZE and the only one.
    fn only_quantizer(&self, index: usize) -> Option<&Operator<'_>> {
        let mut readers = self.operators.iter().filter(|operator| operator.inputs.contains(&Some(index)));
        let first =
            readers.next().filter(|operator| operator.name == "QUANTIZE" && operator.outputs.len() == 1);
        first.filter(|_| readers.next().is_none() && !self.outputs.contains(&index))
    }

    /// The host does a leading QUANTIZE if it changes the type.
    fn input(&self, net: &mut Lowering, index: usize, channels_first: bool) -> Lowered<Signal> {
        let tensor = &self.tensors[index];
        let element = tensor.element()?;
        ensure!(tensor.has_fixed_samples(), "only its first axis may be open; convert it with a fixed size");
        let converted =
            self.only_quantizer(index).map(|operator| self.tensors[operator.outputs[0]].encoding());
        let converted = converted.transpose()?.filter(|to| to.element != element);
        let stored = converted.map_or_else(|| tensor.encoding(), Ok)?;
        let view = net.input(tensor.dims.clone()?, element, stored.quantization, channels_first)?;
        if let (Some(to), Some(input)) = (converted, net.inputs.last_mut()) {
            input.host_ops.push("QUANTIZE");
            if element != Element::Float32 {
                input.quantization = tensor.encoding()?.quantization;
                input.conversion = Some(functions::requantization(input.quantization, to.quantization));
            }
        }
        Ok(Signal::integers(view, stored.element))
    }

    /// A value with a refused result's declared shape and type, so that later operators are checked too.
    fn stand_in(&self, net: &mut Lowering, index: usize) -> Option<Value> {
        let (dims, encoding) =
            (self.tensors[index].dims.as_ref().ok()?, self.tensors[index].encoding().ok()?);
        let view = net.source(dims, in_order(dims.len()), encoding.quantization).ok();
        let view = view.filter(|_| self.tensors[index].has_fixed_samples())?;
        Some(Signal::integers(view, encoding.element).into())
    }
}

/// One operator being lowered.
struct Call<'a> {
    file: &'a File<'a>,
    operator: &'a Operator<'a>,
    name: &'static str,
    options: Table<'a>,
    /// Set if the operator is part of a dilated convolution that the converter took apart.
    dilation: Option<[usize; 2]>,
    slots: &'a [Slot],
    net: &'a mut Lowering,
}

impl<'a> Call<'a> {
    fn has_input(&self, position: usize) -> bool {
        self.index(position).is_ok()
    }

    fn index(&self, position: usize) -> Lowered<usize> {
        Ok(self
            .operator
            .inputs
            .get(position)
            .copied()
            .flatten()
            .ok_or(format!("it lacks input {position}"))?)
    }

    fn declared(&self, position: usize) -> Lowered<&'a Tensor<'a>> {
        Ok(&self.file.tensors[self.index(position)?])
    }

    fn result(&self) -> Lowered<&'a Tensor<'a>> {
        Ok(&self.file.tensors[*self.operator.outputs.first().ok_or("it has no output")?])
    }

    fn value(&mut self, position: usize) -> Lowered<Value> {
        let tensor = self.declared(position)?;
        match &self.slots[self.index(position)?] {
            Slot::Known(value) => Ok(value.clone()),
            Slot::Refused => Err(Refusal::Upstream),
            Slot::Unwritten => {
                let dims = tensor.dims.clone()?;
                ensure!(
                    !tensor.bytes.is_empty() || dims.contains(&0),
                    "nothing gives {:?} a value",
                    tensor.name
                );
                Ok(Value::Constant(Constant {
                    scaling: tensor.scaling()?,
                    ..Constant::plain(dims, tensor.data()?)
                }))
            }
        }
    }

    fn constant(&mut self, position: usize, role: &str) -> Lowered<Constant> {
        self.value(position)?.constant(role)
    }

    fn integers(&mut self, position: usize, role: &str) -> Lowered<Vec<i64>> {
        self.constant(position, role)?.integers()
    }

    fn integer(&mut self, position: usize, role: &str) -> Lowered<i64> {
        Ok(self.constant(position, role)?.scalar()? as i64)
    }

    /// An 8-bit input on the NPU, quantised as the file declares it.
    fn operand(&mut self, position: usize) -> Lowered<View> {
        let declared = self.declared(position)?.encoding()?;
        match self.value(position)? {
            Value::Constant(constant) => self.net.constant_view(&constant),
            Value::Signal(signal) => {
                ensure!(matches!(signal.meaning, Meaning::Integers), "its input is not quantised");
                self.net.read_as(signal.on_npu()?, declared.quantization)
            }
        }
    }

    /// The only result, in the type that the file declares.
    fn gives(&self, view: View) -> Lowered<Vec<Value>> {
        Ok(vec![Signal::integers(view, self.result()?.encoding()?.element).into()])
    }

    fn check_results(&self, values: Vec<Value>) -> Lowered<Vec<Value>> {
        ensure!(values.len() == self.operator.outputs.len(), "it has the wrong number of outputs");
        for (value, &index) in values.iter().zip(&self.operator.outputs) {
            let (tensor, declared) = (&self.file.tensors[index], self.file.tensors[index].dims.clone()?);
            let agree = product(value.dims()) == product(&declared);
            let (found, declared) = (shape_text(value.dims()), shape_text(&declared));
            let is_fixed = tensor.open_axes.is_empty() && self.dilation.is_none();
            ensure!(agree || !is_fixed, "it gives {found}, and the file says {declared}");
        }
        Ok(values)
    }
}
