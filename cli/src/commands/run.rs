//! `pecring run`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pecring::report::Report;
use pecring_compiler::{Estimate, Program};
use pecring_golden::Products;
use pecring_model::{Model, Sample};
use pecring_sim::axi::Timing;
use pecring_sim::{Conditions, EditedRtl, Error, Fault, Features, Outcome, SampleFault, Simulator, build_of};

use super::compile::Source;
use super::expect::{Expectation, float_layers};
use super::inputs::{Stimulus, map_traces};
use super::output::{self, Notes, Wave, print};
use super::{Verdict, table};

/// Energy is the mean over at most this many samples.
const ENERGY_SAMPLES: usize = 8;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Backend {
    /// Simulate the RTL with Verilator
    Rtl,
    /// Compute with the golden model and estimate the cycles
    Golden,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pecring run model.tflite --input x.npy --expect y.npy --html report.html
  pecring run model.onnx --set cores=8 --schedule depth-first --backend golden")]
pub struct Arguments {
    /// Where to write an output; repeat in the model's order
    #[arg(long, value_name = "Y.npy")]
    output: Vec<PathBuf>,
    #[command(flatten)]
    expect: Expectation,
    /// Also give the time and the mean power of an inference at this clock
    #[arg(long, value_name = "MHZ", value_parser = super::number::megahertz)]
    clock: Option<f64>,
    /// Simulate the files of this bundle, as you have edited them, with its config.toml
    #[arg(long, value_name = "BUNDLE_DIR", conflicts_with = "Hardware")]
    rtl: Option<PathBuf>,
    /// Simulate the RTL exactly as it is generated, with its assertions, which is slower; --wave and
    /// --stalls do so too
    #[arg(long)]
    as_generated: bool,
    /// What runs the model
    #[arg(long, value_enum, default_value = "rtl")]
    backend: Backend,
    /// Write the figures as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    /// Write the figures and a timeline as one web page
    #[arg(long, value_name = "R.html")]
    html: Option<PathBuf>,
    /// Write the last sample's waveform
    #[arg(long, value_name = "W.fst")]
    wave: Option<PathBuf>,
    /// Give memory random latency and back-pressure, and the buffers random alignment
    #[arg(long)]
    stalls: bool,
    /// Decides random inputs, the initial state and stalls
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    stimulus: Stimulus,
    #[command(flatten)]
    source: Source,
}

impl Arguments {
    pub fn execute(&self) -> Result<Verdict> {
        let read = [&self.source.model]
            .into_iter()
            .chain(&self.source.hardware.config)
            .chain(&self.stimulus.input)
            .chain(&self.stimulus.labels)
            .chain(&self.expect.files);
        output::clear_destinations(
            read,
            self.output.iter().chain(&self.report).chain(&self.html).chain(&self.wave),
        )?;

        let needs_rtl = self.wave.is_some() || self.stalls || self.rtl.is_some();
        ensure!(
            self.backend == Backend::Rtl || !needs_rtl,
            "--wave, --stalls and --rtl need the RTL; leave out --backend golden"
        );

        ensure!(
            self.expect.files.is_empty() || !self.stimulus.input.is_empty(),
            "--expect needs the inputs that it belongs to; give them with --input"
        );
        let rtl = self.rtl.as_deref().map(EditedRtl::read).transpose()?;
        let config = EditedRtl::config_or(rtl.as_ref(), &self.source.hardware)?;
        let mut notes = Notes::default();
        let (model, program) = self.source.compile(&self.stimulus.input, &config, &mut notes)?;
        let (wanted, present) = (self.output.len(), model.results().len());
        ensure!(
            wanted <= present,
            "--output is given {wanted} times, but the model has {present}; give one for each"
        );
        let samples = self.stimulus.read(&model, self.seed, &mut notes)?;
        let expected = self.expect.read(&model, samples.len(), self.stimulus.samples)?;
        let labels = self.stimulus.labels(&model, samples.len())?;

        let mut report = Report::new(&program, &model);
        let mut outcomes = None;
        let outputs: Option<Vec<_>> = match self.backend {
            Backend::Rtl => {
                outcomes = self.simulate(rtl.as_ref(), &program, &samples, &mut report)?;
                let (_, estimates) = estimate(&program, &samples[..samples.len().min(ENERGY_SAMPLES)]);
                report.add_energy(estimates.iter().map(|(estimate, _)| estimate));
                outcomes
                    .as_mut()
                    .map(|all| all.iter_mut().map(|one| std::mem::take(&mut one.outputs)).collect())
            }
            Backend::Golden => {
                let (outputs, estimates) = estimate(&program, &samples);
                report.add_estimates(&program, &estimates);
                report.add_energy(estimates.iter().take(ENERGY_SAMPLES).map(|(estimate, _)| estimate));
                Some(outputs)
            }
        };
        if let Some(outputs) = outputs {
            let arrays = model.outputs_to_arrays(&outputs);
            report.accuracy = labels.map(|labels| labels.accuracy(&arrays[0]));
            self.clock.into_iter().for_each(|clock| report.set_clock(clock));
            print(&table::render(&report));
            arrays.iter().zip(&self.output).try_for_each(|(array, path)| array.write(path))?;
            let source = (self.source.model.as_path(), self.source.import_options(&self.stimulus.input));
            let failure = match check_as_imported(&model, &program, &samples, &outputs) {
                Ok(()) => self.expect.failure(&model, source, &samples, &arrays, &expected)?,
                Err(failure) => Some(failure),
            };
            failure.into_iter().for_each(|failure| report.fail(failure));
        }
        report.notes = notes.into_list();
        if let Some(path) = &self.report {
            output::write(path, (serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
        }
        let verdict = self.verdict(&report, &model);
        if let Some(path) = &self.html {
            let name = self.source.model.to_string_lossy();
            let first = outcomes.as_ref().and_then(|all| all.first());
            output::write(
                path,
                pecring::html::run_page(&name, &verdict, &report, &program, first).as_bytes(),
            )?;
        }
        print(&verdict);
        Ok(if report.passed { Verdict::Passed } else { Verdict::Failed })
    }

    /// Each sample's outcome, unless the RTL failed, which the report then explains.
    fn simulate(
        &self,
        rtl: Option<&EditedRtl>,
        program: &Program,
        samples: &[Sample],
        report: &mut Report,
    ) -> Result<Option<Vec<Outcome>>> {
        let features = Features { wave: self.wave.is_some(), ..Features::default() };
        let timing = if self.stalls { Timing::Random } else { Timing::Fixed };
        let wave = self.wave.as_deref().map(Wave::new).transpose()?;
        let conditions = Conditions { timing, seed: self.seed, wave: wave.as_ref().map(Wave::draft) };
        let simulator = match rtl {
            None if self.as_generated || self.stalls || features.wave => {
                Simulator::new(&program.description.config, features)?
            }
            None => Simulator::fast(&program.description.config)?,
            Some(rtl) => {
                let (design, config) = (rtl.chip(), rtl.config.clone());
                let model = build_of(&design, features).load()?;
                rtl.check_ports(&design, model)?;
                Simulator { config, model }
            }
        };
        let runs = simulator.run(program, samples, &conditions);
        wave.map(Wave::finish).transpose()?;
        match runs {
            Ok(runs) => {
                report.add_simulation(&runs);
                Ok(Some(runs.into_iter().map(|(outcome, _)| outcome).collect()))
            }
            Err(SampleFault { fault: Fault::Simulator(error @ Error::Tool(_)), .. }) => Err(error.into()),
            Err(fault) => {
                report.fail(format!("{fault}\nReplay it with: {}", self.replay(fault.sample)));
                Ok(None)
            }
        }
    }

    /// This command, up to the failing sample and with its wave. A later option overrides an earlier one.
    fn replay(&self, sample: usize) -> String {
        let mut words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        words.extend(["--seed".into(), self.seed.to_string(), "--samples".into(), (sample + 1).to_string()]);
        words.extend(self.wave.is_none().then(|| "--wave=failure.fst".into()));
        shlex::try_join(words.iter().map(String::as_str)).expect("arguments hold no NUL")
    }

    fn verdict(&self, report: &Report, model: &Model) -> String {
        if let Some(failure) = &report.failure {
            return format!("FAIL: {failure}");
        }
        let mut references = Vec::from_iter(self.expect.met());
        let (backend, cycles) = match self.backend {
            Backend::Rtl => {
                references.insert(0, "the golden model in every layer".into());
                (
                    if self.rtl.is_some() { "the bundle's RTL" } else { "the RTL" },
                    if self.stalls { "cycles, with random stalls," } else { "cycles" },
                )
            }
            Backend::Golden => ("the golden model", "estimated cycles"),
        };
        let (count, mean) = (report.cycles.len(), report.mean_cycles());
        let ran = format!(
            "{count} sample{} on {backend}, {mean} {cycles} an inference",
            if count == 1 { "" } else { "s" }
        );
        let in_float = float_layers(model).map(|layers| format!(" {layers}")).unwrap_or_default();
        if references.is_empty() {
            format!("Ran {ran}.{in_float}")
        } else {
            format!("PASS: {ran}, equal to {}.{in_float}", references.join(" and to "))
        }
    }
}

/// The layers are checked against the simplified graph, so only this can show a wrong simplification.
fn check_as_imported(
    model: &Model,
    program: &Program,
    samples: &[Sample],
    outputs: &[Sample],
) -> Result<(), String> {
    if model.graph == program.graph {
        return Ok(());
    }
    let expected = map_traces(&model.graph, samples, |trace| trace.outputs(&model.graph));
    expected.iter().zip(outputs).enumerate().try_for_each(|(index, (expected, outputs))| {
        pecring_golden::check_as_imported(expected, outputs)
            .map_err(|reason| format!("in sample {index}, {reason}"))
    })
}

/// Each sample's outputs, and its estimate with the products of each layer.
fn estimate(program: &Program, samples: &[Sample]) -> (Vec<Sample>, Vec<(Estimate, Vec<Products>)>) {
    let runs = map_traces(&program.graph, samples, |trace| {
        (trace.outputs(&program.graph), (program.estimate(Some(&trace.tensors)), trace.products))
    });
    runs.into_iter().unzip()
}
