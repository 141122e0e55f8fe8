//! The invariants of a graph, which its readers may rely on.

use super::*;
use crate::limits::{self, product};

impl Graph {
    /// Says how the graph breaks an invariant or a limit, if it does. An imported graph has passed.
    pub fn check(&self) -> Result<(), String> {
        let ports = self.given().chain(self.kept());
        let mut used =
            ports.chain(self.nodes.iter().flat_map(|node| node.inputs.iter().copied().chain([node.output])));
        ensure!(used.all(|id| id.0 < self.tensors.len()), "a tensor's index is out of range");
        self.tensors.iter().try_for_each(Tensor::check)?;

        let mut known: Vec<bool> = self.tensors.iter().map(|tensor| tensor.constant.is_some()).collect();
        let mut define = |id: TensorId, reads: &[TensorId]| -> Result<(), String> {
            ensure!(
                reads.iter().all(|read| known[read.0]),
                "{:?} is computed before its inputs",
                self[id].name
            );
            ensure!(!std::mem::replace(&mut known[id.0], true), "{:?} has two sources", self[id].name);
            Ok(())
        };
        self.given().try_for_each(|input| define(input, &[]))?;
        for node in &self.nodes {
            define(node.output, &node.inputs)?;
            self.check_node(node)
                .map_err(|reason| format!("{:?} ({}): {reason}", node.name, node.source_op))?;
        }
        ensure!(known.iter().all(|&known| known), "a tensor has no source");
        ensure!(!self.outputs.is_empty(), "it has no output");
        for (index, &output) in self.outputs.iter().enumerate() {
            ensure!(
                self.producer(output).is_some(),
                "no operator computes the output {:?}",
                self[output].name
            );
            ensure!(!self.outputs[..index].contains(&output), "the output {:?} repeats", self[output].name);
        }
        self.states.iter().try_for_each(|state| self.check_state(state))?;
        self.check_totals()
    }

    pub(crate) fn check_totals(&self) -> Result<(), String> {
        limits::ACTIVATION_VALUES
            .check(self.tensors.iter().map(|tensor| tensor.shape.elements()).sum::<usize>())?;
        limits::TAPS.check(self.nodes.iter().map(|node| self.taps(node)).fold(0, usize::saturating_add))
    }

    fn taps(&self, node: &Node) -> usize {
        let each = match &node.op {
            Op::Conv(conv) => conv.depth(),
            Op::MatMul { .. } => self[node.inputs[0]].shape.channels,
            op => op.window().map_or(0, Window::taps),
        };
        self[node.output].shape.elements().saturating_mul(each)
    }

    pub(crate) fn check_node(&self, node: &Node) -> Result<(), String> {
        let arity = match node.op {
            _ if node.op.is_binary() => 2,
            Op::MatMul { .. } => 2,
            Op::Concat(_) => node.inputs.len().max(1),
            Op::Interleave([rows, columns]) => rows.saturating_mul(columns).max(1),
            _ => 1,
        };
        ensure!(node.inputs.len() == arity, "it has {} inputs and needs {arity}", node.inputs.len());
        ensure!(node.clamp.min <= node.clamp.max, "its activation lets no value through");
        ensure!(node.op.computes() || node.clamp == Clamp::NONE, "it cannot have an activation");
        self.check_types(node)?;
        let has_arithmetic = match &node.op {
            Op::Conv(conv) => conv.bias_fraction_bits == 0 || node.arithmetic.is_onnx(),
            Op::MatMul { .. } if node.arithmetic == Arithmetic::Tflite64 => self.is_wide(node),
            op if matches!(node.arithmetic, Arithmetic::Float64 | Arithmetic::Tflite64) => !op.computes(),
            Op::AveragePool { count_padding: true, .. } | Op::LayerNorm { .. } => node.arithmetic.is_onnx(),
            Op::SquaredDifference => !node.arithmetic.is_onnx(),
            _ => true,
        };
        ensure!(has_arithmetic, "it is not defined in {:?} arithmetic", node.arithmetic);
        self.check_shapes(node)?;
        self.check_scales(node)
    }

    fn check_types(&self, node: &Node) -> Result<(), String> {
        let [from, to] = [node.inputs[0], node.output].map(|id| self[id].data_type);
        let converts = matches!(node.op, Op::Conv(_) | Op::Rescale(_) | Op::Add | Op::Sub | Op::Mul);
        let is_alike = node.inputs.iter().all(|&id| self[id].data_type == from)
            && (from == to || converts && (from == DataType::Int16 || !node.op.is_binary()));
        ensure!(is_alike, "it mixes 8-bit and 16-bit values");
        let is_wide = self.is_wide(node);
        let suits = match &node.op {
            Op::Conv(conv) => return conv.check_widths(from, is_wide, node.arithmetic),
            Op::Rescale(_) | Op::Sigmoid { .. } => is_wide,
            Op::Add | Op::Sub | Op::Mul | Op::Max | Op::Min => true,
            Op::MaxPool(_) | Op::AveragePool { .. } | Op::Mean => true,
            Op::MatMul { transposed } => !transposed || !is_wide,
            &Op::Pad { value, .. } => to.range().nearest(value.into()) == value,
            op => op.moves() || !is_wide,
        };
        ensure!(suits, "it is not supported on {}-bit values", 8 * from.bytes());
        Ok(())
    }

    fn check_shapes(&self, node: &Node) -> Result<(), String> {
        let (input, output) = (self[node.inputs[0]].shape, self[node.output].shape);
        let (from, to) = (input.dims(), output.dims());
        let mut shapes = node.inputs.iter().map(|&id| self[id].shape.dims());
        node.op.window().map_or(Ok(()), Window::check)?;
        let fits = match &node.op {
            Op::Conv(conv) => return conv.check(input, output),
            Op::MaxPool(window) | Op::AveragePool { window, .. } => {
                let covered = (0..2).all(|axis| window.always_meets_image(axis, from[axis], to[axis]));
                ensure!(covered, "one of its windows lies wholly in the padding");
                if let Op::AveragePool { .. } = node.op {
                    ensure!(window.dilation == [1, 1], "an average pool cannot be dilated");
                }
                input.channels == output.channels
            }
            Op::Mean => [Shape::new(1, 1, input.channels), Shape { channels: 1, ..input }].contains(&output),
            &Op::MatMul { transposed } => {
                let [depth, columns] = [input.channels, output.channels];
                let second = if transposed { [from[0], columns, depth] } else { [from[0], depth, columns] };
                from[..2] == to[..2] && self[node.inputs[1]].shape.dims() == second
            }
            &Op::Softmax { beta, steps } => {
                ensure!(
                    beta.is_finite() && beta > 0.0 && steps.is_finite(),
                    "its scale is not a number above zero"
                );
                let is_fixed =
                    node.arithmetic.is_onnx() || self[node.output].quantization == Quantization::PROBABILITY;
                input == output && is_fixed
            }
            Op::LayerNorm { gains, offsets, epsilon } => {
                let finite = gains.iter().chain(offsets).chain([epsilon]).all(|value| value.is_finite());
                ensure!(finite && *epsilon > 0.0, "its constants must be finite, and its epsilon above zero");
                input == output && [gains.len(), offsets.len()] == [input.channels; 2]
            }
            Op::Add | Op::Sub | Op::Mul | Op::Prelu | Op::SquaredDifference | Op::Max | Op::Min => {
                let other = self[node.inputs[1]].shape.dims();
                (0..3).all(|i| from[i].max(other[i]) == to[i] && [1, to[i]].contains(&from[i].min(other[i])))
            }
            Op::Table(_) | Op::Rescale(_) | Op::Sigmoid { .. } => input == output,
            Op::Pad { before, .. } => (0..3).all(|i| before[i] + from[i] <= to[i]),
            Op::Slice { start, step } => {
                (0..3).all(|i| step[i] > 0 && start[i] + (to[i] - 1) * step[i] < from[i])
            }
            &Op::Concat(axis) => {
                let axis = axis as usize;
                shapes.clone().map(|dims| dims[axis]).sum::<usize>() == to[axis]
                    && shapes.all(|dims| (0..3).all(|i| i == axis || dims[i] == to[i]))
            }
            &Op::Interleave(tile) => output.phases(tile).map(|(_, phase)| phase.dims()).eq(shapes),
            Op::Resize { rows, columns } => {
                output == Shape::new(rows.len(), columns.len(), input.channels)
                    && rows.iter().all(|&y| y < input.height)
                    && columns.iter().all(|&x| x < input.width)
            }
            Op::Reshape => input.elements() == output.elements(),
            Op::Transpose(order) => {
                Axis::ALL.iter().all(|axis| order.contains(axis))
                    && order.map(|axis| from[axis as usize]) == to
            }
        };
        ensure!(fits, "an input of {input} cannot give an output of {output}");
        Ok(())
    }

    fn check_scales(&self, node: &Node) -> Result<(), String> {
        let output = self[node.output].quantization;
        let scales = node.inputs.iter().map(|&id| self[id].quantization.scale);
        let step = match &node.op {
            Op::Conv(conv) => {
                scales.product::<f32>() * conv.weight_scales.iter().copied().fold(0.0, f32::max)
            }
            Op::Mul | Op::MatMul { .. } => scales.product(),
            Op::Prelu => scales.product::<f32>().max(self[node.inputs[0]].quantization.scale),
            Op::SquaredDifference => scales.fold(0.0, f32::max).powi(2),
            // The mean of values that were centred before has almost no range.
            Op::Mean => {
                return limits::MEAN_RESCALE.check((scales.product::<f32>() / output.scale).ceil() as u64);
            }
            &Op::Rescale(factor) => {
                ensure!(factor.is_finite(), "its scale is not finite");
                return limits::RESCALE.check(factor.abs().ceil() as u64);
            }
            &Op::Sigmoid { step, .. } => {
                ensure!(step > 0.0 && step <= 1.0, "its input's scale is {step:e} and must be at most 1");
                0.0
            }
            Op::Add | Op::Sub | Op::AveragePool { .. } => scales.fold(0.0, f32::max),
            Op::Table(_) | Op::Softmax { .. } | Op::LayerNorm { .. } => 0.0,
            _ => {
                let same = node.inputs.iter().all(|&id| self[id].quantization == output);
                ensure!(same, "it copies values between tensors that differ in scale or zero point");
                0.0
            }
        };
        limits::RESCALE.check((step / output.scale).ceil() as u64)
    }
}

impl Quantization {
    pub(crate) fn check(self) -> Result<(), String> {
        ensure!(
            self.scale.is_normal() && self.scale > 0.0,
            "a scale is {:e} and must be above zero",
            self.scale
        );
        Ok(())
    }
}

impl Tensor {
    pub(crate) fn check(&self) -> Result<(), String> {
        let values = product(&self.shape.dims());
        limits::TENSOR_VALUES.check(values)?;
        ensure!(values > 0, "{:?} is empty", self.name);
        let constant_fits = self.constant.as_ref().is_none_or(|constant| constant.len() == self.bytes());
        ensure!(constant_fits, "the values of {:?} do not fill its shape", self.name);
        let zero_point = self.quantization.zero_point;
        let is_valid = self.data_type != DataType::Int32
            && self.data_type.range().nearest(zero_point.into()) == zero_point;
        ensure!(is_valid, "{:?} has a type or a zero point that no tensor can have", self.name);
        self.quantization.check()
    }
}

impl Window {
    pub(crate) fn check(self) -> Result<(), String> {
        let sizes = [self.kernel, self.stride, self.dilation].concat();
        ensure!(!sizes.contains(&0), "its kernel, stride and dilation must be at least 1");
        sizes.into_iter().chain(self.padding).try_for_each(|size| limits::WINDOW.check(size))
    }

    fn always_meets_image(self, axis: usize, input: usize, output: usize) -> bool {
        // Only dilated taps can straddle the image, so otherwise the first and last windows decide.
        let step = if self.dilation[axis] == 1 { (output - 1).max(1) } else { 1 };
        (0..output).step_by(step).all(|position| !self.taps_inside(axis, position, input).is_empty())
    }
}

impl Conv {
    /// Biases of wide nodes stay below this power of two, as TFLite's 64-bit kernels require of their sums.
    const WIDE_BIAS_BITS: u32 = 47;

    fn check_widths(&self, input: DataType, is_wide: bool, arithmetic: Arithmetic) -> Result<(), String> {
        let widest = self.weights.iter().map(|weight| weight.unsigned_abs()).max();
        ensure!(
            widest <= Some(255) || input == DataType::Int16,
            "a weight is more than 255 from its zero point"
        );
        let bits = if is_wide { Self::WIDE_BIAS_BITS } else { i32::BITS - 1 };
        ensure!(
            self.bias.iter().all(|bias| matches!(bias >> bits, 0 | -1)),
            "a bias needs more than {} bits",
            bits + 1
        );
        let suits = if is_wide { self.bias_fraction_bits == 0 } else { arithmetic != Arithmetic::Tflite64 };
        ensure!(suits, "its arithmetic does not suit the width of its values");
        Ok(())
    }

    fn check(&self, input: Shape, output: Shape) -> Result<(), String> {
        let Conv { groups, window, .. } = *self;
        let (inputs, outputs) = (input.channels, output.channels);
        let divides = inputs.is_multiple_of(groups) && outputs.is_multiple_of(groups);
        ensure!(divides, "{groups} groups do not divide {inputs} input and {outputs} output channels");
        let weights = product(&[outputs, window.taps(), inputs / groups]);
        ensure!(self.weights.len() == weights, "it has {} weights and needs {weights}", self.weights.len());
        let per_output = self.bias.len() == outputs && self.weight_scales.len() == outputs;
        ensure!(per_output, "it needs a bias and a weight scale for each of {outputs} output channels");
        ensure!(self.bias_fraction_bits <= Conv::MOST_FRACTION_BITS, "its bias has too many fraction bits");
        let valid = self.weight_scales.iter().all(|scale| scale.is_finite() && *scale >= 0.0);
        ensure!(valid, "a weight scale is negative or not finite");
        Ok(())
    }
}
