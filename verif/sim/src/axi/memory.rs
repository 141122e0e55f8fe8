//! An AXI4 subordinate over [`Storage`].
//!
//! It is as unforgiving as the protocol allows: a read takes its data when its address is accepted, and
//! a write takes effect only when its response is offered.

use std::collections::VecDeque;
use std::ops::Range;

use pecring_spec::{ExternalMemory, MemorySpeed};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{Burst, Checker, Manager, ReadBeat, Response, Storage, Subordinate, Violation};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timing {
    /// Exactly the latency and the bandwidth of the memory. Cycles are quoted at this.
    #[default]
    Fixed,
    /// Seeded latency and back-pressure, whose severity changes every few hundred cycles.
    Random,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Every byte of every read burst.
    pub read_bytes: u64,
    /// Bytes written with their strobe set.
    pub write_bytes: u64,
}

/// One of the memories behind the bus.
#[derive(Clone, Copy)]
struct Device {
    speed: MemorySpeed,
    /// When it is next free, in the bytes that it could have moved since cycle 0.
    busy_until: u64,
}

impl Device {
    fn is_free(&self, cycle: u64) -> bool {
        self.busy_until < (cycle + 1) * u64::from(self.speed.bytes_per_cycle)
    }

    fn occupy(&mut self, cycle: u64, bytes: u32) {
        let now = cycle * u64::from(self.speed.bytes_per_cycle);
        self.busy_until = self.busy_until.max(now) + u64::from(bytes);
    }
}

/// Indices of the devices. Only the first is ever written.
const DATA: usize = 0;
const PROGRAM: usize = 1;

struct Read {
    due: u64,
    device: usize,
    beat: ReadBeat,
}

struct Write {
    burst: Burst,
    bytes: Vec<(u64, u8)>,
    beats_taken: u32,
}

pub struct Memory {
    pub storage: Storage,
    pub traffic: Traffic,
    /// Bursts that touch these addresses get this response, and write nothing.
    pub faulty: Option<(Range<u64>, Response)>,
    /// While this is set, nothing is accepted and no new response is offered.
    pub silent: bool,
    /// Beats that have crossed the bus, either way.
    pub beats: u64,
    devices: [Device; 2],
    /// The addresses that the device [`PROGRAM`] holds.
    program: Range<u64>,
    bus_bytes: u32,
    timing: Timing,
    pub(crate) rng: SmallRng,
    checker: Checker,
    cycle: u64,
    /// For AR, AW, W and R: the chance in 16 of a stall.
    stall_odds: [u32; 4],
    read_has_priority: bool,
    driven: Subordinate,
    reads: VecDeque<Read>,
    /// Each with the cycle in which its response is due.
    finished: VecDeque<(u64, Write)>,
    filling: VecDeque<Write>,
}

impl Memory {
    pub fn new(bus_bytes: u32, timing: Timing, seed: u64) -> Self {
        Self {
            storage: Storage::default(),
            traffic: Traffic::default(),
            faulty: None,
            silent: false,
            beats: 0,
            devices: [Device { speed: ExternalMemory::sram(bus_bytes).data, busy_until: 0 }; 2],
            program: 0..0,
            bus_bytes,
            timing,
            rng: SmallRng::seed_from_u64(seed),
            checker: Checker::new(bus_bytes),
            cycle: 0,
            stall_odds: [0; 4],
            read_has_priority: true,
            driven: Subordinate::default(),
            reads: VecDeque::new(),
            finished: VecDeque::new(),
            filling: VecDeque::new(),
        }
    }

    /// Takes the speeds of `memory`, whose program lies at the addresses `program`.
    pub fn set_speeds(&mut self, memory: ExternalMemory, program: Range<u64>) {
        self.devices = [memory.data, memory.program].map(|speed| Device { speed, busy_until: 0 });
        self.program = if memory.is_split() { program } else { 0..0 };
    }

    /// Forgets every open transfer, as a reset of the bus does. The contents stay.
    pub fn reset(&mut self) {
        let fresh = Memory::new(self.bus_bytes, self.timing, self.rng.random());
        let devices = self.devices.map(|device| Device { busy_until: 0, ..device });
        *self = Memory {
            storage: std::mem::take(&mut self.storage),
            devices,
            program: self.program.clone(),
            ..fresh
        };
    }

    pub fn is_idle(&self) -> bool {
        !self.is_reading() && self.driven.b.is_none() && self.finished.is_empty() && self.checker.is_idle()
    }

    /// Whether a read has beats that have not been taken.
    pub fn is_reading(&self) -> bool {
        self.driven.r.is_some() || !self.reads.is_empty()
    }

    /// What to drive in this cycle, given whether AWVALID and WVALID are high.
    pub fn drive(&mut self, aw_valid: bool, w_valid: bool) -> Result<&Subordinate, Violation> {
        if self.silent {
            (self.driven.ar_ready, self.driven.aw_ready, self.driven.w_ready) = (false, false, false);
            return Ok(&self.driven);
        }
        if self.timing == Timing::Random && self.cycle.is_multiple_of(256) {
            self.stall_odds = [(); 4].map(|()| [0, 0, 2, 8, 14][self.rng.random_range(0..5)]);
        }
        let [ar, aw, w, r] = self.stall_odds.map(|odds| odds == 0 || !self.rng.random_ratio(odds, 16));
        let w = w && self.devices[DATA].is_free(self.cycle);
        let has_address = !self.filling.is_empty() || (aw && aw_valid);
        let can_write = w && w_valid && has_address;
        let is_due = |read: &Read| read.due <= self.cycle && self.devices[read.device].is_free(self.cycle);
        let can_read = r && self.driven.r.is_none() && self.reads.front().is_some_and(is_due);
        let reads = can_read && (self.read_has_priority || !can_write);
        if can_read && can_write {
            self.read_has_priority = !reads;
        }
        (self.driven.ar_ready, self.driven.aw_ready, self.driven.w_ready) =
            (ar, aw, if w_valid { can_write && !reads } else { w });
        if reads && let Some(read) = self.reads.pop_front() {
            self.move_beat(read.device);
            self.driven.r = Some(read.beat);
        }
        if self.driven.b.is_none()
            && self.finished.front().is_some_and(|write| write.0 <= self.cycle)
            && let Some((_, write)) = self.finished.pop_front()
        {
            let response = self.response(write.burst.address.into()..write.burst.end());
            if response == Response::Okay {
                write
                    .bytes
                    .into_iter()
                    .try_for_each(|(address, value)| self.storage.write(address, value))?;
            }
            self.driven.b = Some(response);
        }
        Ok(&self.driven)
    }

    /// Takes the clock edge, with the manager's signals as they stood before it.
    pub fn clock(&mut self, manager: &Manager) -> Result<(), Violation> {
        self.checker.observe(manager, &self.driven)?;
        self.driven.r.take_if(|_| manager.r_ready);
        self.driven.b.take_if(|_| manager.b_ready);
        if let Some(burst) = manager.ar.filter(|_| self.driven.ar_ready) {
            self.read(burst)?;
        }
        if let Some(burst) = manager.aw.filter(|_| self.driven.aw_ready) {
            self.filling.push_back(Write { burst, bytes: Vec::new(), beats_taken: 0 });
        }
        if let Some(beat) = manager.w.as_ref().filter(|_| self.driven.w_ready) {
            let mut write = self.filling.pop_front().ok_or(Violation::Unstable("AW"))?;
            for address in write.burst.span(write.beats_taken) {
                let lane = address % u64::from(self.bus_bytes);
                write
                    .bytes
                    .extend((beat.strobes >> lane & 1 != 0).then_some((address, beat.data[lane as usize])));
            }
            write.beats_taken += 1;
            self.move_beat(DATA);
            self.traffic.write_bytes += u64::from(beat.strobes.count_ones());
            if beat.last {
                let due = self.due(DATA);
                self.finished.push_back((due, write));
            } else {
                self.filling.push_front(write);
            }
        }
        self.cycle += 1;
        Ok(())
    }

    fn move_beat(&mut self, device: usize) {
        self.devices[device].occupy(self.cycle, self.bus_bytes);
        self.beats += 1;
    }

    fn read(&mut self, burst: Burst) -> Result<(), Violation> {
        let device = if self.program.contains(&burst.address.into()) { PROGRAM } else { DATA };
        let due = self.due(device);
        for beat in 0..burst.beats {
            let (span, mut data) = (burst.span(beat), [0; _]);
            self.rng.fill(&mut data[..self.bus_bytes as usize]);
            let response = self.response(span.clone());
            if response == Response::Okay {
                self.storage
                    .read(span.clone(), &mut data[(span.start % u64::from(self.bus_bytes)) as usize..])?;
            }
            self.traffic.read_bytes += span.end - span.start;
            let beat = ReadBeat { data, response, last: beat + 1 == burst.beats };
            self.reads.push_back(Read { due, device, beat });
        }
        Ok(())
    }

    fn response(&self, span: Range<u64>) -> Response {
        match &self.faulty {
            Some((faulty, response)) if faulty.start < span.end && span.start < faulty.end => *response,
            _ => Response::Okay,
        }
    }

    fn due(&mut self, device: usize) -> u64 {
        let latency = u64::from(self.devices[device].speed.latency);
        self.cycle
            + match self.timing {
                Timing::Fixed => latency,
                Timing::Random => {
                    let longest = [1, 4, latency, 4 * latency][self.rng.random_range(0..4)];
                    self.rng.random_range(1..=longest)
                }
            }
    }
}
