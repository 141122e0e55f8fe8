//! Puts small faults into the RTL, and sees whether the regression notices.
//!
//! Most tests notice none of the mutants that are still alive, so a test takes them all at once. A group that fails
//! is halved, and only a mutant that fails alone is killed. Faults that hide each other can only lower the score.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use hdl_gen::PREFIX;
use pecring_proofs::Equivalence;
use pecring_sv::Mutation;
use pecring_tools::map_in_parallel;
use serde::{Deserialize, Serialize};

use crate::detectors::{self, Detector};
use crate::methods::scenarios;
use crate::{Campaign, Error, Level, Record, Test};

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

    /// The percentage of those that are not equivalent that were killed.
    pub fn score(&self) -> Option<f64> {
        (self.total > self.equivalent)
            .then(|| 100.0 * self.killed as f64 / (self.total - self.equivalent) as f64)
    }
}

pub struct Mutator<'a> {
    campaign: &'a Campaign,
    chosen: &'a [Mutation],
    /// For each index into `chosen` that was tried. Or the complaint of a test that fails without a fault,
    /// which only the first reports.
    trials: OnceLock<Result<Trials, (usize, String)>>,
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

/// What is known of one mutant.
struct Trial {
    judgement: Judgement,
    /// The largest module at whose ports the solver saw it.
    shows_in: Option<&'static str>,
    /// Its share of the runs that it was in.
    seconds: f64,
}

type Trials = BTreeMap<usize, Trial>;

fn alive(trials: &Trials) -> impl Iterator<Item = usize> {
    trials.iter().filter(|(_, trial)| trial.judgement == Judgement::Survived).map(|(index, _)| *index)
}

/// Those of the group that fail alone.
fn culprits(
    group: Vec<usize>,
    passes: impl Fn(&[usize]) -> Result<bool, Error> + Sync,
) -> Result<Vec<usize>, Error> {
    let (mut groups, mut found) = (Vec::from_iter((!group.is_empty()).then_some(&group[..])), Vec::new());
    while !groups.is_empty() {
        let verdicts = map_in_parallel(&groups, |_, group| passes(group))?;
        for (group, _) in std::mem::take(&mut groups).into_iter().zip(verdicts).filter(|(_, passes)| !passes)
        {
            match group {
                [alone] => found.push(*alone),
                _ => groups.extend(group.chunks(group.len().div_ceil(2))),
            }
        }
    }
    Ok(found)
}

impl<'a> Mutator<'a> {
    pub fn new(campaign: &'a Campaign, chosen: &'a [Mutation]) -> Self {
        Mutator { campaign, chosen, trials: OnceLock::new() }
    }

    /// Stops at a test that fails without a fault, and gives its complaint.
    fn hunt(&self, detectors: Vec<Detector>, trials: &mut Trials) -> Result<Option<String>, Error> {
        for detector in detectors {
            let group: Vec<_> = alive(trials).filter(|&index| detector.sees(&self.chosen[index])).collect();
            let (count, timed) = (group.len(), Mutex::new(&mut *trials));
            let killed = culprits(group, |group| {
                let (started, passes) = (Instant::now(), (detector.run)(group)?.is_none());
                let (share, mut trials) = (
                    started.elapsed().as_secs_f64() / group.len() as f64,
                    timed.lock().expect("no test panics"),
                );
                group
                    .iter()
                    .for_each(|index| trials.get_mut(index).expect("it is on trial").seconds += share);
                Ok(passes)
            })?;
            // A test that fails by itself kills all.
            if count > 0
                && killed.len() == count
                && let Some(complaint) = (detector.run)(&[])?
            {
                return Ok(Some(format!(
                    "{} fails without any mutant; mend that first: {complaint}",
                    detector.name
                )));
            }
            for index in killed {
                trials.get_mut(&index).expect("it is on trial").judgement =
                    Judgement::Killed { by: detector.name.clone() };
            }
        }
        Ok(None)
    }

    /// Has the solver judge the survivors.
    fn compare(&self, trials: &mut Trials) -> Result<(), Error> {
        let survivors: Vec<_> = alive(trials).collect();
        let design = hdl_gen::design(&self.campaign.config.traced(), PREFIX);
        let verdicts = map_in_parallel(&survivors, |_, &index| {
            let started = Instant::now();
            pecring_proofs::equivalence(&design, &self.chosen[index])
                .map(|verdict| (verdict, started.elapsed()))
        })?;
        for (index, (verdict, time)) in survivors.iter().zip(verdicts) {
            let trial = trials.get_mut(index).expect("it is on trial");
            trial.seconds += time.as_secs_f64();
            match verdict {
                Equivalence::Within(module) => {
                    let reason = format!("A solver proved that no output of `{module}` ever changes.");
                    trial.judgement = Judgement::Equivalent { reason };
                }
                Equivalence::DiffersIn(module) => trial.shows_in = Some(module),
                Equivalence::Undecided => {}
            }
        }
        Ok(())
    }

    /// Tries the mutants among these tests. Their records then only have to be looked up.
    pub fn judge<'n>(&self, names: impl Iterator<Item = &'n str>) -> Result<(), Error> {
        let indices = names.filter_map(|name| Some(name.strip_prefix("mutant/")?.parse::<usize>().ok()? - 1));
        let untried = || Trial { judgement: Judgement::Survived, shows_in: None, seconds: 0.0 };
        let mut trials: Trials = indices.map(|index| (index, untried())).collect();
        let Some(&first) = trials.keys().next() else { return Ok(()) };
        let (campaign, scenarios) = (self.campaign, scenarios(&self.campaign.config));
        let mut broken = self.hunt(detectors::simulated(campaign, &scenarios, self.chosen), &mut trials)?;
        if broken.is_none() {
            self.compare(&mut trials)?;
        }
        if broken.is_none() && campaign.options.level == Level::Full {
            broken = self.hunt(detectors::slow(campaign, self.chosen), &mut trials)?;
        }
        self.trials.get_or_init(|| broken.map_or(Ok(trials), |complaint| Err((first, complaint))));
        Ok(())
    }

    fn record(&self, index: usize) -> Record {
        let Trial { judgement, shows_in, seconds } = match self.trials.get().expect("they have been judged") {
            Ok(trials) => &trials[&index],
            Err((first, complaint)) if *first == index => return Record::failed(complaint.clone()),
            Err(_) => return Record::skipped("it was not tried".into()),
        };
        let solver = shows_in
            .map_or("the solver gave up".into(), |module| format!("it can show at the ports of `{module}`"));
        let record = match judgement {
            Judgement::Survived => {
                Record::skipped(format!("no test notices {}; {solver}", self.chosen[index]))
            }
            _ => Record::default(),
        };
        Record { seconds: *seconds, ..record }
    }

    pub fn tests(&self) -> Vec<Test<'_>> {
        let test = |index| Test::new(format!("mutant/{}", index + 1), move || Ok(self.record(index)));
        (0..self.chosen.len()).map(test).collect()
    }

    pub fn judged(&self) -> Mutants {
        let mutant = |(&index, trial): (&usize, &Trial)| {
            let Mutation { module, change } = self.chosen[index].clone();
            Mutant { number: index + 1, module: module.into(), change, judgement: trial.judgement.clone() }
        };
        Mutants::new(self.trials.get().into_iter().flatten().flatten().map(mutant).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::culprits;

    #[test]
    fn only_a_mutant_that_fails_alone_is_killed() {
        let passes = |group: &[usize]| {
            let has = |index| group.contains(&index);
            Ok(!(has(3) || has(40) || has(10) && has(11)))
        };
        let mut found = culprits((0..41).collect(), passes).unwrap();
        found.sort_unstable();
        assert_eq!(found, [3, 40]);
    }
}
