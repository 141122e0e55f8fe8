//! Turns a graph into a program for one hardware build.
//!
//! | pass | modules | makes |
//! | --- | --- | --- |
//! | lower | [`lower`], [`rescale`] | [`kernel`]s over typed [`view`]s |
//! | rewrite | `rewrite` | kernels that take fewer cycles |
//! | plan | `plan` | segments of layers, and an address for every tensor |
//! | schedule | [`dataflow`], with [`tiling`] and [`estimate`] | each segment's [`schedule`] |
//! | emit | [`schedule`], `code` | steps |
//! | link | `link` | dependencies and the image |
//!
//! The event model in `cost` confirms a plan. No module imports one that imports it.

mod assemble;
mod code;
mod cost;
pub mod dataflow;
pub mod energy;
mod error;
pub mod estimate;
mod fields;
pub mod kernel;
mod link;
pub mod lower;
mod options;
mod packing;
mod plan;
mod program;
pub mod rescale;
mod rewrite;
pub mod schedule;
mod state;
pub mod target;
pub mod tiling;
mod tracked;
pub mod view;
mod weights;

use std::sync::Arc;

use pecring_model::Graph;
use pecring_spec::Config;
use pecring_spec::isa::Space;

pub use cost::Estimate;
pub use error::CompileError;
pub use link::Buffer;
pub use options::*;
pub use program::*;
pub use state::{StateLayout, StateTensor};
pub use tracked::{Results, Tracked, TrackedList};

use dataflow::{Catalogue, Scheduler};
use lower::Network;
use plan::Plan;
use target::Target;

/// `graph` has passed its check, and `config` is valid.
pub fn compile(graph: &Graph, config: &Config, options: &PlanOptions) -> Result<Program, CompileError> {
    let (graph, network, plan) = best_plan(graph, config, options)?;
    assemble::assemble(graph, network, plan, config, options)
}

/// What [`Program::estimate`] gives for the program of [`compile`], without ever holding all of a large one.
/// That is estimated in a few pieces, which leaves out their overlap.
pub fn estimate(
    graph: &Graph,
    config: &Config,
    options: &PlanOptions,
    tensors: &[Vec<i8>],
) -> Result<Estimate, CompileError> {
    let (graph, network, Plan { segments, .. }) = best_plan(graph, config, options)?;
    drop(graph);
    let (target, activations) =
        (Target::new(&network, config, options), cost::Activations::new(&network, tensors));
    let plan = Plan::new(&target, &segments, plan::PIECE_STEPS, Some(&activations));
    Ok(plan.expect("it has been built before").totals.estimate)
}

fn best_plan(
    graph: &Graph,
    config: &Config,
    options: &PlanOptions,
) -> Result<(Graph, Network, Plan), CompileError> {
    options.check(config)?;
    let mut graph = pecring_model::simplify(graph);
    if config.rotates_beats() {
        let scan = config.scan_bytes() as usize;
        pecring_model::balance_channels(&mut graph, |channel| config.pec_of(channel / scan, channel));
    }
    let planned = |aligned| {
        let mut network = lower::lower(&graph, config, aligned)?;
        rewrite::rewrite(&mut network, config, options);
        plan(&graph, &network, config, options, &Catalogue::new(config, options)).map(|plan| (network, plan))
    };
    let (none, aligned) = (Default::default(), lower::worth_aligning(&graph, config));
    let (mut network, mut plan) = planned(&none)?;

    // Aligned pixels trade memory for cycles, so they are tried only where there is memory to spare.
    let may_align = options.schedule != Order::DepthFirst && !options.rules_out_fusing(config);
    if may_align && !plan.totals.spills && !aligned.is_empty() {
        let cost = |plan: &Plan| plan.totals.estimate.total_cost(&Target::new(&network, config, options));
        let is_better = |other: &Plan| !other.totals.spills && cost(other) < cost(&plan);
        if let Some(better) = planned(&aligned).ok().filter(|(_, other)| is_better(other)) {
            (network, plan) = better;
        }
    }
    Ok((graph, network, plan))
}

/// Compiles `network`, which is `graph` lowered, for trying out a dataflow or a kernel. Each of `schedulers`
/// runs every layer that it proposes, and the other layers run direct.
pub fn compile_network(
    graph: Graph,
    network: Network,
    config: &Config,
    schedulers: Vec<Arc<dyn Scheduler>>,
) -> Result<Program, CompileError> {
    let options = PlanOptions { schedule: Order::Layer, ..PlanOptions::default() };
    let catalogue =
        Catalogue { alternatives: schedulers, is_forced: true, ..Catalogue::new(config, &options) };
    let plan = plan(&graph, &network, config, &options, &catalogue)?;
    assemble::assemble(graph, network, plan, config, &options)
}

/// The best plan, if it is within the hardware's limits.
fn plan(
    graph: &Graph,
    network: &Network,
    config: &Config,
    options: &PlanOptions,
    catalogue: &Catalogue,
) -> Result<Plan, CompileError> {
    assemble::buffer_size(Space::Input, network.input_bytes)?;
    assemble::buffer_size(Space::Output, network.output_bytes)?;
    assemble::buffer_size(Space::Scratch, network.state_bytes)?;
    let plan = plan::best(&Target::new(network, config, options), catalogue);
    if let Some(node) = plan.too_long {
        let problem = format!(
            "the program would pass the limit of {} instructions here; use a build with more lanes and memory",
            code::MAX_STEPS
        );
        return Err(CompileError::layer(&graph.nodes[node], problem));
    }
    assemble::buffer_size(Space::Program, plan.constant_bytes)?;
    assemble::buffer_size(Space::Scratch, assemble::scratch_bytes(network, &plan))?;
    Ok(plan)
}
