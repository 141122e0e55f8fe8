//! Lists a tiled kernel's rounds.

use std::ops::Range;
use std::sync::Arc;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::isa::{SUM_BYTES, Space};

use super::staging::Staging;
use super::tiling::{KernelSite, SourceStaging, StagingBuffers, Tiling};
use crate::code::core_mask;
use crate::kernel::{Kernel, Pass};
use crate::schedule::{Assignment, Move, Operands, Owners, Place, Round, Route, Sums, Task};
use crate::tiling::passes;
use crate::view::{Bounds, Dims, Tile, counts, is_empty, tile_counts, tiles, volume, whole};

struct Lister<'a> {
    kernel: &'a Arc<Kernel>,
    tiling: &'a Tiling,
    site: &'a KernelSite<'a>,
    owners: &'a mut Owners,
    passes: Vec<Pass>,
    source: Staging<'a>,
    side: Option<Staging<'a>>,
    dest: Staging<'a>,
    /// Where the staging buffers end. The sums of cores that share passes follow.
    staging_end: usize,
    rounds: Vec<Round>,
    weight_set: usize,
}

pub fn rounds(kernel: &Arc<Kernel>, tiling: &Tiling, site: &KernelSite, owners: &mut Owners) -> Vec<Round> {
    let (space, Range { start: mut next, .. }) = site.staging_area(tiling.stages_locally);
    let mut staging = |view, home, buffers: StagingBuffers| {
        let address = next;
        next += buffers.count * buffers.bytes;
        Staging::new(view, home, (space, address), buffers, core_mask(site.cores.clone()))
    };
    let side = kernel.side.as_ref().zip(site.side.as_ref());
    let mut lister = Lister {
        kernel,
        tiling,
        site,
        owners,
        passes: passes(kernel, kernel.filter_dims(), tiling.pass),
        source: staging(&kernel.source, &site.source, tiling.buffers.source),
        side: side.map(|((_, view), home)| staging(view, home, tiling.buffers.side)),
        dest: staging(&kernel.dest, &site.dest, tiling.buffers.dest),
        staging_end: next,
        rounds: Vec::new(),
        weight_set: 0,
    };
    tiles(whole(site.outputs(kernel)), tiling.tile).for_each(|tile| lister.tile(&tile));
    lister.rounds
}

impl Lister<'_> {
    /// Each share of a tile that is not empty, with the first of its cores.
    fn shares(&self, tile: &Tile) -> Vec<(usize, Tile)> {
        let ([rows, columns, blocks], lanes) = (self.tiling.grid, self.site.target.config.lanes as usize);
        let share = |index: usize| {
            let (row, column, block) = (index / blocks / columns, index / blocks % columns, index % blocks);
            // Zeros cluster, so positions are dealt out in turn. A lanewise window reuses adjacent columns.
            let columns = match self.kernel.convolves() {
                true => tile[Width].dealt(column, columns),
                false => tile[Width].share(column, columns, 1),
            };
            [tile[Height].dealt(row, rows), columns, tile[Channels].share(block, blocks, lanes)]
        };
        let cores = self.site.cores.clone().step_by(self.tiling.pass_cores);
        cores.zip((0..volume(self.tiling.grid)).map(share)).filter(|(_, share)| !is_empty(share)).collect()
    }

    fn tile(&mut self, tile: &Tile) {
        let (Tiling { task, pass_cores, holds_passes, holds_all, .. }, last) =
            (*self.tiling, self.passes.len() - 1);
        let (shares, (dest, _)) = (self.shares(tile), self.dest.reserve(Bounds::of(tile), self.owners));
        // The first core has the largest share, so its tasks bound everyone's.
        let [rows, columns, groups] = tile_counts(counts(&shares[0].1), task);
        for index in 0..rows * columns * groups {
            let number: Dims = [index / columns % rows, index % columns, index / columns / rows];
            let pick =
                |share: &Tile| Axis::ALL.map(|axis| share[axis].run(number[axis] * task[axis], task[axis]));
            let outputs = shares.iter().map(|(core, share)| (*core, pick(share)));
            let outputs: Vec<_> = outputs.filter(|(_, outputs)| !is_empty(outputs)).collect();
            self.weight_set += usize::from(!holds_all && index % (rows * columns) == 0);
            // Cores that share passes take one each, and the last pass waits for all others.
            let turns = (0..last).step_by(pass_cores).map(|first| first..last.min(first + pass_cores));
            for turn in turns.chain(std::iter::once(last..last + 1)) {
                self.weight_set += usize::from(!holds_passes);
                self.round(tile, &outputs, turn, &dest);
            }
        }
        let store = |route, tile| Move::Tile { route, from: dest.clone(), to: self.site.dest.clone(), tile };
        let stores = match dest.space {
            _ if self.site.dest.is_on_chip() => Vec::new(),
            Space::Shared => vec![store(Route::Controller(0), *tile)],
            _ => shares
                .iter()
                .map(|&(core, share)| store(Route::Core { from: core, to: core }, share))
                .collect(),
        };
        self.rounds.last_mut().expect("a tile has a round").stores = stores;
    }

    /// What is staged of the source for `taps` of a tile. A part moves, so its rows are not clipped.
    fn source_bounds(&self, tile: &Tile, taps: &Tile) -> Bounds {
        let reach = self.kernel.source_bounds(tile, taps);
        let mut bounds = reach.intersection(&Bounds::image(self.kernel.source.dims));
        if self.site.part_rows.is_some() {
            (bounds.start[Height], bounds.dims[Height]) = (reach.start[Height], reach.dims[Height]);
        }
        bounds
    }

    /// Applies the passes of `turn` to each core's `outputs`.
    fn round(&mut self, tile: &Tile, outputs: &[(usize, Tile)], turn: Range<usize>, dest: &Place) {
        let Self { kernel, tiling, .. } = *self;
        self.rounds.push(Round {
            weight_set: self.weight_set,
            matrix: self.site.matrix_place(),
            ..Round::default()
        });
        let staged = if tiling.staging == SourceStaging::Passes {
            self.passes[turn.start]
        } else {
            kernel.whole_pass()
        };
        let bounds = self.source_bounds(tile, &staged.taps);
        let fetch = if tiling.staging == SourceStaging::Whole { Staging::stream } else { Staging::fetch };
        let source = fetch(&mut self.source, bounds, &mut self.rounds, self.owners);
        let side_bounds = Bounds::of(&kernel.side_tile(tile));
        let side = self.side.as_mut().map(|side| side.fetch(side_bounds, &mut self.rounds, self.owners));

        let assign = |&(core, outputs): &(usize, Tile), number: usize| {
            let (member, finishes) = (number % tiling.pass_cores, number + 1 == self.passes.len());
            // Cores that share passes leave a term each, and the last pass adds them all.
            let term_step = tile[Channels].count * SUM_BYTES as usize;
            let shared = |term: usize| Sums::new(Space::Shared, self.staging_end + term * term_step, *tile);
            let sums = match (tiling.pass_cores, finishes) {
                (1, _) => Sums::new(Space::Local, 0, outputs),
                (_, false) => shared(member),
                (terms, true) => Sums { terms, term_step, ..shared(0) },
            };
            Assignment {
                core: core + member,
                task: Task { kernel: kernel.clone(), tile: outputs, pass: self.passes[number], finishes },
                operands: Operands {
                    source: source.clone(),
                    side: side.clone(),
                    earlier: (turn.start > 0).then_some(sums),
                    sums: Some(sums),
                    dest: Some(dest.clone()),
                },
                relayed_weights: None,
            }
        };
        let assignments =
            outputs.iter().flat_map(|outputs| turn.clone().map(|number| assign(outputs, number))).collect();
        self.rounds.last_mut().expect("it was just added").assignments = assignments;
    }
}
