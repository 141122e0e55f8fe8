//! The depth-first sequencer.

use pecring_spec::delivery::PARTS_AHEAD;
use pecring_spec::isa::{Run, SetStage};
use pecring_sv::*;

use super::stage_table::{Advance, Demand, Look, stage_table};
use super::{Chosen, CodeBlock, code_block, part, stage_bits};
use crate::cells::flop_queue;
use crate::{Of, Types};

pecring_spec::choice! {
    /// What the depth-first sequencer does.
    Search {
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
    Sought {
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
    let at = |state: Search| step.q.eq(t.variant(state));
    let target = m.reg_no_reset("target", t.choice::<Sought>());
    let targets = |which: Sought| target.q.eq(t.variant(which));
    let [goal, index] = ["goal", "index"].map(|name| m.reg_no_reset(name, stage_bits(t)));
    let (seen, own) = (look.seen, advance.progress);
    let needed = targets(Sought::First).mux(own.first.rows, own.second.rows);
    let lead = m.wire("lead", seen.made.resize(needed.dim()).signed() - needed);
    let steps_there = m.wire("steps_there", !seen.finished & (targets(Sought::Goal) | lead.lt(0)));
    let moves = at(Search::Decide) & steps_there;
    let (current, progress) = (m.capture("current", moves, index.q), m.capture("progress", moves, seen));
    m.assign(own, progress);
    m.assign(look.index, index.q);
    m.assign(look.look, at(Search::Look));
    m.assign(advance.advance, at(Search::Advance));

    let visit = |b: &mut Block, which: Sought, stage: Expr| {
        b.set(target.d, t.variant(which));
        b.set(index.d, stage);
        b.set(step.d, t.variant(Search::Look));
    };
    let decide = |b: &mut Block| {
        b.when(steps_there & seen.first.present, |b| visit(b, Sought::First, seen.first.producer))
            .else_when(steps_there & seen.second.present, |b| visit(b, Sought::Second, seen.second.producer))
            .else_when(steps_there, |b| b.set(step.d, t.variant(Search::Advance)))
            .else_when(targets(Sought::Goal) & !goal.q.any(), |b| b.set(step.d, t.variant(Search::Resume)))
            .else_when(targets(Sought::Goal), |b| {
                b.set(goal.d, goal.q - 1);
                visit(b, Sought::Goal, goal.d);
            })
            .else_when(targets(Sought::First) & own.second.present, |b| {
                visit(b, Sought::Second, own.second.producer)
            })
            .otherwise(|b| {
                b.set(index.d, current);
                b.set(step.d, t.variant(Search::Advance));
            });
    };
    m.comb(&[step, target, goal, index], |b| {
        b.case(step.q, |c| {
            c.arm(t.variant(Search::Idle), |b| {
                b.when(run.valid, |b| {
                    b.set(goal.d, run.data.last);
                    visit(b, Sought::Goal, goal.d);
                });
            });
            c.arm(t.variant(Search::Look), |b| b.set(step.d, t.variant(Search::Wait)));
            c.arm(t.variant(Search::Wait), |b| b.set(step.d, t.variant(Search::Decide)));
            c.arm(t.variant(Search::Decide), decide);
            c.arm(t.variant(Search::Advance), |b| {
                b.when(advance.accept, |b| visit(b, Sought::Goal, goal.q));
            });
            c.default(|b| {
                b.when(resumed, |b| b.set(step.d, t.variant(Search::Idle)));
            });
        });
    });

    let inputs: [(_, _, Rec<Demand>, _); 2] = [
        ("first", Sought::First, own.first, advance.code.first_slack),
        ("second", Sought::Second, own.second, advance.code.second_slack),
    ];
    for (name, which, demand, slack) in inputs {
        let lead = m.capture(&format!("{name}_lead"), at(Search::Decide) & targets(which), lead);
        let kept = lead.le(slack.resize(lead.dim()).signed());
        m.assert(
            &format!("{name}_rows_are_not_overwritten"),
            (advance.accept & demand.present).implies(kept),
        );
        m.unused(&format!("{name}_check"), (lead, slack));
    }
    m.cover("waits_for_second_producer", at(Search::Decide) & targets(Sought::Second) & steps_there);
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
    let blocks = m.stream_out("block", code_block(t));
    let parts = m.stream_out("part", part(t));
    m.port_group("A part of this stage is chosen");
    let chosen = Chosen::output(&mut m, t);

    m.section("The search");
    let step = m.reg("step", t.choice::<Search>(), t.variant(Search::Idle));
    let at = |state: Search| step.q.eq(t.variant(state));
    let (look, advance) = (Look::signals(&mut m, t), Advance::signals(&mut m, t));
    m.instance(&stage_table(t), "u_stage_table")
        .stream("stage", Stream { valid: stages.valid & at(Search::Idle), ..stages })
        .alike((look, advance))
        .done();
    search(&mut m, t, step, run, look, advance, blocks.ready);
    m.assign(run.ready, at(Search::Idle));

    m.section("Chosen parts");
    m.comment("The oldest has a register of its own, as the dispatcher adds with it.");
    let ahead = flop_queue(&mut m, "ahead", PARTS_AHEAD - 1, advance.accept, advance.next_part);
    let oldest = m.pipe("oldest", ahead.out);
    m.connect(parts, oldest);
    let offers_part = m.wire("offers_part", advance.advanced & ahead.spare.any());
    m.assign(advance.accept, offers_part & blocks.ready);
    m.assign(chosen.chosen, advance.accept);
    m.assign(chosen.chosen_stage, advance.accept.mux(look.index, 0));
    let resume_offset = m.capture("resume_offset", run.fire(), run.data.resume);
    let resume_bytes = m.capture("resume_bytes", run.fire(), run.data.resume_bytes);
    let offset = at(Search::Resume).mux(resume_offset, advance.code.offset);
    let bytes = at(Search::Resume).mux(resume_bytes, advance.code.bytes.resize(t.n.offset_bits));
    m.assign(blocks.valid, offers_part | at(Search::Resume));
    m.assign_fields(blocks.data, CodeBlock { offset, bytes });
    m.cover("parts_wait_for_room", advance.advanced & !offers_part);
    m.unused_rest("fields", run.data);
    m
}
