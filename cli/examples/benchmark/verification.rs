//! The table of what `verify` finds.

use anyhow::Result;
use serde_json::Value;

use crate::runner::{Runner, items, number};
use crate::table::whole;

/// The tests that passed and their networks, the four kinds of coverage, the proofs, and the mutation score.
/// A run in which a test fails gives no row.
pub fn results(runner: &Runner, build: &str) -> Result<Vec<String>> {
    let report = runner.verify(build)?;
    let passed: Vec<_> = items(&report["tests"]).filter(|test| test["status"] == "passed").collect();
    let networks =
        passed.iter().filter_map(|test| test["networks"].as_f64()).fold(0.0, |sum, count| sum + count);
    // Only a whole run of the full level measures coverage.
    let is_covering = report["coverage"]["line"].is_number() && !build.contains("--only");
    let coverage = ["line", "branch", "functional", "toggle"].map(|kind| {
        let percent = report["coverage"][kind].as_f64().filter(|_| is_covering);
        percent.map_or(String::new(), |percent| format!("{}%", (10.0 * percent).floor() / 10.0))
    });
    let proofs = items(&report["proofs"]).filter(|proof| proof["status"] == "proved").count();
    let counts = [passed.len() as f64, networks, proofs as f64]
        .map(|count| if count > 0.0 { whole(count) } else { String::new() });
    Ok(counts.into_iter().chain(coverage).chain([score(&report["mutants"])]).collect())
}

fn score(mutants: &Value) -> String {
    let (killed, counted) =
        (number(&mutants["killed"]), number(&mutants["total"]) - number(&mutants["equivalent"]));
    if counted == 0.0 {
        String::new()
    } else {
        format!("{killed} of {counted}, {:.1}%", 100.0 * killed / counted)
    }
}
