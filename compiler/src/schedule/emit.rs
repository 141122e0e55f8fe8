//! Turns a schedule into steps.

use std::ops::Range;

use pecring_model::Axis::{Channels, Height};
use pecring_spec::isa::{Follow, Opcode, PART_CODE_BITS, Space, Transfer};

use super::unroll::unroll;
use super::{KernelSchedule, Move, Round, RowCopy, SegmentSchedule, Sequencing, StageSchedule, StageWork};
use crate::code::{Code, FusedRun, MAX_STEPS, Place, Route, Work};
use crate::fields::field_max;
use crate::kernel::Kernel;
use crate::lower::Network;

/// Appends a segment's steps. Fails with a layer whose stage is too long for the controller.
pub fn emit(code: &mut Code, network: &Network, schedule: SegmentSchedule) -> Result<(), usize> {
    match schedule {
        SegmentSchedule::Whole(kernels) => {
            kernels.into_iter().for_each(|schedule| emit_kernel(code, schedule))
        }
        SegmentSchedule::Fused { stages, order, sequencing } => {
            let run =
                FusedRun { stages: Vec::new(), order, data_driven: sequencing == Sequencing::DataDriven };
            code.keeps_constants = sequencing == Sequencing::Pipeline;
            let run = first_parts(code, network, stages, run)?;
            if std::mem::take(&mut code.keeps_constants) { unroll(code, &run) } else { code.runs.push(run) }
        }
    }
    Ok(())
}

pub fn emit_kernel(code: &mut Code, KernelSchedule { kernel, cores, rounds, .. }: KernelSchedule) {
    let mut emitter = KernelEmitter::new(code, &kernel, cores);
    rounds.into_iter().for_each(|round| emitter.round(round));
    emitter.finish();
}

/// Appends a kernel's steps a round at a time.
pub struct KernelEmitter<'a> {
    code: &'a mut Code,
    cores: Range<usize>,
    /// The step that loads the kernel's table. It goes to each core that turns out to compute.
    table_load: Option<usize>,
    weight_sets: Vec<Option<usize>>,
}

impl<'a> KernelEmitter<'a> {
    pub fn new(code: &'a mut Code, kernel: &Kernel, cores: Range<usize>) -> Self {
        code.node = kernel.node;
        let table_load = kernel.table.as_ref().map(|table| {
            code.load_table(table);
            code.steps.len() - 1
        });
        Self { code, weight_sets: vec![None; cores.end], cores, table_load }
    }

    pub fn round(&mut self, round: Round) {
        let code = &mut *self.code;
        if !code.has_room(0) {
            return;
        }
        copy(code, &round.fetches);
        load_weights(code, &round, &mut self.weight_sets);
        copy(code, &round.prefetches);
        for assignment in round.assignments {
            if let Some(Work::Transfer(load)) = self.table_load.map(|step| &mut code.steps[step].work) {
                load.cores |= 1 << assignment.core;
            }
            code.compute(assignment.core, assignment.task, &assignment.operands);
        }
        copy(code, &round.late_prefetches);
        copy(code, &round.stores);
    }

    pub fn finish(self) {
        self.cores.for_each(|core| self.code.release_weights(core));
    }
}

/// `weight_sets` has the set that each core holds.
fn load_weights(code: &mut Code, round: &Round, weight_sets: &mut [Option<usize>]) {
    let tasks = round.assignments.iter().map(|assignment| (assignment.core, &assignment.task));
    let tasks = tasks.chain(round.preloads.iter().map(|(core, task)| (*core, task)));
    for (core, _) in tasks.clone() {
        if weight_sets[core].replace(round.weight_set) != Some(round.weight_set) {
            code.release_weights(core);
        }
    }
    for assignment in &round.assignments {
        if let Some(address) = assignment.relayed_weights {
            code.take_weights(assignment.core, &assignment.task, address);
        }
    }
    if let Some(matrix) = &round.matrix {
        code.take_matrix(tasks.clone(), matrix);
    }
    code.load_weights(tasks);
}

fn copy(code: &mut Code, moves: &[Move]) {
    for next in moves {
        match next {
            Move::Fill { route, from, to } => code.fill(*route, from, to),
            Move::Tile { route, from, to, tile } => code.copy(*route, from, to, tile),
            Move::Weights { core, task, address } => {
                let home = code.weights_home(task);
                let to = Place {
                    space: Space::Local,
                    address: *address,
                    owner: code.owners.fresh(),
                    ..home.clone()
                };
                code.fill(Route::Loader(1 << core), &home, &to);
            }
        }
    }
}

/// One transfer of `rows` rows, which moves with the part.
fn copy_rows(code: &mut Code, RowCopy { route, from, to }: &RowCopy, rows: u32) {
    let transfer = Transfer {
        rows,
        row_bytes: to.bounds.dims[Channels] as u32,
        source: from.address as u32,
        source_step: from.strides[Height] as u32,
        dest: to.address as u32,
        dest_step: to.strides[Height] as u32,
        follow_source: Follow::Source,
        follow_dest: true,
        follow_rows: true,
        ..route.transfer(from.space, to.space)
    };
    code.push_transfer(transfer, to.owner);
}

/// Appends the steps of each stage's first part, and adds the stages to `run`.
fn first_parts(
    code: &mut Code,
    network: &Network,
    stages: Vec<StageSchedule>,
    mut run: FusedRun,
) -> Result<FusedRun, usize> {
    let [layer_bytes, compute_bytes, transfer_bytes] =
        [Opcode::Layer, Opcode::Compute, Opcode::Transfer].map(|opcode| opcode.bytes(&code.config));
    let mut executions = 0;
    code.in_part = true;
    for StageSchedule { layer, stage, work } in stages {
        let first = code.steps.len();
        code.node = network.layers[layer].node;
        match work {
            StageWork::Rows(copies) => {
                copies.iter().for_each(|copy| copy_rows(code, copy, stage.part_rows.min(stage.rows)))
            }
            StageWork::Kernels(kernels) => {
                kernels.into_iter().for_each(|schedule| emit_kernel(code, schedule))
            }
        }
        let steps = &code.steps[first..];
        let mut bytes = 0;
        for step in steps {
            bytes += match &step.work {
                Work::Transfer(_) => transfer_bytes,
                Work::Compute(_) => layer_bytes + compute_bytes,
            } as usize;
        }
        executions += steps.len() * stage.rows.div_ceil(stage.part_rows) as usize;
        if executions > MAX_STEPS || steps.is_empty() || bytes > field_max(PART_CODE_BITS) {
            return Err(layer);
        }
        run.stages.push((stage, first..code.steps.len()));
    }
    code.in_part = false;
    Ok(run)
}
