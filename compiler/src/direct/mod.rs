//! Runs a kernel with no exchange between cores: each reads what its own outputs need.
//!
//! The outputs are cut into slabs, one at a time on chip. The cores share a slab as a grid. A core walks
//! its share in chunks, and each chunk in passes over the filter. Operands that are not on chip go through
//! two staging buffers each, so that the next slab arrives while this one is computed.

mod cost;
mod staging;
mod tiling;

use std::ops::Range;
use std::sync::Arc;

use pecring_spec::Config;
use pecring_spec::isa::Space;

pub use tiling::{Tiling, halvings, pass_size, passes};

use crate::code::{Code, Operands, Place, Route, Sums, Task, core_mask};
use crate::kernel::Kernel;
use crate::view::{Bounds, Tile, tiles, whole};
use staging::Staging;

/// Where a kernel runs.
#[derive(Clone, Debug)]
pub struct Site {
    pub source: Place,
    pub side: Option<Place>,
    pub dest: Place,
    pub cores: Range<usize>,
    /// Free shared memory.
    pub workspace: Range<usize>,
    /// In a fused group: only this many rows are computed, and every instruction covers them all.
    pub part_rows: Option<usize>,
    /// Whether the controller sends the source to the cores, though they could read it.
    pub sends_source: bool,
}

impl Site {
    /// Whether the source, the side operand and the destination are staged.
    fn staged(&self) -> [bool; 3] {
        let side = self.side.as_ref().is_some_and(|side| !side.is_on_chip());
        [self.sends_source || !self.source.is_on_chip(), side, !self.dest.is_on_chip()]
    }

    fn stages_locally(&self, config: &Config) -> bool {
        self.sends_source || !config.has_shared()
    }

    /// Bytes for partial sums, from the start of each local memory.
    fn sums_bytes(&self, config: &Config) -> usize {
        config.local_bytes() as usize / if self.stages_locally(config) { 4 } else { 1 }
    }

    fn staging(&self, config: &Config) -> (Space, Range<usize>) {
        if self.stages_locally(config) {
            (Space::Local, self.sums_bytes(config)..config.local_bytes() as usize)
        } else {
            (Space::Shared, self.workspace.clone())
        }
    }

    /// The outputs to compute.
    fn outputs(&self, kernel: &Kernel) -> [usize; 3] {
        let [rows, columns, channels] = kernel.dest.dims;
        [self.part_rows.unwrap_or(rows), columns, channels]
    }
}

/// One task for each of some cores, all in the same pass.
struct Round {
    slab: Tile,
    tasks: Vec<(usize, Task)>,
    is_first_pass: bool,
    /// Rounds of one epoch keep their weights for one another.
    epoch: usize,
    /// What has to be staged of the source.
    source: Bounds,
}

/// Each core's share of a slab. Cores that have none are left out.
fn shares(kernel: &Kernel, tiling: &Tiling, site: &Site, slab: &Tile, config: &Config) -> Vec<(usize, Tile)> {
    let [rows, columns, blocks] = tiling.grid;
    let share = |index: usize| {
        let (row, column, block) = (index / blocks / columns, index / blocks % columns, index % blocks);
        // Zeros cluster, so positions are dealt out in turn. A lanewise window reuses adjacent columns.
        let columns = if kernel.convolves() {
            slab[1].dealt(column, columns)
        } else {
            slab[1].share(column, columns, 1)
        };
        [slab[0].dealt(row, rows), columns, slab[2].share(block, blocks, config.lanes as usize)]
    };
    let shares = site.cores.clone().zip((0..rows * columns * blocks).map(share));
    shares.filter(|(_, tile)| tile.iter().all(|span| span.count > 0)).collect()
}

fn rounds(kernel: &Arc<Kernel>, tiling: &Tiling, site: &Site, config: &Config) -> Vec<Round> {
    let passes = passes(kernel, tiling.pass);
    let (mut rounds, mut epoch) = (Vec::new(), 0);
    for slab in tiles(whole(site.outputs(kernel)), tiling.slab) {
        let shares = shares(kernel, tiling, site, &slab, config);
        // The first core has the largest share, so its chunks bound everyone's.
        let chunks = std::array::from_fn(|axis| shares[0].1[axis].count.div_ceil(tiling.chunk[axis]));
        let [rows, columns, groups] = chunks;
        for index in 0..rows * columns * groups {
            let chunk = [index / columns % rows, index % columns, index / columns / rows];
            let pick = |share: &Tile| {
                let [rows, columns, channels] =
                    [0, 1, 2].map(|axis| share[axis].chunks(tiling.chunk[axis]).nth(chunk[axis]));
                Some([rows?, columns?, channels?])
            };
            epoch += usize::from(!tiling.holds_all && chunk[..2] == [0, 0]);
            for (number, &pass) in passes.iter().enumerate() {
                epoch += usize::from(!tiling.holds_chunk);
                let finishes = number + 1 == passes.len();
                let task = |tile| Task { kernel: kernel.clone(), tile, pass, finishes };
                let tasks =
                    shares.iter().filter_map(|(core, share)| Some((*core, task(pick(share)?)))).collect();
                let taps = if tiling.stages_passes { pass.taps } else { kernel.whole_pass().taps };
                let source = tiling::staged_bounds(kernel, site, &slab, &taps);
                rounds.push(Round { slab, tasks, is_first_pass: number == 0, epoch, source });
            }
        }
    }
    rounds
}

/// Appends the steps of a kernel.
pub fn emit(code: &mut Code, kernel: &Arc<Kernel>, site: &Site, tiling: &Tiling) {
    let config = code.config.clone();
    let rounds = rounds(kernel, tiling, site, &config);
    let mask = core_mask(site.cores.clone());
    let (space, area) = site.staging(&config);
    let mut next = area.start;
    let [mut source, mut side, mut dest] = tiling.buffers.map(|(count, bytes)| {
        next += count * bytes;
        Staging::new(space, next - count * bytes, count, bytes)
    });
    source.expect(rounds.iter().map(|round| round.source));
    side.expect(rounds.iter().map(|round| Bounds::of(&kernel.side_tile(&round.slab))));
    dest.expect(rounds.iter().map(|round| Bounds::of(&round.slab)));

    if let Some(table) = &kernel.table {
        code.load_table(table, mask);
    }
    let mut epochs = vec![None; config.cores as usize];
    for (index, round) in rounds.iter().enumerate() {
        let source_place = source.fetch(code, index, &kernel.source, &site.source, mask);
        let side_place = kernel
            .side
            .zip(site.side.as_ref())
            .map(|((_, view), home)| side.fetch(code, index, &view, home, mask));
        let dest_place = dest.reserve(code, index, &kernel.dest, &site.dest);
        for &(core, _) in &round.tasks {
            if epochs[core].replace(round.epoch) != Some(round.epoch) {
                code.release_weights(core);
            }
        }
        code.load_weights(round.tasks.iter().map(|(core, task)| (*core, task)));
        for (core, task) in &round.tasks {
            let sums = Sums::new(Space::Local, 0, task.tile);
            let operands = Operands {
                source: &source_place,
                side: side_place.as_ref(),
                earlier: (!round.is_first_pass).then_some(sums),
                sums: Some(sums),
                dest: Some(&dest_place),
            };
            code.compute(*core, task.clone(), operands);
        }
        if site.dest.is_on_chip() || rounds.get(index + 1).is_some_and(|next| next.slab == round.slab) {
            continue;
        }
        if space == Space::Shared {
            code.copy(Route::Controller(0), &dest_place, &site.dest, &round.slab);
        } else {
            for (core, share) in shares(kernel, tiling, site, &round.slab, &config) {
                code.copy(Route::Core { from: core, to: core }, &dest_place, &site.dest, &share);
            }
        }
    }
    site.cores.clone().for_each(|core| code.release_weights(core));
}
