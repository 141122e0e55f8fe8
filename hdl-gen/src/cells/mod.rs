//! Small parts that many units use.

mod arbiter;
mod booth;
mod bytes;
mod fifo;
mod ram;
mod skid;

pub use arbiter::{Choice, arbiter, arbitrate};
pub use booth::{booth_row, booth_rows};
pub use bytes::{byte_mask, low, min, refit, rotate, to_boundary, wrap};
pub use fifo::{Queue, fifo, queue, queue_of_depth};
pub use ram::{RamWrite, ram, ram_1r1w, storage};
pub use skid::skid;
