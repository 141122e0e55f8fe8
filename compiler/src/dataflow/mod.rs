//! Schedules in which cores exchange data, weights or partial sums, and groups of cores.
//!
//! | module | job |
//! | --- | --- |
//! | `choose` | which layers use which [`Scheme`], and what is refused |
//! | `groups` | each layer's group, and how its result reaches the next |
//! | `division`, `shape` | who computes what, in tiles that fit the local memories |
//! | `relay`, `sums` | the schedules |
//! | `crew`, `carry` | their computing and their copying |
//! | `interleave` | lists the groups' steps in time order |

mod carry;
mod choose;
mod crew;
mod division;
mod groups;
mod interleave;
mod relay;
mod shape;
mod sums;

use pecring_spec::Config;

pub use choose::{check, is_forced, layer_by_layer};
pub use groups::{Turns, lag};

use crate::{Dataflow, Transport};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Broadcast,
    DepthRelay,
    RowRelay,
    WeightRelay,
    SumExchange,
}

impl Flow {
    fn dataflow(self) -> Dataflow {
        match self {
            Self::Broadcast => Dataflow::Broadcast,
            Self::DepthRelay | Self::RowRelay => Dataflow::DataRelay,
            Self::WeightRelay => Dataflow::WeightRelay,
            Self::SumExchange => Dataflow::PsumExchange,
        }
    }

    /// Whether each core makes a share of the output channels, at every position.
    fn owns_channels(self) -> bool {
        self.dataflow() == Dataflow::DataRelay || self == Self::Broadcast
    }
}

/// How a group runs one convolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scheme {
    pub flow: Flow,
    /// The ring or the shared memory.
    pub transport: Transport,
}

impl Scheme {
    /// Shared memory for the messages between cores.
    pub fn mailbox_bytes(self, config: &Config) -> usize {
        let bytes = (config.shared_bytes() / 8).min(config.cores * config.local_bytes() / 2);
        if self.transport == Transport::Shared { bytes as usize / 64 * 64 } else { 0 }
    }
}
