//! The energy of a design, from the switching of its mapped gates.
//!
//! | module | job |
//! | --- | --- |
//! | `cells`, `function` | read the Liberty file |
//! | `circuit` | joins the mapped units, and estimates their wires |
//! | `logic`, `simulator` | run the gates and count toggles |
//! | `energy` | prices those |

mod cells;
mod circuit;
mod energy;
mod function;
mod logic;
mod simulator;

pub(crate) use cells::Library;
pub use circuit::Circuit;
pub use energy::{Conditions, Energy, Kinds, UnitEnergy};
pub use simulator::{Activity, GateSimulator};
