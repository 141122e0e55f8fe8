//! The AXI4 manager: everything that reads or writes external memory.

mod axi;
mod distributor;
mod dma;
mod loader;
mod read_port;
mod records;
mod write_port;

pub use axi::{AxiReads, AxiWrites};
pub use dma::dma;
pub use loader::loader;
pub use read_port::{REQUESTERS, read_port};
pub use records::*;
pub use write_port::write_port;
