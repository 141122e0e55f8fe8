//! The model of what transfers share: the bus, the ring, and the cores' queues of constants.

use std::collections::VecDeque;

use pecring_spec::isa::{BURST_BEATS, Carrier, Space, Transfer};
use pecring_spec::{Config, ExternalMemory};

use super::{Clock, MOVER_LATENCY};

/// The read port takes no burst while more beats than this are due.
const BEATS_AHEAD: u64 = 48;
/// Cycles from one burst's request to the next.
const REQUEST_CYCLES: u64 = 2;
/// What the AXI ports add to the latency of memory.
const PORT_LATENCY: u64 = 4;
const HOP_LATENCY: u64 = 2;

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
    /// What has been written, for as long as the engine has not been charged for it.
    pub uncharged: Tally,
}

/// The spaces of a core's two queues.
pub const QUEUES: [Space; 2] = [Space::Weights, Space::Channels];

/// Pieces of at most `width` bytes, none crossing a multiple of it, in a transfer's rows.
fn pieces(transfer: &Transfer, address: u32, step: u32, width: u32) -> u64 {
    let row =
        |row: u32| u64::from(((address + row * (step % width)) % width + transfer.row_bytes).div_ceil(width));
    let period = transfer.rows.min(width);
    (0..period).map(row).sum::<u64>() * u64::from(transfer.rows) / u64::from(period)
}

/// What is left of a transfer.
#[derive(Clone, Copy)]
pub struct Load {
    pub bursts: u64,
    bytes: u64,
    /// Beats of the bus, if an end is in external memory.
    beats: u64,
    cycles: u64,
}

impl Load {
    pub fn new(transfer: &Transfer, config: &Config) -> Self {
        let [from, to] = [transfer.from, transfer.to].map(|space| config.granule(space));
        let read = pieces(transfer, transfer.source, transfer.source_step, from);
        let written = pieces(transfer, transfer.dest, transfer.dest_step, to);
        // A piece ends at every edge on either side, and the edges meet only if the two are aligned alike.
        let width = from.min(to);
        let alike = transfer.source % width == transfer.dest % width
            && (transfer.rows == 1 || transfer.source_step % width == transfer.dest_step % width);
        let cycles = if alike { read.max(written) } else { read + written - u64::from(transfer.rows) };
        let bytes = u64::from(transfer.rows) * u64::from(transfer.row_bytes);
        if matches!(transfer.carrier, Carrier::Core | Carrier::Controller) {
            // A mover meets the engines at the banks.
            let rivals = if transfer.from == Space::Shared { config.cores } else { 0 };
            let waits = cycles * u64::from(rivals) / u64::from(4 * config.shared_banks);
            return Self { bursts: 1, bytes, beats: written, cycles: cycles + waits };
        }
        Self {
            bursts: read.div_ceil(BURST_BEATS.into()),
            bytes,
            beats: read,
            cycles: cycles.max(REQUEST_CYCLES * u64::from(transfer.rows)),
        }
    }
}

/// When each shared thing is next free.
pub struct Fabric<'a> {
    config: &'a Config,
    memory: ExternalMemory,
    /// Each core's two queues.
    pub queues: Vec<[RowQueue; 2]>,
    /// Cycles for which each core's mover has had the read port, and the engine has not been charged.
    pub borrowed: Vec<Tally>,
    requests: u64,
    reads: u64,
    writes: u64,
    /// The link that leaves each core.
    links: Vec<u64>,
}

impl<'a> Fabric<'a> {
    pub fn new(config: &'a Config, memory: ExternalMemory) -> Self {
        let cores = config.cores as usize;
        Self {
            config,
            memory,
            queues: vec![Default::default(); cores],
            borrowed: vec![Tally::default(); cores],
            requests: 0,
            reads: 0,
            writes: 0,
            links: vec![0; cores],
        }
    }

    pub fn can_read(&self, clock: &mut Clock) -> bool {
        clock.reached(self.requests.max(self.reads.saturating_sub(BEATS_AHEAD)))
    }

    /// The latency of a buffer, and the cycles that it takes over `beats`.
    fn access(&self, buffer: Space, beats: u64) -> (u64, u64) {
        let speed = self.memory.of(buffer);
        let cycles = beats * u64::from(self.config.bus_bytes) / u64::from(speed.bytes_per_cycle);
        (u64::from(speed.latency) + PORT_LATENCY, cycles)
    }

    /// Gives when the burst has arrived, which its destination takes `cycles` over.
    pub fn read(&mut self, buffer: Space, beats: u64, cycles: u64, now: u64) -> u64 {
        let (latency, least) = self.access(buffer, beats);
        let cycles = cycles.max(least);
        self.requests = now + REQUEST_CYCLES;
        let start = self.reads.max(now + latency);
        // Memory moves one beat a cycle, so a write that is under way takes every other one.
        self.reads = start + cycles + cycles.min(self.writes.saturating_sub(start));
        self.reads
    }

    /// Starts the next burst of a transfer, if any queues that it fills have room. Gives when its unit is
    /// free again, and when the burst is done. A mover takes no transfer before the last has landed.
    pub fn carry(&mut self, transfer: &Transfer, left: &mut Load, clock: &mut Clock) -> Option<(u64, u64)> {
        let (config, now) = (self.config, clock.now);
        let [bytes, beats, cycles] = [left.bytes, left.beats, left.cycles].map(|all| all / left.bursts);
        let mask = if transfer.carrier == Carrier::Core { 1 << transfer.core } else { transfer.cores };
        let queue = QUEUES.iter().position(|&space| space == transfer.to);
        let cores = (0..config.cores as usize).filter(|core| mask >> core & 1 == 1);
        let filled = cores.filter_map(|core| Some((core, queue?)));
        for (core, index) in filled.clone() {
            let capacity = [config.weight_rows, config.channel_rows][index] * config.row_bytes(transfer.to);
            let queue = &mut self.queues[core][index];
            queue
                .freed
                .reaches((queue.reserved + bytes).saturating_sub(capacity.into()), clock)
                .then_some(())?;
        }
        let (free, end) = match (transfer.carrier, transfer.to) {
            (Carrier::WeightLoader | Carrier::DataLoader, _) => {
                (now, self.read(transfer.from, beats, cycles, now) + REQUEST_CYCLES)
            }
            (_, Space::Output | Space::Scratch) => {
                let (latency, least) = self.access(transfer.to, beats);
                self.writes = self.writes.max(now) + cycles.max(least);
                // A burst is gathered whole before it is offered.
                let last_burst = pieces(transfer, transfer.dest, transfer.dest_step, config.bus_bytes)
                    .min(BURST_BEATS.into());
                let end = self.writes + last_burst + latency + MOVER_LATENCY - 1;
                (end, end)
            }
            (carrier, to) => {
                let over_ring = carrier == Carrier::Core && to == Space::Local;
                let hops =
                    u32::from(over_ring) * ((transfer.to_core + config.cores - transfer.core) % config.cores);
                let mut end = now + cycles;
                for link in (0..hops).map(|hop| ((transfer.core + hop) % config.cores) as usize) {
                    self.links[link] = self.links[link].max(now) + cycles;
                    end = end.max(self.links[link]);
                }
                let end = end + MOVER_LATENCY + HOP_LATENCY * u64::from(hops);
                (end, end)
            }
        };
        if transfer.carrier == Carrier::Core {
            self.borrowed[transfer.core as usize].add(cycles, now + cycles);
        }
        for (core, index) in filled {
            self.queues[core][index].reserved += bytes;
            self.queues[core][index].written.add(bytes, end);
            self.queues[core][index].uncharged.add(bytes, end);
        }
        *left = Load {
            bursts: left.bursts - 1,
            bytes: left.bytes - bytes,
            beats: left.beats - beats,
            cycles: left.cycles - cycles,
        };
        Some((free, end))
    }
}
