//! The RAM macros that a design needs.

use std::collections::BTreeMap;
use std::path::Path;

use pecring_spec::{Ports, RamModel};
use pecring_sv::{Design, UnitSize};
use serde::Serialize;

use crate::{Error, read};

/// A design with this wrapper has gated clocks.
pub(crate) const CLOCK_GATE: &str = "clock_gate";

/// Each kind of RAM: its wrapper, and the macro of flow/ram.sv that takes the wrapper's name.
pub(crate) const WRAPPERS: [(Ports, &str, &str); 2] =
    [(Ports::Single, "ram_1rw", "RAM_1RW"), (Ports::ReadAndWrite, "ram_1r1w", "RAM_1R1W")];

/// The builder's count of each unit's gates, without the macros and the library's clock gate.
pub fn unit_sizes(design: &Design) -> BTreeMap<String, UnitSize> {
    let mut sizes = design.unit_sizes(&WRAPPERS.map(|(_, wrapper, _)| wrapper));
    sizes.remove(CLOCK_GATE);
    sizes
}

/// The equal macros that hold all copies of one RAM.
#[derive(Clone, Debug, Serialize)]
pub struct Macros {
    /// The instances from the top down, without the generate loops.
    pub name: String,
    pub copies: u64,
    pub words: u32,
    pub bits: u32,
    pub ports: Ports,
    /// Of all copies.
    pub area_um2: f64,
    /// From the clock to the read data.
    pub access_ns: f64,
}

impl Macros {
    pub fn total_bits(&self) -> u64 {
        self.copies * u64::from(self.words) * u64::from(self.bits)
    }
}

/// Reads a TOML file. A key that it leaves out keeps its default.
pub fn read_ram_model(path: &Path) -> Result<RamModel, Error> {
    let refuse = |cause: String| Error::RamModel { path: path.into(), cause };
    let model: RamModel = toml::from_str(&read(path)?).map_err(|cause| refuse(cause.message().into()))?;
    for (key, value) in toml::Table::try_from(&model).expect("a model is a table") {
        let (number, least) = match (key.as_str(), value.as_integer()) {
            ("max_words", Some(words)) => (words as f64, 16.0),
            (_, Some(bits)) => (bits as f64, 4.0),
            _ => (value.as_float().expect("the other keys are real"), 0.0),
        };
        if !(least..=1e9).contains(&number) {
            return Err(refuse(format!("{key} = {value} is not valid; use {least} to 1e9")));
        }
    }
    Ok(model)
}

/// Every RAM wrapper of a design as the fewest equal macros that hold it, largest in area first.
pub fn macros(model: &RamModel, design: &Design) -> Vec<Macros> {
    let mut all = Vec::new();
    for (ports, wrapper, _) in WRAPPERS {
        for ram in design.instances_of(wrapper) {
            let (depth, width) = (ram.parameters["Depth"], ram.parameters["Width"]);
            let ([rows, columns], [words, bits]) = model.split(depth, width);
            let copies = u64::from(ram.copies) * u64::from(rows) * u64::from(columns);
            let area_um2 = copies as f64 * model.area_um2(words, bits, ports);
            let (name, access_ns) = (ram.path.join("."), model.access_ns(words, bits));
            all.push(Macros { name, copies, words, bits, ports, area_um2, access_ns });
        }
    }
    all.sort_by(|a, b| b.area_um2.total_cmp(&a.area_um2));
    all
}
