//! Quantised networks, from a user's file to the graph that the compiler and the golden model read.

/// Returns the formatted reason as an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($reason)+).into());
        }
    };
}

mod graph;
pub mod limits;
mod simplify;

pub use graph::*;
pub use simplify::simplify;
