//! Lists a tiled kernel's tasks in the order in which they run.

use std::sync::Arc;

use pecring_spec::Config;

use super::Site;
use super::tiling::{SourceStaging, Tiling, passes, staged_bounds};
use crate::code::Task;
use crate::kernel::Kernel;
use crate::view::{Bounds, Tile, tiles, whole};

/// One task for each of some cores.
pub struct Round {
    pub slab: Tile,
    pub tasks: Vec<(usize, Task)>,
    pub is_first_pass: bool,
    /// Rounds of one epoch keep their weights for one another.
    pub epoch: usize,
    /// What has to be staged of the source.
    pub source: Bounds,
}

/// Each team's first core and its share of a slab. Teams that have none are left out.
pub fn shares(
    kernel: &Kernel,
    tiling: &Tiling,
    site: &Site,
    slab: &Tile,
    config: &Config,
) -> Vec<(usize, Tile)> {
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
    let shares = site.cores.clone().step_by(tiling.team).zip((0..rows * columns * blocks).map(share));
    shares.filter(|(_, tile)| tile.iter().all(|span| span.count > 0)).collect()
}

pub fn rounds(kernel: &Arc<Kernel>, tiling: &Tiling, site: &Site, config: &Config) -> Vec<Round> {
    let passes = passes(kernel, tiling.pass);
    let last = passes.len() - 1;
    // The members of a team take a pass each, and the last pass waits for all others.
    let turns = (0..last).step_by(tiling.team).map(|first| first..last.min(first + tiling.team));
    let turns: Vec<_> = turns.chain(std::iter::once(last..last + 1)).collect();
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
            for turn in &turns {
                epoch += usize::from(!tiling.holds_chunk);
                let task = |(core, share): &(usize, Tile), number: usize| {
                    let task = Task {
                        kernel: kernel.clone(),
                        tile: pick(share)?,
                        pass: passes[number],
                        finishes: number == last,
                    };
                    Some((core + number % tiling.team, task))
                };
                let tasks = shares
                    .iter()
                    .flat_map(|share| turn.clone().filter_map(move |number| task(share, number)))
                    .collect();
                let taps = if tiling.staging == SourceStaging::Passes {
                    passes[turn.start].taps
                } else {
                    kernel.whole_pass().taps
                };
                let source = staged_bounds(kernel, site, &slab, &taps);
                rounds.push(Round { slab, tasks, is_first_pass: turn.start == 0, epoch, source });
            }
        }
    }
    rounds
}
