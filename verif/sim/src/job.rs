//! The host's side of one inference: place the buffers, start, wait, and read the result.

use pecring_compiler::Program;
use pecring_golden::Trace;
use pecring_model::Sample;
use pecring_spec::isa::Space;
use pecring_spec::registers::{BUFFERS, Cause, Control, Counter, Name};
use rand::Rng;

use crate::axi::{Access, Timing, Traffic, Violation};
use crate::monitor::Monitor;
use crate::{Chip, Counts, Cycle, Fault, Timeline};

/// A job in which nothing moves for this long has hung.
const STILL_CYCLES: u64 = 20_000;
/// So has one that takes this many times its estimate, even under the heaviest random stalls.
const OVERRUN: u64 = 200;

/// One inference that has been started.
pub struct Job<'a> {
    pub chip: &'a mut Chip,
    program: &'a Program,
    monitor: Monitor<'a>,
    timeline: Timeline,
    /// Of each buffer, in the order of [`BUFFERS`].
    bases: [u32; 4],
    /// How far the scratch buffer's base register is moved on.
    state_offset: usize,
    last_moved: u64,
    cycle_limit: u64,
}

/// What the host keeps between the inferences of a model with state.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    scratch: Vec<u8>,
    jobs: usize,
}

/// What the RTL computed, and what it took.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub outputs: Sample,
    pub counts: Counts,
    pub traffic: Traffic,
    /// Of many samples, only the first keeps its own.
    pub timeline: Timeline,
}

impl<'a> Job<'a> {
    /// Places the buffers and sets the registers. `golden` is the golden model's run of the program's graph.
    pub fn load(chip: &'a mut Chip, program: &'a Program, golden: &'a Trace) -> Result<Job<'a>, Fault> {
        Self::load_next(chip, program, golden, &Stream::default())
    }

    /// Likewise, with the state that the jobs of `stream` have left.
    fn load_next(
        chip: &'a mut Chip,
        program: &'a Program,
        golden: &'a Trace,
        stream: &Stream,
    ) -> Result<Job<'a>, Fault> {
        let description = &program.description;
        let state_offset = description.state.as_ref().map_or(0, |state| state.base_offset(stream.jobs));
        let mut bases = [0; 4];
        for (index, space) in BUFFERS.into_iter().enumerate() {
            let rng = &mut chip.memory.rng;
            let mut garbage = |bytes| (0..bytes).map(|_| rng.random()).collect::<Vec<u8>>();
            let (bytes, access) = match space {
                Space::Program => (program.image.clone(), Access::ReadOnly),
                Space::Input => {
                    let mut bytes = garbage(description.input_bytes);
                    for (port, &tensor) in description.inputs.iter().zip(&program.graph.inputs) {
                        bytes[port.offset as usize..]
                            .iter_mut()
                            .zip(&golden[tensor])
                            .for_each(|(byte, value)| *byte = *value as u8);
                    }
                    (bytes, Access::ReadOnly)
                }
                Space::Output => (garbage(description.output_bytes), Access::ReadWrite),
                _ if stream.jobs > 0 => (stream.scratch.clone(), Access::ReadWrite),
                _ => {
                    let mut bytes = garbage(description.scratch_bytes);
                    description.state.iter().for_each(|state| state.reset(&mut bytes));
                    (bytes, Access::ReadWrite)
                }
            };
            let alignment = if space == Space::Program { chip.config.bus_bytes } else { 1 };
            let offset = if chip.timing == Timing::Random {
                rng.random_range(0..4096 / alignment) * alignment
            } else {
                0
            };
            bases[index] = ((4 * index as u32 + 1) << 28) + offset;
            let moved = if space == Space::Scratch { state_offset as u32 } else { 0 };
            chip.write(Name::Base(space), bases[index] + moved)?;
            chip.write(Name::Size(space), bytes.len() as u32 - moved)?;
            chip.memory.storage.map(bases[index], bytes, access);
            if chip.config.base_high_bits() > 0 {
                let high = chip.memory.rng.random::<u32>() >> (32 - chip.config.base_high_bits());
                chip.write(Name::BaseHigh(space), high)?;
                chip.memory.storage.raise(bases[index], high);
            }
        }
        let image = u64::from(bases[Space::Program as usize]);
        chip.memory.set_speeds(description.memory, image..image + program.image.len() as u64);
        // The hardware gets the first word on a hang, as it knows which unit is blocked.
        chip.write(Name::Watchdog, STILL_CYCLES as u32 / 4)?;
        chip.write(Name::InterruptEnable, 1)?;
        let estimate: u64 = description.layers.iter().map(|layer| layer.estimated_cycles).sum();
        let cycle_limit = OVERRUN * (estimate + program.image.len() as u64 + STILL_CYCLES);
        Ok(Job {
            chip,
            program,
            monitor: Monitor::new(program, golden),
            timeline: Timeline::default(),
            bases,
            state_offset,
            last_moved: 0,
            cycle_limit,
        })
    }

    /// Where a buffer lies in external memory.
    pub fn base(&self, space: Space) -> u32 {
        self.bases[space as usize]
    }

    /// Gives the start command. Cycles are counted from here.
    pub fn start(&mut self) -> Result<(), Fault> {
        self.chip.memory.traffic = Traffic::default();
        self.chip.command(Control { start: true, ..Control::default() })
    }

    /// Runs and checks one cycle.
    pub fn step(&mut self) -> Result<&Cycle, Fault> {
        let (traffic, beats) = (self.chip.memory.traffic, self.chip.memory.beats);
        self.timeline.observe(&self.monitor.counts, traffic);
        self.chip.step()?;
        let moved = self.monitor.observe(&self.chip.seen)? || beats != self.chip.memory.beats;
        let cycle = self.monitor.counts.cycles;
        if moved {
            self.last_moved = cycle;
        }
        if cycle - self.last_moved > STILL_CYCLES || cycle > self.cycle_limit {
            let cores = self.chip.seen.cores.iter().map(|core| core.activity).collect();
            return Err(Fault::Hang { cycle, place: self.monitor.place(), cores });
        }
        Ok(&self.chip.seen)
    }

    /// Waits for the interrupt, showing each cycle to `watch`. Then checks the status and the outputs.
    pub fn finish(mut self, mut watch: impl FnMut(&Cycle)) -> Result<Outcome, Fault> {
        while !self.chip.interrupt() {
            watch(self.step()?);
        }
        let drained = self.chip.memory.is_idle();
        let status = self.chip.status()?;
        if !drained && !status.busy {
            return Err(Violation::Unfinished.into());
        }
        self.chip.command(Control { acknowledge: true, ..Control::default() })?;
        if status.cause != Cause::None {
            return Err(Fault::Stopped { status, place: self.monitor.place() });
        }
        let word = u64::from(self.chip.config.word_bytes());
        let mut counted = |counter| self.chip.read(Name::Count(counter)).map(u64::from);
        let counts = &mut self.monitor.counts;
        counts.ring_bytes = counted(Counter::RingBytes)?;
        counts.shared_read_bytes = word * counted(Counter::SharedReads)?;
        counts.shared_write_bytes = word * counted(Counter::SharedWrites)?;
        let storage = &self.chip.memory.storage;
        let buffer = storage.buffer(self.base(Space::Output));
        let ports = self
            .program
            .description
            .outputs
            .iter()
            .map(|port| &buffer[port.offset as usize..][..port.bytes as usize]);
        let outputs: Sample = ports.map(|bytes| bytes.iter().map(|byte| *byte as i8).collect()).collect();
        self.monitor
            .check_frames(&storage.buffer(self.bases[Space::Scratch as usize])[self.state_offset..])?;
        let counts =
            self.monitor.finish(&outputs, storage.written_bytes(self.bases[Space::Scratch as usize]))?;
        let traffic = self.chip.memory.traffic;
        self.timeline.take(&counts, traffic);
        Ok(Outcome { outputs, counts, traffic, timeline: self.timeline })
    }
}

impl Chip {
    /// Runs one inference from start to end.
    pub fn run(&mut self, program: &Program, golden: &Trace) -> Result<Outcome, Fault> {
        let mut job = Job::load(self, program, golden)?;
        job.start()?;
        job.finish(|_| {})
    }

    /// Runs a stream's next inference. Other jobs may have run since its last.
    pub fn run_next(
        &mut self,
        program: &Program,
        golden: &Trace,
        stream: &mut Stream,
    ) -> Result<Outcome, Fault> {
        let mut job = Job::load_next(self, program, golden, stream)?;
        let scratch = job.base(Space::Scratch);
        job.start()?;
        let outcome = job.finish(|_| {})?;
        *stream = Stream { scratch: self.memory.storage.buffer(scratch).into(), jobs: stream.jobs + 1 };
        Ok(outcome)
    }
}
