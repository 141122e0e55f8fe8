//! ONNX's pools and reductions.

use super::{Call, is_integers};
use crate::import::layers::Padding;
use crate::import::movement::Span;
use crate::import::reduction::Reduction;
use crate::import::{Lowered, Signal, Value, View, resolve_axis};
use crate::layout::in_order;
use crate::{Arithmetic, Clamp, Op, Window, limits};

impl Call<'_, '_> {
    fn pool_window(&self, input: &View) -> Lowered<(Window, Padding)> {
        let axes = input.dims.len().saturating_sub(2);
        self.ints("kernel_shape")?.ok_or("it has no kernel_shape")?;
        self.window(self.pair("kernel_shape", axes, 1)?, axes)
    }

    /// An input whose order is that of its stored values, so that their maximum is its maximum.
    fn rising(&self) -> Lowered<Signal> {
        let input = self.signal(0)?;
        let rises = is_integers(&input) || input.plain().is_some() || input.reals()?.values.is_sorted();
        ensure!(rises, "its input comes from a float operator and is not quantised");
        Ok(input)
    }

    /// The mean over `axes` of a signal, which may be any function of 8-bit values.
    fn mean(&mut self, input: &Signal, axes: &[usize], keep: bool) -> Lowered<View> {
        let (to, view) = (self.target()?.quantization, input.on_npu()?);
        let net = self.net();
        match input.plain() {
            Some(from) => {
                net.read_as(view, from).and_then(|view| net.reduce(&view, axes, keep, Reduction::Mean(to)))
            }
            None => net.reduce(view, axes, keep, Reduction::MeanOf(&input.reals()?.values, to)),
        }
    }
}

pub(super) fn max_pool(call: &mut Call) -> Lowered<Vec<Value>> {
    // It orders only the indices, which are not supported.
    call.ignore(&["storage_order"]);
    let input = call.rising()?;
    let (window, padding) = call.pool_window(input.on_npu()?)?;
    let image = call.image(&input.view, window, padding)?;
    let (window, shape) = image.slide(window, padding, image.shape.channels)?;
    let target = (call.net().quantization(&input.view), Clamp::NONE);
    Ok(vec![input.moved(call.net().windowed(image, Op::MaxPool(window), shape, target)?).into()])
}

pub(super) fn average_pool(call: &mut Call) -> Lowered<Vec<Value>> {
    let (signal, count_padding) = (call.signal(0)?, call.flag("count_include_pad", false)?);
    let (window, padding) = call.pool_window(signal.on_npu()?)?;
    let (to, fused) = (call.target()?, call.is_fused(1));
    let Ok(input) = call.operand(0) else {
        return pool_of_function(call, &signal, window, padding, count_padding);
    };
    let mut image = call.image(&input, window, padding)?;
    let (mut slid, shape) = image.slide(window, padding, image.shape.channels)?;
    let is_global = slid.kernel == [image.shape.height, image.shape.width]
        && slid.padding == [0; 2]
        && shape.pixels() == 1;
    call.runs_in_float_unless(is_global && fused);

    // A last window that overhangs the padding is divided only by the taps that are in it.
    let overhangs = match padding {
        Padding::Explicit { sizes, ceil: true } if count_padding => {
            let whole = image.slide(window, Padding::Explicit { sizes, ceil: false }, shape.channels);
            whole.ok().is_none_or(|(_, whole)| whole != shape).then_some(sizes)
        }
        _ => None,
    };
    if let Some(sizes) = overhangs {
        ensure!(!fused, "ONNX Runtime and the specification differ on ceil_mode with count_include_pad");
        let zero = call.net().quantization(&input).zero_point;
        (image, slid) = (call.net().padded(image, sizes, zero)?, window);
    }
    let op = if is_global {
        Op::Mean
    } else {
        Op::AveragePool { window: slid, count_padding: count_padding && overhangs.is_none() }
    };
    let view = call.net().following(Arithmetic::onnx(to.element), |net| {
        net.windowed(image, op, shape, (to.quantization, Clamp::NONE))
    })?;
    call.gives(view)
}

/// The taps of each window become a new first axis, over which the function's mean is taken.
fn pool_of_function(
    call: &mut Call,
    input: &Signal,
    window: Window,
    padding: Padding,
    count_padding: bool,
) -> Lowered<Vec<Value>> {
    let zero = input.reals()?.values.iter().position(|&real| real == 0.0).filter(|_| count_padding);
    let (sizes, value) = match (padding, zero) {
        (Padding::Explicit { sizes: [[0, 0], [0, 0]], ceil: false }, _) => ([[0; 2]; 2], 0),
        (Padding::Explicit { sizes, ceil: false }, Some(index)) => (sizes, index as i16 - 128),
        _ => {
            return Err(
                "its input comes from a float operator, and its windows do not all count the same taps"
                    .into(),
            );
        }
    };
    let mut image = call.image(&input.view, window, padding)?;
    let (_, shape) = image.slide(window, padding, image.shape.channels)?;
    limits::LIST
        .check(window.taps())
        .map_err(|_| "its input comes from a float operator, and its kernel is large")?;
    let net = call.net();
    net.log.mark_float();
    image = net.padded(image, sizes, value)?;
    let padded = Value::from(input.moved(View::new(image.tensor, image.shape.dims().to_vec(), in_order(3))));
    let mut taps = Vec::new();
    for tap in 0..window.taps() {
        let mut part = padded.clone();
        for (axis, at) in [tap / window.kernel[1], tap % window.kernel[1]].into_iter().enumerate() {
            let span = Span {
                start: at * window.dilation[axis],
                step: window.stride[axis] as i64,
                count: shape.dims()[axis],
            };
            part = net.slice(&part, axis, span)?;
        }
        taps.push(net.reshaped(&part.signal()?.view, vec![1, shape.pixels(), shape.channels]));
    }
    let stacked = input.moved(net.concat(&taps, 0)?);
    let mean = call.mean(&stacked, &[0], false)?;
    let tensor = call.net().stored(&mean, &[0, 1], shape)?;
    let view = call.net().viewed_like(image, tensor);
    call.gives(view)
}

pub(super) fn reduce(call: &mut Call) -> Lowered<Vec<Value>> {
    let (rank, is_global) = (call.value(0)?.dims().len(), call.name.starts_with("Global"));
    let (axes, keep) = if is_global {
        (if call.channels_first()? { 2..rank } else { 1..rank.saturating_sub(1) }.collect(), true)
    } else {
        let none_is_nothing = call.flag("noop_with_empty_axes", false)?;
        let axes = match call.list("axes", 1)?.unwrap_or_default() {
            axes if axes.is_empty() && !none_is_nothing => in_order(rank),
            axes => axes.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Lowered<_>>()?,
        };
        (axes, call.flag("keepdims", true)?)
    };
    if call.name.contains("Max") {
        let input = call.rising()?;
        return Ok(vec![
            input.moved(call.net().reduce(input.on_npu()?, &axes, keep, Reduction::Max)?).into(),
        ]);
    }
    let fused = is_global && call.is_fused(1);
    call.runs_in_float_unless(fused);
    let view = if call.name == "ReduceSum" {
        let (to, input) = (call.target()?.quantization, call.operand(0)?);
        call.net().reduce(&input, &axes, keep, Reduction::Sum(to))?
    } else {
        call.mean(&call.signal(0)?, &axes, keep)?
    };
    call.gives(view)
}
