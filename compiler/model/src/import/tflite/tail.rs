//! The operators after an argmax, and a detector's post-processing. They become the host's [`Tail`].

use super::schema::type_name;
use super::{Call, Tensor, tables};
use crate::import::{Lowered, Lowering, Signal, Value, resolve_axis};
use crate::layout::Layout;
use crate::limits::{self, product};
use crate::tail::{Action, Operation, Operator, Tail};
use crate::{Detection, Element, Op, Output, Pair};
use std::collections::HashMap;

pub const DETECTOR: &str = "CUSTOM:TFLite_Detection_PostProcess";

/// What the host can run after an argmax.
pub const OPERATORS: &[&str] = &[
    "ADD",
    "ARG_MAX",
    "CAST",
    "CONCATENATION",
    "DEQUANTIZE",
    "DIV",
    "EXPAND_DIMS",
    "FLOOR_DIV",
    "GATHER_ND",
    "MUL",
    "PACK",
    "QUANTIZE",
    "RESHAPE",
    "SQRT",
    "SQUEEZE",
    "SUB",
    "UNPACK",
    DETECTOR,
];

const NO_INT16: &str = "it follows an argmax or ends a detector, and the host does not run it on int16";

/// The largest integer below which floats hold every one.
const EXACT: f32 = (1 << f32::MANTISSA_DIGITS) as f32;

/// An array that the host has.
#[derive(Clone)]
struct Held {
    operation: usize,
    dims: Vec<usize>,
    /// The largest magnitude, if it holds 32-bit or 64-bit integers.
    bound: f32,
}

#[derive(Default)]
pub struct Builder {
    tail: Tail,
    /// By the file's tensors.
    held: HashMap<usize, Held>,
    computed: usize,
}

fn element(tensor: &Tensor) -> Lowered<Element> {
    match tensor.type_name {
        "int32" => Ok(Element::Int32),
        "int64" => Ok(Element::Int64),
        "int16" => Err(NO_INT16.into()),
        _ => Ok(tensor.element()?),
    }
}

fn lookup(function: impl Fn(i8) -> f32) -> Action {
    Action::Lookup((i8::MIN..=i8::MAX).map(function).collect())
}

impl Builder {
    fn add(&mut self, action: Action, inputs: &[&Held], dims: Vec<usize>) -> Lowered<Held> {
        let values = product(&dims);
        ensure!(values > 0, "its result is empty");
        if !matches!(action, Action::Output(_)) {
            self.computed = self.computed.saturating_add(values);
            limits::TAIL_VALUES.check(self.computed)?;
        }
        let bound = inputs.iter().map(|held| held.bound).fold(0.0, f32::max);
        self.tail.operations.push(Operation {
            action,
            inputs: inputs.iter().map(|held| held.operation).collect(),
            values,
        });
        Ok(Held { operation: self.tail.operations.len() - 1, dims, bound })
    }

    /// Brings a tensor to the host, if it is not there yet. The NPU does all that it can before.
    fn fetch(
        &mut self,
        net: &mut Lowering,
        index: usize,
        value: impl FnOnce() -> Lowered<Value>,
    ) -> Lowered<Held> {
        if let Some(held) = self.held.get(&index) {
            return Ok(held.clone());
        }
        let held = match value()? {
            Value::Signal(signal) => {
                ensure!(signal.type_name() != "int16", "{NO_INT16}");
                let (dims, source) = (signal.view.dims.clone(), Action::Output(net.outputs.len()));
                let signal: Signal =
                    if signal.is_host_only() { signal } else { signal.moved(signal.view.clone()) };
                net.output(signal, false)?;
                Held { bound: EXACT, ..self.add(source, &[], dims)? }
            }
            Value::Constant(constant) => {
                let values = match constant.element() {
                    Ok(_) => constant.stored().into_iter().map(f32::from).collect(),
                    Err(_) => constant.unscaled()?.to_floats(),
                };
                let bound = values.iter().fold(0.0, |bound: f32, value| bound.max(value.abs()));
                Held { bound, ..self.add(Action::Constant(values), &[], constant.dims().to_vec())? }
            }
        };
        self.held.insert(index, held.clone());
        Ok(held)
    }

    fn input(&mut self, call: &mut Call, position: usize) -> Lowered<Held> {
        let (index, value) = (call.index(position)?, call.value(position));
        self.fetch(call.net, index, || value)
    }

    /// An input's reals, whether or not it is quantised.
    fn reals(&mut self, call: &mut Call, position: usize) -> Lowered<Held> {
        let (input, tensor) = (self.input(call, position)?, call.declared(position)?);
        if tensor.type_name == "float32" {
            return Ok(input);
        }
        element(tensor)?;
        let from = tensor.encoding()?.quantization;
        self.add(lookup(|x| from.dequantize(x)), &[&input], input.dims.clone())
    }

    fn view(&mut self, input: &Held, layout: Layout, offset: usize, dims: Vec<usize>) -> Lowered<Held> {
        match product(&dims) == product(&input.dims) && layout.is_contiguous() {
            true => Ok(Held { dims, ..input.clone() }),
            false => self.add(Action::View { layout, offset }, &[input], dims),
        }
    }

    /// Lowers an operator, and gives the shape of its first result.
    pub fn lower(&mut self, call: &mut Call) -> Lowered<Vec<usize>> {
        let name = OPERATORS.iter().find(|&&name| name == call.operator.name);
        call.name = name.ok_or("it follows an argmax, and the host does not run it")?;
        let results = match call.name {
            DETECTOR => self.detect(call)?,
            "UNPACK" => self.unpack(call)?,
            "CONCATENATION" | "PACK" => vec![self.concat(call)?],
            "ADD" | "SUB" | "MUL" | "DIV" | "FLOOR_DIV" => vec![self.binary(call)?],
            _ => vec![self.unary(call)?],
        };
        call.check_all_used(results.len())?;
        for (held, &index) in results.iter().zip(&call.operator.outputs) {
            let tensor = &call.file.tensors[index];
            let fits = call.name == DETECTOR || product(&tensor.dims.clone()?) == product(&held.dims);
            ensure!(fits, "its result does not have the shape that the file says");
            let is_exact =
                held.bound <= EXACT || !matches!(element(tensor)?, Element::Int32 | Element::Int64);
            ensure!(is_exact, "its integers can exceed 2^24");
            self.held.insert(index, held.clone());
        }
        let op = call.name.trim_start_matches("CUSTOM:");
        self.tail.host_ops.extend((!self.tail.host_ops.contains(&op)).then_some(op));
        Ok(results[0].dims.clone())
    }

    fn unary(&mut self, call: &mut Call) -> Lowered<Held> {
        let (input, from, to) = (self.input(call, 0)?, call.declared(0)?, call.result()?);
        let (dims, types) = (input.dims.clone(), [element(from)?, element(to)?]);
        match (call.name, types) {
            ("ARG_MAX", _) => {
                ensure!(
                    type_name(call.options.int("output_type")?) == to.type_name,
                    "its output_type is not its result's"
                );
                let axis = resolve_axis(call.integer(1, "axis")?, dims.len())?;
                let others: Vec<_> = (0..dims.len()).filter(|&other| other != axis).collect();
                let rows = self.view(
                    &input,
                    Layout::seen_in(&dims, &[&others[..], &[axis]].concat()),
                    0,
                    dims.clone(),
                )?;
                let result = self.add(
                    Action::ArgMax { length: dims[axis] },
                    &[&rows],
                    others.iter().map(|&at| dims[at]).collect(),
                )?;
                Ok(Held { bound: dims[axis] as f32, ..result })
            }
            (
                "CAST",
                [Element::Int32 | Element::Int64, Element::Int32 | Element::Int64 | Element::Float32],
            ) => {
                call.options.ignore(&["in_data_type", "out_data_type"]);
                Ok(input)
            }
            ("DEQUANTIZE", [_, Element::Float32]) => self.reals(call, 0),
            ("QUANTIZE", [Element::Float32, _]) => {
                self.add(Action::Quantize(to.encoding()?.quantization), &[&input], dims)
            }
            ("QUANTIZE", _) => {
                let table =
                    tables::requantization(from.encoding()?.quantization, to.encoding()?.quantization);
                self.add(lookup(|x| table.get(x).into()), &[&input], dims)
            }
            ("SQRT", [Element::Float32, Element::Float32]) => self.add(Action::Root, &[&input], dims),
            ("GATHER_ND", _) => {
                call.require_copy(0)?;
                let positions = self.input(call, 1)?;
                let (&depth, outer) = positions.dims.split_last().ok_or("its indices have no axis")?;
                let (sizes, inner) =
                    dims.split_at_checked(depth).filter(|_| depth > 0).ok_or("it indexes too many axes")?;
                let result = self.add(
                    Action::Gather { sizes: sizes.to_vec() },
                    &[&input, &positions],
                    [outer, inner].concat(),
                )?;
                Ok(Held { bound: input.bound, ..result })
            }
            ("RESHAPE" | "SQUEEZE" | "EXPAND_DIMS", [a, b]) if a == b => {
                // The file's own shape of the result serves for each of these.
                call.options.ignore(&["new_shape", "squeeze_dims"]);
                call.has_input(1).then(|| call.integers(1, "shape")).transpose()?;
                ensure!(
                    product(&to.dims.clone()?) == product(&dims),
                    "its result does not have as many values"
                );
                Ok(Held { dims: to.dims.clone()?, ..input })
            }
            (_, [a, b]) => Err(format!("the host does not run it from {a} to {b}").into()),
        }
    }

    fn binary(&mut self, call: &mut Call) -> Lowered<Held> {
        call.options.ignore(&["pot_scale_int16"]);
        let (operands, dims, to) = (
            [self.input(call, 0)?, self.input(call, 1)?],
            call.result()?.dims.clone()?,
            element(call.result()?)?,
        );
        let mut spread = Vec::new();
        for (position, operand) in operands.iter().enumerate() {
            let sizes = operand.dims.iter().rev().zip(dims.iter().rev());
            let fits = operand.dims.len() <= dims.len()
                && sizes.into_iter().all(|(own, size)| [1, *size].contains(own));
            ensure!(fits && element(call.declared(position)?)? == to, "its operands do not suit its result");
            spread.push(self.view(operand, Layout::broadcast(&operand.dims, &dims), 0, dims.clone())?);
        }
        let [a, b] = operands.map(|operand| operand.bound);
        let (op, operator, bound) = match call.name {
            "ADD" => (Some(Op::Add), Operator::Plus, a + b),
            "SUB" => (Some(Op::Sub), Operator::Minus, a + b),
            "MUL" => (Some(Op::Mul), Operator::Times, a * b),
            "DIV" if to == Element::Float32 => (None, Operator::Over, a),
            "FLOOR_DIV" => (None, Operator::FloorOver, a),
            _ => return Err("the host divides only floats".into()),
        };
        let action = match to {
            Element::Int8 | Element::Uint8 => {
                let from =
                    [call.declared(0)?.encoding()?.quantization, call.declared(1)?.encoding()?.quantization];
                let (to, clamp) = call.target()?;
                Action::Pair(Pair::new(&op.ok_or("the host does not divide 8-bit values")?, from, to, clamp))
            }
            _ => Action::Arithmetic(operator),
        };
        Ok(Held { bound, ..self.add(action, &[&spread[0], &spread[1]], dims)? })
    }

    fn concat(&mut self, call: &mut Call) -> Lowered<Held> {
        let (count, dims) = (call.operator.inputs.len(), call.result()?.dims.clone()?);
        if call.name == "PACK" {
            call.require_count("values_count", count)?;
        }
        let axis = resolve_axis(call.options.int("axis")?, dims.len())?;
        let parts =
            (0..count).map(|position| call.require_copy(position).and_then(|()| self.input(call, position)));
        let parts = parts.collect::<Lowered<Vec<_>>>()?;
        let fits = parts.iter().all(|part| part.dims.get(..axis) == Some(&dims[..axis]));
        ensure!(
            fits && parts.iter().map(|part| product(&part.dims)).sum::<usize>() == product(&dims),
            "its parts do not join"
        );
        self.add(Action::Concat { rows: product(&dims[..axis]) }, &parts.iter().collect::<Vec<_>>(), dims)
    }

    fn unpack(&mut self, call: &mut Call) -> Lowered<Vec<Held>> {
        call.require_copy(0)?;
        let input = self.input(call, 0)?;
        let axis = resolve_axis(call.options.int("axis")?, input.dims.len())?;
        let (before, after) = (&input.dims[..axis], &input.dims[axis + 1..]);
        call.require_count("num", input.dims[axis])?;
        let part = |at: usize| {
            self.view(
                &input,
                Layout::without(&input.dims, axis),
                at * product(after),
                [before, after].concat(),
            )
        };
        (0..input.dims[axis]).map(part).collect()
    }

    fn detect(&mut self, call: &mut Call) -> Lowered<Vec<Held>> {
        let [encodings, scores, anchors] = [self.reals(call, 0)?, self.reals(call, 1)?, self.reals(call, 2)?];
        let (&[1, boxes, (4..)], &[1, scored, columns], &[anchored, 4]) =
            (&encodings.dims[..], &scores.dims[..], &anchors.dims[..])
        else {
            return Err("it needs boxes, scores and anchors for one image".into());
        };
        let detection = detection(call.operator.custom_options, boxes)?;
        let fits = [scored, anchored] == [boxes; 2] && [columns, columns - 1].contains(&detection.classes);
        ensure!(fits && detection.classes > 0, "its boxes, scores, anchors and classes do not agree");
        let (most, dims) = (detection.most, vec![detection.values()]);
        let all = self.add(Action::Detect(detection), &[&encodings, &scores, &anchors], dims)?;
        let parts = [
            (0, vec![1, most, 4]),
            (4 * most, vec![1, most]),
            (5 * most, vec![1, most]),
            (6 * most, vec![1]),
        ];
        parts
            .into_iter()
            .map(|(offset, dims)| self.view(&all, Layout::contiguous(product(&dims)), offset, dims))
            .collect()
    }

    /// Declares an output of the model.
    pub fn output(
        &mut self,
        net: &mut Lowering,
        index: usize,
        tensor: &Tensor,
        value: Lowered<Value>,
    ) -> Lowered<()> {
        let held = self.fetch(net, index, || value)?;
        let mut output = Output::plain(tensor.name.clone(), element(tensor)?, held.dims);
        // Boxes go through `exp`, and so may what the NPU's own outputs give.
        output.approximate = output.element == Element::Float32;
        self.tail.outputs.push((output, held.operation));
        Ok(())
    }

    pub fn finish(self) -> Tail {
        self.tail
    }
}

/// Reads a detector's options, which are a flexbuffer's map.
fn detection(options: &[u8], boxes: usize) -> Lowered<Detection> {
    const DEFAULT_MOST_OF_A_CLASS: f64 = 100.0;
    let corrupt = |_| "its options are corrupt";
    let map = flexbuffers::Reader::get_root(options).and_then(|root| root.get_map()).map_err(corrupt)?;
    limits::LIST.check(map.len())?;
    let number = |value: flexbuffers::Reader<&[u8]>| value.get_bool().map_or(value.as_f64(), f64::from);
    let mut unread: HashMap<_, _> = map.iter_keys().zip(map.iter_values().map(number)).collect();
    // The converter notes these, and the kernel does not read them.
    unread.retain(|key, _| !key.starts_with('_'));
    let mut take = |key: &str, default: Option<f64>| {
        unread.remove(key).or(default).ok_or(format!("it lacks the option {key}"))
    };
    ensure!(take("max_classes_per_detection", None)? == 1.0, "its max_classes_per_detection must be 1");
    let most_of_a_class = take("detections_per_class", Some(DEFAULT_MOST_OF_A_CLASS))? as usize;
    let detection = Detection {
        boxes,
        classes: take("num_classes", None)? as usize,
        most: take("max_detections", None)? as usize,
        most_of_a_class: (take("use_regular_nms", Some(0.0))? != 0.0).then_some(most_of_a_class),
        least_score: take("nms_score_threshold", None)? as f32,
        most_overlap: take("nms_iou_threshold", None)? as f32,
        scales: [
            take("y_scale", None)?,
            take("x_scale", None)?,
            take("h_scale", None)?,
            take("w_scale", None)?,
        ]
        .map(|scale| scale as f32),
    };
    limits::DETECTIONS.check(detection.most)?;
    unread
        .keys()
        .min()
        .map_or(Ok(detection), |key| Err(format!("its option {key:?} is not supported").into()))
}
