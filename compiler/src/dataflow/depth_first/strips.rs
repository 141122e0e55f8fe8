//! Fused layers without a shared memory. Each core makes a strip of the columns, and its rolling buffers hold
//! only that strip of each row, with the halos that it reads.

use std::collections::BTreeMap;
use std::ops::Range;

use pecring_model::Axis::{Channels, Height, Width};

use super::rows::LayerRows;
use crate::dataflow::direct::{Cut, KernelSite};
use crate::kernel::Kernel;
use crate::target::Target;
use crate::tiling::arrange;
use crate::view::{Bounds, Span, StorageId, Tile, View, hull, is_empty, with};

/// A kernel, and the outputs of its first part that each core makes.
pub struct StripKernel {
    pub kernel: Kernel,
    pub outputs: Vec<(usize, Tile)>,
}

impl StripKernel {
    /// A column goes to the core whose share of the row it starts in, so all kernels of a layer agree.
    pub fn all(target: &Target, layer: usize, cores: &Range<usize>, part_rows: usize) -> Vec<Self> {
        let kernels = target.network.layers[layer].kernels.iter();
        let cut = |kernel: Kernel| {
            let ([rows, columns, channels], [pitch, pixel]) = (kernel.dest.dims, kernel.dest.byte_strides());
            let first = |member: usize| {
                let start = (member * pitch).div_ceil(cores.len()).saturating_sub(kernel.dest.byte_offset());
                start.div_ceil(pixel.max(1)).min(columns)
            };
            let strip = |(member, core): (usize, usize)| {
                let own = Span::new(first(member), first(member + 1) - first(member));
                (core, [Span::new(0, part_rows.min(rows)), own, Span::new(0, channels)])
            };
            let outputs = cores.clone().enumerate().map(strip).filter(|(_, tile)| !is_empty(tile)).collect();
            Self { kernel, outputs }
        };
        kernels.flat_map(|kernel| arrange(kernel, true, target.config)).map(cut).collect()
    }

    pub fn site<'a>(&self, target: &'a Target<'a>) -> KernelSite<'a> {
        let (strips, [rows, _, channels]) = (self.outputs.len(), self.outputs[0].1);
        let widest = self.outputs.iter().map(|(_, tile)| tile[Width].count).fold(0, usize::max);
        let tile = [rows.count, widest * strips, channels.count];
        let cut = Cut::new(tile, [1, strips, 1], target.config);
        KernelSite { part_rows: Some(rows.count), ..KernelSite::cut(target, &self.kernel, cut) }
    }

    /// The source and any side operand, each with what some outputs read of it in any part.
    pub fn reads(&self, outputs: &Tile) -> Vec<(View, Bounds)> {
        let kernel = &self.kernel;
        let source = (kernel.source, kernel.source_bounds(outputs, &kernel.whole_pass().taps));
        let side = kernel.side.map(|(_, view)| (view, Bounds::of(&kernel.side_tile(outputs))));
        [source].into_iter().chain(side).map(|(view, bounds)| (view, in_all_rows(&view, bounds))).collect()
    }

    pub fn writes(&self, outputs: &Tile) -> (View, Bounds) {
        (self.kernel.dest, in_all_rows(&self.kernel.dest, Bounds::of(outputs)))
    }
}

fn in_all_rows(view: &View, Bounds { start, dims }: Bounds) -> Bounds {
    let rows = Bounds { start: with(start, Height, 0), dims: with(dims, Height, view.dims[Height]) };
    rows.intersection(&Bounds::image(view.dims))
}

/// The bytes of each row from the first that a box has to the last.
pub fn row_bytes(view: &View, bounds: &Bounds) -> Range<usize> {
    if bounds.is_empty() {
        return 0..0;
    }
    let [column, channel] = [Width, Channels].map(|axis| bounds.start[axis] as usize);
    let last = [0, column + bounds.dims[Width] - 1, channel + bounds.dims[Channels] - 1];
    view.at([0, column, channel]) * view.data_type.bytes()..(view.at(last) + 1) * view.data_type.bytes()
}

/// The bytes that the cores have of each row of one storage.
#[derive(Clone, Debug)]
pub struct StripImage {
    /// For each core, all that it holds. That starts on a word, so what is aligned in the storage is aligned here.
    pub held: Vec<Range<usize>>,
    /// For each core, what it reads.
    pub read: Vec<Range<usize>>,
    /// The cores that make it, each with a stretch that no other writes.
    pub made: Vec<(usize, Range<usize>)>,
}

impl StripImage {
    /// What cores read and others make, as the sender, the receiver and the bytes. Senders take turns.
    pub fn halos(&self) -> Vec<(usize, usize, Range<usize>)> {
        let cores = self.read.len();
        let halo = |distance: usize, (sender, made): &(usize, Range<usize>)| {
            let receiver = (sender + distance) % cores;
            let bytes = made.start.max(self.read[receiver].start)..made.end.min(self.read[receiver].end);
            (!bytes.is_empty()).then_some((*sender, receiver, bytes))
        };
        (1..cores)
            .flat_map(|distance| self.made.iter().filter_map(move |made| halo(distance, made)))
            .collect()
    }

    /// Joins each core's stretches that touch. None if two cores' overlap, since one would send the other's bytes.
    fn join_stretches(&mut self) -> Option<()> {
        self.made.sort_by_key(|(_, bytes)| bytes.start);
        self.made.dedup_by(|(core, bytes), (earlier_core, earlier)| {
            let joins = core == earlier_core;
            earlier.end = if joins { earlier.end.max(bytes.end) } else { earlier.end };
            joins
        });
        self.made.windows(2).all(|pair| pair[0].1.end <= pair[1].1.start).then_some(())
    }
}

pub struct Strips {
    /// For each layer of the group.
    pub kernels: Vec<Vec<StripKernel>>,
    pub images: BTreeMap<StorageId, StripImage>,
    word: usize,
}

impl Strips {
    /// `cores` has those of each layer.
    pub fn new(
        target: &Target,
        layers: &Range<usize>,
        cores: &[Range<usize>],
        part_rows: usize,
    ) -> Option<Self> {
        let cut = |(layer, cores)| {
            LayerRows::of(&target.network.layers[layer], target.network)?;
            Some(StripKernel::all(target, layer, cores, part_rows))
        };
        let kernels: Vec<_> = layers.clone().zip(cores).map(cut).collect::<Option<_>>()?;
        let (word, nothing) = (target.config.word_bytes() as usize, vec![0..0; target.config.cores as usize]);
        let (empty, mut images) =
            (StripImage { held: nothing.clone(), read: nothing, made: Vec::new() }, BTreeMap::new());
        for strips in kernels.iter().flatten() {
            for (core, outputs) in &strips.outputs {
                let reads = strips.reads(outputs).into_iter().map(|read| (read, false));
                for ((view, bounds), writes) in reads.chain([(strips.writes(outputs), true)]) {
                    let image: &mut StripImage = images.entry(view.storage).or_insert_with(|| empty.clone());
                    let bytes = row_bytes(&view, &bounds);
                    image.held[*core] = hull(&image.held[*core], &(bytes.start / word * word..bytes.end));
                    match writes {
                        true => image.made.push((*core, bytes)),
                        false => image.read[*core] = hull(&image.read[*core], &bytes),
                    }
                }
            }
        }
        images.values_mut().try_for_each(StripImage::join_stretches)?;
        Some(Self { kernels, images, word })
    }

    /// From one row of a storage's buffer to the next, which is the same in every core.
    pub fn pitch(&self, storage: StorageId) -> usize {
        self.images[&storage].held.iter().map(Range::len).fold(1, usize::max).next_multiple_of(self.word)
    }
}
