//! One PEC's link of the chain that finds a task's sync period.

use pecring_sv::*;

use super::records::period_bits;
use crate::Types;
use crate::cells::queue;

/// The ports that join a link to its neighbours, as pairs of valid and period.
pub(super) struct Neighbours {
    pub up_in: (Expr, Expr),
    pub up_out: (Expr, Expr),
    pub down_in: (Expr, Expr),
    pub down_out: (Expr, Expr),
}

impl Neighbours {
    pub fn declare(m: &mut Module, t: &Types) -> Self {
        let pairs = |m: &mut Module, way: &str| {
            let (valid, period) = (format!("{way}_valid"), format!("{way}_period"));
            let input = (m.input(&valid, 1), m.input(&period, period_bits(t)));
            (input, (m.output(&valid, 1), m.output(&period, period_bits(t))))
        };
        m.port_group("Towards the head: the largest period so far");
        let (up_in, up_out) = pairs(m, "up");
        m.port_group("Back towards the tail: the sync period");
        let (down_in, down_out) = pairs(m, "down");
        Self { up_in, up_out, down_in, down_out }
    }

    pub fn signals(&self) -> Vec<Expr> {
        [self.up_in, self.up_out, self.down_in, self.down_out]
            .into_iter()
            .flat_map(<[Expr; 2]>::from)
            .collect()
    }
}

pub fn period_link(t: &Types) -> Module {
    let mut m = Module::new(
        "period_link",
        "Passes the larger of its PEC's period and the one from the tail's side towards the head, and the \
         sync period back. Each hop takes a cycle and nothing stalls. All links get their own periods \
         together, so each queues its own until the chain reaches it.",
    );
    let own_valid = m.input("own_valid", 1);
    let own_period = m.input("own_period", period_bits(t));
    let Neighbours { up_in, up_out, down_in, down_out } = Neighbours::declare(&mut m, t);

    let own = queue(&mut m, "waiting", own_valid, own_period);
    m.assign(own.out.ready, up_in.0);
    m.unused("spare", own.spare);
    let larger = own.out.data.gt(up_in.1).mux(own.out.data, up_in.1);
    for (name, (valid, period), output) in
        [("up", (own.out.fire(), larger), up_out), ("down", down_in, down_out)]
    {
        let hop = (m.flop(&format!("{name}_valid"), valid, 0), m.delay(&format!("{name}_period"), period));
        m.assign(output.0, hop.0);
        m.assign(output.1, hop.1);
    }
    m.cover("longer_sync_period_comes_back", down_in.0 & down_in.1.gt(1));
    m.cover("own_period_wins", own.out.fire() & own.out.data.gt(up_in.1));
    m.cover("passed_period_wins", own.out.fire() & own.out.data.lt(up_in.1));
    m
}
