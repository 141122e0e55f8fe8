//! What RAM macros cost, and which ones a design needs.

use std::collections::BTreeMap;
use std::path::Path;

use pecring_sv::{Design, UnitSize};
use serde::{Deserialize, Serialize};

use crate::{Error, read};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ports {
    Single,
    ReadAndWrite,
}

impl Ports {
    pub fn name(self) -> &'static str {
        match self {
            Ports::Single => "1RW",
            Ports::ReadAndWrite => "1R1W",
        }
    }
}

impl Serialize for Ports {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Each kind of RAM: its wrapper, and the macro of flow/ram.sv that takes the wrapper's name.
pub(crate) const WRAPPERS: [(Ports, &str, &str); 2] =
    [(Ports::Single, "ram_1rw", "RAM_1RW"), (Ports::ReadAndWrite, "ram_1r1w", "RAM_1R1W")];

/// The builder's count of each unit's gates, without the macros.
pub fn unit_sizes(design: &Design) -> BTreeMap<String, UnitSize> {
    design.unit_sizes(&WRAPPERS.map(|(_, wrapper, _)| wrapper))
}

/// The area and timing of a macro, as linear functions of its words and of the bits in a word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RamModel {
    pub max_words: u32,
    pub max_bits: u32,
    pub area_um2: f64,
    pub area_um2_per_word: f64,
    pub area_um2_per_column: f64,
    pub area_um2_per_bit: f64,
    pub area_factor_1r1w: f64,
    pub access_ns: f64,
    pub access_ns_per_word: f64,
    pub access_ns_per_column: f64,
    pub setup_ns: f64,
}

/// A fit to the SRAM22 macros for sky130.
impl Default for RamModel {
    fn default() -> Self {
        RamModel {
            max_words: 2048,
            max_bits: 128,
            area_um2: 27_000.0,
            area_um2_per_word: 45.0,
            area_um2_per_column: 790.0,
            area_um2_per_bit: 6.76,
            area_factor_1r1w: 1.5,
            access_ns: 2.95,
            access_ns_per_word: 0.0008,
            access_ns_per_column: 0.004,
            setup_ns: 0.5,
        }
    }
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

impl RamModel {
    /// Reads a TOML file. A key that it leaves out keeps its default.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |cause: String| Error::RamModel { path: path.into(), cause };
        let model: Self = toml::from_str(&read(path)?).map_err(|cause| refuse(cause.message().into()))?;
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

    /// Every bit at one price, whatever the macro's shape and ports.
    pub fn by_the_bit(area_um2_per_bit: f64) -> Self {
        RamModel {
            area_um2: 0.0,
            area_um2_per_word: 0.0,
            area_um2_per_column: 0.0,
            area_um2_per_bit,
            area_factor_1r1w: 1.0,
            ..Self::default()
        }
    }

    pub fn area_um2(&self, words: u32, bits: u32, ports: Ports) -> f64 {
        let (words, bits) = (f64::from(words), f64::from(bits));
        let edges = self.area_um2 + self.area_um2_per_word * words + self.area_um2_per_column * bits;
        let factor = match ports {
            Ports::Single => 1.0,
            Ports::ReadAndWrite => self.area_factor_1r1w,
        };
        factor * (edges + self.area_um2_per_bit * words * bits)
    }

    pub fn access_ns(&self, words: u32, bits: u32) -> f64 {
        self.access_ns
            + self.access_ns_per_word * f64::from(words)
            + self.access_ns_per_column * f64::from(bits)
    }

    /// Every RAM wrapper of a design as the fewest equal macros that hold it, largest in area first.
    pub fn macros(&self, design: &Design) -> Vec<Macros> {
        let mut all = Vec::new();
        for (ports, wrapper, _) in WRAPPERS {
            for ram in design.instances_of(wrapper) {
                let (depth, width) = (ram.parameters["Depth"], ram.parameters["Width"]);
                let (rows, columns) = (depth.div_ceil(self.max_words), width.div_ceil(self.max_bits));
                let (words, bits) = (depth.div_ceil(rows), width.div_ceil(columns));
                let copies = u64::from(ram.copies) * u64::from(rows) * u64::from(columns);
                let area_um2 = copies as f64 * self.area_um2(words, bits, ports);
                let (name, access_ns) = (ram.path.join("."), self.access_ns(words, bits));
                all.push(Macros { name, copies, words, bits, ports, area_um2, access_ns });
            }
        }
        all.sort_by(|a, b| b.area_um2.total_cmp(&a.area_um2));
        all
    }
}
