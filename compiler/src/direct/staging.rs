//! The buffers through which one operand passes between its home and the cores.

use pecring_spec::isa::Space;

use crate::code::{Code, Place, Route};
use crate::view::{Bounds, Span, View, whole};

pub struct Staging {
    space: Space,
    address: usize,
    /// 0 if the cores reach the operand where it is.
    buffers: usize,
    bytes: usize,
    /// The boxes that pass through, in turn.
    boxes: Vec<Bounds>,
    /// The box that each round uses.
    box_of_round: Vec<usize>,
    /// The places of the boxes that have been given a buffer so far.
    places: Vec<Place>,
    /// Rows that have been streamed, or columns if there is one row.
    streamed: usize,
}

impl Staging {
    pub fn new(space: Space, address: usize, buffers: usize, bytes: usize) -> Self {
        Self {
            space,
            address,
            buffers,
            bytes,
            boxes: Vec::new(),
            box_of_round: Vec::new(),
            places: Vec::new(),
            streamed: 0,
        }
    }

    /// Takes the box of every round.
    pub fn expect(&mut self, boxes: impl Iterator<Item = Bounds>) {
        for bounds in boxes {
            if self.boxes.last() != Some(&bounds) {
                self.boxes.push(bounds);
            }
            self.box_of_round.push(self.boxes.len() - 1);
        }
    }

    /// Gives the next box a buffer, unless it is later than box `last`.
    fn advance(&mut self, code: &mut Code, last: usize, view: &View) -> Option<Place> {
        let index = self.places.len();
        let bounds = *self.boxes.get(index).filter(|_| index <= last)?;
        let address = self.address + index % self.buffers * self.bytes;
        self.places.push(Place::packed(view, bounds, self.space, address, code.new_owner()));
        self.places.last().cloned()
    }

    /// Where a round reads the operand. The box after its own is sent for too, if there is room.
    pub fn fetch(&mut self, code: &mut Code, round: usize, view: &View, home: &Place, cores: u32) -> Place {
        if self.buffers == 0 {
            return home.clone();
        }
        let route = if home.is_on_chip() { Route::Controller(cores) } else { Route::Loader(cores) };
        let current = self.box_of_round[round];
        while let Some(place) = self.advance(code, current + self.buffers - 1, view) {
            code.fill(route, home, &place);
        }
        self.places[current].clone()
    }

    /// As [`Self::fetch`], where the buffer holds the whole view and is filled as far as the boxes reach.
    pub fn stream(&mut self, code: &mut Code, round: usize, view: &View, home: &Place, cores: u32) -> Place {
        if self.places.is_empty() {
            self.places.push(Place::packed(
                view,
                Bounds::image(view.dims),
                self.space,
                self.address,
                code.new_owner(),
            ));
        }
        let (axis, current) = (usize::from(view.dims[0] == 1), self.box_of_round[round]);
        for bounds in self.boxes[current..].iter().take(2).filter(|bounds| !bounds.is_empty()) {
            // A row that repeats comes once.
            let end =
                if view.strides[axis] == 0 { 1 } else { bounds.start[axis] as usize + bounds.dims[axis] };
            if end > self.streamed {
                let mut tile = whole(view.dims);
                tile[axis] = Span::new(self.streamed, end - self.streamed);
                code.copy(Route::Loader(cores), home, &self.places[0], &tile);
                self.streamed = end;
            }
        }
        self.places[0].clone()
    }

    /// Where a round writes the operand.
    pub fn reserve(&mut self, code: &mut Code, round: usize, view: &View, home: &Place) -> Place {
        if self.buffers == 0 {
            return home.clone();
        }
        let current = self.box_of_round[round];
        self.advance(code, current, view);
        self.places[current].clone()
    }
}
