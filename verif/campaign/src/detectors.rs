//! The regression's own tests, in the form that takes a mutant.

use std::collections::HashSet;

use hdl_gen::{PREFIX, Unit};
use pecring_sim::{Features, Simulator, build_of, failures};
use pecring_sv::{Design, MUTANT_PORT, Mutation};
use pecring_verilator::Model;

use crate::methods::scenarios;
use crate::{Campaign, Error, Level, host};

/// A mutant that makes a session take this many times as long has timed out.
const PATIENCE: u64 = 4;

/// What a test makes of a mutant.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Fails,
    Passes,
    /// It passes, but in more or fewer cycles than the design does.
    Drifts,
}

fn verdict<T, E>(result: Result<T, E>) -> Result<Verdict, Error> {
    Ok(if result.is_ok() { Verdict::Passes } else { Verdict::Fails })
}

pub struct Detector<'a> {
    pub name: String,
    /// The mutants that it can see, if not all.
    reach: Option<HashSet<Mutation>>,
    /// It takes a mutant's number, or 0 for the design as it is.
    pub run: Box<dyn Fn(usize) -> Result<Verdict, Error> + Send + Sync + 'a>,
}

impl Detector<'_> {
    pub fn sees(&self, mutation: &Mutation) -> bool {
        self.reach.as_ref().is_none_or(|reach| reach.contains(mutation))
    }
}

struct Detectors<'a> {
    campaign: &'a Campaign,
    chosen: &'a [Mutation],
    all: Vec<Detector<'a>>,
}

/// The shortest first. Mutant n is `chosen[n - 1]`.
pub fn all<'a>(campaign: &'a Campaign, chosen: &'a [Mutation]) -> Result<Vec<Detector<'a>>, Error> {
    let mut detectors = Detectors { campaign, chosen, all: Vec::new() };
    detectors.add_units()?;
    detectors.add_chip()?;
    if campaign.options.level == Level::Full {
        detectors.add_proofs();
        detectors.add_four_state()?;
    }
    Ok(detectors.all)
}

/// No unit bench or directed test comes near this.
fn most_cycles(campaign: &Campaign) -> u64 {
    PATIENCE * host::patience(&campaign.config)
}

pub fn with_mutant(mut model: Model, number: usize, cycle_limit: u64) -> Model {
    (model.tied, model.cycle_limit) = (Some((MUTANT_PORT, number as u64)), cycle_limit);
    model
}

/// For the tools that take one mutant at a time.
fn changed(design: &Design, chosen: &[Mutation], number: usize) -> Design {
    number.checked_sub(1).map_or_else(|| design.clone(), |index| design.changed(&chosen[index]))
}

fn inside(design: &Design) -> HashSet<Mutation> {
    design.mutations().into_iter().collect()
}

impl<'a> Detectors<'a> {
    fn add(
        &mut self,
        name: String,
        reach: Option<HashSet<Mutation>>,
        run: impl Fn(usize) -> Result<Verdict, Error> + Send + Sync + 'a,
    ) {
        self.all.push(Detector { name, reach, run: Box::new(run) });
    }

    fn build(&self, design: &Design) -> Result<Model, Error> {
        Ok(build_of(&design.mutated(self.chosen), Features { brief: true, ..Features::default() }).load()?)
    }

    fn add_units(&mut self) -> Result<(), Error> {
        let campaign = self.campaign;
        for unit in Unit::all(&campaign.config) {
            let design = unit.design(&campaign.config);
            let model = self.build(&design)?;
            self.add(format!("unit/{}", unit.name()), Some(inside(&design)), move |number| {
                verdict(campaign.bench(unit, with_mutant(model, number, most_cycles(campaign))).check())
            });
        }
        Ok(())
    }

    fn add_chip(&mut self) -> Result<(), Error> {
        let (campaign, config) = (self.campaign, &self.campaign.config);
        let design = hdl_gen::design(&config.traced(), PREFIX);
        let model = self.build(&design)?;
        let chip = move |number, limit| Simulator {
            config: config.clone(),
            model: with_mutant(model, number, limit),
        };
        for check in host::CHECKS {
            self.add(format!("host/{}", check.name), None, move |number| {
                verdict(check.run(&chip(number, most_cycles(campaign)), campaign.seed(check.name), None))
            });
        }
        for scenario in scenarios(config) {
            let session = campaign.session(&scenario);
            let cycles = session.run(&chip(0, u64::MAX), None).map_or(0, |(_, cycles)| cycles);
            self.add(format!("network/{}", scenario.name), None, move |number| {
                match session.run(&chip(number, PATIENCE * cycles), None) {
                    Ok((_, taken)) if taken != cycles => Ok(Verdict::Drifts),
                    result => verdict(result),
                }
            });
        }
        // What the engine computes has no bearing on how a job fails.
        let others = &inside(&design) - &inside(&hdl_gen::unit_design(config, hdl_gen::engine::engine));
        for check in failures::CHECKS {
            let (example, seed) = (campaign.example(config)?, campaign.seed(check.name));
            self.add(format!("fault/{}", check.name), Some(others.clone()), move |number| {
                verdict(check.run(
                    &chip(number, most_cycles(campaign)),
                    &example.program,
                    &example.golden,
                    seed,
                ))
            });
        }
        Ok(())
    }

    fn add_proofs(&mut self) {
        let chosen = self.chosen;
        for proof in pecring_proofs::all(&self.campaign.config) {
            self.add(format!("proof/{}", proof.name), Some(inside(&proof.design)), move |number| {
                let mut mutated = proof.clone();
                mutated.design = changed(&proof.design, chosen, number);
                let is_refuted = mutated.is_refuted(pecring_tools::Scratch::new()?.path())?;
                Ok(if is_refuted { Verdict::Fails } else { Verdict::Passes })
            });
        }
    }

    fn add_four_state(&mut self) -> Result<(), Error> {
        let (config, chosen) = (&self.campaign.config, self.chosen);
        let (design, example) = (hdl_gen::design(&config.traced(), PREFIX), self.campaign.example(config)?);
        self.add("four-state/rtl".into(), None, move |number| {
            verdict(example.four_state(&changed(&design, chosen, number), pecring_testbench::Level::Rtl)?)
        });
        Ok(())
    }
}
