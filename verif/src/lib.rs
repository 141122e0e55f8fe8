//! What the unit benches and regressions share.

mod bench;
pub mod units;

pub use bench::{bench, cases, model, wave};
pub use pecring_verilator::{Pin, Sim};
