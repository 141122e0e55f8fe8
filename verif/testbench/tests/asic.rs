//! A build with parity, pins to its RAMs, and every AXI key changed.

use std::collections::BTreeSet;

use pecring_compiler::{PlanOptions, compile};
use pecring_sim::axi::Timing;
use pecring_sim::{Features, Job, Simulator, build_of};
use pecring_spec::Config;
use pecring_spec::isa::Space;
use pecring_spec::registers::{Cause, Control, Name};
use pecring_testbench::{Level, data, example, four_state};

fn config() -> Config {
    Config {
        ram_parity: true,
        ram_pins: 32,
        axi_address_bits: 40,
        axi_id_bits: 4,
        axi_id: 9,
        axi_read_cache: 15,
        axi_write_cache: 7,
        axi_prot: 1,
        // These give it a RAM with two ports, and one whose depth is no power of two.
        channel_rows: 128,
        local_kib: 3,
        ..Config::preset("mac16").unwrap()
    }
}

/// Its RAM wrappers store the lowest bit of every slice wrongly while the pins name their shape.
fn with_weak_rams(config: &Config) -> Simulator {
    let design = hdl_gen::design(config, hdl_gen::PREFIX);
    let mut files = design.files();
    for (_, text) in files.iter_mut().filter(|(name, _)| name.starts_with("pecring_ram_1")) {
        let stored = "write_data_i[i*Slice +: Slice]";
        assert!(text.contains(stored));
        *text = text.replace(stored, &format!("{stored} ^ Slice'(ram_pins_i == Depth * 1000 + Width)"));
    }
    let model = build_of(&design.with_files(files), Features { brief: true, ..Features::default() }).load();
    Simulator { config: config.clone(), model: model.unwrap() }
}

#[test]
fn a_wrong_bit_in_any_ram_stops_the_job_and_the_next_is_right() {
    let config = config();
    let program = compile(&example(), &config, &PlanOptions::default()).unwrap();
    let golden = pecring_golden::run(&program.graph, &pecring_golden::random::inputs(&program.graph, 1));
    let simulator = with_weak_rams(&config);
    // The example has no stages, so it never reads their table.
    let rams = hdl_gen::rams(&config).into_iter().filter(|ram| !ram.path.contains("stage"));
    let shapes: BTreeSet<_> = rams.map(|ram| (ram.depth * 1000 + ram.width, ram.ports, ram.path)).collect();
    assert!(shapes.len() >= 3 && shapes.iter().any(|shape| shape.1 == "1R1W"));
    for (seed, (shape, _, path)) in (0..).zip(shapes) {
        let mut chip = simulator.chip(Timing::Random, seed, None).unwrap();
        chip.run(&program, &golden).unwrap();
        chip.sim.set("ram_pins", shape.into());
        Job::load(&mut chip, &program, &golden).unwrap().start().unwrap();
        while !chip.interrupt() {
            chip.step().unwrap_or_else(|fault| panic!("{path}: {fault}"));
        }
        chip.sim.set("ram_pins", 0);
        assert_eq!(chip.status().unwrap().cause, Cause::Parity, "{path}");
        chip.command(Control { acknowledge: true, ..Control::default() }).unwrap();
        chip.run(&program, &golden).unwrap_or_else(|fault| panic!("after {path}: {fault}"));
    }
}

#[test]
fn each_buffer_has_its_own_high_address_bits() {
    let config = config();
    let program = compile(&example(), &config, &PlanOptions::default()).unwrap();
    let golden = pecring_golden::run(&program.graph, &pecring_golden::random::inputs(&program.graph, 1));
    let simulator = with_weak_rams(&config);
    for space in [Space::Program, Space::Input, Space::Output] {
        let mut chip = simulator.chip(Timing::Fixed, 0, None).unwrap();
        let mut job = Job::load(&mut chip, &program, &golden).unwrap();
        let high = job.chip.read(Name::BaseHigh(space)).unwrap();
        job.chip.write(Name::BaseHigh(space), high ^ 0x80).unwrap();
        job.start().unwrap();
        let fault = job.finish(|_| {}).unwrap_err();
        assert!(fault.to_string().contains("above the low 32"), "{space:?}: {fault}");
    }
}

#[test]
fn it_runs_the_plain_builds_program_in_the_same_cycles_and_without_x() {
    let (graph, plain) = (example(), config().plainly_wired());
    let inputs = pecring_golden::random::inputs(&graph, 1);
    let expected = pecring_golden::run(&graph, &inputs).outputs(&graph);
    let data = data(&compile(&graph, &plain, &PlanOptions::default()).unwrap(), &inputs, &expected);
    let cycles = |config| four_state(&hdl_gen::design(&config, "npu"), &data, Level::Rtl).unwrap();
    assert!(cycles(config()).abs_diff(cycles(plain)) < 100, "the pauses of memory differ a little");
}
