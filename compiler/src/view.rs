//! Typed, strided images and their parts. An [`Axis`] indexes every triple and every pair here.

use std::fmt;
use std::ops::Range;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_model::DataType;

/// A size on each of [`Axis::ALL`].
pub type Dims = [usize; 3];

pub fn volume(dims: Dims) -> usize {
    dims.iter().product()
}

/// The greatest common divisor, in which 0 counts for nothing.
pub fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// `values` with that of one axis replaced.
pub fn with<T>(mut values: [T; 3], axis: Axis, value: T) -> [T; 3] {
    values[axis] = value;
    values
}

/// The least stretch that covers both. An empty one adds nothing.
pub fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// The number of a storage in its network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StorageId(pub usize);

/// An image inside a storage, measured in elements. The channels of a pixel are adjacent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub storage: StorageId,
    pub data_type: DataType,
    pub offset: usize,
    pub dims: Dims,
    /// From row to row and from pixel to pixel. 0 repeats one.
    pub strides: [usize; 2],
}

impl View {
    /// The elements from this view's first one on, as an image of `dims` with no gaps.
    pub fn reshaped(&self, dims: Dims) -> Self {
        Self { dims, strides: [dims[Width] * dims[Channels], dims[Channels]], ..*self }
    }

    /// The same elements in the same order as an image of `dims`, if that needs no gaps but those between its rows.
    pub fn viewed_as(&self, dims: Dims) -> Option<Self> {
        let keeps_rows = dims[Height] == self.dims[Height] && self.has_dense_rows();
        let by_rows = keeps_rows.then(|| self.regrouped(0, dims[Width], dims[Channels]));
        self.is_dense().then(|| self.reshaped(dims)).or(by_rows)
    }

    pub fn at(&self, [y, x, channel]: [usize; 3]) -> usize {
        self.offset + y * self.strides[Height] + x * self.strides[Width] + channel
    }

    pub fn byte_offset(&self) -> usize {
        self.offset * self.data_type.bytes()
    }

    pub fn byte_strides(&self) -> [usize; 2] {
        self.strides.map(|stride| stride * self.data_type.bytes())
    }

    /// The same memory, measured in bytes.
    pub fn in_bytes(&self) -> Self {
        let dims = with(self.dims, Channels, self.dims[Channels] * self.data_type.bytes());
        Self {
            data_type: DataType::Int8,
            offset: self.byte_offset(),
            dims,
            strides: self.byte_strides(),
            ..*self
        }
    }

    /// The same memory, which is measured in bytes, as 16-bit values.
    pub fn in_words(&self) -> Self {
        let (dims, strides) =
            (with(self.dims, Channels, self.dims[Channels] / 2), self.strides.map(|stride| stride / 2));
        Self { data_type: DataType::Int16, offset: self.offset / 2, dims, strides, ..*self }
    }

    pub fn pixels(&self) -> usize {
        self.dims[Height] * self.dims[Width]
    }

    /// The rows, or the columns if there is one row.
    pub fn outer_axis(&self) -> Axis {
        if self.dims[Height] > 1 { Height } else { Width }
    }

    /// Whether each row's pixels are adjacent.
    pub fn has_dense_rows(&self) -> bool {
        self.dims[Width] == 1 || self.strides[Width] == self.dims[Channels]
    }

    pub fn is_dense(&self) -> bool {
        self.has_dense_rows()
            && (self.dims[Height] == 1 || self.strides[Height] == self.dims[Width] * self.dims[Channels])
    }

    /// The part that `tile` picks. Its channels must be adjacent.
    pub fn part(&self, tile: &Tile) -> Self {
        Self {
            offset: self.at(tile.map(|span| span.start)),
            dims: counts(tile),
            strides: Axis::PLANE.map(|axis| self.strides[axis] * tile[axis].step),
            ..*self
        }
    }

    /// The part that has `span` on one axis and all of the others.
    pub fn along(&self, axis: Axis, span: Span) -> Self {
        self.part(&with(whole(self.dims), axis, span))
    }

    /// Dense rows cut into other pixels: `columns` of `channels` each, from element `start` of the row.
    pub fn regrouped(&self, start: usize, columns: usize, channels: usize) -> Self {
        Self {
            offset: self.offset + start,
            dims: [self.dims[Height], columns, channels],
            strides: [self.strides[Height], channels],
            ..*self
        }
    }

    /// Bytes that a copy of `dims` takes, when what repeats is stored once.
    pub fn packed_bytes(&self, dims: Dims) -> usize {
        let [rows, columns] = Axis::PLANE.map(|axis| if self.strides[axis] > 0 { dims[axis] } else { 1 });
        rows * columns * dims[Channels] * self.data_type.bytes()
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s{}", self.storage.0)?;
        if self.offset > 0 {
            write!(f, "+{}", self.offset)?;
        }
        write!(f, " {} {:?}", Size(self.dims), self.data_type)?;
        if !self.is_dense() {
            write!(f, " by {}", Size(self.strides))?;
        }
        Ok(())
    }
}

/// Prints as `3x3x16`.
pub struct Size<const AXES: usize>(pub [usize; AXES]);

impl<const AXES: usize> fmt::Display for Size<AXES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|size| size.to_string()).join("x"))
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
        self.count.checked_sub(1).map_or(0, |gaps| gaps * self.step + 1)
    }

    pub fn positions(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.count).map(move |index| self.start + index * self.step)
    }

    /// At most `count` positions, from position `first` on. It may be empty.
    pub fn run(self, first: usize, count: usize) -> Self {
        Self {
            start: self.start + first * self.step,
            count: count.min(self.count.saturating_sub(first)),
            ..self
        }
    }

    /// Runs of `size`; the last may be shorter.
    pub fn chunks(self, size: usize) -> impl Iterator<Item = Self> + Clone {
        (0..self.count).step_by(size).map(move |first| self.run(first, size))
    }

    /// Run `index` of `parts`, which are as even as whole `unit`s allow. It may be empty.
    pub fn share(self, index: usize, parts: usize, unit: usize) -> Self {
        let units = self.count.div_ceil(unit);
        let (each, extra) = (units / parts, units % parts);
        self.run((index * each + index.min(extra)) * unit, (each + usize::from(index < extra)) * unit)
    }

    /// Every `parts`th position, from position `index` on. It may be empty.
    pub fn dealt(self, index: usize, parts: usize) -> Self {
        let count = self.count.saturating_sub(index).div_ceil(parts);
        Self { start: self.start + index * self.step, count, step: self.step * parts }
    }
}

/// Prints as a slice of Python or NumPy: `0:8` or `1:8:2`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.count, self.step) {
            (0 | 1, _) | (_, 1) => write!(f, "{}:{}", self.start, self.start + self.count),
            (_, step) => write!(f, "{}:{}:{step}", self.start, self.start + self.extent()),
        }
    }
}

/// Some rows, columns and channels of an image, or of a filter.
pub type Tile = [Span; 3];

pub fn whole(dims: Dims) -> Tile {
    dims.map(|count| Span::new(0, count))
}

pub fn counts(tile: &Tile) -> Dims {
    tile.map(|span| span.count)
}

pub fn is_empty(tile: &Tile) -> bool {
    counts(tile).contains(&0)
}

/// The tiles of `size` that cover `tile`, channels fastest.
pub fn tiles(tile: Tile, size: Dims) -> impl Iterator<Item = Tile> {
    let runs = move |axis: Axis| tile[axis].chunks(size[axis]);
    runs(Height).flat_map(move |rows| {
        runs(Width).flat_map(move |columns| runs(Channels).map(move |channels| [rows, columns, channels]))
    })
}

/// How many tiles of `size` cover `dims`, on each axis.
pub fn tile_counts(dims: Dims, size: Dims) -> Dims {
    Axis::ALL.map(|axis| dims[axis].div_ceil(size[axis]))
}

/// The size that cuts `count` into as few runs as `most` does, but evenly.
pub fn evened(count: usize, most: usize) -> usize {
    count.div_ceil(count.div_ceil(most))
}

/// A box that may reach outside its image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub start: [isize; 3],
    pub dims: Dims,
}

impl Bounds {
    pub fn of(tile: &Tile) -> Self {
        Self { start: tile.map(|span| span.start as isize), dims: tile.map(Span::extent) }
    }

    pub fn image(dims: Dims) -> Self {
        Self { start: [0; 3], dims }
    }

    /// The positions of a box that lies inside its image.
    pub fn tile(&self) -> Tile {
        Axis::ALL.map(|axis| Span::new(self.start[axis] as usize, self.dims[axis]))
    }

    pub fn is_empty(&self) -> bool {
        self.dims.contains(&0)
    }

    pub fn end(&self, axis: Axis) -> isize {
        self.start[axis] + self.dims[axis] as isize
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let start = Axis::ALL.map(|axis| self.start[axis].max(other.start[axis]));
        let dims = Axis::ALL.map(|axis| (self.end(axis).min(other.end(axis)) - start[axis]).max(0) as usize);
        Self { start, dims }
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = Axis::ALL.map(|axis| format!("{}:{}", self.start[axis], self.end(axis)));
        write!(f, "[{}]", ranges.join(", "))
    }
}
