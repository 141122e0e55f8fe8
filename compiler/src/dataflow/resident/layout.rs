//! The buffers of a run of layers.
//!
//! A buffer has the same address in every core, and holds a window of its storage: the bytes from the first that
//! the core uses to the last. So any view of the storage can read it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use pecring_spec::Config;

use super::bands::Bands;
use super::choose::{Choice, choices};
use super::region::{Region, Windows, enclosing};
use crate::estimate::Cycles;
use crate::packing::{Request, pack};
use crate::target::Target;
use crate::view::{Bounds, StorageId, View};

/// The shares of a local memory that bands are chosen for, until their buffers can be packed into it.
const PERCENTS: [usize; 2] = [100, 80];
/// How many of the best choices are tried for each.
const PACKINGS: usize = 2;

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
    windows: Windows,
    /// The kernels from its first use to its last.
    lifetime: Range<usize>,
    address: usize,
}

impl LocalBuffer {
    pub fn start(&self) -> usize {
        self.address
    }

    /// Where a core has a byte of the storage.
    pub fn address(&self, core: usize, byte: usize) -> usize {
        self.address + byte - self.windows.0[core].start
    }

    /// Covers a read, and all that other cores have to send for it.
    fn serve(&mut self, read: &Region, config: &Config) {
        self.windows.cover(read, config);
        for Piece { region, wanted, .. } in
            self.pieces.iter_mut().filter(|piece| piece.region.core != read.core)
        {
            let Some(bounds) = region.read_by(read) else { continue };
            let bounds = wanted[read.core].map_or(bounds, |other| enclosing(bounds, other));
            wanted[read.core] = Some(bounds);
            self.windows.cover(&Region { core: read.core, bounds, ..*region }, config);
        }
    }
}

pub struct PlacedKernel {
    pub layer: usize,
    pub bands: Arc<Bands>,
    pub cycles: Cycles,
    /// The buffer of each input, that of the result, and that of the partial sums.
    pub reads: Vec<usize>,
    pub dest: usize,
    pub sums: usize,
}

pub struct Layout {
    layers: Range<usize>,
    pub kernels: Vec<PlacedKernel>,
    pub buffers: Vec<LocalBuffer>,
    /// The buffer of each storage that stays in the cores.
    kept: HashMap<StorageId, usize>,
}

impl Layout {
    /// Fails with the first layer that does not fit.
    pub fn new(target: &Target, layers: &Range<usize>, most_waves: usize) -> Result<Self, usize> {
        let mut unfit = None;
        for percent in PERCENTS {
            let found =
                choices(target, layers, target.config.local_bytes() as usize * percent / 100, most_waves);
            for choices in found.map_err(|layer| unfit.unwrap_or(layer))?.into_iter().take(PACKINGS) {
                let (kernels, buffers, kept) = Default::default();
                let mut layout = Self { layers: layers.clone(), kernels, buffers, kept };
                choices.into_iter().for_each(|choice| layout.add(choice, target));
                match layout.allocate(target.config) {
                    Ok(()) => return Ok(layout),
                    Err(layer) => unfit = unfit.max(Some(layer)),
                }
            }
        }
        Err(unfit.expect("a search that does not fail has a result"))
    }

    fn new_buffer(&mut self, is_staging: bool, windows: Windows) -> usize {
        let lifetime = self.kernels.len()..self.kernels.len() + 1;
        self.buffers.push(LocalBuffer { is_staging, pieces: Vec::new(), windows, lifetime, address: 0 });
        self.buffers.len() - 1
    }

    /// The buffer through which the next kernel reaches a view.
    fn buffer(&mut self, view: &View, target: &Target) -> usize {
        if let Some(&index) = self.kept.get(&view.storage) {
            self.buffers[index].lifetime.end = self.kernels.len() + 1;
            return index;
        }
        let is_kept = target.is_inside(view.storage, &self.layers);
        let index = self.new_buffer(!is_kept, Windows::new(target.config));
        self.kept.extend(is_kept.then_some((view.storage, index)));
        index
    }

    fn add(&mut self, Choice { layer, bands, cycles }: Choice, target: &Target) {
        let config = target.config;
        let reads: Vec<_> = bands.kernel.reads().map(|view| self.buffer(view, target)).collect();
        let dest = self.buffer(&bands.kernel.dest, target);
        let sums = self.new_buffer(false, Windows(vec![0..bands.cut.sums_bytes; config.cores as usize]));
        for (regions, &buffer) in bands.reads.iter().zip(&reads) {
            regions.iter().for_each(|read| self.buffers[buffer].serve(read, config));
        }
        for (wave, own) in bands.waves.iter().enumerate() {
            for region in own.iter().map(|band| band.dest).filter(|region| !region.bounds.is_empty()) {
                let wanted = vec![None; config.cores as usize];
                self.buffers[dest].windows.cover(&region, config);
                self.buffers[dest].pieces.push(Piece { kernel: self.kernels.len(), wave, region, wanted });
            }
        }
        self.kernels.push(PlacedKernel { layer, bands, cycles, reads, dest, sums });
    }

    /// Gives each buffer an address. Where there is room, its memory rests for a kernel after its last use, which
    /// lets that kernel start before the one before has ended.
    fn allocate(&mut self, config: &Config) -> Result<(), usize> {
        let request = |buffer: &LocalBuffer| Request {
            bytes: buffer.windows.bytes(config),
            lifetime: buffer.lifetime.start..buffer.lifetime.end + 1,
            storage: None,
        };
        let mut requests: Vec<_> = self.buffers.iter().map(request).collect();
        loop {
            let addresses = pack(&requests, config.local_bytes() as usize);
            let left_out: Vec<_> = (0..requests.len()).filter(|&index| addresses[index].is_none()).collect();
            let Some(&first) = left_out.first() else {
                let placed = self.buffers.iter_mut().zip(addresses.into_iter().flatten());
                placed.for_each(|(buffer, address)| buffer.address = address);
                return Ok(());
            };
            let rests = |&index: &usize| requests[index].lifetime != self.buffers[index].lifetime;
            let resting: Vec<_> = (0..requests.len()).filter(rests).collect();
            let is_in_the_way = |index: &usize| {
                left_out.iter().any(|&other| requests[other].meets(&requests[*index].lifetime))
            };
            let near: Vec<_> = resting.iter().copied().filter(is_in_the_way).collect();
            if resting.is_empty() {
                return Err(self.kernels[self.buffers[first].lifetime.start].layer);
            }
            for index in if near.is_empty() { resting } else { near } {
                requests[index].lifetime.end -= 1;
            }
        }
    }
}
