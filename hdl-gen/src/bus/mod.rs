//! The AXI4 manager: everything that reads or writes external memory.

mod axi;
mod burst_cutter;
mod data_loader;
mod distributor;
mod dma;
mod read_port;
mod records;
mod row_decoder;
mod weight_loader;
mod weight_unpacker;
mod write_port;

pub use axi::{AddressChannel, AxiReads, AxiWrites};
pub use burst_cutter::cut_bursts;
pub use data_loader::data_loader;
pub use dma::dma;
pub use read_port::{REQUESTERS, read_port};
pub use records::*;
pub use row_decoder::{coded_bytes, row_decoder};
pub use weight_loader::weight_loader;
pub use weight_unpacker::{UnpackedRows, ring_bytes, weight_unpacker};
pub use write_port::{ADDRESS_QUEUE_DEPTH, store_ports, write_port};
