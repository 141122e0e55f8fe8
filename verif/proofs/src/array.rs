//! The PEC array: its chain, and the pace that the PECs keep.
//!
//! One task is followed from its last beat to its end. The PECs are assumed to end every other task together.
//! That is sound, because the solver may follow the first task that they do not end together.

use hdl_gen::Types;
use hdl_gen::array::{CountedTask, count_bits, counted_task, pec_array, period_bits, waiting_depth};
use hdl_gen::cells::low;
use pecring_spec::isa::{INDEX_GAP_CYCLES, Operator};
use pecring_sv::*;

use crate::Proof;
use crate::harness::Harness;
use crate::queue::{Followed, Queue};
use crate::sby::{About, Method};

fn pec(index: impl std::fmt::Display) -> String {
    format!("u_array.gen_pec[{index}].u_pec")
}

fn is_sparse(t: &Types, entry: Rec<CountedTask>) -> Expr {
    entry.work.op.eq(t.variant(Operator::Convolve))
}

/// The cycles that a PEC needs for a task on its own.
fn own_period(t: &Types, entry: Rec<CountedTask>, pec: u32) -> Expr {
    let cycles =
        |count: Expr, each: u32| low((count.resize(count.width() + 4) + (each - 1)) / each, period_bits(t));
    let operands = cycles(entry.counts.part(pec, count_bits(t)), t.multipliers_per_pec);
    let loading = || low(entry.work.taps, period_bits(t)) + INDEX_GAP_CYCLES;
    let operands =
        if t.runs_two_of_four() { entry.work.loads_indices.mux(loading(), operands) } else { operands };
    is_sparse(t, entry).mux(operands, cycles(entry.work.taps, t.window_taps()))
}

pub fn chain(t: &Types) -> Proof {
    let (pecs, bits) = (t.pecs_per_chain, period_bits(t).value());
    let mut h = Harness::new();
    let unit = h.place(&pec_array(t), "array", &[]);
    let (busy, depth) = (unit.get("busy"), t.task_depth());
    h.ignored = vec!["*u_operand_queue.*", "*u_window_queue.*", "*.period_covers_operands", "*.has_one_port"];

    h.section("Any counts that fit a task, and any stalls");
    let mut tasks =
        Queue::in_flops(&mut h, "u_array.u_oldest_queue", counted_task(t), depth, bits_for(depth));
    let credit = h.limit_scan(unit.get("room"), tasks.push, tasks.level.width());
    h.invariant("room", tasks.spare.gt(credit));
    h.cut("u_array.window_room", 1);
    let most = if t.zero_skip { t.task_beats() * t.scan_per_pec() } else { t.multipliers_per_pec };
    for i in 0..pecs {
        h.cut(&format!("{}.room_o", pec(i)), 1);
        h.cut(&format!("{}.conflict_o", pec(i)), 1);
        let count = h.cut(&format!("{}.count_o", pec(i)), count_bits(t));
        h.assume(&format!("count{i}_fits"), count.le(most));
    }
    let entering = tasks.data.cast(counted_task(t));
    let taps = entering.work.taps;
    h.assume("taps_fit", is_sparse(t, entering) | (taps.any() & taps.le(t.task_taps())));

    h.section("One task, of the solver's choice");
    let task = tasks.follow(&mut h, "task");
    h.comment("The periods are worked out once and kept, or the solver would have to do it in every cycle.");
    let (mut own, mut largest) = (Vec::new(), vec![lit(bits, 1)]);
    let larger = |a: Expr, b: Expr| a.gt(b).mux(a, b);
    let mut so_far = largest[0];
    for i in (0..pecs).rev() {
        let period = h.wire(&format!("own{i}"), own_period(t, entering, i));
        so_far = h.wire(&format!("largest_from{i}"), larger(period, so_far));
        own.insert(0, h.capture(&format!("own{i}"), task.enters, period));
        largest.insert(0, h.capture(&format!("largest_from{i}"), task.enters, so_far));
        h.invariant(
            &format!("largest_from{i}"),
            task.present.implies(largest[0].eq(larger(own[0], largest[1]))),
        );
    }
    let period = largest[0];
    let spent = h.since("spent", bits, tasks.out.fire(), busy);

    h.section("The PECs");
    let mut queues = Vec::new();
    for i in 0..pecs {
        let mut queue =
            Queue::in_flops(&mut h, &format!("{}.u_sync_period_queue", pec(i)), bits, depth, bits_for(depth));
        let keeps = queue.keeps(&mut h, task.number, period);
        let cycle = h.probe(&format!("{}.cycle_q", pec(i)), bits);
        h.invariant(&format!("pec{i}_keeps_it"), (task.present & queue.has(task.number)).implies(keeps));
        h.invariant(&format!("pec{i}_task"), queue.popped.eq(tasks.popped) & queue.level.le(tasks.level));
        h.invariant(
            &format!("pec{i}_pace"),
            cycle.eq(spent) & spent.any().implies(queue.out.valid & tasks.out.valid),
        );
        h.assert(
            &format!("pec{i}_gets_the_maximum"),
            (task.is_first & busy).implies(queue.out.data.eq(period)),
        );
        queues.push(queue);
    }
    let ending = h.probe("u_array.pec_ending", pecs);
    h.assume("others_end_together", (busy & !task.is_first).implies(ending.all() | !ending.any()));
    h.invariant("period_is_not_over", task.is_first.implies(spent.lt(period)));
    stages_agree(&mut h, t);
    if t.zero_skip {
        links(&mut h, t, &tasks, &queues, task, &own, &largest);
    } else {
        h.invariant("levels", all_of(queues.iter().map(|queue| queue.pushed.eq(tasks.pushed))));
    }

    let done = unit.get("done");
    h.assert("task_takes_the_maximum", (task.is_first & busy).implies(task.leaves.eq(period.eq(spent + 1))));
    h.assert("pecs_finish_together", done.all() | !done.any());
    h.cover("finishes_with_another_agreed", task.leaves & queues[0].level.gt(1));
    if t.zero_skip && pecs > 1 {
        let tail = pecs as usize - 1;
        h.cover("tail_sets_the_period", task.leaves & own[tail].gt(own[0]) & period.gt(1));
        h.fault("chain_is_cut", &format!("{}.up_period_i", pec(0)), 1);
    }
    h.fault("one_pec_ends_early", &format!("{}.ending_o", pec(0)), 1);
    h.finish(
        t,
        About {
            name: "chain_yields_maximum_and_pecs_finish_together",
            claim: "The chain gives every PEC the largest of their own periods, in order; all spend exactly that \
                    long and finish together; and the task and period queues never overflow.",
            limits: "Operand counts and stalls are arbitrary, so compactors and multipliers are left out. The scan \
                     stops within its slack when there is no room.",
            method: Method::Induction(3),
            quick: false,
        },
    )
}

/// Every PEC's pipeline holds the same flags.
fn stages_agree(h: &mut Harness, t: &Types) {
    let (pecs, text) = (t.pecs_per_chain, hdl_gen::array::pec(t).text(hdl_gen::PREFIX));
    for stage in ('b'..='z').take_while(|stage| text.contains(&format!("done_{stage}_q"))) {
        let [valid, done] = ["valid", "done"].map(|flag| {
            cat((0..pecs).map(|i| h.probe(&format!("{}.{flag}_{stage}_q", pec(i)), 1)).collect::<Vec<_>>())
        });
        h.invariant(&format!("stage_{stage}"), !valid.any() | (valid.all() & (done.all() | !done.any())));
    }
}

/// Every task is at one place on its way up the chain and back, and the followed one has the right period there.
fn links(
    h: &mut Harness,
    t: &Types,
    tasks: &Queue,
    queues: &[Queue],
    task: Followed,
    own: &[Expr],
    largest: &[Expr],
) {
    let is_followed = |valid: Expr, number: Expr| valid & task.present & task.number.eq(number);
    let after = |number: Expr, valid: Expr| number + valid.resize(number.width());
    h.section("The chain");
    h.comment(
        "Tasks skip the chain only while it is empty, so its queues' numbers lag by a count that is steady.",
    );
    let (skips, bits) = (h.probe("u_array.skips_chain", 1), tasks.level.width());
    let skipped = h.tally("skipped", bits, tasks.push & skips, zeros(1));
    let inside = h.probe("u_array.tasks_in_chain_q", bits);
    h.invariant("tasks_in_chain", inside.eq(tasks.pushed - queues[queues.len() - 1].pushed));
    // The task that the hop in hand carries next.
    let mut next = queues[0].pushed;
    for (i, queue) in queues.iter().enumerate() {
        let bits = own[i].width();
        let mut waiting = Queue::in_flops(
            h,
            &format!("{}.u_period_link.u_waiting_queue", pec(i)),
            bits,
            waiting_depth(t),
            tasks.level.width(),
        );
        (waiting.pushed, waiting.popped) = (waiting.pushed + skipped, waiting.popped + skipped);
        let keeps = waiting.keeps(h, task.number, own[i]);
        h.invariant(
            &format!("link{i}_tasks"),
            waiting.pushed.eq(tasks.pushed)
                & waiting.level.le(tasks.level)
                & waiting.level.le(queues.len() - i),
        );
        h.invariant(
            &format!("link{i}_keeps_its_own"),
            (task.present & waiting.has(task.number)).implies(keeps),
        );

        let [valid, period] = [("valid", 1), ("period", bits)]
            .map(|(name, bits)| h.probe(&format!("{}.up_{name}_o", pec(i)), bits));
        h.invariant(
            &format!("link{i}_up"),
            waiting.popped.eq(after(next, valid)) & valid.implies(tasks.has(next)),
        );
        h.invariant(&format!("link{i}_up_period"), is_followed(valid, next).implies(period.eq(largest[i])));
        next = waiting.popped;

        if i > 0 {
            let [valid, period] = [("valid", 1), ("period", bits)]
                .map(|(name, bits)| h.probe(&format!("{}.down_{name}_i", pec(i)), bits));
            let is_counted = queues[i - 1].pushed.eq(after(queue.pushed, valid));
            h.invariant(&format!("link{i}_down"), is_counted & valid.implies(tasks.has(queue.pushed)));
            h.invariant(
                &format!("link{i}_down_period"),
                is_followed(valid, queue.pushed).implies(period.eq(largest[0])),
            );
        }
    }
}
