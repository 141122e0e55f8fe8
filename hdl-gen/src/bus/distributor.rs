//! From AXI beats to pieces that their destination can take.

use pecring_spec::isa::Space;
use pecring_sv::*;

use super::{burst, burst_bits, piece};
use crate::Types;
use crate::cells::{low, min, rotate, to_boundary};

pub fn distributor(t: &Types) -> Module {
    let mut m = Module::new(
        "distributor",
        "Cuts each beat of the oldest burst at the granules of its destination, a piece a cycle, and moves \
         every byte to its place there. The output is registered.",
    );
    let (bus, beat_bits, bits) = (t.bus_bytes, t.bus_bytes.ilog2(), bits_for(t.bus_bytes));
    let bursts = m.stream_in("burst", burst(t));
    let beats = m.stream_in("beat", 8 * bus);
    let out = m.stream_out("piece", piece(t));
    let field = |name| bursts.data.field(name);

    m.comment("Past a burst's first piece, these continue where the last one ended.");
    let begun = m.reg("begun", 1, 0);
    let given =
        [("source", low(field("source"), beat_bits)), ("dest", field("dest")), ("left", field("bytes"))];
    let next = given.map(|(name, first)| m.signal(&format!("next_{name}"), first.width()));
    let go = m.signal("go", 1);
    let [source, dest, left] = [0, 1, 2].map(|index| {
        let (name, first) = given[index];
        let later = m.capture(name, go, next[index]);
        m.wire(name, begun.q.mux(later, first))
    });

    let dest_room = m.signal("dest_room", bits);
    let up_to = |space| to_boundary(dest, t.granule(space).min(bus), bits);
    m.comb(&[], |b| {
        b.case(field("to"), |c| {
            for space in [Space::Weights, Space::Channels, Space::Table, Space::Code] {
                c.arm(t.variant(space), |b| b.set(dest_room, up_to(space)));
            }
            c.default(|b| b.set(dest_room, up_to(Space::Local)));
        });
    });
    let source_room = m.wire("source_room", to_boundary(source, bus, bits));
    let most = m.wire("most", min(source_room, dest_room));
    let ends = m.wire("ends", left.le(low(most, burst_bits(t))));
    let bytes = m.wire("bytes", ends.mux(low(left, bits), most));
    m.assign(next[0], source + low(most, beat_bits));
    m.assign(next[1], dest + low(most, t.address_bits()));
    m.assign(next[2], left - low(most, burst_bits(t)));

    let valid = m.reg("valid", 1, 0);
    let able = m.wire("able", bursts.valid & (!valid.q | out.ready));
    m.assign(go, able & beats.valid);
    m.assign(beats.ready, able & (ends | source_room.le(dest_room)));
    m.assign(bursts.ready, go & ends);
    m.assign(begun.d, go.mux(!ends, begun.q));
    m.assign(valid.d, go | (valid.q & !out.ready));
    let data = rotate(
        &mut m,
        "rotated",
        beats.data,
        low(field("dest"), beat_bits) - low(field("source"), beat_bits),
    );
    let fields = [
        ("to", field("to")),
        ("cores", field("cores")),
        ("address", dest),
        ("bytes", bytes),
        ("last", ends & field("last")),
        ("data", data),
    ];
    let piece = m.pack("piece", piece(t), &fields);
    let piece = m.capture("piece", go, piece);
    m.assign(out.valid, valid.q);
    m.assign(out.data, piece);
    m.unused_rest("fields", &[bursts.data]);
    m
}
