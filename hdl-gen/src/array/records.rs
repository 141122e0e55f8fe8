//! What the PEC array is told, and the sizes that its parts share.

use pecring_spec::isa::{Operands, Operator};
use pecring_sv::*;

use crate::Types;

/// Bits of a weight.
pub const WEIGHT_BITS: u32 = 8;
/// Bits of its product with an activation, if the weight has no zero point.
pub const PRODUCT_BITS: u32 = 16;

pecring_spec::choice! {
    /// Which queue a beat goes to.
    Feed {
        /// Activations of a convolution, for the compactors.
        Operands,
        /// One tap of a lanewise window.
        Taps,
        /// Partial sums or second operands, for the drain.
        Side,
        /// Values or constants, for the row unit.
        Row,
    }
}

pub fn row_bits(t: &Types) -> Dim {
    t.size("WeightRowBits", index_bits(t.weight_rows), "A row of the weight buffer.")
}

pub fn tap_bits(t: &Types) -> Dim {
    t.size("TaskTapBits", bits_for(t.task_taps()), "A task's count of taps.")
}

pub fn count_bits(t: &Types) -> Dim {
    let most = t.task_beats() * t.scan_per_pec() + t.multipliers_per_pec;
    t.size("OperandCountBits", bits_for(most), "One PEC's count of operands in a task, in whole cycles.")
}

pub fn period_bits(t: &Types) -> Dim {
    let sparse = t.task_beats() * t.scan_per_pec() / t.multipliers_per_pec;
    t.size("PeriodBits", bits_for(sparse.max(t.task_taps().div_ceil(t.window_taps()))), "A task's cycles.")
}

pub fn activation_bits(t: &Types) -> Dim {
    t.size("ActivationBits", 9, "An activation less its zero point, which is signed.")
}

pub fn factor_bits(t: &Types) -> Dim {
    let doc = "A weight as a multiplier takes it, which is signed.";
    t.size("WeightBits", WEIGHT_BITS + u32::from(t.uint8_weights), doc)
}

pub fn sum_bits(t: &Types) -> Dim {
    let bits = PRODUCT_BITS + u32::from(t.uint8_weights) + t.multipliers_per_pec.next_power_of_two().ilog2();
    t.size("CycleSumBits", bits, "The sum of a PEC's products of one cycle, in one lane.")
}

pub fn total_bits(t: &Types) -> Dim {
    t.size("LaneTotalBits", 32, "A lane's whole sum.")
}

pub fn lane_bits(t: &Types) -> Dim {
    t.size("BlockBytesBits", t.n.lanes * 8, "A byte for each lane.")
}

pub fn slots(t: &Types) -> Dim {
    t.size("Slots", t.scan_per_pec(), "Activations that a PEC scans a cycle.")
}

pub fn window_banks(t: &Types) -> Dim {
    t.size("WindowBanks", t.window_taps(), "Lanewise taps that a core multiplies a cycle.")
}

/// The largest piece of a PEC's weight word that no writer splits.
pub fn weight_slice_bytes(t: &Types) -> u32 {
    if t.matrix_products { 1 } else { (1 << t.lanes.trailing_zeros()).min(t.bus_bytes) }
}

bundle! {
    /// A write of weights to `pecs` PECs, each of which gets `fill_rows` consecutive rows.
    pub Fill(t: &Types, pecs: impl Into<Dim> + Copy) ["fill_"] {
        valid: 1;
        row: row_bits(t);
        mask: pecs.into() * (t.fill_rows() * t.lanes / weight_slice_bytes(t));
        data: pecs.into() * lane_bits(t) * t.fill_rows();
    }
}

bundle! {
    /// What a compactor writes: for each slot, whether it is written, whether in the queue's next row, and
    /// with what; and how many rows that completes.
    pub Packed(t: &Types) {
        write: slots(t);
        ahead: slots(t);
        entries: slots(t) * operand(t).dim();
        filled: 2;
    }
}

bundle! {
    /// Lanewise taps for `count` multipliers: valid and rows in stage C, bytes in stage D.
    pub Taps(t: &Types, prefix: &str, count: Dim) [prefix] {
        valid: count;
        rows: count * row_bits(t);
        bytes: count * lane_bits(t);
    }
}

/// Bits of a row of indices, as counted within a block of 2:4 weights.
pub fn index_row_bits(t: &Types) -> Dim {
    t.size("IndexRowBits", index_bits(t.index_rows()), "A row of a block's 2:4 indices.")
}

bundle! {
    /// How `pecs` PECs use their banks of the window queue for 2:4 indices: the row that stage C wants, and
    /// a write from stage E.
    pub Indices(t: &Types, pecs: impl Into<Dim> + Copy) ["index_"] {
        read_row: pecs.into() * index_row_bits(t);
        write: pecs.into();
        write_row: pecs.into() * index_row_bits(t);
        data: pecs.into() * lane_bits(t);
    }
}

impl Indices {
    /// One PEC's share.
    pub fn of(self, t: &Types, pec: Dim) -> Self {
        Self {
            read_row: self.read_row.part(pec, index_row_bits(t)),
            write: self.write.bit(pec),
            write_row: self.write_row.part(pec, index_row_bits(t)),
            data: self.data.part(pec, lane_bits(t)),
        }
    }
}

structure! {
    /// An activation that is to be multiplied.
    pub Operand = operand(t) {
        value: 8;
        row: row_bits(t), "The row of its weights.";
    }
}

structure! {
    /// A run of products that the PECs share and finish together.
    pub Task = task(t) {
        op: t.choice::<Operator>();
        operands: t.choice::<Operands>();
        zero: 8, "The activation that counts as zero.";
        top_weight: 8, "The largest weight. A byte above it stands for a negative one.";
        row: row_bits(t), "The first weight row.";
        taps: tap_bits(t), "Lanewise: entries of the window queue that the task multiplies.";
        spent: tap_bits(t), "Lanewise: entries that leave the queue afterwards.";
        last: 1, "The task completes a sum.";
        grouped: 1, "Its weights are 2:4, so each PEC gets a whole group in a beat. Its row is its block's first.";
        loads_indices: 1, "It adds nothing, and loads the indices that lie in as many rows below its row as it has taps.";
    }
}

structure! {
    /// A task that waits for its period to be agreed.
    pub CountedTask = counted_task(t) {
        work: task(t) => Task;
        counts: t.n.pecs * count_bits(t), "Each PEC's count of operands.";
    }
}

structure! {
    /// What one read of the scan is for.
    pub Beat = beat(t) {
        feed: t.choice::<Feed>();
        bytes: t.n.word_bytes.bits_for(), "How many bytes the beat has.";
        row: row_bits(t), "The weight row of each PEC's first byte.";
        close: 1, "The beat is the last of its task.";
        work: task(t) => Task, "Complete in that beat; before it, only op, operands, zero and the flags of 2:4 weights hold.";
    }
}
