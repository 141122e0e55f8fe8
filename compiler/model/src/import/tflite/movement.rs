//! TFLite's operators that move values or work on shapes.

use super::Call;
use super::schema::type_name;
use crate::import::movement::{Span, numbers};
use crate::import::{Lowered, Signal, Value, resolve_axis, sizes};
use crate::{Clamp, Element, Quantization, Table};

impl Call<'_> {
    /// How much to add before and after each axis.
    fn amounts(&self) -> Lowered<Vec<[i64; 2]>> {
        Ok(self.integers(1, "amounts")?.as_chunks().0.to_vec())
    }

    /// Whether a resize aligns corners, whether it takes pixels by their centres, and its rows and columns.
    pub(super) fn resizing(&self) -> Lowered<(bool, bool, [usize; 2])> {
        let (align_corners, half_pixel) =
            (self.options.flag("align_corners")?, self.options.flag("half_pixel_centers")?);
        ensure!(!(align_corners && half_pixel), "it has both align_corners and half_pixel_centers");
        let size =
            sizes(&self.integers(1, "size")?)?.try_into().map_err(|_| "it must resize rows and columns")?;
        Ok((align_corners, half_pixel, size))
    }

    /// Refuses an option that does not give the number of parts.
    pub(super) fn require_count(&self, field: &str, parts: usize) -> Lowered<()> {
        ensure!(self.options.int(field)? == parts as i64, "its {field} is not its number of parts");
        Ok(())
    }
}

pub(super) fn pad(call: &mut Call) -> Lowered<Vec<Value>> {
    let (input, amounts) = (call.operand(0)?, call.amounts()?);
    let value = if call.has_input(2) {
        let value = call.copied_operand(2)?;
        let tensor = &call.net.graph[value.tensor];
        let [value] = tensor.data_type.load(tensor.constant.as_deref().unwrap_or_default())[..] else {
            return Err("its value must be one constant".into());
        };
        value
    } else {
        call.net.quantization(&input).zero_point
    };
    let view = call.net.pad(&input, &amounts, value)?;
    call.gives(view)
}

pub(super) fn mirror_pad(call: &mut Call) -> Lowered<Vec<Value>> {
    let (input, amounts, mode) = (call.operand(0)?, call.amounts()?, call.options.int("mode")?);
    ensure!([0, 1].contains(&mode), "its mode is neither REFLECT nor SYMMETRIC");
    let view = call.net.mirror(&input, &amounts, mode == 1)?;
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
    let axis = call.options.int("axis")?;
    if packs {
        call.require_count("values_count", call.operator.inputs.len())?;
        // TFLite Micro copies by the declared shape, so there even an axis of size 1 must be in its place.
        let dims = call.result()?.declared_dims()?;
        let size = dims[resolve_axis(axis, dims.len())?];
        ensure!([-1, call.operator.inputs.len() as i64].contains(&size), "its axis is not that of its parts");
    }
    let on_shapes = ["int32", "int64"].contains(&call.result()?.type_name);
    let mut parts = Vec::new();
    for position in 0..call.operator.inputs.len() {
        if !on_shapes && !packs && call.value(position)?.dims().contains(&0) {
            continue;
        }
        let part = if on_shapes {
            call.value(position)?
        } else {
            let (from, to) = (call.declared(position)?.encoding()?.quantization, call.result()?.encoding()?);
            let view = if to.element == Element::Uint8 && !packs && from != to.quantization {
                let view = call.operand(position)?;
                call.net.table(&view, rescaling(from, to.quantization), to.quantization)?
            } else {
                call.copied_operand(position)?
            };
            Signal::integers(view, to.element).into()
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
        let count = if count == -1 { dims[axis].saturating_sub(start) } else { sizes(&[count])?[0] };
        if count == 0 {
            // A loop joins each result to those before and after it, of which there may be none.
            return Ok(vec![numbers(vec![0; dims.len()], std::iter::empty(), call.result()?.type_name)?]);
        }
        value = call.net.slice(&value, axis, Span::range(start, count))?;
    }
    Ok(vec![value])
}

pub(super) fn strided_slice(call: &mut Call) -> Lowered<Vec<Value>> {
    let [begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask] =
        ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"]
            .map(|mask| call.options.int(mask));
    let masks = [begin_mask?, end_mask?, ellipsis_mask?, new_axis_mask?, shrink_mask?];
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
        _ => (call.value(0)?, call.options.int("axis")?),
    };
    let (count, along) = (call.operator.outputs.len(), resolve_axis(axis, value.dims().len())?);
    call.require_count(if call.name == "UNPACK" { "num" } else { "num_splits" }, count)?;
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
    if call.file.is_model_input(call.index(1)?) && call.declared(1)?.element().is_err() {
        ensure!(call.options.int("axis")? == 0, "its tokens must index the rows of a constant");
        return call.constant(0, "table of embeddings").and(call.value(1)).map(|rows| vec![rows]);
    }
    let (indices, value) = (call.constant(1, "indices")?, call.value(0)?);
    let axis = resolve_axis(call.options.int("axis")?, value.dims().len())?;
    Ok(vec![call.net.gather(&value, axis, &indices)?])
}

pub(super) fn resize(call: &mut Call) -> Lowered<Vec<Value>> {
    let (input, (align_corners, half_pixel, [height, width])) = (call.operand(0)?, call.resizing()?);
    let &[batch, _, _, channels] = &input.dims[..] else {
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
    let sizes = match call.name {
        "SQUEEZE" => call.options.integers("squeeze_dims")?,
        "EXPAND_DIMS" => vec![call.integer(1, "axis")?],
        // As in LiteRT, a list among the inputs comes before the option.
        _ => {
            let (option, input) =
                (call.options.integers("new_shape")?, call.has_input(1).then(|| call.constant(1, "shape")));
            match input.transpose()?.filter(|shape| shape.dims().len() == 1) {
                Some(shape) => shape.integers()?,
                None if option.is_empty() => call.result()?.declared_dims()?,
                None => option,
            }
        }
    };
    Ok(vec![match call.name {
        _ if call.dilation.is_some() => value,
        "SQUEEZE" => call.net.squeeze(&value, &sizes)?,
        "EXPAND_DIMS" => call.net.unsqueeze(&value, &sizes)?,
        _ => call.net.reshape(&value, &sizes)?,
    }])
}

pub(super) fn transpose(call: &mut Call) -> Lowered<Vec<Value>> {
    let (order, value) = (call.integers(1, "order")?, call.value(0)?);
    Ok(vec![call.net.permute(&value, &order)?])
}

pub(super) fn blocks(call: &mut Call) -> Lowered<Vec<Value>> {
    let (block, value) = (call.options.int("block_size")?, call.value(0)?);
    ensure!((1..=u16::MAX.into()).contains(&block), "its block size is {block}");
    let &[1, height, width, _] = value.dims() else { return Err("its input must be one image".into()) };
    let (height, width) = (height as i64, width as i64);
    let (split, joined) = match call.name {
        "SPACE_TO_DEPTH" => {
            ensure!(height % block == 0 && width % block == 0, "its block size does not divide its image");
            ([height / block, block, width / block, block, -1], [1, height / block, width / block, -1])
        }
        _ => ([height, width, block, block, -1], [1, height * block, width * block, -1]),
    };
    Ok(vec![call.net.shuffle(&value, &split, &[0, 2, 1, 3, 4], &joined)?])
}

pub(super) fn shape(call: &mut Call) -> Lowered<Vec<Value>> {
    let value = call.value(0)?;
    Ok(vec![match call.name {
        "SHAPE" => value.shape(type_name(call.options.int("out_type")?))?,
        _ => value.product(&call.integers(1, "axes")?, call.options.flag("keep_dims")?)?,
    }])
}

pub(super) fn repeat(call: &mut Call) -> Lowered<Vec<Value>> {
    let (sizes, input) = (call.integers(1, "sizes")?, call.operand(0)?);
    let view =
        if call.name == "TILE" { call.net.tile(&input, &sizes)? } else { call.net.expand(&input, &sizes)? };
    call.gives(view)
}

pub(super) fn reverse(call: &mut Call) -> Lowered<Vec<Value>> {
    let (axes, mut view) = (call.integers(1, "axes")?, call.operand(0)?);
    for axis in axes {
        view = call.net.reverse(&view, resolve_axis(axis, view.dims.len())?)?;
    }
    call.gives(view)
}

pub(super) fn fill(call: &mut Call) -> Lowered<Vec<Value>> {
    let (shape, value) = (call.integers(0, "shape")?, call.constant(1, "value")?);
    call.require_copy(1)?;
    Ok(vec![call.net.fill(&value, &shape)?])
}
