//! The signals of the AXI4 manager port.

use pecring_sv::*;

use crate::Types;

/// Some channels of the port, declared on a module.
pub struct Axi(Vec<(String, Expr)>);

impl Axi {
    /// The channels AR and R.
    pub fn reads(m: &mut Module, t: &Types) -> Self {
        let mut axi = Self(Vec::new());
        axi.channel(m, "ar", "AXI4 read address", true, &Self::ADDRESS);
        axi.channel(
            m,
            "r",
            "AXI4 read data",
            false,
            &[("id", 1), ("data", 8 * t.bus_bytes), ("resp", 2), ("last", 1)],
        );
        axi
    }

    /// The channels AW, W and B.
    pub fn writes(m: &mut Module, t: &Types) -> Self {
        let mut axi = Self(Vec::new());
        axi.channel(m, "aw", "AXI4 write address", true, &Self::ADDRESS);
        axi.channel(
            m,
            "w",
            "AXI4 write data",
            true,
            &[("data", 8 * t.bus_bytes), ("strb", t.bus_bytes), ("last", 1)],
        );
        axi.channel(m, "b", "AXI4 write response", false, &[("id", 1), ("resp", 2)]);
        axi
    }

    const ADDRESS: [(&str, u32); 7] =
        [("id", 1), ("addr", 32), ("len", 8), ("size", 3), ("burst", 2), ("cache", 4), ("prot", 3)];

    fn channel(&mut self, m: &mut Module, channel: &str, doc: &str, outgoing: bool, payload: &[(&str, u32)]) {
        m.port_group(doc);
        for &(signal, width) in [("valid", 1), ("ready", 1)].iter().chain(payload) {
            let port = format!("m_axi_{channel}{signal}");
            let port =
                if outgoing == (signal == "ready") { m.input(&port, width) } else { m.output(&port, width) };
            self.0.push((format!("{channel}{signal}"), port));
        }
    }

    /// A signal by its AXI name, such as `arvalid`.
    #[track_caller]
    pub fn get(&self, name: &str) -> Expr {
        self.0.iter().find(|(other, _)| other == name).expect("an AXI signal").1
    }

    pub fn fire(&self, channel: &str) -> Expr {
        self.get(&format!("{channel}valid")) & self.get(&format!("{channel}ready"))
    }

    pub fn signals(&self) -> Vec<Expr> {
        self.0.iter().map(|(_, signal)| *signal).collect()
    }

    /// Drives an address channel. Its payload is 0 while it is idle.
    pub fn request(
        &self,
        m: &mut Module,
        t: &Types,
        channel: &str,
        valid: Expr,
        beat: Expr,
        more_beats: Expr,
    ) {
        let port = |signal: &str| self.get(&format!("{channel}{signal}"));
        m.assign(port("valid"), valid);
        m.assign(port("addr"), valid.mux(cat([beat, zeros(t.bus_bytes.ilog2())]), 0));
        m.assign(port("len"), valid.mux(more_beats.resize(8), 0));
        m.comment(
            "Whole beats at rising addresses, of normal bufferable memory; unprivileged, non-secure data.",
        );
        for (signal, value) in
            [("id", 0), ("size", t.bus_bytes.ilog2()), ("burst", 1), ("cache", 3), ("prot", 2)]
        {
            m.assign(port(signal), value);
        }
    }
}
