//! Layers that a format defines on real numbers, as integer sums.
//!
//! Each gives the real result, rounded, except within 2^-8 of a step from a tie.

use super::constant::Filters;
use super::lowering::image_shape;
use super::{Lowered, Lowering, View};
use crate::layout::permuted;
use crate::{Axis, Clamp, Conv, Op, Quantization, Shape, Table, TensorId, Window};

/// The error allowed, in output steps. The rest of 2^-8 is left for scaling the sum in `f32`.
const ALLOWED: f64 = 0.9 / 256.0;
/// The largest value less its zero point.
const SPAN: f64 = 255.0;
/// The largest magnitude of a weight, or of a digit, that one pass takes with either sign.
const DIGIT: f64 = 127.0;
/// The most times that a mean reads its leading digits.
const MOST_COPIES: usize = 16;

const TOO_WIDE: &str =
    "the format defines it in float, and 32-bit sums cannot hold that precision at its scales";

impl Filters {
    /// Takes real biases, which keep as many bits after their point as the allowed error needs.
    pub fn set_real_bias(&mut self, bias: &[f64], input: Quantization, output: Quantization) -> Lowered<()> {
        let (outputs, ratio) = (self.bias.len(), f64::from(input.scale) / f64::from(output.scale));
        ensure!([1, outputs].contains(&bias.len()), "it has {} biases for {outputs} outputs", bias.len());
        ensure!(bias.iter().all(|bias| bias.is_finite()), "its bias is not finite");
        let filters = self.weights.len() / outputs;
        // For each channel: its bias and its largest sum in products, and the output steps of one product.
        let mut channels = Vec::new();
        for ((filter, scale), bias) in
            self.weights.chunks_mut(filters).zip(&mut self.scales).zip(bias.iter().cycle())
        {
            let mut reach = SPAN * filter.iter().map(|weight| f64::from(weight.abs())).sum::<f64>();
            if reach * ratio * f64::from(*scale) < ALLOWED / 16.0 {
                // The scale of a filter that cannot be seen is too fine to count its bias in.
                filter.fill(0);
                (reach, *scale) = (0.0, (ALLOWED / ratio) as f32);
            }
            let gain = ratio * f64::from(*scale);
            ensure!(gain.is_finite() && gain > 0.0, "a weight's scale is not a positive number");
            let saturating = reach + 2.0 * SPAN / gain;
            channels.push((
                (bias / f64::from(output.scale) / gain).clamp(-saturating, saturating),
                reach,
                gain,
            ));
        }
        let is_fine = |bits: &u32| {
            let unit = 0.5f64.powi(*bits as i32);
            channels
                .iter()
                .all(|(bias, _, gain)| (bias - (bias / unit).round() * unit).abs() * gain <= ALLOWED)
        };
        self.bias_fraction_bits = (0..=Conv::MOST_FRACTION_BITS).find(is_fine).ok_or(TOO_WIDE)?;
        let raised = f64::from(1 << self.bias_fraction_bits);
        for (slot, (bias, reach, _)) in self.bias.iter_mut().zip(channels) {
            ensure!((bias.abs() + reach) * raised < f64::from(i32::MAX), "{TOO_WIDE}");
            *slot = (bias * raised).round() as i64;
        }
        Ok(())
    }

    /// The same for a 16-bit input, whose products are fine enough to count a bias in.
    pub fn set_wide_bias(&mut self, bias: &[f64], input: Quantization, output: Quantization) -> Lowered<()> {
        let outputs = self.bias.len();
        ensure!([1, outputs].contains(&bias.len()), "it has {} biases for {outputs} outputs", bias.len());
        ensure!(bias.iter().all(|bias| bias.is_finite()), "its bias is not finite");
        let filters = self.weights.chunks(self.weights.len() / outputs).zip(&mut self.scales);
        for ((slot, (filter, scale)), bias) in self.bias.iter_mut().zip(filters).zip(bias.iter().cycle()) {
            if filter.iter().all(|&weight| weight == 0) {
                *scale = ALLOWED as f32 * output.scale / input.scale;
            }
            *slot = (bias / f64::from(input.scale) / f64::from(*scale)).round() as i64;
        }
        Ok(())
    }
}

/// A function's values as `unit * (coarse * 127 * copies + fine * fine_weight + rest)`.
struct Digits {
    unit: f64,
    /// In units, the middle of the function's range, which the digits are counted from.
    middle: f64,
    fine_weight: f64,
    /// The coarse digit, the fine one, and the rest in 254ths of `fine_weight`.
    tables: [Table; 3],
}

impl Digits {
    fn new(values: &[f32; 256], copies: usize) -> Self {
        let (low, high) =
            values.iter().fold((f32::MAX, f32::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        let coarse_weight = DIGIT * copies as f64;
        let fine_weight = (coarse_weight / (2.0 * DIGIT)).ceil();
        let magnitude = f64::from(low.abs().max(high.abs()));
        let range = (f64::from(high) - f64::from(low)).max(magnitude / 16.0).max(1e-20);
        let unit = range / (2.0 * DIGIT * coarse_weight);
        let middle = ((f64::from(low) + f64::from(high)) / 2.0 / unit).round();
        let mut rests = values.map(|value| f64::from(value) / unit - middle);
        let tables = [coarse_weight, fine_weight, fine_weight / (2.0 * DIGIT)].map(|weight| {
            Table(Box::new(std::array::from_fn(|index| {
                let digit = (rests[index] / weight).round();
                rests[index] -= digit * weight;
                digit as i8
            })))
        });
        Self { unit, middle, fine_weight, tables }
    }

    /// The weight of the sum of `count` rests, at which that sum fits one digit.
    fn rest_weight(&self, count: usize) -> f64 {
        (count as f64 * self.fine_weight / (2.0 * DIGIT)).ceil()
    }

    /// The most that a mean of `count` values can be off by.
    fn error(&self, count: usize) -> f64 {
        self.unit * (self.rest_weight(count) / count as f64 + self.fine_weight / (2.0 * DIGIT)) / 2.0
    }
}

impl Lowering {
    /// `gain * x + offset`, with a gain and an offset for each position of `axis`.
    pub fn affine(
        &mut self,
        view: &View,
        axis: usize,
        lines: &[[f64; 2]],
        to: Quantization,
    ) -> Lowered<View> {
        let (from, channels) = (self.quantization(view), view.dims[axis]);
        ensure!(lines.len() == channels, "it has {} values for {channels} channels", lines.len());
        ensure!(lines.iter().all(|[gain, _]| gain.is_finite()), "its scale is not finite");
        // A larger weight makes a product, and so the bias's last place, smaller.
        let steps = |gain: f64| gain.abs() * f64::from(from.scale) / f64::from(to.scale);
        let weights =
            lines.iter().map(|&[gain, _]| (steps(gain) / ALLOWED).ceil().clamp(1.0, DIGIT).copysign(gain));
        let mut filters = Filters {
            dims: vec![channels, 1, 1, 1],
            scales: weights.clone().zip(lines).map(|(weight, [gain, _])| (gain / weight) as f32).collect(),
            weights: weights.map(|weight| weight as i16).collect(),
            bias: vec![0; channels],
            bias_fraction_bits: 0,
        };
        let set_bias = if self.data_type(view) == crate::DataType::Int16 {
            Filters::set_wide_bias
        } else {
            Filters::set_real_bias
        };
        set_bias(&mut filters, &lines.iter().map(|&[_, offset]| offset).collect::<Vec<_>>(), from, to)?;
        let order: Vec<_> = view.order.iter().copied().filter(|&other| other != axis).chain([axis]).collect();
        let shape = image_shape(&permuted(&view.dims, &order));
        let input = self.stored(view, &order, shape)?;
        let tensor =
            self.node(filters.into_conv(Window::POINT, channels), &[input], shape, to, Clamp::NONE)?;
        Ok(View::new(tensor, view.dims.clone(), order))
    }

    /// The mean over all pixels of `values[x + 128]`.
    ///
    /// A table has only 8 bits, so each value is looked up as three digits. The last is summed first, and
    /// joins the sum of the other two as one more pixel.
    pub fn mean_of_function(
        &mut self,
        input: TensorId,
        values: &[f32; 256],
        to: Quantization,
    ) -> Lowered<TensorId> {
        ensure!(values.iter().all(|value| value.is_finite()), "its input is not finite for every value");
        let (count, channels) = (self.graph[input].shape.pixels(), self.graph[input].shape.channels);
        let mut attempts = (1..=MOST_COPIES).map(|copies| (copies, Digits::new(values, copies)));
        let (copies, digits) = attempts
            .find(|(_, digits)| digits.error(count) <= ALLOWED * f64::from(to.scale))
            .ok_or(TOO_WIDE)?;
        let largest_sum = count as f64 * (digits.middle.abs() + 2.0 * DIGIT * DIGIT * copies as f64);
        let rest_weight = digits.rest_weight(count);
        ensure!(largest_sum < f64::from(i32::MAX), "{TOO_WIDE}");

        let (unit, column) = (Quantization::new(1.0, 0), Shape::new(count, 1, channels));
        let input = self.with_shape(input, column)?;
        let [coarse, fine, rests] = digits
            .tables
            .clone()
            .map(|table| self.node(Op::Table(table), &[input], column, unit, Clamp::NONE));
        let pixel = Shape::new(1, 1, channels);
        let rest_gain = count as f64 * digits.fine_weight / (2.0 * DIGIT) / rest_weight;
        let rest =
            self.node(Op::Mean, &[rests?], pixel, Quantization::new(1.0 / rest_gain as f32, 0), Clamp::NONE)?;
        let rest = self.node(Op::Table(Table::from_fn(|x| x)), &[rest], pixel, unit, Clamp::NONE)?;

        // Each part is a run of rows with one weight. A weight above a digit is spread over copies of its row.
        let rest_copies = (rest_weight / DIGIT).ceil() as usize;
        let rest_parts =
            (0..rest_copies).map(|copy| (rest, 1, (rest_weight - DIGIT * copy as f64).min(DIGIT)));
        let parts: Vec<_> = std::iter::repeat_n((coarse?, count, DIGIT), copies)
            .chain([(fine?, count, digits.fine_weight)])
            .chain(rest_parts)
            .collect();
        let filter: Vec<_> = parts.iter().flat_map(|&(_, rows, weight)| vec![weight as i16; rows]).collect();
        let tensors: Vec<_> = parts.iter().map(|&(tensor, ..)| tensor).collect();
        let stacked = self.copy(Op::Concat(Axis::Height), &tensors, Shape::new(filter.len(), 1, channels))?;
        self.charge(filter.len().saturating_mul(channels))?;
        let conv = Conv {
            window: Window { kernel: [filter.len(), 1], ..Window::POINT },
            groups: channels,
            weights: filter.repeat(channels),
            bias: vec![(digits.middle * count as f64) as i64; channels],
            weight_scales: vec![(digits.unit / count as f64) as f32; channels],
            bias_fraction_bits: 0,
        };
        self.node(Op::Conv(conv), &[stacked], pixel, to, Clamp::NONE)
    }
}
