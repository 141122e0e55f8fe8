//! Moves loads of data and tables up the program.
//!
//! A short load is nearly all latency. Where it stands just before its first use, the cores wait for it; a round
//! earlier, it runs beside that round. A long one passes only the last stores of the layer before, so that its own
//! layer need not wait for those to retire.

use pecring_spec::isa::{Carrier, Space};

use super::access::{Access, step_accesses};
use crate::code::{Code, Step, Work};

/// Most beats of a load that counts as short. A longer one would keep the steps that it passes from retiring.
const SHORT_BEATS: u32 = 16;
/// Most steps that a load passes.
const REACH: usize = 32;

/// The bytes of a step that the data loader runs.
fn loaded_bytes(step: &Step) -> Option<u64> {
    match &step.work {
        Work::Transfer(load) if load.carrier == Carrier::DataLoader => {
            Some(u64::from(load.rows) * u64::from(load.row_bytes))
        }
        _ => None,
    }
}

/// Where the load that is step `load` belongs: before the last round of the layer before, if nothing
/// that it depends on is in between. It stays behind step `first - 1`.
fn place(code: &Code, first: usize, load: usize, is_short: bool) -> usize {
    let (own, node) = (step_accesses(code, load), code.steps[load].node);
    let conflicts = |other: &Access| own.iter().any(|access| access.conflicts(other));
    let (mut place, mut cores) = (load, 0_u64);
    for index in (first..load).rev().take(REACH) {
        let step = &code.steps[index];
        if loaded_bytes(step).is_some() || step_accesses(code, index).iter().any(conflicts) {
            break;
        }
        match &step.work {
            Work::Compute(computation) => {
                if !is_short || step.node == node || cores >> computation.compute.core & 1 == 1 {
                    break;
                }
                (place, cores) = (index, cores | 1 << computation.compute.core);
            }
            Work::Transfer(store) if store.to == Space::Scratch && step.node != node => place = index,
            Work::Transfer(_) => {}
        }
    }
    place
}

/// A fused group's steps keep their places, and no load passes them.
pub fn hoist(code: &mut Code) {
    let most = u64::from(SHORT_BEATS * code.config.bus_bytes);
    for steps in code.unfused_steps() {
        for load in steps.clone() {
            if let Some(bytes) = loaded_bytes(&code.steps[load]) {
                let place = place(code, steps.start, load, bytes <= most);
                code.steps[place..=load].rotate_right(1);
            }
        }
    }
}
