//! The quick estimate of energy: counts of events, each at a price that was fitted to the gates.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Index, IndexMut};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// What takes energy. Each is counted so that its price depends little on the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A cycle of the job, once for each core.
    CoreCycle,
    /// A cycle in which an engine runs an instruction.
    EngineCycle,
    /// A cycle of a multiplier in a running chain, with an operand or without.
    MultiplierCycle,
    /// A product of a convolution whose activation is not zero.
    Product,
    /// A product of a depthwise layer, or a value that a pool or an element-wise operator takes.
    LaneProduct,
    /// A byte that an engine reads.
    ScannedByte,
    /// A value that is requantised.
    Result,
    /// A partial sum that is stored, or a second operand that is read.
    SideValue,
    /// A byte that reaches a core's weights or constants.
    WeightByte,
    /// A byte that a mover or the data loader carries.
    MovedByte,
    /// A byte that crosses the external bus.
    BusByte,
    Instruction,
    /// A picojoule of the weights' RAMs, by the RAM model.
    WeightRam,
    /// A picojoule of the local and the shared memory's RAMs.
    ActivationRam,
}

/// The groups of units that the estimate tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The PECs with their weights, and the aggregators.
    Multipliers,
    /// The walkers, the readers, and the queues of operands.
    Scan,
    /// All that follows a sum.
    Requantisers,
    /// The local memories and the shared one.
    Memories,
    /// The DMA, the movers and the ring.
    Transfers,
    Control,
}

impl Part {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// How often each event happens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Events([f64; Event::ActivationRam as usize + 1]);

impl Index<Event> for Events {
    type Output = f64;

    fn index(&self, event: Event) -> &f64 {
        &self.0[event as usize]
    }
}

impl IndexMut<Event> for Events {
    fn index_mut(&mut self, event: Event) -> &mut f64 {
        &mut self.0[event as usize]
    }
}

impl AddAssign for Events {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, more)| *own += more);
    }
}

/// The picojoules that each part spends on each event.
pub type Prices = BTreeMap<Part, BTreeMap<Event, f64>>;

static SKY130: LazyLock<Prices> =
    LazyLock::new(|| toml::from_str(include_str!("sky130.toml")).expect("the stored prices are valid"));

impl Events {
    pub fn total<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        all.into_iter().for_each(|&events| total += events);
        total
    }

    /// In µJ on the chip, for sky130 with gated clocks.
    pub fn energy_by_part(&self) -> impl Iterator<Item = (Part, f64)> {
        let energy = |prices: &BTreeMap<Event, f64>| {
            prices.iter().map(|(&event, price)| self[event] * price).sum::<f64>()
        };
        SKY130.iter().map(move |(&part, prices)| (part, energy(prices) / 1e6))
    }

    pub fn energy_uj(&self) -> f64 {
        self.energy_by_part().map(|(_, energy)| energy).sum()
    }
}
