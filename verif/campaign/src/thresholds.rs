//! The least coverage and mutation score with which the full level passes.

use clap::value_parser;
use serde::{Deserialize, Serialize};

use crate::{Coverage, Level, Mutants, Options};

/// In percent. A report from before there were any has zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Thresholds of the full level")]
pub struct Thresholds {
    /// Fail if line, branch or functional coverage is under this
    #[arg(long, value_name = "PERCENT", default_value_t = 95, value_parser = value_parser!(u8).range(..=100))]
    pub min_coverage: u8,
    /// Fail if toggle coverage is under this
    #[arg(long, value_name = "PERCENT", default_value_t = 90, value_parser = value_parser!(u8).range(..=100))]
    pub min_toggle: u8,
    /// Fail if the tests kill fewer of the mutants that are not equivalent
    #[arg(long, value_name = "PERCENT", default_value_t = 90, value_parser = value_parser!(u8).range(..=100))]
    pub min_killed: u8,
}

/// Rounded down, so that 100% means all.
pub fn percent(value: f64) -> String {
    format!("{:.1}%", (value * 10.0).floor() / 10.0)
}

impl Options {
    /// A sentence for each figure that is too low. A shard, or a choice of tests, is only a part and is not judged.
    pub(crate) fn shortfalls(&self, coverage: &Coverage, mutants: &Mutants) -> Vec<String> {
        let Thresholds { min_coverage, min_toggle, min_killed } = self.thresholds;
        let is_whole = self.level == Level::Full && self.shard.count == 1;
        let [covers, mutates] =
            [self.only.is_empty(), self.only.is_empty() || self.only.iter().any(|kind| kind == "mutant")];
        let figures = [
            (covers, "line coverage", coverage.line, "coverage", min_coverage),
            (covers, "branch coverage", coverage.branch, "coverage", min_coverage),
            (covers, "functional coverage", coverage.functional, "coverage", min_coverage),
            (covers, "toggle coverage", coverage.toggle, "toggle", min_toggle),
            (mutates, "the share of mutants killed", mutants.score(), "killed", min_killed),
        ];
        let shortfall = |(applies, what, figure, option, least): (bool, _, Option<f64>, _, u8)| {
            let figure = figure.filter(|figure| is_whole && applies && *figure < least.into())?;
            Some(format!("{what} is {}, which is under --min-{option} {least}", percent(figure)))
        };
        figures.into_iter().filter_map(shortfall).collect()
    }
}
