//! Lists a tiled kernel's rounds.

use std::ops::Range;
use std::sync::Arc;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_model::DataType;
use pecring_spec::isa::{SUM_BYTES, Space};

use super::cut::{Share, Wave};
use super::staging::Staging;
use super::tiling::{KernelSite, SourceStaging, StagingBuffers, Tiling};
use crate::code::core_mask;
use crate::kernel::{Kernel, Pass};
use crate::schedule::{Assignment, Move, Operands, Owners, Place, Round, Route, Sums, Task};
use crate::tiling::passes;
use crate::view::{Bounds, Dims, Tile, is_empty, tile_counts, tiles, volume, whole, with};

struct Lister<'a> {
    kernel: &'a Arc<Kernel>,
    tiling: &'a Tiling,
    site: &'a KernelSite<'a>,
    owners: &'a mut Owners,
    passes: Vec<Pass>,
    source: Staging<'a>,
    side: Option<Staging<'a>>,
    dest: Staging<'a>,
    /// Where the staging buffers leave room for the sums of cores that share passes.
    staging_end: usize,
    /// Those of the wave at hand, if there is a cut.
    given: Vec<Share>,
    /// Those that may still change. The others have gone to `take`.
    rounds: Vec<Round>,
    take: &'a mut dyn FnMut(Round),
    weight_set: usize,
}

/// Gives `take` each round in order. There are `waves` if the site has a cut.
pub fn rounds(
    kernel: &Arc<Kernel>,
    tiling: &Tiling,
    site: &KernelSite,
    waves: Vec<Wave>,
    owners: &mut Owners,
    take: &mut dyn FnMut(Round),
) {
    let (space, mut free) = site.staging_area(tiling.stages_locally);
    let mut staging = |view, home, buffers: StagingBuffers| {
        let bytes = buffers.count * buffers.bytes;
        let address = if site.stages_from_end && space == Space::Shared {
            free.end -= bytes;
            free.end
        } else {
            free.start += bytes;
            free.start - bytes
        };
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
        side: side.map(|((_, view), home)| match site.has_constants_apart(kernel) {
            true => Staging::new(
                view,
                home,
                (Space::Local, 0),
                tiling.buffers.side,
                core_mask(site.cores.clone()),
            ),
            false => staging(view, home, tiling.buffers.side),
        }),
        dest: staging(&kernel.dest, &site.dest, tiling.buffers.dest),
        staging_end: free.start,
        given: Vec::new(),
        rounds: Vec::new(),
        take,
        weight_set: 0,
    };
    match site.cut {
        Some(_) => lister.waves(waves),
        None => {
            let mut tiles = tiles(whole(site.outputs(kernel)), tiling.tile);
            let first = tiles.next().into_iter().flat_map(|first| ramp(first, kernel, tiling));
            first.chain(tiles).for_each(|tile| lister.tile(&tile));
        }
    }
    lister.rounds.into_iter().for_each(lister.take);
}

/// The first tile, in two if its source streams in, so that the cores can start on the first rows.
fn ramp(tile: Tile, kernel: &Kernel, tiling: &Tiling) -> Vec<Tile> {
    let axis = kernel.source.outer_axis();
    let start = (tile[axis].count / 3).max(1).next_multiple_of(tiling.grid[axis]);
    let streams = tiling.staging == SourceStaging::Whole && tiling.holds_all && kernel.convolves();
    if !streams || start >= tile[axis].count {
        return vec![tile];
    }
    [(0, start), (start, tile[axis].count)]
        .map(|(first, count)| with(tile, axis, tile[axis].run(first, count)))
        .into()
}

fn term_bytes(tile: &Tile) -> usize {
    tile[Channels].count * SUM_BYTES as usize
}

impl Lister<'_> {
    /// Each share of a tile that is not empty, with the first of its cores.
    fn shares(&self, tile: &Tile) -> Vec<(usize, Tile)> {
        let [mut rows, mut columns, blocks] = self.tiling.grid;
        // A last tile with too few rows is shared by its columns.
        if tile[Height].count < rows && rows.is_multiple_of(tile[Height].count) {
            (rows, columns) = (tile[Height].count, columns * rows / tile[Height].count);
        }
        // Else columns that are dealt out would leave one core all the reads that cross a word.
        let step = self.kernel.source.byte_strides()[Width] * self.kernel.window.stride[Width];
        let is_aligned = step.is_multiple_of(self.site.target.config.word_bytes() as usize);
        let share = |index: usize| {
            let (row, column, block) = (index / blocks / columns, index / blocks % columns, index % blocks);
            // Zeros cluster, so positions are dealt out in turn. A lanewise window reuses adjacent columns.
            let columns = match self.kernel.convolves() && (self.kernel.density < 1.0 || is_aligned) {
                true => tile[Width].dealt(column, columns),
                false => tile[Width].share(column, columns, 1),
            };
            let rows = match self.kernel.walks_downwards() {
                true => tile[Height].share(row, rows, 1),
                false => tile[Height].dealt(row, rows),
            };
            [rows, columns, tile[Channels].share(block, blocks, self.tiling.block)]
        };
        let cores = self.site.cores.clone().step_by(self.tiling.pass_cores);
        cores.zip((0..volume(self.tiling.grid)).map(share)).filter(|(_, share)| !is_empty(share)).collect()
    }

    /// Each wave's fetches start with the wave before.
    fn waves(&mut self, waves: Vec<Wave>) {
        let mut before = None;
        for Wave { fetches, shares, stores } in waves {
            let leaders = shares.iter().filter(|share| !share.dest.bounds.is_empty());
            let (first, outputs): (_, Vec<_>) =
                (self.rounds.len(), leaders.map(|share| (share.core, share.outputs)).collect());
            self.given = shares;
            self.compute(&whole(self.kernel.dest.dims), &outputs, &self.site.dest);
            match before.replace(first) {
                Some(before) => self.rounds[before].prefetches = fetches,
                None => self.rounds[first].fetches = fetches,
            }
            self.rounds.last_mut().expect("a wave has a round").stores = stores;
        }
    }

    /// Lists the rounds in which the cores make their `shares` of a tile.
    fn compute(&mut self, tile: &Tile, shares: &[(usize, Tile)], dest: &Place) {
        let (Tiling { task, pass_cores, holds_passes, holds_all, .. }, last) =
            (*self.tiling, self.passes.len() - 1);
        let largest =
            Axis::ALL.map(|axis| shares.iter().map(|(_, share)| share[axis].count).fold(0, usize::max));
        let [rows, columns, groups] = tile_counts(largest, task);
        // A lanewise block may stay in one bank of the shared memory, so even shares start at different places.
        let is_apart = !self.kernel.convolves() && self.tiling.grid[Channels] > 1 && self.site.cut.is_none();
        let stagger = usize::from(is_apart && groups.is_multiple_of(2));
        for index in 0..rows * columns * groups {
            let number: Dims = [index / columns % rows, index % columns, index / columns / rows];
            let pick = |(member, (core, share)): (usize, &(usize, Tile))| {
                let number = with(number, Channels, (number[Channels] + member * stagger) % groups);
                (*core, Axis::ALL.map(|axis| share[axis].run(number[axis] * task[axis], task[axis])))
            };
            let outputs = shares.iter().enumerate().map(pick);
            let outputs: Vec<_> = outputs.filter(|(_, outputs)| !is_empty(outputs)).collect();
            self.weight_set += usize::from(!holds_all && index % (rows * columns) == 0);
            // Cores that share passes take one each, and the last pass waits for all others.
            let turns = (0..last).step_by(pass_cores).map(|first| first..last.min(first + pass_cores));
            for turn in turns.chain(std::iter::once(last..last + 1)) {
                self.weight_set += usize::from(!holds_passes);
                self.round(tile, &outputs, turn, dest);
            }
        }
    }

    fn tile(&mut self, tile: &Tile) {
        let (shares, (dest, _)) = (self.shares(tile), self.dest.reserve(Bounds::of(tile), self.owners));
        self.compute(tile, &shares, &dest);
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

    /// Passes on the rounds to which no prefetch can be added any more.
    fn close_rounds(&mut self) {
        let open = [&self.source].into_iter().chain(&self.side).filter_map(Staging::open_round);
        let count = open.min().unwrap_or(self.rounds.len());
        self.rounds.drain(..count).for_each(&mut self.take);
        [&mut self.source].into_iter().chain(&mut self.side).for_each(|staging| staging.forget_rounds(count));
    }

    /// Applies the passes of `turn` to each core's `outputs`.
    fn round(&mut self, tile: &Tile, outputs: &[(usize, Tile)], turn: Range<usize>, dest: &Place) {
        let Self { kernel, tiling, .. } = *self;
        // A wave adds its fetches to earlier rounds.
        if self.site.cut.is_none() {
            self.close_rounds();
        }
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
            let finishes = number + 1 == self.passes.len();
            let member = if finishes && self.site.cut.is_some() { 0 } else { number % tiling.pass_cores };
            let sums = match (tiling.pass_cores, finishes) {
                (1, _) => Sums::new(Space::Local, self.site.sums_address(), outputs),
                (_, false) => self.term(tile, member),
                (terms, true) => Sums { terms, term_step: term_bytes(tile), ..self.term(tile, 0) },
            };
            let given = self.given.iter().find(|share| share.core == core + member);
            let (source, side, dest) =
                given.map_or((&source, &side, dest), |share| (&share.source, &share.side, &share.dest));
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
        let mut assignments = Vec::with_capacity(outputs.len() * turn.len());
        assignments
            .extend(outputs.iter().flat_map(|outputs| turn.clone().map(|number| assign(outputs, number))));
        self.rounds.last_mut().expect("it was just added").assignments = assignments;
        if turn.end + 1 == self.passes.len() && self.site.cut.is_some() {
            self.gather_terms(tile, outputs);
        }
    }

    /// Cores that share passes leave a term of the sums each, and the last pass adds them all.
    fn term(&self, tile: &Tile, member: usize) -> Sums {
        let (space, first) = if self.site.cut.is_some() {
            (Space::Local, self.site.sums_address())
        } else {
            (Space::Shared, self.staging_end)
        };
        Sums::new(space, first + member * term_bytes(tile), *tile)
    }

    /// Each helper sends its term to the same address in the core that finishes the sums.
    fn gather_terms(&mut self, tile: &Tile, outputs: &[(usize, Tile)]) {
        for (&(core, outputs), member) in
            outputs.iter().flat_map(|share| (1..self.tiling.pass_cores).map(move |member| (share, member)))
        {
            let (address, owner) = (self.term(tile, member).address, self.owners.fresh());
            let term = Place::dense(DataType::Int32, Bounds::of(tile), Space::Local, address, owner);
            let send = Move::Tile {
                route: Route::Core { from: core + member, to: core },
                from: term.clone(),
                to: term,
                tile: outputs,
            };
            self.rounds.last_mut().expect("the terms have been made").stores.push(send);
        }
    }
}
