//! The operations after an argmax or a detector, as loops over one array of floats.

use std::ops::Range;

use pecring_model::tail::{Action, Operation, Operator};
use pecring_model::{Detection, Element, Pair};

use super::super::host_steps::{HostStep, HostTail, Permutation};
use super::{Array, Code, Value, each, float_literal};

/// Where each operation's values start. Room is used again once its last reader has run.
fn places(tail: &HostTail) -> Vec<Range<usize>> {
    let mut last_read: Vec<_> = (0..tail.operations.len()).collect();
    for (index, operation) in tail.operations.iter().enumerate() {
        operation.inputs.iter().for_each(|&input| last_read[input] = index);
    }
    tail.sources.iter().for_each(|&source| last_read[source] = usize::MAX);
    let mut places: Vec<Range<usize>> = Vec::new();
    for (index, operation) in tail.operations.iter().enumerate() {
        let mut live: Vec<_> = (0..index)
            .filter(|&earlier| last_read[earlier] >= index)
            .map(|earlier| &places[earlier])
            .collect();
        live.sort_by_key(|place| place.start);
        let start = live
            .iter()
            .fold(0, |start, place| if start + operation.values <= place.start { start } else { place.end });
        places.push(start..start + operation.values);
    }
    places
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Array {
    pub(super) fn pointer(&self) -> String {
        format!("{} + {}u", self.name, self.start)
    }
}

impl Code {
    /// The statements, and the array that each of the model's outputs starts from. `finish` gives the statements that
    /// take one of the accelerator's outputs to an array.
    pub(super) fn tail(
        &mut self,
        tail: &HostTail,
        finish: impl Fn(&mut Code, usize, &Array) -> String,
    ) -> (String, Vec<Array>) {
        let places = places(tail);
        let all = self.member("tail", true, places.iter().map(|place| place.end).max().unwrap_or(1));
        let array = |index: usize| Array {
            name: all.name.clone(),
            element: Element::Float32,
            start: places[index].start as u32,
        };
        let mut statements = String::new();
        for (index, operation) in tail.operations.iter().enumerate() {
            let inputs: Vec<_> =
                operation.inputs.iter().map(|&input| (array(input), places[input].len())).collect();
            statements += &match operation.action {
                Action::Output(output) => finish(self, output, &array(index)),
                _ => self.operation(operation, &inputs, &array(index)),
            };
        }
        (statements, tail.sources.iter().map(|&source| array(source)).collect())
    }

    /// Each of the `inputs` comes with its number of values.
    fn operation(&mut self, operation: &Operation, inputs: &[(Array, usize)], result: &Array) -> String {
        let input = |which: usize| inputs[which].0.at("i");
        let value = match &operation.action {
            Action::Output(_) => unreachable!("an output has steps of its own"),
            Action::Concat { rows } => return concat(*rows, inputs, result, operation.values),
            Action::Detect(detection) => return self.detect(detection, inputs, result),
            Action::Constant(values) => Value::float(format!("{}[i]", self.floats("constant", values))),
            Action::View { layout, offset } => {
                let place =
                    Permutation::of(layout).map_or("i".into(), |order| self.source_index("i".into(), &order));
                inputs[0].0.at(&format!("{offset}u + {place}"))
            }
            Action::Gather { sizes } => {
                let (run, depth) = (inputs[0].1 / sizes.iter().product::<usize>(), sizes.len());
                let start = sizes.iter().enumerate().fold("0u".into(), |start: String, (axis, size)| {
                    let position = inputs[1].0.at(&format!("i / {run}u * {depth}u + {axis}u")).text;
                    format!("({start} * {size}u + pecring_position((int64_t){position}, {size}u))")
                });
                inputs[0].0.at(&format!("{start} * {run}u + i % {run}u"))
            }
            Action::ArgMax { length } => Value::integer(format!(
                "pecring_argmax_float({} + i * {length}u, {length}u, false)",
                inputs[0].0.pointer()
            )),
            Action::Arithmetic(operator) => {
                let [a, b] = [0, 1].map(|which| input(which).text);
                Value::float(match operator {
                    Operator::Plus => format!("({a} + {b})"),
                    Operator::Minus => format!("({a} - {b})"),
                    Operator::Times => format!("pecring_product({a}, {b})"),
                    Operator::Over => format!("({a} / {b})"),
                    Operator::FloorOver => format!("pecring_floor((double){a} / (double){b})"),
                })
            }
            Action::Root => Value::float(format!("pecring_root({})", input(0).text)),
            Action::Lookup(table) => self.apply(&HostStep::Lookup { table: table.clone() }, input(0), "i"),
            Action::Quantize(to) => {
                let step = HostStep::Quantize {
                    scale: to.scale,
                    zero_point: to.zero_point,
                    ties_to_even: false,
                    bits: 8,
                };
                self.apply(&step, input(0), "i")
            }
            Action::Pair(pair) => Value::integer(format!(
                "pecring_combine(&{}, {}, {})",
                self.pair(pair),
                input(0).as_integer(),
                input(1).as_integer()
            )),
        };
        each(operation.values, &result.store("i", &value))
    }

    fn pair(&mut self, Pair { combination, headroom, zero_points, factors, clamp }: &Pair) -> String {
        let (name, combination) = (self.name("pair"), format!("{combination:?}").to_uppercase());
        let factors =
            list(factors.iter().map(|factor| format!("{{{}, {}}}", factor.mantissa, factor.exponent)));
        self.definitions += &format!(
            "static const struct pecring_pair {name} = {{\n    PECRING_{combination}, {headroom}, {{{}}}, {{{factors}}}, {}, {}}};\n\n",
            list(zero_points),
            clamp.min,
            clamp.max
        );
        name
    }

    fn detect(&mut self, detection: &Detection, inputs: &[(Array, usize)], result: &Array) -> String {
        let Detection { boxes, classes, most, most_of_a_class, least_score, most_overlap, scales } =
            *detection;
        let counts = [
            boxes,
            inputs[0].1 / boxes,
            inputs[1].1 / boxes,
            classes,
            most,
            most_of_a_class.map_or(0, |own| own.min(most)),
        ];
        let name = self.name("detection");
        self.definitions += &format!(
            "static const struct pecring_detection {name} = {{\n    {}, {}, {}, {{{}}}}};\n\n",
            list(counts),
            most_of_a_class.is_some(),
            list([least_score, most_overlap].map(float_literal)),
            list(scales.map(float_literal))
        );
        let (corners, left) = (self.member("corners", true, 4 * boxes), self.member("classes", false, boxes));
        let arrays =
            list(inputs.iter().map(|(array, _)| array).chain([&corners, &left, result]).map(Array::pointer));
        format!("    pecring_detect(&{name}, {arrays});\n")
    }
}

fn concat(rows: usize, inputs: &[(Array, usize)], result: &Array, values: usize) -> String {
    let (mut statements, mut column) = (String::new(), 0);
    for (input, count) in inputs {
        let (own, whole) = (count / rows, values / rows);
        statements += &each(
            *count,
            &result.store(&format!("i / {own}u * {whole}u + {column}u + i % {own}u"), &input.at("i")),
        );
        column += own;
    }
    statements
}
