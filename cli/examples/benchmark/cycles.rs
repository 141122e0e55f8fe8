//! The tables of cycles.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::Peers;
use crate::runner::{Runner, items, mean_cycles, number};
use crate::table::{Table, times, whole};

/// Its weights take nearly all of its time to cross the bus, whatever computes them.
const BUS_BOUND: &str = "mlperf_autoencoder";
/// A build with one lane skips zero weights too. With one multiplier, the bus is far from the limit.
const ONE_LANE: &str =
    "--set cores=1 --set pecs_per_chain=1 --set multipliers_per_pec=1 --set lanes=1 --set scan_ratio=8";

fn on(runner: &Runner, case: &str, preset: &str) -> Result<Value> {
    runner.run(case, &format!("--preset {preset}"))
}

fn estimate_error(runner: &Runner, case: &str, preset: &str) -> Result<String> {
    let estimate = mean_cycles(&runner.run(case, &format!("--preset {preset} --backend golden"))?);
    Ok(format!("{:+.1}%", 100.0 * (estimate / mean_cycles(&on(runner, case, preset)?) - 1.0)))
}

/// The fewest cycles of any design that skips nothing.
fn dense_limit(report: &Value) -> f64 {
    items(&report["layers"]).map(|layer| number(&layer["macs"])).sum::<f64>() / number(&report["multipliers"])
}

pub fn speedups(runner: &Runner, peers: &Peers, preset: &str) -> Result<Vec<(String, f64)>> {
    let speedup = |(case, figures): (&String, &std::collections::BTreeMap<String, f64>)| {
        let peer =
            figures.get(preset).with_context(|| format!("--peers has no figure for {case} on {preset}"))?;
        Ok((case.clone(), peer / mean_cycles(&on(runner, case, preset)?)))
    };
    peers.iter().map(speedup).collect()
}

pub fn against_peer(runner: &Runner, peers: &Peers, preset: &str) -> Result<String> {
    let mut table =
        Table::new(&["model", "cycles on RTL", "Ethos-U, estimated", "fewer by", "our cost model's error"]);
    let speedups = speedups(runner, peers, preset)?;
    for (case, speedup) in &speedups {
        let cycles = mean_cycles(&on(runner, case, preset)?);
        table.row(
            case,
            [
                whole(cycles),
                whole(peers[case][preset]),
                times(*speedup),
                estimate_error(runner, case, preset)?,
            ],
        );
    }
    for (name, left_out) in [("geometric mean", ""), ("the same without the autoencoder", BUS_BOUND)] {
        let logs: Vec<_> =
            speedups.iter().filter(|(case, _)| case != left_out).map(|(_, speedup)| speedup.ln()).collect();
        let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
        table.row(name, [String::new(), String::new(), format!("**{}**", times(mean)), String::new()]);
    }
    Ok(table.finish())
}

pub fn losses(runner: &Runner, peers: &Peers) -> Result<String> {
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
        let report = on(runner, case, "mac256")?;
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
    Ok(table.finish())
}

pub fn others(runner: &Runner, untuned: &Path) -> Result<String> {
    let names =
        std::fs::read_dir(untuned)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut cases = names.collect::<Result<Vec<_>>>()?;
    cases.sort();
    let mut table = Table::new(&["model", "cycles on RTL", "dense limit", "our cost model's error"]);
    for case in ["onnx_resnet18"].into_iter().chain(cases.iter().map(String::as_str)) {
        let report = on(runner, case, "mac256")?;

        table.row(
            case,
            [
                whole(mean_cycles(&report)),
                whole(dense_limit(&report)),
                estimate_error(runner, case, "mac256")?,
            ],
        );
    }
    Ok(table.finish())
}

pub fn skipping(runner: &Runner) -> Result<String> {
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
    Ok(table.finish())
}
