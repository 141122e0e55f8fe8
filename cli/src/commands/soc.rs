//! `pecring soc`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pecring::soc::{Board, Cycles, Run, Workload};
use pecring_model::{Array, Sample};

use super::Verdict;
use super::compile::Source;
use super::expect::{Expectation, golden_outputs};
use super::inputs::Stimulus;
use super::number::megahertz;
use super::output::{self, Notes, plain, print};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pecring soc model.tflite --input x.npy --expect y.npy
  pecring soc model.tflite --preset mac16 --board lattice_ecp5_evn --out board")]
pub struct Arguments {
    #[command(flatten)]
    expect: Expectation,
    /// In place of simulating, write the project for this target of litex-boards
    #[arg(long, value_name = "NAME", requires = "out", conflicts_with_all = ["files", "labels", "report"])]
    board: Option<String>,
    /// The folder for the board's project
    #[arg(long, value_name = "DIR", requires = "board")]
    out: Option<PathBuf>,
    /// The board's system clock
    #[arg(long, value_name = "MHZ", requires = "board", default_value = "50", value_parser = megahertz)]
    clock: f64,
    /// Write the verdict and each sample's cycles as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    /// Decides random inputs and the initial state
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    stimulus: Stimulus,
    #[command(flatten)]
    source: Source,
}

#[derive(serde::Serialize)]
struct Report {
    passed: bool,
    failure: Option<String>,
    cycles: Vec<Cycles>,
    notes: Vec<String>,
}

impl Arguments {
    pub fn execute(&self) -> Result<Verdict> {
        let (source, stimulus) = (&self.source, &self.stimulus);
        let read = [&source.model].into_iter().chain(&source.hardware.config).chain(&stimulus.input);
        output::clear_destinations(
            read.chain(&stimulus.labels).chain(&self.expect.files),
            self.report.iter(),
        )?;
        ensure!(
            self.expect.files.is_empty() || !stimulus.input.is_empty(),
            "--expect needs the inputs that it belongs to; give them with --input"
        );
        let mut notes = Notes::default();
        let (model, program) = source.compile(&stimulus.input, &source.hardware.resolve()?, &mut notes)?;
        let (inputs, samples) = stimulus.read_as_declared(&model, self.seed, &mut notes)?;
        let (wanted, labels) = (
            self.expect.read(&model, samples.len(), stimulus.samples)?,
            stimulus.labels(&model, samples.len())?,
        );
        let expected = golden_outputs(&model, &samples);
        let workload = Workload { model: &model, program: &program, inputs: &inputs, expected: &expected };
        if let (Some(name), Some(folder)) = (&self.board, &self.out) {
            return write_project(&workload, &Board { name: name.clone(), megahertz: self.clock }, folder);
        }

        let (cycles, failure) = match workload.build(None)?.simulate(&workload, self.seed)? {
            Ok(run) => {
                labels.iter().for_each(|labels| print(&labels.accuracy(&run.outputs[0]).to_string()));
                let failure = self.failure(&workload, &samples, &run, &wanted)?;
                (run.cycles, failure)
            }
            Err(failure) => (Vec::new(), Some(failure)),
        };
        let report = Report { passed: failure.is_none(), failure, cycles, notes: notes.into_list() };
        if let Some(path) = &self.report {
            output::write(path, (serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
        }
        print(&self.verdict(&report));
        Ok(if report.passed { Verdict::Passed } else { Verdict::Failed })
    }

    fn failure(
        &self,
        workload: &Workload,
        samples: &[Sample],
        run: &Run,
        wanted: &[Array],
    ) -> Result<Option<String>> {
        for (index, (found, golden)) in run.outputs.iter().zip(workload.expected).enumerate() {
            if let Some(mismatch) = found.compare(golden, 0.0)? {
                return Ok(Some(format!("output {index} differs from the golden model: {mismatch}")));
            }
        }
        let source = (self.source.model.as_path(), self.source.import_options(&self.stimulus.input));
        Ok(self
            .expect
            .failure(workload.model, source, samples, &run.outputs, wanted)?
            .or(run.failure.clone()))
    }

    fn verdict(&self, Report { failure, cycles, .. }: &Report) -> String {
        if let Some(failure) = failure {
            return format!("FAIL: {failure}");
        }
        let count = cycles.len() as u64;
        let mean = |part: fn(&Cycles) -> u64| (cycles.iter().map(part).sum::<u64>() + count / 2) / count;
        format!(
            "PASS: {count} sample{} on a VexRiscv system, {} CPU cycles and {} NPU cycles an inference, equal to the golden model{}.",
            if count == 1 { "" } else { "s" },
            mean(|cycles| cycles.cpu),
            mean(|cycles| cycles.npu),
            self.expect.met().map(|files| format!(" and to {files}")).unwrap_or_default()
        )
    }
}

fn write_project(workload: &Workload, board: &Board, folder: &Path) -> Result<Verdict> {
    let system = workload.build(Some(board))?;
    hdl_gen::write_set("soc", &system.files(board)?, folder)?;
    print(&format!(
        "Wrote the project for {} to {}; start with its README.md. The firmware takes {} KiB of block RAM beside the \
         accelerator's own. It has not been synthesised, and no board has run such a system.",
        plain(&board.name),
        folder.display(),
        system.ram_bytes / 1024
    ));
    Ok(Verdict::Passed)
}
