//! The top: the accelerator behind its registers.

use pecring_spec::registers::{Control, Status, WATCHDOG_BITS};
use pecring_spec::trace::{Activity, CoreTrace, WriteTrace};
use pecring_sv::*;

use crate::accelerator::{Report, accelerator, trace_ports};
use crate::bus::{AxiReads, AxiWrites, Buffers};
use crate::control::{counted, counters, job, lite_port, registers};
use crate::{Of, Types};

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
    let (reads, writes) = (AxiReads::ports(&mut m, t), AxiWrites::ports(&mut m, t));
    let trace = trace_ports(&mut m, t);

    m.section("The host's side");
    let status = m.signal("status", t.of::<Status>());
    let settings = (m.signal("control", t.of::<Control>()), status, m.signal("watchdog", WATCHDOG_BITS));
    let buffers = Buffers::signals(&mut m);
    let counters = counters(t);
    let counts = m.signal("counts", counters.ports().last().expect("the counts are the last port").width);
    m.instance(&registers(t), "u_registers").alike((lite, settings, buffers, interrupt, counts)).done();
    let [starts, awake, halt, progress] =
        ["starts", "awake", "halt", "progress"].map(|name| m.signal(name, 1));
    let report = Report::signals(&mut m, t);
    let misaligned = buffers.bases.bits(0, t.bus_bytes.ilog2()).any();
    let strayed = m.signal("strayed", 1);
    m.comment("Code and weights are fetched in whole words, so the program must be aligned to the bus.");
    m.instance(&job(t), "u_job")
        .alike(settings)
        .alike((starts, awake, halt, progress))
        .bundle("", Report { outside: report.outside | misaligned | strayed, ..report })
        .done();

    m.section("The accelerator");
    let steps: Vec<_> = counted(t).into_iter().map(|(name, bits)| m.signal(&name, bits)).collect();
    let [cycles, retired, read_bytes, write_bytes, ref on_chip @ ..] = steps[..] else {
        unreachable!("there are more counters")
    };
    m.instance(&accelerator(t), "u_accelerator")
        .port("rst_ni", awake)
        .alike((buffers, halt, report, on_chip, reads, writes, trace))
        .done();

    m.section("Writes past the end of an on-chip memory");
    let record = t.of::<CoreTrace>();
    let is_past = |write: Of<WriteTrace>, bytes: u32| write.word.ge(bytes / t.word_bytes());
    let is_stray = |write: Of<WriteTrace>| {
        let [local, shared] = [t.local_bytes(), t.shared_bytes()].map(|bytes| is_past(write, bytes));
        write.valid & if t.has_shared() { write.shared.mux(shared, local) } else { local }
    };
    let strays = m.signal("strays", t.cores);
    m.generate("gen_stray", "i", t.cores, |m, i| {
        let core = m.wire("core", trace.core.part(i, record.width()).cast(record));
        m.assign(strays.bit(i), is_stray(core.write));
        m.unused_rest("fields", core);
    });
    let own = trace.hub.write;
    let own = t.has_shared().then(|| own.valid & is_past(own, t.shared_bytes()));
    let stray = m.flop("stray", any_of([strays.any()].into_iter().chain(own)), 0);
    m.assign(strayed, stray);

    m.section("Counters");
    let bits = t.choice::<Activity>().width();
    let activities = m.signal("activities", t.cores * bits);
    let working = m.signal("working", t.cores);
    m.generate("gen_core", "i", t.cores, |m, i| {
        let core = trace.core.part(i, record.width()).cast(record);
        m.assign(activities.part(i, bits), core.activity);
        let is_busy = core.activity.eq(t.variant(Activity::Busy));
        m.assign(working.bit(i), is_busy | core.sent | core.write.valid);
    });
    m.assign(cycles, status.busy);
    m.assign(retired, trace.hub.retired);
    m.assign(read_bytes, reads.r.fire().mux(lit(read_bytes.width(), t.bus_bytes), 0));
    m.assign(write_bytes, writes.w.fire().mux(writes.w.strb.count_ones(write_bytes.width()), 0));
    let moving = working.any() | retired | reads.r.fire() | writes.w.fire() | trace.hub.sent_bytes.any();
    let moved = m.flop("moved", moving, 0);
    m.assign(progress, moved);
    m.instance(&counters, "u_counters")
        .port("clear", starts)
        .alike(&steps)
        .alike((activities, counts))
        .done();
    m
}
