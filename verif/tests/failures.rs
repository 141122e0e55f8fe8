//! Hardware that explains its failures.

use pecring_compiler::{PlanOptions, Program, compile};
use pecring_golden::Trace;
use pecring_sim::axi::Timing;
use pecring_sim::failures::CHECKS;
use pecring_sim::{Fault, Features, Job, Simulator};
use pecring_spec::Config;
use pecring_verilator::Build;

fn setting(preset: &str) -> (Simulator, Program, Trace) {
    let (config, graph) = (Config::preset(preset).unwrap(), pecring_testbench::example());
    let program = compile(&graph, &config, &PlanOptions::default()).unwrap();
    let golden = pecring_golden::run(&program.graph, &pecring_golden::random::inputs(&graph, 1));
    (Simulator::new(&config, Features::default()).unwrap(), program, golden)
}

fn check(preset: &str, seeds: u64) {
    let (simulator, program, golden) = setting(preset);
    let mut failures = Vec::new();
    for check in CHECKS {
        let mut runs = (0..seeds).map(|seed| (seed, check.run(&simulator, &program, &golden, seed)));
        let first =
            runs.find_map(|(seed, result)| Some(format!("{}, seed {seed}: {}", check.name, result.err()?)));
        failures.extend(first);
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn mac16() {
    check("mac16", 4);
}

#[test]
fn mac256() {
    check("mac256", 2);
}

#[test]
fn a_run_gives_the_diagnosis_in_words() {
    let (simulator, program, golden) = setting("mac16");
    let mut chip = simulator.chip(Timing::Fixed, 0, None).unwrap();
    let mut job = Job::load(&mut chip, &program, &golden).unwrap();
    job.chip.memory.silent = true;
    job.start().unwrap();
    let text = job.finish(|_| {}).unwrap_err().to_string();
    for words in ["check that memory answers", "the controller's fetch", "The bus has not drained"] {
        assert!(text.contains(words), "{words:?} is not in: {text}");
    }
}

#[test]
fn every_check_fails_on_hardware_that_gives_the_wrong_cause() {
    let (simulator, program, golden) = setting("mac16");
    let design = hdl_gen::design(&simulator.config, hdl_gen::PREFIX);
    let design = design.reassigned("job", "status_o.cause", |cause| cause.any().mux(!cause, 0));
    let model = Build::new(&design.top_name(), design.files()).load().unwrap();
    let broken = Simulator { model, ..simulator };
    for check in CHECKS {
        assert!(
            matches!(check.run(&broken, &program, &golden, 0), Err(Fault::Misreported(_))),
            "{}",
            check.name
        );
    }
}
