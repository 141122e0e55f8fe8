//! The cost model: plays a linked program on a model of the units.
//!
//! An instruction waits only for earlier ones, so one pass in program order times them all.

mod bus;
pub mod engine;
mod zeros;

use std::collections::{HashMap, VecDeque};

use pecring_spec::Config;
use pecring_spec::isa::{Body, Carrier, Compute, QUEUE_DEPTH, Space, Transfer, UNIT_BYTES, WINDOW};

pub use zeros::Activations;

use crate::Estimate;
use crate::code::{Code, Work};
use crate::link::Execution;
use bus::Bus;

/// Cycles from a request to external memory until its first beat is on chip.
pub const MEMORY_LATENCY: u64 = 38;
/// Cycles from an engine's last read until it retires.
const ENGINE_LATENCY: u64 = 20;
/// Cycles from a mover's last read until it retires, if it writes on chip.
const MOVER_LATENCY: u64 = 8;
/// Cycles from an instruction's dispatch, or the retiring of what it waits for, until it starts.
const START_CYCLES: u64 = 4;
/// Cycles that an engine loses when it waits for the instruction before.
pub const BARRIER_CYCLES: u64 = ENGINE_LATENCY + START_CYCLES;

/// One of a core's queues of constants.
#[derive(Clone, Default)]
struct RowQueue {
    /// The count of rows sent so far after each transfer, and when it ends. Released ones are dropped.
    arrivals: VecDeque<(u64, u64)>,
    /// Likewise for the rows released, from those that the next transfer may need.
    releases: VecDeque<(u64, u64)>,
    sent: u64,
    released: u64,
}

impl RowQueue {
    /// When the first `count` rows have been released.
    fn freed(&mut self, count: u64) -> u64 {
        while self.releases.front().is_some_and(|&(rows, _)| rows < count) {
            self.releases.pop_front();
        }
        self.releases.front().filter(|_| count > 0).map_or(0, |&(_, time)| time)
    }

    /// When the first `rows` from the head are there.
    fn filled(&self, rows: u32) -> u64 {
        let enough = self.arrivals.iter().find(|&&(sent, _)| sent >= self.released + u64::from(rows));
        enough.filter(|_| rows > 0).map_or(0, |&(_, time)| time)
    }

    fn release(&mut self, rows: u32, time: u64) {
        self.released += u64::from(rows);
        self.releases.push_back((self.released, time));
        self.arrivals.retain(|&(sent, _)| sent > self.released);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Unit {
    Engine(u32),
    Carrier(Carrier, u32),
}

struct Machine<'a> {
    config: &'a Config,
    /// When each unit can take its next instruction, and when its latest ones left its queue.
    units: HashMap<Unit, (u64, VecDeque<u64>)>,
    /// Each core's weight and channel queues.
    queues: Vec<[RowQueue; 2]>,
    reads: Bus,
    writes: Bus,
    /// The link that leaves each core.
    links: Vec<Bus>,
}

fn is_external(space: Space) -> bool {
    matches!(space, Space::Program | Space::Input | Space::Output | Space::Scratch)
}

/// Pieces of at most `width` bytes, none crossing a multiple of it, in a transfer's rows.
fn pieces(transfer: &Transfer, address: u32, step: u32, width: u32) -> u64 {
    let row =
        |row: u32| u64::from(((address + row * (step % width)) % width + transfer.row_bytes).div_ceil(width));
    let period = transfer.rows.min(width);
    (0..period).map(row).sum::<u64>() * u64::from(transfer.rows) / u64::from(period)
}

impl Machine<'_> {
    /// Gives when the engine is free again and when the instruction ends.
    fn compute(&mut self, compute: &Compute, ready: u64, cycles: u64) -> (u64, u64) {
        let queues = &mut self.queues[compute.core as usize];
        let rows = [compute.weight_rows, compute.channel_rows];
        let free = ready.max(queues[0].filled(rows[0])).max(queues[1].filled(rows[1])) + cycles;
        if compute.release_rows {
            queues.iter_mut().zip(rows).for_each(|(queue, rows)| queue.release(rows, free + ENGINE_LATENCY));
        }
        (free + engine::GAP_CYCLES, free + ENGINE_LATENCY)
    }

    /// Likewise for a carrier.
    fn transfer(&mut self, transfer: &Transfer, ready: u64) -> (u64, u64) {
        let config = self.config;
        let read = pieces(transfer, transfer.source, transfer.source_step, config.granule(transfer.from));
        let written = pieces(transfer, transfer.dest, transfer.dest_step, config.granule(transfer.to));
        let queue = [Space::Weights, Space::Channels].iter().position(|&space| space == transfer.to);
        let mask = if transfer.carrier == Carrier::Core { 1 << transfer.core } else { transfer.cores };
        let cores = (0..config.cores as usize).filter(|core| mask >> core & 1 == 1);
        let rows = u64::from(transfer.rows * transfer.row_bytes / config.granule(transfer.to).max(1));

        // Rows that fit at once go first, and the others when the last of them has room.
        let (mut early, mut room) = (0, 0);
        if let Some(queue) = queue {
            let capacity = u64::from([config.weight_rows, config.channel_rows][queue]);
            early = rows;
            for core in cores.clone() {
                let queue = &mut self.queues[core][queue];
                room = room.max(queue.freed((queue.sent + rows).saturating_sub(capacity)));
                early =
                    early.min(capacity.saturating_sub(queue.sent - queue.released.min(queue.sent) + rows));
            }
        }
        let beats = read.max(written);
        let head = if room > ready { beats * early / rows.max(1) } else { 0 };
        let start = ready.max(room);
        let (free, end) = if is_external(transfer.from) {
            let first = if head > 0 { self.reads.book(ready + MEMORY_LATENCY, head) } else { 0 };
            let end = self.reads.book(first.max(start + MEMORY_LATENCY), beats - head);
            (end - MEMORY_LATENCY, end + 2)
        } else if is_external(transfer.to) {
            let end = self.writes.book(start, beats);
            (end + 1, end + MEMORY_LATENCY + MOVER_LATENCY)
        } else {
            let over_ring = transfer.carrier == Carrier::Core && transfer.to == Space::Local;
            let hops =
                if over_ring { (transfer.to_core + config.cores - transfer.core) % config.cores } else { 0 };
            let link = |hop| ((transfer.core + hop) % config.cores) as usize;
            let end =
                (0..hops).map(|hop| self.links[link(hop)].book(start, beats)).fold(start + beats, u64::max);
            (end + 1, end + MOVER_LATENCY + u64::from(hops))
        };
        for (queue, core) in queue.into_iter().flat_map(|queue| cores.clone().map(move |core| (queue, core)))
        {
            let queue = &mut self.queues[core][queue];
            queue.sent += rows;
            queue.arrivals.push_back((queue.sent, end));
        }
        (free, end)
    }
}

/// `layers` is the graph's count of nodes.
pub fn estimate(
    code: &Code,
    executions: &[Execution],
    layers: usize,
    activations: Option<&Activations>,
) -> Estimate {
    let config = &code.config;
    let cores = config.cores as usize;
    let mut machine = Machine {
        config,
        units: HashMap::new(),
        queues: vec![Default::default(); cores],
        reads: Bus::default(),
        writes: Bus::default(),
        links: (0..cores).map(|_| Bus::default()).collect(),
    };
    let lengths = [pecring_spec::isa::Opcode::Compute, pecring_spec::isa::Opcode::Transfer]
        .map(|opcode| opcode.bytes(config));
    let mut estimate = Estimate { cycles: 0, layers: vec![0; layers] };
    let mut retired: Vec<u64> = Vec::with_capacity(executions.len());
    let mut dispatched = MEMORY_LATENCY;
    for (index, execution) in executions.iter().enumerate() {
        let step = &code.steps[execution.step];
        let retired_before =
            |count: u32| index.checked_sub(count as usize + 1).map_or(0, |index| retired[index]);
        let (unit, length) = match execution.body {
            Body::Compute(compute) => (Unit::Engine(compute.core), lengths[0]),
            Body::Transfer(transfer) => (Unit::Carrier(transfer.carrier, transfer.core), lengths[1]),
            _ => unreachable!("only computes and transfers are executions"),
        };
        let (free, queued) = machine.units.entry(unit).or_default();
        let queue_room = if queued.len() == QUEUE_DEPTH as usize { queued.pop_front() } else { None };
        let free = *free;
        let fetch = u64::from(length.div_ceil(config.bus_bytes));
        let slot = retired_before(WINDOW - 1).max(queue_room.unwrap_or(0));
        // Code is fetched well ahead, so it waits for the bus only if nothing else holds it back.
        let fetched = machine.reads.book(dispatched, fetch).min(dispatched + 2 * fetch);
        dispatched = fetched.max(slot).max(dispatched + u64::from(length / UNIT_BYTES));
        let ready = free.max(dispatched.max(retired_before(execution.overlap)) + START_CYCLES);
        let (free, end) = match (&execution.body, &step.work) {
            (Body::Compute(compute), Work::Compute(computation)) => {
                let tile = execution.tile(code).expect("a compute has a tile");
                let products = activations.and_then(|known| known.products(&computation.task, &tile, config));
                let cycles = engine::cycles(computation, compute.rows, products.as_deref(), config);
                machine.compute(compute, ready, cycles.round() as u64)
            }
            (Body::Transfer(transfer), _) => machine.transfer(transfer, ready),
            _ => unreachable!("an execution is of its step's kind"),
        };
        let state = machine.units.entry(unit).or_default();
        state.0 = free;
        state.1.push_back(ready);
        let now = end.max(estimate.cycles + 1);
        estimate.layers[step.node] += now - estimate.cycles;
        estimate.cycles = now;
        retired.push(now);
    }
    estimate
}
