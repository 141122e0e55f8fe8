//! Small networks under each dataflow.

use anyhow::Result;
use pecring_compiler::Dataflow::{Auto, Broadcast, DataRelay, Direct, PsumExchange, WeightRelay};

use super::bench::{Bench, Network};
use crate::table::{Table, whole};

/// The preset and the memory, the input's size, the kernel's, and each layer's output channels.
type Row = (&'static str, &'static str, [usize; 3], usize, &'static [usize]);

const ROWS: &[Row] = &[
    ("mac256", "sram", [16, 16, 16], 3, &[16, 16]),
    ("mac256", "sram", [12, 12, 64], 1, &[64, 64]),
    ("mac256", "sram", [4, 4, 64], 3, &[64, 64]),
    ("mac256", "sram", [16, 16, 1], 5, &[64]),
    ("mac256", "sram", [1, 1, 4096], 1, &[16]),
    ("mac256", "sram", [2, 2, 512], 1, &[16]),
    ("ring256", "sram", [16, 16, 16], 3, &[16, 16]),
    ("ring256", "sram", [4, 4, 64], 3, &[64, 64]),
    ("ring256", "sram", [1, 1, 64], 1, &[64, 64, 64, 64]),
    ("ring256", "flash", [14, 14, 128], 3, &[32]),
    ("ring256", "flash", [14, 14, 256], 3, &[16]),
    ("ring256", "flash", [19, 19, 256], 3, &[16]),
];

pub fn table(bench: &mut Bench) -> Result<Table> {
    let header =
        ["preset", "layers", "direct", "broadcast", "data relay", "weight relay", "psum exchange", "`auto`"];
    let mut table = Table::new(&header);
    for &(preset, memory, input, kernel, channels) in ROWS {
        let network = Network::chain(input, kernel, channels);
        let flash = if memory == "sram" { String::new() } else { format!(", {memory}") };
        let mut cells = vec![format!("`{preset}`{flash}"), network.name.clone()];
        for dataflow in [Direct, Broadcast, DataRelay, WeightRelay, PsumExchange, Auto] {
            let transport = if [Direct, Auto].contains(&dataflow) { "auto" } else { "ring" };
            let flags = format!("--dataflow {dataflow} --transport {transport} --memory {memory}");
            let run = bench.run(&network, preset, &flags)?;
            let mut ran: Vec<_> =
                run.program.description.layers.iter().map(|layer| layer.dataflow.to_string()).collect();
            ran.dedup();
            let cycles = whole(run.outcome.counts.cycles as f64);
            match dataflow {
                Auto => cells.push(format!("{}, {cycles}", ran.join(" and "))),
                _ if ran == [dataflow.to_string()] => cells.push(cycles),
                _ => cells.push("-".into()),
            }
        }
        table.rows.push(cells);
    }
    Ok(table)
}
