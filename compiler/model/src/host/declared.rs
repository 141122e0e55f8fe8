//! Inputs and outputs as firmware holds them: in the type and the axis order that the model declares.

use rand::prelude::*;

use super::{Element, Input, Model, Output, sample_dims};
use crate::{Array, Data, Sample};

impl Input {
    fn declared_array(&self, samples: usize, values: impl Iterator<Item = f64>) -> Array {
        let data = Data::cast(values, &self.element.to_string()).expect("an element is a type of array");
        Array::new([&[samples], sample_dims(&self.dims)].concat(), data)
    }

    fn declared(&self, array: &Array, samples: usize) -> Array {
        let (given, own) = (self.layout_of(&array.dims).expect("the array has been read"), self.layout());
        let must_quantize = array.is_float() && self.element != Element::Float32 && self.embedding.is_none();
        let convert = |value: f64| match must_quantize {
            true => {
                f64::from(self.quantization.quantize_to(self.data_type, value as f32, self.arithmetic))
                    + self.element.offset() as f64
            }
            false => value,
        };
        let values: Vec<_> = array.values().map(convert).collect();
        let reordered =
            values.chunks(self.dims.iter().product()).flat_map(|sample| own.scatter(&given.gather(sample)));
        self.declared_array(samples, reordered.take(samples * self.dims.iter().product::<usize>()))
    }

    fn random(&self, rng: &mut StdRng, samples: usize) -> Array {
        let range = self.data_type.range();
        let mut value = |index: usize| match (&self.embedding, self.element) {
            (Some(table), _) => rng.random_range(0..table.rows.len() / table.width) as f64,
            (None, Element::Float32) => {
                let real = self
                    .unadjusted(self.quantization.dequantize(rng.random_range(range.min..=range.max)), index);
                if real.is_finite() { real.into() } else { 0.0 }
            }
            (None, element) => f64::from(rng.random_range(range.min..=range.max)) + element.offset() as f64,
        };
        let (layout, count) = (self.layout(), self.dims.iter().product());
        let sample = |_| layout.scatter(&(0..count).map(&mut value).collect::<Vec<_>>());
        self.declared_array(samples, (0..samples).flat_map(sample))
    }
}

impl Model {
    /// The first `samples` of each array, as the model declares that input.
    ///
    /// # Panics
    /// If [`Model::read_inputs_with`] would refuse them.
    pub fn declared_inputs(&self, arrays: &[Array], samples: usize) -> Vec<Array> {
        self.inputs.iter().zip(arrays).map(|(input, array)| input.declared(array, samples)).collect()
    }

    /// Random inputs as the model declares them, and the graph's inputs that the host's steps make of them.
    pub fn random_declared_inputs(&self, seed: u64, samples: usize) -> (Vec<Array>, Vec<Sample>) {
        let mut rng = StdRng::seed_from_u64(seed);
        let arrays: Vec<_> = self.inputs.iter().map(|input| input.random(&mut rng, samples)).collect();
        let mut all = vec![Sample::new(); samples];
        for (input, array) in self.inputs.iter().zip(&arrays) {
            let (values, _) = input.samples(array.clone()).expect("an input takes its own type and shape");
            all.iter_mut().zip(values).for_each(|(sample, values)| sample.push(values));
        }
        (arrays, all)
    }
}

impl Output {
    /// So many samples from the start of a little-endian memory, unless it is too short.
    pub fn array_from_bytes(&self, samples: usize, memory: &[u8]) -> Option<Array> {
        let (name, dims) = (self.element.to_string(), [&[samples], sample_dims(&self.dims)].concat());
        let bits: usize =
            name.trim_start_matches(char::is_alphabetic).parse().expect("a type ends in its bits");
        let count = dims.iter().product();
        let data = Data::from_le_bytes(&name, memory.get(..count * bits / 8)?, count).ok()?;
        Some(Array::new(dims, data).approximate(self.approximate))
    }
}
