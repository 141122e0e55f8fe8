//! The unpacker of packed weights, on both sides of the decoder that [`crate::decoder`] proves.
//!
//! The harness numbers the bytes as they come, and follows one that the solver picks.

use hdl_gen::Types;
use hdl_gen::bus::{coded_bytes, piece, ring_bytes, weight_unpacker};
use hdl_gen::cells::low;
use pecring_spec::coding::{GROUP_BYTES, NARROW_PLANES, OPENING_BYTES};
use pecring_spec::isa::{Coding, RowFormat, Space};
use pecring_sv::*;

use crate::Proof;
use crate::harness::{Harness, Unit};
use crate::sby::{About, Method};

type Format = hdl_gen::Of<RowFormat>;

/// Bytes of a row whose length does not vary, or of the record that opens a load whose rows do.
fn first_length(t: &Types, format: Format, bits: u32) -> Expr {
    let (lanes, unit) = (lit(bits, t.lanes) - format.unused_lanes.resize(bits), t.packed_unit());
    let plain = format.repeated.mux((lanes + (unit - 1)) & !lit(bits, unit - 1), lanes * t.pecs_per_chain);
    let narrow = ((plain + (GROUP_BYTES - 1)) >> GROUP_BYTES.ilog2()) * NARROW_PLANES;
    let is = |coding| format.coding.eq(t.variant(coding));
    is(Coding::Plain).mux(plain, is(Coding::Narrow).mux(narrow, OPENING_BYTES))
}

/// Claims that each PEC's lane gets its byte of the decoded row, in the cores that the load names.
fn check_outputs(h: &mut Harness, t: &Types, unit: &Unit, cores: Expr, format: Format) {
    h.section("What the cores get");
    let (cores, format) = (0..=t.decode_cycles()).fold((cores, format), |(cores, format), stage| {
        (h.flop(&format!("cores_{stage}"), cores, 0), h.flop(&format!("format_{stage}"), format, 0))
    });
    let decoded = h.probe("u_unit.decoded", 8 * GROUP_BYTES * t.row_groups());
    let is_spread = all_of((0..t.pecs_per_chain * t.lanes).map(|at| {
        let (pec, lane) = (at / t.lanes, at % t.lanes);
        let weight =
            format.repeated.mux(decoded.part(lane, 8), decoded.part(lane * t.pecs_per_chain + pec, 8));
        unit.get("unpacked_data").part(at, 8).eq(format
            .unused_lanes
            .resize(8)
            .lt(t.lanes - lane)
            .mux(weight, 0))
    }));
    h.assert("each_row_leaves_once", unit.get("unpacked_valid").eq(cores));
    h.assert("each_lane_gets_its_weight", cores.any().implies(is_spread));
}

pub fn round_trip(t: &Types) -> Proof {
    let (mut h, size) = (Harness::new(), ring_bytes(t));
    let (bits, place_bits, piece) = (bits_for(size), size.ilog2(), h.input("piece", piece(t)));
    let unit = h.place(&weight_unpacker(t), "unit", &[("piece_data", piece.whole)]);
    let (taken, column) = (unit.stream("piece").fire(), low(piece.address, t.bus_bytes.ilog2()).resize(bits));
    let bytes = piece.bytes.resize(bits);
    let is_in_a_beat = bytes.any() & bytes.le(lit(bits, t.bus_bytes) - column);
    h.assume("piece_is_valid", is_in_a_beat & piece.to.eq(t.variant(Space::Weights)));

    h.section("The load: the numbers of its next byte and of its next row's first, and that row's length");
    let [next, first] = ["next", "first"].map(|name| h.reg(name, bits, 0));
    let (cores, format) = (h.reg("cores", t.cores, 0), h.reg("format", t.of::<RowFormat>(), 0));
    let (length, ring) = (h.probe("u_unit.pitch_q", bits), h.probe("u_unit.ring_q", 8 * size));
    let place = low(piece.address, place_bits);
    let is_alike = piece.cores.eq(cores.q) & piece.format.whole.eq(format.q);
    let opens = h.wire("opens", taken & !(is_alike & place.eq(low(next.q, place_bits))));
    let (from, held) =
        (h.wire("from", opens.mux(place.resize(bits), next.q)), h.wire("held", next.q - first.q));
    let is_whole = h.wire("is_whole", held.ge(length));
    h.assign(next.d, taken.mux(from + bytes, next.q));
    h.assign(first.d, opens.mux(from, first.q + is_whole.mux(length, 0)));
    h.assign(cores.d, opens.mux(piece.cores, cores.q));
    h.assign(format.d, opens.choose(piece.format, format.q));
    let own = [
        ("head", low(first.q, place_bits)),
        ("tail", low(next.q, place_bits)),
        ("level", held),
        ("cores", cores.q),
        ("format", format.q.whole),
    ];
    let agrees =
        all_of(own.map(|(name, value)| h.probe(&format!("u_unit.{name}_q"), value.width()).eq(value)));
    h.invariant("counts", agrees & held.le(size));
    h.assert("no_whole_row_is_dropped", !(opens & is_whole));

    h.section("One byte, of the solver's choice");
    let (pick, offset, present) = (h.input("pick", 1), h.input("offset", bits), h.reg("present", 1, 0));
    let enters = h.wire("enters", pick & taken & offset.lt(bytes) & !present.q);
    let value = h.capture("value", enters, piece.data.part(low(column + offset, t.bus_bytes.ilog2()), 8));
    let number = h.capture("number", enters, from + offset);
    let depth = h.wire("depth", number - first.q);
    let leaves = h.wire("leaves", present.q & is_whole & depth.lt(length));
    h.assign(present.d, enters | (present.q & !leaves & !opens));
    h.invariant(
        "byte_is_kept",
        present.q.implies(depth.lt(held) & ring.part(low(number, place_bits), 8).eq(value)),
    );

    h.section("Lengths");
    let is = |coding| format.q.coding.eq(t.variant(coding));
    let varies = h.wire("varies", is(Coding::Widths) | is(Coding::Masked));
    let is_known = h.flop("length_is_known", !(varies & is_whole) | (leaves & !depth.any()), 0);
    let wanted = (varies & is_whole).mux(value.resize(bits), length);
    let wanted = h.flop("wanted_length", opens.mux(first_length(t, piece.format, bits), wanted), 0);
    h.assert("row_has_its_length", is_known.implies(length.eq(wanted)));

    h.section("What the decoder gets: a row's weights start after room for the longest header");
    let is_row = h.wire("is_row", is_whole & !(varies & length.eq(OPENING_BYTES)));
    let [widths, masked] =
        [Coding::Widths, Coding::Masked].map(|coding| lit(bits, 1 + coding.header_bytes(t)));
    let header = is(Coding::Widths).mux(widths, is(Coding::Masked).mux(masked, 0));
    let at = h.wire("at", depth + t.row_groups() - header);
    let is_due = h.flop("is_due", leaves & is_row & at.lt(coded_bytes(t)), 0);
    let (at, coding) = (h.flop("due_at", at, 0), h.flop("due_coding", format.q.coding, 0));
    let [coded, given] = [("coded", 8 * coded_bytes(t)), ("coding", coding.width())]
        .map(|(port, width)| h.probe(&format!("u_unit.u_row_decoder.{port}_i"), width));
    let found = (coded >> cat([at, zeros(3)])).resize(8);
    let due = h.flop("due_value", value, 0);
    h.assert("byte_reaches_the_decoder", is_due.implies(found.eq(due) & given.eq(coding.unsigned())));
    h.cover("passes_a_masked_byte", is_due & coding.eq(t.variant(Coding::Masked)));
    check_outputs(&mut h, t, &unit, is_row.mux(cores.q, 0), format.q);
    h.cut("u_unit.decoded", 8 * GROUP_BYTES * t.row_groups());
    h.fault("reads_from_the_start_of_the_ring", "u_unit.start", 0);
    h.finish(
        t,
        About {
            name: "unpacker_passes_every_byte",
            claim: "Each byte of a load reaches the decoder at its place in its row, and each decoded weight its lane.",
            limits: "A piece lies within one beat. The decoder has its own proof.",
            method: Method::Induction(t.decode_cycles() + 2),
            quick: false,
        },
    )
}
