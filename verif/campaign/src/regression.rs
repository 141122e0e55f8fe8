//! The tests of the design as it is: unit benches, networks, faults, proofs and four-state runs.

use std::sync::Arc;

use hdl_gen::{PREFIX, Unit};
use pecring_bench::Bench;
use pecring_compiler::{Order, PlanOptions};
use pecring_golden::random;
use pecring_model::Graph;
use pecring_proofs::{Proof, Verdict};
use pecring_sim::{EditedRtl, Features, Simulator, build_of, failures};
use pecring_spec::Config;
use pecring_sv::Design;
use pecring_verilator::Model;

use crate::coverage::{Collector, Points};
use crate::methods::{Scenario, scenarios};
use crate::session::{Network, Session};
use crate::{Campaign, Error, Lazy, Level, Record, Test, UserModel, host};

pub struct Regression<'a> {
    campaign: &'a Campaign,
    scenarios: Vec<Scenario>,
    /// The user's models.
    own: Vec<Session>,
    chip: Lazy<Simulator>,
    collector: &'static Collector,
}

impl Campaign {
    pub(crate) fn bench(&self, unit: Unit, model: Model) -> Bench<'_> {
        let cases = match unit {
            Unit::PecArray | Unit::Requantisers | Unit::AxiPorts => self.options.level.choose(30, 100),
            _ => self.options.level.choose(15, 40),
        };
        Bench {
            unit,
            config: &self.config,
            model,
            seed: self.seed(&unit.name()),
            cases,
            shrink: false,
            wave: None,
        }
    }

    pub(crate) fn session(&self, scenario: &Scenario) -> Session {
        let count = self.options.level.choose(3, 8);
        Session::random(&self.config, scenario, count, self.seed(&scenario.name))
    }

    /// A small network with every kind of layer.
    pub(crate) fn example(&self, config: &Config) -> Result<Network, Error> {
        self.network("the example network", &pecring_testbench::example(), config, Order::Auto)
    }

    fn network(&self, name: &str, graph: &Graph, config: &Config, schedule: Order) -> Result<Network, Error> {
        let inputs = random::inputs(graph, self.seed(&format!("{schedule}")));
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
            let network = |schedule| campaign.network(name, graph, &campaign.config, schedule);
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
        let mut model = build_of(design, features).load()?;
        self.campaign.rtl.iter().try_for_each(|rtl| rtl.check_ports(design, model))?;
        model.observer = features.coverage.then_some(self.collector as _);
        Ok(model)
    }

    fn chip(&self) -> Result<Arc<Simulator>, Error> {
        self.chip.get(|| {
            let config = self.campaign.config.clone();
            let design = self.campaign.design();
            let model = self.build(&design)?;
            if self.measures_code() {
                self.collector.learn_points(&design, model)?;
            }
            Ok(Simulator { config, model })
        })
    }

    fn run(&self, session: &Session, scenario: Option<&Scenario>) -> Result<Record, Error> {
        if session.networks.is_empty() {
            return Ok(Record::skipped(format!("no network fits this build: {}", session.refusals[0])));
        }
        let chip = self.chip()?;
        let outcomes = match session.run(&chip, self.campaign.wave.as_deref()) {
            Ok((outcomes, _)) => outcomes,
            Err(failure) => return Ok(Record::failed(session.explain(&chip, failure))),
        };
        for (name, reached) in scenario.iter().flat_map(|scenario| &scenario.goals) {
            if session
                .networks
                .iter()
                .zip(&outcomes)
                .any(|(network, outcome)| reached(&network.program, outcome))
            {
                self.collector.reach(name);
            }
        }
        Ok(Record { networks: outcomes.len(), ..Record::default() })
    }

    pub fn tests(&self) -> Vec<Test<'_>> {
        let (campaign, config) = (self.campaign, &self.campaign.config);
        let mut tests: Vec<_> = campaign.rtl.iter().flat_map(wrapper_tests).collect();
        for unit in Unit::all(config) {
            tests.push(Test::new(format!("unit/{}", unit.name()), move || {
                let design = unit.design(config);
                let design = match campaign.rtl.as_ref().map(|rtl| rtl.unit(&design)) {
                    Some(Err(file)) => {
                        return Ok(Record::skipped(format!(
                            "{file} is edited, and this bench needs it with other sizes"
                        )));
                    }
                    Some(Ok(edited)) => edited,
                    None => design,
                };
                let bench = campaign.bench(unit, self.build(&design)?);
                Ok(Bench { shrink: true, wave: campaign.wave.as_deref(), ..bench }.check().into())
            }));
        }
        for check in host::CHECKS {
            let name = check.name;
            tests.push(Test::new(format!("host/{name}"), move || {
                let result = check.run(&*self.chip()?, campaign.seed(name), campaign.wave.as_deref());
                Ok(result.map_err(|fault| fault.to_string()).into())
            }));
        }
        for scenario in &self.scenarios {
            let run = move || self.run(&campaign.session(scenario), Some(scenario));
            tests.push(Test::new(format!("network/{}", scenario.name), run));
        }
        for (number, session) in (1..).zip(&self.own) {
            tests.push(Test::new(format!("model/{number}"), move || self.run(session, None)));
        }
        for check in failures::CHECKS {
            tests.push(Test::new(format!("fault/{}", check.name), move || {
                let Network { program, golden, .. } = campaign.example(config)?;
                let result = check.run(&*self.chip()?, &program, &golden, campaign.seed(check.name));
                Ok(result.map_err(|fault| fault.to_string()).into())
            }));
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
            self.chip()?;
        }
        let goals = self.scenarios.iter().flat_map(|scenario| &scenario.goals).map(|goal| goal.0);
        self.collector.points(goals)
    }
}
