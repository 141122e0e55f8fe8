//! The function table, which all of a core's lanes read at once.

use pecring_spec::isa::TABLE_WORD_BYTES;
use pecring_spec::requant::OUTPUT_BITS;
use pecring_sv::*;

use super::records::Levels;
use crate::Types;

const ROWS: u32 = (1 << OUTPUT_BITS) / TABLE_WORD_BYTES;
const ROW_BITS: u32 = OUTPUT_BITS * TABLE_WORD_BYTES;

bundle! {
    /// A write to the function table.
    pub TableWrite() ["table_"] {
        write: 1;
        row: index_bits(ROWS);
        data: ROW_BITS;
    }
}

pub fn function_table(t: &Types) -> Module {
    let mut m = Module::new(
        "function_table",
        "Replaces each byte by its entry, or passes it on, in one cycle. The entries are flops with a read \
         port for each lane, which is smaller than a macro for each.",
    );
    let table = TableWrite::input(&mut m);
    let levels = Levels::input(&mut m, t);
    let out_valid = m.output("out_valid", 1);
    let bytes = m.output("bytes", t.n.step_lanes * OUTPUT_BITS);
    let tag = m.output("tag", 1);

    let rows = m.signal("rows_q", Dim::from(ROW_BITS).array(ROWS));
    m.clocked(|b| {
        b.when(table.write, |b| b.set(rows.at(table.row), table.data));
    });
    let valid = m.flop("valid", levels.valid, 0);
    let left_tag = m.delay("tag", levels.tag);
    m.assign(out_valid, valid);
    m.assign(tag, left_tag);

    m.section("Lanes");
    let place_bits = index_bits(TABLE_WORD_BYTES);
    m.generate("gen_lane", "i", t.n.step_lanes, |m, i| {
        let level = m.wire("level", levels.values.part(i, OUTPUT_BITS));
        let row = m.wire("row", rows.at(level.bits(place_bits, OUTPUT_BITS - place_bits)));
        let byte =
            m.delay("result", levels.lookup.mux(row.part(level.bits(0, place_bits), OUTPUT_BITS), level));
        m.assign(bytes.part(i, OUTPUT_BITS), byte);
    });
    m
}
