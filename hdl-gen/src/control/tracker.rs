//! In-order retirement.

use pecring_spec::isa::WINDOW;
use pecring_spec::registers::Unit;
use pecring_sv::*;

use super::{TURN_BITS, units};
use crate::Types;
use crate::cells::{low, ram_queue};

pub fn tracker(t: &Types) -> Module {
    let mut m = Module::new(
        "tracker",
        "Counts the instructions that are dispatched, and those that have retired: finished, along with all \
         before them. Each unit finishes in order, so it only needs to know which unit has the oldest.",
    );
    let (bits, cores) = (index_bits(units(t)), t.cores);
    let units = m.local("Units", units(t));
    let dispatch = m.input("dispatch", 1);
    let unit = m.input("unit", bits);
    let room = m.output("window_room", 1);
    let done = m.input("done", units);
    let [dispatched, retired] = ["dispatched", "retired"].map(|name| m.output(name, TURN_BITS));
    let retires = m.output("retires", 1);
    m.port_group("Who has the oldest instruction");
    let oldest = m.output("oldest", t.choice::<Unit>());
    let oldest_core = m.output("oldest_core", 4);

    let order = ram_queue(&mut m, "order", WINDOW, dispatch, unit);
    let [finished, leaving] = ["finished", "leaving"].map(|name| m.signal(name, units));
    m.generate("gen_unit", "i", units, |m, i| {
        m.comment("Instructions of this unit that have finished and not retired.");
        let count = m.reg("count", bits_for(WINDOW), 0);
        let leaves = leaving.bit(i);
        m.assign(finished.bit(i), count.q.any() | done.bit(i));
        m.assign(leaves, order.out.valid & order.out.data.eq(i) & finished.bit(i));
        m.comb(&[count], |b| {
            b.when(done.bit(i) & !leaves, |b| b.set(count.d, count.q + 1))
                .else_when(leaves & !done.bit(i), |b| b.set(count.d, count.q - 1));
        });
    });
    m.assign(retires, leaving.any());
    m.assign(order.out.ready, retires);
    for (name, output, step) in [("dispatched", dispatched, dispatch), ("retired", retired, retires)] {
        let count = m.reg(name, TURN_BITS, 0);
        m.assign(count.d, count.q + step.resize(TURN_BITS));
        m.assign(output, count.q);
    }
    m.assert("only_dispatched_instructions_finish", finished.any().implies(dispatched.ne(retired)));
    m.comment("One more sits in the queue's output register.");
    m.assign(room, order.spare.gt(1));

    let owner = order.out.data;
    m.comb(&[], |b| {
        b.set(oldest, t.variant(Unit::Fetch));
        b.set(oldest_core, 0);
        b.when(order.out.valid, |b| {
            b.when(owner.lt(cores), |b| {
                b.set(oldest, t.variant(Unit::Engine));
                b.set(oldest_core, low(owner, 4));
            })
            .else_when(owner.lt(2 * cores), |b| {
                b.set(oldest, t.variant(Unit::Mover));
                b.set(oldest_core, low(owner - cores, 4));
            })
            .else_when(owner.eq(2 * cores), |b| b.set(oldest, t.variant(Unit::WeightLoader)))
            .else_when(owner.eq(2 * cores + 1), |b| b.set(oldest, t.variant(Unit::DataLoader)))
            .otherwise(|b| b.set(oldest, t.variant(Unit::Controller)));
        });
    });
    m
}
