//! Turns a graph into a program for one hardware build.
//!
//! | pass | modules | makes |
//! | --- | --- | --- |
//! | lower | [`lower`], [`rescale`] | [`kernel`]s over typed [`view`]s |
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
mod error;
pub mod estimate;
mod fields;
pub mod kernel;
mod link;
pub mod lower;
mod options;
mod plan;
mod program;
pub mod rescale;
pub mod schedule;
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
pub use tracked::{Results, Tracked, TrackedList};

use dataflow::{Catalogue, Scheduler};
use lower::Network;
use plan::Plan;
use target::Target;

/// `graph` has passed its check, and `config` is valid.
pub fn compile(graph: &Graph, config: &Config, options: &PlanOptions) -> Result<Program, CompileError> {
    options.check(config)?;
    let graph = pecring_model::simplify(graph);
    let planned = |aligned| {
        let network = lower::lower(&graph, config, aligned)?;
        plan(&network, config, options, &Catalogue::new(config, options)).map(|plan| (network, plan))
    };
    let (none, aligned) = (Default::default(), lower::worth_aligning(&graph, config));
    let mut best = planned(&none)?;

    // Aligned pixels trade memory for cycles, so they are tried only where there is memory to spare.
    let has_room =
        |(network, plan): &(Network, Plan)| plan.is_complete() && !plan.linked.spills(network.state_bytes);
    let may_align = options.schedule != Schedule::DepthFirst && !options.rules_out_fusing(config);
    if may_align && has_room(&best) && !aligned.is_empty() {
        let other = planned(&aligned)?;
        if has_room(&other) && other.1.estimate.cycles < best.1.estimate.cycles {
            best = other;
        }
    }
    assemble::assemble(graph, best.0, best.1, options)
}

/// Compiles `network`, which is `graph` lowered, for trying out a dataflow or a kernel. Each of `schedulers`
/// runs every layer that it proposes, and the other layers run direct.
pub fn compile_network(
    graph: Graph,
    network: Network,
    config: &Config,
    schedulers: Vec<Arc<dyn Scheduler>>,
) -> Result<Program, CompileError> {
    let options = PlanOptions { schedule: Schedule::Layer, ..PlanOptions::default() };
    let catalogue =
        Catalogue { alternatives: schedulers, is_forced: true, ..Catalogue::new(config, &options) };
    let plan = plan(&network, config, &options, &catalogue)?;
    assemble::assemble(graph, network, plan, &options)
}

fn plan(
    network: &Network,
    config: &Config,
    options: &PlanOptions,
    catalogue: &Catalogue,
) -> Result<Plan, CompileError> {
    assemble::buffer_size(Space::Input, network.input_bytes)?;
    assemble::buffer_size(Space::Output, network.output_bytes)?;
    Ok(plan::best(&Target::new(network, config, options), catalogue))
}
