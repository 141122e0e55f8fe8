//! Transposed convolution and bilinear resizing.
//!
//! With a stride or factor of `n`, every `n`th output row has the same taps, and likewise the columns. Each such
//! phase is a plain convolution of the input, so no multiplier meets an inserted zero. The phases are interleaved.

use super::constant::Filters;
use super::layers::{Image, Target};
use super::{Lowered, Lowering, View};
use crate::limits;
use crate::{Axis, Clamp, DataType, Op, Quantization, Shape, Table, TensorId, Window};
use std::ops::Range;

/// The most phases of one layer, over both axes.
const MOST_PHASES: usize = 1024;
/// A bilinear resize by at least this factor joins the phases of each row, if its pixels are at most so wide.
/// Alone, such a phase would leave lanes idle and scatter its results in short pieces.
const LEAST_JOINED_PHASES: usize = 4;
const MOST_JOINED_CHANNELS: usize = 32;

/// How one axis of a transposed convolution is laid out.
#[derive(Clone, Copy)]
pub struct Spread {
    pub stride: usize,
    pub dilation: usize,
    /// Outputs that are cut off before the first.
    pub cropped: i64,
    pub outputs: usize,
}

/// The inputs that one phase of one axis reads: output `q` reads `q + first`, and on from there `step` apart.
#[derive(Clone, Copy)]
struct Reads {
    first: i64,
    step: usize,
    taps: usize,
}

impl Spread {
    /// What a phase reads, and the kernel's tap for each read. A phase may have none.
    fn phase(self, phase: usize, kernel: usize) -> (Reads, Vec<usize>) {
        let offset = |tap: usize| phase as i64 + self.cropped - (tap * self.dilation) as i64;
        let stride = self.stride as i64;
        let taps: Vec<_> = (0..kernel).rev().filter(|&tap| offset(tap) % stride == 0).collect();
        let first = taps.first().map_or(0, |&tap| offset(tap) / stride);
        let step = taps.get(1).map_or(1, |&tap| (offset(tap) / stride - first) as usize);
        (Reads { first, step, taps: taps.len().max(1) }, taps)
    }
}

/// How one axis is interpolated: output `o` lies at input position `(o * step + start) / denominator`.
#[derive(Clone, Copy)]
pub struct Interpolation {
    pub outputs: usize,
    pub step: i64,
    pub start: i64,
    pub denominator: i64,
}

impl Interpolation {
    /// How many phases it has, if every output reads the same inputs as the one so many before it, moved on by one.
    fn period(self, inputs: usize) -> Option<usize> {
        match self.step {
            _ if inputs == 1 || self.outputs == 1 => Some(self.outputs),
            1.. if self.denominator % self.step == 0 => Some((self.denominator / self.step) as usize),
            _ => None,
        }
    }

    /// What a phase reads, and the weights, in lowest terms.
    fn phase(self, phase: usize, inputs: usize) -> (Reads, Vec<i64>) {
        let position = if inputs == 1 { 0 } else { phase as i64 * self.step + self.start };
        let (first, part) = (position.div_euclid(self.denominator), position.rem_euclid(self.denominator));
        let (mut common, mut rest) = (self.denominator, part);
        while rest > 0 {
            (common, rest) = (rest, common % rest);
        }
        let weights = [self.denominator - part, part].map(|weight| weight / common);
        let taps = if part == 0 { 1 } else { 2 };
        (Reads { first, step: 1, taps }, weights[..taps].to_vec())
    }
}

/// How an interpolated value halfway between two steps is rounded.
#[derive(Clone, Copy)]
pub enum Ties {
    /// To the even step of this quantisation, which is the output's.
    ToEven(Quantization),
    /// Away from this stored value. The output keeps the input's quantisation.
    AwayFrom(i8),
}

/// A bilinear resize.
struct Blend {
    axes: [Interpolation; 2],
    inputs: [usize; 2],
    channels: usize,
    from: Quantization,
    ties: Ties,
}

impl Lowering {
    /// `filters` are `[output][row][column][input]`, in `groups`.
    pub fn transposed_conv(
        &mut self,
        image: Image,
        filters: &Filters,
        groups: usize,
        spreads: [Spread; 2],
        target: Target,
    ) -> Lowered<View> {
        let &[outputs, height, width, inputs] = &filters.dims[..] else {
            return Err("its weights need four axes".into());
        };
        let (stride, dilation) = (spreads.map(|spread| spread.stride), spreads.map(|spread| spread.dilation));
        Window { kernel: [height, width], stride, dilation, padding: [0; 2] }.check()?;
        spreads.iter().try_for_each(|spread| limits::WINDOW.check(spread.cropped.unsigned_abs()))?;
        let size = Shape::new(spreads[0].outputs, spreads[1].outputs, outputs);
        let tensor = self.interleaved(size, stride, |net, [y, x], shape| {
            let ((rows, row_taps), (columns, column_taps)) =
                (spreads[0].phase(y, height), spreads[1].phase(x, width));
            let mut weights = Vec::new();
            for filter in filters.weights.chunks(height * width * inputs) {
                let taps = row_taps.iter().flat_map(|y| column_taps.iter().map(move |x| y * width + x));
                weights.extend(taps.flat_map(|tap| &filter[tap * inputs..][..inputs]));
            }
            // A phase that no tap reaches is only the bias.
            let reads =
                if weights.is_empty() { [Reads { first: 0, step: 1, taps: 1 }; 2] } else { [rows, columns] };
            weights.resize(outputs * reads[0].taps * reads[1].taps * inputs, 0);
            net.charge(weights.len())?;
            let (input, window) = net.window_from(image.tensor, reads)?;
            let phase = Filters {
                weights,
                bias: filters.bias.clone(),
                scales: filters.scales.clone(),
                dims: Vec::new(),
                ..*filters
            };
            net.node(phase.into_conv(window, groups), &[input], shape, target.0, target.1)
        })?;
        Ok(self.viewed_like(image, tensor))
    }

    /// Linear interpolation along both axes. Positions outside the image take the nearest edge.
    pub fn bilinear(&mut self, image: Image, axes: [Interpolation; 2], ties: Ties) -> Lowered<View> {
        let Shape { height, width, channels } = image.shape;
        let (inputs, from) = ([height, width], self.graph[image.tensor].quantization);
        let [Some(row_phases), Some(column_phases)] = [0, 1].map(|axis| axes[axis].period(inputs[axis]))
        else {
            return Err("bilinear resizing is supported only by whole factors".into());
        };
        axes.iter().try_for_each(|axis| limits::WINDOW.check(axis.denominator))?;
        let size = Shape::new(axes[0].outputs, axes[1].outputs, channels);
        limits::TENSOR_VALUES.check(limits::product(&size.dims()))?;
        // An axis of one input is only repeated, which the copy with the borders does at once.
        let repeats = inputs.map(|size| size == 1);
        let periods = [row_phases, column_phases];
        let periods = [0, 1].map(|axis| if repeats[axis] { 1 } else { periods[axis] });
        let [rows, columns] = [0, 1].map(|axis| {
            let count = if repeats[axis] { axes[axis].outputs } else { inputs[axis] };
            (0..count + 2).map(|at| at.saturating_sub(1).min(inputs[axis] - 1)).collect::<Vec<_>>()
        });
        let bordered = Shape::new(rows.len(), columns.len(), channels);
        let bordered = self.copy(Op::Resize { rows, columns }, &[image.tensor], bordered)?;
        let blend = Blend { axes, inputs, channels, from, ties };
        let tensor = if periods[1] >= LEAST_JOINED_PHASES && channels <= MOST_JOINED_CHANNELS {
            self.blended_by_rows(&blend, bordered, size, periods)?
        } else {
            self.interleaved(size, periods, |net, [y, x], shape| {
                net.blended(&blend, bordered, y, x..x + 1, 0, shape)
            })?
        };
        Ok(self.viewed_like(image, tensor))
    }

    /// Makes all phases of a row in one layer, from as many copies of the channels side by side.
    fn blended_by_rows(
        &mut self,
        blend: &Blend,
        bordered: TensorId,
        size: Shape,
        [down, across]: [usize; 2],
    ) -> Lowered<TensorId> {
        ensure!(
            limits::product(&[down, across]) <= MOST_PHASES,
            "it makes more than {MOST_PHASES} pixels of each one"
        );
        let wide = Shape { channels: across * size.channels, ..self.graph[bordered].shape };
        let copies = self.copy(Op::Concat(Axis::Channels), &vec![bordered; across], wide)?;
        let (tiles, rest) = (size.width / across, size.width % across);
        self.interleaved(size, [down, 1], |net, [y, _], shape| {
            let mut parts = Vec::new();
            if tiles > 0 {
                let joined = net.blended(
                    blend,
                    copies,
                    y,
                    0..across,
                    0,
                    Shape { height: shape.height, width: tiles, ..wide },
                )?;
                parts.push(net.with_shape(joined, Shape { width: tiles * across, ..shape })?);
            }
            for x in 0..rest {
                parts.push(net.blended(blend, bordered, y, x..x + 1, tiles, Shape { width: 1, ..shape })?);
            }
            net.copy(Op::Concat(Axis::Width), &parts, shape)
        })
    }

    /// Phase `y` of the rows with the phases `xs` of the columns side by side, from input column `start` on.
    /// `source` has a border of one pixel, and a copy of the channels for each of `xs`.
    fn blended(
        &mut self,
        &Blend { axes, inputs, channels, from, ties }: &Blend,
        source: TensorId,
        y: usize,
        xs: Range<usize>,
        start: usize,
        shape: Shape,
    ) -> Lowered<TensorId> {
        let is_wide = self.graph[source].data_type == DataType::Int16;
        let (to, shrink, offset) = match ties {
            Ties::ToEven(to) => (to, 1.0, 0),
            // Just under a power of two, TFLite's first rounding changes nothing and its second is the only one.
            Ties::AwayFrom(zero_point) => (
                Quantization { zero_point: zero_point.into(), ..from },
                1.0 - 0.5f32.powi(if is_wide { 24 } else { 20 }),
                i32::from(from.zero_point) - i32::from(zero_point),
            ),
        };
        let ((rows, down), phases) =
            (axes[0].phase(y, inputs[0]), xs.map(|x| axes[1].phase(x, inputs[1])).collect::<Vec<_>>());
        let first = phases[0].0.first;
        let taps =
            phases.iter().map(|(reads, _)| (reads.first - first) as usize + reads.taps).fold(1, usize::max);
        let mut filters = Filters {
            dims: Vec::new(),
            weights: Vec::new(),
            scales: Vec::new(),
            bias: Vec::new(),
            bias_fraction_bits: 0,
        };
        for (reads, weights) in phases {
            let mut across = [vec![0; (reads.first - first) as usize], weights].concat();
            across.resize(taps, 0);
            let filter: Vec<_> = down.iter().flat_map(|a| across.iter().map(move |b| a * b)).collect();
            let total = filter.iter().sum::<i64>();
            ensure!(
                filter.iter().all(|&weight| weight <= 255) && (total <= 256 || !is_wide),
                "its factor needs weights of more than 8 bits"
            );
            self.charge(filter.len() * channels)?;
            filters
                .weights
                .extend(filter.iter().map(|&weight| weight as i16).collect::<Vec<_>>().repeat(channels));
            filters.scales.extend(vec![shrink / total as f32; channels]);
            filters.bias.extend(vec![i64::from(offset) * total; channels]);
        }
        let columns = Reads { first: first + start as i64, step: 1, taps };
        let (input, window) =
            self.window_from(source, [rows, columns].map(|reads| Reads { first: reads.first + 1, ..reads }))?;
        let result =
            self.node(filters.into_conv(window, shape.channels), &[input], shape, to, Clamp::NONE)?;
        match ties {
            Ties::AwayFrom(_) if !is_wide => {
                self.node(Op::Table(Table::from_fn(|x| x)), &[result], shape, from, Clamp::NONE)
            }
            _ => Ok(result),
        }
    }

    /// The window that makes these reads, and the part of `image` that it starts on.
    fn window_from(&mut self, image: TensorId, reads: [Reads; 2]) -> Lowered<(TensorId, Window)> {
        let window = Window {
            kernel: reads.map(|reads| reads.taps),
            stride: [1; 2],
            dilation: reads.map(|reads| reads.step),
            padding: reads.map(|reads| reads.first.min(0).unsigned_abs() as usize),
        };
        let ([rows, columns], shape) =
            (reads.map(|reads| reads.first.max(0) as usize), self.graph[image].shape);
        if [rows, columns] == [0; 2] {
            return Ok((image, window));
        }
        // A phase may start past the last input, and then reads only padding.
        let needed = Shape::new(shape.height.max(rows + 1), shape.width.max(columns + 1), shape.channels);
        let value = self.graph[image].quantization.zero_point;
        let image = if needed == shape {
            image
        } else {
            self.copy(Op::Pad { before: [0; 3], value }, &[image], needed)?
        };
        let rest = Shape::new(needed.height - rows, needed.width - columns, shape.channels);
        Ok((self.copy(Op::Slice { start: [rows, columns, 0], step: [1; 3] }, &[image], rest)?, window))
    }

    /// An image of `size` whose pixel `(y, x)` comes from the phase `(y % periods[0], x % periods[1])`.
    fn interleaved(
        &mut self,
        size: Shape,
        periods: [usize; 2],
        mut phase: impl FnMut(&mut Self, [usize; 2], Shape) -> Lowered<TensorId>,
    ) -> Lowered<TensorId> {
        ensure!(
            limits::product(&periods) <= MOST_PHASES,
            "it makes more than {MOST_PHASES} pixels of each one"
        );
        limits::TENSOR_VALUES.check(limits::product(&size.dims()))?;
        let tile = [periods[0].min(size.height), periods[1].min(size.width)];
        let phases =
            size.phases(tile).map(|(place, shape)| phase(self, place, shape)).collect::<Lowered<Vec<_>>>()?;
        self.copy(Op::Interleave(tile), &phases, size)
    }
}
