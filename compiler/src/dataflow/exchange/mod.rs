//! The dataflows in which the cores of a group exchange inputs, weights or partial sums.
//!
//! | module | job |
//! | --- | --- |
//! | `broadcast`, `data_relay`, `weight_relay`, `partial_sums` | a dataflow each |
//! | `division`, `space` | who computes what, in tiles that fit the memories |
//! | `arrangements` | how many relays run side by side, and where their buffers are |
//! | `relay` | the rotation that the first three share |
//! | `rounds`, `messages` | their computing and their copying |

mod arrangements;
mod broadcast;
mod data_relay;
mod division;
mod messages;
mod partial_sums;
mod relay;
mod rounds;
mod scheduler;
mod space;
mod weight_relay;

pub use broadcast::Broadcast;
pub use data_relay::DataRelay;
pub use partial_sums::PartialSums;
pub use scheduler::Over;
pub use weight_relay::WeightRelay;
