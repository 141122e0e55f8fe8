//! The life of a job.

use pecring_spec::registers::{Cause, Control, Status, Unit};
use pecring_sv::*;

use crate::{Fields, Types};

pub fn job(t: &Types) -> Module {
    let mut m = Module::new(
        "job",
        "Starts a job, and ends it at its last instruction or its first fault. Either way the bus drains before \
         the host is told; if it stops draining, the host is told while the job is still busy, and again \
         should the drain end. Between jobs the accelerator is held in reset, so nothing carries over.",
    );
    let control = m.input("control", t.of::<Control>());
    let status = m.output("status", t.of::<Status>());
    let starts = m.output("starts", 1);
    let watchdog = m.input("watchdog", t.n.watchdog_bits);
    m.port_group("The accelerator");
    let awake = m.output("awake", 1);
    let halt = m.output("halt", 1);
    let [idle, progress, ended] = ["idle", "progress", "ended"].map(|name| m.input(name, 1));
    let oldest = [m.input("oldest", t.choice::<Unit>()), m.input("oldest_core", t.n.status_core_bits)];
    m.port_group("Its faults");
    let [read_failed, write_failed, outside, foreign, illegal] =
        ["read_failed", "write_failed", "outside", "foreign", "illegal"].map(|name| m.input(name, 1));
    let parity = t.ram_parity.then(|| (m.input("parity_error", 1), m.input("ram_clear", 1)));

    let [busy, draining, stuck, done] = ["busy", "draining", "stuck", "done"].map(|name| m.reg(name, 1, 0));
    let cause = m.reg("cause", t.choice::<Cause>(), t.variant(Cause::None));
    let unit = m.reg("unit", t.choice::<Unit>(), t.variant(Unit::Fetch));
    let core = m.reg("core", t.n.status_core_bits, 0);
    m.comment("A flop of its own, as it is used as a reset.");
    let released = m.flop("awake", parity.map_or(busy.d, |(_, clearing)| busy.d & !clearing), 0);
    let progress = parity.map_or(progress, |(_, clearing)| progress | clearing);
    let quiet = m.reg("quiet", t.n.watchdog_bits, 0);
    let expires = m.wire("expires", watchdog.any() & quiet.q.ge(watchdog));
    m.assign(quiet.d, (progress | expires | !busy.q).mux(0, quiet.q + 1));

    let fault = m.signal("fault", t.choice::<Cause>());
    let faults = [
        (write_failed, Cause::WriteError),
        (outside, Cause::Address),
        (foreign, Cause::Fingerprint),
        (illegal, Cause::Instruction),
        (expires, Cause::Watchdog),
        (control.soft_reset, Cause::Aborted),
    ];
    m.comb(&[], |b| {
        let mut chain = b.when(read_failed, |b| b.set(fault, t.variant(Cause::ReadError)));
        for (condition, cause) in faults.into_iter().chain(parity.map(|(error, _)| (error, Cause::Parity))) {
            chain = chain.else_when(condition, |b| b.set(fault, t.variant(cause)));
        }
        chain.otherwise(|b| b.set(fault, t.variant(Cause::None)));
    });

    m.assign(starts, control.start & !busy.q);
    m.comb(&[busy, draining, stuck, done, cause, unit, core], |b| {
        b.when(control.acknowledge, |b| b.set(done.d, 0));
        b.when(starts, |b| {
            b.set(busy.d, 1);
            b.set(done.d, 0);
            b.set(cause.d, t.variant(Cause::None));
            b.set(unit.d, t.variant(Unit::Fetch));
            b.set(core.d, 0);
        })
        .else_when(draining.q, |b| {
            b.when(idle, |b| {
                b.set(busy.d, 0);
                b.set(draining.d, 0);
                b.set(stuck.d, 0);
                b.set(done.d, 1);
            })
            .else_when(expires & !stuck.q, |b| {
                b.when(cause.q.eq(t.variant(Cause::None)), |b| b.set(cause.d, t.variant(Cause::Watchdog)));
                b.set(stuck.d, 1);
                b.set(done.d, 1);
            });
        })
        .else_when(busy.q & (ended | fault.ne(t.variant(Cause::None))), |b| {
            b.set(draining.d, 1);
            b.set(cause.d, fault);
            b.set(unit.d, oldest[0]);
            b.set(core.d, oldest[1]);
        });
        if let Some((error, _)) = parity {
            b.comment("A wrong word may cause another fault before its own is known, so this cause has the last word.");
            b.when(busy.q & error, |b| b.set(cause.d, t.variant(Cause::Parity)));
        }
    });
    m.assign(awake, released);
    m.assign(halt, draining.q);
    m.assign_fields(
        status,
        Fields::<Status> { busy: busy.q, done: done.q, cause: cause.q, unit: unit.q, core: core.q },
    );
    m
}
