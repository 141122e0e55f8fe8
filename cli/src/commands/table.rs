//! The table that `run` prints.

use comfy_table::{CellAlignment, Table, presets};
use pecring::report::Report;

use super::output::plain;

const NAME_COLUMNS: usize = 32;

/// Converters join every fused operator's name into one, so the first is kept, and its telling end.
fn short_name(name: &str) -> String {
    let name: Vec<char> = plain(name.split(';').next().unwrap_or(name)).chars().collect();
    match name.len().checked_sub(NAME_COLUMNS + 1) {
        Some(excess) => ['.'; 2].iter().chain(&name[excess + 3..]).collect(),
        None => name.iter().collect(),
    }
}

fn percent(part: u64, whole: u64) -> String {
    if whole == 0 { "-".into() } else { format!("{:.0}%", 100.0 * part as f64 / whole as f64) }
}

pub fn render(report: &Report) -> String {
    let mut table = Table::new();
    let cycles = if report.estimated { "estimated cycles" } else { "cycles" };
    table.load_preset(presets::NOTHING).set_header([
        "",
        "layer",
        "op",
        "plan",
        cycles,
        "products",
        "skipped",
        "utilisation",
        "estimated µJ",
    ]);
    let mut row = |labels: [String; 4], cycles: u64, macs: u64, skipped: u64, energy: f64| {
        let capacity = if macs == 0 { 0 } else { cycles * u64::from(report.multipliers) };
        let figures = [
            cycles.to_string(),
            macs.to_string(),
            percent(skipped, macs),
            percent(macs - skipped, capacity),
            format!("{energy:.3}"),
        ];
        table.add_row(labels.into_iter().chain(figures));
    };
    let has_groups = report.layers.iter().any(|layer| layer.plan.group > 0);
    for (index, layer) in report.layers.iter().enumerate() {
        let plan = &layer.plan;
        let fused = plan.drive.map(|drive| format!(", fused ({drive})")).unwrap_or_default();
        let group = if has_groups { format!(", group {}", plan.group) } else { String::new() };
        let labels = [
            index.to_string(),
            short_name(&plan.name),
            plain(&plan.op),
            format!("{}, {}{group}{fused}", plan.dataflow, plan.transport),
        ];
        row(labels, layer.cycles, plan.macs, layer.skipped_macs, layer.energy_uj);
    }
    let macs = report.layers.iter().map(|layer| layer.plan.macs).sum();
    let skipped = report.layers.iter().map(|layer| layer.skipped_macs).sum();
    row(["", "total", "", ""].map(String::from), report.mean_cycles(), macs, skipped, report.energy_uj);
    table.column_iter_mut().skip(4).for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    let mut text = format!(
        "{}\n\n{} multipliers, {} KiB of RAM, {} bus bytes a cycle. Activations take at most {} bytes.",
        table.trim_fmt(),
        report.multipliers,
        report.sram_bytes.div_ceil(1024),
        report.bus_bytes,
        report.peak_activation_bytes
    );
    if let Some(simulated) = &report.simulated {
        let (read, written, ring) =
            (simulated.external_read_bytes, simulated.external_write_bytes, simulated.ring_bytes);
        text += &format!("\nA sample reads {read} bytes, writes {written} and moves {ring} on the ring.");
        if report.config.has_shared() {
            let (read, written) = (simulated.shared_read_bytes, simulated.shared_write_bytes);
            text += &format!("\nIn the shared memory it reads {read} bytes and writes {written}.");
        }
        let shares = simulated.cores[0].keys().map(|activity| {
            let cycles = simulated.cores.iter().map(|core| core[activity]).sum();
            format!(
                "{} {}",
                activity.replace('_', " "),
                percent(cycles, report.mean_cycles() * simulated.cores.len() as u64)
            )
        });
        text += &format!("\nThe cores' cycles: {}.", shares.collect::<Vec<_>>().join(", "));
    }
    let units = report.energy_by_unit_uj.iter().map(|(part, energy)| format!("{} {energy:.3}", part.name()));
    text += &format!(
        "\nEstimated µJ on sky130 with gated clocks: {}. External traffic adds {:.3}, at {} pJ a byte.",
        units.collect::<Vec<_>>().join(", "),
        report.external_energy_uj,
        report.memory.pj_per_byte
    );
    if has_groups {
        text += &format!("\nThe groups hand over {} bytes.", report.handover_bytes);
    }
    if !report.host_ops.is_empty() {
        text += &format!("\nOn the host: {}.", plain(&report.host_ops.join(", ")));
    }
    if let Some(time) = report.time {
        let (milliseconds, clock) = (time.rounded_milliseconds(), time.clock_mhz);
        let about = if report.estimated { "an estimated " } else { "" };
        text += &format!(
            "\nAn inference takes {about}{milliseconds} ms at {clock} MHz, without the host's steps, and an estimated {:.1} mW.",
            time.power_mw
        );
    }
    if let Some(accuracy) = report.accuracy {
        text += &format!("\n{accuracy}");
    }
    text
}
