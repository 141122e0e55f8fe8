//! From a user's array to the graph's input.

use super::{Element, count_samples, sample_dims, wrong_shape};
use crate::array::position;
use crate::layout::{Layout, channels_last, inverse, permuted};
use crate::{Arithmetic, Array, DataType, Quantization, Table, limits};
use std::sync::Arc;

/// Float arithmetic with a constant, which normalises an input before it is quantised.
#[derive(Clone, Debug)]
pub struct Adjustment {
    /// Add, Sub, Mul or Div.
    pub op: &'static str,
    /// The constant is the first operand.
    pub reversed: bool,
    /// One for each value of a sample, in the graph's order.
    pub operands: Vec<f32>,
}

impl Adjustment {
    fn apply(&self, value: f32, index: usize) -> f32 {
        let (a, b) =
            if self.reversed { (self.operands[index], value) } else { (value, self.operands[index]) };
        match self.op {
            "Add" => a + b,
            "Sub" => a - b,
            "Mul" => a * b,
            _ => a / b,
        }
    }

    /// The value that [`Self::apply`] turns into `result`.
    fn undo(&self, result: f32, index: usize) -> f32 {
        let operand = self.operands[index];
        match self.op {
            "Add" => result - operand,
            "Mul" => result / operand,
            _ if self.reversed => self.apply(result, index),
            "Sub" => result + operand,
            _ => result * operand,
        }
    }
}

/// The table that an input's tokens are looked up in.
#[derive(Clone, Debug)]
pub struct Embedding {
    /// The graph's values for each token in turn.
    pub rows: Arc<[i8]>,
    pub width: usize,
}

impl Embedding {
    fn look_up(&self, tokens: &Array, name: &str) -> Result<Vec<i8>, String> {
        let count = self.rows.len() / self.width;
        if let Some(index) =
            tokens.values().position(|token| token.fract() != 0.0 || !(0.0..count as f64).contains(&token))
        {
            let (found, at) = (tokens.get(index), position(&tokens.dims, index));
            return Err(format!(
                "it holds {found} at {at:?}, and the input {name:?} needs tokens from 0 to {}",
                count - 1
            ));
        }
        limits::ARRAY_BYTES
            .check(tokens.len().saturating_mul(self.width))
            .map_err(|_| "it has too many tokens")?;
        Ok(tokens
            .values()
            .flat_map(|token| &self.rows[token as usize * self.width..][..self.width])
            .copied()
            .collect())
    }
}

/// An input as the model declares it.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub element: Element,
    /// With the batch axis, where the model has one.
    pub dims: Vec<usize>,
    /// That of the graph's input.
    pub data_type: DataType,
    /// How floats become its values.
    pub quantization: Quantization,
    /// Axis 1 holds the channels, and the graph wants them last.
    pub channels_first: bool,
    pub arithmetic: Arithmetic,
    pub adjustments: Vec<Adjustment>,
    /// Set if its values are tokens.
    pub embedding: Option<Embedding>,
    /// The change from uint8 to int8, or back, that the model begins with.
    pub conversion: Option<Table>,
    pub host_ops: Vec<&'static str>,
}

impl Input {
    /// The graph's values for each sample in `array`, and a note if any of them saturated.
    pub(super) fn samples(&self, array: Array) -> Result<(Vec<Vec<i8>>, Option<String>), String> {
        let layout = self.layout_of(&array.dims)?;
        if let Some(embedding) = &self.embedding {
            let (rows, tokens) =
                (embedding.look_up(&array, &self.name)?, self.dims.iter().product::<usize>());
            return Ok((rows.chunks(tokens * embedding.width).map(Vec::from).collect(), None));
        }
        let is_real = array.is_float() || self.element == Element::Float32;
        let (range, offset) = (self.data_type.range(), self.element.offset() as f32);
        let [lowest, highest] = [range.min, range.max].map(|end| f32::from(end) + offset);
        let allowed = if is_real { f32::MIN..=f32::MAX } else { lowest..=highest };
        let values = array.to_floats();
        if let Some(index) = values.iter().position(|value| !allowed.contains(value)) {
            let (found, at, name) = (array.get(index), position(&array.dims, index), &self.name);
            let integers =
                format!("integers from {} to {}, or floats to quantise", allowed.start(), allowed.end());
            let needed = if is_real { "finite numbers" } else { &integers };
            return Err(format!(
                "it holds {found} at {at:?}, and the {} input {name:?} needs {needed}",
                self.element
            ));
        }
        let mut saturated = 0;
        let mut convert = |(index, value): (usize, f32)| {
            let adjusted = self.adjustments.iter().fold(value, |value, step| step.apply(value, index));
            let steps = if is_real {
                self.quantization.unsaturated(adjusted, self.arithmetic)
            } else {
                value - offset
            };
            let stored = range.nearest(steps as i64);
            saturated += usize::from(f32::from(stored) != steps);
            self.conversion.as_ref().map_or(stored, |table| table.get(stored as i8).into())
        };
        let samples = values.chunks(self.dims.iter().product()).map(|sample| layout.gather(sample));
        let samples = samples
            .map(|sample| self.data_type.store(sample.into_iter().enumerate().map(&mut convert)))
            .collect();
        Ok((samples, (saturated > 0).then(|| self.saturation(saturated, &values))))
    }

    /// The user's value that the adjustments turn into `value`, at this place in the graph's order.
    pub(super) fn unadjusted(&self, value: f32, index: usize) -> f32 {
        self.adjustments.iter().rfold(value, |value, step| step.undo(value, index))
    }

    fn saturation(&self, saturated: usize, values: &[f32]) -> String {
        let range = self.data_type.range();
        let ends = [range.min, range.max].map(|end| self.quantization.dequantize(end));
        let positions = self.adjustments.first().map_or(1, |step| step.operands.len());
        let unadjusted = |index| ends.map(|end| self.unadjusted(end, index));
        let (takes, given) = (extent((0..positions).flat_map(unadjusted)), extent(values.iter().copied()));
        let (total, name) = (values.len(), &self.name);
        let percent = match 100.0 * saturated as f64 / total as f64 {
            ..0.1 => "under 0.1".into(),
            percent => format!("{percent:.1}"),
        };
        format!(
            "{percent}% of its values ({saturated} of {total}) saturate: they run {given}, \
             and the model's range for the input {name:?} is {takes}"
        )
    }

    /// How to read a sample of the model's own shape in the graph's order.
    pub fn layout(&self) -> Layout {
        self.layout_of(&self.dims).expect("an input takes its own shape")
    }

    /// How to read a sample of an array of `dims` in the graph's order. An image may have its channels at
    /// the other end than the model's, where the shape shows it.
    pub(super) fn layout_of(&self, dims: &[usize]) -> Result<Layout, String> {
        let rank = self.dims.len();
        let (to_last, as_stored) = (channels_last(rank), Layout::contiguous(self.dims.iter().product()));
        let mut forms = Vec::new();
        if self.channels_first {
            forms.push((self.dims.clone(), Layout::seen_in(&self.dims, &to_last)));
            forms.push((permuted(&self.dims, &to_last), as_stored));
        } else {
            let first = permuted(&self.dims, &inverse(&to_last));
            forms.push((self.dims.clone(), as_stored));
            forms.push((first.clone(), Layout::seen_in(&first, &to_last)));
        }
        let mut forms = forms.into_iter().take(if rank == 4 && self.embedding.is_none() { 2 } else { 1 });
        let form = forms.find(|(form, _)| count_samples(dims, sample_dims(form)).is_some());
        form.map(|(_, layout)| layout)
            .ok_or_else(|| wrong_shape(dims, "input", &self.name, sample_dims(&self.dims)))
    }
}

/// The least and the greatest value, to four significant digits.
fn extent(values: impl Iterator<Item = f32>) -> String {
    let (low, high) = values.fold((f32::MAX, f32::MIN), |(low, high), x| (low.min(x), high.max(x)));
    let [low, high] = [low, high].map(|x| format!("{x:.3e}").parse().unwrap_or(x));
    format!("from {low} to {high}")
}
