//! The cores of a group at work on one kernel.
//!
//! A schedule copies what a step needs and then calls [`Crew::step`], which holds the step back until the
//! next one's copies are listed. So a core works on one slice while the next arrives in its other buffer.

use std::ops::Range;

use pecring_spec::isa::Space;

use super::carry::{Carrier, packed};
use super::division::Division;
use super::shape::{Keep, Shape};
use crate::code::{Code, Operands, Place, Route, Sums, Task};
use crate::view::{Bounds, Tile};

/// Two buffers in every core, taken in turn.
pub struct Pair {
    addresses: [usize; 2],
}

impl Pair {
    pub fn take(&mut self) -> usize {
        self.addresses.swap(0, 1);
        self.addresses[1]
    }
}

/// What one core computes in a step.
pub struct Job {
    pub member: usize,
    pub task: Task,
    pub source: Place,
    /// The address of its weights in local memory, if they have been relayed.
    pub weights: Option<usize>,
    pub earlier: Option<Sums>,
    pub sums: Option<Sums>,
}

/// Where a layer leaves its results.
#[derive(Clone, Debug)]
pub enum Dest {
    Home(Place),
    /// For each core, in its own memory.
    Kept(Vec<Place>),
}

pub struct Crew<'a> {
    pub code: &'a mut Code,
    pub division: &'a Division,
    pub shape: Shape,
    pub carrier: Carrier,
    dest: Dest,
    /// Local memory that is still free.
    room: Range<usize>,
    results: Pair,
    /// The step that is held back.
    pending: Vec<Job>,
    /// Steps of one epoch keep their weights for one another.
    epoch: usize,
    laps: usize,
    steps: usize,
}

impl<'a> Crew<'a> {
    pub fn new(
        code: &'a mut Code,
        division: &'a Division,
        shape: Shape,
        carrier: Carrier,
        dest: Dest,
        room: Range<usize>,
    ) -> Self {
        let results = Pair { addresses: [0; 2] };
        let mut crew = Self {
            code,
            division,
            shape,
            carrier,
            dest,
            room,
            results,
            pending: Vec::new(),
            epoch: 0,
            laps: 0,
            steps: 0,
        };
        crew.results = crew.pair(shape.buffers.results);
        crew
    }

    pub fn core(&self, member: usize) -> usize {
        self.carrier.cores.start + member
    }

    /// Takes the same `bytes` of every core's memory.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        assert!(bytes <= self.room.len(), "the shape fits the local memory");
        self.room.start += bytes;
        self.room.start - bytes
    }

    pub fn pair(&mut self, bytes: usize) -> Pair {
        Pair { addresses: [self.reserve(bytes), self.reserve(bytes)] }
    }

    pub fn begin_lap(&mut self) {
        self.laps += 1;
    }

    /// Lists the step before this one, and the weights of `jobs` and of the later tasks in `preloads`.
    pub fn step(&mut self, tile: &Tile, jobs: Vec<Job>, preloads: Vec<(usize, Task)>) {
        self.flush();
        self.steps += 1;
        let epoch = match self.shape.keep {
            Keep::Layer => 0,
            Keep::Channels => tile[2].start,
            Keep::Lap => self.laps,
            Keep::Step => self.steps,
        };
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.release();
        }
        let first = self.core(0);
        for job in &jobs {
            job.weights.into_iter().for_each(|at| self.code.take_weights(first + job.member, &job.task, at));
        }
        let tasks = jobs.iter().map(|job| (job.member, &job.task));
        let tasks = tasks.chain(preloads.iter().map(|(member, task)| (*member, task)));
        self.code.load_weights(tasks.map(|(member, task)| (first + member, task)));
        self.pending = jobs;
    }

    /// Lists the step that is held back, so that what follows may use its results.
    pub fn flush(&mut self) {
        let (jobs, first) = (std::mem::take(&mut self.pending), self.core(0));
        let staging = if jobs.iter().any(|job| job.task.finishes) { self.results.take() } else { 0 };
        let mut stores = Vec::new();
        for Job { member, task, source, earlier, sums, .. } in jobs {
            let dest = match &self.dest {
                Dest::Kept(places) => places[member].clone(),
                Dest::Home(home) if home.is_on_chip() || !task.finishes => home.clone(),
                Dest::Home(home) => {
                    let place = packed(self.code, Bounds::of(&task.tile), Space::Local, staging);
                    stores.push((first + member, place.clone(), home, task.tile));
                    place
                }
            };
            let operands = Operands { source: &source, side: None, earlier, sums, dest: Some(&dest) };
            self.code.compute(first + member, task, operands);
        }
        for (core, place, home, tile) in stores {
            self.code.copy(Route::Core { from: core, to: core }, &place, home, &tile);
        }
    }

    fn release(&mut self) {
        self.carrier.cores.clone().for_each(|core| self.code.release_weights(core));
    }

    /// Ends the kernel, and gives the bytes that it took from another group.
    pub fn finish(mut self) -> u64 {
        self.flush();
        self.release();
        self.carrier.handover_bytes
    }
}
