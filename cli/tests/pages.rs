//! What the pages say, and that a model's own text stays text.

use std::time::Duration;

use pecring::explore::{Exploration, Point};
use pecring::report::Report;
use pecring_compiler::{PlanOptions, Program};
use pecring_golden::{Builder, Filter, random};
use pecring_model::{Arithmetic, Model, Reference, Shape};
use pecring_sim::{Conditions, Features, Outcome, Simulator};
use pecring_spec::Config;

const HOSTILE: &str = "\"><script>alert(1)</script></td></title><img src=x onerror='alert(1)'>&lt";

fn run() -> (Program, Vec<(Outcome, Duration)>) {
    let mut net = Builder::new(Arithmetic::Tflite, 0);
    let image = net.input(Shape::new(8, 8, 4));
    let first = net.conv(image, 8, Filter::same(3, 1).with_relu());
    let second = net.conv(first, 4, Filter::same(3, 1));
    let mut graph = net.finish(&[second]);
    graph.nodes.iter_mut().for_each(|node| node.name = HOSTILE.into());
    let config = Config::preset("mac16").unwrap();
    let program = pecring_compiler::compile(&graph, &config, &PlanOptions::default()).unwrap();
    let simulator = Simulator::new(&config, Features::default()).unwrap();
    let runs = simulator.run(&program, &[random::inputs(&graph, 0)], &Conditions::default()).unwrap();
    (program, runs)
}

fn model_of(program: &Program) -> Model {
    let (inputs, outputs, warnings) = Default::default();
    let (graph, float_layers) = (program.graph.clone(), vec![HOSTILE.into()]);
    Model { graph, inputs, outputs, tail: None, reference: Reference::Micro, warnings, float_layers }
}

#[track_caller]
fn check_inert(page: &str) {
    assert!(page.contains("&quot;&gt;&lt;script&gt;alert(1)&lt;/script&gt;"));
    for markup in ["<script", "<img", "<link", "href", "url(", "NaN", "inf%"] {
        assert!(!page.contains(markup), "{markup}");
    }
    assert_eq!(page.matches("<title").count(), page.matches("</title").count());
}

#[test]
fn a_run_shows_its_figures_and_hostile_names_as_text() {
    let (program, runs) = run();
    let mut report = Report::new(&program, &model_of(&program));
    report.host_ops.push(HOSTILE.into());
    report.notes.push(HOSTILE.into());
    report.add_simulation(&runs);
    let outcome = &runs[0].0;
    let page = pecring::html::run_page(HOSTILE, HOSTILE, &report, &program, Some(outcome));
    check_inert(&page);
    let cycles = outcome.counts.cycles;
    assert!(page.contains(&format!("<b>{},{:03}</b>cycles", cycles / 1000, cycles % 1000)));
    assert!(["verdict pass", "core 0", "DMA reads", "<bdi>&quot;"].iter().all(|part| page.contains(part)));

    let last = outcome.timeline.snapshots.last().unwrap();
    assert_eq!((last.cycles, &last.cores, last.traffic), (cycles, &outcome.counts.cores, outcome.traffic));
    let fullest = program.live_bytes().iter().map(|bytes| bytes.iter().sum()).max().unwrap();
    assert!((8 * 8 * 8..=program.description.peak_activation_bytes).contains(&fullest), "{fullest}");

    let mut failed = Report::new(&program, &model_of(&program));
    failed.fail(HOSTILE.into());
    let page = pecring::html::run_page("model", HOSTILE, &failed, &program, None);
    check_inert(&page);
    assert!(page.contains("verdict fail") && !page.contains("utilisation"));
}

#[test]
fn an_exploration_of_one_point_shows_hostile_names_as_text() {
    let point = Point {
        config: Config::default(),
        multipliers: 256,
        sram_bytes: 1 << 18,
        estimated_area_um2: 3e6,
        ram_area_um2: 2e6,
        estimated_cycles: vec![1000],
        estimated_energy_uj: vec![2.5],
        rtl_cycles: Some(vec![1100]),
    };
    let exploration = Exploration {
        models: vec![HOSTILE.into()],
        area: HOSTILE.into(),
        clock_mhz: Some(200.0),
        goal: Default::default(),
        points: vec![point],
        front: vec![0],
        winner: 0,
    };
    let page = pecring::html::explore_page(&exploration);
    check_inert(&page);
    assert!(page.contains("<b>1,100</b>counted on the RTL") && page.contains("2.50 µJ"));
}
