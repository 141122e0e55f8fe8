//! Which encoding each tensor will be given, found before any operator is lowered.

use super::call::Call;
use super::proto::Node;
use super::{Importer, operators};
use crate::Quantization;
use crate::import::signal::Encoding;
use std::collections::HashMap;

/// Operators whose result, once quantised, is the same if their first input is quantised likewise first.
const COMMUTE_WITH_ROUNDING: &str = "Clip DepthToSpace Dropout Flatten Gather GlobalMaxPool Identity MaxPool Pad \
    ReduceMax Relu Reshape Resize Slice SpaceToDepth Split Squeeze Transpose Unsqueeze Upsample";

impl<'a> Importer<'a> {
    /// Works back from the outputs, through the operators that rounding may be moved across.
    pub(super) fn find_demands(&mut self, nodes: &'a [Node]) {
        self.demands.extend(self.file.outputs.iter().map(|name| (name.as_str(), None)));
        for node in nodes.iter().rev().filter(|node| node.op_type != "Shape") {
            let op = node.op_type.as_str();
            let mut results = node.output.iter().filter_map(|name| self.demands.get(name.as_str()).copied());
            let first = results.next().flatten();
            let passed = first.filter(|_| results.all(|other| other == first));
            let commutes = COMMUTE_WITH_ROUNDING.split(' ').any(|name| name == op);
            for (position, name) in node.input.iter().enumerate() {
                let demand = if operators::takes_scales(op) {
                    Call::new(self, node).encoding(position + 1, None).ok()
                } else {
                    passed.filter(|_| op == "Concat" || position == 0 && commutes)
                };
                let agreed = |known: &mut Option<_>| *known = known.filter(|_| *known == demand);
                self.demands.entry(name).and_modify(agreed).or_insert(demand);
            }
        }
    }

    /// ONNX Runtime replaces two QuantizeLinear and DequantizeLinear pairs in a row by one, whose range is
    /// what both cover. Giving all four nodes that encoding has the same effect.
    pub(super) fn merge_repeated_pairs(&mut self, nodes: &'a [Node]) {
        let mut readers: HashMap<&str, Vec<&Node>> = HashMap::new();
        for node in nodes {
            node.input.iter().for_each(|name| readers.entry(name).or_default().push(node));
        }
        let outputs = &self.file.outputs;
        let read_by = |node: &Node, op: &str| {
            let result = node.output.first().filter(|result| !outputs.contains(result))?;
            readers
                .get(result.as_str())
                .filter(|all| all.iter().all(|reader| reader.op_type == op))
                .map(|all| &all[..])
        };
        let mut merged_from = HashMap::new();
        for first in nodes.iter().filter(|node| node.op_type == "QuantizeLinear") {
            let Some(&[middle]) = read_by(first, "DequantizeLinear") else { continue };
            let Some(&[second]) = read_by(middle, "QuantizeLinear") else { continue };
            let Some(last) = read_by(second, "DequantizeLinear") else { continue };
            let mut chain = [&[first, middle, second], last].concat();
            let encodings = chain.iter().map(|node| Call::new(self, node).encoding(1, None).ok());
            let Some(encodings) = encodings.collect::<Option<Vec<_>>>() else { continue };
            let (early, late) = encodings.split_at(2);
            let paired = [early, late].iter().all(|pair| pair.iter().all(|encoding| *encoding == pair[0]));
            let Some(common) = overlap(early[0], late[0]).filter(|_| paired) else { continue };
            // A third pair merges with the result of the first two.
            chain.extend(merged_from.remove(first.output[0].as_str()).unwrap_or(Vec::new()));
            self.merged.extend(chain.iter().map(|node| (node.output[0].as_str(), common)));
            merged_from.insert(second.output[0].as_str(), chain);
        }
    }
}

fn overlap(a: Encoding, b: Encoding) -> Option<Encoding> {
    if a == b || a.element != b.element {
        return None;
    }
    let [lows, highs] = [i8::MIN, i8::MAX].map(|end| [a, b].map(|each| each.quantization.dequantize(end)));
    let (low, high) = (lows[0].max(lows[1]), highs[0].min(highs[1]));
    let (scale, offset) = ((high - low) / 255.0, a.element.offset() as f32);
    let quantization = Quantization::new(scale, ((offset - 128.0 - low / scale).round() - offset) as i8);
    quantization.check().ok().map(|()| Encoding { quantization, ..a })
}
