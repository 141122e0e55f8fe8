//! Runs compiled models on the RTL. The testbench is only a host and a memory.

pub mod axi;
