//! Where some of a view's bytes are.

use std::ops::Range;

use pecring_spec::Config;
use pecring_spec::isa::Space;

use crate::view::{Bounds, View};

/// Names what a write makes. Writes with one owner touch different bytes, so they need no order even
/// where their address ranges interleave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(pub(super) usize);

/// A box of a view, in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub space: Space,
    /// Of the box's first byte.
    pub address: usize,
    /// In the view's coordinates.
    pub bounds: Bounds,
    pub strides: [usize; 2],
    /// The addresses within which rows wrap, in a fused group.
    pub ring: Option<Range<usize>>,
    pub owner: Owner,
}

impl Place {
    /// All of `view`, whose storage starts at `base`.
    pub fn of(view: &View, space: Space, base: usize) -> Self {
        Self {
            space,
            address: base + view.offset,
            bounds: Bounds::image(view.dims),
            strides: view.strides,
            ring: None,
            owner: Owner(view.storage.0),
        }
    }

    /// A copy of `bounds` of `view` with no gaps. It takes [`View::packed_bytes`].
    pub fn packed(view: &View, bounds: Bounds, space: Space, address: usize, owner: Owner) -> Self {
        let stride = |axis: usize, dims| if view.strides[axis] == 0 { 0 } else { view.packed_bytes(dims) };
        let [_, columns, channels] = bounds.dims;
        let strides = [stride(0, [1, columns, channels]), stride(1, [1, 1, channels])];
        Self { space, address, bounds, strides, ring: None, owner }
    }

    pub fn is_on_chip(&self) -> bool {
        matches!(self.space, Space::Local | Space::Shared)
    }

    /// The address of a point. That of a row outside the box may be negative.
    pub fn at(&self, point: [isize; 3]) -> isize {
        let [y, x, channel] = std::array::from_fn(|axis| point[axis] - self.bounds.start[axis]);
        let address =
            self.address as isize + y * self.strides[0] as isize + x * self.strides[1] as isize + channel;
        self.ring.as_ref().map_or(address, |ring| wrapped(address, ring))
    }

    /// The ring that a walker is told of. Without one it is the whole memory, where only padding wraps.
    pub(super) fn walked_ring(&self, config: &Config) -> Range<usize> {
        let memory = if self.space == Space::Shared { config.shared_bytes() } else { config.local_bytes() };
        self.ring.clone().unwrap_or(0..memory as usize)
    }
}

pub(super) fn wrapped(address: isize, ring: &Range<usize>) -> isize {
    ring.start as isize + (address - ring.start as isize).rem_euclid(ring.len() as isize)
}
