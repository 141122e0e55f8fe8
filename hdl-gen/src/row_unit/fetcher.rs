//! The three passes over each row.

use pecring_spec::rows::CHUNKS_AHEAD;
use pecring_sv::*;

use super::records::*;
use crate::Types;
use crate::cells::low;
use crate::engine::{NewResult, ResultPlace};

pecring_spec::choice! {
    /// How far the row unit's fetcher is with a row.
    RowPass {
        /// It reads the row for its largest value.
        Peak,
        /// For its total.
        Terms,
        /// For its outputs.
        Outputs,
        /// It waits for the instruction's last results.
        Draining,
        /// It takes the row.
        Leaving,
    }
}

pub fn fetcher(t: &Types) -> Module {
    let mut m = Module::new(
        "row_fetcher",
        "Reads each row three times in chunks, as far ahead as the lookup has room. In the last pass it \
         reserves the place of each chunk's result.",
    );
    let settings = m.input("settings", row_settings(t));
    let row = m.stream_in("row", row(t));
    let fetch = m.request_out("fetch", tagged_read(t));
    let result = NewResult::output(&mut m, t);
    m.port_group("The lookup is done with a chunk; the bytes of a result leave");
    let [spent, made] = ["chunk_spent", "result_made"].map(|name| m.input(name, 1));

    let pass = m.reg("pass", t.choice::<RowPass>(), t.variant(RowPass::Peak));
    let is = |which| pass.q.eq(t.variant(which));
    let offset = m.reg("offset", length_bits(t), 0);
    let credits = m.reg("credits", bits_for(CHUNKS_AHEAD), CHUNKS_AHEAD);
    let unmade = m.reg("unmade_results", bits_for(t.result_depth()), 0);
    let left = m.wire("left", settings.length - offset.q);
    let ends = m.wire("ends", left.le(chunk_bytes(t)));
    let bytes = m.wire("bytes", ends.mux(low(left, read_bytes(t).bits_for()), chunk_bytes(t)));
    let is_wanted = m.wire("is_wanted", is(RowPass::Terms) | is(RowPass::Outputs) & result.room);
    m.assign(fetch.valid, row.valid & (is(RowPass::Peak) | is_wanted & credits.q.any()));
    m.assign(row.ready, is(RowPass::Leaving));

    let pass_ends = m.wire("pass_ends", fetch.fire() & ends);
    let go = |b: &mut Block, to| b.set(pass.d, t.variant(to));
    m.comb(&[pass, offset], |b| {
        b.when(fetch.fire(), |b| b.set(offset.d, ends.mux(0, offset.q + chunk_bytes(t))));
        b.when(pass_ends & is(RowPass::Peak), |b| go(b, RowPass::Terms))
            .else_when(pass_ends & is(RowPass::Terms), |b| go(b, RowPass::Outputs))
            .else_when(pass_ends & row.data.last, |b| go(b, RowPass::Draining))
            .else_when(pass_ends | is(RowPass::Draining) & !unmade.q.any(), |b| go(b, RowPass::Leaving))
            .else_when(row.ready, |b| go(b, RowPass::Peak));
    });
    let count = |counter: Reg, up: Expr, down: Expr| {
        counter.q + up.resize(counter.q.dim()) - down.resize(counter.q.dim())
    };
    let takes_credit = m.wire("takes_credit", fetch.fire() & !is(RowPass::Peak));
    m.assign(credits.d, count(credits, spent, takes_credit));
    m.assign(unmade.d, count(unmade, result.valid, made));

    m.section("The read and the result");
    let moved = m.wire("moved", low(offset.q, t.n.address_bits));
    let read = RowRead { shared: settings.source_shared, address: row.data.source + moved, bytes };
    let usage = is(RowPass::Peak).mux(t.variant(ReadUse::Peak), t.variant(ReadUse::Chunk));
    let tag = RowTag {
        usage,
        outputs: is(RowPass::Outputs),
        first: !offset.q.any(),
        last: ends,
        distance: zeros(8),
    };
    let (read, tag) = (m.pack("read", row_read(t), read), m.pack("tag", row_tag(t), tag));
    m.assign_fields(fetch.data, TaggedRead { read, tag });
    m.assign(result.valid, fetch.fire() & is(RowPass::Outputs));
    let place = ResultPlace {
        shared: settings.dest_shared,
        address: row.data.dest + moved,
        bytes: low(bytes, t.n.word_bytes.bits_for()),
        last: row.data.last & ends,
    };
    m.assign_fields(result.place, place);
    m.unused_rest("fields", settings);
    m
}
