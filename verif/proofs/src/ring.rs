//! The whole ring.

use hdl_gen::Types;
use hdl_gen::fabric::{Packet, packet, ring};
use pecring_spec::Config;
use pecring_spec::queues::LINK_DEPTH;
use pecring_spec::topology::INBOX_DEPTH;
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

/// The hops from one core to another, `backward` or not.
fn distance(t: &Types, backward: Expr, from: Expr, to: Expr) -> Expr {
    let (from, to) = (backward.mux(to, from), backward.mux(from, to));
    to.ge(from).mux(to - from, to + t.cores - from)
}

/// As [`Config::goes_back`].
fn goes_back(t: &Types, from: Expr, to: Expr) -> Expr {
    if t.is_distributed() { distance(t, zeros(1), from, to).gt(t.cores / 2) } else { zeros(1) }
}

fn neighbour(t: &Types, backward: Expr, core: Expr) -> Expr {
    backward.mux(core.eq(0).mux(t.cores - 1, core - 1), core.eq(t.cores - 1).mux(0, core + 1))
}

/// Bits that hold any index into [`queues`].
fn place_bits(t: &Types) -> u32 {
    bits_for(3 * t.cores)
}

/// The links that leave each core forward. A two-way ring then has those that leave it backward, and the inboxes.
fn queues(h: &mut Harness, t: &Types) -> Vec<Queue> {
    let two_way = [
        ("gen_junction", "u_junction.u_forward.u_link_queue", LINK_DEPTH),
        ("gen_junction", "u_junction.u_backward.u_link_queue", LINK_DEPTH),
        ("gen_junction", "u_junction.u_inbox_queue", INBOX_DEPTH),
    ];
    let kinds =
        if t.is_distributed() { &two_way[..] } else { &[("gen_stop", "u_stop.u_link_queue", LINK_DEPTH)] };
    let all = kinds.iter().flat_map(|kind| (0..t.cores).map(move |core| (core, kind)));
    all.map(|(core, &(block, queue, depth))| {
        Queue::in_flops(h, &format!("u_ring.{block}[{core}].{queue}"), packet(t), depth, bits_for(LINK_DEPTH))
    })
    .collect()
}

/// The queue that a packet is in once it has come to `core`.
fn queue_at(t: &Types, core: Expr, packet: Rec<Packet>) -> Expr {
    let [from, to] = [packet.from_core, packet.to_core].map(|end| end.resize(core.width()));
    core.eq(to).mux(core + 2 * t.cores, goes_back(t, from, to).mux(core + t.cores, core))
}

fn follow(
    h: &mut Harness,
    t: &Types,
    name: &str,
    queues: &mut [Queue],
    ports: [Streams<Packet>; 2],
) -> Traveller {
    let ([send, receive], cores, bits) = (ports, t.cores, place_bits(t));
    let named = |signal: &str| format!("{name}_{signal}");
    let (enters, sender) = (h.input(&format!("pick_{name}"), 1), h.input(&named("sender"), bits));
    let sent =
        |part: fn(Stream<Rec<Packet>>) -> Expr| choose(sender, (0..cores).map(|core| part(send.at(core))));
    let offer = h.signal(&named("offer"), send.ty);
    h.assign(offer, sent(|stream| stream.data.whole.unsigned()));
    let value = h.capture(name, enters, offer);
    let [core, number] = [("core", bits), ("number", queues[0].level.width())]
        .map(|(signal, bits)| h.reg(&named(signal), bits, 0));
    let [from, to] = [value.from_core, value.to_core].map(|end| end.resize(bits));
    let backward = h.wire(&named("backward"), goes_back(t, from, to));
    let from_sender = |core: Expr| distance(t, backward, from, core);

    let arrives = h.signal(&named("arrives"), 1);
    let present = h.flag(&named("present"), enters, arrives);
    let queue = h.wire(&named("queue"), queue_at(t, core.q, value));
    let pops = choose(queue, queues.iter().map(|queue| queue.out.fire() & queue.popped.eq(number.q)));
    let hops = h.wire(&named("hops"), present & pops);
    let stop = h.wire(&named("stop"), neighbour(t, backward, core.q));
    h.assign(arrives, hops & if t.is_distributed() { core.q } else { stop }.eq(to));
    h.assign(core.d, enters.mux(sender, hops.mux(stop, core.q)));
    let next = h.wire(&named("next"), enters.mux(queue_at(t, sender, offer), queue_at(t, stop, value)));
    h.assign(number.d, (enters | hops).mux(choose(next, queues.iter().map(|queue| queue.pushed)), number.q));
    h.assume(&named("is_sent"), enters.implies(!present & sent(Stream::fire)));

    let holds: Vec<_> =
        queues.iter_mut().map(|queue| queue.has(number.q) & queue.keeps(h, number.q, value.whole)).collect();
    let exist = all_of([from, to, core.q].map(|end| end.lt(cores))) & from.ne(to);
    let is_on_its_way = exist & from_sender(core.q).le(from_sender(to));
    h.invariant(&named("is_kept"), present.implies(is_on_its_way & choose(queue, holds.into_iter())));
    let is_received = (0..cores).map(|core| receive.at(core).fire() & receive.at(core).data.whole.eq(value));
    h.assert(&named("arrives_whole"), arrives.implies(choose(to, is_received)));
    let ahead = h.wire(&named("ahead"), choose(queue, queues.iter().map(|queue| number.q - queue.popped)));
    Traveller { enters, present, value, hops: from_sender(core.q), ahead, arrives }
}

/// Follows the receipt for a transfer's last packet, which comes a hop nearer to the sender in every cycle.
fn follow_receipt(h: &mut Harness, t: &Types, packet: &Traveller, delivered: Expr) {
    let bits = place_bits(t);
    let [from, to] = [packet.value.from_core, packet.value.to_core].map(|end| end.resize(bits));
    let (leaves, backward) =
        (packet.arrives & packet.value.last, h.wire("receipt_backward", goes_back(t, to, from)));
    let core = h.reg("receipt_core", bits, 0);
    let stop = h.wire("receipt_stop", neighbour(t, backward, core.q));
    let present = h.flag("receipt_present", leaves, stop.eq(from));
    h.assign(core.d, leaves.mux(to, stop));
    h.assume("one_receipt_is_followed", packet.enters.implies(!present));
    let [forward_bits, backward_bits] = ["forward", "backward"].map(|way| {
        let held =
            |core| h.probe(&format!("u_ring.gen_junction[{core}].u_junction.{way}_receipts_q"), t.cores);
        let held: Vec<_> = (0..t.cores).map(held).collect();
        choose(core.q, held.into_iter().map(|bits| bits.bit(packet.value.from_core)))
    });
    let exist = all_of([from, to, core.q].map(|end| end.lt(t.cores))) & core.q.ne(from);
    h.invariant(
        "receipt_is_kept",
        present.implies(exist & !packet.present & backward.mux(backward_bits, forward_bits)),
    );
    h.assert("sender_is_told", (present & stop.eq(from)).implies(delivered.bit(packet.value.from_core)));
}

/// No stop makes or loses a packet, or gives its core another's.
fn check_stops(h: &mut Harness, t: &Types, queues: &[Queue], [send, receive]: [Streams<Packet>; 2]) {
    for core in 0..t.cores {
        let [sent, received] = [("sent", send.at(core)), ("received", receive.at(core))]
            .map(|(name, stream)| stream.with(h.wire(&format!("{name}{core}"), stream.data)));
        let to = sent.data.to_core.resize(bits_for(t.cores));
        h.assume(
            &format!("core{core}_addresses_another"),
            sent.data.from_core.eq(core) & to.ne(core) & to.lt(t.cores),
        );
        let kinds = || queues.chunks(t.cores as usize);
        let upstream =
            kinds().zip([t.cores - 1, 1]).map(|(links, step)| &links[((core + step) % t.cores) as usize]);
        let entering = upstream.map(|link| link.out.fire()).chain([sent.fire()]);
        let own = kinds().map(|kind| kind[core as usize].push);
        let leaving = own.chain((!t.is_distributed()).then(|| received.fire()));
        let [entering, leaving] = [entering.collect(), leaving.collect()]
            .map(|events: Vec<Expr>| sum_of(events.into_iter().map(|event| event.resize(2))));
        h.assert(&format!("stop{core}_conserves"), entering.eq(leaving));
        // An inbox gives what it has taken, so it is enough to look at that.
        let given = kinds().nth(2).map(|inboxes| &inboxes[core as usize]);
        let (gives, given) =
            given.map_or((received.valid, received.data), |inbox| (inbox.push, Rec::of(inbox.data)));
        h.assert(&format!("stop{core}_gives_only_its_own"), gives.implies(given.to_core.eq(core)));
    }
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
    let mut queues = queues(&mut h, t);

    h.section("Every stop");
    check_stops(&mut h, t, &queues, [send, receive]);

    h.section("Two packets between the same cores, of the solver's choice");
    let [first, second] =
        ["first", "second"].map(|name| follow(&mut h, t, name, &mut queues, [send, receive]));
    let same_way =
        first.value.from_core.eq(second.value.from_core) & first.value.to_core.eq(second.value.to_core);
    h.assume("first_is_first", first.enters.implies(!second.present) & second.enters.implies(first.present));
    h.assume("both_go_the_same_way", second.present.implies(same_way));
    let is_behind = second.hops.lt(first.hops) | (second.hops.eq(first.hops) & second.ahead.gt(first.ahead));
    h.invariant("second_is_behind", (first.present & second.present).implies(is_behind));
    h.assert("order_is_kept", second.arrives.implies(!first.present));
    if t.is_distributed() {
        follow_receipt(&mut h, t, &first, unit.get("delivered"));
    } else {
        let reported = unit.get("delivered").bit(first.value.from_core);
        h.assert("sender_is_told", (first.arrives & first.value.last).implies(reported));
    }
    h.cover("both_arrive", second.arrives & second.hops.ge(u32::from(t.cores > 2)));

    h.section("Progress");
    let is_loaded = any_of(queues.iter().map(|queue| queue.level.any()));
    let moves = (unit.get("hops") | receive.all.fire()).any();
    let is_still = h.wire("is_still", is_loaded & receive.all.ready.all() & !moves);
    let still = h.since("still", bits_for(STILL_CYCLES + 1), !is_still, ones(1));
    for (way, links) in ["forward", "backward"].into_iter().zip(queues.chunks(t.cores as usize)) {
        h.invariant(&format!("{way}_way_has_a_gap"), any_of(links.iter().map(|link| link.spare.any())));
    }
    h.assert("packets_move", still.le(STILL_CYCLES));

    let stop = if t.is_distributed() {
        h.fault("loses_receipts", "u_ring.gen_junction[0].u_junction.receipt", 0);
        "u_ring.gen_junction[0].u_junction.u_backward"
    } else {
        "u_ring.gen_stop[0].u_stop"
    };
    h.fault("loses_packets", &format!("{stop}.push"), 0);
    h.fault("blocks", &format!("{stop}.upstream_ready_o"), 0);
    h.fault("reorders", &format!("{stop}.u_link_queue.head_q"), 1);
    h.finish(
        t,
        About {
            name: "ring_conserves_orders_and_moves",
            claim: "The ring delivers each packet once, whole, to its core and in order, and never overflows. Its \
                    sender is told. While the cores take what arrives, some packet moves at least every other cycle.",
            limits: "A packet has 32 bits of data. A core sends only to another core.",
            method: Method::Induction(STILL_CYCLES + 1),
            quick: false,
        },
    )
}
