//! The inner loops of a compute instruction.

use pecring_spec::isa::{COUNT_BITS, Compute, Layer, Operator, Side, TAP_BITS};
use pecring_sv::*;

use super::records::{Rows, Scan, Ticket, position, rows, scan, ticket};
use crate::Types;
use crate::array::{Beat, Feed, Task, beat, row_bits, tap_bits, task};
use crate::cells::{low, wrap};

pub fn tap_walker(t: &Types) -> Module {
    let mut m = Module::new(
        "tap_walker",
        "Turns each position into reads, one a cycle: the window's beats, cut into tasks, then any side \
         operands. It marks the bytes that lie outside the image, and writes the ticket that tells the \
         drain how to finish the sums.",
    );
    let op = m.input("op", t.of::<Compute>());
    let layer = m.input("layer", t.of::<Layer>());
    let input = m.stream_in("position", position(t));
    m.port_group("Whether every queue downstream can take a beat");
    let room = m.input("room", 1);
    let out = m.request_out("scan", scan(t));
    let ticket_valid = m.output("ticket_valid", 1);
    let ticket = m.output("ticket", ticket(t));
    let at = input.data;
    let (bits, byte_bits, run_bits) = (t.address_bits(), bits_for(t.word_bytes()), op.run_bytes.width());
    let is = |operator| layer.op.eq(t.variant(operator));

    m.comment("What the loops test is decoded a cycle ahead.");
    let sparse = m.delay("sparse", is(Operator::Convolve));
    let has_side = m.delay("has_side", op.side.ne(t.variant(Side::None)));
    let short_run = m.delay("short_run", !is(Operator::Convolve) | op.run_bytes.le(t.scan_bytes()));
    let [tap_rows, all_columns] = [m.delay("tap_rows", op.tap_rows), m.delay("tap_columns", op.tap_columns)];
    let new_columns = m.delay("new_columns", op.tap_columns - layer.kept_columns);
    m.assign(out.valid, input.valid & room);
    let in_side = m.reg("in_side", 1, 0);
    let window_beat = m.wire("window_beat", out.fire() & !in_side.q);

    m.section("The window");
    m.comment("The counts start at 1. Offsets are from the position.");
    let [tap_row, tap_column] = ["tap_row", "tap_column"].map(|name| m.reg(name, TAP_BITS, 1));
    let [column_x, beat_x] = ["column_x", "beat_x"].map(|name| m.reg(name, bits + 1, 0));
    let (in_run, run_rest) = (m.reg("in_run", 1, 0), m.reg_no_reset("run_rest", run_bits));
    let [run_row, beat_row] = ["run_row", "beat_row"].map(|name| m.reg(name, row_bits(t), 0));
    let (lower_y, lower_source) =
        (m.reg_no_reset("lower_y", signed(COUNT_BITS + 2)), m.reg_no_reset("lower_source", bits));
    let top_row = m.wire("top_row", tap_row.q.eq(1));
    let y = m.wire("y", top_row.mux(at.y, lower_y.q));
    let source = m.wire("source", top_row.mux(at.source, lower_source.q));
    let next_source = wrap(&mut m, "next_source", source, op.source_tap_step, op.source_end, op.source_wrap);

    let run_left = m.wire("run_left", in_run.q.mux(run_rest.q, op.run_bytes));
    let run_ends = m.wire("run_ends", in_run.q.mux(run_rest.q.le(t.scan_bytes()), short_run));
    let column_ends = m.wire("column_ends", run_ends & tap_row.q.eq(tap_rows));
    let window_ends =
        m.wire("window_ends", column_ends & tap_column.q.eq(at.first_column.mux(all_columns, new_columns)));
    m.comb(
        &[tap_row, tap_column, column_x, beat_x, in_run, run_rest, run_row, beat_row, lower_y, lower_source],
        |b| {
            b.when(window_beat & !run_ends, |b| {
                b.set(in_run.d, 1);
                b.set(run_rest.d, run_left - t.scan_bytes());
                b.set(beat_x.d, beat_x.q + t.scan_bytes());
                b.set(beat_row.d, beat_row.q + t.scan_per_pec());
            })
            .else_when(window_beat, |b| {
                b.set(tap_row.d, column_ends.mux(1, tap_row.q + 1));
                b.set(lower_y.d, y + layer.tap_y_step.resize(COUNT_BITS + 2).signed());
                b.set(lower_source.d, next_source);
                b.when(sparse | is(Operator::Depthwise), |b| {
                    b.set(run_row.d, run_row.q + sparse.mux(low(op.run_rows, row_bits(t)), 1));
                });
                b.when(window_ends, |b| {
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
            });
        },
    );

    m.section("Padding");
    let x = m.wire("x", at.x + beat_x.q.signed());
    let run_bytes = run_ends.mux(low(run_left, byte_bits), t.scan_bytes());
    let window_bytes = m.wire("window_bytes", sparse.mux(run_bytes, low(at.lanes, byte_bits)));
    let in_rows = m.wire("in_rows", !y.msb() & y.unsigned().lt(op.height.resize(COUNT_BITS + 2)));
    let to_start = m.wire("to_start", -x.resize(bits + 2));
    let to_end = m.wire("to_end", op.row_bytes.resize(bits + 2).signed() - x.resize(bits + 2));
    let clip = |count: Expr| {
        let beyond =
            count.bits(byte_bits, bits + 1 - byte_bits).any() | low(count, byte_bits).gt(window_bytes);
        count.msb().mux(0, beyond.mux(window_bytes, low(count, byte_bits)))
    };

    m.section("Tasks");
    let beats = m.reg("beats", tap_bits(t), 1);
    let task_row = m.reg("task_row", row_bits(t), 0);
    let operand_beats = if t.zero_skip { t.task_beats() } else { 1 };
    let limit = sparse.mux(operand_beats, is(Operator::Max).mux(1, lit(tap_bits(t), t.task_taps())));
    let close = m.wire("close", window_ends | beats.q.eq(limit));
    m.comb(&[beats, task_row], |b| {
        b.when(window_beat & close, |b| {
            b.set(beats.d, 1);
            b.set(task_row.d, beat_row.d);
        })
        .else_when(window_beat, |b| b.set(beats.d, beats.q + 1));
    });
    let kept = |edge: Expr| edge.mux(0, layer.kept_taps);
    let taps = m.wire("taps", beats.q + kept(at.first_column));
    let job = Task {
        op: layer.op,
        zero: layer.zero.unsigned(),
        row: at.weight_row + task_row.q,
        taps,
        spent: taps - kept(at.last_column),
        last: window_ends,
    };
    let job = m.pack("job", task(t), job);
    m.assert("kept_window_is_one_task", (window_beat & close & layer.kept_taps.any()).implies(window_ends));

    m.section("Side operands");
    m.comment("They follow the window, as the drain takes them only once it has the sums.");
    let side_is = |side| op.side.eq(t.variant(side));
    let term = m.reg("term", op.side_terms.width(), 1);
    let lanes_left = m.reg_no_reset("lanes_left", bits_for(t.lanes));
    let [step_address, side_address] =
        ["step_address", "side_address"].map(|name| m.reg_no_reset(name, bits));
    let last_step =
        m.wire("last_step", if t.block_steps() > 1 { lanes_left.q.le(t.step_lanes()) } else { ones(1) });
    let last_term = m.wire("last_term", term.q.eq(op.side_terms));
    let side_ends = m.wire("side_ends", !side_is(Side::Sums) | (last_term & last_step));
    m.comb(&[in_side, term, lanes_left, step_address, side_address], |b| {
        b.when(!in_side.q, |b| {
            b.set(in_side.d, window_beat & window_ends & has_side);
            b.set(lanes_left.d, at.lanes);
            b.set(step_address.d, at.side);
            b.set(side_address.d, step_address.d);
        })
        .else_when(out.fire() & (side_ends | last_term), |b| {
            b.set(in_side.d, !side_ends);
            b.set(term.d, 1);
            b.set(lanes_left.d, lanes_left.q - t.step_lanes());
            b.set(step_address.d, step_address.q + 4 * t.step_lanes());
            b.set(side_address.d, step_address.d);
        })
        .else_when(out.fire(), |b| {
            b.set(term.d, term.q + 1);
            b.set(side_address.d, side_address.q + op.side_term_step);
        });
    });
    let sum_bytes = low(last_step.mux(lanes_left.q, t.step_lanes()), byte_bits) << 2;
    let side_bytes =
        side_is(Side::Sums).mux(sum_bytes, side_is(Side::Bytes).mux(low(at.lanes, byte_bits), 1));

    m.section("Outputs");
    let bytes = m.wire("bytes", in_side.q.mux(side_bytes, window_bytes));
    let purpose = Beat {
        feed: in_side
            .q
            .mux(t.variant(Feed::Side), sparse.mux(t.variant(Feed::Operands), t.variant(Feed::Taps))),
        bytes,
        row: at.weight_row + beat_row.q,
        close: close & !in_side.q,
        job,
    };
    let purpose = m.pack("purpose", beat(t), purpose);
    m.assign_fields(
        out.data,
        Scan {
            shared: in_side.q.mux(op.side_shared, op.source_shared),
            address: in_side.q.mux(side_address.q, source + low(x, bits)),
            low: in_side.q.mux(0, clip(to_start)),
            high: in_side.q.mux(bytes, in_rows.mux(clip(to_end), 0)),
            beat: purpose,
        },
    );
    m.assign(input.ready, out.fire() & in_side.q.mux(side_ends, window_ends & !has_side));
    let [weights, channels] = [op.weight_rows, op.channel_rows].map(|rows| op.release_rows.mux(rows, 0));
    let spent = m.pack("spent", rows(t), Rows { weights, channels });
    m.assign(ticket_valid, window_beat & window_ends);
    m.assign_fields(
        ticket,
        Ticket {
            shared: op.dest_shared,
            dest: at.dest,
            lanes: at.lanes,
            raw: op.raw,
            side: op.side,
            side_terms: op.side_terms,
            channel_row: at.channel_row,
            finish: layer.finish,
            last: at.last,
            spent,
        },
    );
    m.unused_rest("fields", (op, layer));
    m
}
