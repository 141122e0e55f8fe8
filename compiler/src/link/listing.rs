//! The image's instructions as text.

use std::fmt::Write;

use pecring_model::Node;
use pecring_spec::Config;
use pecring_spec::isa::{
    Body, Carrier, Coding, Compute, Layer, NO_WAIT, Need, Opcode, Side, Space, Stage, Transfer,
};

use super::Image;
use crate::code::{Code, Work};

fn memory(shared: bool) -> Space {
    if shared { Space::Shared } else { Space::Local }
}

fn compute_text(compute: &Compute, first: [usize; 3], config: &Config) -> String {
    let Compute { core, rows, columns, tap_rows, tap_columns, run_bytes, source, dest, y, x, .. } = *compute;
    let channels = (compute.blocks - 1) * config.lanes + compute.last_lanes;
    let (from, to) = (memory(compute.source_shared), memory(compute.dest_shared));
    let side = match compute.side {
        Side::None => String::new(),
        side => format!(" + {side:?} {:?} {:#x}", memory(compute.side_shared), compute.side_address),
    };
    format!(
        "core {core}: {rows}x{columns}x{channels} outputs from {first:?}, {tap_rows}x{tap_columns}x{run_bytes} \
         taps of {from:?} {source:#x} at ({y}, {x}){side} -> {}{to:?} {dest:#x}, weight row {}{}{}",
        if compute.raw { "sums in " } else { "" },
        compute.weight_offset,
        if compute.index_rows > 0 { ", 2:4" } else { "" },
        if compute.release_rows { format!(", frees {}", compute.weight_rows) } else { String::new() },
    )
}

fn transfer_text(transfer: &Transfer) -> String {
    let Transfer { carrier, core, from, to, rows, row_bytes, source, dest, .. } = *transfer;
    let (unit, cores) = match (carrier, to) {
        (Carrier::Core, Space::Local) => (format!("core {core}"), 1 << transfer.to_core),
        (Carrier::Core, _) => (format!("core {core}"), 0),
        _ => (format!("{carrier:?}"), transfer.cores),
    };
    let cores: Vec<u32> = (0..u32::BITS).filter(|core| cores >> core & 1 == 1).collect();
    let cores = if cores.is_empty() { String::new() } else { format!(" of cores {cores:?}") };
    let kind = match (transfer.matrix.present, transfer.matrix.transposed) {
        (false, _) => match transfer.format.coding {
            Coding::Plain => "",
            Coding::Narrow => " narrow",
            Coding::Widths => " with widths",
            Coding::Masked => " with masks",
        },
        (true, false) => " of a matrix",
        (true, true) => " of a transposed matrix",
    };
    let prefetch = if transfer.prefetch { ", prefetch" } else { "" };
    format!(
        "{unit}: {rows} x {row_bytes} bytes{kind}, {from:?} {source:#x} -> {to:?} {dest:#x}{cores}{prefetch}"
    )
}

fn layer_text(layer: &Layer) -> String {
    let Layer { op: operator, zero, y_step, tap_y_step, x_step, tap_x_step, kept_columns, .. } = *layer;
    format!(
        "{operator:?}, zero {zero}, steps ({y_step}, {x_step}), tap steps ({tap_y_step}, {tap_x_step}), keeps {kept_columns}"
    )
}

fn stage_text(stage: &Stage) -> String {
    let needs = [stage.first, stage.second].into_iter().filter(|need| need.present);
    let needs =
        needs.map(|Need { producer, rows, .. }| format!(", starts on {rows} rows of stage {producer}"));
    format!(
        "{} rows, {} a part, code at {:#x}{}",
        stage.rows,
        stage.part_rows,
        stage.code,
        needs.collect::<String>()
    )
}

impl Image {
    pub fn listing(&self, code: &Code, nodes: &[Node]) -> String {
        let mut text = String::from("offset   overlap instruction\n");
        let (mut offset, mut node) = (0, None);
        for (instruction, step) in self.instructions(code) {
            let (body, step) = (instruction.body, step.map(|step| &code.steps[step]));
            if let Some(step) = step.filter(|step| node != Some(step.node)) {
                node = Some(step.node);
                let Node { name, source_op: op, .. } = &nodes[step.node];
                let part = if instruction.in_part { ", first part" } else { "" };
                writeln!(text, "# layer {}: {} {name:?}{part}", step.node, op.escape_debug())
                    .expect("a string takes any text");
            }
            let detail = match (&body, step.map(|step| &step.work)) {
                (Body::Compute(compute) | Body::ShortCompute(compute), Some(Work::Compute(computation))) => {
                    compute_text(compute, computation.tile().map(|span| span.start), &code.config)
                }
                (Body::Transfer(transfer), _) => transfer_text(transfer),
                (Body::Begin(begin), _) => format!("fingerprint {:#010x}", begin.fingerprint),
                (Body::Layer(layer), _) => layer_text(layer),
                (Body::Stage(set), _) => format!("stage {}: {}", set.index, stage_text(&set.stage)),
                (Body::Run(run), _) => format!("stages 0 to {}", run.last),
                _ => String::new(),
            };
            let overlap = instruction.overlap;
            let overlap = if overlap == NO_WAIT { "-".to_owned() } else { overlap.to_string() };
            // The offsets tell a short `Compute` from a whole one.
            let name = if body.opcode() == Opcode::ShortCompute { Opcode::Compute } else { body.opcode() };
            let row = format!("{offset:#08x} {overlap:>7} {:<8} {detail}", format!("{name:?}"));
            text += row.trim_end();
            text.push('\n');
            offset += body.opcode().bytes(&code.config);
        }
        text + &format!("{:#08x} {} bytes of constants\n", self.pool, code.pool.bytes)
    }
}
