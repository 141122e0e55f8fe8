//! TFLite's convolutions, pools and element-wise arithmetic.

use super::schema::type_name;
use super::tables::bounds;
use super::{Call, wide};
use crate::import::constant::Filters;
use crate::import::layers::{Padding, Target};
use crate::import::reduction::Reduction;
use crate::import::upsampling::{Interpolation, Spread, Ties};
use crate::import::{Constant, Lowered, Value, View, resolve_axis, sizes};
use crate::layout::in_order;
use crate::limits::{self, product};
use crate::{Arithmetic, Clamp, Element, Op, Reference, Window};

/// RESIZE_BILINEAR counts positions in these parts of a pixel.
const BILINEAR_UNIT: i64 = 1 << 10;

impl Call<'_> {
    /// The output's quantisation, and the fused activation if its options have one.
    pub(super) fn target(&self) -> Lowered<Target> {
        let (to, field) = (self.result()?.encoding()?.quantization, "fused_activation_function");
        let clamp = match if self.options.has_field(field) { self.options.int(field)? } else { 0 } {
            0 => Clamp::NONE,
            1 => bounds(to, 0.0, f32::INFINITY),
            2 => bounds(to, -1.0, 1.0),
            3 => bounds(to, 0.0, 6.0),
            _ => return Err("its fused activation is not RELU, RELU6 or RELU_N1_TO_1".into()),
        };
        Ok((to, clamp))
    }

    /// The options for the rows and for the columns.
    fn pair(&self, fields: [&str; 2]) -> Lowered<[usize; 2]> {
        let sizes = sizes(&[self.options.int(fields[0])?, self.options.int(fields[1])?])?;
        Ok([sizes[0], sizes[1]])
    }

    fn padding(&self) -> Lowered<Padding> {
        match self.options.int("padding")? {
            0 => Ok(Padding::Same { before: false }),
            1 => Ok(Padding::VALID),
            _ => Err("its padding is neither SAME nor VALID".into()),
        }
    }

    /// The weights with their axes in `order`, and the bias at `bias_position` if there is one.
    fn filters(
        &mut self,
        weights: &Constant,
        order: &[usize],
        input: &View,
        bias_position: usize,
    ) -> Lowered<Filters> {
        // It acts only on float inputs, which are refused.
        self.options.ignore(&["asymmetric_quantize_inputs"]);
        let to = self.result()?.encoding()?;
        let (found, wanted) =
            (weights.element()?, if to.element.is_wide() { Element::Int8 } else { to.element });
        ensure!(
            found == wanted,
            "its weights are {found}, and must be {wanted} beside {} activations",
            to.element
        );
        let scaling = weights.scaling().ok_or("its weights have no scale")?;
        match to.element {
            Element::Uint8 => ensure!(scaling.is_per_tensor(), "its uint8 weights have more than one scale"),
            _ => ensure!(
                scaling.is_symmetric(),
                "its int8 weights have a zero point, which the format does not allow"
            ),
        }
        if self.options.has_field("quantized_bias_type") {
            // Float32 is the default, and stands for the usual type.
            let sums = type_name(self.options.int("quantized_bias_type")?);
            let is_usual = ["float32", "int32"].contains(&sums) || sums == "int64" && to.element.is_wide();
            ensure!(is_usual, "it sums in {sums}, and only int32 is supported, or int64 beside int16");
        }
        let mut filters = self.net.filters(weights, order)?;
        if self.has_input(bias_position) {
            let bias = self.constant(bias_position, "bias")?;
            ensure!(bias.count() == filters.bias.len(), "it needs one bias for each output channel");
            let is_usual = bias.type_name() != "int64" || to.element.is_wide();
            ensure!(is_usual, "its bias is int64 and must be int32");
            let (declared, from) = (bias.scaling().map(|_| bias.reals()), self.net.quantization(input));
            filters.set_bias(&bias.raw_bias()?, declared.as_deref(), [from.scale, to.quantization.scale])?;
        }
        Ok(filters)
    }

    /// How a layer with weights scales its sums. On 16-bit values the type of its bias chooses the kernel.
    fn sum_arithmetic(&mut self, bias_position: usize) -> Lowered<Arithmetic> {
        let is_wide = self.result()?.type_name == "int16";
        let has_short_bias = self.declared(bias_position).is_ok_and(|bias| bias.type_name == "int32");
        Ok(match (self.name, self.net.reference) {
            ("FULLY_CONNECTED", Reference::Litert) => {
                if is_wide {
                    self.net.log.mark_float();
                }
                Arithmetic::Float64
            }
            ("FULLY_CONNECTED", _) if !is_wide => Arithmetic::Tflite,
            _ if !is_wide => self.net.arithmetic,
            _ if !has_short_bias => Arithmetic::Tflite64,
            ("CONV_2D" | "FULLY_CONNECTED", _) | ("TRANSPOSE_CONV", Reference::Litert) => Arithmetic::Tflite,
            _ => return Err("its bias is int32, and the runtime's kernel for int16 needs int64".into()),
        })
    }
}

pub(super) fn conv(call: &mut Call) -> Lowered<Vec<Value>> {
    let depthwise = call.name == "DEPTHWISE_CONV_2D";
    let (target, input, weights) = (call.target()?, call.operand(0)?, call.constant(1, "weights")?);
    let filters = call.filters(&weights, if depthwise { &[3, 1, 2, 0] } else { &[0, 1, 2, 3] }, &input, 2)?;
    let image = call.net.image(&input, false)?;
    if depthwise {
        // TFLite Micro goes by this option, and LiteRT by the shapes. Some converters leave it at zero.
        let multiplier = call.options.int("depth_multiplier")? as usize;
        let agrees = multiplier == 0 || multiplier.checked_mul(image.shape.channels) == Some(filters.dims[0]);
        ensure!(
            agrees && filters.dims[3] == 1,
            "its depth multiplier and its weights do not match its input"
        );
    }
    let (stride, own) =
        (call.pair(["stride_h", "stride_w"])?, call.pair(["dilation_h_factor", "dilation_w_factor"])?);
    let dilation = call.dilation.unwrap_or(own);
    let window = Window { kernel: [filters.dims[1], filters.dims[2]], stride, dilation, padding: [0; 2] };
    let (window, shape) = image.slide(window, call.padding()?, filters.dims[0])?;
    let groups = image.shape.channels / filters.dims[3];
    let (op, arithmetic) = (filters.into_conv(window, groups), call.sum_arithmetic(2)?);
    let view = call.net.following(arithmetic, |net| net.windowed(image, op, shape, target))?;
    call.gives(view)
}

pub(super) fn transposed_conv(call: &mut Call) -> Lowered<Vec<Value>> {
    let (target, input, weights) = (call.target()?, call.operand(2)?, call.constant(1, "weights")?);
    ensure!(call.result()?.type_name != "uint8", "it is supported only on int8 and int16");
    let filters = call.filters(&weights, &[0, 1, 2, 3], &input, 3)?;
    let [1, height, width, _] = sizes(&call.integers(0, "output shape")?)?[..] else {
        return Err("its output must be one image".into());
    };
    let (stride, padding) = (call.pair(["stride_h", "stride_w"])?, call.padding()?);
    let window = Window { kernel: [filters.dims[1], filters.dims[2]], stride, ..Window::POINT };
    window.check()?;
    // It is cropped by the padding that a convolution from its output to its input would have.
    let spreads = [(0, height), (1, width)].map(|(axis, outputs)| {
        let spanned = outputs.saturating_sub(1) / stride[axis] * stride[axis] + window.kernel[axis];
        let cropped =
            if matches!(padding, Padding::Same { .. }) { spanned.saturating_sub(outputs) / 2 } else { 0 };
        Spread { stride: stride[axis], dilation: 1, cropped: cropped as i64, outputs }
    });
    let image = call.net.image(&input, false)?;
    let arithmetic = call.sum_arithmetic(3)?;
    let view =
        call.net.following(arithmetic, |net| net.transposed_conv(image, &filters, 1, spreads, target))?;
    call.gives(view)
}

pub(super) fn fully_connected(call: &mut Call) -> Lowered<Vec<Value>> {
    let (target, mut input, weights) = (call.target()?, call.operand(0)?, call.constant(1, "weights")?);
    let filters = call.filters(&weights, &[0, 1], &input, 2)?;
    let (values, depth) = (product(&input.dims), filters.dims[1]);
    if !call.options.flag("keep_num_dims")? && values.is_multiple_of(depth) {
        input = call.net.reshaped(&input, vec![values / depth, depth]);
    }
    let arithmetic = call.sum_arithmetic(2)?;
    let view = call.net.following(arithmetic, |net| net.dense(&input, filters, target))?;
    call.gives(view)
}

pub(super) fn matmul(call: &mut Call) -> Lowered<Vec<Value>> {
    // It acts only on float inputs, which are refused.
    call.options.ignore(&["asymmetric_quantize_inputs"]);
    let (target, first, mut second) = (call.target()?, call.operand(0)?, call.value(1)?);
    let types = [call.result()?.type_name, call.declared(1)?.type_name];
    ensure!(
        matches!(types, ["int8" | "int16", "int8"] | ["int16", "int16"]),
        "it is supported only on int8 and int16"
    );
    let [first_swapped, second_swapped] = ["adj_x", "adj_y"].map(|field| call.options.flag(field));
    let oriented = |call: &mut Call, view: View, swapped: bool| {
        let mut order = in_order(view.dims.len());
        if let ([.., rows, columns], true) = (&mut order[..], swapped) {
            std::mem::swap(rows, columns);
        }
        call.net.transposed(&view, &order)
    };
    let first = oriented(call, first, first_swapped?)?;
    while second.dims().len() > 2 && second.dims()[0] == 1 && second.dims().len() <= first.dims.len() {
        second = call.net.squeeze(&second, &[0])?;
    }
    let view = match second {
        Value::Constant(weights) if weights.dims().len() == 2 => {
            let filters = call.net.filters(&weights, if second_swapped? { &[0, 1] } else { &[1, 0] })?;
            let arithmetic = call.sum_arithmetic(2)?;
            call.net.following(arithmetic, |net| net.dense(&first, filters, target))?
        }
        _ => {
            let second = call.operand(1)?;
            let second = oriented(call, second, second_swapped?)?;
            let arithmetic = call.sum_arithmetic(2)?;
            call.net.following(arithmetic, |net| net.matmul([first, second], target))?
        }
    };
    call.gives(view)
}

pub(super) fn pool(call: &mut Call) -> Lowered<Vec<Value>> {
    let (target, input) = (call.target()?, call.copied_operand(0)?);
    let image = call.net.image(&input, false)?;
    let (kernel, stride) =
        (call.pair(["filter_height", "filter_width"])?, call.pair(["stride_h", "stride_w"])?);
    let (window, shape) =
        image.slide(Window { kernel, stride, ..Window::POINT }, call.padding()?, image.shape.channels)?;
    let op = if call.name == "MAX_POOL_2D" {
        Op::MaxPool(window)
    } else {
        Op::AveragePool { window, count_padding: false }
    };
    let view = call.net.windowed(image, op, shape, target)?;
    call.gives(view)
}

pub(super) fn reduce(call: &mut Call) -> Lowered<Vec<Value>> {
    let to = call.result()?.encoding()?.quantization;
    let (axes, input) = (call.integers(1, "axes")?, call.operand(0)?);
    let axes = axes.iter().map(|&axis| resolve_axis(axis, input.dims.len())).collect::<Lowered<Vec<_>>>()?;
    let reduction = match call.name {
        "MEAN" => Reduction::Mean(to),
        "SUM" => Reduction::Sum(to),
        _ => Reduction::Max,
    };
    let view = call.net.reduce(&input, &axes, call.options.flag("keep_dims")?, reduction)?;
    call.gives(view)
}

pub(super) fn binary(call: &mut Call) -> Lowered<Vec<Value>> {
    let prefers_shifts = call.options.has_field("pot_scale_int16") && call.options.flag("pot_scale_int16")?;
    let (op, on_numbers): (Op, fn(f64, f64) -> f64) = match call.name {
        "ADD" => (Op::Add, |a, b| a + b),
        "SUB" => (Op::Sub, |a, b| a - b),
        "MUL" => (Op::Mul, |a, b| a * b),
        "PRELU" => (Op::Prelu, |x, slope| if x < 0.0 { x * slope } else { x }),
        "MAXIMUM" => (Op::Max, f64::max),
        "MINIMUM" => (Op::Min, f64::min),
        _ => (Op::SquaredDifference, |a, b| (a - b).powi(2)),
    };
    if ["int32", "int64"].contains(&call.result()?.type_name) {
        return Ok(vec![
            call.value(0)?.combine(&call.value(1)?, on_numbers).ok_or("it computes in 32 or 64 bits")?,
        ]);
    }
    if call.is_wide()
        && let Some(view) = wide::binary(call, &op, prefers_shifts)?
    {
        return call.gives(view);
    }
    let read = if matches!(op, Op::Max | Op::Min) { Call::copied_operand } else { Call::operand };
    let (target, operands) = (call.target()?, [read(call, 0)?, read(call, 1)?]);
    let view = call.net.binary(op, operands, target)?;
    call.gives(view)
}

pub(super) fn bilinear(call: &mut Call) -> Lowered<Vec<Value>> {
    let (input, (align_corners, half_pixel, size)) = (call.copied_operand(0)?, call.resizing()?);
    let image = call.net.image(&input, false)?;
    let interpolation = |axis: usize| -> Lowered<Interpolation> {
        limits::TENSOR_VALUES.check(size[axis])?;
        let ends = usize::from(align_corners && size[axis] > 1);
        let (from, to) =
            (BILINEAR_UNIT * (image.shape.dims()[axis] - ends) as i64, (size[axis] - ends) as i64);
        // With any other ratio the runtimes round the positions, each in its own way.
        let is_exact = to > 0 && (from % (2 * to) == 0 || image.shape.dims()[axis] == 1);
        ensure!(is_exact, "bilinear resizing is supported only by a power of two");
        let start = if half_pixel { (from / to - BILINEAR_UNIT) / 2 } else { 0 };
        Ok(Interpolation { outputs: size[axis], step: from / to, start, denominator: BILINEAR_UNIT })
    };
    let axes = [interpolation(0)?, interpolation(1)?];
    let stored_zero = -call.result()?.encoding()?.element.offset() as i8;
    let view = call.net.bilinear(image, axes, Ties::AwayFrom(stored_zero))?;
    call.gives(view)
}
