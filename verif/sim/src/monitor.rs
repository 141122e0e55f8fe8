//! Watches the trace ports: compares every result with the golden model, and counts where cycles go.
//! It drives nothing.

use std::collections::VecDeque;

use pecring_compiler::Program;
use pecring_golden::Trace;
use pecring_model::{Sample, TensorId};
use pecring_spec::isa::{Body, Compute};
use pecring_spec::record::Choice;
use pecring_spec::trace::{Activity, CoreTrace};

use crate::footprint::Footprint;
use crate::{Cycle, Fault, Mismatch};

/// Cycles of a core's multipliers, indexed by [`Activity`].
pub type Activities = [u64; Activity::ALL.len()];

#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// From the start command to the interrupt.
    pub cycles: u64,
    pub layers: Vec<LayerCounts>,
    pub cores: Vec<Activities>,
    /// From the hardware's counters: bytes on the ring, once a hop, and whole words of the shared memory.
    pub ring_bytes: u64,
    pub shared_read_bytes: u64,
    pub shared_write_bytes: u64,
    /// Different bytes written in the local memories, the shared memory and the scratch buffer.
    pub touched_bytes: u64,
    /// Values compared with the golden model as the cores stored them.
    pub compared_values: u64,
    /// The cycle in which each of [`Program::tracked`] retired.
    pub retired_at: Vec<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct LayerCounts {
    /// Those in which the oldest unfinished instruction is this layer's.
    pub cycles: u64,
    /// What all cores did in those cycles.
    pub activities: Activities,
    /// Products that had a real activation and a lane in use.
    pub products: u64,
}

/// A core's progress through its `Compute`s.
#[derive(Default)]
struct Engine<'a> {
    /// Each with its index in [`Program::tracked`]. The first is in progress.
    waiting: VecDeque<(usize, &'a Compute)>,
    results: usize,
    /// The same for the multipliers, which are ahead of the results, and the sums that they have ended.
    multiplying: VecDeque<(usize, &'a Compute)>,
    sums: u32,
}

pub(crate) struct Monitor<'a> {
    pub counts: Counts,
    program: &'a Program,
    golden: &'a Trace,
    engines: Vec<Engine<'a>>,
    footprint: Footprint,
    word_bytes: usize,
}

impl<'a> Monitor<'a> {
    pub fn new(program: &'a Program, golden: &'a Trace) -> Self {
        let config = &program.description.config;
        let mut engines: Vec<_> = (0..config.cores).map(|_| Engine::default()).collect();
        for (index, tracked) in program.tracked.iter().enumerate() {
            if let Body::Compute(compute) = &tracked.body {
                engines[compute.core as usize].waiting.push_back((index, compute));
            }
        }
        engines.iter_mut().for_each(|engine| engine.multiplying = engine.waiting.clone());
        let counts = Counts {
            layers: vec![LayerCounts::default(); program.description.layers.len()],
            cores: vec![Activities::default(); engines.len()],
            ..Counts::default()
        };
        Self {
            counts,
            program,
            golden,
            engines,
            footprint: Footprint::new(program),
            word_bytes: config.word_bytes() as usize,
        }
    }

    /// Checks and counts one cycle, and says whether anything moved in it.
    pub fn observe(&mut self, cycle: &Cycle) -> Result<bool, Fault> {
        let (tracked, hub) = (&self.program.tracked, &cycle.hub);
        let layer =
            tracked.get(self.counts.retired_at.len()).or(tracked.last()).map_or(0, |oldest| oldest.layer);
        self.counts.cycles += 1;
        self.counts.layers[layer].cycles += 1;
        let mut moved = hub.retired || hub.write.valid || hub.sent_bytes > 0;
        for (core, trace) in cycle.cores.iter().enumerate().take(self.engines.len()) {
            self.counts.cores[core][trace.activity as usize] += 1;
            self.counts.layers[layer].activities[trace.activity as usize] += 1;
            if trace.activity == Activity::Busy {
                self.multiply(core, trace)?;
            }
            if trace.result {
                self.result(core, trace, &cycle.data[core * self.word_bytes..])?;
            }
            if trace.write.valid {
                self.footprint.record(core, &trace.write).map_err(|problem| self.fault(&problem))?;
            }
            moved |= trace.result || trace.sent || trace.write.valid || trace.activity == Activity::Busy;
        }
        if hub.write.valid {
            self.footprint.record(0, &hub.write).map_err(|problem| self.fault(&problem))?;
        }
        if hub.retired {
            if self.counts.retired_at.len() == tracked.len() {
                return Err(self.fault("more instructions retired than the program has"));
            }
            self.counts.retired_at.push(self.counts.cycles);
        }
        Ok(moved)
    }

    fn multiply(&mut self, core: usize, trace: &CoreTrace) -> Result<(), Fault> {
        let engine = &mut self.engines[core];
        let Some(&(index, compute)) = engine.multiplying.front() else {
            return Err(self.fault(&format!("core {core} multiplied after its last instruction")));
        };
        let positions = compute.rows * compute.columns;
        let is_last_block = engine.sums / positions + 1 == compute.blocks;
        let lanes = if is_last_block { compute.last_lanes } else { self.program.description.config.lanes };
        self.counts.layers[self.program.tracked[index].layer].products += u64::from(trace.operands * lanes);
        engine.sums += u32::from(trace.summed);
        if engine.sums == positions * compute.blocks {
            engine.multiplying.pop_front();
            engine.sums = 0;
        }
        Ok(())
    }

    fn result(&mut self, core: usize, trace: &CoreTrace, data: &[u8]) -> Result<(), Fault> {
        let number = self.engines[core].results;
        let Some(&(index, _)) = self.engines[core].waiting.front() else {
            return Err(self.fault(&format!("core {core} stored a result after its last instruction")));
        };
        let tracked = &self.program.tracked[index];
        let place = || {
            format!("in result {number} of instruction {index} on core {core}, cycle {}", self.counts.cycles)
        };
        if let Some(results) = tracked.results {
            let values = results.values(number);
            if trace.bytes as usize != values.len() || trace.last != (number + 1 == results.count()) {
                let (found, wanted) =
                    ((trace.bytes, trace.last), (values.len(), number + 1 == results.count()));
                return Err(self.fault(&format!(
                    "the size and last flag are {found:?} in place of {wanted:?} {}",
                    place()
                )));
            }
            let found = data[..values.len()].iter().map(|byte| *byte as i8);
            self.compare(tracked.layer, results.tensor, values.start, found, place)?;
            self.counts.compared_values += values.len() as u64;
        }
        let engine = &mut self.engines[core];
        engine.results += 1;
        if trace.last {
            engine.waiting.pop_front();
            engine.results = 0;
        }
        Ok(())
    }

    fn compare(
        &self,
        layer: usize,
        tensor: TensorId,
        start: usize,
        found: impl Iterator<Item = i8>,
        place: impl Fn() -> String,
    ) -> Result<(), Fault> {
        let mut pairs = (start..).zip(found.zip(&self.golden[tensor][start..]));
        let Some((offset, (found, &expected))) = pairs.find(|(_, (found, expected))| found != *expected)
        else {
            return Ok(());
        };
        let name = self.program.description.layers[layer].name.clone();
        let coordinates = self.program.graph[tensor]
            .shape
            .coordinates(offset / self.program.graph[tensor].data_type.bytes());
        Err(Box::new(Mismatch { layer, name, coordinates, found, expected, place: place() }).into())
    }

    /// The oldest unfinished instruction, in words.
    pub fn place(&self) -> String {
        let index = self.counts.retired_at.len();
        match self.program.tracked.get(index) {
            Some(oldest) => {
                let name = &self.program.description.layers[oldest.layer].name;
                format!(
                    "instruction {index}, a {:?} of layer {} ({name:?})",
                    oldest.body.opcode(),
                    oldest.layer
                )
            }
            None => "the end of the program".into(),
        }
    }

    fn fault(&self, problem: &str) -> Fault {
        Fault::Trace(format!("{problem}, at {}", self.place()))
    }

    /// Checks the frames that the job has added to its state, given the scratch buffer from its moved base.
    pub fn check_frames(&self, scratch: &[u8]) -> Result<(), Fault> {
        let (graph, Some(layout)) = (&self.program.graph, &self.program.description.state) else {
            return Ok(());
        };
        for (state, tensor) in graph.states.iter().zip(&layout.tensors) {
            let layer = graph.producer(state.frame).expect("a node makes each frame");
            for offset in layout.frame_offsets(tensor) {
                let found = scratch[offset..].iter().map(|byte| *byte as i8);
                self.compare(layer, state.frame, 0, found, || "in the state".into())?;
            }
        }
        Ok(())
    }

    /// Checks that the whole program ran, and that the output buffer is right.
    pub fn finish(mut self, outputs: &Sample, scratch_bytes: u64) -> Result<Counts, Fault> {
        if self.counts.retired_at.len() < self.program.tracked.len()
            || self.engines.iter().any(|engine| !engine.waiting.is_empty())
        {
            return Err(self.fault("the job ended before all its instructions had finished"));
        }
        let graph = &self.program.graph;
        for (&tensor, values) in graph.outputs.iter().zip(outputs) {
            let layer = graph.producer(tensor).expect("a node makes each output");
            self.compare(layer, tensor, 0, values.iter().copied(), || "in the output buffer".into())?;
        }
        let mut splits = vec![1; self.counts.layers.len()];
        self.program
            .tracked
            .iter()
            .for_each(|each| splits[each.layer] = each.byte_products.max(splits[each.layer]));
        self.counts
            .layers
            .iter_mut()
            .zip(splits)
            .for_each(|(layer, split)| layer.products /= u64::from(split));
        self.counts.touched_bytes = self.footprint.bytes() + scratch_bytes;
        let (touched, peak) = (self.counts.touched_bytes, self.program.description.peak_activation_bytes);
        if touched > peak {
            return Err(Fault::Trace(format!(
                "the job wrote {touched} bytes of activations, but claims {peak}"
            )));
        }
        Ok(self.counts)
    }
}
