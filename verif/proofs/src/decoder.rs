//! The decoder of packed weights.
//!
//! The harness checks a row against its code as an encoder would: a group at a time, from the start.

use hdl_gen::Types;
use hdl_gen::bus::row_decoder;
use pecring_spec::Config;
use pecring_spec::coding::{GROUP_BYTES, NARROW_PLANES, WIDTH_BITS};
use pecring_spec::isa::Coding;
use pecring_sv::*;

use crate::Proof;
use crate::harness::Harness;
use crate::sby::{About, Method};

/// The solver does not finish on rows much longer than this.
const MOST_BYTES: u32 = 24;

pub fn round_trip(t: &Types) -> Proof {
    let bytes = (t.pecs_per_chain * t.lanes).min(MOST_BYTES);
    let t = &Types::new(&Config { pecs_per_chain: 1, lanes: bytes, ..Config::clone(t) });
    let (groups, mut h) = (t.row_groups(), Harness::new());
    let (places, bits) = (groups * GROUP_BYTES, index_bits(groups * GROUP_BYTES).max(4));
    let coding = h.input("coding", t.choice::<Coding>());
    let unit = h.place(&row_decoder(t), "decoder", &[("coding", coding)]);
    let (coded, is) = (unit.get("coded"), |other| coding.eq(t.variant(other)));
    let payload = h.wire("payload", coded.bits(8 * groups, 8 * places));
    let widths = 8 * (groups - Coding::Widths.header_bytes(t));

    h.section("One byte, of the solver's choice");
    let (group, byte) = (h.input("group", bits), h.input("byte", GROUP_BYTES.ilog2()));
    h.assume("group_exists", group.lt(groups));
    let (mut start, mut own_mask, mut own_length) = (zeros(bits), zeros(GROUP_BYTES), zeros(bits));
    for i in 0..groups {
        let (code, mask) = (coded.bits(widths + WIDTH_BITS * i, WIDTH_BITS), coded.part(i, GROUP_BYTES));
        let mask = h.wire(&format!("mask{i}"), is(Coding::Masked).mux(mask, ones(GROUP_BYTES)));
        let planes = is(Coding::Narrow).mux(NARROW_PLANES, code.any().mux(code.resize(bits) + 1, 0));
        let in_planes = is(Coding::Narrow) | is(Coding::Widths);
        let length = h.wire(&format!("length{i}"), in_planes.mux(planes, mask.count_ones(bits)));
        start = h.wire(&format!("start{i}"), start + group.gt(i).mux(length, 0));
        (own_mask, own_length) = (group.eq(i).mux(mask, own_mask), group.eq(i).mux(length, own_length));
    }
    let (mask, length) = (h.wire("own_mask", own_mask), h.wire("own_length", own_length));
    let stored = |h: &mut Harness, name: &str, offset: Expr| {
        let place = h.wire(&format!("{name}_place"), start + offset);
        h.wire(name, (payload >> cat([place, zeros(3)])).resize(8))
    };
    let whole = stored(&mut h, "whole", (mask & !(ones(GROUP_BYTES) << byte)).count_ones(bits));
    let bit = h.input("bit_of_byte", 3);
    let plane = stored(&mut h, "plane", bit.resize(bits).lt(length).mux(bit.resize(bits), length - 1));
    let in_planes = is(Coding::Narrow) | is(Coding::Widths);
    let expected = in_planes.mux(length.any() & plane.bit(byte), mask.bit(byte) & whole.bit(bit));

    let place = cat([group.resize(index_bits(groups)), byte, bit]).resize(index_bits(8 * places));
    let [valid, expected, place] = [("valid", unit.get("valid")), ("expected", expected), ("place", place)]
        .map(|(name, value)| {
            (0..t.decode_cycles()).fold(value, |value, stage| h.flop(&format!("{name}{stage}"), value, 0))
        });
    h.assert("every_bit_comes_back", valid.implies(unit.get("bytes").bit(place).eq(expected)));
    h.cover("gives_a_one", valid & expected);
    h.fault("never_moves_by_one", "u_decoder.takes_1", 0);
    h.finish(
        t,
        About {
            name: "decoder_restores_every_weight",
            claim: "For any header and bytes in any coding, each bit of the decoded row is the one that the format names.",
            limits: "Rows of at most 24 bytes. The unpacker's bench covers longer ones, and the ring of bytes before the decoder.",
            method: Method::Induction(3),
            quick: false,
        },
    )
}
