//! The depth-first sequencer.

use pecring_spec::isa::{COUNT_BITS, OFFSET_BITS, Run, STAGES, SetStage, Stage};
use pecring_spec::record::Choices;
use pecring_sv::*;

use super::{block, part};
use crate::Types;
use crate::cells::{RamWrite, queue, skid, storage};

const STEP: Choices = Choices {
    name: "Step",
    doc: "What the depth-first sequencer does.",
    variants: &[
        ("Idle", "No group runs."),
        ("Read", "Reads the current stage."),
        ("Look", "Reads how far its producers are."),
        ("Decide", "Runs its next part, or steps to another stage."),
        ("Resume", "Fetches the code after the group."),
    ],
};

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

    let steps = t.enumeration(&STEP);
    let named = |name: &str| steps.variant(&format!("Step{name}"));
    let step = m.reg("step", steps, named("Idle"));
    let at = |name| step.q.eq(named(name));
    let [goal, current] = ["goal", "current"].map(|name| m.reg_no_reset(name, bits));

    m.section("Tables");
    let stage = m.signal("stage", t.of::<Stage>());
    let write = RamWrite::whole(set_stage, new_stage.field("index"), new_stage.field("stage"));
    storage(&mut m, "stages", STAGES, write, (at("Read"), current.q), stage);
    m.comment("A stage's state is its next part, with the rows made so far in place of the part's own.");
    let [state, advanced] = ["state", "advanced"].map(|name| m.signal(name, part(t)));
    let update = |value: Expr| {
        RamWrite::whole(
            set_stage | chosen,
            set_stage.mux(new_stage.field("index"), current.q),
            set_stage.mux(0, value.unsigned()),
        )
    };
    storage(&mut m, "states", STAGES, update(advanced), (at("Read"), current.q), state);
    m.comment("These are worked out while the producers are read.");
    let rows_left = m.delay("rows_left", stage.field("rows") - state.field("rows"));
    let made = m.delay("made", state.field("rows") + stage.field("part_rows"));
    let next_y = m.delay("next_y", state.field("y") + stage.field("y_step").resize(y_bits));
    let is_last = m.wire("is_last", rows_left.le(stage.field("part_rows")));
    let rows = m.wire("rows", is_last.mux(rows_left, stage.field("part_rows")));
    let mut fields = vec![("rows", is_last.mux(stage.field("rows"), made)), ("y", next_y)];
    for name in ["source", "side", "dest"] {
        let moved = m.delay(&format!("moved_{name}"), state.field(name) + stage.field(name).field("step"));
        let size = m.delay(&format!("{name}_wrap"), stage.field(name).field("wrap")).resize(OFFSET_BITS);
        fields.push((name, moved.ge(size).mux(moved - size, moved)));
    }
    m.assign_fields(advanced, &fields);

    m.section("Producers");
    let progress = m.wire("progress", cat([is_last, advanced.field("rows")]));
    let short = ["first", "second"].map(|name| {
        let need = stage.field(name);
        let seen = m.signal(&format!("{name}_progress"), progress.width());
        storage(
            &mut m,
            &format!("{name}_progress"),
            STAGES,
            update(progress),
            (at("Look"), need.field("producer")),
            seen,
        );
        let made = seen.bits(0, COUNT_BITS).resize(y_bits).signed();
        let needed = m.delay(&format!("{name}_needed"), need.field("rows") + state.field("y").signed());
        let lead = m.wire(&format!("{name}_lead"), made - needed);
        let kept = lead.le(need.field("slack").resize(y_bits).signed());
        m.assert(&format!("{name}_rows_are_not_overwritten"), (chosen & need.field("present")).implies(kept));
        m.wire(&format!("{name}_short"), need.field("present") & !seen.msb() & lead.lt(0))
    });

    m.section("Choosing");
    let mut fields = vec![("rows", rows)];
    fields.extend(["y", "source", "side", "dest"].map(|name| (name, state.field(name))));
    let next = m.pack("next_part", part(t), &fields);
    let queued = queue(&mut m, "queued", chosen, next);
    let oldest = skid(&mut m, "oldest", queued.out);
    m.assign(parts.valid, oldest.valid);
    m.assign(parts.data, oldest.data);
    m.assign(oldest.ready, parts.ready);
    let can_run =
        m.wire("can_run", at("Decide") & rows_left.any() & !short[0] & !short[1] & queued.spare.any());
    m.assign(chosen, can_run & blocks.ready);
    m.assign(chosen_stage, chosen.mux(current.q, 0));
    let resume =
        m.capture("resume", run.fire(), cat([run.data.field("resume_bytes"), run.data.field("resume")]));
    m.assign(blocks.valid, can_run | at("Resume"));
    m.assign(
        blocks.data,
        at("Resume").mux(resume, cat([stage.field("code_bytes").resize(OFFSET_BITS), stage.field("code")])),
    );
    m.assign(run.ready, at("Idle"));
    let visit = |b: &mut Block, stage: Expr| {
        b.set(current.d, stage);
        b.set(step.d, named("Read"));
    };
    m.comb(&[step, goal, current], |b| {
        b.case(step.q, |c| {
            c.arm(named("Idle"), |b| {
                b.set(goal.d, run.data.field("last"));
                b.when(run.valid, |b| visit(b, goal.d));
            });
            c.arm(named("Read"), |b| b.set(step.d, named("Look")));
            c.arm(named("Look"), |b| b.set(step.d, named("Decide")));
            c.arm(named("Decide"), |b| {
                b.when(!rows_left.any() & !goal.q.any(), |b| b.set(step.d, named("Resume")))
                    .else_when(!rows_left.any(), |b| {
                        b.set(goal.d, goal.q - 1);
                        visit(b, goal.d);
                    })
                    .else_when(short[0], |b| visit(b, stage.field("first").field("producer")))
                    .else_when(short[1], |b| visit(b, stage.field("second").field("producer")))
                    .else_when(chosen, |b| visit(b, goal.q));
            });
            c.default(|b| {
                b.when(blocks.ready, |b| b.set(step.d, named("Idle")));
            });
        });
    });
    m.cover("last_part_is_short", chosen & rows.lt(stage.field("part_rows")));
    m.cover("waits_for_second_producer", at("Decide") & !short[0] & short[1]);
    m.unused_rest("slack", &[stage]);
    m
}
