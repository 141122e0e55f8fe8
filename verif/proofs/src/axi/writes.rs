//! The write port.
//!
//! Addresses and beats leave through a queue each. That a burst has the beats that its address promises is
//! claimed where both enter; the queues are proved to keep order.

use hdl_gen::Types;
use hdl_gen::bus::{ADDRESS_QUEUE_DEPTH, write_port};
use hdl_gen::cells::low;
use hdl_gen::fabric::{Flit, flit};
use pecring_spec::delivery::OPEN_WRITES;
use pecring_spec::isa::Space;
use pecring_sv::*;

use super::{JobPorts, address_channel, channel, is_legal_burst};
use crate::Proof;
use crate::harness::{Harness, Unit};
use crate::queue::Queue;
use crate::sby::{About, Method};

struct Widths {
    /// A byte's place in a beat.
    beat_bits: u32,
    /// The rest of an address.
    number_bits: u32,
    /// A burst's beats, less one.
    length_bits: u32,
}

impl Widths {
    fn of(t: &Types) -> Self {
        let beat_bits = t.bus_bytes.ilog2();
        Self { beat_bits, number_bits: 32 - beat_bits, length_bits: t.write_burst_beats().ilog2() }
    }
}

pub fn writes(t: &Types) -> Proof {
    let Widths { number_bits, length_bits, .. } = Widths::of(t);
    let movers = t.hub_branches() + 1;
    let mut h = Harness::new();
    let job = JobPorts::new(&mut h);
    let unit = h.place(&write_port(t), "port", &job.ports());
    let request = address_channel(&unit, "m_axi_aw");
    let data = channel(&unit, "m_axi_w", &["last", "strb", "data"]);
    let response = channel(&unit, "m_axi_b", &["resp"]);
    let bits = bits_for(OPEN_WRITES);
    let queues = [
        ("beats", data.data.width(), t.write_queue_beats()),
        ("addresses", number_bits + length_bits, ADDRESS_QUEUE_DEPTH),
        ("responses", movers, OPEN_WRITES),
    ];
    let [mut beats, mut addresses, responses] = queues.map(|(name, width, depth)| {
        Queue::in_flops(&mut h, &format!("u_port.u_{name}_queue"), width, depth, bits)
    });

    check_flits(&mut h, t, &unit, movers);
    check_entering(&mut h, t, &job, &beats, &addresses);

    h.section("The bus");
    let addressed = h.tally("addressed", bits, request.fire(), response.fire());
    let filled = h.tally("filled", bits, data.fire() & unit.get("m_axi_wlast"), response.fire());
    h.assume("memory_answers_whole_bursts", response.valid.implies(addressed.any() & filled.any()));
    let complete = h.probe("u_port.complete_bursts_q", bits);
    let level = responses.level;
    h.invariant("addresses", addressed.le(level) & addresses.level.eq(level - addressed));
    h.invariant("bursts", filled.le(level) & complete.eq(level - filled));

    check_leaving(&mut h, t, &unit, (request, &mut addresses), (data, &mut beats));
    job.check_drain(&mut h, unit.get("idle"), request.valid | data.valid | addressed.any() | filled.any());
    h.fault("ignores_bounds", "u_port.in_bounds", 1);
    h.fault("miscounts_beats", "u_port.earlier_beats_q", 0);
    h.finish(
        t,
        About {
            name: "axi_writes_keep_the_rules",
            claim: "Write addresses and data are steady until taken; a burst stays within 4 KiB, has the beats that it \
                    promises and strobes only bytes of the output and scratch buffers; no queue overflows; and none is \
                    open once the port reports that it has drained.",
            limits: "A flit lies within one beat, and memory answers only whole bursts.",
            method: Method::Induction(2),
            quick: false,
        },
    )
}

fn check_flits(h: &mut Harness, t: &Types, unit: &Unit, movers: u32) {
    let (bus, beat_bits) = (t.bus_bytes, Widths::of(t).beat_bits);
    h.section("The movers");
    let is_in_one_beat =
        |flit: Rec<Flit>| (low(flit.address, beat_bits).resize(9) + flit.bytes.resize(9)).le(bus);
    let flits = Streams { all: unit.stream("flit"), ty: flit(t) };
    let offered: Vec<_> =
        (0..movers).map(|mover| h.wire(&format!("flit{mover}"), flits.at(mover).data)).collect();
    h.assume("flits_lie_in_one_beat", all_of(offered.into_iter().map(is_in_one_beat)));
    let flit = h.probe("u_port.flit_q", flit(t));
    let held = h.probe("u_port.held_q", 1);
    h.invariant("flit", held.implies(is_in_one_beat(flit)));
}

/// A burst has the beats that its address promises, and strobes only what may be written.
fn check_entering(h: &mut Harness, t: &Types, job: &JobPorts, beats: &Queue, addresses: &Queue) {
    let (bus, Widths { beat_bits, number_bits, length_bits }) = (t.bus_bytes, Widths::of(t));
    h.section("Bursts, as they enter the queues");
    let [open, refused] = ["open", "refused"].map(|name| h.probe(&format!("u_port.{name}_q"), 1));
    let number = h.probe("u_port.beat_q", number_bits);
    let closes = h.wire("closes", beats.push & beats.data.msb());
    let earlier = h.since("earlier", length_bits, closes, beats.push);
    let previous = h.capture("previous", beats.push, number);
    let own_earlier = h.probe("u_port.earlier_beats_q", length_bits);
    let goes_on = open & number.eq(previous + 1) & low(number, length_bits).ge(earlier);
    h.invariant("burst_so_far", own_earlier.eq(earlier) & earlier.any().implies(goes_on));
    let promised = addresses.data.eq(cat([number - earlier.resize(number_bits), earlier]));
    h.assert("address_fits_the_beats", addresses.push.eq(closes) & closes.implies(promised));
    h.assert("beats_are_consecutive", (beats.push & earlier.any()).implies(number.eq(previous + 1)));

    let lane = h.constant("lane", beat_bits);
    let is_writable = [Space::Output, Space::Scratch].map(|space| {
        let (address, (base, end)) = (cat([number, lane]).resize(33), job.bounds(space));
        address.ge(base) & address.lt(end)
    });
    let is_writable = h.wire("is_writable", any_of(is_writable));
    let strobes = h.probe("u_port.strobes_q", bus);
    h.invariant("open_beat", (open & !refused & strobes.bit(lane)).implies(is_writable));
    h.assert(
        "writes_stay_in_the_buffers",
        (beats.push & beats.data.bits(8 * bus, bus).bit(lane)).implies(is_writable),
    );
    h.cover("refuses_in_mid_burst", refused & closes);
}

/// Each channel shows the oldest entry of its queue, steadily, and that is legal.
fn check_leaving(
    h: &mut Harness,
    t: &Types,
    unit: &Unit,
    (request, addresses): (Stream, &mut Queue),
    (data, beats): (Stream, &mut Queue),
) {
    let (bus, Widths { beat_bits, number_bits, length_bits }) = (t.bus_bytes, Widths::of(t));
    let burst = addresses.follow(h, "burst");
    let [more_beats, first] = [0, 1].map(|part| burst.value.part(part, length_bits).resize(length_bits + 1));
    h.invariant("burst_is_short", burst.present.implies((first + more_beats).lt(t.write_burst_beats())));
    let shown =
        unit.get("m_axi_awaddr").bits(beat_bits, number_bits).eq(burst.value.bits(length_bits, number_bits))
            & unit.get("m_axi_awlen").eq(more_beats.resize(8));
    h.assert(
        "burst_is_legal",
        (burst.is_first & request.valid).implies(shown & is_legal_burst(t, unit, "m_axi_aw")),
    );
    h.assert(
        "bus_takes_from_the_queues",
        request.fire().eq(addresses.out.fire()) & data.fire().eq(beats.out.fire()),
    );
    let mask = cat((0..bus).rev().map(|byte| unit.get("m_axi_wstrb").bit(byte).repeat(8)));
    let shown = beats.out.data & cat([ones(bus + 1), mask]);
    h.assert("data_is_the_oldest_beat", data.valid.implies(data.data.eq(shown)));
    let beat = beats.follow(h, "beat");
    for (name, channel, followed) in [("request", request, burst), ("data", data, beat)] {
        let steady = h.is_steady(name, channel.with(followed.is_first.mux(channel.data, 0)));
        h.assert(&format!("{name}_is_steady"), steady);
    }
    h.cover("writes_several_beats", burst.leaves & more_beats.any());
}
