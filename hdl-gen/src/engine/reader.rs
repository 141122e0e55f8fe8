//! The scan's unaligned reads.

use pecring_spec::isa::Operands;
use pecring_sv::*;

use super::records::{Purpose, beat_bytes, purpose, scan};
use super::weight_filter::{Marks, weight_filter};
use crate::Types;
use crate::array::{Beat, Feed, beat, slots};
use crate::cells::{low, rotate, skid};
use crate::fabric::{Landing, ReadPort, ReadRequest, buffered_reads, read_request, word_of};

structure! {
    /// What one word of a beat is for.
    BeatWord = beat_word(t) {
        offset: t.n.word_bytes.clog2(), "Where the beat starts in its first word.";
        second: 1, "The beat crosses into this word.";
        complete: 1, "The beat needs no further word.";
        purpose: purpose(t) => Purpose;
    }
}

pub fn reader(t: &Types) -> Module {
    let mut m = Module::new(
        "reader",
        "Reads each beat from one word, or from two if it crosses, lines it up, fills in the padding and \
         rotates its deal to the PECs. Two words take two reads, unless the shared memory spans them. \
         A beat leaves four cycles after its last word is granted, unless it waits for room_i.",
    );
    let (word, offset_bits) = (t.n.word_bytes, t.n.word_bytes.clog2());
    let input = m.stream_in("scan", scan(t));
    let port = ReadPort::declare(&mut m, t);
    let spans = t.has_shared().then(|| m.input("shared_spans", 1));
    let marks = t.skips_weights().then(|| {
        m.port_group("From the weight store");
        Marks::input(&mut m, t)
    });
    m.port_group("A beat leaves only while every queue has room");
    let room = m.input("room", 1);
    let (beat_valid, beat) = (m.output("beat_valid", 1), m.output("beat", beat(t)));
    let bytes = m.output("beat_bytes", beat_bytes(t) * 8);

    m.section("Request");
    let asked = skid(&mut m, "asked", input);
    let second = m.reg("second", 1, 0);
    let offset = m.wire("offset", low(asked.data.address, offset_bits));
    let reach = offset.resize(offset_bits + 2) + asked.data.purpose.beat.bytes.resize(offset_bits + 2);
    let spills = m.wire("spills", !second.q & !asked.data.blank & reach.gt(word));
    let complete = m.wire("complete", spans.map_or(!spills, |spans| !spills | asked.data.shared & spans));
    let first_word = word_of(t, asked.data.address);
    let next_word = m.delay("next_word", first_word + 1);
    let request = ReadRequest {
        shared: asked.data.shared,
        word: second.q.mux(next_word, first_word),
        spill: spills.mux(offset, 0),
    };
    let request = m.pack("request", read_request(t), request);
    let request = Stream { valid: asked.valid, ready: m.signal("granted", 1), data: request };
    let tag = BeatWord { offset, second: second.q, complete, purpose: asked.data.purpose };
    let tag = m.pack("new_tag", beat_word(t), tag);
    let (words, tag) = buffered_reads(&mut m, port, (request, Some(asked.data.blank)), tag, Landing::Direct);
    m.assign(asked.ready, request.ready & complete);
    m.assign(second.d, request.fire().mux(!complete, second.q));
    m.cover("padding_reads_nothing", request.fire() & asked.data.blank);
    m.cover("beat_crosses_a_word", request.fire() & second.q);

    m.section("Merge");
    let advance = words.ready;
    m.comment("A second word supplies only the bytes below the offset.");
    let taken = m.wire("taken", tag.second.mux(!(ones(word) << tag.offset), ones(word)));
    let merged = m.signal("merged_q", t.n.word_bits);
    m.clocked(|b| {
        b.when(words.fire(), |b| {
            b.each("i", word, |b, i| {
                b.when(taken.bit(i), |b| b.set(merged.part(i, 8), words.data.part(i, 8)));
            });
        });
    });
    let whole = stage!(m, "merged", advance; valid = words.valid & tag.complete, offset = tag.offset, purpose = tag.purpose);

    m.section("Line up, pad and deal");
    let aligned = rotate(&mut m, "aligned", merged, -whole.offset);
    let (count, purpose) = (beat_bytes(t), whole.purpose);
    let real = m.wire("in_image", (ones(count) << purpose.low) & !(ones(count) << purpose.high));
    let padded = m.signal("padded", count * 8);
    pad(&mut m, t, [aligned, real], purpose.beat, padded);
    let padded = if t.runs_two_of_four() { deal_groups(&mut m, t, padded, purpose.beat) } else { padded };
    let dealt = if t.rotates_beats() { rotate_deal(&mut m, t, padded, purpose.rotation) } else { padded };
    let dealt = marks.map_or(dealt, |marks| drop_useless(&mut m, t, dealt, purpose.beat, marks));
    let out = stage!(m, "out", advance; valid = whole.valid, beat = purpose.beat, bytes = dealt);
    m.assign(advance, !out.valid | room);
    m.assign(beat_valid, out.valid & room);
    m.assign(beat, out.beat);
    m.assign(bytes, out.bytes);
    m.cover("beat_waits_for_room", !advance);
    m.unused_rest("bits", (purpose, aligned));
    m
}

/// For 2:4 weights, lines the bytes up so that each PEC is dealt a whole group.
fn deal_groups(m: &mut Module, t: &Types, bytes: Expr, beat: Rec<Beat>) -> Expr {
    let grouped = m.wire("grouped", beat.feed.eq(t.variant(Feed::Operands)) & beat.work.grouped);
    let regrouped = m.signal("regrouped", bytes.dim());
    m.comb(&[], |b| {
        b.set(regrouped, bytes);
        b.when(grouped, |b| {
            b.each("i", t.n.pecs, |b, i| {
                b.each("j", slots(t), |b, j| {
                    b.set(regrouped.part(j * t.n.pecs + i, 8), bytes.part(i * slots(t) + j, 8));
                });
            });
        });
    });
    regrouped
}

/// Turns the activations that would meet only zero weights into zeros, which the compactors skip.
fn drop_useless(m: &mut Module, t: &Types, bytes: Expr, beat: Rec<Beat>, marks: Marks) -> Expr {
    let useful = m.signal("useful", t.n.scan_bytes);
    m.instance(&weight_filter(t), "u_weight_filter").alike((marks, useful)).port("row", beat.row).done();
    let filters = beat.feed.eq(t.variant(Feed::Operands));
    let filters =
        m.wire("filters", if t.runs_two_of_four() { filters & !beat.work.grouped } else { filters });
    let filtered = m.signal("filtered", bytes.dim());
    let zeros = t.has_int16().then(|| m.wire("zeros", cat([beat.work.zero, low_zero(t, beat)])));
    m.generate("gen_filtered", "i", t.n.scan_bytes, |m, i| {
        let zero = zeros.map_or(beat.work.zero, |zeros| zeros.part(i % 2, 8));
        m.assign(filtered.part(i, 8), (filters & !useful.bit(i)).mux(zero, bytes.part(i, 8)));
    });
    let (scanned, rest) = (t.n.scan_bytes * 8, bytes.dim() - t.n.scan_bytes * 8);
    if rest.value() > 0 {
        m.assign(filtered.bits(scanned, rest), bytes.bits(scanned, rest));
    }
    filtered
}

/// The zero of a beat's even bytes.
fn low_zero(t: &Types, beat: Rec<Beat>) -> Expr {
    beat.work.operands.eq(t.variant(Operands::Bytes)).mux(beat.work.zero, 0)
}

/// Takes the `real` bytes, and the beat's zero for the others.
fn pad(m: &mut Module, t: &Types, [bytes, real]: [Expr; 2], beat: Rec<Beat>, padded: Expr) {
    let byte = |i: Dim, zero: Expr| real.bit(i).mux(bytes.part(i, 8), zero);
    if !t.has_int16() {
        return m.generate("gen_byte", "i", beat_bytes(t), |m, i| {
            m.assign(padded.part(i, 8), byte(i, beat.work.zero))
        });
    }
    m.comment(
        "The low half of a 16-bit value is padded with 0. The lanes take it as signed, and so 128 less.",
    );
    let halves = m.wire("halves", beat.work.operands.ne(t.variant(Operands::Bytes)));
    let low_zero = m.wire("low_zero", low_zero(t, beat));
    let flip = m.wire("flip", cat([halves & beat.feed.eq(t.variant(Feed::Taps)), zeros(7)]));
    m.generate("gen_pair", "i", beat_bytes(t) / 2, |m, i| {
        m.assign(padded.part(i, 16), cat([byte(i * 2 + 1, beat.work.zero), byte(i * 2, low_zero) ^ flip]));
    });
}

/// Within each run of a byte for every PEC, moves the bytes down by `rotation` places.
fn rotate_deal(m: &mut Module, t: &Types, bytes: Expr, rotation: Expr) -> Expr {
    let (dealt, round) = (m.signal("dealt", bytes.dim()), t.n.pecs * 8);
    m.generate("gen_round", "i", slots(t), |m, i| {
        let twice = m.wire("twice", bytes.part(i, round).repeat(2));
        m.assign(dealt.part(i, round), (twice >> cat([rotation, zeros(3)])).resize(round));
    });
    let (scanned, rest) = (t.n.scan_bytes * 8, bytes.dim() - t.n.scan_bytes * 8);
    if rest.value() > 0 {
        m.assign(dealt.bits(scanned, rest), bytes.bits(scanned, rest));
    }
    dealt
}
