//! Directed tests of the whole chip.

mod contention;
mod corners;
mod logged;
mod programs;
mod rates;
mod registers;
mod stages;
#[cfg(test)]
mod tests;

use std::path::Path;

use pecring_sim::axi::Timing;
use pecring_sim::{Chip, Fault, Simulator};
use rand::SeedableRng;
use rand::rngs::SmallRng;

pub use logged::patience;

type Script = fn(&mut Chip, &mut SmallRng) -> Result<(), Fault>;

pub struct Check {
    pub name: &'static str,
    /// Whether it takes only a few thousand cycles.
    pub is_short: bool,
    timing: Timing,
    body: Script,
}

const fn check(name: &'static str, timing: Timing, body: Script) -> Check {
    Check { name, is_short: false, timing, body }
}

const fn short(name: &'static str, timing: Timing, body: Script) -> Check {
    Check { is_short: true, ..check(name, timing, body) }
}

/// The shortest first.
pub const CHECKS: [Check; 20] = [
    short("idle", Timing::Fixed, registers::idle),
    short("test-mode", Timing::Fixed, registers::test_mode),
    short("polling", Timing::Random, registers::polling),
    short("registers", Timing::Fixed, registers::random_accesses),
    short("products", Timing::Random, corners::products),
    check("addresses", Timing::Fixed, programs::addresses),
    check("raw-after-bytes", Timing::Random, contention::raw_after_bytes),
    check("weights-wait-for-room", Timing::Random, contention::weights_wait_for_room),
    check("crowded-writes", Timing::Fixed, contention::crowded_writes),
    check("full-neighbour", Timing::Random, contention::full_neighbour),
    check("long-retirement", Timing::Fixed, contention::long_retirement),
    check("full-window", Timing::Fixed, contention::full_window),
    check("watchdog-period", Timing::Fixed, contention::watchdog_period),
    check("stages", Timing::Random, stages::random_tables),
    check("unfinished-stages", Timing::Random, corners::unfinished_stages),
    check("blame", Timing::Fixed, programs::blame),
    check("illegal", Timing::Fixed, programs::illegal),
    check("transfer-rates", Timing::Fixed, rates::of_transfers),
    check("compute-rates", Timing::Fixed, rates::of_computes),
    check("flood", Timing::Random, programs::flood),
];

impl Check {
    /// Gives the cycles that it took.
    pub fn run(&self, simulator: &Simulator, seed: u64, wave: Option<&Path>) -> Result<u64, Fault> {
        let mut chip = simulator.chip(self.timing, seed, wave)?;
        (self.body)(&mut chip, &mut SmallRng::seed_from_u64(seed))?;
        Ok(chip.sim.cycle())
    }
}

pub fn expect<T: PartialEq + std::fmt::Debug>(
    what: impl std::fmt::Display,
    found: T,
    wanted: T,
) -> Result<(), Fault> {
    (found == wanted)
        .then_some(())
        .ok_or_else(|| Fault::Trace(format!("{what} is {found:x?} in place of {wanted:x?}")))
}
