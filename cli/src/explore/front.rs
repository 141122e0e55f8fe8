//! What a search finds.

use pecring_spec::Config;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Point {
    pub config: Config,
    pub multipliers: u32,
    pub sram_bytes: u64,
    pub estimated_area_um2: f64,
    /// For each model.
    pub estimated_cycles: Vec<u64>,
    /// For each model, if the point has been run on the RTL.
    pub rtl_cycles: Option<Vec<u64>>,
}

impl Point {
    pub fn mean_cycles(&self) -> f64 {
        geometric_mean(&self.estimated_cycles)
    }
}

pub fn geometric_mean(cycles: &[u64]) -> f64 {
    (cycles.iter().map(|&cycles| (cycles as f64).ln()).sum::<f64>() / cycles.len() as f64).exp()
}

#[derive(Clone, Debug, Serialize)]
pub struct Exploration {
    pub models: Vec<String>,
    /// What the areas are, in words.
    pub area: String,
    pub points: Vec<Point>,
    /// Indices of the points that no other beats in both cycles and area, by rising area.
    pub front: Vec<usize>,
    pub winner: usize,
}

/// Of points that tie, the one with the least RAM stays.
pub(super) fn front(points: &[Point]) -> Vec<usize> {
    let rank = |point: &Point| {
        (point.estimated_area_um2 as u64, point.mean_cycles().round() as u64, point.sram_bytes)
    };
    let mut order: Vec<_> = (0..points.len()).collect();
    order.sort_by_cached_key(|&index| rank(&points[index]));
    let mut fewest = u64::MAX;
    order.retain(|&index| {
        let cycles = rank(&points[index]).1;
        let gains = cycles < fewest;
        fewest = fewest.min(cycles);
        gains
    });
    order
}

impl Exploration {
    /// The winner, and then other points spread evenly down the front.
    pub fn chosen(&self, count: usize) -> Vec<usize> {
        let below =
            self.front.iter().position(|&index| index == self.winner).expect("the winner is on the front")
                + 1;
        let count = count.min(below);
        (0..count).map(|step| self.front[below - 1 - step * below / count]).collect()
    }

    /// The names of the columns of [`Self::row`].
    pub fn header(&self) -> Vec<&'static str> {
        let cycles = if self.models.len() == 1 { "estimated cycles" } else { "estimated mean cycles" };
        vec![
            "estimated mm²",
            cycles,
            "on the RTL",
            "multipliers",
            "RAM KiB",
            "cores",
            "PECs",
            "a PEC",
            "lanes",
            "scan",
            "taps",
            "requantisers",
            "local KiB",
            "shared KiB",
            "",
        ]
    }

    /// A point as a row of a table.
    pub fn row(&self, index: usize) -> Vec<String> {
        let point = &self.points[index];
        let config = &point.config;
        let counted = point.rtl_cycles.as_deref().map(|cycles| format!("{:.0}", geometric_mean(cycles)));
        let figures = [
            format!("{:.3}", point.estimated_area_um2 / 1e6),
            format!("{:.0}", point.mean_cycles()),
            counted.unwrap_or_default(),
        ];
        let counts = [
            point.multipliers,
            point.sram_bytes.div_ceil(1024) as u32,
            config.cores,
            config.pecs_per_chain,
            config.multipliers_per_pec,
            config.lanes,
            config.scan_ratio,
            config.depthwise_taps,
            config.requantisers,
            config.local_kib,
            config.shared_kib,
        ];
        let mark = if index == self.winner { "winner" } else { "" };
        figures.into_iter().chain(counts.map(|count| count.to_string())).chain([mark.into()]).collect()
    }
}
