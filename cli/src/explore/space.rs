//! The configurations that a search may visit.

use pecring_spec::Config;
use pecring_synth::{Ports, RamModel};
use rand::prelude::*;

type Key = fn(&mut Config) -> &mut u32;

/// The keys that vary, each with its values in rising order. The bus belongs to the SoC, so it stays.
const KEYS: [(&str, Key, &[u32]); 12] = [
    ("cores", |config| &mut config.cores, &[1, 2, 3, 4, 6, 8, 12, 16]),
    ("pecs_per_chain", |config| &mut config.pecs_per_chain, &[1, 2, 3, 4, 8]),
    ("multipliers_per_pec", |config| &mut config.multipliers_per_pec, &[1, 2, 3, 4]),
    ("lanes", |config| &mut config.lanes, &[1, 2, 4, 8, 12, 16, 32, 64]),
    ("scan_ratio", |config| &mut config.scan_ratio, &[1, 2, 4, 8]),
    ("depthwise_taps", |config| &mut config.depthwise_taps, &[1, 2, 4, 8]),
    ("requantisers", |config| &mut config.requantisers, &[1, 2, 4, 8, 16]),
    ("local_kib", |config| &mut config.local_kib, &[2, 4, 8, 16, 32, 64, 128]),
    (
        "shared_kib",
        |config| &mut config.shared_kib,
        &[0, 8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048, 4096],
    ),
    ("shared_banks", |config| &mut config.shared_banks, &[2, 4, 8, 16]),
    ("weight_rows", |config| &mut config.weight_rows, &[128, 256, 512, 1024, 2048]),
    ("channel_rows", |config| &mut config.channel_rows, &[16, 32, 64]),
];

#[derive(Clone, Debug)]
pub struct Space {
    /// Where the search starts, and the value of each key that does not vary.
    pub base: Config,
    /// Keys that keep the base's value.
    pub fixed: Vec<String>,
    pub max_multipliers: u32,
    pub max_ram_bytes: u64,
    pub max_area_um2: f64,
}

impl Space {
    fn free_keys(&self) -> Vec<(Key, &'static [u32])> {
        let free = KEYS.into_iter().filter(|(name, ..)| self.fixed.iter().all(|fixed| fixed != name));
        free.map(|(_, key, values)| (key, values)).collect()
    }

    pub(super) fn smallest(&self) -> Config {
        let mut config = self.base.clone();
        self.free_keys().into_iter().for_each(|(key, values)| *key(&mut config) = values[0]);
        config
    }

    /// `from`, with a few keys moved to a neighbouring value.
    pub(super) fn near(&self, from: &Config, rng: &mut StdRng) -> Config {
        let mut config = from.clone();
        let moves = rng.random_range(1..=4);
        for (key, values) in self.free_keys().choose_multiple(rng, moves) {
            let value = key(&mut config);
            let below = values.iter().rfind(|other| *other < value);
            let above = values.iter().find(|other| *other > value);
            *value = *if rng.random() { below.or(above) } else { above.or(below) }.unwrap_or(value);
        }
        self.without_excess(config)
    }

    pub(super) fn any(&self, rng: &mut StdRng) -> Config {
        let mut config = self.base.clone();
        for (key, values) in self.free_keys() {
            *key(&mut config) = values[rng.random_range(0..values.len())];
        }
        self.without_excess(config)
    }

    /// Values that the hardware would not use are cut back, so that one design is not visited twice.
    fn without_excess(&self, config: Config) -> Config {
        let mut used = Config {
            requantisers: config.step_lanes(),
            depthwise_taps: config.window_taps(),
            shared_banks: if config.has_shared() { config.shared_banks } else { 2 },
            ..config
        };
        let mut config = self.base.clone();
        self.free_keys().into_iter().for_each(|(key, _)| *key(&mut config) = *key(&mut used));
        config
    }

    /// A quick test, which leaves out the RAM that only the generator knows of.
    pub(super) fn may_hold(&self, config: &Config, model: &RamModel) -> bool {
        let weights = config.weight_rows
            * config.pecs_per_chain
            * config.lanes
            * config.multipliers_per_pec.div_ceil(2);
        let ram = u64::from(config.cores) * u64::from(config.local_bytes() + weights)
            + u64::from(config.shared_bytes());
        // No macro is denser than the largest.
        let largest = f64::from(model.max_words) * f64::from(model.max_bits);
        let byte_um2 = 8.0 * model.area_um2(model.max_words, model.max_bits, Ports::Single) / largest;
        config.multipliers() <= self.max_multipliers
            && ram <= self.max_ram_bytes
            && ram as f64 * byte_um2 <= self.max_area_um2
            && config.checked().is_ok()
    }
}
