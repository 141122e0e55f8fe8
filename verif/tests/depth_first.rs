//! Fused groups on the RTL: the controller's order, both drives, and the corners of rolling buffers.

use std::sync::LazyLock;

use pecring_compiler::{Drive, Order, PlanOptions, Program, compile};
use pecring_golden::random::{self, Kind, Options};
use pecring_golden::{Builder, Filter};
use pecring_model::{Arithmetic, Graph, Op, Shape, TensorId};
use pecring_sim::axi::Timing;
use pecring_sim::{Cycle, Fault, Features, Job, Outcome, Simulator};
use pecring_spec::Config;
use pecring_spec::isa::{Body, HEADER_BYTES, Header, Opcode, SetStage};
use pecring_spec::record::Record;

static SIMULATOR: LazyLock<Simulator> =
    LazyLock::new(|| Simulator::new(&Config::default(), Features::default()).unwrap());

fn fused(graph: &Graph, drive: Drive, part_rows: u8) -> Program {
    let options = PlanOptions {
        schedule: Order::DepthFirst,
        drive,
        part_rows: Some(part_rows),
        ..PlanOptions::default()
    };
    compile(graph, &Config::default(), &options).unwrap()
}

/// The monitor compares every value that a core writes with the golden model.
fn run(program: &Program, timing: Timing, watch: impl FnMut(&Cycle)) -> Result<Outcome, Fault> {
    let golden = pecring_golden::run(&program.graph, &random::inputs(&program.graph, 1));
    let mut chip = SIMULATOR.chip(timing, 1, None).unwrap();
    let mut job = Job::load(&mut chip, program, &golden)?;
    job.start()?;
    job.finish(watch)
}

type Layers = fn(&mut Builder, TensorId) -> TensorId;

/// `layers` between two convolutions, on an image so tall that fusing them all takes the least memory.
fn network(rows: usize, layers: Layers) -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::new(rows, 6, 3));
    let wide = net.conv(input, 20, Filter::same(3, 1).with_relu());
    let result = layers(&mut net, wide);
    let output = net.conv(result, 5, Filter::same(1, 1));
    net.finish(&[output])
}

/// The branch ends in a pool, so that the addition is a stage of its own.
fn residual(net: &mut Builder, x: TensorId) -> TensorId {
    let branch = net.depthwise(x, 1, Filter::same(5, 1));
    let branch = net.max_pool(branch, Filter::same(2, 1));
    net.binary(Op::Add, x, branch)
}

#[test]
fn the_second_layer_starts_before_the_first_goes_on() {
    let program = fused(&network(30, |net, x| net.conv(x, 20, Filter::same(1, 1))), Drive::Command, 1);
    let mut chosen = Vec::new();
    let outcome =
        run(&program, Timing::Fixed, |cycle| chosen.extend(cycle.hub.part.then_some(cycle.hub.stage)))
            .unwrap();
    // The load, three layers and the store. The first window needs two rows, as its top one is padding.
    assert_eq!(chosen[..11], [0, 0, 1, 2, 3, 4, 0, 1, 2, 3, 4]);
    assert_eq!(chosen.len(), 5 * 30);
    let retired = |part| {
        let times = program.tracked.iter().zip(&outcome.counts.retired_at);
        times
            .filter(move |(tracked, _)| tracked.part == Some(part) && tracked.results.is_some())
            .map(|(_, &time)| time)
    };
    assert!(retired((2, 0)).max().unwrap() < retired((1, 1)).min().unwrap());
}

#[test]
fn only_data_driven_messages_carry_the_bytes() {
    let graph = network(30, |_, x| x);
    let sent = |drive| {
        let (program, mut bytes) = (fused(&graph, drive, 1), 0);
        run(&program, Timing::Fixed, |cycle| bytes += cycle.hub.sent_bytes).unwrap();
        let reads_shared = |body: Body| matches!(body, Body::Compute(compute) if compute.source_shared);
        assert_eq!(program.tracked.iter().any(|tracked| reads_shared(tracked.body)), drive == Drive::Command);
        // The controller's mover also stores the output.
        bytes - program.description.output_bytes
    };
    assert_eq!(sent(Drive::Command), 0);
    // Each part gets its window: three rows of the input, then one of the wide tensor.
    assert_eq!(sent(Drive::Data), 30 * (3 * 6 * 3 + 6 * 20));
}

#[test]
fn rolling_buffers_survive_their_corners() {
    let networks: [(&str, Layers); 9] = [
        ("stride 2", |net, x| net.conv(x, 20, Filter::same(3, 2))),
        ("a stride above the kernel", |net, x| net.conv(x, 20, Filter::valid(2, 3))),
        ("dilation", |net, x| net.conv(x, 20, Filter { dilation: [3, 1], ..Filter::same(3, 1) })),
        ("depthwise, stride 2", |net, x| net.depthwise(x, 1, Filter::same(3, 2))),
        ("max pool", |net, x| net.max_pool(x, Filter::same(3, 2))),
        ("average pool", |net, x| net.average_pool(x, Filter::valid(2, 2), false)),
        ("residual", residual),
        ("reversed operands, in the convolution's stage", |net, x| {
            let branch = net.conv(x, 20, Filter::same(3, 1));
            net.binary(Op::Sub, branch, x)
        }),
        ("a strided shortcut", |net, x| {
            let [branch, shortcut] = [3, 2].map(|kernel| net.max_pool(x, Filter::same(kernel, 2)));
            net.binary(Op::Add, shortcut, branch)
        }),
    ];
    for (name, layers) in networks {
        // 61 rows leave every part size a short last part, and every window wraps in its buffer.
        let graph = network(61, layers);
        for (drive, part_rows) in [(Drive::Command, 1), (Drive::Command, 4), (Drive::Data, 3)] {
            let program = fused(&graph, drive, part_rows);
            let plans = &program.description.layers;
            // An operator that joins a convolution has no cycles, and only one of their tensors is stored.
            let stages =
                || plans.iter().zip(&program.graph.nodes).filter(|(plan, _)| plan.estimated_cycles > 0);
            assert!(
                stages().all(|(plan, _)| (plan.fused, plan.drive) == (Some(0), Some(drive))),
                "{name}: {plans:?}"
            );
            let outcome = run(&program, Timing::Random, |_| ())
                .unwrap_or_else(|fault| panic!("{name}, {drive}: {fault}"));
            let values: usize = stages().map(|(_, node)| program.graph[node.output].shape.elements()).sum();
            assert_eq!(outcome.counts.compared_values, values as u64, "{name}: a row is computed twice");
            assert!(outcome.counts.touched_bytes <= program.description.peak_activation_bytes);
        }
    }
}

#[test]
fn fused_outputs_equal_unfused_ones() {
    use Kind::*;
    let kinds = &[Conv, Conv, Depthwise, GroupedConv, MaxPool, AveragePool, Add, Sub, Mul, Table];
    let mut groups = 0;
    for seed in 0..24 {
        let graph = random::graph(seed, &Options { kinds, ..Options::new(6, 20) });
        let program = fused(&graph, [Drive::Command, Drive::Data][seed as usize % 2], 1 + seed as u8 % 3);
        groups += usize::from(program.description.layers.iter().any(|layer| layer.fused.is_some()));
        let options = PlanOptions { schedule: Order::Layer, ..PlanOptions::default() };
        let unfused = compile(&graph, &Config::default(), &options).unwrap();
        let outputs = |program| {
            run(program, Timing::Random, |_| ())
                .unwrap_or_else(|fault| panic!("seed {seed}: {fault}"))
                .outputs
        };
        assert_eq!(outputs(&program), outputs(&unfused), "seed {seed}");
    }
    assert!(groups >= 8, "only {groups} networks were fused");
}

#[test]
fn an_assertion_catches_a_row_overwritten_before_its_last_use() {
    let (config, mut program) = (Config::default(), fused(&network(30, residual), Drive::Command, 1));
    // The shortcut's buffer runs ahead of the addition. Say that it has no room for that.
    let mut offset = 0;
    while let opcode @ (Opcode::Begin | Opcode::Layer | Opcode::Stage | Opcode::Nop) =
        Header::decode(&program.image[offset..], 0, &config).opcode
    {
        if opcode == Opcode::Stage {
            let body = &mut program.image[offset + HEADER_BYTES as usize..];
            let mut set = SetStage::decode(body, 0, &config);
            set.stage.first.slack = 0;
            let bytes = set.encode(&config).unwrap();
            body[..bytes.len()].copy_from_slice(&bytes);
        }
        offset += opcode.bytes(&config) as usize;
    }
    let fault = run(&program, Timing::Fixed, |_| ()).map(|_| ()).unwrap_err().to_string();
    assert!(fault.contains("rows_are_not_overwritten"), "{fault}");
}
