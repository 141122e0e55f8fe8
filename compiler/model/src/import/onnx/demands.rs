//! Which encoding each tensor will be given, found before any operator is lowered.

use super::call::Call;
use super::proto::Node;
use super::{Importer, operators};
use crate::Quantization;
use crate::import::signal::Encoding;
use std::collections::HashMap;

/// Operators whose result, once quantised, is the same if their first input is quantised likewise first.
const COMMUTE_WITH_ROUNDING: &str = "Cast Clip DepthToSpace Dropout Expand Flatten Gather GlobalMaxPool Identity \
    MaxPool Pad ReduceMax Relu Reshape Resize Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze Upsample";
/// The same for all their inputs.
const COMMUTE_ON_ALL: [&str; 3] = ["Concat", "Max", "Min"];

/// What a tensor's readers want of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    /// They all give it this encoding.
    Encoding(Encoding),
    /// Its floats, or several encodings.
    Float,
    /// They will be refused.
    Blocked,
}

impl Demand {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Demand::Blocked, only) | (only, Demand::Blocked) => only,
            _ if self == other => self,
            _ => Demand::Float,
        }
    }
}

impl<'a> Importer<'a> {
    /// Works back from the outputs, through the operators that rounding may be moved across.
    pub(super) fn find_demands(&mut self, nodes: &[&'a Node]) {
        self.demands.extend(self.outputs.iter().map(|&name| (name, Demand::Float)));
        for node in nodes.iter().rev().filter(|node| node.op_type != "Shape") {
            let results = node.output.iter().filter_map(|name| self.demands.get(name.as_str()).copied());
            let passed = results.reduce(Demand::and).unwrap_or(Demand::Float);
            for (position, name) in node.input.iter().enumerate() {
                let demand = Call::new(self, node).demand_on(position, passed);
                self.demands.entry(name).and_modify(|known| *known = known.and(demand)).or_insert(demand);
            }
        }
    }

    /// ONNX Runtime replaces two QuantizeLinear and DequantizeLinear pairs in a row by one, whose range is
    /// what both cover. Giving all four nodes that encoding has the same effect.
    pub(super) fn merge_repeated_pairs(&mut self, nodes: &[&'a Node]) {
        let mut merged_from = HashMap::new();
        for &first in nodes.iter().filter(|node| node.op_type == "QuantizeLinear") {
            let read_by = |node: &Node, op: &str| {
                self.readers_of(node).filter(|all| all.iter().all(|reader| reader.op_type == op))
            };
            let Some(&[middle]) = read_by(first, "DequantizeLinear").as_deref() else { continue };
            let Some(&[second]) = read_by(middle, "QuantizeLinear").as_deref() else { continue };
            let Some(last) = read_by(second, "DequantizeLinear").filter(|last| !last.is_empty()) else {
                continue;
            };
            let mut chain = [vec![first, middle, second], last].concat();
            // It leaves alone a pair that has no zero point.
            let encodings = chain.iter().map(|node| {
                let call = Call::new(self, node);
                call.encoding(1, None).ok().filter(|_| call.has_input(2))
            });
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

impl Call<'_, '_> {
    /// What the node wants of its input at `position`, if its readers want `passed` of its result.
    fn demand_on(&self, position: usize, passed: Demand) -> Demand {
        let op = self.node.op_type.as_str();
        let interpolates = ["Resize", "Upsample"].contains(&op) && self.choice("mode", &["nearest"]).is_err();
        let commutes =
            position == 0 && COMMUTE_WITH_ROUNDING.split(' ').any(|name| name == op) && !interpolates;
        match op {
            _ if !operators::is_supported(op) => Demand::Blocked,
            "QuantizeLinear" => self.quantizer_encoding().map_or(Demand::Blocked, Demand::Encoding),
            _ if operators::takes_scales(op) => {
                self.encoding(position + 1, None).map_or(Demand::Blocked, Demand::Encoding)
            }
            _ if commutes || COMMUTE_ON_ALL.contains(&op) => passed,
            _ => Demand::Float,
        }
    }
}

fn overlap(a: Encoding, b: Encoding) -> Option<Encoding> {
    if a == b || a.element != b.element {
        return None;
    }
    let range = a.element.data_type().range();
    let [min, max] = [range.min, range.max].map(f32::from);
    let [lows, highs] = [min, max].map(|end| [a, b].map(|each| each.quantization.dequantize(end)));
    let (low, high) = (lows[0].max(lows[1]), highs[0].min(highs[1]));
    let (scale, offset) = ((high - low) / (max - min), a.element.offset() as f32);
    let quantization =
        Quantization::new(scale, range.nearest(((offset + min - low / scale).round() - offset) as i64));
    quantization.check().ok().map(|()| Encoding { quantization, ..a })
}
