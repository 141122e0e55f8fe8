//! The AXI4-Lite registers.

use pecring_spec::registers::{ADDRESS_BITS, Access, Control, Name, Register, Status, WATCHDOG_BITS, table};
use pecring_sv::*;

use super::counters::count;
use crate::Types;
use crate::bus::Buffers;
use crate::cells::low;

bundle! {
    /// The AXI4-Lite port, as the host drives it.
    pub Lite() ["s_axil_"] {
        awvalid: 1;
        awaddr: ADDRESS_BITS;
        awprot: 3;
        wvalid: 1;
        wdata: 32;
        wstrb: 4;
        bready: 1;
        arvalid: 1;
        araddr: ADDRESS_BITS;
        arprot: 3;
        rready: 1;
    } back {
        awready: 1;
        wready: 1;
        bvalid: 1;
        bresp: 2;
        arready: 1;
        rvalid: 1;
        rdata: 32;
        rresp: 2;
    }
}

pub fn lite_port(m: &mut Module) -> Lite {
    m.port_group("AXI4-Lite registers");
    Lite::input(m)
}

pub fn registers(t: &Types) -> Module {
    let mut m = Module::new(
        "registers",
        "The host's view of the accelerator, one read and one write at a time. An address without a register \
         reads as 0. While a job runs, its buffers' registers ignore writes.",
    );
    let axi = lite_port(&mut m);
    m.port_group("The job");
    let control = m.output("control", t.of::<Control>());
    let status = m.input("status", t.of::<Status>());
    let interrupt = m.output("irq", 1);
    let watchdog = m.output("watchdog", WATCHDOG_BITS);
    let buffers = Buffers::output(&mut m);
    let counts = m.input("counts", 32 * count(t));
    let number = |register: &Register| {
        let name = format!("Reg{}", heck::AsUpperCamelCase(&register.label));
        t.constant(&name, ADDRESS_BITS, register.address, &register.doc)
    };
    let aligned = |address: Expr| cat([address.bits(2, ADDRESS_BITS - 2), zeros(2)]);

    m.section("Writes");
    m.comment("Ready follows valid by a cycle, as AXI allows no path from an input to an output.");
    let [writing, answering] = ["writing", "bvalid"].map(|name| m.reg(name, 1, 0));
    m.assign(writing.d, axi.awvalid & axi.wvalid & !writing.q & !answering.q);
    m.assign(answering.d, writing.q | (answering.q & !axi.bready));
    for (port, value) in
        [(axi.awready, writing.q), (axi.wready, writing.q), (axi.bvalid, answering.q), (axi.bresp, zeros(2))]
    {
        m.assign(port, value);
    }
    let target = m.wire("target", aligned(axi.awaddr));
    let mask = m.wire("mask", cat((0..4).rev().map(|byte| axi.wstrb.bit(byte).repeat(8))));
    let written = m.wire("written", axi.wdata & mask);
    let mut counters = (0..count(t)).map(|place| counts.part(place, 32));
    let mut values = Vec::new();
    for register in table(t) {
        let selected = writing.q & target.eq(number(&register));
        let value = match (register.name, register.access) {
            (Name::Fingerprint, _) => t.fingerprint_constant(),
            (Name::Status, _) => status.whole.unsigned(),
            (_, Access::ReadOnly) => counters.next().expect("the other read-only registers are counters"),
            (_, Access::WriteOnly) => {
                m.assign(control, selected.mux(low(written, register.bits), 0));
                continue;
            }
            (name, Access::ReadWrite) => {
                let value = m.reg(&register.label, register.bits, register.reset);
                let (output, source, enable) = match name {
                    Name::Base(space) => {
                        (buffers.bases.part(space as u32, 32), value.q, selected & !status.busy)
                    }
                    Name::Size(space) => {
                        (buffers.sizes.part(space as u32, register.bits), value.q, selected & !status.busy)
                    }
                    Name::Watchdog => (watchdog, value.q, selected),
                    _ => (interrupt, value.q & status.done, selected),
                };
                m.assign(
                    value.d,
                    enable.mux((value.q & !low(mask, register.bits)) | low(written, register.bits), value.q),
                );
                m.assign(output, source);
                value.q
            }
        };
        values.push((number(&register), value));
    }

    m.section("Reads");
    let (answering, data) = (m.reg("rvalid", 1, 0), m.reg("rdata", 32, 0));
    m.assign(answering.d, answering.q.mux(!axi.rready, axi.arvalid));
    m.comb(&[data], |b| {
        b.when(axi.arvalid & !answering.q, |b| {
            b.case(aligned(axi.araddr), |c| {
                values
                    .iter()
                    .for_each(|(address, value)| c.arm(*address, |b| b.set(data.d, value.resize(32))));
                c.default(|b| b.set(data.d, 0));
            });
        });
    });
    for (port, value) in
        [(axi.arready, !answering.q), (axi.rvalid, answering.q), (axi.rdata, data.q), (axi.rresp, zeros(2))]
    {
        m.assign(port, value);
    }
    m.unused_rest("bits", (axi.awaddr, axi.awprot, axi.araddr, axi.arprot));
    m
}
