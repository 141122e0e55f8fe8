//! `pecring verify` as a user runs it, on the smallest preset.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// The exit code, and all that was printed.
fn verify(folder: &Path, arguments: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pecring"));
    let output = command.current_dir(folder).arg("verify").args(arguments.split(' ')).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// A report without its timings.
fn report(folder: &Path, name: &str) -> Value {
    let mut report: Value = serde_json::from_slice(&std::fs::read(folder.join(name)).unwrap()).unwrap();
    report["tests"].as_array_mut().unwrap().iter_mut().for_each(|test| test["seconds"] = 0.into());
    report
}

fn passes(folder: &Path, arguments: &str) {
    let (code, text) = verify(folder, arguments);
    assert!(code == 0 && text.contains("PASS"), "{text}");
}

#[test]
fn shards_merge_into_the_report_of_one_run() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::copy("../examples/digits/model.tflite", folder.join("own.tflite")).unwrap();
    // A single core has no functional points at this level.
    let command =
        "own.tflite --preset mac16 --set cores=2 --only host --only network --only model --only fault";
    passes(folder, &format!("{command} --report whole.json"));
    for shard in 1..=2 {
        passes(folder, &format!("{command} --shard {shard}/2 --jobs {shard} --report {shard}.json"));
    }
    passes(folder, "--merge 2.json 1.json --report merged.json --junit merged.xml");

    let (whole, half) = (report(folder, "whole.json"), report(folder, "1.json"));
    assert_eq!(report(folder, "merged.json"), whole);
    let functional = |report: &Value| report["coverage"]["functional"].as_f64().unwrap();
    assert!(functional(&half).min(functional(&report(folder, "2.json"))) < functional(&whole));
    let junit = std::fs::read_to_string(folder.join("merged.xml")).unwrap();
    assert_eq!(junit.matches("<testcase ").count(), whole["tests"].as_array().unwrap().len());
    assert!(junit.contains(r#"name="model/1""#));

    for (shards, complaint) in
        [("1.json", "give each from 1 to 2"), ("1.json 1.json", "once"), ("1.json whole.json", "differ")]
    {
        let (code, text) = verify(folder, &format!("--merge {shards}"));
        assert!(code == 2 && text.contains(complaint), "{text}");
    }

    let mut broken = half;
    broken["tests"][0]["status"] = "failed".into();
    broken["tests"][0]["message"] = "a <b> & \u{1b}c".into();
    std::fs::write(folder.join("1.json"), broken.to_string()).unwrap();
    let (code, text) = verify(folder, "--merge 1.json 2.json --junit failed.xml");
    assert!(code == 1 && text.contains("FAIL host/"), "{text}");
    let junit = std::fs::read_to_string(folder.join("failed.xml")).unwrap();
    assert!(junit.contains(r#"<failure message="a &lt;b&gt; &amp;  c">"#), "{junit}");
}

#[test]
fn shards_of_other_models_or_versions_do_not_merge() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut model = std::fs::read("../examples/digits/model.tflite").unwrap();
    for shard in 1..=2 {
        std::fs::write(folder.join("own.tflite"), &model).unwrap();
        passes(
            folder,
            &format!(
                "own.tflite --preset mac16 --only unit/arbiter --only unit/axi_ports --shard {shard}/2 --report {shard}.json"
            ),
        );
        model.push(0);
    }
    let refused = |complaint: &str| {
        let (code, text) = verify(folder, "--merge 1.json 2.json");
        assert!(code == 2 && text.contains(complaint), "{text}");
    };
    refused("a model changed");

    let mut second = report(folder, "2.json");
    assert_eq!(second["tool_version"], env!("CARGO_PKG_VERSION"));
    second["model_hashes"] = report(folder, "1.json")["model_hashes"].clone();
    for (key, value, complaint) in [
        ("rtl_sha256", Value::from("00"), "the RTL changed"),
        ("tool_version", "9.9.9".into(), "different versions"),
        ("format_version", 3.into(), "newer than this pecring"),
    ] {
        let mut changed = second.clone();
        changed[key] = value;
        std::fs::write(folder.join("2.json"), changed.to_string()).unwrap();
        refused(complaint);
    }
    std::fs::copy("tests/released/shard2.json", folder.join("2.json")).unwrap();
    refused("different versions");
    std::fs::write(folder.join("2.json"), second.to_string()).unwrap();
    passes(folder, "--merge 1.json 2.json");
}

/// Version 0.1.0 wrote the files in `released`.
#[test]
fn reports_of_format_1_merge_as_they_did() {
    let (folder, released) = (tempfile::tempdir().unwrap(), Path::new("tests/released"));
    let merged = folder.path().join("merged.json");
    passes(released, &format!("--merge shard2.json shard1.json --report {}", merged.display()));
    let mut merged = report(folder.path(), "merged.json");
    let memory = merged["options"].as_object_mut().unwrap().remove("memory");
    let thresholds = merged["options"].as_object_mut().unwrap().remove("thresholds").unwrap();
    assert_eq!(thresholds["min_coverage"], 0, "format 1 had no thresholds");
    assert_eq!(memory.unwrap()["kind"], "sram", "format 1 knew no other memory");
    for (key, value) in report(released, "merged.json").as_object().unwrap() {
        assert_eq!(merged[key], *value, "{key}");
    }
    assert_eq!(merged["format_version"], 1);
}

/// scripts/check-slurm tries the rest on a real Slurm.
#[test]
fn a_cluster_needs_its_commands_and_makes_its_own_shards() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_pecring"));
    command
        .current_dir(&folder)
        .env("PATH", folder.path())
        .args(["verify", "--preset", "mac16", "--slurm", "2"]);
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && text.contains("`sbatch` was not found"), "{text}");
    for options in ["--slurm 2 --shard 1/2", "--slurm 2 --list", "--slurm 0", "--sbatch=--time=5"] {
        let (code, text) = verify(folder.path(), options);
        assert!(code == 2 && text.contains("--slurm"), "{text}");
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_whole_run_at_the_full_level_fails_under_its_thresholds() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    passes(folder, "--preset mac16 --only unit/arbiter --min-coverage 80 --min-killed 50 --report r.json");
    let mut run = report(folder, "r.json");
    (run["options"]["level"], run["options"]["only"]) = ("full".into(), serde_json::json!([]));
    let mutant = |fate| serde_json::json!({"number": 1, "module": "", "change": "", "fate": fate, "by": "", "reason": ""});
    for (missed, fates, complaint) in [
        (vec!["a"], vec!["killed", "survived", "equivalent"], ""),
        (vec!["a", "b"], vec![], "line coverage is 60.0%, which is under --min-coverage 80"),
        (vec![], vec!["killed", "survived", "survived"], "killed is 33.3%, which is under --min-killed 50"),
    ] {
        run["points"]["line"] = serde_json::json!({"total": 5, "missed": missed, "waived": {}});
        run["points"]["functional"]["missed"] = serde_json::json!([]);
        run["mutants"]["list"] = fates.into_iter().map(mutant).collect();
        std::fs::write(folder.join("r.json"), run.to_string()).unwrap();
        let (code, text) = verify(folder, "--merge r.json --junit r.xml");
        assert!(code == i32::from(!complaint.is_empty()) && text.contains(complaint), "{text}");
        assert!(std::fs::read_to_string(folder.join("r.xml")).unwrap().contains(complaint));
    }
}

#[test]
fn no_test_is_no_pass() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, command) = (folder.path(), "--preset mac16 --only unit/arbiter");
    let (code, text) = verify(folder, &format!("{command} --shard 2/2 --report 2.json --junit 2.xml"));
    assert!(code == 1 && text.contains("no test ran") && !text.contains("PASS"), "{text}");
    assert_eq!(report(folder, "2.json")["passed"], false);
    assert!(std::fs::read_to_string(folder.join("2.xml")).unwrap().contains("<failure "));

    passes(folder, &format!("{command} --shard 1/2 --report 1.json"));
    passes(folder, "--merge 1.json 2.json");
    let mut skipped = report(folder, "1.json");
    skipped["tests"][0]["status"] = "skipped".into();
    std::fs::write(folder.join("1.json"), skipped.to_string()).unwrap();
    let (code, text) = verify(folder, "--merge 1.json 2.json");
    assert!(code == 1 && text.contains("every test was skipped"), "{text}");
}

#[test]
fn the_full_level_has_every_kind_of_test() {
    let (code, text) = verify(Path::new("."), "--preset signoff --level full --list");
    assert_eq!(code, 0);
    for name in ["unit/ring", "fixed/network/groups-even", "four-state/rtl", "mutant/500", "soak/20"] {
        assert!(text.lines().any(|line| line == name), "{name} is missing");
    }
}

#[test]
fn bad_input_is_refused_with_a_remedy() {
    for (arguments, remedy) in [
        ("--shard 0/2", "I from 1 to N"),
        ("--shard 3/2", "I from 1 to N"),
        ("--min-killed 101", "0..=100"),
        ("--only unit/rin", "--list"),
        ("--only unit --wave x.fst", "one unit"),
        ("--merge Cargo.toml", "verify --report"),
        ("--merge a.json --seed 2", "cannot be used with"),
        ("--report nowhere/r.json", "folder that exists"),
    ] {
        let (code, text) = verify(Path::new("."), arguments);
        assert!(code == 2 && text.contains(remedy), "{arguments}: {text}");
    }
}

#[test]
fn a_failure_is_printed_with_a_command_that_replays_it() {
    use std::os::unix::fs::PermissionsExt;

    // A stand-in for SymbiYosys that refutes whatever it is given.
    let folder = tempfile::tempdir().unwrap();
    let (folder, tools) = (folder.path(), folder.path().join("bin"));
    std::fs::create_dir(&tools).unwrap();
    for tool in ["yowasp-sby", "yices-smt2", "yosys"] {
        std::fs::write(tools.join(tool), "#!/bin/sh\necho 'failed assertion'\nexit 2\n").unwrap();
        std::fs::set_permissions(tools.join(tool), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let shell = |command: &str| {
        let output = Command::new("sh")
            .current_dir(folder)
            .env("PECRING_TOOLS", folder)
            .args(["-c", command])
            .output();
        let output = output.unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stdout).unwrap()
    };
    let first =
        shell(&format!("'{}' verify --set 'cores = 3' --seed 7 --only proof", env!("CARGO_BIN_EXE_pecring")));
    let (before, after) = first.split_once("Replay it with: ").unwrap();
    let name = before.lines().find_map(|line| line.strip_prefix("FAIL ")).unwrap();
    let command = after.lines().next().unwrap();
    let second = shell(&format!("{command} --report replay.json"));
    assert!(second.contains(&format!("FAIL {name}")) && second.contains("1 of 1 tests"), "{second}");
    let report = report(folder, "replay.json");
    assert_eq!((&report["config"]["cores"], &report["options"]["seed"]), (&3.into(), &7.into()));
    assert!(folder.join("proofs").join(name.strip_prefix("proof/").unwrap()).is_dir());
}
