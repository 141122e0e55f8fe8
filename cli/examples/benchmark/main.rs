//! The benchmarks. Every figure but those of small networks in `dataflows` comes from the `pecring` command, called as a user calls it.

mod chart;
mod cycles;
mod dataflows;
mod energy;
mod hardware;
mod pages;
mod prices;
mod programs;
mod runner;
mod scaling;
mod scaling_chart;
mod table;
mod tools;
mod verification;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use pages::Pages;
use runner::Runner;
use table::code;

/// For each model, the peer's cycles with so many multipliers, under keys such as `mac256`.
type Peers = BTreeMap<String, BTreeMap<String, f64>>;

/// The build of the chart, and of the tables that name none.
const DEFAULT_BUILD: &str = "mac256";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Every other part, in this order
    All,
    /// Each build's cycles beside the peer's; needs --peers
    Cycles,
    /// Detectors, segmenters, transformers and audio models beside the peer; needs --application-peers
    Applications,
    /// Cycles with slower external memories; needs --peers
    Memories,
    /// Networks that nothing was tuned for; needs --untuned
    Others,
    /// Cycles with and without skipping zeros
    Skipping,
    /// Memory and traffic of the orders of layers
    Fusing,
    /// The sizes of compiled programs
    Programs,
    /// Each build's shape, and its cycles on ResNet-8
    Presets,
    /// Each build's whole area and clock; needs --liberty
    Area,
    /// Each build's resources on an FPGA
    Fpga,
    /// The quick estimate's prices, fitted to the gates; needs --liberty
    Prices,
    /// Energy on the gates and by the quick estimate; needs --liberty
    Energy,
    /// What the ring, depth first and skipping do to it; needs --liberty
    Savings,
    /// Small networks under each dataflow, and each method against its baseline
    Dataflows,
    /// ResNet-18 under each forced exchange
    Forced,
    /// ring256 against mac256; needs --peers
    Ring,
    /// Cycles at every size, and their chart with the areas
    Sizes,
    /// Each run of `verify`: tests, coverage, proofs and mutants
    Verification,
    /// The speed of the tools, on an idle machine; needs --peers
    Tools,
}

/// Measures the figures of the manual's tables, and prints them.
#[derive(Parser)]
#[command(name = "scripts/benchmark")]
struct Arguments {
    #[arg(default_value = "cycles")]
    parts: Vec<Part>,
    /// Also put the tables into docs/
    #[arg(long)]
    write: bool,
    /// Measure only this build, such as mac64 or "mac16 --fpga ecp5"; may be repeated [default: all that the
    /// part's tables have]
    #[arg(long = "preset", value_name = "BUILD")]
    builds: Vec<String>,
    /// Folders of cases, each with a model, inputs.npy and expected.npy
    #[arg(long, env = "PECRING_CASES", value_delimiter = ':')]
    cases: Vec<PathBuf>,
    /// The peer's cycles, as {"case": {"mac256": cycles}}
    #[arg(long, value_name = "PEERS.json")]
    peers: Option<PathBuf>,
    /// The same for the applications
    #[arg(long, value_name = "PEERS.json")]
    application_peers: Option<PathBuf>,
    /// The sky130 cell library
    #[arg(long, value_name = "LIB")]
    liberty: Option<PathBuf>,
    /// The folder that `scripts/models/convert.py untuned` wrote
    #[arg(long, value_name = "DIR")]
    untuned: Option<PathBuf>,
    /// Keep reports in this folder, and take those that are there in place of measuring again
    #[arg(long, value_name = "DIR")]
    resume: Option<PathBuf>,
    #[arg(long, hide = true)]
    docs: PathBuf,
}

fn needed<'a>(path: &'a Option<PathBuf>, option: &str) -> Result<&'a Path> {
    path.as_deref().with_context(|| format!("this part needs {option}"))
}

fn read_peers(path: &Option<PathBuf>, option: &str) -> Result<Peers> {
    let path = needed(path, option)?;
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_str(&text)
        .with_context(|| format!("{option} must map each case to its cycles by preset"))
}

impl Arguments {
    fn peers(&self) -> Result<Peers> {
        read_peers(&self.peers, "--peers")
    }

    /// Renews the chosen rows of a table that has one for each build.
    fn renew_rows(
        &self,
        pages: &mut Pages,
        name: &str,
        cells: impl Fn(&str) -> Result<Vec<String>>,
    ) -> Result<()> {
        let mut table = pages.table(name)?;
        let chosen: Vec<_> = self.builds.iter().flat_map(|build| table.builds_like(build)).collect();
        for build in if chosen.is_empty() { table.builds() } else { chosen } {
            table.row(&code(&build), cells(&build)?);
        }
        pages.put(name, &table)
    }

    /// With `--write`, saves a file whose path starts from the manual's folder.
    fn save(&self, file: &str, text: &str) -> Result<()> {
        Ok(self.write.then(|| std::fs::write(self.docs.join(file), text)).transpose().map(drop)?)
    }

    fn cycles(&self, runner: &Runner, pages: &mut Pages) -> Result<()> {
        let peers = self.peers()?;
        let listed = pages.names_after(cycles::OF_BUILD);
        for build in if self.builds.is_empty() { listed } else { self.builds.clone() } {
            pages.put(
                &format!("{}{build}", cycles::OF_BUILD),
                &cycles::against_peer(runner, &peers, &build)?,
            )?;
            if build == DEFAULT_BUILD {
                pages.put("losses", &cycles::losses(runner, &peers)?)?;
                self.save("performance.svg", &chart::bars(&cycles::speedups(runner, &peers, &build)?))?;
            }
        }
        Ok(())
    }

    fn measure(&self, part: Part, runner: &Runner, pages: &mut Pages) -> Result<()> {
        let liberty = || needed(&self.liberty, "--liberty");
        match part {
            Part::All => unreachable!("it stands for the others"),
            Part::Cycles => self.cycles(runner, pages),
            Part::Applications => {
                let peers = read_peers(&self.application_peers, "--application-peers")?;
                pages.put("applications", &cycles::applications(runner, &peers)?)
            }
            Part::Memories => pages.put("memories", &cycles::memories(runner, &self.peers()?)?),
            Part::Others => {
                pages.put("others", &cycles::others(runner, needed(&self.untuned, "--untuned")?)?)
            }
            Part::Skipping => pages.put("skipping", &cycles::skipping(runner)?),
            Part::Fusing => pages.put("fusing", &cycles::fusing(runner, pages.table("fusing")?)?),
            Part::Programs => pages.put("programs", &programs::sizes(runner, pages.table("programs")?)?),
            Part::Presets => self.renew_rows(pages, "presets", |build| hardware::shape(runner, build)),
            Part::Area => self.renew_rows(pages, "area", |build| hardware::area(runner, liberty()?, build)),
            Part::Fpga => self.renew_rows(pages, "fpga", |build| hardware::fpga(runner, build)),
            Part::Energy => {
                pages.put("energy", &energy::of_cases(runner, liberty()?, pages.table("energy")?)?)
            }
            Part::Savings => {
                pages.put("savings", &energy::of_choices(runner, liberty()?, pages.table("savings")?)?)
            }
            Part::Prices => {
                let text = prices::fitted(runner, liberty()?, &pages.table("energy")?)?;
                print!("{text}");
                self.save("../compiler/src/energy/sky130.toml", &text)
            }
            Part::Dataflows => {
                let mut bench = dataflows::Bench::default();
                pages.put("layers", &dataflows::layers::table(&mut bench)?)?;
                pages.put("methods", &dataflows::methods::table(&mut bench)?)
            }
            Part::Forced => pages.put("forced", &dataflows::forced(runner)?),
            Part::Ring => pages.put("ring", &scaling::ring(runner, &self.peers()?)?),
            Part::Sizes => {
                let sizes = scaling::sizes(runner, &pages.table("area")?)?;
                self.save("scaling.svg", &scaling_chart::draw(&sizes))?;
                pages.put("sizes", &scaling::size_table(&sizes))
            }
            Part::Verification => {
                self.renew_rows(pages, "verification", |build| verification::results(runner, build))
            }
            Part::Tools => pages.put("tools", &tools::speeds(runner, &self.peers()?)?),
        }
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let scratch = tempfile::tempdir()?;
    let folders = arguments.cases.iter().chain(&arguments.untuned).cloned().collect();
    let runner = Runner::new(folders, arguments.resume.clone().unwrap_or(scratch.path().to_owned()))?;
    let mut pages = Pages::read(&arguments.docs, arguments.write)?;
    let is_all = arguments.parts.contains(&Part::All);
    for &part in if is_all { &Part::value_variants()[1..] } else { &arguments.parts } {
        arguments.measure(part, &runner, &mut pages)?;
        if pages.writes && matches!(part, Part::Cycles | Part::Area) {
            pages.put("efficiency", &hardware::efficiency(&pages)?)?;
        }
    }
    Ok(())
}
