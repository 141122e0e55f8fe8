//! A model's whole inference as one C function: the host's steps before, the job, and the steps after.
//!
//! Steps on single values become one expression, and reordering becomes its index, so that only a step
//! on rows needs memory.

mod tail;

use pecring_compiler::{Description, Port};
use pecring_model::Element;
use pecring_tools::{context, fill};

use super::c_program::{array_rows, string_literal};
use super::host_steps::{HostStep, HostSteps, HostTensor, Operator, Permutation};
use super::{Files, Prefix};

/// `<name>_infer.h` and `<name>_infer.c`, which define `<name>_infer`.
pub fn c_infer(description: &Description, steps: &HostSteps, Prefix(name): &Prefix) -> Files {
    let (mut code, upper) = (Code::default(), name.to_uppercase());
    let (mut parameters, mut counts) = (Vec::new(), String::new());
    let mut declare = |kind: &str, qualifier: &str, index: usize, tensor: &HostTensor| {
        let (parameter, count) = (format!("{kind}_{index}"), tensor.shape.iter().product::<usize>());
        let size = format!("{upper}_{}_VALUES", parameter.to_uppercase());
        // No name may end the comment.
        let title = string_literal(&tensor.name).replace('*', "\\052");
        counts += &format!("/* {title}, of the shape {:?}. */\n#define {size} {count}u\n", tensor.shape);
        parameters.push(format!("{qualifier}{} {parameter}[{size}]", c_type(tensor.element)));
        (Array { name: parameter, element: tensor.element, start: 0 }, count)
    };
    let buffer = |name: &str, port: &Port| Array {
        name: format!("memory->{name}"),
        element: if port.value_bytes == 1 { Element::Int8 } else { Element::Int16 },
        start: port.offset,
    };
    let (mut before, mut after) = (String::new(), String::new());
    for (index, (tensor, port)) in steps.inputs.iter().zip(&description.inputs).enumerate() {
        let (source, count) = declare("input", "const ", index, tensor);
        before += &code.loops(source, count, &tensor.steps, &buffer("input", port));
    }
    let finish = |code: &mut Code, index: usize, destination: &Array| {
        let port = &description.outputs[index];
        code.loops(
            buffer("output", port),
            port.shape.iter().product(),
            &steps.outputs[index].steps,
            destination,
        )
    };
    if let Some(tail) = &steps.tail {
        let (statements, sources) = code.tail(tail, finish);
        after += &statements;
        for (index, (tensor, source)) in tail.outputs.iter().zip(sources).enumerate() {
            let (destination, count) = declare("output", "", index, tensor);
            after += &code.loops(source, count, &tensor.steps, &destination);
        }
    } else {
        for (index, tensor) in steps.outputs.iter().enumerate() {
            after += &finish(&mut code, index, &declare("output", "", index, tensor).0);
        }
    }
    let Code { definitions, members, .. } = code;
    let parameters = parameters.join(",\n    ");
    let has_state = description.state.is_some();
    let job = match has_state {
        true => {
            format!("pecring_step(system, &{name}_program, &memory->stream, memory->input, memory->output)")
        }
        false => {
            format!("pecring_run(system, &{name}_program, memory->input, memory->output, memory->scratch)")
        }
    };
    let values =
        context! { has_state, job, name, upper, counts, parameters, members, definitions, before, after };
    vec![
        (format!("{name}_infer.h"), fill(include_str!("../files/infer.h"), &values)),
        (format!("{name}_infer.c"), fill(include_str!("../files/infer.c"), &values)),
    ]
}

pub(crate) fn c_type(element: Element) -> String {
    if element == Element::Float32 { "float".into() } else { format!("{element}_t") }
}

pub(crate) fn float_literal(value: f32) -> String {
    match value {
        _ if value.is_finite() => format!("{value:e}f"),
        _ if value.is_nan() => "(0.0f / 0.0f)".into(),
        _ => format!("({:.1}f / 0.0f)", value.signum()),
    }
}

/// A loop that runs `statement` for each `i` below `count`.
fn each(count: usize, statement: &str) -> String {
    format!("    for (uint32_t i = 0; i < {count}u; i++) {{\n        {statement}\n    }}\n")
}

/// An array in C, from one of its elements on.
struct Array {
    name: String,
    element: Element,
    start: u32,
}

impl Array {
    /// Where 16-bit values start, if this is one of the accelerator's buffers, which are arrays of bytes.
    fn words(&self) -> Option<String> {
        (self.element == Element::Int16 && self.name.starts_with("memory->")).then(|| self.pointer())
    }

    fn at(&self, index: &str) -> Value {
        if let Some(words) = self.words() {
            return Value::integer(format!("pecring_load16({words}, {index})"));
        }
        let start = if self.start == 0 { String::new() } else { format!("{}u + ", self.start) };
        Value { text: format!("{}[{start}{index}]", self.name), is_float: self.element == Element::Float32 }
    }

    fn store(&self, index: &str, value: &Value) -> String {
        if let Some(words) = self.words() {
            return format!("pecring_store16({words}, {index}, {});", value.as_integer());
        }
        format!("{} = ({}){};", self.at(index).text, c_type(self.element), value.text)
    }
}

/// An expression that needs no further parentheses.
struct Value {
    text: String,
    is_float: bool,
}

impl Value {
    fn integer(text: String) -> Value {
        Value { text, is_float: false }
    }

    fn float(text: String) -> Value {
        Value { text, is_float: true }
    }

    fn as_float(&self) -> String {
        if self.is_float { self.text.clone() } else { format!("(float){}", self.text) }
    }

    fn as_integer(&self) -> String {
        if self.is_float { format!("(int32_t){}", self.text) } else { self.text.clone() }
    }
}

/// The length of a step's rows, unless it works on single values.
fn row_length(step: &HostStep) -> Option<usize> {
    match *step {
        HostStep::Argmax { length, .. }
        | HostStep::FloatSoftmax { length, .. }
        | HostStep::TfliteSoftmax { length, .. }
        | HostStep::TfliteLogSoftmax { length, .. }
        | HostStep::TfliteWideSoftmax { length, .. }
        | HostStep::OnnxSoftmax { length, .. } => Some(length),
        _ => None,
    }
}

fn orders(steps: &[HostStep]) -> impl DoubleEndedIterator<Item = &Permutation> {
    steps.iter().filter_map(|step| if let HostStep::Reorder(order) = step { Some(order) } else { None })
}

/// What the function's loops need.
#[derive(Default)]
struct Code {
    /// Tables and index functions.
    definitions: String,
    /// Of the struct of working memory.
    members: String,
    names: usize,
}

impl Code {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}_{}", self.names)
    }

    fn table(&mut self, stem: &str, element: Element, entries: impl Iterator<Item = String>) -> String {
        let name = self.name(stem);
        let rows = array_rows(entries.map(|entry| entry + ","), 8);
        self.definitions += &format!("static const {} {name}[] = {{\n{rows}}};\n\n", c_type(element));
        name
    }

    fn floats(&mut self, stem: &str, values: &[f32]) -> String {
        self.table(stem, Element::Float32, values.iter().copied().map(float_literal))
    }

    fn integers(&mut self, stem: &str, values: &[i32]) -> String {
        self.table(stem, Element::Int32, values.iter().map(i32::to_string))
    }

    fn member(&mut self, stem: &str, is_float: bool, count: usize) -> Array {
        let (name, element) = (self.name(stem), if is_float { Element::Float32 } else { Element::Int32 });
        self.members += &format!("    {} {name}[{count}];\n", c_type(element));
        Array { name: format!("memory->{name}"), element, start: 0 }
    }

    /// Where the value at `index` was before it was put in this order.
    fn source_index(&mut self, index: String, order: &Permutation) -> String {
        let name = self.name("place");
        let term = |axis| {
            format!("i / {}u % {}u * {}u", order.spacing(axis), order.sizes[axis], order.strides[axis])
        };
        let sum = (0..order.sizes.len()).map(term).collect::<Vec<_>>().join(" + ");
        self.definitions += &format!("static uint32_t {name}(uint32_t i) {{\n    return {sum};\n}}\n\n");
        format!("{name}({index})")
    }

    /// Value `index` of what steps on single values make of `source`.
    fn read(&mut self, source: &Array, steps: &[HostStep], index: &str) -> Value {
        let place = orders(steps).rfold(index.into(), |index, order| self.source_index(index, order));
        steps.iter().fold(source.at(&place), |value, step| self.apply(step, value, index))
    }

    /// Takes value `index` through such steps, and stores it where they put it.
    fn write(&mut self, value: Value, steps: &[HostStep], index: &str, destination: &Array) -> String {
        let place =
            orders(steps).fold(index.into(), |index, order| self.source_index(index, &order.inverse()));
        destination.store(&place, &steps.iter().fold(value, |value, step| self.apply(step, value, index)))
    }

    fn apply(&mut self, step: &HostStep, value: Value, index: &str) -> Value {
        match step {
            HostStep::Reorder(_) => value,
            HostStep::Offset { by } => Value::integer(format!(
                "({} {} {})",
                value.as_integer(),
                if *by < 0 { '-' } else { '+' },
                by.abs()
            )),
            HostStep::Arithmetic { op, constant_first, operands } => {
                let constant = match operands[..] {
                    [only] => float_literal(only),
                    _ => format!("{}[{index} % {}u]", self.floats("operands", operands), operands.len()),
                };
                let (a, b) =
                    if *constant_first { (constant, value.as_float()) } else { (value.as_float(), constant) };
                Value::float(match op {
                    Operator::Add => format!("({a} + {b})"),
                    Operator::Sub => format!("({a} - {b})"),
                    Operator::Mul => format!("pecring_product({a}, {b})"),
                    Operator::Div => format!("({a} / {b})"),
                })
            }
            HostStep::Quantize { scale, zero_point, ties_to_even, bits } => Value::integer(format!(
                "pecring_quantize({} / {}, {zero_point}, {ties_to_even}, INT{bits}_MAX)",
                value.as_float(),
                float_literal(*scale)
            )),
            HostStep::Dequantize(from) => Value::float(format!(
                "pecring_product((float)({} - ({})), {})",
                value.as_integer(),
                from.zero_point,
                float_literal(from.scale)
            )),
            HostStep::Lookup { table } => {
                let is_float = table.iter().any(|&entry| f32::from(entry as i8) != entry);
                let name = if is_float {
                    self.floats("table", table)
                } else {
                    self.table("table", Element::Int8, table.iter().map(|&entry| (entry as i8).to_string()))
                };
                Value { text: format!("{name}[{} + 128]", value.as_integer()), is_float }
            }
            HostStep::Log => Value::float(format!("(float)pecring_log((double){})", value.text)),
            HostStep::Embed { .. }
            | HostStep::Argmax { .. }
            | HostStep::FloatSoftmax { .. }
            | HostStep::TfliteSoftmax { .. }
            | HostStep::TfliteLogSoftmax { .. }
            | HostStep::TfliteWideSoftmax { .. }
            | HostStep::OnnxSoftmax { .. } => unreachable!("a step on rows has a loop of its own"),
        }
    }

    /// The function that does a step on one row, and its further arguments.
    fn row_function(&mut self, step: &HostStep, is_float: bool) -> (&'static str, String) {
        match step {
            HostStep::Argmax { last, .. } => {
                (if is_float { "argmax_float" } else { "argmax_integer" }, last.to_string())
            }
            HostStep::FloatSoftmax { beta, log, .. } => {
                ("softmax_float", format!("{}, {log}", float_literal(*beta)))
            }
            HostStep::TfliteSoftmax { exponentials, .. } => {
                ("softmax_tflite", self.integers("exponentials", exponentials))
            }
            HostStep::TfliteLogSoftmax { exponentials, exponents, .. } => {
                let tables =
                    [self.integers("exponentials", exponentials), self.integers("exponents", exponents)];
                ("log_softmax_tflite", tables.join(", "))
            }
            HostStep::TfliteWideSoftmax { rule, .. } => {
                let tables = [
                    self.integers("exponentials", &rule.exponentials),
                    self.integers("reciprocals", &rule.reciprocals),
                ];
                (
                    "softmax_wide",
                    format!("{}, {}, {}", rule.factor.mantissa, rule.factor.exponent, tables.join(", ")),
                )
            }
            HostStep::OnnxSoftmax { exponentials, steps, zero_point, .. } => {
                let table = self.floats("exponentials", exponentials);
                ("softmax_onnx", format!("{table}, {}, {zero_point}", float_literal(*steps)))
            }
            _ => unreachable!("only a step on rows has a row length"),
        }
    }

    /// Statements that take `count` values from `source` through the steps to `destination`.
    fn loops(&mut self, source: Array, count: usize, steps: &[HostStep], destination: &Array) -> String {
        if let [HostStep::Embed { width, rows }] = steps {
            let (table, tokens) =
                (self.table("embeddings", Element::Int8, rows.iter().map(i8::to_string)), rows.len() / width);
            let check =
                format!("if ((uint64_t){} >= {tokens}u) return PECRING_BAD_TOKEN;", source.at("i").text);
            let row = format!("(uint32_t){}", source.at(&format!("i / {width}u")).text);
            return each(count, &check)
                + &each(
                    count * width,
                    &destination
                        .store("i", &Value::integer(format!("{table}[{row} * {width}u + i % {width}u]"))),
                );
        }
        let Some((split, length)) =
            steps.iter().enumerate().find_map(|(at, step)| Some((at, row_length(step)?)))
        else {
            return each(count, &destination.store("i", &self.read(&source, steps, "i")));
        };
        let (step, later, index) = (&steps[split], &steps[split + 1..], format!("(row * {length}u + i)"));
        let value = self.read(&source, &steps[..split], &index);
        let is_argmax = matches!(step, HostStep::Argmax { .. });
        let is_float = if is_argmax { value.is_float } else { matches!(step, HostStep::FloatSoftmax { .. }) };
        let row = self.member("row", is_float, length);
        let (function, arguments) = self.row_function(step, is_float);
        let call = format!("pecring_{function}({}, {length}u, {arguments})", row.name);

        let (rows, each) = (count / length, format!("for (uint32_t i = 0; i < {length}u; i++)"));
        let (result, index, results) = if is_argmax {
            (Value::integer(call.clone()), "row".into(), rows)
        } else {
            (row.at("i"), index, count)
        };
        let (store, rest) = if later.iter().any(|step| row_length(step).is_some()) {
            let between = self.member("values", result.is_float, results);
            (between.store(&index, &result), self.loops(between, results, later, destination))
        } else {
            (self.write(result, later, &index, destination), String::new())
        };
        let finish = if is_argmax { store } else { format!("{call};\n        {each} {store}") };
        format!(
            "    for (uint32_t row = 0; row < {rows}u; row++) {{\n        {each} {}\n        {finish}\n    }}\n{rest}",
            row.store("i", &value)
        )
    }
}
