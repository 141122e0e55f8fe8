//! ONNX's convolutions, pools and element-wise arithmetic.

use super::{Call, is_integers};
use crate::import::constant::Filters;
use crate::import::layers::{Image, Padding};
use crate::import::signal::Encoding;
use crate::import::{Lowered, Signal, Value, View, resolve_axis, sizes};
use crate::layout::{channels_last, in_order};
use crate::{Arithmetic, Clamp, Data, Op, Quantization, Shape, Window};

const TIED_MEAN: &str =
    "ONNX Runtime sums it in float, so a mean halfway between two steps may round either way";

impl Call<'_, '_> {
    /// Rows and columns from an attribute. One number is for the columns of a single row.
    fn pair(&self, name: &str) -> Lowered<[usize; 2]> {
        match sizes(&self.list(name, usize::MAX)?.unwrap_or_default())?[..] {
            [] => Ok([1, 1]),
            [columns] => Ok([1, columns]),
            [rows, columns] => Ok([rows, columns]),
            _ => Err("it has more than two spatial axes".into()),
        }
    }

    fn window(&self, kernel: [usize; 2]) -> Lowered<(Window, Padding)> {
        let window = Window {
            kernel,
            stride: self.pair("strides")?,
            dilation: self.pair("dilations")?,
            padding: [0; 2],
        };
        let sizes = match sizes(&self.list("pads", usize::MAX)?.unwrap_or_default())?[..] {
            [] => [[0; 2]; 2],
            [left, right] => [[0; 2], [left, right]],
            [top, left, bottom, right] => [[top, bottom], [left, right]],
            _ => return Err("it has more than two spatial axes".into()),
        };
        let padding = match self.text("auto_pad", "NOTSET") {
            "SAME_UPPER" => Padding::Same { before: false },
            "SAME_LOWER" => Padding::Same { before: true },
            _ => Padding::Explicit { sizes, ceil: self.int("ceil_mode", 0) != 0 },
        };
        Ok((window, padding))
    }

    fn channels_first(&self) -> bool {
        self.int("channels_last", 0) == 0
    }

    fn pool_window(&mut self, input: &View) -> Lowered<(Image, Window, Shape)> {
        let (window, padding) = self.window(self.pair("kernel_shape")?)?;
        let channels_first = self.channels_first();
        let image = self.net().image(input, channels_first)?;
        ensure!(input.dims.len() == 4 || window.kernel[0] == 1, "its kernel has more axes than its input");
        let (window, shape) = image.slide(window, padding, image.shape.channels)?;
        Ok((image, window, shape))
    }

    /// A float bias is rounded to the scale of the products, as ONNX Runtime does when it loads a model.
    fn add_bias(&self, filters: &mut Filters, input: Quantization) -> Lowered<()> {
        if !self.has_input(2) {
            return Ok(());
        }
        match &self.constant(2, "bias")?.array.data {
            Data::Int(bias) => filters.set_bias(bias),
            Data::Float(bias) if bias.len() == filters.scales.len() => {
                let steps =
                    bias.iter().zip(&filters.scales).map(|(bias, scale)| bias / (input.scale * scale));
                filters.set_bias(&steps.map(|steps| steps.round_ties_even() as i64).collect::<Vec<_>>())
            }
            _ => Err("its bias must be int32 or float32, one for each output channel".into()),
        }
    }

    fn rounds_as(&mut self, to: Encoding) {
        self.net().arithmetic =
            if to.element.offset() == 0 { Arithmetic::Onnx } else { Arithmetic::OnnxUint8 };
    }

    /// An input whose order is that of its stored values, so that their maximum is its maximum.
    fn rising(&self) -> Lowered<Signal> {
        let input = self.signal(0)?;
        ensure!(
            is_integers(&input) || input.reals()?.values.is_sorted(),
            "its input comes from a float operator and is not quantised"
        );
        Ok(input)
    }
}

pub(super) fn conv(call: &mut Call) -> Lowered<Vec<Value>> {
    let weights = call.constant(1, "weights")?;
    let rank = weights.array.dims.len();
    ensure!((3..=4).contains(&rank), "it must have one or two spatial axes");
    let mut filters = call.net().filters(&weights, &channels_last(rank))?;
    let (window, padding) =
        call.window([if rank == 4 { filters.dims[1] } else { 1 }, filters.dims[rank - 2]])?;
    let (to, input) = (call.target()?.quantization, call.operand(0)?);
    ensure!(input.dims.len() == rank, "its input and its weights differ in their number of axes");
    let from = call.net().quantization(&input);
    call.add_bias(&mut filters, from)?;
    let (channels_first, groups) = (call.channels_first(), sizes(&[call.int("group", 1)])?[0]);
    let image = call.net().image(&input, channels_first)?;
    let (window, shape) = image.slide(window, padding, filters.dims[0])?;
    let op = filters.into_conv(window, groups);
    let view = call.net().windowed(image, op, shape, (to, Clamp::NONE))?;
    call.gives(view)
}

pub(super) fn matmul(call: &mut Call) -> Lowered<Vec<Value>> {
    ensure!(call.int("transA", 0) == 0, "it transposes its first operand");
    ensure!(
        call.float("alpha", 1.0) == 1.0 && call.float("beta", 1.0) == 1.0,
        "its alpha and beta must be 1"
    );
    let (weights, order) =
        (call.constant(1, "second operand")?, if call.int("transB", 0) == 0 { [1, 0] } else { [0, 1] });
    let mut filters = call.net().filters(&weights, &order)?;
    let (to, input) = (call.target()?.quantization, call.operand(0)?);
    let from = call.net().quantization(&input);
    call.add_bias(&mut filters, from)?;
    let view = call.net().dense(&input, filters, (to, Clamp::NONE))?;
    call.gives(view)
}

pub(super) fn max_pool(call: &mut Call) -> Lowered<Vec<Value>> {
    ensure!(call.node.output.iter().skip(1).all(String::is_empty), "it returns indices");
    let input = call.rising()?;
    let (image, window, shape) = call.pool_window(input.on_npu()?)?;
    let target = (call.net().quantization(&input.view), Clamp::NONE);
    Ok(vec![input.moved(call.net().windowed(image, Op::MaxPool(window), shape, target)?).into()])
}

/// Whether a mean of `count` values can land so near a half that the order of a float sum decides it.
fn can_tie(from: Quantization, to: Quantization, count: usize) -> bool {
    let step = f64::from(from.scale) / f64::from(to.scale) / count as f64;
    let noise =
        256.0 * f64::from(f32::EPSILON) * f64::from(from.scale / to.scale).max(1.0) * (count as f64).sqrt();
    (0..256).map(|whole| (f64::from(whole) + 0.5) / step).any(|sum| (sum - sum.round()).abs() * step < noise)
}

pub(super) fn average_pool(call: &mut Call) -> Lowered<Vec<Value>> {
    let (to, input) = (call.target()?, call.operand(0)?);
    let (image, window, shape) = call.pool_window(&input)?;
    let count_padding = call.int("count_include_pad", 0) != 0;
    let from = call.net().quantization(&input);
    let is_global = window.kernel == [image.shape.height, image.shape.width]
        && window.padding == [0; 2]
        && shape.pixels() == 1;
    if !is_global {
        call.rounds_as(to);
        let counts = |axis: usize| {
            let ends = [0, shape.dims()[axis].saturating_sub(window.kernel[axis])];
            let near_edges =
                ends.into_iter().flat_map(|first| (first..shape.dims()[axis]).take(window.kernel[axis] + 1));
            let inside =
                near_edges.map(|position| window.taps_inside(axis, position, image.shape.dims()[axis]).len());
            inside
                .map(|count| if count_padding { window.kernel[axis] } else { count })
                .collect::<std::collections::BTreeSet<_>>()
        };
        let (rows, columns) = (counts(0), counts(1));
        let many = rows.len() * columns.len() > 256;
        if many || rows.iter().any(|y| columns.iter().any(|x| can_tie(from, to.quantization, y * x))) {
            call.net().mark_inexact(TIED_MEAN);
        }
    }
    let op = if is_global { Op::Mean } else { Op::AveragePool { window, count_padding } };
    let view = call.net().windowed(image, op, shape, (to.quantization, Clamp::NONE))?;
    call.gives(view)
}

pub(super) fn reduce(call: &mut Call) -> Lowered<Vec<Value>> {
    let rank = call.value(0)?.dims().len();
    let axes = match call.list("axes", 1)?.filter(|axes| !axes.is_empty()) {
        Some(axes) => axes.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Lowered<_>>()?,
        None if call.name.starts_with("Global") && call.channels_first() => (2..rank).collect(),
        None if call.name.starts_with("Global") => (1..rank.saturating_sub(1)).collect(),
        None if call.int("noop_with_empty_axes", 0) != 0 => Vec::new(),
        None => in_order(rank),
    };
    let keep = call.int("keepdims", 1) != 0;
    if call.name.contains("Max") {
        let input = call.rising()?;
        return Ok(vec![input.moved(call.net().reduce(input.on_npu()?, &axes, keep, None)?).into()]);
    }
    let (to, input) = (call.target()?.quantization, call.operand(0)?);
    let count = (0..rank).filter(|axis| axes.contains(axis)).map(|axis| input.dims[axis]).product();
    if call.name == "ReduceMean" && can_tie(call.net().quantization(&input), to, count) {
        call.net().mark_inexact(TIED_MEAN);
    }
    let view = call.net().reduce(&input, &axes, keep, Some(to))?;
    call.gives(view)
}

/// The result as a function of one tensor's stored values, if ONNX Runtime computes it in float.
fn as_function(call: &Call, operation: fn(f64, f64) -> f64) -> Lowered<Option<Signal>> {
    let operation = |a: f32, b: f32| operation(a.into(), b.into()) as f32;
    let (a, b) = (call.value(0)?, call.value(1)?);
    let rank = a.dims().len().max(b.dims().len());
    let has_kernel = matches!(call.name, "Add" | "Mul") && call.demand().is_some();
    let in_float = |signal: &Signal, constant: &crate::import::Constant| -> Lowered<bool> {
        let integer = has_kernel && constant.scaling.is_some() && signal.reals()?.plain.is_some();
        Ok(!integer && constant.array.len() == 1 && signal.view.dims.len() == rank)
    };
    Ok(match (&a, &b) {
        (Value::Signal(signal), Value::Constant(constant)) if in_float(signal, constant)? => {
            let b = constant.scalar()?;
            Some(signal.mapped(call.name, |a, _| operation(a, b))?)
        }
        (Value::Constant(constant), Value::Signal(signal)) if in_float(signal, constant)? => {
            let a = constant.scalar()?;
            Some(signal.mapped(call.name, |b, _| operation(a, b))?)
        }
        (Value::Signal(a), Value::Signal(b)) if a.on_npu()? == b.on_npu()? => {
            let other = b.reals()?;
            let integer = has_kernel && a.reals()?.plain.is_some() && other.plain.is_some();
            (!integer)
                .then(|| a.mapped(call.name, |a, index| operation(a, other.values[index])))
                .transpose()?
        }
        _ => None,
    })
}

pub(super) fn binary(call: &mut Call) -> Lowered<Vec<Value>> {
    let (op, operation): (Option<Op>, fn(f64, f64) -> f64) = match call.name {
        "Add" => (Some(Op::Add), |a, b| a + b),
        "Sub" => (Some(Op::Sub), |a, b| a - b),
        "Mul" => (Some(Op::Mul), |a, b| a * b),
        _ => (None, |a, b| a / b),
    };
    if let Some(numbers) = call.value(0)?.combine(&call.value(1)?, operation) {
        return Ok(vec![numbers]);
    }
    if let Some(signal) = as_function(call, operation)? {
        return Ok(vec![signal.into()]);
    }
    let op = op.ok_or("it must divide by one constant value")?;
    let (to, operands) = (call.target()?, [call.operand(0)?, call.operand(1)?]);
    if op != Op::Sub {
        call.rounds_as(to);
    }
    // ONNX Runtime swaps the operands of a sum if the first is the one that repeats along the innermost axis.
    // It has put the channels last by then, if a convolution came before.
    let net = call.net();
    let (mut operands, stored_order) = net.aligned(operands);
    let follows_conv = net.graph.nodes.iter().any(|node| matches!(node.op, Op::Conv(_)));
    let order = if follows_conv { stored_order } else { in_order(stored_order.len()) };
    let mut sizes = order.iter().rev().map(|&axis| (operands[0].dims[axis], operands[1].dims[axis]));
    if op == Op::Add && sizes.find(|&sizes| sizes != (1, 1)).is_none_or(|(first, _)| first == 1) {
        operands.swap(0, 1);
    }
    let view = net.binary(op, operands, (to.quantization, Clamp::NONE))?;
    call.gives(view)
}
