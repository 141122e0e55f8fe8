//! Cycles of a few fixed networks on `mac256`: the cost model must predict them, and they must not grow.

use std::sync::LazyLock;

use pecring_compiler::{Order, PlanOptions, compile};
use pecring_golden::{Builder, Filter, random};
use pecring_model::{Arithmetic, Graph, Op, Shape, TensorId};
use pecring_sim::axi::Timing;
use pecring_sim::{Features, Simulator};
use pecring_spec::{Config, MemoryKind, MemoryOptions};

/// How far an estimate may be from the RTL's count.
const ESTIMATE_TOLERANCE: f64 = 0.06;
const SLOW_MEMORY_TOLERANCE: f64 = 0.1;
/// A count this far below its ceiling wants a lower one, so that a gain cannot be lost again unseen.
const CEILING_SLACK: f64 = 0.05;

fn network(dims: [usize; 3], layers: fn(&mut Builder, TensorId) -> TensorId) -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::from(dims));
    let output = layers(&mut net, input);
    net.finish(&[output])
}

fn separable(net: &mut Builder, input: TensorId) -> TensorId {
    let mut x = net.conv(input, 8, Filter::same(3, 2).with_relu());
    for (channels, stride) in [(24, 1), (48, 2), (48, 1), (96, 2)] {
        x = net.depthwise(x, 1, Filter::same(3, stride).with_relu());
        x = net.conv(x, channels, Filter::same(1, 1).with_relu());
    }
    let x = net.mean(x);
    net.dense(x, 10, false)
}

fn residual(net: &mut Builder, input: TensorId) -> TensorId {
    let x = net.conv(input, 32, Filter::same(3, 1).with_relu());
    let branch = net.conv(x, 32, Filter::same(3, 1).with_relu());
    let x = net.binary(Op::Add, x, branch);
    let x = net.max_pool(x, Filter::valid(2, 2));
    net.conv(x, 64, Filter::same(5, 2))
}

fn dense(net: &mut Builder, input: TensorId) -> TensorId {
    [16, 200, 96].into_iter().fold(input, |x, outputs| net.dense(x, outputs, true))
}

/// Its wide tensor is larger than the shared memory.
fn bottleneck(net: &mut Builder, input: TensorId) -> TensorId {
    let x = net.conv(input, 96, Filter::same(1, 1).with_relu());
    let x = net.depthwise(x, 1, Filter::same(3, 2).with_relu());
    net.conv(x, 16, Filter::same(1, 1))
}

/// Nearly all its cycles go to loading weights.
fn autoencoder(net: &mut Builder, input: TensorId) -> TensorId {
    [128, 128, 8, 128, 128, 640].into_iter().fold(input, |x, outputs| net.dense(x, outputs, true))
}

/// Each network's name, its schedule, and its ceiling with the default memory.
fn cases() -> [(&'static str, Graph, Order, u64); 6] {
    [
        ("separable", network([48, 48, 3], separable), Order::Auto, 5_560),
        ("separable, depth first", network([48, 48, 3], separable), Order::DepthFirst, 14_390),
        ("residual", network([20, 20, 3], residual), Order::Auto, 14_990),
        ("dense", network([1, 1, 3000], dense), Order::Auto, 2_950),
        ("bottleneck, fused", network([48, 48, 16], bottleneck), Order::Auto, 23_400),
        ("bottleneck, spilled", network([48, 48, 16], bottleneck), Order::Layer, 40_060),
    ]
}

/// The cycles on the RTL, and a complaint if their estimate is off by more than `tolerance`.
fn count(graph: &Graph, schedule: Order, memory: MemoryOptions, tolerance: f64) -> (u64, Option<String>) {
    static SIMULATOR: LazyLock<Simulator> =
        LazyLock::new(|| Simulator::new(&Config::default(), Features::default()).unwrap());
    let program =
        compile(graph, &SIMULATOR.config, &PlanOptions { schedule, memory, ..PlanOptions::default() })
            .unwrap();
    let golden = pecring_golden::run(&program.graph, &random::inputs(graph, 2));
    let cycles =
        SIMULATOR.chip(Timing::Fixed, 1, None).unwrap().run(&program, &golden).unwrap().counts.cycles;
    let estimate = program.estimate(Some(&golden.tensors)).cycles;
    let is_off = (estimate as f64 / cycles as f64 - 1.0).abs() > tolerance;
    (cycles, is_off.then(|| format!("{cycles} cycles, but {estimate} are estimated")))
}

#[test]
fn cycles_are_predicted_and_do_not_grow() {
    let mut faults = Vec::new();
    for (name, graph, schedule, ceiling) in cases() {
        let (cycles, fault) = count(&graph, schedule, MemoryOptions::default(), ESTIMATE_TOLERANCE);
        faults.extend(fault.map(|fault| format!("{name}: {fault}")));
        if cycles > ceiling || (cycles as f64) < ceiling as f64 * (1.0 - CEILING_SLACK) {
            faults.push(format!("{name}: {cycles} cycles, against a ceiling of {ceiling}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn cycles_are_predicted_with_slow_memories() {
    let mut faults = Vec::new();
    for (name, graph, schedule, _) in cases() {
        for kind in [MemoryKind::Dram, MemoryKind::Flash] {
            let (_, fault) = count(&graph, schedule, kind.into(), SLOW_MEMORY_TOLERANCE);
            faults.extend(fault.map(|fault| format!("{name} with {kind:?}: {fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn long_latency_is_hidden() {
    let graph = network([1, 1, 640], autoencoder);
    let [near, far] = [None, Some(200)].map(|memory_latency| {
        let memory = MemoryOptions { memory_latency, ..MemoryOptions::default() };
        count(&graph, Order::Auto, memory, SLOW_MEMORY_TOLERANCE).0
    });
    // The first code, the first data and the last response cannot be hidden.
    assert!(far > near + 3 * 150 && far * 100 <= near * 115, "{near} cycles become {far}");
}
