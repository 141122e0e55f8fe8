//! Collects an exchange's rounds.
//!
//! An exchange sends what a round needs and then calls [`Rounds::begin`]. Those copies become the prefetches of
//! the round before, so a core works on one slice while the next arrives in its other buffer.

use std::ops::Range;

use pecring_model::Axis::Channels;
use pecring_spec::isa::Space;

use super::division::Division;
use super::messages::Messenger;
use super::space::{Holding, Tiling};
use crate::schedule::{Assignment, Move, Operands, Place, Round, Route, Sums, Task};
use crate::view::{Bounds, Tile};

/// Two buffers for every core, taken in turn.
pub struct Pair<T = usize>([T; 2]);

impl<T: Copy> Pair<T> {
    pub fn take(&mut self) -> T {
        self.0.swap(0, 1);
        self.0[1]
    }
}

/// A buffer for each member that only it uses.
#[derive(Clone, Copy)]
pub struct Private {
    pub space: Space,
    first: usize,
    /// From one member's to the next, which is 0 in the local memories.
    step: usize,
}

impl Private {
    pub fn address(self, member: usize) -> usize {
        self.first + member * self.step
    }

    pub fn sums(self, member: usize, tile: Tile) -> Sums {
        Sums::new(self.space, self.address(member), tile)
    }
}

/// The memory that is still free.
pub struct Room {
    pub local: Range<usize>,
    pub shared: Range<usize>,
}

/// A round, and the tile whose input it reads, if it reads any.
pub type TileRound = (Round, Option<Tile>);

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
    /// Which of the relays it is.
    relay: usize,
    room: Room,
    /// The buffers for results on their way off chip, and the one that the latest round has taken.
    results: Option<Pair<Private>>,
    staging: Option<Private>,
    /// Whether the copies for the next round read what the latest one makes.
    waits: bool,
    rounds: Vec<TileRound>,
}

impl<'a> Rounds<'a> {
    pub fn new(
        division: &'a Division,
        (tiling, relay): (Tiling, usize),
        messenger: Messenger<'a>,
        dest: Dest,
        room: Room,
    ) -> Self {
        let mut rounds = Self {
            division,
            tiling,
            messenger,
            rotations: 0,
            dest,
            relay,
            room,
            results: None,
            staging: None,
            waits: false,
            rounds: Vec::new(),
        };
        rounds.results = Some(rounds.private_pair(tiling.buffers.results));
        rounds
    }

    /// Takes the same `bytes` of every core's memory.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        take(&mut self.room.local, bytes)
    }

    pub fn pair(&mut self, bytes: usize) -> Pair {
        Pair([self.reserve(bytes), self.reserve(bytes)])
    }

    pub fn private(&mut self, bytes: usize) -> Private {
        if !self.division.uses_shared {
            return Private { space: Space::Local, first: self.reserve(bytes), step: 0 };
        }
        Private {
            space: Space::Shared,
            first: take(&mut self.room.shared, self.division.members * bytes),
            step: bytes,
        }
    }

    pub fn private_pair(&mut self, bytes: usize) -> Pair<Private> {
        Pair([self.private(bytes), self.private(bytes)])
    }

    /// The relay's tiles. Some may be empty, so that all relays have the same rounds.
    pub fn tiles(&self) -> Vec<Tile> {
        self.tiling
            .tiles(self.division)
            .into_iter()
            .map(|tile| self.division.in_relay(tile, self.relay))
            .collect()
    }

    pub fn wait_for_results(&mut self) {
        self.waits = true;
    }

    /// Deals the loads that have been asked for over the latest `count` rounds, none of which uses their buffers.
    /// Instructions retire in order, so a round would wait for a load that outlasts the round before.
    pub fn load_early(&mut self, count: usize) {
        let Some(first) = self.rounds.len().checked_sub(count) else { return };
        let loads = self.messenger.take_loads();
        let total = loads.len();
        for (index, load) in loads.into_iter().enumerate() {
            self.rounds[first + index * count / total].0.late_prefetches.push(load);
        }
    }

    /// Starts the copies that have been asked for with the first of the latest `count` rounds, and not the last.
    pub fn send_early(&mut self, count: usize) {
        let first = self.rounds.len() - count;
        self.rounds[first].0.prefetches.extend(self.messenger.take_moves());
    }

    /// Starts a round of `tile`, which reads what has been sent since the last.
    pub fn begin(&mut self, tile: &Tile, reads_input: bool) -> &mut Round {
        let weight_set = match self.tiling.holding {
            Holding::Kernel => 0,
            Holding::Channels => tile[Channels].start,
            Holding::Rotation => self.rotations,
            Holding::Round => self.rounds.len(),
        };
        let mut fetches = self.messenger.take_moves();
        if let (false, Some((before, _))) = (std::mem::take(&mut self.waits), self.rounds.last_mut()) {
            before.prefetches.extend(fetches.extract_if(.., |fetch| matches!(fetch, Move::Weights { .. })));
            let has_loads = fetches.iter().any(Move::is_load);
            if has_loads { &mut before.late_prefetches } else { &mut before.prefetches }.append(&mut fetches);
        }
        self.staging = None;
        self.rounds.push((Round { fetches, weight_set, ..Round::default() }, reads_input.then_some(*tile)));
        self.latest()
    }

    fn latest(&mut self) -> &mut Round {
        &mut self.rounds.last_mut().expect("a round has begun").0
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
                let results = self.results.as_mut().expect("they were reserved at the start");
                let (to, staging) = (home.clone(), *self.staging.get_or_insert_with(|| results.take()));
                let from =
                    self.messenger.local(to.data_type, Bounds::of(&task.tile), staging.address(member));
                let from = Place { space: staging.space, ..from };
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

    /// The rounds, the bytes that they take from another group, and the shared memory that is left.
    pub fn finish(self) -> (Vec<TileRound>, u64, Range<usize>) {
        (self.rounds, self.messenger.handover_bytes, self.room.shared)
    }
}

fn take(room: &mut Range<usize>, bytes: usize) -> usize {
    assert!(bytes <= room.len(), "the tiling fits the memory");
    room.start += bytes;
    room.start - bytes
}

/// Adds another relay's rounds, which run at the same time.
pub fn join(rounds: &mut Vec<TileRound>, others: Vec<TileRound>) {
    if rounds.is_empty() {
        return *rounds = others;
    }
    assert_eq!(rounds.len(), others.len(), "all relays have the same rounds");
    for ((round, _), (other, _)) in rounds.iter_mut().zip(others) {
        round.fetches.extend(other.fetches);
        round.preloads.extend(other.preloads);
        round.prefetches.extend(other.prefetches);
        round.assignments.extend(other.assignments);
        round.late_prefetches.extend(other.late_prefetches);
        round.stores.extend(other.stores);
    }
}
