//! A core's local memory, and its way to the shared one.

use pecring_sv::*;

use super::{read_request, write_request};
use crate::Types;
use crate::cells::{RamWrite, arbitrate, low, skid, storage};

/// The engine and the mover.
pub const READERS: u32 = 2;
/// The engine, the mover, the ring and the controller's loads.
pub const WRITERS: u32 = 4;

pub fn memory_port(t: &Types) -> Module {
    let mut m = Module::new(
        "memory_port",
        "Gives a core's units one read and one write a cycle, in turn. Each goes to the local memory, which \
         is here and never waits, or to the shared memory. The word read comes the cycle after its grant. Writes pass \
         through a buffer and stay in order.",
    );
    let (word, depth) = (8 * t.word_bytes(), t.local_bytes() / t.word_bytes());
    let reads = Streams::input(&mut m, "read", READERS, read_request(t));
    let read_word = m.output("read_word", word);
    let writes = Streams::input(&mut m, "write", WRITERS, write_request(t));
    m.port_group("The writers whose write ends an instruction; a write that does has reached its memory");
    let closes = m.input("closes", WRITERS);
    let closed = m.output("closed", WRITERS);
    m.port_group("The write that reaches its memory");
    let (wrote, written) = (m.output("wrote", 1), m.output("written", write_request(t)));

    let route =
        |m: &mut Module, name: &str, valid: Expr, (request, is_shared): (Expr, Expr), served: Expr| {
            if !t.has_shared() {
                m.assign(served, valid);
                return valid;
            }
            let shared = m.stream_out(&format!("shared_{name}"), request.ty());
            let local = m.wire(&format!("{name}_local"), valid & !is_shared);
            m.assign(shared.valid, valid & is_shared);
            m.assign(shared.data, request);
            m.assign(served, local | shared.ready);
            local
        };
    let [read_served, write_served] = ["read_served", "write_served"].map(|name| m.signal(name, 1));

    m.section("Reads");
    m.comment("The engine has the port unless the mover asked a cycle ago. While both ask, they alternate.");
    let mover_reads = m.reg("mover_reads", 1, 0);
    let reader = reads.at(mover_reads.q);
    let (asks, read) = (m.wire("asks", reader.valid), m.wire("read", reader.data));
    let yields = m.wire("yields", !asks | read_served);
    let [engine_asks, mover_asks] = [0, 1].map(|unit| reads.at(unit).valid);
    m.assign(mover_reads.d, mover_asks & mover_reads.q.mux(!yields | !engine_asks, yields));
    m.assign(reads.all.ready, cat([read_served & mover_reads.q, read_served & !mover_reads.q]));
    let read_local = route(&mut m, "read", asks, (read.whole, read.shared), read_served);

    m.section("Writes");
    let [accepts, enters] = ["accepts", "enters"].map(|name| m.signal(name, 1));
    let writer = arbitrate(&mut m, "writer", writes.all.valid, enters);
    m.assign(writes.all.ready, enters.mux(writer.grant, 0));
    let chosen = cat([writer.grant & closes, writes.at(writer.index).data.whole]);
    let held =
        skid(&mut m, "held", Stream { valid: writes.all.valid.any() & enters, ready: accepts, data: chosen });
    let write = m.wire("write", held.data.bits(0, writes.ty.width()).cast(writes.ty));
    m.comment("The ring and the controller count a write as done once it is taken, so it may not wait in the buffer.");
    m.assign(enters, accepts & !(writer.grant.bits(2, 2).any() & held.valid & write.shared));
    m.assign(held.ready, write_served);
    m.assert(
        "outside_writes_never_wait",
        writes.all.ready.bits(2, 2).any().implies(!held.valid | held.ready),
    );
    m.assign(closed, write_served.mux(held.data.bits(writes.ty.width(), WRITERS), 0));
    let write_local = route(&mut m, "write", held.valid, (write.whole, write.shared), write_served);

    m.section("The local memory");
    let address = |word: Expr| low(word, index_bits(depth));
    let port =
        RamWrite { enable: write_local, address: address(write.word), mask: write.mask, data: write.data };
    let local_word = m.signal("local_word", word);
    storage(&mut m, "local", depth, port, (read_local, address(read.word)), local_word);
    let chosen = if t.has_shared() {
        let shared_word = m.input("shared_word", word);
        m.delay("was_local", read_local).mux(local_word, shared_word)
    } else {
        local_word
    };
    m.assign(read_word, chosen);
    m.assign(wrote, write_served);
    m.assign(written, write);
    m.unused_rest("bits", read);
    m
}
