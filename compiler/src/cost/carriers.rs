//! The model of what transfers share: the bus, the ring, and the cores' queues of constants.

use std::collections::VecDeque;

use pecring_spec::isa::{BURST_BEATS, Carrier, Space, Transfer};
use pecring_spec::{Config, ExternalMemory};

use super::bus::{Bus, REQUEST_CYCLES, Turn};
use super::{Clock, MOVER_LATENCY, round_trip};

/// A count that rises at known times.
#[derive(Clone, Default)]
pub struct Tally {
    count: u64,
    rises: VecDeque<(u64, u64)>,
}

impl Tally {
    pub fn add(&mut self, amount: u64, time: u64) {
        self.rises.push_back((amount, time));
    }

    /// Takes away what it has risen by up to `now`.
    pub fn take(&mut self, now: u64) -> u64 {
        let risen = self.rises.iter().take_while(|&&(_, time)| time <= now).count();
        self.rises.drain(..risen).map(|(amount, _)| amount).sum()
    }

    pub fn reaches(&mut self, count: u64, clock: &mut Clock) -> bool {
        while let Some(&(amount, _)) =
            self.rises.front().filter(|&&(_, time)| self.count < count && clock.reached(time))
        {
            self.count += amount;
            self.rises.pop_front();
        }
        self.count >= count
    }
}

/// One of a core's queues of constants, in bytes since the start.
#[derive(Clone, Default)]
pub struct RowQueue {
    pub reserved: u64,
    pub written: Tally,
    pub claimed: u64,
    pub freed: Tally,
    /// Writes that take the weight RAMs' port, for as long as the engine has not been charged for them.
    pub uncharged: Tally,
}

/// The spaces of a core's two queues.
pub const QUEUES: [Space; 2] = [Space::Weights, Space::Channels];

/// Pieces of at most `width` bytes, none crossing a multiple of it, in a transfer's rows.
fn pieces(transfer: &Transfer, address: u32, step: u32, width: u32) -> u64 {
    let row = |row: u32| {
        u64::from(((address % width + row * (step % width)) % width + transfer.row_bytes).div_ceil(width))
    };
    let period = transfer.rows.min(width >> (step | width).trailing_zeros());
    (0..period).map(row).sum::<u64>() * u64::from(transfer.rows) / u64::from(period)
}

/// What is left of a transfer, which moves in steps: turns on the bus, or all at once on the chip.
#[derive(Clone, Copy)]
pub struct Load {
    pub steps: u64,
    /// For a queue of constants, the room that they take there.
    bytes: u64,
    weight_writes: u64,
    cycles: u64,
    /// These two are 0 unless an end is in external memory.
    bursts: u64,
    beats: u64,
}

impl Load {
    pub fn new(transfer: &Transfer, config: &Config) -> Self {
        let [from, to] = [config.granule(transfer.from), transfer.dest_granule(config)];
        let read = pieces(transfer, transfer.source, transfer.source_step, from);
        let written = pieces(transfer, transfer.dest, transfer.dest_step, to);
        // A piece ends at every edge on either side, and the edges meet only if the two are aligned alike.
        let width = from.min(to);
        let alike = transfer.source % width == transfer.dest % width
            && (transfer.rows == 1 || transfer.source_step % width == transfer.dest_step % width);
        let cycles = if alike { read.max(written) } else { read + written - u64::from(transfer.rows) };
        let bytes = u64::from(transfer.rows) * u64::from(transfer.row_bytes);
        let is_queued = QUEUES.contains(&transfer.to);
        let rows = if is_queued { u64::from(transfer.buffer_rows(config)) } else { 0 };
        let queued_bytes = if is_queued { rows * u64::from(config.row_bytes(transfer.to)) } else { bytes };
        let turns = |beats: u64| beats.div_ceil(BURST_BEATS.into());
        if matches!(transfer.carrier, Carrier::WeightLoader | Carrier::DataLoader) {
            let bursts = pieces(transfer, transfer.source, transfer.source_step, BURST_BEATS * from);
            let writes =
                if transfer.to == Space::Weights { rows.div_ceil(config.fill_rows().into()) } else { 0 };
            return Self {
                steps: turns(read),
                bytes: queued_bytes,
                weight_writes: writes,
                cycles: cycles.max(REQUEST_CYCLES * bursts).max(writes),
                bursts,
                beats: read,
            };
        }
        let weight_writes = if is_queued { cycles } else { 0 };
        // A copy within a local memory reads a bank only while it does not write it.
        let is_own =
            (transfer.from, transfer.to, transfer.to_core) == (Space::Local, Space::Local, transfer.core);
        let cycles = cycles + u64::from(is_own) * cycles / u64::from(config.local_banks);
        // A mover meets the engines at the banks.
        let rivals = if transfer.from == Space::Shared { config.cores } else { 0 };
        let cycles = cycles + cycles * u64::from(rivals) / u64::from(4 * config.shared_banks);
        if !matches!(transfer.to, Space::Output | Space::Scratch) {
            return Self { steps: 1, bytes: queued_bytes, weight_writes, cycles, bursts: 0, beats: 0 };
        }
        // Rows that follow each other without a gap share their beats and their bursts.
        let whole = Transfer { rows: 1, row_bytes: bytes as u32, ..*transfer };
        let shape = if transfer.dest_step == transfer.row_bytes { &whole } else { transfer };
        let [beats, bursts] = [to, to * config.write_burst_beats()]
            .map(|width| pieces(shape, shape.dest, shape.dest_step, width));
        Self { steps: turns(beats), bytes, weight_writes, cycles, bursts, beats }
    }

    /// An even share of what is left.
    fn next_step(&self) -> Self {
        let share = |all: u64| all / self.steps;
        let bursts = self.bursts.div_ceil(self.steps).max(1);
        Self {
            steps: 1,
            bytes: share(self.bytes),
            weight_writes: share(self.weight_writes),
            cycles: share(self.cycles),
            bursts,
            beats: share(self.beats),
        }
    }

    fn take(&mut self, step: Self) {
        self.steps -= 1;
        self.bytes -= step.bytes;
        self.weight_writes -= step.weight_writes;
        self.cycles -= step.cycles;
        self.bursts = self.bursts.saturating_sub(step.bursts);
        self.beats -= step.beats;
    }

    fn turn(&self, buffer: Space) -> Turn {
        Turn { buffer, bursts: self.bursts, beats: self.beats, cycles: self.cycles }
    }
}

/// When each shared thing is next free.
pub struct Fabric<'a> {
    config: &'a Config,
    pub bus: Bus,
    /// Each core's two queues.
    pub queues: Vec<[RowQueue; 2]>,
    /// Cycles for which each core's mover has had the read port, and the engine has not been charged.
    pub borrowed: Vec<Tally>,
    /// Likewise those for which others have written its local memory.
    pub stolen: Vec<Tally>,
    /// Engines that are reading the shared memory.
    pub shared_readers: u64,
    /// The mover whose transfer has the write port, as its carrier and its core.
    writer: Option<(Carrier, u32)>,
    /// The links of the ring, as [`Config::ring_path`] counts them.
    links: Vec<u64>,
}

impl<'a> Fabric<'a> {
    pub fn new(config: &'a Config, memory: ExternalMemory) -> Self {
        let cores = config.cores as usize;
        Self {
            config,
            bus: Bus::new(config, memory),
            queues: vec![Default::default(); cores],
            borrowed: vec![Tally::default(); cores],
            stolen: vec![Tally::default(); cores],
            shared_readers: 0,
            writer: None,
            links: vec![0; 2 * cores],
        }
    }

    /// A step of a write to external memory, unless another transfer has the port.
    fn store(&mut self, transfer: &Transfer, step: Load, is_last: bool, now: u64) -> Option<(u64, u64)> {
        let mover = (transfer.carrier, transfer.core);
        (*self.writer.get_or_insert(mover) == mover).then_some(())?;
        let sent = self.bus.write(step.turn(transfer.to), now);
        if !is_last {
            return Some((sent, sent));
        }
        self.writer = None;
        // A burst is gathered whole before it is offered.
        let end = sent + step.beats / step.bursts + self.bus.latency(transfer.to) + MOVER_LATENCY - 1;
        let end = end + round_trip(self.config);
        Some((end, end))
    }

    /// Gives when a copy on the chip has landed.
    fn copy(&mut self, transfer: &Transfer, cycles: u64, now: u64) -> u64 {
        let over_ring = transfer.carrier == Carrier::Core && transfer.to == Space::Local;
        let (from, to) = (transfer.core, if over_ring { transfer.to_core } else { transfer.core });
        let mut end = now + cycles;
        for link in self.config.ring_path(from, to).map(|link| link as usize) {
            self.links[link] = self.links[link].max(now) + cycles;
            end = end.max(self.links[link]);
        }
        end + MOVER_LATENCY + u64::from(self.config.ring_latency(from, to))
    }

    /// Starts the next step of a transfer, if any queues that it fills have room. Gives when its unit is
    /// free again, and when the step is done. A mover takes no transfer before the last has landed.
    pub fn carry(&mut self, transfer: &Transfer, left: &mut Load, clock: &mut Clock) -> Option<(u64, u64)> {
        let (config, now, step) = (self.config, clock.now, left.next_step());
        let Load { bytes, cycles, .. } = step;
        let mask = if transfer.carrier == Carrier::Core { 1 << transfer.core } else { transfer.cores };
        let queue = QUEUES.iter().position(|&space| space == transfer.to);
        let cores = (0..config.cores as usize).filter(|core| mask >> core & 1 == 1);
        let filled = cores.filter_map(|core| Some((core, queue?)));
        for (core, index) in filled.clone() {
            let capacity = [config.weight_rows, config.channel_rows][index] * config.row_bytes(transfer.to);
            let queue = &mut self.queues[core][index];
            // Rows of varying length need room for them all at the start.
            let wanted = if transfer.format.coding.varies() { left.bytes } else { bytes };
            queue
                .freed
                .reaches((queue.reserved + wanted).saturating_sub(capacity.into()), clock)
                .then_some(())?;
        }
        let (free, end) = match (transfer.carrier, transfer.to) {
            (Carrier::WeightLoader | Carrier::DataLoader, _) => {
                let decoding = u64::from(transfer.to == Space::Weights) * u64::from(config.decode_cycles());
                // A write to a bank of the shared memory waits for the engines' reads.
                let rivals = if transfer.to == Space::Shared { self.shared_readers } else { 0 };
                let cycles = cycles + cycles * rivals / u64::from(3 * config.shared_banks);
                let turn = Turn { cycles, ..step.turn(transfer.from) };
                (now, self.bus.read(turn, now).1 + REQUEST_CYCLES + decoding)
            }
            (_, Space::Output | Space::Scratch) => self.store(transfer, step, left.steps == 1, now)?,
            _ => {
                let end = self.copy(transfer, cycles, now);
                (end, end)
            }
        };
        if transfer.carrier == Carrier::Core {
            self.borrowed[transfer.core as usize].add(cycles, now + cycles);
        }
        // A write to a local memory takes a bank from whatever reads it.
        if transfer.to == Space::Local {
            let mask = if transfer.carrier == Carrier::Core { 1 << transfer.to_core } else { transfer.cores };
            let is_own = transfer.carrier == Carrier::Core && transfer.core == transfer.to_core;
            for core in (0..config.cores as usize).filter(|core| mask >> core & 1 == 1 && !is_own) {
                self.stolen[core].add(cycles / u64::from(config.local_banks), end);
            }
        }
        for (core, index) in filled {
            self.queues[core][index].reserved += bytes;
            self.queues[core][index].written.add(bytes, end);
            self.queues[core][index].uncharged.add(step.weight_writes, end);
        }
        left.take(step);
        Some((free, end))
    }
}
