//! Searches hardware configurations for the Pareto front of estimated cycles or energy against estimated area.

mod area;
mod front;
mod space;

use std::collections::HashSet;
use std::convert::Infallible;

pub use area::{Area, AreaModel, LogicAreas};
use front::front;
pub use front::{Exploration, Point, geometric_mean};
use pecring_compiler::energy::{Event, Events};
use pecring_compiler::{CompileError, Goal, PlanOptions, Program, compile};
use pecring_model::{Graph, Sample};
use pecring_spec::Config;
use rand::prelude::*;
pub use space::Space;

/// Points tried between two looks at the front. It is fixed, so results do not depend on the machine.
const BATCH: usize = 50;
/// The space counts as exhausted after this many proposals in a row that bring nothing new.
const PATIENCE: usize = 20_000;
/// The winner is the smallest design that is at most this much worse than the best.
const WINNER_SLACK: f64 = 1.02;

/// A model, and the sample whose activations the cost model sees.
pub struct Workload {
    pub name: String,
    pub graph: Graph,
    pub sample: Sample,
    pub options: PlanOptions,
}

impl Workload {
    pub fn compile(&self, config: &Config) -> Result<Program, CompileError> {
        compile(&self.graph, config, &self.options)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no configuration fits the budget; raise --max-area, --max-multipliers or --max-ram-kib, or fix fewer keys with --set"
    )]
    NothingFits,
    #[error("{model} compiles for no configuration that was tried: {cause}")]
    Refused { model: String, cause: CompileError },
    #[error("no area is known for the unit {0}; give --liberty, which synthesises the starting hardware too")]
    UnknownUnit(String),
    #[error(
        "no configuration that was tried runs every model in {wanted} cycles, and the fastest takes {fewest}; \
         raise --max-ms, --clock, --points or the budget"
    )]
    TooSlow { wanted: u64, fewest: u64 },
}

pub struct Search<'a> {
    pub workloads: &'a [Workload],
    pub space: Space,
    pub areas: AreaModel,
    /// What the areas are, in words.
    pub area: String,
    pub clock_mhz: Option<f64>,
    pub goal: Goal,
    /// The winner is the smallest or the most frugal design that runs each model in at most this many cycles.
    pub max_cycles: Option<u64>,
    /// How many configurations to estimate.
    pub points: usize,
    pub seed: u64,
}

impl Search<'_> {
    pub fn run(&self) -> Result<Exploration, Error> {
        self.conclude(self.visit()?)
    }

    /// Searches, and gives every point that was estimated.
    pub fn visit(&self) -> Result<Vec<Point>, Error> {
        // Compiling simplifies a graph in the same way for all hardware, so one trace serves every point.
        let trace = |workload: &Workload| {
            pecring_golden::run(&pecring_model::simplify(&workload.graph), &workload.sample).tensors
        };
        let activations: Vec<_> = self.workloads.iter().map(trace).collect();
        let (mut rng, mut seen) = (StdRng::seed_from_u64(self.seed), HashSet::new());
        let mut starts = vec![self.space.smallest(), self.space.base.clone()];
        let (mut points, mut failures, mut error) = (Vec::<Point>::new(), 0, Error::NothingFits);
        while points.len() < self.points && failures < self.points.max(BATCH) {
            let front = front(&points, self.goal);
            let mut propose = || match front.choose(&mut rng) {
                Some(&parent) if rng.random_bool(0.8) => self.space.near(&points[parent].config, &mut rng),
                _ => starts.pop().unwrap_or_else(|| self.space.any(&mut rng)),
            };
            let fresh = || {
                (0..PATIENCE).map(|_| propose()).find(|config| {
                    self.space.may_hold(config, &self.areas.ram) && seen.insert(config.clone())
                })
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
                    Err(unknown @ Error::UnknownUnit(_)) => return Err(unknown),
                    Err(refusal) => error = refusal,
                }
            }
        }
        if points.is_empty() { Err(error) } else { Ok(points) }
    }

    /// Finds the front and the winner among the points of one search or of several.
    pub fn conclude(&self, mut points: Vec<Point>) -> Result<Exploration, Error> {
        let mut seen = HashSet::new();
        points.retain(|point| seen.insert(point.config.clone()));
        let front = front(&points, self.goal);
        Ok(Exploration {
            models: self.workloads.iter().map(|workload| workload.name.clone()).collect(),
            area: self.area.clone(),
            clock_mhz: self.clock_mhz,
            goal: self.goal,
            winner: self.winner(&points, &front)?,
            front,
            points,
        })
    }

    fn winner(&self, points: &[Point], front: &[usize]) -> Result<usize, Error> {
        let Some(wanted) = self.max_cycles else {
            let least = points[front[front.len() - 1]].cost(self.goal);
            let near = front.iter().find(|&&index| points[index].cost(self.goal) <= least * WINNER_SLACK);
            return Ok(*near.expect("the best point is near itself"));
        };
        // With several models, the front of their mean need not hold it.
        let slowest = |index: usize| points[index].estimated_cycles.iter().copied().max().unwrap_or(0);
        let in_time = (0..points.len()).filter(|&index| slowest(index) <= wanted);
        let smallest = in_time.min_by_key(|&index| {
            let rank @ (_, cost, _) = points[index].rank(self.goal);
            ((self.goal == Goal::Energy).then_some(cost), rank)
        });
        let fewest = (0..points.len()).map(slowest).min().unwrap_or(0);
        smallest.ok_or(Error::TooSlow { wanted, fewest })
    }

    fn estimate(&self, config: &Config, activations: &[Vec<Vec<i8>>]) -> Result<Point, Error> {
        let area = self.areas.estimate(config)?;
        if area.total_um2() > self.space.max_area_um2 {
            return Err(Error::NothingFits);
        }
        let sram_bytes = u64::from(hdl_gen::sram_bytes(config));
        if sram_bytes > self.space.max_ram_bytes {
            return Err(Error::NothingFits);
        }
        let figures = self.workloads.iter().zip(activations).map(|(workload, tensors)| {
            let estimate = pecring_compiler::estimate(&workload.graph, config, &workload.options, tensors)
                .map_err(|cause| Error::Refused { model: workload.name.clone(), cause })?;
            let (events, memory) = (Events::total(&estimate.events), workload.options.memory.resolve(config));
            Ok((estimate.cycles, events.energy_uj() + memory.energy_uj(events[Event::BusByte])))
        });
        let (estimated_cycles, estimated_energy_uj) = figures.collect::<Result<_, Error>>()?;
        Ok(Point {
            config: config.clone(),
            multipliers: config.multipliers(),
            sram_bytes,
            estimated_area_um2: area.total_um2().round(),
            ram_area_um2: area.ram_um2.round(),
            estimated_cycles,
            estimated_energy_uj,
            rtl_cycles: None,
        })
    }
}
