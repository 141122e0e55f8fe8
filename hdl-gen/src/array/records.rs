//! What the PEC array is told, and the widths that its parts share.

use pecring_spec::isa::Operator;
use pecring_sv::*;

use crate::Types;

/// Beats that may be between the walker and the queues, and so arrive after the queues report no room.
pub const SCAN_SLACK: u32 = 7;

/// The longest chain whose round trip the queues always hide. A longer one can leave gaps between tasks.
pub const HIDDEN_CHAIN: u32 = 8;

pecring_spec::choice! {
    /// Which queue a beat goes to.
    Feed {
        /// Activations of a convolution, for the compactors.
        Operands,
        /// One tap of a lanewise window.
        Taps,
        /// Partial sums or second operands, for the drain.
        Side,
    }
}

pub fn row_bits(t: &Types) -> u32 {
    index_bits(t.weight_rows)
}

/// Bits of a task's count of taps.
pub fn tap_bits(t: &Types) -> u32 {
    bits_for(t.task_taps())
}

/// Bits of one PEC's count of operands in a task, rounded up to whole cycles.
pub fn count_bits(t: &Types) -> u32 {
    bits_for(t.task_beats() * t.scan_per_pec() + t.multipliers_per_pec)
}

pub fn period_bits(t: &Types) -> u32 {
    bits_for(t.task_beats() * t.scan_per_pec() / t.multipliers_per_pec)
}

/// Bits of the sum of one cycle's products. A nine-bit activation times a weight fits 16.
pub fn sum_bits(t: &Types) -> u32 {
    16 + t.multipliers_per_pec.next_power_of_two().ilog2()
}

/// The largest piece of a PEC's weight word that no writer splits.
pub fn weight_slice_bytes(t: &Types) -> u32 {
    (1 << t.lanes.trailing_zeros()).min(t.bus_bytes)
}

bundle! {
    /// A write of weights to `pecs` PECs, each of which gets `fill_rows` consecutive rows.
    pub Fill(t: &Types, pecs: u32) ["fill_"] {
        valid: 1;
        row: row_bits(t);
        mask: pecs * t.fill_rows() * t.lanes / weight_slice_bytes(t);
        data: pecs * t.fill_rows() * t.lanes * 8;
    }
}

structure! {
    /// A run of products that the PECs share and finish together.
    pub Task = task(t) {
        op: t.choice::<Operator>();
        zero: 8, "The activation that counts as zero.";
        row: row_bits(t), "The first weight row.";
        taps: tap_bits(t), "Lanewise: entries of the window queue that the task multiplies.";
        spent: tap_bits(t), "Lanewise: entries that leave the queue afterwards.";
        last: 1, "The task completes a sum.";
    }
}

structure! {
    /// What one read of the scan is for.
    pub Beat = beat(t) {
        feed: t.choice::<Feed>();
        bytes: bits_for(t.word_bytes()), "How many bytes the beat has.";
        row: row_bits(t), "The weight row of each PEC's first byte.";
        close: 1, "The beat is the last of its task.";
        job: task(t) => Task, "Complete in that beat; before it, only op and zero hold.";
    }
}
