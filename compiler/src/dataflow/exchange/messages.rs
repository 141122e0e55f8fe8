//! Moves boxes to the cores of a group, over the ring or through the shared memory.

use std::ops::Range;

use pecring_model::Axis::{self, Channels};
use pecring_model::DataType;
use pecring_spec::Config;
use pecring_spec::isa::Space;

use crate::code::core_mask;
use crate::options::Transport;
use crate::schedule::{Move, Owners, Place, Route, Task};
use crate::view::{Bounds, Tile, volume, with};

/// Where a layer finds its input.
#[derive(Clone, Debug)]
pub enum Source {
    /// In the shared or the external memory.
    Home(Place),
    /// In the local memories of the cores that made it.
    Kept(Vec<(usize, Place)>),
}

impl Source {
    fn data_type(&self) -> DataType {
        match self {
            Self::Home(home) => home.data_type,
            Self::Kept(results) => results[0].1.data_type,
        }
    }
}

/// What two places have in common, from one core to some.
pub struct Message {
    pub sender: usize,
    pub from: Place,
    pub receivers: Range<usize>,
    pub to: Place,
}

impl Message {
    fn bounds(&self) -> Bounds {
        self.from.bounds.intersection(&self.to.bounds)
    }
}

/// The part of a place that holds `tile`.
fn part_of(place: &Place, tile: &Tile) -> Place {
    let bounds = Bounds::of(tile);
    Place { address: place.at(bounds.start) as usize, bounds, ..place.clone() }
}

/// What the makers of `results` have to send to fill `to`.
fn collect(results: &[(usize, Place)], receivers: Range<usize>, to: &Place) -> Vec<Message> {
    let message = |(sender, from): &(usize, Place)| Message {
        sender: *sender,
        from: from.clone(),
        receivers: receivers.clone(),
        to: to.clone(),
    };
    results.iter().map(message).collect()
}

pub struct Messenger<'a> {
    config: &'a Config,
    owners: &'a mut Owners,
    transport: Transport,
    cores: Range<usize>,
    source: Source,
    /// The group that made the input, if it is another.
    makers: Option<Range<usize>>,
    /// Shared memory that messages take in turn, and how much of it is taken.
    mailbox: Range<usize>,
    posted: usize,
    moves: Vec<Move>,
    pub handover_bytes: u64,
}

impl<'a> Messenger<'a> {
    pub fn new(
        config: &'a Config,
        owners: &'a mut Owners,
        transport: Transport,
        cores: Range<usize>,
        (source, makers): (Source, Option<Range<usize>>),
        mailbox: Range<usize>,
    ) -> Self {
        Self {
            config,
            owners,
            transport,
            cores,
            source,
            makers,
            mailbox,
            posted: 0,
            moves: Vec::new(),
            handover_bytes: 0,
        }
    }

    pub fn core(&self, member: usize) -> usize {
        self.cores.start + member
    }

    /// The copies since the last call.
    pub fn take_moves(&mut self) -> Vec<Move> {
        std::mem::take(&mut self.moves)
    }

    /// Likewise, if they all read external memory, and so do not depend on one another.
    pub fn take_loads(&mut self) -> Vec<Move> {
        if self.moves.iter().all(Move::is_load) { self.take_moves() } else { Vec::new() }
    }

    /// A new use of some local memory.
    pub fn local(&mut self, data_type: DataType, bounds: Bounds, address: usize) -> Place {
        Place::dense(data_type, bounds, Space::Local, address, self.owners.fresh())
    }

    fn copy(&mut self, route: Route, from: &Place, to: &Place, bounds: Bounds) {
        if !bounds.is_empty() {
            self.moves.push(Move::Tile { route, from: from.clone(), to: to.clone(), tile: bounds.tile() });
        }
    }

    /// Loads a task's weights into a member's local memory, as a run of bytes.
    pub fn load_weights(&mut self, member: usize, task: Task, address: usize) -> Place {
        let bounds = Bounds::image([1, 1, task.weight_bytes(self.config)]);
        self.moves.push(Move::Weights { core: self.core(member), task, address });
        self.local(DataType::Int8, bounds, address)
    }

    /// Room in the mailbox, unless that has to start again from its first byte.
    fn post(&mut self, data_type: DataType, bounds: Bounds) -> Option<Place> {
        let bytes =
            (volume(bounds.dims) * data_type.bytes()).next_multiple_of(self.config.word_bytes() as usize);
        let start = std::mem::take(&mut self.posted);
        (start + bytes <= self.mailbox.len()).then(|| {
            self.posted = start + bytes;
            Place::dense(data_type, bounds, Space::Shared, self.mailbox.start + start, self.owners.fresh())
        })
    }

    /// Takes a message out of the mailbox. The controller can write to many cores at once.
    fn deliver(&mut self, posted: &Place, receivers: Range<usize>, to: &Place) {
        let route = match receivers.len() {
            1 => Route::Core { from: receivers.start, to: receivers.start },
            _ => Route::Controller(core_mask(receivers)),
        };
        self.copy(route, posted, to, posted.bounds);
    }

    /// Sends messages that are independent of one another.
    pub fn send(&mut self, mut messages: Vec<Message>) {
        messages.retain(|message| !message.bounds().is_empty());
        if self.transport == Transport::Shared {
            return self.send_through_mailbox(&messages);
        }
        // Every mover works at once, so each one's first transfer is listed before anyone's second.
        for turn in 0..self.cores.len() {
            for message in messages.iter().filter(|message| turn < message.receivers.len()) {
                let Message { sender, from, receivers, to } = message;
                let receiver = receivers.start + (sender + 1 + turn) % receivers.len();
                self.copy(Route::Core { from: *sender, to: receiver }, from, to, message.bounds());
            }
        }
    }

    fn send_through_mailbox(&mut self, messages: &[Message]) {
        let mut waiting: Vec<(Place, &Message)> = Vec::new();
        let deliver_all = |messenger: &mut Self, waiting: &mut Vec<(Place, &Message)>| {
            for (posted, message) in waiting.drain(..) {
                messenger.deliver(&posted, message.receivers.clone(), &message.to);
            }
        };
        for message in messages {
            let (Message { sender, from, receivers, to }, bounds) = (message, message.bounds());
            let route = Route::Core { from: *sender, to: *sender };
            if *receivers == (*sender..sender + 1) {
                self.copy(route, from, to, bounds);
                continue;
            }
            let posted = self.post(from.data_type, bounds).unwrap_or_else(|| {
                deliver_all(self, &mut waiting);
                self.post(from.data_type, bounds).expect("a message fits the mailbox")
            });
            self.copy(route, from, &posted, bounds);
            waiting.push((posted, message));
        }
        deliver_all(self, &mut waiting);
    }

    /// The core whose mover reads slice `member` of an input in the shared memory, to send it over the ring.
    fn reader(&self, member: usize) -> usize {
        let cores = self.makers.as_ref().unwrap_or(&self.cores);
        cores.start + member % cores.len()
    }

    /// Room for a box of the input in each of some cores.
    fn receive(&mut self, bounds: Bounds, address: usize, receivers: usize) -> Place {
        let data_type = self.source.data_type();
        if self.makers.is_some() {
            self.handover_bytes += (volume(bounds.dims) * data_type.bytes() * receivers) as u64;
        }
        self.local(data_type, bounds, address)
    }

    /// Stands for an input that is placed once the rounds are known, or that is not read.
    pub fn nowhere(&mut self) -> Place {
        self.local(self.source.data_type(), Bounds::image([0; 3]), 0)
    }

    /// Gives each core its own box of the input, at `address` unless the core has made it itself.
    pub fn scatter(&mut self, boxes: &[Bounds], address: usize) -> Vec<Place> {
        let (mut places, mut messages, source) = (Vec::new(), Vec::new(), self.source.clone());
        for (member, (core, &bounds)) in self.cores.clone().zip(boxes).enumerate() {
            let mut to = self.receive(bounds, address, 1);
            match &source {
                Source::Home(home) if !home.is_on_chip() => {
                    self.copy(Route::Loader(1 << core), home, &to, bounds)
                }
                Source::Home(home) => {
                    let from = if self.transport == Transport::Ring { self.reader(member) } else { core };
                    self.copy(Route::Core { from, to: core }, home, &to, bounds);
                }
                Source::Kept(results) => {
                    let channels = |bounds: &Bounds| (bounds.start[Channels], bounds.dims[Channels]);
                    let is_own = |(maker, result): &&(usize, Place)| {
                        *maker == core && channels(&result.bounds) == channels(&bounds)
                    };
                    match results.iter().find(is_own) {
                        Some((_, result)) => to = result.clone(),
                        None => messages.extend(collect(results, core..core + 1, &to)),
                    }
                }
            }
            places.push(to);
        }
        self.send(messages);
        places
    }

    /// Gives every core the same box of the input.
    pub fn broadcast(&mut self, bounds: Bounds, address: usize) -> Place {
        let (to, cores) = (self.receive(bounds, address, self.cores.len()), self.cores.clone());
        match (self.source.clone(), self.transport) {
            _ if bounds.is_empty() => {}
            (Source::Kept(results), _) => self.send(collect(&results, cores, &to)),
            (Source::Home(home), Transport::Ring) => self.gather(&home, &to),
            (Source::Home(home), _) if home.is_on_chip() => {
                self.copy(Route::Controller(core_mask(cores)), &home, &to, bounds);
            }
            (Source::Home(home), _) => {
                let posted = self.post(home.data_type, bounds).or_else(|| self.post(home.data_type, bounds));
                let posted = posted.expect("a message fits the mailbox");
                self.copy(Route::Loader(0), &home, &posted, bounds);
                self.deliver(&posted, cores, &to);
            }
        }
        to
    }

    /// A broadcast over the ring: each core sends a slice to all.
    fn gather(&mut self, home: &Place, to: &Place) {
        let (members, whole) = (self.cores.len(), to.bounds.tile());
        let longest = Axis::ALL.into_iter().max_by_key(|&axis| whole[axis].count).expect("there are axes");
        let axis = Axis::ALL.into_iter().find(|&axis| whole[axis].count >= members).unwrap_or(longest);
        let mut messages = Vec::new();
        for (member, core) in self.cores.clone().enumerate() {
            let slice = with(whole, axis, whole[axis].share(member, members, 1));
            let message = |sender, from, receivers| Message { sender, from, receivers, to: to.clone() };
            if home.is_on_chip() {
                messages.push(message(self.reader(member), part_of(home, &slice), self.cores.clone()));
            } else {
                let own = part_of(to, &slice);
                self.copy(Route::Loader(1 << core), home, &own, own.bounds);
                let others = [self.cores.start..core, core + 1..self.cores.end];
                messages.extend(others.map(|others| message(core, own.clone(), others)));
            }
        }
        self.send(messages);
    }
}
