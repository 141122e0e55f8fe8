//! ONNX's layers with weights: convolutions and matrix products.

use super::Call;
use crate::import::constant::Filters;
use crate::import::layers::Padding;
use crate::import::movement::Span;
use crate::import::upsampling::Spread;
use crate::import::{Constant, Lowered, Signal, Value, View, sizes};
use crate::layout::{Layout, channels_last};
use crate::{Clamp, Element, Quantization, Window, limits};

/// ONNX Runtime fuses a convolution only if its bias's scale is within this share of the product of the other
/// two, and the margin. It fuses a Gemm whatever that scale is.
const BIAS_SCALE_ERROR: f32 = 0.01;
const BIAS_SCALE_MARGIN: f32 = 1e-6;

/// A layer's biases for one row of its result.
struct Bias {
    /// The integers of an int32 bias.
    raw: Option<Vec<i64>>,
    /// What they stand for. A QOperator does not say.
    reals: Option<Vec<f32>>,
}

impl Bias {
    /// Of `constant`, the values at `positions`.
    fn new(constant: &Constant, positions: &[usize]) -> Self {
        fn pick<T: Copy>(values: Vec<T>, positions: &[usize]) -> Vec<T> {
            positions.iter().map(|&at| values[at]).collect()
        }
        let is_real = constant.scaling().is_some() || constant.type_name() == "float32";
        let raw = constant.raw_bias().ok().map(|raw| pick(raw, positions));
        Self { raw, reals: is_real.then(|| pick(constant.reals(), positions)) }
    }

    fn apply(&self, filters: &mut Filters, operands: &Operands) -> Lowered<()> {
        let Operands { in_integers, is_wide, from, to, .. } = *operands;
        let scales = [from.scale, to.scale];
        match (&self.raw, &self.reals) {
            (Some(raw), reals) if in_integers => filters.set_bias(raw, reals.as_deref(), scales),
            // The runtime rounds a float bias to the scale of the products when it loads the model.
            (None, Some(reals)) if in_integers => {
                let steps =
                    reals.iter().zip(&filters.scales).map(|(bias, scale)| bias / (from.scale * scale));
                filters.set_bias(
                    &steps.map(|steps| steps.round_ties_even() as i64).collect::<Vec<_>>(),
                    Some(reals),
                    scales,
                )
            }
            (_, Some(reals)) => {
                let set_bias = if is_wide { Filters::set_wide_bias } else { Filters::set_real_bias };
                set_bias(filters, &reals.iter().map(|&real| real.into()).collect::<Vec<_>>(), from, to)
            }
            _ => Err("its bias must be float32, or int32 with a scale".into()),
        }
    }
}

/// What convolutions and matrix products have in common.
struct Operands {
    input: View,
    filters: Filters,
    bias: Option<Constant>,
    /// Whether the runtime sums in integers.
    in_integers: bool,
    is_wide: bool,
    from: Quantization,
    to: Quantization,
}

impl Operands {
    fn read(call: &mut Call, filters: Filters) -> Lowered<Self> {
        let bias =
            (call.name != "MatMul" && call.has_input(2)).then(|| call.constant(2, "bias")).transpose()?;
        let (to, input) = (call.target()?.quantization, call.operand(0)?);
        let from = call.net().quantization(&input);
        let bias_suits = bias.as_ref().is_none_or(|bias| {
            let near = |(channel, weights): (usize, &f32)| {
                let (own, product) =
                    (bias.scaling().map(|scaling| scaling.at(channel).0), from.scale * weights);
                own.is_none_or(|own| {
                    (own - product).abs() <= BIAS_SCALE_MARGIN + BIAS_SCALE_ERROR * product.abs()
                })
            };
            bias.element().is_err() && (call.name == "Gemm" || filters.scales.iter().enumerate().all(near))
        });
        let (summed, rounded) = match call.name {
            "ConvTranspose" => (false, false),
            "Gemm" => (call.is_integer_gemm(), call.is_fused(2)),
            _ => [call.is_fused(2); 2].into(),
        };
        let is_wide = call.is_wide();
        let in_integers = bias_suits && summed && !is_wide;
        call.runs_in_float_unless(in_integers && rounded);
        Ok(Self { input, filters, bias, in_integers, is_wide, from, to })
    }

    /// The filters with a convolution's bias.
    fn biased(&self) -> Lowered<Filters> {
        let (mut filters, outputs) = (self.filters.clone(), self.filters.dims[0]);
        if let Some(bias) = &self.bias {
            ensure!(bias.dims() == [outputs], "it needs one bias for each output channel");
            Bias::new(bias, &Vec::from_iter(0..outputs)).apply(&mut filters, self)?;
        }
        Ok(filters)
    }
}

impl Call<'_, '_> {
    /// A convolution's weights, and its window.
    fn kernel(&self) -> Lowered<(Constant, Window, Padding)> {
        let weights = self.constant(1, "weights")?;
        let kernel = match *weights.dims() {
            [_, _, columns] => [1, columns],
            [_, _, rows, columns] => [rows, columns],
            _ => return Err("it must have one or two spatial axes".into()),
        };
        let declared = self.ints("kernel_shape")?.map(|shape| sizes(&shape)).transpose()?;
        ensure!(
            declared.is_none_or(|shape| shape == weights.dims()[2..]),
            "its kernel_shape is not its weights'"
        );
        let (window, padding) = self.window(kernel, weights.dims().len() - 2)?;
        Ok((weights, window, padding))
    }
}

pub(super) fn conv(call: &mut Call) -> Lowered<Vec<Value>> {
    let ((weights, window, padding), groups) = (call.kernel()?, sizes(&[call.int("group", 1)])?[0]);
    let filters = call.net().filters(&weights, &channels_last(weights.dims().len()))?;
    let operands = Operands::read(call, filters)?;
    ensure!(
        operands.input.dims.len() == weights.dims().len(),
        "its input and its weights differ in their number of axes"
    );
    let image = call.image(&operands.input, window, padding)?;
    let (window, shape) = image.slide(window, padding, operands.filters.dims[0])?;
    let op = operands.biased()?.into_conv(window, groups);
    let view = call.net().windowed(image, op, shape, (operands.to, Clamp::NONE))?;
    call.gives(view)
}

pub(super) fn conv_transpose(call: &mut Call) -> Lowered<Vec<Value>> {
    let (weights, window, padding) = call.kernel()?;
    let rank = weights.dims().len();
    let Padding::Explicit { sizes: cropped, .. } = padding else {
        return Err("it must have pads, not auto_pad".into());
    };
    let (extra, groups) = (call.pair("output_padding", rank - 2, 0)?, sizes(&[call.int("group", 1)])?[0]);
    ensure!(groups > 0 && weights.dims()[0].is_multiple_of(groups), "its groups do not divide its channels");
    // Its weights are `[input][output of the group]`, and each group is a run of inputs.
    let mut order = channels_last(rank);
    order.swap(0, rank - 1);
    let whole = call.net().filters(&weights, &order)?;
    let (outputs, inputs) = (whole.dims[0], whole.dims[rank - 1] / groups);
    let filters = Filters {
        dims: vec![groups * outputs, window.kernel[0], window.kernel[1], inputs],
        weights: Layout::seen_in(&[outputs * window.taps(), groups, inputs], &[1, 0, 2])
            .gather(&whole.weights),
        scales: whole.scales.repeat(groups),
        bias: whole.bias.repeat(groups),
        ..whole
    };
    let operands = Operands::read(call, filters)?;
    ensure!(operands.input.dims.len() == rank, "its input and its weights differ in their number of axes");
    let image = call.image(&operands.input, window, padding)?;
    let spread = |axis: usize| -> Lowered<Spread> {
        let (stride, dilation, [before, after]) = (window.stride[axis], window.dilation[axis], cropped[axis]);
        [before, after, extra[axis]].into_iter().try_for_each(|size| limits::WINDOW.check(size))?;
        let whole = (image.shape.dims()[axis] - 1) * stride + window.span(axis) + extra[axis];
        Ok(Spread { stride, dilation, cropped: before as i64, outputs: whole.saturating_sub(before + after) })
    };
    let (spreads, target) = ([spread(0)?, spread(1)?], (operands.to, Clamp::NONE));
    let view = call.net().transposed_conv(image, &operands.biased()?, groups, spreads, target)?;
    call.gives(view)
}

pub(super) fn matmul(call: &mut Call) -> Lowered<Vec<Value>> {
    let is_gemm = call.name == "Gemm";
    let input_transposed = is_gemm && call.flag("transA", false)?;
    let weights_transposed = is_gemm && call.flag("transB", false)?;
    let unscaled =
        !is_gemm || call.float("alpha", 1.0) == 1.0 && (call.float("beta", 1.0) == 1.0 || !call.has_input(2));
    ensure!(unscaled, "its alpha and beta must be 1");
    if !is_gemm && !matches!(call.value(1)?, Value::Constant(matrix) if matrix.dims().len() == 2) {
        let (to, operands) = (call.target()?.quantization, [call.operand(0)?, call.operand(1)?]);
        let fused = call.is_fused(2);
        call.runs_in_float_unless(fused);
        let view = call.net().matmul(operands, (to, Clamp::NONE))?;
        return call.gives(view);
    }
    let weights = call.constant(1, "second operand")?;
    let filters = call.net().filters(&weights, if weights_transposed { &[0, 1] } else { &[1, 0] })?;
    let mut operands = Operands::read(call, filters)?;
    ensure!(!is_gemm || operands.input.dims.len() == 2, "its input must be a matrix");
    if input_transposed {
        operands.input = call.net().transposed(&operands.input, &[1, 0])?;
    }
    let view = match operands.bias.take() {
        Some(bias) => biased_product(call, &operands, &bias)?,
        None => call.net().dense(&operands.input, operands.filters, (operands.to, Clamp::NONE))?,
    };
    call.gives(view)
}

/// A Gemm's bias is broadcast to its result. One that differs from row to row needs a layer for each.
fn biased_product(call: &mut Call, operands: &Operands, bias: &Constant) -> Lowered<View> {
    let (rows, outputs) = (operands.input.dims[0], operands.filters.dims[0]);
    let padded = [vec![1; 2usize.saturating_sub(bias.dims().len())], bias.dims().to_vec()].concat();
    let &[own_rows, own_columns] = &padded[..] else { return Err("its bias has more than two axes".into()) };
    ensure!(
        [1, rows].contains(&own_rows) && [1, outputs].contains(&own_columns),
        "its bias does not fit its result"
    );
    limits::LIST
        .check(own_rows)
        .map_err(|_| format!("its bias differs in more than {} rows", limits::LIST.most))?;
    let (net, input) = (call.net(), Value::from(Signal::integers(operands.input.clone(), Element::Int8)));
    let mut parts = Vec::new();
    for row in 0..own_rows {
        net.charge(bias.count() + if row == 0 { 0 } else { operands.filters.weights.len() })?;
        let positions: Vec<_> = (0..outputs).map(|column| row * own_columns + column % own_columns).collect();
        let mut filters = operands.filters.clone();
        Bias::new(bias, &positions).apply(&mut filters, operands)?;
        let part = net.slice(&input, 0, Span::range(row, rows / own_rows))?.signal()?;
        parts.push(net.dense(&part.view, filters, (operands.to, Clamp::NONE))?);
    }
    if let [only] = &parts[..] { Ok(only.clone()) } else { net.concat(&parts, 0) }
}
