//! Instruction fetch.

use pecring_spec::isa::{FIRST_BLOCK_BYTES, Space};
use pecring_sv::*;

use super::{CodeArrival, code_block, code_word_bits};
use crate::Types;
use crate::bus::{Burst, burst, cut_bursts};
use crate::cells::{flop_queue, low, ram_queue, skid};

/// A buffer of more words than this is smaller as a RAM than as flops.
const MOST_FLOP_WORDS: u32 = 32;

pub fn fetcher(t: &Types) -> Module {
    let mut m = Module::new(
        "fetcher",
        "Fetches the program's first block, then the rest of its first run, then each block that it is given, into the instruction buffer. It \
         reserves room before it asks, so code never holds up the bus.",
    );
    let base = m.input("base", t.n.axi_address_bits);
    let rest = m.stream_in("rest", t.n.offset_bits);
    let blocks = m.stream_in("block", code_block(t));
    let fetch = m.stream_out("fetch", burst(t));
    let arrival = CodeArrival::input(&mut m, t);
    let out = m.stream_out("word", code_word_bits(t));
    let capacity = m.local("BufferBytes", t.code_buffer_bytes());
    let longest = m.local("LongestBurst", t.code_burst_bytes());
    let first_bytes = m.local("FirstBlockBytes", FIRST_BLOCK_BYTES);

    m.section("Requests");
    let begun = m.flop("begun", ones(1), 0);
    m.comment("Held here, so that the dispatcher goes on while the first block is still being asked for.");
    let rest = m.pipe("more", rest);
    let offset = m.wire("offset", rest.valid.mux(first_bytes, begun.mux(blocks.data.offset, 0)));
    let address = m.wire("address", base + offset.resize(t.n.axi_address_bits));
    let bytes = m.wire("bytes", rest.valid.mux(rest.data, begun.mux(blocks.data.bytes, first_bytes)));
    let cut = cut_bursts(&mut m, t, longest.value(), !begun | rest.valid | blocks.valid, address, bytes);
    m.assign(rest.ready, !cut.valid);
    m.assign(blocks.ready, begun & !rest.valid & !cut.valid);
    let reserved = m.reg("reserved", capacity.bits_for(), 0);
    let pausing = m.flop("pausing", fetch.fire(), 0);
    m.assign(fetch.valid, cut.valid & !pausing & reserved.q.le(capacity - longest));
    m.assign(cut.take, fetch.fire());
    let [from, to] = [Space::Program, Space::Code].map(|space| t.variant(space));
    let (cores, dest, last) = (zeros(t.n.cores), zeros(t.n.address_bits), zeros(1));
    let format = crate::bus::no_format(t);
    m.assign_fields(
        fetch.data,
        Burst { from, to, cores, format, source: cut.address, dest, bytes: cut.bytes, last },
    );
    m.comment("A burst is counted in the pause after it is taken.");
    let asked = m.delay("asked", low(cut.bytes, reserved.q.dim()));
    let freed = out.fire().mux(lit(reserved.q.dim(), t.granule(Space::Code)), 0);
    m.assign(reserved.d, reserved.q + pausing.mux(asked, 0) - freed);

    m.section("The instruction buffer");
    let words = t.code_buffer_bytes() / t.granule(Space::Code);
    let is_small = words <= MOST_FLOP_WORDS;
    let queue = if is_small { flop_queue } else { ram_queue };
    let buffer = queue(&mut m, "buffered", words, arrival.code_valid, arrival.code);
    let oldest = if is_small { buffer.out } else { skid(&mut m, "oldest", buffer.out) };
    m.connect(out, oldest);
    m.unused("counts", (buffer.spare, cut.last));
    m
}
