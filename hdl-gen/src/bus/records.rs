//! Bursts, and the job's buffers that they must stay inside.

use pecring_spec::isa::{BURST_BEATS, Coding, OFFSET_BITS, RowFormat, Space};
use pecring_spec::registers::BUFFERS;
use pecring_sv::*;

use crate::cells::to_boundary;
use crate::{Of, Spec, Types};

/// Bits of a burst's length in bytes.
pub fn burst_bits(t: &Types) -> Dim {
    t.size("BurstBits", bits_for(BURST_BEATS * t.bus_bytes), "A read burst's length in bytes.")
}

pub fn beat_offset_bits(t: &Types) -> Dim {
    t.size("BeatOffsetBits", t.n.bus_bytes.clog2(), "A byte's place in a beat of the bus.")
}

/// The most bytes of a burst that starts at `address`.
pub fn burst_room(t: &Types, address: Expr) -> Expr {
    to_boundary(address, BURST_BEATS * t.bus_bytes, burst_bits(t).value())
}

structure! {
    /// One AXI read, and where its bytes go.
    pub Burst = burst(t) {
        from: t.choice::<Space>();
        to: t.choice::<Space>();
        cores: t.n.cores;
        format: t.of::<RowFormat>() => Spec<RowFormat>;
        source: t.n.axi_address_bits;
        dest: t.n.address_bits;
        bytes: burst_bits(t);
        last: 1, "The transfer's last.";
    }
}

structure! {
    /// Bytes of one AXI beat that lie within one granule of their destination.
    pub Piece = piece(t) {
        to: t.choice::<Space>();
        cores: t.n.cores;
        format: t.of::<RowFormat>() => Spec<RowFormat>;
        address: t.n.address_bits;
        bytes: t.n.bus_bytes.bits_for();
        last: 1, "The transfer's last.";
        data: t.n.bus_bits, "Each byte at its address.";
    }
}

/// The format of a burst that holds no weights.
pub fn no_format(t: &Types) -> Of<RowFormat> {
    zeros(t.of::<RowFormat>().dim()).cast(t.of::<RowFormat>())
}

/// Whether rows of this coding differ in length.
pub fn varies(t: &Types, coding: Expr) -> Expr {
    coding.eq(t.variant(Coding::Widths)) | coding.eq(t.variant(Coding::Masked))
}

bundle! {
    /// Whether a port has nothing open, has refused an address, or is told of an error.
    pub PortStatus(prefix: &str) [prefix] { idle: 1; outside: 1; failed: 1; }
}

bundle! {
    /// The base and size registers of the job's buffers.
    pub Buffers(t: &Types) {
        bases: t.n.buffers * t.n.axi_address_bits;
        sizes: t.n.buffers * t.n.buffer_size_bits;
    }
}

impl Buffers {
    pub const SIZE_BITS: u32 = OFFSET_BITS + 1;

    /// Declares whether `bytes` bytes at an AXI address lie inside a buffer.
    pub fn contain(self, m: &mut Module, t: &Types, space: Expr, address: Expr, bytes: Expr) -> Expr {
        let base = m.wire("base", base_of(t, self.bases, space));
        let size = self.sizes.part(buffer_index(space), t.n.buffer_size_bits);
        let [end, limit] =
            [("end_address", address, bytes), ("limit", base, size)].map(|(name, from, bytes)| {
                m.wire(name, from.resize(base.dim() + 1) + bytes.resize(base.dim() + 1))
            });
        m.wire("in_bounds", address.ge(base) & end.le(limit))
    }
}

fn buffer_index(space: Expr) -> Expr {
    space.bits(0, index_bits(BUFFERS.len()))
}

pub fn base_of(t: &Types, bases: Expr, space: Expr) -> Expr {
    bases.part(buffer_index(space), t.n.axi_address_bits)
}

/// Bits of a buffer's address above the low 32, where a build has any.
pub fn base_high_bits(t: &Types) -> Option<Dim> {
    (t.base_high_bits() > 0)
        .then(|| t.size("BaseHighBits", t.base_high_bits(), "An AXI address above bit 31."))
}

/// Those bits of one buffer. Only the AXI ports need them, so they come straight from the registers.
pub fn base_high(m: &mut Module, t: &Types, space: Expr) -> Option<Expr> {
    base_high_bits(t).map(|bits| m.global("base_highs", t.n.buffers * bits).part(buffer_index(space), bits))
}
