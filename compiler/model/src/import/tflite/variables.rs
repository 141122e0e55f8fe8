//! Resource variables, which an initialising subgraph sets and every inference reads and assigns.

use super::{Call, File, Operator, Tensor};
use crate::Arithmetic;
use crate::import::signal::Encoding;
use crate::import::wiring::Wiring;
use crate::import::{Constant, Lowered, Signal, Value, View};
use crate::limits::product;
use std::collections::{HashMap, HashSet};

/// A variable's container and its own name.
type Name<'a> = [&'a [u8]; 2];

#[derive(Default)]
struct Variable {
    initial: Option<Constant>,
    /// What the inference before left in it, if that is read.
    past: Option<View>,
    latest: Option<View>,
}

#[derive(Default)]
pub struct Variables(HashMap<[Vec<u8>; 2], Variable>);

impl Variables {
    fn named(&mut self, name: Name) -> &mut Variable {
        self.0.entry(name.map(Vec::from)).or_default()
    }
}

impl<'a> File<'a> {
    fn maker(&self, index: usize, name: &str) -> Option<&Operator<'a>> {
        self.operators.iter().find(|operator| operator.outputs == [index] && operator.name == name)
    }

    /// The variable that an operator reads or assigns.
    fn variable(&self, operator: &Operator) -> Option<Name<'a>> {
        let options = &self.maker((*operator.inputs.first()?)?, "VAR_HANDLE")?.options;
        Some([options.bytes("container").ok()?, options.bytes("shared_name").ok()?])
    }

    /// Adds to the operators that `stay` those that give a value to a variable that they read.
    pub(super) fn keep_assignments(&self, wiring: &Wiring<usize>, stay: &mut [bool]) {
        loop {
            let reads = self
                .operators
                .iter()
                .zip(&*stay)
                .filter(|&(read, &stays)| stays && read.name == "READ_VARIABLE");
            let read: HashSet<_> = reads.map(|(operator, _)| self.variable(operator)).collect();
            let is_wanted = |&at: &usize| match self.operators[at].name.as_ref() {
                "CALL_ONCE" => !stay[at] && !read.is_empty(),
                "ASSIGN_VARIABLE" => !stay[at] && read.contains(&self.variable(&self.operators[at])),
                _ => false,
            };
            let wanted: HashSet<_> = (0..stay.len()).filter(is_wanted).collect();
            if wanted.is_empty() {
                return;
            }
            let needed = wiring.feeding(|at| wanted.contains(&at));
            for (at, operator) in self.operators.iter().enumerate() {
                stay[at] |= wanted.contains(&at) || operator.outputs.iter().any(|id| needed.contains(id));
            }
        }
    }

    /// The integers that a variable holds. One of floats holds those that are dequantised to be assigned to it.
    fn held(&self, name: Name, value: &Tensor) -> Lowered<Encoding> {
        if value.type_name != "float32" {
            return value.encoding();
        }
        let mut assignments = self.operators.iter().filter(|operator| operator.name == "ASSIGN_VARIABLE");
        let source =
            assignments.find(|operator| self.variable(operator) == Some(name)).and_then(|assignment| {
                *self.maker((*assignment.inputs.get(1)?)?, "DEQUANTIZE")?.inputs.first()?
            });
        self.tensors[source.ok_or(FLOAT_VARIABLE)?].encoding()
    }
}

const FLOAT_VARIABLE: &str =
    "its variable holds floats that no one scale stands for; quantise the whole model";

impl<'a> Call<'a> {
    fn variable(&self) -> Lowered<Name<'a>> {
        self.ignore_input(0);
        Ok(self.file.variable(self.operator).ok_or("its variable does not come from a VAR_HANDLE")?)
    }
}

pub(super) fn handle(call: &mut Call) -> Lowered<Vec<Value>> {
    call.options.ignore(&["container", "shared_name"]);
    Ok(Vec::new())
}

pub(super) fn call_once(call: &mut Call) -> Lowered<Vec<Value>> {
    let graph = call.file.subgraph(call.options.int("init_subgraph_index")?)?;
    for operator in graph.operators.iter().filter(|operator| operator.name != "VAR_HANDLE") {
        let (Some(name), "ASSIGN_VARIABLE", &[_, Some(value)]) =
            (graph.variable(operator), operator.name.as_ref(), &operator.inputs[..])
        else {
            return Err("its subgraph must only assign constants to variables".into());
        };
        let (value, variable) = (&graph.tensors[value], call.variables.named(name));
        ensure!(variable.latest.is_none(), "it comes after a use of one of its variables");
        value.check_all_read()?;
        call.net.charge(value.bytes.len())?;
        variable.initial = Some(value.constant()?);
    }
    Ok(Vec::new())
}

/// The stored values that a variable of the type `declared` starts with.
fn initial_values(constant: &Constant, declared: &Tensor, held: Encoding) -> Lowered<Vec<i16>> {
    ensure!(constant.type_name() == declared.type_name, "its variable starts with a value of another type");
    if declared.type_name != "float32" {
        return Ok(constant.stored());
    }
    let stored = |real: f32| {
        let value = held.quantization.quantize_to(held.element.data_type(), real, Arithmetic::Tflite);
        (held.quantization.dequantize(value) == real).then_some(value)
    };
    Ok(constant.reals().into_iter().map(stored).collect::<Option<_>>().ok_or(FLOAT_VARIABLE)?)
}

pub(super) fn read(call: &mut Call) -> Lowered<Vec<Value>> {
    let (name, result) = (call.variable()?, call.result()?);
    let (held, dims) = (call.file.held(name, result)?, result.dims.clone()?);
    let variable = call.variables.named(name);
    let latest = match variable.latest.clone() {
        Some(latest) => latest,
        None => {
            let initial = variable.initial.as_ref().map(|constant| initial_values(constant, result, held));
            let past = call.net.state(&dims, held, initial.transpose()?)?;
            variable.past = Some(past.clone());
            variable.latest.insert(past).clone()
        }
    };
    ensure!(product(&latest.dims) == product(&dims), "its variable has another size");
    let latest = call.net.read_as(&call.net.reshaped(&latest, dims), held.quantization)?;
    let signal = Signal::integers(latest, held.element);
    Ok(vec![match result.type_name {
        "float32" => signal.dequantized(held.quantization, "DEQUANTIZE")?.into(),
        _ => signal.into(),
    }])
}

pub(super) fn assign(call: &mut Call) -> Lowered<Vec<Value>> {
    let (name, value) = (call.variable()?, call.value(1)?.signal()?);
    let held = call.file.held(name, call.declared(1)?)?;
    let is_plain = value.type_name() != "float32" || value.plain() == Some(held.quantization);
    ensure!(is_plain, "{FLOAT_VARIABLE}");
    let (view, variable) = (value.on_npu()?, call.variables.named(name));
    variable.past.iter().try_for_each(|past| call.net.keep(past, view))?;
    variable.latest = Some(view.clone());
    Ok(Vec::new())
}
