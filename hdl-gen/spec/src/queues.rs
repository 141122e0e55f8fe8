//! The depths of a core's queues, which are flops. Each covers the cycles between its two ends at the
//! rate that it must keep, and no more. The sizes of tasks follow from them.

use crate::Config;

/// Cycles from the grant of an on-chip read to its word.
pub const READ_LATENCY: u32 = 2;
/// Beats that a queue must still take from the last cycle in which it reports room, as the scan sees
/// that a cycle late.
pub const SCAN_SLACK: u32 = 2;
/// Reads in a row for which a port keeps a bank of the shared memory. Cores that walk alike then fall into
/// step a bank apart, where taking turns would keep them on the same one.
pub const READ_RUN: u32 = 8;
/// Cycles for which a port asks to write to the shared memory before it may go ahead of a read.
pub const WRITE_PATIENCE: u32 = 6;
/// Entries of a link of the ring: one in flight, one that a core may fill, and the gap.
pub const LINK_DEPTH: u32 = 3;
/// Instructions that may be between the start of their scan and the end of their drain.
pub const INSTRUCTIONS_IN_FLIGHT: u32 = 3;

/// Cycles from a task's last beat to the drain, beside the chain's and the task's own.
const ARRAY_CYCLES: u32 = 10;
/// Most PECs whose products fit one cycle of the aggregator.
const PECS_ADDED_AT_ONCE: u32 = 4;
/// The most beats of a convolution's task that gain anything. Longer tasks even out the PECs' loads better.
const MOST_TASK_BEATS: u32 = 24;

impl Config {
    /// Cycles from a task's last beat until it can start: its period goes up the chain and comes back.
    pub fn chain_cycles(&self) -> u32 {
        1 + if self.zero_skip { 2 * self.pecs_per_chain } else { 0 }
    }

    /// Cycles that the aggregator takes to add up a long chain's products before they join the totals.
    pub fn presum_cycles(&self) -> u32 {
        u32::from(self.pecs_per_chain > PECS_ADDED_AT_ONCE)
    }

    /// Lanewise tasks skip the chain, and the entries that cover it absorb their unevenness. A build without
    /// a chain gets those of the shortest one.
    fn chainless_slack(&self) -> u32 {
        if self.zero_skip { 0 } else { 2 }
    }

    /// Entries of the task queue and of each sync-period queue: enough for a task a cycle.
    pub fn task_depth(&self) -> u32 {
        self.chain_cycles() + self.chainless_slack() + SCAN_SLACK + 1
    }

    /// Most rows of an operand queue that one beat completes. A task's last beat is rounded up to a whole
    /// group of multipliers.
    pub fn rows_per_beat(&self) -> u32 {
        if self.zero_skip && self.multipliers_per_pec > 1 { 2 } else { 1 }
    }

    /// Rows of an operand queue that no task can count on: those of beats under way, and those that keep
    /// the multipliers busy while the next period is agreed.
    fn spare_operand_rows(&self) -> u32 {
        let cycles_a_row = self.scan_per_pec() / self.multipliers_per_pec;
        (SCAN_SLACK + 1) * self.rows_per_beat() + (self.chain_cycles() + 2).div_ceil(cycles_a_row) + 1
    }

    /// Rows of a PEC's operand queue. A row holds its share of a beat without zeros.
    pub fn operand_rows(&self) -> u32 {
        // Beside a few lanes, the queue is larger than the multipliers that it would keep busier.
        let fewest_beats = if self.lanes > 4 { 8 } else { 6 };
        (self.spare_operand_rows() + fewest_beats).next_power_of_two()
    }

    /// Beats of a convolution's task that has no zeros.
    pub fn task_beats(&self) -> u32 {
        (self.operand_rows() - self.spare_operand_rows()).min(MOST_TASK_BEATS)
    }

    /// Most beats of any task. Zeros take no room in the operand queues, so they make it longer.
    pub fn most_task_beats(&self) -> u32 {
        self.task_beats() * self.scan_per_pec() / self.multipliers_per_pec
    }

    /// A task ends with the first beat before which one of its PECs has more operands than this.
    pub fn closing_operands(&self) -> u32 {
        (self.task_beats() - 2) * self.scan_per_pec()
    }

    /// Most taps of one lanewise task, and so of a window whose columns are reused.
    pub fn task_taps(&self) -> u32 {
        self.window_entries - 2 * SCAN_SLACK
    }

    /// Taps of each task of a lanewise window that reuses no columns. Several such tasks fit the queue.
    pub fn streamed_taps(&self) -> u32 {
        (self.window_entries / 4).max(self.window_taps())
    }

    /// The fewest cycles for which a side operand waits for its sums.
    fn side_wait_cycles(&self) -> u32 {
        self.chain_cycles() + ARRAY_CYCLES + self.presum_cycles()
    }

    /// The fewest cycles from when the walker ends a window until it knows that the drain has the sums.
    fn scan_to_drain_cycles(&self) -> u32 {
        self.side_wait_cycles() + READ_LATENCY + 3
    }

    /// Entries of the queue of blocks that are scanned and not yet drained: enough for one every other cycle.
    pub fn block_depth(&self) -> u32 {
        (self.scan_to_drain_cycles() + self.chainless_slack()).div_ceil(2) + 1
    }

    /// Entries of the queue of side operands: enough for one with every block.
    pub fn side_depth(&self) -> u32 {
        self.side_wait_cycles().div_ceil(self.block_steps().min(4)) + SCAN_SLACK + 1
    }

    /// The fewest cycles from one block to the next that these queues allow, if each has `sides` side operands.
    pub fn block_cycles(&self, sides: u32) -> f32 {
        let blocks = self.scan_to_drain_cycles() as f32 / (self.block_depth() - 1) as f32;
        let (wait, held, sides) =
            (self.side_wait_cycles() as f32, (self.side_depth() - 1) as f32, sides as f32);
        // The next window is scanned only once this block's side operands are all in their queue.
        blocks.max(if sides > held { sides + wait - held } else { wait * sides / held })
    }

    /// Results that may be in the requantisers or wait for the memory.
    pub fn result_depth(&self) -> u32 {
        if self.block_steps() < 4 { 16 } else { 8 }
    }
}
