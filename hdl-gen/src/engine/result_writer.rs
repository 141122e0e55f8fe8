//! The engine's unaligned writes.

use pecring_sv::*;

use super::records::{result, side_bytes};
use crate::Types;
use crate::cells::{byte_mask, low, queue, rotate};
use crate::fabric::{WriteRequest, word_of, write_request};

pub fn result_writer(t: &Types) -> Module {
    let mut m = Module::new(
        "result_writer",
        "Stores each result at any alignment, in two writes if it crosses a word. A result's place is \
         queued before its bytes leave the requantisers, which reserves room for them.",
    );
    let word = t.word_bytes();
    let place_valid = m.input("result_valid", 1);
    let place = m.input("result", result(t));
    let room = m.output("result_room", 1);
    let bytes_valid = m.input("gathered_valid", 1);
    let bytes = m.input("gathered", 8 * side_bytes(t));
    let write = m.stream_out("write", write_request(t));
    m.port_group("A result is written in full");
    let stored = m.output("stored", 1);
    let stored_result = m.output("stored_result", result(t));
    let stored_bytes = m.output("stored_bytes", 8 * word);

    let places = queue(&mut m, "place", place_valid, place);
    let contents = queue(&mut m, "content", bytes_valid, bytes);
    m.comment("A place can sit in its queue's output register while its bytes are not yet in theirs.");
    let roomy = m.flop("room", places.spare.gt(2), 0);
    m.assign(room, roomy);
    m.unused("spare", contents.spare);
    m.assign(stored_result, places.out.data);
    m.assign(stored_bytes, contents.out.data.resize(8 * word));

    let place = places.out.data;
    let offset = m.wire("offset", low(place.address, word.ilog2()));
    let masks = m.wire("masks", byte_mask(offset, place.bytes, 2 * word));
    let data = rotate(&mut m, "rotated", stored_bytes, offset);
    let second = m.reg("second", 1, 0);
    let wide = word.ilog2() + 2;
    let complete = m.wire("complete", second.q | (offset.resize(wide) + place.bytes.resize(wide)).le(word));
    m.assign(second.d, write.fire().mux(!complete, second.q));
    m.assign(write.valid, places.out.valid & contents.out.valid);
    let address = word_of(t, place.address);
    let address = address + second.q.resize(address.width());
    m.assign_fields(
        write.data,
        WriteRequest { shared: place.shared, word: address, mask: masks.part(second.q, word), data },
    );
    m.assign(stored, write.fire() & complete);
    m.assign(places.out.ready, stored);
    m.assign(contents.out.ready, stored);
    m
}
