//! The weight loader.

use pecring_spec::isa::{BURST_BEATS, Carrier, Space};
use pecring_sv::*;

use super::{Burst, burst, cut_bursts};
use crate::Types;
use crate::cells::flop_queue;
use crate::control::{has_come, turn_bits};
use crate::engine::{Ask, ask};
use crate::fabric::errand;

structure! {
    /// A transfer as the weight loader queues it.
    WeightLoad = weight_load(t) {
        turn: turn_bits(t);
        prefetch: 1, "It ignores its turn, and its end is not reported.";
        from: t.choice::<Space>();
        channels: 1, "For the channel buffer, not the weight buffer.";
        cores: t.n.cores;
        source: 32;
        bytes: t.n.length_bits;
    }
}

bundle! {
    /// Asks all cores whether a burst fits, and reserves its room in those that get it.
    pub Reservation(t: &Types) {
        ask: ask(t) => Ask;
        reserve: t.n.cores;
    } back {
        fits: t.n.cores;
    }
}

pub fn weight_loader(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_loader",
        "Cuts loads of weights and channel constants into bursts. It offers each only once every core that \
         gets it has room, so the data needs no queue however late it comes.",
    );
    let (push, given) = (m.input("errand_push", 1), m.input("errand", errand(t)));
    let taken = m.output("errand_taken", 1);
    let retired = m.input("retired", turn_bits(t));
    let reservation = Reservation::output(&mut m, t);
    let out = m.stream_out("read", burst(t));

    let fields = WeightLoad {
        turn: given.turn,
        prefetch: given.prefetch,
        from: given.from,
        channels: given.to.eq(t.variant(Space::Channels)),
        cores: given.cores,
        source: given.source,
        bytes: given.row_bytes,
    };
    let narrowed = m.pack("narrowed", weight_load(t), fields);
    let queue = flop_queue(&mut m, "queued", t.transfer_queue_depth(Carrier::WeightLoader), push, narrowed);
    let oldest = queue.out.data;
    let start = m.wire("start", queue.out.valid & (oldest.prefetch | has_come(oldest.turn, retired)));
    let cut = cut_bursts(&mut m, t, BURST_BEATS * t.bus_bytes, start, oldest.source, oldest.bytes);
    m.assign(queue.out.ready, start & !cut.valid);
    m.assign(taken, queue.out.ready);
    let load = stage!(m, "load", !cut.valid; prefetch = oldest.prefetch, from = oldest.from,
        channels = oldest.channels, cores = oldest.cores, first = oldest.source.bits(0, t.n.address_bits));

    m.comment("The question takes a cycle to reach the cores, and their answer another.");
    let asked =
        stage!(m, "asked", ones(1); valid = cut.valid & !cut.take, bytes = cut.bytes, last = cut.last);
    m.assign_fields(reservation.ask, Ask { channels: load.channels, bytes: asked.bytes });
    let cleared = m.flop("cleared", asked.valid & !cut.take & !(load.cores & !reservation.fits).any(), 0);
    m.assign(out.valid, cleared);
    m.assign(cut.take, out.fire());
    m.assign(reservation.reserve, cut.take.mux(load.cores, 0));
    let fields = Burst {
        from: load.from,
        to: load.channels.mux(t.variant(Space::Channels), t.variant(Space::Weights)),
        cores: load.cores,
        source: cut.address,
        dest: cut.address.bits(0, t.n.address_bits) - load.first,
        bytes: asked.bytes,
        last: asked.last & !load.prefetch,
    };
    m.assign_fields(out.data, fields);
    m.unused_rest("fields", (given, queue.spare));
    m
}
