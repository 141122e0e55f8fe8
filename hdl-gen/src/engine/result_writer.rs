//! The engine's unaligned writes.

use pecring_sv::*;

use super::records::{NewResult, Stored, side_bytes};
use crate::Types;
use crate::cells::{byte_mask, flop_queue, low, rotate};
use crate::fabric::{WriteRequest, word_of, write_request};

pub fn result_writer(t: &Types) -> Module {
    let mut m = Module::new(
        "result_writer",
        "Stores each result at any alignment, in two writes if it crosses a word. A result's place is \
         queued before its bytes enter the requantisers, which reserves room for them.",
    );
    let (word, offset_bits) = (t.n.word_bytes, t.n.word_bytes.clog2());
    let new = NewResult::input(&mut m, t);
    let bytes_valid = m.input("gathered_valid", 1);
    let bytes = m.input("gathered", side_bytes(t) * 8);
    let write = m.stream_out("write", write_request(t));
    m.port_group("A result is written in full");
    let stored = Stored::output(&mut m, t);

    let depth = m.local("Depth", t.result_depth());
    let places = flop_queue(&mut m, "place", depth, new.valid, new.place);
    let contents = flop_queue(&mut m, "content", depth, bytes_valid, bytes);
    m.comment("The drain sees this a cycle late.");
    let room = m.flop("room", places.spare.gt(1), 0);
    m.assign(new.room, room);
    m.unused("spare", contents.spare);
    let place = places.out.data;
    m.assign(stored.place, place);
    m.assign(stored.bytes, contents.out.data.resize(t.n.word_bits));

    let offset = m.wire("offset", low(place.address, offset_bits));
    let masks = m.wire("masks", byte_mask(offset, place.bytes, 2 * word));
    let data = rotate(&mut m, "rotated", stored.bytes, offset);
    let second = m.reg("second", 1, 0);
    let reach = offset.resize(offset_bits + 2) + place.bytes.resize(offset_bits + 2);
    let complete = m.wire("complete", second.q | reach.le(word));
    m.assign(second.d, write.fire().mux(!complete, second.q));
    m.assign(write.valid, contents.out.valid);
    let first_word = word_of(t, place.address);
    let request = WriteRequest {
        shared: place.shared,
        word: first_word + second.q.resize(first_word.dim()),
        mask: masks.part(second.q, word),
        data,
    };
    m.assign_fields(write.data, request);
    m.assign(stored.valid, write.fire() & complete);
    m.assign(places.out.ready, stored.valid);
    m.assign(contents.out.ready, stored.valid);
    m.assert("bytes_have_a_place", contents.out.valid.implies(places.out.valid));
    m
}
