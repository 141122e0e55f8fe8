//! Moves boxes of bytes to the cores of a group, over the ring or through the shared memory.

use std::ops::Range;

use pecring_spec::isa::Space;

use crate::Transport;
use crate::code::{Code, Place, Route, core_mask};
use crate::view::{Bounds, Span, Tile};

/// Where a layer finds its input.
#[derive(Clone, Debug)]
pub enum Source {
    /// In the shared or the external memory.
    Home(Place),
    /// In the local memories of the cores that made it.
    Kept(Vec<(usize, Place)>),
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

fn tile_of(bounds: Bounds) -> Tile {
    std::array::from_fn(|axis| Span::new(bounds.start[axis] as usize, bounds.dims[axis]))
}

/// The part of a place that holds `tile`.
fn part_of(place: &Place, tile: &Tile) -> Place {
    let bounds = Bounds { start: tile.map(|span| span.start as isize), dims: tile.map(|span| span.count) };
    Place { address: place.at(bounds.start) as usize, bounds, ..place.clone() }
}

/// A place for `bounds` with no gaps.
pub fn packed(code: &mut Code, bounds: Bounds, space: Space, address: usize) -> Place {
    let [_, columns, channels] = bounds.dims;
    let strides = [columns * channels, channels];
    Place {
        data_type: pecring_model::DataType::Int8,
        space,
        address,
        bounds,
        strides,
        ring: None,
        owner: code.new_owner(),
    }
}

pub struct Carrier {
    pub transport: Transport,
    pub cores: Range<usize>,
    pub source: Source,
    /// The group that made the input, if it is another.
    pub makers: Option<Range<usize>>,
    /// Shared memory that messages take in turn, and how much of it is taken.
    pub mailbox: Range<usize>,
    pub posted: usize,
    pub handover_bytes: u64,
}

impl Carrier {
    /// Room for a message, unless the mailbox has to start again from its first byte.
    fn post(&mut self, code: &mut Code, bounds: Bounds) -> Option<Place> {
        let bytes = bounds.dims.iter().product::<usize>().next_multiple_of(code.config.word_bytes() as usize);
        let start = std::mem::take(&mut self.posted);
        (start + bytes <= self.mailbox.len()).then(|| {
            self.posted = start + bytes;
            packed(code, bounds, Space::Shared, self.mailbox.start + start)
        })
    }

    /// Sends messages that are independent of one another.
    pub fn send(&mut self, code: &mut Code, messages: impl IntoIterator<Item = Message>) {
        let messages: Vec<_> = messages.into_iter().filter(|message| !message.bounds().is_empty()).collect();
        if self.transport == Transport::Ring {
            // Every mover works at once, so each one's first transfer is listed before anyone's second.
            for turn in 0..self.cores.len() {
                for message in messages.iter().filter(|message| turn < message.receivers.len()) {
                    let Message { sender, from, receivers, to } = message;
                    let receiver = receivers.start + (sender + 1 + turn) % receivers.len();
                    code.copy(
                        Route::Core { from: *sender, to: receiver },
                        from,
                        to,
                        &tile_of(message.bounds()),
                    );
                }
            }
            return;
        }
        let mut waiting = Vec::new();
        for message in &messages {
            let (route, tile) =
                (Route::Core { from: message.sender, to: message.sender }, tile_of(message.bounds()));
            if message.receivers == (message.sender..message.sender + 1) {
                code.copy(route, &message.from, &message.to, &tile);
                continue;
            }
            let letter = self.post(code, message.bounds()).unwrap_or_else(|| {
                deliver(code, std::mem::take(&mut waiting));
                self.post(code, message.bounds()).expect("a message fits the mailbox")
            });
            code.copy(route, &message.from, &letter, &tile);
            waiting.push((letter, message.receivers.clone(), &message.to));
        }
        deliver(code, waiting);
    }

    /// The core whose mover reads slice `member` of an input in the shared memory, to send it over the ring.
    fn reader(&self, member: usize) -> usize {
        let cores = self.makers.as_ref().unwrap_or(&self.cores);
        cores.start + member % cores.len()
    }

    fn count(&mut self, bounds: Bounds, receivers: usize) {
        if self.makers.is_some() {
            self.handover_bytes += (bounds.dims.iter().product::<usize>() * receivers) as u64;
        }
    }

    /// Gives each core its own box of the input, at `address` unless the core has made it itself.
    pub fn scatter(&mut self, code: &mut Code, boxes: &[Bounds], address: usize) -> Vec<Place> {
        let (mut places, mut messages) = (Vec::new(), Vec::new());
        for (member, (core, &bounds)) in self.cores.clone().zip(boxes).enumerate() {
            self.count(bounds, 1);
            let mut to = packed(code, bounds, Space::Local, address);
            match &self.source {
                Source::Home(home) if !home.is_on_chip() => code.fill(Route::Loader(1 << core), home, &to),
                Source::Home(home) => {
                    let from = if self.transport == Transport::Ring { self.reader(member) } else { core };
                    code.fill(Route::Core { from, to: core }, home, &to);
                }
                Source::Kept(results) => {
                    let channels = |bounds: &Bounds| (bounds.start[2], bounds.dims[2]);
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
        self.send(code, messages);
        places
    }

    /// Gives every core the same box of the input.
    pub fn broadcast(&mut self, code: &mut Code, bounds: Bounds, address: usize) -> Place {
        let (to, cores) = (packed(code, bounds, Space::Local, address), self.cores.clone());
        if bounds.is_empty() {
            return to;
        }
        self.count(bounds, cores.len());
        match (self.source.clone(), self.transport) {
            (Source::Kept(results), _) => self.send(code, collect(&results, cores, &to)),
            (Source::Home(home), Transport::Ring) => self.gather(code, &home, &to),
            (Source::Home(home), _) if home.is_on_chip() => {
                code.fill(Route::Controller(core_mask(cores)), &home, &to);
            }
            (Source::Home(home), _) => {
                let letter = self.post(code, bounds).or_else(|| self.post(code, bounds));
                let letter = letter.expect("a message fits the mailbox");
                code.fill(Route::Loader(0), &home, &letter);
                deliver(code, vec![(letter, cores, &to)]);
            }
        }
        to
    }

    /// A broadcast over the ring: each core sends a slice to all.
    fn gather(&mut self, code: &mut Code, home: &Place, to: &Place) {
        let (members, whole) = (self.cores.len(), tile_of(to.bounds));
        let longest = (0..3).max_by_key(|&axis| whole[axis].count).expect("there are axes");
        let axis = (0..3).find(|&axis| whole[axis].count >= members).unwrap_or(longest);
        let mut messages = Vec::new();
        for (member, core) in self.cores.clone().enumerate() {
            let mut slice = whole;
            slice[axis] = whole[axis].share(member, members, 1);
            let message = |sender, from, receivers| Message { sender, from, receivers, to: to.clone() };
            if home.is_on_chip() {
                messages.push(message(self.reader(member), part_of(home, &slice), self.cores.clone()));
            } else {
                let own = part_of(to, &slice);
                code.fill(Route::Loader(1 << core), home, &own);
                let others = [self.cores.start..core, core + 1..self.cores.end];
                messages.extend(others.map(|others| message(core, own.clone(), others)));
            }
        }
        self.send(code, messages);
    }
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

/// Takes letters out of the mailbox. The controller can write to many cores at once.
fn deliver(code: &mut Code, letters: Vec<(Place, Range<usize>, &Place)>) {
    for (letter, receivers, to) in letters {
        let route = match receivers.len() {
            1 => Route::Core { from: receivers.start, to: receivers.start },
            _ => Route::Controller(core_mask(receivers)),
        };
        code.copy(route, &letter, to, &tile_of(letter.bounds));
    }
}
