//! The mover.

use pecring_spec::isa::Space;
use pecring_sv::*;

use super::{Flit, ReadRequest, cut_rows, errand, flit, is_external, read_request, word_of};
use crate::Types;
use crate::cells::{low, min, queue, rotate, skid, to_boundary};
use crate::control::{TURN_BITS, has_come};

pub fn mover(t: &Types) -> Module {
    let mut m = Module::new(
        "mover",
        "Runs transfers out of on-chip memory, one at a time. Each flit lies within one word of its source \
         and one granule of its destination, so rows that are aligned alike move a word a cycle.",
    );
    let (word, offset_bits, bits) = (t.word_bytes(), t.word_bytes().ilog2(), bits_for(t.word_bytes()));
    let push = m.input("errand_push", 1);
    let errand = m.input("errand", errand(t));
    let room = m.output("errand_room", 1);
    let retired = m.input("retired", TURN_BITS);
    let read = m.stream_out("read", read_request(t));
    let read_word = m.input("read_word", 8 * word);
    let out = m.stream_out("flit", flit(t));
    m.port_group("The last flit is written, which ends the transfer");
    let landed = m.input("landed", 1);

    let errands = queue(&mut m, "queued", push, errand);
    let oldest = errands.out.data;
    m.comment("One transfer may be on its way.");
    m.assign(room, errands.spare.gt(1));
    m.assign(errands.out.ready, landed);
    m.comment("Copied out of the queue's RAM, as they steer every flit.");
    let from_shared = m.delay("from_shared", oldest.from.eq(t.variant(Space::Shared)));
    let [to, to_core, cores] = [("to", oldest.to), ("to_core", oldest.to_core), ("cores", oldest.cores)]
        .map(|(name, field)| m.delay(name, field));
    let sent = m.reg("sent", 1, 0);
    let start = errands.out.valid & !sent.q & has_come(oldest.turn, retired);
    let cut = cut_rows(&mut m, start, errands.out.data, [t.address_bits(), 32, bits]);
    m.assign(sent.d, (sent.q & !landed) | (cut.take & cut.last));

    m.section("Reading");
    let up_to = |space| to_boundary(cut.dest, t.granule(space).min(word), bits);
    let to_weights = to.eq(t.variant(Space::Weights));
    let dest_room = is_external(t, to)
        .mux(up_to(Space::Output), to_weights.mux(up_to(Space::Weights), up_to(Space::Local)));
    let dest_room = m.wire("dest_room", dest_room);
    let source_room = m.wire("source_room", to_boundary(cut.source, word, bits));
    m.assign(cut.most, min(source_room, dest_room));
    let shift = low(cut.dest, offset_bits) - low(cut.source, offset_bits);
    let piece = m.wire("piece", cat([word_of(t, cut.source), shift, cut.last, cut.bytes, cut.dest]));
    let [roomy, accepts] = ["roomy", "accepts"].map(|name| m.signal(name, 1));
    let pieces = skid(&mut m, "asked", Stream { valid: cut.valid & roomy, ready: accepts, data: piece });
    m.assign(cut.take, cut.valid & roomy & accepts);
    let (place_bits, word_bits) = (33 + bits, word_of(t, cut.source).width());
    m.assign(read.valid, pieces.valid);
    m.assign(pieces.ready, read.ready);
    let source = pieces.data.bits(place_bits + offset_bits, word_bits);
    m.assign_fields(read.data, ReadRequest { shared: from_shared, word: source });

    m.section("Sending");
    let arrives = m.flop("arrives", read.fire(), 0);
    let shift = m.delay("shift", pieces.data.bits(place_bits, offset_bits));
    let place = m.delay("place", pieces.data.bits(0, place_bits));
    let data = rotate(&mut m, "rotated", read_word, shift);
    let flits = queue(&mut m, "outgoing", arrives, cat([data, place]));
    m.comment("Two pieces may be in the buffer and one in the memory, and the answer is a cycle old.");
    let spacious = m.flop("room", flits.spare.gt(4), 0);
    m.assign(roomy, spacious);
    m.assign(out.valid, flits.out.valid);
    m.assign(flits.out.ready, out.ready);
    let [address, bytes, last, data] = [(0, 32), (32, bits), (32 + bits, 1), (33 + bits, 8 * word)]
        .map(|(first, width)| flits.out.data.bits(first, width));
    m.assign_fields(out.data, Flit { to, to_core, cores, address, bytes, last, data });
    m.unused_rest("fields", errands.out.data);
    m
}
