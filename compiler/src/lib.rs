//! Turns a graph into a program for one hardware build.
//!
//! | step | module | makes |
//! | --- | --- | --- |
//! | lower | `lower` | kernels over strided views, with constants from [`rescale`] |
//! | plan | `plan` | segments of layers, and an address for every tensor |
//! | emit | `direct`, `dataflow`, `fuse` | each segment's steps, through `code` |
//! | link | `link` | dependencies, layer slots and the image |
//! | estimate | `cost` | cycles, by which plans are compared |

mod assemble;
mod code;
mod cost;
mod dataflow;
mod direct;
mod error;
mod fields;
mod fuse;
mod kernel;
mod link;
mod lower;
mod options;
mod plan;
mod program;
pub mod rescale;
mod view;

use pecring_model::Graph;
use pecring_spec::Config;
use pecring_spec::isa::Space;

pub use cost::Estimate;
pub use error::CompileError;
pub use link::Buffer;
pub use options::*;
pub use program::*;

use plan::Planner;

/// `graph` has passed its check, and `config` is valid.
pub fn compile(graph: &Graph, config: &Config, options: &PlanOptions) -> Result<Program, CompileError> {
    Planner::check(config, options)?;
    let graph = pecring_model::simplify(graph);
    let network = lower::lower(&graph, config, &Default::default())?;
    assemble::buffer_size(Space::Input, network.input_bytes)?;
    assemble::buffer_size(Space::Output, network.output_bytes)?;
    let best =
        |network: &lower::Network| Planner { network, nodes: graph.nodes.len(), config, options }.best();
    let plan = best(&network);

    // Aligned pixels trade memory for cycles, so they are tried only where there is memory to spare.
    let aligned = lower::worth_aligning(&graph, config);
    let spare = !plan.linked.spills()
        && plan.linked.code.too_long.is_none()
        && options.schedule != Schedule::DepthFirst;
    if spare && !aligned.is_empty() && !dataflow::is_forced(config, options) {
        let network = lower::lower(&graph, config, &aligned)?;
        let other = best(&network);
        if !other.linked.spills()
            && other.linked.code.too_long.is_none()
            && other.estimate.cycles < plan.estimate.cycles
        {
            return assemble::assemble(graph, network, other, config);
        }
    }
    assemble::assemble(graph, network, plan, config)
}
