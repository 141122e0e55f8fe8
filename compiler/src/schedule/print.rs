//! A schedule as text.

use std::fmt::{self, Display, Formatter};

use pecring_spec::isa::Space;

use super::{Assignment, KernelSchedule, Move, Place, Placement, Route, SegmentSchedule, StageWork, Sums};
use crate::view::Tile;

fn address(space: Space, address: usize) -> String {
    format!("{space:?} {address:#x}")
}

fn at(place: &Place) -> String {
    address(place.space, place.address)
}

fn sums(sums: &Sums) -> String {
    format!("sums in {}", address(sums.space, sums.address))
}

fn spans([rows, columns, channels]: &Tile) -> String {
    format!("[{rows}, {columns}, {channels}]")
}

/// The copy of `what`, and who makes it.
fn copy(what: impl Display, route: Route, from: &Place, to: &Place) -> String {
    let (unit, cores) = match route {
        Route::Loader(cores) => ("the loader".to_owned(), cores),
        Route::Controller(cores) => ("the controller".to_owned(), cores),
        Route::Core { from, to } => (format!("core {from}"), 1 << to),
    };
    let cores: Vec<u32> = (0..u32::BITS).filter(|core| cores >> core & 1 == 1).collect();
    let cores = if to.space == Space::Local { format!(" of cores {cores:?}") } else { String::new() };
    format!("{what} from {} to {}{cores}, by {unit}", at(from), at(to))
}

impl Display for Placement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut placed = self.0.iter().enumerate().filter_map(|(id, home)| Some((id, (*home)?)));
        placed.try_for_each(|(id, (space, base))| writeln!(f, "s{id} at {}", address(space, base)))
    }
}

impl Display for Move {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Fill { route, from, to } => copy(to.bounds, *route, from, to),
            Self::Tile { route, from, to, tile } => copy(spans(tile), *route, from, to),
            Self::Weights { core, task, address } => {
                format!("the weights of taps {} to Local {address:#x} of core {core}", spans(&task.pass.taps))
            }
        })
    }
}

impl Display for Assignment {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { core, task, operands, .. } = self;
        write!(f, "core {core}: {}", spans(&task.tile))?;
        if task.pass != task.kernel.whole_pass() {
            write!(f, ", taps {}, term {}", spans(&task.pass.taps), task.pass.term)?;
        }
        let inputs =
            [Some(at(&operands.source)), operands.side.as_ref().map(at), operands.earlier.as_ref().map(sums)];
        let output =
            if task.finishes { operands.dest.as_ref().map(at) } else { operands.sums.as_ref().map(sums) };
        let inputs: Vec<_> = inputs.into_iter().flatten().collect();
        write!(f, " from {} to {}", inputs.join(" and "), output.unwrap_or_default())
    }
}

impl Display for KernelSchedule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "  {}\n  {}", self.kernel, self.summary)?;
        for (index, round) in self.rounds.iter().enumerate() {
            writeln!(f, "    round {index}, weight set {}", round.weight_set)?;
            round.fetches.iter().try_for_each(|fetch| writeln!(f, "      fetch {fetch}"))?;
            for (core, task) in &round.preloads {
                writeln!(f, "      preload the weights of taps {} to core {core}", spans(&task.pass.taps))?;
            }
            round.prefetches.iter().try_for_each(|fetch| writeln!(f, "      prefetch {fetch}"))?;
            round.assignments.iter().try_for_each(|assignment| writeln!(f, "      {assignment}"))?;
            round.late_prefetches.iter().try_for_each(|fetch| writeln!(f, "      prefetch {fetch}"))?;
            round.stores.iter().try_for_each(|store| writeln!(f, "      store {store}"))?;
        }
        Ok(())
    }
}

impl Display for SegmentSchedule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (stages, order) = match self {
            Self::Whole(kernels) => return kernels.iter().try_for_each(|kernel| kernel.fmt(f)),
            Self::Fused { stages, order, .. } => (stages, order),
        };
        for (index, stage) in stages.iter().enumerate() {
            writeln!(f, " stage {index}: {} rows, {} a part", stage.stage.rows, stage.stage.part_rows)?;
            match &stage.work {
                StageWork::Rows(copies) => copies.iter().try_for_each(|rows| {
                    writeln!(f, "  {}", copy("rows", rows.route, &rows.from, &rows.to))
                })?,
                StageWork::Kernels(kernels) => kernels.iter().try_for_each(|kernel| kernel.fmt(f))?,
            }
        }
        let order: Vec<_> = order.iter().map(|(stage, _)| stage.to_string()).collect();
        writeln!(f, " order of stages: {}", order.join(" "))
    }
}
