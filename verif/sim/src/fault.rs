//! The ways in which a run on the RTL can fail, in words.

use pecring_spec::record::Choice;
use pecring_spec::registers::{Name, Status, Unit};
use pecring_spec::trace::Activity;

use crate::axi::Violation;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Simulator(#[from] pecring_verilator::Error),
    #[error(transparent)]
    Bus(#[from] Violation),
    #[error(transparent)]
    Mismatch(#[from] Box<Mismatch>),
    #[error("the hardware stopped the job. {} It was waiting for {}, at {place}{}", meaning(.status.cause), unit(.status), bus(.status))]
    Stopped { status: Status, place: String },
    #[error("the job hangs in cycle {cycle}, at {place}. The cores' states are {cores:?}")]
    Hang { cycle: u64, place: String, cores: Vec<Activity> },
    #[error("the register port gave no answer for {0:?}")]
    SilentRegister(Name),
    #[error("the register port answered {1} in place of OKAY for {0:?}")]
    RefusedRegister(Name, u8),
    /// A failure that was provoked on purpose was not handled as it should be.
    #[error("{0}")]
    Misreported(String),
    /// The trace ports show something that the program does not ask for.
    #[error("{0}")]
    Trace(String),
}

/// The first value that differs from the golden model's.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "layer {layer} ({name:?}) differs from the golden model at row {}, column {}, channel {}: {found} in place of {expected}, {place}",
    .coordinates[0], .coordinates[1], .coordinates[2]
)]
pub struct Mismatch {
    pub layer: usize,
    pub name: String,
    pub coordinates: [usize; 3],
    pub found: i8,
    pub expected: i8,
    /// Where the value was seen.
    pub place: String,
}

#[derive(Debug, thiserror::Error)]
#[error("sample {sample}, seed {seed}: {fault}")]
pub struct SampleFault {
    pub sample: usize,
    pub seed: u64,
    pub fault: Fault,
}

fn meaning<C: Choice + PartialEq>(choice: C) -> &'static str {
    C::ALL
        .iter()
        .zip(C::CHOICES.variants)
        .find(|(other, _)| **other == choice)
        .map_or("", |(_, variant)| variant.1)
}

fn bus(status: &Status) -> &'static str {
    if status.busy { ". The bus has not drained, as memory still owes an answer" } else { "" }
}

fn unit(status: &Status) -> String {
    match status.unit {
        Unit::Fetch => "the controller's fetch".into(),
        Unit::WeightLoader => "the weight loader".into(),
        Unit::DataLoader => "the data loader".into(),
        Unit::Controller => "the controller's mover".into(),
        Unit::Mover => format!("the mover of core {}", status.core),
        Unit::Engine => format!("the engine of core {}", status.core),
    }
}
