//! What a search finds.

use pecring_compiler::Goal;
use pecring_spec::Config;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    pub config: Config,
    pub multipliers: u32,
    pub sram_bytes: u64,
    /// Logic and RAM macros.
    pub estimated_area_um2: f64,
    pub ram_area_um2: f64,
    /// For each model.
    pub estimated_cycles: Vec<u64>,
    /// For each model, on the chip and for external traffic.
    pub estimated_energy_uj: Vec<f64>,
    /// For each model, if the point has been run on the RTL.
    pub rtl_cycles: Option<Vec<u64>>,
}

impl Point {
    pub fn mean_cycles(&self) -> f64 {
        geometric_mean(&self.estimated_cycles)
    }

    pub fn mean_energy_uj(&self) -> f64 {
        mean_of_logarithms(self.estimated_energy_uj.iter().copied())
    }

    /// What the search trades against area, in cycles or picojoules.
    pub fn cost(&self, goal: Goal) -> f64 {
        match goal {
            Goal::Cycles => self.mean_cycles(),
            Goal::Energy => 1e6 * self.mean_energy_uj(),
        }
    }

    /// Of points that tie in area and cost, the one with the least RAM comes first.
    pub(crate) fn rank(&self, goal: Goal) -> (u64, u64, u64) {
        (self.estimated_area_um2 as u64, self.cost(goal).round() as u64, self.sram_bytes)
    }
}

fn mean_of_logarithms(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

pub fn geometric_mean(cycles: &[u64]) -> f64 {
    mean_of_logarithms(cycles.iter().map(|&cycles| cycles as f64))
}

#[derive(Clone, Debug, Serialize)]
pub struct Exploration {
    pub models: Vec<String>,
    /// What the areas are, in words.
    pub area: String,
    pub clock_mhz: Option<f64>,
    pub goal: Goal,
    pub points: Vec<Point>,
    /// Indices of the points that no other beats in both the goal and area, by rising area.
    pub front: Vec<usize>,
    pub winner: usize,
}

pub(super) fn front(points: &[Point], goal: Goal) -> Vec<usize> {
    let mut order: Vec<_> = (0..points.len()).collect();
    order.sort_by_cached_key(|&index| points[index].rank(goal));
    let mut fewest = u64::MAX;
    order.retain(|&index| {
        let cost = points[index].rank(goal).1;
        let gains = cost < fewest;
        fewest = fewest.min(cost);
        gains
    });
    order
}

impl Exploration {
    /// The winner, and then other points spread evenly down the front.
    pub fn chosen(&self, count: usize) -> Vec<usize> {
        let listed = self.listed();
        let below = listed.iter().position(|&index| index == self.winner).expect("the winner is listed") + 1;
        let count = count.min(below);
        (0..count).map(|step| listed[below - 1 - step * below / count]).collect()
    }

    /// The front and the winner, by rising area.
    pub fn listed(&self) -> Vec<usize> {
        let others = self.front.iter().copied().filter(|&index| index != self.winner);
        let mut listed: Vec<_> = others.chain([self.winner]).collect();
        listed.sort_by_key(|&index| self.points[index].rank(self.goal));
        listed
    }

    /// The names of the columns of [`Self::row`].
    pub fn header(&self) -> Vec<&'static str> {
        let cycles = if self.models.len() == 1 { "estimated cycles" } else { "estimated mean cycles" };
        let mut header = vec![
            "estimated mm²",
            cycles,
            "on the RTL",
            "estimated µJ",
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
        ];
        header.splice(2..2, self.clock_mhz.map(|_| "ms"));
        header
    }

    /// A point as a row of a table.
    pub fn row(&self, index: usize) -> Vec<String> {
        let point = &self.points[index];
        let config = &point.config;
        let counted = point.rtl_cycles.as_deref().map(|cycles| format!("{:.0}", geometric_mean(cycles)));
        let mut figures =
            vec![format!("{:.3}", point.estimated_area_um2 / 1e6), format!("{:.0}", point.mean_cycles())];
        figures.extend(self.clock_mhz.map(|mhz| format!("{:.3}", point.mean_cycles() / mhz / 1e3)));
        figures.extend([counted.unwrap_or_default(), format!("{:.2}", point.mean_energy_uj())]);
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
