//! A core's local memory, and its way to the shared one.

use pecring_sv::*;

use super::{Streams, read_request, trace_write, write_request};
use crate::Types;
use crate::cells::{RamWrite, arbitrate, low, storage};

/// The engine and the mover.
pub const READERS: u32 = 2;
/// The engine, the mover, the ring and the controller's loads.
pub const WRITERS: u32 = 4;

pub fn memory_port(t: &Types) -> Module {
    let mut m = Module::new(
        "memory_port",
        "Gives a core's units one read and one write a cycle, in turn. Each goes to the local memory, which \
         is here and never waits, or to the shared memory. The word read comes the cycle after its grant. Writes pass \
         through a register.",
    );
    let (word, depth) = (8 * t.word_bytes(), t.local_bytes() / t.word_bytes());
    let reads = Streams::input(&mut m, "read", READERS, read_request(t));
    let read_word = m.output("read_word", word);
    let writes = Streams::input(&mut m, "write", WRITERS, write_request(t));
    m.port_group("The writers whose write ends an instruction; a write that does has reached its memory");
    let closes = m.input("closes", WRITERS);
    let closed = m.output("closed", WRITERS);
    let trace = m.output("trace", t.of::<pecring_spec::trace::WriteTrace>());

    let route = |m: &mut Module, name: &str, valid: Expr, request: Expr, served: Expr| {
        if !t.has_shared() {
            m.assign(served, valid);
            return valid;
        }
        let shared = m.stream_out(&format!("shared_{name}"), request.ty());
        let local = m.wire(&format!("{name}_local"), valid & !request.field("shared"));
        m.assign(shared.valid, valid & request.field("shared"));
        m.assign(shared.data, request);
        m.assign(served, local | shared.ready);
        local
    };
    let [read_served, write_served] = ["read_served", "write_served"].map(|name| m.signal(name, 1));

    m.section("Reads");
    let reader = arbitrate(&mut m, "reader", reads.all.valid, read_served);
    let read = m.wire("read", reads.at(reader.index).data);
    m.assign(reads.all.ready, read_served.mux(reader.grant, 0));
    let read_local = route(&mut m, "read", reads.all.valid.any(), read, read_served);

    m.section("Writes");
    let held = m.reg("held", 1, 0);
    let free = m.wire("free", !held.q | write_served);
    let writer = arbitrate(&mut m, "writer", writes.all.valid, free);
    m.assign(writes.all.ready, free.mux(writer.grant, 0));
    m.assign(held.d, writes.all.valid.any() | !free);
    let write = m.capture("write", free, writes.at(writer.index).data);
    let closing = m.capture("closing", free, writer.grant & closes);
    m.assign(closed, write_served.mux(closing, 0));
    let write_local = route(&mut m, "write", held.q, write, write_served);

    m.section("The local memory");
    let address = |request: Expr| low(request.field("word"), index_bits(depth));
    let port = RamWrite {
        enable: write_local,
        address: address(write),
        mask: write.field("mask"),
        data: write.field("data"),
    };
    let local_word = m.signal("local_word", word);
    storage(&mut m, "local", depth, port, (read_local, address(read)), local_word);
    m.assert("writes_stay_inside", write_local.implies(write.field("word").lt(depth)));
    let chosen = if t.has_shared() {
        let shared_word = m.input("shared_word", word);
        m.delay("was_local", read_local).mux(local_word, shared_word)
    } else {
        local_word
    };
    m.assign(read_word, chosen);
    let traced = trace_write(&mut m, t, "traced", write_served, write);
    m.assign(trace, traced);
    m.unused_rest("bits", &[read]);
    m
}
