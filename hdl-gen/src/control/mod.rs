//! The controller, and the host's side of a job.

mod collector;
mod controller;
mod counters;
mod credits;
mod dispatcher;
mod features;
mod fetcher;
mod job;
mod records;
mod registers;
mod relocator;
mod sequencer;
mod stage_table;
mod tracker;
mod transfer_queue;

pub use controller::controller;
use counters::register_bits;
pub use counters::{Counts, Tally, counters};
pub use dispatcher::Broadcast;
pub use fetcher::fetcher;
pub use job::job;
pub use records::*;
pub use registers::{lite_port, registers};
pub use transfer_queue::queue_transfers;
