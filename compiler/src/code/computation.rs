//! A task, and the step that computes it.

use std::sync::Arc;

use pecring_spec::isa::{Compute, Layer};

use crate::kernel::{Kernel, Pass};
use crate::view::{Span, Tile};

/// Some outputs of a kernel, and a part of their sums.
#[derive(Clone, Debug)]
pub struct Task {
    pub kernel: Arc<Kernel>,
    pub tile: Tile,
    pub pass: Pass,
    /// Whether the pass ends the sums, so that they are requantised.
    pub finishes: bool,
}

/// A [`Tile`] in half the bytes. No buffer has positions beyond 32 bits.
#[derive(Clone, Copy, Debug)]
struct NarrowTile([[u32; 3]; 3]);

impl NarrowTile {
    fn new(tile: Tile) -> Self {
        Self(tile.map(|Span { start, count, step }| [start as u32, count as u32, step as u32]))
    }

    fn widened(self) -> Tile {
        self.0.map(|[start, count, step]| Span {
            start: start as usize,
            count: count as usize,
            step: step as usize,
        })
    }
}

/// A large program has millions, so each keeps its task in narrow fields and shares its layer.
#[derive(Clone, Debug)]
pub struct Computation {
    pub compute: Compute,
    pub layer: Arc<Layer>,
    pub kernel: Arc<Kernel>,
    /// Bytes from one source row to the next.
    pub pitch: usize,
    tile: NarrowTile,
    taps: NarrowTile,
    term: u32,
}

impl Computation {
    pub(super) fn new(compute: Compute, layer: Arc<Layer>, task: Task, pitch: usize) -> Self {
        let [tile, taps] = [task.tile, task.pass.taps].map(NarrowTile::new);
        Self { compute, layer, kernel: task.kernel, pitch, tile, taps, term: task.pass.term as u32 }
    }

    pub fn tile(&self) -> Tile {
        self.tile.widened()
    }

    pub fn set_tile(&mut self, tile: Tile) {
        self.tile = NarrowTile::new(tile);
    }

    pub fn task(&self) -> Task {
        let pass = Pass { taps: self.taps.widened(), term: self.term as usize };
        Task { kernel: self.kernel.clone(), tile: self.tile(), pass, finishes: !self.compute.raw }
    }
}

#[test]
fn a_computation_stays_small() {
    assert!(size_of::<Computation>() <= 248, "{} bytes", size_of::<Computation>());
}
