//! A graph as text, one node a line and without its weights.

use super::*;
use std::fmt;

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tensor = |id: TensorId| {
            let Tensor { shape, quantization: Quantization { scale, zero_point }, .. } = self[id];
            let wide = if self[id].data_type == DataType::Int16 { " int16" } else { "" };
            format!("t{}: {shape}{wide} (scale {scale:e}, zero {zero_point})", id.0)
        };
        for id in (0..self.tensors.len()).map(TensorId) {
            if self.inputs.contains(&id) {
                writeln!(f, "{} = input", tensor(id))?;
            } else if self[id].constant.is_some() {
                writeln!(f, "{} = constant", tensor(id))?;
            }
        }
        for node in &self.nodes {
            write!(f, "{} = {}({})", tensor(node.output), node.op, list(&node.inputs))?;
            if node.op.computes() {
                write!(f, " as {:?}", node.arithmetic)?;
            }
            let whole = self[node.output].data_type.range();
            let clamp @ Clamp { min, max } = node.clamp.within(whole);
            if clamp != whole {
                write!(f, " clamped to {min}..={max}")?;
            }
            writeln!(f)?;
        }
        for State { past, frame, .. } in &self.states {
            writeln!(f, "{} = past of t{}", tensor(*past), frame.0)?;
        }
        write!(f, "outputs: {}", list(&self.outputs))
    }
}

fn list(ids: &[TensorId]) -> String {
    ids.iter().map(|id| format!("t{}", id.0)).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Op::Conv(Conv { window, groups, .. }) => write!(f, "Conv[{window}, groups {groups}]"),
            Op::MaxPool(window) => write!(f, "MaxPool[{window}]"),
            Op::AveragePool { window, count_padding } => {
                write!(
                    f,
                    "AveragePool[{window}{}]",
                    if *count_padding { ", counting the padding" } else { "" }
                )
            }
            Op::Table(_) | Op::LayerNorm { .. } => f.write_str(self.name()),
            op => write!(f, "{op:?}"),
        }
    }
}

/// The size, and whichever of the stride, dilation and padding has an effect.
impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.kernel[0], self.kernel[1])?;
        let settings =
            [("stride", self.stride, 1), ("dilation", self.dilation, 1), ("padding", self.padding, 0)];
        let mut shown = settings.into_iter().filter(|&(_, value, neutral)| value != [neutral; 2]);
        shown.try_for_each(|(name, [rows, columns], _)| write!(f, ", {name} {rows}x{columns}"))
    }
}
