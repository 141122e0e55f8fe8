//! The top: the accelerator behind its registers.

use pecring_spec::registers::{Control, Status, WATCHDOG_BITS};
use pecring_spec::trace::{Activity, CoreTrace};
use pecring_sv::*;

use crate::Types;
use crate::accelerator::{accelerator, report_ports, trace_ports};
use crate::bus::{Axi, Buffers};
use crate::control::{counted, counters, job, lite_port, registers};

pub fn top(t: &Types) -> Module {
    let doc = format!(
        "A sparse int8 neural accelerator with {} multipliers: {} cores x {} PECs x {} multipliers x {} lanes. \
         The host gives the addresses of a program and its buffers, starts the job and waits for irq_o.",
        t.multipliers(),
        t.cores,
        t.pecs_per_chain,
        t.multipliers_per_pec,
        t.lanes
    );
    let mut m = Module::new("top", &doc);
    let interrupt = m.output("irq", 1);
    let lite = lite_port(&mut m);
    let (reads, writes) = (Axi::reads(&mut m, t), Axi::writes(&mut m, t));
    let trace = trace_ports(&mut m, t);

    m.section("The host's side");
    let status = m.signal("status", t.of::<Status>());
    let settings = [m.signal("control", t.of::<Control>()), status, m.signal("watchdog", WATCHDOG_BITS)];
    let buffers = Buffers::declare(&mut m, Module::signal);
    let counters = counters(t);
    let counts = m.signal("counts", counters.ports().last().expect("the counts are the last port").width);
    m.instance(&registers(t), "u_registers")
        .alike(&[&lite[..], &settings, &buffers.signals(), &[interrupt, counts]].concat())
        .done();
    let [starts, awake, halt, progress] =
        ["starts", "awake", "halt", "progress"].map(|name| m.signal(name, 1));
    let report: Vec<_> = report_ports(t).into_iter().map(|(name, ty)| m.signal(name, ty)).collect();
    let misaligned = buffers.bases.bits(0, t.bus_bytes.ilog2()).any();
    let strayed = m.signal("strayed", 1);
    let is_outside = |signal: &&Expr| signal.to_string() == "outside";
    m.comment("Code and weights are fetched in whole words, so the program must be aligned to the bus.");
    m.instance(&job(t), "u_job")
        .alike(&settings)
        .alike(&[starts, awake, halt, progress])
        .alike(&report.iter().filter(|signal| !is_outside(signal)).copied().collect::<Vec<_>>())
        .port("outside", *report.iter().find(is_outside).expect("it is reported") | misaligned | strayed)
        .done();

    m.section("The accelerator");
    let steps: Vec<_> = counted(t).into_iter().map(|(name, bits)| m.signal(&name, bits)).collect();
    let [cycles, retired, read_bytes, write_bytes, ref on_chip @ ..] = steps[..] else {
        unreachable!("there are more counters")
    };
    m.instance(&accelerator(t), "u_accelerator")
        .port("rst_ni", awake)
        .alike(
            &[&buffers.signals()[..], &[halt], &report, on_chip, &reads.signals(), &writes.signals(), &trace]
                .concat(),
        )
        .done();

    m.section("Writes past the end of an on-chip memory");
    let record = t.of::<CoreTrace>();
    let is_past = |write: Expr, bytes: u32| write.field("word").ge(bytes / t.word_bytes());
    let is_stray = |write: Expr| {
        let [local, shared] = [t.local_bytes(), t.shared_bytes()].map(|bytes| is_past(write, bytes));
        write.field("valid") & if t.has_shared() { write.field("shared").mux(shared, local) } else { local }
    };
    let strays = m.signal("strays", t.cores);
    m.generate("gen_stray", "i", t.cores, |m, i| {
        let core = m.wire("core", trace[0].part(i, record.width()).cast(record));
        m.assign(strays.bit(i), is_stray(core.field("write")));
        m.unused_rest("fields", &[core]);
    });
    let own = trace[2].field("write");
    let own = t.has_shared().then(|| own.field("valid") & is_past(own, t.shared_bytes()));
    let stray = m.flop("stray", any_of([strays.any()].into_iter().chain(own)), 0);
    m.assign(strayed, stray);

    m.section("Counters");
    let bits = t.choice::<Activity>().width();
    let activities = m.signal("activities", t.cores * bits);
    let working = m.signal("working", t.cores);
    m.generate("gen_core", "i", t.cores, |m, i| {
        let core = trace[0].part(i, record.width()).cast(record);
        m.assign(activities.part(i, bits), core.field("activity"));
        let is_busy = core.field("activity").eq(t.variant(Activity::Busy));
        m.assign(working.bit(i), is_busy | core.field("sent") | core.field("write").field("valid"));
    });
    m.assign(cycles, status.field("busy"));
    m.assign(retired, trace[2].field("retired"));
    m.assign(read_bytes, reads.fire("r").mux(lit(read_bytes.width(), t.bus_bytes), 0));
    m.assign(write_bytes, writes.fire("w").mux(writes.get("wstrb").count_ones(write_bytes.width()), 0));
    let moving =
        working.any() | retired | reads.fire("r") | writes.fire("w") | trace[2].field("sent_bytes").any();
    let moved = m.flop("moved", moving, 0);
    m.assign(progress, moved);
    m.instance(&counters, "u_counters")
        .port("clear", starts)
        .alike(&steps)
        .alike(&[activities, counts])
        .done();
    m
}
