//! A model's inputs, with the conversion or the lookup of tokens that the host does first.

use super::{File, Operator, tables};
use crate::Element;
use crate::import::signal::Encoding;
use crate::import::{Lowered, Lowering, Signal};

/// Whether a QUANTIZE between these types is the host's, if it begins the model.
pub(super) fn host_converts(from: Element, to: Element) -> bool {
    from == Element::Float32 || from != to && !from.is_wide() && !to.is_wide()
}

impl File<'_> {
    /// The operator that reads a tensor, if it is one of these and the only one.
    pub(super) fn only_reader(&self, index: usize, names: &[&str]) -> Option<&Operator<'_>> {
        let mut readers = self.operators.iter().filter(|operator| operator.inputs.contains(&Some(index)));
        let first = readers
            .next()
            .filter(|operator| names.contains(&operator.name.as_ref()) && operator.outputs.len() == 1);
        first.filter(|_| readers.next().is_none() && !self.outputs.contains(&index))
    }

    /// An input's value in the graph. The host does a leading QUANTIZE if it changes the type.
    pub(super) fn input(
        &self,
        net: &mut Lowering,
        index: usize,
        dims: Vec<usize>,
        channels_first: bool,
    ) -> Lowered<Signal> {
        let tensor = &self.tensors[index];
        tensor.check_all_read()?;
        if ["int32", "int64"].contains(&tensor.type_name) {
            return self.tokens(net, index, dims);
        }
        let element = tensor.element()?;
        if element != Element::Float32 && self.only_reader(index, &["CAST"]).is_some() {
            return Ok(Signal::integers(
                net.input(
                    dims,
                    element,
                    Encoding { element, quantization: element.unscaled() },
                    channels_first,
                )?,
                element,
            ));
        }
        let converted = self
            .only_reader(index, &["QUANTIZE"])
            .map(|operator| self.tensors[operator.outputs[0]].encoding());
        let converted = converted.transpose()?.filter(|to| host_converts(element, to.element));
        let stored = converted.map_or_else(|| tensor.encoding(), Ok)?;
        let view = net.input(dims, element, stored, channels_first)?;
        if let (Some(to), Some(input)) = (converted, net.inputs.last_mut()) {
            input.host_ops.push("QUANTIZE");
            if element != Element::Float32 {
                input.quantization = tensor.encoding()?.quantization;
                input.conversion = Some(tables::requantization(input.quantization, to.quantization));
            }
        }
        Ok(Signal::integers(view, stored.element))
    }

    /// Tokens stand for their embeddings from the start, and the GATHER passes those on.
    fn tokens(&self, net: &mut Lowering, index: usize, dims: Vec<usize>) -> Lowered<Signal> {
        let type_name = self.tensors[index].type_name;
        let Some(&[Some(table), _]) = self.only_reader(index, &["GATHER"]).map(|gather| &gather.inputs[..])
        else {
            return Err(format!(
                "it is {type_name}, and such an input can only index one table of embeddings"
            )
            .into());
        };
        let table = self.tensors[table].constant()?;
        let rows = net.constant_view(&table)?;
        let element = if type_name == "int32" { Element::Int32 } else { Element::Int64 };
        Ok(Signal::integers(net.tokens(dims, element, &rows, "GATHER")?, table.element()?))
    }
}
