//! Quantised networks, from a user's file to the graph that the compiler and the golden model read.

mod graph;

pub use graph::*;
