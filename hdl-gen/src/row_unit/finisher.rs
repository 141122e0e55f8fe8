//! From the row unit's products to results.

use pecring_spec::rows::OFFSET_POINT;
use pecring_sv::*;

use super::records::*;
use crate::Types;

pub fn finisher(t: &Types) -> Module {
    let mut m = Module::new(
        "row_finisher",
        "Shifts each value, rounds it with ties up, adds the zero point and clamps. A chunk of bytes leaves \
         2 cycles after its last value comes.",
    );
    let [valid, last] = ["valid", "last"].map(|name| m.input(name, 1));
    let value = m.input("value", signed(factor_bits(t)));
    let (shift, zero) = (m.input("shift", shift_bits(t)), m.input("zero", signed(8)));
    let [bytes_valid, row_ends] = ["bytes_valid", "row_ends"].map(|name| m.output(name, 1));
    let bytes = m.output("bytes", 8 * chunk_bytes(t));

    m.section("Shift to half steps");
    let dropped = m.local("DroppedBits", OFFSET_POINT - 1);
    let bits = m.local("HalvesBits", factor_bits(t) - dropped);
    let is_held = m.flop("valid", valid, 0);
    let held = stage!(m, "held", valid; last = last, halves = value.bits(dropped, bits).signed() >> shift);

    m.section("Round, clamp and gather");
    let lift = cat([zero.unsigned(), ones(1)]).signed().resize(bits + 1);
    let lifted = m.wire("lifted", held.halves.resize(bits + 1) + lift);
    let fits = m.wire("fits", lifted.bits(8, bits - 8).eq(lifted.msb().repeat(bits - 8)));
    let clamped =
        m.wire("clamped", fits.mux(lifted.bits(1, 8), cat([lifted.msb(), (!lifted.msb()).repeat(7)])));
    let place = m.reg("place", chunk_bytes(t).clog2(), 0);
    m.assign(place.d, is_held.mux(held.last.mux(0, place.q + 1), place.q));
    let chunk = m.signal("chunk_q", bytes.dim());
    m.clocked(|b| {
        b.each("i", chunk_bytes(t), |b, i| {
            b.when(is_held & place.q.eq(i), |b| b.set(chunk.part(i, 8), clamped));
        });
    });
    let complete = m.flop("complete", is_held & (held.last | place.q.all()), 0);
    let ended = m.flop("ended", is_held & held.last, 0);
    m.assign(bytes_valid, complete);
    m.assign(row_ends, ended);
    m.assign(bytes, chunk);
    m.unused("fractions", (value.bits(0, dropped), lifted.bit(0)));
    m
}
