//! From the graph's output to a user's array.

use super::{Element, Softmax, count_samples, sample_dims, wrong_shape};
use crate::layout::Layout;
use crate::{Arithmetic, Array, Data, DataType, Quantization};
use std::sync::Arc;

/// One thing that the host does to an output. Values stay in the graph's order, and quantised ones in its range.
#[derive(Clone, Debug)]
pub enum Step {
    /// Replaces each 8-bit value `x` by entry `x + 128`.
    Lookup(Arc<[f32; 256]>),
    /// Normalises each run of `length` values, once the layouts have reordered them in turn.
    Softmax {
        rule: Softmax,
        layouts: [Layout; 2],
        length: usize,
    },
    /// The position of the largest of each run of `length` values, once the layouts have reordered them in turn.
    /// Of equal values it takes the first, unless `last`.
    ArgMax {
        layouts: [Layout; 2],
        length: usize,
        last: bool,
    },
    Log,
    Quantize(Quantization, DataType, Arithmetic),
    /// Of 16-bit values, which are too many for a table.
    Dequantize(Quantization),
}

/// The position of the largest value: of several the first, unless `last`.
pub(super) fn largest(row: &[f32], last: bool) -> f32 {
    let wins = |at: usize, best: usize| row[at] > row[best] || last && row[at] == row[best];
    (0..row.len()).fold(0, |best, at| if wins(at, best) { at } else { best }) as f32
}

impl Step {
    fn apply(&self, mut values: Vec<f32>) -> Vec<f32> {
        match self {
            Step::Lookup(table) => values.iter_mut().for_each(|x| *x = table[(*x + 128.0) as usize]),
            Step::Softmax { rule, layouts: [logical, by_rows], length } => {
                let mut rows = by_rows.gather(&logical.gather(&values));
                let rule = rule.for_rows_of(*length);
                rows.chunks_mut(*length).for_each(|row| rule.apply(row));
                values = logical.scatter(&by_rows.scatter(&rows));
            }
            Step::ArgMax { layouts: [logical, by_rows], length, last } => {
                values = by_rows
                    .gather(&logical.gather(&values))
                    .chunks(*length)
                    .map(|row| largest(row, *last))
                    .collect();
            }
            Step::Log => values.iter_mut().for_each(|x| *x = x.ln()),
            &Step::Quantize(to, data_type, arithmetic) => {
                values.iter_mut().for_each(|x| *x = to.quantize_to(data_type, *x, arithmetic).into())
            }
            Step::Dequantize(from) => values.iter_mut().for_each(|x| *x = from.dequantize(*x)),
        }
        values
    }
}

/// An output as the model declares it, or the logits before it.
#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub element: Element,
    /// With the batch axis, where the model has one.
    pub dims: Vec<usize>,
    /// That of the graph's output, which the steps start from.
    pub data_type: DataType,
    pub steps: Vec<Step>,
    pub layout: Layout,
    /// A step works in floating point with `exp` or `log`.
    pub approximate: bool,
    pub host_ops: Vec<&'static str>,
}

impl Output {
    /// One that takes its values as they come.
    pub(crate) fn plain(name: String, element: Element, dims: Vec<usize>) -> Self {
        let layout = Layout::contiguous(dims.iter().product());
        Self {
            name,
            element,
            dims,
            data_type: DataType::Int8,
            steps: Vec::new(),
            layout,
            approximate: false,
            host_ops: Vec::new(),
        }
    }

    /// The graph's values after the steps, in row-major order.
    pub(super) fn values(&self, stored: &[i8]) -> Vec<f32> {
        let stored = self.data_type.load(stored).into_iter().map(f32::from).collect();
        self.layout.gather(&self.steps.iter().fold(stored, |values, step| step.apply(values)))
    }

    pub(super) fn array<'a>(&self, samples: impl ExactSizeIterator<Item = &'a Vec<f32>>) -> Array {
        let dims = [&[samples.len()], sample_dims(&self.dims)].concat();
        let values = samples.flatten().copied();
        let data = match self.element {
            Element::Int8 => Data::Int8(values.map(|x| x as i8).collect()),
            Element::Uint8 => Data::Uint8(values.map(|x| (x + 128.0) as u8).collect()),
            Element::Int16 => Data::Int16(values.map(|x| x as i16).collect()),
            Element::Uint16 => Data::Uint16(values.map(|x| (x + 32768.0) as u16).collect()),
            Element::Float32 => Data::Float(values.collect()),
            Element::Int32 => Data::Int32(values.map(|x| x as i32).collect()),
            Element::Int64 => Data::Int(values.map(|x| x as i64).collect()),
        };
        Array::new(dims, data).approximate(self.approximate)
    }

    /// `array` with the shape that this output's arrays have.
    pub(super) fn expected(&self, array: Array) -> Result<Array, String> {
        let sample = sample_dims(&self.dims);
        let count = count_samples(&array.dims, sample)
            .ok_or_else(|| wrong_shape(&array.dims, "output", &self.name, sample))?;
        let (name, element) = (&self.name, self.element);
        ensure!(
            array.is_float() || element != Element::Float32,
            "it holds integers, and the output {name:?} is float32; add --logits if they are logits"
        );
        ensure!(
            element == Element::Float32 || array.to_floats().iter().all(|value| value.fract() == 0.0),
            "it holds fractions, and the output {name:?} is {element}; save the values before dequantising"
        );
        Ok(Array::new([&[count], sample].concat(), array.data))
    }
}
