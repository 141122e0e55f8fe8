//! Where a core's constants arrive.

use pecring_spec::isa::Space;
use pecring_sv::*;

use super::channel_buffer::{channel_buffer, channel_row};
use super::matrix_writer::{MatrixWrite, matrix_writer};
use super::records::{Loads, channel_bits, channel_row_bits, rows, stock};
use super::row_buffer::{Books, row_buffer};
use super::weight_filter::{Marks, mark_rows};
use crate::Types;
use crate::array::{Fill, weight_slice_bytes};
use crate::bus::UnpackedRows;
use crate::cells::{byte_mask, low, refit};
use crate::fabric::{Flit, flit};
use crate::requantiser::TableWrite;

pub fn weight_store(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_store",
        "Appends arriving weights and channel constants to their buffers, and holds the latter. The weight \
         loader reserves room first, so what it sends is always accepted; the core's mover waits for room.",
    );
    let Loads { ask, reserve, load_valid, load } = Loads::input(&mut m, t);
    let fits = m.output("fits", 1);
    let unpacked = UnpackedRows::input(&mut m, t, 1);
    let moved = m.stream_in("moved", flit(t));
    let stock = m.output("stock", stock(t));
    let [claim, spent] = ["claim", "spent"].map(|name| m.input(name, rows(t)));
    m.port_group("To the PECs' weight RAMs");
    let fill = Fill::output(&mut m, t, t.n.pecs);
    let marks = t.skips_weights().then(|| {
        m.port_group("To the weight filter");
        Marks::output(&mut m, t)
    });
    m.port_group("To the requantisers");
    let channel_read = [m.input("channel_read", 1), m.input("channel_row", channel_bits(t))];
    let channels = m.output("channels", channel_row_bits(t));
    let table = TableWrite::output(&mut m, t);
    let loads = |space| load_valid & load.to.eq(t.variant(space));

    m.section("Weights");

    let shape = (t.weight_rows, t.weight_row_bytes());
    let free_weights = m.signal("free_weights", bits_for(shape.0 * shape.1));
    let (padded, matrix) = part_matrices(&mut m, t, moved, free_weights);
    let filled = write_weights(&mut m, t, unpacked, (padded, matrix), fill);
    if let Some(marks) = marks {
        mark_rows(&mut m, t, fill, filled, matrix.map(|matrix| matrix.valid), marks);
    }
    let reserves = m.wire("reserves_weights", reserve & !ask.channels);
    let [reserved, carried] = [ask.bytes, moved.data.bytes].map(|bytes| low(bytes, free_weights.dim()));
    let completed = matrix.map(|matrix| cat([matrix.completed, zeros(shape.1.ilog2())]));
    let weight_tail = m.signal("weight_tail", fill.row.dim());
    m.assign(fill.row, matrix.map_or(weight_tail, |matrix| weight_tail + matrix.row));
    let books = Books {
        reserve: reserves,
        asked: reserved,
        moved: padded.fire().mux(carried, completed.unwrap_or(zeros(carried.dim()))),
        filled,
        claim: claim.weights,
        spent: spent.weights,
        free: free_weights,
        tail: weight_tail,
        head: stock.weight_head,
        level: stock.level.weights,
    };
    m.instance(&row_buffer(shape), "u_weights").bundle("", books).done();
    m.assign(padded.ready, free_weights.any());
    m.assert("one_writer_at_a_time", moved.valid.implies(!unpacked.valid & !reserves));

    m.section("Channel constants");
    let shape @ (_, pitch) = (t.channel_rows, t.channel_row_bytes());
    let [mask, data] = channel_row(&mut m, t, load);
    let mask = m.wire("channel_mask", loads(Space::Channels).mux(mask, 0));
    let data = m.wire("channel_data", data);
    let (tail, free_channels) =
        (m.signal("channel_tail", channel_bits(t)), m.signal("free_channels", bits_for(shape.0 * pitch)));
    let books = Books {
        reserve: reserve & ask.channels,
        asked: low(ask.bytes, free_channels.dim()),
        moved: zeros(free_channels.dim()),
        filled: mask.msb().resize(channel_bits(t) + 1),
        claim: claim.channels,
        spent: spent.channels,
        free: free_channels,
        tail,
        head: stock.channel_head,
        level: stock.level.channels,
    };
    m.instance(&row_buffer(shape), "u_channels").bundle("", books).done();
    m.instance(&channel_buffer(t), "u_channel_buffer")
        .ports(&[("write_row", tail), ("write_mask", mask), ("write_data", data)])
        .alike((channel_read, channels))
        .done();
    let wide = ask.bytes.width().max(free_weights.width()).max(free_channels.width());
    m.assign(
        fits,
        low(ask.bytes, wide).le(ask.channels.mux(low(free_channels, wide), low(free_weights, wide))),
    );

    m.section("Function table");
    m.assign(table.write, loads(Space::Table));
    m.assign(table.row, load.address.bits(t.table_word_bytes().ilog2(), table.row.dim()));
    m.assign(table.data, refit(load.data, load.address, t.table_word_bytes()));
    m.unused_rest("fields", (load, moved.data));
    m
}

/// Sends the flits of matrices to their writer. Gives the others, which carry padded rows, and its writes.
fn part_matrices(
    m: &mut Module,
    t: &Types,
    moved: Stream<Rec<Flit>>,
    free_bytes: Expr,
) -> (Stream<Rec<Flit>>, Option<MatrixWrite>) {
    if !t.matrix_products {
        return (moved, None);
    }
    let is_matrix = moved.data.matrix.present;
    let [padded, matrix] = [("padded_ready", !is_matrix), ("matrix_ready", is_matrix)]
        .map(|(name, kind)| Stream { valid: moved.valid & kind, ready: m.signal(name, 1), ..moved });
    m.assign(moved.ready, is_matrix.mux(matrix.ready, padded.ready));
    let write = MatrixWrite::signals(m, t);
    m.instance(&matrix_writer(t), "u_matrix_writer")
        .stream("flit", matrix)
        .port("free_rows", free_bytes.bits(t.weight_row_bytes().ilog2(), write.completed.dim()))
        .alike(write)
        .done();
    (padded, Some(write))
}

/// Drives all of `fill` but its row, and gives how many rows that completes.
fn write_weights(
    m: &mut Module,
    t: &Types,
    unpacked: UnpackedRows,
    (moved, matrix): (Stream<Rec<Flit>>, Option<MatrixWrite>),
    fill: Fill,
) -> Expr {
    let (pitch, rows, flit) = (t.weight_row_bytes(), t.fill_rows(), moved.data);
    let slices = m.local("SlicesPerRow", t.lanes / weight_slice_bytes(t));
    let slice_bytes = m.local("SliceBytes", weight_slice_bytes(t));
    m.comment("The mover writes part or all of one padded row, in which each PEC's lanes are adjacent.");
    let mask = m.wire("moved_mask", byte_mask(low(flit.address, pitch.ilog2()), flit.bytes, pitch));
    let row = m.wire("moved_row", refit(flit.data, flit.address, pitch));
    let bits = fill.row.dim() + 1;
    let (mut valid, mut filled) = (moved.fire(), (moved.fire() & mask.msb()).resize(bits));
    let [mask, row] = matrix.map_or([mask, row], |matrix| {
        (valid, filled) = (valid | matrix.valid, filled | matrix.completed);
        [("mask", matrix.mask, mask), ("row", matrix.data, row)].map(|(name, own, padded)| {
            m.wire(&format!("either_{name}"), matrix.valid.mux(own.resize(padded.dim()), padded))
        })
    });
    m.assign(fill.valid, unpacked.valid | valid);
    m.generate("gen_pec", "i", t.n.pecs, |m, i| {
        let own = m.signal("own_mask", slices);
        m.generate("gen_slice", "j", slices, |m, j| {
            m.assign(own.bit(j), mask.bit(i * t.n.lanes + j * slice_bytes))
        });
        let (own_mask, own_data) =
            (fill.mask.part(i, slices * rows), fill.data.part(i, t.n.lanes * 8 * rows));
        m.assign(own_mask, unpacked.valid.mux(unpacked.rows.repeat(slices), own.resize(own_mask.dim())));
        let moved = row.part(i, t.n.lanes * 8).repeat(rows);
        m.assign(own_data, unpacked.valid.mux(unpacked.data.part(i, own_data.dim()), moved));
    });
    m.unused_rest("padding", (mask, row));
    m.wire("filled", unpacked.valid.mux(unpacked.rows.count_ones(bits), filled))
}
