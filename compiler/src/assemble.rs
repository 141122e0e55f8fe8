//! Turns the chosen plan into a [`Program`].

use pecring_model::Axis::{self, Height, Width};
use pecring_model::{Graph, TensorId};
use pecring_spec::Config;
use pecring_spec::isa::{OFFSET_BITS, Space};

use crate::code::{MAX_STEPS, Work};
use crate::fields::field_max;
use crate::link::{Execution, Image};
use crate::lower::{Home, Network};
use crate::plan::Plan;
use crate::program::Details;
use crate::view::View;
use crate::{CompileError, Description, LayerPlan, Port, Program, Results, Tracked};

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

fn port(graph: &Graph, network: &Network, id: TensorId) -> Port {
    let tensor = &graph[id];
    let home = network.views[id.0].map(|view| &network[view.storage].home);
    let Some(&(Home::Input(offset) | Home::Output(offset))) = home else {
        unreachable!("ports are placed first")
    };
    Port {
        name: tensor.name.clone(),
        offset: offset as u32,
        bytes: tensor.shape.elements() as u32,
        shape: tensor.shape.dims(),
        scale: tensor.quantization.scale,
        zero_point: tensor.quantization.zero_point,
    }
}

/// The index in its tensor of the element at `offset` of a storage.
fn index_in(view: &View, offset: usize) -> usize {
    let ([_, columns, channels], offset) = (view.dims, offset - view.offset);
    if view.is_dense() {
        return offset;
    }
    let (row, rest) = (offset / view.strides[Height], offset % view.strides[Height]);
    (row * columns + rest / view.strides[Width]) * channels + rest % view.strides[Width]
}

/// `made` is the tensor that each node's kernels make.
fn results(
    execution: &Execution,
    plan: &Plan,
    network: &Network,
    made: &[Option<TensorId>],
) -> Option<Results> {
    let code = &plan.linked.code;
    let Work::Compute(computation) = &code.steps[execution.step].work else { return None };
    let (task, tile) = (&computation.task, execution.tile(code)?);
    let tensor = made[task.kernel.node].filter(|_| task.finishes)?;
    let view = network.views[tensor.0].filter(|view| view.storage == task.kernel.dest.storage)?;
    let outputs = task.kernel.dest.part(&tile);
    let offset = index_in(&view, outputs.offset);
    let step = |axis: Axis| {
        if tile[axis].count > 1 {
            index_in(&view, outputs.offset + outputs.strides[axis]) - offset
        } else {
            0
        }
    };
    let ([rows, columns, width], lanes) = (outputs.dims, code.config.lanes as usize);
    Some(Results {
        tensor,
        offset,
        rows,
        row_step: step(Height),
        columns,
        column_step: step(Width),
        width,
        lanes,
    })
}

pub fn assemble(
    graph: Graph,
    network: Network,
    plan: Plan,
    config: &Config,
) -> Result<Program, CompileError> {
    if let Some(node) = plan.linked.code.too_long {
        let problem = format!(
            "the program would pass the limit of {MAX_STEPS} instructions here; use a build with more lanes and memory"
        );
        return Err(CompileError::layer(&graph.nodes[node], problem));
    }
    let (code, image) = (&plan.linked.code, Image::new(&plan.linked));
    let layer = |(index, node): (usize, &pecring_model::Node)| {
        let choice = plan.choices[index];
        LayerPlan {
            name: node.name.clone(),
            op: node.source_op.clone(),
            dataflow: choice.dataflow,
            transport: choice.transport,
            group: choice.group,
            fused: choice.fused,
            drive: choice.drive,
            macs: graph.macs(node),
            estimated_cycles: plan.estimate.layers[index],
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
        scratch_bytes: buffer_size(Space::Scratch, plan.scratch_bytes)?,
        inputs: graph.inputs.iter().map(|&id| port(&graph, &network, id)).collect(),
        outputs: graph.outputs.iter().map(|&id| port(&graph, &network, id)).collect(),
        layers: graph.nodes.iter().enumerate().map(layer).collect(),
        notes: plan.notes.clone(),
        handover_bytes: plan.handover_bytes,
        peak_activation_bytes: plan.linked.activation_bytes(),
    };
    let bytes = image.encode(code).map_err(|overflow| {
        CompileError::Limit(format!(
            "the network cannot be encoded for this build: {overflow}; use a build with more memory"
        ))
    })?;
    let mut made = vec![None; graph.nodes.len()];
    network.layers.iter().for_each(|layer| made[layer.node] = Some(layer.tensor));
    let track = |execution: &Execution| Tracked {
        layer: code.steps[execution.step].node,
        body: image.placed(code, execution),
        part: execution.part,
        results: results(execution, &plan, &network, &made),
    };
    let tracked = plan.linked.executions.iter().map(track).collect();
    Ok(Program {
        image: bytes,
        description,
        graph,
        tracked,
        buffers: plan.linked.buffers.clone(),
        details: Details { network, linked: plan.linked, image },
    })
}
