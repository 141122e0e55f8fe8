//! The tables of what the hardware has and costs.

use std::path::Path;

use anyhow::Result;

use crate::Peers;
use crate::runner::{Runner, mean_cycles, number};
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
        let figures =
            [requantisers, key("bus_bytes"), number(&report["sram_bytes"]) / 1024.0, mean_cycles(&report)];
        table.row(
            &format!("`{preset}`"),
            [whole(number(&report["multipliers"])), shape].into_iter().chain(figures.map(whole)),
        );
    }
    Ok(table.finish())
}

/// The presets that have a peer, and the smallest.
const SYNTHESISED: [&str; 4] = ["mac16", "mac64", "mac256", "mac1024"];

pub fn silicon(runner: &Runner, liberty: &Path) -> Result<String> {
    let mut table = Table::new(&["preset", "logic, mm²", "RAM macros, mm²", "whole, mm²", "clock, MHz"]);
    for preset in SYNTHESISED {
        let report = runner.synth(liberty, &format!("--preset {preset}"))?;
        let areas = ["logic_area_um2", "ram_area_um2", "total_area_um2"]
            .map(|key| format!("{:.2}", number(&report[key]) / 1e6));
        table.row(&format!("`{preset}`"), areas.into_iter().chain([whole(number(&report["fmax_mhz"]))]));
    }
    let by_units = |settings: &str| -> Result<f64> {
        let report = runner.synth(liberty, &format!("--preset mac256 --hierarchy units {settings}"))?;
        Ok(number(&report["total_area_um2"]) / 1e6)
    };
    let skipping = by_units("")? - by_units("--set zero_skip=false")?;
    Ok(format!("{}\nMapped unit by unit, `zero_skip` takes {skipping:.2} mm² of `mac256`.\n", table.finish()))
}

/// Inferences a second for each square millimetre, at each preset's own clock.
pub fn efficiency(runner: &Runner, liberty: &Path, peers: &Peers) -> Result<String> {
    let presets = &SYNTHESISED[1..];
    let mut table = Table::new(&[&["model"], presets].concat());
    for case in peers.keys() {
        let figure = |preset: &&str| {
            let options = format!("--preset {preset}");
            let (chip, cycles) =
                (runner.synth(liberty, &options)?, mean_cycles(&runner.run(case, &options)?));
            let each = 1e12 * number(&chip["fmax_mhz"]) / cycles / number(&chip["total_area_um2"]);
            Ok(if each < 100.0 { format!("{each:.1}") } else { whole(each) })
        };
        table.row(case, presets.iter().map(figure).collect::<Result<Vec<_>>>()?);
    }
    Ok(table.finish())
}
