//! `pecring synth`.

use std::path::PathBuf;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use pecring_spec::Hardware;
use pecring_synth::{AsicReport, FpgaReport, Hierarchy, Liberty, RAM_ACCESS_NS, RAM_SETUP_NS, Resources};

use super::output::{clear_destinations, print, write};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Fpga {
    /// Lattice ECP5
    Ecp5,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
#[command(after_help = "\
Examples:
  pecring synth --liberty sky130_fd_sc_hd.lib --report area.json
  pecring synth --preset mac64 --fpga ecp5")]
pub struct Arguments {
    /// A standard-cell library, which may be compressed with gzip
    #[arg(long, value_name = "LIB", group = "target")]
    liberty: Option<PathBuf>,
    /// An FPGA family
    #[arg(long, group = "target")]
    fpga: Option<Fpga>,
    /// What is mapped to cells as one piece [default: cores, or units on an FPGA]
    #[arg(long)]
    hierarchy: Option<Hierarchy>,
    /// Write the figures as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    #[command(flatten)]
    hardware: Hardware,
}

impl Arguments {
    pub fn execute(&self) -> Result<()> {
        clear_destinations(self.liberty.iter().chain(&self.hardware.config), self.report.iter())?;
        let config = self.hardware.resolve()?;
        let liberty = self.liberty.as_deref().map(Liberty::read).transpose()?;
        let design = hdl_gen::design(&config, hdl_gen::PREFIX);
        print(&format!(
            "Synthesising {} multipliers, which takes minutes the first time.\n",
            config.multipliers()
        ));
        let (text, mut json) = if let Some(liberty) = liberty {
            let report = pecring_synth::asic(&design, &liberty, self.hierarchy.unwrap_or(Hierarchy::Cores))?;
            (describe_asic(&report), serde_json::to_value(report)?)
        } else {
            let report = pecring_synth::ecp5(&design, self.hierarchy.unwrap_or(Hierarchy::Units))?;
            (describe_fpga(&report), serde_json::to_value(report)?)
        };
        print(&text);
        json["multipliers"] = config.multipliers().into();
        json["sram_bytes"] = hdl_gen::sram_bytes(&config).into();
        self.report.iter().try_for_each(|path| write(path, format!("{json:#}\n").as_bytes()))
    }
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}

fn describe_asic(report: &AsicReport) -> String {
    let apart: f64 = report.units.iter().map(|unit| unit.area_um2).sum();
    let rows = report.units.iter().map(|unit| {
        let share = format!("{:.1}%", 100.0 * unit.area_um2 / apart);
        [unit.name.clone(), unit.copies.to_string(), format!("{:.0}", unit.area_um2), share]
    });
    let critical = &report.paths[0];
    format!(
        "{}\n\nLogic: {:.3} mm² before layout, beside {} bits of RAM macros.\n\
         Clock: {:.0} MHz, with RAMs that read in {RAM_ACCESS_NS} ns and need {RAM_SETUP_NS} ns of set-up.\n\
         Critical path: {:.2} ns\n  from {}\n  to   {}\nThe slowest paths, gate by gate, are in {}",
        table(["unit, mapped by itself", "copies", "µm² in all", "share"], rows),
        report.logic_area_um2 / 1e6,
        report.ram_macro_bits,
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
