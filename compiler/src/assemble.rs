//! Turns the chosen plan into a [`Program`].

use std::sync::{Arc, OnceLock};

use pecring_model::{Graph, TensorId};
use pecring_spec::Config;
use pecring_spec::isa::{OFFSET_BITS, Space};

use crate::error::CompileError;
use crate::fields::field_max;
use crate::link::Image;
use crate::lower::{Home, Network};
use crate::options::PlanOptions;
use crate::plan::Plan;
use crate::program::{Description, Details, LayerPlan, Port, Program};
use crate::target::Target;
use crate::tracked::TrackedList;

const DESCRIPTION_VERSION: u32 = 1;

/// The size of one of the job's buffers, if an instruction can address all of it.
pub fn buffer_size(space: Space, bytes: usize) -> Result<u32, CompileError> {
    if bytes > field_max(OFFSET_BITS) {
        let limit = 1 << (OFFSET_BITS - 20);
        return Err(CompileError::Limit(format!(
            "the {space:?} buffer would take {bytes} bytes, and the hardware addresses less than {limit} MiB of each; \
             use a smaller model or a build with more lanes and memory"
        )));
    }
    Ok(bytes as u32)
}

/// The size of the `Scratch` buffer. Tensors that lie past the state move on with its base.
pub fn scratch_bytes(network: &Network, plan: &Plan) -> usize {
    let moving = network.state.as_ref().filter(|_| plan.scratch_bytes > network.state_bytes);
    plan.scratch_bytes + moving.map_or(0, |state| state.base_offset(state.positions - 1))
}

fn port(graph: &Graph, network: &Network, id: TensorId) -> Port {
    let tensor = &graph[id];
    let late = network.late_outputs.iter().find(|(output, _)| *output == id).map(|&(_, view)| view);
    let home = late.or(network.views[id.0]).map(|view| &network[view.storage].home);
    let Some(&(Home::Input(offset) | Home::Output(offset))) = home else {
        unreachable!("ports are placed first")
    };
    Port {
        name: tensor.name.clone(),
        offset: offset as u32,
        bytes: tensor.bytes() as u32,
        shape: tensor.shape.dims(),
        value_bytes: tensor.data_type.bytes(),
        scale: tensor.quantization.scale,
        zero_point: tensor.quantization.zero_point,
    }
}

pub fn assemble(
    graph: Graph,
    network: Network,
    mut plan: Plan,
    config: &Config,
    options: &PlanOptions,
) -> Result<Program, CompileError> {
    if plan.linked.is_none() {
        let whole = Plan::new(&Target::new(&network, config, options), &plan.segments, usize::MAX, None);
        plan = Plan { notes: plan.notes, ..whole.expect("it has been built before") };
    }
    let linked = plan.linked.take().expect("it is in one piece");
    let (code, image) = (&linked.code, Image::new(&linked));
    let layer = |(index, node): (usize, &pecring_model::Node)| {
        let choice = plan.choices[index];
        LayerPlan {
            name: node.name.clone(),
            op: node.source_op.clone(),
            dataflow: choice.label.dataflow,
            transport: choice.label.transport,
            group: choice.group,
            fused: choice.fused,
            drive: choice.label.drive,
            macs: graph.macs(node),
            estimated_cycles: plan.totals.estimate.layers[index],
        }
    };
    let description = Description {
        version: DESCRIPTION_VERSION,
        fingerprint: config.fingerprint(),
        config: config.clone(),
        memory: code.memory,
        program_bytes: buffer_size(Space::Program, image.pool + code.pool.bytes)?,
        input_bytes: network.input_bytes as u32,
        output_bytes: network.output_bytes as u32,
        scratch_bytes: scratch_bytes(&network, &plan) as u32,
        state: network.state.clone(),
        inputs: graph.inputs.iter().map(|&id| port(&graph, &network, id)).collect(),
        outputs: graph.outputs.iter().map(|&id| port(&graph, &network, id)).collect(),
        layers: graph.nodes.iter().enumerate().map(layer).collect(),
        notes: plan.notes.clone(),
        handover_bytes: plan.handover_bytes,
        peak_activation_bytes: linked.activation_bytes(),
    };
    let bytes = image.encode(code).map_err(|overflow| {
        CompileError::Limit(format!(
            "the network cannot be encoded for this build: {overflow}; use a build with more memory"
        ))
    })?;
    let (network, linked) = (Arc::new(network), Arc::new(linked));
    Ok(Program {
        image: bytes,
        description,
        graph,
        tracked: TrackedList { network: network.clone(), linked: linked.clone(), list: OnceLock::new() },
        buffers: linked.buffers.clone(),
        details: Details { network, linked, segments: plan.segments, options: options.clone() },
    })
}
