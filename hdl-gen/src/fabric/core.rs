//! One core: its engine, its mover and their memory port.

use pecring_spec::isa::Space;
use pecring_spec::trace::{Activity, CoreTrace};
use pecring_sv::*;

use super::memory_port::{CONTROLLER, ENGINE, MOVER, RING, SharedPort, memory_port, readers, writers};
use super::*;
use crate::bus::UnpackedRows;
use crate::cells::{gated_clock, low};
use crate::control::turn_bits;
use crate::engine::{Loads, Orders, Stored, Usage, engine};
use crate::health::{Health, is_stray};
use crate::{Fields, Types};

pub fn core(t: &Types) -> Module {
    let mut m = Module::new(
        "core",
        "A compute engine and a mover, which share a local memory and a port on the shared one.",
    );
    let index = m.input("index", t.n.core_bits);
    m.port_group("Instructions, and the end of each");
    let orders = Orders::input(&mut m, t);
    let transfers = (m.input("transfer_push", 1), m.input("transfer_order", transfer_order(t)));
    let message_taken = m.output("message_taken", 1);
    let [computed, moved] = ["computed", "moved"].map(|name| m.output(name, 1));
    m.port_group("From the loaders and the controller's mover");
    let loader = Loads::input(&mut m, t);
    let fits = m.output("fits", 1);
    let unpacked = UnpackedRows::input(&mut m, t, 1);
    let inbound = m.stream_in("inbound", write_request(t));
    m.port_group("The ring and external memory, and word that a transfer has arrived there");
    let send = m.stream_out("send", packet(t));
    let receive = m.stream_in("receive", packet(t));
    let store = m.stream_out("store", flit(t));
    let arrived = m.input("arrived", 1);
    let shared = SharedPort::declare(&mut m, t);
    let spans = t.has_shared().then(|| m.input("shared_spans", 1));
    m.port_group("For the counters, the watchdog and the bounds check");
    let health = Health::output(&mut m, t);

    let arrivals = [loader.reserve, loader.load_valid, unpacked.valid, inbound.valid, receive.valid];
    let clock = core_clock(&mut m, t, [orders.message_push, transfers.0], [computed, moved], arrivals);

    m.section("Memory");
    let reads = Streams::signals(&mut m, "read", readers(t), read_request(t));
    let writes = Streams::signals(&mut m, "write", writers(t), write_request(t));
    let read_word = m.signal("read_word", t.n.word_bits);
    let [writing, wrote] = ["writing", "wrote"].map(|name| m.signal(name, 1));
    let written = m.signal("written", write_request(t));
    let [closes, closed] = ["closes", "closed"].map(|name| m.signal(name, readers(t)));
    m.instance(&memory_port(t), "u_memory_port")
        .port("clk_i", clock)
        .alike((reads.all, read_word, writes.all, closes, closed, writing, wrote, written, shared))
        .done();
    let received = as_write(&mut m, t, "received", zeros(1), receive.data);
    m.connect(writes.at(RING), receive.with(received));
    m.connect(writes.at(CONTROLLER), inbound);

    m.section("Mover");
    let [flit, weights] = ["flit", "weights"].map(|name| m.stream(name, flit(t)));
    m.instance(&mover(t), "u_mover")
        .port("clk_i", clock)
        .alike((transfers, orders.retired, read_word, flit))
        .stream("read", reads.at(MOVER))
        .port("landed", moved)
        .done();
    route(&mut m, t, index, flit, Routes { copy: writes.at(MOVER), weights, send, store });
    let landed = m.flop("landed", arrived | closed.bit(MOVER) | (weights.fire() & flit.data.last), 0);
    m.assign(closes.bit(MOVER), flit.data.last);
    m.assign(moved, landed);

    m.section("Engine");
    let (stored, usage) = (Stored::signals(&mut m, t), Usage::signals(&mut m, t));
    m.instance(&engine(t), "u_engine")
        .port("clk_i", clock)
        .alike((orders, loader, unpacked, message_taken, fits, read_word, stored, usage))
        .alike(spans)
        .stream("moved", weights)
        .stream("read", reads.at(ENGINE))
        .stream("write", writes.at(ENGINE))
        .done();
    let finished = m.flop("finished", closed.bit(ENGINE), 0);
    m.assign(closes.bit(ENGINE), stored.valid & stored.place.last);
    m.assign(computed, finished);

    m.assign(health.activity, usage.activity);
    let progress = m.flop("progress", usage.activity.eq(t.variant(Activity::Busy)) | flit.fire() | wrote, 0);
    m.assign(health.progress, progress);
    m.assign(health.stray, is_stray(t, writing, written));
    if t.trace {
        m.section("Trace");
        trace(&mut m, t, stored, usage, [flit.fire(), receive.fire()], (wrote, written));
    }
    m.unused_rest("fields", (stored, usage, receive.data, written));
    m
}

/// It stops when the core has no instruction and nothing arrives.
fn core_clock(m: &mut Module, t: &Types, begun: [Expr; 2], ended: [Expr; 2], arrivals: [Expr; 5]) -> Expr {
    if !t.clock_gates {
        return m.clock();
    }
    m.section("Clock");
    let unfinished = m.reg("unfinished", turn_bits(t), 0);
    let [more, fewer] = [begun, ended].map(|pulses| cat(pulses).count_ones(turn_bits(t)));
    m.assign(unfinished.d, unfinished.q + more - fewer);
    let arrives = m.wire("arrives", any_of(begun.into_iter().chain(arrivals)));
    let clear = t.ram_parity.then(|| m.global("ram_clear", 1));
    let [clock, asleep] =
        gated_clock(m, "core", any_of([unfinished.q.any(), arrives].into_iter().chain(clear)));
    m.cover("wakes", asleep & arrives);
    m.unused("asleep", asleep);
    clock
}

/// Where a mover's flits can go.
struct Routes {
    copy: Stream<Rec<WriteRequest>>,
    weights: Stream<Rec<Flit>>,
    send: Stream<Rec<Packet>>,
    store: Stream<Rec<Flit>>,
}

fn route(m: &mut Module, t: &Types, index: Expr, flit: Stream<Rec<Flit>>, routes: Routes) {
    let Routes { copy, weights, send, store } = routes;
    let Flit { to, to_core, address, bytes, last, data, .. } = *flit.data;
    let goes_to = |space| to.eq(t.variant(space));
    let to_ring = m.wire("to_ring", goes_to(Space::Local) & to_core.ne(index));
    let to_outside = m.wire("to_outside", is_external(t, to));
    let copied = as_write(m, t, "copied", goes_to(Space::Shared), flit.data);
    m.assign(copy.valid, flit.valid & !to_ring & !to_outside & !goes_to(Space::Weights));
    m.assign(copy.data, copied);
    m.assign(weights.valid, flit.valid & goes_to(Space::Weights));
    m.assign(weights.data, flit.data);
    m.assign(send.valid, flit.valid & to_ring);
    let address = low(address, t.n.address_bits);
    m.assign_fields(send.data, Packet { to_core, from_core: index, address, bytes, last, data });
    m.assign(store.valid, flit.valid & to_outside);
    m.assign(store.data, flit.data);
    m.assign(flit.ready, copy.ready | weights.fire() | send.fire() | store.fire());
}

fn trace(
    m: &mut Module,
    t: &Types,
    stored: Stored,
    Usage { activity, operands, summed }: Usage,
    [sent, received]: [Expr; 2],
    (wrote, written): (Expr, Rec<WriteRequest>),
) {
    m.port_group("Trace");
    let (trace, trace_data) = (m.output("trace", t.of::<CoreTrace>()), m.output("trace_data", t.n.word_bits));
    let write = trace_write(m, t, "traced_write", wrote, written);
    let (result, place) = (stored.valid, stored.place);
    let [last, address, bytes] = [place.last, place.address, place.bytes].map(|field| result.mux(field, 0));
    let fields = Fields::<CoreTrace> {
        activity,
        operands,
        summed,
        result,
        last,
        address,
        bytes,
        sent,
        received,
        write,
    };
    m.assign_fields(trace, fields);
    m.comb(&[], |b| {
        b.set(trace_data, 0);
        b.when(result, |b| {
            b.each("i", t.n.word_bytes, |b, i| {
                b.when(place.bytes.gt(i), |b| b.set(trace_data.part(i, 8), stored.bytes.part(i, 8)));
            });
        });
    });
}
