//! What a campaign found, and the merging of shards.

use pecring_spec::Config;
use serde::{Deserialize, Serialize};

use crate::{Campaign, Coverage, Mutants, Options, Points, Shard};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Passed,
    Failed,
    /// It shows nothing either way: no network fits, or a mutant survives.
    Skipped,
}

/// One test's result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    pub status: Status,
    pub seconds: f64,
    /// Networks that ran to their end on the RTL.
    pub networks: usize,
    pub message: Option<String>,
    /// The command that runs a failed test again.
    pub replay: Option<String>,
}

pub(crate) fn kind(name: &str) -> &str {
    name.split('/').next().unwrap_or(name)
}

impl Record {
    pub(crate) fn failed(message: String) -> Record {
        Record { status: Status::Failed, message: Some(message), ..Record::default() }
    }

    pub(crate) fn skipped(message: String) -> Record {
        Record { status: Status::Skipped, ..Record::failed(message) }
    }

    /// The first part of its name.
    pub fn kind(&self) -> &str {
        kind(&self.name)
    }
}

impl From<Result<(), String>> for Record {
    fn from(result: Result<(), String>) -> Record {
        result.map_or_else(Record::failed, |()| Record::default())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub name: String,
    /// `proved` or `failed`. Every proof is unbounded.
    pub status: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub passed: bool,
    pub config: Config,
    pub options: Options,
    pub models: Vec<String>,
    pub coverage: Coverage,
    pub proofs: Vec<Proof>,
    pub mutants: Mutants,
    pub tests: Vec<Record>,
    pub points: Points,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MergeError {
    #[error("the reports differ in their hardware, models or options; merge the shards of one command")]
    Unrelated,
    #[error("the reports are of the shards {found:?} of {count}; give each from 1 to {count} once")]
    Incomplete { found: Vec<u32>, count: u32 },
}

impl Report {
    pub(crate) fn new(campaign: &Campaign, tests: Vec<Record>, points: Points, mutants: Mutants) -> Report {
        let models = campaign.models.iter().map(|model| model.0.clone()).collect();
        Report::summarise(campaign.config.clone(), campaign.options.clone(), models, tests, points, mutants)
    }

    fn summarise(
        config: Config,
        options: Options,
        models: Vec<String>,
        tests: Vec<Record>,
        points: Points,
        mutants: Mutants,
    ) -> Report {
        let proof = |test: &Record| {
            let status = if test.status == Status::Passed { "proved" } else { "failed" };
            Some(Proof { name: test.name.strip_prefix("proof/")?.into(), status: status.into() })
        };
        let (passed, proofs) = (
            tests.iter().all(|test| test.status != Status::Failed),
            tests.iter().filter_map(proof).collect(),
        );
        Report {
            passed,
            config,
            options,
            models,
            coverage: points.coverage(),
            proofs,
            mutants,
            tests,
            points,
        }
    }

    /// The report that one run of all these shards' tests would have given.
    pub fn merge(mut shards: Vec<Report>) -> Result<Report, MergeError> {
        shards.sort_by_key(|report| report.options.shard.index);
        let whole = Shard { index: 1, count: 1 };
        let command = |report: &Report| {
            let options = Options { shard: whole, ..report.options.clone() };
            (report.config.clone(), options, report.models.clone(), report.options.shard.count)
        };
        let first =
            shards.first().map(command).filter(|first| shards.iter().all(|report| command(report) == *first));
        let (config, options, models, count) = first.ok_or(MergeError::Unrelated)?;
        let found: Vec<_> = shards.iter().map(|report| report.options.shard.index).collect();
        if !found.iter().copied().eq(1..=count) {
            return Err(MergeError::Incomplete { found, count });
        }
        let (mut tests, mut points, mut mutants) = (Vec::new(), Points::default(), Vec::new());
        for report in shards {
            tests.extend(report.tests.into_iter().enumerate());
            points.merge(report.points);
            mutants.extend(report.mutants.list);
        }
        // The tests were dealt out in turn.
        tests.sort_by_key(|(round, _)| *round);
        let tests = tests.into_iter().map(|(_, test)| test).collect();
        Ok(Report::summarise(config, options, models, tests, points, Mutants::new(mutants)))
    }
}
