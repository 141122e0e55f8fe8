//! Energy: the quick estimate in a run, and the gates' own where `PECRING_LIBERTY` names a library.

mod common;

use common::Folder;
use pecring_sim::{Features, Simulator};
use pecring_spec::{Config, Hardware};
use pecring_synth::power::Conditions;
use pecring_synth::{Liberty, RamModel};
use serde_json::Value;

fn energy(of: &Value) -> f64 {
    of["energy_uj"].as_f64().unwrap()
}

#[test]
fn a_run_gives_the_same_energy_by_layer_and_by_unit() {
    let folder = Folder::new();
    let run = |options: &str| {
        let command =
            format!("run model.tflite --input inputs.npy --backend golden --report r.json {options}");
        folder.check(command.trim(), 0, "Estimated µJ");
        folder.json("r.json")
    };
    let report = run("--clock 100");
    let by_layer: f64 = report["layers"].as_array().unwrap().iter().map(energy).sum();
    let by_unit: f64 =
        report["energy_by_unit_uj"].as_object().unwrap().values().filter_map(Value::as_f64).sum();
    let by_power = report["power_mw"].as_f64().unwrap() * report["milliseconds"].as_f64().unwrap();
    assert!(
        energy(&report) > 0.0
            && [by_layer, by_unit, by_power].iter().all(|sum| (sum / energy(&report) - 1.0).abs() < 1e-9)
    );

    let dear = run("--memory-pj-per-byte 30");
    let external = |report: &Value| report["external_energy_uj"].as_f64().unwrap();
    assert!(energy(&dear) == energy(&report) && (external(&dear) / external(&report) - 3.0).abs() < 1e-9);
    let whole = |report: &Value| energy(report) + external(report);
    assert!(whole(&run("--optimise energy")) < 1.02 * whole(&report));
    assert!(whole(&run("--schedule depth-first")) > whole(&report), "it reloads weights");
}

#[test]
fn power_refuses_what_is_no_library() {
    Folder::new().check("power model.tflite --liberty inputs.npy", 2, "not a Liberty library");
}

#[test]
#[ignore = "it takes minutes, and needs PECRING_LIBERTY"]
fn the_gates_run_an_inference_and_a_wrong_netlist_is_noticed() {
    let library = std::env::var("PECRING_LIBERTY").unwrap();
    let (folder, keys) = (Folder::new(), ["clock_gates=true", "lanes=2", "pecs_per_chain=2", "local_kib=8"]);
    let command = format!(
        "power model.tflite --liberty {library} --report r.json --preset mac16 --set {}",
        keys.join(" --set ")
    );
    folder.check(&command, 0, "The gates' outputs equal the RTL's");
    let report = folder.json("r.json");
    assert!(report["kinds"].as_object().unwrap().values().all(|kind| kind.as_f64() > Some(0.0)));
    assert!(
        report["idle_pj_per_cycle"].as_f64().unwrap() < 0.1 * report["busy_pj_per_cycle"].as_f64().unwrap()
    );

    let config = Hardware { preset: Some("mac16".into()), set: keys.map(String::from).into(), config: None };
    let (config, graph) = (config.resolve().unwrap(), pecring_testbench::example());
    let program = pecring_compiler::compile(&graph, &config, &Default::default()).unwrap();
    let golden = pecring_golden::run(&program.graph, &pecring_golden::random::inputs(&graph, 1));
    let (_, recording) =
        Simulator::new(&config, Features::default()).unwrap().record(&program, &golden, 1).unwrap();
    let other = hdl_gen::chip_design(&Config { axi_prot: 0, ..config });
    let circuit =
        pecring_synth::circuit(&other, &Liberty::read(library.as_ref()).unwrap(), &RamModel::default());
    let refusal =
        pecring::power::measure(&circuit.unwrap(), &recording, &Conditions::default()).err().unwrap();
    assert!(refusal.to_string().contains("differ from the RTL at m_axi_arprot_o"), "{refusal}");
}
