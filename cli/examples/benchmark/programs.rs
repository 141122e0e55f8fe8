//! The table of program sizes.

use anyhow::{Result, ensure};

use crate::runner::Runner;
use crate::table::{Table, times, whole};

const PLAIN_WEIGHTS: &str = "--set packed_weights=false --set weight_skip=false --set two_of_four=false";

fn program_bytes(runner: &Runner, case: &str, options: &str) -> Result<f64> {
    let (folder, mut command) = (tempfile::tempdir()?, runner.command("compile"));
    command.arg(runner.model(case)?).arg("--out").arg(folder.path()).args(options.split_whitespace());
    ensure!(command.status()?.success(), "this failed: {command:?}");
    Ok(folder.path().join("program.bin").metadata()?.len() as f64)
}

/// Renews the figures of a table whose rows start with a case.
pub fn sizes(runner: &Runner, mut table: Table) -> Result<Table> {
    for row in &mut table.rows {
        let file = runner.model(&row[0])?.metadata()?.len() as f64;
        let [plain, packed] =
            [program_bytes(runner, &row[0], PLAIN_WEIGHTS)?, program_bytes(runner, &row[0], "")?];
        row.truncate(1);
        row.extend([whole(file), whole(plain), whole(packed), times(packed / file)]);
    }
    Ok(table)
}
