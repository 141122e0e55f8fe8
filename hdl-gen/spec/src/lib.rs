//! What the hardware and the software agree on, each fact written once.
//!
//! The SystemVerilog package, the instruction encoder, the trace decoder and the register manual all
//! derive from the tables here.

#[macro_use]
pub mod record;

pub mod coding;
mod config;
pub mod delivery;
mod geometry;
pub mod isa;
mod load;
mod memory;
mod presets;
pub mod queues;
mod ram;
pub mod registers;
pub mod requant;
pub mod rows;
pub mod topology;
pub mod trace;
pub mod wide;

pub use config::Config;
pub use load::{ConfigError, Hardware};
pub use memory::{ExternalMemory, MemoryKind, MemoryOptions, MemorySpeed};
pub use presets::PRESETS;
pub use ram::{Ports, RamModel};
