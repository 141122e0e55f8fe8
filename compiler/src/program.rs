//! What the compiler hands to a host, a monitor and a report.

use std::sync::Arc;

use pecring_model::Graph;
use pecring_spec::{Config, ExternalMemory};
use serde::Serialize;

use crate::cost::{self, Activations, Estimate};
use crate::link::{Buffer, Image, Linked};
use crate::lower::Network;
use crate::options::{Dataflow, Drive, PlanOptions, Transport};
use crate::plan::{self, Segment};
use crate::state::StateLayout;
use crate::target::Target;
use crate::tracked::TrackedList;

/// A compiled network.
#[derive(Clone, Debug)]
pub struct Program {
    /// The contents of the `Program` buffer.
    pub image: Vec<u8>,
    pub description: Description,
    /// The graph that the image computes: the given one, simplified. It has the same inputs and outputs.
    pub graph: Graph,
    /// Every `Compute` and `Transfer` in the order in which they retire, with fused groups expanded.
    pub tracked: TrackedList,
    /// All memory that ever holds activations or partial sums. No two overlap.
    pub buffers: Vec<Buffer>,
    pub(crate) details: Details,
}

/// What estimates and listings are made from.
#[derive(Clone, Debug)]
pub(crate) struct Details {
    pub network: Arc<Network>,
    pub linked: Arc<Linked>,
    pub segments: Vec<Segment>,
    pub options: PlanOptions,
}

/// All that a host needs beside the image, and the plan.
#[derive(Clone, Debug, Serialize)]
pub struct Description {
    /// Raised whenever a key changes its meaning.
    pub version: u32,
    /// Of the configuration and the instruction set; the hardware has it in a register.
    pub fingerprint: u32,
    pub config: Config,
    /// What the plan is made for. The program gives the same results with any other.
    pub memory: ExternalMemory,
    pub program_bytes: u32,
    pub input_bytes: u32,
    pub output_bytes: u32,
    pub scratch_bytes: u32,
    /// What the `Scratch` buffer keeps from one job to the next.
    pub state: Option<StateLayout>,
    /// In the `Input` buffer, in the model's own order.
    pub inputs: Vec<Port>,
    /// In the `Output` buffer, in the model's own order.
    pub outputs: Vec<Port>,
    /// One for each node of [`Program::graph`].
    pub layers: Vec<LayerPlan>,
    /// Where a forced choice could not apply, and why.
    pub notes: Vec<String>,
    /// Bytes moved from one group to another, once for each receiving core.
    pub handover_bytes: u64,
    /// Memory, on chip and off, that the program uses for activations and partial sums: the sum of
    /// [`Program::buffers`]. The `Input` and `Output` buffers are left out.
    pub peak_activation_bytes: u64,
}

/// An input or output: signed little-endian integers, row by row, with the channels of a pixel adjacent.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Port {
    pub name: String,
    pub offset: u32,
    pub bytes: u32,
    /// Rows, columns and channels.
    pub shape: [usize; 3],
    /// 1 or 2.
    pub value_bytes: usize,
    pub scale: f32,
    pub zero_point: i16,
}

/// How one node runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LayerPlan {
    pub name: String,
    /// The operator's name in the model's format.
    pub op: String,
    /// Never `Auto`, like the transport and the drive.
    pub dataflow: Dataflow,
    pub transport: Transport,
    /// The group of cores, counted from 0.
    pub group: usize,
    /// The fused group, if the layer runs depth first.
    pub fused: Option<usize>,
    /// Only a fused layer has one.
    pub drive: Option<Drive>,
    pub macs: u64,
    /// For typical activations; [`Program::estimate`] takes real ones.
    pub estimated_cycles: u64,
}

/// A stage of compiling, named after what it makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Listing {
    /// The simplified graph
    Graph,
    /// The storages, and the kernels of each layer
    Kernels,
    /// Each storage's place, and each kernel's tiles and copies
    Schedule,
    /// The instructions
    Instructions,
}

impl Program {
    /// `tensors` are the values of each tensor of [`Self::graph`] for one sample, if known.
    pub fn estimate(&self, tensors: Option<&[Vec<i8>]>) -> Estimate {
        let Details { network, linked, .. } = &self.details;
        let activations = tensors.map(|tensors| Activations::new(network, tensors));
        cost::estimate(&linked.code, &linked.executions, self.graph.nodes.len(), activations.as_ref())
    }

    /// For each of [`Self::tracked`], the bytes of local memory, shared memory and scratch whose values are
    /// still needed. Large memories are followed in cells of several bytes, which rounds up.
    pub fn live_bytes(&self) -> Vec<[u64; 3]> {
        self.details.linked.live_bytes()
    }

    /// The instructions as text.
    pub fn listing(&self) -> String {
        Image::new(&self.details.linked).listing(&self.details.linked.code, &self.graph.nodes)
    }

    /// The network as text, after one of the compiler's passes.
    pub fn print(&self, listing: Listing) -> String {
        let Details { network, segments, options, .. } = &self.details;
        match listing {
            Listing::Graph => format!("{}\n", self.graph),
            Listing::Kernels => network.to_string(),
            Listing::Schedule => {
                plan::print(&Target::new(network, &self.description.config, options), segments)
            }
            Listing::Instructions => self.listing(),
        }
    }
}
