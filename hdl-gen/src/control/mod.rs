//! The controller, and the host's side of a job.

mod controller;
mod counters;
mod dispatcher;
mod fetcher;
mod job;
mod records;
mod registers;
mod relocator;
mod sequencer;
mod tracker;

pub use controller::controller;
pub use counters::counters;
pub use fetcher::fetcher;
pub use job::job;
pub use records::*;
pub use registers::{lite_port, registers};
