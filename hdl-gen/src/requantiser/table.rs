//! The function table, which all of a core's lanes read at once.

use pecring_spec::requant::OUTPUT_BITS;
use pecring_sv::*;

use super::records::{Levels, output_bits};
use crate::Types;

fn rows_of(t: &Types) -> Dim {
    t.size("TableRows", (1 << OUTPUT_BITS) / t.table_word_bytes(), "Words of the function table.")
}

bundle! {
    /// A write to the function table.
    pub TableWrite(t: &Types) ["table_"] {
        write: 1;
        row: t.size("TableRowBits", rows_of(t).index_bits(), "An index of one.");
        data: t.size("TableWordBits", output_bits(t) * t.table_word_bytes(), "One such word.");
    }
}

pub fn function_table(t: &Types) -> Module {
    let mut m = Module::new(
        "function_table",
        "Replaces each byte by its entry, or passes it on, in one cycle. The entries are flops with a read \
         port for each lane, which is smaller than a macro for each.",
    );
    let table = TableWrite::input(&mut m, t);
    let levels = Levels::input(&mut m, t);
    let out_valid = m.output("out_valid", 1);
    let bytes = m.output("bytes", t.n.step_lanes * output_bits(t));
    let tag = m.output("tag", 1);

    let rows = m.signal("words_q", table.data.dim().array(rows_of(t)));
    m.clocked(|b| {
        b.when(table.write, |b| b.set(rows.at(table.row), table.data));
    });
    let valid = m.flop("valid", levels.valid, 0);
    let left_tag = m.delay("tag", levels.tag);
    m.assign(out_valid, valid);
    m.assign(tag, left_tag);

    m.section("Lanes");
    let place_bits = m.local("PlaceBits", index_bits(t.table_word_bytes()));
    m.generate("gen_lane", "i", t.n.step_lanes, |m, i| {
        let level = m.wire("level", levels.values.part(i, output_bits(t)));
        m.comment("The multiplexers stay still for a layer that has no table.");
        let entry = m.wire("entry", levels.lookup.mux(level, 0));
        let row = m.wire("row", rows.at(entry.bits(place_bits, output_bits(t) - place_bits)));
        let byte = m.capture(
            "result",
            levels.valid,
            levels.lookup.mux(row.part(entry.bits(0, place_bits), output_bits(t)), level),
        );
        m.assign(bytes.part(i, output_bits(t)), byte);
    });
    m
}
