//! The outer loops of a compute instruction.

use pecring_spec::isa::{BLOCK_BITS, COUNT_BITS, Compute, Layer, Side};
use pecring_sv::*;

use super::records::{Position, channel_bits, position, stock};
use crate::Types;
use crate::array::row_bits;
use crate::cells::wrap;

pub fn position_walker(t: &Types) -> Module {
    let mut m = Module::new(
        "position_walker",
        "Walks an instruction's blocks, output rows and output columns, a position a cycle. While no \
         instruction runs it keeps loading the first position of the next.",
    );
    let running = m.stream_in("op", t.of::<Compute>());
    let layer = m.input("layer", t.of::<Layer>());
    let stock = m.input("stock", stock(t));
    let out = m.stream_out("position", position(t));
    let (op, bits) = (running.data, t.address_bits());

    m.comment("The counts start at 1.");
    let [block, row, column] = [("block", BLOCK_BITS), ("row", COUNT_BITS), ("column", COUNT_BITS)]
        .map(|(name, bits)| m.reg_no_reset(name, bits));
    let [block_x, x] = ["block_x", "x"].map(|name| m.reg_no_reset(name, signed(bits + 1)));
    let y = m.reg_no_reset("y", signed(COUNT_BITS + 2));
    let [source, block_side, block_dest, row_side, side, row_dest, dest] =
        ["source", "block_side", "block_dest", "row_side", "side", "row_dest", "dest"]
            .map(|name| m.reg_no_reset(name, bits));
    let weight_row = m.reg_no_reset("weight_row", row_bits(t));
    let channel_row = m.reg_no_reset("channel_row", channel_bits(t));

    let first_column = m.wire("first_column", column.q.eq(1));
    let last_column = m.wire("last_column", column.q.eq(op.columns));
    let last_row = m.wire("last_row", row.q.eq(op.rows));
    let last_block = m.wire("last_block", block.q.eq(op.blocks));
    let next_source = wrap(&mut m, "next_source", source.q, op.source_step, op.source_end, op.source_wrap);
    let stride = |step: Expr, to: Reg| step.resize(to.q.width()).signed();
    m.comment("Past the first column, a window's kept columns are not read again.");
    let x_step = m.wire("x_step", stride(layer.x_step, x) + first_column.mux(stride(layer.kept_x, x), 0));

    let block_bytes = |wide: Expr| wide.mux(lit(bits, 4 * t.lanes), t.lanes);
    let side_is = |side| op.side.eq(t.variant(side));
    let start_row = |b: &mut Block| {
        b.set(column.d, 1);
        b.set(x.d, block_x.d);
        b.set(side.d, row_side.d);
        b.set(dest.d, row_dest.d);
    };
    let start_block = |b: &mut Block| {
        b.set(row.d, 1);
        b.set(y.d, op.y);
        b.set(source.d, op.source);
        b.set(row_side.d, block_side.d);
        b.set(row_dest.d, block_dest.d);
    };
    let next = m.wire("next", out.fire());
    let new_row = m.wire("new_row", !running.valid | (next & last_column));
    let new_block = m.wire("new_block", !running.valid | (new_row & last_row));
    let all = [
        block,
        block_x,
        block_side,
        block_dest,
        weight_row,
        channel_row,
        row,
        y,
        source,
        row_side,
        row_dest,
        column,
        x,
        side,
        dest,
    ];
    m.comb(&all, |b| {
        b.when(!running.valid, |b| {
            b.set(block.d, 1);
            b.set(block_x.d, op.x);
            b.set(block_side.d, op.side_address);
            b.set(block_dest.d, op.dest);
            b.set(weight_row.d, stock.weight_head + op.weight_offset);
            b.set(channel_row.d, stock.channel_head + op.channel_offset);
        })
        .else_when(new_block, |b| {
            b.set(block.d, block.q + 1);
            b.set(block_x.d, block_x.q + stride(layer.block_x_step, x));
            b.set(
                block_side.d,
                block_side.q + side_is(Side::Scalar).mux(0, block_bytes(side_is(Side::Sums))),
            );
            b.set(block_dest.d, block_dest.q + block_bytes(op.raw));
            b.set(weight_row.d, weight_row.q + op.weight_step);
            b.when(op.channel_step, |b| {
                b.set(channel_row.d, channel_row.q + t.block_steps() % t.channel_rows)
            });
        });
        b.when(new_block, start_block).else_when(new_row, |b| {
            b.set(row.d, row.q + 1);
            b.set(y.d, y.q + stride(layer.y_step, y));
            b.set(source.d, next_source);
            b.set(row_side.d, row_side.q + op.side_y_step);
            b.set(row_dest.d, row_dest.q + op.dest_y_step);
        });
        b.when(new_row, start_row).else_when(next, |b| {
            b.set(column.d, column.q + 1);
            b.set(x.d, x.q + x_step);
            b.set(side.d, side.q + op.side_x_step);
            b.set(dest.d, dest.q + op.dest_x_step);
        });
    });

    m.assign(out.valid, running.valid);
    m.assign_fields(
        out.data,
        Position {
            x: x.q,
            y: y.q,
            source: source.q,
            weight_row: weight_row.q,
            channel_row: channel_row.q,
            lanes: last_block.mux(op.last_lanes, t.lanes),
            side: side.q,
            dest: dest.q,
            first_column,
            last_column,
            last: last_column & last_row & last_block,
        },
    );
    m.assign(running.ready, out.ready & last_column & last_row & last_block);
    m.unused_rest("fields", (running.data, layer, stock));
    m
}
