//! Plans: a network cut into segments, each run by one dataflow. Whole plans are compared by the event model.
//!
//! | module | job |
//! | --- | --- |
//! | `choose`, `refine`, `shorten` | decide which plans to try |
//! | `trials` | compares them |
//! | `partition` | picks proposals that cover the network |
//! | `build` | schedules, emits, links and estimates the segments |
//! | `memory` | an address for every tensor |

mod build;
mod choose;
mod memory;
mod partition;
mod refine;
mod segment;
mod shorten;
mod trials;

pub use build::{PIECE_STEPS, Plan, print};
pub use choose::best;
pub use segment::Segment;
