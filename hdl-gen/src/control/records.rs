//! What the controller's parts pass to each other, and how units learn that their turn has come.

use pecring_spec::isa::{Carrier, NO_WAIT, READ_AHEAD_BITS, STAGES, Space};
use pecring_spec::registers::Unit;
use pecring_sv::*;

use crate::Types;

/// Bits of a count of instructions. It wraps, and any two that are compared are less than half the range apart.
pub const TURN_BITS: u32 = NO_WAIT.ilog2() + 2;
/// The carriers outside the cores, in the order of their units.
pub const HUB_CARRIERS: [Carrier; 3] = [Carrier::WeightLoader, Carrier::DataLoader, Carrier::Controller];

pub fn turn_bits(t: &Types) -> Dim {
    t.size("TurnBits", TURN_BITS, "A count of instructions, which wraps.")
}

pub fn hub_units(t: &Types) -> Dim {
    t.size("HubUnits", HUB_CARRIERS.len(), "The weight loader, the data loader and the controller's mover.")
}

pub fn units(t: &Types) -> Dim {
    let doc = "Units that have an instruction queue: the engines, the cores' movers, then those of the hub.";
    t.size("Units", 2 * t.n.cores + hub_units(t), doc)
}

pub fn engine_queue_depth(t: &Types) -> Dim {
    t.size("EngineQueueDepth", t.compute_queue_depth(), "Instructions that may wait at an engine.")
}

pub fn carrier_queue_depth(t: &Types, carrier: Carrier) -> Dim {
    let (name, unit) = match carrier {
        Carrier::WeightLoader => ("WeightLoaderDepth", "the weight loader"),
        Carrier::DataLoader => ("DataLoaderDepth", "the data loader"),
        Carrier::Controller | Carrier::Core => ("MoverDepth", "a mover"),
    };
    t.size(name, t.transfer_queue_depth(carrier), &format!("Transfers that {unit} may queue."))
}

pub fn owner_bits(t: &Types) -> Dim {
    t.size(
        "OwnerBits",
        bits_for(units(t).value()),
        "A unit's index, or Units for a prefetch, which none reports.",
    )
}

pub fn stage_bits(t: &Types) -> Dim {
    t.size("StageBits", index_bits(STAGES), "An index into the stage table.")
}

pub fn code_word_bits(t: &Types) -> Dim {
    8 * t.size("CodeWordBytes", t.granule(Space::Code), "Code that the controller takes a cycle.")
}

pub fn read_ahead_bits(t: &Types) -> Dim {
    t.size("ReadAheadBits", READ_AHEAD_BITS, "A count of beats that may be due from memory.")
}

pub fn has_come(turn: Expr, retired: Expr) -> Expr {
    (retired - turn).signed().ge(0)
}

structure! {
    /// Code to fetch.
    pub CodeBlock = code_block(t) {
        offset: t.n.offset_bits;
        bytes: t.n.offset_bits;
    }
}

structure! {
    /// The part of a layer that a stage's code is moved to.
    pub Part = part(t) {
        rows: t.n.count_bits, "Its output rows.";
        y: t.n.count_bits + 2, "Input rows from the first part.";
        source: t.n.offset_bits, "Offsets from the first part's addresses.";
        side: t.n.offset_bits;
        dest: t.n.offset_bits;
    }
}

bundle! {
    /// Code as it comes from memory. Its room is reserved, so it is always taken.
    pub CodeArrival(t: &Types) { code_valid: 1; code: code_word_bits(t); }
}

bundle! {
    /// A bit for each unit. The controller counts credits, and never looks into a queue, so each of these
    /// may pass through any number of registers.
    pub Delivery(count: Dim) {
        push: count;
    } back {
        taken: count;
        done: count;
    }
}

bundle! {
    /// Why the dispatcher has stopped for good.
    pub Ending() { ended: 1; foreign: 1; illegal: 1; }
}

bundle! {
    /// The oldest instruction: whether it retires, and who has it.
    pub Oldest(t: &Types) { retires: 1; oldest: t.choice::<Unit>(); oldest_core: t.n.status_core_bits; }
}

bundle! {
    /// A part of this stage is chosen.
    pub Chosen(t: &Types) { chosen: 1; chosen_stage: stage_bits(t); }
}

bundle! {
    /// An instruction that the dispatcher hands to the tracker, and the tracker's counts.
    pub Tracking(t: &Types) {
        dispatch: 1;
        owner: owner_bits(t);
    } back {
        window_room: 1;
        dispatched: turn_bits(t);
    }
}
