//! TFLite's operators that move values or work on shapes.

use super::Call;
use crate::import::movement::Span;
use crate::import::{Lowered, Signal, Value, resolve_axis, sizes};
use crate::{Clamp, Element, Quantization, Table};

pub(super) fn pad(call: &mut Call) -> Lowered<Vec<Value>> {
    let to = call.result()?.encoding()?;
    let value = if call.has_input(2) {
        let stored = call.integers(2, "value")?.first().and_then(|&value| to.element.to_graph(value));
        stored.ok_or("its value is out of range")?
    } else {
        to.quantization.zero_point
    };
    let amounts: Vec<_> = call.integers(1, "amounts")?.chunks_exact(2).map(|two| [two[0], two[1]]).collect();
    let input = call.operand(0)?;
    let view = call.net.pad(&input, &amounts, value)?;
    call.gives(view)
}

/// How LiteRT rescales an input of a uint8 concatenation.
fn rescaling(from: Quantization, to: Quantization) -> Table {
    let ratio = from.scale * (1.0 / to.scale);
    let [zero_in, zero_out] = [from, to].map(|quantization| f32::from(quantization.zero_point) + 128.0);
    Table::from_fn(|x| {
        Clamp::NONE
            .apply((((f32::from(x) + 128.0) * ratio - zero_in * ratio).round() + zero_out - 128.0) as i32)
    })
}

pub(super) fn concat(call: &mut Call) -> Lowered<Vec<Value>> {
    let packs = call.name == "PACK";
    let axis = call.options.get::<i32>(packs.into())?.into();
    ensure!(packs || call.options.get::<u8>(1)? == 0, "it has a fused activation");
    let on_shapes = ["int32", "int64"].contains(&call.result()?.type_name);
    let mut parts = Vec::new();
    for position in 0..call.operator.inputs.len() {
        let part = if on_shapes {
            call.value(position)?
        } else {
            let (to, view) = (call.result()?.encoding()?, call.operand(position)?);
            let from = call.net.quantization(&view);
            let rescales = to.element == Element::Uint8 && !packs && from != to.quantization;
            let table = if rescales { rescaling(from, to.quantization) } else { Table::from_fn(|x| x) };
            Signal::integers(call.net.table(&view, table, to.quantization)?, to.element).into()
        };
        parts.push(if packs { call.net.unsqueeze(&part, &[axis])? } else { part });
    }
    if on_shapes {
        return Ok(vec![call.net.concat_numbers(&parts, axis)?.ok_or("it joins 32-bit or 64-bit tensors")?]);
    }
    let views = parts.into_iter().map(|part| Ok(part.signal()?.view)).collect::<Lowered<Vec<_>>>()?;
    let view = call.net.concat(&views, axis)?;
    call.gives(view)
}

pub(super) fn slice(call: &mut Call) -> Lowered<Vec<Value>> {
    let (starts, counts) = (sizes(&call.integers(1, "start")?)?, call.integers(2, "size")?);
    let mut value = call.value(0)?;
    let dims = value.dims().to_vec();
    ensure!(
        starts.len() == dims.len() && counts.len() == dims.len(),
        "it needs a start and a size for each axis"
    );
    for (axis, (&start, &count)) in starts.iter().zip(&counts).enumerate() {
        let count = count.try_into().unwrap_or(dims[axis].saturating_sub(start));
        value = call.net.slice(&value, axis, Span::range(start, count))?;
    }
    Ok(vec![value])
}

pub(super) fn strided_slice(call: &mut Call) -> Lowered<Vec<Value>> {
    let [begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask] =
        [0, 1, 2, 3, 4].map(|f| call.options.get::<u32>(f));
    let masks = [begin_mask?, end_mask?, ellipsis_mask?, new_axis_mask?, shrink_mask?];
    ensure!(!call.options.get::<bool>(5)?, "its ends are offsets");
    let (begins, ends, steps) =
        (call.integers(1, "start")?, call.integers(2, "end")?, call.integers(3, "step")?);
    let entries = begins.len();
    ensure!(entries <= 32 && ends.len() == entries && steps.len() == entries, "its bounds differ in length");
    let mut value = call.value(0)?;
    let dims = value.dims().to_vec();
    let (mut axis, mut shape) = (0, Vec::new());
    for entry in 0..entries {
        let [open_begin, open_end, ellipsis, new_axis, shrinks] = masks.map(|mask| mask >> entry & 1 == 1);
        if ellipsis {
            let later = (entry + 1..entries).filter(|entry| masks[3] >> entry & 1 == 0).count();
            let end = dims.len().saturating_sub(later).max(axis);
            shape.extend(&dims[axis..end]);
            axis = end;
        } else if new_axis {
            shape.push(1);
        } else {
            let size = *dims.get(axis).ok_or("it slices more axes than its input has")?;
            let (begin, end) = ((!open_begin).then_some(begins[entry]), (!open_end).then_some(ends[entry]));
            let mut span = Span::python(size, begin, end, steps[entry])?;
            if shrinks {
                span = Span::range(span.start, 1);
            } else {
                shape.push(span.count);
            }
            value = call.net.slice(&value, axis, span)?;
            axis += 1;
        }
    }
    let shape: Vec<_> = shape.iter().chain(&dims[axis..]).map(|&size| size as i64).collect();
    Ok(vec![call.net.reshape(&value, &shape)?])
}

pub(super) fn split(call: &mut Call) -> Lowered<Vec<Value>> {
    let (value, axis) = match call.name {
        "SPLIT" => (call.value(1)?, call.integer(0, "axis")?),
        "SPLIT_V" => (call.value(0)?, call.integer(2, "axis")?),
        _ => (call.value(0)?, call.options.get::<i32>(1)?.into()),
    };
    let (count, along) = (call.operator.outputs.len(), resolve_axis(axis, value.dims().len())?);
    let equal = vec![(value.dims()[along] / count.max(1)) as i64; count];
    let sizes = if call.name == "SPLIT_V" { call.integers(1, "sizes")? } else { equal };
    let parts = call.net.split(&value, along, &sizes)?;
    if call.name == "UNPACK" {
        parts.iter().map(|part| call.net.squeeze(part, &[axis])).collect()
    } else {
        Ok(parts)
    }
}

pub(super) fn gather(call: &mut Call) -> Lowered<Vec<Value>> {
    ensure!(call.options.get::<i32>(1)? == 0, "it has batch axes");
    let (indices, value) = (call.constant(1, "indices")?, call.value(0)?);
    let axis = resolve_axis(call.options.get::<i32>(0)?.into(), value.dims().len())?;
    Ok(vec![call.net.gather(&value, axis, &indices)?])
}

pub(super) fn resize(call: &mut Call) -> Lowered<Vec<Value>> {
    let (align_corners, half_pixel) = (call.options.get::<bool>(0)?, call.options.get::<bool>(1)?);
    let (size, input) = (sizes(&call.integers(1, "size")?)?, call.operand(0)?);
    let (&[batch, _, _, channels], &[height, width]) = (&input.dims[..], &size[..]) else {
        return Err("it must resize the rows and columns of one image".into());
    };
    let dims = vec![batch, height, width, channels];
    let source = |axis: usize, position: usize| {
        let ends = usize::from(align_corners && dims[axis] > 1);
        let ratio = (input.dims[axis] - ends) as f32 / (dims[axis] - ends) as f32;
        let at = (position as f32 + if half_pixel { 0.5 } else { 0.0 }) * ratio;
        (if align_corners { at.round() } else { at }) as usize
    };
    let view = call.net.resize(&input, dims.clone(), source)?;
    call.gives(view)
}

pub(super) fn reshape(call: &mut Call) -> Lowered<Vec<Value>> {
    let value = call.value(0)?;
    Ok(vec![match call.name {
        _ if call.dilation.is_some() => value,
        "SQUEEZE" => call.net.squeeze(&value, &call.options.integers(0)?)?,
        "EXPAND_DIMS" => {
            let axis = call.integer(1, "axis")?;
            call.net.unsqueeze(&value, &[axis])?
        }
        _ => {
            let shape = if call.has_input(1) && !call.result()?.open_axes.is_empty() {
                call.integers(1, "shape")?
            } else {
                call.result()?.dims.clone()?.iter().map(|&size| size as i64).collect()
            };
            call.net.reshape(&value, &shape)?
        }
    }])
}

pub(super) fn transpose(call: &mut Call) -> Lowered<Vec<Value>> {
    let (order, value) = (call.integers(1, "order")?, call.value(0)?);
    Ok(vec![call.net.permute(&value, &order)?])
}

pub(super) fn blocks(call: &mut Call) -> Lowered<Vec<Value>> {
    let (block, value) = (i64::from(call.options.get::<u16>(0)?.max(1)), call.value(0)?);
    let &[1, height, width, _] = value.dims() else { return Err("its input must be one image".into()) };
    let (height, width) = (height as i64, width as i64);
    let (split, joined) = match call.name {
        "SPACE_TO_DEPTH" => {
            ([height / block, block, width / block, block, -1], [1, height / block, width / block, -1])
        }
        _ => ([height, width, block, block, -1], [1, height * block, width * block, -1]),
    };
    Ok(vec![call.net.shuffle(&value, &split, &[0, 2, 1, 3, 4], &joined)?])
}

pub(super) fn shape(call: &mut Call) -> Lowered<Vec<Value>> {
    let value = call.value(0)?;
    Ok(vec![if call.name == "SHAPE" { value.shape() } else { value.product(call.options.get(0)?)? }])
}

pub(super) fn tile(call: &mut Call) -> Lowered<Vec<Value>> {
    let (copies, input) = (call.integers(1, "multiples")?, call.operand(0)?);
    let view = call.net.tile(&input, &copies)?;
    call.gives(view)
}
