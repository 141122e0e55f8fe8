//! The AXI4-Lite registers.

use pecring_spec::registers::{ADDRESS_BITS, Access, Control, Name, Register, Status, table};
use pecring_sv::*;

use super::{Counts, register_bits};
use crate::Types;
use crate::bus::{Buffers, base_high_bits};
use crate::cells::low;

bundle! {
    /// The AXI4-Lite port, as the host drives it.
    pub Lite(t: &Types) ["s_axil_"] {
        awvalid: 1;
        awaddr: address_bits(t);
        awprot: 3;
        wvalid: 1;
        wdata: register_bits(t);
        wstrb: register_bits(t) / 8;
        bready: 1;
        arvalid: 1;
        araddr: address_bits(t);
        arprot: 3;
        rready: 1;
    } back {
        awready: 1;
        wready: 1;
        bvalid: 1;
        bresp: 2;
        arready: 1;
        rvalid: 1;
        rdata: register_bits(t);
        rresp: 2;
    }
}

fn address_bits(t: &Types) -> Dim {
    t.size("RegAddressBits", ADDRESS_BITS, "A register's byte address.")
}

pub fn lite_port(m: &mut Module, t: &Types) -> Lite {
    m.port_group("AXI4-Lite registers");
    Lite::input(m, t)
}

fn address_of(t: &Types, register: &Register) -> Expr {
    let name = format!("Reg{}", heck::AsUpperCamelCase(&register.label));
    t.constant(&name, address_bits(t), register.address, &register.doc)
}

fn aligned(address: Expr) -> Expr {
    cat([address.bits(2, address.dim() - 2), zeros(2)])
}

/// Answers the write channels, and gives the cycle in which a write takes effect.
fn take_writes(m: &mut Module, axi: Lite) -> Expr {
    m.comment("Ready follows valid by a cycle, as AXI allows no path from an input to an output.");
    let [writing, answering] = ["writing", "bvalid"].map(|name| m.reg(name, 1, 0));
    m.assign(writing.d, axi.awvalid & axi.wvalid & !writing.q & !answering.q);
    m.assign(answering.d, writing.q | (answering.q & !axi.bready));
    m.assign(axi.awready, writing.q);
    m.assign(axi.wready, writing.q);
    m.assign(axi.bvalid, answering.q);
    m.assign(axi.bresp, 0);
    m.assert_handshake("response", Stream { valid: axi.bvalid, ready: axi.bready, data: axi.bresp });
    writing.q
}

/// Declares a register whose bytes take those of a write that have their strobes.
fn writable(m: &mut Module, axi: Lite, register: &Register, bits: Dim, enable: Expr) -> Expr {
    let value = m.reg(&register.label, bits, register.reset);
    m.comb(&[value], |b| {
        b.when(enable, |b| {
            for byte in 0..register.bits.div_ceil(8) {
                let field = |word: Expr| word.bits(8 * byte, (register.bits - 8 * byte).min(8));
                b.when(axi.wstrb.bit(byte), |b| b.set(field(value.d), field(axi.wdata)));
            }
        });
    });
    value.q
}

/// Answers a read of each address with its value.
fn answer_reads(m: &mut Module, axi: Lite, values: &[(Expr, Expr)]) {
    let (answering, data) = (m.reg("rvalid", 1, 0), m.reg("rdata", axi.rdata.dim(), 0));
    m.assign(answering.d, answering.q.mux(!axi.rready, axi.arvalid));
    m.comb(&[data], |b| {
        b.when(axi.arvalid & !answering.q, |b| {
            b.case(aligned(axi.araddr), |c| {
                for (address, value) in values {
                    c.arm(*address, |b| b.set(data.d, value.resize(axi.rdata.dim())));
                }
                c.default(|b| b.set(data.d, 0));
            });
        });
    });
    m.assign(axi.arready, !answering.q);
    m.assign(axi.rvalid, answering.q);
    m.assign(axi.rdata, data.q);
    m.assign(axi.rresp, 0);
    m.assert_handshake("read", Stream { valid: axi.rvalid, ready: axi.rready, data: axi.rdata });
}

pub fn registers(t: &Types) -> Module {
    let mut m = Module::new(
        "registers",
        "The host's view of the accelerator, one read and one write at a time. An address without a register \
         reads as 0. While a job runs, its buffers' registers ignore writes.",
    );
    let axi = lite_port(&mut m, t);
    m.port_group("The job");
    let control = m.output("control", t.of::<Control>());
    let status = m.input("status", t.of::<Status>());
    let interrupt = m.output("irq", 1);
    let watchdog = m.output("watchdog", t.n.watchdog_bits);
    let buffers = Buffers::output(&mut m, t);
    let highs = base_high_bits(t).map(|bits| (m.output("base_highs", t.n.buffers * bits), bits));
    let counts = Counts::input(&mut m, t);
    let count = counts.unpack(&mut m, t);

    m.section("Writes");
    let writing = take_writes(&mut m, axi);
    let target = m.wire("target", aligned(axi.awaddr));
    let mut values = Vec::new();
    for register in table(t) {
        let address = address_of(t, &register);
        let selected = writing & target.eq(address);
        let value = match (register.name, register.access) {
            (Name::Fingerprint, _) => t.fingerprint_constant(),
            (Name::Status, _) => status.whole.unsigned(),
            (Name::Count(counter), _) => count(counter),
            (name, Access::ReadOnly) => unreachable!("{name:?} has no value"),
            (_, Access::WriteOnly) => {
                assert!(register.bits <= 8, "the commands share a strobe");
                m.assign(control, (selected & axi.wstrb.bit(0)).mux(low(axi.wdata, register.bits), 0));
                continue;
            }
            (name, Access::ReadWrite) => {
                let is_locked = matches!(name, Name::Base(_) | Name::BaseHigh(_) | Name::Size(_));
                let setting = match name {
                    Name::Base(space) => buffers.bases.part(space as u32, t.n.axi_address_bits),
                    Name::BaseHigh(space) => {
                        let (highs, bits) = highs.expect("only a wide address has this register");
                        highs.part(space as u32, bits)
                    }
                    Name::Size(space) => buffers.sizes.part(space as u32, t.n.buffer_size_bits),
                    Name::Watchdog => watchdog,
                    _ => interrupt,
                };
                let enable = if is_locked { selected & !status.busy } else { selected };
                let value = writable(&mut m, axi, &register, setting.dim(), enable);
                m.assign(setting, if setting == interrupt { value & status.done } else { value });
                value
            }
        };
        values.push((address, value));
    }

    m.section("Reads");
    answer_reads(&mut m, axi, &values);
    m.unused_rest("bits", (axi.awaddr, axi.awprot, axi.araddr, axi.arprot));
    m
}
