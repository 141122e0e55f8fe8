//! The controller's writes to on-chip memory.

use pecring_spec::isa::Space;
use pecring_sv::*;

use super::{as_write, flit, write_request};
use crate::Types;
use crate::bus::piece;
use crate::cells::{arbitrate, skid};

pub fn scatter(t: &Types) -> Module {
    let mut m = Module::new(
        "scatter",
        "Writes the data loader's pieces and the flits of the controller's mover, in turn, to the shared memory \
         or to the local memories of several cores. Each core takes a write when it can.",
    );
    let loaded = m.stream_in("loaded", piece(t));
    let moved = m.stream_in("moved", flit(t));
    m.port_group("One write, and a handshake for each core, with the shared memory's last");
    let write = m.output("write", write_request(t));
    let valid = m.output("write_valid", t.cores + 1);
    let ready = m.input("write_ready", t.cores + 1);

    m.port_group("The last write of the loader's transfer, and of the mover's, is taken");
    let closed = m.output("closed", 2);

    let accepts = m.signal("accepts", 1);
    let turn = arbitrate(&mut m, "turn", cat([moved.valid, loaded.valid]), accepts);
    let is = |to: Expr, space| to.eq(t.variant(space));
    let from_loader = as_write(&mut m, t, "loaded_write", is(loaded.data.to, Space::Shared), loaded.data);
    let from_mover = as_write(&mut m, t, "moved_write", is(moved.data.to, Space::Shared), moved.data);
    let targets = |to, cores| cat([is(to, Space::Shared), is(to, Space::Local).mux(cores, 0)]);
    let loader_targets = m.wire("loaded_targets", targets(loaded.data.to, loaded.data.cores));
    let mover_targets = m.wire("moved_targets", targets(moved.data.to, moved.data.cores));
    let closes = m.wire("closes", turn.grant & cat([moved.data.last, loaded.data.last]));
    let targets = turn.index.mux(mover_targets, loader_targets);
    let chosen = m.wire("chosen", cat([closes, targets, turn.index.mux(from_mover, from_loader)]));
    m.assign(cat([moved.ready, loaded.ready]), accepts.mux(turn.grant, 0));

    let next = skid(&mut m, "next", Stream { valid: turn.grant.any(), ready: accepts, data: chosen });
    m.assign(write, next.data.bits(0, write.width()));
    let served = m.reg("served", t.cores + 1, 0);
    m.assign(valid, next.valid.mux(next.data.bits(write.width(), t.cores + 1) & !served.q, 0));
    m.assign(next.ready, !(valid & !ready).any());
    m.assign(served.d, next.ready.mux(0, served.q | (valid & ready)));
    m.assign(closed, next.fire().mux(next.data.bits(chosen.width() - 2, 2), 0));
    m.unused_rest("fields", (loaded.data, moved.data));
    m
}
