//! The AXI ports.

mod reads;
mod registers;
mod writes;

use hdl_gen::Types;
use hdl_gen::bus::Buffers;
use hdl_gen::cells::low;
use pecring_spec::isa::Space;
use pecring_spec::registers::BUFFERS;
use pecring_sv::*;
pub use reads::{bursts, reads};
pub use registers::registers;
pub use writes::writes;

use crate::harness::{Harness, Unit};

const PAGE_BYTES: u32 = 4096;

/// A channel of the port whose names start with `port`, with the given signals as its payload.
fn channel(unit: &Unit, port: &str, payload: &[&str]) -> Stream {
    let get = |signal: &str| unit.get(&format!("{port}{signal}"));
    Stream { valid: get("valid"), ready: get("ready"), data: cat(payload.iter().map(|signal| get(signal))) }
}

fn address_channel(unit: &Unit, port: &str) -> Stream {
    channel(unit, port, &["id", "addr", "len", "size", "burst", "cache", "prot"])
}

/// Whether an address channel shows an incrementing burst of whole words within one page.
fn is_legal_burst(t: &Types, unit: &Unit, port: &str) -> Expr {
    let get = |signal: &str| unit.get(&format!("{port}{signal}"));
    let end = low(get("addr"), PAGE_BYTES.ilog2()).resize(32) + (get("len").resize(32) + 1) * t.bus_bytes;
    let is_aligned = !low(get("addr"), t.bus_bytes.ilog2()).any();
    end.le(PAGE_BYTES) & is_aligned & get("size").eq(t.bus_bytes.ilog2()) & get("burst").eq(1)
}

/// What the job gives both manager ports: any buffers, and a halt at any time, which lasts.
struct JobPorts {
    buffers: Buffers,
    halt: Expr,
}

impl JobPorts {
    fn new(h: &mut Harness) -> Self {
        let count = BUFFERS.len() as u32;
        let buffers = Buffers {
            bases: h.constant("bases", 32 * count),
            sizes: h.constant("sizes", Buffers::SIZE_BITS * count),
        };
        let stops = h.input("stops", 1);
        Self { buffers, halt: h.flag("halt", stops, zeros(1)) }
    }

    fn ports(&self) -> [(&'static str, Expr); 3] {
        [("bases", self.buffers.bases), ("sizes", self.buffers.sizes), ("halt", self.halt)]
    }

    /// A buffer's first address and the one past its last, at 33 bits.
    fn bounds(&self, space: Space) -> (Expr, Expr) {
        let base = self.buffers.bases.part(space as u32, 32).resize(33);
        (base, base + self.buffers.sizes.part(space as u32, Buffers::SIZE_BITS).resize(33))
    }

    /// The job resets the port once it is halted and idle, so nothing may be open then, or start later.
    fn check_drain(&self, h: &mut Harness, idle: Expr, is_open: Expr) {
        let was_drained = h.flop("was_drained", self.halt & idle, 0);
        let was_open = h.flop("was_open", self.halt & is_open, 0);
        h.assert("idle_means_nothing_is_open", idle.implies(!is_open));
        h.assert("stays_drained", was_drained.implies(idle));
        h.cover("drains", was_open & idle);
    }
}
