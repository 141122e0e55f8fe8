//! `run` counts cycles on the fast form of the RTL, so that must do what the generated files do.

use pecring_compiler::{PlanOptions, compile};
use pecring_golden::random::{self, Options};
use pecring_sim::axi::Timing;
use pecring_sim::{Features, Job, Simulator};
use pecring_spec::Config;

/// The monitor checks each result's value and place on both, so this compares when things happen.
#[test]
fn it_runs_in_step_with_the_generated_rtl() {
    let config = Config::preset("mac256").unwrap();
    let forms = [Simulator::new(&config, Features::default()).unwrap(), Simulator::fast(&config).unwrap()];
    let options = Options {
        matrix_products: true,
        int16: true,
        longest_row: random::LONGEST_ROW,
        ..Options::new(config.lanes as usize, 12)
    };
    for seed in 0..30 {
        let graph = random::graph(seed, &options);
        let program = compile(&graph, &config, &PlanOptions::default()).unwrap();
        let golden = pecring_golden::run(&program.graph, &random::inputs(&graph, seed));
        let [generated, fast] = forms.each_ref().map(|form| {
            let mut chip = form.chip(Timing::Random, seed, None).unwrap();
            let (mut job, mut events) = (Job::load(&mut chip, &program, &golden).unwrap(), Vec::new());
            job.start().unwrap();
            let outcome = job.finish(|cycle| {
                let cores =
                    cycle.cores.iter().map(|core| (core.activity, core.result, core.sent, core.write.valid));
                events.push((cores.collect::<Vec<_>>(), cycle.hub.retired));
            });
            assert_eq!(outcome.unwrap().counts.cycles, events.len() as u64);
            events
        });
        let parting = generated.iter().zip(&fast).position(|(generated, fast)| generated != fast);
        assert_eq!((parting, generated.len()), (None, fast.len()), "seed {seed}");
    }
}
