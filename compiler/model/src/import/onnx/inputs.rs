//! A model's inputs, with any normalisation in float that comes before they are quantised.

use super::{Importer, proto};
use crate::host::Adjustment;
use crate::import::signal::Encoding;
use crate::import::{Lowered, Signal, checked_dims};
use crate::layout::Layout;
use crate::limits::product;
use crate::{Array, Element, Quantization};
use std::rc::Rc;

/// The most operators that may normalise one input.
const MOST_ADJUSTMENTS: usize = 4;

impl<'a> Importer<'a> {
    /// Declares an input, and gives a value to the tensor where the graph begins.
    pub(super) fn input(&mut self, input: &'a proto::ValueInfo, channels_first: bool) -> Lowered<()> {
        let declared =
            input.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref()).ok_or("it is not a tensor")?;
        let mut dims: Vec<_> =
            declared.shape.as_ref().ok_or("it has no shape")?.dim.iter().map(|dim| dim.dim_value).collect();
        if let Some(batch @ ..=0) = dims.first_mut() {
            *batch = 1;
        }
        ensure!(
            dims.iter().all(|&dim| dim > 0),
            "only its first axis may be symbolic; export it with a fixed size"
        );
        let dims = checked_dims(&dims)?;
        let element = match proto::type_name(declared.elem_type.into()) {
            "int8" => Element::Int8,
            "uint8" => Element::Uint8,
            "float32" => return self.float_input(&input.name, dims, channels_first),
            other => return Err(format!("it is {other}, and must be float32, int8 or uint8").into()),
        };
        let demand = self.demands.get(input.name.as_str()).copied().flatten();
        let view = self.net.input(dims, element, demand.unwrap_or(UNREAD).quantization, channels_first)?;
        self.values.insert(&input.name, Signal::integers(view, element).into());
        Ok(())
    }

    fn float_input(&mut self, mut name: &'a str, dims: Vec<usize>, channels_first: bool) -> Lowered<()> {
        let mut steps = Vec::new();
        while let Some((node, op, constant)) =
            self.normalizer(name, &dims).filter(|_| steps.len() < MOST_ADJUSTMENTS)
        {
            steps.push((op, node.input[0] != name, constant));
            name = &node.output[0];
            self.on_host.insert(name);
        }
        let demand = self.demands.get(name).copied().unwrap_or(Some(UNREAD));
        let to = demand.ok_or("its readers must all quantise it, and with one scale")?;
        let view = self.net.input(dims, Element::Float32, to.quantization, channels_first)?;
        self.net.charge(steps.len() * product(&view.dims))?;
        if let Some(input) = self.net.inputs.last_mut() {
            for (op, reversed, constant) in steps {
                let operands = view
                    .layout
                    .scatter(&Layout::broadcast(&constant.dims, &view.dims).gather(&constant.to_floats()));
                input.adjustments.push(Adjustment { op, reversed, operands });
                input.host_ops.push(op);
            }
            input.host_ops.push("QuantizeLinear");
        }
        let signal = Signal::integers(view, to.element).dequantized(to.quantization, "DequantizeLinear")?;
        self.values.insert(name, signal.into());
        Ok(())
    }

    /// The only reader of a float tensor, if it is arithmetic with a constant that keeps its shape.
    fn normalizer(&self, name: &str, dims: &[usize]) -> Option<(&'a proto::Node, &'static str, Rc<Array>)> {
        let mut readers = self.file.nodes.iter().filter(|node| node.input.iter().any(|input| input == name));
        let node = readers.next().filter(|node| node.input.len() == 2 && node.output.len() == 1)?;
        let op = ["Add", "Sub", "Mul", "Div"].into_iter().find(|&op| op == node.op_type)?;
        let constant =
            self.value(&node.input[usize::from(node.input[0] == name)]).ok()?.constant("").ok()?.array;
        let fits =
            constant.dims.iter().rev().zip(dims.iter().rev()).all(|(&own, &size)| own == 1 || own == size);
        let usable =
            constant.is_float() && fits && constant.dims.len() <= dims.len() && readers.next().is_none();
        usable.then_some((node, op, constant))
    }
}

/// For an input that nothing reads as a real number, any scale will do.
const UNREAD: Encoding = Encoding { element: Element::Int8, quantization: Quantization::new(1.0, 0) };
