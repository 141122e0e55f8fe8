//! The queue cell: its proof, and a view of it for the proofs of the units that hold one.

use std::collections::BTreeMap;

use hdl_gen::cells::{fifo, low, ram_fifo};
use hdl_gen::{PREFIX, Types};
use pecring_sv::*;

use crate::Proof;
use crate::harness::{Harness, flat};
use crate::sby::{About, Method};

/// The word at `address` of the RAM or register file at `path`. Its stand-in has two ports for this.
pub fn peek(h: &mut Harness, path: &str, port: u32, address: Expr, width: u32) -> Expr {
    let path = format!("{path}.gen_peek[{port}]");
    h.joins.push((format!("{path}.used"), "1".into()));
    h.force(&format!("{path}.address"), address);
    h.probe(&format!("{path}.data"), width)
}

/// The place that lies `steps`, at most `depth`, after `place` in a ring of `depth` places.
fn round(place: Expr, steps: Expr, depth: u32) -> Expr {
    let sum = place.resize(steps.width() + 1) + steps.resize(steps.width() + 1);
    sum.ge(depth).mux(sum - depth, sum).resize(place.width())
}

/// A queue somewhere inside a unit. Its entries are numbered as they come, modulo more than its depth.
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
    /// For a queue in flops: its depth, and where its oldest entry is.
    flops: Option<(u32, Expr)>,
    peeks: u32,
}

impl Queue {
    fn probe(h: &mut Harness, path: &str, ty: Type, depth: u32, bits: u32) -> Self {
        let name = flat(path);
        let mut probe = |signal: &str, ty: Type| h.probe(&format!("{path}.{signal}"), ty);
        let [push, valid, ready] = ["push_i", "pop_valid_o", "pop_ready_i"].map(|name| probe(name, 1.into()));
        let (data, out) = (probe("data_i", ty), Stream { valid, ready, data: probe("pop_data_o", ty) });
        let spare = probe("spare_o", bits_for(depth).into()).resize(bits);
        let [pushed, popped] = [("pushed", push), ("popped", out.fire())]
            .map(|(count, up)| h.tally(&format!("{name}_{count}"), bits, up, zeros(1)));
        let level = h.wire(&format!("{name}_level"), pushed - popped);
        Self { push, data, out, spare, pushed, popped, level, path: path.into(), flops: None, peeks: 0 }
    }

    /// A queue in a RAM.
    pub fn at(h: &mut Harness, path: &str, ty: impl Shape, depth: u32) -> Self {
        let bits = bits_for(depth);
        let queue @ Self { out, spare, pushed, level, .. } =
            Self::probe(h, path, ty.into_type(), depth, bits);
        let tail = h.probe(&format!("{path}.tail_q"), bits - 1);
        let is_counted =
            tail.eq(low(pushed, bits - 1)) & level.eq(lit(bits, depth) - spare + out.valid.resize(bits));
        h.invariant(
            &format!("{}_counts", flat(path)),
            is_counted & spare.le(depth) & (out.valid | level.le(1)),
        );
        queue
    }

    /// A queue in flops. Its numbers have `bits` bits, which must hold its depth.
    pub fn in_flops(h: &mut Harness, path: &str, ty: impl Shape, depth: u32, bits: u32) -> Self {
        let queue @ Self { spare, level, .. } = Self::probe(h, path, ty.into_type(), depth, bits);
        let [head, tail] = ["head", "tail"].map(|end| h.probe(&format!("{path}.{end}_q"), index_bits(depth)));
        let is_counted = spare.le(depth) & level.eq(lit(bits, depth) - spare);
        let is_placed = head.resize(bits).lt(depth) & tail.eq(round(head, level, depth));
        h.invariant(&format!("{}_counts", flat(path)), is_counted & is_placed);
        Self { flops: Some((depth, head)), ..queue }
    }

    pub fn has(&self, number: Expr) -> Expr {
        (number - self.popped).lt(self.level)
    }

    /// Whether an entry that the queue has is `value`.
    pub fn keeps(&mut self, h: &mut Harness, number: Expr, value: Expr) -> Expr {
        let address = match self.flops {
            Some((depth, head)) => round(head, number - self.popped, depth),
            None => low(number, number.width() - 1),
        };
        let stored = peek(h, &format!("{}.u_entries", self.path), self.peeks, address, value.width());
        self.peeks += 1;
        if self.flops.is_some() {
            return stored.eq(value);
        }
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
    let (design, mut widest) = (hdl_gen::design(t, PREFIX), BTreeMap::new());
    for (in_flops, module) in [(true, "fifo"), (false, "ram_fifo")] {
        for queue in design.instances_of(module) {
            let width = widest.entry((in_flops, queue.parameters["Depth"])).or_insert(0);
            *width = queue.parameters["Width"].max(*width);
        }
    }
    let mut h = Harness::new();
    for (&(in_flops, depth), &width) in &widest {
        let name = format!("{}{depth}", if in_flops { "flops" } else { "ram" });
        h.section(&format!("{depth} entries in {}", if in_flops { "flops" } else { "a RAM" }));
        let cell = if in_flops { fifo(width, depth) } else { ram_fifo(width, depth) };
        let (unit, path) = (h.place(&cell, &name, &[]), format!("u_{name}"));
        let (push, out) = (unit.get("push"), unit.stream("pop"));
        h.assume(&format!("{name}_writer_waits"), push.implies(unit.get("spare").any()));
        let mut queue = match in_flops {
            true => Queue::in_flops(&mut h, &path, width, depth, bits_for(depth)),
            false => Queue::at(&mut h, &path, width, depth),
        };
        let entry = queue.follow(&mut h, &format!("{name}_entry"));
        let held = queue.level;
        // A RAM's output register holds one more entry, and takes a cycle to fill.
        let (shown, is_due) = match in_flops {
            true => (zeros(1), held.any()),
            false => (out.valid, h.flop(&format!("{name}_was_due"), held.any() & !out.valid, 0)),
        };
        let stays = h.is_steady(&name, out.with(zeros(1)));

        h.assert(
            &format!("{name}_keeps_order"),
            (entry.is_first & out.valid).implies(out.data.eq(entry.value)),
        );
        h.assert(
            &format!("{name}_keeps_count"),
            (held + queue.spare).eq(shown.resize(held.width()) + depth) & out.valid.implies(held.any()),
        );
        h.assert(&format!("{name}_offers_promptly"), is_due.implies(out.valid) & stays);
        let is_busy = if depth > 1 { push & held.ge((depth - 1).min(3)) } else { ones(1) };
        h.cover(&format!("{name}_passes_an_entry"), entry.leaves & is_busy);
    }
    let ((_, depth), _) = widest.pop_last().expect("the design has queues in flops");
    h.fault("stuck_head", &format!("u_flops{depth}.head_q"), 0);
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
