//! A model: its graph, and the few steps that the host takes before and after it.

mod declared;
mod detection;
mod input;
mod output;
mod softmax;
pub mod tail;
mod wide_softmax;

use crate::array::shape_text;
use crate::{Arithmetic, Array, DataType, Error, Graph, Quantization, Reference, Sample};
pub use detection::Detection;
pub use input::{Adjustment, Embedding, Input};
pub use output::{Output, Step};
use rand::prelude::*;
pub use softmax::{Softmax, SoftmaxRule};
use std::fmt;
use std::path::{Path, PathBuf};
use tail::Tail;
pub use wide_softmax::WideSoftmax;

/// The type of a model's input or output, as the user sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int8,
    Uint8,
    Int16,
    Uint16,
    Float32,
    /// Only for the indices of tokens or of an argmax, as is the next.
    Int32,
    Int64,
}

impl Element {
    /// What the user's integers exceed the graph's by.
    pub fn offset(self) -> i64 {
        match self {
            Element::Uint8 => 128,
            Element::Uint16 => 32768,
            _ => 0,
        }
    }

    /// The graph's type for quantised values of this one.
    pub(crate) fn data_type(self) -> DataType {
        if self.is_wide() { DataType::Int16 } else { DataType::Int8 }
    }

    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Element::Int16 | Element::Uint16)
    }

    /// The quantisation under which each of its integers stands for itself.
    pub(crate) fn unscaled(self) -> Quantization {
        Quantization::new(1.0, -self.offset() as i16)
    }

    /// The graph's value for the user's, if this type can hold it.
    pub(crate) fn to_graph(self, value: i64) -> Option<i16> {
        let value = value.saturating_sub(self.offset());
        Some(self.data_type().range().nearest(value)).filter(|&nearest| i64::from(nearest) == value)
    }
}

impl Arithmetic {
    /// ONNX Runtime's, on values of this type.
    pub(crate) fn onnx(element: Element) -> Self {
        if element == Element::Uint8 { Self::OnnxUint8 } else { Self::Onnx }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Quantization {
    /// The 8-bit value nearest to `real`. TFLite rounds ties away from zero, and ONNX to even.
    pub(crate) fn quantize(self, real: f32, arithmetic: Arithmetic) -> i8 {
        self.unsaturated(real, arithmetic) as i8
    }

    /// The same for a tensor of any type.
    pub(crate) fn quantize_to(self, data_type: DataType, real: f32, arithmetic: Arithmetic) -> i16 {
        data_type.range().nearest(self.unsaturated(real, arithmetic) as i64)
    }

    fn unsaturated(self, real: f32, arithmetic: Arithmetic) -> f32 {
        let steps = real / self.scale;
        let rounded = if arithmetic.is_onnx() { steps.round_ties_even() } else { steps.round() };
        rounded + f32::from(self.zero_point)
    }

    pub(crate) fn dequantize(self, stored: impl Into<f32>) -> f32 {
        (stored.into() - f32::from(self.zero_point)) * self.scale
    }
}

/// An imported model. Its inputs and outputs match the graph's, in order.
#[derive(Clone, Debug)]
pub struct Model {
    pub graph: Graph,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// Where there is one, `outputs` feed it, and it gives the outputs that the user sees.
    pub tail: Option<Tail>,
    /// The runtime whose results it gives.
    pub reference: Reference,
    /// Where the runtimes disagree with each other. Show them to the user.
    pub warnings: Vec<String>,
    /// The layers that the format defines in float. Beside a tie they may be a step from the runtime's.
    pub float_layers: Vec<String>,
}

/// What was read from a model's input files.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// At least one.
    pub samples: Vec<Sample>,
    /// How much of each input saturated, if any did. Show them to the user.
    pub notes: Vec<String>,
}

impl Model {
    /// The outputs that the user sees, in the model's order.
    pub fn results(&self) -> Vec<&Output> {
        match &self.tail {
            Some(tail) => tail.outputs.iter().map(|(output, _)| output).collect(),
            None => self.outputs.iter().collect(),
        }
    }

    pub(crate) fn host_ops_after(&self) -> impl Iterator<Item = &&'static str> {
        let steps = self.outputs.iter().flat_map(|output| &output.host_ops);
        steps.chain(self.tail.iter().flat_map(|tail| &tail.host_ops))
    }

    /// The names of the operators that run on the host, each once.
    pub fn host_ops(&self) -> Vec<String> {
        let mut names: Vec<String> = Vec::new();
        let before = self.inputs.iter().flat_map(|input| &input.host_ops);
        for &name in before.chain(self.host_ops_after()) {
            if !names.iter().any(|known| known == name) {
                names.push(name.into());
            }
        }
        names
    }

    /// Reads one `.npy` file for each input.
    pub fn read_inputs(&self, paths: &[PathBuf]) -> Result<Inputs, Error> {
        self.read_inputs_with(paths, |_, path| Array::read(path))
    }

    /// Takes each input's array from `read`, for files of other kinds.
    pub fn read_inputs_with(
        &self,
        paths: &[PathBuf],
        mut read: impl FnMut(&Input, &Path) -> Result<Array, Error>,
    ) -> Result<Inputs, Error> {
        if paths.len() != self.inputs.len() {
            return Err(wrong_count("input", paths, self.inputs.iter().map(|input| &input.name)));
        }
        let (mut samples, mut notes) = (Vec::<Sample>::new(), Vec::new());
        for (input, path) in self.inputs.iter().zip(paths) {
            let refused = |reason| Error::Array { path: path.clone(), reason };
            let (values, saturation) = input.samples(read(input, path)?).map_err(refused)?;
            notes.extend(saturation.map(|note| format!("{}: {note}", path.display())));
            if samples.is_empty() {
                samples.resize(values.len(), Sample::new());
            } else if samples.len() != values.len() {
                let (here, first) = (values.len(), samples.len());
                return Err(refused(format!(
                    "it has {here} samples and needs {first}, as {:?} has",
                    paths[0]
                )));
            }
            samples.iter_mut().zip(values).for_each(|(sample, values)| sample.push(values));
        }
        Ok(Inputs { samples, notes })
    }

    /// Samples of uniformly random values.
    pub fn random_inputs(&self, seed: u64, count: usize) -> Vec<Sample> {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut values = |&id| (0..self.graph[id].bytes()).map(|_| rng.random()).collect();
        (0..count).map(|_| self.graph.inputs.iter().map(&mut values).collect()).collect()
    }

    /// Takes the graph's outputs through the host's steps. It gives an array for each of the model's
    /// outputs, with the samples along axis 0.
    pub fn outputs_to_arrays(&self, samples: &[Sample]) -> Vec<Array> {
        let finish = |sample: &Sample| {
            let values: Vec<_> =
                self.outputs.iter().zip(sample).map(|(output, stored)| output.values(stored)).collect();
            self.tail.as_ref().map(|tail| tail.apply(&values)).unwrap_or(values)
        };
        let samples: Vec<_> = samples.iter().map(finish).collect();
        let array =
            |(index, output): (usize, &Output)| output.array(samples.iter().map(|sample| &sample[index]));
        self.results().into_iter().enumerate().map(array).collect()
    }

    /// Reads the expected values of the first outputs, shaped for [`Array::compare`].
    pub fn read_expected(&self, paths: &[PathBuf]) -> Result<Vec<Array>, Error> {
        if paths.len() > self.results().len() {
            return Err(wrong_count("output", paths, self.results().into_iter().map(|output| &output.name)));
        }
        let read = |(output, path): (&Output, &PathBuf)| {
            output.expected(Array::read(path)?).map_err(|reason| Error::Array { path: path.clone(), reason })
        };
        self.results().into_iter().zip(paths).map(read).collect()
    }
}

fn wrong_count<'a>(kind: &str, paths: &[PathBuf], names: impl Iterator<Item = &'a String>) -> Error {
    let names: Vec<_> = names.collect();
    let (given, needed) = (paths.len(), names.len());
    Error::Arrays(format!(
        "{given} {kind} file(s) for {needed} {kind}(s); give one for each of {names:?}, in that order"
    ))
}

/// The shape of one sample: `dims` without the batch axis, if it has one.
fn sample_dims(dims: &[usize]) -> &[usize] {
    dims.strip_prefix(&[1]).unwrap_or(dims)
}

/// How many samples of the shape `sample` an array of `dims` holds. Axes of size 1 do not matter.
fn count_samples(dims: &[usize], sample: &[usize]) -> Option<usize> {
    let same =
        |dims: &[usize]| dims.iter().filter(|&&dim| dim != 1).eq(sample.iter().filter(|&&dim| dim != 1));
    match dims {
        [count, rest @ ..] if *count > 0 && same(rest) => Some(*count),
        _ => same(dims).then_some(1),
    }
}

fn wrong_shape(found: &[usize], kind: &str, name: &str, sample: &[usize]) -> String {
    let needed: Vec<_> = ["N".into()].into_iter().chain(sample.iter().map(usize::to_string)).collect();
    let (found, needed, one) = (shape_text(found), shape_text(&needed), shape_text(sample));
    format!("its shape is {found}, and the {kind} {name:?} needs {needed} for N samples or {one} for one")
}
