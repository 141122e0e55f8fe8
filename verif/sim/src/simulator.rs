//! One hardware build's simulator, and runs of many samples on it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pecring_compiler::Program;
use pecring_model::Sample;
use pecring_spec::Config;
use pecring_sv::{Design, Direction};
use pecring_tools::{Progress, map_showing};
use pecring_verilator::{Build, Error, Features, Model};

use crate::axi::Timing;
use crate::{Chip, Outcome, SampleFault, Stream, Timeline};

/// The large modules of which a design has many instances.
const REPEATED: [&str; 3] = ["core", "pec", "dot_product"];
/// Their registers move in most cycles, so an event for each enable would cost more than it saves.
const BUSY: [&str; 13] = [
    "pec_array",
    "pec",
    "lane_multipliers",
    "compactor",
    "operand_queue",
    "period_link",
    "aggregator",
    "reader",
    "tap_walker",
    "position_walker",
    "skid_buffer",
    "shared_memory",
    "local_memory",
];

/// The build of the accelerator, or of any part of it, exactly as it is written.
pub fn build_of(design: &Design, features: Features) -> Build {
    build_sharing(design, features, &REPEATED)
}

fn build_sharing(design: &Design, features: Features, repeated: &[&str]) -> Build {
    let repeated = repeated.iter().filter_map(|name| design.module(name)).map(|(name, module)| {
        let inputs = module.ports().into_iter().filter(|port| port.direction == Direction::Input);
        (name, inputs.map(|port| port.name).filter(|name| !["clk_i", "rst_ni"].contains(name)).collect())
    });
    Build { top: design.top_name(), files: design.files(), features }.sharing(repeated)
}

pub struct Simulator {
    pub config: Config,
    pub model: Model,
}

/// What surrounds the design in a run.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    pub timing: Timing,
    /// Decides the initial state, all garbage and any stalls, together with a sample's number.
    pub seed: u64,
    /// Where to write the last sample's wave, for a simulator with that feature.
    pub wave: Option<PathBuf>,
}

impl Simulator {
    /// Generates the RTL and builds it, unless it is in the cache. It always has the trace, which the monitor reads.
    pub fn new(config: &Config, features: Features) -> Result<Simulator, Error> {
        let design = hdl_gen::design(&config.traced(), hdl_gen::PREFIX);
        let model = build_of(&design, features).load()?;
        Ok(Simulator { config: config.clone(), model })
    }

    /// The same hardware, cycle for cycle, in the form that simulates fastest: it has no assertions,
    /// its PECs multiply with `*`, and idle registers wait for their enables.
    pub fn fast(config: &Config) -> Result<Simulator, Error> {
        let design = hdl_gen::design_with_plain_products(&config.traced());
        let design = design.with_enables_as_events(|module| !BUSY.contains(&module));
        // A plain product is shorter than a call.
        let mut build = build_sharing(&design, Features::default(), &["core", "pec"]);
        build.files.insert(1, ("no_assertions.sv".into(), "`define SYNTHESIS\n".into()));
        Ok(Simulator { config: config.clone(), model: build.load()? })
    }

    /// A chip just out of reset.
    pub fn chip(&self, timing: Timing, seed: u64, wave: Option<&Path>) -> Result<Chip, Error> {
        let mut chip = Chip::new(&self.config, self.model.start(seed, wave)?, timing, seed);
        chip.wait_for_rams()?;
        Ok(chip)
    }

    /// Gives each sample's outcome and the time spent simulating it. Each has a chip of its own, unless the model has state.
    pub fn run(
        &self,
        program: &Program,
        samples: &[Sample],
        conditions: &Conditions,
    ) -> Result<Vec<(Outcome, Duration)>, SampleFault> {
        let progress = Progress::new("Simulating samples");
        if program.description.state.is_some() {
            return self.run_stream(program, samples, conditions, &progress);
        }
        map_showing(&progress, samples, |sample, inputs| {
            let seed = conditions.seed;
            let golden = pecring_golden::run(&program.graph, inputs);
            let started = Instant::now();
            let wave = conditions.wave.as_deref().filter(|_| sample + 1 == samples.len());
            let chip = self.chip(conditions.timing, seed.wrapping_add(sample as u64), wave);
            let outcome = chip.map_err(Into::into).and_then(|mut chip| {
                chip.sim.progress = Some(progress.clone());
                chip.run(program, &golden)
            });
            let mut outcome = outcome.map_err(|fault| SampleFault { sample, seed, fault })?;
            if sample > 0 {
                outcome.timeline = Timeline::default();
            }
            Ok((outcome, started.elapsed()))
        })
    }

    /// Runs the samples in order on one chip. A wave shows them all.
    fn run_stream(
        &self,
        program: &Program,
        samples: &[Sample],
        &Conditions { timing, seed, ref wave }: &Conditions,
        progress: &Progress,
    ) -> Result<Vec<(Outcome, Duration)>, SampleFault> {
        let chip = self.chip(timing, seed, wave.as_deref());
        let mut chip = chip.map_err(|error| SampleFault { sample: 0, seed, fault: error.into() })?;
        chip.sim.progress = Some(progress.clone());
        let (mut golden, mut stream) = (pecring_golden::Stream::new(&program.graph), Stream::default());
        let run = |(sample, inputs): (usize, &Sample)| {
            let (trace, started) = (golden.step(inputs), Instant::now());
            let outcome = chip.run_next(program, &trace, &mut stream);
            let mut outcome = outcome.map_err(|fault| SampleFault { sample, seed, fault })?;
            if sample > 0 {
                outcome.timeline = Timeline::default();
            }
            Ok((outcome, started.elapsed()))
        };
        samples.iter().enumerate().map(run).collect()
    }
}
