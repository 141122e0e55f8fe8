//! The AXI read channels.

use pecring_spec::isa::BURST_BEATS;
use pecring_sv::*;

use super::distributor::distributor;
use super::{AxiReads, Buffers, burst, burst_bits, piece};
use crate::Types;
use crate::cells::{arbitrate, low, queue};

/// Instruction fetch, the weight loader and the data loader.
pub const REQUESTERS: u32 = 3;
/// No burst is asked for while more beats than this are due. It covers a memory latency of about as many
/// cycles, and bounds how long an urgent read waits behind prefetches.
const BEATS_AHEAD: u32 = 48;

pub fn read_port(t: &Types) -> Module {
    let mut m = Module::new(
        "read_port",
        "Takes bursts in turn, checks them against the job's buffers, reads them, and hands their bytes on in \
         order. Once halted it asks for nothing new and discards what is still due.",
    );
    let bursts = Streams::input(&mut m, "burst", REQUESTERS, burst(t));
    let pieces = m.stream_out("piece", piece(t));
    let buffers = Buffers::input(&mut m);
    let halt = m.input("halt", 1);
    let [idle, outside, failed] = ["idle", "outside", "failed"].map(|name| m.output(name, 1));
    let axi = AxiReads::ports(&mut m, t);
    let (beat_bits, due_bits) = (t.bus_bytes.ilog2(), bits_for(BEATS_AHEAD + 2 * BURST_BEATS));

    m.section("Requests");
    m.comment("A burst is chosen, checked in the next cycle, and then offered.");
    let [checking, offering] = ["checking", "offering"].map(|name| m.reg(name, 1, 0));
    let due = m.reg("beats_due", due_bits, 0);
    let free = m.wire("free", !checking.q & (!offering.q | axi.ar.ready) & due.q.le(BEATS_AHEAD) & !halt);
    let choice = arbitrate(&mut m, "requester", bursts.all.valid, free);
    m.assign(bursts.all.ready, free.mux(choice.grant, 0));
    m.assign(checking.d, free & bursts.all.valid.any());
    let burst = m.capture("burst", checking.d, bursts.at(choice.index).data);
    let (source, bytes) = (burst.source, burst.bytes);
    let in_bounds = buffers.contain(&mut m, burst.from, source, bytes);
    let accept = m.wire("accept", checking.q & in_bounds & !halt);
    let refused = m.flop("refused", checking.q & !in_bounds, 0);
    m.assign(outside, refused);
    m.assign(offering.d, accept | (offering.q & !axi.ar.ready));
    let reach = low(source, beat_bits).resize(burst_bits(t)) + bytes - 1;
    let more_beats = m.wire("more_beats", reach.bits(beat_bits, index_bits(BURST_BEATS)));
    axi.ar.request(&mut m, t, offering.q, source.bits(beat_bits, 32 - beat_bits), more_beats);
    m.comment("The beats count as due from the cycle after the check.");
    let accepted = m.flop("accepted", accept, 0);
    m.assign(due.d, due.q + accepted.mux(more_beats.resize(due_bits) + 1, 0) - axi.r.fire().resize(due_bits));
    m.assign(idle, !offering.q & !due.q.any());

    m.section("Responses");
    let pending = queue(&mut m, "pending", accepted, burst);
    let wanted = m.signal("beat_wanted", 1);
    m.comment("A beat with an error goes nowhere, so it can never be taken for code.");
    let is_good = axi.r.valid & !failed & !halt;
    m.instance(&distributor(t), "u_distributor")
        .stream("burst", pending.out)
        .stream("beat", Stream { valid: is_good, ready: wanted, data: axi.r.data })
        .stream("piece", pieces)
        .done();
    m.assign(axi.r.ready, wanted | halt);
    m.assign(failed, axi.r.valid & axi.r.resp.bit(1));
    m.unused_rest("bits", (pending.spare, axi.r.id, axi.r.resp, axi.r.last));
    m
}
