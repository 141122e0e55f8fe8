//! Property tests that drive each unit of the RTL, in any configuration.
//!
//! A driver has a strategy for its cases and a function that runs one. [`Bench::check`] draws cases and
//! shrinks the first that fails.

mod arbiter;
mod array;
mod axi_ports;
mod bits;
mod mover;
mod queue;
pub mod requantisers;
mod ring;
mod row_unit;
mod shared_memory;
mod stream;
mod transfer;
mod weight_unpacker;
mod wide_unit;

use std::fmt::Debug;
use std::path::Path;

use hdl_gen::{Types, Unit};
use pecring_spec::Config;
use pecring_verilator::{Model, Sim};
use proptest::prelude::*;
use proptest::test_runner::{self, RngSeed, TestError, TestRunner};

pub use bits::Bits;
pub use stream::{Agent, Failure, Pace, Sink, Source, Transfer, step};

/// A unit's model, and how hard to test it.
#[derive(Clone)]
pub struct Bench<'a> {
    pub unit: Unit,
    pub config: &'a Config,
    pub model: Model,
    pub seed: u64,
    pub cases: u32,
    /// Whether a failing case is reduced before it is reported.
    pub shrink: bool,
    /// An FST file for the last case that runs, or the one that is reported.
    pub wave: Option<&'a Path>,
}

impl Bench<'_> {
    /// The error says what went wrong on its first line, and then gives the case.
    pub fn check(&self) -> Result<(), String> {
        let config = self.config;
        match self.unit {
            Unit::Queue => self.property(queue::cases(), queue::run),
            Unit::Arbiter => self.property(arbiter::cases(), arbiter::run),
            Unit::PecArray => self.property(array::cases(config), array::run),
            Unit::Requantisers => self.property(requantisers::cases(config), requantisers::run),
            Unit::RowUnit => self.property(row_unit::cases(config), row_unit::run),
            Unit::WideUnit => self.property(wide_unit::cases(), wide_unit::run),
            Unit::Ring => self.property(ring::cases(config), ring::run),
            Unit::SharedMemory => self.property(shared_memory::cases(), shared_memory::run),
            Unit::Mover => self.property(mover::cases(), mover::run),
            Unit::WeightUnpacker => self.property(weight_unpacker::cases(), weight_unpacker::run),
            Unit::AxiPorts => self.property(axi_ports::cases(), axi_ports::run),
        }
    }

    fn property<Case: Debug>(
        &self,
        cases: impl Strategy<Value = Case>,
        run: fn(&mut Sim, &Types, &Case, Pace) -> Result<(), Failure>,
    ) -> Result<(), String> {
        let types = Types::new(self.config);
        let mut runner = TestRunner::new(test_runner::Config {
            cases: self.cases,
            rng_seed: RngSeed::Fixed(self.seed),
            max_shrink_iters: if self.shrink { 2000 } else { 0 },
            failure_persistence: None,
            ..Default::default()
        });
        let test = |(case, pace): &(Case, Pace)| {
            run(&mut self.model.start(pace.seed, self.wave)?, &types, case, *pace)
        };
        runner.run(&(cases, Pace::any()), |case| test(&case)).map_err(|error| match error {
            TestError::Fail(reason, case) => {
                if self.wave.is_some() {
                    // Shrinking ends on a case that passes, so the wave is not yet the failure's.
                    drop(test(&case));
                }
                format!("{reason}\n{case:?}")
            }
            TestError::Abort(reason) => reason.to_string(),
        })
    }
}

/// Fails the case unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Failure::fail(format!($($message)+)));
        }
    };
}

/// Fails the case unless a value is the expected one.
macro_rules! ensure_eq {
    ($actual:expr, $expected:expr, $($what:tt)+) => {
        let (actual, expected) = (&$actual, &$expected);
        $crate::ensure!(actual == expected, "{}: got {actual:?}, expected {expected:?}", format!($($what)+));
    };
}
pub(crate) use {ensure, ensure_eq};
