//! Steps retire in order, so groups run side by side only if their steps are listed in the order in which
//! they finish. This times each group's steps as if it had the machine to itself, apart from the memory that
//! it shares with the others, and sorts them all. A step always ends after those that it depends on.

use std::collections::HashMap;

use pecring_spec::isa::{Carrier, Space};
use pecring_spec::{Config, ExternalMemory};

use crate::code::{Code, Owner, Work};
use crate::estimate::step_cycles;
use crate::link::{Access, step_accesses};

/// Bytes of external memory that are tracked as one.
const EXTERNAL_GRAIN: u32 = 256;

/// When a few bytes were last read and written.
#[derive(Clone, Copy, Default)]
struct Uses {
    read: u64,
    written: u64,
    writer: Option<Owner>,
}

#[derive(Default)]
struct History(HashMap<(Space, u32), Vec<Uses>>);

impl History {
    fn visit(&mut self, access: &Access, config: &Config, mut visit: impl FnMut(&mut Uses)) {
        let (grain, memories) = match access.space {
            // A core's queues are filled by its own group alone.
            Space::Weights | Space::Channels => return,
            Space::Local | Space::Table => (config.word_bytes(), config.cores),
            Space::Shared => (config.word_bytes(), 1),
            _ => (EXTERNAL_GRAIN, 1),
        };
        let grains = (access.bytes.start / grain) as usize..access.bytes.end.div_ceil(grain) as usize;
        for core in (0..memories).filter(|core| access.cores >> core & 1 == 1) {
            let uses = self.0.entry((access.space, core)).or_default();
            uses.resize(uses.len().max(grains.end), Uses::default());
            uses[grains.clone()].iter_mut().for_each(&mut visit);
        }
    }

    /// When all that the accesses have to wait for is over.
    fn ready(&mut self, accesses: &[Access], config: &Config) -> u64 {
        let mut ready = 0;
        for access in accesses {
            let writer = access.writer.map(|(owner, _)| owner);
            self.visit(access, config, |uses| {
                ready = ready.max(if writer == uses.writer { 0 } else { uses.written });
                ready = ready.max(if writer.is_some() { uses.read } else { 0 });
            });
        }
        ready
    }

    fn record(&mut self, accesses: &[Access], end: u64, config: &Config) {
        for access in accesses {
            self.visit(access, config, |uses| match access.writer {
                Some((owner, _)) => (uses.written, uses.writer) = (uses.written.max(end), Some(owner)),
                None => uses.read = uses.read.max(end),
            });
        }
    }
}

/// One group's progress.
#[derive(Default)]
struct Clock {
    /// When each unit is free: an engine has no carrier.
    units: HashMap<(Option<Carrier>, u32), u64>,
    weights: u64,
    retired: u64,
}

impl Clock {
    /// When a step that may start at `ready` retires.
    fn run(&mut self, work: &Work, ready: u64, config: &Config, memory: &ExternalMemory) -> u64 {
        let (unit, ready) = match work {
            Work::Compute(work) => ((None, work.compute.core), ready.max(self.weights)),
            Work::Transfer(transfer) => ((Some(transfer.carrier), transfer.core), ready),
        };
        let (cycles, latency) = step_cycles(work, config, memory);
        let free = self.units.entry(unit).or_default();
        *free = ready.max(*free) + cycles;
        if matches!(work, Work::Transfer(transfer) if transfer.to == Space::Weights) {
            self.weights = self.weights.max(*free + latency);
        }
        self.retired = self.retired.max(*free + latency);
        self.retired
    }
}

/// Sorts the last steps. `groups` has the group of each. Each group's steps keep their order.
pub fn interleave(code: &mut Code, groups: &[usize]) {
    let first = code.steps.len() - groups.len();
    let accesses: Vec<_> = (first..code.steps.len()).map(|step| step_accesses(code, step)).collect();
    let (config, memory) = (&code.config, &code.memory);
    let (mut history, mut clocks) = (History::default(), HashMap::<usize, Clock>::new());
    let mut timed = Vec::with_capacity(groups.len());
    for (index, (step, &group)) in code.steps.drain(first..).zip(groups).enumerate() {
        let ready = history.ready(&accesses[index], config);
        let end = clocks.entry(group).or_default().run(&step.work, ready, config, memory);
        history.record(&accesses[index], end, config);
        timed.push((end, step));
    }
    timed.sort_by_key(|(end, _)| *end);
    code.steps.extend(timed.into_iter().map(|(_, step)| step));
}
