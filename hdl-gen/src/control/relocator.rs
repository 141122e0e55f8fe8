//! From an instruction to what its unit is given.

use pecring_spec::isa::{Carrier, Coding, Compute, Follow, Space, Transfer};
use pecring_sv::*;

use super::features::{runs_compute, runs_matrix};
use super::{Part, part, turn_bits};
use crate::bus::base_of;
use crate::cells::wrap;
use crate::fabric::{TransferOrder, is_external, transfer_order};
use crate::{Fields, Of, Types};

fn exists(t: &Types, core: Expr) -> Expr {
    if 1 << core.width() > t.cores { core.lt(t.n.cores) } else { ones(1) }
}

/// Declares whether the transfer's carrier can go from its source to its destination.
fn route_exists(
    m: &mut Module,
    t: &Types,
    transfer: Of<Transfer>,
    [from_outside, to_outside]: [Expr; 2],
) -> Expr {
    use Space::{Channels, Local, Shared, Table, Weights};
    let among = |end: Expr, spaces: &[Space]| {
        let present = spaces.iter().filter(|space| t.has_shared() || **space != Shared);
        any_of(present.map(|space| end.eq(t.variant(*space))))
    };
    let (from, to) = (|spaces| among(transfer.from, spaces), |spaces| among(transfer.to, spaces));
    let is_one_row = transfer.rows.eq(1);
    let unused = transfer.format.unused_lanes;
    let has_lanes = if 1 << unused.width() > t.lanes { unused.lt(t.n.lanes) } else { ones(1) };
    let has_coding = |coding| transfer.format.coding.eq(t.variant(coding));
    let narrows = if t.packs_channels() { has_coding(Coding::Narrow) } else { zeros(1) };
    let codes = if t.packs_weights() { to(&[Weights]) | narrows } else { zeros(1) };
    let has_format = m.wire("has_format", has_lanes & (has_coding(Coding::Plain) | codes));
    let cores_exist = exists(t, transfer.core) & exists(t, transfer.to_core);
    let routes = [
        (Carrier::WeightLoader, from_outside & to(&[Weights, Channels]) & is_one_row & has_format),
        (Carrier::DataLoader, from_outside & to(&[Local, Shared, Table])),
        (Carrier::Controller, from(&[Shared]) & (to_outside | to(&[Local, Shared]))),
        (Carrier::Core, from(&[Local, Shared]) & (to_outside | to(&[Local, Shared, Weights])) & cores_exist),
    ];
    let route = m.signal("route_exists", 1);
    m.comb(&[], |b| {
        b.case(transfer.carrier, |c| {
            for (carrier, legal) in routes {
                c.arm(t.variant(carrier), |b| b.set(route, legal));
            }
        });
    });
    route
}

/// Declares the instruction as it is in the current part, if it is `in_part`.
fn moved_compute(
    m: &mut Module,
    t: &Types,
    compute: Of<Compute>,
    [in_part, data_driven]: [Expr; 2],
    part: Rec<Part>,
) -> Of<Compute> {
    let offset = |follows: Expr, offset: Expr| (in_part & follows).mux(offset.bits(0, t.n.address_bits), 0);
    let step = m.wire("source_step", offset(compute.follow_source, part.source));
    let source = wrap(m, "source", compute.source, step, compute.source_end, compute.source_wrap);
    let op = m.signal("moved_compute", t.of::<Compute>());
    m.comb(&[], |b| {
        b.set(op, compute);
        b.set(op.rows, (in_part & compute.follow_rows).mux(part.rows, compute.rows));
        b.set(op.y, compute.y + in_part.mux(part.y, 0).signed());
        b.set(op.source, source);
        if t.has_shared() {
            b.set(op.source_shared, in_part.mux(!data_driven, compute.source_shared));
        }
        b.set(op.side_address, compute.side_address + offset(compute.follow_side, part.side));
        b.set(op.dest, compute.dest + offset(compute.follow_dest, part.dest));
    });
    op
}

/// A transfer's rows, and where each end would be on the chip.
struct Ends {
    rows: Expr,
    /// What the part adds to the end that is in external memory.
    outside_step: Option<Expr>,
    on_chip_source: Expr,
    on_chip_dest: Expr,
}

impl Ends {
    fn fixed(t: &Types, transfer: Of<Transfer>) -> Self {
        let [on_chip_source, on_chip_dest] =
            [transfer.source, transfer.dest].map(|end| end.bits(0, t.n.address_bits));
        Self { rows: transfer.rows, outside_step: None, on_chip_source, on_chip_dest }
    }

    fn moved(m: &mut Module, t: &Types, transfer: Of<Transfer>, in_part: Expr, part: Rec<Part>) -> Self {
        let offset = |follows: Expr, offset: Expr| (in_part & follows).mux(offset, 0);
        let follows = |stream| transfer.follow_source.eq(t.variant(stream));
        let step = m.wire(
            "step",
            offset(follows(Follow::Source), part.source) | offset(follows(Follow::Side), part.side),
        );
        let dest_step = m.wire("dest_step", offset(transfer.follow_dest, part.dest));
        let (fixed, near) = (Self::fixed(t, transfer), |step: Expr| step.bits(0, t.n.address_bits));
        Self {
            rows: (in_part & transfer.follow_rows).mux(part.rows, transfer.rows),
            outside_step: Some(is_external(t, transfer.from).mux(step, dest_step)),
            on_chip_source: wrap(
                m,
                "on_chip",
                fixed.on_chip_source,
                near(step),
                transfer.source_end,
                transfer.source_wrap,
            ),
            on_chip_dest: fixed.on_chip_dest + near(dest_step),
        }
    }
}

/// The addresses in a matrix's block of weights may have more bits than those of small memories.
fn widened_for_matrices(m: &mut Module, t: &Types, transfer: Of<Transfer>, dest: Expr) -> Expr {
    let bits = t.matrix_step(true).ilog2() + t.matrix_step(false).ilog2();
    if !t.matrix_products || bits <= t.address_bits() {
        return dest;
    }
    let bits = m.local("MatrixAddressBits", bits);
    m.wire("on_chip_dest", transfer.matrix.present.mux(transfer.dest.bits(0, bits), dest.resize(bits)))
}

pub fn relocator(t: &Types) -> Module {
    let mut m = Module::new(
        "relocator",
        "Moves an instruction of a stage's code to the current part, turns buffer offsets into AXI addresses, \
         and says whether the hardware can run the instruction. Combinational.",
    );
    let turn = m.input("turn", turn_bits(t));
    let [in_part, data_driven] = ["in_part", "data_driven"].map(|name| m.input(name, 1));
    let part = m.input("part", part(t));
    let bases = m.input("bases", t.n.buffers * t.n.axi_address_bits);
    let compute = m.input("compute", t.of::<Compute>());
    let op = m.output("op", t.of::<Compute>());
    let compute_legal = m.output("compute_legal", 1);
    let transfer = m.input("transfer", t.of::<Transfer>());
    let transfer_order = m.output("transfer_order", transfer_order(t));
    let transfer_legal = m.output("transfer_legal", 1);
    let nonzero = |fields: &[Expr]| all_of(fields.iter().map(|field| field.any()));

    m.section("Compute");
    let moved = if t.has_sequencer() {
        moved_compute(&mut m, t, compute, [in_part, data_driven], part)
    } else {
        compute
    };
    m.assign(op, moved);
    let Fields::<Compute> { blocks, last_lanes, rows, columns, tap_rows, tap_columns, .. } = *compute;
    let counts = nonzero(&[blocks, last_lanes, rows, columns, tap_rows, tap_columns]);
    m.assign(
        compute_legal,
        all_of([exists(t, compute.core), counts].into_iter().chain(runs_compute(t, compute))),
    );

    m.section("Transfer");
    let Ends { rows, outside_step, on_chip_source, on_chip_dest } = if t.has_sequencer() {
        Ends::moved(&mut m, t, transfer, in_part, part)
    } else {
        Ends::fixed(t, transfer)
    };
    let [from_outside, to_outside] = [("from_outside", transfer.from), ("to_outside", transfer.to)]
        .map(|(name, end)| m.wire(name, is_external(t, end)));
    m.comment("At most one end is in external memory.");
    let buffer = m.wire("buffer", from_outside.mux(transfer.from, transfer.to));
    let offsets = [from_outside.mux(transfer.source, transfer.dest)].into_iter().chain(outside_step);
    let outside = m.wire(
        "outside",
        offsets.fold(base_of(t, bases, buffer), |sum, offset| sum + offset.resize(t.n.axi_address_bits)),
    );
    let source = from_outside.mux(outside, on_chip_source.resize(t.n.axi_address_bits));
    let on_chip_dest = widened_for_matrices(&mut m, t, transfer, on_chip_dest);
    let dest = to_outside.mux(outside, on_chip_dest.resize(t.n.axi_address_bits));
    let Fields::<Transfer> { from, to, to_core, cores, row_bytes, source_step, dest_step, .. } = *transfer;
    let prefetch = transfer.prefetch & transfer.carrier.eq(t.variant(Carrier::WeightLoader));
    m.assign_fields(
        transfer_order,
        TransferOrder {
            turn,
            prefetch,
            format: transfer.format,
            matrix: transfer.matrix,
            from,
            to,
            to_core,
            cores,
            rows,
            row_bytes,
            source,
            source_step,
            dest,
            dest_step,
        },
    );
    let route = route_exists(&mut m, t, transfer, [from_outside, to_outside]);
    let route = route & runs_matrix(t, transfer);
    m.comment("A command-driven controller sends the cores no data.");
    let sends = transfer.carrier.eq(t.variant(Carrier::Controller)) & to.eq(t.variant(Space::Local));
    let against_mode = m.wire("against_mode", in_part & sends & !data_driven);
    m.assign(transfer_legal, route & !against_mode & nonzero(&[transfer.rows, transfer.row_bytes]));
    m.unused_rest("fields", (transfer, buffer, in_part, part));
    m
}
