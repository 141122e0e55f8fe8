//! The round-robin arbiter.

use pecring_sv::*;

pub fn arbiter(count: u32) -> Module {
    let mut m = Module::new(
        "arbiter",
        "Round robin. The grant follows the requests in the same cycle, and stays with a requester until \
         it is served or withdraws.",
    );
    let index_width = m.parameter("IndexBits", index_bits(count));
    let count = m.parameter("Count", count);
    let request = m.input("request", count);
    let served = m.input("served", 1);
    let grant = m.output("grant", count);
    let index = m.output("index", index_width);

    m.comment("Requesters whose turn comes before the wrap to the first.");
    let ahead = m.reg("ahead", count, 0);
    m.generate("gen_grant", "i", count, |m, i| {
        let lower = !(ones(count) << i);
        let rivals = m.wire("rivals", ahead.q.bit(i).mux(ahead.q & lower, ahead.q | lower));
        m.assign(grant.bit(i), request.bit(i) & !(request & rivals).any());
    });
    m.comb(&[ahead], |b| {
        b.when(request.any(), |b| b.set(ahead.d, served.mux(grant ^ -grant, -grant)));
    });
    m.comb(&[], |b| {
        b.set(index, 0);
        b.each("i", count, |b, i| {
            b.when(grant.bit(i), |b| b.set(index, index | i));
        });
    });
    m
}

/// The winner of an arbitration.
#[derive(Clone, Copy)]
pub struct Choice {
    /// One-hot, or 0 without a request.
    pub grant: Expr,
    pub index: Expr,
}

/// Instantiates `u_<name>_arbiter`.
#[track_caller]
pub fn arbitrate(m: &mut Module, name: &str, request: Expr, served: Expr) -> Choice {
    let grant = m.signal(&format!("{name}_grant"), request.dim());
    let index = m.signal(&format!("{name}_index"), request.dim().index_bits());
    m.instance(&arbiter(request.width()), &format!("u_{name}_arbiter"))
        .ports(&[("request", request), ("served", served), ("grant", grant), ("index", index)])
        .done();
    Choice { grant, index }
}
