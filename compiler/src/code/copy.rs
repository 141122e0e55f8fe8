//! Turns a copy of a box into transfers.

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::isa::{COUNT_BITS, Carrier, Follow, Space, Transfer};

use super::{Code, Place, field_max};
use crate::view::{Bounds, Span, Tile};

/// The unit that copies, and the cores whose local memory it reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// From external memory. The mask names the cores written, if the destination is theirs.
    Loader(u32),
    /// From the shared memory, likewise.
    Controller(u32),
    /// By the mover of core `from`, and over the ring if it writes the local memory of `to`.
    Core { from: usize, to: usize },
}

impl Route {
    /// A transfer with all but its addresses and sizes.
    pub fn transfer(self, from: Space, to: Space) -> Transfer {
        let mask = |cores| if matches!(to, Space::Local | Space::Table) { cores } else { 0 };
        let transfer = Transfer { from, to, ..Transfer::default() };
        match self {
            Self::Loader(cores) => Transfer { carrier: Carrier::DataLoader, cores: mask(cores), ..transfer },
            Self::Controller(cores) => {
                Transfer { carrier: Carrier::Controller, cores: mask(cores), ..transfer }
            }
            Self::Core { from, to } => {
                Transfer { carrier: Carrier::Core, core: from as u32, to_core: to as u32, ..transfer }
            }
        }
    }
}

/// A count, and its steps in the source and the destination.
type Loop = (usize, [usize; 2]);

impl Code {
    /// Copies `tile` of a view between two places that hold it.
    pub fn copy(&mut self, route: Route, from: &Place, to: &Place, tile: &Tile) {
        let loops = Axis::PLANE
            .map(|axis| (tile[axis].count, [from, to].map(|place| place.strides[axis] * tile[axis].step)));
        self.copy_loops(route, from, to, Bounds::of(tile).start, loops, tile[Channels].count);
    }

    /// Fills `to` from a place that holds all of its bounds.
    pub fn fill(&mut self, route: Route, from: &Place, to: &Place) {
        let Bounds { start, dims } = to.bounds;
        let axis = |axis: Axis| (dims[axis], [from.strides[axis], to.strides[axis]]);
        if to.bounds.is_empty() {
            return;
        }
        if from.ring.is_none() {
            return self.copy_loops(route, from, to, start, [axis(Height), axis(Width)], dims[Channels]);
        }
        // A transfer does not wrap, so each row of a ring has its own.
        for y in start[Height]..start[Height] + dims[Height] as isize {
            self.copy_loops(
                route,
                from,
                to,
                [y, start[Width], start[Channels]],
                [(1, [0; 2]), axis(Width)],
                dims[Channels],
            );
        }
    }

    fn copy_loops(
        &mut self,
        route: Route,
        from: &Place,
        to: &Place,
        start: [isize; 3],
        loops: [Loop; 2],
        channels: usize,
    ) {
        // Innermost first. A loop that only repeats is dropped, and loops that continue one another are joined.
        let mut nest: Vec<Loop> = vec![(channels * to.data_type.bytes(), [1, 1])];
        for (count, steps) in loops.into_iter().rev().filter(|&(count, steps)| count > 1 && steps[1] > 0) {
            let (inner, inner_steps) = nest.last_mut().expect("it starts with the bytes");
            if inner_steps.map(|step| step * *inner) == steps {
                *inner *= count;
            } else {
                nest.push((count, steps));
            }
        }
        nest.resize(3, (1, [0; 2]));
        // A transfer has one loop over its rows, so that is the longer of two.
        if nest[2].0 > nest[1].0 {
            nest.swap(1, 2);
        }
        let (row_bytes, (rows, steps), (planes, plane_steps)) = (nest[0].0, nest[1], nest[2]);
        let ring = from.ring.clone().unwrap_or_default();
        for plane in 0..planes {
            for run in Span::new(0, rows).chunks(field_max(COUNT_BITS)) {
                let address = |place: &Place, side: usize| {
                    (place.at(start) as usize + plane * plane_steps[side] + run.start * steps[side]) as u32
                };
                let transfer = Transfer {
                    rows: run.count as u32,
                    row_bytes: row_bytes as u32,
                    source: address(from, 0),
                    source_step: steps[0] as u32,
                    dest: address(to, 1),
                    dest_step: steps[1] as u32,
                    follow_source: if ring.is_empty() { Follow::Fixed } else { Follow::Source },
                    source_end: ring.end as u32,
                    source_wrap: ring.len() as u32,
                    ..route.transfer(from.space, to.space)
                };
                self.push_transfer(transfer, to.owner);
            }
        }
    }
}
