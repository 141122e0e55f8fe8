//! The model of instruction fetch, which shares the bus with the loaders.

use std::collections::VecDeque;

use pecring_spec::Config;
use pecring_spec::isa::{BURST_BEATS, FIRST_BLOCK_BYTES, Opcode, Space};

use super::Clock;
use crate::code::{Code, Work};
use crate::link::Execution;

/// Cycles that the controller takes over each stage that it visits on its way to a part.
const VISIT_CYCLES: u64 = 3;

pub struct Fetch {
    /// Bytes of code up to the end of each execution's instruction.
    pub ends: Vec<u64>,
    /// Where each block of code ends, and the cycles that choosing it takes.
    blocks: VecDeque<(u64, u64)>,
    /// When the first of those has been chosen.
    chosen: u64,
    asked: u64,
    used: u64,
    /// The end of each burst that is not used up, and when it is all there.
    arrivals: VecDeque<(u64, u64)>,
    burst: u64,
    word: u64,
}

impl Fetch {
    pub fn new(code: &Code, executions: &[Execution]) -> Self {
        let config: &Config = &code.config;
        let [begin, layer, compute, transfer, stage] =
            [Opcode::Begin, Opcode::Layer, Opcode::Compute, Opcode::Transfer, Opcode::Stage]
                .map(|opcode| u64::from(opcode.bytes(config)));
        let (mut ends, mut blocks, mut bytes) = (Vec::new(), VecDeque::new(), begin);
        let (mut runs, mut stages) = (code.runs.iter().peekable(), 0);
        let (mut part, mut choosing, mut last_layer) = (None, 0, None);
        for execution in executions {
            if let Some(run) = runs.next_if(|run| run.steps().contains(&execution.step)) {
                (stages, part) = (run.stages.len() as u64, Some((u32::MAX, 0)));
                bytes += stages * (stage + layer);
            }
            if execution.part != part {
                blocks.push_back((bytes, choosing));
                part = execution.part;
                choosing = VISIT_CYCLES * (stages - part.map_or(0, |(stage, _)| stage.into()));
            }
            if let (Work::Compute(computation), None) = (&code.steps[execution.step].work, part) {
                bytes += layer * u64::from(last_layer.replace(computation.layer) != Some(computation.layer));
            }
            bytes +=
                if matches!(code.steps[execution.step].work, Work::Compute(_)) { compute } else { transfer };
            ends.push(bytes);
        }
        blocks.push_back((bytes, choosing));
        let (burst, word) = (u64::from(BURST_BEATS * config.bus_bytes), config.granule(Space::Code).into());
        Self { ends, blocks, chosen: 0, asked: 0, used: 0, arrivals: VecDeque::new(), burst, word }
    }

    /// The bytes of the next burst, if it can be asked for.
    pub fn wanted(&self, clock: &mut Clock) -> Option<u64> {
        let capacity = (2 * u64::from(FIRST_BLOCK_BYTES)).max(4 * self.burst);
        let &(end, _) = self.blocks.front()?;
        // Only the first instruction tells how much follows the first block.
        let unseen = self.used == 0 && self.asked >= FIRST_BLOCK_BYTES.into();
        let room = self.asked - self.used <= capacity - self.burst;
        (!unseen && room && clock.reached(self.chosen)).then(|| self.burst.min(end - self.asked))
    }

    pub fn words(&self, bytes: u64) -> u64 {
        bytes.div_ceil(self.word)
    }

    pub fn record(&mut self, bytes: u64, now: u64, arrival: u64) {
        self.asked += bytes;
        self.arrivals.push_back((self.asked, arrival));
        if self.blocks.front().is_some_and(|&(end, _)| end == self.asked) {
            self.blocks.pop_front();
            self.chosen = now + self.blocks.front().map_or(0, |&(_, choosing)| choosing);
        }
    }

    /// Uses up what has arrived of the first `bytes` of code, and tells whether that is all.
    pub fn take(&mut self, bytes: u64, clock: &mut Clock) -> bool {
        while let Some(&(end, time)) = self.arrivals.front().filter(|_| self.used < bytes) {
            if !clock.reached(time - self.words(end.saturating_sub(bytes))) {
                break;
            }
            self.used = end.min(bytes);
            if self.used == end {
                self.arrivals.pop_front();
            }
        }
        self.used >= bytes
    }
}
