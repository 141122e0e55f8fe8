//! The controller's writes to on-chip memory.

use pecring_spec::isa::Space;
use pecring_sv::*;

use super::{as_write, flit, write_request};
use crate::Types;
use crate::bus::piece;
use crate::cells::arbitrate;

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

    let done = m.signal("done", 1);
    let turn = arbitrate(&mut m, "turn", cat([moved.valid, loaded.valid]), done);
    let [from_loader, from_mover] =
        [("loaded_write", loaded), ("moved_write", moved)].map(|(name, stream)| {
            as_write(&mut m, t, name, stream.data.field("to").eq(t.variant(Space::Shared)), stream.data)
        });
    m.assign(write, turn.index.mux(from_mover, from_loader));
    let cores = turn.index.mux(moved.data.field("cores"), loaded.data.field("cores"));
    let targets =
        m.wire("targets", write.field("shared").mux(cat([ones(1), zeros(t.cores)]), cat([zeros(1), cores])));
    let served = m.reg("served", t.cores + 1, 0);
    m.assign(valid, turn.grant.any().mux(targets & !served.q, 0));
    m.assign(done, !(valid & !ready).any());
    m.assign(served.d, done.mux(0, served.q | (valid & ready)));
    m.assign(loaded.ready, done & turn.grant.bit(0));
    m.assign(moved.ready, done & turn.grant.bit(1));
    m.unused_rest("fields", &[loaded.data, moved.data]);
    m
}
