//! The signals of the AXI4 manager port.

use pecring_sv::*;

use crate::Types;

/// `AxCACHE` for normal memory that is not cached. A write that is not bufferable is answered by the memory
/// itself, so the interrupt cannot overtake its data.
pub const BUFFERABLE: u32 = 0b0011;
pub const NOT_BUFFERABLE: u32 = 0b0010;

bundle! {
    /// The channel AR or AW.
    pub AddressChannel(channel: &str) [format!("m_axi_{channel}")] {
        valid: 1;
        id: 1;
        addr: 32;
        len: 8;
        size: 3;
        burst: 2;
        cache: 4;
        prot: 3;
    } back {
        ready: 1;
    }
}

bundle! {
    pub ReadChannel(t: &Types) ["m_axi_r"] { valid: 1; id: 1; data: t.n.bus_bits; resp: 2; last: 1; } back { ready: 1; }
}

bundle! {
    pub WriteChannel(t: &Types) ["m_axi_w"] { valid: 1; data: t.n.bus_bits; strb: t.n.bus_bytes; last: 1; } back { ready: 1; }
}

bundle! {
    pub ResponseChannel() ["m_axi_b"] { valid: 1; id: 1; resp: 2; } back { ready: 1; }
}

macro_rules! handshakes {
    ($($channel:ty),+) => {$(
        impl $channel {
            /// High in the cycle of a transfer.
            pub fn fire(self) -> Expr {
                self.valid & self.ready
            }
        }
    )+};
}
handshakes!(AddressChannel, ReadChannel, WriteChannel, ResponseChannel);

#[derive(Clone, Copy)]
pub struct AxiReads {
    pub ar: AddressChannel,
    pub r: ReadChannel,
}

#[derive(Clone, Copy)]
pub struct AxiWrites {
    pub aw: AddressChannel,
    pub w: WriteChannel,
    pub b: ResponseChannel,
}

impl AxiReads {
    pub fn ports(m: &mut Module, t: &Types) -> Self {
        m.port_group("AXI4 read address");
        let ar = AddressChannel::output(m, "ar");
        m.port_group("AXI4 read data");
        Self { ar, r: ReadChannel::input(m, t) }
    }
}

impl AxiWrites {
    pub fn ports(m: &mut Module, t: &Types) -> Self {
        m.port_group("AXI4 write address");
        let aw = AddressChannel::output(m, "aw");
        m.port_group("AXI4 write data");
        let w = WriteChannel::output(m, t);
        m.port_group("AXI4 write response");
        Self { aw, w, b: ResponseChannel::input(m) }
    }
}

impl Signals for AxiReads {
    fn list(&self) -> Vec<Expr> {
        (self.ar, self.r).list()
    }
}

impl Signals for AxiWrites {
    fn list(&self) -> Vec<Expr> {
        (self.aw, self.w, self.b).list()
    }
}

impl AddressChannel {
    /// Drives the channel. Its payload is 0 while it is idle.
    pub fn request(self, m: &mut Module, t: &Types, cache: u32, valid: Expr, beat: Expr, more_beats: Expr) {
        m.assign(self.valid, valid);
        m.assign(self.addr, valid.mux(cat([beat, zeros(t.bus_bytes.ilog2())]), 0));
        m.assign(self.len, valid.mux(more_beats.resize(8), 0));
        m.assign(self.id, 0);
        m.assign(self.size, t.n.bus_bytes.clog2());
        let bits = |value: u32| move |bit: u32| value >> bit & 1 == 1;
        for (port, name, value, doc) in [
            (self.burst, "Incrementing", 0b01, "AxBURST: rising addresses."),
            (
                self.cache,
                "Normal",
                cache,
                "AxCACHE: normal memory that is not cached. Bit 0 makes it bufferable.",
            ),
            (self.prot, "NonSecureData", 0b010, "AxPROT: unprivileged, non-secure data."),
        ] {
            let code = m.mask(name, port.width(), bits(value), doc);
            m.assign(port, code);
        }
    }
}
