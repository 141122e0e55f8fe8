//! The AXI4-Lite registers.

use pecring_spec::registers::{ADDRESS_BITS, Access, Control, Name, Register, Status, WATCHDOG_BITS, table};
use pecring_sv::*;

use super::counters::count;
use crate::Types;
use crate::bus::Buffers;
use crate::cells::low;

/// Each signal of the port: its name, its width, and whether the host drives it.
const SIGNALS: [(&str, u32, bool); 19] = [
    ("awvalid", 1, true),
    ("awready", 1, false),
    ("awaddr", ADDRESS_BITS, true),
    ("awprot", 3, true),
    ("wvalid", 1, true),
    ("wready", 1, false),
    ("wdata", 32, true),
    ("wstrb", 4, true),
    ("bvalid", 1, false),
    ("bready", 1, true),
    ("bresp", 2, false),
    ("arvalid", 1, true),
    ("arready", 1, false),
    ("araddr", ADDRESS_BITS, true),
    ("arprot", 3, true),
    ("rvalid", 1, false),
    ("rready", 1, true),
    ("rdata", 32, false),
    ("rresp", 2, false),
];

pub fn lite_port(m: &mut Module) -> [Expr; SIGNALS.len()] {
    m.port_group("AXI4-Lite registers");
    SIGNALS.map(|(name, width, from_host)| {
        let name = format!("s_axil_{name}");
        if from_host { m.input(&name, width) } else { m.output(&name, width) }
    })
}

pub fn registers(t: &Types) -> Module {
    let mut m = Module::new(
        "registers",
        "The host's view of the accelerator, one read and one write at a time. An address without a register \
         reads as 0. While a job runs, its buffers' registers ignore writes.",
    );
    let ports = lite_port(&mut m);
    let axi =
        |name: &str| ports[SIGNALS.iter().position(|signal| signal.0 == name).expect("an AXI4-Lite signal")];
    m.port_group("The job");
    let control = m.output("control", t.of::<Control>());
    let status = m.input("status", t.of::<Status>());
    let interrupt = m.output("irq", 1);
    let watchdog = m.output("watchdog", WATCHDOG_BITS);
    let buffers = Buffers::declare(&mut m, Module::output);
    let counts = m.input("counts", 32 * count(t));
    let number = |register: &Register| {
        let name = format!("Reg{}", heck::AsUpperCamelCase(&register.label));
        t.constant(&name, ADDRESS_BITS, register.address, &register.doc)
    };
    let aligned = |address: Expr| cat([address.bits(2, ADDRESS_BITS - 2), zeros(2)]);

    m.section("Writes");
    m.comment("Ready follows valid by a cycle, as AXI allows no path from an input to an output.");
    let [writing, answering] = ["writing", "bvalid"].map(|name| m.reg(name, 1, 0));
    m.assign(writing.d, axi("awvalid") & axi("wvalid") & !writing.q & !answering.q);
    m.assign(answering.d, writing.q | (answering.q & !axi("bready")));
    for (port, value) in
        [("awready", writing.q), ("wready", writing.q), ("bvalid", answering.q), ("bresp", zeros(2))]
    {
        m.assign(axi(port), value);
    }
    let target = m.wire("target", aligned(axi("awaddr")));
    let mask = m.wire("mask", cat((0..4).rev().map(|byte| axi("wstrb").bit(byte).repeat(8))));
    let written = m.wire("written", axi("wdata") & mask);
    let mut counters = (0..count(t)).map(|place| counts.part(place, 32));
    let mut values = Vec::new();
    for register in table(t) {
        let selected = writing.q & target.eq(number(&register));
        let value = match (register.name, register.access) {
            (Name::Fingerprint, _) => t.fingerprint_constant(),
            (Name::Status, _) => status.unsigned(),
            (_, Access::ReadOnly) => counters.next().expect("the other read-only registers are counters"),
            (_, Access::WriteOnly) => {
                m.assign(control, selected.mux(low(written, register.bits), 0));
                continue;
            }
            (name, Access::ReadWrite) => {
                let value = m.reg(&register.label, register.bits, register.reset);
                let (output, source, enable) = match name {
                    Name::Base(space) => {
                        (buffers.bases.part(space as u32, 32), value.q, selected & !status.field("busy"))
                    }
                    Name::Size(space) => (
                        buffers.sizes.part(space as u32, register.bits),
                        value.q,
                        selected & !status.field("busy"),
                    ),
                    Name::Watchdog => (watchdog, value.q, selected),
                    _ => (interrupt, value.q & status.field("done"), selected),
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
    m.assign(answering.d, answering.q.mux(!axi("rready"), axi("arvalid")));
    m.comb(&[data], |b| {
        b.when(axi("arvalid") & !answering.q, |b| {
            b.case(aligned(axi("araddr")), |c| {
                values
                    .iter()
                    .for_each(|(address, value)| c.arm(*address, |b| b.set(data.d, value.resize(32))));
                c.default(|b| b.set(data.d, 0));
            });
        });
    });
    for (port, value) in
        [("arready", !answering.q), ("rvalid", answering.q), ("rdata", data.q), ("rresp", zeros(2))]
    {
        m.assign(axi(port), value);
    }
    m.unused_rest("bits", &["awaddr", "awprot", "araddr", "arprot"].map(axi));
    m
}
