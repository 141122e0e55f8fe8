//! Quantised networks, from a user's file to the graph that the compiler and the golden model read.

/// Returns the formatted reason as an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($reason)+).into());
        }
    }};
}

mod array;
mod error;
mod fixed;
mod graph;
mod host;
mod import;
mod interpolation;
mod layout;
pub mod limits;
mod pair;
mod simplify;

pub use array::{Array, Data, Mismatch};
pub use error::{Error, Fault};
pub use fixed::Factor;
pub use graph::*;
pub use host::{
    Adjustment, Detection, Element, Embedding, Input, Inputs, Model, Output, Softmax, SoftmaxRule, Step,
    WideSoftmax, tail,
};
pub use import::{
    ImportOptions, Inspection, Place, Port, Reference, SourceLayer, Support, supported_operators,
};
pub use layout::Layout;
pub use pair::{Combination, Pair};
pub use simplify::{balance_channels, simplify};
