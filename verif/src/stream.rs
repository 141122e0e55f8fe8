//! Drivers and monitors for valid/ready streams.

use std::collections::VecDeque;

use proptest::test_runner::TestCaseError;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{Bits, Pin, Sim};

/// Why a bench failed, in the form from which proptest shrinks.
pub type Failure = TestCaseError;

/// Far longer than any unit's test.
const HANG_CYCLES: u64 = 1_000_000;

/// Something that takes part in every cycle.
pub trait Agent {
    fn drive(&mut self, dut: &mut Sim);
    /// Looks at the ports just before the clock edge.
    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure>;
}

/// Runs one cycle. A failed assertion, a broken handshake or a hang is a failure.
pub fn step(dut: &mut Sim, agents: &mut [&mut dyn Agent]) -> Result<(), Failure> {
    agents.iter_mut().for_each(|agent| agent.drive(dut));
    agents.iter_mut().try_for_each(|agent| agent.sample(dut))?;
    proptest::prop_assert!(dut.cycle() < HANG_CYCLES, "the bench hangs");
    Ok(dut.tick()?)
}

struct Link {
    name: String,
    valid: Pin,
    ready: Pin,
    data: Pin,
    stall: f64,
    rng: SmallRng,
}

impl Link {
    fn new(dut: &Sim, name: &str, seed: u64) -> Link {
        let [valid, ready, data] =
            ["valid", "ready", "data"].map(|signal| dut.pin(&format!("{name}_{signal}")));
        Link { name: name.into(), valid, ready, data, stall: 0.0, rng: SmallRng::seed_from_u64(seed) }
    }

    fn goes(&mut self) -> bool {
        !self.rng.random_bool(self.stall)
    }
}

/// Feeds the ports `<name>_valid_i`, `<name>_ready_o` and `<name>_data_i`, with garbage while idle.
pub struct Source {
    link: Link,
    queue: VecDeque<Bits>,
    offering: bool,
    /// The cycle of each transfer.
    pub sent: Vec<u64>,
}

impl Source {
    pub fn new(dut: &Sim, name: &str, seed: u64) -> Source {
        Source { link: Link::new(dut, name, seed), queue: VecDeque::new(), offering: false, sent: Vec::new() }
    }

    /// Pauses with this probability in each cycle.
    pub fn stalling(mut self, probability: f64) -> Source {
        self.link.stall = probability;
        self
    }

    pub fn push(&mut self, value: impl Into<Bits>) {
        self.queue.push_back(value.into());
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }
}

impl Agent for Source {
    fn drive(&mut self, dut: &mut Sim) {
        self.offering = !self.is_empty() && (self.offering || self.link.goes());
        dut.set(self.link.valid, self.offering.into());
        let garbage = (0..dut.width(self.link.data).div_ceil(8)).map(|_| self.link.rng.random());
        let data = if self.offering { self.queue[0].0.clone() } else { garbage.collect() };
        dut.set_bytes(self.link.data, &data);
    }

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        if self.offering && dut.is_high(self.link.ready) {
            self.queue.pop_front();
            self.offering = false;
            self.sent.push(dut.cycle());
        }
        Ok(())
    }
}

/// Drains the ports `<name>_valid_o`, `<name>_ready_i` and `<name>_data_o`, and checks that an offer stands.
pub struct Sink {
    link: Link,
    refused: Option<Bits>,
    /// The cycle and payload of each transfer.
    pub received: Vec<(u64, Bits)>,
}

impl Sink {
    pub fn new(dut: &Sim, name: &str, seed: u64) -> Sink {
        Sink { link: Link::new(dut, name, seed), refused: None, received: Vec::new() }
    }

    /// Refuses with this probability in each cycle.
    pub fn stalling(mut self, probability: f64) -> Sink {
        self.link.stall = probability;
        self
    }
}

impl Agent for Sink {
    fn drive(&mut self, dut: &mut Sim) {
        dut.set(self.link.ready, self.link.goes().into());
    }

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        let offer = dut.is_high(self.link.valid).then(|| Bits(dut.bytes(self.link.data).into()));
        if self.refused.take().is_some_and(|refused| Some(refused) != offer) {
            return Err(Failure::fail(format!(
                "`{}` withdrew an offer in cycle {}",
                self.link.name,
                dut.cycle()
            )));
        }
        if dut.is_high(self.link.ready) {
            self.received.extend(offer.map(|data| (dut.cycle(), data)));
        } else {
            self.refused = offer;
        }
        Ok(())
    }
}
