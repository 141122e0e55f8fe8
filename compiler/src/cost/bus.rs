//! The model of the AXI ports and of the external memory behind them.

use std::collections::VecDeque;

use pecring_spec::delivery::OPEN_READS;
use pecring_spec::isa::Space;
use pecring_spec::{Config, ExternalMemory};

use super::Clock;

/// Cycles from one read burst's request to the next.
pub const REQUEST_CYCLES: u64 = 2;
/// What the ports add to the latency of memory.
const PORT_LATENCY: u64 = 4;

/// Bursts that have the bus in one turn: a long one, or several short ones.
#[derive(Clone, Copy)]
pub struct Turn {
    pub buffer: Space,
    pub bursts: u64,
    pub beats: u64,
    /// What their end on the chip takes over them.
    pub cycles: u64,
}

/// A turn of reads whose beats have not all come.
struct OpenRead {
    turn: Turn,
    start: u64,
    end: u64,
    /// Cycles of these in which no write can pass.
    exclusive: u64,
}

pub struct Bus {
    bus_bytes: u64,
    memory: ExternalMemory,
    read_ahead: u64,
    open: VecDeque<OpenRead>,
    /// When the port takes the next request.
    next_request: u64,
    /// When all reads so far are over, and all writes.
    reads_end: u64,
    writes_end: u64,
}

impl Bus {
    pub fn new(config: &Config, memory: ExternalMemory) -> Self {
        Self {
            bus_bytes: config.bus_bytes.into(),
            memory,
            read_ahead: memory.read_ahead(config).into(),
            open: VecDeque::new(),
            next_request: 0,
            reads_end: 0,
            writes_end: 0,
        }
    }

    pub fn latency(&self, buffer: Space) -> u64 {
        u64::from(self.memory.of(buffer).latency) + PORT_LATENCY
    }

    /// Cycles that the buffer's memory takes over the beats.
    fn memory_cycles(&self, turn: Turn) -> u64 {
        turn.beats * self.bus_bytes / u64::from(self.memory.of(turn.buffer).bytes_per_cycle)
    }

    pub fn can_read(&self, clock: &mut Clock) -> bool {
        clock.reached(self.next_request)
    }

    /// When few enough beats and bursts are due for the port to ask for more.
    fn has_room_at(&self) -> u64 {
        let (mut beats, mut bursts) = (self.read_ahead, u64::from(OPEN_READS) - 1);
        for OpenRead { turn, start, end, .. } in self.open.iter().rev() {
            if turn.beats > beats || turn.bursts > bursts {
                let cycles = end - start;
                return end - (cycles * beats / turn.beats).min(cycles * bursts / turn.bursts);
            }
            (beats, bursts) = (beats - turn.beats, bursts - turn.bursts);
        }
        0
    }

    /// Gives when the first beat comes, and when the last has been taken.
    pub fn read(&mut self, turn: Turn, now: u64) -> (u64, u64) {
        while self.open.front().is_some_and(|read| read.end <= now) {
            self.open.pop_front();
        }
        let start = self.reads_end.max(now + self.latency(turn.buffer));
        let is_apart = turn.buffer == Space::Program && self.memory.is_split();
        let exclusive = if is_apart { turn.beats } else { self.memory_cycles(turn) };
        self.reads_end = start + turn.cycles.max(self.memory_cycles(turn));
        // A slow memory gives each beat at the start of the cycles that it takes over it.
        let end = start + turn.cycles.max(self.memory_cycles(Turn { beats: turn.beats - 1, ..turn }) + 1);
        self.open.push_back(OpenRead { turn, start, end, exclusive });
        self.next_request = self.has_room_at().max(now + REQUEST_CYCLES * turn.bursts);
        (start, end)
    }

    /// Gives when the last beat has gone. Writes and reads that meet take turns, which delays both.
    pub fn write(&mut self, turn: Turn, now: u64) -> u64 {
        let (start, own) = (self.writes_end.max(now), self.memory_cycles(turn));
        let alone = own.max(turn.cycles);
        let span = start..start + alone.max(2 * own);
        let met = |read: &OpenRead| {
            let common = read.end.min(span.end).saturating_sub(read.start.max(span.start));
            read.exclusive * common / (read.end - read.start).max(1)
        };
        let lost = (own + self.open.iter().map(met).sum::<u64>().min(own)).saturating_sub(alone);
        self.reads_end += lost;
        self.writes_end = start + alone + lost;
        self.writes_end
    }
}
