//! The cost model: plays a linked program on a model of the units, from event to event.
//!
//! The latencies here are the RTL's, in cycles. A test holds whole estimates to the RTL.

mod bus;
mod carriers;
pub mod engine;
mod events;
mod fetch;
mod machine;
mod reads;
mod rows;
mod windows;
mod zeros;

pub use machine::estimate;
pub use zeros::Activations;

use crate::energy::{Event, Events};
use crate::options::Goal;
use crate::target::Target;

/// From an engine's last read until it retires, beside the time that its last sums take and the chain's.
const ENGINE_LATENCY: u64 = 19;
/// From a mover's last read until it retires, if it writes on chip.
const MOVER_LATENCY: u64 = 7;
/// From an instruction's dispatch until its unit can start it.
const QUEUE_LATENCY: u64 = 4;
/// About what an engine loses when it waits for the instruction before.
pub const BARRIER_CYCLES: u64 = ENGINE_LATENCY + 18;

/// Cycles from a core to the hub and back. The model keeps the cores' time, so the hub is charged for both ways.
fn round_trip(config: &pecring_spec::Config) -> u64 {
    (2 * config.tree_levels()).into()
}

/// Cycles by the cost model. They are not counted on RTL.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub cycles: u64,
    /// For each layer, the cycles during which the oldest unfinished instruction is its own.
    pub layers: Vec<u64>,
    /// For each layer, what takes energy.
    pub events: Vec<Events>,
}

impl Estimate {
    pub(crate) fn empty(layers: usize) -> Self {
        Self { cycles: 0, layers: vec![0; layers], events: vec![Events::default(); layers] }
    }

    /// On the chip.
    pub fn energy_uj(&self) -> f64 {
        Events::total(&self.events).energy_uj()
    }

    /// A layer's share of what the options ask to be least.
    pub(crate) fn cost(&self, layer: usize, target: &Target) -> f64 {
        let events = &self.events[layer];
        match target.options.optimise {
            Goal::Cycles => self.layers[layer] as f64,
            Goal::Energy => events.energy_uj() + target.memory.energy_uj(events[Event::BusByte]),
        }
    }

    pub(crate) fn total_cost(&self, target: &Target) -> f64 {
        (0..self.layers.len()).map(|layer| self.cost(layer, target)).sum()
    }
}

/// The present, and the earliest time that anything has been found to wait for.
#[derive(Default)]
struct Clock {
    now: u64,
    wake: Option<u64>,
}

impl Clock {
    fn reached(&mut self, time: u64) -> bool {
        if time > self.now {
            self.wake = Some(self.wake.map_or(time, |wake| wake.min(time)));
        }
        time <= self.now
    }
}
