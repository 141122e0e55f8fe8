//! The buffers of a run of layers.
//!
//! A buffer has the same address in every core, and holds a window of its storage: the bytes from the first that
//! the core uses to the last. So any view of the storage can read it.

use std::collections::HashMap;
use std::ops::Range;

use pecring_model::Axis;

use super::cuts::{Bands, choose};
use super::region::Region;
use crate::dataflow::direct::cut_sums_bytes;
use crate::estimate::Cycles;
use crate::kernel::Kernel;
use crate::packing::{Request, pack};
use crate::target::Target;
use crate::tiling::arrange;
use crate::view::{Bounds, StorageId, View, hull};

/// Most kernels of a layer. Every piece of a tensor is compared with every read of it.
const MAX_KERNELS: usize = 16;

/// What a core makes in one wave.
pub struct Piece {
    pub kernel: usize,
    pub wave: usize,
    pub region: Region,
    /// What each other core reads of it.
    pub wanted: Vec<Option<Bounds>>,
}

pub struct LocalBuffer {
    /// Whether it only stages one kernel's operand, whose home is external memory.
    pub is_staging: bool,
    pub pieces: Vec<Piece>,
    /// For each core, the bytes of the storage that it holds.
    windows: Vec<Range<usize>>,
    /// The kernels from its first use to its last.
    lifetime: Range<usize>,
    address: usize,
}

impl LocalBuffer {
    /// Where a core has a byte of the storage.
    pub fn address(&self, core: usize, byte: usize) -> usize {
        self.address + byte - self.windows[core].start
    }

    /// Windows start on words, so that what is aligned in the storage is aligned here.
    fn cover(&mut self, region: &Region, word: usize) {
        let bytes = region.bytes();
        self.windows[region.core] = hull(&self.windows[region.core], &(bytes.start / word * word..bytes.end));
    }

    /// Covers a read, and all that other cores have to send for it.
    fn serve(&mut self, read: &Region, word: usize) {
        self.cover(read, word);
        for index in 0..self.pieces.len() {
            let Piece { region, wanted, .. } = &mut self.pieces[index];
            let Some(bounds) = region.read_by(read).filter(|_| region.core != read.core) else { continue };
            let bounds = wanted[read.core].map_or(bounds, |other| enclosing(bounds, other));
            wanted[read.core] = Some(bounds);
            let received = Region { core: read.core, bounds, ..*region };
            self.cover(&received, word);
        }
    }
}

fn enclosing(a: Bounds, b: Bounds) -> Bounds {
    let start = Axis::ALL.map(|axis| a.start[axis].min(b.start[axis]));
    Bounds { start, dims: Axis::ALL.map(|axis| (a.end(axis).max(b.end(axis)) - start[axis]) as usize) }
}

pub struct PlacedKernel {
    pub layer: usize,
    pub kernel: Kernel,
    pub bands: Bands,
    pub cycles: Cycles,
    /// The buffer of each input, and that of the result.
    pub reads: Vec<usize>,
    pub dest: usize,
}

pub struct Layout<'a> {
    target: &'a Target<'a>,
    layers: Range<usize>,
    pub kernels: Vec<PlacedKernel>,
    pub buffers: Vec<LocalBuffer>,
    /// The buffer of each storage that stays in the cores.
    kept: HashMap<StorageId, usize>,
}

impl<'a> Layout<'a> {
    /// The regions of a view's storage that the cores have made, or None if it is off chip.
    fn made(&self, view: &View) -> Option<Vec<Region>> {
        let pieces =
            self.kept.get(&view.storage).into_iter().flat_map(|&buffer| &self.buffers[buffer].pieces);
        self.target.is_inside(view.storage, &self.layers).then(|| pieces.map(|piece| piece.region).collect())
    }

    /// One kernel's operands should take at most `percent` of the memory. Fails with the first layer that does not fit.
    pub fn new(target: &'a Target<'a>, layers: Range<usize>, percent: usize) -> Result<Self, usize> {
        let (kernels, buffers, kept) = Default::default();
        let mut layout = Self { target, layers: layers.clone(), kernels, buffers, kept };
        for layer in layers {
            let kernels = &target.network.layers[layer].kernels;
            if kernels.len() > MAX_KERNELS || !kernels.iter().all(Kernel::can_be_cut_anywhere) {
                return Err(layer);
            }
            for kernel in kernels {
                for (kernel, bands, cycles) in layout.cut(kernel, percent).ok_or(layer)? {
                    layout.add(layer, kernel, bands, cycles);
                }
            }
        }
        // Memory that rests for a kernel lets that one start before the one before has ended.
        layout.allocate(1).or_else(|_| layout.allocate(0))?;
        Ok(layout)
    }

    /// The local memory that buffers may take.
    fn room(&self) -> Range<usize> {
        cut_sums_bytes(self.target.config)..self.target.config.local_bytes() as usize
    }

    /// The buffer through which the next kernel reaches a view.
    fn buffer(&mut self, view: &View) -> usize {
        let (now, is_staging) = (self.kernels.len(), !self.target.is_inside(view.storage, &self.layers));
        let new = self.buffers.len();
        let index = if is_staging { new } else { *self.kept.entry(view.storage).or_insert(new) };
        if index == new {
            let windows = vec![0..0; self.target.config.cores as usize];
            self.buffers.push(LocalBuffer {
                is_staging,
                pieces: Vec::new(),
                windows,
                lifetime: now..now,
                address: 0,
            });
        }
        self.buffers[index].lifetime.end = now + 1;
        index
    }

    /// The kernel arranged in the way whose bands are fastest. As it stands, it may fit better with those of its inputs.
    fn cut(&self, kernel: &Kernel, percent: usize) -> Option<Vec<(Kernel, Bands, Cycles)>> {
        let (config, room) = (self.target.config, self.room().len());
        let mut forms =
            vec![arrange(kernel, false, config), arrange(kernel, true, config), vec![kernel.clone()]];
        forms.dedup_by(|a, b| a.iter().map(|kernel| kernel.dest).eq(b.iter().map(|kernel| kernel.dest)));
        let cut = |kernel: Kernel| {
            let (bands, cycles) = choose(&kernel, self.target, room * percent / 100, |view| self.made(view))?;
            (bands.bytes <= room).then_some((kernel, bands, cycles))
        };
        let total =
            |form: &Vec<(Kernel, Bands, Cycles)>| form.iter().map(|(.., cycles)| cycles.total).sum::<f32>();
        let forms = forms.into_iter().filter_map(|form| form.into_iter().map(cut).collect());
        forms.min_by(|a, b| total(a).total_cmp(&total(b)))
    }

    fn add(&mut self, layer: usize, kernel: Kernel, bands: Bands, cycles: Cycles) {
        let config = self.target.config;
        let (reads, dest): (Vec<_>, _) =
            (kernel.reads().map(|view| self.buffer(view)).collect(), self.buffer(&kernel.dest));
        let word = config.word_bytes() as usize;
        for band in bands.waves.iter().flatten() {
            band.reads.iter().zip(&reads).for_each(|(read, &buffer)| self.buffers[buffer].serve(read, word));
        }
        for (wave, bands) in bands.waves.iter().enumerate() {
            for band in bands.iter().filter(|band| !band.dest.bounds.is_empty()) {
                let piece = Piece {
                    kernel: self.kernels.len(),
                    wave,
                    region: band.dest,
                    wanted: vec![None; config.cores as usize],
                };
                self.buffers[dest].cover(&band.dest, word);
                self.buffers[dest].pieces.push(piece);
            }
        }
        self.kernels.push(PlacedKernel { layer, kernel, bands, cycles, reads, dest });
    }

    /// Gives each buffer an address, and keeps it taken for `lag` kernels after its last use.
    fn allocate(&mut self, lag: usize) -> Result<(), usize> {
        let (room, word) = (self.room(), self.target.config.word_bytes() as usize);
        let request = |buffer: &LocalBuffer| Request {
            bytes: buffer.windows.iter().map(Range::len).max().unwrap_or(0).next_multiple_of(word),
            lifetime: buffer.lifetime.start..buffer.lifetime.end + lag,
            storage: None,
        };
        let addresses = pack(&self.buffers.iter().map(request).collect::<Vec<_>>(), room.len());
        for (buffer, address) in self.buffers.iter_mut().zip(addresses) {
            buffer.address = room.start + address.ok_or(self.kernels[buffer.lifetime.start].layer)?;
        }
        Ok(())
    }
}
