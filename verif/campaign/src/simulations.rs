//! The tests that simulate a unit or the chip. The regression runs them on the design, and mutation on its mutants.

use hdl_gen::Unit;
use pecring_bench::Bench;
use pecring_sim::failures;
use pecring_verilator::Model;

use crate::methods::Scenario;
use crate::session::Session;
use crate::{Campaign, Level, host, seed_of};

/// Starts the name of a test that is the same at every seed.
pub const FIXED: &str = "fixed/";

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Unit(Unit),
    Host(&'static host::Check),
    Network(&'a Scenario),
    Fault(&'static failures::Check),
}

pub struct Simulation<'a> {
    pub name: String,
    pub subject: Subject<'a>,
    pub seed: u64,
    pub is_fixed: bool,
}

impl Campaign {
    /// The full level runs each twice: with fixed stimulus, so that coverage needs no luck, and with the seed's.
    pub(crate) fn simulations<'a>(&self, scenarios: &'a [Scenario]) -> Vec<Simulation<'a>> {
        let units =
            Unit::all(&self.config).into_iter().map(|unit| ("unit", unit.name(), Subject::Unit(unit)));
        let subjects: Vec<_> = units
            .chain(host::CHECKS.iter().map(|check| ("host", check.name.into(), Subject::Host(check))))
            .chain(scenarios.iter().map(|each| ("network", each.name.clone(), Subject::Network(each))))
            .chain(failures::CHECKS.iter().map(|check| ("fault", check.name.into(), Subject::Fault(check))))
            .collect();
        let mut all = Vec::new();
        for &is_fixed in self.options.level.choose(&[false][..], &[true, false]) {
            all.extend(subjects.iter().map(|(kind, name, subject)| Simulation {
                name: format!("{}{kind}/{name}", if is_fixed { FIXED } else { "" }),
                subject: *subject,
                seed: if is_fixed { seed_of(0, &format!("{FIXED}{name}")) } else { self.seed(name) },
                is_fixed,
            }));
        }
        all
    }

    pub(crate) fn bench(&self, unit: Unit, model: Model, seed: u64) -> Bench<'_> {
        let is_rich = matches!(
            unit,
            Unit::PecArray | Unit::Requantisers | Unit::AxiPorts | Unit::RowUnit | Unit::WideUnit
        );
        let cases = match self.options.level {
            Level::Quick => [15, 30],
            Level::Full => [20, 50],
        };
        Bench {
            unit,
            config: &self.config,
            model,
            seed,
            cases: cases[usize::from(is_rich)],
            shrink: false,
            wave: None,
        }
    }

    pub(crate) fn session(&self, scenario: &Scenario, seed: u64) -> Session {
        Session::random(&self.config, scenario, self.options.level.choose(3, 4), &scenario.goals, seed)
    }
}
