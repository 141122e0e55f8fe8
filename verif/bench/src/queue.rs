//! The queue keeps order, counts its spare entries and passes an entry a cycle.

use std::collections::VecDeque;

use hdl_gen::Types;
use pecring_verilator::Sim;
use proptest::prelude::Strategy;
use rand::Rng;

use crate::{Bits, Failure, Pace, Sink, ensure, ensure_eq, step};

/// How many entries pass.
pub fn cases() -> impl Strategy<Value = usize> {
    1..300usize
}

pub fn run(dut: &mut Sim, t: &Types, &count: &usize, pace: Pace) -> Result<(), Failure> {
    let (mut sink, mut rng) = (Sink::new(dut, "pop", pace), pace.rng("push"));
    let (mut held, mut pushed) = (VecDeque::new(), 0);
    while pushed < count || !held.is_empty() {
        let (spare, shown) = (dut.get("spare"), dut.get("pop_valid"));
        ensure_eq!(spare + held.len() as u64, u64::from(t.task_depth()), "spare and held entries");
        let data = Bits::random(&mut rng, dut.width("data"));
        let push = pushed < count && spare > 0 && !rng.random_bool(pace.source_stall);
        dut.set("push", push.into());
        dut.set_bytes("data", &data.0);
        ensure!(shown == 1 || held.is_empty(), "an entry is late in cycle {}", dut.cycle());
        held.extend(push.then_some(data));
        pushed += usize::from(push);
        step(dut, &mut [&mut sink])?;
        if let Some(popped) = sink.received.pop() {
            ensure_eq!(Some(popped.data), held.pop_front(), "the oldest entry");
        }
    }
    Ok(())
}
