//! The C function that runs a whole inference, against the host's steps in Rust.

use std::sync::Arc;

use pecring::bundle::HostSteps;
use pecring_golden::Builder;
use pecring_model::tail::{Action, Operation, Operator, Tail};
use pecring_model::*;
use rand::prelude::*;

use crate::Project;
use crate::common::firmware::Firmware;

const DIMS: [usize; 4] = [1, 3, 4, 5];
const VALUES: usize = 60;
const SAMPLES: usize = 200;

/// The example model's first input and output, as patterns for others.
fn example() -> Model {
    let path = crate::fixture("../../../examples/digits/model.tflite");
    Model::load(&path, &ImportOptions::default()).unwrap()
}

fn inputs(pattern: &Input, rng: &mut StdRng) -> Vec<(Input, Data)> {
    let plain = Input { name: "*/ #error".into(), dims: DIMS.into(), ..pattern.clone() };
    let float = Input {
        element: Element::Float32,
        quantization: Quantization { scale: 0.5, zero_point: -3 },
        ..plain.clone()
    };
    let adjust = |op, reversed, operands: &[f32]| Adjustment {
        op,
        reversed,
        operands: operands.repeat(VALUES / operands.len()),
    };
    let adjustments = vec![
        adjust("Mul", false, &[0.3, -1.7, 2.0]),
        adjust("Add", false, &[0.1]),
        adjust("Sub", true, &[-1.5]),
        adjust("Div", false, &[-0.7, 1.0, 1.1]),
    ];
    let count = SAMPLES * VALUES;
    // Quarters, so that half of them are ties. Some saturate.
    let floats = Data::Float((0..count).map(|_| rng.random_range(-300..300) as f32 / 4.0).collect());
    let bytes: Vec<u8> = (0..count).map(|_| rng.random()).collect();
    let conversion = Some(Table::from_fn(|x| x.wrapping_mul(3)));
    let wide = |element| Input { element, data_type: DataType::Int16, ..plain.clone() };
    vec![
        (float.clone(), floats.clone()),
        (Input { arithmetic: Arithmetic::Onnx, ..float.clone() }, floats.clone()),
        (Input { channels_first: true, adjustments, ..float }, floats.clone()),
        (Input { element: Element::Uint8, conversion, ..plain.clone() }, Data::Uint8(bytes.clone())),
        (Input { quantization: Quantization::new(1.0 / 512.0, 999), ..wide(Element::Float32) }, floats),
        (wide(Element::Int16), Data::Int16((0..count).map(|_| rng.random()).collect())),
        (wide(Element::Uint16), Data::Uint16((0..count).map(|_| rng.random()).collect())),
        (plain, Data::Int8(bytes.into_iter().map(u8::cast_signed).collect())),
    ]
}

fn outputs(pattern: &Output) -> Vec<Output> {
    let layouts = || [Layout::seen_in(&[4, 5, 3], &[2, 0, 1]), Layout::seen_in(&[3, 4, 5], &[0, 2, 1])];
    let softmax = |rule| Step::Softmax { rule, layouts: layouts(), length: 4 };
    let whole = |rule| Step::Softmax {
        rule,
        layouts: [Layout::contiguous(VALUES), Layout::contiguous(VALUES)],
        length: VALUES,
    };
    let argmax = |last| Step::ArgMax { layouts: layouts(), length: 4, last };
    let real = || Step::Lookup(Arc::new(std::array::from_fn(|index| (index as f32 - 100.0) / 8.0)));
    let coarse = || Step::Lookup(Arc::new(std::array::from_fn(|index| (index / 100) as f32)));
    let output = Quantization { scale: 1.0 / 256.0, zero_point: -128 };
    let mut all = vec![
        (Element::Int8, vec![]),
        (Element::Uint8, vec![coarse()]),
        (Element::Float32, vec![real(), softmax(Softmax::Float { beta: 0.7, log: false }), Step::Log]),
        (Element::Float32, vec![real(), softmax(Softmax::Float { beta: 1.0, log: true })]),
        (
            Element::Int8,
            vec![
                real(),
                Step::Quantize(Quantization { scale: 0.25, zero_point: 7 }, DataType::Int8, Arithmetic::Onnx),
            ],
        ),
        (Element::Int32, vec![coarse(), argmax(false)]),
        (Element::Int64, vec![real(), softmax(Softmax::Float { beta: 1.0, log: false }), argmax(true)]),
        (Element::Int32, vec![coarse(), argmax(true)]),
    ];
    for scale in [0.004, 0.06, 0.9] {
        let rules = [false, true].map(|log| Softmax::Tflite { scale, log });
        for rule in rules.into_iter().chain([Softmax::Onnx { scale: scale as f32, output }]) {
            all.extend([(Element::Int8, vec![softmax(rule)]), (Element::Uint8, vec![whole(rule)])]);
        }
    }
    let narrow = all.len();
    let dequantize = || Step::Dequantize(Quantization::new(0.001, -77));
    let quantize = Step::Quantize(Quantization::new(0.0007, 5), DataType::Int16, Arithmetic::Onnx);
    all.extend([(Element::Int16, vec![]), (Element::Float32, vec![dequantize()])]);
    all.extend([(Element::Uint16, vec![dequantize(), quantize]), (Element::Int32, vec![argmax(false)])]);
    for rule in [0.00002, 0.0003, 0.01].map(|scale| Softmax::TfliteWide { scale, in_float32: scale < 0.01 }) {
        all.extend([(Element::Int16, vec![softmax(rule)]), (Element::Int16, vec![whole(rule)])]);
    }
    let output = |(index, (element, steps))| {
        let data_type = if index < narrow { DataType::Int8 } else { DataType::Int16 };
        let dims = if matches!(element, Element::Int32 | Element::Int64) { vec![5, 3] } else { vec![5, 12] };
        let (layout, approximate) =
            (Layout::seen_in(&[dims[1], dims[0]], &[1, 0]), element == Element::Float32);
        Output { element, data_type, steps, dims, layout, approximate, ..pattern.clone() }
    };
    all.into_iter().enumerate().map(output).collect()
}

/// A model with every kind of step, its inputs, and made-up outputs of its graph.
fn every_step() -> (Model, Vec<Array>, Vec<Sample>) {
    let (mut model, mut rng) = (example(), StdRng::seed_from_u64(1));
    let (inputs, data): (Vec<_>, Vec<_>) = inputs(&model.inputs[0], &mut rng).into_iter().unzip();
    (model.inputs, model.outputs) = (inputs, outputs(&model.outputs[0]));
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let mut tensors = Vec::new();
    for input in &model.inputs {
        net.data_type = input.data_type;
        tensors.push((input.data_type, net.input(Shape::new(4, 5, 3))));
    }
    let copy = |output: &Output| {
        let &(data_type, tensor) = tensors.iter().find(|(own, _)| *own == output.data_type).unwrap();
        net.data_type = data_type;
        net.copy(Op::Reshape, &[tensor], Shape::new(1, 1, VALUES))
    };
    let results: Vec<_> = model.outputs.iter().map(copy).collect();
    model.graph = net.finish(&results);
    let arrays = data.into_iter().map(|data| Array::new([&[SAMPLES], &DIMS[1..]].concat(), data)).collect();
    let mut values = |&id| (0..model.graph[id].bytes()).map(|_| rng.random()).collect();
    let results = (0..SAMPLES).map(|_| results.iter().map(&mut values).collect()).collect();
    (model, arrays, results)
}

#[test]
fn every_step_gives_what_run_gives() {
    let (model, arrays, results) = every_step();
    let firmware = Firmware::new(&model, &crate::mac16());
    let outputs = firmware.check(&arrays, &results).unwrap();
    assert_eq!(outputs.len(), model.outputs.len());

    let mut other = model.clone();
    other.inputs[0].arithmetic = Arithmetic::Onnx;
    assert!(
        Firmware { model: &other, ..firmware }.check(&arrays, &results).unwrap_err().contains("input buffer")
    );
}

#[test]
fn an_inference_needs_no_library() {
    let (model, ..) = every_step();
    let (project, program) = (Project::new(), crate::compile(&model.graph));
    let name = "net".parse().unwrap();
    project.write("net", &pecring::bundle::c_model(&program, &model, &name));
    let link = "-ffreestanding -fno-stack-protector -nostdlib -fPIC -shared -Wl,--no-undefined -O2 -Iip/driver \
                ip/driver/pecring.c net/net_program.c net/net_infer.c";
    crate::expect(true, &mut project.command(&format!("cc {link}")));
    crate::expect(
        true,
        &mut project.command("c++ -fsyntax-only -Wall -Werror -Iip/driver -x c++ net/net_infer.h"),
    );
}

#[test]
fn the_steps_are_listed_with_their_constants() {
    let steps = serde_json::to_value(HostSteps::of(&every_step().0)).unwrap();
    let listed = &steps["inputs"][2];
    assert_eq!((&listed["type"], &listed["shape"]), (&"float32".into(), &serde_json::json!(DIMS)));
    assert_eq!(
        listed["steps"][0],
        serde_json::json!({"step": "reorder", "sizes": [20, 3], "strides": [1, 20]})
    );
    assert_eq!(
        listed["steps"][3],
        serde_json::json!({"step": "arithmetic", "op": "sub", "constant_first": true, "operands": [-1.5]})
    );
    assert_eq!(
        listed["steps"][5],
        serde_json::json!({"step": "quantize", "scale": 0.5, "zero_point": -3, "ties_to_even": false, "bits": 8})
    );
}

#[test]
fn tokens_a_tail_and_a_detector_are_done_as_in_rust() {
    for name in ["embed.tflite", "after_arg_max.tflite", "detect.tflite", "detect_by_class.tflite"] {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../compiler/model/tests/models")
            .join(name);
        let (model, mut rng) =
            (Model::load(&path, &ImportOptions::default()).unwrap(), StdRng::seed_from_u64(0));
        let array = |input: &Input| {
            let dims = [&[8], &input.dims[1..]].concat();
            let values = 0..dims.iter().product::<usize>();
            Array::new(
                dims,
                match input.element {
                    Element::Int32 => Data::Int32(values.map(|at| at as i32 % 9).collect()),
                    Element::Uint8 => Data::Uint8(values.map(|at| at as u8).collect()),
                    _ => Data::Int8(values.map(|at| at as i8).collect()),
                },
            )
        };
        let mut values =
            |&id: &TensorId| (0..model.graph[id].shape.elements()).map(|_| rng.random()).collect();
        let results: Vec<Sample> =
            (0..8).map(|_| model.graph.outputs.iter().map(&mut values).collect()).collect();
        let inputs: Vec<_> = model.inputs.iter().map(array).collect();
        Firmware::new(&model, &pecring_spec::Config::default()).check(&inputs, &results).unwrap();
    }
}

#[test]
fn a_token_outside_the_table_is_an_error() {
    let path = crate::fixture("../../../compiler/model/tests/models/embed.tflite");
    let model = Model::load(&path, &ImportOptions::default()).unwrap();
    let (input, firmware) = (&model.inputs[1], Firmware::new(&model, &pecring_spec::Config::default()));
    let table = input.embedding.as_ref().unwrap();
    let tokens = (table.rows.len() / table.width) as i32;
    for (last, is_known) in [(tokens - 1, true), (tokens, false), (-1, false)] {
        let mut values = vec![0; input.dims.iter().product::<usize>() - 1];
        values.push(last);
        let mut fed = vec![0; model.inputs[0].dims.iter().product()];
        fed.extend(values.into_iter().flat_map(i32::to_ne_bytes));
        fed.resize(fed.len() + firmware.description.output_bytes as usize, 0);
        std::fs::write(firmware.folder.path().join("fed"), fed).unwrap();
        let mut command = std::process::Command::new(firmware.folder.path().join("by-gcc"));
        command.stdin(std::fs::File::open(firmware.folder.path().join("fed")).unwrap());
        assert_eq!(crate::expect(is_known, &mut command).contains("check the tokeniser"), !is_known);
    }
}

/// One of each action but a detector's, which has models of its own. Operations 0 and 1 give 8-bit values.
fn every_action() -> Vec<Operation> {
    let operation = |action, inputs: &[usize], values| Operation { action, inputs: inputs.into(), values };
    let each = |action, inputs: &[usize]| operation(action, inputs, VALUES);
    let mut all = vec![
        each(Action::Output(0), &[]),
        each(Action::Output(1), &[]),
        each(Action::Constant((0..VALUES).map(|at| at as f32 * 0.7 - 20.1).collect()), &[]),
        each(Action::Lookup((0..256).map(|at| (at * at) as f32 / 3.0).collect()), &[0]),
        operation(Action::ArgMax { length: 5 }, &[1], 12),
        // Some positions lie past the second size.
        operation(Action::Gather { sizes: vec![5, 4] }, &[0, 4], 18),
        operation(Action::Concat { rows: 6 }, &[0, 4, 5], 90),
        operation(Action::View { layout: Layout::seen_in(&[5, 10], &[1, 0]), offset: 7 }, &[1], 50),
        each(Action::Root, &[3]),
        each(Action::Quantize(Quantization::new(0.8, -3)), &[8]),
    ];
    let operators = [Operator::Plus, Operator::Minus, Operator::Times, Operator::Over, Operator::FloorOver];
    all.extend(operators.map(|operator| each(Action::Arithmetic(operator), &[0, 2])));
    for (combination, headroom, factor) in [
        (Combination::Sum, 20, 1.3e-6),
        (Combination::Difference, 20, 2.1e-6),
        (Combination::SquaredDifference, 7, 1.1e-6),
        (Combination::Product, 0, 0.011),
    ] {
        let (factors, clamp) = ([0.5, 0.31, factor].map(Factor::new), Clamp { min: -100, max: 120 });
        let pair = Pair { combination, headroom, zero_points: [3, -9, -20], factors, clamp };
        all.push(each(Action::Pair(pair), &[0, 1]));
    }
    all
}

#[test]
fn every_action_of_a_tail_gives_what_run_gives() {
    let (mut model, arrays, results) = every_step();
    let plain = Output { layout: Layout::contiguous(VALUES), ..model.outputs[0].clone() };
    (model.outputs[0], model.outputs[1]) = (plain.clone(), plain.clone());
    let operations = every_action();
    let output = |(index, operation): (usize, &Operation)| {
        let (dims, layout) = (vec![operation.values], Layout::contiguous(operation.values));
        (Output { element: Element::Float32, dims, layout, ..plain.clone() }, index)
    };
    let outputs = operations.iter().enumerate().map(output).collect();
    model.tail = Some(Tail { operations, outputs, host_ops: Vec::new() });
    let found = Firmware::new(&model, &crate::mac16()).check(&arrays, &results).unwrap();
    assert_eq!(found.len(), every_action().len());
}

#[test]
fn declared_inputs_give_the_samples_that_the_users_arrays_give() {
    let (model, mut arrays, _) = every_step();
    // Floats for an integer input, and channels at the other end.
    arrays[3] = arrays[0].clone();
    arrays[2].dims = vec![SAMPLES, 4, 5, 3];
    let read = |arrays: Vec<Array>| {
        let (paths, mut arrays) = (vec!["x.npy".into(); arrays.len()], arrays.into_iter());
        model.read_inputs_with(&paths, |_, _| Ok(arrays.next().unwrap())).unwrap().samples
    };
    let declared = model.declared_inputs(&arrays, 3);
    assert!(matches!(declared[3].data, Data::Uint8(_)) && declared[2].dims == [3, 3, 4, 5]);
    assert_eq!(read(declared), read(arrays)[..3]);
    let (random, samples) = model.random_declared_inputs(1, 2);
    assert!(read(random) == samples && samples[0] != samples[1]);
}
