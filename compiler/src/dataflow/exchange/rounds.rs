//! Collects an exchange's rounds.
//!
//! An exchange sends what a round needs and then calls [`Rounds::begin`]. Those copies become the prefetches of
//! the round before, so a core works on one slice while the next arrives in its other buffer.

use std::ops::Range;

use pecring_model::Axis::Channels;

use super::division::Division;
use super::messages::Messenger;
use super::space::{Holding, Tiling};
use crate::schedule::{Assignment, Move, Operands, Place, Round, Route, Sums, Task};
use crate::view::{Bounds, Tile};

/// Two buffers in every core, taken in turn.
#[derive(Default)]
pub struct Pair {
    addresses: [usize; 2],
}

impl Pair {
    pub fn take(&mut self) -> usize {
        self.addresses.swap(0, 1);
        self.addresses[1]
    }
}

/// Where a layer leaves its results.
#[derive(Clone, Debug)]
pub enum Dest {
    Home(Place),
    /// For each core, in its own memory.
    Kept(Vec<Place>),
}

pub struct Rounds<'a> {
    pub division: &'a Division,
    pub tiling: Tiling,
    pub messenger: Messenger<'a>,
    /// How many times the slices have set out round the group.
    pub rotations: usize,
    dest: Dest,
    /// Local memory that is still free.
    room: Range<usize>,
    /// The buffers for results on their way off chip, and the one that the latest round has taken.
    results: Pair,
    staging: Option<usize>,
    /// Whether the copies for the next round read what the latest one makes.
    waits: bool,
    rounds: Vec<Round>,
}

impl<'a> Rounds<'a> {
    pub fn new(
        division: &'a Division,
        tiling: Tiling,
        messenger: Messenger<'a>,
        dest: Dest,
        room: Range<usize>,
    ) -> Self {
        let mut rounds = Self {
            division,
            tiling,
            messenger,
            rotations: 0,
            dest,
            room,
            results: Pair::default(),
            staging: None,
            waits: false,
            rounds: Vec::new(),
        };
        rounds.results = rounds.pair(tiling.buffers.results);
        rounds
    }

    /// Takes the same `bytes` of every core's memory.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        assert!(bytes <= self.room.len(), "the tiling fits the local memory");
        self.room.start += bytes;
        self.room.start - bytes
    }

    pub fn pair(&mut self, bytes: usize) -> Pair {
        Pair { addresses: [self.reserve(bytes), self.reserve(bytes)] }
    }

    pub fn wait_for_results(&mut self) {
        self.waits = true;
    }

    /// Starts a round of `tile`, which reads what has been sent since the last.
    pub fn begin(&mut self, tile: &Tile) -> &mut Round {
        let weight_set = match self.tiling.holding {
            Holding::Kernel => 0,
            Holding::Channels => tile[Channels].start,
            Holding::Rotation => self.rotations,
            Holding::Round => self.rounds.len(),
        };
        let mut fetches = self.messenger.take_moves();
        if let (false, Some(before)) = (std::mem::take(&mut self.waits), self.rounds.last_mut()) {
            before.prefetches.append(&mut fetches);
        }
        self.staging = None;
        self.rounds.push(Round { fetches, weight_set, ..Round::default() });
        self.latest()
    }

    fn latest(&mut self) -> &mut Round {
        self.rounds.last_mut().expect("a round has begun")
    }

    /// Gives a member its task in the latest round.
    pub fn assign(
        &mut self,
        member: usize,
        task: Task,
        source: Place,
        earlier: Option<Sums>,
        sums: Option<Sums>,
    ) -> &mut Assignment {
        let core = self.messenger.core(member);
        let dest = match &self.dest {
            Dest::Kept(places) => places[member].clone(),
            Dest::Home(home) if home.is_on_chip() || !task.finishes => home.clone(),
            Dest::Home(home) => {
                let (to, address) = (home.clone(), *self.staging.get_or_insert_with(|| self.results.take()));
                let from = self.messenger.local(to.data_type, Bounds::of(&task.tile), address);
                let route = Route::Core { from: core, to: core };
                self.latest().stores.push(Move::Tile { route, from: from.clone(), to, tile: task.tile });
                from
            }
        };
        let operands = Operands { source, side: None, earlier, sums, dest: Some(dest) };
        let assignments = &mut self.latest().assignments;
        assignments.push(Assignment { core, task, operands, relayed_weights: None });
        assignments.last_mut().expect("it was just added")
    }

    /// The rounds, and the bytes that they take from another group.
    pub fn finish(self) -> (Vec<Round>, u64) {
        (self.rounds, self.messenger.handover_bytes)
    }
}
