//! Lets an [`Axis`] index sizes, strides and positions: `dims[Channels]`, `window.stride[Width]`.

use std::ops::{Index, IndexMut};

use super::{Axis, Window};

impl Axis {
    /// The axes along which a [`Window`] moves.
    pub const PLANE: [Axis; 2] = [Axis::Height, Axis::Width];
}

impl<T> Index<Axis> for [T] {
    type Output = T;

    #[inline]
    fn index(&self, axis: Axis) -> &T {
        &self[axis as usize]
    }
}

impl<T> IndexMut<Axis> for [T] {
    #[inline]
    fn index_mut(&mut self, axis: Axis) -> &mut T {
        &mut self[axis as usize]
    }
}

impl Window {
    /// The rows and the columns from the first tap to the last.
    pub const fn spans(self) -> [usize; 2] {
        [self.span(0), self.span(1)]
    }
}
