//! The arbiter.

use std::collections::BTreeSet;

use hdl_gen::cells::arbiter;
use hdl_gen::{PREFIX, Types};
use pecring_sv::*;

use crate::Proof;
use crate::harness::Harness;
use crate::sby::{About, Method};

pub fn fairness(t: &Types) -> Proof {
    let arbiters = hdl_gen::design(t, PREFIX).instances_of("arbiter");
    let counts: BTreeSet<_> = arbiters.iter().map(|arbiter| arbiter.parameters["Count"]).collect();
    let mut h = Harness::new();
    for &count in &counts {
        let name = format!("of{count}");
        h.section(&format!("{count} requesters"));
        let unit = h.place(&arbiter(count), &name, &[]);
        let [request, served, grant, index] =
            ["request", "served", "grant", "index"].map(|port| unit.get(port));
        let watched = h.constant(&format!("{name}_watched"), index.width());
        let waits = h.wire(&format!("{name}_waits"), (request & !grant & (lit(count, 1) << watched)).any());
        let passed = h.since(&format!("{name}_passed"), bits_for(count), !waits, served);
        let kept = h.flop(&format!("{name}_kept"), served.mux(0, grant), 0);

        let winner = request & (lit(count, 1) << index);
        h.assert(&format!("{name}_grants_one"), grant.eq(winner) & grant.any().eq(request.any()));
        h.assert(&format!("{name}_is_fair"), passed.lt(count));
        h.assert(&format!("{name}_holds_its_grant"), (kept & request).any().implies(grant.eq(kept)));
        h.cover(&format!("{name}_serves_all_others_first"), passed.eq(count - 1));
    }
    h.fault("fixed_priority", &format!("u_of{}.ahead_q", counts.last().expect("the design has arbiters")), 0);
    h.finish(
        t,
        About {
            name: "arbiters_are_fair",
            claim: "An arbiter grants exactly one requester, and serves each other one at most once while one waits.",
            limits: "Each size in the design. Nothing is assumed.",
            method: Method::Reachability,
            quick: true,
        },
    )
}
