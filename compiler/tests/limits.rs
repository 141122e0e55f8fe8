//! What the compiler refuses, and that large networks compile at all.

use pecring_compiler::{CompileError, Drive, Order, PlanOptions, Transport, compile};
use pecring_model::*;
use pecring_spec::Config;

/// Each operator reads the one before, and makes the given shape.
fn chain(input: [usize; 3], ops: impl IntoIterator<Item = (Op, [usize; 3])>) -> Graph {
    let tensor = |dims: [usize; 3]| Tensor::new(String::new(), dims.into(), Quantization::new(1.0, 0));
    let (mut tensors, mut nodes) = (vec![tensor(input)], Vec::new());
    for (index, (op, dims)) in ops.into_iter().enumerate() {
        let (name, source_op) = (format!("layer{index}"), op.name().to_owned());
        nodes.push(Node {
            name,
            source_op,
            op,
            arithmetic: Arithmetic::Tflite,
            inputs: vec![TensorId(index)],
            output: TensorId(index + 1),
            clamp: Clamp::NONE,
        });
        tensors.push(tensor(dims));
    }
    let outputs = vec![TensorId(nodes.len())];
    Graph { tensors, nodes, inputs: vec![TensorId(0)], outputs, ..Graph::default() }
}

fn pool(size: usize) -> Op {
    Op::MaxPool(Window { kernel: [size; 2], padding: [size / 2; 2], ..Window::POINT })
}

fn refusal(graph: &Graph, config: &Config, options: &PlanOptions) -> CompileError {
    compile(graph, config, options).map(|_| ()).unwrap_err()
}

#[test]
fn a_choice_that_needs_a_shared_memory_names_its_flag() {
    let (graph, config) = (chain([4, 4, 1], [(pool(3), [4, 4, 1])]), Config::preset("mac16").unwrap());
    let choices = [
        ("--schedule depth-first", PlanOptions { schedule: Order::DepthFirst, ..PlanOptions::default() }),
        ("--drive", PlanOptions { drive: Drive::Data, ..PlanOptions::default() }),
        ("--transport shared", PlanOptions { transport: Transport::Shared, ..PlanOptions::default() }),
    ];
    for (flag, options) in choices {
        let message = refusal(&graph, &config, &options).to_string();
        assert!(message.starts_with(flag) && message.contains("--set shared_kib"), "{message}");
    }
}

#[test]
fn a_layer_of_too_many_pieces_is_refused() {
    let graph = chain([1, 1, 1], [(pool(9001), [1, 1, 1])]);
    let message = refusal(&graph, &Config::default(), &PlanOptions::default()).to_string();
    assert!(message.starts_with("layer \"layer0\" (MaxPool): it would run as"), "{message}");
}

#[test]
fn a_program_of_too_many_instructions_is_refused_before_it_is_written() {
    let dims = [1000, 1000, 64];
    let config = Config { cores: 1, lanes: 1, shared_kib: 0, local_kib: 2, ..Config::default() };
    let message = refusal(&chain(dims, [(pool(11), dims)]), &config, &PlanOptions::default()).to_string();
    assert!(message.contains("limit of 4194304 instructions"), "{message}");
}

#[test]
fn as_many_layers_as_a_model_may_have_compile_in_little_memory() {
    let (dims, layers) = ([8, 4, 16], limits::OPERATORS.most as usize);
    let graph = chain(dims, vec![(pool(3), dims); layers]);
    let program = compile(&graph, &Config::default(), &PlanOptions::default()).unwrap();
    assert_eq!(program.description.layers.len(), layers);
    assert!(program.description.peak_activation_bytes <= 8 * 512);
}
