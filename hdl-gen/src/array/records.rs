//! What the PEC array is told, and the widths that its parts share.

use pecring_spec::isa::Operator;
use pecring_spec::record::Choices;
use pecring_sv::*;

use crate::Types;

/// Beats that may be between the walker and the queues, and so arrive after the queues report no room.
pub const SCAN_SLACK: u32 = 7;

/// The longest chain whose round trip the queues always hide. A longer one can leave gaps between tasks.
pub const HIDDEN_CHAIN: u32 = 8;

const FEED: Choices = Choices {
    name: "Feed",
    doc: "Which queue a beat goes to.",
    variants: &[
        ("Operands", "Activations of a convolution, for the compactors."),
        ("Taps", "One tap of a lanewise window."),
        ("Side", "Partial sums or second operands, for the drain."),
    ],
};

pub fn feed(t: &Types, variant: &str) -> Expr {
    t.enumeration(&FEED).variant(&format!("Feed{variant}"))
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

/// The names and widths of the ports that write weights to `pecs` PECs. Each PEC gets `fill_rows`
/// consecutive rows.
pub fn fill_ports(t: &Types, pecs: u32) -> [(&'static str, u32); 4] {
    let bytes = pecs * t.fill_rows() * t.lanes;
    [
        ("fill_valid", 1),
        ("fill_row", row_bits(t)),
        ("fill_mask", bytes / weight_slice_bytes(t)),
        ("fill_data", 8 * bytes),
    ]
}

pub fn task(t: &Types) -> Struct {
    let fields = fields![
        op: t.choice::<Operator>();
        zero: 8, "The activation that counts as zero.";
        row: row_bits(t), "The first weight row.";
        taps: tap_bits(t), "Lanewise: entries of the window queue that the task multiplies.";
        spent: tap_bits(t), "Lanewise: entries that leave the queue afterwards.";
        last: 1, "The task completes a sum.";
    ];
    t.structure("task", "A run of products that the PECs share and finish together.", fields)
}

pub fn beat(t: &Types) -> Struct {
    let fields = fields![
        feed: t.enumeration(&FEED);
        bytes: bits_for(t.word_bytes()), "How many bytes the beat has.";
        row: row_bits(t), "The weight row of each PEC's first byte.";
        close: 1, "The beat is the last of its task.";
        job: task(t), "Complete in that beat; before it, only op and zero hold.";
    ];
    t.structure("beat", "What one read of the scan is for.", fields)
}
