//! Counts the cycles of some small networks under each dataflow on the RTL, and rewrites the table in
//! the page that it is given.

use std::error::Error;
use std::fmt::Write;

use pecring_compiler::Dataflow::{Auto, Broadcast, DataRelay, Direct, PsumExchange, WeightRelay};
use pecring_compiler::{PlanOptions, Transport};
use pecring_golden::{Builder, Filter};
use pecring_model::{Arithmetic, Graph};
use pecring_sim::axi::Timing;
use pecring_sim::{Features, Simulator};
use pecring_spec::Config;
use rand::prelude::*;

const HEADER: &str =
    "| preset | layers | direct | broadcast | data relay | weight relay | psum exchange | auto |\n";

/// The input's size, the kernel's, and each layer's output channels.
type Network = ([usize; 3], usize, &'static [usize]);

const NETWORKS: [Network; 7] = [
    ([16, 16, 16], 3, &[16, 16]),
    ([12, 12, 64], 1, &[64, 64]),
    ([4, 4, 64], 3, &[64, 64]),
    ([16, 16, 1], 5, &[64]),
    ([1, 1, 64], 1, &[64, 64, 64, 64]),
    ([1, 1, 4096], 1, &[16]),
    ([2, 2, 512], 1, &[16]),
];

fn graph((input, kernel, channels): Network) -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(input.into());
    let layer = Filter::same(kernel, 1).with_relu();
    let output = channels.iter().fold(input, |x, &channels| net.conv(x, channels, layer));
    net.finish(&[output])
}

/// None if the forced dataflow does not apply.
fn cycles(
    simulator: &Simulator,
    graph: &Graph,
    options: &PlanOptions,
) -> Result<Option<u64>, Box<dyn Error>> {
    let program = pecring_compiler::compile(graph, &simulator.config, options)?;
    if options.dataflow != Auto && program.description.layers[0].dataflow != options.dataflow {
        return Ok(None);
    }
    let noise = StdRng::seed_from_u64(1).random_iter().take(graph[graph.inputs[0]].shape.elements());
    let golden = pecring_golden::run(&program.graph, &[noise.collect()]);
    Ok(Some(simulator.chip(Timing::Fixed, 1, None)?.run(&program, &golden)?.counts.cycles))
}

/// The cells of a row, with the fewest cycles of any forced choice in bold.
fn cells(simulator: &Simulator, graph: &Graph) -> Result<Vec<String>, Box<dyn Error>> {
    let mut columns = Vec::new();
    for dataflow in [Direct, Broadcast, DataRelay, WeightRelay, PsumExchange, Auto] {
        let has_choice = simulator.config.has_shared() && ![Direct, Auto].contains(&dataflow);
        let transports =
            if has_choice { &[Transport::Ring, Transport::Shared][..] } else { &[Transport::Auto] };
        let plans =
            transports.iter().map(|&transport| PlanOptions { dataflow, transport, ..Default::default() });
        let counts: Vec<_> = plans.map(|plan| cycles(simulator, graph, &plan)).collect::<Result<_, _>>()?;
        columns.push((dataflow != Auto, counts.into_iter().flatten().collect::<Vec<_>>()));
    }
    let best = columns.iter().filter(|(forced, _)| *forced).flat_map(|(_, counts)| counts).min().copied();
    let cell = |(forced, counts): &(bool, Vec<u64>)| {
        let figure =
            |&count| if *forced && Some(count) == best { format!("**{count}**") } else { format!("{count}") };
        if counts.is_empty() { "-".into() } else { counts.iter().map(figure).collect::<Vec<_>>().join(" / ") }
    };
    Ok(columns.iter().map(cell).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of docs/dataflows.md")?;
    let page = std::fs::read_to_string(&path)?;
    let (before, rest) = page.split_once(HEADER).ok_or("the page has no table of cycles")?;
    let after: String = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
    let mut table = format!("{HEADER}| --- | --- |{}\n", " ---: |".repeat(6));
    for preset in ["mac256", "ring256"] {
        let simulator =
            Simulator::new(&Config::preset(preset).ok_or("no such preset")?, Features::default())?;
        for network @ ([rows, columns, depth], kernel, channels) in NETWORKS {
            let channels: String = channels.iter().map(|channels| format!(" → {channels}")).collect();
            let layers = match rows * columns {
                1 => format!("fully connected, {depth}{channels}"),
                _ => format!("{kernel}×{kernel} on {rows}×{columns}, {depth}{channels}"),
            };
            writeln!(table, "| {preset} | {layers} | {} |", cells(&simulator, &graph(network))?.join(" | "))?;
        }
    }
    print!("{table}");
    Ok(std::fs::write(path, [before, &table, &after].concat())?)
}
