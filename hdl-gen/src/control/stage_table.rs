//! The stages of a fused group, and how far each has come.

use pecring_spec::isa::{Cursor, Need, PART_CODE_BITS, STAGES, SetStage, Stage};
use pecring_spec::record::Choice;
use pecring_sv::*;

use super::{Part, part, stage_bits};
use crate::cells::{RamWrite, single_port};
use crate::{Of, Types};

pecring_spec::choice! {
    /// The words of a stage's entry, in the order in which a part goes through them.
    StageWord {
        /// Its rows.
        Rows,
        /// The cursor of its first input.
        Source,
        /// That of its second.
        Side,
        /// That of its output.
        Dest,
        /// Where its code is.
        Code,
        /// The rows that it has made and needs.
        Progress,
    }
}

pecring_spec::choice! {
    /// What the stage table does with a word as it moves a stage on.
    WordPhase {
        /// Asks the RAM for it.
        Read,
        /// Copies it into a register.
        Copy,
        /// Adds its step.
        Add,
        /// Wraps the sum and writes it back.
        Write,
    }
}

structure! {
    /// What a stage's next part needs of an earlier stage.
    pub Demand = demand(t) {
        present: 1;
        producer: stage_bits(t);
        rows: signed(t.n.count_bits + 2);
    }
}

structure! {
    /// All that the search for the next part reads of a stage.
    pub StageProgress = stage_progress(t) {
        made: t.n.count_bits, "Output rows so far.";
        finished: 1;
        first: demand(t) => Demand;
        second: demand(t) => Demand;
    }
}

structure! {
    /// A stage's rows.
    StageRows = stage_rows(t) {
        y: t.n.count_bits + 2, "Input rows from the first part to the next one.";
        y_step: t.n.count_bits;
        part_rows: t.n.count_bits;
        rows: t.n.count_bits;
    }
}

structure! {
    /// One of a stage's moving offsets.
    StageCursor = stage_cursor(t) {
        offset: t.n.offset_bits;
        step: t.n.offset_bits;
        wrap: t.n.address_bits;
    }
}

structure! {
    /// A stage's code, and what an assertion holds its producers to.
    pub StageCode = stage_code(t) {
        offset: t.n.offset_bits;
        bytes: t.size("PartCodeBits", PART_CODE_BITS, "The length of a part's code.");
        first_slack: t.n.count_bits;
        second_slack: t.n.count_bits;
    }
}

bundle! {
    /// Reads a stage's progress, which comes two cycles later.
    pub Look(t: &Types) {
        index: stage_bits(t);
        look: 1;
    } back {
        seen: stage_progress(t) => StageProgress;
    }
}

bundle! {
    /// Moves the stage that was looked up on by a part. The request stands until its result is accepted.
    pub Advance(t: &Types) {
        advance: 1;
        progress: stage_progress(t) => StageProgress;
        accept: 1;
    } back {
        advanced: 1;
        next_part: part(t) => Part;
        code: stage_code(t) => StageCode;
    }
}

fn word_bits(t: &Types) -> Dim {
    let widths =
        [stage_progress(t).width(), stage_rows(t).width(), stage_cursor(t).width(), stage_code(t).width()];
    t.size("StageWordBits", widths.into_iter().fold(0, u32::max), "A word of the stage table.")
}

fn as_word(t: &Types, record: impl Wire) -> Expr {
    record.expr().unsigned().resize(word_bits(t))
}

/// Declares one word of the entry of a stage that has made no row.
fn first_word(m: &mut Module, t: &Types, stage: Of<Stage>, word: Expr) -> Expr {
    let [first, second] =
        [("first", stage.first), ("second", stage.second)].map(|(name, need): (_, Of<Need>)| {
            let fields = Demand { present: need.present, producer: need.producer, rows: need.rows };
            m.pack(&format!("new_{name}"), demand(t), fields)
        });
    let fields = StageProgress { made: zeros(t.n.count_bits), finished: !stage.rows.any(), first, second };
    let progress = m.pack("new_progress", stage_progress(t), fields);
    let y = zeros(t.n.count_bits + 2);
    let fields = StageRows { y, y_step: stage.y_step, part_rows: stage.part_rows, rows: stage.rows };
    let rows = m.pack("new_rows", stage_rows(t), fields);
    let (first_slack, second_slack) = (stage.first.slack, stage.second.slack);
    let fields = StageCode { offset: stage.code, bytes: stage.code_bytes, first_slack, second_slack };
    let code = m.pack("new_code", stage_code(t), fields);
    let cursors = [("source", stage.source), ("side", stage.side), ("dest", stage.dest)];
    let [source, side, dest] = cursors.map(|(name, cursor): (_, Of<Cursor>)| {
        let fields = StageCursor { offset: zeros(t.n.offset_bits), step: cursor.step, wrap: cursor.wrap };
        m.pack(&format!("new_{name}"), stage_cursor(t), fields).whole
    });
    let fresh = m.signal("new_word", word_bits(t));
    m.comb(&[], |b| {
        b.case(word, |c| {
            for (&name, record) in StageWord::ALL.iter().zip([rows.whole, source, side, dest, code.whole]) {
                c.arm(t.variant(name), |b| b.set(fresh, as_word(t, record)));
            }
            c.default(|b| b.set(fresh, as_word(t, progress)));
        });
    });
    fresh
}

/// Notes the next part as its words pass, and declares what is written back for each.
fn moved_word(m: &mut Module, t: &Types, advance: Advance, read: Expr, word: Expr, writes: Expr) -> Expr {
    let (progress, y_bits) = (advance.progress, t.n.count_bits + 2);
    let at = |name: StageWord| word.eq(t.variant(name));
    let rows = m.unpack("rows", stage_rows(t), read, 0);
    let rows_left = m.delay("rows_left", rows.rows - progress.made);
    let is_last = m.wire("is_last", rows_left.le(rows.part_rows));
    let own = stage!(m, "part", writes & at(StageWord::Rows);
        last = is_last, rows = is_last.mux(rows_left, rows.part_rows), y = rows.y, y_step = rows.y_step);
    let next_rows =
        m.pack("next_rows", stage_rows(t), StageRows { y: rows.y + rows.y_step.resize(y_bits), ..*rows });

    let cursor = m.unpack("cursor", stage_cursor(t), read, 0);
    let [source, side, dest] =
        [("source", StageWord::Source), ("side", StageWord::Side), ("dest", StageWord::Dest)]
            .map(|(name, own)| m.capture(&format!("{name}_part"), writes & at(own), cursor.offset));
    m.assign_fields(advance.next_part, Part { rows: own.rows, y: own.y, source, side, dest });
    let moved = m.delay("moved", cursor.offset + cursor.step);
    let beyond =
        m.wire("beyond", moved.resize(t.n.offset_bits + 1) - cursor.wrap.resize(t.n.offset_bits + 1));
    let offset = beyond.msb().mux(moved, beyond.bits(0, t.n.offset_bits));
    let next_cursor = m.pack("next_cursor", stage_cursor(t), StageCursor { offset, ..*cursor });

    let [first, second] =
        [("next_first", progress.first), ("next_second", progress.second)].map(|(name, old)| {
            m.pack(name, demand(t), Demand { rows: old.rows + own.y_step.resize(y_bits).signed(), ..*old })
        });
    let fields = StageProgress { made: progress.made + own.rows, finished: own.last, first, second };
    let next_progress = m.pack("next_progress", stage_progress(t), fields);
    m.unused("finished", progress.finished);
    let others = at(StageWord::Code).mux(as_word(t, next_progress), as_word(t, next_cursor));
    m.wire("next_word", at(StageWord::Rows).mux(as_word(t, next_rows), others))
}

pub fn stage_table(t: &Types) -> Module {
    let mut m = Module::new(
        "stage_table",
        "Holds the stages in one narrow single-port RAM. Parts take hundreds of cycles, so it can afford to \
         store a stage a word a cycle, and to move one on a word at a time. It does one thing at a time.",
    );
    let stages = m.stream_in("stage", t.of::<SetStage>());
    let (look, advance) = (Look::input(&mut m, t), Advance::input(&mut m, t));

    m.section("Words and phases");
    let word = m.reg("word", t.choice::<StageWord>(), t.variant(StageWord::Rows));
    let phase = m.reg("phase", t.choice::<WordPhase>(), t.variant(WordPhase::Read));
    let at = |name: StageWord| word.q.eq(t.variant(name));
    let during = |name: WordPhase| advance.advance & phase.q.eq(t.variant(name));
    m.assign(stages.ready, at(StageWord::Progress));
    m.assign(advance.advanced, at(StageWord::Code) & phase.q.eq(t.variant(WordPhase::Write)));
    m.comb(&[word, phase], |b| {
        b.when(advance.advance & (!advance.advanced | advance.accept), |b| {
            b.set(phase.d, phase.q.unsigned() + 1)
        });
        b.when(stages.ready | advance.accept, |b| b.set(word.d, t.variant(StageWord::Rows)))
            .else_when(stages.valid | (during(WordPhase::Write) & !advance.advanced), |b| {
                b.set(word.d, word.q.unsigned() + 1)
            });
    });

    m.section("The RAM");
    let ram_data = m.signal("ram_data", word_bits(t));
    let read = m.delay("read", ram_data);
    m.assign(look.seen, read.bits(0, look.seen.dim()));
    m.assign(advance.code, read.bits(0, advance.code.dim()));
    m.comment("The code's word never changes, so the progress is written in its turn.");
    let updates =
        m.wire("updates", at(StageWord::Code).mux(during(WordPhase::Add), during(WordPhase::Write)));
    let to_progress = m.wire("to_progress", look.look | (updates & at(StageWord::Code)));
    let index = stages.valid.mux(stages.data.index, look.index);
    let address = m.wire("address", cat([to_progress.mux(t.variant(StageWord::Progress), word.q), index]));
    let fresh = first_word(&mut m, t, stages.data.stage, word.q);
    let moved = moved_word(&mut m, t, advance, read, word.q, updates);
    let write = RamWrite::whole(stages.valid | updates, address, stages.valid.mux(fresh, moved));
    let select = m.wire("select", write.enable | look.look | during(WordPhase::Read));
    let depth = m.local("WordsPerStage", StageWord::ALL.len()) * m.local("Stages", STAGES);
    single_port(&mut m, "entries", depth, select, write, ram_data);
    m
}
