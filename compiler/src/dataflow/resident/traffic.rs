//! What it costs to bring a kernel's operands to the cores that read them.

use std::collections::HashSet;

use pecring_model::Axis::{Channels, Height, Width};

use super::bands::{Band, Bands};
use super::region::{Region, overlaps};
use crate::estimate::{BARRIER, Load, copy_cycles, move_cycles};
use crate::target::Target;
use crate::view::{Bounds, volume};

/// The share of a copy's use of a local memory that delays a convolution. A lanewise scan has no cycles to spare.
const INTERFERENCE: f32 = 0.25;

/// The copies of what one wave has made.
#[derive(Clone)]
struct Sends {
    count: usize,
    /// The cycles of each link and of each mover, and the words that each core reads and writes.
    links: Vec<f32>,
    movers: Vec<f32>,
    read: Vec<f32>,
    written: Vec<f32>,
}

impl Sends {
    fn new(cores: usize) -> Self {
        let [movers, read, written] = [(); 3].map(|()| vec![0.0; cores]);
        Self { count: 0, links: vec![0.0; 2 * cores], movers, read, written }
    }

    fn add(&mut self, piece: &Region, Bounds { dims, .. }: Bounds, receiver: usize, target: &Target) {
        let (config, word) = (target.config, target.config.word_bytes() as usize);
        let bytes = match dims[Channels] < piece.view.strides[Width] {
            true => dims[Height] * dims[Width] * dims[Channels].next_multiple_of(word),
            false => volume(dims),
        };
        let ([from, to], words) = ([piece.core, receiver].map(|core| core as u32), (bytes / word) as f32);
        config.ring_path(from, to).for_each(|link| self.links[link as usize] += words);
        self.movers[piece.core] += move_cycles(bytes, target) + config.ring_latency(from, to) as f32;
        self.read[piece.core] += words;
        self.written[receiver] += words;
        self.count += 1;
    }

    fn cycles(&self) -> f32 {
        self.links.iter().chain(&self.movers).chain(&self.written).fold(0.0, |most, &one| one.max(most))
    }

    /// Cycles that they take from the scan of a kernel that runs meanwhile.
    fn hindrance(&self, bands: &Bands, target: &Target) -> f32 {
        let banks = target.config.local_banks as f32;
        let taken = self.read.iter().zip(&self.written).map(|(read, written)| read + written / banks);
        taken.fold(0.0, f32::max) * if bands.kernel.convolves() { INTERFERENCE } else { 1.0 }
    }
}

/// What the cores send of a kernel's results, and when the waves of a later kernel need that.
struct Handover {
    /// For each wave of the maker.
    sends: Vec<Sends>,
    /// For each wave of the reader, the last of the maker that it waits for.
    awaited: Vec<Option<usize>>,
}

impl Handover {
    fn new(maker: &Bands, reader: &Bands, operand: usize, target: &Target) -> Self {
        let cores = target.config.cores as usize;
        let mut sends = vec![Sends::new(cores); maker.waves.len()];
        // For each core, the bytes of the pieces that it gets, with their waves.
        let mut arrivals = vec![Vec::new(); cores];
        let reads: Vec<_> = reader.reads[operand].iter().map(|read| (read, read.bytes())).collect();
        for (wave, bands) in maker.waves.iter().enumerate() {
            for Band { dest: piece, .. } in bands {
                let bytes = piece.bytes();
                for (read, _) in reads.iter().filter(|(_, wanted)| overlaps(&bytes, wanted)) {
                    let Some(bounds) = piece.read_by(read) else { continue };
                    arrivals[read.core].push((bytes.clone(), wave));
                    if read.core != piece.core {
                        sends[wave].add(piece, bounds, read.core, target);
                    }
                }
            }
        }
        let last_awaited = |Band { reads, .. }: &Band| {
            let (wanted, own) = (reads[operand].bytes(), &arrivals[reads[operand].core]);
            own.iter().rev().find(|(bytes, _)| overlaps(bytes, &wanted)).map(|&(_, wave)| wave)
        };
        let awaited = reader.waves.iter().map(|bands| bands.iter().filter_map(last_awaited).max()).collect();
        Self { sends, awaited }
    }

    /// Cycles for which the engines stand, if the reader starts `gap` cycles after the maker has ended.
    fn stall(&self, maker: &Bands, reader: &Bands, gap: f32, target: &Target) -> f32 {
        let config = target.config;
        let pace = |bands: &Bands| bands.load.computing / bands.waves.len() as f32;
        let barrier = BARRIER + (config.chain_cycles() + 2 * config.tree_levels()) as f32;
        // The next wave is dispatched only when the controller's window has room for it behind the copies.
        let room = (config.window() - config.cores) as usize;
        let (mut now, mut arrivals) = (0.0, Vec::<f32>::new());
        for sends in &self.sends {
            now += pace(maker);
            let start = arrivals.last().map_or(0.0, |&last| last).max(now + barrier);
            arrivals.push(start + sends.cycles());
            if sends.count > room {
                now = start + sends.cycles() * (sends.count - room) as f32 / sends.count as f32;
            }
        }
        now += gap;
        for awaited in &self.awaited {
            now = awaited.map_or(now, |wave| now.max(arrivals[wave])) + pace(reader);
        }
        (now - maker.load.computing - gap - reader.load.computing).max(0.0)
    }
}

/// Adds the copies of what `maker` has made of an operand. The kernels between the two take `gap` cycles.
pub fn add_handover(
    load: &mut Load,
    (maker, gap): (&Bands, f32),
    reader: &Bands,
    operand: usize,
    target: &Target,
) {
    let handover = Handover::new(maker, reader, operand, target);
    let beside = |wave: usize| if wave + 1 < maker.waves.len() { maker } else { reader };
    let hindrance = |(wave, sends): (usize, &Sends)| sends.hindrance(beside(wave), target);
    let hindrance: f32 = handover.sends.iter().enumerate().map(hindrance).sum();
    load.instructions += handover.sends.iter().map(|sends| sends.count as f32).sum::<f32>();
    load.exposed += handover.stall(maker, reader, gap, target) + hindrance;
}

/// Adds the loads of an operand that is off chip. Cores that read the same share one.
pub fn add_loads(load: &mut Load, reader: &Bands, operand: usize, target: &Target) {
    let mut loaded = HashSet::new();
    let reads = reader.reads[operand].iter().filter(|read| loaded.insert(read.bytes()));
    let cycles: f32 = reads.map(|read| copy_cycles(&read.view, read.bounds.dims, target)).sum();
    load.reading += cycles;
    load.exposed += cycles / reader.waves.len() as f32;
}

/// Adds the stores of a result that goes off chip.
pub fn add_stores(load: &mut Load, maker: &Bands, target: &Target) {
    let pieces = maker.waves.iter().flatten().map(|band| band.dest);
    let cycles: f32 = pieces.map(|piece| copy_cycles(&piece.view, piece.bounds.dims, target)).sum();
    load.writing += cycles;
    load.exposed += cycles / maker.waves.len() as f32;
}
