//! What the top's trace ports show each cycle. They feed nothing, and `trace = false` leaves them out.

use crate::record::{bits_for, index_bits};

choice! {
    /// What a core's multipliers do in a cycle.
    Activity {
        /// The core has no instruction.
        Idle,
        /// They work on a task.
        Busy,
        /// The next instruction waits for earlier ones: its input, or room for its output.
        WaitInput,
        /// The next instruction waits for its weights, or arriving weights have the port of their RAM.
        WaitWeights,
        /// Operands are still being scanned.
        WaitScan,
        /// Finished sums are still being requantised or stored.
        WaitOutput,
    }
}

record! {
    /// One write to on-chip memory, by any unit.
    WriteTrace(config) {
        valid: bool,
        shared: bool,
        /// The address in words.
        word: u32 = config.address_bits() - index_bits(config.word_bytes()),
        /// The bytes written, a bit each.
        mask: u64 = config.word_bytes(),
    }
}

record! {
    /// One core. `trace_core_o` has one for each, and `trace_data_o` a word for each: the result's bytes,
    /// the first lowest.
    CoreTrace(config) {
        activity: Activity,
        /// Multipliers of a lane that have a real operand; the others compute zeros.
        operands: u32 = bits_for(config.chain_multipliers()),
        /// These are the last operands of a block of sums.
        summed: bool,
        /// A result has been stored. Results come in loop order: one for each block at each output
        /// position, or, if raw, one for each step of it.
        result: bool,
        /// It is the last of its `Compute`.
        last: bool,
        address: u32 = config.address_bits(),
        bytes: u32 = bits_for(config.word_bytes()),
        /// The mover sends a flit.
        sent: bool,
        /// A flit arrives from the ring.
        received: bool,
        /// The core's write port.
        write: WriteTrace,
    }
}

record! {
    /// Everything outside the cores: `trace_hub_o`.
    HubTrace(config) {
        /// The oldest `Compute` or `Transfer` retires.
        retired: bool,
        /// The controller has chosen a stage's next part.
        part: bool,
        stage: u32 = index_bits(crate::isa::STAGES),
        /// Bytes that the controller's mover sends this cycle.
        sent_bytes: u32 = bits_for(config.word_bytes()),
        /// Links of the ring that carry a flit.
        ring_links: u32 = config.cores,
        /// The controller's own write port on the shared memory.
        write: WriteTrace,
    }
}
