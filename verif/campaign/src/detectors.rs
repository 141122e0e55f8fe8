//! The regression's own tests, in the form that takes a group of mutants.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hdl_gen::PREFIX;
use pecring_sim::{Fault, Features, Simulator, build_of};
use pecring_sv::{Design, MUTANT_PORT, Mutation, mutant_bits};
use pecring_verilator::Model;

use crate::methods::Scenario;
use crate::simulations::{Simulation, Subject};
use crate::{Campaign, Error, Lazy, host};

/// Mutants that make a test of the chip take this many times as long have timed out.
const PATIENCE: u64 = 4;

/// It takes the indices of the mutants to switch on, and gives the test's complaint if it fails.
type Run<'a> = Box<dyn Fn(&[usize]) -> Result<Option<String>, Error> + Send + Sync + 'a>;

pub struct Detector<'a> {
    pub name: String,
    /// The mutants that it can see, if not all.
    reach: Option<Arc<HashSet<Mutation>>>,
    pub run: Run<'a>,
}

impl Detector<'_> {
    pub fn sees(&self, mutation: &Mutation) -> bool {
        self.reach.as_ref().is_none_or(|reach| reach.contains(mutation))
    }
}

pub fn with_mutants(mut model: Model, indices: &[usize], cycle_limit: u64) -> Model {
    (model.tied, model.cycle_limit) = (Some((MUTANT_PORT, &*mutant_bits(indices).leak())), cycle_limit);
    model
}

fn inside(design: &Design) -> HashSet<Mutation> {
    design.mutations().into_iter().collect()
}

/// A design with all the chosen mutants, which is built when a test first needs it.
struct Mutated<'a> {
    design: Design,
    chosen: &'a [Mutation],
    model: Lazy<Model>,
}

impl<'a> Mutated<'a> {
    fn new(design: Design, chosen: &'a [Mutation]) -> Arc<Self> {
        Arc::new(Mutated { design, chosen, model: Lazy::default() })
    }

    fn with(&self, indices: &[usize], cycle_limit: u64) -> Result<Model, Error> {
        let features = Features { brief: true, ..Features::default() };
        let model = self.model.get(|| Ok(build_of(&self.design.mutated(self.chosen), features).load()?))?;
        Ok(with_mutants(*model, indices, cycle_limit))
    }
}

/// A test of the whole chip, which gives its cycles if it passes.
fn on_chip<'a>(
    campaign: &'a Campaign,
    chip: Arc<Mutated<'a>>,
    test: impl Fn(&Simulator) -> Result<Result<u64, Fault>, Error> + Send + Sync + 'a,
) -> Run<'a> {
    let usual = Lazy::default();
    Box::new(move |indices| {
        let run = |indices, limit| {
            test(&Simulator { config: campaign.config.clone(), model: chip.with(indices, limit)? })
        };
        Ok(match &*usual.get(|| Ok(run(&[], u64::MAX)?.map_err(|fault| fault.to_string())))? {
            Ok(cycles) => run(indices, PATIENCE * cycles)?.err().map(|fault| fault.to_string()),
            Err(complaint) => Some(complaint.clone()),
        })
    })
}

/// The simulations, with first those that kill the most mutants in a second.
pub fn simulated<'a>(
    campaign: &'a Campaign,
    scenarios: &'a [Scenario],
    chosen: &'a [Mutation],
) -> Vec<Detector<'a>> {
    let config = &campaign.config;
    let chip = Mutated::new(hdl_gen::design(&config.traced(), PREFIX), chosen);
    // What the engine computes has no bearing on how a job fails.
    let around_engine =
        Arc::new(&inside(&chip.design) - &inside(&hdl_gen::unit_design(config, hdl_gen::engine::engine)));
    let (mut units, mut simulations) = (HashMap::new(), campaign.simulations(scenarios));
    simulations.sort_by_key(|simulation| match simulation.subject {
        Subject::Unit(_) => (false, 0),
        Subject::Host(check) if check.is_short => (!simulation.is_fixed, 1),
        Subject::Network(_) => (!simulation.is_fixed, 2),
        Subject::Host(_) | Subject::Fault(_) => (!simulation.is_fixed, 3),
    });
    let detector = |Simulation { name, subject, seed, .. }| {
        let (reach, run): (_, Run) = match subject {
            Subject::Unit(unit) => {
                let (reach, design) = units.entry(unit).or_insert_with(|| {
                    let design = unit.design(config);
                    (Arc::new(inside(&design)), Mutated::new(design, chosen))
                });
                let (design, limit) = (design.clone(), PATIENCE * host::patience(config));
                let run = move |indices: &[usize]| {
                    Ok(campaign.bench(unit, design.with(indices, limit)?, seed).check().err())
                };
                (Some(reach.clone()), Box::new(run))
            }
            Subject::Host(check) => {
                (None, on_chip(campaign, chip.clone(), move |chip| Ok(check.run(chip, seed, None))))
            }
            Subject::Network(scenario) => {
                let session = Lazy::default();
                let test = move |chip: &Simulator| {
                    Ok(session
                        .get(|| Ok(campaign.session(scenario, seed)))?
                        .run(chip, None)
                        .map_err(|(_, fault)| fault))
                };
                (None, on_chip(campaign, chip.clone(), test))
            }
            Subject::Fault(check) => {
                let test = move |chip: &Simulator| {
                    let example = campaign.example(config)?;
                    Ok(check.run(chip, &example.program, &example.golden, seed))
                };
                (Some(around_engine.clone()), on_chip(campaign, chip.clone(), test))
            }
        };
        Detector { name, reach, run }
    };
    simulations.into_iter().map(detector).collect()
}

/// The proofs and the four-state run, whose tools read the changed source anew each time.
pub fn slow<'a>(campaign: &'a Campaign, chosen: &'a [Mutation]) -> Vec<Detector<'a>> {
    let changed = move |design: &Design, indices: &[usize]| {
        design.changed(&indices.iter().map(|&index| chosen[index].clone()).collect::<Vec<_>>())
    };
    let proved = |proof: pecring_proofs::Proof| Detector {
        name: format!("proof/{}", proof.name),
        reach: Some(inside(&proof.design).into()),
        run: Box::new(move |indices| {
            let mut mutated = proof.clone();
            mutated.design = changed(&proof.design, indices);
            Ok(mutated.is_refuted(pecring_tools::Scratch::new()?.path())?.then(|| "a claim fails".into()))
        }),
    };
    let config = &campaign.config;
    let four_state = Detector {
        name: "four-state/rtl".into(),
        reach: None,
        run: Box::new(move |indices| {
            let design = changed(&hdl_gen::design(&config.traced(), PREFIX), indices);
            Ok(campaign.example(config)?.four_state(&design, pecring_testbench::Level::Rtl)?.err())
        }),
    };
    pecring_proofs::all(config).into_iter().map(proved).chain([four_state]).collect()
}
