//! The model of the controller and the units' queues.

use std::collections::VecDeque;

use pecring_spec::Config;
use pecring_spec::isa::{Body, Carrier, Compute};

use super::carriers::{Fabric, Load, QUEUES, Tally};
use super::fetch::Fetch;
use super::{Activations, Clock, ENGINE_LATENCY, Estimate, QUEUE_LATENCY, engine, events, round_trip};
use crate::code::{Code, Work};
use crate::energy::Event;
use crate::link::Execution;

/// The units that read external memory, the fetcher aside. They come first.
const LOADERS: usize = 2;
/// From when an instruction leaves a queue until the dispatcher may send another.
const CREDIT_LATENCY: u64 = 1;

#[derive(Clone, Default)]
struct Unit {
    /// Each execution, and when it reaches the unit.
    queue: VecDeque<(usize, u64)>,
    /// The executions that it has been sent, and those that it has ever had room for.
    sent: u64,
    credits: Tally,
    free: u64,
    /// What is left of the first, if it is a transfer that has had its turn.
    load: Option<Load>,
    /// Whether the first has started, if it is a `Compute`.
    running: bool,
    /// Cycles in which that one leaves the read port to the mover.
    spare_reads: u64,
    /// Those in which its multipliers are idle, so that a write of weights costs nothing.
    spare_products: u64,
}

impl Unit {
    fn new(capacity: u32) -> Self {
        let mut unit = Self::default();
        unit.credits.add(capacity.into(), 0);
        unit
    }
}

struct Machine<'a> {
    code: &'a Code,
    executions: &'a [Execution],
    activations: Option<&'a Activations>,
    clock: Clock,
    fetch: Fetch,
    fabric: Fabric<'a>,
    /// The loaders, the controller's mover, and each core's mover and engine.
    units: Vec<Unit>,
    /// The reader that the bus served last; the fetcher follows the loaders.
    last_reader: usize,
    dispatched: usize,
    dispatcher_free: u64,
    /// When each execution ends, once that is known.
    ends: Vec<Option<u64>>,
    /// When each has retired, as far as that is known.
    retirements: Vec<u64>,
    estimate: Estimate,
}

impl Machine<'_> {
    /// Whether all but the last `overlap` executions before this one have retired.
    fn has_turn(&mut self, index: usize, overlap: u32) -> bool {
        let Some(last) = index.checked_sub(overlap as usize + 1) else { return true };
        self.retirements.get(last).is_some_and(|&time| self.clock.reached(time))
    }

    fn finish(&mut self, unit: usize, free: u64, end: u64) {
        let (index, _) = self.units[unit].queue.pop_front().expect("it was running");
        (self.units[unit].free, self.units[unit].load) = (free, None);
        let way = if unit > LOADERS { round_trip(&self.code.config) } else { 0 };
        self.units[unit].credits.add(1, free + CREDIT_LATENCY + way);
        self.end(index, end + way);
    }

    /// Notes when an execution counts as finished, unless it already does.
    fn end(&mut self, index: usize, end: u64) {
        self.ends[index].get_or_insert(end);
        while let Some(&Some(end)) = self.ends.get(self.retirements.len()) {
            self.retirements.push(end.max(self.retirements.last().map_or(0, |last| last + 1)));
        }
    }

    fn dispatch(&mut self) -> Option<()> {
        let index = self.dispatched;
        let work = &self.code.steps[self.executions.get(index)?.step].work;
        let unit = match work {
            Work::Compute(computation) => LOADERS + 2 + 2 * computation.compute.core as usize,
            Work::Transfer(transfer) if transfer.carrier == Carrier::Core => {
                LOADERS + 1 + 2 * transfer.core as usize
            }
            Work::Transfer(transfer) => transfer.carrier as usize,
        };
        let (end, sent) = (self.fetch.ends[index], self.units[unit].sent);
        let ready = self.clock.reached(self.dispatcher_free)
            && self.fetch.take(end, &mut self.clock)
            && self.units[unit].credits.reaches(sent + 1, &mut self.clock)
            && self.has_turn(index, self.code.config.window() - 1);
        ready.then(|| {
            let next = self.fetch.ends.get(index + 1).map_or(0, |next| next - end);
            self.dispatcher_free = self.clock.now + self.fetch.words(next);
            self.units[unit].sent += 1;
            self.units[unit].queue.push_back((index, self.clock.now + QUEUE_LATENCY));
            self.dispatched += 1;
            if matches!(work, Work::Transfer(transfer) if transfer.prefetch) {
                self.end(index, self.clock.now + 1);
            }
        })
    }

    /// Starts an instruction, or ends the one that has had its time.
    fn compute(&mut self, unit: usize, execution: &Execution, compute: &Compute) -> Option<()> {
        let (config, now) = (&self.code.config, self.clock.now);
        let Work::Compute(computation) = &self.code.steps[execution.step].work else { return None };
        let queues = &mut self.fabric.queues[compute.core as usize];
        let rows = [compute.weight_rows, compute.channel_rows];
        let bytes = [0, 1].map(|queue| u64::from(rows[queue] * config.row_bytes(QUEUES[queue])));
        let weight_writes = queues[0].uncharged.take(now);
        let stolen = self.fabric.stolen[compute.core as usize].take(now);
        let borrowed = self.fabric.borrowed[compute.core as usize].take(now)
            + if compute.source_shared { 0 } else { stolen };
        // Writes come in bursts, which the queues cannot wholly hide.
        let hidden = (weight_writes * 2 / 3).min(self.units[unit].spare_products);
        let lost = weight_writes - hidden + borrowed.saturating_sub(self.units[unit].spare_reads);
        if !self.units[unit].running {
            for (queue, bytes) in queues.iter_mut().zip(bytes) {
                queue.written.reaches(queue.claimed + bytes, &mut self.clock).then_some(())?;
            }
            let (task, tile) = (computation.task(), execution.tile(self.code)?);
            let products = self.activations.and_then(|known| known.products(&task, &tile, config));
            let [cycles, reads] = engine::cycles(computation, compute.rows, products.as_deref(), config);
            let period = engine::mean_period(&task, products.as_deref(), config);
            let kernel = &task.kernel;
            let density = self.activations.and_then(|known| known.density(kernel)).unwrap_or(kernel.density);
            let run = events::Run { rows: compute.rows, cycles, reads, period, density };
            self.estimate.events[self.code.steps[execution.step].node] +=
                events::of_compute(computation, &run, config);
            self.fabric.shared_readers += u64::from(compute.source_shared);
            self.units[unit].spare_reads = (cycles - reads) as u64;
            self.units[unit].spare_products = (cycles - period * engine::sums(compute)) as u64;
            (self.units[unit].free, self.units[unit].running) = (now + cycles.round() as u64, true);
        } else if lost > 0 {
            (self.units[unit].free, self.units[unit].spare_products) = (now + lost, 0);
        } else {
            for (queue, bytes) in queues.iter_mut().zip(bytes).filter(|_| compute.release_rows) {
                queue.claimed += bytes;
                queue.freed.add(bytes, now + ENGINE_LATENCY * 2 / 3);
            }
            self.units[unit].running = false;
            self.fabric.shared_readers -= u64::from(compute.source_shared);
            self.finish(
                unit,
                now + engine::GAP_CYCLES,
                now + ENGINE_LATENCY + engine::fill_cycles(computation, config),
            );
        }
        Some(())
    }

    /// Starts a unit's next instruction or burst, if it can.
    fn advance(&mut self, unit: usize) -> Option<()> {
        let &(index, arrival) = self.units[unit].queue.front()?;
        let execution = &self.executions[index];
        self.clock.reached(arrival.max(self.units[unit].free)).then_some(())?;
        // A prefetch has ended as it was dispatched, and waits for nothing.
        (self.ends[index].is_some() || self.has_turn(index, execution.overlap)).then_some(())?;
        match &execution.body(self.code) {
            Body::Compute(compute) => self.compute(unit, execution, compute),
            Body::Transfer(transfer) => {
                let load =
                    self.units[unit].load.get_or_insert_with(|| Load::new(transfer, &self.code.config));
                let (free, end) = self.fabric.carry(transfer, load, &mut self.clock)?;
                if load.steps == 0 {
                    let node = self.code.steps[execution.step].node;
                    self.estimate.events[node] += events::of_transfer(transfer, &self.code.config);
                    self.finish(unit, free, end);
                }
                Some(())
            }
            _ => None,
        }
    }

    /// Gives the bus to the next reader that wants it.
    fn read(&mut self) -> Option<()> {
        self.fabric.bus.can_read(&mut self.clock).then_some(())?;
        let readers = self.last_reader + 1..=self.last_reader + LOADERS + 1;
        self.last_reader = readers.map(|reader| reader % (LOADERS + 1)).find(|&reader| {
            if reader < LOADERS {
                return self.advance(reader).is_some();
            }
            self.fetch.read(&mut self.fabric.bus, &mut self.clock).is_some()
        })?;
        Some(())
    }
}

/// In the order of [`Machine::units`].
fn units(config: &Config) -> Vec<Unit> {
    let carrier = |carrier| config.transfer_queue_depth(carrier);
    // The weight loader and the engines take an instruction out of its queue to run it.
    let hub =
        [carrier(Carrier::WeightLoader) + 1, carrier(Carrier::DataLoader), carrier(Carrier::Controller)];
    let cores = [carrier(Carrier::Core), config.compute_queue_depth() + 1].repeat(config.cores as usize);
    hub.into_iter().chain(cores).map(Unit::new).collect()
}

/// `layers` is the graph's count of nodes.
pub fn estimate(
    code: &Code,
    executions: &[Execution],
    layers: usize,
    activations: Option<&Activations>,
) -> Estimate {
    let mut machine = Machine {
        code,
        executions,
        activations,
        clock: Clock { now: QUEUE_LATENCY, wake: None },
        fetch: Fetch::new(code, executions),
        fabric: Fabric::new(&code.config, code.memory),
        units: units(&code.config),
        last_reader: 0,
        dispatched: 0,
        dispatcher_free: 0,
        ends: vec![None; executions.len()],
        retirements: Vec::with_capacity(executions.len()),
        estimate: Estimate::empty(layers),
    };
    while machine.retirements.len() < executions.len() {
        let mut moved = machine.dispatch().is_some() | machine.read().is_some();
        for unit in LOADERS..machine.units.len() {
            moved |= machine.advance(unit).is_some();
        }
        if !moved {
            machine.clock.now =
                machine.clock.wake.take().expect("a program that keeps the rules cannot deadlock");
        }
    }
    let (mut estimate, mut fetched) = (machine.estimate, 0);
    for ((execution, &time), &end) in executions.iter().zip(&machine.retirements).zip(&machine.fetch.ends) {
        let (node, cycles) = (code.steps[execution.step].node, time - estimate.cycles);
        estimate.layers[node] += cycles;
        estimate.cycles = time;
        let events = &mut estimate.events[node];
        events[Event::CoreCycle] += (cycles * u64::from(code.config.cores)) as f64;
        events[Event::Instruction] += 1.0;
        events[Event::BusByte] += (end - std::mem::replace(&mut fetched, end)) as f64;
    }
    estimate
}
