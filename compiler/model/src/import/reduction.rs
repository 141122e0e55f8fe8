//! Maxima, means and sums over any axes.

use super::lowering::image_shape;
use super::{Lowered, Lowering, View};
use crate::layout::permuted;
use crate::limits::product;
use crate::{Clamp, Conv, Op, Quantization, Shape, Window};

/// What to make of the values, and how its result is quantised.
#[derive(Clone, Copy)]
pub enum Reduction<'a> {
    Max,
    Mean(Quantization),
    Sum(Quantization),
    /// The mean of `values[x + 128]`.
    MeanOf(&'a [f32; 256], Quantization),
}

impl Lowering {
    /// With `keep`, the reduced axes stay with size 1.
    pub fn reduce(&mut self, view: &View, axes: &[usize], keep: bool, reduction: Reduction) -> Lowered<View> {
        let (reduced, kept): (Vec<_>, Vec<_>) = view.order.iter().partition(|axis| axes.contains(axis));
        let [reduced_dims, kept_dims] = [&reduced, &kept].map(|axes| permuted(&view.dims, axes));
        let (count, results) = (product(&reduced_dims), product(&kept_dims));
        // A sum of values that are stored side by side need not move them.
        let mut stored =
            view.order.iter().filter(|&&axis| view.dims[axis] > 1).skip_while(|axis| !axes.contains(axis));
        let over_channels = matches!(reduction, Reduction::Mean(_) | Reduction::Sum(_))
            && count > 1
            && results > 1
            && stored.all(|axis| axes.contains(axis));
        let (order, shape) = match over_channels {
            true => ([kept, reduced].concat(), image_shape(&[kept_dims, vec![count]].concat())),
            false => ([reduced, kept].concat(), image_shape(&[reduced_dims, vec![results]].concat())),
        };
        let input = self.stored(view, &order, shape)?;
        let (window, output) = match over_channels {
            true => (Window::POINT, Shape { channels: 1, ..shape }),
            false => {
                (Window { kernel: [shape.height, shape.width], ..Window::POINT }, Shape::new(1, 1, results))
            }
        };
        let tensor = match reduction {
            Reduction::Max => self.copy(Op::MaxPool(window), &[input], output)?,
            Reduction::Mean(to) => self.node(Op::Mean, &[input], output, to, Clamp::NONE)?,
            Reduction::MeanOf(values, to) => self.mean_of_function(input, values, to)?,
            Reduction::Sum(to) => {
                let groups = output.channels;
                self.charge(groups * count)?;
                let (weights, bias, weight_scales) =
                    (vec![1; groups * count], vec![0; groups], vec![1.0; groups]);
                let ones = Conv { window, groups, weights, bias, weight_scales, bias_fraction_bits: 0 };
                self.node(Op::Conv(ones), &[input], output, to, Clamp::NONE)?
            }
        };

        let size = |axis: usize| if axes.contains(&axis) { keep.then_some(1) } else { Some(view.dims[axis]) };
        let sizes = (0..view.dims.len()).map(size);
        let result =
            View::new(tensor, sizes.clone().map(|size| size.unwrap_or(1)).collect(), view.order.clone());
        Ok(if keep { result } else { self.reshaped(&result, sizes.flatten().collect()) })
    }
}
