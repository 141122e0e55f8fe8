//! The signals of the AXI4 manager port.

use pecring_sv::*;

use crate::Types;

bundle! {
    /// The channel AR or AW.
    pub AddressChannel(t: &Types, channel: &str) [format!("m_axi_{channel}")] {
        valid: 1;
        id: t.n.axi_id_bits;
        addr: t.n.axi_port_address_bits;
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
    pub ReadChannel(t: &Types) ["m_axi_r"] { valid: 1; id: t.n.axi_id_bits; data: t.n.bus_bits; resp: 2; last: 1; } back { ready: 1; }
}

bundle! {
    pub WriteChannel(t: &Types) ["m_axi_w"] { valid: 1; data: t.n.bus_bits; strb: t.n.bus_bytes; last: 1; } back { ready: 1; }
}

bundle! {
    pub ResponseChannel(t: &Types) ["m_axi_b"] { valid: 1; id: t.n.axi_id_bits; resp: 2; } back { ready: 1; }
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
        let ar = AddressChannel::output(m, t, "ar");
        m.port_group("AXI4 read data");
        Self { ar, r: ReadChannel::input(m, t) }
    }
}

impl AxiWrites {
    pub fn ports(m: &mut Module, t: &Types) -> Self {
        m.port_group("AXI4 write address");
        let aw = AddressChannel::output(m, t, "aw");
        m.port_group("AXI4 write data");
        let w = WriteChannel::output(m, t);
        m.port_group("AXI4 write response");
        Self { aw, w, b: ResponseChannel::input(m, t) }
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

/// Drives AR or AW. Its address and length are 0 while it is idle.
fn request(m: &mut Module, t: &Types, channel: AddressChannel, valid: Expr, beat: Expr, more_beats: Expr) {
    m.assign(channel.valid, valid);
    m.assign(channel.addr, valid.mux(cat([beat, zeros(t.n.bus_bytes.clog2())]), 0));
    m.assign(channel.len, valid.mux(more_beats.resize(8), 0));
    m.assign(channel.size, t.n.bus_bytes.clog2());
    let incrementing = m.mask("Incrementing", 2, |bit| bit == 0, "AxBURST: rising addresses.");
    m.assign(channel.burst, incrementing);
    m.assign(channel.id, t.constant("AxiId", t.n.axi_id_bits, t.axi_id, "AxID of every access."));
    m.assign(channel.prot, t.constant("AxiProt", 3, t.axi_prot, "AxPROT of every access."));
    let data = cat([channel.addr, channel.len]);
    m.assert_handshake("address", Stream { valid: channel.valid, ready: channel.ready, data });
}

impl AxiReads {
    pub fn request(self, m: &mut Module, t: &Types, valid: Expr, beat: Expr, more_beats: Expr) {
        request(m, t, self.ar, valid, beat, more_beats);
        m.assign(self.ar.cache, t.constant("AxiReadCache", 4, t.axi_read_cache, "ARCACHE."));
    }
}

impl AxiWrites {
    /// Drives AW, and asserts the handshakes of both AW and W.
    pub fn request(self, m: &mut Module, t: &Types, valid: Expr, beat: Expr, more_beats: Expr) {
        request(m, t, self.aw, valid, beat, more_beats);
        let doc =
            "AWCACHE. Unless bit 0 is set, memory itself answers, so the interrupt cannot overtake the data.";
        m.assign(self.aw.cache, t.constant("AxiWriteCache", 4, t.axi_write_cache, doc));
        let WriteChannel { valid, ready, data, strb, last } = self.w;
        m.assert_handshake("data", Stream { valid, ready, data: cat([last, strb, data]) });
    }
}
