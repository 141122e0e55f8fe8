//! The operators that only move values, on signals and on constants alike.

use super::lowering::image_shape;
use super::{Constant, Lowered, Lowering, Value, View, checked_dims, resolve_axis, sizes};
use crate::array::shape_text;
use crate::layout::{channels_last, in_order, inverse, permuted};
use crate::limits::{self, product};
use crate::{Array, Axis, Data, Op, Shape};

/// `count` positions of an axis, `step` apart.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub step: i64,
    pub count: usize,
}

impl Span {
    pub fn range(start: usize, count: usize) -> Self {
        Self { start, step: 1, count }
    }

    /// What `[start:end:step]` takes of `size` positions in Python.
    pub fn python(size: usize, start: Option<i64>, end: Option<i64>, step: i64) -> Lowered<Self> {
        ensure!(step != 0, "its step is zero");
        let size = size as i64;
        let (first, last) = if step > 0 { (0, size) } else { (size - 1, -1) };
        let resolve = |at: i64| (if at < 0 { at + size } else { at }).clamp(first.min(last), first.max(last));
        let (start, end) = (start.map_or(first, resolve), end.map_or(last, resolve));
        let count =
            ((end - start) * step.signum()).max(0).unsigned_abs().div_ceil(step.unsigned_abs()) as usize;
        Ok(Self { start: start.max(0) as usize, step: if count > 1 { step } else { 1 }, count })
    }
}

/// An image shape that holds `dims` in `order`, and the axis of it that is `axis`.
fn isolate(dims: &[usize], order: &[usize], axis: usize) -> (Shape, usize) {
    let (stored, at) = (permuted(dims, order), inverse(order)[axis]);
    match at + 3 {
        end if end > dims.len() || end == dims.len() && product(&stored[..at]) == 1 => {
            (image_shape(&stored), end - dims.len())
        }
        _ => (Shape::new(product(&stored[..at]), stored[at], product(&stored[at + 1..])), 1),
    }
}

fn with_size(dims: &[usize], axis: usize, size: usize) -> Vec<usize> {
    [&dims[..axis], &[size], &dims[axis + 1..]].concat()
}

impl Lowering {
    /// A constant of so many `values`, made from `from`'s.
    fn rearranged(
        &mut self,
        from: &Constant,
        values: usize,
        make: impl FnOnce(&Array) -> Array,
    ) -> Lowered<Value> {
        self.charge(values)?;
        Ok(Value::Constant(from.rearranged(make)?))
    }

    /// A constant of `shape` that has one value throughout.
    pub fn fill(&mut self, value: &Constant, shape: &[i64]) -> Lowered<Value> {
        value.scalar()?;
        let dims = checked_dims(shape)?;
        let count = product(&dims);
        limits::TENSOR_VALUES.check(count)?;
        self.rearranged(value, count, |array| {
            Array::new(dims, Array::new(vec![1], array.data.clone()).select(0, &vec![0; count]).data)
        })
    }

    /// One size may be -1, for whatever is left.
    pub fn reshape(&mut self, value: &Value, shape: &[i64]) -> Lowered<Value> {
        let values = product(value.dims());
        let known: Vec<_> = shape.iter().map(|&size| if size == -1 { 1 } else { size }).collect();
        let mut dims = checked_dims(&known)?;
        if let Some(free) = shape.iter().position(|&size| size == -1) {
            dims[free] = values / product(&dims).max(1);
        }
        ensure!(
            product(&dims) == values,
            "it cannot reshape {} to {}",
            shape_text(value.dims()),
            shape_text(shape)
        );
        match value {
            Value::Constant(constant) => {
                self.rearranged(constant, values, |array| Array::new(dims, array.data.clone()))
            }
            Value::Signal(signal) => Ok(signal.viewed(self.reshaped(&signal.view, dims))?.into()),
        }
    }

    /// Removes `axes`, or every axis of size 1 if there are none.
    pub fn squeeze(&mut self, value: &Value, axes: &[i64]) -> Lowered<Value> {
        let dims = value.dims();
        let axes = axes.iter().map(|&axis| resolve_axis(axis, dims.len())).collect::<Lowered<Vec<_>>>()?;
        let stays = |axis: &usize| if axes.is_empty() { dims[*axis] != 1 } else { !axes.contains(axis) };
        self.reshape(value, &(0..dims.len()).filter(stays).map(|axis| dims[axis] as i64).collect::<Vec<_>>())
    }

    /// Adds axes of size 1, at positions counted in the result.
    pub fn unsqueeze(&mut self, value: &Value, axes: &[i64]) -> Lowered<Value> {
        let rank = value.dims().len() + axes.len();
        let axes = axes.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Lowered<Vec<_>>>()?;
        let mut sizes = value.dims().iter().map(|&size| size as i64);
        let shape: Vec<_> =
            (0..rank).map(|axis| if axes.contains(&axis) { 1 } else { sizes.next().unwrap_or(1) }).collect();
        self.reshape(value, &shape)
    }

    pub fn permute(&mut self, value: &Value, order: &[i64]) -> Lowered<Value> {
        let rank = value.dims().len();
        let axes = order.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Lowered<Vec<_>>>()?;
        let valid = axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis));
        ensure!(valid, "{order:?} is not an order of {rank} axes");
        match value {
            Value::Signal(signal) => Ok(signal.viewed(self.transposed(&signal.view, &axes)?)?.into()),
            Value::Constant(constant) => {
                self.charge(constant.count())?;
                Ok(Value::Constant(constant.transposed(&axes)))
            }
        }
    }

    /// Splits axes as `split` says, reorders them, and joins them as `joined` says.
    pub fn shuffle(&mut self, value: &Value, split: &[i64], order: &[i64], joined: &[i64]) -> Lowered<Value> {
        let value = self.reshape(value, split)?;
        let value = self.permute(&value, order)?;
        self.reshape(&value, joined)
    }

    pub fn slice(&mut self, value: &Value, axis: usize, span: Span) -> Lowered<Value> {
        let Span { start, step, count } = span;
        let size = value.dims()[axis];
        ensure!(
            step < 0 || start.saturating_add(count) <= size,
            "it takes positions past the end of axis {axis}"
        );
        let dims = with_size(value.dims(), axis, count);
        match value {
            _ if (start, step, count) == (0, 1, size) => Ok(value.clone()),
            Value::Constant(constant) => self.rearranged(constant, product(&dims).max(count), |array| {
                array.select(
                    axis,
                    &(0..count as i64)
                        .map(|index| (start as i64 + index * step) as usize)
                        .collect::<Vec<_>>(),
                )
            }),
            Value::Signal(signal) => {
                ensure!(step > 0, "it reverses an axis");
                let view = self.along(signal.on_npu()?, axis, count, |slot| {
                    let (mut starts, mut steps) = ([0; 3], [1; 3]);
                    (starts[slot], steps[slot]) = (start, step as usize);
                    Op::Slice { start: starts, step: steps }
                })?;
                Ok(signal.moved(view).into())
            }
        }
    }

    /// Consecutive parts of an axis. One size may be -1, for whatever is left.
    pub fn split(&mut self, value: &Value, axis: usize, parts: &[i64]) -> Lowered<Vec<Value>> {
        let given =
            parts.iter().filter(|&&part| part != -1).fold(0, |sum: i64, &part| sum.saturating_add(part));
        let left = (value.dims()[axis] as i64).saturating_sub(given);
        let parts =
            sizes(&parts.iter().map(|&part| if part == -1 { left } else { part }).collect::<Vec<_>>())?;
        let (mut start, mut values) = (0, Vec::new());
        for count in parts {
            values.push(self.slice(value, axis, Span::range(start, count))?);
            start += count;
        }
        Ok(values)
    }

    /// The positions `indices` of an axis. Those of a signal must be evenly spaced and rising.
    pub fn gather(&mut self, value: &Value, axis: usize, indices: &Constant) -> Lowered<Value> {
        let (dims, at) = (value.dims(), indices.integers()?);
        let size = dims[axis] as i64;
        ensure!(!at.is_empty() && at.iter().all(|at| (-size..size).contains(at)), "an index is out of range");
        let at: Vec<_> = at.iter().map(|at| at.rem_euclid(size)).collect();
        let taken = match value {
            Value::Constant(constant) => {
                let positions = sizes(&at)?;
                self.rearranged(constant, product(&with_size(dims, axis, at.len())), |array| {
                    array.select(axis, &positions)
                })?
            }
            Value::Signal(_) => {
                let step = at.get(1).map_or(1, |second| second - at[0]);
                let even = step > 0 && at.windows(2).all(|two| two[1] - two[0] == step);
                ensure!(even, "its indices must be evenly spaced and rising");
                self.slice(value, axis, Span { start: at[0] as usize, step, count: at.len() })?
            }
        };
        let shape = [&dims[..axis], indices.dims(), &dims[axis + 1..]].concat();
        self.reshape(&taken, &shape.iter().map(|&size| size as i64).collect::<Vec<_>>())
    }

    /// A node that changes one axis to `size`. `op` is told which axis of the graph's image that is.
    fn along(
        &mut self,
        view: &View,
        axis: usize,
        size: usize,
        op: impl FnOnce(usize) -> Op,
    ) -> Lowered<View> {
        let dims = with_size(&view.dims, axis, size);
        let (shape, slot) = isolate(&view.dims, &view.order, axis);
        let input = self.stored(view, &view.order, shape)?;
        let tensor = self.copy(op(slot), &[input], isolate(&dims, &view.order, axis).0)?;
        Ok(View::new(tensor, dims, view.order.clone()))
    }

    /// `amounts` holds, for each axis, how much to add before and after.
    pub fn pad(&mut self, view: &View, amounts: &[[i64; 2]], value: i16) -> Lowered<View> {
        ensure!(amounts.len() == view.dims.len(), "it pads {} axes of {}", amounts.len(), view.dims.len());
        let mut view = view.clone();
        for (axis, amount) in amounts.iter().enumerate().filter(|(_, amount)| **amount != [0, 0]) {
            let amount = sizes(amount).map_err(|_| "its padding is negative")?;
            let size = view.dims[axis].saturating_add(amount[0]).saturating_add(amount[1]);
            view = self.along(&view, axis, size, |slot| Op::Pad {
                before: std::array::from_fn(|i| if i == slot { amount[0] } else { 0 }),
                value,
            })?;
        }
        Ok(view)
    }

    /// Pads with the values inside each edge, in reverse. With `repeats_edge` those begin with the edge itself.
    pub fn mirror(&mut self, view: &View, amounts: &[[i64; 2]], repeats_edge: bool) -> Lowered<View> {
        let skip = i64::from(!repeats_edge);
        let fits =
            amounts.iter().zip(&view.dims).all(|(two, &size)| two[0].max(two[1]) <= size as i64 - skip);
        ensure!(fits, "it reflects more than its input holds");
        self.pad_from_inside(view, amounts, |at, size| match at {
            ..0 => skip - 1 - at,
            _ if at >= size => 2 * size - 1 - skip - at,
            _ => at,
        })
    }

    /// Pads with copies. `inside` maps a position, which may lie outside an axis of some size, to the one to copy.
    pub fn pad_from_inside(
        &mut self,
        view: &View,
        amounts: &[[i64; 2]],
        inside: impl Fn(i64, i64) -> i64,
    ) -> Lowered<View> {
        ensure!(amounts.len() == view.dims.len(), "it pads {} axes of {}", amounts.len(), view.dims.len());
        let added = sizes(&amounts.concat()).map_err(|_| "its padding is negative")?;
        let padded = |(&size, two): (&usize, &[usize])| size.saturating_add(two[0]).saturating_add(two[1]);
        let dims = view.dims.iter().zip(added.chunks(2)).map(padded).collect();
        self.resize(view, dims, |axis, at| {
            inside(at as i64 - amounts[axis][0], view.dims[axis] as i64) as usize
        })
    }

    /// Repeats the axes of size 1 to fill `shape`, as NumPy broadcasts.
    pub fn expand(&mut self, view: &View, shape: &[i64]) -> Lowered<View> {
        let shape = checked_dims(shape)?;
        let rank = view.dims.len().max(shape.len());
        let [own, wanted] =
            [&view.dims, &shape].map(|dims| [vec![1; rank - dims.len()], dims.clone()].concat());
        let copies = own.iter().zip(&wanted).map(|(&own, &wanted)| match own {
            1 => Some(wanted as i64),
            _ => [1, own].contains(&wanted).then_some(1),
        });
        let unfit = format!("{} does not broadcast to {}", shape_text(&view.dims), shape_text(&shape));
        let copies: Vec<_> = copies.collect::<Option<_>>().ok_or(unfit)?;
        self.tile(&self.reshaped(view, own), &copies)
    }

    /// Joins views that have one quantisation.
    pub fn concat(&mut self, views: &[View], axis: i64) -> Lowered<View> {
        let (axis, dims) = joined(views.iter().map(|view| &view.dims[..]), axis)?;
        let leader =
            views.iter().find(|view| self.graph[view.tensor].constant.is_none()).unwrap_or(&views[0]);
        let order = &leader.order;
        let inputs = views.iter().map(|view| self.stored(view, order, isolate(&view.dims, order, axis).0));
        let inputs = inputs.collect::<Lowered<Vec<_>>>()?;
        let (shape, slot) = isolate(&dims, order, axis);
        Ok(View::new(self.copy(Op::Concat(Axis::ALL[slot]), &inputs, shape)?, dims, order.clone()))
    }

    /// Joins the numbers of shape arithmetic; none unless every value is such a constant.
    pub fn concat_numbers(&mut self, values: &[Value], axis: i64) -> Lowered<Option<Value>> {
        let Some(arrays) = values.iter().map(Value::numbers).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let (axis, dims) = joined(values.iter().map(Value::dims), axis)?;
        limits::LIST.check(product(&dims))?;
        let rows = if product(&dims) == 0 { 0 } else { product(&dims[..axis]) };
        let row_of = |row: usize| {
            arrays.iter().flat_map(move |array| {
                (0..array.len() / rows).map(move |i| array.get(row * array.len() / rows + i))
            })
        };
        numbers(dims, (0..rows).flat_map(row_of), arrays[0].data.type_name()).map(Some)
    }

    /// The positions of an axis from the last to the first.
    pub fn reverse(&mut self, view: &View, axis: usize) -> Lowered<View> {
        let (dims, size) = (&view.dims, view.dims[axis]);
        let rows = self.reshaped(view, vec![product(&dims[..axis]), size, product(&dims[axis + 1..])]);
        let reversed =
            self.resize(&rows, rows.dims.clone(), |along, at| if along == 1 { size - 1 - at } else { at })?;
        Ok(self.reshaped(&reversed, dims.clone()))
    }

    /// Repeats each axis as a whole, as many times as `copies` says.
    pub fn tile(&mut self, view: &View, copies: &[i64]) -> Lowered<View> {
        ensure!(copies.len() == view.dims.len(), "it needs a multiple for each axis");
        let mut view = view.clone();
        for (axis, copies) in sizes(copies)?.into_iter().enumerate().filter(|&(_, copies)| copies != 1) {
            let size = view.dims[axis];
            let dims = with_size(&view.dims, axis, size.saturating_mul(copies));
            limits::TENSOR_VALUES.check(product(&dims))?;
            let tiled = if size == 1 && axis > 1 && axis + 1 < dims.len() && dims.len() <= 5 && dims[0] == 1 {
                // Copies of a new axis repeat each position of the one before: the image is upsampled.
                let image = self.reshaped(&view, [&dims[..axis], &dims[axis + 1..]].concat());
                let larger = with_size(&image.dims, axis - 1, dims[axis - 1] * copies);
                self.resize(
                    &image,
                    larger,
                    |along, position| if along + 1 == axis { position / copies } else { position },
                )?
            } else {
                let rows =
                    self.reshaped(&view, vec![product(&dims[..axis]), size, product(&dims[axis + 1..])]);
                let wider = with_size(&rows.dims, 1, size * copies);
                self.resize(
                    &rows,
                    wider,
                    |along, position| if along == 1 { position % size } else { position },
                )?
            };
            view = self.reshaped(&tiled, dims);
        }
        Ok(view)
    }

    /// Nearest-neighbour resizing to `dims`. `source` maps an axis and an output position to the input's.
    pub fn resize(
        &mut self,
        view: &View,
        dims: Vec<usize>,
        source: impl Fn(usize, usize) -> usize,
    ) -> Lowered<View> {
        let rank = view.dims.len();
        ensure!(dims.len() == rank && rank >= 3, "it must resize one image or one row");
        limits::TENSOR_VALUES.check(product(&dims))?;
        self.charge(dims.iter().sum::<usize>().saturating_mul(size_of::<usize>()))?;
        // An axis can keep its size and still be resampled.
        let keeps = |&axis: &usize| {
            dims[axis] == view.dims[axis]
                && (0..dims[axis]).all(|at| source(axis, at).min(dims[axis] - 1) == at)
        };
        let suits = |order: &Vec<usize>| order[..rank - 3].iter().chain(order.last()).all(keeps);
        let order = [view.order.clone(), channels_last(rank), in_order(rank)].into_iter().find(suits);
        let order = order.filter(|order| product(&permuted(&dims, &order[..rank - 3])) == 1);
        let order = order.ok_or("it must resize only the rows and columns of one image")?;
        let [rows, columns] = [order[rank - 3], order[rank - 2]].map(|axis| {
            (0..dims[axis]).map(|position| source(axis, position).min(view.dims[axis] - 1)).collect()
        });
        let input = self.stored(view, &order, image_shape(&permuted(&view.dims, &order)))?;
        let tensor =
            self.copy(Op::Resize { rows, columns }, &[input], image_shape(&permuted(&dims, &order)))?;
        Ok(View::new(tensor, dims, order))
    }
}

/// The axis of a concatenation, and its result's shape.
fn joined<'a>(mut shapes: impl Iterator<Item = &'a [usize]>, axis: i64) -> Lowered<(usize, Vec<usize>)> {
    let mut dims = shapes.next().ok_or("it has no input")?.to_vec();
    let axis = resolve_axis(axis, dims.len())?;
    for other in shapes {
        let fits = other.len() == dims.len() && with_size(other, axis, dims[axis]) == dims;
        ensure!(fits, "{} does not join {} on axis {axis}", shape_text(other), shape_text(&dims));
        dims[axis] += other[axis];
    }
    Ok((axis, dims))
}

/// A constant of shape arithmetic, in the named type.
pub fn numbers(dims: Vec<usize>, values: impl Iterator<Item = f64>, type_name: &str) -> Lowered<Value> {
    Ok(Value::Constant(Constant::plain(dims, Data::cast(values, type_name)?)))
}

impl Value {
    /// The array, if this is a short constant that is not quantised.
    pub fn numbers(&self) -> Option<&Array> {
        match self {
            Value::Constant(constant) => {
                constant.unscaled().ok().filter(|_| limits::LIST.check(constant.count()).is_ok())
            }
            Value::Signal(_) => None,
        }
    }

    pub fn shape(&self, type_name: &str) -> Lowered<Value> {
        numbers(vec![self.dims().len()], self.dims().iter().map(|&size| size as f64), type_name)
    }

    /// Shape arithmetic on two constants of one shape, or where one is a single number.
    pub fn combine(&self, other: &Value, operation: fn(f64, f64) -> f64) -> Option<Value> {
        let (a, b) = (self.numbers()?, other.numbers()?);
        let larger = if (b.len(), b.dims.len()) > (a.len(), a.dims.len()) { b } else { a };
        let values = (0..larger.len()).map(|i| operation(a.get(i % a.len()), b.get(i % b.len())));
        let fits = a.dims == b.dims || a.len().min(b.len()) == 1;
        fits.then(|| numbers(larger.dims.clone(), values, a.data.type_name()).ok())?
    }

    /// The product of a list of sizes, over `axes`, which can only name its one axis.
    pub fn product(&self, axes: &[i64], keep_axis: bool) -> Lowered<Value> {
        let list = self.numbers().filter(|array| array.dims.len() == 1 && matches!(axes, [0 | -1]));
        let sizes = list.ok_or("it is supported only on shapes")?;
        numbers(vec![1; keep_axis.into()], [sizes.values().product()].into_iter(), sizes.data.type_name())
    }
}
