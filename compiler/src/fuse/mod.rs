//! Depth-first execution: layers that run a few rows at a time, through rolling buffers, in the order
//! that the controller chooses.

mod emit;
mod group;
mod partition;
mod rows;

pub use emit::Site;
pub use group::Group;
pub use partition::Partition;
