//! The top: the accelerator behind its registers.

use pecring_spec::registers::{Control, Status};
use pecring_sv::*;

use crate::Types;
use crate::accelerator::{Report, accelerator, trace_ports};
use crate::bus::{AxiReads, AxiWrites, Buffers, base_high_bits};
use crate::cells::{clear_bits, gated_clock, ram_cleaner, with_ram_options};
use crate::control::{Counts, Tally, counters, job, lite_port, registers};

/// Gives the RAMs' parity error, whether they are being cleared, and at which address.
fn place_ram_cleaner(m: &mut Module, t: &Types, awake: Expr) -> [Expr; 3] {
    let signals = [("parity_error", 1.into()), ("ram_clear", 1.into()), ("ram_clear_address", clear_bits(t))];
    let signals = signals.map(|(name, width): (_, Dim)| m.signal(name, width));
    m.instance(&ram_cleaner(t), "u_ram_cleaner").alike((signals, awake)).done();
    signals
}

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
    let idle = m.output("idle", 1);
    let lite = lite_port(&mut m, t);
    let (reads, writes) = (AxiReads::ports(&mut m, t), AxiWrites::ports(&mut m, t));
    let trace = trace_ports(&mut m, t);

    m.section("Registers");
    let (control, status) = (m.signal("control", t.of::<Control>()), m.signal("status", t.of::<Status>()));
    let settings = (control, status, m.signal("watchdog", t.n.watchdog_bits));
    let buffers = Buffers::signals(&mut m, t);
    let counts = Counts::signals(&mut m, t);
    let highs = base_high_bits(t).map(|bits| m.signal("base_highs", t.n.buffers * bits));
    m.instance(&registers(t), "u_registers")
        .alike((lite, settings, buffers, highs, interrupt, counts))
        .done();

    m.section("The job");
    let [starts, awake, halt] = ["starts", "awake", "halt"].map(|name| m.signal(name, 1));
    let parity = t.ram_parity.then(|| place_ram_cleaner(&mut m, t, awake));
    let report = Report::signals(&mut m, t);
    m.comment("Code and weights are fetched in whole words, so the program must be aligned to the bus.");
    let misaligned = m.wire("misaligned", buffers.bases.bits(0, t.n.bus_bytes.clog2()).any());
    m.instance(&job(t), "u_job")
        .alike((settings, starts, awake, halt, parity.map(|[error, clear, _]| (error, clear))))
        .bundle("", Report { outside: report.outside | misaligned, ..report })
        .done();

    m.section("The accelerator");
    let tally = Tally::signals(&mut m, t);
    m.comment("In test mode every flop is reset by the pin alone.");
    let (test_mode, reset) = (m.global("test_mode", 1), m.reset());
    let job_reset = m.wire("job_rst_n", test_mode.mux(reset, awake));
    let [clock, asleep] = if t.clock_gates {
        let needed = any_of([starts, awake].into_iter().chain(parity.map(|[_, clear, _]| clear)));
        gated_clock(&mut m, "accelerator", needed)
    } else {
        [m.clock(), !awake]
    };
    m.assign(idle, asleep);
    m.cover("job_wakes_the_accelerator", asleep & starts);
    m.instance(&with_ram_options(t, accelerator(t)), "u_accelerator")
        .port("clk_i", clock)
        .port("rst_ni", job_reset)
        .alike((buffers, highs, parity, halt, report, tally, reads, writes, trace))
        .done();

    m.section("Counters");
    let bytes = t.n.bus_bytes.bits_for();
    let read_bytes = m.wire("add_read_bytes", reads.r.fire().mux(lit(bytes, t.n.bus_bytes), 0));
    let write_bytes = count_written(&mut m, t, writes.w.fire(), writes.w.strb);
    m.instance(&counters(t), "u_counters")
        .ports(&[("clear", starts), ("add_cycles", status.busy)])
        .alike((read_bytes, write_bytes, tally, counts))
        .done();
    m
}

/// Declares the bytes that are written. A wide beat's are counted in parts, and those are added a cycle later.
fn count_written(m: &mut Module, t: &Types, fires: Expr, strobes: Expr) -> Expr {
    const COUNTED_AT_ONCE: u32 = 32;
    let bits = t.n.bus_bytes.bits_for();
    if t.bus_bytes <= COUNTED_AT_ONCE {
        return m.wire("add_write_bytes", fires.mux(strobes.count_ones(bits), 0));
    }
    let (size, parts) = (m.local("CountedAtOnce", COUNTED_AT_ONCE), t.bus_bytes / COUNTED_AT_ONCE);
    let counts = m.signal("part_bytes", t.n.bus_bytes / size * bits);
    m.generate("gen_part", "i", t.n.bus_bytes / size, |m, i| {
        let own = m.wire("strobes", strobes.part(i, size));
        let count = m.flop("bytes", fires.mux(own.count_ones(bits), 0), 0);
        m.assign(counts.part(i, bits), count);
    });
    m.wire("add_write_bytes", sum_of((0..parts).map(|part| counts.part(part, bits))))
}
