//! The AXI read channels.

use pecring_spec::delivery::OPEN_READS;
use pecring_spec::isa::BURST_BEATS;
use pecring_sv::*;

use super::distributor::{OpenBurst, distributor, open_burst};
use super::{AxiReads, Buffers, Burst, PortStatus, base_high, beat_offset_bits, burst, burst_bits, piece};
use crate::Types;
use crate::cells::{arbitrate, flop_queue};
use crate::control::read_ahead_bits;

/// Instruction fetch, the weight loader and the data loader.
pub const REQUESTERS: u32 = 3;

/// The burst that was taken last, and its beats less one.
struct Taken {
    burst: Rec<Burst>,
    more_beats: Expr,
}

/// Takes a burst in each cycle that is `free`. The cycle after one, which is `checking`, never is.
fn take_turns(m: &mut Module, t: &Types, bursts: Streams<Burst>, free: Expr, checking: Expr) -> Taken {
    let length_bits =
        t.size("ReadLengthBits", index_bits(BURST_BEATS), "The beats of a read burst, less one.");
    m.comment("A requester keeps its turn for a long burst's worth of beats, so short rows get their share.");
    let (favoured, served) =
        (m.reg("favoured", bursts.all.valid.dim(), 0), m.reg("served_beats", length_bits, 0));
    let (asking, keeping) = (bursts.all.valid, m.wire("keeping", bursts.all.valid & favoured.q));
    let choice = arbitrate(m, "requester", keeping.any().mux(keeping, asking), free);
    m.assign(bursts.all.ready, free.mux(choice.grant, 0));
    let takes = m.wire("takes", free & asking.any());
    let burst = m.capture("burst", takes, bursts.at(choice.index).data);
    let reach = burst.source.bits(0, beat_offset_bits(t)).resize(burst_bits(t)) + burst.bytes - 1;
    let more_beats = m.wire("more_beats", reach.bits(beat_offset_bits(t), length_bits));
    let total =
        m.wire("total_beats", served.q.resize(length_bits + 1) + more_beats.resize(length_bits + 1) + 1);
    m.comb(&[favoured, served], |b| {
        b.when(takes, |b| b.set(favoured.d, choice.grant))
            .else_when(checking & total.msb(), |b| {
                b.set(favoured.d, 0);
                b.set(served.d, 0);
            })
            .else_when(checking, |b| b.set(served.d, total.bits(0, length_bits)));
    });
    Taken { burst, more_beats }
}

pub fn read_port(t: &Types) -> Module {
    let mut m = Module::new(
        "read_port",
        "Takes bursts in turn, checks them against the job's buffers, reads them, and hands their bytes on in \
         order. It asks for none while more than read_ahead_i beats are due, which bounds how long an urgent \
         read waits behind prefetches. Once halted it asks for nothing new and discards what is still due.",
    );
    let requesters =
        t.size("Requesters", REQUESTERS, "Instruction fetch, the weight loader and the data loader.");
    let bursts = Streams::input(&mut m, "burst", requesters, burst(t));
    let pieces = m.stream_out("piece", piece(t));
    let read_ahead = m.input("read_ahead", read_ahead_bits(t));
    let buffers = Buffers::input(&mut m, t);
    let halt = m.input("halt", 1);
    let status = PortStatus::output(&mut m, "");
    let axi = AxiReads::ports(&mut m, t);
    let (offset_bits, due_bits) = (beat_offset_bits(t), read_ahead_bits(t) + 1);

    m.section("Requests");
    m.comment("A burst is chosen, checked in the next cycle, and then offered.");
    let [checking, offering] = ["checking", "offering"].map(|name| m.reg(name, 1, 0));
    let (due, has_room) = (m.reg("beats_due", due_bits, 0), m.signal("has_room", 1));
    let may_ask = m.wire("may_ask", !checking.q & has_room & due.q.le(read_ahead.resize(due_bits)) & !halt);
    let free = m.wire("free", may_ask & (!offering.q | axi.ar.ready));
    let Taken { burst, more_beats } = take_turns(&mut m, t, bursts, free, checking.q);
    m.assign(checking.d, free & bursts.all.valid.any());
    let in_bounds = buffers.contain(&mut m, t, burst.from, burst.source, burst.bytes);
    let accept = m.wire("accept", checking.q & in_bounds & !halt);
    let refused = m.flop("refused", checking.q & !in_bounds, 0);
    m.assign(status.outside, refused);
    m.assign(offering.d, accept | (offering.q & !axi.ar.ready));
    let beat = burst.source.bits(offset_bits, t.n.axi_address_bits - offset_bits);
    let beat = base_high(&mut m, t, burst.from).map_or(beat, |high| cat([high, beat]));
    axi.request(&mut m, t, offering.q, beat, more_beats);
    m.comment("The beats count as due from the cycle after the check.");
    let accepted = m.flop("accepted", accept, 0);
    m.assign(due.d, due.q + accepted.mux(more_beats.resize(due_bits) + 1, 0) - axi.r.fire().resize(due_bits));
    m.assign(status.idle, !offering.q & !due.q.any());

    m.section("Responses");
    let Burst { to, cores, format, dest, bytes, last, .. } = *burst;
    let fields =
        OpenBurst { to, cores, format, first_byte: burst.source.bits(0, offset_bits), dest, bytes, last };
    let opened = m.pack("opened", open_burst(t), fields);
    let open = flop_queue(&mut m, "open", OPEN_READS, accepted, opened);
    m.comment("The burst before may be entering the queue.");
    m.assign(has_room, open.spare.gt(1));
    let wanted = m.signal("beat_wanted", 1);
    m.comment("A beat with an error goes nowhere, so it can never be taken for code.");
    let is_good = m.wire("is_good", axi.r.valid & !status.failed & !halt);
    m.instance(&distributor(t), "u_distributor")
        .stream("burst", open.out)
        .stream("beat", Stream { valid: is_good, ready: wanted, data: axi.r.data })
        .stream("piece", pieces)
        .done();
    m.assign(axi.r.ready, wanted | halt);
    m.assign(status.failed, axi.r.valid & axi.r.resp.bit(1));
    m.unused_rest("bits", (burst, axi.r.id, axi.r.resp, axi.r.last));
    m
}
