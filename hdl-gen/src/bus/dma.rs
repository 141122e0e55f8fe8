//! The loaders, the controller's mover and the AXI ports, wired together.

use pecring_spec::isa::Space;
use pecring_sv::*;

use super::loader::loader;
use super::read_port::REQUESTERS;
use super::{AxiReads, AxiWrites, Buffers, burst, piece, read_port, write_port};
use crate::Types;
use crate::cells::refit;
use crate::control::{HUB_UNITS, TURN_BITS};
use crate::engine::{Ask, ask};
use crate::fabric::*;

pub fn dma(t: &Types) -> Module {
    let mut m = Module::new(
        "dma",
        "All transfers that no core carries. Reads of external memory go to the instruction buffer, to the \
         cores' constants or to on-chip memory; the movers' writes go out.",
    );
    let (cores, word) = (t.cores, 8 * t.word_bytes());
    m.port_group("The weight loader, the data loader and the controller's mover, a bit each");
    let push = m.input("errand_push", HUB_UNITS);
    let [room, done] = ["errand_room", "done"].map(|name| m.output(name, HUB_UNITS));
    let given = (m.input("errand", errand(t)), m.input("retired", TURN_BITS));
    m.port_group("Instruction fetch");
    let fetch = m.stream_in("fetch", burst(t));
    let code_valid = m.output("code_valid", 1);
    let code = m.output("code", 8 * t.granule(Space::Code));
    m.port_group("The cores' constants");
    let ask = m.output("ask", ask(t));
    let fits = m.input("fits", cores);
    let [reserve, load_valid] = ["reserve", "load_valid"].map(|name| m.output(name, cores));
    let load = m.output("load", piece(t));
    m.port_group("Writes to each core's local memory and, last, to the shared memory");
    let writes = [
        m.output("write", write_request(t)).whole,
        m.output("write_valid", cores + 1),
        m.input("write_ready", cores + 1),
    ];
    m.port_group("The cores' writes to external memory");
    let stores = Streams::input(&mut m, "store", cores, flit(t));
    let stored = m.output("stored", cores);
    let shared = t.has_shared().then(|| {
        m.port_group("The mover's reads of the shared memory");
        (m.stream_out("read", read_request(t)), m.input("read_word", word))
    });
    m.port_group("The job");
    let buffers = Buffers::input(&mut m);
    let halt = m.input("halt", 1);
    let [idle, outside, read_failed, write_failed] =
        ["idle", "outside", "read_failed", "write_failed"].map(|name| m.output(name, 1));
    let sent_bytes = m.output("sent_bytes", bits_for(t.word_bytes()));
    let (axi_reads, axi_writes) = (AxiReads::ports(&mut m, t), AxiWrites::ports(&mut m, t));
    let queue_ports = |unit: u32| [("errand_push", push.bit(unit)), ("errand_room", room.bit(unit))];

    m.section("Reads");
    let [weights, data] = ["weights", "data"].map(|name| m.stream(name, burst(t)));
    for (unit, name, stream) in [(0, "u_weight_loader", weights), (1, "u_data_loader", data)] {
        m.instance(&loader(t), name).ports(&queue_ports(unit)).alike(given).stream("burst", stream).done();
    }
    m.comment("Weights are asked for only once every core that gets them has room.");
    let wanted = weights.data.cores;
    let channels = m.delay("ask_channels", weights.data.to.eq(t.variant(Space::Channels)));
    let bytes = m.delay("ask_bytes", weights.data.bytes);
    m.assign_fields(ask, Ask { channels, bytes });
    let asking = m.flop("asking", weights.valid & !weights.ready, 0);
    let cleared = m.flop("cleared", asking & !weights.ready & !(wanted & !fits).any(), 0);
    m.assign(reserve, weights.ready.mux(wanted, 0));
    let bursts = Stream {
        valid: cat([data.valid, cleared, fetch.valid]),
        ready: cat([data.ready, weights.ready, fetch.ready]),
        data: cat([data.data.whole, weights.data.whole, fetch.data.whole]),
    };
    assert_eq!(bursts.valid.width(), REQUESTERS);
    let pieces = m.stream("piece", piece(t));
    let [idles, outsides] = ["port_idle", "port_outside"].map(|name| m.signal(name, 2));
    let status = |port: u32, failed| {
        [("halt", halt), ("idle", idles.bit(port)), ("outside", outsides.bit(port)), ("failed", failed)]
    };
    m.instance(&read_port(t), "u_read_port")
        .stream("burst", bursts)
        .stream("piece", pieces)
        .ports(&status(0, read_failed))
        .alike(buffers)
        .alike(axi_reads)
        .done();
    let goes_to = |space| pieces.data.to.eq(t.variant(space));
    m.comment("A table's pieces pass through the scatter too, so that the data loader finishes in order.");
    let to_memory =
        m.wire("to_memory", goes_to(Space::Local) | goes_to(Space::Shared) | goes_to(Space::Table));
    let loaded =
        Stream { valid: pieces.valid & to_memory, ready: m.signal("loaded_ready", 1), data: pieces.data };
    m.assign(pieces.ready, !to_memory | loaded.ready);
    m.assign(code_valid, pieces.valid & goes_to(Space::Code));
    m.assign(code, refit(pieces.data.data, pieces.data.address, t.granule(Space::Code)));
    m.assign(load_valid, pieces.valid.mux(pieces.data.cores, 0));
    m.assign(load, pieces.data);
    let buffered = m.wire("buffered", pieces.valid & !to_memory & pieces.data.last);

    m.section("The controller's mover");
    let flit = m.stream("flit", flit(t));
    if let Some((read, read_word)) = shared {
        let mover = m.instance(&mover(t), "u_mover").ports(&queue_ports(2)).alike(given).alike(read_word);
        mover.stream("read", read).stream("flit", flit).port("landed", done.bit(2)).done();
    } else {
        m.comment("Without a shared memory there is none.");
        m.assign(flit.valid, 0);
        m.assign(flit.data, 0);
        m.assign(room.bit(2), 0);
    }
    let to_outside = m.wire("to_outside", is_external(t, flit.data.to));
    let [scattered, left, confirmed] = ["scattered", "left", "confirmed"].map(|name| m.signal(name, 1));
    m.assign(flit.ready, scattered | left);
    m.assign(sent_bytes, flit.fire().mux(flit.data.bytes, 0));
    let closed = m.signal("closed", 2);
    m.instance(&scatter(t), "u_scatter")
        .alike(closed)
        .stream("loaded", loaded)
        .stream("moved", Stream { valid: flit.valid & !to_outside, ready: scattered, data: flit.data })
        .alike(writes)
        .done();
    let finished = cat([confirmed | closed.bit(1), closed.bit(0), buffered]);
    let finished = m.flop("finished", finished, 0);
    m.assign(done, finished);

    m.section("Writes");
    let flits = Stream {
        valid: cat([flit.valid & to_outside, stores.all.valid]),
        ready: cat([left, stores.all.ready]),
        data: cat([flit.data.whole, stores.all.data]),
    };
    m.instance(&write_port(t), "u_write_port")
        .stream("flit", flits)
        .port("written", cat([confirmed, stored]))
        .ports(&status(1, write_failed))
        .alike(buffers)
        .alike(axi_writes)
        .done();
    m.assign(idle, idles.all());
    m.assign(outside, outsides.any());
    m.unused_rest("mover", push);
    m
}
