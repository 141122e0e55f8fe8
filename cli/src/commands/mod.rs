//! One file a command: its arguments and its printing.

pub mod compile;
mod expect;
pub mod explore;
pub mod generate;
mod inputs;
pub mod inspect;
mod number;
pub mod output;
pub mod power;
pub mod run;
mod slurm;
pub mod soc;
pub mod synth;
mod table;
pub mod verify;

/// Whether the command's checks held. An error is input that was refused, or a missing tool.
pub enum Verdict {
    Passed,
    Failed,
}
