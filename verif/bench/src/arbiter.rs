//! The arbiter grants one requester, keeps the grant until it is served, and takes them in turn.

use hdl_gen::Types;
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::Rng;

use crate::{Failure, Pace, ensure, ensure_eq};

/// For each cycle, who begins to ask and who gives up.
type Case = Vec<(u32, Option<u32>)>;

pub fn cases() -> impl Strategy<Value = Case> {
    prop::collection::vec((any::<u32>(), prop::option::weighted(0.1, any::<u32>())), 1..200)
}

pub fn run(dut: &mut Sim, _: &Types, case: &Case, pace: Pace) -> Result<(), Failure> {
    let (count, mut rng) = (dut.width("request"), pace.rng("served"));
    let (mut requests, mut first) = (0, 0);
    for &(asking, leaving) in case {
        requests |= if rng.random_bool(pace.source_stall) { 0 } else { asking & rng.random::<u32>() };
        requests &= !leaving.unwrap_or(0) & ((1 << count) - 1);
        let served = !rng.random_bool(pace.sink_stall);
        dut.set("request", requests.into());
        dut.set("served", served.into());
        match (first..first + count).map(|index| index % count).find(|index| requests >> index & 1 == 1) {
            Some(winner) => {
                ensure_eq!(dut.get("grant"), 1 << winner, "the grant for requests {requests:#b}");
                ensure_eq!(dut.get("index"), u64::from(winner), "the index");
                requests &= !(u32::from(served) << winner);
                first = winner + u32::from(served);
            }
            None => ensure!(!dut.is_high("grant"), "a grant without a request"),
        }
        dut.tick()?;
    }
    Ok(())
}
