//! The controller's writes to on-chip memory.

use pecring_spec::isa::Space;
use pecring_sv::*;

use super::{Placed, WriteRequest, as_write, flit, write_request};
use crate::Types;
use crate::bus::piece;
use crate::cells::{arbitrate, skid};

bundle! {
    /// One write, and a handshake for each core, with the shared memory's last.
    pub Scattered(t: &Types) {
        write: write_request(t) => WriteRequest;
        write_valid: t.n.cores + 1;
    } back {
        write_ready: t.n.cores + 1;
    }
}

impl Scattered {
    pub fn at(self, port: Dim) -> Stream<Rec<WriteRequest>> {
        Stream { valid: self.write_valid.bit(port), ready: self.write_ready.bit(port), data: self.write }
    }
}

structure! {
    /// A write on its way to several memories.
    Multicast = multicast(t) {
        write: write_request(t) => WriteRequest;
        targets: t.n.cores + 1, "The cores, and last the shared memory.";
        moved: 1, "It is the mover's, not the loader's.";
        last: 1, "The transfer's last.";
    }
}

pub fn scatter(t: &Types) -> Module {
    let mut m = Module::new(
        "scatter",
        "Writes the data loader's pieces and the flits of the controller's mover, in turn, to the shared memory \
         or to the local memories of several cores. Each core takes a write when it can.",
    );
    let loaded = m.stream_in("loaded", piece(t));
    let moved = m.stream_in("moved", flit(t));
    m.port_group("One write, and a handshake for each core, with the shared memory's last");
    let Scattered { write, write_valid: valid, write_ready: ready } = Scattered::output(&mut m, t);
    m.port_group("The last write of the loader's transfer, or of the mover's, is taken");
    let [load_closed, move_closed] = ["load_closed", "move_closed"].map(|name| m.output(name, 1));

    let mut offer = |name: &str, to: Expr, cores: Expr, last: Expr, bytes: Placed| {
        let [shared, local] = [Space::Shared, Space::Local].map(|space| to.eq(t.variant(space)));
        let write = as_write(&mut m, t, &format!("{name}_write"), shared, bytes);
        let (targets, moved) = (cat([shared, local.mux(cores, 0)]), lit(1, name == "moved"));
        m.pack(&format!("{name}_offer"), multicast(t), Multicast { write, targets, moved, last })
    };
    let from_loader =
        offer("loaded", loaded.data.to, loaded.data.cores, loaded.data.last, loaded.data.into());
    let from_mover = offer("moved", moved.data.to, moved.data.cores, moved.data.last, moved.data.into());
    let accepts = m.signal("accepts", 1);
    let turn = arbitrate(&mut m, "turn", cat([moved.valid, loaded.valid]), accepts);
    m.assign(cat([moved.ready, loaded.ready]), accepts.mux(turn.grant, 0));
    let chosen = m.wire("chosen", Rec::<Multicast>::of(turn.index.mux(from_mover, from_loader)));

    let next = skid(&mut m, "next", Stream { valid: turn.grant.any(), ready: accepts, data: chosen });
    let served = m.reg("served", t.n.cores + 1, 0);
    m.assign(write, next.data.write);
    m.assign(valid, next.valid.mux(next.data.targets & !served.q, 0));
    m.assert_handshakes("write", Stream { valid, ready, data: write });
    m.assign(next.ready, !(valid & !ready).any());
    m.assign(served.d, next.ready.mux(0, served.q | (valid & ready)));
    m.assign(load_closed, next.fire() & next.data.last & !next.data.moved);
    m.assign(move_closed, next.fire() & next.data.last & next.data.moved);
    m.unused_rest("fields", (loaded.data, moved.data));
    m
}
