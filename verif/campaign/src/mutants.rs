//! Puts small faults into the RTL, one at a time, and sees whether the regression notices.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use hdl_gen::{PREFIX, Unit};
use pecring_sim::{Features, Simulator, build_of, failures};
use pecring_sv::{Design, MUTANT_PORT, Mutation};
use pecring_verilator::Model;
use serde::{Deserialize, Serialize};

use crate::methods::scenarios;
use crate::session::Session;
use crate::{Campaign, Error, Lazy, Record, Test, host};

/// Mutants that cannot change what the chip does, each with its reason.
const EQUIVALENT: &str = include_str!("../equivalent.toml");
/// A mutant that makes a session take this many times as long has timed out.
const PATIENCE: u64 = 4;
/// No unit bench or fault check comes near this.
const MOST_CYCLES: u64 = 1_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "fate")]
pub enum Fate {
    Killed { by: String },
    Equivalent { reason: String },
    Survived,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mutant {
    pub number: usize,
    pub module: String,
    pub change: String,
    #[serde(flatten)]
    pub fate: Fate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mutants {
    pub total: usize,
    pub killed: usize,
    pub equivalent: usize,
    pub list: Vec<Mutant>,
}

impl Mutants {
    pub(crate) fn new(mut list: Vec<Mutant>) -> Mutants {
        list.sort_by_key(|mutant| mutant.number);
        let count = |is: fn(&Fate) -> bool| list.iter().filter(|mutant| is(&mutant.fate)).count();
        let (killed, equivalent) = (
            count(|fate| matches!(fate, Fate::Killed { .. })),
            count(|fate| matches!(fate, Fate::Equivalent { .. })),
        );
        Mutants { total: list.len(), killed, equivalent, list }
    }
}

/// What a test makes of a mutant.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Fails,
    Passes,
    /// It passes, but in more or fewer cycles than the design does.
    Drifts,
}

impl<T, E> From<Result<T, E>> for Verdict {
    fn from(result: Result<T, E>) -> Verdict {
        if result.is_ok() { Verdict::Passes } else { Verdict::Fails }
    }
}

/// A test that passes without a fault. It takes a mutant's number.
struct Killer<'a> {
    name: String,
    /// The mutants that it can see, if not all.
    reach: Option<HashSet<Mutation>>,
    run: Box<dyn Fn(u64) -> Verdict + Send + Sync + 'a>,
}

pub struct Mutator<'a> {
    campaign: &'a Campaign,
    chosen: Vec<Mutation>,
    /// Or the name of one that fails without a fault.
    killers: Lazy<Result<Vec<Killer<'a>>, String>>,
    fates: Mutex<Vec<Mutant>>,
}

/// One from every module, and the rest evenly from all. A mutation's rank follows from its own text, so a
/// change to the design leaves most of the sample as it was.
fn sample(campaign: &Campaign, count: usize) -> Vec<Mutation> {
    let mut all = hdl_gen::design(&campaign.config, PREFIX).mutations();
    all.sort_by_cached_key(|mutation| campaign.seed(&mutation.to_string()));
    let mut seen = HashSet::new();
    let (first, rest): (Vec<_>, Vec<_>) = all.into_iter().partition(|mutation| seen.insert(mutation.module));
    first.into_iter().chain(rest).take(count).collect()
}

fn equivalents() -> BTreeMap<String, BTreeMap<String, String>> {
    toml::from_str(EQUIVALENT).expect("a table of reasons for each module")
}

fn with_mutant(mut model: Model, number: u64, cycle_limit: u64) -> Model {
    (model.tied, model.cycle_limit) = (Some((MUTANT_PORT, number)), cycle_limit);
    model
}

impl<'a> Mutator<'a> {
    pub fn new(campaign: &'a Campaign) -> Self {
        let count = campaign.options.mutants.unwrap_or(campaign.options.level.choose(0, 500));
        let chosen = if count == 0 { Vec::new() } else { sample(campaign, count.into()) };
        Mutator { campaign, chosen, killers: Lazy::default(), fates: Mutex::default() }
    }

    fn build(&self, design: &Design) -> Result<Model, Error> {
        let (design, features) =
            (design.mutated(&self.chosen), Features { brief: true, ..Features::default() });
        Ok(build_of(&design, features).load()?)
    }

    /// The regression's own tests, the shortest first.
    fn killers(&self) -> Result<Result<Vec<Killer<'a>>, String>, Error> {
        let (campaign, config) = (self.campaign, &self.campaign.config);
        let mut killers = Vec::new();
        for unit in Unit::all(config) {
            let design = unit.design(config);
            let (model, reach) = (self.build(&design)?, Some(design.mutations().into_iter().collect()));
            let run =
                move |number| campaign.bench(unit, with_mutant(model, number, MOST_CYCLES)).check().into();
            killers.push(Killer { name: format!("unit/{}", unit.name()), reach, run: Box::new(run) });
        }
        let design = hdl_gen::design(config, PREFIX);
        let model = self.build(&design)?;
        let chip = move |number, limit| Simulator {
            config: config.clone(),
            model: with_mutant(model, number, limit),
        };
        for check in host::CHECKS {
            let name = check.name;
            let run = move |number| check.run(&chip(number, MOST_CYCLES), campaign.seed(name), None).into();
            killers.push(Killer { name: format!("host/{name}"), reach: None, run: Box::new(run) });
        }
        if let Some(broken) = killers.iter().find(|killer| (killer.run)(0) == Verdict::Fails) {
            return Ok(Err(broken.name.clone()));
        }
        for scenario in scenarios(config) {
            let (name, session): (_, Session) =
                (format!("network/{}", scenario.name), campaign.session(&scenario));
            let Ok((_, cycles)) = session.run(&chip(0, u64::MAX), None) else { return Ok(Err(name)) };
            let run = move |number| match session.run(&chip(number, PATIENCE * cycles), None) {
                Ok((_, taken)) if taken != cycles => Verdict::Drifts,
                result => result.into(),
            };
            killers.push(Killer { name, reach: None, run: Box::new(run) });
        }
        // What the engine computes has no bearing on how a job fails.
        let engine: HashSet<_> =
            hdl_gen::unit_design(config, hdl_gen::engine::engine).mutations().into_iter().collect();
        let others: HashSet<_> =
            design.mutations().into_iter().filter(|mutation| !engine.contains(mutation)).collect();
        for check in failures::CHECKS {
            let (name, example) = (format!("fault/{}", check.name), campaign.example(config)?);
            let run = move |number| {
                check
                    .run(
                        &chip(number, MOST_CYCLES),
                        &example.program,
                        &example.golden,
                        campaign.seed(check.name),
                    )
                    .into()
            };
            if Verdict::Fails == run(0) {
                return Ok(Err(name));
            }
            killers.push(Killer { name, reach: Some(others.clone()), run: Box::new(run) });
        }
        Ok(Ok(killers))
    }

    fn judge(&self, number: usize, mutation: &Mutation) -> Result<Record, Error> {
        let killers = self.killers.get(|| self.killers())?;
        let killers = match killers.as_ref() {
            Ok(killers) => killers,
            Err(broken) => {
                return Ok(Record::failed(format!("{broken} fails without any mutant; mend that first")));
            }
        };
        let reason =
            equivalents().get(mutation.module).and_then(|reasons| reasons.get(&mutation.change).cloned());
        let mut able = killers
            .iter()
            .filter(|killer| killer.reach.as_ref().is_none_or(|reach| reach.contains(mutation)));
        // Those said to be equivalent run too, as a check on the reasoning, and may not change a cycle.
        let mut drifts = false;
        let killer = able.find(|killer| {
            let verdict = (killer.run)(number as u64);
            drifts |= verdict == Verdict::Drifts;
            verdict == Verdict::Fails
        });
        let fate = match (killer, reason.filter(|_| !drifts)) {
            (Some(killer), _) => Fate::Killed { by: killer.name.clone() },
            (None, Some(reason)) => Fate::Equivalent { reason },
            (None, None) => Fate::Survived,
        };
        let record = match fate {
            Fate::Survived if drifts => Record::skipped(format!("only the cycles change with {mutation}")),
            Fate::Survived => Record::skipped(format!("no test notices {mutation}")),
            _ => Record::default(),
        };
        let mutant = Mutant { number, module: mutation.module.into(), change: mutation.change.clone(), fate };
        self.fates.lock().expect("no test panics").push(mutant);
        Ok(record)
    }

    pub fn tests(&self) -> Vec<Test<'_>> {
        let test =
            |(number, mutation)| Test::new(format!("mutant/{number}"), move || self.judge(number, mutation));
        (1..).zip(&self.chosen).map(test).collect()
    }

    pub fn fates(&self) -> Mutants {
        Mutants::new(self.fates.lock().expect("no test panics").clone())
    }
}
