//! The ring of a distributed build.

use pecring_spec::topology::INBOX_DEPTH;
use pecring_sv::*;

use super::ring::{RingPorts, ring_stop};
use super::{packet, tree};
use crate::Types;
use crate::cells::{arbitrate, flop_queue};

const WAYS: [&str; 2] = ["forward", "backward"];

/// Declares `name`: whether the shorter way from core `index` to `other` is backward.
fn is_behind(m: &mut Module, t: &Types, name: &str, index: Expr, other: Expr) -> Expr {
    let [from, to] = [index, other].map(|core| core.resize(t.n.core_bits + 1));
    let ahead = m.wire(&format!("{name}_distance"), to.ge(from).mux(to - from, to + t.n.cores - from));
    m.wire(name, ahead.gt(t.n.cores / 2))
}

fn ring_junction(t: &Types) -> Module {
    let mut m = Module::new(
        "ring_junction",
        "One core's stops on both ways of the ring. A packet takes the shorter way. When a transfer's last has \
         been received, a receipt goes back to the sender, a hop a cycle. A mover has one transfer under way, \
         so a bit for each core carries all receipts, and they never wait.",
    );
    let index = m.input("index", t.n.core_bits);
    let (send, receive) = (m.stream_in("send", packet(t)), m.stream_out("receive", packet(t)));
    let delivered = m.output("delivered", 1);
    let links = WAYS.map(|way| {
        m.port_group(&format!("The {way} way"));
        let ends =
            (m.stream_in(&format!("{way}_in"), packet(t)), m.stream_out(&format!("{way}_out"), packet(t)));
        let receipts = format!("{way}_receipts");
        (
            ends,
            (m.input(&format!("{receipts}_in"), t.n.cores), m.output(&format!("{receipts}_out"), t.n.cores)),
        )
    });
    m.port_group("A packet leaves and, a cycle later, the bytes of those that did");
    let (hop, hop_bytes) = (m.output("hop", 1), m.output("hop_bytes", t.n.ring_byte_bits));

    m.section("Packets");
    let sends_back = is_behind(&mut m, t, "sends_back", index, send.data.to_core);
    let (takes, arrivals) = (m.signal("takes", 2), Streams::signals(&mut m, "arrival", 2, packet(t)));
    for (way, ((upstream, downstream), _)) in links.into_iter().enumerate() {
        let valid = send.valid & if way == 0 { !sends_back } else { sends_back };
        m.instance(&ring_stop(t), &format!("u_{}", WAYS[way]))
            .port("index", index)
            .stream("upstream", upstream)
            .stream("downstream", downstream)
            .stream("send", Stream { valid, ready: takes.bit(way), data: send.data })
            .stream("receive", arrivals.at(way))
            .done();
    }
    m.assign(send.ready, takes.any());
    let room = m.signal("room", 1);
    let turn = arbitrate(&mut m, "turn", arrivals.all.valid, room);
    m.assign(arrivals.all.ready, room.mux(turn.grant, 0));
    let arrival = m.wire("arrival", arrivals.at(turn.index).data);
    let inbox = flop_queue(&mut m, "inbox", INBOX_DEPTH, arrivals.all.valid.any() & room, arrival);
    m.assign(room, inbox.spare.any());
    m.connect(receive, inbox.out);
    m.cover("both_ways_arrive", arrivals.all.valid.all());

    m.section("Receipts");
    let core_bit = |core: Expr| lit(t.n.cores, 1) << core;
    let (own, ends) = (m.wire("own", core_bit(index)), inbox.out.fire() & inbox.out.data.last);
    let receipt = m.wire("receipt", ends.mux(core_bit(inbox.out.data.from_core), 0));
    let answers_back = is_behind(&mut m, t, "answers_back", index, inbox.out.data.from_core);
    for (way, (_, (passing, leaving))) in links.into_iter().enumerate() {
        let new = if way == 0 { answers_back.mux(0, receipt) } else { answers_back.mux(receipt, 0) };
        let held = m.flop(&format!("{}_receipts", WAYS[way]), (passing & !own) | new, 0);
        m.assign(leaving, held);
    }
    m.assign(delivered, (any_of(links.map(|(_, (passing, _))| passing)) & own).any());

    m.section("Traffic");
    let leaving = links.map(|((_, downstream), _)| downstream);
    m.assign(hop, any_of(leaving.map(Stream::fire)));
    let bytes = leaving.map(|link| link.fire().mux(link.data.bytes, 0).resize(t.n.ring_byte_bits));
    let bytes = m.flop("bytes", sum_of(bytes), 0);
    m.assign(hop_bytes, bytes);
    m
}

/// Joins a junction for each core to its two neighbours.
pub(super) fn join_both_ways(m: &mut Module, t: &Types, ports: RingPorts) {
    let (cores, bits) = (t.n.cores, t.n.ring_byte_bits);
    m.comment("Link i of each way leaves junction i.");
    let links = WAYS.map(|way| Streams::signals(m, way, cores, packet(t)));
    let receipts = WAYS.map(|way| m.signal(&format!("{way}_receipts"), cores * cores));
    let carried = m.signal("carried", cores * bits);
    m.generate("gen_junction", "i", cores, |m, i| {
        let mut junction = m.instance(&ring_junction(t), "u_junction");
        for (way, before) in [(i + cores - 1) % cores, (i + 1) % cores].into_iter().enumerate() {
            let name = |port: &str| format!("{}_{port}", WAYS[way]);
            junction = junction
                .stream(&name("in"), links[way].at(before))
                .stream(&name("out"), links[way].at(i))
                .port(&name("receipts_in"), receipts[way].part(before, cores))
                .port(&name("receipts_out"), receipts[way].part(i, cores));
        }
        junction
            .port("index", i)
            .stream("send", ports.send.at(i))
            .stream("receive", ports.receive.at(i))
            .ports(&[("delivered", ports.delivered.bit(i)), ("hop", ports.hops.bit(i))])
            .port("hop_bytes", carried.part(i, bits))
            .done();
    });
    let total = tree::sum(m, t, "bytes", carried, bits);
    m.assign(ports.hop_bytes, total);
}
