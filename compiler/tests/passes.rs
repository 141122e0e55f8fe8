//! Small networks after each pass, and the pages of the manual that quote them.
//!
//! `UPDATE_EXPECT=1 cargo test -p pecring-compiler --test passes` rewrites both. Read the difference.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use expect_test::expect_file;
use pecring_compiler::{Dataflow, Listing, Order, PlanOptions, Program, Transport, compile};
use pecring_golden::Builder;
use pecring_model::{Arithmetic, Graph, Model, Shape};
use pecring_spec::Hardware;

/// The layer of the example that the manual follows.
const LAYER: usize = 0;

fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

fn compiled(graph: &Graph, options: &PlanOptions) -> Program {
    let hardware = Hardware { config: Some(path("tests/snapshots/build.toml")), ..Hardware::default() };
    compile(graph, &hardware.resolve().unwrap(), options).unwrap()
}

fn example() -> Program {
    let model = Model::load(&path("../examples/digits/model.tflite"), &Default::default()).unwrap();
    compiled(&model.graph, &PlanOptions::default())
}

/// The fingerprint changes with every key and field, whether or not the compiler reads it.
fn check(name: &str, text: &str) {
    let lines = text.lines().map(|line| line.split(" fingerprint").next().unwrap_or(line).trim_end());
    expect_file![path(&format!("tests/snapshots/{name}.txt"))]
        .assert_eq(&(lines.collect::<Vec<_>>().join("\n") + "\n"));
}

/// Holds a page's fenced blocks of one language to `blocks`.
fn check_page(name: &str, language: &str, blocks: &[String]) {
    let (page, fence) = (path(&format!("../docs/{name}")), format!("```{language}\n"));
    let text = std::fs::read_to_string(&page).unwrap();
    let mut parts: Vec<_> = text.splitn(blocks.len() + 1, &fence).map(str::to_owned).collect();
    assert_eq!(parts.len(), blocks.len() + 1, "{name} lacks a block");
    for (part, block) in parts[1..].iter_mut().zip(blocks) {
        part.replace_range(..part.find("```").unwrap(), &format!("{}\n", block.trim_end()));
    }
    expect_file![page].assert_eq(&parts.join(&fence));
}

#[test]
fn the_example_after_each_pass() {
    let program = example();
    for &pass in Listing::value_variants() {
        check(pass.to_possible_value().unwrap().get_name(), &program.print(pass));
    }
}

#[test]
fn two_convolutions_in_each_other_dataflow() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::new(16, 2, 8));
    let output = [16, 8]
        .into_iter()
        .fold(input, |x, channels| net.conv(x, channels, pecring_golden::Filter::same(3, 1)));
    let graph = net.finish(&[output]);
    for dataflow in [Dataflow::Broadcast, Dataflow::DataRelay, Dataflow::WeightRelay, Dataflow::PsumExchange]
    {
        let options = PlanOptions { dataflow, transport: Transport::Ring, ..PlanOptions::default() };
        check(&dataflow.to_string(), &compiled(&graph, &options).print(Listing::Schedule));
    }
    let options = PlanOptions { schedule: Order::DepthFirst, ..PlanOptions::default() };
    check("depth-first", &compiled(&graph, &options).print(Listing::Schedule));
}

#[test]
fn the_manual_follows_a_layer_as_it_is_compiled() {
    let program = example();
    let section = |pass, heading: &str| {
        let text = program.print(pass);
        let lines = text.lines().skip_while(|line| !line.starts_with(&format!("{heading} {LAYER}")));
        let own = lines.enumerate().take_while(|(index, line)| *index == 0 || !line.starts_with(heading));
        own.map(|(_, line)| format!("{line}\n")).collect::<String>()
    };
    let (graph, layer) = (program.print(Listing::Graph), &program.description.layers[LAYER]);
    let node = format!("t{}:", program.graph.nodes[LAYER].output.0);
    let multipliers = u64::from(program.description.config.multipliers());
    let blocks = [
        graph.lines().find(|line| line.starts_with(&node)).unwrap().to_owned(),
        section(Listing::Kernels, "layer"),
        section(Listing::Schedule, "layer"),
        section(Listing::Instructions, "# layer"),
        format!(
            "products                 {}\nover {multipliers} multipliers      {}\nestimated cycles         {}",
            layer.macs,
            layer.macs / multipliers,
            layer.estimated_cycles
        ),
    ];
    check_page("one-layer.md", "text", &blocks);
}

#[test]
fn the_manual_quotes_the_dataflow_that_is_tested() {
    check_page("extending.md", "rust", &[include_str!("extending/row_bands.rs").to_owned()]);
}
