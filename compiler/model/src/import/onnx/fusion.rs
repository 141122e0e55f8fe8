//! Whether ONNX Runtime runs a layer of a QDQ model as one integer kernel. Where it does not, it runs it in float.

use super::proto::Node;
use super::{Call, Importer, functions, named};
use crate::import::Value;
use crate::{Arithmetic, Element};

/// It removes these first, since they change nothing in a model that can be imported.
const REMOVED: [&str; 3] = ["Cast", "Dropout", "Identity"];
/// It copies a neighbouring quantisation across these.
const CROSSED: [&str; 6] = ["MaxPool", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"];

impl<'a> Importer<'a> {
    /// The readers of a node's result, once the runtime has removed what it can. None if it is an output.
    pub(super) fn readers_of(&self, node: &Node) -> Option<Vec<&'a Node>> {
        let (mut pending, mut found) = (vec![node.output.first()?.as_str()], Vec::new());
        while let Some(name) = pending.pop() {
            if self.outputs.contains(&name) {
                return None;
            }
            for &reader in self.readers.get(name).into_iter().flatten() {
                if REMOVED.contains(&reader.op_type.as_str()) && reader.input[0] == name {
                    pending.extend(named(&reader.output).take(1));
                } else {
                    found.push(reader);
                }
            }
        }
        Some(found)
    }

    /// The DequantizeLinear that a tensor comes from, or that the runtime will put a copy of before it.
    fn dequantizer<'n>(&'n self, mut name: &'n str) -> Option<&'a Node> {
        while let Some(&node) = self.producers.get(name) {
            let op = node.op_type.as_str();
            if !REMOVED.contains(&op) && !CROSSED.contains(&op) {
                return (op == "DequantizeLinear").then_some(node);
            }
            name = node.input.first().map_or("", String::as_str);
        }
        None
    }

    /// Whether a node's only reader is a QuantizeLinear, or the runtime will make that so.
    fn is_quantized(&mut self, mut node: &'a Node) -> bool {
        loop {
            let Some(&[reader]) = self.readers_of(node).as_deref() else { return false };
            match reader.op_type.as_str() {
                "QuantizeLinear" => return true,
                "Relu" | "Clip" if Call::new(self, reader).is_implied_clip() => {}
                op if CROSSED.contains(&op) => {}
                _ => return false,
            }
            node = reader;
        }
    }
}

impl Call<'_, '_> {
    /// Whether the quantiser straight after a Relu or a Clip saturates at its bounds anyway.
    fn is_implied_clip(&self) -> bool {
        let readers = self.importer.readers_of(self.node).unwrap_or_default();
        let ends = self.demand().zip(functions::clip_bounds(self).ok());
        let ends = ends.map(|(to, bounds)| bounds.map(|x| to.quantization.quantize(x, Arithmetic::Onnx)));
        matches!(readers[..], [reader] if reader.op_type == "QuantizeLinear")
            && ends == Some([i8::MIN, i8::MAX])
    }

    /// Whether the runtime has an integer kernel for this node, judging by its first `operands` and its result.
    /// The second operand of a layer with weights may be int8 beside uint8 activations.
    pub fn is_fused(&mut self, operands: usize) -> bool {
        let Some(to) = self.demand().filter(|to| !to.element.is_wide()) else { return false };
        let has_weights = ["Conv", "Gemm", "MatMul"].contains(&self.name);
        let suits = |position: usize| {
            let element = match self.value(position) {
                Ok(Value::Signal(signal)) => {
                    signal.reals().ok().and_then(|reals| reals.plain).map(|_| signal.element)
                }
                Ok(Value::Constant(constant)) => constant.element().ok(),
                Err(_) => None,
            };
            (element == Some(to.element) || has_weights && position == 1 && element == Some(Element::Int8))
                && self.importer.dequantizer(&self.node.input[position]).is_some()
        };
        self.packed_target().is_some() || (0..operands).all(suits) && self.importer.is_quantized(self.node)
    }

    /// Whether the runtime sums a Gemm in integers, as it does even where the result stays in float. That kernel
    /// has to be given both zero points.
    pub fn is_integer_gemm(&self) -> bool {
        let is_complete = |name: &String| {
            self.importer.dequantizer(name).is_some_and(|node| named(&node.input).count() == 3)
        };
        self.packed_target().is_some() || self.node.input.iter().take(2).all(is_complete)
    }

    /// Notes the layer as one that runs in float, unless it is `fused`.
    pub fn runs_in_float_unless(&mut self, fused: bool) {
        if !fused {
            self.net().log.mark_float();
        }
    }
}
