//! What the `pecring` command makes for its users, beyond the RTL and the program.

pub mod accuracy;
pub mod bundle;
pub mod explore;
pub mod html;
pub mod images;
pub mod power;
pub mod report;
pub mod soc;
