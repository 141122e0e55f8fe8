//! The outer loops of a compute instruction.

use pecring_spec::isa::{Compute, Layer, Side};
use pecring_sv::*;

use super::records::{Position, Stock, doubles, position, stock};
use crate::cells::wrap;
use crate::{Of, Types};

/// Where a block starts.
struct BlockStart {
    x: Reg,
    side: Reg,
    dest: Reg,
    weight_row: Expr,
    channel_row: Expr,
    last: Expr,
}

/// Where an output row starts.
struct RowStart {
    y: Expr,
    source: Expr,
    side: Reg,
    dest: Reg,
}

pub fn position_walker(t: &Types) -> Module {
    let mut m = Module::new(
        "position_walker",
        "Walks an instruction's blocks, output rows and output columns, a position a cycle. While no \
         instruction runs it keeps loading the first position of the next. The counts start at 1.",
    );
    let running = m.stream_in("op", t.of::<Compute>());
    let layer = m.input("layer", t.of::<Layer>());
    let stock = m.input("stock", stock(t));
    let out = m.stream_out("position", position(t));
    let op = running.data;
    let [last_column, last_row] = ["last_column", "last_row"].map(|name| m.signal(name, 1));
    let next = m.wire("next", out.fire());
    let new_row = m.wire("new_row", !running.valid | (next & last_column));
    let new_block = m.wire("new_block", !running.valid | (new_row & last_row));

    m.section("Blocks");
    let block = walk_blocks(&mut m, t, running, layer, stock, new_block);
    m.section("Rows");
    let row = walk_rows(&mut m, (op, layer), &block, [new_block, new_row], last_row);

    m.section("Columns");
    let column = m.reg_no_reset("column", op.columns.dim());
    let x = m.reg_no_reset("x", op.x.ty());
    let [side, dest] = ["side", "dest"].map(|name| m.reg_no_reset(name, t.n.address_bits));
    let first = m.reg_no_reset("first_column", 1);
    let first_column = first.q;
    m.assign(first.d, new_row | (first.q & !next));
    m.assign(last_column, column.q.eq(op.columns));
    m.comment("Past the first column, a window's kept columns are not read again.");
    let x_step = m.wire("x_step", stride(layer.x_step, x) + first_column.mux(stride(layer.kept_x, x), 0));
    m.comb(&[column, x, side, dest], |b| {
        b.when(new_row, |b| {
            b.set(column.d, 1);
            b.set(x.d, block.x.d);
            b.set(side.d, row.side.d);
            b.set(dest.d, row.dest.d);
        })
        .else_when(next, |b| {
            b.set(column.d, column.q + 1);
            b.set(x.d, x.q + x_step);
            b.set(side.d, side.q + op.side_x_step);
            b.set(dest.d, dest.q + op.dest_x_step);
        });
    });

    let last = m.wire("last", last_column & last_row & block.last);
    let position = Position {
        x: x.q,
        y: row.y,
        source: row.source,
        weight_row: block.weight_row,
        channel_row: block.channel_row,
        lanes: block.last.mux(op.last_lanes, t.n.lanes),
        side: side.q,
        dest: dest.q,
        first_column,
        last_column,
        ends_block: last_column & last_row,
        last,
    };
    m.assign(out.valid, running.valid);
    m.assign_fields(out.data, position);
    m.assign(running.ready, out.ready & last);
    m.unused_rest("fields", (op, layer, stock));
    m
}

/// An unsigned step, as a term of a signed register.
fn stride(step: Expr, of: Reg) -> Expr {
    step.resize(of.q.dim()).signed()
}

fn walk_blocks(
    m: &mut Module,
    t: &Types,
    running: Stream<Of<Compute>>,
    layer: Of<Layer>,
    stock: Rec<Stock>,
    new_block: Expr,
) -> BlockStart {
    let (op, bits) = (running.data, t.n.address_bits);
    let block = m.reg_no_reset("block", op.blocks.dim());
    let x = m.reg_no_reset("block_x", op.x.ty());
    let [side, dest] = ["block_side", "block_dest"].map(|name| m.reg_no_reset(name, bits));
    let weight_row = m.reg_no_reset("weight_row", stock.weight_head.dim());
    let channel_row = m.reg_no_reset("channel_row", stock.channel_head.dim());
    let channel_step = m.local("ChannelStep", t.block_steps() % t.channel_rows);
    let [bytes, words, sums] = [1, 2, 4].map(|each| lit(bits, t.n.lanes * each));
    let results = doubles(t, layer.finish).map_or(bytes, |doubles| doubles.mux(words, bytes));
    let side_is = |side| op.side.eq(t.variant(side));
    m.comb(&[block, x, side, dest, weight_row, channel_row], |b| {
        b.when(!running.valid, |b| {
            b.set(block.d, 1);
            b.set(x.d, op.x);
            b.set(side.d, op.side_address);
            b.set(dest.d, op.dest);
            b.set(weight_row.d, stock.weight_head + op.weight_offset);
            b.set(channel_row.d, stock.channel_head + op.channel_offset);
        })
        .else_when(new_block, |b| {
            b.set(block.d, block.q + 1);
            b.set(x.d, x.q + stride(layer.block_x_step, x));
            b.set(side.d, side.q + side_is(Side::Scalar).mux(0, side_is(Side::Sums).mux(sums, bytes)));
            b.set(dest.d, dest.q + op.raw.mux(sums, results));
            b.set(weight_row.d, weight_row.q + op.weight_step);
            b.when(op.channel_step, |b| b.set(channel_row.d, channel_row.q + channel_step));
        });
    });
    let last = m.wire("last_block", block.q.eq(op.blocks));
    BlockStart { x, side, dest, weight_row: weight_row.q, channel_row: channel_row.q, last }
}

fn walk_rows(
    m: &mut Module,
    (op, layer): (Of<Compute>, Of<Layer>),
    block: &BlockStart,
    [new_block, new_row]: [Expr; 2],
    last_row: Expr,
) -> RowStart {
    let row = m.reg_no_reset("row", op.rows.dim());
    let y = m.reg_no_reset("y", op.y.ty());
    let [source, side, dest] =
        ["source", "row_side", "row_dest"].map(|name| m.reg_no_reset(name, op.dest.dim()));
    let next_source = wrap(m, "next_source", source.q, op.source_step, op.source_end, op.source_wrap);
    m.assign(last_row, row.q.eq(op.rows));
    m.comb(&[row, y, source, side, dest], |b| {
        b.when(new_block, |b| {
            b.set(row.d, 1);
            b.set(y.d, op.y);
            b.set(source.d, op.source);
            b.set(side.d, block.side.d);
            b.set(dest.d, block.dest.d);
        })
        .else_when(new_row, |b| {
            b.set(row.d, row.q + 1);
            b.set(y.d, y.q + stride(layer.y_step, y));
            b.set(source.d, next_source);
            b.set(side.d, side.q + op.side_y_step);
            b.set(dest.d, dest.q + op.dest_y_step);
        });
    });
    RowStart { y: y.q, source: source.q, side, dest }
}
