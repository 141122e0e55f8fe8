//! The performance counters.

use pecring_spec::record::Choice;
use pecring_spec::registers::{Counter, snake_case};
use pecring_spec::trace::Activity;
use pecring_sv::*;

use crate::Types;

pub(super) fn register_bits(t: &Types) -> Dim {
    t.size("RegBits", 32, "A register, and so a performance counter.")
}

structure! {
    /// The counts of the whole accelerator.
    pub JobCounts = job_counts(t) {
        cycles: register_bits(t);
        retired: register_bits(t);
        read_bytes: register_bits(t);
        write_bytes: register_bits(t);
        ring_bytes: register_bits(t);
        shared_reads: register_bits(t);
        shared_writes: register_bits(t);
    }
}

structure! {
    /// The cycles that one core has spent on each activity.
    pub CoreCounts = core_counts(t) {
        busy: register_bits(t);
        wait_input: register_bits(t);
        wait_weights: register_bits(t);
        wait_scan: register_bits(t);
        wait_output: register_bits(t);
    }
}

bundle! {
    /// Every count of the latest job.
    pub Counts(t: &Types) {
        job_counts: job_counts(t) => JobCounts;
        core_counts: t.n.cores * core_counts(t).dim();
    }
}

bundle! {
    /// What the accelerator adds to the counts in this cycle.
    pub Tally(t: &Types) {
        add_retired: 1;
        add_ring_bytes: t.n.ring_byte_bits;
        add_shared_reads: (2 * t.n.shared_ports).bits_for();
        add_shared_writes: t.n.shared_ports.bits_for();
        activities: t.n.cores * t.n.activity_bits;
    }
}

impl CoreCounts {
    /// Idle cycles are not counted.
    fn of(self, activity: Activity) -> Option<Expr> {
        match activity {
            Activity::Idle => None,
            Activity::Busy => Some(self.busy),
            Activity::WaitInput => Some(self.wait_input),
            Activity::WaitWeights => Some(self.wait_weights),
            Activity::WaitScan => Some(self.wait_scan),
            Activity::WaitOutput => Some(self.wait_output),
        }
    }
}

impl Counts {
    /// Unpacks the cores' counts, and gives the way from a counter to its value.
    pub(super) fn unpack(self, m: &mut Module, t: &Types) -> impl Fn(Counter) -> Expr + use<> {
        let unpack = |core| m.unpack(&format!("core{core}_counts"), core_counts(t), self.core_counts, core);
        let (job, cores): (_, Vec<_>) = (self.job_counts, (0..t.cores).map(unpack).collect());
        move |counter| match counter {
            Counter::Cycles => job.cycles,
            Counter::Retired => job.retired,
            Counter::ReadBytes => job.read_bytes,
            Counter::WriteBytes => job.write_bytes,
            Counter::RingBytes => job.ring_bytes,
            Counter::SharedReads => job.shared_reads,
            Counter::SharedWrites => job.shared_writes,
            Counter::Core(core, activity) => {
                cores[core as usize].of(activity).expect("idle cycles have no register")
            }
        }
    }
}

fn counter(t: &Types, step_bits: u32) -> Module {
    let mut m = Module::new("counter", "Adds step_i to a total, a cycle later.");
    let step_bits = m.parameter("StepBits", step_bits);
    let clear = m.input("clear", 1);
    let step = m.input("step", step_bits);
    let output = m.output("total", register_bits(t));
    let step = m.flop("step", step, 0);
    let total = m.reg_no_reset("total", register_bits(t));
    m.comb(&[total], |b| {
        b.when(clear | step.any(), |b| b.set(total.d, clear.mux(0, total.q + step.resize(register_bits(t)))));
    });
    m.assign(output, total.q);
    m
}

pub fn counters(t: &Types) -> Module {
    let mut m = Module::new("counters", "The counts of the latest job.");
    let clear = m.input("clear", 1);
    m.port_group("What this cycle adds");
    let cycles = m.input("add_cycles", 1);
    let [read_bytes, write_bytes] =
        ["add_read_bytes", "add_write_bytes"].map(|name| m.input(name, t.n.bus_bytes.bits_for()));
    let tally = Tally::input(&mut m, t);
    m.port_group("The totals");
    let Counts { job_counts: job, core_counts: cores } = Counts::output(&mut m, t);

    m.comment("The totals have no reset of their own, so an FPGA's flops can clear them without logic.");
    let fresh = m.flop("fresh", zeros(1), 1);
    let clear = m.wire("clear", clear | fresh);
    let add = |m: &mut Module, name: &str, step: Expr, total: Expr| {
        m.instance(&counter(t, step.width()), &format!("u_{name}"))
            .ports(&[("clear", clear), ("step", step), ("total", total)])
            .done();
    };
    add(&mut m, "cycles", cycles, job.cycles);
    add(&mut m, "retired", tally.add_retired, job.retired);
    add(&mut m, "read_bytes", read_bytes, job.read_bytes);
    add(&mut m, "write_bytes", write_bytes, job.write_bytes);
    add(&mut m, "ring_bytes", tally.add_ring_bytes, job.ring_bytes);
    add(&mut m, "shared_reads", tally.add_shared_reads, job.shared_reads);
    add(&mut m, "shared_writes", tally.add_shared_writes, job.shared_writes);
    m.generate("gen_core", "i", t.n.cores, |m, i| {
        let activities = t.choice::<Activity>();
        let now = m.wire("activity", tally.activities.part(i, t.n.activity_bits).cast(activities));
        let counts = m.signal("counts", core_counts(t));
        m.assign(cores.part(i, counts.dim()), counts);
        for &activity in Activity::ALL {
            if let Some(total) = counts.of(activity) {
                add(m, &snake_case(&format!("{activity:?}")), now.eq(t.variant(activity)), total);
            }
        }
    });
    m
}
