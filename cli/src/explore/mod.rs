//! Searches hardware configurations for the Pareto front of estimated cycles against estimated area.

mod area;
mod front;
mod space;

use std::collections::HashSet;
use std::convert::Infallible;

pub use area::{Anchor, AreaModel};
use front::front;
pub use front::{Exploration, Point, geometric_mean};
use pecring_compiler::{CompileError, PlanOptions, Program, compile};
use pecring_model::{Graph, Sample};
use pecring_spec::{Config, MemoryOptions};
use rand::prelude::*;
pub use space::Space;

/// Points tried between two looks at the front. It is fixed, so results do not depend on the machine.
const BATCH: usize = 50;
/// The space counts as exhausted after this many proposals in a row that bring nothing new.
const PATIENCE: usize = 20_000;
/// The winner is the smallest design that is at most this much slower than the fastest.
const WINNER_SLACK: f64 = 1.02;

/// A model, and the sample whose activations the cost model sees.
pub struct Workload {
    pub name: String,
    pub graph: Graph,
    pub sample: Sample,
    pub memory: MemoryOptions,
}

impl Workload {
    pub fn compile(&self, config: &Config) -> Result<Program, CompileError> {
        compile(&self.graph, config, &self.options())
    }

    fn options(&self) -> PlanOptions {
        PlanOptions { memory: self.memory, ..PlanOptions::default() }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no configuration fits the budget; raise --max-multipliers or --max-ram-kib, or fix fewer keys with --set"
    )]
    NothingFits,
    #[error("{model} compiles for no configuration that was tried: {cause}")]
    Refused { model: String, cause: CompileError },
}

pub struct Search<'a> {
    pub workloads: &'a [Workload],
    pub space: Space,
    pub areas: AreaModel,
    /// The name of the cell library.
    pub library: String,
    pub ram_um2_per_bit: f64,
    /// How many configurations to estimate.
    pub points: usize,
    pub seed: u64,
}

impl Search<'_> {
    pub fn run(&self) -> Result<Exploration, Error> {
        // Compiling simplifies a graph in the same way for all hardware, so one trace serves every point.
        let trace = |workload: &Workload| {
            pecring_golden::run(&pecring_model::simplify(&workload.graph), &workload.sample).tensors
        };
        let activations: Vec<_> = self.workloads.iter().map(trace).collect();
        let (mut rng, mut seen) = (StdRng::seed_from_u64(self.seed), HashSet::new());
        let mut starts = vec![self.space.smallest(), self.space.base.clone()];
        let (mut points, mut failures, mut error) = (Vec::<Point>::new(), 0, Error::NothingFits);
        while points.len() < self.points && failures < self.points.max(BATCH) {
            let front = front(&points);
            let mut propose = || match front.choose(&mut rng) {
                Some(&parent) if rng.random_bool(0.8) => self.space.near(&points[parent].config, &mut rng),
                _ => starts.pop().unwrap_or_else(|| self.space.any(&mut rng)),
            };
            let fresh = || {
                (0..PATIENCE)
                    .map(|_| propose())
                    .find(|config| self.space.may_hold(config) && seen.insert(config.clone()))
            };
            let batch: Vec<_> =
                std::iter::from_fn(fresh).take(BATCH.min(self.points - points.len())).collect();
            if batch.is_empty() {
                break;
            }
            let Ok(results) = pecring_tools::map_in_parallel(&batch, |_, config| {
                Ok::<_, Infallible>(self.estimate(config, &activations))
            });
            for result in results {
                failures += usize::from(result.is_err());
                match result {
                    Ok(point) => points.push(point),
                    Err(Error::NothingFits) => {}
                    Err(refusal) => error = refusal,
                }
            }
        }
        let front = front(&points);
        let fastest = points[*front.last().ok_or(error)?].mean_cycles();
        let winner =
            front.iter().copied().find(|&index| points[index].mean_cycles() <= fastest * WINNER_SLACK);
        let ram = match self.ram_um2_per_bit {
            0.0 => "without RAM".into(),
            area => format!("with RAM at {area} µm² a bit"),
        };
        Ok(Exploration {
            models: self.workloads.iter().map(|workload| workload.name.clone()).collect(),
            area: format!("logic on {}, {ram}", self.library),
            winner: winner.expect("the fastest point is near itself"),
            front,
            points,
        })
    }

    fn estimate(&self, config: &Config, activations: &[Vec<Vec<i8>>]) -> Result<Point, Error> {
        let sram_bytes = u64::from(hdl_gen::sram_bytes(config));
        if sram_bytes > self.space.max_ram_bytes {
            return Err(Error::NothingFits);
        }
        let cycles = self.workloads.iter().zip(activations).map(|(workload, tensors)| {
            let estimate = pecring_compiler::estimate(&workload.graph, config, &workload.options(), tensors);
            Ok(estimate.map_err(|cause| Error::Refused { model: workload.name.clone(), cause })?.cycles)
        });
        Ok(Point {
            config: config.clone(),
            multipliers: config.multipliers(),
            sram_bytes,
            estimated_area_um2: (self.areas.logic_area_um2(config)
                + 8.0 * sram_bytes as f64 * self.ram_um2_per_bit)
                .round(),
            estimated_cycles: cycles.collect::<Result<_, _>>()?,
            rtl_cycles: None,
        })
    }
}
