//! What the top's ports carried in each cycle of a job, for playing it again on other models of the design.

use pecring_compiler::Program;
use pecring_golden::Trace;
use pecring_verilator::{Pin, Sim};

use crate::axi::Timing;
use crate::{Fault, Job, Outcome, Simulator};

/// Cycles after the host's last access in which the design settles, and then those that are kept as idle.
const SETTLING_CYCLES: usize = 32;
const IDLE_CYCLES: usize = 100;
const CHANNELS: [&str; 5] = ["aw", "ar", "w", "r", "b"];

pub struct RecordedPort {
    pub name: String,
    pub is_input: bool,
    pin: Pin,
    /// Its place in a cycle's bytes.
    place: std::ops::Range<usize>,
    /// For an AXI payload, the port that says when it is valid.
    valid: Option<usize>,
    /// For write data, the port that says which bytes count.
    strobes: Option<usize>,
}

/// It starts just after reset, and leaves out the clock, the reset and the trace.
pub struct Recording {
    pub ports: Vec<RecordedPort>,
    bytes: Vec<u8>,
    cycle_bytes: usize,
    /// From the start command to the interrupt.
    pub job: std::ops::Range<usize>,
    /// The last cycles, in which nothing is asked of the design.
    pub idle: std::ops::Range<usize>,
}

impl Recording {
    fn new(sim: &Sim, mut all: Vec<(String, u32, bool)>) -> Self {
        all.retain(|(name, ..)| !["clk_i", "rst_ni"].contains(&name.as_str()) && !name.starts_with("trace_"));
        let find = |start: String| all.iter().position(|(name, ..)| name.starts_with(&start));
        let valid = |name: &str| {
            let (bus, signal) = name.strip_suffix("_i").or(name.strip_suffix("_o"))?.rsplit_once('_')?;
            let channel = CHANNELS.into_iter().find(|channel| signal.starts_with(channel))?;
            let is_payload = !signal.ends_with("valid") && !signal.ends_with("ready");
            find(format!("{bus}_{channel}valid")).filter(|_| is_payload)
        };
        let mut cycle_bytes = 0;
        let port = |(name, width, is_input): &(String, u32, bool)| {
            let place = cycle_bytes..cycle_bytes + width.div_ceil(8) as usize;
            cycle_bytes = place.end;
            let strobes = name.strip_suffix("wdata_o").and_then(|bus| find(format!("{bus}wstrb")));
            RecordedPort {
                name: name.clone(),
                is_input: *is_input,
                pin: sim.pin(name),
                place,
                valid: valid(name),
                strobes,
            }
        };
        let ports = all.iter().map(port).collect();
        Self { ports, bytes: Vec::new(), cycle_bytes, job: 0..0, idle: 0..0 }
    }

    pub(crate) fn take(&mut self, sim: &mut Sim) {
        self.ports.iter().for_each(|port| self.bytes.extend(sim.bytes(port.pin)));
    }

    fn cycles(&self) -> usize {
        self.bytes.len() / self.cycle_bytes
    }

    fn bytes(&self, cycle: usize, port: &RecordedPort) -> &[u8] {
        &self.bytes[cycle * self.cycle_bytes..][port.place.clone()]
    }

    /// What a port carried, unless it is the payload of an idle channel.
    pub fn value(&self, cycle: usize, port: &RecordedPort) -> Option<&[u8]> {
        port.valid
            .is_none_or(|valid| self.bytes(cycle, &self.ports[valid]) != [0])
            .then(|| self.bytes(cycle, port))
    }

    /// Whether `other` is what the port carried, in every byte that has a meaning.
    pub fn agrees(&self, cycle: usize, port: &RecordedPort, other: &[u8]) -> bool {
        let strobes = port.strobes.map(|strobes| self.bytes(cycle, &self.ports[strobes]));
        let counts = |byte: &usize| strobes.is_none_or(|strobes| strobes[byte / 8] >> (byte % 8) & 1 == 1);
        self.value(cycle, port)
            .is_none_or(|own| (0..own.len()).filter(counts).all(|byte| own[byte] == other[byte]))
    }
}

impl Simulator {
    /// Runs and checks one inference, and then lets the design idle.
    pub fn record(
        &self,
        program: &Program,
        golden: &Trace,
        seed: u64,
    ) -> Result<(Outcome, Recording), Fault> {
        let mut chip = self.chip(Timing::Fixed, seed, None)?;
        chip.recording = Some(Recording::new(&chip.sim, self.model.ports()));
        let mut job = Job::load(&mut chip, program, golden)?;
        job.start()?;
        let start = job.chip.recording.as_ref().map_or(0, Recording::cycles);
        let outcome = job.finish(|_| {})?;
        (0..SETTLING_CYCLES + IDLE_CYCLES).try_for_each(|_| chip.step())?;
        let recording = chip.recording.take().expect("it was set above");
        let (job, end) = (start..start + outcome.counts.cycles as usize, recording.cycles());
        Ok((outcome, Recording { job, idle: end - IDLE_CYCLES..end, ..recording }))
    }
}
