//! What the compiler has a place for, beyond what a graph can ask for: other dataflows and other operands.

mod row_bands;

use std::sync::Arc;

use pecring_compiler::lower::{Home, Network, lower};
use pecring_compiler::{Listing, compile_network};
use pecring_golden::random;
use pecring_model::Graph;
use pecring_spec::Config;
use pecring_spec::isa::{Body, Space};

use super::{chain, verify};

fn lowered(graph: &Graph, config: &Config) -> Network {
    lower(graph, config, &Default::default()).unwrap()
}

#[test]
fn a_dataflow_in_one_file_runs_the_layers_that_it_accepts() {
    let (graph, config) = (chain(4, 10), Config { cores: 4, shared_kib: 32, ..Config::default() });
    let schedulers = vec![Arc::new(row_bands::RowBands) as _];
    let program = compile_network(graph.clone(), lowered(&graph, &config), &config, schedulers).unwrap();
    verify(&program, &graph, &random::inputs(&graph, 1));

    // The first and the last layer have an operand in external memory.
    let schedule = program.print(Listing::Schedule);
    let headings: Vec<_> = schedule.lines().filter(|line| line.starts_with("layer")).collect();
    assert_eq!(headings, ["layer 0: direct", "layer 1: row bands", "layer 2: row bands", "layer 3: direct"]);
    let bands = program.tracked.iter().filter_map(|tracked| match tracked.body {
        Body::Compute(compute) if tracked.layer == 1 => Some(compute.rows),
        _ => None,
    });
    assert_eq!(bands.collect::<Vec<_>>(), [3, 3, 2, 2]);
}

#[test]
fn no_later_tensor_overwrites_state() {
    let (graph, config) = (chain(6, 10), Config { shared_kib: 0, ..Config::default() });
    let mut network = lowered(&graph, &config);
    let state = &mut network.storages[network.layers[0].kernels[0].dest.storage.0];
    (state.home, network.state_bytes) = (Home::State(0), state.bytes);
    let state_bytes = network.state_bytes as u32;
    let program = compile_network(graph.clone(), network, &config, Vec::new()).unwrap();
    verify(&program, &graph, &random::inputs(&graph, 1));

    for tracked in &program.tracked {
        if let Body::Transfer(store) = tracked.body {
            let writes_state = store.to == Space::Scratch && store.dest < state_bytes;
            assert_eq!(writes_state, store.to == Space::Scratch && tracked.layer == 0, "{store:?}");
        }
    }
    assert!(program.description.scratch_bytes > state_bytes);
}
