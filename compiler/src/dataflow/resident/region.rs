//! Boxes of views, as stretches of their storages.

use std::ops::Range;

use pecring_model::Axis::{self, Channels, Width};
use pecring_spec::Config;

use crate::view::{Bounds, View, hull, with};

/// What one core reads or writes of a view. It lies inside the image, and may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub core: usize,
    pub view: View,
    pub bounds: Bounds,
}

/// The least box that covers both.
pub fn enclosing(a: Bounds, b: Bounds) -> Bounds {
    let start = Axis::ALL.map(|axis| a.start[axis].min(b.start[axis]));
    Bounds { start, dims: Axis::ALL.map(|axis| (a.end(axis).max(b.end(axis)) - start[axis]) as usize) }
}

pub fn overlaps(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// For each core, the bytes of a storage that it holds.
#[derive(Clone, Debug)]
pub struct Windows(pub Vec<Range<usize>>);

impl Windows {
    pub fn new(config: &Config) -> Self {
        Self(vec![0..0; config.cores as usize])
    }

    /// A window starts on a word, so that what is aligned in the storage is aligned in the core.
    pub fn cover(&mut self, region: &Region, config: &Config) {
        let (bytes, word) = (region.bytes(), config.word_bytes() as usize);
        self.0[region.core] = hull(&self.0[region.core], &(bytes.start / word * word..bytes.end));
    }

    /// The size of a buffer that holds any of them.
    pub fn bytes(&self, config: &Config) -> usize {
        self.0.iter().map(Range::len).fold(0, usize::max).next_multiple_of(config.word_bytes() as usize)
    }
}

impl Region {
    /// From its first byte in the storage to its last.
    pub fn bytes(&self) -> Range<usize> {
        if self.bounds.is_empty() {
            return 0..0;
        }
        let (first, size) = (self.bounds.start.map(|start| start as usize), self.view.data_type.bytes());
        let last = Axis::ALL.map(|axis| first[axis] + self.bounds.dims[axis] - 1);
        self.view.at(first) * size..(self.view.at(last) + 1) * size
    }

    /// The bytes that it has of every `period` bytes of the storage, if those are always the same.
    fn phase(&self, period: usize) -> Option<Range<usize>> {
        let repeats =
            |axis: Axis| self.bounds.dims[axis] == 1 || self.view.byte_strides()[axis].is_multiple_of(period);
        let start = self.bytes().start.checked_rem(period)?;
        let end = start + self.bounds.dims[Channels] * self.view.data_type.bytes();
        (Axis::PLANE.into_iter().all(repeats) && end <= period).then_some(start..end)
    }

    /// A box of this written region that covers all that `reader` reads of it. The two views may differ.
    pub fn read_by(&self, reader: &Region) -> Option<Bounds> {
        let (axis, own, wanted) = (self.view.outer_axis(), self.bytes(), reader.bytes());
        if !overlaps(&own, &wanted) {
            return None;
        }
        let line =
            Region { bounds: Bounds { dims: with(self.bounds.dims, axis, 1), ..self.bounds }, ..*self }
                .bytes();
        let (stride, mut bounds) = (self.view.byte_strides()[axis].max(1), self.bounds);
        let first = (wanted.start + 1).saturating_sub(line.end).div_ceil(stride);
        let end = (wanted.end - line.start).div_ceil(stride).min(bounds.dims[axis]);
        (bounds.start[axis], bounds.dims[axis]) =
            (bounds.start[axis] + first as isize, end.saturating_sub(first));

        let (pixel, size) = (self.view.byte_strides()[Width], self.view.data_type.bytes());
        if let Some((own, wanted)) = self.phase(pixel).zip(reader.phase(pixel)) {
            let common = own.start.max(wanted.start)..own.end.min(wanted.end);
            bounds.start[Channels] += ((common.start - own.start) / size) as isize;
            bounds.dims[Channels] = common.len().div_ceil(size);
        }
        (!bounds.is_empty()).then_some(bounds)
    }
}
