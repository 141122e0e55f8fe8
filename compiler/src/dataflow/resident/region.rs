//! Boxes of views, as stretches of their storages.

use std::ops::Range;

use pecring_model::Axis::{self, Channels, Width};

use crate::view::{Bounds, View, with};

/// What one core reads or writes of a view. It lies inside the image, and may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub core: usize,
    pub view: View,
    pub bounds: Bounds,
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
        if own.start.max(wanted.start) >= own.end.min(wanted.end) {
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
