//! Gives each band its places, and each wave its copies.

use std::ops::Range;

use pecring_model::DataType;
use pecring_spec::isa::Space;

use super::bands::Band;
use super::layout::{Layout, PlacedKernel};
use super::region::Region;
use crate::code::Owner;
use crate::dataflow::direct::{Cut, Share, Wave};
use crate::dataflow::{Site, Unfit};
use crate::schedule::{KernelSchedule, Move, Place, Placement, Route};
use crate::view::{Bounds, View, hull};

struct Copies<'a> {
    layout: &'a Layout,
    placement: &'a Placement,
    /// For each buffer: its owner, and what each core has loaded into it.
    owners: Vec<Owner>,
    loaded: Vec<Vec<Range<usize>>>,
}

pub fn schedules(layout: &Layout, site: &mut Site) -> Result<Vec<KernelSchedule>, Unfit> {
    let owners = layout.buffers.iter().map(|_| site.owners.fresh()).collect();
    let loaded = vec![vec![0..0; site.cores().len()]; layout.buffers.len()];
    let mut copies = Copies { layout, placement: site.placement, owners, loaded };
    let schedule = |(index, placed): (usize, &PlacedKernel)| {
        let sums_address = layout.buffers[placed.sums].start();
        if let Some(stacking) = &placed.bands.stacking {
            let wave = copies.wave(index, 0);
            return Ok(stacking.schedule(
                wave,
                (Space::Local, sums_address),
                site.target.config,
                site.owners,
            ));
        }
        let waves = (0..placed.bands.waves.len()).map(|wave| copies.wave(index, wave)).collect();
        let cut = Cut { sums_address, ..placed.bands.cut };
        cut.schedule(&placed.bands.kernel, site.target, waves, site.owners).ok_or(Unfit::Layer(placed.layer))
    };
    layout.kernels.iter().enumerate().map(schedule).collect()
}

impl Copies<'_> {
    fn place(&self, buffer: usize, region: &Region) -> Place {
        let bytes = region.bytes();
        let address =
            if bytes.is_empty() { 0 } else { self.layout.buffers[buffer].address(region.core, bytes.start) };
        Place {
            address,
            bounds: region.bounds,
            owner: self.owners[buffer],
            ..Place::of(&region.view, Space::Local, 0)
        }
    }

    fn wave(&mut self, kernel: usize, wave: usize) -> Wave {
        let placed = &self.layout.kernels[kernel];
        let bands = &placed.bands.waves[wave];
        let share = |band: &Band| {
            let mut reads =
                band.reads.iter().zip(&placed.reads).map(|(read, &buffer)| self.place(buffer, read));
            let (source, side) = (reads.next().expect("a kernel has a source"), reads.next());
            Share {
                core: band.dest.core,
                outputs: band.outputs,
                source,
                side,
                dest: self.place(placed.dest, &band.dest),
            }
        };
        let (shares, mut fetches) = (bands.iter().map(share).collect(), Vec::new());
        for band in bands {
            for (read, &buffer) in band.reads.iter().zip(&placed.reads) {
                if self.layout.buffers[buffer].is_staging {
                    self.load(buffer, read, &mut fetches);
                }
            }
        }
        Wave { fetches, shares, stores: self.sends(placed.dest, kernel, wave) }
    }

    /// Loads what a core lacks of `read`. Cores that lack the same share a transfer.
    fn load(&mut self, buffer: usize, read: &Region, fetches: &mut Vec<Move>) {
        let (loaded, wanted) = (&mut self.loaded[buffer][read.core], read.bytes());
        let before = if Range::is_empty(loaded) { wanted.start..wanted.start } else { loaded.clone() };
        *loaded = hull(loaded, &wanted);
        let missing = [loaded.start..before.start, before.end..loaded.end];
        for bytes in missing.into_iter().filter(|bytes| !bytes.is_empty()) {
            let view = View { data_type: DataType::Int8, offset: bytes.start, ..read.view }.reshaped([
                1,
                1,
                bytes.len(),
            ]);
            let (from, to) = (
                self.placement.place(&view),
                self.place(buffer, &Region { view, bounds: Bounds::image(view.dims), ..*read }),
            );
            let same = fetches.iter_mut().find_map(|fetch| match fetch {
                Move::Fill { route: Route::Loader(cores), from: source, to: dest }
                    if (&*source, &*dest) == (&from, &to) =>
                {
                    Some(cores)
                }
                _ => None,
            });
            match same {
                Some(cores) => *cores |= 1 << read.core,
                None => fetches.push(Move::Fill { route: Route::Loader(1 << read.core), from, to }),
            }
        }
    }

    /// The copies of what a wave has made: to its home, or to the cores that read it, the farthest first.
    fn sends(&self, buffer: usize, kernel: usize, wave: usize) -> Vec<Move> {
        let (own, cores) = (&self.layout.buffers[buffer], self.loaded[buffer].len());
        let pieces = own.pieces.iter().filter(|piece| (piece.kernel, piece.wave) == (kernel, wave));
        let copy = |region: &Region, receiver: usize, to: Place| Move::Tile {
            route: Route::Core { from: region.core, to: receiver },
            from: self.place(buffer, region),
            to,
            tile: region.bounds.tile(),
        };
        if own.is_staging {
            return pieces
                .map(|piece| copy(&piece.region, piece.region.core, self.placement.place(&piece.region.view)))
                .collect();
        }
        let mut sends = Vec::new();
        for distance in (1..cores).rev() {
            for piece in pieces.clone() {
                let receiver = (piece.region.core + distance) % cores;
                if let Some(bounds) = piece.wanted[receiver] {
                    let sent = Region { bounds, ..piece.region };
                    sends.push(copy(&sent, receiver, self.place(buffer, &Region { core: receiver, ..sent })));
                }
            }
        }
        sends
    }
}
