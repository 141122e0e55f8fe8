//! The walk over one run of bytes, for the fetcher and the weight loader.

use pecring_sv::*;

use super::burst_bits;
use crate::Types;

bundle! {
    /// The next burst of a run. Its user drives `take`.
    pub NextBurst(t: &Types) ["burst_"] {
        valid: 1;
        address: t.n.axi_address_bits;
        bytes: burst_bits(t);
        last: 1;
    } back {
        take: 1;
    }
}

fn burst_cutter(t: &Types, length_bits: u32, longest: u32) -> Module {
    let mut m = Module::new(
        "burst_cutter",
        "Cuts a run of bytes at every multiple of Longest. While it has no burst it takes the next run, \
         which may be empty.",
    );
    let (length_bits, longest) = (m.parameter("RunBits", length_bits), m.parameter("Longest", longest));
    let start = m.input("start", 1);
    let (first, length) = (m.input("address", t.n.axi_address_bits), m.input("bytes", length_bits));
    let out = NextBurst::output(&mut m, t);

    let active = m.reg("active", 1, 0);
    let (address, left) =
        (m.reg_no_reset("address", t.n.axi_address_bits), m.reg_no_reset("left", length_bits));
    let within = address.q.bits(0, longest.clog2());
    let most = m.wire("most", lit(burst_bits(t), longest) - within.resize(burst_bits(t)));
    m.assign(out.valid, active.q);
    m.assign(out.address, address.q);
    m.assign(out.last, left.q.le(most.resize(length_bits)));
    m.assign(out.bytes, out.last.mux(left.q.bits(0, burst_bits(t)), most));
    m.assign(active.d, active.q.mux(!(out.take & out.last), start & length.any()));
    m.comb(&[address, left], |b| {
        b.when(!active.q, |b| {
            b.set(address.d, first);
            b.set(left.d, length);
        })
        .else_when(out.take, |b| {
            b.set(address.d, (address.q | (longest - 1)) + 1);
            b.set(left.d, left.q - most.resize(length_bits));
        });
    });
    m
}

/// Instantiates a cutter, which takes `bytes` bytes at `address` in a cycle with `start` and without a burst.
pub fn cut_bursts(
    m: &mut Module,
    t: &Types,
    longest: u32,
    start: Expr,
    address: Expr,
    bytes: Expr,
) -> NextBurst {
    let (next, bits) = (NextBurst::signals(m, t), bytes.width().max(burst_bits(t).value()));
    let bytes = if bits > bytes.width() { bytes.resize(bits) } else { bytes };
    m.instance(&burst_cutter(t, bits, longest), "u_cutter")
        .ports(&[("start", start), ("address", address), ("bytes", bytes)])
        .alike(next)
        .done();
    next
}
