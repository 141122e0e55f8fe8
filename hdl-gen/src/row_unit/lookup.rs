//! The reads of each value's constants.

use pecring_spec::rows::*;
use pecring_sv::*;

use super::records::*;
use crate::Types;
use crate::cells::{flop_queue, low};

pecring_spec::choice! {
    /// What the row unit's lookup asks for next.
    LookupPhase {
        /// The constants of each term.
        Terms,
        /// The header.
        Header,
        /// Nothing, until the solver is done.
        Waiting,
        /// The constants of each output.
        Outputs,
    }
}

structure! {
    /// Some values of a row.
    Chunk = row_chunk(t) {
        values: 8 * chunk_bytes(t);
        largest: 8, "Of the whole row.";
    }
}

structure! {
    /// A read of constants whose address is still to be made.
    Entry = row_entry(t) {
        tag: row_tag(t) => RowTag;
        channel: length_bits(t);
    }
}

pub fn lookup(t: &Types) -> Module {
    let mut m = Module::new(
        "row_lookup",
        "Takes the chunks apart, and asks for the constants of one value a cycle: the exponential of its \
         distance from the largest, or its channel's gain and offset. Between two passes it asks for the \
         header and waits for the solver.",
    );
    let settings = m.input("settings", row_settings(t));
    let (arrives, values) = (m.input("chunk_valid", 1), m.input("chunk", 8 * chunk_bytes(t)));
    let largest = m.input("largest", 8);
    let spent = m.output("chunk_spent", 1);
    let solved = m.input("solved", 1);
    let out = m.stream_out("lookup", tagged_read(t));

    m.section("The next value");
    let arrived = m.pack("arrived", row_chunk(t), Chunk { values, largest });
    let chunks = flop_queue(&mut m, "oldest", CHUNKS_AHEAD, arrives, arrived);
    let phase = m.reg("phase", t.choice::<LookupPhase>(), t.variant(LookupPhase::Terms));
    let is = |which| phase.q.eq(t.variant(which));
    let channel = m.reg("channel", length_bits(t), 0);
    let last_channel = m.delay("last_channel", settings.length - 1);
    let last = m.wire("last", channel.q.eq(last_channel));
    let place = m.wire("place", channel.q.bits(0, chunk_bytes(t).clog2()));
    let has_value =
        m.wire("has_value", chunks.out.valid & (is(LookupPhase::Terms) | is(LookupPhase::Outputs)));
    let tag = RowTag {
        usage: is(LookupPhase::Header).mux(t.variant(ReadUse::Header), t.variant(ReadUse::Value)),
        outputs: is(LookupPhase::Outputs),
        first: !channel.q.any(),
        last,
        distance: chunks.out.data.largest - chunks.out.data.values.part(place, 8),
    };
    let tag = m.pack("tag", row_tag(t), tag);
    let next = m.pack("next", row_entry(t), Entry { tag, channel: channel.q });
    let next =
        Stream { valid: has_value | is(LookupPhase::Header), ready: m.signal("accepts", 1), data: next };
    let advances = m.wire("advances", has_value & next.ready);
    m.assign(chunks.out.ready, advances & (last | place.all()));
    m.assign(spent, chunks.out.ready);
    let go = |b: &mut Block, to| b.set(phase.d, t.variant(to));
    m.comb(&[phase, channel], |b| {
        b.when(advances, |b| b.set(channel.d, last.mux(0, channel.q + 1)));
        b.when(advances & last & is(LookupPhase::Terms), |b| go(b, LookupPhase::Header))
            .else_when(advances & last, |b| go(b, LookupPhase::Terms))
            .else_when(next.ready & is(LookupPhase::Header), |b| go(b, LookupPhase::Waiting))
            .else_when(solved, |b| go(b, LookupPhase::Outputs));
    });

    m.section("Its address");
    let entry = m.pipe("entry", next);
    let (tag, bits) = (entry.data.tag, t.n.address_bits);
    let [header_bytes, exponential_bytes, channel_bytes] = [
        ("HeaderBytes", ROW_HEADER_BYTES),
        ("ExponentialBytes", EXPONENTIAL_BYTES),
        ("ChannelBytes", NORM_CHANNEL_BYTES),
    ]
    .map(|(name, bytes)| m.local(name, bytes));
    let is_header = m.wire("is_header", tag.usage.eq(t.variant(ReadUse::Header)));
    let offsets = [(tag.distance, exponential_bytes), (entry.data.channel, channel_bytes)]
        .map(|(index, bytes)| low(index, bits) * bytes);
    let offset = m.wire("offset", settings.softmax.mux(offsets[0], offsets[1]) + header_bytes);
    let read = RowRead {
        shared: settings.constants_shared,
        address: settings.constants + is_header.mux(0, offset),
        bytes: (settings.softmax & !is_header)
            .mux(exponential_bytes, lit(read_bytes(t).bits_for(), read_bytes(t))),
    };
    let read = m.pack("read", row_read(t), read);
    let tag =
        m.pack("sent_tag", row_tag(t), RowTag { distance: settings.softmax.mux(0, tag.distance), ..*tag });
    m.assign(out.valid, entry.valid);
    m.assign(entry.ready, out.ready);
    m.assign_fields(out.data, TaggedRead { read, tag });
    m.unused_rest("fields", (settings, chunks.spare, entry.data));
    m
}
