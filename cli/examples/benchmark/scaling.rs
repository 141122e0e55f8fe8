//! Outside models on the ring, and at every size.

use anyhow::Result;

use crate::Peers;
use crate::runner::{Runner, mean_cycles, number};
use crate::table::{Table, code, times, whole};

/// The models that every size runs.
pub const SCALED: [&str; 3] = ["mlperf_resnet8", "mobilenetv2", "onnx_resnet18"];

pub fn ring(runner: &Runner, peers: &Peers) -> Result<Table> {
    let mut table =
        Table::new(&["model", "cycles on `ring256`", "against `mac256`", "bytes written off chip"]);
    let mut product = 1.0;
    for case in peers.keys() {
        let (shared, ring) = (runner.run(case, "--preset mac256")?, runner.run(case, "--preset ring256")?);
        let ratio = mean_cycles(&ring) / mean_cycles(&shared);
        table.row(
            case,
            [whole(mean_cycles(&ring)), times(ratio), whole(number(&ring["external_write_bytes"]))],
        );
        product *= ratio;
    }
    let mean = format!("**{:.3}×**", product.powf(1.0 / peers.len() as f64));
    table.row("geometric mean", [String::new(), mean, String::new()]);
    Ok(table)
}

pub struct Size {
    pub preset: &'static str,
    pub multipliers: f64,
    pub area_mm2: f64,
    /// For each of [`SCALED`].
    pub cycles: Vec<f64>,
}

/// The `areas` are the manual's table.
pub fn sizes(runner: &Runner, areas: &Table) -> Result<Vec<Size>> {
    let size = |preset| {
        let area_mm2 = areas.figure(&code(preset), "whole, mm²")?;
        let reports: Vec<_> =
            SCALED.iter().map(|case| runner.first_sample(case, preset)).collect::<Result<_>>()?;
        let cycles = reports.iter().map(mean_cycles).collect();
        Ok(Size { preset, multipliers: number(&reports[0]["multipliers"]), area_mm2, cycles })
    };
    ["mac16", "mac64", "mac256", "mac1024", "mac4096"].into_iter().map(size).collect()
}

pub fn size_table(sizes: &[Size]) -> Table {
    let mut table = Table::new(&[&["preset"][..], &SCALED].concat());
    sizes.iter().for_each(|size| table.row(&code(size.preset), size.cycles.iter().copied().map(whole)));
    table
}
