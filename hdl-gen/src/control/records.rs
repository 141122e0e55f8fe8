//! What the controller's parts pass to each other, and how units learn that their turn has come.

use pecring_spec::isa::{COUNT_BITS, NO_WAIT, OFFSET_BITS};
use pecring_sv::*;

use crate::Types;

/// Bits of a count of instructions. It wraps, and any two that are compared are less than half the range apart.
pub const TURN_BITS: u32 = NO_WAIT.ilog2() + 2;
/// The weight loader, the data loader and the controller's mover.
pub const HUB_UNITS: u32 = 3;

/// Units that have an instruction queue: the engines, then the cores' movers, then those of the hub.
pub fn units(t: &Types) -> u32 {
    2 * t.cores + HUB_UNITS
}

pub fn has_come(turn: Expr, retired: Expr) -> Expr {
    (retired - turn).signed().ge(0)
}

structure! {
    /// Code to fetch.
    pub CodeBlock = block(t) {
        offset: OFFSET_BITS;
        bytes: OFFSET_BITS;
    }
}

structure! {
    /// The part of a layer that a stage's code is moved to.
    pub Part = part(t) {
        rows: COUNT_BITS, "Its output rows.";
        y: COUNT_BITS + 2, "Input rows from the first part.";
        source: OFFSET_BITS, "Offsets from the first part's addresses.";
        side: OFFSET_BITS;
        dest: OFFSET_BITS;
    }
}
