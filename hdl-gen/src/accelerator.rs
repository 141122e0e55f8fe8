//! Everything that works on a job.

use pecring_spec::isa::{STAGES, SetLayer, Space};
use pecring_spec::registers::Unit;
use pecring_spec::trace::{CoreTrace, HubTrace};
use pecring_sv::*;

use crate::bus::{AxiReads, AxiWrites, Buffers, burst, dma, piece};
use crate::control::{HUB_UNITS, TURN_BITS, controller, units};
use crate::engine::{ask, message};
use crate::fabric::*;
use crate::{Fields, Spec, Types};

bundle! {
    /// How the accelerator tells how its job is going.
    pub Report(t: &Types) {
        idle: 1;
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
    /// What the accelerator shows of each cycle.
    pub Trace(t: &Types) ["trace_"] {
        core: t.n.cores * t.of::<CoreTrace>().dim();
        data: t.n.cores * t.n.word_bits;
        hub: t.of::<HubTrace>() => Spec<HubTrace>;
    }
}

pub fn trace_ports(m: &mut Module, t: &Types) -> Trace {
    m.port_group("Trace, for simulation; leave open");
    Trace::output(m, t)
}

pub fn accelerator(t: &Types) -> Module {
    let mut m = Module::new(
        "accelerator",
        "The controller, the DMA, the cores on their ring, and any shared memory. It runs one job from reset.",
    );
    let (cores, word, n) = (t.n.cores, 8 * t.word_bytes(), t.cores);
    m.port_group("The job");
    let buffers = Buffers::input(&mut m);
    let halt = m.input("halt", 1);
    let Report { idle, ended, read_failed, write_failed, outside, foreign, illegal, oldest, oldest_core } =
        Report::output(&mut m, t);
    m.port_group("On-chip traffic of this cycle");
    let ring_bytes = m.output("add_ring_bytes", bits_for(n * t.word_bytes()));
    let shared_traffic =
        ["add_shared_reads", "add_shared_writes"].map(|name| m.output(name, bits_for(n + 1)));
    let axi = (AxiReads::ports(&mut m, t), AxiWrites::ports(&mut m, t));
    let Trace { core: trace_core, data: trace_data, hub: trace_hub } = trace_ports(&mut m, t);

    m.section("Controller");
    let fetch = m.stream("fetch", burst(t));
    let code = [m.signal("code_valid", 1), m.signal("code", 8 * t.granule(Space::Code))];
    let [push, room, done] = ["push", "room", "done"].map(|name| m.signal(name, units(t)));
    let errands = (m.signal("errand", errand(t)), m.signal("retired", TURN_BITS));
    let orders = (
        m.signal("message", message(t)),
        m.signal("set_layer", 1),
        m.signal("new_layer", t.of::<SetLayer>()),
    );
    let [retires, chosen, stage] = [("retires", 1), ("chosen", 1), ("chosen_stage", index_bits(STAGES))]
        .map(|(name, bits)| m.signal(name, bits));
    m.instance(&controller(t), "u_controller")
        .stream("fetch", fetch)
        .alike((code, errands, orders, buffers.bases, push, room, done, retires, chosen, stage))
        .alike((ended, foreign, illegal, oldest, oldest_core))
        .done();

    m.section("Shared memory");
    let (write, write_valid, write_ready) = (
        m.signal("write", write_request(t)),
        m.signal("write_valid", cores + 1),
        m.signal("write_ready", cores + 1),
    );
    let shared = t.has_shared().then(|| {
        m.comment("Port i is core i's, and the last is the controller's.");
        let reads = Streams::signals(&mut m, "shared_read", cores + 1, read_request(t));
        let writes = Streams::signals(&mut m, "shared_write", cores + 1, write_request(t));
        let words = m.signal("shared_words", (cores + 1) * word);
        m.assign(writes.at(cores).valid, write_valid.bit(cores));
        m.assign(writes.at(cores).data, write);
        m.assign(write_ready.bit(cores), writes.at(cores).ready);
        m.instance(&shared_memory(t), "u_shared_memory")
            .stream("read", reads.all)
            .stream("write", writes.all)
            .port("read_words", words)
            .done();
        for (count, streams) in shared_traffic.into_iter().zip([reads.all, writes.all]) {
            m.assign(count, streams.ready.count_ones(count.width()));
        }
        (reads, writes, words)
    });
    if shared.is_none() {
        m.comment("This build has none.");
        for signal in [write_ready.bit(cores), shared_traffic[0], shared_traffic[1]] {
            m.assign(signal, 0);
        }
    }

    m.section("DMA");
    let constants = (m.signal("ask", ask(t)), m.signal("load", piece(t)));
    let [fits, reserve, load_valid, stored] =
        ["fits", "reserve", "load_valid", "stored"].map(|name| m.signal(name, cores));
    let stores = Streams::signals(&mut m, "store", cores, flit(t));
    let sent_bytes = m.signal("sent_bytes", bits_for(t.word_bytes()));
    let hub = |all: Expr| all.bits(2 * n, HUB_UNITS);
    let mut instance = m.instance(&dma(t), "u_dma");
    if let Some((reads, _, words)) = shared {
        instance = instance.stream("read", reads.at(cores)).port("read_word", words.part(cores, word));
    }
    instance
        .ports(&[("errand_push", hub(push)), ("errand_room", hub(room)), ("done", hub(done))])
        .stream("fetch", fetch)
        .stream("store", stores.all)
        .alike((errands, code, constants, buffers, axi))
        .alike((fits, reserve, load_valid, stored, write, write_valid, write_ready, sent_bytes))
        .alike((halt, idle, outside, read_failed, write_failed))
        .done();

    m.section("Cores and their ring");
    let [send, receive] = ["send", "receive"].map(|name| Streams::signals(&mut m, name, cores, packet(t)));
    let [delivered, hops] = ["delivered", "hops"].map(|name| m.signal(name, cores));
    m.instance(&ring(t), "u_ring")
        .stream("send", send.all)
        .stream("receive", receive.all)
        .alike((delivered, hops))
        .port("hop_bytes", ring_bytes)
        .done();
    m.generate("gen_core", "i", cores, |m, i| {
        let mut instance = m.instance(&core(t), "u_core");
        if let Some((reads, writes, words)) = shared {
            instance = instance
                .stream("shared_read", reads.at(i))
                .stream("shared_write", writes.at(i))
                .port("shared_word", words.part(i, word));
        }
        instance
            .port("index", i)
            .alike((orders, errands, constants))
            .ports(&[("message_push", push.bit(i)), ("message_room", room.bit(i)), ("computed", done.bit(i))])
            .ports(&[
                ("errand_push", push.bit(cores + i)),
                ("errand_room", room.bit(cores + i)),
                ("moved", done.bit(cores + i)),
            ])
            .ports(&[("fits", fits.bit(i)), ("reserve", reserve.bit(i)), ("load_valid", load_valid.bit(i))])
            .stream("inbound", Stream { valid: write_valid.bit(i), ready: write_ready.bit(i), data: write })
            .stream("send", send.at(i))
            .stream("receive", receive.at(i))
            .stream("store", stores.at(i))
            .port("arrived", delivered.bit(i) | stored.bit(i))
            .ports(&[
                ("trace", trace_core.part(i, t.of::<CoreTrace>().width())),
                ("trace_data", trace_data.part(i, word)),
            ])
            .done();
    });

    m.section("Trace");
    let written = trace_write(&mut m, t, "written", write_valid.bit(cores) & write_ready.bit(cores), write);
    m.assign_fields(
        trace_hub,
        Fields::<HubTrace> {
            retired: retires,
            part: chosen,
            stage,
            sent_bytes,
            ring_links: hops,
            write: written,
        },
    );
    m
}
