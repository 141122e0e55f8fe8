//! The ring.

use pecring_spec::queues::LINK_DEPTH;
use pecring_sv::*;

use super::two_way_ring::join_both_ways;
use super::{Packet, packet};
use crate::Types;
use crate::cells::{arbitrate, flop_queue};

pub fn ring_stop(t: &Types) -> Module {
    let mut m = Module::new(
        "ring_stop",
        "One core's place on the ring. A packet from upstream leaves here or passes through, in turn with the \
         core's own. The core may not take the link's last free entry, so the ring always has a gap and \
         cannot deadlock. A hop takes a cycle.",
    );
    let index = m.input("index", t.n.core_bits);
    let upstream = m.stream_in("upstream", packet(t));
    let downstream = m.stream_out("downstream", packet(t));
    let send = m.stream_in("send", packet(t));
    let receive = m.stream_out("receive", packet(t));

    let push = m.signal("push", 1);
    let next = m.signal("next", packet(t));
    let link = flop_queue(&mut m, "link", LINK_DEPTH, push, next);
    m.connect(downstream, link.out);

    let here = m.wire("here", upstream.data.to_core.eq(index));
    m.assign(receive.valid, upstream.valid & here);
    m.assign(receive.data, upstream.data);
    let wants =
        m.wire("wants", cat([send.valid & link.spare.gt(1), upstream.valid & !here & link.spare.any()]));
    let turn = arbitrate(&mut m, "turn", wants, ones(1));
    m.assign(push, wants.any());
    m.assign(next, turn.index.mux(send.data, upstream.data));
    m.assign(send.ready, turn.grant.bit(1));
    m.assign(upstream.ready, turn.grant.bit(0) | receive.fire());
    m.assert("no_packet_passes_its_sender", upstream.valid.implies(upstream.data.from_core.ne(index)));
    m.assert("sending_leaves_a_gap", send.fire().implies(link.spare.gt(1)));
    m.cover("packet_passes_through", turn.grant.bit(0));
    m
}

#[derive(Clone, Copy)]
pub(super) struct RingPorts {
    pub send: Streams<Packet>,
    pub receive: Streams<Packet>,
    pub delivered: Expr,
    pub hops: Expr,
    pub hop_bytes: Expr,
}

pub fn ring(t: &Types) -> Module {
    let doc = format!(
        "Carries packets {} round the cores, in order between any two. A group of cores closes its own loop \
         through the stops of the others.",
        if t.is_distributed() { "the shorter way" } else { "one way" }
    );
    let mut m = Module::new("ring", &doc);
    let (cores, bytes) = (t.n.cores, t.n.byte_count_bits);
    let send = Streams::input(&mut m, "send", cores, packet(t));
    let receive = Streams::output(&mut m, "receive", cores, packet(t));
    m.port_group("The cores whose last packet is received");
    let delivered = m.output("delivered", cores);
    m.port_group("The links that carry a packet, and, a cycle later, the bytes on them all");
    let hops = m.output("hops", cores);
    let hop_bytes = m.output("hop_bytes", t.n.ring_byte_bits);

    if t.cores == 1 {
        m.comment("A single core has no other to send to.");
        for output in [send.all.ready, receive.all.valid, receive.all.data, delivered, hops, hop_bytes] {
            m.assign(output, 0);
        }
        m.unused("inputs", (send.all.valid, send.all.data, receive.all.ready));
        return m;
    }
    if t.is_distributed() {
        join_both_ways(&mut m, t, RingPorts { send, receive, delivered, hops, hop_bytes });
        return m;
    }
    m.comment("Link i leaves stop i.");
    let links = Streams::signals(&mut m, "link", cores, packet(t));
    let carried = m.signal("carried", Type::from(bytes).array(cores));
    let senders = m.signal("senders", cores.array(cores));
    m.generate("gen_stop", "i", cores, |m, i| {
        let (leaving, arriving) =
            (m.wire("leaving", links.at(i).data), m.wire("arriving", receive.at(i).data));
        m.assign(
            senders.at(i),
            (receive.at(i).fire() & arriving.last).mux(lit(cores, 1) << arriving.from_core, 0),
        );
        m.unused_rest("fields", (leaving, arriving));
        let bytes = m.flop("bytes", hops.bit(i).mux(leaving.bytes, 0), 0);
        m.assign(carried.at(i), bytes);
        m.instance(&ring_stop(t), "u_stop")
            .port("index", i)
            .stream("upstream", links.at((i + cores - 1) % cores))
            .stream("downstream", links.at(i))
            .stream("send", send.at(i))
            .stream("receive", receive.at(i))
            .done();
    });
    m.assign(hops, links.all.fire());
    m.comb(&[], |b| {
        b.set(delivered, 0);
        b.set(hop_bytes, 0);
        b.each("i", cores, |b, i| {
            b.set(delivered, delivered | senders.at(i));
            b.set(hop_bytes, hop_bytes + carried.at(i).resize(hop_bytes.dim()));
        });
    });
    m
}
