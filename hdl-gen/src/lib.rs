//! The accelerator's hardware, one file a unit.
//!
//! `top` holds the registers and the `accelerator`: the controller (`control`), the DMA (`bus`), and the
//! cores with their ring and shared memory (`fabric`). A core's `engine` is built round the PEC `array`.

#![warn(clippy::too_many_lines)]

#[macro_use]
mod types;

mod accelerator;
pub mod array;
pub mod bus;
pub mod cells;
pub mod control;
pub mod engine;
pub mod fabric;
mod files;
pub mod health;
pub mod requantiser;
pub mod row_unit;
mod sizes;
mod top;
mod units;
mod wide;
mod widths;

pub use files::{WriteError, write, write_set};
pub use top::top;
pub use types::{Fields, Of, Spec, Types};
pub use units::Unit;

use pecring_spec::Config;
use pecring_sv::{Design, Module};

#[cfg(doctest)]
#[doc = include_str!("../../docs/builder.md")]
struct Guide;

/// Starts every module's name, unless the user chooses another.
pub const PREFIX: &str = "pecring";

/// Starts every source file.
pub const LICENCE_LINE: &str = concat!("// SPDX-License-Identifier: ", env!("CARGO_PKG_LICENSE"), "\n\n");

/// The whole accelerator.
pub fn design(config: &Config, prefix: &str) -> Design {
    unit_design(config, top::top).with_prefix(prefix)
}

/// The accelerator with `*` in place of any Booth rows, which simulates faster. It runs the same programs.
pub fn design_with_plain_products(config: &Config) -> Design {
    let mut types = Types::new(config);
    types.plain_products = true;
    let top = top::top(&types);
    Design::new(&types.package(), &top, PREFIX)
}

/// The accelerator as a chip holds it, where nothing reads the trace.
pub fn chip_design(config: &Config) -> Design {
    design(&Config { trace: false, ..config.clone() }, PREFIX)
}

/// One unit as a design of its own.
pub fn unit_design(config: &Config, unit: impl FnOnce(&Types) -> Module) -> Design {
    let types = Types::new(config);
    let module = unit(&types);
    Design::new(&types.package(), &module, PREFIX).with_header(LICENCE_LINE)
}

/// The name and text of every source file, and of the list that gives their order.
pub fn rtl_files(config: &Config, prefix: &str) -> Vec<(String, String)> {
    let mut files = design(config, prefix).files();
    let list = files.iter().map(|(name, _)| format!("{name}\n")).collect();
    files.push((format!("{prefix}.f"), list));
    files
}

/// RAMs of one shape and use.
#[derive(Clone, Debug)]
pub struct Ram {
    /// The instances from the top down, without the generate loops.
    pub path: String,
    pub copies: u32,
    pub width: u32,
    pub depth: u32,
    /// Bits that one bit of the write mask covers.
    pub slice: u32,
    /// `1RW` or `1R1W`.
    pub ports: &'static str,
}

pub fn rams(config: &Config) -> Vec<Ram> {
    let design = design(config, PREFIX);
    let of_kind = |(module, ports)| {
        design.instances_of(module).into_iter().map(move |ram| Ram {
            path: ram.path.join("."),
            copies: ram.copies,
            width: ram.parameters["Width"],
            depth: ram.parameters["Depth"],
            slice: ram.parameters["Slice"],
            ports,
        })
    };
    cells::RAM_KINDS.into_iter().flat_map(of_kind).collect()
}

/// All on-chip RAM, queues and every copy included.
pub fn sram_bytes(config: &Config) -> u32 {
    let bits = rams(config)
        .into_iter()
        .map(|ram| u64::from(ram.copies) * u64::from(ram.width) * u64::from(ram.depth));
    bits.sum::<u64>().div_ceil(8) as u32
}
