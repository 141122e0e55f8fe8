//! Measures the dataflows and the scaling, and renews the tables and the chart that show them.

mod bench;
mod chart;
mod layers;
mod methods;
mod models;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use bench::Bench;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// Small networks under each dataflow
    Layers,
    /// Each method against its baseline
    Methods,
    /// ResNet-18 under each forced exchange
    Forced,
    /// ring256 against mac256
    Ring,
    /// Every size, and the chart
    Sizes,
}

#[derive(Parser)]
struct Arguments {
    /// The tables to renew [default: all]. The last three need the models in PECRING_CASES
    parts: Vec<Part>,
    /// Use the cost model for these presets, in place of their RTL; the tables mark such figures
    #[arg(long, value_delimiter = ',')]
    estimate: Vec<String>,
    /// Synthesise each size's units on these cells [default: take `explore`'s estimates]
    #[arg(long, value_name = "LIB")]
    liberty: Option<PathBuf>,
    /// The folder of the manual
    #[arg(long, default_value = "docs")]
    docs: PathBuf,
}

/// Replaces the table that follows the line `<!-- measured: NAME -->`.
fn renew(page: &Path, name: &str, table: &str) -> Result<()> {
    let (text, marker) = (std::fs::read_to_string(page)?, format!("<!-- measured: {name} -->\n"));
    let (before, rest) =
        text.split_once(&marker).with_context(|| format!("{page:?} lacks the line {marker}"))?;
    let after: String = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
    println!("{table}");
    Ok(std::fs::write(page, [before, &marker, table, &after].concat())?)
}

fn main() -> Result<()> {
    let Arguments { parts, estimate, liberty, docs } = Arguments::parse();
    let mut bench = Bench::new(estimate);
    for part in if parts.is_empty() { Part::value_variants() } else { &parts } {
        let (page, table) = match part {
            Part::Layers => ("dataflows.md", layers::table(&mut bench)?),
            Part::Methods => ("dataflows.md", methods::table(&mut bench)?),
            Part::Forced => ("dataflows.md", models::forced(&mut bench)?),
            Part::Ring => ("scaling.md", models::ring(&mut bench)?),
            Part::Sizes => {
                let liberty = liberty.as_deref().map(pecring_synth::Liberty::read).transpose()?;
                let sizes = models::sizes(&mut bench, liberty.as_ref())?;
                std::fs::write(docs.join("scaling.svg"), chart::draw(&sizes))?;
                ("scaling.md", models::size_table(&sizes))
            }
        };
        renew(&docs.join(page), &format!("{part:?}").to_lowercase(), &table)?;
    }
    Ok(())
}
