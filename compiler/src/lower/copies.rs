//! Operators that only move values. They are free views where they can be, and copies where not.

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_model::{DataType, Op, TensorId, Window};

use super::{Home, Lowering, Problem, allow_pieces};
use crate::kernel::Kernel;
use crate::view::{Dims, Span, View, with};

/// Longest period of a resize's map that is looked for.
const MAX_PERIOD: usize = 64;

/// Cuts a map from outputs to inputs into few pairs of evenly spaced positions.
fn progressions(map: &[usize]) -> Vec<(Span, Span)> {
    let with_period = |period: usize| {
        let mut pairs: Vec<(Span, Span)> = Vec::new();
        for phase in 0..period {
            for (output, &input) in map.iter().enumerate().skip(phase).step_by(period) {
                match pairs.last_mut().filter(|_| output != phase) {
                    Some((outputs, inputs))
                        if input >= inputs.start
                            && (inputs.count == 1 || input == inputs.start + inputs.count * inputs.step) =>
                    {
                        inputs.step = (input - inputs.start) / inputs.count;
                        (outputs.count, inputs.count) = (outputs.count + 1, inputs.count + 1);
                    }
                    _ => pairs.push((Span { start: output, count: 1, step: period }, Span::new(input, 1))),
                }
            }
        }
        pairs
    };
    (1..=map.len().min(MAX_PERIOD)).map(with_period).min_by_key(Vec::len).unwrap_or_default()
}

impl Lowering<'_> {
    /// None for other operators.
    pub fn rearrangement(&mut self, output: TensorId) -> Option<Vec<Kernel>> {
        let op = &self.node().op;
        let (source, dims) = (self.input(0), self.dims(output));
        let size = self.graph[output].data_type.bytes();
        let strides = [source.strides[Height], source.strides[Width], size];
        Some(match op {
            Op::Reshape => self.reshape(source, output),
            Op::Slice { start, step } => self.gather(
                source,
                source.at(with(*start, Channels, start[Channels] * size)),
                Axis::ALL.map(|axis| strides[axis] * step[axis]),
                output,
            ),
            Op::Transpose(order) => {
                self.gather(source, source.offset, order.map(|axis| strides[axis]), output)
            }
            Op::Concat(_) | Op::Interleave(_) => {
                let dest = self.view(output);
                let parts = self.joined_parts(dest).into_iter().enumerate();
                let pairs: Vec<_> = parts.map(|(index, part)| (self.input(index), part)).collect();
                pairs
                    .into_iter()
                    .filter(|(input, part)| input != part)
                    .map(|(input, part)| self.copy(input, part))
                    .collect()
            }
            &Op::Pad { before, value } if size > 1 && value as i8 != (value >> 8) as i8 => {
                let dest = self.view(output);
                self.pad_words(before, value, source, dest)
            }
            &Op::Pad { mut before, value } => {
                before[Channels] *= size;
                let dest = self.view(output);
                let end = before[Channels] + source.dims[Channels];
                let window = Window { padding: [before[Height], before[Width]], ..Window::POINT };
                let nothing = |channels| View { dims: [0, 0, channels], strides: [0, 0], ..source };
                let parts = [
                    (0, nothing(before[Channels])),
                    (before[Channels], source),
                    (end, nothing(dims[Channels] - end)),
                ];
                let parts = parts.into_iter().filter(|(_, source)| source.dims[Channels] > 0);
                let pad = |(start, source): (usize, View)| Kernel {
                    zero: value as i8,
                    window,
                    ..self.copy(source, dest.along(Channels, Span::new(start, source.dims[Channels])))
                };
                parts.map(pad).collect()
            }
            _ => return None,
        })
    }

    pub(super) fn resize(
        &self,
        rows: &[usize],
        columns: &[usize],
        source: View,
        dest: View,
    ) -> Result<Vec<Kernel>, Problem> {
        let ([rows, columns], channels) =
            ([rows, columns].map(progressions), Span::new(0, dest.dims[Channels]));
        allow_pieces(rows.len() * columns.len())?;
        let pairs = rows.iter().flat_map(|&row| columns.iter().map(move |&column| (row, column)));
        let copy = |(row, column): ((Span, Span), (Span, Span))| {
            self.copy(source.part(&[row.1, column.1, channels]), dest.part(&[row.0, column.0, channels]))
        };
        Ok(pairs.map(copy).collect())
    }

    fn reshape(&mut self, source: View, output: TensorId) -> Vec<Kernel> {
        let dims = self.dims(output);
        let in_place = source.viewed_as(dims);
        let dest = self.network.views[output.0].or(in_place);
        let dest = dest.unwrap_or_else(|| self.new_storage(source.data_type, dims, Home::Free));
        self.network.views[output.0] = Some(dest);
        if in_place.is_some() && (source.storage, source.offset) == (dest.storage, dest.offset) {
            return Vec::new();
        }
        vec![
            self.copy(
                source,
                dest.viewed_as(source.dims).expect("a reshape is placed only where that holds"),
            ),
        ]
    }

    /// Surrounds `source` with a 16-bit value, whose bytes differ, so that a window's padding cannot make it.
    pub(super) fn pad_words(&mut self, before: Dims, value: i16, source: View, dest: View) -> Vec<Kernel> {
        let pixel = DataType::Int16.store(vec![value; dest.dims[Channels] / 2]);
        let fill = self.new_storage(DataType::Int8, [1, 1, pixel.len()], Home::Constant(pixel.into()));
        let (before, mut inside, mut kernels) =
            (with(before, Channels, 2 * before[Channels]), dest, Vec::new());
        for axis in Axis::ALL {
            let end = before[axis] + source.dims[axis];
            let edges = [Span::new(0, before[axis]), Span::new(end, dest.dims[axis] - end)];
            let edges = edges.into_iter().filter(|edge| edge.count > 0).map(|edge| inside.along(axis, edge));
            kernels
                .extend(edges.map(|edge| self.copy(View { dims: edge.dims, strides: [0; 2], ..fill }, edge)));
            inside = inside.along(axis, Span::new(before[axis], source.dims[axis]));
        }
        kernels.push(self.copy(source, inside));
        kernels
    }

    /// Makes `output` of the values of a storage from byte `offset` on, with a stride in bytes for each of its axes.
    fn gather(&mut self, source: View, offset: usize, strides: [usize; 3], output: TensorId) -> Vec<Kernel> {
        let (dims, size) = (self.dims(output), self.graph[output].data_type.bytes());
        if strides[Channels] == size || dims[Channels] == size {
            // A lone column may come with any stride, but padding is found by its bytes, so pixels must not overlap.
            let pixel = if dims[Width] == 1 { dims[Channels] } else { strides[Width] };
            let view = View { offset, dims, strides: [strides[Height], pixel], ..source };
            let dest = *self.network.views[output.0].get_or_insert(view);
            return if dest == view { Vec::new() } else { vec![self.copy(view, dest)] };
        }
        let dest = self.view(output);
        if size == 1
            && let Some(kernels) = self.transpose(View { offset, ..source }, strides, dest)
        {
            return kernels;
        }
        // Other channels that are not adjacent move one at a time: a plane for each place on the shortest axis.
        let (mut axes, dims) = (Axis::ALL, self.graph[output].shape.dims());
        axes.sort_by_key(|&axis| dims[axis]);
        axes[1..].sort_by_key(|&axis| axis as usize);
        let [across, rows, columns] = axes;
        let plane = |view: View, offset: usize, strides: [usize; 3], index: usize| View {
            offset: offset + index * strides[across],
            dims: [dims[rows], dims[columns], size],
            strides: [strides[rows], strides[columns]],
            ..view
        };
        let dest_strides = [dest.strides[Height], dest.strides[Width], size];
        let copy = |index| {
            self.copy(plane(source, offset, strides, index), plane(dest, dest.offset, dest_strides, index))
        };
        (0..dims[across]).map(copy).collect()
    }
}

#[test]
fn scaling_up_by_a_ratio_takes_one_progression_a_phase() {
    let map: Vec<usize> = (0..30).map(|output| output * 2 / 3).collect();
    let pairs = progressions(&map);
    assert_eq!(pairs.len(), 3);
    let mut points: Vec<_> =
        pairs.iter().flat_map(|(outputs, inputs)| outputs.positions().zip(inputs.positions())).collect();
    points.sort_unstable();
    assert_eq!(points, map.into_iter().enumerate().collect::<Vec<_>>());
}
