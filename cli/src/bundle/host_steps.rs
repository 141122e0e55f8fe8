//! The host's steps as plain lists with their constants, for `program.json` and for firmware.

use pecring_model::tail::Operation;
use pecring_model::{
    Adjustment, Arithmetic, DataType, Element, Input, Layout, Model, Output, Quantization, SoftmaxRule, Step,
    WideSoftmax,
};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct HostSteps {
    /// From each of the model's inputs to its place in the input buffer.
    pub inputs: Vec<HostTensor>,
    /// From its place in the output buffer to each of the model's outputs.
    pub outputs: Vec<HostTensor>,
    /// Where there is one, `outputs` only feed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tail: Option<HostTail>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HostTail {
    pub operations: Vec<Operation>,
    /// The model's own outputs.
    pub outputs: Vec<HostTensor>,
    /// The operation that each of those starts from.
    pub sources: Vec<usize>,
}

/// An input or output as the model declares it.
#[derive(Clone, Debug, Serialize)]
pub struct HostTensor {
    pub name: String,
    #[serde(rename = "type", serialize_with = "as_text")]
    pub element: Element,
    pub shape: Vec<usize>,
    pub steps: Vec<HostStep>,
}

fn as_text<S: serde::Serializer>(element: &Element, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(element)
}

/// Makes one flat list of values from another. A row is a run of `length` values.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum HostStep {
    Reorder(Permutation),
    Offset {
        by: i32,
    },
    /// The operands repeat along the list.
    Arithmetic {
        op: Operator,
        constant_first: bool,
        operands: Vec<f32>,
    },
    Quantize {
        scale: f32,
        zero_point: i16,
        ties_to_even: bool,
        /// Of the result.
        bits: usize,
    },
    Dequantize(Quantization),
    /// Replaces `x` by entry `x + 128`.
    Lookup {
        table: Vec<f32>,
    },
    /// Replaces each token by its row of `width` values.
    Embed {
        width: usize,
        rows: Vec<i8>,
    },
    Log,
    Argmax {
        length: usize,
        last: bool,
    },
    FloatSoftmax {
        length: usize,
        beta: f32,
        log: bool,
    },
    TfliteSoftmax {
        length: usize,
        exponentials: Vec<i32>,
    },
    TfliteLogSoftmax {
        length: usize,
        exponentials: Vec<i32>,
        exponents: Vec<i32>,
    },
    TfliteWideSoftmax {
        length: usize,
        #[serde(flatten)]
        rule: WideSoftmax,
    },
    OnnxSoftmax {
        length: usize,
        exponentials: Vec<f32>,
        steps: f32,
        zero_point: i16,
    },
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
}

/// The new list is the old one read as an array with these sizes and strides, last axis fastest.
#[derive(Clone, Debug, Serialize)]
pub struct Permutation {
    pub sizes: Vec<usize>,
    pub strides: Vec<usize>,
}

impl Permutation {
    pub fn of(layout: &Layout) -> Option<Permutation> {
        let (sizes, strides) = layout.factors().iter().map(|factor| (factor.size, factor.stride)).unzip();
        (!layout.is_contiguous()).then_some(Permutation { sizes, strides })
    }

    /// How far apart an axis's values are in the new list.
    pub fn spacing(&self, axis: usize) -> usize {
        self.sizes[axis + 1..].iter().product()
    }

    pub fn inverse(&self) -> Permutation {
        let mut axes: Vec<_> = (0..self.sizes.len()).collect();
        axes.sort_by_key(|&axis| std::cmp::Reverse(self.strides[axis]));
        let (sizes, strides) = axes.into_iter().map(|axis| (self.sizes[axis], self.spacing(axis))).unzip();
        Permutation { sizes, strides }
    }
}

impl HostSteps {
    pub fn of(model: &Model) -> HostSteps {
        HostSteps {
            inputs: model.inputs.iter().map(before).collect(),
            outputs: model.outputs.iter().map(|output| after(output, model.tail.is_none())).collect(),
            tail: model.tail.as_ref().map(|tail| HostTail {
                operations: tail.operations.clone(),
                outputs: tail.outputs.iter().map(|(output, _)| after(output, true)).collect(),
                sources: tail.outputs.iter().map(|&(_, source)| source).collect(),
            }),
        }
    }
}

fn before(input: &Input) -> HostTensor {
    let mut steps = Vec::from_iter(Permutation::of(&input.layout()).map(HostStep::Reorder));
    match input.element {
        Element::Float32 => {
            steps.extend(input.adjustments.iter().map(arithmetic));
            steps.push(quantize(input.quantization, input.data_type, input.arithmetic));
        }
        Element::Uint8 | Element::Uint16 => {
            steps.push(HostStep::Offset { by: -input.element.offset() as i32 })
        }
        Element::Int8 | Element::Int16 | Element::Int32 | Element::Int64 => {}
    }
    steps.extend(
        input
            .embedding
            .as_ref()
            .map(|table| HostStep::Embed { width: table.width, rows: table.rows.to_vec() }),
    );
    if let Some(table) = &input.conversion {
        steps.push(HostStep::Lookup { table: (i8::MIN..=i8::MAX).map(|x| table.get(x).into()).collect() });
    }
    HostTensor { name: input.name.clone(), element: input.element, shape: input.dims.clone(), steps }
}

/// A tail takes uint8 values in the graph's range, so only what is `for_user` gets its own.
fn after(output: &Output, for_user: bool) -> HostTensor {
    let mut steps = Vec::new();
    for step in &output.steps {
        match step {
            Step::Lookup(table) => steps.push(HostStep::Lookup { table: table.to_vec() }),
            Step::Softmax { rule, layouts, length } => {
                let orders = || layouts.iter().filter_map(Permutation::of);
                steps.extend(orders().map(HostStep::Reorder));
                steps.push(softmax(rule.for_rows_of(*length), *length));
                steps.extend(orders().rev().map(|order| HostStep::Reorder(order.inverse())));
            }
            Step::ArgMax { layouts, length, last } => {
                steps.extend(layouts.iter().filter_map(Permutation::of).map(HostStep::Reorder));
                steps.push(HostStep::Argmax { length: *length, last: *last });
            }
            Step::Log => steps.push(HostStep::Log),
            &Step::Quantize(to, data_type, arithmetic) => steps.push(quantize(to, data_type, arithmetic)),
            &Step::Dequantize(from) => steps.push(HostStep::Dequantize(from)),
        }
    }
    steps.extend(Permutation::of(&output.layout).map(HostStep::Reorder));
    let by = output.element.offset() as i32;
    steps.extend((for_user && by != 0).then_some(HostStep::Offset { by }));
    HostTensor { name: output.name.clone(), element: output.element, shape: output.dims.clone(), steps }
}

fn quantize(
    Quantization { scale, zero_point }: Quantization,
    to: DataType,
    arithmetic: Arithmetic,
) -> HostStep {
    HostStep::Quantize { scale, zero_point, ties_to_even: arithmetic.is_onnx(), bits: 8 * to.bytes() }
}

fn arithmetic(Adjustment { op, reversed, operands }: &Adjustment) -> HostStep {
    let op = match *op {
        "Add" => Operator::Add,
        "Sub" => Operator::Sub,
        "Mul" => Operator::Mul,
        "Div" => Operator::Div,
        other => unreachable!("{other} adjusts no input"),
    };
    let repeats = |&period: &usize| {
        operands.len().is_multiple_of(period) && operands[period..] == operands[..operands.len() - period]
    };
    let period = (1..operands.len()).find(repeats).unwrap_or(operands.len());
    HostStep::Arithmetic { op, constant_first: *reversed, operands: operands[..period].to_vec() }
}

fn softmax(rule: SoftmaxRule, length: usize) -> HostStep {
    match rule {
        SoftmaxRule::Float { beta, log } => HostStep::FloatSoftmax { length, beta, log },
        SoftmaxRule::Tflite { exponentials, log: false, .. } => {
            HostStep::TfliteSoftmax { length, exponentials }
        }
        SoftmaxRule::Tflite { exponentials, exponents, log: true } => {
            HostStep::TfliteLogSoftmax { length, exponentials, exponents }
        }
        SoftmaxRule::TfliteWide(rule) => HostStep::TfliteWideSoftmax { length, rule },
        SoftmaxRule::Onnx { exponentials, steps, zero_point } => {
            HostStep::OnnxSoftmax { length, exponentials, steps, zero_point }
        }
    }
}
