//! Where a core's constants arrive.

use pecring_spec::isa::{Space, TABLE_WORD_BYTES};
use pecring_spec::record::Value;
use pecring_spec::requant::{CHANNEL_BYTES, Channel};
use pecring_sv::*;

use super::records::{channel_bits, channel_row_bits, loader_ports, rows, stock, table_ports};
use super::row_buffer::row_buffer;
use crate::Types;
use crate::array::{fill_ports, weight_slice_bytes};
use crate::cells::{RamWrite, byte_mask, low, refit, storage};
use crate::fabric::flit;

/// A piece, placed in a buffer's row.
struct RowWrite {
    mask: Expr,
    data: Expr,
}

fn row_write(m: &mut Module, name: &str, valid: Expr, piece: Expr, row_bytes: u32) -> RowWrite {
    let address = piece.field("address");
    let mask = byte_mask(low(address, row_bytes.ilog2()), piece.field("bytes"), row_bytes);
    let mask = m.wire(&format!("{name}_mask"), valid.mux(mask, 0));
    RowWrite { mask, data: m.wire(&format!("{name}_data"), refit(piece.field("data"), address, row_bytes)) }
}

pub fn weight_store(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_store",
        "Appends arriving weights and channel constants to their buffers, and holds the latter. The weight \
         loader reserves room first, so its pieces are always accepted; the core's mover waits for room.",
    );
    let [ask, reserve, load_valid, load] = loader_ports(t).map(|(name, ty)| m.input(name, ty));
    let fits = m.output("fits", 1);
    let moved = m.stream_in("moved", flit(t));
    let stock = m.output("stock", stock(t));
    let [claim, spent] = ["claim", "spent"].map(|name| m.input(name, rows(t)));
    m.port_group("To the PECs' weight RAMs");
    let [fill_valid, fill_row, fill_mask, fill_data] =
        fill_ports(t, t.pecs_per_chain).map(|(name, width)| m.output(name, width));
    m.port_group("To the requantisers");
    let channel_read = m.input("channel_read", 1);
    let channel_row = m.input("channel_row", channel_bits(t));
    let channels = m.output("channels", channel_row_bits(t));
    let [table_write, table_row, table_data] = table_ports().map(|(name, width)| m.output(name, width));
    let loads = |space| load_valid & load.field("to").eq(t.variant(space));
    let books = |m: &mut Module, buffer: &str, (rows, row_bytes): (u32, u32), ports: [Expr; 4]| {
        let free = m.signal(&format!("free_{buffer}"), bits_for(rows * row_bytes));
        m.instance(&row_buffer(rows, row_bytes), &format!("u_{buffer}"))
            .ports(&[
                ("free", free),
                ("reserve", ports[0]),
                ("tail", ports[1]),
                ("filled", ports[2]),
                ("head", ports[3]),
            ])
            .ports(&[
                ("level", stock.field("level").field(buffer)),
                ("claim", claim.field(buffer)),
                ("spent", spent.field(buffer)),
            ])
            .done();
        free
    };
    let reserved = |wanted: Expr, bits| (reserve & wanted).mux(low(ask.field("bytes"), bits), 0);

    m.section("Weights");
    let loaded = row_write(&mut m, "loaded", loads(Space::Weights), load, t.weight_row_bytes());
    let relayed = row_write(&mut m, "relayed", moved.fire(), moved.data, t.weight_row_bytes());
    let mask = m.wire("weight_mask", loaded.mask | relayed.mask);
    m.assign(fill_valid, loads(Space::Weights) | moved.fire());
    let slice = weight_slice_bytes(t);
    m.generate("gen_slice", "i", fill_mask.width(), |m, i| m.assign(fill_mask.bit(i), mask.bit(i * slice)));
    m.assign(
        fill_data,
        moved.valid.mux(low(relayed.data, fill_data.width()), low(loaded.data, fill_data.width())),
    );
    let bits = bits_for(t.weight_rows * t.weight_row_bytes());
    let taken =
        moved.fire().mux(low(moved.data.field("bytes"), bits), reserved(!ask.field("channels"), bits));
    let ports = [taken, fill_row, mask.msb(), stock.field("weight_head")];
    let free_weights = books(&mut m, "weights", (t.weight_rows, t.weight_row_bytes()), ports);
    m.assign(moved.ready, free_weights.any());
    m.assert(
        "one_writer_at_a_time",
        moved.valid.implies(!loads(Space::Weights) & !(reserve & !ask.field("channels"))),
    );

    m.section("Channel constants");
    let written = row_write(&mut m, "constants", loads(Space::Channels), load, t.channel_row_bytes());
    let tail = m.signal("channel_tail", channel_bits(t));
    let taken = reserved(ask.field("channels"), bits_for(t.channel_rows * t.channel_row_bytes()));
    let ports = [taken, tail, written.mask.msb(), stock.field("channel_head")];
    let free_channels = books(&mut m, "channels", (t.channel_rows, t.channel_row_bytes()), ports);
    let (bits, slice) = (Channel::bits(t), t.bus_bytes.min(CHANNEL_BYTES));
    // A channel that arrives in pieces is stored in whole pieces.
    let stored = if slice == CHANNEL_BYTES { bits } else { bits.next_multiple_of(8 * slice) };
    m.generate("gen_requantiser", "i", t.step_lanes(), |m, i| {
        let pieces = (0..stored.div_ceil(8 * slice))
            .rev()
            .map(|piece| written.mask.bit(i * CHANNEL_BYTES + piece * slice));
        let mask = m.wire("mask", cat(pieces));
        let write = RamWrite {
            enable: mask.any(),
            address: tail,
            mask,
            data: written.data.bits(i * (8 * CHANNEL_BYTES), stored),
        };
        let word = m.signal("word", stored);
        storage(m, "constants", t.channel_rows, write, (channel_read, channel_row), word);
        m.assign(channels.part(i, bits), word.bits(0, bits));
        m.unused_rest("padding", &[word]);
    });
    let wide = ask.field("bytes").width().max(free_weights.width()).max(free_channels.width());
    m.assign(
        fits,
        low(ask.field("bytes"), wide)
            .le(ask.field("channels").mux(low(free_channels, wide), low(free_weights, wide))),
    );

    m.section("Function table");
    m.assign(table_write, loads(Space::Table));
    m.assign(table_row, load.field("address").bits(TABLE_WORD_BYTES.ilog2(), table_row.width()));
    m.assign(table_data, refit(load.field("data"), load.field("address"), TABLE_WORD_BYTES));
    m.unused_rest("bits", &[load, moved.data, mask, loaded.data, relayed.data, written.mask, written.data]);
    m
}
