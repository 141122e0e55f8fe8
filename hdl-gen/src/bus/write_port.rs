//! The AXI write channels.

use pecring_spec::delivery::OPEN_WRITES;
use pecring_spec::isa::Space;
use pecring_sv::*;

use super::{AxiWrites, Buffers, PortStatus, base_high, beat_offset_bits};
use crate::Types;
use crate::cells::{byte_mask, flop_queue, refit};
use crate::fabric::{Flit, choose_mover, flit, tree};

/// Addresses that may wait for the bus. Two let one leave in every cycle.
pub const ADDRESS_QUEUE_DEPTH: u32 = 2;

fn length_bits(t: &Types) -> Dim {
    t.size("WriteLengthBits", t.write_burst_beats().ilog2(), "The beats of a write burst, less one.")
}

/// What the addresses in beats of one burst have in common.
fn group_of(t: &Types, beat: Expr) -> Expr {
    beat.bits(length_bits(t), beat.dim() - length_bits(t))
}

structure! {
    /// A beat of a write burst.
    WriteBeat = write_beat(t) {
        data: t.n.bus_bits;
        strobes: t.n.bus_bytes;
        last: 1;
    }
}

structure! {
    /// Where a write burst goes.
    WriteAddress = write_address(t) {
        more_beats: length_bits(t);
        first_beat: t.n.axi_port_address_bits - beat_offset_bits(t), "Its address in beats.";
    }
}

/// The beat that flits are being merged into.
struct OpenBeat {
    /// It leaves in this cycle.
    flush: Expr,
    /// Its address in beats.
    number: Expr,
    strobes: Expr,
    data: Expr,
    /// The mover whose transfer it ends, if any.
    confirm: Expr,
    /// It is the last of its burst.
    closes: Expr,
    valid: Expr,
}

/// The streams of flits that the cores' writes come in.
pub fn store_ports(t: &Types) -> Dim {
    tree::branches(t, t.tree_levels())
}

/// Holds a flit and the bit of its sender.
fn choose_flit(m: &mut Module, flits: Streams<Flit>) -> (Stream<Rec<Flit>>, Expr) {
    let (held, take) = (m.reg("held", 1, 0), m.signal("take", 1));
    let free = m.wire("free", !held.q | take);
    let (chosen, sender) = choose_mover(m, flits, free);
    let fetch = m.wire("fetch", chosen.fire());
    m.assign(held.d, fetch | !free);
    let data = m.capture("flit", fetch, chosen.data);
    (Stream { valid: held.q, ready: take, data }, m.capture("sender", fetch, sender))
}

fn merge(
    m: &mut Module,
    t: &Types,
    flits: Stream<Rec<Flit>>,
    sender: Expr,
    room: Expr,
    stop: Expr,
) -> OpenBeat {
    let (flit, take, offset_bits) = (flits.data, flits.ready, beat_offset_bits(t));
    let open = m.reg("open", 1, 0);
    let next_number = m.wire("number", flit.address.bits(offset_bits, t.n.axi_address_bits - offset_bits));
    let number = m.capture("beat", take, next_number);
    let confirm = m.capture("confirm", take, flit.last.mux(sender, 0));
    let (strobes, data) = (m.reg_no_reset("strobes", t.n.bus_bytes), m.reg_no_reset("data", t.n.bus_bits));
    m.comment("A burst stays within an aligned group of beats.");
    let [place, next_place] = [number, next_number].map(|number| number.bits(0, length_bits(t)));
    let same_group = m.wire("same_group", group_of(t, next_number).eq(group_of(t, number)));
    let joins = m.wire("joins", same_group & next_place.eq(place) & !confirm.any());
    let flush = m.wire("flush", open.q & room & (stop | confirm.any() | (flits.valid & !joins)));
    m.assign(take, flits.valid & !stop & (!open.q | flush | joins));
    m.assign(open.d, take | (open.q & !flush));
    let mask = m.wire("mask", byte_mask(flit.address.bits(0, offset_bits), flit.bytes, t.n.bus_bytes));
    let placed = m.wire("placed", refit(flit.data, flit.address, t.bus_bytes));
    m.comb(&[strobes, data], |b| {
        b.when(!open.q | flush, |b| b.set(strobes.d, 0));
        b.when(take, |b| {
            b.set(strobes.d, strobes.d | mask);
            b.each("i", t.n.bus_bytes, |b, i| {
                b.when(mask.bit(i), |b| b.set(data.d.part(i, 8), placed.part(i, 8)));
            });
        });
    });
    let goes_on = m.wire("goes_on", same_group & !place.all() & next_place.eq(place + 1));
    let closes = m.wire("closes", stop | confirm.any() | !goes_on);
    OpenBeat { flush, number, strobes: strobes.q, data: data.q, confirm, closes, valid: open.q }
}

/// Gives the beats to the bus once their burst is whole. Bytes without a strobe are 0.
fn send_data(m: &mut Module, t: &Types, axi: AxiWrites, beats: Stream<Rec<WriteBeat>>, closed: Expr) {
    let complete = m.reg(
        "complete_bursts",
        t.size("OpenWrites", OPEN_WRITES, "Write bursts that may wait for their responses.").bits_for(),
        0,
    );
    let (bits, ended) = (complete.q.dim(), axi.w.fire() & axi.w.last);
    m.assign(complete.d, complete.q + closed.resize(bits) - ended.resize(bits));
    m.assign(axi.w.valid, beats.valid & complete.q.any());
    m.assign(axi.w.last, axi.w.valid & beats.data.last);
    m.assign(axi.w.strb, axi.w.valid.mux(beats.data.strobes, 0));
    let bytes = m.wire("oldest_bytes", beats.data.data);
    m.generate("gen_byte", "i", t.n.bus_bytes, |m, i| {
        m.assign(axi.w.data.part(i, 8), axi.w.strb.bit(i).mux(bytes.part(i, 8), 0));
    });
    m.assign(beats.ready, axi.w.fire());
}

pub fn write_port(t: &Types) -> Module {
    let mut m = Module::new(
        "write_port",
        "Takes the movers' transfers in turn, checks them against the job's buffers, merges their flits into \
         beats and consecutive beats into bursts. A burst is offered only when all its beats are here. Once \
         halted it takes nothing new and finishes what it has. It is idle only after the last response.",
    );
    let flits = Streams::input(&mut m, "flit", store_ports(t) + 1, flit(t));
    m.port_group("The movers whose transfer memory has confirmed");
    let written = m.output("written", store_ports(t) + 1);
    let buffers = Buffers::input(&mut m, t);
    let halt = m.input("halt", 1);
    let status = PortStatus::output(&mut m, "");
    let axi = AxiWrites::ports(&mut m, t);

    m.section("One transfer at a time");
    let (held, sender) = choose_flit(&mut m, flits);
    let flit = held.data;
    m.comment("The check takes a cycle of its own, and nothing leaves the open beat before it has passed.");
    let [output, scratch] = [Space::Output, Space::Scratch].map(|space| t.variant(space));
    let buffer = m.wire("buffer", flit.to.eq(scratch).mux(scratch, output));
    let in_bounds = buffers.contain(&mut m, t, buffer, flit.address, flit.bytes);
    let refused = m.reg("refused", 1, 0);
    m.assign(refused.d, refused.q | (held.ready & !(in_bounds & flit.to.eq(buffer))));
    m.assign(status.outside, refused.q);

    m.section("The open beat");
    let (room, stop) = (m.signal("room", 1), m.wire("stop", halt | refused.q));
    let open = merge(&mut m, t, held, sender, room, stop);

    m.section("Bursts");
    let (earlier, place) = (m.reg("earlier_beats", length_bits(t), 0), open.number.bits(0, length_bits(t)));
    let closes = open.closes;
    m.assign(earlier.d, open.flush.mux(closes.mux(0, earlier.q + 1), earlier.q));
    m.comment("A refused beat is dropped, or written with no strobe if it has to end a burst.");
    let keep = m.wire("keep", open.flush & (!refused.q | earlier.q.any()));
    let closed = m.wire("closed", keep & closes);
    let fields = WriteBeat { data: open.data, strobes: refused.q.mux(0, open.strobes), last: closes };
    let beat = m.pack("new_beat", write_beat(t), fields);
    let beats = flop_queue(&mut m, "beats", t.write_queue_beats(), keep, beat);
    let high = base_high(&mut m, t, buffer).map(|high| m.capture("base_high", held.ready, high));
    let first_beat = cat(high.into_iter().chain([group_of(t, open.number), place - earlier.q]));
    let address = m.pack("new_address", write_address(t), WriteAddress { more_beats: earlier.q, first_beat });
    let addresses = flop_queue(&mut m, "addresses", ADDRESS_QUEUE_DEPTH, closed, address);
    let responses = flop_queue(&mut m, "responses", OPEN_WRITES, closed, open.confirm);
    m.assign(room, beats.spare.any() & addresses.spare.any() & responses.spare.any());

    m.section("The bus");
    let WriteAddress { more_beats, first_beat } = *addresses.out.data;
    axi.request(&mut m, t, addresses.out.valid, first_beat, more_beats);
    m.assign(addresses.out.ready, axi.aw.ready);
    send_data(&mut m, t, axi, beats.out, closed);
    m.assign(axi.b.ready, responses.out.valid);
    m.assign(responses.out.ready, axi.b.valid);
    m.assign(status.failed, axi.b.fire() & axi.b.resp.bit(1));
    m.assign(written, axi.b.fire().mux(responses.out.data, 0));
    m.assign(status.idle, !open.valid & !responses.out.valid);
    m.unused_rest("bits", (flit, buffer, axi.b.id, axi.b.resp));
    m
}
