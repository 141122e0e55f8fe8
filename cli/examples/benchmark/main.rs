//! The benchmarks. Every figure comes from the `pecring` command, called as a user calls it.

mod chart;
mod cycles;
mod hardware;
mod runner;
mod table;
mod tools;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use pecring_tools::{Value, fill};

use runner::Runner;

/// For each model, the peer's cycles on each preset.
type Peers = BTreeMap<String, BTreeMap<String, f64>>;

/// Measures the cases in the folders of PECRING_CASES. With --liberty it rewrites docs/performance.md,
/// which takes about half an hour; without, it prints one preset's cycles beside the peer's.
#[derive(Parser)]
struct Arguments {
    /// Folders of cases, each with a model, inputs.npy and expected.npy
    #[arg(long, env = "PECRING_CASES", value_delimiter = ':', required = true)]
    cases: Vec<PathBuf>,
    /// The peer's cycles, as {"case": {"preset": cycles}}
    #[arg(long, value_name = "PEERS.json")]
    peers: PathBuf,
    /// The preset to print
    #[arg(long, default_value = "mac256", conflicts_with = "liberty")]
    preset: String,
    /// The sky130 cell library, for area and clock
    #[arg(long, value_name = "LIB", requires = "untuned")]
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

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let text = std::fs::read_to_string(&arguments.peers)
        .with_context(|| format!("cannot read {}", arguments.peers.display()))?;
    let peers: Peers =
        serde_json::from_str(&text).context("--peers must map each case to its cycles by preset")?;
    let scratch = tempfile::tempdir()?;
    let folders = arguments.cases.iter().chain(&arguments.untuned).cloned().collect();
    let runner = Runner::new(folders, arguments.resume.unwrap_or(scratch.path().to_owned()))?;
    let (Some(liberty), Some(untuned)) = (&arguments.liberty, &arguments.untuned) else {
        print!("{}", cycles::against_peer(&runner, &peers, &arguments.preset)?);
        return Ok(());
    };
    let sections = [
        ("mac256", cycles::against_peer(&runner, &peers, "mac256")?),
        ("mac64", cycles::against_peer(&runner, &peers, "mac64")?),
        ("mac1024", cycles::against_peer(&runner, &peers, "mac1024")?),
        ("losses", cycles::losses(&runner, &peers)?),
        ("others", cycles::others(&runner, untuned)?),
        ("skipping", cycles::skipping(&runner)?),
        ("presets", hardware::presets(&runner)?),
        ("silicon", hardware::silicon(&runner, liberty)?),
        ("efficiency", hardware::efficiency(&runner, liberty, &peers)?),
        ("tools", tools::speeds(&runner, &peers)?),
    ];
    let tables: Value =
        sections.into_iter().map(|(name, table)| (name, table.trim_end().to_owned())).collect();
    let page = fill(include_str!("performance.md"), &tables);
    std::fs::write(
        arguments.docs.join("performance.svg"),
        chart::bars(&cycles::speedups(&runner, &peers, "mac256")?),
    )?;
    Ok(std::fs::write(arguments.docs.join("performance.md"), page)?)
}
