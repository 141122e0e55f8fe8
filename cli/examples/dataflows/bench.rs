//! Runs a network as a command line would say, and formats what comes of it.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result};
use clap::Parser;
use pecring_compiler::{PlanOptions, Program};
use pecring_golden::{Builder, Filter};
use pecring_model::{Arithmetic, Graph, Model, Sample};
use pecring_sim::axi::Timing;
use pecring_sim::{Job, Simulator};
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

    /// An outside model, with its first sample.
    pub fn case(name: &str) -> Result<Self> {
        let case = pecring_golden::cases::find()?.into_iter().find(|case| case.name == name);
        let case = case.with_context(|| format!("no folder of PECRING_CASES has {name}"))?;
        let model = Model::load(&case.model, &Default::default())?;
        let sample = model.read_inputs(&case.files("inputs"))?.samples.swap_remove(0);
        Ok(Self { name: name.into(), graph: model.graph, sample })
    }
}

/// A count, which prints with a dagger if it comes from the cost model.
#[derive(Clone, Copy)]
pub struct Figure {
    pub value: u64,
    pub is_estimate: bool,
}

impl From<u64> for Figure {
    fn from(value: u64) -> Self {
        Self { value, is_estimate: false }
    }
}

impl Figure {
    pub fn over(self, other: Self) -> f64 {
        self.value as f64 / other.value as f64
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = self.value.to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        write!(f, "{}{}", groups.join(","), if self.is_estimate { "†" } else { "" })
    }
}

/// What only the RTL shows.
#[derive(Clone, Copy)]
pub struct Counted {
    pub first_product: u64,
    pub ring_bytes: u64,
    pub read_bytes: u64,
}

pub struct Run {
    pub program: Program,
    pub cycles: Figure,
    pub counted: Option<Counted>,
}

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    plan: PlanOptions,
}

pub struct Bench {
    /// The presets whose RTL is not run.
    estimated: Vec<String>,
    simulators: HashMap<Config, Simulator>,
}

impl Bench {
    pub fn new(estimated: Vec<String>) -> Self {
        Self { estimated, simulators: HashMap::new() }
    }

    /// `flags` are those of `pecring run`. On the RTL, every layer is compared with the golden model.
    pub fn run(&mut self, network: &Network, preset: &str, flags: &str) -> Result<Run> {
        let Flags { hardware, plan } =
            Flags::try_parse_from(["--preset", preset].into_iter().chain(flags.split_whitespace()))?;
        let config = hardware.resolve()?;
        let program = pecring_compiler::compile(&network.graph, &config, &plan)?;
        let golden = pecring_golden::run(&program.graph, &network.sample);
        if self.estimated.iter().any(|name| name == preset) {
            let cycles = Figure { value: program.estimate(Some(&golden.tensors)).cycles, is_estimate: true };
            return Ok(Run { program, cycles, counted: None });
        }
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
        let counted = Counted {
            first_product,
            ring_bytes: outcome.counts.ring_bytes,
            read_bytes: outcome.traffic.read_bytes,
        };
        Ok(Run { program, cycles: outcome.counts.cycles.into(), counted: Some(counted) })
    }
}

/// A Markdown table whose first `texts` columns are text, and the others figures.
pub fn table(header: &[&str], texts: usize, rows: &[Vec<String>]) -> String {
    let rule = [" --- |".repeat(texts), " ---: |".repeat(header.len() - texts)].concat();
    let rows: String = rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("| {} |\n|{rule}\n{rows}", header.join(" | "))
}
