//! How fast the tools themselves are. These are wall times, so the machine must be idle.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use wait4::Wait4;

use crate::Peers;
use crate::runner::{Runner, mean_cycles, number};
use crate::table::{Table, whole};

/// The seconds and the peak megabytes of a command.
fn time(command: &mut Command) -> Result<(f64, f64)> {
    let started = Instant::now();
    let usage = command.spawn()?.wait4()?;
    ensure!(usage.status.success(), "this failed: {command:?}");
    Ok((started.elapsed().as_secs_f64(), usage.rusage.maxrss as f64 / 1e6))
}

pub fn speeds(runner: &Runner, peers: &Peers) -> Result<Table> {
    let scratch = tempfile::tempdir()?;
    let report = scratch.path().join("report.json");
    let simulate = |case| {
        let mut command = runner.run_command(case, "--samples 1 --report")?;
        time(command.arg(&report).env("PECRING_CACHE", scratch.path()))
    };
    let (build, _) = simulate("hello_world")?;
    let mut table = Table::new(&["model", "compile, s", "compile, MB", "simulated cycles a second"]);
    for case in peers.keys() {
        let mut compile = runner.command("compile");
        let (seconds, megabytes) =
            time(compile.arg(runner.model(case)?).arg("--out").arg(scratch.path().join(case)))?;
        simulate(case)?;
        let report = serde_json::from_slice(&std::fs::read(&report)?)?;
        let rate = mean_cycles(&report) / number(&report["sim_seconds"]);
        table.row(case, [format!("{seconds:.2}"), whole(megabytes), whole((rate / 1e3).round() * 1e3)]);
    }
    table.row(&format!("building the simulator takes {build:.0} s"), [const { String::new() }; 3]);
    Ok(table)
}
