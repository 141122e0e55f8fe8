//! From an instruction to what its unit is given.

use pecring_spec::isa::{Carrier, Compute, Follow, Space, Transfer};
use pecring_spec::registers::BUFFERS;
use pecring_sv::*;

use super::{part, turn_bits};
use crate::bus::base_of;
use crate::cells::{low, wrap};
use crate::fabric::{Errand, errand, is_external};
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
    let cores_exist = exists(t, transfer.core) & exists(t, transfer.to_core);
    let routes = [
        (Carrier::WeightLoader, from_outside & to(&[Weights, Channels]) & is_one_row),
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

pub fn relocator(t: &Types) -> Module {
    let mut m = Module::new(
        "relocator",
        "Moves an instruction of a stage's code to the current part, turns buffer offsets into AXI addresses, \
         and says whether the hardware can run the instruction. Combinational.",
    );
    let bits = t.address_bits();
    let turn = m.input("turn", turn_bits(t));
    let in_part = m.input("in_part", 1);
    let part = m.input("part", part(t));
    let bases = m.input("bases", 32 * BUFFERS.len());
    let compute = m.input("compute", t.of::<Compute>());
    let op = m.output("op", t.of::<Compute>());
    let compute_legal = m.output("compute_legal", 1);
    let transfer = m.input("transfer", t.of::<Transfer>());
    let errand = m.output("errand", errand(t));
    let transfer_legal = m.output("transfer_legal", 1);
    let offset = |follows: Expr, offset, bits| (in_part & follows).mux(low(offset, bits), 0);
    let rows = |follows: Expr, own: Expr| (in_part & follows).mux(part.rows, own);
    let nonzero = |fields: &[Expr]| all_of(fields.iter().map(|field| field.any()));

    m.section("Compute");
    let step = m.wire("source_step", offset(compute.follow_source, part.source, bits));
    let source = wrap(&mut m, "source", compute.source, step, compute.source_end, compute.source_wrap);
    m.comb(&[], |b| {
        b.set(op, compute);
        b.set(op.rows, rows(compute.follow_rows, compute.rows));
        b.set(op.y, compute.y + offset(lit(1, 1), part.y, part.y.width()).signed());
        b.set(op.source, source);
        b.set(op.side_address, compute.side_address + offset(compute.follow_side, part.side, bits));
        b.set(op.dest, compute.dest + offset(compute.follow_dest, part.dest, bits));
    });
    let counts = nonzero(&[
        compute.blocks,
        compute.last_lanes,
        compute.rows,
        compute.columns,
        compute.tap_rows,
        compute.tap_columns,
    ]);
    m.assign(compute_legal, exists(t, compute.core) & counts);

    m.section("Transfer");
    let follows = |stream| transfer.follow_source.eq(t.variant(stream));
    let step = m.wire(
        "step",
        offset(follows(Follow::Source), part.source, 32) | offset(follows(Follow::Side), part.side, 32),
    );
    let on_chip = wrap(
        &mut m,
        "on_chip",
        low(transfer.source, bits),
        low(step, bits),
        transfer.source_end,
        transfer.source_wrap,
    );
    let [from_outside, to_outside] = [("from_outside", transfer.from), ("to_outside", transfer.to)]
        .map(|(name, end)| m.wire(name, is_external(t, end)));
    let source = from_outside
        .mux(base_of(bases, transfer.from) + transfer.source.resize(32) + step, on_chip.resize(32));
    let dest = to_outside.mux(base_of(bases, transfer.to), 0)
        + transfer.dest.resize(32)
        + offset(transfer.follow_dest, part.dest, 32);
    let Fields::<Transfer> { from, to, to_core, cores, row_bytes, source_step, dest_step, .. } = *transfer;
    let rows = rows(transfer.follow_rows, transfer.rows);
    let prefetch = transfer.prefetch & transfer.carrier.eq(t.variant(Carrier::WeightLoader));
    m.assign_fields(
        errand,
        Errand {
            turn,
            prefetch,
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
    m.assign(transfer_legal, route & nonzero(&[transfer.rows, transfer.row_bytes]));
    m.unused_rest("fields", transfer);
    m
}
