//! Puts small faults into the RTL, one at a time, and sees whether the regression notices.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use hdl_gen::PREFIX;
use pecring_spec::Config;
use pecring_sv::Mutation;
use serde::{Deserialize, Serialize};

use crate::detectors::{self, Detector, Verdict};
use crate::{Campaign, Error, Lazy, Record, Test};

/// Mutants that cannot change what the chip does, each with its reason.
const EQUIVALENT: &str = include_str!("../equivalent.toml");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "fate")]
pub enum Judgement {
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
    pub judgement: Judgement,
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
        let count = |is: fn(&Judgement) -> bool| list.iter().filter(|mutant| is(&mutant.judgement)).count();
        let (killed, equivalent) = (
            count(|judgement| matches!(judgement, Judgement::Killed { .. })),
            count(|judgement| matches!(judgement, Judgement::Equivalent { .. })),
        );
        Mutants { total: list.len(), killed, equivalent, list }
    }
}

pub struct Mutator<'a> {
    campaign: &'a Campaign,
    chosen: &'a [Mutation],
    /// Or the name of one that fails without a fault.
    detectors: Lazy<Result<Vec<Detector<'a>>, String>>,
    judged: Mutex<Vec<Mutant>>,
}

/// One from every module, and the rest evenly from all. A mutation's rank follows from its own text, so a
/// change to the design leaves most of the sample as it was.
pub fn sample(campaign: &Campaign) -> Vec<Mutation> {
    let count = campaign.options.mutants.unwrap_or(campaign.at_full_level(500)).into();
    if count == 0 {
        return Vec::new();
    }
    let mut all = hdl_gen::design(&campaign.config.traced(), PREFIX).mutations();
    all.sort_by_cached_key(|mutation| campaign.seed(&mutation.to_string()));
    let mut seen = HashSet::new();
    let (first, rest): (Vec<_>, Vec<_>) = all.into_iter().partition(|mutation| seen.insert(mutation.module));
    first.into_iter().chain(rest).take(count).collect()
}

/// The arguments rest on one build's sizes, so they hold for no other.
fn equivalents(config: &Config) -> BTreeMap<String, BTreeMap<String, String>> {
    let is_argued = Config::preset("signoff").as_ref() == Some(config);
    toml::from_str(if is_argued { EQUIVALENT } else { "" }).expect("a table of reasons for each module")
}

impl<'a> Mutator<'a> {
    pub fn new(campaign: &'a Campaign, chosen: &'a [Mutation]) -> Self {
        Mutator { campaign, chosen, detectors: Lazy::default(), judged: Mutex::default() }
    }

    fn detectors(&self) -> Result<Result<Vec<Detector<'a>>, String>, Error> {
        let detectors = detectors::all(self.campaign, self.chosen)?;
        let verdicts = pecring_tools::map_in_parallel(&detectors, |_, detector| (detector.run)(0))?;
        let broken = verdicts.iter().position(|verdict| *verdict == Verdict::Fails);
        Ok(broken.map(|index| detectors[index].name.clone()).map_or(Ok(detectors), Err))
    }

    fn judge(&self, number: usize, mutation: &Mutation) -> Result<Record, Error> {
        let detectors = self.detectors.get(|| self.detectors())?;
        let detectors = match detectors.as_ref() {
            Ok(detectors) => detectors,
            Err(broken) => {
                return Ok(Record::failed(format!("{broken} fails without any mutant; mend that first")));
            }
        };
        // Those said to be equivalent run too, as a check on the reasoning, and may not change a cycle.
        let (mut killed, mut drifts) = (None, false);
        for detector in detectors.iter().filter(|detector| detector.sees(mutation)) {
            let verdict = (detector.run)(number)?;
            drifts |= verdict == Verdict::Drifts;
            if verdict == Verdict::Fails {
                killed = Some(Judgement::Killed { by: detector.name.clone() });
                break;
            }
        }
        let reason = equivalents(&self.campaign.config)
            .remove(mutation.module)
            .and_then(|mut reasons| reasons.remove(&mutation.change));
        let equivalent = reason.filter(|_| !drifts).map(|reason| Judgement::Equivalent { reason });
        let judgement = killed.or(equivalent).unwrap_or(Judgement::Survived);
        let record = match judgement {
            Judgement::Survived if drifts => {
                Record::skipped(format!("only the cycles change with {mutation}"))
            }
            Judgement::Survived => Record::skipped(format!("no test notices {mutation}")),
            _ => Record::default(),
        };
        let mutant =
            Mutant { number, module: mutation.module.into(), change: mutation.change.clone(), judgement };
        self.judged.lock().expect("no test panics").push(mutant);
        Ok(record)
    }

    pub fn tests(&self) -> Vec<Test<'_>> {
        let test =
            |(number, mutation)| Test::new(format!("mutant/{number}"), move || self.judge(number, mutation));
        (1..).zip(self.chosen).map(test).collect()
    }

    pub fn judged(&self) -> Mutants {
        Mutants::new(self.judged.lock().expect("no test panics").clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_equivalent_is_a_mutant_of_the_design() {
        let config = Config::preset("signoff").unwrap();
        let mut stale = equivalents(&config);
        assert!(!stale.is_empty() && equivalents(&Config::default()).is_empty());
        for mutation in hdl_gen::design(&config, PREFIX).mutations() {
            stale.get_mut(mutation.module).map(|reasons| reasons.remove(&mutation.change));
        }
        assert!(stale.values().all(BTreeMap::is_empty), "{stale:#?}");
    }
}
