//! The buffers through which one operand passes between its home and the cores.

use pecring_spec::isa::Space;

use super::tiling::StagingBuffers;
use crate::schedule::{Move, Owners, Place, Round, Route};
use crate::view::{Bounds, Span, View, whole, with};

pub struct Staging<'a> {
    view: &'a View,
    home: &'a Place,
    space: Space,
    address: usize,
    buffers: StagingBuffers,
    /// How a box is fetched.
    route: Route,
    /// The place of the latest box, and how many boxes there have been.
    latest: Option<Place>,
    boxes: usize,
    /// The latest box that was wanted, and the round in which that began.
    wanted: Option<(Bounds, usize)>,
    /// Rows that have been streamed, or columns if there is one row.
    streamed: usize,
}

impl<'a> Staging<'a> {
    /// The buffers start at `address` of `space`, in each of `cores` if that is theirs.
    pub fn new(
        view: &'a View,
        home: &'a Place,
        (space, address): (Space, usize),
        buffers: StagingBuffers,
        cores: u32,
    ) -> Self {
        let route = if home.is_on_chip() { Route::Controller(cores) } else { Route::Loader(cores) };
        Self { view, home, space, address, buffers, route, latest: None, boxes: 0, wanted: None, streamed: 0 }
    }

    /// Where the cores find `bounds`, and whether that is a new box.
    pub fn reserve(&mut self, bounds: Bounds, owners: &mut Owners) -> (Place, bool) {
        if self.buffers.count == 0 {
            return (self.home.clone(), false);
        }
        if let Some(latest) = self.latest.as_ref().filter(|latest| latest.bounds == bounds) {
            return (latest.clone(), false);
        }
        let address = self.address + self.boxes % self.buffers.count * self.buffers.bytes;
        self.boxes += 1;
        let place = Place::packed(self.view, bounds, self.space, address, owners.fresh());
        (self.latest.insert(place).clone(), true)
    }

    /// The moves that bring `bounds` for the last of `rounds`. They start when the box before is first used.
    fn moves_for<'r>(
        &mut self,
        bounds: Bounds,
        rounds: &'r mut [Round],
        is_early: bool,
    ) -> &'r mut Vec<Move> {
        let now = rounds.len() - 1;
        match self.wanted.replace((bounds, now)) {
            Some((_, since)) if is_early => &mut rounds[since].prefetches,
            _ => &mut rounds[now].fetches,
        }
    }

    /// The earlier round to which a prefetch may yet be added.
    pub fn open_round(&self) -> Option<usize> {
        let may_prefetch = match self.streamed {
            0 => self.buffers.count > 1,
            streamed => streamed < self.view.dims[self.view.outer_axis()],
        };
        self.wanted.filter(|_| may_prefetch).map(|(_, since)| since)
    }

    /// Notes that the first `count` rounds have left the list. None of them is open.
    pub fn forget_rounds(&mut self, count: usize) {
        if let Some((_, since)) = &mut self.wanted {
            *since = since.saturating_sub(count);
        }
    }

    /// Where the last of `rounds` reads `bounds`.
    pub fn fetch(&mut self, bounds: Bounds, rounds: &mut [Round], owners: &mut Owners) -> Place {
        let (place, is_new) = self.reserve(bounds, owners);
        if is_new {
            let fill = Move::Fill { route: self.route, from: self.home.clone(), to: place.clone() };
            self.moves_for(bounds, rounds, self.buffers.count > 1).push(fill);
        }
        place
    }

    /// As [`Self::fetch`], where the buffer holds the whole view and is filled as far as the boxes reach.
    pub fn stream(&mut self, bounds: Bounds, rounds: &mut [Round], owners: &mut Owners) -> Place {
        let (view, axis) = (self.view, self.view.outer_axis());
        let (place, _) = self.reserve(Bounds::image(view.dims), owners);
        if bounds.is_empty() || self.wanted.is_some_and(|(wanted, _)| wanted == bounds) {
            return place;
        }
        // A row that repeats comes once.
        let end = if view.strides[axis] == 0 { 1 } else { bounds.end(axis) as usize };
        let moves = self.moves_for(bounds, rounds, true);
        if end > self.streamed {
            let tile = with(whole(view.dims), axis, Span::new(self.streamed, end - self.streamed));
            moves.push(Move::Tile { route: self.route, from: self.home.clone(), to: place.clone(), tile });
            self.streamed = end;
        }
        place
    }
}
