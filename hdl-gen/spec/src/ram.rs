//! What a RAM macro costs.

use serde::{Deserialize, Serialize};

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

/// The area, timing and energy of a macro, as linear functions of its words and of the bits in a word.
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
    pub access_pj: f64,
    pub access_pj_per_column: f64,
    pub access_pj_per_bit: f64,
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
            access_pj: 2.3,
            access_pj_per_column: 0.059,
            access_pj_per_bit: 0.00015,
        }
    }
}

impl RamModel {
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

    /// Of a read or a write. A macro that is not selected takes none.
    pub fn access_pj(&self, words: u32, bits: u32) -> f64 {
        self.access_pj
            + (self.access_pj_per_column + self.access_pj_per_bit * f64::from(words)) * f64::from(bits)
    }

    /// The fewest equal macros that hold a RAM: how many rows and columns of them, and each one's words and bits.
    pub fn split(&self, depth: u32, width: u32) -> ([u32; 2], [u32; 2]) {
        let (rows, columns) = (depth.div_ceil(self.max_words), width.div_ceil(self.max_bits));
        ([rows, columns], [depth.div_ceil(rows), width.div_ceil(columns)])
    }
}
