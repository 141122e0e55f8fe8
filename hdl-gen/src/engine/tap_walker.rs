//! The inner loops of a compute instruction.

use pecring_spec::isa::{COUNT_BITS, Compute, Layer, Operands, Operator, SPARSE_KEPT, Side, TAP_BITS};
use pecring_sv::*;

use super::records::*;
use super::side_walker::side_walker;
use crate::array::{Beat, Feed, Task, beat, row_bits, slots, tap_bits, task};
use crate::cells::{low, wrap};
use crate::{Of, Types};

/// What the loops work from.
#[derive(Clone, Copy)]
struct Given {
    op: Of<Compute>,
    layer: Of<Layer>,
    at: Rec<Position>,
    /// The operator is `Convolve`.
    sparse: Expr,
    /// A beat of the window leaves.
    next: Expr,
    two_of_four: Option<TwoOfFour>,
}

/// What 2:4 weights add to the walk.
#[derive(Clone, Copy)]
struct TwoOfFour {
    /// The instruction has such weights.
    grouped: Expr,
    /// The next beat reads nothing, and makes the PECs load the block's indices.
    loads_indices: Expr,
    /// Taps would overwrite indices that are still needed.
    waits: Expr,
}

impl TwoOfFour {
    /// `fire` says that a beat leaves, and `ends_block` that a block's last does.
    fn declare(m: &mut Module, op: Of<Compute>, sparse: Expr, [fire, ends_block]: [Expr; 2]) -> Self {
        m.port_group("A block is scanned and its sums have not come");
        let pending = m.input("pending", 1);
        let grouped = m.delay("has_indices", op.index_rows.any());
        let grouped = m.wire("grouped", sparse & grouped);
        let [loaded, held] = ["indices_loaded", "indices_held"].map(|name| m.reg(name, 1, 0));
        m.assign(loaded.d, fire.mux(!ends_block, loaded.q));
        m.comment("Indices lie in the window queue until the last sum that needs them is done.");
        m.assign(held.d, (fire & grouped) | (held.q & (pending | loaded.q)));
        Self { grouped, loads_indices: m.wire("loads_indices", grouped & !loaded.q), waits: held.q & !sparse }
    }
}

/// The window's next beat.
struct WindowBeat {
    x: Expr,
    y: Expr,
    /// The address of row `y`.
    source: Expr,
    bytes: Expr,
    /// Its first weight row and that of the beat after it, from the block's first.
    row: Reg,
    last: Expr,
}

pub fn tap_walker(t: &Types) -> Module {
    let mut m = Module::new(
        "tap_walker",
        "Turns each position into reads, one a cycle: the window's beats, cut into tasks, then any side \
         operands. It marks the bytes that lie outside the image, and tells the drain how to finish each \
         instruction and where each block of sums goes.",
    );
    let op = m.input("op", t.of::<Compute>());
    let layer = m.input("layer", t.of::<Layer>());
    let input = m.stream_in("position", position(t));
    let out = m.request_out("scan", scan(t));
    m.port_group("To the drain's queues");
    let notes = DrainNotes::output(&mut m, t);
    let at = input.data;

    m.comment("What the loops test is decoded a cycle ahead.");
    let sparse = m.delay("sparse", layer.op.eq(t.variant(Operator::Convolve)));
    let has_side = m.delay("has_side", op.side.ne(t.variant(Side::None)));
    let announced = m.reg("announced", 1, 0);
    let in_side = m.reg("in_side", 1, 0);
    let events = [out.fire(), input.ready & at.ends_block];
    let two_of_four = t.runs_two_of_four().then(|| TwoOfFour::declare(&mut m, op, sparse, events));
    let can_go = input.valid & notes.target_room & (announced.q | notes.settings_room);
    m.assign(out.valid, two_of_four.map_or(can_go, |mode| can_go & !mode.waits));
    let walks = two_of_four.map_or(out.fire(), |mode| out.fire() & !mode.loads_indices);
    let next = m.wire("window_beat", walks & !in_side.q);
    let given = Given { op, layer, at, sparse, next, two_of_four };

    m.section("The window");
    let window = walk_window(&mut m, t, given);
    let rotation = rotation(&mut m, t, given, window.last);
    m.section("Padding");
    let [first_real, past_real, outside] = clip(&mut m, t, op, &window);
    let past_real = two_of_four.map_or(past_real, |mode| mode.loads_indices.mux(0, past_real));
    m.section("Tasks");
    let (work, close) = cut_tasks(&mut m, t, given, &window);

    m.section("Side operands");
    m.comment("They follow the window, as the drain takes them only once it has the sums.");
    let side_address = m.signal("side_address", t.n.address_bits);
    let (side_bytes, side_ends) = (m.signal("side_bytes", window.bytes.dim()), m.signal("side_ends", 1));
    m.instance(&side_walker(t), "u_side_walker")
        .ports(&[("op", op.whole), ("first", at.side), ("lanes", at.lanes)])
        .ports(&[("active", in_side.q), ("next", out.fire())])
        .ports(&[("address", side_address), ("bytes", side_bytes), ("last", side_ends)])
        .done();
    let part_ends = m.wire("part_ends", walks & in_side.q.mux(side_ends, window.last));
    m.assign(in_side.d, part_ends.mux(!in_side.q & has_side, in_side.q));
    m.assign(input.ready, part_ends & (in_side.q | !has_side));

    m.section("The read");
    let bytes = m.wire("bytes", in_side.q.mux(side_bytes, window.bytes));
    let feed =
        in_side.q.mux(t.variant(Feed::Side), sparse.mux(t.variant(Feed::Operands), t.variant(Feed::Taps)));
    let beat_fields =
        Beat { feed, bytes, row: at.weight_row + window.row.q, close: close & !in_side.q, work };
    let purpose = Purpose {
        low: in_side.q.mux(0, first_real),
        high: in_side.q.mux(bytes, past_real),
        rotation,
        beat: m.pack("beat", beat(t), beat_fields),
    };
    let scan = Scan {
        shared: in_side.q.mux(op.side_shared, op.source_shared),
        address: in_side.q.mux(side_address, window.source + low(window.x, t.n.address_bits)),
        blank: !in_side.q & outside,
        purpose: m.pack("purpose", super::records::purpose(t), purpose),
    };
    m.assign_fields(out.data, scan);

    m.section("What the drain is told");
    m.assign(announced.d, (announced.q | out.fire()) & !(input.ready & at.last));
    m.assign(notes.settings_valid, out.fire() & !announced.q);
    m.assign(notes.target_valid, next & window.last);
    describe_results(&mut m, t, given, notes);
    m.unused_rest("fields", (op, layer, at));
    m
}

fn walk_window(m: &mut Module, t: &Types, given: Given) -> WindowBeat {
    let Given { op, layer, at, sparse, next, two_of_four } = given;
    let (bits, scan_bytes, byte_bits) = (t.n.address_bits, t.n.scan_bytes, t.n.word_bytes.bits_for());
    let is = |operator| layer.op.eq(t.variant(operator));
    let short_run = m.delay("short_run", !is(Operator::Convolve) | op.run_bytes.le(scan_bytes));
    let [tap_rows, all_columns] = [m.delay("tap_rows", op.tap_rows), m.delay("tap_columns", op.tap_columns)];
    let new_columns = m.delay("new_columns", op.tap_columns - layer.kept_columns);

    m.comment("The counts start at 1. Offsets are from the position.");
    let [tap_row, tap_column] = ["tap_row", "tap_column"].map(|name| m.reg(name, TAP_BITS, 1));
    let [column_x, beat_x] = ["column_x", "beat_x"].map(|name| m.reg(name, bits + 1, 0));
    let (in_run, run_rest) = (m.reg("in_run", 1, 0), m.reg_no_reset("run_rest", op.run_bytes.dim()));
    let [run_row, beat_row] = ["run_row", "beat_row"].map(|name| m.reg(name, row_bits(t), 0));
    let lower_y = m.reg_no_reset("lower_y", signed(at.y.dim()));
    let lower_source = m.reg_no_reset("lower_source", bits);
    let top_row = m.reg("top_row", 1, 1);
    let y = m.wire("y", top_row.q.mux(at.y, lower_y.q));
    let source = m.wire("source", top_row.q.mux(at.source, lower_source.q));
    let next_source = wrap(m, "next_source", source, op.source_tap_step, op.source_end, op.source_wrap);

    let run_left = m.wire("run_left", in_run.q.mux(run_rest.q, op.run_bytes));
    let run_ends = m.wire("run_ends", in_run.q.mux(run_rest.q.le(scan_bytes), short_run));
    let column_ends = m.wire("column_ends", run_ends & tap_row.q.eq(tap_rows));
    let last =
        m.wire("window_ends", column_ends & tap_column.q.eq(at.first_column.mux(all_columns, new_columns)));
    let next_tap = |b: &mut Block| {
        b.set(tap_row.d, column_ends.mux(1, tap_row.q + 1));
        b.set(top_row.d, column_ends);
        b.set(lower_y.d, y + layer.tap_y_step.resize(y.dim()).signed());
        b.set(lower_source.d, next_source);
        b.when(sparse | is(Operator::Depthwise), |b| {
            b.set(run_row.d, run_row.q + sparse.mux(low(op.run_rows, row_bits(t)), 1));
        });
        b.when(last, |b| {
            b.set(tap_column.d, 1);
            b.set(column_x.d, 0);
            b.set(run_row.d, 0);
        })
        .else_when(column_ends, |b| {
            b.set(tap_column.d, tap_column.q + 1);
            b.set(column_x.d, column_x.q + layer.tap_x_step.resize(bits + 1));
        });
        b.set(in_run.d, 0);
        b.set(beat_x.d, column_x.d);
        b.set(beat_row.d, run_row.d);
    };
    let held = [
        tap_row,
        top_row,
        tap_column,
        column_x,
        beat_x,
        in_run,
        run_rest,
        run_row,
        beat_row,
        lower_y,
        lower_source,
    ];
    m.comb(&held, |b| {
        b.when(next & !run_ends, |b| {
            b.set(in_run.d, 1);
            b.set(run_rest.d, run_left - scan_bytes);
            b.set(beat_x.d, beat_x.q + scan_bytes);
            let rows = lit(row_bits(t), slots(t));
            b.set(
                beat_row.d,
                beat_row.q + two_of_four.map_or(rows, |mode| mode.grouped.mux(SPARSE_KEPT, rows)),
            );
        })
        .else_when(next, next_tap);
    });
    let run_bytes = run_ends.mux(low(run_left, byte_bits), scan_bytes);
    let bytes = m.wire("window_bytes", sparse.mux(run_bytes, low(at.lanes, byte_bits)));
    WindowBeat { x: m.wire("x", at.x + beat_x.q.signed()), y, source, bytes, row: beat_row, last }
}

/// How far the beat's deal is moved on; see `Config::pec_of`.
fn rotation(m: &mut Module, t: &Types, Given { layer, sparse, next, .. }: Given, window_ends: Expr) -> Expr {
    let (pecs, bits) = (t.n.pecs, t.n.pecs.index_bits());
    if !t.rotates_beats() {
        return zeros(bits);
    }
    m.comment("The deal moves on by one PEC with each beat, and by one more after each round of them.");
    let [rotation, in_round] = ["rotation", "in_round"].map(|name| m.reg(name, bits, 0));
    let after = |index: Expr| {
        if pecs.value().is_power_of_two() { index + 1 } else { index.eq(pecs - 1).mux(0, index + 1) }
    };
    let turns = if t.has_int16() { sparse & layer.operands.eq(t.variant(Operands::Bytes)) } else { sparse };
    let moved = m.wire("moved_on", after(rotation.q));
    m.comb(&[rotation, in_round], |b| {
        b.when(next & window_ends, |b| {
            b.set(rotation.d, 0);
            b.set(in_round.d, 0);
        })
        .else_when(next & turns, |b| {
            b.set(rotation.d, in_round.q.eq(pecs - 1).mux(after(moved), moved));
            b.set(in_round.d, after(in_round.q));
        });
    });
    rotation.q
}

/// The beat's first byte that lies in the image, the one after its last, and whether there is none.
fn clip(m: &mut Module, t: &Types, op: Of<Compute>, window: &WindowBeat) -> [Expr; 3] {
    let (wide, byte_bits) = (t.n.address_bits + 2, window.bytes.dim());
    let (x, y) = (window.x.resize(wide), window.y);
    let in_rows = m.wire("in_rows", !y.msb() & y.unsigned().lt(op.height.resize(COUNT_BITS + 2)));
    let to_start = m.wire("to_start", -x);
    let to_end = m.wire("to_end", op.row_bytes.resize(wide).signed() - x);
    let [[first, starts_later], [past, _]] =
        [("first_real", to_start), ("past_real", to_end)].map(|(name, count)| {
            let is_long =
                count.bits(byte_bits, wide - 1 - byte_bits).any() | low(count, byte_bits).ge(window.bytes);
            let beyond = m.wire(&format!("{name}_is_beyond"), !count.msb() & is_long);
            [m.wire(name, beyond.mux(window.bytes, count.msb().mux(0, low(count, byte_bits)))), beyond]
        });
    let outside = m.wire("outside", !in_rows | starts_later | to_end.msb() | !to_end.unsigned().any());
    [first, in_rows.mux(past, 0), outside]
}

/// Gives the beat's task, and whether the beat closes it.
fn cut_tasks(m: &mut Module, t: &Types, given: Given, window: &WindowBeat) -> (Rec<Task>, Expr) {
    let Given { op, layer, at, sparse, next, two_of_four } = given;
    let bits = m.local("BeatBits", bits_for(t.task_taps().max(t.most_task_beats())));
    let operand_beats = lit(bits, m.local("TaskBeats", if t.zero_skip { t.most_task_beats() } else { 1 }));
    // A group of 2:4 weights takes a whole row of its queue, and so more than its count shows.
    let operand_beats = two_of_four.map_or(operand_beats, |mode| {
        mode.grouped.mux(m.local("GroupedBeats", t.task_beats()), operand_beats)
    });
    let (all_taps, streamed) =
        (m.local("TaskTaps", t.task_taps()), m.local("StreamedTaps", t.streamed_taps()));
    let beats = m.reg("beats", bits, 1);
    let task_row = m.reg("task_row", row_bits(t), 0);
    let lanewise = layer.kept_taps.any().mux(lit(bits, all_taps), streamed);
    let limit = m.delay("limit", layer.op.eq(t.variant(Operator::Max)).mux(1, lanewise));
    let close = m.wire("close", window.last | beats.q.eq(sparse.mux(operand_beats, limit)));
    m.comb(&[beats, task_row], |b| {
        b.when(next & close, |b| {
            b.set(beats.d, 1);
            b.set(task_row.d, window.row.d);
        })
        .else_when(next, |b| b.set(beats.d, beats.q + 1));
    });
    let kept = |edge: Expr| edge.mux(0, layer.kept_taps);
    let taps = m.wire("taps", low(beats.q, tap_bits(t)) + kept(at.first_column));
    let mut work = Task {
        op: layer.op,
        operands: layer.operands,
        zero: layer.zero.unsigned(),
        top_weight: lit(8, i8::MAX as u32) - layer.weight_zero.unsigned(),
        row: at.weight_row + task_row.q,
        taps,
        spent: taps - kept(at.last_column),
        last: window.last,
        grouped: zeros(1),
        loads_indices: zeros(1),
    };
    m.assert("kept_window_is_one_task", (next & close & layer.kept_taps.any()).implies(window.last));
    let Some(TwoOfFour { grouped, loads_indices, .. }) = two_of_four else {
        return (m.pack("work", task(t), work), close);
    };
    work.row = grouped.mux(at.weight_row, work.row);
    work.taps = loads_indices.mux(op.index_rows.resize(tap_bits(t)), taps);
    work.last = work.last & !loads_indices;
    (work.grouped, work.loads_indices) = (grouped & !loads_indices, loads_indices);
    (m.pack("work", task(t), work), close | loads_indices)
}

fn describe_results(m: &mut Module, t: &Types, Given { op, layer, at, .. }: Given, notes: DrainNotes) {
    let [weights, channels] = [op.weight_rows, op.channel_rows].map(|rows| op.release_rows.mux(rows, 0));
    let settings = Settings {
        shared: op.dest_shared,
        raw: op.raw,
        side: op.side,
        side_terms: op.side_terms,
        finish: layer.finish,
        spent: m.pack("spent", rows(t), Rows { weights, channels }),
    };
    m.assign_fields(notes.settings, settings);
    let Position { dest, lanes, channel_row, last, .. } = *at;
    m.assign_fields(notes.target, Target { dest, lanes, channel_row, last });
}
