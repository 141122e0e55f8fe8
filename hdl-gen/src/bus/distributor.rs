//! From AXI beats to pieces that their destination can take.

use pecring_spec::isa::{Coding, RowFormat, Space};
use pecring_sv::*;

use super::{Piece, beat_offset_bits, burst_bits, piece};
use crate::cells::{low, min, rotate, to_boundary};
use crate::{Spec, Types};

structure! {
    /// A read whose beats are due, and where its bytes go.
    pub OpenBurst = open_burst(t) {
        to: t.choice::<Space>();
        cores: t.n.cores;
        format: t.of::<RowFormat>() => Spec<RowFormat>;
        first_byte: beat_offset_bits(t), "Its place in the first beat.";
        dest: t.n.address_bits;
        bytes: burst_bits(t);
        last: 1, "The transfer's last.";
    }
}

pub fn distributor(t: &Types) -> Module {
    let mut m = Module::new(
        "distributor",
        "Cuts each beat of the oldest burst at the granules of its destination, a piece a cycle, and moves \
         every byte to its place there. The output is registered.",
    );
    let (bus, beat_bits, bits) = (t.bus_bytes, beat_offset_bits(t), t.n.bus_bytes.bits_for());
    let bursts = m.stream_in("burst", open_burst(t));
    let beats = m.stream_in("beat", t.n.bus_bits);
    let out = m.stream_out("piece", piece(t));

    let (active, load) = (m.reg("active", 1, 0), bursts.ready);
    let OpenBurst { to, cores, last, .. } = *bursts.data;
    let [to, cores, last] =
        [("to", to), ("cores", cores), ("last", last)].map(|(name, field)| m.capture(name, load, field));
    let format = m.capture("format", load, bursts.data.format);
    let shift = m.capture("shift", load, bursts.data.dest.bits(0, beat_bits) - bursts.data.first_byte);
    let cursors = [("source", beat_bits), ("dest", t.n.address_bits), ("left", burst_bits(t))]
        .map(|(name, bits)| m.reg_no_reset(name, bits));
    let [source, dest, left] = cursors.map(|cursor| cursor.q);

    let dest_room = m.signal("dest_room", bits);
    let mut up_to = |space: Space| {
        let granule = m.local(&format!("{space:?}Granule"), t.granule(space).min(bus));
        to_boundary(dest, granule, bits)
    };
    let rooms =
        [Space::Weights, Space::Channels, Space::Table, Space::Code].map(|space| (space, up_to(space)));
    let in_memory = up_to(Space::Local);
    m.comb(&[], |b| {
        b.case(to, |c| {
            for (space, room) in rooms {
                c.arm(t.variant(space), |b| b.set(dest_room, room));
            }
            c.default(|b| b.set(dest_room, in_memory));
        });
        let narrow_row = t.channel_row_bytes() / 2;
        if t.packs_channels() && narrow_row < bus {
            let is_narrow = to.eq(t.variant(Space::Channels)) & format.coding.eq(t.variant(Coding::Narrow));
            b.when(is_narrow, |b| b.set(dest_room, to_boundary(dest, narrow_row, bits)));
        }
    });
    let source_room = m.wire("source_room", to_boundary(source, t.n.bus_bytes, bits));
    let most = m.wire("most", min(source_room, dest_room));
    let ends = m.wire("ends", left.le(most.resize(burst_bits(t))));
    let bytes = m.wire("bytes", ends.mux(low(left, bits), most));

    let valid = m.reg("valid", 1, 0);
    let able = m.wire("able", active.q & (!valid.q | out.ready));
    let go = m.wire("go", able & beats.valid);
    m.assign(beats.ready, able & (ends | source_room.le(dest_room)));
    m.assign(load, !active.q | (go & ends));
    m.assign(active.d, bursts.valid | !load);
    m.assign(valid.d, go | (valid.q & !out.ready));
    m.comb(&cursors, |b| {
        b.when(load, |b| {
            b.set(cursors[0].d, bursts.data.first_byte);
            b.set(cursors[1].d, bursts.data.dest);
            b.set(cursors[2].d, bursts.data.bytes);
        })
        .else_when(go, |b| {
            b.set(cursors[0].d, source + most.bits(0, beat_bits));
            b.set(cursors[1].d, dest + most.resize(t.n.address_bits));
            b.set(cursors[2].d, left - most.resize(burst_bits(t)));
        });
    });
    let data = rotate(&mut m, "rotated", beats.data, shift);
    let fields = Piece { to, cores, format, address: dest, bytes, last: ends & last, data };
    let piece = m.pack("piece", piece(t), fields);
    let piece = m.capture("piece", go, piece);
    m.assign(out.valid, valid.q);
    m.assign(out.data, piece);
    m
}
