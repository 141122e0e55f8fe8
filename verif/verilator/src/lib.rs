//! Builds SystemVerilog with Verilator into a cache, and drives it from Rust.
//!
//! A [`Build`] gives a [`Model`], and a model gives any number of independent [`Sim`]s.

mod build;
mod cache;
mod error;
pub mod ffi;
mod sim;
mod tool;

pub use build::{Build, Features, Objects};
pub use cache::cache_folder;
pub use error::Error;
pub use sim::{Model, Pin, Sim, ToPin};
pub use tool::Tool;
