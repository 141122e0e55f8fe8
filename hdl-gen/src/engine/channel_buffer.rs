//! The biases and scales of a core's output channels.

use pecring_spec::isa::Coding;
use pecring_spec::requant::{CHANNEL_BYTES, Channel, NarrowChannel, SUM_BITS};
use pecring_sv::*;

use super::records::{channel_bits, channel_row_bits};
use crate::bus::Piece;
use crate::cells::{RamWrite, byte_mask, low, refit, registers, storage};
use crate::{Fields, Types};

/// Deeper buffers are smaller as macros, whose late data then sets the clock.
const MOST_FLOP_ROWS: u32 = 64;

/// The bytes of a padded row of channels that a piece writes, and their values.
pub fn channel_row(m: &mut Module, t: &Types, load: Rec<Piece>) -> [Expr; 2] {
    let placed = |pitch: u32| {
        [
            byte_mask(low(load.address, pitch.ilog2()), load.bytes, pitch),
            refit(load.data, load.address, pitch),
        ]
    };
    let (pitch, [mask, data]) = (t.channel_row_bytes(), placed(t.channel_row_bytes()));
    if !t.packs_channels() {
        return [mask, data];
    }
    let [narrow_mask, narrow_data] = placed(pitch / 2);
    let (narrow_mask, narrow_data) = (m.wire("narrow_mask", narrow_mask), m.wire("narrow_data", narrow_data));
    let (wide_mask, wide_data) = (m.signal("widened_mask", pitch), m.signal("widened_data", 8 * pitch));
    let bytes = m.local("ChannelBytes", CHANNEL_BYTES);
    m.generate("gen_narrow", "i", pitch / CHANNEL_BYTES, |m, i| {
        let narrow = m.unpack("narrow", t.of::<NarrowChannel>(), narrow_data, i);
        let Fields::<NarrowChannel> { bias, multiplier, exponent } = *narrow;
        let fields = Fields::<Channel> { bias: bias.resize(SUM_BITS), multiplier, exponent };
        let wide = m.pack("wide", t.of::<Channel>(), fields);
        m.assign(wide_data.part(i, bytes * 8), wide.whole.unsigned().resize(bytes * 8));
        m.assign(wide_mask.part(i, bytes), narrow_mask.bit(i * (bytes / 2)).repeat(bytes));
    });
    m.unused_rest("narrow_mask", narrow_mask);
    let is_narrow = m.wire("is_narrow", load.format.coding.eq(t.variant(Coding::Narrow)));
    [is_narrow.mux(wide_mask, mask), is_narrow.mux(wide_data, data)]
}

pub fn channel_buffer(t: &Types) -> Module {
    let mut m = Module::new(
        "channel_buffer",
        "Holds rows of channel constants, one channel for each requantiser, without the padding that they \
         arrive with. A row that is read comes one cycle later and holds until the next read.",
    );
    let row_bytes =
        t.size("ChannelRowBytes", t.channel_row_bytes(), "A row of channel constants in a transfer.");
    m.port_group("Writes, with a mask bit for each byte");
    let write_row = m.input("write_row", channel_bits(t));
    let write_mask = m.input("write_mask", row_bytes);
    let write_data = m.input("write_data", 8 * row_bytes);
    m.port_group("Reads");
    let read = m.input("channel_read", 1);
    let read_row = m.input("channel_row", channel_bits(t));
    let channels = m.output("channels", channel_row_bits(t));

    // The buffer knows a channel only as bits.
    let bits = m.local("StoredBits", t.of::<Channel>().dim());
    let pitch = m.local("ChannelBytes", CHANNEL_BYTES);
    // A narrow bus brings a channel in pieces.
    let piece_bits = (8 * t.bus_bytes).min(bits.value());
    let starts: Vec<_> = (0..bits.value()).step_by(piece_bits as usize).collect();
    m.generate("gen_requantiser", "i", t.n.step_lanes, |m, i| {
        let writes = starts.iter().rev().map(|start| write_mask.bit(i * pitch + start / 8));
        let (writes, data) =
            (m.wire("writes", cat(writes)), m.wire("data", write_data.bits(i * pitch * 8, bits)));
        if t.channel_rows <= MOST_FLOP_ROWS {
            let word = m.signal("word", bits);
            for (piece, &start) in (0..).zip(&starts) {
                let [from, to] =
                    [data, word].map(|all| all.bits(start, piece_bits.min(bits.value() - start)));
                let write = RamWrite::whole(writes.bit(piece), write_row, from);
                registers(m, &format!("piece_{piece}"), t.channel_rows, write, read_row, to);
            }
            let word = m.capture("word", read, word);
            m.assign(channels.part(i, t.of::<Channel>().dim()), word);
        } else {
            let word = m.signal("word", piece_bits * writes.width());
            let write = RamWrite {
                enable: writes.any(),
                address: write_row,
                mask: writes,
                data: data.resize(word.dim()),
            };
            storage(m, "constants", t.channel_rows, write, (read, read_row), word);
            m.assign(channels.part(i, t.of::<Channel>().dim()), word.bits(0, bits));
            m.unused_rest("padding", word);
        }
    });
    m.unused_rest("transfer_padding", (write_mask, write_data));
    m
}
