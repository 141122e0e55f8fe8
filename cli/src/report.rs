//! The report of a run, as `--report` writes it. Figures for one sample are means over the samples.

use std::collections::BTreeMap;
use std::time::Duration;

use pecring_compiler::energy::{Event, Events, Part};
use pecring_compiler::{Estimate, LayerPlan, Program};
use pecring_golden::Products;
use pecring_model::{Model, Reference};
use pecring_spec::record::Choice;
use pecring_spec::registers::snake_case;
use pecring_spec::trace::Activity;
use pecring_spec::{Config, ExternalMemory};
use serde::Serialize;

use pecring_sim::{Activities, Outcome};

use crate::accuracy::Accuracy;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Whether the run agreed with the golden model and with every expected output.
    pub passed: bool,
    /// Why not.
    pub failure: Option<String>,
    /// Whether cycles come from the cost model and not from the RTL.
    pub estimated: bool,
    /// One for each sample.
    pub cycles: Vec<u64>,
    /// On the chip. Like every energy here, it is the quick estimate's.
    pub energy_uj: f64,
    pub energy_by_unit_uj: BTreeMap<Part, f64>,
    pub external_energy_uj: f64,
    #[serde(flatten)]
    pub time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
    pub config: Config,
    pub memory: ExternalMemory,
    pub multipliers: u32,
    pub bus_bytes: u32,
    pub sram_bytes: u32,
    /// The runtime whose results the model gives.
    pub reference: Reference,
    /// The layers that the format defines in float.
    pub float_layers: Vec<String>,
    pub host_ops: Vec<String>,
    pub notes: Vec<String>,
    pub peak_activation_bytes: u64,
    pub handover_bytes: u64,
    #[serde(flatten)]
    pub simulated: Option<Simulated>,
    pub layers: Vec<LayerReport>,
}

/// Of one inference, at a clock that the user gave.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Time {
    pub clock_mhz: f64,
    pub milliseconds: f64,
    /// The mean on the chip.
    pub power_mw: f64,
}

impl Time {
    /// To four significant digits.
    pub fn rounded_milliseconds(self) -> f64 {
        format!("{:.3e}", self.milliseconds).parse().unwrap_or(self.milliseconds)
    }
}

/// What only a run on the RTL knows.
#[derive(Clone, Debug, Serialize)]
pub struct Simulated {
    pub external_read_bytes: u64,
    pub external_write_bytes: u64,
    pub ring_bytes: u64,
    pub shared_read_bytes: u64,
    pub shared_write_bytes: u64,
    /// Different bytes written in the on-chip memories and the scratch buffer, over the whole job.
    pub touched_activation_bytes: u64,
    /// Values of the layers' outputs that were compared with the golden model.
    pub compared_values: u64,
    pub sim_seconds: f64,
    /// For each core, its cycles by activity.
    pub cores: Vec<BTreeMap<String, u64>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LayerReport {
    #[serde(flatten)]
    pub plan: LayerPlan,
    pub cycles: u64,
    pub energy_uj: f64,
    pub skipped_macs: u64,
    /// The layer's cycles by activity, summed over the cores. Empty for an estimate.
    pub activity: BTreeMap<String, u64>,
}

fn mean<T>(samples: &[T], figure: impl Fn(&T) -> u64) -> u64 {
    let count = samples.len().max(1) as u64;
    (samples.iter().map(figure).sum::<u64>() + count / 2) / count
}

fn by_activity<T>(samples: &[T], activities: impl Fn(&T) -> Activities) -> BTreeMap<String, u64> {
    let names = Activity::CHOICES.variants.iter().map(|(name, _)| snake_case(name));
    names.enumerate().map(|(index, name)| (name, mean(samples, |sample| activities(sample)[index]))).collect()
}

impl Report {
    /// The plan and the hardware, before any sample has run.
    pub fn new(program: &Program, model: &Model) -> Report {
        let (description, config) = (&program.description, &program.description.config);
        Report {
            passed: true,
            failure: None,
            estimated: false,
            cycles: Vec::new(),
            energy_uj: 0.0,
            energy_by_unit_uj: BTreeMap::new(),
            external_energy_uj: 0.0,
            time: None,
            accuracy: None,
            config: config.clone(),
            memory: description.memory,
            multipliers: config.multipliers(),
            bus_bytes: config.bus_bytes,
            sram_bytes: hdl_gen::sram_bytes(config),
            reference: model.reference,
            float_layers: model.float_layers.clone(),
            host_ops: model.host_ops(),
            notes: description.notes.clone(),
            peak_activation_bytes: description.peak_activation_bytes,
            handover_bytes: description.handover_bytes,
            simulated: None,
            layers: description
                .layers
                .iter()
                .map(|plan| LayerReport {
                    plan: plan.clone(),
                    cycles: 0,
                    energy_uj: 0.0,
                    skipped_macs: 0,
                    activity: BTreeMap::new(),
                })
                .collect(),
        }
    }

    pub fn fail(&mut self, reason: String) {
        (self.passed, self.failure) = (false, Some(reason));
    }

    pub fn add_simulation(&mut self, runs: &[(Outcome, Duration)]) {
        let outcomes: Vec<_> = runs.iter().map(|(outcome, _)| outcome).collect();
        let counts: Vec<_> = outcomes.iter().map(|outcome| &outcome.counts).collect();
        self.cycles = counts.iter().map(|counts| counts.cycles).collect();
        for (index, layer) in self.layers.iter_mut().enumerate() {
            layer.cycles = mean(&counts, |counts| counts.layers[index].cycles);
            layer.activity = by_activity(&counts, |counts| counts.layers[index].activities);
            if self.config.zero_skip {
                layer.skipped_macs =
                    mean(&counts, |counts| layer.plan.macs.saturating_sub(counts.layers[index].products));
            }
        }
        self.simulated = Some(Simulated {
            external_read_bytes: mean(&outcomes, |outcome| outcome.traffic.read_bytes),
            external_write_bytes: mean(&outcomes, |outcome| outcome.traffic.write_bytes),
            ring_bytes: mean(&counts, |counts| counts.ring_bytes),
            shared_read_bytes: mean(&counts, |counts| counts.shared_read_bytes),
            shared_write_bytes: mean(&counts, |counts| counts.shared_write_bytes),
            touched_activation_bytes: mean(&counts, |counts| counts.touched_bytes),
            compared_values: mean(&counts, |counts| counts.compared_values),
            sim_seconds: runs.iter().map(|(_, time)| time.as_secs_f64()).sum(),
            cores: (0..self.config.cores as usize)
                .map(|core| by_activity(&counts, |counts| counts.cores[core]))
                .collect(),
        });
    }

    /// Each sample's estimate, with the golden model's count of each layer's products.
    pub fn add_estimates(&mut self, program: &Program, samples: &[(Estimate, Vec<Products>)]) {
        self.estimated = true;
        self.cycles = samples.iter().map(|(estimate, _)| estimate.cycles).collect();
        for (index, (layer, node)) in self.layers.iter_mut().zip(&program.graph.nodes).enumerate() {
            layer.cycles = mean(samples, |(estimate, _)| estimate.layers[index]);
            // Depthwise layers run lanewise, where nothing is skipped.
            let depthwise = matches!(&node.op, pecring_model::Op::Conv(conv) if conv.groups > 1 && conv.groups == program.graph[node.inputs[0]].shape.channels);
            if self.config.zero_skip && !depthwise {
                layer.skipped_macs = mean(samples, |(_, products)| products[index].zero_activation);
            }
        }
    }

    /// From the estimates of some samples, once the cycles are known.
    pub fn add_energy<'a>(&mut self, estimates: impl ExactSizeIterator<Item = &'a Estimate>) {
        let (share, mut total) = (1.0 / estimates.len() as f64, Events::default());
        for estimate in estimates {
            for (layer, &events) in self.layers.iter_mut().zip(&estimate.events) {
                layer.energy_uj += share * events.energy_uj();
                total += events;
            }
        }
        self.energy_uj = share * total.energy_uj();
        self.energy_by_unit_uj =
            total.energy_by_part().map(|(part, energy)| (part, share * energy)).collect();
        let counted =
            self.simulated.as_ref().map(|run| (run.external_read_bytes + run.external_write_bytes) as f64);
        self.external_energy_uj = self.memory.energy_uj(counted.unwrap_or(share * total[Event::BusByte]));
    }

    pub fn set_clock(&mut self, clock_mhz: f64) {
        let milliseconds = self.mean_cycles() as f64 / clock_mhz / 1e3;
        self.time = Some(Time { clock_mhz, milliseconds, power_mw: self.energy_uj / milliseconds });
    }

    pub fn mean_cycles(&self) -> u64 {
        mean(&self.cycles, |cycles| *cycles)
    }
}
