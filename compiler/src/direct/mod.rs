//! Runs a kernel with no exchange between cores: each reads what its own outputs need.
//!
//! The outputs are cut into slabs, one at a time on chip. The cores share a slab as a grid. A core walks
//! its share in chunks, and each chunk in passes over the filter. Operands that are not on chip go through
//! two staging buffers each, so that the next slab arrives while this one is computed.

mod cost;
mod rounds;
mod search;
mod staging;
mod tiling;

use std::ops::Range;
use std::sync::Arc;

use pecring_spec::Config;
use pecring_spec::isa::Space;

pub use tiling::{Tiling, halvings, pass_size};

use crate::code::{Code, Operands, Place, Route, Sums, core_mask};
use crate::kernel::Kernel;
use crate::view::Bounds;
use rounds::{rounds, shares};
use staging::Staging;
use tiling::SourceStaging;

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
    /// Whether memory matters more than cycles.
    pub frugal: bool,
}

impl Site {
    /// Whether the source, the side operand and the destination are staged.
    fn staged(&self) -> [bool; 3] {
        let side = self.side.as_ref().is_some_and(|side| !side.is_on_chip());
        [self.sends_source || !self.source.is_on_chip(), side, !self.dest.is_on_chip()]
    }

    /// Bytes for partial sums, from the start of each local memory.
    fn sums_bytes(&self, stages_locally: bool, config: &Config) -> usize {
        config.local_bytes() as usize / if stages_locally || self.frugal { 4 } else { 1 }
    }

    fn staging(&self, locally: bool, config: &Config) -> (Space, Range<usize>) {
        if locally {
            (Space::Local, self.sums_bytes(locally, config)..config.local_bytes() as usize)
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

/// Appends the steps of a kernel.
pub fn emit(code: &mut Code, kernel: &Arc<Kernel>, site: &Site, tiling: &Tiling) {
    if !code.has_room(tiling.instructions) {
        return;
    }
    let config = code.config.clone();
    let rounds = rounds(kernel, tiling, site, &config);
    let mask = core_mask(site.cores.clone());
    let (space, area) = site.staging(tiling.stages_locally, &config);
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
        if !code.has_room(0) {
            break;
        }
        let fetch = if tiling.staging == SourceStaging::Whole { Staging::stream } else { Staging::fetch };
        let source_place = fetch(&mut source, code, index, &kernel.source, &site.source, mask);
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
            // A team's sums follow the staging buffers, a term for each member. The last pass adds them all.
            let (member, term_step) = ((core - site.cores.start) % tiling.team, 4 * round.slab[2].count);
            let sums = match (tiling.team, task.finishes) {
                (1, _) => Sums::new(Space::Local, 0, task.tile),
                (_, false) => Sums::new(Space::Shared, next + member * term_step, round.slab),
                (terms, true) => Sums { terms, term_step, ..Sums::new(Space::Shared, next, round.slab) },
            };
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
