//! The small operators on whole arrays that follow an argmax or a detector, which the host runs after the NPU.

use super::{Detection, Output};
use crate::layout::Layout;
use crate::{Arithmetic, Pair, Quantization};

/// Arithmetic on integers or floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Plus,
    Minus,
    Times,
    Over,
    /// The quotient, rounded down.
    FloorOver,
}

/// What an operation does. Its arrays are row-major floats, which hold its integers exactly and its 8-bit values in
/// the graph's range.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// One of [`Model::outputs`](super::Model::outputs), after its steps.
    Output(usize),
    Constant(Vec<f32>),
    /// Its input from `offset` on, read through `layout`.
    View {
        layout: Layout,
        offset: usize,
    },
    /// Each input is cut into `rows`, and the rows are joined in turn.
    Concat {
        rows: usize,
    },
    /// Each run of the second input is a position among the first input's leading `sizes`, whose values it takes.
    Gather {
        sizes: Vec<usize>,
    },
    /// The first position of the largest of each run of `length` values.
    ArgMax {
        length: usize,
    },
    Arithmetic(Operator),
    Root,
    /// Replaces each 8-bit value `x` by entry `x + 128`.
    Lookup(Vec<f32>),
    Pair(Pair),
    Quantize(Quantization),
    Detect(Detection),
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Operation {
    pub action: Action,
    /// Earlier operations, by their indices.
    pub inputs: Vec<usize>,
    /// How many it gives.
    pub values: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Tail {
    pub operations: Vec<Operation>,
    /// The model's own outputs, each with the operation that gives it.
    pub outputs: Vec<(Output, usize)>,
    pub host_ops: Vec<&'static str>,
}

impl Operator {
    fn apply(self, a: f32, b: f32) -> f32 {
        match self {
            Operator::Plus => a + b,
            Operator::Minus => a - b,
            Operator::Times => a * b,
            Operator::Over => a / b,
            Operator::FloorOver => (f64::from(a) / f64::from(b)).floor() as f32,
        }
    }
}

impl Operation {
    fn apply(&self, inputs: &[&[f32]], outputs: &[Vec<f32>]) -> Vec<f32> {
        let each = |function: &dyn Fn(f32) -> f32| inputs[0].iter().map(|&x| function(x)).collect();
        let pairs = |function: &dyn Fn(f32, f32) -> f32| {
            inputs[0].iter().zip(inputs[1]).map(|(&a, &b)| function(a, b)).collect()
        };
        match &self.action {
            &Action::Output(index) => outputs[index].clone(),
            Action::Constant(values) => values.clone(),
            Action::View { layout, offset } => layout.gather(&inputs[0][*offset..])[..self.values].to_vec(),
            &Action::Concat { rows } => {
                let row = |row: usize| {
                    inputs
                        .iter()
                        .flat_map(move |input| &input[row * input.len() / rows..][..input.len() / rows])
                };
                (0..rows).flat_map(row).copied().collect()
            }
            Action::Gather { sizes } => {
                let run = inputs[0].len() / sizes.iter().product::<usize>();
                // The runtimes stop at a position outside the array, and here it takes the nearest.
                let start = |position: &[f32]| {
                    position
                        .iter()
                        .zip(sizes)
                        .fold(0, |start, (&at, &size)| start * size + (at as usize).min(size - 1))
                };
                inputs[1]
                    .chunks(sizes.len())
                    .flat_map(|position| &inputs[0][start(position) * run..][..run])
                    .copied()
                    .collect()
            }
            &Action::ArgMax { length } => {
                inputs[0].chunks(length).map(|row| super::output::largest(row, false)).collect()
            }
            Action::Arithmetic(operator) => pairs(&|a, b| operator.apply(a, b)),
            Action::Root => each(&f32::sqrt),
            Action::Lookup(table) => each(&|x| table[(x + 128.0) as usize]),
            Action::Pair(pair) => pairs(&|a, b| pair.apply([a as i8, b as i8]).into()),
            Action::Quantize(to) => each(&|x| to.quantize(x, Arithmetic::Tflite).into()),
            Action::Detect(detection) => detection.apply(inputs[0], inputs[1], inputs[2]),
        }
    }
}

impl Tail {
    /// The model's own outputs, from the values of the NPU's.
    pub(super) fn apply(&self, outputs: &[Vec<f32>]) -> Vec<Vec<f32>> {
        let mut results: Vec<Vec<f32>> = Vec::new();
        for operation in &self.operations {
            let inputs: Vec<_> = operation.inputs.iter().map(|&index| &results[index][..]).collect();
            results.push(operation.apply(&inputs, outputs));
        }
        self.outputs.iter().map(|&(_, index)| results[index].clone()).collect()
    }
}
