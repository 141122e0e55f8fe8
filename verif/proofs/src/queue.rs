//! The queue cell: its proof, and a view of it for the proofs of the units that hold one.

use std::collections::BTreeMap;

use hdl_gen::cells::{low, ram_fifo};
use hdl_gen::{PREFIX, Types};
use pecring_sv::*;

use crate::Proof;
use crate::harness::{Harness, flat};
use crate::sby::{About, Method};

/// The word at `address` of the RAM at `path`. Its stand-in has two ports for this.
pub fn peek(h: &mut Harness, path: &str, port: u32, address: Expr, width: u32) -> Expr {
    let path = format!("{path}.gen_peek[{port}]");
    h.joins.push((format!("{path}.used"), "1".into()));
    h.force(&format!("{path}.address"), address);
    h.probe(&format!("{path}.data"), width)
}

/// A queue somewhere inside a unit. Its entries are numbered as they come, modulo twice its depth.
pub struct Queue {
    pub push: Expr,
    pub data: Expr,
    pub out: Stream,
    pub spare: Expr,
    /// The numbers of the next entry to come and to leave.
    pub pushed: Expr,
    pub popped: Expr,
    /// Its entries, the one on its output included.
    pub level: Expr,
    path: String,
    peeks: u32,
}

impl Queue {
    pub fn at(h: &mut Harness, path: &str, ty: impl Shape, depth: u32) -> Self {
        let (ty, name, bits) = (ty.into_type(), flat(path), bits_for(depth));
        let mut probe = |signal: &str, ty: Type| h.probe(&format!("{path}.{signal}"), ty);
        let [push, valid, ready] = ["push_i", "pop_valid_o", "pop_ready_i"].map(|name| probe(name, 1.into()));
        let (data, out) = (probe("data_i", ty), Stream { valid, ready, data: probe("pop_data_o", ty) });
        let (tail, spare) = (probe("tail_q", (bits - 1).into()), probe("spare_o", bits.into()));
        let [pushed, popped] = [("pushed", push), ("popped", out.fire())]
            .map(|(count, up)| h.tally(&format!("{name}_{count}"), bits, up, zeros(1)));
        let level = h.wire(&format!("{name}_level"), pushed - popped);
        let is_counted =
            tail.eq(low(pushed, bits - 1)) & level.eq(lit(bits, depth) - spare + valid.resize(bits));
        h.invariant(&format!("{name}_counts"), is_counted & spare.le(depth) & (valid | level.le(1)));
        Self { push, data, out, spare, pushed, popped, level, path: path.into(), peeks: 0 }
    }

    pub fn has(&self, number: Expr) -> Expr {
        (number - self.popped).lt(self.level)
    }

    /// Whether an entry that the queue has is `value`.
    pub fn keeps(&mut self, h: &mut Harness, number: Expr, value: Expr) -> Expr {
        let address = low(number, number.width() - 1);
        let stored = peek(h, &format!("{}.u_entries", self.path), self.peeks, address, value.width());
        self.peeks += 1;
        (self.out.valid & number.eq(self.popped)).mux(self.out.data.eq(value), stored.eq(value))
    }

    /// Follows one entry through the queue. The solver picks it, so what holds for it holds for all.
    pub fn follow(&mut self, h: &mut Harness, name: &str) -> Followed {
        let (pick, present) = (h.input(&format!("pick_{name}"), 1), h.reg(&format!("{name}_present"), 1, 0));
        let enters = h.wire(&format!("{name}_enters"), pick & self.push & !present.q);
        let value = h.capture(name, enters, self.data);
        let number = h.capture(&format!("{name}_number"), enters, self.pushed);
        let is_first = h.wire(&format!("{name}_is_first"), present.q & number.eq(self.popped));
        let leaves = is_first & self.out.fire();
        h.assign(present.d, enters | (present.q & !leaves));
        let is_kept = self.has(number) & self.keeps(h, number, value);
        h.invariant(&format!("{name}_is_kept"), present.q.implies(is_kept));
        Followed { enters, present: present.q, number, is_first, leaves, value }
    }
}

#[derive(Clone, Copy)]
pub struct Followed {
    pub enters: Expr,
    pub present: Expr,
    pub number: Expr,
    pub is_first: Expr,
    pub leaves: Expr,
    pub value: Expr,
}

pub fn order(t: &Types) -> Proof {
    let mut widest = BTreeMap::new();
    for queue in hdl_gen::design(t, PREFIX).instances_of("ram_fifo") {
        let width = widest.entry(queue.parameters["Depth"]).or_insert(0);
        *width = queue.parameters["Width"].max(*width);
    }
    let mut h = Harness::new();
    for (&depth, &width) in &widest {
        let name = format!("depth{depth}");
        h.section(&format!("{depth} entries"));
        let unit = h.place(&ram_fifo(width, depth), &name, &[]);
        let (push, out) = (unit.get("push"), unit.stream("pop"));
        h.assume(&format!("{name}_writer_waits"), push.implies(unit.get("spare").any()));
        let mut queue = Queue::at(&mut h, &format!("u_{name}"), width, depth);
        let entry = queue.follow(&mut h, &format!("{name}_entry"));
        let held = queue.level;
        let was_due = h.flop(&format!("{name}_was_due"), held.any() & !out.valid, 0);
        let steady = h.is_steady(&name, out);

        h.assert(&format!("{name}_keeps_order"), entry.leaves.implies(out.data.eq(entry.value)));
        h.assert(
            &format!("{name}_keeps_count"),
            (held + queue.spare).eq(out.valid.resize(held.width()) + depth) & out.valid.implies(held.any()),
        );
        h.assert(&format!("{name}_offers_promptly"), was_due.implies(out.valid) & steady);
        h.cover(&format!("{name}_passes_an_entry"), entry.leaves & push & held.gt(2));
    }
    let (depth, _) = widest.pop_first().expect("the design has queues");
    h.fault("stuck_head", &format!("u_depth{depth}.head"), 0);
    h.finish(
        t,
        About {
            name: "queues_keep_order",
            claim: "A queue gives every entry once, unchanged and in order, and counts its spare entries exactly.",
            limits: "Each depth in the design, at its widest. The writer pushes only into a spare entry.",
            method: Method::Induction(1),
            quick: true,
        },
    )
}
