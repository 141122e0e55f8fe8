//! A model's inputs, with any normalisation in float that comes before they are quantised.

use super::{Call, Demand, Importer, proto};
use crate::host::Adjustment;
use crate::import::constant::Scaling;
use crate::import::signal::Encoding;
use crate::import::{Constant, Lowered, Signal};
use crate::layout::Layout;
use crate::limits::product;
use crate::{Element, Quantization};

/// The most operators that may normalise one input.
const MOST_ADJUSTMENTS: usize = 4;

impl<'a> Importer<'a> {
    /// Declares an input, and gives a value to the tensor where the graph begins.
    pub(super) fn input(
        &mut self,
        input: &'a proto::ValueInfo,
        dims: Vec<usize>,
        channels_first: bool,
    ) -> Lowered<()> {
        let element = match input.type_name() {
            "int8" => Element::Int8,
            "uint8" => Element::Uint8,
            "int16" => Element::Int16,
            "uint16" => Element::Uint16,
            "float32" => return self.float_input(&input.name, dims, channels_first),
            "int32" => return self.token_input(&input.name, dims, Element::Int32),
            "int64" => return self.token_input(&input.name, dims, Element::Int64),
            other => {
                return Err(format!("it is {other}, and must be float32, or integers of 8 or 16 bits").into());
            }
        };
        let to = match self.demands.get(input.name.as_str()) {
            Some(&Demand::Encoding(to)) if to.element.is_wide() == element.is_wide() => to,
            _ => UNREAD,
        };
        let view = self.net.input(dims, element, Encoding { element, ..to }, channels_first)?;
        self.values.insert(&input.name, Signal::integers(view, element).into());
        Ok(())
    }

    /// The host looks tokens up in their embeddings.
    fn token_input(&mut self, name: &'a str, dims: Vec<usize>, element: Element) -> Lowered<()> {
        let readers = self.readers.get(name).into_iter().flatten().copied();
        let gather = match readers.collect::<Vec<_>>()[..] {
            [node]
                if node.op_type == "Gather" && node.input.get(1).is_some_and(|indices| indices == name) =>
            {
                node
            }
            _ => {
                return Err(format!(
                    "it is {element}, and such an input can only index one table of embeddings"
                )
                .into());
            }
        };
        let mut call = Call::new(self, gather);
        ensure!(call.int("axis", 0) == 0, "its tokens must index the rows of a constant");
        call.ignore_input(1);
        let table = call.constant(0, "table of embeddings")?;
        call.check_all_used(1)?;
        let (rows, to) = match table.element() {
            Ok(element) if table.scaling().is_some() => (call.net().constant_view(&table)?, element),
            // Without a scale of its own, the table has the one that its rows are read with.
            Ok(element) => {
                let to = call.target()?.quantization;
                let zero_points = vec![i64::from(to.zero_point) + element.offset()];
                let scaled =
                    table.clone().with_scaling(Scaling { scales: vec![to.scale], zero_points, axis: 0 })?;
                (call.net().constant_view(&scaled)?, element)
            }
            Err(_) => (call.requantized(0)?, call.target()?.element),
        };
        let (result, from) = (call.result(), self.net.quantization(&rows));
        let signal = Signal::integers(self.net.tokens(dims, element, &rows, "Gather")?, to);
        let is_real = table.element().is_err() || table.scaling().is_some();
        self.values.insert(
            result,
            if is_real { signal.dequantized(from, "DequantizeLinear")? } else { signal }.into(),
        );
        self.on_host.insert(result);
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
        let demand = self.demands.get(name).copied().unwrap_or(Demand::Encoding(UNREAD));
        let to = demand.encoding("its readers must all quantise it, and with one scale")?;
        let view = self.net.input(dims, Element::Float32, to, channels_first)?;
        self.net.charge(steps.len() * product(&view.dims))?;
        if let Some(input) = self.net.inputs.last_mut() {
            for (op, reversed, constant) in steps {
                let operands = view
                    .layout
                    .scatter(&Layout::broadcast(constant.dims(), &view.dims).gather(&constant.reals()));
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
    fn normalizer(&self, name: &str, dims: &[usize]) -> Option<(&'a proto::Node, &'static str, Constant)> {
        let &[node] = &self.readers.get(name)?[..] else { return None };
        let op = ["Add", "Sub", "Mul", "Div"].into_iter().find(|&op| op == node.op_type)?;
        let is_plain = (node.input.len(), node.output.len()) == (2, 1)
            && node.attribute.is_empty()
            && node.domain.is_empty();
        let constant =
            self.value(node.input.get(usize::from(node.input[0] == name))?).ok()?.constant("").ok()?;
        let fits =
            constant.dims().iter().rev().zip(dims.iter().rev()).all(|(&own, &size)| own == 1 || own == size);
        let usable = constant.type_name() == "float32" && fits && constant.dims().len() <= dims.len();
        (is_plain && usable && !self.outputs.contains(&name)).then_some((node, op, constant))
    }
}

/// For an input that nothing reads as a real number, any scale will do.
const UNREAD: Encoding = Encoding { element: Element::Int8, quantization: Quantization::new(1.0, 0) };
