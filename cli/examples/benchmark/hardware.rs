//! The tables of what the hardware has and costs.

use std::path::Path;

use anyhow::Result;

use crate::runner::{Runner, number};
use crate::table::{Table, whole};

const PRESETS: [&str; 5] = ["mac16", "mac64", "mac256", "mac1024", "signoff"];

pub fn presets(runner: &Runner) -> Result<String> {
    let shape = "cores × PECs × multipliers × lanes";
    let mut table = Table::new(&[
        "preset",
        "multipliers",
        shape,
        "requantisers",
        "bus bytes",
        "RAM, KiB",
        "ResNet-8 cycles",
    ]);
    for preset in PRESETS {
        let report = runner.run("mlperf_resnet8", &format!("--preset {preset}"))?;
        let key = |name: &str| number(&report["config"][name]);
        let shape = ["cores", "pecs_per_chain", "multipliers_per_pec", "lanes"]
            .map(|name| key(name).to_string())
            .join(" × ");
        let requantisers = key("cores") * key("requantisers").min(key("lanes"));
        let figures = [
            requantisers,
            key("bus_bytes"),
            number(&report["sram_bytes"]) / 1024.0,
            crate::runner::mean_cycles(&report),
        ];
        table.row(
            &format!("`{preset}`"),
            [whole(number(&report["multipliers"])), shape].into_iter().chain(figures.map(whole)),
        );
    }
    Ok(table.finish())
}

pub fn silicon(runner: &Runner, liberty: &Path) -> Result<String> {
    let mut table = Table::new(&["build", "logic, mm²", "clock, MHz"]);
    for build in PRESETS.into_iter().chain(["mac256 --set zero_skip=false"]) {
        let report = runner.synth(liberty, &format!("--preset {build}"))?;
        table.row(
            &format!("`{build}`"),
            [format!("{:.2}", number(&report["logic_area_um2"]) / 1e6), whole(number(&report["fmax_mhz"]))],
        );
    }
    Ok(table.finish())
}
