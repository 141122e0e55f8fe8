//! Runs a small network as a command line would say, and watches the trace for what no report gives.

use std::collections::HashMap;

use anyhow::Result;
use clap::Parser;
use pecring_compiler::{PlanOptions, Program};
use pecring_golden::{Builder, Filter};
use pecring_model::{Arithmetic, Graph, Sample};
use pecring_sim::axi::Timing;
use pecring_sim::{Job, Outcome, Simulator};
use pecring_spec::trace::Activity;
use pecring_spec::{Config, Hardware};
use rand::prelude::*;

pub struct Network {
    pub name: String,
    graph: Graph,
    sample: Sample,
}

impl Network {
    /// Convolutions with a ReLU each, on uniform noise.
    pub fn chain(input @ [rows, columns, depth]: [usize; 3], kernel: usize, channels: &[usize]) -> Self {
        let mut net = Builder::new(Arithmetic::Tflite, 1);
        let (first, filter) = (net.input(input.into()), Filter::same(kernel, 1).with_relu());
        let output = channels.iter().fold(first, |x, &channels| net.conv(x, channels, filter));
        let noise = StdRng::seed_from_u64(1).random_iter().take(rows * columns * depth).collect();
        let channels: String = channels.iter().map(|channels| format!(" → {channels}")).collect();
        let name = match rows * columns {
            1 => format!("fully connected, {depth}{channels}"),
            _ => format!("{kernel}×{kernel} on {rows}×{columns}, {depth}{channels}"),
        };
        Self { name, graph: net.finish(&[output]), sample: vec![noise] }
    }
}

pub struct Run {
    pub program: Program,
    pub outcome: Outcome,
    /// The cycles before it.
    pub first_product: u64,
}

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    plan: PlanOptions,
}

#[derive(Default)]
pub struct Bench {
    simulators: HashMap<Config, Simulator>,
}

impl Bench {
    /// `flags` are those of `pecring run`. Every layer is compared with the golden model.
    pub fn run(&mut self, network: &Network, preset: &str, flags: &str) -> Result<Run> {
        let Flags { hardware, plan } =
            Flags::try_parse_from(["--preset", preset].into_iter().chain(flags.split_whitespace()))?;
        let config = hardware.resolve()?;
        let program = pecring_compiler::compile(&network.graph, &config, &plan)?;
        let golden = pecring_golden::run(&program.graph, &network.sample);
        if !self.simulators.contains_key(&config) {
            self.simulators.insert(config.clone(), Simulator::fast(&config)?);
        }
        let mut chip = self.simulators[&config].chip(Timing::Fixed, 1, None)?;
        let mut job = Job::load(&mut chip, &program, &golden)?;
        job.start()?;
        let (mut first_product, mut has_begun) = (0, false);
        let outcome = job.finish(|cycle| {
            has_begun |= cycle.cores.iter().any(|core| core.activity == Activity::Busy && core.operands > 0);
            first_product += u64::from(!has_begun);
        })?;
        Ok(Run { program, outcome, first_product })
    }
}
