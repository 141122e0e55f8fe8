//! The two buses at the top of the design: an AXI4 memory with its checker, and an AXI4-Lite host.

mod checker;
mod lite;
mod memory;
mod pins;
mod signals;
mod storage;
#[cfg(test)]
mod tests;

pub use checker::{Checker, Violation};
pub use lite::{LiteAccess, LiteHost};
pub use memory::{Memory, Timing, Traffic};
pub use pins::MemoryPins;
pub use signals::{Burst, Manager, ReadBeat, Response, Subordinate, Word, WriteBeat};
pub use storage::{Access, Storage};
