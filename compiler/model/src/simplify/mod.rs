//! Rewrites that make a graph cheaper and leave every output bit as it was.

mod balance;
mod channels;
mod hoist;
mod merge;
mod order;
mod probe;
mod ranges;
mod tables;
mod windows;

pub use balance::balance_channels;

use crate::Graph;

/// A cheaper graph with the same inputs and outputs. Its inner tensors may differ.
///
/// It turns functions of one tensor into tables, merges neighbouring nodes, finds sliding windows, folds padding into windows, and removes the channels that are constant
/// or that nothing reads. It then orders the channels of pruned layers so that their zero weights line up, and those of dense layers so that their weights pack well.
pub fn simplify(graph: &Graph) -> Graph {
    let mut graph = graph.clone();
    tables::tabulate(&mut graph);
    tables::find_prelus(&mut graph);
    hoist::hoist_tables(&mut graph);
    merge::merge_neighbours(&mut graph);
    if windows::find_sliding_windows(&mut graph) {
        merge::merge_neighbours(&mut graph);
    }
    let ranges = ranges::channel_ranges(&graph);
    merge::fold_padding(&mut graph, &ranges);
    channels::fold_constant_channels(&mut graph, &ranges);
    graph.remove_unused();
    channels::remove_unread_channels(&mut graph);
    order::gather_zero_weights(&mut graph);
    order::gather_small_weights(&mut graph);
    graph
}
