//! Calls the `pecring` command and keeps its reports.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// A model file larger than this runs only its first samples.
const LARGE_MODEL_BYTES: u64 = 1 << 20;
const LARGE_MODEL_SAMPLES: &str = "2";

pub struct Runner {
    command: PathBuf,
    folders: Vec<PathBuf>,
    reports: PathBuf,
}

impl Runner {
    pub fn new(folders: Vec<PathBuf>, reports: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&reports)?;
        Ok(Self { command: std::env::current_exe()?.with_file_name("../pecring"), folders, reports })
    }

    pub fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(&self.command);
        command.arg(verb).stdout(Stdio::null());
        command
    }

    pub fn model(&self, case: &str) -> Result<PathBuf> {
        let files = self
            .folders
            .iter()
            .flat_map(|folder| ["model.tflite", "model.onnx"].map(|name| folder.join(case).join(name)));
        files
            .into_iter()
            .find(|file| file.is_file())
            .with_context(|| format!("no folder of PECRING_CASES has the case {case}"))
    }

    /// `pecring run` on a case's own inputs, which must give its expected outputs.
    pub fn run_command(&self, case: &str, options: &str) -> Result<Command> {
        let model = self.model(case)?;
        let mut command = self.command("run");
        command.arg(&model);
        for (option, stem) in [("--input", "inputs"), ("--expect", "expected")] {
            let further = (1..).map(|index| model.with_file_name(format!("{stem}_{index}.npy")));
            let first = model.with_file_name(format!("{stem}.npy"));
            for file in [first].into_iter().chain(further.take_while(|file| file.is_file())) {
                command.arg(option).arg(file);
            }
        }
        if model.metadata()?.len() > LARGE_MODEL_BYTES && !options.contains("--samples") {
            command.args(["--samples", LARGE_MODEL_SAMPLES]);
        }
        command.args(options.split_whitespace());
        Ok(command)
    }

    pub fn run(&self, case: &str, options: &str) -> Result<Value> {
        self.report(&format!("{case} {options}"), self.run_command(case, options)?)
    }

    /// `build` is a preset and any further options.
    pub fn first_sample(&self, case: &str, build: &str) -> Result<Value> {
        self.run(case, &format!("--preset {build} --samples 1"))
    }

    pub fn verify(&self, build: &str) -> Result<Value> {
        let mut command = self.command("verify");
        command.arg("--preset").args(build.split_whitespace());
        self.report(&format!("verify {build}"), command)
    }

    /// `pecring power` on a case's first sample.
    pub fn power(&self, liberty: &Path, case: &str, options: &str) -> Result<Value> {
        let (model, mut command) = (self.model(case)?, self.command("power"));
        command.arg(&model).arg("--input").arg(model.with_file_name("inputs.npy"));
        command.arg("--liberty").arg(liberty).args(options.split_whitespace());
        self.report(format!("power {case} {options}").trim_end(), command)
    }

    pub fn synth(&self, liberty: Option<&Path>, build: &str) -> Result<Value> {
        let mut command = self.command("synth");
        command.arg("--preset").args(build.split_whitespace());
        if let Some(liberty) = liberty {
            command.arg("--liberty").arg(liberty);
        }
        self.report(&format!("synth {build}"), command)
    }

    fn report(&self, name: &str, mut command: Command) -> Result<Value> {
        let path = self.reports.join(format!("{name}.json"));
        if !path.exists() {
            eprintln!("{name}");
            let partial = path.with_extension("partial");
            ensure!(command.arg("--report").arg(&partial).status()?.success(), "this failed: {command:?}");
            std::fs::rename(partial, &path)?;
        }
        Ok(serde_json::from_slice(&std::fs::read(path)?)?)
    }
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().expect("the report has this figure")
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().expect("the report has this list").iter()
}

pub fn mean_cycles(report: &Value) -> f64 {
    items(&report["cycles"]).map(number).sum::<f64>() / items(&report["cycles"]).count() as f64
}
