//! The tables of what the hardware has and costs.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::cycles::{COUNTED, OF_BUILD};
use crate::pages::Pages;
use crate::runner::{Runner, mean_cycles, number};
use crate::table::{Table, code, whole};

/// Its multipliers and their arrangement, requantisers, bus bytes, KiB of RAM, and cycles on ResNet-8.
pub fn shape(runner: &Runner, build: &str) -> Result<Vec<String>> {
    let report = runner.run("mlperf_resnet8", &format!("--preset {build}"))?;
    let key = |name: &str| number(&report["config"][name]);
    let shape = ["cores", "pecs_per_chain", "multipliers_per_pec", "lanes"]
        .map(|name| key(name).to_string())
        .join(" × ");
    let requantisers = key("cores") * key("requantisers").min(key("lanes"));
    let figures =
        [requantisers, key("bus_bytes"), number(&report["sram_bytes"]) / 1024.0, mean_cycles(&report)];
    Ok([whole(number(&report["multipliers"])), shape].into_iter().chain(figures.map(whole)).collect())
}

/// Its logic, its RAM, their sum, and its clock.
pub fn area(runner: &Runner, liberty: &Path, build: &str) -> Result<Vec<String>> {
    let report = runner.synth(Some(liberty), build)?;
    let areas = ["logic_area_um2", "ram_area_um2", "total_area_um2"]
        .map(|key| format!("{:.2}", number(&report[key]) / 1e6));
    Ok(areas.into_iter().chain([whole(number(&report["fmax_mhz"]).floor())]).collect())
}

pub fn fpga(runner: &Runner, build: &str) -> Result<Vec<String>> {
    ensure!(build.contains("--fpga"), "{build} names no FPGA; give --preset \"{build} --fpga ecp5\", or xc7");
    let report = runner.synth(None, build)?;
    Ok(["luts", "flip_flops", "dsps", "block_rams"].map(|key| whole(number(&report[key]))).into())
}

/// Inferences a second for each square millimetre, of the builds whose area and cycles the manual gives. It comes
/// from those tables, so that either can be renewed alone.
pub fn efficiency(pages: &Pages) -> Result<Table> {
    let areas = pages.table("area")?;
    let mut builds = Vec::new();
    for build in pages.names_after(OF_BUILD) {
        let name = code(&build);
        if let [Ok(clock), Ok(area)] = ["clock, MHz", "whole, mm²"].map(|title| areas.figure(&name, title)) {
            builds.push((name, 1e6 * clock / area, pages.table(&format!("{OF_BUILD}{build}"))?));
        }
    }
    let header: Vec<_> = ["model"].into_iter().chain(builds.iter().map(|(name, ..)| name.as_str())).collect();
    let mut table = Table::new(&header);
    for case in builds.iter().take(1).flat_map(|(.., cycles)| &cycles.rows).map(|row| &row[0]) {
        let figures: Result<Vec<_>> =
            builds.iter().map(|(_, rate, cycles)| Ok(rate / cycles.figure(case, COUNTED)?)).collect();
        // The rows of means have no cycles.
        if let Ok(figures) = figures {
            table.row(
                case,
                figures.into_iter().map(|each| if each < 100.0 { format!("{each:.1}") } else { whole(each) }),
            );
        }
    }
    Ok(table)
}
