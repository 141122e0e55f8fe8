//! Small parts that many units use.

mod arbiter;
mod bytes;
mod clock_gate;
mod fifo;
mod parity;
mod ram;
mod skid;

pub use arbiter::{Choice, arbiter, arbitrate};
pub use bytes::{byte_mask, low, min, refit, rotate, to_boundary, wrap};
pub use clock_gate::{CLOCK_GATE, clock_gate, gated_clock};
pub use fifo::{Queue, fifo, flop_queue, ram_fifo, ram_queue};
pub use parity::{clear_bits, ram_cleaner, with_ram_options};
pub use ram::{RAM_KINDS, RamWrite, ram_1r1w, ram_1rw, registers, single_port, storage};
pub use skid::skid;
