//! The scan's unaligned reads.

use pecring_sv::*;

use super::records::{Scan, beat_bytes, scan};
use crate::Types;
use crate::array::beat;
use crate::cells::{low, rotate, skid};
use crate::fabric::{ReadRequest, read_request, word_of};

pub fn reader(t: &Types) -> Module {
    let mut m = Module::new(
        "reader",
        "Reads each beat from one word, or from two if it crosses, lines it up and fills in the padding. \
         Only the request waits; the beat leaves three cycles after its last word is granted.",
    );
    let (word, offset_bits) = (t.word_bytes(), t.word_bytes().ilog2());
    let input = m.stream_in("scan", scan(t));
    let read = m.stream_out("read", read_request(t));
    let read_word = m.input("read_word", 8 * word);
    let beat_valid = m.output("beat_valid", 1);
    let beat = m.output("beat", beat(t));
    let bytes = m.output("beat_bytes", 8 * beat_bytes(t));
    let offset = |scan: Rec<Scan>| low(scan.address, offset_bits);

    m.section("Request");
    let queued = skid(&mut m, "asked", input);
    let asked = queued.data;
    let second = m.reg("second", 1, 0);
    let wide = offset_bits + 2;
    let reach = offset(asked).resize(wide) + asked.beat.bytes.resize(wide);
    let complete = m.wire("complete", second.q | reach.le(word));
    let first_word = word_of(t, asked.address);
    let next_word = m.delay("next_word", first_word + 1);
    m.assign(read.valid, queued.valid);
    m.assign_fields(
        read.data,
        ReadRequest { shared: asked.shared, word: second.q.mux(next_word, first_word) },
    );
    m.assign(queued.ready, read.ready & complete);
    m.assign(second.d, read.fire().mux(!complete, second.q));
    m.cover("beat_crosses_a_word", read.fire() & second.q);

    m.section("Merge");
    let arrives = m.flop("arrives", read.fire(), 0);
    let completes = m.flop("completes", read.fire() & complete, 0);
    let is_second = m.delay("is_second", second.q);
    let arriving = m.delay("arriving", asked);
    m.comment("A second word supplies only the bytes below the offset.");
    let taken = m.wire("taken", is_second.mux(!(ones(word) << offset(arriving)), ones(word)));
    let merged = m.signal("merged_q", 8 * word);
    m.clocked(|b| {
        b.when(arrives, |b| {
            b.each("i", word, |b, i| {
                b.when(taken.bit(i), |b| b.set(merged.part(i, 8), read_word.part(i, 8)));
            });
        });
    });

    m.section("Line up and pad");
    let ready = m.flop("merged_valid", completes, 0);
    let held = m.delay("held", arriving);
    let aligned = rotate(&mut m, "aligned", merged, -offset(held));
    let count = beat_bytes(t);
    let real = m.wire("in_image", (ones(count) << held.low) & !(ones(count) << held.high));
    let zero = held.beat.job.zero;
    m.clocked(|b| {
        b.set(beat, held.beat);
        b.each("i", count, |b, i| b.set(bytes.part(i, 8), real.bit(i).mux(aligned.part(i, 8), zero)));
    });
    let valid = m.flop("beat_valid", ready, 0);
    m.assign(beat_valid, valid);
    m.unused_rest("bits", (held, aligned));
    m
}
