//! One PEC's link of the chain that finds a task's sync period.

use pecring_sv::*;

use super::records::period_bits;
use crate::Types;
use crate::cells::flop_queue;

bundle! {
    /// A period on its way from one link to the next.
    pub(super) Hop(t: &Types, way: &str) [way] {
        valid: 1;
        period: period_bits(t);
    }
}

/// The ports that join a link to its neighbours.
#[derive(Clone, Copy)]
pub(super) struct Neighbours {
    pub up_in: Hop,
    pub up_out: Hop,
    pub down_in: Hop,
    pub down_out: Hop,
}

impl Neighbours {
    pub fn declare(m: &mut Module, t: &Types) -> Self {
        m.port_group("Towards the head: the largest period so far");
        let (up_in, up_out) = (Hop::input(m, t, "up_"), Hop::output(m, t, "up_"));
        m.port_group("Back towards the tail: the sync period");
        let (down_in, down_out) = (Hop::input(m, t, "down_"), Hop::output(m, t, "down_"));
        Self { up_in, up_out, down_in, down_out }
    }

    pub fn hops(self) -> [Hop; 4] {
        [self.up_in, self.up_out, self.down_in, self.down_out]
    }
}

/// The hops of a whole chain, as arrays.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    up: Hop,
    down: Hop,
    skipped: Expr,
}

impl Chain {
    /// `close` says that a task is complete, and `is_lanewise` that it is not a convolution's.
    pub fn declare(m: &mut Module, t: &Types, close: Expr, is_lanewise: Expr) -> Self {
        let tail = t.n.pecs;
        m.comment("Element i lies on the head's side of PEC i. A period of 1 enters at the tail.");
        let [up, down] = ["up", "down"].map(|way| Hop {
            valid: m.signal(&format!("{way}_valid"), Type::from(1).array(tail + 1)),
            period: m.signal(&format!("{way}_period"), period_bits(t).array(tail + 1)),
        });
        m.assign(up.valid.at(tail), 1);
        m.assign(up.period.at(tail), 1);
        m.assign(down.valid.at(0), up.valid.at(0));
        m.assign(down.period.at(0), up.period.at(0));
        m.unused("tail", (down.valid.at(tail), down.period.at(tail)));
        m.comment("All PECs have the same period for a lanewise task, so it skips the chain unless others are in it.");
        let inside = m.reg("tasks_in_chain", bits_for(t.task_depth()), 0);
        let skipped = m.wire("skips_chain", is_lanewise & !inside.q.any());
        let [enters, leaves] =
            [close & !skipped, down.valid.at(tail - 1)].map(|flag| flag.resize(inside.q.dim()));
        m.assign(inside.d, inside.q + enters - leaves);
        m.cover("lanewise_task_follows_others_through_the_chain", close & is_lanewise & !skipped);
        Self { up, down, skipped }
    }

    /// The connections of PEC `i`.
    pub fn ports(self, i: Dim) -> Vec<(&'static str, Expr)> {
        let Self { up, down, skipped } = self;
        vec![
            ("skips_chain", skipped),
            ("up_valid_i", up.valid.at(i + 1)),
            ("up_period_i", up.period.at(i + 1)),
            ("up_valid_o", up.valid.at(i)),
            ("up_period_o", up.period.at(i)),
            ("down_valid_i", down.valid.at(i)),
            ("down_period_i", down.period.at(i)),
            ("down_valid_o", down.valid.at(i + 1)),
            ("down_period_o", down.period.at(i + 1)),
        ]
    }
}

/// A link's own period waits a cycle for each link up to the tail, and the next may come meanwhile.
pub fn waiting_depth(t: &Types) -> u32 {
    t.pecs_per_chain + 1
}

pub fn period_link(t: &Types) -> Module {
    let mut m = Module::new(
        "period_link",
        "Passes the larger of its PEC's period and the one from the tail's side towards the head, and the \
         sync period back. Each hop takes a cycle and nothing stalls. All links get their own periods \
         together, so each queues its own until the chain reaches it.",
    );
    let own = Hop::input(&mut m, t, "own_");
    let Neighbours { up_in, up_out, down_in, down_out } = Neighbours::declare(&mut m, t);

    let waiting = flop_queue(&mut m, "waiting", waiting_depth(t), own.valid, own.period);
    let (passes, period) = (waiting.out.fire(), waiting.out.data);
    m.assign(waiting.out.ready, up_in.valid);
    m.unused("spare", waiting.spare);
    let larger = Hop { valid: passes, period: period.gt(up_in.period).mux(period, up_in.period) };
    for (way, from, to) in [("up", larger, up_out), ("down", down_in, down_out)] {
        let hop = m.stage(way, ones(1), from.valid, from.period);
        m.assign(to.valid, hop.valid);
        m.assign(to.period, hop.data);
    }
    m.cover("longer_sync_period_comes_back", down_in.valid & down_in.period.gt(1));
    m.cover("own_period_wins", passes & period.gt(up_in.period));
    m.cover("passed_period_wins", passes & period.lt(up_in.period));
    m
}
