//! Resources on an FPGA, before placement.

use std::path::PathBuf;

use pecring_sv::Design;
use serde::Serialize;

use crate::Error;
use crate::pieces::{Hierarchy, Mapped, Yosys};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Family {
    /// Lattice ECP5
    Ecp5,
    /// AMD 7 series
    Xc7,
}

/// Yosys would merge a sum of several terms into full adders, which take twice the LUTs of carry chains. Without
/// a delay to meet, ABC spends LUTs on making a small unit faster than the design needs. A function of five to
/// seven inputs takes more LUTs through a slice's multiplexers than as a tree.
const ECP5: &str = "\
opt -nodffe -nosdff
wreduce
opt_clean
techmap -max_iter 1 t:$add t:$sub
scratchpad -set abc9.D 10000
synth_ecp5 -nowidelut -run begin:check
blackbox =A:whitebox";
/// The same holds for its sums, once the DSP blocks have taken theirs.
const XC7: &str = "\
synth_xilinx -family xc7 -noiopad -noclkbuf -run begin:coarse
techmap -max_iter 1 t:$add t:$sub
synth_xilinx -family xc7 -noiopad -noclkbuf -nowidelut -run coarse:check";

/// What one cell takes.
enum Cost {
    Luts(u64),
    FlipFlop,
    Dsp,
    /// Halves of a block RAM.
    HalfBlocks(u64),
    /// It lies beside LUTs that are counted.
    Free,
}

impl Family {
    fn script(self) -> &'static str {
        match self {
            Family::Ecp5 => ECP5,
            Family::Xc7 => XC7,
        }
    }

    fn cost(self, cell: &str) -> Option<Cost> {
        use Family::*;
        Some(match (self, cell) {
            (Ecp5, "LUT4") => Cost::Luts(1),
            (Ecp5, "CCU2C") => Cost::Luts(2),
            // A distributed RAM is two slices, and a third for its write port.
            (Ecp5, "TRELLIS_DPR16X4") => Cost::Luts(6),
            (Ecp5, "TRELLIS_FF") | (Xc7, "FDRE" | "FDSE" | "FDCE" | "FDPE") => Cost::FlipFlop,
            (Ecp5, "MULT18X18D") | (Xc7, "DSP48E1") => Cost::Dsp,
            (Ecp5, "DP16KD" | "PDPW16KD") | (Xc7, "RAMB36E1") => Cost::HalfBlocks(2),
            (Xc7, "RAMB18E1") => Cost::HalfBlocks(1),
            (Xc7, "INV" | "LUT1" | "LUT2" | "LUT3" | "LUT4" | "LUT5" | "LUT6") => Cost::Luts(1),
            (Xc7, "SRL16E" | "SRLC32E" | "RAM32X1S" | "RAM64X1S") => Cost::Luts(1),
            (Xc7, "RAM128X1S" | "RAM32X1D" | "RAM64X1D") => Cost::Luts(2),
            (Xc7, "RAM256X1S" | "RAM128X1D" | "RAM32M" | "RAM64M") => Cost::Luts(4),
            (Xc7, "CARRY4" | "MUXF7" | "MUXF8") => Cost::Free,
            _ => return None,
        })
    }

    fn resources(self, pieces: &[Mapped]) -> Result<Resources, Error> {
        let (mut sum, mut half_blocks) = (Resources::default(), 0);
        for piece in pieces {
            for (cell, each) in &piece.cells {
                let unknown = || Error::Uncounted { unit: piece.name.clone(), cell: cell.clone() };
                let count = piece.copies * each;
                match self.cost(cell).ok_or_else(unknown)? {
                    Cost::Luts(luts) => sum.luts += count * luts,
                    Cost::FlipFlop => sum.flip_flops += count,
                    Cost::Dsp => sum.dsps += count,
                    Cost::HalfBlocks(halves) => half_blocks += count * halves,
                    Cost::Free => {}
                }
            }
        }
        Ok(Resources { block_rams: half_blocks.div_ceil(2), ..sum })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Resources {
    /// With those that are used as RAM. They have four inputs on the ECP5, and six on the 7 series.
    pub luts: u64,
    pub flip_flops: u64,
    pub dsps: u64,
    /// Blocks of 18 kbit on the ECP5, and of 36 kbit on the 7 series.
    pub block_rams: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct FpgaReport {
    #[serde(flatten)]
    pub total: Resources,
    /// Those with the most LUTs first.
    pub units: Vec<UnitResources>,
    /// The mapped design for nextpnr, if it is one piece for the ECP5.
    #[serde(skip)]
    pub netlist: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UnitResources {
    pub name: String,
    pub copies: u64,
    /// Of all copies, without the units inside them.
    #[serde(flatten)]
    pub resources: Resources,
}

pub fn fpga(design: &Design, family: Family, hierarchy: Hierarchy) -> Result<FpgaReport, Error> {
    let (yosys, is_routable) = (Yosys::find()?, (family, hierarchy) == (Family::Ecp5, Hierarchy::Flat));
    let write = if is_routable { "write_json netlist.json" } else { "" };
    let script = format!("{}\ntee -q -o stat.json stat -json\n{write}", family.script());
    let pieces = yosys.map(&yosys.elaborate(design, &design.files(), "", hierarchy)?, &script, None)?;
    let mut units = Vec::new();
    for piece in &pieces {
        let resources = family.resources(std::slice::from_ref(piece))?;
        units.push(UnitResources { name: piece.name.clone(), copies: piece.copies, resources });
    }
    units.sort_by_key(|unit| std::cmp::Reverse(unit.resources.luts));
    let netlist = is_routable.then(|| pieces[0].folder.join("netlist.json"));
    Ok(FpgaReport { total: family.resources(&pieces)?, units, netlist })
}
