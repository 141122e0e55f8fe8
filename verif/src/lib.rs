//! What the unit benches and regressions share.

mod bench;
mod bits;
mod stream;
pub mod units;

pub use bench::{bench, bench_of, cases, wave};
pub use bits::Bits;
pub use pecring_verilator::{Pin, Sim};
pub use stream::{Agent, Failure, Sink, Source, step};
