//! Fused groups in the cores' own memories, and as pipelines.

use pecring_compiler::{Dataflow, Drive, Order, PlanOptions, Program, compile};
use pecring_golden::random::{self, Kind, Options};
use pecring_golden::{Builder, Filter};
use pecring_model::{Arithmetic, Shape};
use pecring_spec::Config;
use pecring_spec::isa::{Body, Space};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{ARITHMETICS, chain, check, configs, depth_first, settings};

const KINDS: &[Kind] = {
    use Kind::*;
    &[
        Conv,
        Conv,
        Conv,
        Depthwise,
        Depthwise,
        GroupedConv,
        MaxPool,
        AveragePool,
        Add,
        Mul,
        Table,
        Slice,
        Concat,
    ]
};

fn is_pipeline(program: &Program) -> bool {
    program.description.layers.iter().any(|layer| layer.group > 0)
}

/// Checks random networks on random builds, and counts the programs that are `wanted`.
fn count(
    builds: impl Strategy<Value = Config>,
    options: &PlanOptions,
    wanted: fn(&Program) -> bool,
) -> usize {
    let networks =
        random::strategy(Options { arithmetics: ARITHMETICS, kinds: KINDS, ..Options::new(8, 28) });
    let (cases, mut runner) = ((builds, networks), TestRunner::new(settings()));
    let run = |_: &u32| {
        let (config, case) = cases.new_tree(&mut runner).unwrap().current();
        wanted(&check(&case.graph, &case.inputs, &Config { cores: config.cores.max(2), ..config }, options))
    };
    (0..settings().cases / 2).filter(run).count()
}

#[test]
fn any_network_runs_depth_first_without_a_shared_memory() {
    let is_fused = |program: &Program| program.description.layers.iter().any(|layer| layer.fused.is_some());
    let fused = count(configs(&[0]), &depth_first(Drive::Auto), is_fused);
    assert!(fused >= 10, "only {fused} networks have fused layers");
}

#[test]
fn any_network_may_run_as_a_pipeline() {
    let pipelines = count(
        configs(&[0, 8, 15]),
        &PlanOptions { schedule: Order::Pipeline, ..PlanOptions::default() },
        is_pipeline,
    );
    assert!(pipelines >= 10, "only {pipelines} networks have a pipeline");
}

#[test]
fn strips_keep_a_tall_image_on_chip_in_a_program_that_does_not_grow() {
    let config = Config { local_kib: 2, ..Config::preset("ring256").unwrap() };
    let [short, tall] = [200, 400].map(|rows| {
        let graph = chain(3, rows);
        check(&graph, &random::inputs(&graph, 1), &config, &depth_first(Drive::Auto))
    });
    assert!(
        tall.description
            .layers
            .iter()
            .all(|layer| (layer.dataflow, layer.fused) == (Dataflow::Resident, Some(0)))
    );
    assert_eq!(tall.description.scratch_bytes, 0);
    // A program's length also depends a little on its values, which decide what can be shortened.
    assert!(tall.image.len().abs_diff(short.image.len()) <= 64);
}

#[test]
fn auto_takes_a_pipeline_that_reads_its_weights_once_where_depth_first_reloads_them() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::new(96, 96, 16));
    let output = (0..4).fold(input, |x, _| net.conv(x, 16, Filter::same(1, 1).with_relu()));
    let (graph, config) = (net.finish(&[output]), Config::default());
    let weight_loads = |program: &Program| {
        let loads = program.tracked.iter();
        loads
            .filter(|tracked| matches!(tracked.body, Body::Transfer(load) if load.to == Space::Weights))
            .count()
    };
    let pipeline = check(&graph, &random::inputs(&graph, 1), &config, &PlanOptions::default());
    let groups: Vec<_> = pipeline.description.layers.iter().map(|layer| layer.group).collect();
    assert_eq!((groups, weight_loads(&pipeline)), (vec![0, 1, 2, 3], 4));
    let fused = compile(&graph, &config, &depth_first(Drive::Auto)).unwrap();
    assert!(weight_loads(&fused) > 4 * 10 && pipeline.estimate(None).cycles < fused.estimate(None).cycles);
}
