//! A core's row unit: softmax and layer normalisation. `docs/row-unit.md` has the arithmetic.

mod fetcher;
mod finisher;
mod lookup;
mod multiplier;
mod peak;
mod records;
mod solver;
mod terms;

pub use records::{Row, RowSettings, row, row_read, row_settings};

use pecring_spec::queues::READ_LATENCY;
use pecring_sv::*;

use crate::Types;
use crate::cells::flop_queue;
use crate::engine::NewResult;
use records::*;

/// Reads that may be under way, beside the next to arrive: enough for one a cycle through the engine's reader.
const OPEN_READS: u32 = READ_LATENCY + 4;

pub fn row_unit(t: &Types) -> Module {
    let mut m = Module::new(
        "row_unit",
        "Takes the softmax of rows, or normalises them, in three passes: it finds the largest value, adds up a \
         term for each value, and makes the outputs. Its constants stay in memory, so the last two passes take \
         a read for each value. The last row is taken only when all results have left.",
    );
    let settings = m.input("settings", row_settings(t));
    let row = m.stream_in("row", row(t));
    m.port_group("Reads, which are answered in order and at least three cycles later, padded with -128");
    let read = m.request_out("read", row_read(t));
    let (arrives, word) = (m.input("word_valid", 1), m.input("word", 8 * read_bytes(t)));
    m.port_group("The place of each result, and later its bytes");
    let result = NewResult::output(&mut m, t);
    let [bytes_valid, row_ends] = ["bytes_valid", "row_ends"].map(|name| m.output(name, 1));
    let bytes = m.output("bytes", 8 * chunk_bytes(t));
    m.port_group("A value or a result moves");
    let busy = m.output("busy", 1);

    m.section("Reads");
    let [fetch, lookup] = ["fetch", "lookup"].map(|name| m.stream(name, tagged_read(t)));
    let chosen = m.wire("chosen", fetch.valid.choose(fetch.data, lookup.data));
    let tags = flop_queue(&mut m, "open", OPEN_READS, read.fire(), chosen.tag);
    m.assign(read.valid, (fetch.valid | lookup.valid) & tags.spare.any());
    m.assign(read.data, chosen.read);
    m.assign(fetch.ready, read.ready & tags.spare.any());
    m.assign(lookup.ready, fetch.ready & !fetch.valid);
    let due = m.pipe("due", tags.out);
    m.assign(due.ready, arrives);
    m.assert("word_has_a_tag", arrives.implies(due.valid));
    let (tag, is) = (due.data, |usage| arrives & due.data.usage.eq(t.variant(usage)));

    let [chunk_spent, solved] = ["chunk_spent", "solved"].map(|name| m.signal(name, 1));
    m.instance(&fetcher::fetcher(t), "u_fetcher")
        .alike((settings, row, fetch, result, chunk_spent))
        .port("result_made", bytes_valid)
        .done();
    let (chunk, largest) = (m.wire("chunk", word.bits(0, 8 * chunk_bytes(t))), m.signal("largest", 8));
    m.instance(&peak::peak(t), "u_peak")
        .ports(&[("valid", is(ReadUse::Peak)), ("first", tag.first)])
        .alike((chunk, largest))
        .done();
    m.instance(&lookup::lookup(t), "u_lookup")
        .port("chunk_valid", is(ReadUse::Chunk))
        .alike((settings, chunk, largest, chunk_spent, solved, lookup))
        .done();

    m.section("Arithmetic");
    let (term_valid, term) = (m.signal("term_valid", 1), m.signal("term", row_term(t)));
    let gain = m.signal("gain", guarded_bits(t));
    m.instance(&terms::terms(t), "u_terms")
        .port("valid", is(ReadUse::Value) | is(ReadUse::Header))
        .port("tag", tag)
        .alike((settings, word, gain, term_valid, term))
        .done();
    let (factors, product) = (Factors::signals(&mut m, t), Product::signals(&mut m, t));
    let shift = m.signal("shift", shift_bits(t));
    m.instance(&solver::solver(t), "u_solver")
        .alike((settings, term_valid, term, factors, product, gain, shift, solved))
        .done();
    m.instance(&multiplier::multiplier(t), "u_multiplier")
        .port("rounds", settings.softmax)
        .alike((factors, product))
        .done();
    m.instance(&finisher::finisher(t), "u_finisher")
        .ports(&[("valid", product.valid & !product.solving), ("last", product.last)])
        .ports(&[("value", high(t, product.value)), ("zero", settings.zero)])
        .alike((shift, bytes_valid, row_ends, bytes))
        .done();
    m.assign(busy, arrives | product.valid | bytes_valid);
    m
}
