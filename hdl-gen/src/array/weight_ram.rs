//! One multiplier's copy of its PEC's weights.

use pecring_sv::*;

use super::records::{Fill, row_bits};
use crate::Types;
use crate::cells::{RamWrite, single_port};

pub fn weight_ram(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_ram",
        "The weights of one multiplier in every lane, in single-port RAM. A write always wins the port, and \
         conflict_o then tells the read to try again.",
    );
    let (width, bits, banks) = (8 * t.lanes, row_bits(t), t.fill_rows());
    let Fill { valid: fill_valid, row: fill_row, mask: fill_mask, data: fill_data } =
        Fill::input(&mut m, t, 1);
    m.port_group("The read, which happens if step_i is set; the word comes a cycle later and holds");
    let want = m.input("want", 1);
    let row = m.input("row", bits);
    let conflict = m.output("conflict", 1);
    let step = m.input("step", 1);
    let word = m.output("word", width);

    m.assign(conflict, fill_valid & want);
    if banks == 1 {
        let address = fill_valid.mux(fill_row, row);
        let access = RamWrite { enable: fill_valid, address, mask: fill_mask, data: fill_data };
        single_port(&mut m, "rows", t.weight_rows, fill_valid | (step & want), access, word);
        return m;
    }
    m.comment("Several rows arrive in a cycle, so consecutive rows lie in different banks.");
    let bank_bits = banks.ilog2();
    let bank_of = |row: Expr| row.bits(0, bank_bits);
    let words = m.signal("words", Type::from(width).array(banks));
    m.generate("gen_bank", "i", banks, |m, i| {
        let own = m.wire("own", i.resize(bank_bits) - bank_of(fill_row));
        let fill = m.wire("fill", fill_valid & fill_mask.bit(own));
        let address = m.wire("address", fill.mux(fill_row + own.resize(bits), row));
        let access =
            RamWrite::whole(fill, address.bits(bank_bits, bits - bank_bits), fill_data.part(own, width));
        let select = fill | (step & want & bank_of(row).eq(i));
        single_port(m, "rows", t.weight_rows / banks, select, access, words.at(i));
        m.unused_rest("bank", &[address]);
    });
    let bank = m.capture("bank", step & want, bank_of(row));
    m.assign(word, words.at(bank));
    m
}
