//! `pecring synth`.

use std::path::PathBuf;

use anyhow::Result;
use pecring_spec::Hardware;
use pecring_synth::{AsicReport, Family, FpgaReport, Hierarchy, Liberty, Resources};

use super::output::{clear_destinations, print, table, write};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
#[command(after_help = "\
Examples:
  pecring synth --liberty sky130_fd_sc_hd.lib --report area.json
  pecring synth --preset mac64 --fpga ecp5
  pecring synth --preset mac16 --fpga ecp5 --hierarchy units")]
pub struct Arguments {
    /// A standard-cell library, which may be compressed with gzip
    #[arg(long, value_name = "LIB", group = "target")]
    liberty: Option<PathBuf>,
    /// The area and timing of RAM macros [default: those of SRAM22 on sky130]
    #[arg(long, value_name = "FILE.toml", conflicts_with = "fpga")]
    ram_model: Option<PathBuf>,
    /// An FPGA family
    #[arg(long, group = "target")]
    fpga: Option<Family>,
    /// What is mapped to cells as one piece
    #[arg(long, default_value = "cores")]
    hierarchy: Hierarchy,
    /// Write the figures as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    #[command(flatten)]
    hardware: Hardware,
}

impl Arguments {
    pub fn execute(&self) -> Result<()> {
        let read = self.liberty.iter().chain(&self.ram_model).chain(&self.hardware.config);
        clear_destinations(read, self.report.iter())?;
        let config = self.hardware.resolve()?;
        let ram_model =
            self.ram_model.as_deref().map(pecring_synth::read_ram_model).transpose()?.unwrap_or_default();
        let liberty = self.liberty.as_deref().map(Liberty::read).transpose()?;
        let design = hdl_gen::chip_design(&config);
        print(&format!(
            "Synthesising {} multipliers, which takes minutes the first time.\n",
            config.multipliers()
        ));
        let (text, mut json) = if let Some(liberty) = liberty {
            let report = pecring_synth::asic(&design, &liberty, &ram_model, self.hierarchy)?;
            (describe_asic(&report), serde_json::to_value(report)?)
        } else {
            let family = self.fpga.expect("one target is required");
            let report = pecring_synth::fpga(&design, family, self.hierarchy)?;
            (describe_fpga(&report), serde_json::to_value(report)?)
        };
        print(&text);
        json["multipliers"] = config.multipliers().into();
        json["sram_bytes"] = hdl_gen::sram_bytes(&config).into();
        self.report.iter().try_for_each(|path| write(path, format!("{json:#}\n").as_bytes()))
    }
}

fn describe_asic(report: &AsicReport) -> String {
    let mm2 = |um2: f64| format!("{:.3}", um2 / 1e6);
    let apart: f64 = report.units.iter().map(|unit| unit.total_area_um2()).sum();
    let units = report.units.iter().map(|unit| {
        let share = format!("{:.1}%", 100.0 * unit.total_area_um2() / apart);
        [unit.name.clone(), unit.copies.to_string(), mm2(unit.area_um2), mm2(unit.ram_area_um2), share]
    });
    let rams = report.rams.iter().map(|ram| {
        let shape = format!("{} × {} {}", ram.words, ram.bits, ram.ports.name());
        [ram.name.clone(), ram.copies.to_string(), shape, format!("{:.2}", ram.access_ns), mm2(ram.area_um2)]
    });
    let critical = &report.paths[0];
    format!(
        "{}\n\n{}\n\nArea: {} mm² before layout, of which logic takes {} and RAM macros {}.\n\
         Clock: {:.0} MHz, with the macros' timing.\n\
         Critical path: {:.2} ns\n  from {}\n  to   {}\nThe slowest paths, gate by gate, are in {}",
        table(["unit, mapped by itself", "copies", "logic, mm²", "RAM, mm²", "share"], units),
        table(["RAM", "macros", "words × bits", "read, ns", "mm²"], rams),
        mm2(report.total_area_um2),
        mm2(report.logic_area_um2),
        mm2(report.ram_area_um2),
        report.fmax_mhz,
        critical.period_ns,
        critical.from,
        critical.to,
        report.path_details.display()
    )
}

fn describe_fpga(report: &FpgaReport) -> String {
    let row = |name: &str, copies: String, Resources { luts, flip_flops, dsps, block_rams }| {
        let [luts, flip_flops, dsps, block_rams] =
            [luts, flip_flops, dsps, block_rams].map(|count| count.to_string());
        [name.to_owned(), copies, luts, flip_flops, dsps, block_rams]
    };
    let units = report.units.iter().map(|unit| row(&unit.name, unit.copies.to_string(), unit.resources));
    let total = row("total", String::new(), report.total);
    table(["unit", "copies", "LUTs", "flip-flops", "DSPs", "block RAMs"], units.chain([total]))
}
