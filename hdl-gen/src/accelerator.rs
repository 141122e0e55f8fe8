//! Everything that works on a job.

use pecring_spec::registers::Unit;
use pecring_spec::trace::{CoreTrace, HubTrace};
use pecring_sv::*;

use crate::bus::{AxiReads, AxiWrites, Buffers, Burst, Piece, UnpackedRows, burst, dma, piece, store_ports};
use crate::control::{
    Broadcast, Chosen, CodeArrival, Delivery, Tally, controller, hub_units, read_ahead_bits, turn_bits, units,
};
use crate::engine::{Ask, Loads, Message, Orders, ask};
use crate::fabric::tree::{self, Spread};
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
        oldest_core: t.n.status_core_bits;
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
    let strays =
        [cores.strays.any()].into_iter().chain(t.has_shared().then(|| is_stray(t, write_valid.msb(), write)));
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
    // A core's last write may stray, and word of that has to come back before the job ends.
    let ended = tree::after_round_trip(m, t, "ended", report.ended);
    m.instance(&controller(t), "u_controller")
        .port("ended", ended)
        .alike((buffers.bases, fetch, code, read_ahead, delivery, broadcast, retired, retires, chosen))
        .alike((report.foreign, report.illegal, report.oldest, report.oldest_core))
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
    spans: Expr,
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
    let spans = m.signal("shared_spans", ports);
    m.instance(&shared_memory(t), "u_shared_memory")
        .stream("read", reads.all)
        .stream("write", writes.all)
        .ports(&[("read_words", words), ("read_spans", spans)])
        .done();
    let read = m.flop("shared_words_read", cat([reads.all.ready & spans, reads.all.ready]), 0);
    m.assign(tally.add_shared_reads, read.count_ones(tally.add_shared_reads.dim()));
    m.assign(tally.add_shared_writes, writes.all.ready.count_ones(ports.bits_for()));
    Some(Shared { reads, writes, words, spans })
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
    let [fits, reserve, load_valid] = ["fits", "reserve", "load_valid"].map(|name| m.signal(name, cores));
    let stored = m.signal("stored", store_ports(t));
    let loads = Loads { ask: m.signal("ask", ask(t)), reserve, load_valid, load: m.signal("load", piece(t)) };
    let unpacked = UnpackedRows::signals(m, t, cores);
    let inbound = Scattered::signals(m, t);
    let stores = Streams::signals(m, "store", store_ports(t), flit(t));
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

/// The cores' end of all that joins them to the hub.
struct Links {
    message: Spread<Rec<Message>>,
    transfer_order: Spread<Rec<TransferOrder>>,
    retired: Spread<Expr>,
    ask: Spread<Rec<Ask>>,
    reserve: Expr,
    load: Spread<Rec<Piece>>,
    unpacked: [Spread<Expr>; 2],
    inbound: Spread<Rec<WriteRequest>>,
    inbound_ready: Expr,
    stores: Streams<Flit>,
    stored: Expr,
    fits: Expr,
    message_taken: Expr,
    computed: Expr,
    moved: Expr,
    activities: Expr,
    progress: Expr,
    strays: Expr,
}

fn place_tree(m: &mut Module, t: &Types, tally: Tally, control: Control, hub: Hub, seen: &Cores) -> Links {
    let (cores, Delivery { push, taken, done }) = (t.n.cores, control.delivery);
    let ([engines, movers], Hub { loads, unpacked, inbound, .. }) = ([0.into(), cores], hub);
    m.comment("A mover keeps a transfer in its queue until it is done.");
    m.assign(taken.bits(movers, cores), done.bits(movers, cores));
    let links = Links {
        message: Spread::new(m, t, "message", push.bits(engines, cores), control.broadcast.message),
        transfer_order: Spread::new(
            m,
            t,
            "transfer",
            push.bits(movers, cores),
            control.broadcast.transfer_order,
        ),
        retired: Spread::always(m, t, "retired", control.retired),
        ask: Spread::always(m, t, "ask", loads.ask),
        reserve: tree::down(m, t, "reserve", loads.reserve),
        load: Spread::new(m, t, "load", loads.load_valid, loads.load),
        unpacked: [("rows", unpacked.rows), ("weights", unpacked.data)]
            .map(|(name, value)| Spread::new(m, t, name, unpacked.valid, value)),
        inbound: Spread::new(m, t, "inbound", inbound.write_valid.bits(0, cores), inbound.write),
        inbound_ready: if t.is_distributed() {
            m.signal("inbound_ready", cores)
        } else {
            inbound.write_ready
        },
        stores: hub.stores,
        stored: hub.stored,
        fits: tree::up(m, t, "fits", hub.fits),
        message_taken: tree::up(m, t, "taken", taken.bits(engines, cores)),
        computed: tree::up(m, t, "computed", done.bits(engines, cores)),
        moved: tree::up(m, t, "moved", done.bits(movers, cores)),
        activities: tree::up(m, t, "activities", tally.activities),
        progress: tree::up(m, t, "moves", seen.progress),
        strays: tree::up(m, t, "stray", seen.strays),
    };
    if t.is_distributed() {
        m.assign(inbound.write_ready.bits(0, cores), ones(cores));
        m.assert("cores_take_every_write", !(links.inbound.valid & !links.inbound_ready).any());
        m.unused("tree", (links.inbound_ready, links.unpacked[1].valid));
    }
    let (stores, stored) = store_tree(m, t, hub.stores, hub.stored);
    Links { stores, stored, ..links }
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
    let seen = Cores { progress, strays, hops };
    let links = place_tree(m, t, ports.tally, control, hub, &seen);
    m.generate("gen_core", "i", cores, |m, i| {
        let mut instance = m.instance(&core(t), "u_core");
        if let Some(Shared { reads, writes, words, spans }) = shared {
            instance = instance
                .stream("shared_read", reads.at(i))
                .stream("shared_write", writes.at(i))
                .ports(&[("shared_word", words.part(i, word)), ("shared_spans", spans.bit(i))]);
        }
        if let Some(trace) = ports.trace {
            instance = instance
                .port("trace", trace.core.part(i, t.of::<CoreTrace>().dim()))
                .port("trace_data", trace.data.part(i, word));
        }
        let Links { message, transfer_order, retired, ask, load, unpacked: [rows, weights], inbound, .. } =
            links;
        let orders = Orders {
            message_push: message.valid.bit(i),
            message: message.at(t, i),
            retired: retired.at(t, i),
        };
        let (reserve, load_valid) = (links.reserve.bit(i), load.valid.bit(i));
        let activity = links.activities.part(i, t.n.activity_bits);
        let inbound =
            Stream { valid: inbound.valid.bit(i), ready: links.inbound_ready.bit(i), data: inbound.at(t, i) };
        instance
            .port("index", i)
            .bundle("", orders)
            .ports(&[("message_taken", links.message_taken.bit(i)), ("computed", links.computed.bit(i))])
            .port("transfer_order", transfer_order.at(t, i))
            .port("transfer_push", transfer_order.valid.bit(i))
            .port("moved", links.moved.bit(i))
            .bundle("", Loads { ask: ask.at(t, i), reserve, load_valid, load: load.at(t, i) })
            .bundle(
                "unpacked_",
                UnpackedRows { valid: rows.valid.bit(i), rows: rows.at(t, i), data: weights.at(t, i) },
            )
            .port("fits", links.fits.bit(i))
            .stream("inbound", inbound)
            .stream("send", send.at(i))
            .stream("receive", receive.at(i))
            .stream("store", links.stores.at(i))
            .port("arrived", delivered.bit(i) | links.stored.bit(i))
            .bundle("", Health { activity, progress: links.progress.bit(i), stray: links.strays.bit(i) })
            .done();
    });
    seen
}
