//! Verifies one configuration of the RTL: regression, proofs, coverage and mutation.
//!
//! A [`Campaign`] is a list of named tests that follows from its configuration, level and seed alone. So any
//! test can be replayed by its name, and shards that run apart merge into one [`Report`].

mod counters;
mod coverage;
mod detectors;
mod features;
mod host;
mod junit;
mod methods;
mod mutants;
mod options;
mod provenance;
mod regression;
mod report;
mod scramble;
mod session;
mod simulations;
mod soak;
mod thresholds;

use std::path::PathBuf;
use std::time::Instant;

use pecring_model::Graph;
use pecring_sim::EditedRtl;
use pecring_spec::Config;
use pecring_sv::Design;
use sha2::{Digest, Sha256};

pub use coverage::{Coverage, Points};
pub use mutants::{Judgement, Mutant, Mutants};
pub use options::{Level, Options, Shard};
pub use provenance::{ModelHash, Provenance};
pub use report::{Command, MergeError, Record, Report, Status};
pub use thresholds::{Thresholds, percent};

/// Why a campaign could not run. A test that fails is no error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tool(#[from] pecring_tools::Error),
    #[error(transparent)]
    Simulator(#[from] pecring_verilator::Error),
    #[error(transparent)]
    Bundle(#[from] pecring_sim::BundleError),
    #[error(transparent)]
    Proof(#[from] pecring_proofs::Error),
    #[error(transparent)]
    FourState(#[from] pecring_testbench::Error),
    #[error("cannot use a temporary file: {0}; set TMPDIR to a folder that can be written")]
    Temporary(#[from] std::io::Error),
    #[error("{name}: {cause}")]
    Model { name: String, cause: pecring_compiler::CompileError },
    #[error("no test at this level is called `{0}`; --list names them")]
    NoSuchTest(String),
}

/// A user's own network.
pub struct UserModel {
    pub name: String,
    pub graph: Graph,
    pub hash: ModelHash,
}

pub struct Campaign {
    pub config: Config,
    /// The files to test in place of those that `config` gives.
    pub rtl: Option<EditedRtl>,
    pub options: Options,
    pub models: Vec<UserModel>,
    /// An FST file, for a campaign of one test.
    pub wave: Option<PathBuf>,
    /// Where the proofs' `.sby` files, logs and traces stay.
    pub proofs: Option<PathBuf>,
}

type Run<'a> = Box<dyn Fn() -> Result<Record, Error> + Sync + 'a>;

/// A test's name starts with its kind, as in `unit/ring`.
struct Test<'a> {
    name: String,
    run: Run<'a>,
}

impl<'a> Test<'a> {
    fn new(name: String, run: impl Fn() -> Result<Record, Error> + Sync + 'a) -> Self {
        Test { name, run: Box::new(run) }
    }
}

impl Campaign {
    /// The chip under test.
    fn design(&self) -> Design {
        self.rtl
            .as_ref()
            .map_or_else(|| hdl_gen::design(&self.config.traced(), hdl_gen::PREFIX), EditedRtl::chip)
    }

    /// How many mutants or soaks the level has by default. Both make RTL of their own, so edited RTL has none.
    fn at_full_level(&self, count: u16) -> u16 {
        if self.rtl.is_some() { 0 } else { self.options.level.choose(0, count) }
    }

    /// A seed of its own for each name, so that no test depends on which others run.
    fn seed(&self, name: &str) -> u64 {
        seed_of(self.options.seed, name)
    }

    /// The tests that `--only` and `--shard` leave.
    fn select<'a>(&self, mut tests: Vec<Test<'a>>) -> Result<Vec<Test<'a>>, Error> {
        let Options { only, shard, .. } = &self.options;
        let is_under = |name: &str, group: &str| std::path::Path::new(name).starts_with(group);
        if let Some(unknown) = only.iter().find(|group| !tests.iter().any(|test| is_under(&test.name, group)))
        {
            return Err(Error::NoSuchTest(unknown.clone()));
        }
        tests.retain(|test| only.is_empty() || only.iter().any(|group| is_under(&test.name, group)));
        Ok(tests.into_iter().skip(shard.index as usize - 1).step_by(shard.count as usize).collect())
    }

    fn with_tests<T>(
        &self,
        work: impl FnOnce(Vec<Test>, &regression::Regression, &mutants::Mutator) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let chosen = mutants::sample(self);
        let (regression, mutator) =
            (regression::Regression::new(self)?, mutants::Mutator::new(self, &chosen));
        let tests = [regression.tests(), mutator.tests(), soak::tests(self)];
        work(self.select(tests.into_iter().flatten().collect())?, &regression, &mutator)
    }

    /// The names of the tests that would run.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        self.with_tests(|tests, _, _| Ok(tests.into_iter().map(|test| test.name).collect()))
    }

    /// Whether a test can write a wave.
    pub fn has_wave(name: &str) -> bool {
        ["unit", "network", "model", "host", "soak"]
            .contains(&report::kind(name.trim_start_matches(simulations::FIXED)))
    }

    /// Runs the tests kind by kind on all cores, and shows each kind's records as they become known.
    /// `replay` gives the command that runs a test again.
    pub fn run(
        &self,
        replay: impl Fn(&str) -> String + Sync,
        mut show: impl FnMut(&[Record]),
    ) -> Result<Report, Error> {
        self.with_tests(|tests, regression, mutator| {
            let mut records = Vec::new();
            for kind in tests.chunk_by(|a, b| report::kind(&a.name) == report::kind(&b.name)) {
                mutator.judge(kind.iter().map(|test| test.name.as_str()))?;
                let done = pecring_tools::map_in_parallel(kind, |_, test| {
                    let started = Instant::now();
                    let record = (test.run)()?;
                    let (name, seconds) =
                        (test.name.clone(), record.seconds + started.elapsed().as_secs_f64());
                    let replay = (record.status == Status::Failed).then(|| replay(&name));
                    Ok::<_, Error>(Record { name, seconds, replay, ..record })
                })?;
                show(&done);
                records.extend(done);
            }
            Ok(Report::new(self, records, regression.points()?, mutator.judged()))
        })
    }
}

fn seed_of(seed: u64, name: &str) -> u64 {
    let digest = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(name).finalize();
    u64::from_le_bytes(std::array::from_fn(|byte| digest[byte]))
}

/// A value that is made once, when a test first needs it.
struct Lazy<T>(std::sync::Mutex<Option<std::sync::Arc<T>>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Lazy(None.into())
    }
}

impl<T> Lazy<T> {
    fn get(&self, make: impl FnOnce() -> Result<T, Error>) -> Result<std::sync::Arc<T>, Error> {
        let mut slot = self.0.lock().expect("no test panics");
        let value = slot.take().map_or_else(|| make().map(Into::into), Ok)?;
        Ok(slot.insert(value).clone())
    }
}
