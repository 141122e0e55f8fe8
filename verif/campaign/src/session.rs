//! Jobs back to back on one chip, with resets in the middle of some.

use std::path::Path;

use pecring_compiler::{CompileError, PlanOptions, Program};
use pecring_golden::Trace;
use pecring_golden::random::{self, Case, Options};
use pecring_model::{Arithmetic, Graph, Sample};
use pecring_sim::axi::Timing;
use pecring_sim::{Chip, Fault, Job, Outcome, Simulator, Stream};
use pecring_spec::Config;
use pecring_sv::Design;
use pecring_testbench::Level;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{self, RngSeed, TestCaseError, TestRunner};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::Error;
use crate::methods::{Goal, Scenario};
use crate::scramble::scramble;

/// Further networks that may be drawn in search of those that reach a goal.
const SEARCHES: usize = 100;
/// Most jobs of a stream.
const STREAM_JOBS: usize = 6;

/// A compiled network and one sample.
pub struct Network {
    pub program: Program,
    pub golden: Trace,
    /// From the graph as it was given, where the monitor follows the simplified one.
    pub expected: Sample,
    /// For a network with state: consecutive samples, each as `golden` and `expected`.
    stream: Vec<(Trace, Sample)>,
    /// What drew it, if it is random.
    seed: Option<u64>,
}

impl Network {
    pub fn new(
        graph: &Graph,
        inputs: &Sample,
        config: &Config,
        plan: &PlanOptions,
    ) -> Result<Network, CompileError> {
        let program = pecring_compiler::compile(graph, config, plan)?;
        let golden = pecring_golden::run(&program.graph, inputs);
        let expected = pecring_golden::run(graph, inputs).outputs(graph);
        // Enough for the frames to come round in their buffer, unless that is long.
        let jobs = program.description.state.as_ref().map_or(0, |state| STREAM_JOBS.min(state.positions + 2));
        let samples: Vec<_> = (0..jobs as u64).map(|job| random::inputs(graph, job)).collect();
        let mut simplified = pecring_golden::Stream::new(&program.graph);
        let traces = samples.iter().map(|sample| simplified.step(sample));
        let stream = traces.zip(pecring_golden::outputs(graph, &samples)).collect();
        Ok(Network { program, golden, expected, stream, seed: None })
    }

    /// Half of these have garbage in the fields that mean nothing.
    fn drawn(case: Case, seed: u64, config: &Config, plan: &PlanOptions) -> Result<Network, CompileError> {
        let mut network = Network::new(&case.graph, &case.inputs, config, plan)?;
        if seed % 2 == 1 {
            scramble(&mut network.program, &mut SmallRng::seed_from_u64(seed));
        }
        Ok(Network { seed: Some(seed), ..network })
    }

    pub fn run(&self, chip: &mut Chip) -> Result<Outcome, Fault> {
        let outcome = crate::counters::run_counted(chip, &self.program, &self.golden)?;
        let (mut same, mut state) = (outcome.outputs == self.expected, Stream::default());
        for (golden, expected) in &self.stream {
            same &= chip.run_next(&self.program, golden, &mut state)?.outputs == *expected;
        }
        same.then_some(outcome)
            .ok_or_else(|| Fault::Trace("simplifying the graph changed its outputs".into()))
    }

    /// Runs it on Icarus. The inner error is the testbench's complaint.
    pub fn four_state(&self, design: &Design, level: Level) -> Result<Result<(), String>, Error> {
        let inputs = self.program.graph.inputs.iter().map(|&tensor| self.golden[tensor].clone()).collect();
        let data = pecring_testbench::data(&self.program, &inputs, &self.expected);
        match pecring_testbench::four_state(design, &data, level) {
            Err(failure @ pecring_testbench::Error::Failed(_)) => Ok(Err(failure.to_string())),
            result => Ok(result.map(|_| Ok(()))?),
        }
    }

    /// Starts the job and pulls the reset at some point of it.
    fn cut_short(&self, chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
        let mut job = Job::load(chip, &self.program, &self.golden)?;
        job.start()?;
        for _ in 0..rng.random_range(0..=self.program.estimate(None).cycles) {
            if !job.chip.interrupt() {
                job.step()?;
            }
        }
        chip.reset()
    }
}

pub struct Session {
    seed: u64,
    timing: Timing,
    pub networks: Vec<Network>,
    /// Why the compiler refused the others.
    pub refusals: Vec<String>,
    /// How the networks were drawn and planned, if they are random.
    origin: Option<(random::Options, PlanOptions)>,
}

fn runner(seed: u64) -> TestRunner {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(seed), None);
    TestRunner::new(test_runner::Config {
        rng_seed,
        failure_persistence,
        max_shrink_iters: 200,
        ..Default::default()
    })
}

fn draw(options: random::Options, seed: u64) -> impl ValueTree<Value = Case> {
    random::strategy(options).new_tree(&mut runner(seed)).expect("the strategy rejects nothing")
}

impl Session {
    pub fn of(networks: Vec<Network>, seed: u64) -> Session {
        Session { seed, timing: Timing::Random, networks, refusals: Vec::new(), origin: None }
    }

    /// So many networks, and then one for each goal that those do not reach.
    pub fn random(config: &Config, scenario: &Scenario, count: usize, goals: &[Goal], seed: u64) -> Session {
        let mut options = Options { matrix_products: config.matrix_products, ..scenario.networks };
        options.int16 &= config.has_int16();
        options.longest_row *= usize::from(config.row_operators);
        if !config.onnx_rounding {
            options.arithmetics = &[Arithmetic::Tflite, Arithmetic::TfliteUint8];
        }
        let (mut networks, mut refusals, mut rng) = (Vec::new(), Vec::new(), SmallRng::seed_from_u64(seed));
        let mut next = || {
            let seed = rng.random();
            Network::drawn(draw(options, seed).current(), seed, config, &scenario.plan)
        };
        // A small build may refuse some, and others take their place.
        while networks.len() < count && refusals.len() < 2 * count {
            match next() {
                Ok(network) => networks.push(network),
                Err(refusal) => refusals.push(refusal.to_string()),
            }
        }
        let mut open = goals.to_vec();
        open.retain(|(_, reaches)| !networks.iter().any(|network| reaches(&network.program)));
        for _ in 0..SEARCHES {
            let before = open.len();
            if let Some(Ok(network)) = (before > 0).then(&mut next) {
                open.retain(|(_, reaches)| !reaches(&network.program));
                networks.extend((open.len() < before).then_some(network));
            }
        }
        Session {
            seed,
            timing: scenario.timing,
            networks,
            refusals,
            origin: Some((options, scenario.plan.clone())),
        }
    }

    /// Gives the cycles of the whole, or the first job that fails.
    pub fn run(&self, simulator: &Simulator, wave: Option<&Path>) -> Result<u64, (usize, Fault)> {
        let mut chip = simulator.chip(self.timing, self.seed, wave).map_err(|error| (0, error.into()))?;
        let mut rng = SmallRng::seed_from_u64(!self.seed);
        for (index, network) in self.networks.iter().enumerate() {
            if index > 0 && rng.random_bool(0.25) {
                self.networks[index - 1]
                    .cut_short(&mut chip, &mut rng)
                    .map_err(|fault| (index - 1, fault))?;
            }
            network.run(&mut chip).map_err(|fault| (index, fault))?;
        }
        Ok(chip.sim.cycle())
    }

    /// A failure in words, with the smallest network that still fails by itself.
    pub fn explain(&self, simulator: &Simulator, (index, fault): (usize, Fault)) -> String {
        let mut text = format!("job {index}: {fault}");
        let (Some((options, plan)), Some(seed)) = (&self.origin, self.networks[index].seed) else {
            return text;
        };
        let alone = |case: Case| {
            let Ok(network) = Network::drawn(case, seed, &simulator.config, plan) else {
                return Ok(());
            };
            network
                .run(&mut simulator.chip(self.timing, self.seed, None)?)
                .map(drop)
                .map_err(TestCaseError::from)
        };
        text += &match runner(seed).run_one(draw(*options, seed), alone) {
            Err(smallest) => format!("\n{smallest}"),
            Ok(_) => format!("\nIt passes on a fresh chip.\n{}", self.networks[index].program.graph),
        };
        text
    }
}
