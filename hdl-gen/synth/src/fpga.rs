//! Resources on a Lattice ECP5, before placement.

use pecring_sv::Design;
use serde::Serialize;

use crate::Error;
use crate::netlist::{Hierarchy, Unit, synthesise, units};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Resources {
    /// Four-input LUTs, with those that carry chains and distributed RAM take.
    pub luts: u64,
    pub flip_flops: u64,
    /// 18x18 multipliers.
    pub dsps: u64,
    /// Blocks of 18 kbit.
    pub block_rams: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct FpgaReport {
    #[serde(flatten)]
    pub total: Resources,
    /// Those with the most LUTs first.
    pub units: Vec<UnitResources>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UnitResources {
    pub name: String,
    pub copies: u64,
    /// Of all copies, without the units inside them.
    #[serde(flatten)]
    pub resources: Resources,
}

pub fn ecp5(design: &Design, hierarchy: Hierarchy) -> Result<FpgaReport, Error> {
    let map = "synth_ecp5 -run begin:check\ntee -q -o stat.json stat -json";
    let folder = synthesise(design, hierarchy, (design.files(), Vec::new()), ("", map), |_| Ok(()))?;
    let mut units = units(design, &folder)?;
    units.sort_by_key(|unit| std::cmp::Reverse(resources(std::slice::from_ref(unit)).luts));
    let each = units.iter().map(|unit| UnitResources {
        name: unit.name.clone(),
        copies: unit.copies,
        resources: resources(std::slice::from_ref(unit)),
    });
    Ok(FpgaReport { total: resources(&units), units: each.collect() })
}

fn resources(units: &[Unit]) -> Resources {
    let count =
        |cell: &str| units.iter().map(|unit| unit.copies * unit.cells.get(cell).unwrap_or(&0)).sum::<u64>();
    Resources {
        // A carry cell is a slice. A distributed RAM is two, and a third for its write port.
        luts: count("LUT4") + 2 * count("CCU2C") + 6 * count("TRELLIS_DPR16X4"),
        flip_flops: count("TRELLIS_FF"),
        dsps: count("MULT18X18D"),
        block_rams: count("DP16KD") + count("PDPW16KD"),
    }
}
