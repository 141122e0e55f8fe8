//! What a campaign found, and the merging of shards.

use serde::{Deserialize, Serialize};

use crate::{Campaign, Coverage, Mutants, Options, Points, Provenance, Shard};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Passed,
    Failed,
    /// It shows nothing either way: no network fits, a mutant survives, or it does not apply to edited RTL.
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
    /// `proved`, `failed`, or `skipped` for edited RTL. Every proof is unbounded.
    pub status: String,
}

/// What was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    /// With the keys of the version that wrote it.
    pub config: serde_json::Value,
    pub options: Options,
    pub models: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Something was checked, nothing failed, and no figure is under its threshold.
    pub passed: bool,
    /// A sentence for each figure that is.
    #[serde(default)]
    pub shortfalls: Vec<String>,
    #[serde(flatten)]
    pub provenance: Provenance,
    #[serde(flatten)]
    pub command: Command,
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
    #[error("the reports come from different versions of pecring: {0} and {1}; run all shards with one")]
    Versions(String, String),
    #[error(
        "a report has format {0}, which is newer than this pecring; merge with the version that wrote it"
    )]
    NewerFormat(u32),
    #[error("{0} changed between the shards, whose hashes of it differ; run all shards again")]
    Changed(&'static str),
    #[error("the reports are of the shards {found:?} of {count}; give each from 1 to {count} once")]
    Incomplete { found: Vec<u32>, count: u32 },
}

impl Report {
    pub(crate) fn new(campaign: &Campaign, tests: Vec<Record>, points: Points, mutants: Mutants) -> Report {
        let command = Command {
            config: serde_json::to_value(&campaign.config).expect("a configuration is a table"),
            options: campaign.options.clone(),
            models: campaign.models.iter().map(|model| model.name.clone()).collect(),
        };
        Report::summarise(Provenance::of(campaign), command, tests, points, mutants)
    }

    fn summarise(
        provenance: Provenance,
        command: Command,
        tests: Vec<Record>,
        points: Points,
        mutants: Mutants,
    ) -> Report {
        let proof = |test: &Record| {
            let status = match test.status {
                Status::Passed => "proved",
                Status::Failed => "failed",
                Status::Skipped => "skipped",
            };
            Some(Proof { name: test.name.strip_prefix("proof/")?.into(), status: status.into() })
        };
        let any = |status| tests.iter().any(|test| test.status == status);
        // A mutant that survives is skipped, but the regression has passed before it was tried.
        let is_checked = any(Status::Passed) || mutants.total > 0;
        let coverage = points.coverage();
        let shortfalls = command.options.shortfalls(&coverage, &mutants);
        let passed = !any(Status::Failed) && is_checked && shortfalls.is_empty();
        let proofs = tests.iter().filter_map(proof).collect();
        Report { passed, shortfalls, provenance, command, coverage, proofs, mutants, tests, points }
    }

    /// The report that one run of all these shards' tests would have given.
    pub fn merge(mut shards: Vec<Report>) -> Result<Report, MergeError> {
        shards.sort_by_key(|report| report.command.options.shard.index);
        let unsharded = |report: &Report| {
            let mut command = report.command.clone();
            let count = std::mem::replace(&mut command.options.shard, Shard { index: 1, count: 1 }).count;
            (command, count)
        };
        let first = shards.first().ok_or(MergeError::Unrelated)?;
        let provenance = first.provenance.clone();
        for report in &shards {
            provenance.check_version(&report.provenance)?;
            if unsharded(report) != unsharded(first) {
                return Err(MergeError::Unrelated);
            }
            provenance.check_contents(&report.provenance)?;
        }
        let (command, count) = unsharded(first);
        let found: Vec<_> = shards.iter().map(|report| report.command.options.shard.index).collect();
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
        Ok(Report::summarise(provenance, command, tests, points, Mutants::new(mutants)))
    }
}
