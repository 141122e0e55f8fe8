//! Instruction fetch.

use pecring_spec::isa::{BURST_BEATS, FIRST_BLOCK_BYTES, OFFSET_BITS, Space};
use pecring_sv::*;

use super::block;
use crate::Types;
use crate::bus::{Burst, burst, burst_room};
use crate::cells::{low, min, ram_queue};

pub fn fetcher(t: &Types) -> Module {
    let mut m = Module::new(
        "fetcher",
        "Fetches the program's first block, then each block that it is given, into the instruction buffer. It \
         reserves room before it asks, so code never holds up the bus.",
    );
    let (word, longest) = (t.granule(Space::Code), BURST_BEATS * t.bus_bytes);
    let capacity = (2 * FIRST_BLOCK_BYTES).max(4 * longest);
    let base = m.input("base", 32);
    let blocks = m.stream_in("block", block(t));
    let fetch = m.stream_out("fetch", burst(t));
    let code_valid = m.input("code_valid", 1);
    let code = m.input("code", 8 * word);
    let out = m.stream_out("word", 8 * word);

    let offset = m.reg("offset", OFFSET_BITS, 0);
    let left = m.reg("left", OFFSET_BITS, FIRST_BLOCK_BYTES);
    let reserved = m.reg("reserved", bits_for(capacity), 0);
    let address = m.wire("address", base + offset.q.resize(32));
    let most = m.wire("most", burst_room(t, address));
    m.comment("The length is worked out in one cycle and offered in the next.");
    let bytes = m.delay("bytes", min(most, left.q));
    let offering = m.flop("offering", left.q.any() & reserved.q.le(capacity - longest) & !fetch.ready, 0);
    m.assign(fetch.valid, offering);
    m.assign(blocks.ready, !left.q.any());
    m.comb(&[offset, left], |b| {
        b.when(blocks.fire(), |b| {
            b.set(offset.d, blocks.data.offset);
            b.set(left.d, blocks.data.bytes);
        })
        .else_when(fetch.fire(), |b| {
            b.set(offset.d, offset.q + bytes.resize(OFFSET_BITS));
            b.set(left.d, left.q - bytes.resize(OFFSET_BITS));
        });
    });
    let bits = reserved.q.width();
    m.assign(
        reserved.d,
        reserved.q + fetch.fire().mux(low(bytes, bits), 0) - out.fire().mux(lit(bits, word), 0),
    );
    m.assign_fields(
        fetch.data,
        Burst {
            from: t.variant(Space::Program),
            to: t.variant(Space::Code),
            cores: zeros(t.cores),
            source: address,
            dest: zeros(t.address_bits()),
            bytes,
            last: zeros(1),
        },
    );

    let buffer = ram_queue(&mut m, "buffered", capacity / word, code_valid, code);
    m.assign(out.valid, buffer.out.valid);
    m.assign(out.data, buffer.out.data);
    m.assign(buffer.out.ready, out.ready);
    m.unused("spare", buffer.spare);
    m
}
