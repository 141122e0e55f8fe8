//! Where a core's constants arrive.

use pecring_spec::isa::{Space, TABLE_WORD_BYTES};
use pecring_sv::*;

use super::channel_buffer::channel_buffer;
use super::records::{Loads, Rows, channel_bits, channel_row_bits, rows, stock};
use super::row_buffer::row_buffer;
use crate::Types;
use crate::array::{Fill, weight_slice_bytes};
use crate::cells::{byte_mask, low, refit, rotate};
use crate::fabric::{Placed, flit};
use crate::requantiser::TableWrite;

pub fn weight_store(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_store",
        "Appends arriving weights and channel constants to their buffers, and holds the latter. The weight \
         loader reserves room first, so its pieces are always accepted; the core's mover waits for room.",
    );
    let Loads { ask, reserve, load_valid, load } = Loads::input(&mut m, t);
    let fits = m.output("fits", 1);
    let moved = m.stream_in("moved", flit(t));
    let stock = m.output("stock", stock(t));
    let [claim, spent] = ["claim", "spent"].map(|name| m.input(name, rows(t)));
    m.port_group("To the PECs' weight RAMs");
    let Fill { valid: fill_valid, row: fill_row, mask: fill_mask, data: fill_data } =
        Fill::output(&mut m, t, t.n.pecs);
    m.port_group("To the requantisers");
    let channel_read = m.input("channel_read", 1);
    let channel_row = m.input("channel_row", channel_bits(t));
    let channels = m.output("channels", channel_row_bits(t));
    let TableWrite { write: table_write, row: table_row, data: table_data } = TableWrite::output(&mut m);
    let loads = |space| load_valid & load.to.eq(t.variant(space));
    let books = |m: &mut Module,
                 buffer: &str,
                 of: fn(Rows) -> Expr,
                 (rows, row_bytes): (u32, u32),
                 ports: [Expr; 4]| {
        let free = m.signal(&format!("free_{buffer}"), bits_for(rows * row_bytes));
        m.instance(&row_buffer(rows, row_bytes), &format!("u_{buffer}"))
            .ports(&[
                ("free", free),
                ("reserve", ports[0]),
                ("tail", ports[1]),
                ("filled", ports[2]),
                ("head", ports[3]),
            ])
            .ports(&[("level", of(*stock.level)), ("claim", of(*claim)), ("spent", of(*spent))])
            .done();
        free
    };
    let reserved = |wanted: Expr, bits| (reserve & wanted).mux(low(ask.bytes, bits), 0);

    m.section("Weights");
    m.assign(fill_valid, loads(Space::Weights) | moved.fire());
    let (granule, pitch) = (t.granule(Space::Weights), t.weight_row_bytes());
    let either = |of: &dyn Fn(Placed) -> Expr| moved.valid.mux(of(moved.data.into()), of(load.into()));
    let offset = m.wire("offset", either(&|piece| low(piece.address, granule.ilog2())));
    let bytes = m.wire("bytes", either(&|piece| low(piece.bytes, bits_for(granule))));
    let data = m.wire("data", either(&|piece| refit(piece.data, piece.address, granule)));
    let (completed, unread) = if t.fill_rows() > 1 {
        m.comment("A piece has several whole rows, each with one byte for each PEC.");
        let rows = rotate(&mut m, "rows", data, -offset);
        m.generate("gen_pec", "i", t.pecs_per_chain, |m, i| {
            m.generate("gen_row", "j", t.fill_rows(), |m, j| {
                m.assign(fill_mask.bit(i * t.fill_rows() + j), bytes.gt(j * pitch));
                m.assign(fill_data.part(i * t.fill_rows() + j, 8), rows.part(j * pitch + i, 8));
            });
        });
        (bytes >> pitch.ilog2(), rows)
    } else {
        let (mask, slice) = (m.wire("weight_mask", byte_mask(offset, bytes, pitch)), weight_slice_bytes(t));
        m.generate("gen_slice", "i", fill_mask.width(), |m, i| {
            m.assign(fill_mask.bit(i), mask.bit(i * slice))
        });
        m.assign(fill_data, low(data, fill_data.width()));
        (mask.msb(), mask)
    };
    let bits = bits_for(t.weight_rows * t.weight_row_bytes());
    let taken = moved.fire().mux(low(moved.data.bytes, bits), reserved(!ask.channels, bits));
    let ports =
        [taken, fill_row, fill_valid.mux(low(completed, bits_for(t.weight_rows)), 0), stock.weight_head];
    let free_weights =
        books(&mut m, "weights", |rows| rows.weights, (t.weight_rows, t.weight_row_bytes()), ports);
    m.assign(moved.ready, free_weights.any());
    m.assert(
        "one_writer_at_a_time",
        moved.valid.implies(!loads(Space::Weights) & !(reserve & !ask.channels)),
    );

    m.section("Channel constants");
    let (address, pitch) = (load.address, t.channel_row_bytes());
    let channel_mask =
        loads(Space::Channels).mux(byte_mask(low(address, pitch.ilog2()), load.bytes, pitch), 0);
    let channel_mask = m.wire("channel_mask", channel_mask);
    let channel_data = m.wire("channel_data", refit(load.data, address, pitch));
    let tail = m.signal("channel_tail", channel_bits(t));
    let taken = reserved(ask.channels, bits_for(t.channel_rows * t.channel_row_bytes()));
    let ports = [taken, tail, low(channel_mask.msb(), bits_for(t.channel_rows)), stock.channel_head];
    let free_channels =
        books(&mut m, "channels", |rows| rows.channels, (t.channel_rows, t.channel_row_bytes()), ports);
    m.instance(&channel_buffer(t), "u_channel_buffer")
        .ports(&[("write_row", tail), ("write_mask", channel_mask), ("write_data", channel_data)])
        .alike((channel_read, channel_row, channels))
        .done();
    let wide = ask.bytes.width().max(free_weights.width()).max(free_channels.width());
    m.assign(
        fits,
        low(ask.bytes, wide).le(ask.channels.mux(low(free_channels, wide), low(free_weights, wide))),
    );

    m.section("Function table");
    m.assign(table_write, loads(Space::Table));
    m.assign(table_row, load.address.bits(TABLE_WORD_BYTES.ilog2(), table_row.width()));
    m.assign(table_data, refit(load.data, load.address, TABLE_WORD_BYTES));
    m.unused_rest("bits", (load, moved.data, data, unread));
    m
}
