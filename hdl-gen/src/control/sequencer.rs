//! The depth-first sequencer.

use pecring_spec::isa::{COUNT_BITS, OFFSET_BITS, Run, STAGES, SetStage, Stage};
use pecring_sv::*;

use super::{Part, block, part};
use crate::Types;
use crate::cells::{RamWrite, queue, skid, storage};

pecring_spec::choice! {
    /// What the depth-first sequencer does.
    Step {
        /// No group runs.
        Idle,
        /// Reads the current stage.
        Read,
        /// Reads how far its producers are.
        Look,
        /// Runs its next part, or steps to another stage.
        Decide,
        /// Fetches the code after the group.
        Resume,
    }
}

pub fn sequencer(t: &Types) -> Module {
    let mut m = Module::new(
        "sequencer",
        "Runs a fused group depth first. It counts the rows that each stage has made and needs. From the last \
         unfinished stage it steps to a producer while one is short of rows, and has the next part of the stage \
         where it stops fetched and dispatched. Parts run in that order, so it can work ahead of the cores.",
    );
    let (bits, y_bits) = (index_bits(STAGES), COUNT_BITS + 2);
    let set_stage = m.input("set_stage", 1);
    let new_stage = m.input("new_stage", t.of::<SetStage>());
    let run = m.stream_in("run", t.of::<Run>());
    let blocks = m.stream_out("block", block(t));
    let parts = m.stream_out("part", part(t));
    m.port_group("A part of this stage is chosen");
    let chosen = m.output("chosen", 1);
    let chosen_stage = m.output("chosen_stage", bits);

    let step = m.reg("step", t.choice::<Step>(), t.variant(Step::Idle));
    let at = |state: Step| step.q.eq(t.variant(state));
    let [goal, current] = ["goal", "current"].map(|name| m.reg_no_reset(name, bits));

    m.section("Tables");
    let stage = m.signal("stage", t.of::<Stage>());
    let write = RamWrite::whole(set_stage, new_stage.index, new_stage.stage);
    storage(&mut m, "stages", STAGES, write, (at(Step::Read), current.q), stage);
    m.comment("A stage's state is its next part, with the rows made so far in place of the part's own.");
    let [state, advanced] = ["state", "advanced"].map(|name| m.signal(name, part(t)));
    let update = |value: Expr| {
        RamWrite::whole(
            set_stage | chosen,
            set_stage.mux(new_stage.index, current.q),
            set_stage.mux(0, value.unsigned()),
        )
    };
    storage(&mut m, "states", STAGES, update(advanced.whole), (at(Step::Read), current.q), state);
    m.comment("These are worked out while the producers are read.");
    let rows_left = m.delay("rows_left", stage.rows - state.rows);
    let made = m.delay("made", state.rows + stage.part_rows);
    let next_y = m.delay("next_y", state.y + stage.y_step.resize(y_bits));
    let is_last = m.wire("is_last", rows_left.le(stage.part_rows));
    let rows = m.wire("rows", is_last.mux(rows_left, stage.part_rows));
    let [source, side, dest] = [
        ("source", state.source, stage.source),
        ("side", state.side, stage.side),
        ("dest", state.dest, stage.dest),
    ]
    .map(|(name, offset, walk)| {
        let moved = m.delay(&format!("moved_{name}"), offset + walk.step);
        let size = m.delay(&format!("{name}_wrap"), walk.wrap).resize(OFFSET_BITS);
        moved.ge(size).mux(moved - size, moved)
    });
    m.assign_fields(advanced, Part { rows: is_last.mux(stage.rows, made), y: next_y, source, side, dest });

    m.section("Producers");
    let progress = m.wire("progress", cat([is_last, advanced.rows]));
    let short = [("first", stage.first), ("second", stage.second)].map(|(name, need)| {
        let seen = m.signal(&format!("{name}_progress"), progress.width());
        storage(
            &mut m,
            &format!("{name}_progress"),
            STAGES,
            update(progress),
            (at(Step::Look), need.producer),
            seen,
        );
        let made = seen.bits(0, COUNT_BITS).resize(y_bits).signed();
        let needed = m.delay(&format!("{name}_needed"), need.rows + state.y.signed());
        let lead = m.wire(&format!("{name}_lead"), made - needed);
        let kept = lead.le(need.slack.resize(y_bits).signed());
        m.assert(&format!("{name}_rows_are_not_overwritten"), (chosen & need.present).implies(kept));
        m.wire(&format!("{name}_short"), need.present & !seen.msb() & lead.lt(0))
    });

    m.section("Choosing");
    let next = m.pack("next_part", part(t), Part { rows, ..*state });
    let queued = queue(&mut m, "queued", chosen, next);
    let oldest = skid(&mut m, "oldest", queued.out);
    m.connect(parts, oldest);
    let can_run =
        m.wire("can_run", at(Step::Decide) & rows_left.any() & !short[0] & !short[1] & queued.spare.any());
    m.assign(chosen, can_run & blocks.ready);
    m.assign(chosen_stage, chosen.mux(current.q, 0));
    let resume = m.capture("resume", run.fire(), cat([run.data.resume_bytes, run.data.resume]));
    m.assign(blocks.valid, can_run | at(Step::Resume));
    m.assign(
        blocks.data,
        at(Step::Resume).mux(resume, cat([stage.code_bytes.resize(OFFSET_BITS), stage.code])),
    );
    m.assign(run.ready, at(Step::Idle));
    let visit = |b: &mut Block, stage: Expr| {
        b.set(current.d, stage);
        b.set(step.d, t.variant(Step::Read));
    };
    m.comb(&[step, goal, current], |b| {
        b.case(step.q, |c| {
            c.arm(t.variant(Step::Idle), |b| {
                b.set(goal.d, run.data.last);
                b.when(run.valid, |b| visit(b, goal.d));
            });
            c.arm(t.variant(Step::Read), |b| b.set(step.d, t.variant(Step::Look)));
            c.arm(t.variant(Step::Look), |b| b.set(step.d, t.variant(Step::Decide)));
            c.arm(t.variant(Step::Decide), |b| {
                b.when(!rows_left.any() & !goal.q.any(), |b| b.set(step.d, t.variant(Step::Resume)))
                    .else_when(!rows_left.any(), |b| {
                        b.set(goal.d, goal.q - 1);
                        visit(b, goal.d);
                    })
                    .else_when(short[0], |b| visit(b, stage.first.producer))
                    .else_when(short[1], |b| visit(b, stage.second.producer))
                    .else_when(chosen, |b| visit(b, goal.q));
            });
            c.default(|b| {
                b.when(blocks.ready, |b| b.set(step.d, t.variant(Step::Idle)));
            });
        });
    });
    m.cover("last_part_is_short", chosen & rows.lt(stage.part_rows));
    m.cover("waits_for_second_producer", at(Step::Decide) & !short[0] & short[1]);
    m.unused_rest("slack", stage);
    m
}
