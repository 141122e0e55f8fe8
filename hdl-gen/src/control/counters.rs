//! The performance counters.

use pecring_spec::record::Choice;
use pecring_spec::registers::{Counter, Name, table};
use pecring_spec::trace::Activity;
use pecring_sv::*;

use crate::Types;

/// The counters outside the cores: each one's name and the width of what it adds in a cycle.
pub fn counted(t: &Types) -> Vec<(String, u32)> {
    let widths = table(t).into_iter().filter_map(|register| {
        let most = match register.name {
            Name::Count(Counter::Cycles | Counter::Retired) => 1,
            Name::Count(Counter::ReadBytes | Counter::WriteBytes) => t.bus_bytes,
            Name::Count(Counter::RingBytes) => t.cores * t.word_bytes(),
            Name::Count(Counter::SharedReads | Counter::SharedWrites) => t.cores + 1,
            _ => return None,
        };
        Some((format!("add_{}", register.label), bits_for(most)))
    });
    widths.collect()
}

/// How many counters there are.
pub(super) fn count(t: &Types) -> u32 {
    table(t).iter().filter(|register| matches!(register.name, Name::Count(_))).count() as u32
}

fn counter(step_bits: u32) -> Module {
    let mut m = Module::new("counter", "Adds step_i to a total, a cycle later.");
    let step_bits = m.parameter("StepBits", step_bits);
    let clear = m.input("clear", 1);
    let step = m.input("step", step_bits);
    let output = m.output("total", 32);
    let step = m.flop("step", step, 0);
    let total = m.reg_no_reset("total", 32);
    m.assign(total.d, clear.mux(0, total.q + step.resize(32)));
    m.assign(output, total.q);
    m
}

pub fn counters(t: &Types) -> Module {
    let mut m = Module::new("counters", "The counts of the latest job, in the order of their registers.");
    let (activity_bits, states) = (t.choice::<Activity>().width(), Activity::ALL.len() as u32 - 1);
    let clear = m.input("clear", 1);
    let steps: Vec<_> = counted(t).into_iter().map(|(name, bits)| (m.input(&name, bits), name)).collect();
    let activities = m.input("activities", t.cores * activity_bits);
    let counts = m.output("counts", 32 * count(t));
    m.comment("The totals have no reset of their own, so an FPGA's flops can clear them without logic.");
    let fresh = m.flop("fresh", zeros(1), 1);
    let clear = m.wire("clear", clear | fresh);
    let add = |m: &mut Module, name: &str, step: Expr, place: Dim| {
        m.instance(&counter(step.width()), name)
            .ports(&[("clear", clear), ("step", step), ("total", counts.part(place, 32))])
            .done();
    };
    for (place, (step, name)) in steps.iter().enumerate() {
        add(&mut m, &name.replace("add_", "u_"), *step, place.into());
    }
    m.generate("gen_core", "i", t.cores, |m, i| {
        m.comment("Every activity but idle.");
        m.generate("gen_activity", "j", states, |m, j| {
            add(m, "u_time", activities.part(i, activity_bits).eq(j + 1), i * states + j + steps.len());
        });
    });
    m
}
