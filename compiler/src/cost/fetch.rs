//! The model of instruction fetch, which shares the bus with the loaders.

use std::collections::VecDeque;

use pecring_spec::delivery::PARTS_AHEAD;
use pecring_spec::isa::{FIRST_BLOCK_BYTES, Opcode, Space};

use super::Clock;
use super::bus::{Bus, Turn};
use crate::code::{Code, Shortener, Work};
use crate::link::Execution;

/// Cycles that the sequencer takes over each stage that it visits on its way to a part.
const VISIT_CYCLES: u64 = 3;
/// Those in which it then moves the part's stage on.
const PART_CYCLES: u64 = 24;
/// Those in which it stores a stage.
const STAGE_CYCLES: u64 = 6;

/// Code that is fetched in one go. Places count the bytes of all code that is ever fetched, in order.
#[derive(Clone, Copy, Default)]
struct Block {
    end: u64,
    /// It is chosen once the code up to here has been dispatched,
    after: u64,
    /// and that takes this long.
    choosing: u64,
    /// Whether the choosing starts only then, and not as soon as the block before is under way.
    follows_run: bool,
}

/// A burst of code that is not used up.
struct Arrival {
    place: std::ops::Range<u64>,
    first_beat: u64,
    last_beat: u64,
}

pub struct Fetch {
    /// The place of the end of each execution's instruction.
    pub ends: Vec<u64>,
    blocks: VecDeque<Block>,
    /// When the first of those has been chosen, if that is known.
    chosen: Option<u64>,
    /// When the block before it was first asked for.
    begun: Option<u64>,
    asked: u64,
    used: u64,
    arrivals: VecDeque<Arrival>,
    capacity: u64,
    burst_bytes: u64,
    bus_bytes: u64,
    word_bytes: u64,
}

/// The blocks of a program, and where each execution's instruction ends.
fn lay_out(code: &Code, executions: &[Execution]) -> (VecDeque<Block>, Vec<u64>) {
    let [begin, layer, compute, short, transfer, stage, run, end] = [
        Opcode::Begin,
        Opcode::Layer,
        Opcode::Compute,
        Opcode::ShortCompute,
        Opcode::Transfer,
        Opcode::Stage,
        Opcode::Run,
        Opcode::End,
    ]
    .map(|opcode| u64::from(opcode.bytes(&code.config)));
    let (mut ends, mut blocks) = (Vec::with_capacity(executions.len()), VecDeque::<Block>::new());
    let (mut runs, mut stages) = (code.runs.iter().peekable(), 0);
    let (mut block, mut part, mut current_layer) = (Block { end: begin, ..Block::default() }, None, None);
    let fresh = Shortener::new(&code.config);
    let mut shortener = fresh;
    for execution in executions {
        let starts_run = runs.next_if(|fused| fused.steps().contains(&execution.step));
        if let Some(fused) = starts_run {
            stages = fused.stages.len() as u64;
            block.end = (block.end + stages * stage + run).max(FIRST_BLOCK_BYTES.into());
        }
        if execution.part != part || starts_run.is_some() {
            blocks.push_back(block);
            (part, current_layer, shortener) = (execution.part, None, fresh);
            let visits = stages - part.map_or(0, |(stage, _)| stage.into());
            block.follows_run = starts_run.is_some();
            block.choosing = VISIT_CYCLES * visits + PART_CYCLES;
            if block.follows_run {
                (block.after, block.choosing) = (block.end, block.choosing + STAGE_CYCLES * stages);
            } else {
                block.after = blocks.iter().nth_back(PARTS_AHEAD as usize - 1).map_or(0, |block| block.end);
            }
        }
        block.end += match &code.steps[execution.step].work {
            Work::Compute(computation) => {
                let new_layer = current_layer.replace(&computation.layer) != Some(&computation.layer);
                let own = if shortener.shortens(&computation.compute, new_layer) { short } else { compute };
                own + layer * u64::from(new_layer)
            }
            Work::Transfer(_) => transfer,
        };
        ends.push(block.end);
    }
    blocks.push_back(Block { end: (block.end + end).max(FIRST_BLOCK_BYTES.into()), ..block });
    (blocks, ends)
}

impl Fetch {
    pub fn new(code: &Code, executions: &[Execution]) -> Self {
        let (config, (blocks, ends)) = (&code.config, lay_out(code, executions));
        Self {
            ends,
            blocks,
            chosen: Some(0),
            begun: None,
            asked: 0,
            used: 0,
            arrivals: VecDeque::new(),
            capacity: config.code_buffer_bytes().into(),
            burst_bytes: config.code_burst_bytes().into(),
            bus_bytes: config.bus_bytes.into(),
            word_bytes: config.granule(Space::Code).into(),
        }
    }

    /// Cycles that the controller takes to collect this much code.
    pub fn words(&self, bytes: u64) -> u64 {
        bytes.div_ceil(self.word_bytes)
    }

    /// Asks for the next burst, if there is one and it has room.
    pub fn read(&mut self, bus: &mut Bus, clock: &mut Clock) -> Option<()> {
        let (block, now) = (*self.blocks.front()?, clock.now);
        // Only the first instruction tells how much follows the first block.
        let unseen = self.used == 0 && self.asked >= FIRST_BLOCK_BYTES.into();
        let has_room = self.asked - self.used <= self.capacity - self.burst_bytes;
        (!unseen && has_room && self.used >= block.after).then_some(())?;
        clock.reached(*self.chosen.get_or_insert(now + block.choosing)).then_some(())?;

        let bytes = self.burst_bytes.min(block.end - self.asked);
        let beats = bytes.div_ceil(self.bus_bytes);
        let turn = Turn { buffer: Space::Program, bursts: 1, beats, cycles: self.words(bytes) };
        let (first_beat, last_beat) = bus.read(turn, now);
        self.arrivals.push_back(Arrival { place: self.asked..self.asked + bytes, first_beat, last_beat });
        self.asked += bytes;
        let begun = *self.begun.get_or_insert(now);
        if self.asked == block.end {
            self.blocks.pop_front();
            let next = self.blocks.front().filter(|next| !next.follows_run);
            (self.chosen, self.begun) = (next.map(|next| begun + next.choosing), None);
        }
        Some(())
    }

    /// Uses up what has arrived of the code before `place`, and tells whether that is all.
    pub fn take(&mut self, place: u64, clock: &mut Clock) -> bool {
        while let Some(arrival) = self.arrivals.front().filter(|_| self.used < place) {
            let (burst, cycles) = (&arrival.place, arrival.last_beat - arrival.first_beat);
            let unwanted = cycles * burst.end.saturating_sub(place) / (burst.end - burst.start);
            if !clock.reached(arrival.last_beat - unwanted) {
                break;
            }
            self.used = burst.end.min(place);
            if self.used == burst.end {
                self.arrivals.pop_front();
            }
        }
        self.used >= place
    }
}
