//! The read port, and the units that ask it for bursts.

use hdl_gen::Types;
use hdl_gen::bus::{Burst, REQUESTERS, burst, burst_bits, data_loader, read_port, weight_loader};
use hdl_gen::cells::low;
use hdl_gen::control::fetcher;
use hdl_gen::fabric::{is_external, transfer_order};
use pecring_spec::isa::{BURST_BEATS, OFFSET_BITS, READ_AHEAD_BITS};
use pecring_spec::registers::BUFFERS;
use pecring_sv::*;

use super::{JobPorts, address_channel, channel, is_legal_burst};
use crate::Proof;
use crate::harness::Harness;
use crate::sby::{About, Method};

/// What the requesters guarantee and the port assumes.
fn is_well_cut(t: &Types, burst: Rec<Burst>) -> Expr {
    let (longest, bytes) = (BURST_BEATS * t.bus_bytes, burst.bytes);
    bytes.any() & (low(burst.source, longest.ilog2()).resize(32) + bytes.resize(32)).le(longest)
}

pub fn bursts(t: &Types) -> Proof {
    let mut h = Harness::new();
    h.ignored = vec!["*.never_overflows"];
    let loads = h.place(&data_loader(t), "loader", &[]).stream("read");
    let transfer_order = h.cut("u_loader.oldest", transfer_order(t));
    h.assume("rows_have_bytes", transfer_order.row_bytes.any());
    let left_bits = t.length_bits().max(burst_bits(t).value());
    let (cutting, left) =
        (h.probe("u_loader.cut_valid", 1), h.probe("u_loader.u_row_cutter.left_q", left_bits));
    h.invariant("row_has_bytes_left", cutting.implies(left.any()));

    let base = h.constant("base", 32);
    let fetches = h.place(&fetcher(t), "fetcher", &[("base", base)]).stream("fetch");
    let weights = h.place(&weight_loader(t), "weight_loader", &[]).stream("read");
    for (unit, bits) in [("fetcher", OFFSET_BITS), ("weight_loader", left_bits)] {
        let [cutting, left] = [("active_q", 1), ("left_q", bits)]
            .map(|(name, bits)| h.probe(&format!("u_{unit}.u_cutter.{name}"), bits));
        h.invariant(&format!("{unit}_has_bytes_left"), cutting.implies(left.any()));
    }
    for (name, stream) in [("loads", loads), ("fetches", fetches), ("weights", weights)] {
        let burst = h.wire(name, stream.data.cast(burst(t)));
        let earlier = h.flag(&format!("{name}_have_begun"), stream.fire(), zeros(1));
        h.assert(&format!("{name}_are_well_cut"), stream.valid.implies(is_well_cut(t, burst)));
        h.cover(&format!("{name}_go_on"), earlier & stream.valid & burst.bytes.gt(t.bus_bytes));
    }
    h.fault("loader_ignores_boundary", "u_loader.cut_most", BURST_BEATS * t.bus_bytes);
    h.fault("fetcher_ignores_boundary", "u_fetcher.u_cutter.most", BURST_BEATS * t.bus_bytes);
    h.finish(
        t,
        About {
            name: "read_bursts_are_cut_at_boundaries",
            claim: "The loaders and the fetcher ask for no empty burst, and none that crosses a multiple of 16 beats.",
            limits: "Transfers are arbitrary but not empty; the dispatcher refuses those that are.",
            method: Method::Induction(2),
            quick: true,
        },
    )
}

pub fn reads(t: &Types) -> Proof {
    let mut h = Harness::new();
    let job = JobPorts::new(&mut h);
    let unit = h.place(&read_port(t), "port", &job.ports());
    h.ignored = vec!["*.never_overflows"];
    h.cut("u_port.beat_wanted", 1);
    h.cut("u_port.has_room", 1);
    let bursts = Streams { all: unit.stream("burst"), ty: burst(t) };
    for i in 0..REQUESTERS {
        let burst = h.wire(&format!("burst{i}"), bursts.at(i).data);
        h.assume(&format!("burst{i}_is_well_cut"), is_well_cut(t, burst) & is_external(t, burst.from));
    }

    let (request, response) = (address_channel(&unit, "m_axi_ar"), channel(&unit, "m_axi_r", &["data"]));
    let bits = READ_AHEAD_BITS + 2;
    let more_beats = unit.get("m_axi_arlen");
    let owed = h.reg("beats_owed", bits, 0);
    let beats = more_beats.resize(bits) + 1;
    h.assign(owed.d, owed.q + request.fire().mux(beats, 0) - response.fire().resize(bits));
    h.assume("memory_sends_what_is_owed", response.valid.implies(owed.q.any()));
    let due = h.probe("u_port.beats_due_q", READ_AHEAD_BITS + 1).resize(bits);
    let waited = h.flop("waited", request.valid & !request.ready, 0);
    h.invariant("beats_due", due.eq(owed.q + waited.mux(beats, 0)) & owed.q.le(due));

    h.comment("The first beat's last byte is not before a buffer, and the last beat's first is not past it.");
    let address = unit.get("m_axi_araddr").resize(33);
    let last = h.wire("last_beat", address + more_beats.resize(33) * t.bus_bytes);
    // With the port's own bounds in between, the solver compares each sum once, and not for every buffer.
    let (base, end) = (h.probe("u_port.base", 32).resize(33), h.probe("u_port.limit", 33));
    let are_bounds =
        BUFFERS.map(|space| job.bounds(space)).map(|bounds| base.eq(bounds.0) & end.eq(bounds.1));
    let touches = any_of(are_bounds) & (address | (t.bus_bytes - 1)).ge(base) & last.lt(end);
    let steady = h.is_steady("request", request);
    h.assert("request_is_steady", steady);
    h.assert("burst_is_legal", request.valid.implies(is_legal_burst(t, &unit, "m_axi_ar")));
    h.assert("burst_is_in_a_buffer", request.valid.implies(touches));
    h.assert("halted_port_takes_every_beat", job.halt.implies(response.ready));
    job.check_drain(&mut h, unit.get("idle"), request.valid | owed.q.any());
    h.cover("longest_burst_waits", waited & more_beats.eq(BURST_BEATS - 1) & owed.q.any());
    h.fault("overwrites_its_request", "u_port.free", 1);
    h.fault("ignores_bounds", "u_port.in_bounds", 1);
    h.finish(
        t,
        About {
            name: "axi_reads_keep_the_rules",
            claim: "A read request is steady until taken, stays within 4 KiB and within a buffer of the job, and \
                    none is open once the port reports that it has drained.",
            limits: "Bursts are cut as proved of the requesters, and memory sends only beats that it owes. The path of \
                     the data, with its queue of open bursts, is left out.",
            method: Method::Induction(3),
            quick: false,
        },
    )
}
