//! The TFLite importer.

mod call;
mod dilation;
mod functions;
mod layers;
mod movement;
mod operators;
mod schema;
mod table;
mod tables;

use super::wiring::{Links, Wiring};
use super::*;
use crate::layout::in_order;
use crate::{Arithmetic, Element};
use call::Call;
pub(super) use operators::support;
pub(super) use schema::File;
use schema::{Operator, Tensor};

/// What is known of a tensor so far.
#[derive(Clone)]
enum Slot {
    Unwritten,
    Refused,
    Known(Value),
}

fn wiring<'a>(operators: impl IntoIterator<Item = &'a Operator<'a>>) -> Wiring<usize> {
    let links = |operator: &Operator| Links {
        inputs: operator.inputs.iter().flatten().copied().collect(),
        outputs: operator.outputs.clone(),
    };
    Wiring(operators.into_iter().map(links).collect())
}

impl Format for File<'_> {
    const CHANNELS_FIRST: bool = false;

    fn ports(&self) -> [Vec<Port>; 2] {
        let port = |&index: &usize| {
            let tensor = &self.tensors[index];
            Port {
                name: tensor.name.clone(),
                type_name: tensor.type_name,
                dims: tensor.declared_dims().unwrap_or_default(),
            }
        };
        [&self.inputs, &self.outputs].map(|ports| ports.iter().map(port).collect())
    }

    fn import(&self, channels_first: bool, options: &ImportOptions) -> Result<Imported, Failure> {
        self.check_order()?;
        let results = || self.operators.iter().flat_map(|operator| operator.outputs.iter().copied());
        let until = find_until(options, |name| results().find(|&index| self.tensors[index].name == name))?;
        let (outputs, stays) = wiring(&self.operators).cut(&self.outputs, &until);
        let positions: Vec<_> = (0..stays.len()).filter(|&position| stays[position]).collect();
        let wiring = wiring(positions.iter().map(|&position| &self.operators[position]));
        let inner = wiring.feeding(|at| !operators::may_end_on_host(&self.operators[positions[at]].name));

        let mut net = self.lowering(options.reference)?;
        let mut slots = vec![Slot::Unwritten; self.tensors.len()];
        for (port, &index) in self.inputs.iter().enumerate() {
            net.log.begin(&self.tensors[index].name, "input");
            let dims = self.tensors[index].declared_dims().map_err(Refusal::from);
            let dims = dims.and_then(|dims| options.input_dims(port, &dims));
            let input = dims.and_then(|dims| self.input(&mut net, index, dims, channels_first));
            slots[index] = net.log.record(input).map_or(Slot::Refused, |signal| Slot::Known(signal.into()));
        }
        let dilations = self.dilations(&outputs);
        for &position in &positions {
            let operator = &self.operators[position];
            let names: Vec<_> =
                operator.outputs.iter().map(|&index| self.tensors[index].name.clone()).collect();
            net.log.begin(names.first().unwrap_or(&format!("#{position}")), &operator.name);
            let mut call = Call::new(self, operator, &slots, &mut net);
            call.dilation = dilations.get(&position).copied();
            call.is_inner = operator.outputs.iter().any(|output| inner.contains(output));
            let values = operators::lower(&mut call);
            let (values, refused): (Vec<_>, _) = match net.log.record(values) {
                Ok(values) => (values.into_iter().map(Some).collect(), None),
                Err(place) => (
                    operator.outputs.iter().map(|&index| self.stand_in(&mut net, index)).collect(),
                    Some(place),
                ),
            };
            net.log.end(names, values.first().and_then(|value| value.as_ref()?.signal_dims()), refused);
            for (&index, value) in operator.outputs.iter().zip(values) {
                slots[index] = value.map_or(Slot::Refused, Slot::Known);
            }
        }
        for &index in &outputs {
            net.log.begin(&self.tensors[index].name, "output");
            let output = match &slots[index] {
                Slot::Known(Value::Signal(signal)) => net.output(signal.clone(), options.logits),
                Slot::Refused => Err(Refusal::UPSTREAM),
                _ => Err("it does not depend on any input".into()),
            };
            net.log.record(output).ok();
        }
        net.finish(&wiring, |index| {
            matches!(slots[index], Slot::Known(Value::Signal(_))).then(|| self.tensors[index].name.clone())
        })
    }
}

impl File<'_> {
    /// An empty graph that follows the runtime that the user asks for, or else TFLite Micro if it can.
    fn lowering(&self, asked: Option<Reference>) -> Result<Lowering, Failure> {
        ensure!(!self.operators.is_empty(), "it has no operators");
        let mut activations = self.tensors.iter().filter(|tensor| tensor.bytes.is_empty());
        if !activations.any(|tensor| ["int8", "uint8", "int16"].contains(&tensor.type_name)) {
            return Err(Failure::NotQuantized("TensorFlow's converter"));
        }
        let lacking =
            self.operators.iter().find_map(|operator| operators::lacking_in_micro(operator, &self.tensors));
        let reference = match (asked, lacking) {
            (Some(Reference::Micro), Some(what)) => {
                return Err(Failure::Option(format!("TFLite Micro has no {what}; leave out --reference")));
            }
            (Some(asked), _) => asked,
            (None, None) if !self.pads_batches_with_zero_point() => Reference::Micro,
            (None, _) => Reference::Litert,
        };
        Ok(Lowering::new(reference, Arithmetic::Tflite))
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
    fn input(
        &self,
        net: &mut Lowering,
        index: usize,
        dims: Vec<usize>,
        channels_first: bool,
    ) -> Lowered<Signal> {
        let tensor = &self.tensors[index];
        let element = tensor.element()?;
        tensor.check_all_read()?;
        let converted =
            self.only_quantizer(index).map(|operator| self.tensors[operator.outputs[0]].encoding());
        let converted = converted.transpose()?.filter(|to| to.element != element);
        let stored = converted.map_or_else(|| tensor.encoding(), Ok)?;
        let view = net.input(dims, element, stored.quantization, channels_first)?;
        if let (Some(to), Some(input)) = (converted, net.inputs.last_mut()) {
            input.host_ops.push("QUANTIZE");
            if element != Element::Float32 {
                input.quantization = tensor.encoding()?.quantization;
                input.conversion = Some(tables::requantization(input.quantization, to.quantization));
            }
        }
        Ok(Signal::integers(view, stored.element))
    }

    /// A value with a refused result's declared shape and type, so that later operators are checked too.
    fn stand_in(&self, net: &mut Lowering, index: usize) -> Option<Value> {
        let tensor = &self.tensors[index];
        let (dims, encoding) = (tensor.dims.as_ref().ok()?, tensor.encoding().ok()?);
        let view = net.source(dims, in_order(dims.len()), encoding.quantization).ok();
        let view = view.filter(|_| tensor.open_axes.iter().all(|&axis| axis == 0))?;
        Some(Signal::integers(view, encoding.element).into())
    }
}
