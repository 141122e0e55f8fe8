//! Where some of a view's bytes are.

use std::ops::Range;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_model::DataType;
use pecring_spec::Config;
use pecring_spec::isa::Space;

use crate::view::{Bounds, View};

/// Names what a write makes. Writes with one owner touch different bytes, so they need no order even
/// where their address ranges interleave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(pub(super) usize);

/// Hands out owners. The first ones are the storages.
#[derive(Clone, Debug)]
pub struct Owners(pub(super) usize);

impl Owners {
    pub(crate) fn for_schedules(storages: usize) -> Self {
        Self(storages)
    }

    /// Steps are made while their schedule is still being listed, so they have a range of their own.
    pub(super) fn for_steps() -> Self {
        Self(usize::MAX / 2)
    }

    /// An owner for a new use of some memory.
    pub fn fresh(&mut self) -> Owner {
        self.0 += 1;
        Owner(self.0)
    }
}

/// A box of a view, in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub space: Space,
    pub data_type: DataType,
    /// Of the box's first byte.
    pub address: usize,
    /// In the view's coordinates.
    pub bounds: Bounds,
    /// In bytes.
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
            data_type: view.data_type,
            address: base + view.byte_offset(),
            bounds: Bounds::image(view.dims),
            strides: view.byte_strides(),
            ring: None,
            owner: Owner(view.storage.0),
        }
    }

    /// A copy of `bounds` of `view` with no gaps. It takes [`View::packed_bytes`].
    pub fn packed(view: &View, bounds: Bounds, space: Space, address: usize, owner: Owner) -> Self {
        let stride = |axis: Axis, dims| if view.strides[axis] == 0 { 0 } else { view.packed_bytes(dims) };
        let [_, columns, channels] = bounds.dims;
        let strides = [stride(Height, [1, columns, channels]), stride(Width, [1, 1, channels])];
        Self { space, data_type: view.data_type, address, bounds, strides, ring: None, owner }
    }

    /// A box with no gaps, in which nothing repeats.
    pub fn dense(data_type: DataType, bounds: Bounds, space: Space, address: usize, owner: Owner) -> Self {
        let pixel = bounds.dims[Channels] * data_type.bytes();
        Self {
            space,
            data_type,
            address,
            bounds,
            strides: [bounds.dims[Width] * pixel, pixel],
            ring: None,
            owner,
        }
    }

    pub fn is_on_chip(&self) -> bool {
        matches!(self.space, Space::Local | Space::Shared)
    }

    /// The address of a point. That of a row outside the box may be negative.
    pub fn at(&self, point: [isize; 3]) -> isize {
        let [y, x, channel] = Axis::ALL.map(|axis| point[axis] - self.bounds.start[axis]);
        let address = self.address as isize
            + y * self.strides[Height] as isize
            + x * self.strides[Width] as isize
            + channel * self.data_type.bytes() as isize;
        self.ring.as_ref().map_or(address, |ring| wrapped(address, ring))
    }

    /// The ring that a walker is told of. Without one it is the whole memory, where only padding wraps.
    pub(super) fn walked_ring(&self, config: &Config) -> Range<usize> {
        let memory = if self.space == Space::Shared { config.shared_bytes() } else { config.local_bytes() };
        self.ring.clone().unwrap_or(0..memory as usize)
    }
}

/// Where a kernel's matrix is.
#[derive(Clone, Debug)]
pub struct MatrixPlace {
    pub home: Place,
    /// If that is off chip: the local memory of each core through which pieces pass, in its two halves by turns.
    pub staging: Range<usize>,
}

pub(super) fn wrapped(address: isize, ring: &Range<usize>) -> isize {
    ring.start as isize + (address - ring.start as isize).rem_euclid(ring.len() as isize)
}
