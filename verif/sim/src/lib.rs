//! Runs compiled models on the RTL. The testbench is only a host and a memory.
//!
//! A [`Simulator`] is one hardware build. It makes [`Chip`]s, on which a [`Job`] runs one inference
//! while a passive monitor compares every result with the golden model.

pub mod axi;
mod chip;
mod edited;
pub mod failures;
mod fault;
mod footprint;
pub mod illegal;
mod job;
mod monitor;
mod recording;
pub mod script;
mod simulator;
mod timeline;

pub use chip::{Chip, Cycle};
pub use edited::{BundleError, EditedRtl};
pub use fault::{Fault, Mismatch, SampleFault};
pub use job::{Job, Outcome, Stream};
pub use monitor::{Activities, Counts, LayerCounts};
pub use pecring_verilator::{Error, Features};
pub use recording::Recording;
pub use simulator::{Conditions, Simulator, build_of};
pub use timeline::{Snapshot, Timeline};
