//! One TFLite operator being lowered. It records which options and inputs its handler uses and compares the
//! results with what the file declares, so that an operator with anything else is refused and never misread.

use super::Slot;
use super::schema::{File, Operator, Tensor};
use super::table::Table;
use super::variables::Variables;
use crate::array::shape_text;
use crate::import::signal::{Encoding, Meaning};
use crate::import::{Constant, Lowered, Lowering, Refusal, Signal, Value, View};
use crate::{Element, Quantization};
use std::cell::RefCell;
use std::collections::HashSet;

/// How far apart, relatively, two scales may be that the format requires to be one.
const SAME_SCALE: f32 = 1e-5;

pub fn is_same(a: Quantization, b: Quantization) -> bool {
    a.zero_point == b.zero_point && (a.scale - b.scale).abs() <= SAME_SCALE * a.scale
}

const RESCALES: &str =
    "its operands and its result differ in scale or zero point, which the format does not allow";

impl Tensor<'_> {
    pub fn encoding(&self) -> Lowered<Encoding> {
        let element = self.element()?;
        ensure!(element != Element::Float32, "it works in float32; quantise the whole model to int8");
        let scaling = self.scaling()?.ok_or("it has a tensor of integers with no scale")?;
        let quantization = scaling.quantization(element)?;
        ensure!(
            !element.is_wide() || quantization.zero_point == 0,
            "it has an int16 tensor with a zero point, which the format does not allow"
        );
        Ok(Encoding { element, quantization })
    }

    pub fn check_all_read(&self) -> Lowered<()> {
        match self.unread.as_deref() {
            None if self.is_variable => {
                Err("it has a variable tensor, as only an LSTM or an SVDF may".into())
            }
            None => Ok(()),
            Some("sparsity") => {
                Err("its weights are stored in a sparse format; convert without sparsity".into())
            }
            Some(field) => {
                Err(format!("one of its tensors sets the field {field}, which is not supported").into())
            }
        }
    }
}

pub struct Call<'a> {
    pub file: &'a File<'a>,
    pub operator: &'a Operator<'a>,
    pub name: &'static str,
    pub options: Table<'a>,
    /// Set if the operator is part of a dilated convolution that the converter took apart.
    pub dilation: Option<[usize; 2]>,
    /// Whether a layer of the NPU depends on its result.
    pub is_inner: bool,
    pub net: &'a mut Lowering,
    pub variables: &'a mut Variables,
    slots: &'a [Slot],
    used_inputs: RefCell<HashSet<usize>>,
}

impl<'a> Call<'a> {
    pub(super) fn new(
        file: &'a File<'a>,
        operator: &'a Operator<'a>,
        slots: &'a [Slot],
        net: &'a mut Lowering,
        variables: &'a mut Variables,
    ) -> Self {
        let (options, used_inputs) = (operator.options.clone(), RefCell::default());
        Self {
            file,
            operator,
            name: "",
            options,
            dilation: None,
            is_inner: false,
            net,
            variables,
            slots,
            used_inputs,
        }
    }

    pub fn has_input(&self, position: usize) -> bool {
        self.index(position).is_ok()
    }

    pub fn index(&self, position: usize) -> Lowered<usize> {
        Ok(self
            .operator
            .inputs
            .get(position)
            .copied()
            .flatten()
            .ok_or(format!("it lacks input {position}"))?)
    }

    pub fn declared(&self, position: usize) -> Lowered<&'a Tensor<'a>> {
        Ok(&self.file.tensors[self.index(position)?])
    }

    pub fn result(&self) -> Lowered<&'a Tensor<'a>> {
        Ok(&self.file.tensors[*self.operator.outputs.first().ok_or("it has no output")?])
    }

    /// Whether its first input or its result has 16 bits.
    pub fn is_wide(&self) -> bool {
        [self.declared(0), self.result()].into_iter().flatten().any(|tensor| tensor.type_name == "int16")
    }

    /// Accepts an input whose value is not needed.
    pub fn ignore_input(&self, position: usize) {
        self.used_inputs.borrow_mut().insert(position);
    }

    pub fn value(&self, position: usize) -> Lowered<Value> {
        let tensor = self.declared(position)?;
        self.ignore_input(position);
        tensor.check_all_read()?;
        match &self.slots[self.index(position)?] {
            Slot::Known(value) => Ok(value.clone()),
            Slot::Refused => Err(Refusal::UPSTREAM),
            Slot::Unwritten => Ok(Value::Constant(tensor.constant()?)),
        }
    }

    pub fn constant(&self, position: usize, role: &str) -> Lowered<Constant> {
        self.value(position)?.constant(role)
    }

    pub fn integers(&self, position: usize, role: &str) -> Lowered<Vec<i64>> {
        self.constant(position, role)?.integers()
    }

    pub fn integer(&self, position: usize, role: &str) -> Lowered<i64> {
        let [only] = self.integers(position, role)?[..] else {
            return Err(format!("its {role} must be one number").into());
        };
        Ok(only)
    }

    /// A quantised input on the NPU, which has the result's type.
    pub fn operand(&mut self, position: usize) -> Lowered<View> {
        let (from, to) = (self.declared(position)?.encoding()?, self.result()?.encoding()?);
        ensure!(from.element == to.element, "it mixes {} and {}", from.element, to.element);
        match self.value(position)? {
            Value::Constant(constant) => self.net.constant_view(&constant),
            Value::Signal(signal) => Ok(signal.on_npu()?.clone()),
        }
    }

    /// An operand that is quantised as the result is, as the format requires where values are only copied.
    pub fn copied_operand(&mut self, position: usize) -> Lowered<View> {
        let (view, to) = (self.operand(position)?, self.result()?.encoding()?.quantization);
        self.require_copy(position)?;
        self.net.read_as(&view, to)
    }

    /// The only result, in the type that the file declares.
    pub fn gives(&self, view: View) -> Lowered<Vec<Value>> {
        Ok(vec![Signal::integers(view, self.result()?.encoding()?.element).into()])
    }

    /// Refuses an input whose stored values cannot be copied to the result as they are.
    pub fn require_copy(&self, position: usize) -> Lowered<()> {
        let (from, to) = (self.declared(position)?, self.result()?);
        ensure!(
            from.type_name == to.type_name,
            "it gives {}, and the file says {}",
            from.type_name,
            to.type_name
        );
        let is_quantized = ["int8", "uint8", "int16"].contains(&to.type_name);
        ensure!(
            !is_quantized || is_same(from.encoding()?.quantization, to.encoding()?.quantization),
            "{RESCALES}"
        );
        Ok(())
    }

    /// Refuses whatever the handler, which gave so many `results`, did not look at.
    pub fn check_all_used(&self, results: usize) -> Lowered<()> {
        if let Some(field) = self.operator.unread.clone().or(self.options.unread()?) {
            return Err(format!("it sets the field {field}, which is not supported").into());
        }
        let unused = (0..self.operator.inputs.len())
            .find(|at| self.has_input(*at) && !self.used_inputs.borrow().contains(at));
        ensure!(unused.is_none(), "its input {} is not supported", unused.unwrap_or_default());
        ensure!(results == self.operator.outputs.len(), "it has the wrong number of outputs");
        Ok(())
    }

    /// The same, and refuses results that are not what the file declares.
    pub fn checked(&mut self, values: Vec<Value>) -> Lowered<Vec<Value>> {
        // A handle has no value: the operators that take it look its variable up.
        self.check_all_used(if self.name == "VAR_HANDLE" { 1 } else { values.len() })?;
        let (file, outputs) = (self.file, &self.operator.outputs);
        values
            .into_iter()
            .zip(outputs)
            .map(|(value, &index)| self.as_declared(value, &file.tensors[index]))
            .collect()
    }

    pub fn as_declared(&mut self, value: Value, tensor: &Tensor) -> Lowered<Value> {
        tensor.check_all_read()?;
        let declared = tensor.dims.clone()?;
        let agree =
            [value.dims(), &declared].map(|dims| dims.iter().filter(|&&size| size != 1).collect::<Vec<_>>());
        let is_fixed = tensor.open_axes.is_empty() && self.dilation.is_none();
        let [found, declared] = [value.dims(), &declared].map(shape_text);
        ensure!(agree[0] == agree[1] || !is_fixed, "it gives {found}, and the file says {declared}");
        let found = match &value {
            Value::Signal(signal) => signal.type_name(),
            Value::Constant(constant) => constant.type_name().into(),
        };
        ensure!(found == tensor.type_name, "it gives {found}, and the file says {}", tensor.type_name);
        match value {
            Value::Signal(signal)
                if matches!(signal.meaning, Meaning::Integers) && !signal.is_host_only() =>
            {
                let (own, to) = (self.net.quantization(&signal.view), tensor.encoding()?.quantization);
                // Both runtimes copy a reshaped tensor's bytes, whatever its scales.
                ensure!(is_same(own, to) || super::operators::is_reshape(self.name), "{RESCALES}");
                Ok(signal.viewed(self.net.read_as(&signal.view, to)?)?.into())
            }
            value => Ok(value),
        }
    }
}
