//! The logic area of any configuration, estimated from the units of a few that were synthesised.

use std::collections::{BTreeMap, BTreeSet};

use pecring_spec::Config;
use pecring_synth::{Liberty, unit_areas};
use serde::{Deserialize, Serialize};

const ANCHORS: [&str; 4] = ["mac16", "mac64", "mac256", "signoff"];

/// One synthesised build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Anchor {
    pub config: Config,
    /// Each unit's area in square micrometres, over all its copies.
    pub units: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AreaModel {
    pub anchors: Vec<Anchor>,
}

/// How many of a unit there are, and the size that the area of each one follows.
fn measure(unit: &str, config: &Config) -> (u32, u32) {
    let Config { cores, pecs_per_chain: pecs, multipliers_per_pec: multipliers, lanes, bus_bytes, .. } =
        *config;
    let word = config.word_bytes();
    match unit {
        "dot_product" => (cores * pecs * lanes, multipliers),
        // A lane has registers for each multiplier and for their sum; picking an operand costs about four more.
        "pec" => (cores * pecs, lanes * (multipliers + 1) + 4 * multipliers),
        "weight_ram" => (cores * pecs, lanes * multipliers),
        "compactor" | "operand_queue" | "period_link" => (cores * pecs, config.scan_per_pec()),
        "aggregator" => (cores, lanes * (pecs + 1)),
        "window_queue" => (cores, config.window_taps()),
        "requant_lane" => (cores * config.step_lanes(), 1),
        "requant_exact" | "requantisers" | "gather" => (cores, config.step_lanes()),
        "drain" => (cores, lanes + 4 * config.step_lanes()),
        "weight_store" => (cores, config.weight_row_bytes() + config.channel_row_bytes()),
        "tap_walker" | "position_walker" | "issue" | "engine" | "pec_array" => (cores, config.address_bits()),
        "mover" => (cores + u32::from(config.has_shared()), word),
        "memory_port" => (cores, word << u32::from(config.has_shared())),
        "reader" | "result_writer" | "core" | "ring" | "ring_stop" => (cores, word),
        "shared_memory" => (config.has_shared().into(), (cores + 1) * config.shared_banks * word),
        "sequencer" => (config.has_shared().into(), 1),
        "relocator" => (1, 1 + u32::from(config.has_shared())),
        "scatter" => (1, word),
        "write_port" => (1, bus_bytes + 2 * word),
        "read_port" | "distributor" | "loader" | "fetcher" => (1, bus_bytes),
        _ => (1, cores),
    }
}

/// Joins the points by straight lines. Beyond them it follows the slope from the first to the last.
fn interpolate(points: &[(f64, f64)], x: f64) -> f64 {
    let (Some(&first), Some(&last)) = (points.first(), points.last()) else { return 0.0 };
    let slope = |a: (f64, f64), b: (f64, f64)| (b.1 - a.1) / (b.0 - a.0).max(1.0);
    match points.windows(2).find(|pair| (pair[0].0..=pair[1].0).contains(&x)) {
        Some(pair) => pair[0].1 + slope(pair[0], pair[1]) * (x - pair[0].0),
        None if x > last.0 => last.1 + slope(first, last).max(0.0) * (x - last.0),
        None => (first.1 - slope(first, last).max(0.0) * (first.0 - x)).max(first.1 * x / first.0),
    }
}

impl AreaModel {
    /// What [`Self::synthesise`] gave for sky130_fd_sc_hd. examples/areas.rs renews it.
    pub fn sky130() -> AreaModel {
        serde_json::from_str(include_str!("sky130.json")).expect("the table is a serialised model")
    }

    /// Synthesises each unit of a few presets, unless that is in the cache.
    pub fn synthesise(liberty: &Liberty) -> Result<AreaModel, pecring_synth::Error> {
        let anchors = pecring_tools::map_in_parallel(&ANCHORS, |_, name| {
            let config = Config { dsp_multipliers: false, ..Config::preset(name).expect("a preset") };
            let mut units = BTreeMap::new();
            for unit in unit_areas(&hdl_gen::design(&config, hdl_gen::PREFIX), liberty)? {
                let name = unit.name.trim_start_matches(hdl_gen::PREFIX).trim_start_matches('_');
                units.insert(name.to_owned(), unit.area_um2.round() as u64);
            }
            Ok::<_, pecring_synth::Error>(Anchor { config, units })
        });
        Ok(AreaModel { anchors: anchors? })
    }

    pub fn logic_area_um2(&self, config: &Config) -> f64 {
        let units: BTreeSet<_> = self.anchors.iter().flat_map(|anchor| anchor.units.keys()).collect();
        units.into_iter().map(|unit| self.unit_area(unit, config)).sum()
    }

    fn unit_area(&self, unit: &str, config: &Config) -> f64 {
        let mut by_size: BTreeMap<u32, Vec<f64>> = BTreeMap::new();
        for anchor in &self.anchors {
            if let ((copies @ 1.., size), Some(&area)) =
                (measure(unit, &anchor.config), anchor.units.get(unit))
            {
                by_size.entry(size).or_default().push(area as f64 / f64::from(copies));
            }
        }
        let mean =
            |(size, areas): (u32, Vec<f64>)| (size.into(), areas.iter().sum::<f64>() / areas.len() as f64);
        let (copies, size) = measure(unit, config);
        f64::from(copies) * interpolate(&by_size.into_iter().map(mean).collect::<Vec<_>>(), size.into())
    }
}
