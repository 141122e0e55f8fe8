//! `pecring soc`, on the example.

mod common;

use std::fs;

use common::Folder;
use pecring::soc::Workload;
use pecring_model::{Data, ImportOptions, Model};

#[test]
fn the_example_runs_beside_a_cpu() {
    let folder = Folder::new();
    let command = "soc model.tflite --preset mac16 --input inputs.npy --samples 2 --report r.json";
    folder.check(&format!("{command} --expect expected.npy"), 0, "PASS: 2 samples on a VexRiscv system");
    let report = folder.json("r.json");
    let cycles = |part: &str| report["cycles"][1][part].as_u64().unwrap();
    assert!((1000..100_000).contains(&cycles("cpu")) && (5000..200_000).contains(&cycles("npu")), "{report}");

    let mut wrong = folder.array("expected.npy");
    let Data::Int8(values) = &mut wrong.data else { panic!("the example gives int8") };
    values[3] ^= 1;
    wrong.write(&folder.path("wrong.npy")).unwrap();
    folder.check(&format!("{command} --expect wrong.npy"), 1, "FAIL: output 0 differs from wrong.npy");
    assert_eq!(folder.json("r.json")["passed"], false);
}

/// On a board the firmware's own checks are the only ones.
#[test]
fn the_firmware_reports_a_wrong_output_and_a_stopped_job() {
    let model = Model::load(&Folder::new().path("model.tflite"), &ImportOptions::default()).unwrap();
    let config = pecring_spec::Config::preset("mac16").unwrap();
    let mut program = pecring_compiler::compile(&model.graph, &config, &Default::default()).unwrap();
    let (inputs, _) = model.random_declared_inputs(1, 1);
    let expected = model.outputs_to_arrays(&[vec![vec![0; 10]]]);
    let run = |program: &_| {
        let workload = Workload { model: &model, program, inputs: &inputs, expected: &expected };
        workload.build(None).unwrap().simulate(&workload, 1).unwrap()
    };
    assert_eq!(run(&program).unwrap().failure.unwrap(), "the firmware says: 1 wrong");
    program.description.input_bytes -= 1;
    assert!(run(&program).err().unwrap().contains("check the base and size registers"));
}

#[test]
fn a_boards_project_is_whole_and_can_move() {
    let folder = Folder::new();
    folder.check("soc model.tflite --preset mac16 --board lattice_ecp5_evn --out p", 0, "no board has run");
    let gateware = folder.path("p/build/gateware");
    let script = fs::read_to_string(gateware.join("soc.ys")).unwrap();
    let sources: Vec<_> = script.lines().filter_map(|line| line.strip_prefix("read_verilog")).collect();
    for name in sources.iter().map(|line| line.rsplit(' ').next().unwrap()) {
        assert!(!name.contains('/') && gateware.join(name).is_file(), "{name}");
    }
    assert!(sources.contains(&" VexRiscv.v") && sources.contains(&" -sv pecring_top.sv"));
    let firmware = fs::read(folder.path("p/build/software/firmware.bin")).unwrap();
    let first = format!("{:08x}", u32::from_le_bytes(*firmware.first_chunk().unwrap()));
    assert!(fs::read_to_string(gateware.join("soc_main_ram.init")).unwrap().starts_with(&first));
}

#[test]
fn what_is_missing_is_named() {
    let folder = Folder::new();
    folder.check("soc model.tflite --preset mac16 --board ../nothing --out p", 2, "lattice_ecp5_evn");
    assert!(!folder.path("p").exists());
    folder.check("soc model.tflite --board lattice_ecp5_evn", 2, "--out");
    let mut command = folder.command("soc model.tflite --preset mac16");
    command.env("PATH", "").env_remove("PECRING_TOOLS");
    common::check(command, 2, "pip install litex");
}
