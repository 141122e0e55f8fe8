//! `pecring run` and `pecring compile` as a user meets them, on the example model.

mod common;

use std::fs;

use common::{Folder, check};
use pecring_model::Data;

const RUN: &str = "run model.tflite --input inputs.npy";

#[test]
fn the_example_passes_on_the_rtl_and_reports_every_figure() {
    let folder = Folder::new();
    folder.check(&format!("{RUN} --expect expected.npy --output y.npy --report r.json"), 0, "PASS");
    let (report, expected) = (folder.json("r.json"), folder.array("expected.npy"));
    assert_eq!(folder.array("y.npy"), expected);

    let cycles = report["cycles"].as_array().unwrap();
    assert_eq!(cycles.len(), expected.dims[0]);
    assert_eq!((&report["multipliers"], &report["bus_bytes"]), (&256.into(), &32.into()));
    for key in
        ["sram_bytes", "peak_activation_bytes", "external_read_bytes", "external_write_bytes", "sim_seconds"]
    {
        assert!(report[key].as_f64().unwrap() > 0.0, "{key}");
    }
    assert!(
        report["ring_bytes"].is_u64() && report["handover_bytes"].is_u64() && report["host_ops"].is_array()
    );
    let layers = report["layers"].as_array().unwrap();
    for key in ["name", "op", "dataflow", "transport", "group", "drive", "cycles", "macs", "skipped_macs"] {
        assert!(layers.iter().all(|layer| layer.get(key).is_some()), "{key}");
    }
    let total = |key: &str| layers.iter().map(|layer| layer[key].as_u64().unwrap()).sum::<u64>();
    let mean = cycles.iter().map(|cycles| cycles.as_u64().unwrap()).sum::<u64>() / cycles.len() as u64;
    assert!(total("cycles").abs_diff(mean) <= layers.len() as u64);
    assert!((1..total("macs")).contains(&total("skipped_macs")));
}

#[test]
fn a_wrong_expected_value_fails_the_run() {
    let folder = Folder::new();
    let mut expected = folder.array("expected.npy");
    let Data::Int8(values) = &mut expected.data else { panic!("the example's outputs are int8") };
    *values.last_mut().unwrap() ^= 1;
    expected.write(&folder.0.path().join("wrong.npy")).unwrap();
    folder.check(
        &format!("{RUN} --expect wrong.npy --report r.json"),
        1,
        "FAIL: output 0 differs from wrong.npy",
    );
    assert_eq!(folder.json("r.json")["passed"], false);
    folder.check(&format!("{RUN} --expect wrong.npy --samples 1"), 0, "PASS: 1 sample on the RTL");
}

#[test]
fn only_the_rtl_needs_verilator() {
    let folder = Folder::new();
    let without_tools = |arguments| {
        let mut command = folder.command(arguments);
        command.env_remove("PECRING_TOOLS").env("PATH", folder.0.path());
        command
    };
    check(without_tools("run model.tflite"), 2, "Install Verilator");
    check(without_tools("run model.tflite --backend golden"), 0, "the data is random");
    check(without_tools("run model.tflite --backend golden --report r.json"), 0, "estimated cycles");
    assert_eq!(folder.json("r.json")["estimated"], true);
}

#[test]
fn stalls_change_the_cycles_and_not_the_outputs() {
    let folder = Folder::new();
    let cycles = |options: &str| {
        folder.check(
            &format!("{RUN} --expect expected.npy --preset mac16 --samples 1 --report r.json{options}"),
            0,
            "PASS",
        );
        folder.json("r.json")["cycles"][0].as_u64().unwrap()
    };
    assert_eq!(cycles(""), cycles(" --seed 2"));
    assert_ne!(cycles(" --stalls"), cycles(" --stalls --seed 2"));
}

#[test]
fn bad_input_is_refused_with_its_cause_and_nothing_is_written() {
    let folder = Folder::new();
    for (options, message) in [
        ("--set coars=2", "unknown key `coars`"),
        ("--input missing.npy", "missing.npy"),
        ("--input expected.npy", "expected.npy"),
        ("--expect expected.npy", "give them with --input"),
        ("--samples 0", "--samples"),
        ("--samples 99999999999", "too many"),
        ("--output y.npy --output z.npy", "the model has 1"),
        ("--report nowhere/r.json", "cannot write nowhere/r.json"),
        ("--report .", "cannot write ."),
        ("--report ./model.tflite", "would overwrite"),
        ("--report y.npy --output y.npy", "would overwrite"),
        ("--backend golden --wave w.fst", "need the RTL"),
    ] {
        folder.check(&format!("run model.tflite {options}"), 2, message);
    }
    folder.check("run inputs.npy", 2, "inputs.npy");
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 3);
}

#[test]
fn compile_writes_the_image_that_it_describes() {
    let folder = Folder::new();
    folder.check("compile model.tflite --preset mac64 --out build", 0, "program.bin");
    let description = folder.json("build/program.json");
    assert_eq!(
        description["program_bytes"],
        fs::metadata(folder.0.path().join("build/program.bin")).unwrap().len()
    );
    assert_eq!(description["fingerprint"], pecring_spec::Config::preset("mac64").unwrap().fingerprint());
}

#[test]
fn recurrent_layers_as_keras_converts_them_by_default_equal_their_runtimes() {
    for name in ["keras_lstm", "keras_gru"] {
        let mut command = Folder::new().command("run model.tflite --input inputs.npy --expect expected.npy");
        command.current_dir(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").join(name));
        common::check(command, 0, "PASS");
    }
}
