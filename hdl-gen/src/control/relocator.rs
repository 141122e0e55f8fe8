//! From an instruction to what its unit is given.

use pecring_spec::isa::{COUNT_BITS, Carrier, Compute, Follow, Space, Transfer};
use pecring_spec::registers::BUFFERS;
use pecring_sv::*;

use super::{TURN_BITS, part};
use crate::Types;
use crate::bus::base_of;
use crate::cells::{low, wrap};
use crate::engine::message;
use crate::fabric::{errand, is_external};

pub fn relocator(t: &Types) -> Module {
    let mut m = Module::new(
        "relocator",
        "Moves an instruction of a stage's code to the current part, turns buffer offsets into AXI addresses, \
         and says whether the hardware can run the instruction. Combinational.",
    );
    let bits = t.address_bits();
    let turn = m.input("turn", TURN_BITS);
    let in_part = m.input("in_part", 1);
    let part = m.input("part", part(t));
    let bases = m.input("bases", 32 * BUFFERS.len());
    let compute = m.input("compute", t.of::<Compute>());
    let message = m.output("message", message(t));
    let compute_legal = m.output("compute_legal", 1);
    let transfer = m.input("transfer", t.of::<Transfer>());
    let errand = m.output("errand", errand(t));
    let transfer_legal = m.output("transfer_legal", 1);
    let offset = |follows: Expr, name, bits| (in_part & follows).mux(low(part.field(name), bits), 0);
    let rows = |of: Expr| (in_part & of.field("follow_rows")).mux(part.field("rows"), of.field("rows"));
    let exists = |core: Expr| if 1 << core.width() > t.cores { core.lt(t.cores) } else { lit(1, 1) };
    let nonzero = |of: Expr, fields: &[&str]| all_of(fields.iter().map(|field| of.field(field).any()));

    m.section("Compute");
    let field = |name| compute.field(name);
    let step = m.wire("source_step", offset(field("follow_source"), "source", bits));
    let source = wrap(&mut m, "source", field("source"), step, field("source_end"), field("source_wrap"));
    let op = m.signal("op", t.of::<Compute>());
    m.comb(&[], |b| {
        b.set(op, compute);
        b.set(op.field("rows"), rows(compute));
        b.set(op.field("y"), field("y") + offset(lit(1, 1), "y", COUNT_BITS + 2).signed());
        b.set(op.field("source"), source);
        b.set(op.field("side_address"), field("side_address") + offset(field("follow_side"), "side", bits));
        b.set(op.field("dest"), field("dest") + offset(field("follow_dest"), "dest", bits));
    });
    m.assign_fields(message, &[("turn", turn), ("op", op)]);
    let counts = nonzero(compute, &["blocks", "last_lanes", "rows", "columns", "tap_rows", "tap_columns"]);
    m.assign(compute_legal, exists(field("core")) & counts);

    m.section("Transfer");
    let field = |name| transfer.field(name);
    let follows = |stream| field("follow_source").eq(t.variant(stream));
    let step = m.wire(
        "step",
        offset(follows(Follow::Source), "source", 32) | offset(follows(Follow::Side), "side", 32),
    );
    let on_chip = wrap(
        &mut m,
        "on_chip",
        low(field("source"), bits),
        low(step, bits),
        field("source_end"),
        field("source_wrap"),
    );
    let [from_outside, to_outside] =
        ["from", "to"].map(|end| m.wire(&format!("{end}_outside"), is_external(t, field(end))));
    let source = from_outside
        .mux(base_of(bases, field("from")) + field("source").resize(32) + step, on_chip.resize(32));
    let dest = to_outside.mux(base_of(bases, field("to")), 0)
        + field("dest").resize(32)
        + offset(field("follow_dest"), "dest", 32);
    let mut fields = vec![("turn", turn), ("rows", rows(transfer)), ("source", source), ("dest", dest)];
    fields.extend(
        ["from", "to", "to_core", "cores", "row_bytes", "source_step", "dest_step"]
            .map(|name| (name, field(name))),
    );
    m.assign_fields(errand, &fields);

    let among = |end, spaces: &[Space]| {
        let present = spaces.iter().filter(|space| t.has_shared() || **space != Space::Shared);
        any_of(present.map(|space| field(end).eq(t.variant(*space))))
    };
    let (memories, shared) = ([Space::Local, Space::Shared], [Space::Shared]);
    let route = m.signal("route_exists", 1);
    m.comb(&[], |b| {
        b.case(field("carrier"), |c| {
            let mut carrier = |carrier, legal: Expr| c.arm(t.variant(carrier), |b| b.set(route, legal));
            carrier(Carrier::WeightLoader, from_outside & among("to", &[Space::Weights, Space::Channels]));
            carrier(
                Carrier::DataLoader,
                from_outside & among("to", &[Space::Local, Space::Shared, Space::Table]),
            );
            carrier(Carrier::Controller, among("from", &shared) & (to_outside | among("to", &memories)));
            let ends = among("from", &memories)
                & (to_outside | among("to", &[Space::Local, Space::Shared, Space::Weights]));
            carrier(Carrier::Core, ends & exists(field("core")) & exists(field("to_core")));
        });
    });
    m.assign(transfer_legal, route & nonzero(transfer, &["rows", "row_bytes"]));
    m.unused_rest("fields", &[transfer]);
    m
}
