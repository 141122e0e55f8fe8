//! The TFLite importer.

mod call;
mod dilation;
mod functions;
mod inputs;
mod layers;
mod loops;
mod movement;
mod operators;
mod recurrent;
mod schema;
mod table;
mod tables;
mod tail;
mod variables;
mod wide;
mod wide_softmax;

use super::wiring::{Links, Wiring};
use super::*;
use crate::Arithmetic;
use crate::layout::in_order;
use call::Call;
pub(super) use operators::support;
pub(super) use schema::File;
use schema::{Operator, Tensor};
use variables::Variables;

/// What is known of a tensor so far.
#[derive(Clone)]
enum Slot {
    Unwritten,
    /// Or only the host's tail has it.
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
        let whole = wiring(&self.operators);
        let (outputs, mut stays) = whole.cut(&self.outputs, &until);
        self.keep_assignments(&whole, &mut stays);
        let positions: Vec<_> = (0..stays.len()).filter(|&position| stays[position]).collect();
        let wiring = wiring(positions.iter().map(|&position| &self.operators[position]));
        let operators: Vec<_> = positions.iter().map(|&position| &self.operators[position]).collect();
        let inner = wiring.feeding(|at| !operators::may_end_on_host(&operators[at].name));
        let is_inner = |operator: &Operator| operator.outputs.iter().any(|output| inner.contains(output));
        // An argmax that only ends the model is a step of its output, and needs no tail.
        let in_tail = wiring.fed_by(|at| match operators[at].name.as_ref() {
            "ARG_MAX" => is_inner(operators[at]),
            name => name == tail::DETECTOR,
        });

        let (mut net, mut tail) = (self.lowering(options.reference)?, tail::Builder::default());
        let mut slots = vec![Slot::Unwritten; self.tensors.len()];
        for (port, &index) in self.inputs.iter().enumerate() {
            net.log.begin(&self.tensors[index].name, "input");
            let dims = self.tensors[index].declared_dims().map_err(Refusal::from);
            let dims = dims.and_then(|dims| options.input_dims(port, &dims));
            let input = dims.and_then(|dims| self.input(&mut net, index, dims, channels_first));
            slots[index] = net.log.record(input).map_or(Slot::Refused, |signal| Slot::Known(signal.into()));
        }
        let (dilations, mut variables) = (self.dilations(&outputs), Variables::default());
        for (position, operator) in positions.iter().zip(operators) {
            let names: Vec<_> =
                operator.outputs.iter().map(|&index| self.tensors[index].name.clone()).collect();
            net.log.begin(names.first().unwrap_or(&format!("#{position}")), &operator.name);
            let mut call = Call::new(self, operator, &slots, &mut net, &mut variables);
            (call.dilation, call.is_inner) = (dilations.get(position).copied(), is_inner(operator));
            let (values, dims, refused) = if operator.outputs.iter().any(|output| in_tail.contains(output)) {
                let lowered = tail.lower(&mut call);
                let lowered = net.log.record(lowered);
                (Vec::new(), lowered.clone().ok(), lowered.err())
            } else {
                let lowered = operators::lower(&mut call);
                let (values, refused): (Vec<_>, _) = match net.log.record(lowered) {
                    Ok(values) => (values.into_iter().map(Some).collect(), None),
                    Err(place) => (
                        operator.outputs.iter().map(|&index| self.stand_in(&mut net, index)).collect(),
                        Some(place),
                    ),
                };
                let dims = values.first().and_then(|value| value.as_ref()?.signal_dims());
                (values, dims, refused)
            };
            net.log.end(names, dims, refused);
            let mut values = values.into_iter();
            operator
                .outputs
                .iter()
                .for_each(|&index| slots[index] = values.next().flatten().map_or(Slot::Refused, Slot::Known));
        }
        for &index in &outputs {
            net.log.begin(&self.tensors[index].name, "output");
            let signal = match &slots[index] {
                Slot::Known(Value::Signal(signal)) => Ok(signal.clone()),
                Slot::Refused => Err(Refusal::UPSTREAM),
                _ => Err("it does not depend on any input".into()),
            };
            let output = match in_tail.is_empty() {
                true => signal.and_then(|signal| net.output(signal, options.logits)),
                false => tail.output(&mut net, index, &self.tensors[index], signal.map(Value::from)),
            };
            net.log.record(output).ok();
        }
        net.tail = (!in_tail.is_empty()).then(|| tail.finish());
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
        let lacking = [self].into_iter().chain(&self.subgraphs).find_map(|graph| {
            graph.operators.iter().find_map(|operator| operators::lacking_in_micro(operator, &graph.tensors))
        });
        let reference = match (asked, lacking) {
            (Some(Reference::Micro), Some(what)) => {
                return Err(Failure::Option(format!("TFLite Micro has no {what}; leave out --reference")));
            }
            (Some(asked), _) => asked,
            (None, None) if !self.pads_batches_with_zero_point() && !self.has_wide_rsqrt() => {
                Reference::Micro
            }
            (None, _) => Reference::Litert,
        };
        Ok(Lowering::new(reference, Arithmetic::Tflite))
    }

    /// TFLite Micro's kernel for it rounds twice, at more bits than the NPU's tables can follow.
    fn has_wide_rsqrt(&self) -> bool {
        let roots = self.operators.iter().filter(|operator| operator.name == "RSQRT");
        roots.flat_map(|operator| &operator.outputs).any(|&index| self.tensors[index].type_name == "int16")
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

    /// A value with a refused result's declared shape and type, so that later operators are checked too.
    fn stand_in(&self, net: &mut Lowering, index: usize) -> Option<Value> {
        let tensor = &self.tensors[index];
        let (dims, encoding) = (tensor.dims.as_ref().ok()?, tensor.encoding().ok()?);
        let view = net.source(dims, in_order(dims.len()), encoding).ok();
        let view = view.filter(|_| tensor.open_axes.iter().all(|&axis| axis == 0))?;
        Some(Signal::integers(view, encoding.element).into())
    }
}
