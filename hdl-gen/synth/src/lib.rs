//! Measures a design with Yosys and OpenSTA. Results are cached by everything that goes into them.

mod asic;
mod fpga;
mod liberty;
mod netlist;
mod pieces;
pub mod power;
mod ram;
mod timing;

use std::path::{Path, PathBuf};

pub use asic::{AsicReport, UnitArea, area_of, asic, circuit, unit_areas};
pub use fpga::{Family, FpgaReport, Resources, UnitResources, fpga};
pub use liberty::Liberty;
pub use pecring_spec::{Ports, RamModel};
pub use pieces::Hierarchy;
pub use ram::{Macros, macros, read_ram_model, unit_sizes};
pub use timing::TimedPath;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tool(#[from] pecring_tools::Error),
    #[error("{} is not a Liberty library of standard cells; name a .lib or .lib.gz file", .0.display())]
    NotLiberty(PathBuf),
    #[error("{} is not a RAM model: {cause}. docs/synthesis.md lists the keys", path.display())]
    RamModel { path: PathBuf, cause: String },
    #[error("{unit} needs a {cell}, whose cost is not known; use a library or a Yosys that maps it")]
    Uncounted { unit: String, cell: String },
    #[error(
        "{unit} needs a {cell}, which cannot be simulated; it must be a gate of at most six inputs, or run on the rising edge of the clock"
    )]
    Unsimulated { unit: String, cell: String },
    #[error(
        "the library has no clock gate with a test pin; use one that has, or add --set clock_gates=false"
    )]
    NoClockGate,
    #[error("cannot understand {}; delete its folder to have it made again", .0.display())]
    Unreadable(PathBuf),
}

fn read(path: &Path) -> Result<String, Error> {
    Ok(std::fs::read_to_string(path).map_err(pecring_tools::at(path))?)
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_str(&read(path)?).map_err(|_| Error::Unreadable(path.into()))
}
