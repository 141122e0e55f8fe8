//! A layer as the controller sees it: rows that are made of other rows.

use pecring_model::Axis::Height;
use pecring_model::DataType;
use pecring_spec::isa::{COUNT_BITS, TAP_BITS};

use crate::fields::field_max;
use crate::kernel::Kernel;
use crate::lower::{LoweredLayer, Network};
use crate::options::MAX_PART_ROWS;
use crate::view::{StorageId, View, volume};

/// A storage as rows of bytes, or a run of those rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowImage {
    pub storage: StorageId,
    pub first: usize,
    pub rows: usize,
    pub pitch: usize,
}

impl RowImage {
    /// Each row as one pixel of bytes.
    pub fn view(&self) -> View {
        View {
            storage: self.storage,
            data_type: DataType::Int8,
            offset: self.first * self.pitch,
            dims: [self.rows, 1, self.pitch],
            strides: [self.pitch; 2],
        }
    }

    /// One of its views, as if the storage started with its first row.
    pub fn rebased(&self, view: &View) -> View {
        View { offset: view.offset - self.first * self.pitch / view.data_type.bytes(), ..*view }
    }

    /// None unless the rows of the view lie in consecutive rows of its storage, each in one.
    fn of(view: &View, network: &Network) -> Option<Self> {
        let ([rows, columns, channels], [pitch, pixel]) = (view.dims, view.byte_strides());
        let (first, bytes) = (view.byte_offset().checked_div(pitch)?, network[view.storage].bytes);
        let end =
            view.byte_offset() % pitch + columns.checked_sub(1)? * pixel + channels * view.data_type.bytes();
        let fits = rows > 0 && bytes.is_multiple_of(pitch) && (first + rows) * pitch <= bytes && end <= pitch;
        fits.then_some(Self { storage: view.storage, first, rows, pitch })
    }
}

/// The rows of an image that each output row reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    pub image: RowImage,
    pub stride: usize,
    pub span: usize,
    pub padding: usize,
    /// Rows beyond those that have to be there too.
    pub lead: usize,
}

impl Read {
    pub fn row_for_row(image: RowImage) -> Self {
        Self { image, stride: 1, span: 1, padding: 0, lead: 0 }
    }

    pub fn is_row_for_row(&self) -> bool {
        *self == Self::row_for_row(self.image)
    }

    /// The first row that output row `row` reads.
    pub fn first(&self, row: isize) -> isize {
        row * self.stride as isize - self.padding as isize
    }

    /// Rows that `part_rows` outputs read.
    pub fn window(&self, part_rows: usize) -> usize {
        (part_rows - 1) * self.stride + self.span
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LayerRows {
    pub source: Read,
    pub side: Option<Read>,
    pub dest: RowImage,
}

impl LayerRows {
    /// None unless all of a layer's kernels treat all rows alike, and there are several.
    pub fn of(layer: &LoweredLayer, network: &Network) -> Option<Self> {
        let rows = Self::of_kernel(&layer.kernels[0], network)?;
        let written: usize = layer.kernels.iter().map(|kernel| volume(kernel.dest.dims)).sum();
        let alike = layer.kernels.iter().all(|kernel| Self::of_kernel(kernel, network) == Some(rows));
        let storage = &network[rows.dest.storage];
        let fills_rows = written * (storage.bytes / rows.dest.pitch) == storage.values * rows.dest.rows;
        (alike && fills_rows && rows.dest.rows > 1).then_some(rows)
    }

    /// Whether it reads and writes all the rows of its storages.
    pub fn is_whole(&self, network: &Network) -> bool {
        let mut images = self.reads().map(|read| read.image).chain([self.dest]);
        images.all(|image| image.rows * image.pitch == network[image.storage].bytes)
    }

    fn of_kernel(kernel: &Kernel, network: &Network) -> Option<Self> {
        kernel.can_be_cut_anywhere().then_some(())?;
        let window = kernel.window;
        let (image, dest) = (RowImage::of(&kernel.source, network)?, RowImage::of(&kernel.dest, network)?);
        let source = Read {
            image,
            stride: window.stride[Height],
            span: window.spans()[Height],
            padding: window.padding[Height],
            lead: 0,
        };
        let side = match kernel.side {
            None => None,
            // What every row reads is one long row.
            Some((_, view)) if view.strides[Height] == 0 => {
                let image =
                    RowImage { storage: view.storage, first: 0, rows: 1, pitch: network[view.storage].bytes };
                Some(Read { stride: 0, ..Read::row_for_row(image) })
            }
            Some((_, view)) => Some(Read::row_for_row(RowImage::of(&view, network)?)),
        };
        // The controller has one step for both inputs.
        side.is_none_or(|side: Read| [0, source.stride].contains(&side.stride)).then_some(())?;
        // Half the range leaves room for a last part that overhangs.
        let reach = (source.window(dest.rows) + MAX_PART_ROWS as usize * source.stride)
            .max(source.padding)
            .max(image.rows);
        let fits = reach <= field_max(COUNT_BITS - 1) && source.stride <= field_max(TAP_BITS);
        fits.then_some(Self { source, side, dest })
    }

    pub fn reads(&self) -> impl Iterator<Item = Read> + use<> {
        [self.source].into_iter().chain(self.side)
    }
}
