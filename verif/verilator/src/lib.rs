//! Builds SystemVerilog with Verilator into a cache, and drives it from Rust.
//!
//! A [`Build`] gives a [`Model`], and a model gives any number of independent [`Sim`]s.

mod build;
mod error;
pub mod ffi;
mod sim;
mod wave;

pub use build::{Build, Features, Objects};
pub use error::Error;
pub use sim::{Model, Observer, Pin, Sim, ToPin};
pub use wave::is_whole_wave;
