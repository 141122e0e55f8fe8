//! About when each round runs, and so when a load of weights should start.
//!
//! A load that starts late keeps the multipliers waiting. One that starts early takes the bus from more urgent
//! loads, and each of its rows takes a cycle from multipliers that may have had one to spare later.

use pecring_spec::isa::Carrier;
use pecring_spec::{Config, ExternalMemory};

use crate::code::{Computation, Step, Work};

/// An instruction's cycles, and those of them in which its multipliers work.
pub type Timing = fn(&Computation, &Config) -> [f32; 2];

/// Even the shortest round leaves the bus this many cycles, while the pipeline fills and drains.
const LEAST_ROUND: f32 = 64.0;
/// Multipliers that work for less than this share of a round hide the writes of weights.
const BUSY_SHARE: f32 = 0.85;
/// The share of the bus that loads count on. Code takes some, and the rounds' cycles are guesses.
const BUS_SHARE: f32 = 0.8;

#[derive(Clone, Copy, Default)]
struct Entry {
    /// For a step that reads external memory: the bus's cycles, and the last time at which it can start.
    bus: f32,
    latest: f32,
    /// For the last step of a round: its cycles, and whether the multipliers have some to spare.
    round: Option<(f32, bool)>,
    loads_weights: bool,
}

pub struct Forecast {
    entries: Vec<Entry>,
    /// The end of the latest round, and the time by which the next chance to start a load has come.
    now: f32,
    horizon: f32,
    margin: f32,
    has_idle_multipliers: bool,
    /// Cycles for which the bus is free during that round.
    spare: f32,
    /// Whether the round at hand waits for loads that stand just before it.
    waits: bool,
}

fn computation(step: &Step) -> Option<&Computation> {
    match &step.work {
        Work::Compute(computation) => Some(computation),
        Work::Transfer(_) => None,
    }
}

impl Forecast {
    pub fn new(steps: &[Step], timing: Timing, config: &Config, memory: &ExternalMemory) -> Self {
        let (mut entries, mut time, mut first) = (vec![Entry::default(); steps.len()], 0.0, None);
        for (index, (step, entry)) in steps.iter().zip(&mut entries).enumerate() {
            match &step.work {
                Work::Transfer(load)
                    if matches!(load.carrier, Carrier::WeightLoader | Carrier::DataLoader) =>
                {
                    entry.loads_weights = load.carrier == Carrier::WeightLoader;
                    let width = memory.of(load.from).bytes_per_cycle;
                    let width = if entry.loads_weights { width } else { width.min(config.word_bytes()) };
                    (entry.bus, entry.latest) =
                        ((load.rows * load.row_bytes.div_ceil(width) + 1) as f32, time);
                }
                Work::Transfer(_) => {}
                Work::Compute(own) => {
                    // In a round the cores come in rising order, and the first has the most to do.
                    let leader = *first.get_or_insert(own);
                    let next = steps.get(index + 1).and_then(computation);
                    if next.is_none_or(|next| next.compute.core <= own.compute.core) {
                        let [cycles, busy] = timing(leader, config);
                        // Nothing that can wait competes with the first round's loads.
                        entry.round =
                            Some((cycles.max(LEAST_ROUND), busy < BUSY_SHARE * cycles && time > 0.0));
                        (time, first) = (time + cycles, None);
                    }
                }
            }
        }
        let mut latest = f32::INFINITY;
        for entry in entries.iter_mut().rev().filter(|entry| entry.bus > 0.0) {
            latest = latest.min(entry.latest) - entry.bus / BUS_SHARE;
            entry.latest = latest;
        }
        let margin = 2.0 * memory.program.latency as f32;
        Self {
            entries,
            now: 0.0,
            horizon: 0.0,
            margin,
            has_idle_multipliers: false,
            spare: 0.0,
            waits: false,
        }
    }

    /// Passes a step that stays where it is, and tells whether it ends a round.
    pub fn pass(&mut self, step: usize) -> bool {
        let Entry { bus, round, loads_weights, .. } = self.entries[step];
        self.spare -= bus;
        self.waits |= loads_weights;
        let Some((cycles, has_idle_multipliers)) = round else { return false };
        let backlog = if std::mem::take(&mut self.waits) { 0.0 } else { self.spare.min(0.0) };
        self.spare = backlog + cycles * BUS_SHARE;
        self.now += cycles;
        self.horizon = self.now + cycles + self.margin;
        self.has_idle_multipliers = has_idle_multipliers;
        true
    }

    /// Whether a later load should start behind the latest round.
    pub fn wants(&self, load: usize) -> bool {
        self.spare > 0.0 && (self.has_idle_multipliers || self.entries[load].latest <= self.horizon)
    }

    pub fn take(&mut self, load: usize) {
        self.spare -= self.entries[load].bus;
    }
}
