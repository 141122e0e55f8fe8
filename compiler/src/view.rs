//! Strided images and their parts. Every triple is rows, columns, channels.

use std::array::from_fn;

/// An index into [`Network::storages`](crate::lower::Network::storages).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StorageId(pub usize);

/// An image inside a storage. The channels of a pixel are adjacent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub storage: StorageId,
    pub offset: usize,
    pub dims: [usize; 3],
    /// Bytes from row to row and from pixel to pixel. 0 repeats one.
    pub strides: [usize; 2],
}

impl View {
    pub fn dense(storage: StorageId, offset: usize, dims: [usize; 3]) -> Self {
        Self { storage, offset, dims, strides: [dims[1] * dims[2], dims[2]] }
    }

    pub fn at(&self, [y, x, channel]: [usize; 3]) -> usize {
        self.offset + y * self.strides[0] + x * self.strides[1] + channel
    }

    /// Whether each row's pixels are adjacent.
    pub fn has_dense_rows(&self) -> bool {
        self.dims[1] == 1 || self.strides[1] == self.dims[2]
    }

    pub fn is_dense(&self) -> bool {
        self.has_dense_rows() && (self.dims[0] == 1 || self.strides[0] == self.dims[1] * self.dims[2])
    }

    /// The part that `tile` picks. Its channels must be adjacent.
    pub fn part(&self, tile: &Tile) -> Self {
        Self {
            offset: self.at(tile.map(|span| span.start)),
            dims: tile.map(|span| span.count),
            strides: from_fn(|axis| self.strides[axis] * tile[axis].step),
            ..*self
        }
    }

    /// The part that has `span` on one axis and all of the others.
    pub fn along(&self, axis: usize, span: Span) -> Self {
        let mut tile = whole(self.dims);
        tile[axis] = span;
        self.part(&tile)
    }

    /// Dense rows cut into other pixels: `columns` of `channels` each, from byte `start` of the row.
    pub fn regrouped(&self, start: usize, columns: usize, channels: usize) -> Self {
        Self {
            offset: self.offset + start,
            dims: [self.dims[0], columns, channels],
            strides: [self.strides[0], channels],
            ..*self
        }
    }

    /// Bytes that a copy of `dims` takes, when what repeats is stored once.
    pub fn packed_bytes(&self, dims: [usize; 3]) -> usize {
        (0..2).filter(|&axis| self.strides[axis] > 0).map(|axis| dims[axis]).product::<usize>() * dims[2]
    }
}

/// Evenly spaced positions on one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: usize,
    pub count: usize,
    pub step: usize,
}

impl Span {
    pub const fn new(start: usize, count: usize) -> Self {
        Self { start, count, step: 1 }
    }

    /// Positions from the first to the last.
    pub fn extent(self) -> usize {
        (self.count - 1) * self.step + 1
    }

    pub fn positions(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.count).map(move |index| self.start + index * self.step)
    }

    fn sub(self, first: usize, count: usize) -> Self {
        Self {
            start: self.start + first * self.step,
            count: count.min(self.count.saturating_sub(first)),
            ..self
        }
    }

    /// Runs of `size`; the last may be shorter.
    pub fn chunks(self, size: usize) -> impl Iterator<Item = Self> + Clone {
        (0..self.count).step_by(size).map(move |first| self.sub(first, size))
    }

    /// Run `index` of `parts`, which are as even as whole `unit`s allow. It may be empty.
    pub fn share(self, index: usize, parts: usize, unit: usize) -> Self {
        let units = self.count.div_ceil(unit);
        let (each, extra) = (units / parts, units % parts);
        self.sub((index * each + index.min(extra)) * unit, (each + usize::from(index < extra)) * unit)
    }

    /// Every `parts`th position, from position `index` on. It may be empty.
    pub fn dealt(self, index: usize, parts: usize) -> Self {
        let count = self.count.saturating_sub(index).div_ceil(parts);
        Self { start: self.start + index * self.step, count, step: self.step * parts }
    }
}

/// Some rows, columns and channels of an image, or of a filter.
pub type Tile = [Span; 3];

pub fn whole(dims: [usize; 3]) -> Tile {
    dims.map(|count| Span::new(0, count))
}

/// The tiles of `size` that cover `tile`, channels fastest.
pub fn tiles(tile: Tile, size: [usize; 3]) -> impl Iterator<Item = Tile> {
    tile[0].chunks(size[0]).flat_map(move |rows| {
        let columns = tile[1].chunks(size[1]);
        columns
            .flat_map(move |columns| tile[2].chunks(size[2]).map(move |channels| [rows, columns, channels]))
    })
}

/// The size that cuts `count` into as few runs as `most` does, but evenly.
pub fn evened(count: usize, most: usize) -> usize {
    count.div_ceil(count.div_ceil(most))
}

/// A box that may reach outside its image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub start: [isize; 3],
    pub dims: [usize; 3],
}

impl Bounds {
    pub fn of(tile: &Tile) -> Self {
        Self { start: tile.map(|span| span.start as isize), dims: tile.map(Span::extent) }
    }

    pub fn image(dims: [usize; 3]) -> Self {
        Self { start: [0; 3], dims }
    }

    pub fn is_empty(&self) -> bool {
        self.dims.contains(&0)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let start = from_fn(|axis| self.start[axis].max(other.start[axis]));
        let end = |bounds: &Self, axis: usize| bounds.start[axis] + bounds.dims[axis] as isize;
        let dims = from_fn(|axis| (end(self, axis).min(end(other, axis)) - start[axis]).max(0) as usize);
        Self { start, dims }
    }
}
