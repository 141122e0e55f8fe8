//! TFLite's 16-bit softmax inside a network, step for step as [`WideSoftmax`] does it on the host.
//!
//! The kernel shifts each row by the position of its sum's leading bit. The NPU's shifts are fixed, so every position
//! gets a product of its own, and all but the right one are zero.

use crate::import::words::WHOLE;
use crate::import::{Lowered, Lowering, View};
use crate::layout::in_order;
use crate::{Clamp, Conv, DataType, Op, Quantization, Shape, TensorId, WideSoftmax, Window};
use std::ops::RangeInclusive;

/// The row's largest value alone adds nearly 2^15 to the sum.
const LOWEST_LEADING_BIT: i32 = 14;

impl Lowering {
    /// The softmax along the last axis.
    pub(super) fn wide_softmax(&mut self, view: &View, rule: &WideSoftmax) -> Lowered<View> {
        let (order, length) = (in_order(view.dims.len()), view.dims.last().copied().unwrap_or(1));
        let shape = Shape::new(1, self.graph[view.tensor].shape.elements() / length, length);
        let rows = self.stored(view, &order, shape)?;
        let exponentials = self.exponentials(rows, rule)?;
        let bits = LOWEST_LEADING_BIT..=(length * i16::MAX as usize).ilog2() as i32;
        let reciprocals = self.reciprocals(exponentials, bits.clone(), rule)?;
        let (mut result, to) = (None, (Quantization::FRACTION, Clamp::NONE));
        for (channel, bit) in bits.enumerate() {
            let (column, slice) =
                (Shape { channels: 1, ..shape }, Op::Slice { start: [0, 0, channel], step: [1; 3] });
            let own = self.copy(slice, &[reciprocals], column)?;
            let shifted = Quantization::new(to.0.scale / 2f32.powi(bit), 0);
            let own = self.node(Op::Rescale(1.0), &[own], column, shifted, Clamp::NONE)?;
            let product = self.rounded_up(Op::Mul, &[exponentials, own], shape, DataType::Int16, to)?;
            result = Some(result.map_or(Ok(product), |other| self.copy(Op::Max, &[other, product], shape))?);
        }
        Ok(View::new(result.ok_or("its rows are empty")?, view.dims.clone(), order))
    }

    /// Of each value less the largest of its pixel.
    fn exponentials(&mut self, rows: TensorId, rule: &WideSoftmax) -> Lowered<TensorId> {
        let (shape, scale) = (self.graph[rows].shape, self.graph[rows].quantization.scale);
        let upright = self.with_shape(rows, Shape::new(shape.width, shape.channels, 1))?;
        let window = Window { kernel: [1, shape.channels], ..Window::POINT };
        let largest = self.copy(Op::MaxPool(window), &[upright], Shape::new(shape.width, 1, 1))?;
        let largest = self.with_shape(largest, Shape { channels: 1, ..shape })?;
        // With zero at the top of their range, 16 bits hold every distance.
        let to = Quantization::new(scale, i16::MAX);
        let distances = self.node(Op::Sub, &[rows, largest], shape, to, Clamp::NONE)?;
        let factor = f64::from(rule.factor.mantissa) * 2f64.powi(rule.factor.exponent - 31);
        let positions = self.node(Op::Rescale(factor), &[distances], shape, to, Clamp::NONE)?;
        self.looked_up(positions, &rule.exponentials)
    }

    fn looked_up(&mut self, positions: TensorId, table: &[i32]) -> Lowered<TensorId> {
        let view = View::new(positions, self.graph[positions].shape.dims().into(), in_order(3));
        Ok(self.interpolated(&view, table, WHOLE)?.tensor)
    }

    /// A channel for each of `bits`: the reciprocal of the pixel's sum if that is its leading bit, and else zero.
    fn reciprocals(
        &mut self,
        exponentials: TensorId,
        bits: RangeInclusive<i32>,
        rule: &WideSoftmax,
    ) -> Lowered<TensorId> {
        let input = self.graph[exponentials].shape;
        let shape = Shape { channels: bits.clone().count(), ..input };
        let mut sums = |sign: i16, line: fn(i32) -> (i64, f32), clamp: Clamp| {
            self.charge(input.channels * shape.channels)?;
            let (bias, weight_scales) = bits.clone().map(line).unzip();
            let weights = vec![sign; input.channels * shape.channels];
            let conv = Conv {
                window: Window::POINT,
                groups: 1,
                weights,
                bias,
                weight_scales,
                bias_fraction_bits: 0,
            };
            self.rounded_up(Op::Conv(conv), &[exponentials], shape, DataType::Int16, (WHOLE, clamp))
        };
        let flag = Clamp { min: 0, max: 1 };
        // The sum as 1 + x, with x running over the table from its first entry to its last.
        let positions = sums(1, |bit| (-3 << (bit - 1), 2f32.powi(16 - bit)), Clamp::NONE)?;
        let reaches = sums(1, |bit| (1 - (1 << bit), 1.0), flag)?;
        let stays_below = sums(-1, |bit| (2 << bit, 1.0), flag)?;
        let all = self.looked_up(positions, &rule.reciprocals)?;
        [reaches, stays_below]
            .into_iter()
            .try_fold(all, |kept, flags| self.copy(Op::Mul, &[kept, flags], shape))
    }
}
