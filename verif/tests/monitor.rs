//! The host and its monitor: they notice what is wrong, and count what the hardware counts.

use pecring_compiler::{PlanOptions, Program};
use pecring_golden::{Builder, Filter, Trace, random};
use pecring_model::{Arithmetic, Shape};
use pecring_sim::axi::{Access, Timing};
use pecring_sim::{Chip, Fault, Features, Job, Simulator};
use pecring_spec::Config;
use pecring_spec::isa::Space;
use pecring_spec::record::Choice;
use pecring_spec::registers::{Counter, Name};
use pecring_spec::trace::Activity;

fn setup(timing: Timing) -> (Chip, Program, Trace) {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let image = net.input(Shape::new(6, 6, 8));
    let first = net.conv(image, 20, Filter::same(3, 1).with_relu());
    let second = net.conv(first, 32, Filter::same(3, 1).with_relu());
    let scores = net.dense(second, 10, false);
    let (graph, config) = (net.finish(&[scores]), Config::default());
    let program = pecring_compiler::compile(&graph, &config, &PlanOptions::default()).unwrap();
    let golden = pecring_golden::run(&program.graph, &random::inputs(&graph, 1));
    (Simulator::new(&config, Features::default()).unwrap().chip(timing, 1, None).unwrap(), program, golden)
}

#[test]
fn a_mismatch_names_its_layer_and_coordinate() {
    let (mut chip, program, mut golden) = setup(Timing::Fixed);
    let tensor = program.graph.nodes[1].output;
    golden.tensors[tensor.0][program.graph[tensor].shape.offset(4, 2, 17)] ^= 1;
    let Err(Fault::Mismatch(mismatch)) = chip.run(&program, &golden) else { panic!("no mismatch") };
    assert_eq!(
        (mismatch.layer, mismatch.coordinates, mismatch.found ^ mismatch.expected),
        (1, [4, 2, 17], 1)
    );
}

#[test]
fn the_output_buffer_itself_is_checked() {
    let (mut chip, program, golden) = setup(Timing::Fixed);
    let mut job = Job::load(&mut chip, &program, &golden).unwrap();
    job.start().unwrap();
    while !job.chip.interrupt() {
        job.step().unwrap();
    }
    let base = job.base(Space::Output);
    let spoiled = job.chip.memory.storage.buffer(base).iter().map(|byte| !byte).collect();
    job.chip.memory.storage.map(base, spoiled, Access::ReadWrite);
    assert!(job.finish(|_| {}).unwrap_err().to_string().contains("in the output buffer"));
}

#[test]
fn memory_that_the_compiler_did_not_count_is_noticed() {
    let (mut chip, mut program, golden) = setup(Timing::Fixed);
    program.description.peak_activation_bytes = 100;
    assert!(chip.run(&program, &golden).unwrap_err().to_string().contains("but claims 100"));
    program.buffers.clear();
    assert!(chip.run(&program, &golden).unwrap_err().to_string().contains("none of the program's buffers"));
}

#[test]
fn a_hang_is_an_error_that_says_where() {
    let (mut chip, program, golden) = setup(Timing::Fixed);
    let never_started = Job::load(&mut chip, &program, &golden).unwrap();
    let fault = never_started.finish(|_| {}).unwrap_err();
    assert!(matches!(&fault, Fault::Hang { place, .. } if place.starts_with("instruction 0")), "{fault}");
}

#[test]
fn the_hardware_counters_agree_with_the_monitor() {
    let (mut chip, program, golden) = setup(Timing::Fixed);
    let outcome = chip.run(&program, &golden).unwrap();
    let mut counter = |counter| u64::from(chip.read(Name::Count(counter)).unwrap());
    // The monitor also counts the cycles in which the command and the interrupt pass their registers.
    assert!((0..=4).contains(&(outcome.counts.cycles - counter(Counter::Cycles))));
    assert_eq!(counter(Counter::Retired), program.tracked.len() as u64);
    assert_eq!(counter(Counter::ReadBytes), outcome.traffic.read_bytes);
    assert_eq!(counter(Counter::WriteBytes), outcome.traffic.write_bytes);
    for (core, activities) in (0..).zip(&outcome.counts.cores) {
        for &activity in &Activity::ALL[1..] {
            assert_eq!(counter(Counter::Core(core, activity)), activities[activity as usize], "{activity:?}");
        }
    }
}

#[test]
fn every_value_is_compared_and_only_non_zeros_are_multiplied() {
    let (mut chip, program, golden) = setup(Timing::Random);
    let counts = chip.run(&program, &golden).unwrap().counts;
    assert_eq!(counts.compared_values, 36 * 20 + 36 * 32 + 10);
    let products: Vec<_> = counts.layers.iter().map(|layer| layer.products).collect();
    assert_eq!(
        products,
        Vec::from_iter(golden.products.iter().map(|layer| layer.total - layer.zero_activation))
    );
}

#[test]
fn a_seed_replays_exactly() {
    let retired_at = || {
        let (mut chip, program, golden) = setup(Timing::Random);
        chip.run(&program, &golden).unwrap().counts.retired_at
    };
    assert_eq!(retired_at(), retired_at());
}
