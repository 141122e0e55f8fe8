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
         is here and never waits, or to the shared memory. The word read comes the cycle after its grant.",
    );
    let (word, depth) = (8 * t.word_bytes(), t.local_bytes() / t.word_bytes());
    let reads = Streams::input(&mut m, "read", READERS, read_request(t));
    let read_word = m.output("read_word", word);
    let writes = Streams::input(&mut m, "write", WRITERS, write_request(t));
    let trace = m.output("trace", t.of::<pecring_spec::trace::WriteTrace>());

    let [(read, read_local, read_served), (write, write_local, write_served)] =
        [("read", reads), ("write", writes)].map(|(name, streams)| {
            let served = m.signal(&format!("{name}_served"), 1);
            let choice = arbitrate(&mut m, name, streams.all.valid, served);
            let request = m.wire(name, streams.at(choice.index).data);
            let any = streams.all.valid.any();
            m.assign(streams.all.ready, served.mux(choice.grant, 0));
            if !t.has_shared() {
                m.assign(served, any);
                return (request, any, served);
            }
            let shared = m.stream_out(&format!("shared_{name}"), streams.ty);
            let local = m.wire(&format!("{name}_local"), any & !request.field("shared"));
            m.assign(shared.valid, any & request.field("shared"));
            m.assign(shared.data, request);
            m.assign(served, local | shared.fire());
            (request, local, served)
        });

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
        m.capture("was_local", read_served, read_local).mux(local_word, shared_word)
    } else {
        local_word
    };
    m.assign(read_word, chosen);
    let traced = trace_write(&mut m, t, "traced", write_served, write);
    m.assign(trace, traced);
    m.unused_rest("bits", &[read]);
    m
}
