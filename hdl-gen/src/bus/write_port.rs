//! The AXI write channels.

use pecring_spec::isa::{BURST_BEATS, QUEUE_DEPTH, Space};
use pecring_sv::*;

use super::{AxiWrites, Buffers};
use crate::Types;
use crate::cells::{arbitrate, byte_mask, low, queue, refit};
use crate::fabric::flit;

pub fn write_port(t: &Types) -> Module {
    let mut m = Module::new(
        "write_port",
        "Takes the movers' transfers in turn, checks them against the job's buffers, merges their flits into \
         beats and consecutive beats into bursts. A burst is offered only when all its beats are here. Once \
         halted it takes nothing new and finishes what it has.",
    );
    let (movers, bus, beat_bits) = (t.cores + 1, t.bus_bytes, t.bus_bytes.ilog2());
    let flits = Streams::input(&mut m, "flit", movers, flit(t));
    m.port_group("The movers whose transfer memory has confirmed");
    let written = m.output("written", movers);
    let buffers = Buffers::input(&mut m);
    let halt = m.input("halt", 1);
    let [idle, outside, failed] = ["idle", "outside", "failed"].map(|name| m.output(name, 1));
    let axi = AxiWrites::ports(&mut m, t);

    m.section("One transfer at a time");
    let (held, take) = (m.reg("held", 1, 0), m.signal("take", 1));
    let allowed = m.reg("allowed", movers, ones(movers));
    let free = m.wire("free", !held.q | take);
    let requests = m.wire("requests", flits.all.valid & allowed.q);
    let choice = arbitrate(&mut m, "mover", requests, free);
    let chosen = m.wire("chosen", flits.at(choice.index).data);
    let fetch = m.wire("fetch", free & requests.any());
    m.assign(flits.all.ready, free.mux(choice.grant, 0));
    m.assign(held.d, fetch | !free);
    m.assign(allowed.d, fetch.mux(chosen.last.mux(ones(movers), choice.grant), allowed.q));
    let flit = m.capture("flit", fetch, chosen);
    let sender = m.capture("sender", fetch, choice.grant);
    let (address, bytes) = (flit.address, flit.bytes);
    let in_bounds = buffers.contain(&mut m, flit.to, address, bytes);
    m.comment("The check takes a cycle of its own, and nothing leaves the open beat before it has passed.");
    let writable = flit.to.eq(t.variant(Space::Output)) | flit.to.eq(t.variant(Space::Scratch));
    let refused = m.reg("refused", 1, 0);
    m.assign(refused.d, refused.q | (take & !(in_bounds & writable)));
    m.assign(outside, refused.q);

    m.section("The open beat");
    let open = m.reg("open", 1, 0);
    let number = m.wire("number", address.bits(beat_bits, 32 - beat_bits));
    let beat = m.capture("beat", take, number);
    let confirm = m.capture("confirm", take, flit.last.mux(sender, 0));
    let (strobes, data) = (m.reg_no_reset("strobes", bus), m.reg_no_reset("data", 8 * bus));
    let [room, flush] = ["room", "flush"].map(|name| m.signal(name, 1));
    let stop = m.wire("stop", halt | refused.q);
    let joins = m.wire("joins", number.eq(beat) & !confirm.any());
    m.assign(flush, open.q & room & (stop | confirm.any() | (held.q & !joins)));
    m.assign(take, held.q & !stop & (!open.q | flush | joins));
    m.assign(open.d, take | (open.q & !flush));
    let mask = m.wire("mask", byte_mask(low(address, beat_bits), bytes, bus));
    let placed = m.wire("placed", refit(flit.data, address, bus));
    m.comb(&[strobes, data], |b| {
        b.when(!open.q | flush, |b| {
            b.set(strobes.d, 0);
            b.set(data.d, 0);
        });
        b.when(take, |b| {
            b.set(strobes.d, strobes.d | mask);
            b.each("i", bus, |b, i| {
                b.when(mask.bit(i), |b| b.set(data.d.part(i, 8), placed.part(i, 8)));
            });
        });
    });

    m.section("Bursts");
    let length_bits = index_bits(BURST_BEATS);
    let earlier = m.reg("earlier_beats", length_bits, 0);
    let closes = m.wire("closes", stop | confirm.any() | low(beat, length_bits).all() | number.ne(beat + 1));
    m.assign(earlier.d, flush.mux(closes.mux(0, earlier.q + 1), earlier.q));
    m.comment("A refused beat is dropped, or written with no strobe if it has to end a burst.");
    let keep = m.wire("keep", flush & (!refused.q | earlier.q.any()));
    let beats = queue(&mut m, "beats", keep, cat([closes, refused.q.mux(0, strobes.q), data.q]));
    let first_beat =
        cat([beat.bits(length_bits, beat.width() - length_bits), low(beat, length_bits) - earlier.q]);
    let addresses = queue(&mut m, "addresses", keep & closes, cat([first_beat, earlier.q]));
    let responses = queue(&mut m, "responses", keep & closes, confirm);
    m.assign(room, beats.spare.any() & responses.spare.gt(1));

    let request = addresses.out.data;
    axi.aw.request(
        &mut m,
        t,
        addresses.out.valid,
        request.bits(length_bits, beat.width()),
        low(request, length_bits),
    );
    m.assign(addresses.out.ready, axi.aw.ready);
    let count_bits = bits_for(QUEUE_DEPTH + 1);
    let complete = m.reg("complete_bursts", count_bits, 0);
    let ended = axi.w.fire() & axi.w.last;
    m.assign(complete.d, complete.q + (keep & closes).resize(count_bits) - ended.resize(count_bits));
    m.assign(axi.w.valid, beats.out.valid & complete.q.any());
    m.assign(cat([axi.w.last, axi.w.strb, axi.w.data]), axi.w.valid.mux(beats.out.data, 0));
    m.assign(beats.out.ready, axi.w.fire());
    m.assign(axi.b.ready, responses.out.valid);
    m.assign(responses.out.ready, axi.b.valid);
    m.assign(failed, axi.b.fire() & axi.b.resp.bit(1));
    m.assign(written, axi.b.fire().mux(responses.out.data, 0));
    m.assign(idle, !open.q & !responses.out.valid & responses.spare.eq(QUEUE_DEPTH));
    m.unused_rest("bits", (flit, addresses.spare, axi.b.id, axi.b.resp));
    m
}
