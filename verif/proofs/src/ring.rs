//! The whole ring.

use hdl_gen::Types;
use hdl_gen::fabric::{Packet, packet, ring};
use pecring_spec::Config;
use pecring_spec::queues::LINK_DEPTH;
use pecring_sv::*;

use crate::Proof;
use crate::harness::Harness;
use crate::queue::Queue;
use crate::sby::{About, Method};

/// The longest that no packet moves, while the cores take what arrives.
const STILL_CYCLES: u32 = 1;

/// A packet that is followed from its sender to its receiver.
struct Traveller {
    enters: Expr,
    present: Expr,
    value: Rec<Packet>,
    /// Links behind it, and packets ahead of it on its own.
    hops: Expr,
    ahead: Expr,
    arrives: Expr,
}

/// The term that `index` chooses.
fn choose(index: Expr, terms: impl Iterator<Item = Expr>) -> Expr {
    any_of(terms.enumerate().map(|(i, term)| index.eq(i).mux(term, 0)))
}

fn follow(
    h: &mut Harness,
    name: &str,
    links: &mut [Queue],
    send: Streams<Packet>,
    receive: Streams<Packet>,
) -> Traveller {
    let cores = links.len() as u32;
    let bits = bits_for(2 * cores);
    let named = |signal: &str| format!("{name}_{signal}");
    let (enters, sender) = (h.input(&format!("pick_{name}"), 1), h.input(&named("sender"), bits));
    let sent =
        |part: fn(Stream<Rec<Packet>>) -> Expr| choose(sender, (0..cores).map(|core| part(send.at(core))));
    let value = h.signal(&named("offer"), send.ty);
    h.assign(value, sent(|stream| stream.data.whole.unsigned()));
    let value = h.capture(name, enters, value);
    let [link, number] = [("link", bits), ("number", links[0].level.width())]
        .map(|(signal, bits)| h.reg(&named(signal), bits, 0));
    let [from, to] = [value.from_core, value.to_core].map(|end| end.resize(bits));
    let from_sender = |core: Expr| core.ge(from).mux(core - from, core + cores - from);

    let arrives = h.signal(&named("arrives"), 1);
    let present = h.flag(&named("present"), enters, arrives);
    let pops = choose(link.q, links.iter().map(|link| link.out.fire() & link.popped.eq(number.q)));
    let hops = h.wire(&named("hops"), present & pops);
    let stop = h.wire(&named("stop"), link.q.eq(cores - 1).mux(0, link.q + 1));
    h.assign(arrives, hops & stop.eq(to));
    h.assign(link.d, enters.mux(sender, hops.mux(stop, link.q)));
    h.assign(number.d, (enters | hops).mux(choose(link.d, links.iter().map(|link| link.pushed)), number.q));
    h.assume(&named("is_sent"), enters.implies(!present & sent(Stream::fire)));

    let holds: Vec<_> =
        links.iter_mut().map(|link| link.has(number.q) & link.keeps(h, number.q, value.whole)).collect();
    let is_on_its_way = from.lt(cores) & to.lt(cores) & from_sender(link.q).lt(from_sender(to));
    h.invariant(&named("is_kept"), present.implies(is_on_its_way & choose(link.q, holds.into_iter())));
    let is_received = (0..cores).map(|core| receive.at(core).fire() & receive.at(core).data.whole.eq(value));
    h.assert(&named("arrives_whole"), arrives.implies(choose(to, is_received)));
    let ahead = h.wire(&named("ahead"), choose(link.q, links.iter().map(|link| number.q - link.popped)));
    Traveller { enters, present, value, hops: from_sender(link.q), ahead, arrives }
}

pub fn delivery(t: &Types) -> Proof {
    // The ring never looks at its data, and the narrowest cores make that one 32-bit word.
    let t = &Types::new(&Config {
        pecs_per_chain: 1,
        multipliers_per_pec: 1,
        scan_ratio: 1,
        lanes: 1,
        paired_multipliers: false,
        ..Config::clone(t)
    });
    let mut h = Harness::new();
    let unit = h.place(&ring(t), "ring", &[]);
    let [send, receive] = ["send", "receive"].map(|name| Streams { all: unit.stream(name), ty: packet(t) });
    h.ignored = vec!["*.no_packet_passes_its_sender"];
    let link = |core| format!("u_ring.gen_stop[{core}].u_stop.u_link_queue");
    let mut links: Vec<_> = (0..t.cores)
        .map(|core| Queue::in_flops(&mut h, &link(core), packet(t), LINK_DEPTH, bits_for(LINK_DEPTH)))
        .collect();

    h.section("Every stop");
    for core in 0..t.cores {
        let [sent, received] = [("sent", send.at(core)), ("received", receive.at(core))]
            .map(|(name, stream)| stream.with(h.wire(&format!("{name}{core}"), stream.data)));
        let to = sent.data.to_core.resize(bits_for(t.cores));
        h.assume(
            &format!("core{core}_addresses_another"),
            sent.data.from_core.eq(core) & to.ne(core) & to.lt(t.cores),
        );
        let (upstream, own) = (&links[((core + t.cores - 1) % t.cores) as usize], &links[core as usize]);
        let count = |a: Expr, b: Expr| a.resize(2) + b.resize(2);
        h.assert(
            &format!("stop{core}_conserves"),
            count(upstream.out.fire(), sent.fire()).eq(count(own.push, received.fire())),
        );
        h.assert(
            &format!("stop{core}_gives_only_its_own"),
            received.valid.implies(received.data.to_core.eq(core)),
        );
    }

    h.section("Two packets between the same cores, of the solver's choice");
    let [first, second] = ["first", "second"].map(|name| follow(&mut h, name, &mut links, send, receive));
    let same_way =
        first.value.from_core.eq(second.value.from_core) & first.value.to_core.eq(second.value.to_core);
    h.assume("first_is_first", first.enters.implies(!second.present) & second.enters.implies(first.present));
    h.assume("both_go_the_same_way", second.present.implies(same_way));
    let is_behind = second.hops.lt(first.hops) | (second.hops.eq(first.hops) & second.ahead.gt(first.ahead));
    h.invariant("second_is_behind", (first.present & second.present).implies(is_behind));
    h.assert("order_is_kept", second.arrives.implies(!first.present));
    let reported = unit.get("delivered").bit(first.value.from_core);
    h.assert("sender_is_told", (first.arrives & first.value.last).implies(reported));
    h.cover("both_arrive", second.arrives & second.hops.ge(u32::from(t.cores > 2)));

    h.section("Progress");
    let is_loaded = any_of(links.iter().map(|link| link.level.any()));
    let is_still = h.wire("is_still", is_loaded & receive.all.ready.all() & !unit.get("hops").any());
    let still = h.since("still", bits_for(STILL_CYCLES + 1), !is_still, ones(1));
    h.invariant("ring_has_a_gap", any_of(links.iter().map(|link| link.spare.any())));
    h.assert("packets_move", still.le(STILL_CYCLES));

    h.fault("loses_packets", "u_ring.gen_stop[0].u_stop.push", 0);
    h.fault("blocks", "u_ring.gen_stop[0].u_stop.upstream_ready_o", 0);
    h.fault("reorders", &format!("{}.head_q", link(0)), 1);
    h.finish(
        t,
        About {
            name: "ring_conserves_orders_and_moves",
            claim: "The ring delivers each packet once, whole, to its core and in order, and never overflows. While \
                    the cores take what arrives, some packet moves at least every other cycle.",
            limits: "A packet has 32 bits of data. A core sends only to another core.",
            method: Method::Induction(STILL_CYCLES + 1),
            quick: false,
        },
    )
}
