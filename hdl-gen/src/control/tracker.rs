//! In-order retirement.

use pecring_spec::registers::Unit;
use pecring_sv::*;

use super::{Oldest, Tracking, owner_bits, turn_bits, units};
use crate::Types;
use crate::cells::{RamWrite, low, registers};

pub fn tracker(t: &Types) -> Module {
    let mut m = Module::new(
        "tracker",
        "Counts the instructions that are dispatched, and those that have retired: finished, along with all \
         before them. Each unit finishes in order, so it only needs to know which unit has the oldest.",
    );
    let tracking = Tracking::input(&mut m, t);
    let done = m.input("done", units(t));
    let count = m.output("retired", turn_bits(t));
    let oldest = Oldest::output(&mut m, t);
    let window = m.local("Window", t.window());

    let [dispatched, retired] = ["dispatched", "retired"].map(|name| m.reg(name, turn_bits(t), 0));
    m.assign(dispatched.d, dispatched.q + tracking.dispatch.resize(turn_bits(t)));
    m.assign(retired.d, retired.q + oldest.retires.resize(turn_bits(t)));
    m.assign(tracking.dispatched, dispatched.q);
    m.assign(count, retired.q);
    m.comment("The two counts name the same entry when the window is empty, and when it is full.");
    let [tail, head] = [dispatched, retired].map(|count| count.q.bits(0, window.clog2()));
    let waiting = m.wire("waiting", dispatched.q.ne(retired.q));
    m.assign(tracking.window_room, tail.ne(head) | !waiting);
    m.comment("An owner goes to every entry's flops, so it is registered first.");
    let entering = m.flop("entering", tracking.dispatch, 0);
    let latest = stage!(m, "latest", tracking.dispatch; place = tail, owner = tracking.owner);
    let stored = m.signal("stored_owner", owner_bits(t));
    registers(
        &mut m,
        "owners",
        t.window(),
        RamWrite::whole(entering, latest.place, latest.owner),
        head,
        stored,
    );
    let owner = m.wire("owner", (entering & latest.place.eq(head)).mux(latest.owner, stored));

    let [finished, leaving] = ["finished", "leaving"].map(|name| m.signal(name, units(t)));
    m.generate("gen_unit", "i", units(t), |m, i| {
        m.comment("Instructions of this unit that have finished and not retired.");
        let count = m.reg("count", window.bits_for(), 0);
        m.assign(finished.bit(i), count.q.any() | done.bit(i));
        m.assign(leaving.bit(i), waiting & owner.eq(i) & finished.bit(i));
        m.comb(&[count], |b| {
            b.when(done.bit(i).ne(leaving.bit(i)), |b| {
                b.set(count.d, done.bit(i).mux(count.q + 1, count.q - 1))
            });
        });
    });
    m.assign(oldest.retires, leaving.any() | (waiting & owner.eq(units(t))));
    m.assert("only_dispatched_instructions_finish", finished.any().implies(waiting));
    name_owner(&mut m, t, waiting, owner, oldest);
    m
}

/// Tells the host's name for the unit that has the oldest instruction.
fn name_owner(m: &mut Module, t: &Types, waiting: Expr, owner: Expr, oldest: Oldest) {
    let (cores, Oldest { oldest: unit, oldest_core: core, .. }) = (t.n.cores, oldest);
    m.comb(&[], |b| {
        b.set(unit, t.variant(Unit::Fetch));
        b.set(core, 0);
        b.when(waiting, |b| {
            b.when(owner.lt(cores), |b| {
                b.set(unit, t.variant(Unit::Engine));
                b.set(core, low(owner, core.width()));
            })
            .else_when(owner.lt(2 * cores), |b| {
                b.set(unit, t.variant(Unit::Mover));
                b.set(core, low(owner - cores, core.width()));
            })
            .else_when(owner.eq(2 * cores + 1), |b| b.set(unit, t.variant(Unit::DataLoader)))
            .else_when(owner.eq(2 * cores + 2), |b| b.set(unit, t.variant(Unit::Controller)))
            .otherwise(|b| b.set(unit, t.variant(Unit::WeightLoader)));
        });
    });
}
