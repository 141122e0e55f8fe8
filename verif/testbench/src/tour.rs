//! The jobs that come with a bundle: the example, and small networks that between them reach every unit.

use pecring_compiler::{CompileError, Dataflow, Drive, Order, PlanOptions, Transport, compile};
use pecring_golden::random::{self, Kind, Options};
use pecring_model::{Arithmetic, Graph};
use pecring_spec::Config;

use crate::networks::{element_wise, rows, spread, tall, weight_formats, wide};

/// The most rows and columns of a random network's input. Icarus runs a few thousand cycles a second.
const SIZE: usize = 4;
/// Seeds that are tried for each kind of layer.
const SEEDS: u64 = 6;
/// The share of zeros in the inputs.
const ZEROS: f64 = 0.15;

type Files = Vec<(String, String)>;

fn job(graph: &Graph, config: &Config, plan: &PlanOptions) -> Result<(Files, u64), CompileError> {
    let (program, inputs) = (compile(graph, config, plan)?, random::sparse_inputs(graph, 0, ZEROS));
    let expected = pecring_golden::run(graph, &inputs).outputs(graph);
    Ok((crate::data(&program, &inputs, &expected), program.estimate(None).cycles))
}

/// A network for each kind of layer that the build can run, with the arithmetics in turn.
fn every_kind(config: &Config) -> Vec<Files> {
    let plan = PlanOptions { schedule: Order::Layer, ..PlanOptions::default() };
    let of_kind = |index: usize| {
        let options = Options { steps: 1, kinds: &Kind::ALL[index..=index], ..Options::new(4, SIZE) };
        let draw = |seed: u64| {
            let arithmetic = (index + seed as usize) % Arithmetic::ALL.len();
            let options = Options { arithmetics: &Arithmetic::ALL[arithmetic..=arithmetic], ..options };
            job(&random::graph(index as u64 * SEEDS + seed, &options), config, &plan).ok()
        };
        (0..SEEDS).filter_map(draw).find(|(_, cycles)| *cycles < 2000).map(|(files, _)| files)
    };
    (0..Kind::ALL.len()).filter_map(of_kind).collect()
}

/// The tour's own networks, of which a build may refuse some.
fn every_unit(config: &Config) -> Vec<Files> {
    let of_arithmetics =
        [element_wise, rows, wide].map(|network| [Arithmetic::Tflite, Arithmetic::Onnx].map(network));
    let graphs = of_arithmetics.into_iter().flatten().chain([weight_formats(config)]);
    graphs.filter_map(|graph| Some(job(&graph, config, &PlanOptions::default()).ok()?.0)).collect()
}

/// A job for each way to share a layer or to fuse layers that the build has.
fn every_plan(config: &Config) -> Vec<Files> {
    use Dataflow::*;
    let by = |dataflow, transport| PlanOptions {
        dataflow,
        transport,
        schedule: Order::Layer,
        ..PlanOptions::default()
    };
    let fused = |drive| PlanOptions {
        schedule: Order::DepthFirst,
        drive,
        part_rows: Some(2),
        ..PlanOptions::default()
    };
    let on_ring =
        [Broadcast, DataRelay, WeightRelay, PsumExchange].map(|dataflow| by(dataflow, Transport::Ring));
    let shared =
        on_ring.into_iter().chain([by(PsumExchange, Transport::Shared)]).filter(|_| config.cores > 1);
    let fused = [Drive::Command, Drive::Data].map(fused).into_iter().filter(|_| config.has_shared());
    let jobs = shared.map(|plan| (spread(config), plan)).chain(fused.map(|plan| (tall(), plan)));
    jobs.filter_map(|(graph, plan)| Some(job(&graph, config, &plan).ok()?.0)).collect()
}

/// Programs that must stop, which the testbench knows by their having no instruction that retires.
fn illegal(config: &Config) -> Vec<Files> {
    let job = |(_, image): (String, Vec<u8>)| {
        let sizes = format!("{:08x} {:x} 0 0 0 0 0\n", config.fingerprint(), image.len());
        vec![("job.hex".into(), sizes), ("program.hex".into(), crate::hex(&image))]
    };
    pecring_sim::illegal::programs(config).into_iter().map(job).collect()
}

/// The files of the bundle's own example, with its `tour.hex`.
pub fn bundled_data(config: &Config) -> Result<Files, CompileError> {
    let (mut files, _) = job(&crate::example_with_ties(config), config, &PlanOptions::default())?;
    let mut tour = String::new();
    for job in [every_unit(config), every_kind(config), every_plan(config), illegal(config)].concat() {
        tour.extend(job.into_iter().map(|(_, text)| text).chain(["ffffffff 00\n".into()]));
    }
    files.push(("tour.hex".into(), tour));
    Ok(files)
}
