//! From a user's array to the graph's input.

use super::{Element, count_samples, sample_dims, wrong_shape};
use crate::array::position;
use crate::layout::{Layout, channels_last, inverse, permuted};
use crate::{Arithmetic, Array, Quantization, Table};

/// An input as the model declares it.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub element: Element,
    /// With the batch axis, where the model has one.
    pub dims: Vec<usize>,
    /// How floats become 8-bit values.
    pub quantization: Quantization,
    /// Axis 1 holds the channels, and the graph wants them last.
    pub channels_first: bool,
    /// The change from uint8 to int8, or back, that the model begins with.
    pub(crate) conversion: Option<Table>,
    pub(crate) host_ops: Vec<&'static str>,
}

impl Input {
    /// The graph's values for each sample in `array`.
    pub(super) fn samples(&self, array: Array, arithmetic: Arithmetic) -> Result<Vec<Vec<i8>>, String> {
        let layout = self.layout_of(&array.dims)?;
        let mut values = Vec::with_capacity(array.len());
        for index in 0..array.len() {
            let value = self.convert(array.get(index), array.is_float(), arithmetic).map_err(|needed| {
                let (found, at) = (array.get(index), position(&array.dims, index));
                format!(
                    "it holds {found} at {at:?}, and the {} input {:?} needs {needed}",
                    self.element, self.name
                )
            })?;
            values.push(self.conversion.as_ref().map_or(value, |table| table.get(value)));
        }
        Ok(values.chunks(self.dims.iter().product()).map(|sample| layout.gather(sample)).collect())
    }

    fn convert(&self, value: f64, is_float: bool, arithmetic: Arithmetic) -> Result<i8, String> {
        ensure!(value.is_finite(), "finite numbers");
        if is_float || self.element == Element::Float32 {
            return Ok(self.quantization.quantize(value as f32, arithmetic));
        }
        self.element.to_graph(value as i64).ok_or_else(|| {
            let lowest = self.element.offset() - 128;
            format!("integers from {lowest} to {}, or floats to quantise", lowest + 255)
        })
    }

    /// How to read a sample of an array of `dims` in the graph's order. An image may have its channels at
    /// the other end than the model's, where the shape shows it.
    fn layout_of(&self, dims: &[usize]) -> Result<Layout, String> {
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
        let mut forms = forms.into_iter().take(if rank == 4 { 2 } else { 1 });
        let form = forms.find(|(form, _)| count_samples(dims, sample_dims(form)).is_some());
        form.map(|(_, layout)| layout)
            .ok_or_else(|| wrong_shape(dims, "input", &self.name, sample_dims(&self.dims)))
    }
}
