//! Random networks on random builds, run by an interpreter of the instruction set against the golden model.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a run longer or different.

mod dataflows;
mod extending;
mod fusing;
mod machine;
mod rewrites;
mod wide;

use std::panic::catch_unwind;

use pecring_compiler::{Drive, Order, PlanOptions, Program, compile};
use pecring_golden::random::{self, Kind, Options};
use pecring_golden::{Builder, Filter, Stream};
use pecring_model::{Arithmetic, Axis, Graph, Op, Sample, Shape};
use pecring_spec::Config;
use pecring_spec::isa::{Body, HEADER_BYTES, Header, NO_WAIT, Opcode, Space};
use pecring_spec::record::Record;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// The interpreter has TFLite's rounding only; the RTL's tests cover ONNX's.
const ARITHMETICS: &[Arithmetic] = &[Arithmetic::Tflite, Arithmetic::TfliteUint8];

fn settings() -> ProptestConfig {
    let given = ProptestConfig::default();
    let rng_seed = if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, max_shrink_iters: 200, ..given }
}

/// Mostly small memories, so that small networks are tiled, staged and spilled.
fn configs(shared_kib: &'static [u32]) -> impl Strategy<Value = Config> {
    let array =
        (select(&[1, 2, 3, 4, 7, 16]), 1..=5_u32, 1..=3_u32, select(&[1, 2, 3, 8, 16, 21, 64]), 1..=4_u32);
    let memories = (select(&[4, 32, 128]), select(&[2, 3, 12]), select(shared_kib), select(&[128, 512]));
    (array, memories, any::<bool>()).prop_map(
        |(array, (bus_bytes, local_kib, shared_kib, weight_rows), uint8_weights)| {
            let (cores, pecs_per_chain, multipliers_per_pec, lanes, requantisers) = array;
            let array = Config {
                cores,
                pecs_per_chain,
                multipliers_per_pec,
                lanes,
                requantisers,
                ..Config::default()
            };
            let channel_rows = array.block_steps().next_power_of_two().max(16);
            Config { bus_bytes, local_kib, shared_kib, weight_rows, channel_rows, uint8_weights, ..array }
                .checked()
                .unwrap()
        },
    )
}

fn check(graph: &Graph, inputs: &Sample, config: &Config, options: &PlanOptions) -> Program {
    let program = compile(graph, config, options).unwrap();
    verify(&program, graph, inputs);
    program
}

fn verify(program: &Program, graph: &Graph, inputs: &Sample) {
    let tensors = pecring_golden::run(&program.graph, inputs).tensors;
    assert_eq!(machine::run(program, &tensors), pecring_golden::run(graph, inputs).outputs(graph));
    let estimate = program.estimate(Some(&tensors));
    assert_eq!(estimate.layers.iter().sum::<u64>(), estimate.cycles);

    // A stream goes once round its ring, and a little further.
    let Some(state) = &program.description.state else { return };
    let (mut scratch, mut streams) =
        (machine::fresh_scratch(program), [&program.graph, graph].map(Stream::new));
    for job in 0..state.positions + 2 {
        let inputs = random::inputs(graph, job as u64);
        let [simplified, imported] = streams.each_mut().map(|stream| stream.step(&inputs));
        let outputs = machine::run_on(program, &simplified.tensors, &mut scratch[state.base_offset(job)..]);
        assert_eq!(outputs, imported.outputs(graph), "job {job}");
    }
}

#[test]
fn a_job_writes_only_the_new_frame_of_a_sliding_window() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let frame = net.input(Shape::new(1, 1, 32));
    let features = net.conv(frame, 32, Filter::same(1, 1));
    let window = net.sliding_window(features, Axis::Height, 20);
    let output = net.depthwise(window, 1, Filter { kernel: [21, 1], ..Filter::valid(1, 1) });
    let graph = net.finish(&[output]);
    let program = check(&graph, &random::inputs(&graph, 1), &Config::default(), &PlanOptions::default());
    let (mut stored, mut computed) = (0, 0);
    for tracked in &program.tracked {
        match tracked.body {
            Body::Transfer(store) if store.to == Space::Scratch => stored += store.rows * store.row_bytes,
            Body::Compute(compute) => computed += compute.rows * compute.columns * compute.blocks,
            _ => {}
        }
    }
    assert_eq!(stored, 2 * 32);
    assert!(computed < 20, "{computed} blocks are computed");
}

fn depth_first(drive: Drive) -> PlanOptions {
    PlanOptions { schedule: Order::DepthFirst, drive, ..PlanOptions::default() }
}

proptest! {
    #![proptest_config(settings())]

    #[test]
    fn any_network_runs_on_any_build(
        config in configs(&[0, 8, 15, 64]).no_shrink(),
        case in random::strategy(Options { arithmetics: ARITHMETICS, int16: false, ..Options::new(12, 24) }),
    ) {
        check(&case.graph, &case.inputs, &config, &PlanOptions::default());
    }

    #[test]
    fn any_network_runs_without_a_shared_memory(
        config in configs(&[0]).no_shrink(),
        case in random::strategy(Options { arithmetics: ARITHMETICS, int16: false, ..Options::new(12, 14) }),
    ) {
        check(&case.graph, &case.inputs, &config, &PlanOptions::default());
    }

    #[test]
    fn any_network_runs_depth_first(
        config in configs(&[8, 15, 64]).no_shrink(),
        drive in select(&[Drive::Data, Drive::Command]),
        case in random::strategy(Options {
            arithmetics: ARITHMETICS,
            kinds: &[Kind::Conv, Kind::Conv, Kind::Depthwise, Kind::GroupedConv, Kind::MaxPool, Kind::AveragePool, Kind::Add, Kind::Mul, Kind::Residual, Kind::Table, Kind::Pad, Kind::Slice, Kind::Concat],
            ..Options::new(8, 28)
        }),
    ) {
        check(&case.graph, &case.inputs, &config, &depth_first(drive));
    }
}

/// Sizes that pass a field's width or the smallest memories.
#[test]
fn extreme_layers_run_on_the_smallest_builds() {
    type Network = fn(&mut Builder, pecring_model::TensorId) -> pecring_model::TensorId;
    fn line(axis: usize, kernel: usize, stride: usize, dilation: usize) -> Filter {
        let on_axis = |value| if axis == 0 { [value, 1] } else { [1, value] };
        Filter {
            kernel: on_axis(kernel),
            stride: on_axis(stride),
            dilation: on_axis(dilation),
            ..Filter::same(1, 1)
        }
    }
    let networks: [([usize; 3], Network); 18] = [
        ([2, 3, 1300], |net, x| net.matmul(x, x, true)),
        ([1, 700, 2], |net, x| net.matmul(x, x, true)),
        ([1, 900, 70], |net, x| {
            let first = net.input(Shape::new(1, 5, 900));
            net.matmul(first, x, false)
        }),
        ([90, 3, 3], |net, x| net.matmul(x, x, false)),
        ([1, 1, 9000], |net, x| net.dense(x, 5, false)),
        ([1, 1, 3], |net, x| net.dense(x, 9000, false)),
        ([40_000, 1, 1], |net, x| net.conv(x, 2, line(0, 3, 1, 1))),
        ([1, 40_000, 1], |net, x| net.conv(x, 2, line(1, 3, 1, 1))),
        ([300, 2, 2], |net, x| net.depthwise(x, 1, line(0, 290, 20, 1))),
        ([2, 300, 2], |net, x| net.depthwise(x, 1, line(1, 290, 20, 1))),
        ([900, 2, 3], |net, x| net.conv(x, 2, line(0, 3, 300, 280))),
        ([2, 5, 300], |net, x| net.conv(x, 2, line(1, 3, 1, 200))),
        ([30, 31, 3], |net, x| net.max_pool(x, Filter::same(29, 7))),
        ([2, 2, 900], |net, x| net.max_pool(x, Filter::same(21, 1))),
        ([600, 2, 2], |net, x| net.max_pool(x, line(0, 500, 260, 1))),
        ([70, 90, 3], |net, x| net.mean(x)),
        ([5, 5, 900], |net, x| net.depthwise(x, 1, Filter::same(3, 1))),
        ([3, 3, 40], |net, x| {
            net.copy(Op::Pad { before: [1, 700, 2], value: 5 }, &[x], Shape::new(5, 1500, 43))
        }),
    ];
    for (index, (dims, network)) in networks.into_iter().enumerate() {
        let mut net = Builder::new(ARITHMETICS[index % 2], 1);
        let input = net.input(dims.into());
        // A layer on each side keeps the one under test on chip where there is room.
        let input = net.binary(Op::Add, input, input);
        let output = network(&mut net, input);
        let output = net.binary(Op::Add, output, output);
        let graph = net.finish(&[output]);
        for (lanes, shared_kib, schedule) in
            [(1, 0, Order::Auto), (64, 0, Order::Auto), (16, 8, Order::DepthFirst), (4, 255, Order::Auto)]
        {
            println!("network {index}, {lanes} lanes, {shared_kib} KiB shared");
            let config = Config {
                cores: 2,
                lanes,
                shared_kib,
                local_kib: 2,
                weight_rows: 128,
                channel_rows: 64,
                ..Config::default()
            };
            check(
                &graph,
                &random::inputs(&graph, 2),
                &config,
                &PlanOptions { schedule, ..PlanOptions::default() },
            );
        }
    }
}

fn chain(layers: usize, rows: usize) -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::new(rows, 8, 4));
    let output = (0..layers).fold(input, |x, _| net.conv(x, 8, Filter::same(3, 1)));
    net.finish(&[output])
}

#[test]
fn more_layers_than_the_tables_have_entries_reuse_them() {
    let graph = chain(150, 12);
    for options in [PlanOptions::default(), depth_first(Drive::Auto)] {
        check(&graph, &random::inputs(&graph, 1), &Config::default(), &options);
    }
}

#[test]
fn a_fused_program_and_its_memory_do_not_grow_with_the_height() {
    let [short, tall] = [64, 640]
        .map(|rows| compile(&chain(3, rows), &Config::default(), &depth_first(Drive::Auto)).unwrap());
    assert_eq!(short.image.len(), tall.image.len());
    assert_eq!(short.description.peak_activation_bytes, tall.description.peak_activation_bytes);
}

#[test]
fn an_element_wise_layer_overwrites_its_input_where_memory_is_short() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::new(20, 20, 1));
    let wide = net.conv(input, 64, Filter::same(1, 1));
    let gains = net.mean(wide);
    let scaled = net.binary(Op::Mul, wide, gains);
    let output = net.mean(scaled);
    let graph = net.finish(&[output]);
    // The shared memory holds one of the two large tensors.
    let config = Config { shared_kib: 32, ..Config::default() };
    let program = check(&graph, &random::inputs(&graph, 1), &config, &PlanOptions::default());
    assert_eq!(program.description.scratch_bytes, 0);
}

#[test]
fn padding_surrounds_a_transposed_column() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let image = net.input(Shape::new(6, 1, 3));
    let column = net.conv(image, 1, Filter::same(1, 1));
    let pixel =
        net.copy(Op::Transpose([Axis::Width, Axis::Channels, Axis::Height]), &[column], Shape::new(1, 1, 6));
    let outputs = [net.max_pool(pixel, Filter::same(3, 1)), net.depthwise(pixel, 1, Filter::same(3, 1))];
    let graph = net.finish(&outputs);
    check(&graph, &random::inputs(&graph, 1), &Config::default(), &PlanOptions::default());
}

fn runs(graph: &Graph, config: &Config) -> Program {
    check(graph, &random::inputs(graph, 1), config, &PlanOptions::default())
}

#[test]
fn uint8_weights_cost_what_int8_weights_do() {
    let size = |arithmetic, uint8_weights| {
        let mut net = Builder::new(arithmetic, 1);
        let image = net.input(Shape::new(6, 6, 32));
        let features = net.conv(image, 64, Filter::same(1, 1));
        let filtered = net.depthwise(features, 1, Filter::same(3, 1));
        let program = runs(&net.finish(&[filtered]), &Config { uint8_weights, ..Config::default() });
        let is_raw = |body| matches!(body, Body::Compute(compute) if compute.raw);
        (program.tracked.iter().any(|tracked| is_raw(tracked.body)), program.image.len())
    };
    let [int8, wide, terms] =
        [(Arithmetic::Tflite, true), (Arithmetic::TfliteUint8, true), (Arithmetic::TfliteUint8, false)]
            .map(|(arithmetic, key)| size(arithmetic, key));
    assert!(!wide.0 && wide.1 < int8.1 * 11 / 10, "{wide:?} against {int8:?}");
    assert!(terms.0 && terms.1 > wide.1, "{terms:?} against {wide:?}");
}

#[test]
fn attention_stays_on_chip_and_needs_its_key() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let tokens = net.input(Shape::new(1, 50, 48));
    let [queries, keys, values] = [(); 3].map(|()| {
        let all = net.conv(tokens, 48, Filter::same(1, 1));
        let split = net.copy(Op::Reshape, &[all], Shape::new(50, 2, 24));
        net.copy(Op::Transpose([Axis::Width, Axis::Height, Axis::Channels]), &[split], Shape::new(2, 50, 24))
    });
    let scores = net.matmul(queries, keys, true);
    let mixed = net.matmul(scores, values, false);
    let graph = net.finish(&[mixed]);
    assert_eq!(runs(&graph, &Config::default()).description.scratch_bytes, 0);
    runs(&graph, &Config::preset("ring256").unwrap());
    let without = Config { matrix_products: false, ..Config::default() };
    let refusal = compile(&graph, &without, &PlanOptions::default()).err().unwrap();
    assert!(refusal.to_string().contains("matrix_products=true"));
}

#[test]
fn long_rows_run_wherever_they_fit_and_else_name_the_key() {
    let builds = [
        Config::default(),
        Config::preset("ring256").unwrap(),
        Config::preset("signoff").unwrap(),
        Config { lanes: 1, requantisers: 1, local_kib: 2, shared_kib: 8, ..Config::default() },
        Config { cores: 2, local_kib: 2, shared_kib: 0, ..Config::default() },
    ];
    for (index, length) in [1, 7, 98, 128, 197, 1024, 4000].into_iter().enumerate() {
        let mut net = Builder::new(Arithmetic::Onnx, index as u64);
        let input = net.input(Shape::new(3, 5, length));
        let normalised = net.layer_norm(input);
        let shares = net.softmax(normalised);
        let output = net.layer_norm(shares);
        let graph = net.finish(&[output]);
        for build in &builds {
            let Err(refusal) = compile(&graph, build, &PlanOptions::default()) else {
                runs(&graph, build);
                continue;
            };
            assert!(length > 1024 || build.local_kib == 2, "{refusal}");
            let refusal = refusal.to_string();
            let (key, kib) = refusal.rsplit_once("--set ").and_then(|(_, set)| set.split_once('=')).unwrap();
            let (mut larger, kib) = (build.clone(), kib.parse().unwrap());
            *if key == "local_kib" { &mut larger.local_kib } else { &mut larger.shared_kib } = kib;
            runs(&graph, &larger);
        }
        let refusal =
            compile(&graph, &Config::preset("mac64").unwrap(), &PlanOptions::default()).err().unwrap();
        assert!(refusal.to_string().contains("row_operators=true"));
    }
}

#[test]
fn large_transposes_are_faster_as_matrix_products() {
    use Axis::*;
    for (dims, order) in [
        ([1, 64, 64], [Height, Channels, Width]),
        ([3, 37, 70], [Height, Channels, Width]),
        ([14, 14, 40], [Channels, Height, Width]),
        ([33, 5, 9], [Channels, Width, Height]),
        ([2, 32, 8], [Height, Channels, Width]),
    ] {
        let mut net = Builder::new(Arithmetic::Tflite, 1);
        let input = net.input(dims.into());
        let sum = net.binary(Op::Add, input, input);
        let moved = net.copy(Op::Transpose(order), &[sum], order.map(|axis| dims[axis]).into());
        let output = net.binary(Op::Add, moved, moved);
        let graph = net.finish(&[output]);
        let cycles = |matrix_products| {
            runs(&graph, &Config { matrix_products, ..Config::default() }).estimate(None).cycles
        };
        let [with, without] = [true, false].map(cycles);
        println!("{dims:?}: {with} cycles, or {without} a byte at a time");
        assert!(with <= without && (with < without || dims[Channels] < 40));
        runs(&graph, &Config::preset("ring256").unwrap());
    }
}

#[test]
fn the_interpreter_sees_a_missing_dependency() {
    let (graph, config) = (chain(2, 4), Config::default());
    let mut program = compile(&graph, &config, &PlanOptions::default()).unwrap();
    let tensors = pecring_golden::run(&program.graph, &random::inputs(&graph, 1)).tensors;
    let mut offset = 0;
    while let header @ Header {
        opcode: Opcode::Begin | Opcode::Layer | Opcode::Transfer | Opcode::Compute | Opcode::ShortCompute,
        ..
    } = Header::decode(&program.image[offset..], 0, &config)
    {
        let careless = Header { overlap: NO_WAIT, ..header }.encode(&config).unwrap();
        program.image[offset..][..HEADER_BYTES as usize].copy_from_slice(&careless);
        offset += header.opcode.bytes(&config) as usize;
    }
    let panic = catch_unwind(|| machine::run(&program, &tensors)).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("may read"));
}

#[test]
fn lanes_that_divide_nothing_cost_few_cycles() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::new(12, 6, 64));
    let output = (0..3).fold(input, |x, _| {
        let x = net.conv(x, 64, Filter::same(1, 1).with_relu());
        net.depthwise(x, 1, Filter::same(3, 1).with_relu())
    });
    let (graph, options) = (net.finish(&[output]), PlanOptions::default());
    let cycles = |lanes| {
        check(&graph, &random::inputs(&graph, 1), &Config { lanes, ..Config::default() }, &options)
            .estimate(None)
            .cycles
    };
    for (fewer, more) in [(16, 17), (32, 48)] {
        assert!(100 * cycles(more) <= 115 * cycles(fewer), "{more} lanes against {fewer}");
    }
}
