//! Energy on the gates, beside the quick estimate.

use std::path::Path;

use anyhow::Result;

use crate::runner::{Runner, number};
use crate::table::{Table, whole};

/// In the second column of a row that is too long for the gates.
const ESTIMATE_ONLY: &str = "estimate only";

fn microjoules(energy: f64) -> String {
    format!("{energy:.*}", if energy < 10.0 { 2 } else { 1 })
}

fn estimate(runner: &Runner, case: &str, options: &str) -> Result<serde_json::Value> {
    runner.run(case, &format!("--backend golden --samples 1 {options}"))
}

/// Each row names a case, and says whether the estimate's prices were fitted to it.
pub fn of_cases(runner: &Runner, liberty: &Path, mut table: Table) -> Result<Table> {
    for row in &mut table.rows {
        let estimated = number(&estimate(runner, &row[0], "")?["energy_uj"]);
        row.truncate(2);
        if row[1] == ESTIMATE_ONLY {
            row.extend(["".into(), microjoules(estimated), "".into(), "".into()]);
            continue;
        }
        let gates = runner.power(liberty, &row[0], "")?;
        let measured = number(&gates["energy_uj"]);
        let idle = number(&gates["idle_pj_per_cycle"]) / number(&gates["busy_pj_per_cycle"]);
        let error = format!("{:+.0}%", 100.0 * (estimated / measured - 1.0));
        row.extend([microjoules(measured), microjoules(estimated), error, format!("{:.2}%", 100.0 * idle)]);
    }
    Ok(table)
}

/// Each row names a case and some options.
pub fn of_choices(runner: &Runner, liberty: &Path, mut table: Table) -> Result<Table> {
    for row in &mut table.rows {
        let options = row[1].replace('`', "");
        let (gates, usual) = (runner.power(liberty, &row[0], &options)?, runner.power(liberty, &row[0], "")?);
        let energy = number(&gates["energy_uj"]);
        row.truncate(2);
        row.extend([
            whole(number(&gates["cycles"])),
            microjoules(energy),
            crate::table::times(energy / number(&usual["energy_uj"])),
        ]);
    }
    Ok(table)
}
