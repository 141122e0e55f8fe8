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
pub use cache::{cache_folder, entry as cache_entry};
pub use error::{Error, at};
pub use sim::{Model, Observer, Pin, Sim, ToPin};
pub use tool::Tool;
