//! Runs the outside models of `PECRING_CASES` on the RTL, and their host's steps in C, against their real
//! runtime's outputs.

mod common;

use std::process::Command;

use common::firmware::Firmware;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use pecring_golden::cases::{self, Case};
use pecring_model::{Array, ImportOptions, Model};
use pecring_spec::Config;

/// Smaller models also run on the smallest preset, with random stalls.
const SMALL_BYTES: u64 = 50_000;
/// A longer inference runs on the RTL only with `--include-ignored`.
const MOST_CYCLES: u64 = 2_000_000;

fn main() {
    let (arguments, mut trials) = (Arguments::from_args(), Vec::new());
    let runs_all = arguments.include_ignored;
    for case in cases::find().unwrap() {
        let mut runs = vec![("mac256", "--samples=1")];
        if case.model.metadata().unwrap().len() < SMALL_BYTES {
            runs.push(("mac16", "--samples=2 --stalls"));
        }
        let own = case.clone();
        trials.push(Trial::test(format!("firmware::{}", case.name), move || check_firmware(&own)));
        for (preset, options) in runs {
            let case = case.clone();
            trials.push(Trial::ignorable_test(format!("{preset}::{}", case.name), move || {
                if !runs_all && is_long(&case) {
                    return Ok(Completion::ignored_with("it takes minutes; add --include-ignored"));
                }
                check(&case, preset, options).map(|()| Completion::Completed)
            }));
        }
    }
    if trials.is_empty() {
        trials.push(
            Trial::test("cases named in PECRING_CASES", || Err("it is not set".into()))
                .with_ignored_flag(true),
        );
    }
    libtest_mimic::run(&arguments, trials).exit();
}

fn is_long(case: &Case) -> bool {
    let model = Model::load(&case.model, &ImportOptions::default()).ok();
    let compile =
        |model: Model| pecring_compiler::compile(&model.graph, &Config::default(), &Default::default()).ok();
    model.and_then(compile).is_some_and(|program| program.estimate(None).cycles > MOST_CYCLES)
}

fn check(case: &Case, preset: &str, options: &str) -> Result<(), Failed> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pecring"));
    command.arg("run").arg(&case.model).args(["--preset", preset]).args(options.split(' '));
    command.arg(format!("--tolerance={}", case.tolerance()));
    command.args(case.reference().map(|name| format!("--reference={name}")));
    for (option, stem) in [("--input", "inputs"), ("--expect", "expected")] {
        case.files(stem).iter().for_each(|file| _ = command.arg(option).arg(file));
    }
    let output = command.output()?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let refused = output.status.code() == Some(2) && text.contains("cannot run on the NPU");
    // The FPGA presets leave out some units, and name the key.
    let lacks_unit =
        preset != "mac256" && output.status.code() == Some(2) && text.contains("leaves out; use --set");
    if lacks_unit || output.status.success() && text.contains("PASS") || refused && case.may_be_refused() {
        Ok(())
    } else {
        Err(format!("{command:?}\n{text}").into())
    }
}

/// The golden model stands in for the accelerator, on the first sample.
fn check_firmware(case: &Case) -> Result<(), Failed> {
    let reference = case.reference().map(|name| clap::ValueEnum::from_str(&name, false)).transpose()?;
    let options = ImportOptions { reference, input_files: case.files("inputs"), ..ImportOptions::default() };
    let model = match Model::load(&case.model, &options) {
        Err(_) if case.may_be_refused() => return Ok(()),
        model => model?,
    };
    let sample = &model.read_inputs(&options.input_files)?.samples[0];
    let results = pecring_golden::run(&model.graph, sample).outputs(&model.graph);
    let inputs = options.input_files.iter().map(|path| Array::read(path)).collect::<Result<Vec<_>, _>>()?;
    let inputs = model.declared_inputs(&inputs, 1);
    let outputs = Firmware::new(&model, &Config::default()).check(&inputs, &[results])?;
    for (output, expected) in outputs.iter().zip(model.read_expected(&case.files("expected"))?) {
        output.compare(&expected, case.tolerance())?.map_or(Ok(()), Err)?;
    }
    Ok(())
}
