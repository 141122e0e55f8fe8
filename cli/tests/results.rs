//! No result outlives its run, no file is lost, and an interrupted run leaves nothing behind.

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use common::{Folder, check};
use pecring_model::{Array, Data};

/// The contents of every file under `folder`; a folder has none.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        files.extend(path.is_dir().then(|| tree(&path)).into_iter().flatten());
        files.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    files
}

/// Runs the command where no file may grow past 8 KiB, which fails a write as a full disk does.
fn on_a_full_disk(folder: &Folder, arguments: &str, message: &str) {
    check(folder.shell(&format!("trap '' XFSZ; ulimit -f 16; exec \"$PECRING\" {arguments}")), 2, message);
}

#[test]
fn a_refused_command_leaves_no_earlier_result() {
    let folder = Folder::new();
    let run = "--report r.json --html=r.html --output y.npy --wave w.fst";
    let verify = "--report r.json --junit r.xml";
    for (refused, results) in [
        ("run missing.tflite", run),
        ("run model.tflite --backend golden", run),
        ("run model.tflite --output nowhere/z.npy", run),
        ("run model.tflite --no-such-option", run),
        ("verify --set coars=2", verify),
        ("verify --merge missing.json", verify),
        ("verify --shard 3/2", verify),
        ("synth --fpga ecp5 --set coars=2", "--report r.json"),
        ("explore missing.tflite", "--report r.json --html r.html --out best.toml"),
    ] {
        let names = || results.split([' ', '=']).filter(|word| !word.starts_with("--"));
        names().for_each(|name| fs::write(folder.path(name), "earlier").unwrap());
        folder.check(&format!("{refused} {results}"), 2, "error");
        assert_eq!(names().find(|name| folder.path(name).exists()), None, "{refused}");
    }
}

#[test]
fn a_slip_in_the_arguments_removes_no_input() {
    let folder = Folder::new();
    ["1.json", "2.json"].iter().for_each(|name| fs::write(folder.path(name), "shard").unwrap());
    let before = tree(folder.0.path());
    for slip in [
        "run --report model.tflite",
        "run model.tflite --input inputs.npy --output ./inputs.npy --samples 0",
        "verify --merge --report 1.json 2.json",
        "verify --merge 1.json 2.json --report 2.json",
    ] {
        folder.check(slip, 2, "error");
    }
    folder.check("verify --report 1.json --help", 0, "Usage");
    assert!(tree(folder.0.path()) == before);
}

#[test]
fn a_report_is_written_through_a_link() {
    let folder = Folder::new();
    fs::write(folder.path("target.json"), "earlier").unwrap();
    symlink("target.json", folder.path("link.json")).unwrap();
    folder.check("run model.tflite --backend golden --report link.json", 0, "Ran");
    assert!(folder.path("link.json").is_symlink() && folder.json("target.json")["passed"] == true);
}

#[test]
fn expected_samples_are_not_left_unchecked() {
    let folder = Folder::new();
    let Array { mut dims, data: Data::Int8(values), .. } = folder.array("inputs.npy") else {
        panic!("the example's inputs are int8")
    };
    dims[0] = 1;
    let first = values[..dims.iter().product()].to_vec();
    Array::new(dims, Data::Int8(first)).write(&folder.path("one.npy")).unwrap();
    let run = "run model.tflite --backend golden --input one.npy --expect expected.npy";
    folder.check(run, 2, "add --samples 1");
    folder.check(&format!("{run} --samples 2"), 2, "add --samples 1");
    folder.check(&format!("{run} --samples 1"), 0, "PASS");
}

#[test]
fn every_note_is_in_both_reports() {
    let folder = Folder::new();
    let run = "run model.tflite --backend golden --dataflow weight-relay --report r.json --html r.html";
    let printed = String::from_utf8(folder.command(run).output().unwrap().stdout).unwrap();
    let notes: Vec<_> = printed.lines().filter_map(|line| line.strip_prefix("note: ")).collect();
    assert!(notes.len() >= 2, "one from the compiler, and one on the random input:\n{printed}");
    assert_eq!(folder.json("r.json")["notes"], serde_json::json!(notes));
    assert_eq!(fs::read_to_string(folder.path("r.html")).unwrap().matches("Note: ").count(), notes.len());
}

#[test]
fn models_and_bundles_share_a_folder() {
    let folder = Folder::new();
    folder.check("generate --preset mac16 --out fw", 0, "Wrote");
    folder.check("compile model.tflite --preset mac16 --name kws --testbench --out fw", 0, "Wrote");
    let before = tree(&folder.path("fw"));
    folder.check("compile model.tflite --preset mac64 --name vww --out fw", 0, "Wrote");
    let after = tree(&folder.path("fw"));
    let changed = before.keys().filter(|path| before.get(*path) != after.get(*path));
    let changed: Vec<_> = changed.map(|path| path.file_name().unwrap()).collect();
    assert_eq!(changed, ["program.bin", "program.json", "program.txt"]);
    assert!(after[&folder.path("fw/kws_program.bin")] == before[&folder.path("fw/program.bin")]);
    assert!(after[&folder.path("fw/vww_program.bin")] == after[&folder.path("fw/program.bin")]);

    folder.check("generate --preset mac16 --prefix other --out fw", 0, "Wrote");
    assert!(after.keys().all(|path| path.exists()));
    folder.check("compile model.tflite --preset mac16 --name kws --out fw", 0, "Wrote");
    assert!(!folder.path("fw/job.hex").exists(), "a model's own stale files go");
}

#[test]
fn a_failed_write_changes_no_file() {
    let folder = Folder::new();
    for command in ["generate --out ip", "compile model.tflite --out fw"] {
        for is_first in [true, false] {
            if !is_first {
                folder.check(&format!("{command} --preset mac16"), 0, "Wrote");
            }
            let before = tree(folder.0.path());
            on_a_full_disk(&folder, &format!("{command} --preset mac64"), "File too large");
            assert!(tree(folder.0.path()) == before, "{command}");
        }
    }
}

#[test]
fn a_wave_that_does_not_fit_is_an_error() {
    let folder = Folder::new();
    let run = "run model.tflite --preset mac16 --wave w.fst";
    folder.check(run, 0, "PASS");
    assert!(pecring_verilator::is_whole_wave(&folder.path("w.fst")).unwrap());
    on_a_full_disk(&folder, run, "cannot write w.fst: it was cut short");
    assert_eq!(tree(folder.0.path()).len(), 3, "only the example is left");
}

#[test]
fn a_truncated_simulator_is_built_again() {
    let folder = Folder::new();
    let verify = || {
        let mut command = folder.command("verify --preset mac16 --only unit/arbiter");
        command.env("PECRING_CACHE", folder.path("cache"));
        check(command, 0, "PASS");
    };
    verify();
    let (library, bytes) =
        tree(&folder.path("cache")).into_iter().find(|(path, _)| path.ends_with("model.so")).unwrap();
    fs::write(&library, &bytes[..bytes.len() / 2]).unwrap();
    verify();
}

#[test]
fn an_interrupted_build_leaves_no_tool_and_no_folder() {
    // A stand-in for Verilator, whose child holds a pipe open for as long as it lives.
    const VERILATOR: &str = "#!/bin/sh\ncase $1 in --getenv | --version) exit ;; esac\n\
                             (echo started; sleep 60; echo survived) >\"$PECRING_TOOLS/pipe\" &\nwait\n";
    let folder = Folder::new();
    check(folder.shell("mkdir bin && mkfifo pipe"), 0, "");
    fs::write(folder.path("bin/verilator"), VERILATOR).unwrap();
    fs::set_permissions(folder.path("bin/verilator"), fs::Permissions::from_mode(0o755)).unwrap();
    for signal in ["TERM", "KILL"] {
        let mut run = folder.command("run model.tflite --preset mac16");
        let run = run.env("PECRING_TOOLS", folder.0.path()).env("PECRING_CACHE", folder.path("cache"));
        let mut run = run.stdout(std::process::Stdio::null()).spawn().unwrap();
        let (mut pipe, mut said) =
            (BufReader::new(fs::File::open(folder.path("pipe")).unwrap()), String::new());
        pipe.read_line(&mut said).unwrap();
        let has_folder =
            || fs::read_dir(folder.path("cache")).unwrap().any(|entry| entry.unwrap().path().is_dir());
        assert!(has_folder());

        check(folder.shell(&format!("kill -{signal} {}", run.id())), 0, "");
        run.wait().unwrap();
        pipe.read_to_string(&mut said).unwrap();
        assert_eq!(said, "started\n");
        (0..6000).take_while(|_| has_folder()).for_each(|_| std::thread::sleep(Duration::from_millis(10)));
        assert!(!has_folder(), "{signal}");
    }
}

#[test]
fn a_terminal_shows_progress() {
    let folder = Folder::new();
    let line = r#"script -qec 'stty cols 100 rows 24; "$PECRING" run model.tflite --preset mac16' /dev/null"#;
    let shown = String::from_utf8(folder.shell(line).env("TERM", "xterm").output().unwrap().stdout).unwrap();
    for part in ["Compiling", "Simulating samples", " cycle ", "PASS"] {
        assert!(shown.contains(part), "{part} is not in {shown:?}");
    }
}
