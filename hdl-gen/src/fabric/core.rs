//! One core: its engine, its mover and their memory port.

use pecring_spec::isa::Space;
use pecring_spec::trace::{Activity, CoreTrace};
use pecring_sv::*;

use super::memory_port::{READERS, WRITERS, memory_port};
use super::*;
use crate::cells::low;
use crate::engine::{Loads, Orders, engine, result};
use crate::health::{Health, is_stray};
use crate::{Fields, Types};

pub fn core(t: &Types) -> Module {
    let mut m = Module::new(
        "core",
        "A compute engine and a mover, which share a local memory and a port on the shared one.",
    );
    let word = 8 * t.word_bytes();
    let index = m.input("index", t.core_bits());
    m.port_group("Instructions, and the end of each");
    let orders = Orders::input(&mut m, t);
    let errands = (m.input("errand_push", 1), m.input("errand", errand(t)), m.output("errand_room", 1));
    let message_room = m.output("message_room", 1);
    let [computed, moved] = ["computed", "moved"].map(|name| m.output(name, 1));
    m.port_group("From the loaders and the controller's mover");
    let loader = Loads::input(&mut m, t);
    let fits = m.output("fits", 1);
    let inbound = m.stream_in("inbound", write_request(t));
    m.port_group("The ring and external memory, and word that a transfer has arrived there");
    let send = m.stream_out("send", packet(t));
    let receive = m.stream_in("receive", packet(t));
    let store = m.stream_out("store", flit(t));
    let arrived = m.input("arrived", 1);
    let mut shared = Vec::new();
    if t.has_shared() {
        m.port_group("The shared memory");
        shared.extend(
            (m.stream_out("shared_read", read_request(t)), m.stream_out("shared_write", write_request(t)))
                .list(),
        );
        shared.push(m.input("shared_word", word));
    }
    m.port_group("For the counters, the watchdog and the bounds check");
    let health = Health::output(&mut m, t);

    m.section("Memory");
    let reads = Streams::signals(&mut m, "read", READERS, read_request(t));
    let writes = Streams::signals(&mut m, "write", WRITERS, write_request(t));
    let read_word = m.signal("read_word", word);
    let (wrote, written) = (m.signal("wrote", 1), m.signal("written", write_request(t)));
    let [closes, closed] = ["closes", "closed"].map(|name| m.signal(name, WRITERS));
    m.assign(closes.bits(2, 2), 0);
    m.instance(&memory_port(t), "u_memory_port")
        .alike((closes, closed))
        .stream("read", reads.all)
        .stream("write", writes.all)
        .alike((read_word, wrote, written))
        .alike(shared)
        .done();
    let connect = |m: &mut Module, port: u32, valid: Expr, request: Rec<WriteRequest>| {
        m.assign(writes.at(port).valid, valid);
        m.assign(writes.at(port).data, request);
        writes.at(port).ready
    };
    let received = as_write(&mut m, t, "received", zeros(1), receive.data);
    for (port, stream) in [(2, receive.with(received)), (3, inbound)] {
        let ready = connect(&mut m, port, stream.valid, stream.data);
        m.assign(stream.ready, ready);
    }

    m.section("Mover");
    let flit = m.stream("flit", flit(t));
    m.instance(&mover(t), "u_mover")
        .alike(errands)
        .alike((orders.retired, read_word))
        .stream("read", reads.at(1))
        .stream("flit", flit)
        .port("landed", moved)
        .done();
    let goes_to = |space| flit.data.to.eq(t.variant(space));
    let to_ring = m.wire("to_ring", goes_to(Space::Local) & flit.data.to_core.ne(index));
    let to_outside = m.wire("to_outside", is_external(t, flit.data.to));
    let weights = Stream {
        valid: flit.valid & goes_to(Space::Weights),
        ready: m.signal("weights_ready", 1),
        data: flit.data,
    };
    let copied = as_write(&mut m, t, "copied", goes_to(Space::Shared), flit.data);
    let copy = connect(&mut m, 1, flit.valid & !to_ring & !to_outside & !goes_to(Space::Weights), copied);
    m.assign(send.valid, flit.valid & to_ring);
    let Flit { to_core, address, bytes, last, data, .. } = *flit.data;
    let address = low(address, t.address_bits());
    m.assign_fields(send.data, Packet { to_core, from_core: index, address, bytes, last, data });
    m.assign(store.valid, flit.valid & to_outside);
    m.assign(store.data, flit.data);
    m.assign(flit.ready, copy | weights.fire() | send.fire() | store.fire());
    let landed = m.flop("landed", arrived | closed.bit(1) | (weights.fire() & flit.data.last), 0);
    m.assign(closes.bit(1), flit.data.last);
    m.assign(moved, landed);

    m.section("Engine");
    let [stored, summed] = ["stored", "summed"].map(|name| m.signal(name, 1));
    let result = m.signal("stored_result", result(t));
    let bytes = m.signal("stored_bytes", word);
    let activity = m.signal("activity", t.choice::<Activity>());
    let operands = m.signal("operands", bits_for(t.chain_multipliers()));
    m.instance(&engine(t), "u_engine")
        .alike(orders)
        .alike(loader)
        .alike((message_room, fits, read_word, stored, result, bytes, summed, activity, operands))
        .stream("moved", weights)
        .stream("read", reads.at(0))
        .stream("write", writes.at(0))
        .done();
    let finished = m.flop("finished", closed.bit(0), 0);
    m.assign(closes.bit(0), stored & result.last);
    m.assign(computed, finished);

    m.assign(health.activity, activity);
    m.assign(health.progress, activity.eq(t.variant(Activity::Busy)) | flit.fire() | wrote);
    m.assign(health.stray, is_stray(t, wrote, written));
    if !t.trace {
        m.unused_rest("bits", (result, receive.data, closed, written, summed, operands, bytes));
        return m;
    }

    m.section("Trace");
    m.port_group("Trace");
    let trace = m.output("trace", t.of::<CoreTrace>());
    let trace_data = m.output("trace_data", word);
    let write = trace_write(&mut m, t, "traced_write", wrote, written);
    let shown = |field| stored.mux(field, 0);
    m.assign_fields(
        trace,
        Fields::<CoreTrace> {
            activity,
            operands,
            summed,
            result: stored,
            last: shown(result.last),
            address: shown(result.address),
            bytes: shown(result.bytes),
            sent: flit.fire(),
            received: receive.fire(),
            write,
        },
    );
    m.comb(&[], |b| {
        b.set(trace_data, 0);
        b.when(stored, |b| {
            b.each("i", t.word_bytes(), |b, i| {
                b.when(result.bytes.gt(i), |b| b.set(trace_data.part(i, 8), bytes.part(i, 8)));
            });
        });
    });
    m.unused_rest("bits", (result, receive.data, closed, written));
    m
}
