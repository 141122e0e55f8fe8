//! The tables of cycles.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::runner::{Runner, items, mean_cycles, number};
use crate::table::{Table, code, times, whole};
use crate::{DEFAULT_BUILD, Peers};

/// Starts the name of each build's table of cycles.
pub const OF_BUILD: &str = "cycles of ";
/// The title of its column of counts.
pub const COUNTED: &str = "cycles on RTL";
/// Its weights take nearly all of its time to cross the bus, whatever computes them.
const BUS_BOUND: &str = "mlperf_autoencoder";
/// A build with one lane skips zero weights too. With one multiplier, the bus is far from the limit.
const ONE_LANE: &str =
    "--set cores=1 --set pecs_per_chain=1 --set multipliers_per_pec=1 --set lanes=1 --set scan_ratio=8";

fn on(runner: &Runner, case: &str, build: &str) -> Result<Value> {
    runner.run(case, &format!("--preset {build}"))
}

fn estimate_error(runner: &Runner, case: &str, build: &str) -> Result<String> {
    let estimate = mean_cycles(&runner.run(case, &format!("--preset {build} --backend golden"))?);
    Ok(format!("{:+.1}%", 100.0 * (estimate / mean_cycles(&on(runner, case, build)?) - 1.0)))
}

/// The fewest cycles of any design that skips nothing.
fn dense_limit(report: &Value) -> f64 {
    items(&report["layers"]).map(|layer| number(&layer["macs"])).sum::<f64>() / number(&report["multipliers"])
}

/// The cycles of the peer that has as many multipliers as the build.
fn peer_cycles(peers: &Peers, case: &str, report: &Value) -> Result<f64> {
    let key = format!("mac{}", report["multipliers"]);
    peers[case].get(&key).copied().with_context(|| format!("--peers has no figure for {case} on {key}"))
}

pub fn speedups(runner: &Runner, peers: &Peers, build: &str) -> Result<Vec<(String, f64)>> {
    let speedup = |case: &String| {
        let report = on(runner, case, build)?;
        Ok((case.clone(), peer_cycles(peers, case, &report)? / mean_cycles(&report)))
    };
    peers.keys().map(speedup).collect()
}

pub fn against_peer(runner: &Runner, peers: &Peers, build: &str) -> Result<Table> {
    let mut table =
        Table::new(&["model", COUNTED, "Ethos-U, estimated", "fewer by", "our cost model's error"]);
    let speedups = speedups(runner, peers, build)?;
    for (case, speedup) in &speedups {
        let report = on(runner, case, build)?;
        table.row(
            case,
            [
                whole(mean_cycles(&report)),
                whole(peer_cycles(peers, case, &report)?),
                times(*speedup),
                estimate_error(runner, case, build)?,
            ],
        );
    }
    for (name, left_out) in [("geometric mean", ""), ("the same without the autoencoder", BUS_BOUND)] {
        let logs: Vec<_> =
            speedups.iter().filter(|(case, _)| case != left_out).map(|(_, speedup)| speedup.ln()).collect();
        let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
        table.row(name, [String::new(), String::new(), format!("**{}**", times(mean)), String::new()]);
    }
    Ok(table)
}

/// Some of these take millions of cycles, so each runs its first input only.
pub fn applications(runner: &Runner, peers: &Peers) -> Result<Table> {
    let mut table =
        Table::new(&["model", COUNTED, "Ethos-U, estimated", "fewer by", "operators left to its CPU"]);
    let mut logs = 0.0;
    for (case, figures) in peers {
        let report = on(runner, case, &format!("{DEFAULT_BUILD} --samples 1"))?;
        let (ours, theirs) = (mean_cycles(&report), peer_cycles(peers, case, &report)?);
        let on_cpu = figures.get("cpu_operators").map_or(String::new(), |&count| whole(count));
        table.row(case, [whole(ours), whole(theirs), times(theirs / ours), on_cpu]);
        logs += (theirs / ours).ln();
    }
    let mean = format!("**{}**", times((logs / peers.len() as f64).exp()));
    table.row("geometric mean", [String::new(), String::new(), mean, String::new()]);
    Ok(table)
}

pub fn losses(runner: &Runner, peers: &Peers) -> Result<Table> {
    let states = ["busy", "wait_weights", "wait_scan", "wait_output", "wait_input", "idle"];
    let mut table = Table::new(&[
        "model",
        "busy",
        "weights",
        "scan",
        "output",
        "earlier layers",
        "start and end",
        "multipliers used while busy",
    ]);
    for case in peers.keys() {
        let report = on(runner, case, DEFAULT_BUILD)?;
        let cycles =
            states.map(|state| items(&report["cores"]).map(|core| number(&core[state])).sum::<f64>());
        let products: f64 = items(&report["layers"])
            .map(|layer| number(&layer["macs"]) - number(&layer["skipped_macs"]))
            .sum();
        let offered = cycles[0] * number(&report["multipliers"]) / number(&report["config"]["cores"]);
        let shares =
            cycles.map(|own| own / cycles.iter().sum::<f64>()).into_iter().chain([products / offered]);
        table.row(case, shares.map(|share| format!("{:.0}%", 100.0 * share)));
    }
    Ok(table)
}

/// Each cell has the cycles of the first sample, and the cost model's error.
pub fn memories(runner: &Runner, peers: &Peers) -> Result<Table> {
    let memories = ["--memory-latency 200", "--memory dram", "--memory flash"];
    let titles = memories.map(code);
    let mut table = Table::new(&["model", &titles[0], &titles[1], &titles[2]]);
    for case in peers.keys() {
        let cell = |memory: &&str| {
            let build = format!("{DEFAULT_BUILD} --samples 1 {memory}");
            let cycles = whole(mean_cycles(&on(runner, case, &build)?));
            Ok(format!("{cycles} ({})", estimate_error(runner, case, &build)?))
        };
        table.row(case, memories.iter().map(cell).collect::<Result<Vec<_>>>()?);
    }
    Ok(table)
}

/// Renews the figures of a table whose rows start with a case and its options.
pub fn fusing(runner: &Runner, mut table: Table) -> Result<Table> {
    for row in &mut table.rows {
        let report = runner.run(&row[0], &format!("--samples 1 {}", row[1].replace('`', "")))?;
        let bytes = ["peak_activation_bytes", "external_read_bytes", "external_write_bytes"];
        row.truncate(2);
        row.extend(
            bytes.map(|key| number(&report[key])).into_iter().chain([mean_cycles(&report)]).map(whole),
        );
    }
    Ok(table)
}

pub fn others(runner: &Runner, untuned: &Path) -> Result<Table> {
    let names =
        std::fs::read_dir(untuned)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut cases = names.collect::<Result<Vec<_>>>()?;
    cases.sort();
    let mut table = Table::new(&["model", COUNTED, "dense limit", "our cost model's error"]);
    for case in ["onnx_resnet18"].into_iter().chain(cases.iter().map(String::as_str)) {
        let report = on(runner, case, DEFAULT_BUILD)?;
        table.row(
            case,
            [
                whole(mean_cycles(&report)),
                whole(dense_limit(&report)),
                estimate_error(runner, case, DEFAULT_BUILD)?,
            ],
        );
    }
    Ok(table)
}

pub fn skipping(runner: &Runner) -> Result<Table> {
    let mut table = Table::new(&[
        "model and build",
        "cycles without",
        "cycles with",
        "faster by",
        "than the dense limit",
    ]);
    for (case, build) in [("mlperf_resnet8", "--preset mac256"), ("onnx_mnist_pruned", ONE_LANE)] {
        let dense = mean_cycles(&runner.run(case, &format!("{build} --set zero_skip=false"))?);
        let report = runner.run(case, build)?;
        let sparse = mean_cycles(&report);
        table.row(
            &format!("{case}, `{build}`"),
            [whole(dense), whole(sparse), times(dense / sparse), times(dense_limit(&report) / sparse)],
        );
    }
    Ok(table)
}
