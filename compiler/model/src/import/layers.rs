//! The operators that compute, on views.

use super::constant::Filters;
use super::lowering::image_shape;
use super::signal::Encoding;
use super::{Lowered, Lowering, View};
use crate::array::shape_text;
use crate::layout::{Layout, channels_last, in_order, permuted};
use crate::limits::{self, product};
use crate::{Clamp, Conv, DataType, Op, Quantization, Shape, TensorId, Window};
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Padding {
    /// As many outputs as inputs over the stride. An odd row or column goes after the image unless `before`.
    Same { before: bool },
    /// Before and after, for rows and then columns. With `ceil`, a last window may overhang.
    Explicit { sizes: [[usize; 2]; 2], ceil: bool },
}

impl Padding {
    pub const VALID: Padding = Padding::Explicit { sizes: [[0; 2]; 2], ceil: false };
}

/// The quantisation of a node's output, and its fused activation.
pub type Target = (Quantization, Clamp);

/// Real bounds that let everything through.
pub const UNBOUNDED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// A view of one image, stored as the graph wants it.
pub struct Image {
    pub tensor: TensorId,
    pub shape: Shape,
    order: Vec<usize>,
}

impl Image {
    /// `window` with its padding filled in, and the output's shape for `channels`.
    pub fn slide(&self, mut window: Window, padding: Padding, channels: usize) -> Lowered<(Window, Shape)> {
        window.check()?;
        let mut output = [0, 0, channels];
        for (axis, size) in [self.shape.height, self.shape.width].into_iter().enumerate() {
            let (span, stride) = (window.span(axis), window.stride[axis]);
            (window.padding[axis], output[axis]) = match padding {
                Padding::Same { before } => {
                    let total = ((size.div_ceil(stride) - 1) * stride + span).saturating_sub(size);
                    ((total + usize::from(before)) / 2, size.div_ceil(stride))
                }
                Padding::Explicit { sizes, ceil } => {
                    let [before, after] = sizes[axis];
                    limits::WINDOW.check(before.max(after))?;
                    let slack = if ceil { stride - 1 } else { 0 };
                    let room = (before + size + after + slack)
                        .checked_sub(span)
                        .ok_or("its kernel exceeds its padded input")?;
                    let count = room / stride + 1;
                    (before, if ceil { count.min((before + size).div_ceil(stride)) } else { count })
                }
            };
        }
        Ok((window, output.into()))
    }
}

impl Filters {
    pub fn into_conv(self, window: Window, groups: usize) -> Op {
        let Filters { weights, bias, scales: weight_scales, bias_fraction_bits, .. } = self;
        Op::Conv(Conv { window, groups, weights, bias, weight_scales, bias_fraction_bits })
    }
}

impl Lowering {
    /// A view of three axes is one row.
    pub fn image(&mut self, view: &View, channels_first: bool) -> Lowered<Image> {
        let rank = view.dims.len();
        let is_image = (3..=4).contains(&rank) && view.dims[0] == 1;
        ensure!(is_image, "its input is {}, and must be one image or one row", shape_text(&view.dims));
        let order = if channels_first { channels_last(rank) } else { in_order(rank) };
        let shape = image_shape(&permuted(&view.dims, &order));
        Ok(Image { tensor: self.stored(view, &order, shape)?, shape, order })
    }

    /// `image` with `value` before and after its rows and its columns.
    pub fn padded(&mut self, image: Image, sizes: [[usize; 2]; 2], value: i16) -> Lowered<Image> {
        let Shape { height, width, channels } = image.shape;
        let [[top, bottom], [left, right]] = sizes;
        let shape = Shape::new(top + height + bottom, left + width + right, channels);
        let tensor = self.copy(Op::Pad { before: [top, left, 0], value }, &[image.tensor], shape)?;
        Ok(Image { tensor, shape, ..image })
    }

    /// A convolution or a pool of `image`, viewed as the image was.
    pub fn windowed(&mut self, image: Image, op: Op, shape: Shape, (to, clamp): Target) -> Lowered<View> {
        let tensor = self.node(op, &[image.tensor], shape, to, clamp)?;
        Ok(self.viewed_like(image, tensor))
    }

    /// A tensor that was computed from `image`, viewed as the image was.
    pub fn viewed_like(&self, image: Image, tensor: TensorId) -> View {
        let (shape, mut dims) = (self.graph[tensor].shape, vec![1; image.order.len()]);
        image
            .order
            .iter()
            .rev()
            .zip(shape.dims().into_iter().rev())
            .for_each(|(&axis, size)| dims[axis] = size);
        View::new(tensor, dims, image.order)
    }

    /// The product of each row along the last axis with `[outputs][inputs]` weights.
    pub fn dense(&mut self, view: &View, mut filters: Filters, (to, clamp): Target) -> Lowered<View> {
        let (outputs, depth, rank) = (filters.dims[0], filters.dims[1], view.dims.len());
        let found = shape_text(&view.dims);
        ensure!(
            view.dims.last() == Some(&depth),
            "its input is {found}, and its weights take rows of {depth}"
        );
        let order = if view.order.last() == Some(&(rank - 1)) { view.order.clone() } else { in_order(rank) };
        let shape = image_shape(&permuted(&view.dims, &order));
        let input = if shape.pixels() == 1 {
            // Reordering the weights saves transposing a flattened image.
            if !view.layout.is_contiguous() {
                filters.weights =
                    filters.weights.chunks(depth).flat_map(|row| view.layout.scatter(row)).collect();
            }
            self.with_shape(view.tensor, shape)?
        } else {
            self.stored(view, &order, shape)?
        };
        let op = filters.into_conv(Window::POINT, 1);
        let tensor = self.node(op, &[input], Shape { channels: outputs, ..shape }, to, clamp)?;
        Ok(View::new(tensor, [&view.dims[..rank - 1], &[outputs]].concat(), order))
    }

    /// The product of two tensors' last two axes. Their other axes broadcast.
    pub fn matmul(&mut self, operands: [View; 2], (to, clamp): Target) -> Lowered<View> {
        ensure!(operands.iter().all(|view| view.dims.len() >= 2), "its operands must have two axes or more");
        let ([mut a, mut b], _) = self.aligned(operands);
        let rank = a.dims.len();
        let (rows, depth, columns) = (a.dims[rank - 2], a.dims[rank - 1], b.dims[rank - 1]);
        ensure!(b.dims[rank - 2] == depth, "{} cannot multiply {}", shape_text(&a.dims), shape_text(&b.dims));
        let outer: Vec<_> = a.dims.iter().zip(&b.dims).take(rank - 2).map(|(x, y)| *x.max(y)).collect();
        // One matrix serves all rows at once.
        let batch = if product(&b.dims[..rank - 2]) == 1 { 1 } else { product(&outer) };
        for view in [&mut a, &mut b].into_iter().filter(|_| batch > 1) {
            *view =
                self.expand(view, &outer.iter().chain(&[1, 1]).map(|&size| size as i64).collect::<Vec<_>>())?;
        }
        let mut swapped = in_order(rank);
        swapped.swap(rank - 2, rank - 1);
        let adjacent = |layout: &Layout| layout.factors().last().is_none_or(|factor| factor.stride == 1);
        let transposed = self.data_type(&b) == DataType::Int8
            && !adjacent(&b.layout)
            && b.layout.transposed(&b.dims, &swapped).is_some_and(|layout| adjacent(&layout));
        let all_rows = product(&outer) / batch * rows;
        let first = self.stored(&a, &in_order(rank), Shape::new(batch, all_rows, depth))?;
        let second = match transposed {
            true => self.stored(&b, &swapped, Shape::new(batch, columns, depth))?,
            false => self.stored(&b, &in_order(rank), Shape::new(batch, depth, columns))?,
        };
        let tensor = self.node(
            Op::MatMul { transposed },
            &[first, second],
            Shape::new(batch, all_rows, columns),
            to,
            clamp,
        )?;
        Ok(View::new(tensor, [outer, vec![rows, columns]].concat(), in_order(rank)))
    }

    /// A softmax or a normalisation of the values along `axes`, taken in that order.
    pub fn over_rows(&mut self, view: &View, axes: Range<usize>, op: Op, to: Quantization) -> Lowered<View> {
        let others: Vec<_> = view.order.iter().copied().filter(|axis| !axes.contains(axis)).collect();
        let shape =
            image_shape(&[permuted(&view.dims, &others), vec![product(&view.dims[axes.clone()])]].concat());
        let order: Vec<_> = others.into_iter().chain(axes).collect();
        let input = self.stored(view, &order, shape)?;
        Ok(View::new(self.node(op, &[input], shape, to, Clamp::NONE)?, view.dims.clone(), order))
    }

    /// The view's values less their zero point, times `factor`. They or the result must have 16 bits.
    pub fn rescale(&mut self, view: &View, factor: f64, (to, clamp): Target) -> Lowered<View> {
        let tensor =
            self.node(Op::Rescale(factor), &[view.tensor], self.graph[view.tensor].shape, to, clamp)?;
        Ok(View { tensor, ..view.clone() })
    }

    /// The same reals in another encoding, between two real bounds. One of the two encodings has 16 bits.
    pub fn convert(&mut self, view: &View, to: Encoding, bounds: [f32; 2]) -> Lowered<View> {
        let (from, data_type) = (self.quantization(view), to.element.data_type());
        let [min, max] =
            bounds.map(|real| to.quantization.quantize_to(DataType::Int16, real, self.arithmetic));
        let target = (to.quantization, Clamp { min, max });
        if (self.data_type(view), (from, Clamp::NONE)) == (data_type, target) {
            return Ok(view.clone());
        }
        let factor = f64::from(from.scale) / f64::from(to.quantization.scale);
        self.giving(data_type, |net| net.rescale(view, factor, target))
    }

    /// Joins two parts of a function, each of which is the zero point wherever the other is not.
    pub fn join_parts(&mut self, parts: [View; 2]) -> Lowered<View> {
        let to = self.quantization(&parts[0]);
        self.binary(Op::Add, parts, (to, Clamp::NONE))
    }

    /// Both views with as many axes, as NumPy aligns them, and the order to store their result in.
    pub fn aligned(&self, operands: [View; 2]) -> ([View; 2], Vec<usize>) {
        let rank = operands[0].dims.len().max(operands[1].dims.len());
        let operands = operands.map(|view| match rank - view.dims.len() {
            0 => view,
            missing => self.reshaped(&view, [vec![1; missing], view.dims.clone()].concat()),
        });
        let weight = |view: &View| (self.graph[view.tensor].constant.is_none(), product(&view.dims));
        let order = operands[usize::from(weight(&operands[1]) > weight(&operands[0]))].order.clone();
        (operands, order)
    }

    /// An operator on two values, with NumPy's broadcasting.
    pub fn binary(&mut self, op: Op, operands: [View; 2], (to, clamp): Target) -> Lowered<View> {
        let ([a, b], order) = self.aligned(operands);
        let pairs = a.dims.iter().zip(&b.dims);
        let [found_a, found_b] = [&a, &b].map(|view| shape_text(&view.dims));
        ensure!(
            pairs.clone().all(|(x, y)| x == y || x.min(y) == &1),
            "{found_a} and {found_b} do not broadcast"
        );
        let dims: Vec<_> = pairs.map(|(x, y)| *x.max(y)).collect();
        limits::TENSOR_VALUES.check(product(&dims))?;

        // With one value for the other operand, the order that a tensor is stored in does not matter.
        if let Some(single) = [&b, &a].into_iter().position(|view| product(&view.dims) == 1) {
            let (whole, one) = if single == 0 { (&a, &b) } else { (&b, &a) };
            let mut inputs = [whole.tensor, self.with_shape(one.tensor, Shape::new(1, 1, 1))?];
            inputs.rotate_left(single);
            return Ok(View {
                tensor: self.node(op, &inputs, self.graph[whole.tensor].shape, to, clamp)?,
                ..whole.clone()
            });
        }

        // The graph has three axes. Neighbours that repeat in the same operands can be one.
        let mut sizes: Vec<[usize; 2]> = order.iter().map(|&axis| [a.dims[axis], b.dims[axis]]).collect();
        while sizes.len() > 3 {
            let repeats = |[x, y]: [usize; 2]| x.cmp(&y);
            let merges = |two: &[[usize; 2]]| two.contains(&[1, 1]) || repeats(two[0]) == repeats(two[1]);
            let at = sizes
                .windows(2)
                .position(merges)
                .ok_or(format!("{found_a} and {found_b} broadcast on too many axes"))?;
            let inner = sizes.remove(at + 1);
            sizes[at] = [sizes[at][0] * inner[0], sizes[at][1] * inner[1]];
        }
        let shape = |pick: fn(&[usize; 2]) -> usize| image_shape(&sizes.iter().map(pick).collect::<Vec<_>>());
        let inputs =
            [self.stored(&a, &order, shape(|two| two[0]))?, self.stored(&b, &order, shape(|two| two[1]))?];
        let tensor = self.node(op, &inputs, shape(|two| two[0].max(two[1])), to, clamp)?;
        Ok(View::new(tensor, dims, order))
    }
}
