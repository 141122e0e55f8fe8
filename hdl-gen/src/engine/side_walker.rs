//! The reads of a block's side operands.

use pecring_spec::isa::{Compute, Side};
use pecring_sv::*;

use crate::Types;
use crate::cells::low;

pub fn side_walker(t: &Types) -> Module {
    let mut m = Module::new(
        "side_walker",
        "Walks the side operands of one block: a single read of bytes, or each term of each step's partial \
         sums. While it is not active it keeps loading the first.",
    );
    let (bits, step_lanes, byte_bits) = (t.n.address_bits, t.n.step_lanes, t.n.word_bytes.bits_for());
    let op = m.input("op", t.of::<Compute>());
    let (first, lanes) = (m.input("first", bits), m.input("lanes", t.n.lanes.bits_for()));
    let [active, next] = ["active", "next"].map(|name| m.input(name, 1));
    m.port_group("The next read, and whether it is the block's last");
    let (address, bytes, last) =
        (m.output("address", bits), m.output("bytes", byte_bits), m.output("last", 1));

    let side_is = |side| op.side.eq(t.variant(side));
    let term = m.reg("term", op.side_terms.dim(), 1);
    let lanes_left = m.reg_no_reset("lanes_left", lanes.dim());
    let [step_address, term_address] =
        ["step_address", "term_address"].map(|name| m.reg_no_reset(name, bits));
    let last_step =
        m.wire("last_step", if t.block_steps() > 1 { lanes_left.q.le(step_lanes) } else { ones(1) });
    let last_term = m.wire("last_term", term.q.eq(op.side_terms));
    m.assign(last, !side_is(Side::Sums) | (last_term & last_step));
    m.comb(&[term, lanes_left, step_address, term_address], |b| {
        b.when(!active, |b| {
            b.set(lanes_left.d, lanes);
            b.set(step_address.d, first);
            b.set(term_address.d, first);
        })
        .else_when(next & (last | last_term), |b| {
            b.set(term.d, 1);
            b.set(lanes_left.d, lanes_left.q - step_lanes);
            b.set(step_address.d, step_address.q + step_lanes * 4);
            b.set(term_address.d, step_address.d);
        })
        .else_when(next, |b| {
            b.set(term.d, term.q + 1);
            b.set(term_address.d, term_address.q + op.side_term_step);
        });
    });
    let sum_bytes = low(last_step.mux(lanes_left.q, step_lanes), byte_bits) << 2;
    m.assign(address, term_address.q);
    m.assign(bytes, side_is(Side::Sums).mux(sum_bytes, side_is(Side::Bytes).mux(low(lanes, byte_bits), 1)));
    m.unused_rest("fields", op);
    m
}
