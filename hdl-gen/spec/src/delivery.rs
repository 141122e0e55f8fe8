//! The sizes of the queues that carry code and bursts. The hardware is built from them, and the cost model
//! plays them.

use crate::isa::{BURST_BEATS, Carrier, FIRST_BLOCK_BYTES, READ_AHEAD_BITS, WINDOW};
use crate::{Config, ExternalMemory, MemorySpeed};

/// Read bursts that may be open at a time. At a request every other cycle, they cover twice as many cycles.
pub const OPEN_READS: u32 = 32;
/// Write bursts that may wait for their responses.
pub const OPEN_WRITES: u32 = 64;
/// Parts of a fused group that may be chosen and not yet dispatched.
pub const PARTS_AHEAD: u32 = 4;

impl Config {
    /// `Compute` instructions that may wait at a core, behind the one that runs or is next to.
    pub fn compute_queue_depth(&self) -> u32 {
        1
    }

    /// Transfers that a carrier may queue. A mover has one for each core in an exchange, two rounds deep.
    pub fn transfer_queue_depth(&self, carrier: Carrier) -> u32 {
        match carrier {
            Carrier::WeightLoader => (8 * self.cores).clamp(16, 64),
            Carrier::DataLoader => 4,
            Carrier::Controller | Carrier::Core => (2 * self.cores).clamp(4, 16),
        }
    }

    /// Most `Compute` and `Transfer` instructions that are dispatched and not yet retired.
    pub fn window(&self) -> u32 {
        (16 * self.cores).next_power_of_two().clamp(32, WINDOW)
    }

    /// Bytes of the controller's instruction buffer.
    pub fn code_buffer_bytes(&self) -> u32 {
        (256 * self.cores).next_power_of_two().max(2 * FIRST_BLOCK_BYTES)
    }

    /// Most bytes of a burst of code. Several fit the buffer, so that it need not run empty.
    pub fn code_burst_bytes(&self) -> u32 {
        (BURST_BEATS * self.bus_bytes).min(self.code_buffer_bytes() / 4)
    }

    /// Weight rows that the loader counts a cycle, to reserve their room before it asks for a burst.
    pub fn counted_rows(&self) -> u32 {
        4 * self.fill_rows()
    }

    /// Most beats of a write burst, which is gathered whole before it is offered.
    pub fn write_burst_beats(&self) -> u32 {
        (128 / self.bus_bytes).clamp(2, 8)
    }

    /// Beats that may wait for the bus: a burst, and the start of the next.
    pub fn write_queue_beats(&self) -> u32 {
        self.write_burst_beats() + 2
    }
}

impl ExternalMemory {
    /// The `read_ahead` that keeps this memory busy. More would only put urgent reads behind prefetches.
    pub fn read_ahead(&self, config: &Config) -> u32 {
        /// Cycles that the port adds to a read, and beats to spare for bursts of uneven length.
        const SLACK: u32 = 8;
        let beats = |speed: MemorySpeed| (speed.latency + SLACK) * speed.bytes_per_cycle / config.bus_bytes;
        let beats = beats(self.program).max(beats(self.data));
        (beats + SLACK).min((1 << READ_AHEAD_BITS) - 1)
    }
}
