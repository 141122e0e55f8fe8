//! The depth-first sequencer.

use pecring_spec::delivery::PARTS_AHEAD;
use pecring_spec::isa::{Run, SetStage};
use pecring_sv::*;

use super::stage_table::{Advance, Demand, Look, stage_table};
use super::{Chosen, CodeBlock, block, part, stage_bits};
use crate::cells::flop_queue;
use crate::{Of, Types};

pecring_spec::choice! {
    /// What the depth-first sequencer does.
    Step {
        /// No group runs.
        Idle,
        /// Asks for a stage's progress.
        Look,
        /// Waits for it.
        Wait,
        /// Steps to that stage, or stays at the current one.
        Decide,
        /// Runs the current stage's next part.
        Advance,
        /// Fetches the code after the group.
        Resume,
    }
}

pecring_spec::choice! {
    /// Which stage the sequencer looks at.
    Target {
        /// The last one that may be unfinished.
        Goal,
        /// The producer of the current stage's first input.
        First,
        /// That of its second.
        Second,
    }
}

/// Searches for the stage whose part is next, and drives all that the table is asked but `accept`.
fn search(
    m: &mut Module,
    t: &Types,
    step: Reg,
    run: Stream<Of<Run>>,
    look: Look,
    advance: Advance,
    resumed: Expr,
) {
    let at = |state: Step| step.q.eq(t.variant(state));
    let target = m.reg_no_reset("target", t.choice::<Target>());
    let targets = |which: Target| target.q.eq(t.variant(which));
    let [goal, index] = ["goal", "index"].map(|name| m.reg_no_reset(name, stage_bits(t)));
    let (seen, own) = (look.seen, advance.progress);
    let needed = targets(Target::First).mux(own.first.rows, own.second.rows);
    let lead = m.wire("lead", seen.made.resize(needed.dim()).signed() - needed);
    let steps_there = m.wire("steps_there", !seen.finished & (targets(Target::Goal) | lead.lt(0)));
    let current = stage!(m, "current", at(Step::Decide) & steps_there; index = index.q, progress = seen);
    m.assign(own, current.progress);
    m.assign(look.index, index.q);
    m.assign(look.look, at(Step::Look));
    m.assign(advance.advance, at(Step::Advance));

    let visit = |b: &mut Block, which: Target, stage: Expr| {
        b.set(target.d, t.variant(which));
        b.set(index.d, stage);
        b.set(step.d, t.variant(Step::Look));
    };
    let decide = |b: &mut Block| {
        b.when(steps_there & seen.first.present, |b| visit(b, Target::First, seen.first.producer))
            .else_when(steps_there & seen.second.present, |b| visit(b, Target::Second, seen.second.producer))
            .else_when(steps_there, |b| b.set(step.d, t.variant(Step::Advance)))
            .else_when(targets(Target::Goal) & !goal.q.any(), |b| b.set(step.d, t.variant(Step::Resume)))
            .else_when(targets(Target::Goal), |b| {
                b.set(goal.d, goal.q - 1);
                visit(b, Target::Goal, goal.d);
            })
            .else_when(targets(Target::First) & own.second.present, |b| {
                visit(b, Target::Second, own.second.producer)
            })
            .otherwise(|b| {
                b.set(index.d, current.index);
                b.set(step.d, t.variant(Step::Advance));
            });
    };
    m.comb(&[step, target, goal, index], |b| {
        b.case(step.q, |c| {
            c.arm(t.variant(Step::Idle), |b| {
                b.when(run.valid, |b| {
                    b.set(goal.d, run.data.last);
                    visit(b, Target::Goal, goal.d);
                });
            });
            c.arm(t.variant(Step::Look), |b| b.set(step.d, t.variant(Step::Wait)));
            c.arm(t.variant(Step::Wait), |b| b.set(step.d, t.variant(Step::Decide)));
            c.arm(t.variant(Step::Decide), decide);
            c.arm(t.variant(Step::Advance), |b| {
                b.when(advance.accept, |b| visit(b, Target::Goal, goal.q));
            });
            c.default(|b| {
                b.when(resumed, |b| b.set(step.d, t.variant(Step::Idle)));
            });
        });
    });

    let inputs: [(_, _, Rec<Demand>, _); 2] = [
        ("first", Target::First, own.first, advance.code.first_slack),
        ("second", Target::Second, own.second, advance.code.second_slack),
    ];
    for (name, which, demand, slack) in inputs {
        let lead = m.capture(&format!("{name}_lead"), at(Step::Decide) & targets(which), lead);
        let kept = lead.le(slack.resize(lead.dim()).signed());
        m.assert(
            &format!("{name}_rows_are_not_overwritten"),
            (advance.accept & demand.present).implies(kept),
        );
        m.unused(&format!("{name}_check"), (lead, slack));
    }
    m.cover("waits_for_second_producer", at(Step::Decide) & targets(Target::Second) & steps_there);
}

pub fn sequencer(t: &Types) -> Module {
    let mut m = Module::new(
        "sequencer",
        "Runs a fused group depth first. It counts the rows that each stage has made and needs. From the last \
         unfinished stage it steps to a producer while one is short of rows, and has the next part of the stage \
         where it stops fetched and dispatched. Parts run in that order, so it can work ahead of the cores.",
    );
    let stages = m.stream_in("stage", t.of::<SetStage>());
    let run = m.stream_in("run", t.of::<Run>());
    let blocks = m.stream_out("block", block(t));
    let parts = m.stream_out("part", part(t));
    m.port_group("A part of this stage is chosen");
    let chosen = Chosen::output(&mut m, t);

    m.section("The search");
    let step = m.reg("step", t.choice::<Step>(), t.variant(Step::Idle));
    let at = |state: Step| step.q.eq(t.variant(state));
    let (look, advance) = (Look::signals(&mut m, t), Advance::signals(&mut m, t));
    m.instance(&stage_table(t), "u_stage_table")
        .stream("stage", Stream { valid: stages.valid & at(Step::Idle), ..stages })
        .alike((look, advance))
        .done();
    search(&mut m, t, step, run, look, advance, blocks.ready);
    m.assign(run.ready, at(Step::Idle));

    m.section("Chosen parts");
    m.comment("The oldest has a register of its own, as the dispatcher adds with it.");
    let queued = flop_queue(&mut m, "queued", PARTS_AHEAD - 1, advance.accept, advance.next_part);
    let oldest = m.pipe("oldest", queued.out);
    m.connect(parts, oldest);
    let offers_part = m.wire("offers_part", advance.advanced & queued.spare.any());
    m.assign(advance.accept, offers_part & blocks.ready);
    m.assign(chosen.chosen, advance.accept);
    m.assign(chosen.chosen_stage, advance.accept.mux(look.index, 0));
    let resume = stage!(m, "resume", run.fire(); offset = run.data.resume, bytes = run.data.resume_bytes);
    let offset = at(Step::Resume).mux(resume.offset, advance.code.offset);
    let bytes = at(Step::Resume).mux(resume.bytes, advance.code.bytes.resize(t.n.offset_bits));
    m.assign(blocks.valid, offers_part | at(Step::Resume));
    m.assign_fields(blocks.data, CodeBlock { offset, bytes });
    m.cover("parts_wait_for_room", advance.advanced & !offers_part);
    m
}
