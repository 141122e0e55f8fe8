//! The tests of the design as it is: unit benches, networks, faults, proofs and four-state runs.

use hdl_gen::{PREFIX, Unit};
use pecring_bench::Bench;
use pecring_compiler::{Order, PlanOptions};
use pecring_golden::random;
use pecring_model::Graph;
use pecring_proofs::{Proof, Verdict};
use pecring_sim::{EditedRtl, Features, Simulator, build_of};
use pecring_spec::Config;
use pecring_sv::Design;
use pecring_verilator::Model;

use crate::coverage::{Collector, Points};
use crate::methods::{Goal, Scenario, scenarios};
use crate::session::{Network, Session};
use crate::simulations::{Simulation, Subject};
use crate::{Campaign, Error, Lazy, Level, Record, Test, UserModel};

pub struct Regression<'a> {
    campaign: &'a Campaign,
    scenarios: Vec<Scenario>,
    /// The user's models.
    own: Vec<Session>,
    chip: Lazy<Model>,
    collector: &'static Collector,
}

impl Campaign {
    /// A small network with every kind of layer.
    pub(crate) fn example(&self, config: &Config) -> Result<Network, Error> {
        let graph = pecring_testbench::example();
        self.network("the example network", (&graph, 0), config, Order::Auto)
    }

    fn network(
        &self,
        name: &str,
        (graph, seed): (&Graph, u64),
        config: &Config,
        schedule: Order,
    ) -> Result<Network, Error> {
        let inputs = random::inputs(graph, seed);
        Network::new(
            graph,
            &inputs,
            config,
            &PlanOptions { schedule, memory: self.options.memory, ..PlanOptions::default() },
        )
        .map_err(|cause| Error::Model { name: name.into(), cause })
    }
}

/// A test of each wrapper that the user may have replaced, alone.
fn wrapper_tests(rtl: &EditedRtl) -> Vec<Test<'_>> {
    let test = |wrapper| {
        Test::new(format!("wrapper/{wrapper}"), move || {
            match pecring_testbench::check_wrapper(&rtl.chip(), wrapper, &rtl.files_for(wrapper)) {
                Err(pecring_testbench::Error::Failed(rule)) => Ok(Record::failed(rule)),
                result => Ok(result.map(|()| Record::default())?),
            }
        })
    };
    pecring_testbench::wrappers(&rtl.chip()).into_iter().map(test).collect()
}

impl<'a> Regression<'a> {
    /// Compiles the user's models, so that a refusal comes before any long work.
    pub fn new(campaign: &'a Campaign) -> Result<Self, Error> {
        let mut own = Vec::new();
        for UserModel { name, graph, .. } in &campaign.models {
            let network = |schedule| {
                let seed = campaign.seed(&format!("{schedule}"));
                campaign.network(name, (graph, seed), &campaign.config, schedule)
            };
            let mut networks = vec![network(Order::Auto)?];
            if campaign.options.level == Level::Full {
                networks.extend([Order::Layer, Order::DepthFirst].into_iter().flat_map(network));
            }
            own.push(Session::of(networks, campaign.seed("model")));
        }
        let (scenarios, collector) = (scenarios(&campaign.config), Box::leak(Box::default()));
        Ok(Regression { campaign, scenarios, own, chip: Lazy::default(), collector })
    }

    fn measures_code(&self) -> bool {
        self.campaign.options.level == Level::Full && self.campaign.wave.is_none()
    }

    fn build(&self, design: &Design) -> Result<Model, Error> {
        let features = Features {
            wave: self.campaign.wave.is_some(),
            coverage: self.measures_code(),
            brief: self.measures_code(),
        };
        let model = build_of(design, features).load()?;
        self.campaign.rtl.iter().try_for_each(|rtl| rtl.check_ports(design, model))?;
        Ok(model)
    }

    fn observed(&self, mut model: Model, is_fixed: bool) -> Model {
        model.observer = self.measures_code().then(|| self.collector.observer(is_fixed));
        model
    }

    fn chip(&self, is_fixed: bool) -> Result<Simulator, Error> {
        let model = self.chip.get(|| {
            let design = self.campaign.design();
            let model = self.build(&design)?;
            if self.measures_code() {
                self.collector.learn_points(&design, model)?;
            }
            Ok(model)
        })?;
        Ok(Simulator { config: self.campaign.config.clone(), model: self.observed(*model, is_fixed) })
    }

    fn run(&self, session: &Session, goals: &[Goal], is_fixed: bool) -> Result<Record, Error> {
        if session.networks.is_empty() {
            return Ok(Record::skipped(format!("no network fits this build: {}", session.refusals[0])));
        }
        let chip = self.chip(is_fixed)?;
        if let Err(failure) = session.run(&chip, self.campaign.wave.as_deref()) {
            return Ok(Record::failed(session.explain(&chip, failure)));
        }
        let is_reached =
            |(_, reaches): &&Goal| session.networks.iter().any(|network| reaches(&network.program));
        goals.iter().filter(is_reached).for_each(|(name, _)| self.collector.reach(name, is_fixed));
        Ok(Record { networks: session.networks.len(), ..Record::default() })
    }

    fn run_bench(&self, unit: Unit, seed: u64, is_fixed: bool) -> Result<Record, Error> {
        let (campaign, design) = (self.campaign, unit.design(&self.campaign.config));
        let design = match campaign.rtl.as_ref().map(|rtl| rtl.unit(&design)) {
            Some(Err(file)) => {
                return Ok(Record::skipped(format!(
                    "{file} is edited, and this bench needs it with other sizes"
                )));
            }
            Some(Ok(edited)) => edited,
            None => design,
        };
        let bench = campaign.bench(unit, self.observed(self.build(&design)?, is_fixed), seed);
        Ok(Bench { shrink: true, wave: campaign.wave.as_deref(), ..bench }.check().into())
    }

    fn simulate(&self, &Simulation { subject, seed, is_fixed, .. }: &Simulation) -> Result<Record, Error> {
        let campaign = self.campaign;
        let result = match subject {
            Subject::Unit(unit) => return self.run_bench(unit, seed, is_fixed),
            Subject::Network(scenario) => {
                return self.run(&campaign.session(scenario, seed), &scenario.goals, is_fixed);
            }
            Subject::Host(check) => check.run(&self.chip(is_fixed)?, seed, campaign.wave.as_deref()),
            Subject::Fault(check) => {
                let Network { program, golden, .. } = campaign.example(&campaign.config)?;
                check.run(&self.chip(is_fixed)?, &program, &golden, seed)
            }
        };
        Ok(result.map(drop).map_err(|fault| fault.to_string()).into())
    }

    pub fn tests(&self) -> Vec<Test<'_>> {
        let (campaign, config) = (self.campaign, &self.campaign.config);
        let mut tests: Vec<_> = campaign.rtl.iter().flat_map(wrapper_tests).collect();
        for simulation in campaign.simulations(&self.scenarios) {
            tests.push(Test::new(simulation.name.clone(), move || self.simulate(&simulation)));
        }
        for (number, session) in (1..).zip(&self.own) {
            tests.push(Test::new(format!("model/{number}"), move || self.run(session, &[], false)));
        }
        let is_full = campaign.options.level == Level::Full;
        for proof in pecring_proofs::all(config).into_iter().filter(|proof| proof.quick || is_full) {
            tests.push(Test::new(format!("proof/{}", proof.name), move || self.prove(&proof)));
        }
        if is_full {
            tests.push(Test::new("four-state/rtl".into(), move || {
                let design =
                    campaign.rtl.as_ref().map_or_else(|| hdl_gen::design(config, PREFIX), |rtl| rtl.chip());
                self.four_state(&design, config, pecring_testbench::Level::Rtl)
            }));
        }
        if is_full && campaign.rtl.is_none() {
            // A larger build's netlist takes Icarus hours.
            let small =
                Config { clock_gates: config.clock_gates, ..Config::preset("mac16").expect("a preset") };
            tests.push(Test::new("four-state/mac16-netlist".into(), move || {
                self.four_state(&hdl_gen::design(&small, PREFIX), &small, pecring_testbench::Level::Netlist)
            }));
        }
        tests
    }

    fn prove(&self, proof: &Proof) -> Result<Record, Error> {
        if let Some(file) = self.campaign.rtl.iter().flat_map(|rtl| rtl.changed_in(&proof.design)).next() {
            return Ok(Record::skipped(format!(
                "{file} is edited, and a proof holds only for the generated text"
            )));
        }
        let scratch = pecring_tools::Scratch::new()?;
        Ok(match proof.run(self.campaign.proofs.as_deref().unwrap_or(scratch.path()))? {
            Verdict::Proved => {
                Record { message: Some(format!("{} {}", proof.claim, proof.limits)), ..Record::default() }
            }
            Verdict::Failed(log) => Record::failed(log),
        })
    }

    fn four_state(
        &self,
        design: &Design,
        config: &Config,
        level: pecring_testbench::Level,
    ) -> Result<Record, Error> {
        Ok(self.campaign.example(config)?.four_state(design, level)?.into())
    }

    /// What the tests so far have covered.
    pub fn points(&self) -> Result<Points, Error> {
        if self.collector.lacks_points() {
            self.chip(false)?;
        }
        let goals = self.scenarios.iter().flat_map(|scenario| &scenario.goals).map(|goal| goal.0);
        Ok(self.collector.points(goals, self.campaign.options.level == Level::Full))
    }
}
