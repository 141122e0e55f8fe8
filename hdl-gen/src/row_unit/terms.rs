//! The first stage of the row unit's arithmetic, with a multiplier as narrow as a byte.

use pecring_spec::rows::ROUNDED_TERM_BITS;
use pecring_sv::*;

use super::records::*;
use crate::Types;

pub fn terms(t: &Types) -> Module {
    let mut m = Module::new(
        "row_terms",
        "Gives each value's term of the total, which is its exponential or its squared distance. In a \
         normalisation's last pass it multiplies the distance by the row's gain instead. Latency 1.",
    );
    let bits = guarded_bits(t);
    let settings = m.input("settings", row_settings(t));
    let valid = m.input("valid", 1);
    let (tag, word) = (m.input("tag", row_tag(t)), m.input("word", 8 * read_bytes(t)));
    let gain = m.input("gain", bits);
    let (term_valid, term) = (m.output("term_valid", 1), m.output("term", row_term(t)));

    let dropped = m.local("RoundedBits", ROUNDED_TERM_BITS);
    let exponential = m.wire("exponential", word.bits(0, factor_bits(t)).resize(bits));
    let whole = (exponential >> dropped) + word.bit(dropped - 1).resize(bits);
    let summand = m.wire("summand", settings.rounds_terms.mux(whole << dropped, exponential));
    let distance = m.wire("distance", tag.distance.resize(bits));
    let factor = m.wire("factor", tag.outputs.mux(gain, distance));
    m.comment("In a softmax the distance is 0.");
    let value = settings.softmax.mux(summand, 0) | (distance * factor);
    let next = m.pack("next", row_term(t), RowTerm { tag, word, value });
    let (is_held, held) = (m.flop("valid", valid, 0), m.capture("term", valid, next));
    m.assign(term_valid, is_held);
    m.assign(term, held);
    m.unused_rest("fields", settings);
    m
}
