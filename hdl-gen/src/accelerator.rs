//! Everything that works on a job.

use pecring_spec::registers::Unit;
use pecring_spec::trace::{CoreTrace, HubTrace};
use pecring_sv::*;

use crate::bus::{AxiReads, AxiWrites, Buffers, Burst, UnpackedRows, burst, dma, piece};
use crate::control::{
    Broadcast, Chosen, CodeArrival, Delivery, Tally, controller, hub_units, read_ahead_bits, turn_bits, units,
};
use crate::engine::{Loads, Orders, ask};
use crate::fabric::*;
use crate::health::{Health, is_stray};
use crate::{Fields, Spec, Types};

bundle! {
    /// How the accelerator tells how its job is going.
    pub Report(t: &Types) {
        idle: 1;
        progress: 1;
        ended: 1;
        read_failed: 1;
        write_failed: 1;
        outside: 1;
        foreign: 1;
        illegal: 1;
        oldest: t.choice::<Unit>();
        oldest_core: 4;
    }
}

bundle! {
    /// What a simulation sees of each cycle.
    pub Trace(t: &Types) ["trace_"] {
        core: t.n.cores * t.of::<CoreTrace>().dim();
        data: t.n.cores * t.n.word_bits;
        hub: t.of::<HubTrace>() => Spec<HubTrace>;
    }
}

pub fn trace_ports(m: &mut Module, t: &Types) -> Option<Trace> {
    t.trace.then(|| {
        m.port_group("Trace, for simulation; leave open");
        Trace::output(m, t)
    })
}

#[derive(Clone, Copy)]
struct Ports {
    buffers: Buffers,
    halt: Expr,
    report: Report,
    tally: Tally,
    reads: AxiReads,
    writes: AxiWrites,
    trace: Option<Trace>,
}

pub fn accelerator(t: &Types) -> Module {
    let mut m = Module::new(
        "accelerator",
        "The controller, the DMA, the cores on their ring, and any shared memory. It runs one job from reset.",
    );
    m.port_group("The job");
    let (buffers, halt) = (Buffers::input(&mut m, t), m.input("halt", 1));
    let report = Report::output(&mut m, t);
    m.port_group("What the counters add in this cycle");
    let tally = Tally::output(&mut m, t);
    let (reads, writes) = (AxiReads::ports(&mut m, t), AxiWrites::ports(&mut m, t));
    let ports = Ports { buffers, halt, report, tally, reads, writes, trace: trace_ports(&mut m, t) };

    let control = place_controller(&mut m, t, ports);
    let shared = place_shared_memory(&mut m, t, tally);
    let hub = place_dma(&mut m, t, ports, control, shared);
    let cores = place_cores(&mut m, t, ports, control, hub, shared);
    let Scattered { write, write_valid, write_ready } = hub.inbound;

    m.section("For the watchdog and the bounds check");
    let wrote = m.wire("wrote", write_valid.msb() & write_ready.msb());
    let moves =
        [cores.progress.any(), control.retires, reads.r.fire(), writes.w.fire(), hub.sent_bytes.any()];
    let progress = m.flop("progress", any_of(moves), 0);
    let strays = [cores.strays.any()].into_iter().chain(t.has_shared().then(|| is_stray(t, wrote, write)));
    let strayed = m.flop("strayed", any_of(strays), 0);
    m.assign(report.progress, progress);
    m.assign(report.outside, hub.outside | strayed);

    let Control { retires: retired, chosen: Chosen { chosen: part, chosen_stage: stage }, .. } = control;
    let Some(trace) = ports.trace else {
        m.unused("trace", (wrote, part, stage, cores.hops));
        return m;
    };
    m.section("Trace");
    let write = trace_write(&mut m, t, "written", wrote, write);
    let (sent_bytes, ring_links) = (hub.sent_bytes, cores.hops);
    m.assign_fields(trace.hub, Fields::<HubTrace> { retired, part, stage, sent_bytes, ring_links, write });
    m
}

/// The controller's signals.
#[derive(Clone, Copy)]
struct Control {
    fetch: Stream<Rec<Burst>>,
    code: CodeArrival,
    read_ahead: Expr,
    delivery: Delivery,
    broadcast: Broadcast,
    retired: Expr,
    retires: Expr,
    chosen: Chosen,
}

fn place_controller(m: &mut Module, t: &Types, Ports { buffers, report, tally, .. }: Ports) -> Control {
    m.section("Controller");
    let (fetch, code) = (m.stream("fetch", burst(t)), CodeArrival::signals(m, t));
    let read_ahead = m.signal("read_ahead", read_ahead_bits(t));
    let (delivery, broadcast) = (Delivery::signals(m, units(t)), Broadcast::signals(m, t));
    let (retired, retires) = (m.signal("retired", turn_bits(t)), m.signal("retires", 1));
    let chosen = Chosen::signals(m, t);
    m.instance(&controller(t), "u_controller")
        .alike((buffers.bases, fetch, code, read_ahead, delivery, broadcast, retired, retires, chosen))
        .alike((report.ended, report.foreign, report.illegal, report.oldest, report.oldest_core))
        .done();
    m.assign(tally.add_retired, retires);
    Control { fetch, code, read_ahead, delivery, broadcast, retired, retires, chosen }
}

/// The shared memory's ports.
#[derive(Clone, Copy)]
struct Shared {
    reads: Streams<ReadRequest>,
    writes: Streams<WriteRequest>,
    words: Expr,
}

fn place_shared_memory(m: &mut Module, t: &Types, tally: Tally) -> Option<Shared> {
    m.section("Shared memory");
    if !t.has_shared() {
        m.comment("This build has none.");
        m.assign(tally.add_shared_reads, 0);
        m.assign(tally.add_shared_writes, 0);
        return None;
    }
    m.comment("Port i is core i's, and the last is the DMA's.");
    let ports = t.n.shared_ports;
    let reads = Streams::signals(m, "shared_read", ports, read_request(t));
    let writes = Streams::signals(m, "shared_write", ports, write_request(t));
    let words = m.signal("shared_words", ports * t.n.word_bits);
    m.instance(&shared_memory(t), "u_shared_memory")
        .stream("read", reads.all)
        .stream("write", writes.all)
        .port("read_words", words)
        .done();
    m.assign(tally.add_shared_reads, reads.all.ready.count_ones(ports.bits_for()));
    m.assign(tally.add_shared_writes, writes.all.ready.count_ones(ports.bits_for()));
    Some(Shared { reads, writes, words })
}

/// The DMA's signals.
#[derive(Clone, Copy)]
struct Hub {
    loads: Loads,
    unpacked: UnpackedRows,
    fits: Expr,
    inbound: Scattered,
    stores: Streams<Flit>,
    stored: Expr,
    sent_bytes: Expr,
    outside: Expr,
}

fn place_dma(m: &mut Module, t: &Types, ports: Ports, control: Control, shared: Option<Shared>) -> Hub {
    m.section("DMA");
    let (cores, report) = (t.n.cores, ports.report);
    let [fits, reserve, load_valid, stored] =
        ["fits", "reserve", "load_valid", "stored"].map(|name| m.signal(name, cores));
    let loads = Loads { ask: m.signal("ask", ask(t)), reserve, load_valid, load: m.signal("load", piece(t)) };
    let unpacked = UnpackedRows::signals(m, t, cores);
    let inbound = Scattered::signals(m, t);
    let stores = Streams::signals(m, "store", cores, flit(t));
    let sent_bytes = m.signal("sent_bytes", t.n.byte_count_bits);
    let outside = m.signal("outside", 1);
    let own = |all: Expr| all.bits(2 * cores, hub_units(t));
    let Delivery { push, taken, done } = control.delivery;
    let mut instance = m.instance(&dma(t), "u_dma");
    if let Some(Shared { reads, words, .. }) = shared {
        instance =
            instance.stream("read", reads.at(cores)).port("read_word", words.part(cores, t.n.word_bits));
    }
    instance
        .bundle("", Delivery { push: own(push), taken: own(taken), done: own(done) })
        .alike((
            control.fetch,
            control.code,
            control.read_ahead,
            control.broadcast.transfer_order,
            control.retired,
        ))
        .alike((loads, unpacked, fits, inbound, stores.all, stored, sent_bytes, outside))
        .alike((ports.buffers, ports.halt, ports.reads, ports.writes))
        .alike((report.idle, report.read_failed, report.write_failed))
        .done();
    match shared {
        Some(shared) => m.connect(shared.writes.at(cores), inbound.at(cores)),
        None => m.assign(inbound.write_ready.bit(cores), 0),
    }
    Hub { loads, unpacked, fits, inbound, stores, stored, sent_bytes, outside }
}

/// A bit for each core.
struct Cores {
    progress: Expr,
    strays: Expr,
    hops: Expr,
}

fn place_cores(
    m: &mut Module,
    t: &Types,
    ports: Ports,
    control: Control,
    hub: Hub,
    shared: Option<Shared>,
) -> Cores {
    m.section("Cores and their ring");
    let (cores, word) = (t.n.cores, t.n.word_bits);
    let [send, receive] = ["send", "receive"].map(|name| Streams::signals(m, name, cores, packet(t)));
    let [delivered, hops, progress, strays] =
        ["delivered", "hops", "core_progress", "core_strays"].map(|name| m.signal(name, cores));
    m.instance(&ring(t), "u_ring")
        .alike((send.all, receive.all, delivered, hops))
        .port("hop_bytes", ports.tally.add_ring_bytes)
        .done();
    let Delivery { push, taken, done } = control.delivery;
    m.comment("A mover keeps a transfer in its queue until it is done.");
    m.assign(taken.bits(cores, cores), done.bits(cores, cores));
    m.generate("gen_core", "i", cores, |m, i| {
        let mut instance = m.instance(&core(t), "u_core");
        if let Some(Shared { reads, writes, words }) = shared {
            instance = instance
                .stream("shared_read", reads.at(i))
                .stream("shared_write", writes.at(i))
                .port("shared_word", words.part(i, word));
        }
        if let Some(trace) = ports.trace {
            instance = instance
                .port("trace", trace.core.part(i, t.of::<CoreTrace>().dim()))
                .port("trace_data", trace.data.part(i, word));
        }
        let activity = ports.tally.activities.part(i, t.n.activity_bits);
        let (reserve, load_valid) = (hub.loads.reserve.bit(i), hub.loads.load_valid.bit(i));
        instance
            .port("index", i)
            .bundle(
                "",
                Orders {
                    message_push: push.bit(i),
                    message: control.broadcast.message,
                    retired: control.retired,
                },
            )
            .ports(&[("message_taken", taken.bit(i)), ("computed", done.bit(i))])
            .port("transfer_order", control.broadcast.transfer_order)
            .port("transfer_push", push.bit(cores + i))
            .port("moved", done.bit(cores + i))
            .bundle("", Loads { reserve, load_valid, ..hub.loads })
            .bundle("unpacked_", UnpackedRows { valid: hub.unpacked.valid.bit(i), ..hub.unpacked })
            .port("fits", hub.fits.bit(i))
            .stream("inbound", hub.inbound.at(i))
            .stream("send", send.at(i))
            .stream("receive", receive.at(i))
            .stream("store", hub.stores.at(i))
            .port("arrived", delivered.bit(i) | hub.stored.bit(i))
            .bundle("", Health { activity, progress: progress.bit(i), stray: strays.bit(i) })
            .done();
    });
    Cores { progress, strays, hops }
}
