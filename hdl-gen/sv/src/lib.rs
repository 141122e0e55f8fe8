//! A typed SystemVerilog builder that prints what its author wrote.
//!
//! Widths and signedness are checked as the design is built, and every resize is explicit. A mistake
//! in a design is a bug in the generator, so it panics and names the Rust line that made it.
//!
//! ```
//! use pecring_sv::Module;
//!
//! let mut m = Module::new("counter", "Counts the cycles in which step_i is high.");
//! let step = m.input("step", 1);
//! let total = m.output("total", 8);
//! let count = m.reg("count", 8, 0);
//! m.comb(&[count], |b| {
//!     b.when(step, |b| b.set(count.d, count.q + 1));
//! });
//! m.assign(total, count.q);
//! assert!(m.text("demo").contains("count_d = count_q + 1'b1;"));
//! ```

#![forbid(unsafe_code)]

mod alias;
mod block;
mod bundle;
mod check;
mod design;
mod dim;
mod expr;
mod instance;
mod module;
mod mutate;
mod names;
mod ops;
mod package;
mod print;
mod record;
mod register;
mod select;
mod size;
mod stream;
mod substitute;
mod types;
mod unread;

pub use block::{Block, Case, When};
pub use bundle::{Bundle, Role, Signals};
pub use design::{Design, Placement};
pub use dim::{Dim, bits_for, index_bits};
pub use expr::{BinaryOp, Expr, Node, Signal, UnaryOp, Value, lit, ones, zeros};
pub use instance::InstanceBuilder;
pub use module::{Direction, Module, Port};
pub use mutate::{MUTANT_PORT, Mutation, mutant_bits};
pub use ops::{all_of, any_of, cat, sum_of};
pub use package::{Enum, Package, Struct};
pub use record::{Rec, Record, Shape, StructOf, Wire};
pub use register::{Reg, Staged};
pub use select::Offset;
pub use size::UnitSize;
pub use stream::{Stream, Streams};
pub use types::{Type, signed};
