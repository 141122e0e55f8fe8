//! Measures a design with Yosys and OpenSTA. Results are cached by everything that goes into them.

mod asic;
mod fpga;
mod netlist;

use std::path::PathBuf;

pub use asic::{AsicReport, Liberty, TimedPath, UnitArea, asic, unit_areas};
pub use fpga::{FpgaReport, Resources, UnitResources, ecp5};
pub use netlist::Hierarchy;

/// A RAM with fewer words than this counts as logic.
pub const MACRO_WORDS: u32 = 64;
/// Assumed of a RAM macro: from the clock to its read data, in nanoseconds.
pub const RAM_ACCESS_NS: f64 = 1.5;
/// Assumed of a RAM macro: how long before the clock its inputs settle.
pub const RAM_SETUP_NS: f64 = 0.5;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tool(#[from] pecring_tools::Error),
    #[error("{} is not a Liberty library of standard cells; name a .lib or .lib.gz file", .0.display())]
    NotLiberty(PathBuf),
    #[error("cannot understand {}; delete its folder to have it made again", .0.display())]
    Unreadable(PathBuf),
}
