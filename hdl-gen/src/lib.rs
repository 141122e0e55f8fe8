//! The accelerator's hardware, one file a unit.

#[macro_use]
mod types;

pub mod cells;
pub mod requantiser;

pub use types::Types;
