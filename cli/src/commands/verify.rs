//! `pecring verify`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use pecring_campaign::{Campaign, ModelHash, Options, Record, Report, Status, UserModel, percent};
use pecring_model::{ImportOptions, Model};
use pecring_sim::EditedRtl;
use pecring_spec::Hardware;

use super::Verdict;
use super::output::{self, Wave, plain, print};
use super::slurm::Slurm;

/// Most lines of a failure, or of a kind's skipped tests, that are printed. The report has them all.
const SHOWN_LINES: usize = 20;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("cluster").arg("slurm").conflicts_with_all(["shard", "merge", "list", "wave"]))]
pub struct Arguments {
    /// Your own .tflite or .onnx models, to run beside the random ones
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    #[command(flatten)]
    import: ImportOptions,
    #[command(flatten)]
    options: Options,
    /// Test the files of this bundle, as you have edited them, with its config.toml
    #[arg(long, value_name = "BUNDLE_DIR", conflicts_with_all = ["Hardware", "mutants", "soak"])]
    rtl: Option<PathBuf>,
    /// How many tests to run at a time [default: one for each processor]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Write the results as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "R.xml")]
    junit: Option<PathBuf>,
    /// Write the waveform of the one test that --only names
    #[arg(long, value_name = "W.fst", requires = "only")]
    wave: Option<PathBuf>,
    /// Keep each proof's .sby file, log and traces in a folder under this one
    #[arg(long, value_name = "DIR")]
    proofs: Option<PathBuf>,
    /// Name the tests and run nothing
    #[arg(long, conflicts_with_all = ["report", "junit", "wave"])]
    list: bool,
    /// Join the reports of all shards and run nothing
    #[arg(long, value_name = "R.json", num_args = 1..)]
    #[arg(conflicts_with_all = ["models", "ImportOptions", "MemoryOptions", "Hardware", "list", "wave", "proofs", "rtl"])]
    #[arg(conflicts_with_all = ["level", "seed", "shard", "only", "soak", "mutants", "Thresholds"])]
    merge: Vec<PathBuf>,
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    cluster: Slurm,
}

impl Arguments {
    pub fn execute(&self) -> Result<Verdict> {
        self.jobs.into_iter().for_each(pecring_tools::limit_jobs);
        let as_task = self.cluster.serve(|shard| {
            let campaign =
                Campaign { options: Options { shard, ..self.options.clone() }, ..self.campaign()? };
            Ok(campaign.run(|name| self.replay(name), |records| print(&describe(records)))?)
        });
        if let Some(verdict) = as_task {
            return verdict;
        }
        let read = self.models.iter().chain(&self.hardware.config).chain(&self.merge);
        output::clear_destinations(read, self.report.iter().chain(&self.junit).chain(&self.wave))?;
        if self.list {
            print(&self.campaign()?.names()?.join("\n"));
            return Ok(Verdict::Passed);
        }
        let report = match self.cluster.tasks() {
            Some(tasks) => {
                let tests = self.campaign()?.names()?.len();
                merged(self.cluster.gather(tasks.min(tests as u32))?)?
            }
            None if self.merge.is_empty() => self.run()?,
            None => merged(self.read_shards()?)?,
        };
        if let Some(path) = &self.report {
            output::write(path, (serde_json::to_string_pretty(&report)? + "\n").as_bytes())?;
        }
        if let Some(path) = &self.junit {
            output::write(path, &report.junit())?;
        }
        print(&summary(&report));
        Ok(if report.passed { Verdict::Passed } else { Verdict::Failed })
    }

    fn campaign(&self) -> Result<Campaign> {
        let load = |path: &PathBuf| {
            let graph = Model::load(path, &self.import)?.graph;
            let hash = ModelHash::new(path, &graph).map_err(pecring_tools::at(path))?;
            Ok(UserModel { name: path.display().to_string(), graph, hash })
        };
        let rtl = self.rtl.as_deref().map(EditedRtl::read).transpose()?;
        let config = EditedRtl::config_or(rtl.as_ref(), &self.hardware)?;
        let models = self.models.iter().map(load).collect::<Result<_>>()?;
        Ok(Campaign {
            config,
            rtl,
            options: self.options.clone(),
            models,
            wave: None,
            proofs: self.proofs.clone(),
        })
    }

    fn run(&self) -> Result<Report> {
        let wave = self.wave.as_deref().map(Wave::new).transpose()?;
        let campaign = Campaign { wave: wave.as_ref().map(Wave::draft), ..self.campaign()? };
        if self.wave.is_some() {
            let simulated = matches!(&campaign.names()?[..], [name] if Campaign::has_wave(name));
            ensure!(
                simulated,
                "--wave needs --only to name one unit, network, model, host or soak test; see --list"
            );
        }
        let report = campaign.run(|name| self.replay(name), |records| print(&describe(records)))?;
        wave.map(Wave::finish).transpose()?;
        Ok(report)
    }

    fn read_shards(&self) -> Result<Vec<Report>> {
        let read = |path: &PathBuf| -> Result<Report> {
            let parse = || -> Result<_> {
                Ok(serde_json::from_reader(std::io::BufReader::new(std::fs::File::open(path)?))?)
            };
            parse()
                .with_context(|| format!("cannot read {}; give what `verify --report` wrote", path.display()))
        };
        self.merge.iter().map(read).collect()
    }

    /// The command that runs one test alone.
    fn replay(&self, name: &str) -> String {
        let (Hardware { preset, config, set }, options) = (&self.hardware, &self.options);
        let mut words =
            vec![std::env::args_os().next().unwrap_or_default().display().to_string(), "verify".into()];
        words.extend(preset.iter().map(|name| format!("--preset={name}")));
        words.extend(config.iter().map(|path| format!("--config={}", path.display())));
        words.extend(self.rtl.iter().map(|path| format!("--rtl={}", path.display())));
        words.extend(set.iter().map(|setting| format!("--set={setting}")));
        words.push(format!("--level={:?}", options.level).to_lowercase());
        words.extend([format!("--seed={}", options.seed), format!("--only={name}")]);
        words.extend(options.soak.map(|count| format!("--soak={count}")));
        words.extend(options.mutants.map(|count| format!("--mutants={count}")));
        words.extend(options.memory.arguments());
        words.extend(Campaign::has_wave(name).then(|| "--wave=failure.fst".into()));
        words.extend(name.starts_with("proof/").then(|| "--proofs=proofs".into()));
        if name.starts_with("model/") {
            words.push("--".into());
            words.extend(self.models.iter().map(|path| path.display().to_string()));
        }
        let words =
            words.iter().flat_map(|word| match word.split_once('=').filter(|_| word.starts_with("--")) {
                Some((option, value)) => vec![option, value],
                None => vec![word.as_str()],
            });
        shlex::try_join(words).expect("arguments hold no NUL")
    }
}

fn merged(shards: Vec<Report>) -> Result<Report> {
    let report = Report::merge(shards)?;
    report.kinds().for_each(|records| print(&describe(records)));
    Ok(report)
}

/// A line for one kind of test, and what did not pass.
fn describe(records: &[Record]) -> String {
    let having = |status| records.iter().filter(move |record| record.status == status);
    let (networks, seconds) =
        records.iter().fold((0, 0.0), |sum, record| (sum.0 + record.networks, sum.1 + record.seconds));
    let (kind, passed) = (plain(records[0].kind()), having(Status::Passed).count());
    let networks = if networks > 0 { format!(", {networks} networks") } else { String::new() };
    let mut lines =
        vec![format!("{kind:<11} {passed} of {} passed{networks}, {seconds:.0} s", records.len())];
    for record in having(Status::Skipped).take(SHOWN_LINES) {
        lines.push(format!("  {}: {}", record.name, record.message.as_deref().unwrap_or_default()));
    }
    for record in having(Status::Failed) {
        lines.push(format!("FAIL {}", record.name));
        let message = record.message.iter().flat_map(|message| message.lines()).take(SHOWN_LINES);
        lines.extend(message.map(|line| format!("  {line:.400}")));
        lines.extend(record.replay.iter().map(|command| format!("  Replay it with: {command}")));
    }
    lines.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n")
}

fn summary(report: &Report) -> String {
    let (coverage, mutants) = (&report.coverage, &report.mutants);
    let kinds = [
        ("line", coverage.line),
        ("branch", coverage.branch),
        ("toggle", coverage.toggle),
        ("functional", coverage.functional),
    ];
    let measured = kinds.iter().filter_map(|(kind, figure)| Some(format!("{kind} {}", percent((*figure)?))));
    let measured = measured.collect::<Vec<_>>().join(", ");
    let mut text = if measured.is_empty() { String::new() } else { format!("Coverage: {measured}.\n") };
    if mutants.total > 0 {
        let (total, killed, equivalent) = (mutants.total, mutants.killed, mutants.equivalent);
        text += &format!(
            "Mutants: {killed} of {total} killed, {equivalent} equivalent, {} alive.\n",
            total - killed - equivalent
        );
    }
    text + &match report.failures() {
        0 if !report.shortfalls.is_empty() => format!(
            "FAIL: {}. The report's `points` and `mutants` name what the tests miss.",
            report.shortfalls.join("; ")
        ),
        0 if !report.passed => format!(
            "FAIL: nothing was checked, as {}. Use fewer shards, or name more tests with --only.",
            if report.tests.is_empty() { "no test ran" } else { "every test was skipped" }
        ),
        0 => format!("PASS: none of {} tests failed.", report.tests.len()),
        failed => format!("FAIL: {failed} of {} tests.", report.tests.len()),
    }
}
