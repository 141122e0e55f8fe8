//! Drivers and monitors for valid/ready streams. A port may hold several streams side by side, its ways.

use std::collections::VecDeque;

use pecring_verilator::{Pin, Sim};
use proptest::prelude::{Just, Strategy, any, prop, prop_oneof};
use proptest::test_runner::TestCaseError;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{Bits, ensure};

/// Why a bench failed, in the form from which proptest shrinks.
pub type Failure = TestCaseError;

/// Far longer than any unit pauses.
const QUIET_CYCLES: u64 = 5000;

/// How a unit's surroundings behave in one case.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pace {
    /// For the stalls, the garbage and the unit's initial state.
    pub seed: u64,
    /// The chances that a source, and a sink, pauses in a cycle.
    pub source_stall: f64,
    pub sink_stall: f64,
    /// Sinks take nothing in the first cycles, so that the queues fill.
    pub hold: u64,
}

impl Pace {
    pub(crate) fn any() -> impl Strategy<Value = Pace> {
        let stall = || prop::sample::select(&[0.0, 0.0, 0.1, 0.5, 0.85][..]);
        let stalls =
            prop_oneof![1 => Just((0.0, 0.0, 0)), 3 => (stall(), stall(), prop_oneof![Just(0), 0..900u64])];
        (any::<u64>().no_shrink(), stalls).prop_map(|(seed, (source_stall, sink_stall, hold))| Pace {
            seed,
            source_stall,
            sink_stall,
            hold,
        })
    }

    pub(crate) fn never_pauses(self) -> bool {
        self == Pace { seed: self.seed, ..Pace::default() }
    }

    /// A generator of its own for each user.
    pub(crate) fn rng(self, user: &str) -> SmallRng {
        SmallRng::seed_from_u64(
            user.bytes().fold(self.seed, |seed, byte| seed.rotate_left(7) ^ u64::from(byte)),
        )
    }
}

/// Something that takes part in every cycle.
pub trait Agent {
    fn drive(&mut self, dut: &mut Sim);
    /// Looks at the ports just before the clock edge.
    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure>;
    /// The last cycle in which it saw progress.
    fn last_progress(&self) -> u64;
}

/// Runs one cycle. A failed assertion, a broken handshake or a hang is a failure.
pub fn step(dut: &mut Sim, agents: &mut [&mut dyn Agent]) -> Result<(), Failure> {
    agents.iter_mut().for_each(|agent| agent.drive(dut));
    agents.iter_mut().try_for_each(|agent| agent.sample(dut))?;
    let progress = agents.iter().map(|agent| agent.last_progress()).max().unwrap_or_default();
    ensure!(dut.cycle() < progress + QUIET_CYCLES, "nothing has moved since cycle {progress}");
    Ok(dut.tick()?)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub cycle: u64,
    pub way: usize,
    pub data: Bits,
}

struct Link {
    name: String,
    valid: Pin,
    ready: Pin,
    data: Pin,
    ways: usize,
    width: u32,
    rng: SmallRng,
    last_transfer: u64,
}

impl Link {
    fn new(dut: &Sim, name: &str, pace: Pace) -> Link {
        let [valid, ready, data] =
            ["valid", "ready", "data"].map(|signal| dut.pin(&format!("{name}_{signal}")));
        let (ways, width) = (dut.width(valid) as usize, dut.width(data) / dut.width(valid));
        Link { name: name.into(), valid, ready, data, ways, width, rng: pace.rng(name), last_transfer: 0 }
    }
}

/// Feeds the ports `<name>_valid_i`, `<name>_ready_o` and `<name>_data_i`, with garbage while idle.
pub struct Source {
    link: Link,
    stall: f64,
    queues: Vec<VecDeque<Bits>>,
    /// The ways that make an offer, a bit each.
    pub offering: u64,
    pub sent: Vec<Transfer>,
}

impl Source {
    pub fn new(dut: &Sim, name: &str, pace: Pace) -> Source {
        let link = Link::new(dut, name, pace);
        let queues = vec![VecDeque::new(); link.ways];
        Source { link, stall: pace.source_stall, queues, offering: 0, sent: Vec::new() }
    }

    pub fn push(&mut self, way: usize, value: impl Into<Bits>) {
        self.queues[way].push_back(value.into());
    }

    /// What is offered and not yet taken.
    pub fn offers(&self) -> impl Iterator<Item = &Bits> {
        let offered = self.queues.iter().enumerate().filter(|(way, _)| self.offering >> way & 1 == 1);
        offered.filter_map(|(_, queue)| queue.front())
    }

    pub fn is_empty(&self) -> bool {
        self.queues.iter().all(VecDeque::is_empty)
    }
}

impl Agent for Source {
    fn drive(&mut self, dut: &mut Sim) {
        let link = &mut self.link;
        let mut data = Bits::random(&mut link.rng, dut.width(link.data));
        for (way, queue) in self.queues.iter().enumerate() {
            if let Some(value) = queue.front()
                && (self.offering >> way & 1 == 1 || !link.rng.random_bool(self.stall))
            {
                self.offering |= 1 << way;
                data.splice(way as u32 * link.width, link.width, value);
            }
        }
        dut.set(link.valid, self.offering);
        dut.set_bytes(link.data, &data.0);
    }

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        let (taken, cycle) = (self.offering & dut.get(self.link.ready), dut.cycle());
        for way in (0..self.link.ways).filter(|way| taken >> way & 1 == 1) {
            self.sent.extend(self.queues[way].pop_front().map(|data| Transfer { cycle, way, data }));
            self.link.last_transfer = cycle;
        }
        self.offering &= !taken;
        Ok(())
    }

    fn last_progress(&self) -> u64 {
        self.link.last_transfer
    }
}

/// Drains the ports `<name>_valid_o`, `<name>_ready_i` and `<name>_data_o`, and checks that an offer stands.
pub struct Sink {
    link: Link,
    pace: Pace,
    refused: Vec<Option<Bits>>,
    pub received: Vec<Transfer>,
}

impl Sink {
    pub fn new(dut: &Sim, name: &str, pace: Pace) -> Sink {
        let link = Link::new(dut, name, pace);
        Sink { refused: vec![None; link.ways], link, pace, received: Vec::new() }
    }
}

impl Agent for Sink {
    fn drive(&mut self, dut: &mut Sim) {
        let stall = if dut.cycle() < self.pace.hold { 1.0 } else { self.pace.sink_stall };
        let ready = (0..self.link.ways).map(|way| u64::from(!self.link.rng.random_bool(stall)) << way);
        dut.set(self.link.ready, ready.sum());
    }

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        let link = &mut self.link;
        let (valid, ready, cycle) = (dut.get(link.valid), dut.get(link.ready), dut.cycle());
        let data = Bits::of(dut, link.data);
        for (way, refused) in self.refused.iter_mut().enumerate() {
            let offer = (valid >> way & 1 == 1).then(|| data.slice(way as u32 * link.width, link.width));
            let stands = refused.take().is_none_or(|refused| Some(refused) == offer);
            ensure!(stands, "`{}` withdrew an offer in cycle {cycle}", link.name);
            if ready >> way & 1 == 0 {
                *refused = offer;
            } else if let Some(data) = offer {
                self.received.push(Transfer { cycle, way, data });
                link.last_transfer = cycle;
            }
        }
        Ok(())
    }

    fn last_progress(&self) -> u64 {
        self.link.last_transfer
    }
}
