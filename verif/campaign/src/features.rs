//! The scenarios that reach every operator, element type, weight format and memory system.

use pecring_compiler::{PlanOptions, Program};
use pecring_golden::random::{Kind, Options};
use pecring_model::{Arithmetic, DataType, Node, Op};
use pecring_spec::isa::{Carrier, Coding, Side, Space};
use pecring_spec::{Config, MemoryKind};

use crate::methods::{Add, Goal, Networks, computes, transfers};

/// Whether a node is of 16-bit values as `is_wide` says, and passes the test.
fn has_node(program: &Program, is_wide: bool, test: impl Fn(&Node) -> bool) -> bool {
    let graph = &program.graph;
    let reads_wide = |node: &Node| graph[node.inputs[0]].data_type == DataType::Int16;
    graph.nodes.iter().any(|node| reads_wide(node) == is_wide && test(node))
}

/// A goal for each pattern of an operator, on 8-bit or on 16-bit inputs.
macro_rules! operators {
    ($bits:literal: $($name:literal => $pattern:pat $(if $guard:expr)?,)+) => {
        [$((concat!($name, " on int", $bits), |program| {
            has_node(program, $bits == 16, |node| matches!(&node.op, $pattern $(if $guard)?))
        }),)+]
    };
}

const WINDOWS: [Goal; 6] = operators! { 8:
    "a convolution" => Op::Conv(conv) if conv.groups == 1,
    "a grouped convolution" => Op::Conv(conv) if conv.groups > 1 && conv.depth() > conv.window.taps(),
    "a depthwise convolution" => Op::Conv(conv) if conv.groups > 1 && conv.depth() == conv.window.taps(),
    "a max pool" => Op::MaxPool(_),
    "an average pool" => Op::AveragePool { .. },
    "a mean" => Op::Mean,
};

const ELEMENT_WISE: [Goal; 8] = operators! { 8:
    "an addition" => Op::Add,
    "a subtraction" => Op::Sub,
    "a multiplication" => Op::Mul,
    "a PReLU" => Op::Prelu,
    "a squared difference" => Op::SquaredDifference,
    "a maximum" => Op::Max,
    "a minimum" => Op::Min,
    "a function table" => Op::Table(_),
};

const MOVEMENTS: [Goal; 7] = operators! { 8:
    "a pad" => Op::Pad { .. },
    "a slice" => Op::Slice { .. },
    "a concatenation" => Op::Concat(_),
    "an interleave" => Op::Interleave(_),
    "a resize" => Op::Resize { .. },
    "a reshape" => Op::Reshape,
    "a transpose" => Op::Transpose(_),
};

const WIDE: [Goal; 13] = operators! { 16:
    "a convolution" => Op::Conv(conv) if conv.groups == 1,
    "a depthwise convolution" => Op::Conv(conv) if conv.groups > 1 && conv.depth() == conv.window.taps(),
    "a max pool" => Op::MaxPool(_),
    "an average pool" => Op::AveragePool { .. },
    "a mean" => Op::Mean,
    "an addition" => Op::Add,
    "a subtraction" => Op::Sub,
    "a multiplication" => Op::Mul,
    "a maximum" => Op::Max,
    "a minimum" => Op::Min,
    "a logistic" => Op::Sigmoid { tanh: false, .. },
    "a tanh" => Op::Sigmoid { tanh: true, .. },
    "a rescale" => Op::Rescale(_),
};

fn moves_matrix(program: &Program, transposed: bool) -> bool {
    transfers(program).any(|transfer| transfer.matrix.present && transfer.matrix.transposed == transposed)
}

/// Only a convolution has runs of bytes, and only an element-wise operator a side operand of bytes.
fn is_fused(program: &Program) -> bool {
    computes(program)
        .any(|compute| compute.run_bytes > 0 && matches!(compute.side, Side::Bytes | Side::Scalar))
}

fn has_softmax(program: &Program, is_onnx: bool) -> bool {
    has_node(program, false, |node| {
        matches!(node.op, Op::Softmax { .. }) && node.arithmetic.is_onnx() == is_onnx
    })
}

/// The goals whose feature the build has.
fn present<const N: usize>(goals: [(bool, Goal); N]) -> Vec<Goal> {
    goals.into_iter().filter(|(has, _)| *has).map(|(_, goal)| goal).collect()
}

pub fn operators(config: &Config, Networks { any, .. }: Networks, add: Add) {
    use Kind::*;
    let (auto, of) = (PlanOptions::default, |kinds| Options { kinds, size: 5, ..any });
    add(true, "windows", auto(), of(&[Conv, GroupedConv, Depthwise, MaxPool, AveragePool, Mean]), &WINDOWS);
    add(
        true,
        "element-wise",
        auto(),
        of(&[Add, Sub, Mul, OtherBinary, OtherBinary, OtherBinary, Table]),
        &ELEMENT_WISE,
    );
    add(
        true,
        "movements",
        auto(),
        of(&[Pad, Slice, Concat, Interleave, Resize, Reshape, Transpose]),
        &MOVEMENTS,
    );
    let fused: Goal = ("an element-wise operator is fused into a convolution", is_fused);
    add(
        config.fused_elementwise,
        "fused-operators",
        auto(),
        Options { steps: 3, ..of(&[Residual]) },
        &[fused],
    );
    add(config.has_int16(), "int16", auto(), Options { steps: 3, ..of(&[Wide]) }, &WIDE);
    add(
        config.matrix_products,
        "matrix-products",
        auto(),
        Options { kinds: &[MatMul, MatMul, Conv, Transpose], ..any },
        &[
            ("a tensor becomes weights", |program| moves_matrix(program, false)),
            ("a transposed tensor becomes weights", |program| moves_matrix(program, true)),
        ],
    );
    // Channel counts follow the lanes, so a narrow build would otherwise meet only shallow sums.
    let is_deep = |program: &Program| {
        let depth = |node: &Node| program.graph[node.inputs[0]].shape.channels;
        has_node(program, false, |node| depth(node) > 128 && matches!(node.op, Op::MatMul { .. }))
    };
    add(
        true,
        "deep-sums",
        auto(),
        Options { lanes: 64, size: 2, steps: 2, ..of(&[MatMul, MatMul, Conv, Dense]) },
        &present([(config.matrix_products, ("a product of tensors sums over 128 terms", is_deep))]),
    );
    let rows = present([
        (true, ("TFLite's softmax", |program| has_softmax(program, false))),
        (config.onnx_rounding, ("ONNX's softmax", |program| has_softmax(program, true))),
        (
            config.onnx_rounding,
            ("a layer normalisation", |program| {
                has_node(program, false, |node| matches!(node.op, Op::LayerNorm { .. }))
            }),
        ),
    ]);
    add(
        config.row_operators,
        "row-operators",
        auto(),
        of(&[Softmax, LayerNorm, LayerNorm, Conv, Slice]),
        &rows,
    );
    add(
        true,
        "state",
        auto(),
        Options { steps: 3, size: 3, ..of(&[State, State, Conv]) },
        &[
            ("a result comes back in the next job", |program| keeps_frames(program, |frames| frames == 1)),
            ("a window slides over the frames of several jobs", |program| {
                keeps_frames(program, |frames| frames > 1)
            }),
        ],
    );
}

fn keeps_frames(program: &Program, test: fn(usize) -> bool) -> bool {
    program.description.state.iter().flat_map(|state| &state.tensors).any(|tensor| test(tensor.frames))
}

fn loads(program: &Program, to: Space, coding: Coding) -> bool {
    transfers(program)
        .any(|load| (load.carrier, load.to, load.format.coding) == (Carrier::WeightLoader, to, coding))
}

fn convolves_in(program: &Program, arithmetic: Arithmetic) -> bool {
    has_node(program, false, |node| matches!(node.op, Op::Conv(_)) && node.arithmetic == arithmetic)
}

fn has_uint8_weights(program: &Program) -> bool {
    let is_wide = |weight: &i16| i8::try_from(*weight).is_err();
    has_node(program, false, |node| matches!(&node.op, Op::Conv(conv) if conv.weights.iter().any(is_wide)))
}

fn has_indices(program: &Program) -> bool {
    computes(program).any(|compute| compute.index_rows > 0)
}

pub fn weights(config: &Config, Networks { any, .. }: Networks, add: Add) {
    let packs = config.packs_weights();
    let goals = present([
        (true, ("a convolution rounds as TFLite does", |program| convolves_in(program, Arithmetic::Tflite))),
        (
            config.onnx_rounding,
            ("a convolution rounds as ONNX does", |program| convolves_in(program, Arithmetic::Onnx)),
        ),
        (true, ("uint8 weights have a zero point", has_uint8_weights)),
        (packs, ("int4 weights are unpacked", |program| loads(program, Space::Weights, Coding::Narrow))),
        (
            packs,
            ("weights of mixed widths are unpacked", |program| {
                loads(program, Space::Weights, Coding::Widths)
            }),
        ),
        (packs, ("masked weights are unpacked", |program| loads(program, Space::Weights, Coding::Masked))),
        (
            config.packs_channels(),
            ("channel constants are narrow", |program| loads(program, Space::Channels, Coding::Narrow)),
        ),
        (config.runs_two_of_four(), ("2:4 weights run", has_indices)),
    ]);
    let networks = Options { kinds: &[Kind::Conv], size: 3, lanes: any.lanes.max(4), ..any };
    add(true, "weight-formats", PlanOptions::default(), networks, &goals);
}

/// Each is planned for its memory, and runs at exactly that memory's speed.
pub fn memories(_: &Config, Networks { any, .. }: Networks, add: Add) {
    let kinds = [
        (MemoryKind::Sram, "auto-steady", "a job runs from SRAM"),
        (MemoryKind::Dram, "dram-steady", "a job runs from DRAM"),
        (MemoryKind::Flash, "flash-steady", "a job's program is in flash"),
    ];
    for (kind, name, goal) in kinds {
        let networks = if kind == MemoryKind::Sram { any } else { Options { steps: 3, size: 5, ..any } };
        add(
            true,
            name,
            PlanOptions { memory: kind.into(), ..PlanOptions::default() },
            networks,
            &[(goal, |_| true)],
        );
    }
}
