//! The whole area of any configuration: its macros by the RAM model, and its logic scaled from the units
//! of a few builds that were synthesised.

use std::collections::BTreeMap;

use pecring_spec::Config;
use pecring_sv::{Design, UnitSize};
use pecring_synth::{Liberty, RamModel, area_of, unit_areas, unit_sizes};
use serde::{Deserialize, Serialize};

use super::Error;

/// A synthesised unit: its copies, and for each the builder's count of gates and the area in square micrometres.
pub type Measured = (u64, u64, u64);

/// The builds to synthesise. Between them they have every unit. All gate their clocks, as a chip would.
fn anchors() -> Vec<(&'static str, Config)> {
    let preset = |name| (name, Config { clock_gates: true, ..Config::preset(name).expect("a preset") });
    let one_lane =
        Config { cores: 5, lanes: 1, multipliers_per_pec: 3, dsp_multipliers: false, ..preset("mac16").1 };
    vec![preset("mac16"), preset("mac64"), preset("mac256"), ("one lane", one_lane)]
}

/// Each synthesised build's units, by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogicAreas(pub BTreeMap<String, BTreeMap<String, Measured>>);

#[derive(Clone, Debug)]
pub struct AreaModel {
    pub logic: LogicAreas,
    pub ram: RamModel,
}

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub logic_um2: f64,
    pub ram_um2: f64,
}

impl Area {
    pub fn total_um2(self) -> f64 {
        self.logic_um2 + self.ram_um2
    }
}

impl LogicAreas {
    /// What [`Self::synthesise`] gave for sky130_fd_sc_hd. examples/areas.rs renews it.
    pub fn sky130() -> Self {
        serde_json::from_str(include_str!("sky130.json")).expect("the table is a serialised model")
    }

    /// Synthesises each unit of a few builds and of any `other` build, unless that is in the cache.
    pub fn synthesise(liberty: &Liberty, other: Option<&Config>) -> Result<Self, pecring_synth::Error> {
        let mut builds = BTreeMap::new();
        for (name, config) in anchors().into_iter().chain(other.map(|config| ("given", config.clone()))) {
            let design = hdl_gen::chip_design(&config);
            let areas = unit_areas(&design, liberty, &RamModel::default())?;
            let measure = |(unit, size): (String, UnitSize)| {
                let area = areas.iter().find(|area| area.name == format!("{}_{unit}", hdl_gen::PREFIX))?;
                Some((unit, (size.copies, size.gates, (area.area_um2 / area.copies as f64).round() as u64)))
            };
            builds.insert(name.into(), unit_sizes(&design).into_iter().filter_map(measure).collect());
        }
        Ok(Self(builds))
    }

    /// The area of one copy of a unit that has this many gates. The area of a gate lies on the straight line
    /// between the nearest sizes that were synthesised; beyond them it is that of the nearest.
    pub fn unit_um2(&self, unit: &str, gates: u64) -> Result<f64, Error> {
        let known = self.0.values().filter_map(|units| units.get(unit)).map(|&(_, size, area)| (size, area));
        let below = known.clone().filter(|(size, _)| *size <= gates).max();
        let above = known.filter(|(size, _)| *size >= gates).min();
        let (Some(low), Some(high)) = (below.or(above), above.or(below)) else {
            return Err(Error::UnknownUnit(unit.into()));
        };
        // One more, since a unit may be nothing but wires.
        let each = |(size, area): (u64, u64)| area as f64 / (size + 1) as f64;
        let share = if low.0 < high.0 { (gates - low.0) as f64 / (high.0 - low.0) as f64 } else { 0.5 };
        Ok((gates + 1) as f64 * (each(low) + share * (each(high) - each(low))))
    }

    pub fn design_um2(&self, design: &Design) -> Result<f64, Error> {
        let units = unit_sizes(design).into_iter();
        units.map(|(unit, size)| Ok(size.copies as f64 * self.unit_um2(&unit, size.gates)?)).sum()
    }
}

impl AreaModel {
    pub fn estimate(&self, config: &Config) -> Result<Area, Error> {
        let design = hdl_gen::chip_design(config);
        Ok(Area {
            logic_um2: self.logic.design_um2(&design)?,
            ram_um2: area_of(&pecring_synth::macros(&self.ram, &design)),
        })
    }
}
