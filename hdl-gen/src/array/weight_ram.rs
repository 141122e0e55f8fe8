//! One multiplier's copy of its PEC's weights.

use pecring_sv::*;

use super::records::{Fill, lane_bits, row_bits};
use crate::Types;
use crate::cells::{RamWrite, single_port};

pub fn weight_ram(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_ram",
        "The weights of one multiplier in every lane, in single-port RAM. A read and a write never come together.",
    );
    let (width, bits, banks) = (lane_bits(t), row_bits(t), t.fill_rows());
    let fill = Fill::input(&mut m, t, 1);
    m.port_group("The word comes a cycle after a read, and holds");
    let (read, row) = (m.input("read", 1), m.input("row", bits));
    let word = m.output("word", width);
    m.assert("has_one_port", !(read & fill.valid));

    if banks == 1 {
        let address = fill.valid.mux(fill.row, row);
        let access = RamWrite { enable: fill.valid, address, mask: fill.mask, data: fill.data };
        single_port(&mut m, "rows", t.weight_rows, fill.valid | read, access, word);
        return m;
    }
    m.comment("Several rows arrive in a cycle, so consecutive rows lie in different banks.");
    let bank_bits = m.local("BankBits", banks.ilog2());
    let bank_of = |row: Expr| row.bits(0, bank_bits);
    let words = m.signal("words", width.array(banks));
    m.generate("gen_bank", "i", banks, |m, i| {
        let own = m.wire("own", i.resize(bank_bits) - bank_of(fill.row));
        let write = m.wire("write", fill.valid & fill.mask.bit(own));
        let address = m.wire("address", write.mux(fill.row + own.resize(bits), row));
        let access =
            RamWrite::whole(write, address.bits(bank_bits, bits - bank_bits), fill.data.part(own, width));
        single_port(
            m,
            "rows",
            t.weight_rows / banks,
            write | (read & bank_of(row).eq(i)),
            access,
            words.at(i),
        );
        m.unused_rest("bank", address);
    });
    let bank = m.capture("bank", read, bank_of(row));
    m.assign(word, words.at(bank));
    m
}
