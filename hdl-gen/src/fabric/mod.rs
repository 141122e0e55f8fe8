//! On-chip data movement: the cores' shells, their movers, the ring and the shared memory.

mod banks;
mod core;
mod local_memory;
mod memory_port;
mod mover;
mod read_buffer;
mod records;
mod ring;
mod row_cutter;
mod scatter;
mod shared_memory;
mod store_tree;
pub mod tree;
mod two_way_ring;

pub use self::core::core;
pub use local_memory::local_memory;
pub use mover::mover;
pub use read_buffer::{Landing, ReadPort, buffered_reads};
pub use records::*;
pub use ring::{ring, ring_stop};
pub use row_cutter::{Cut, cut_rows};
pub use scatter::{Scattered, scatter};
pub use shared_memory::shared_memory;
pub use store_tree::{choose_mover, store_tree};
