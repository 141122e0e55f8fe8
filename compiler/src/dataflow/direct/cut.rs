//! What other dataflows see of this one. They share a kernel out and place its operands in the local memories, and
//! the passes and tasks within each share are then searched for and listed as for a direct layer.

use pecring_spec::Config;

use crate::schedule::{Move, Place};
use crate::view::{Dims, Tile};

/// A tile and a grid that another dataflow has chosen.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub tile: Dims,
    pub grid: Dims,
    /// Whether the cores after each one of the grid have its source too, so that they can take some passes.
    pub has_helpers: bool,
    /// The room for partial sums in each local memory. Without any, the filter has to be one pass.
    pub sums_address: usize,
    pub sums_bytes: usize,
}

/// One core's outputs in a tile of a [`Cut`], and where it has the operands. A helper's `dest` is empty.
pub struct Share {
    pub core: usize,
    pub outputs: Tile,
    pub source: Place,
    pub side: Option<Place>,
    pub dest: Place,
}

/// A tile of a [`Cut`], with the copies before and after it.
pub struct Wave {
    pub fetches: Vec<Move>,
    pub shares: Vec<Share>,
    pub stores: Vec<Move>,
}

/// The most that a [`Cut`] takes for partial sums.
pub fn cut_sums_bytes(config: &Config) -> usize {
    config.local_bytes() as usize / 8
}

impl Cut {
    /// With no helpers, and the sums at the start of the local memories.
    pub fn new(tile: Dims, grid: Dims, config: &Config) -> Self {
        Self { tile, grid, has_helpers: false, sums_address: 0, sums_bytes: cut_sums_bytes(config) }
    }
}
