//! The tables that compare the dataflows.

mod bench;
pub mod layers;
pub mod methods;

use anyhow::Result;

pub use bench::Bench;

use crate::runner::{Runner, mean_cycles};
use crate::table::{Table, code, whole};

/// ResNet-18 under each forced exchange.
pub fn forced(runner: &Runner) -> Result<Table> {
    let cycles =
        |options: &str| runner.first_sample("onnx_resnet18", options).map(|report| mean_cycles(&report));
    let (mut table, auto) = (Table::new(&["`--dataflow`", "cycles", "against `auto`"]), cycles("mac256")?);
    table.row("`auto`", [whole(auto), String::new()]);
    for dataflow in ["data-relay", "psum-exchange", "weight-relay", "broadcast"] {
        let forced = cycles(&format!("mac256 --dataflow {dataflow} --transport ring"))?;
        table.row(&code(dataflow), [whole(forced), format!("{:.3}×", forced / auto)]);
    }
    Ok(table)
}
