//! Skipping the products whose weights are zero in all lanes.

use pecring_sv::*;

use crate::Types;
use crate::array::{Fill, row_bits, slots, weight_slice_bytes};
use crate::cells::{RamWrite, low, registers};

bundle! {
    /// Weight rows that were just written, from `row` on, and for each the PECs with a weight other than zero.
    pub Marks(t: &Types) ["mark_"] {
        rows: t.fill_rows();
        row: row_bits(t);
        useful: t.n.pecs * t.fill_rows();
    }
}

/// Drives `marks` a cycle after each write of weights, which completes `filled` rows.
pub fn mark_rows(m: &mut Module, t: &Types, fill: Fill, filled: Expr, is_matrix: Option<Expr>, marks: Marks) {
    let (pecs, rows) = (t.n.pecs, t.fill_rows());
    let (slices, slice_bits) = (t.lanes / weight_slice_bytes(t), 8 * weight_slice_bytes(t));
    m.comment("A mover writes a row in pieces. A matrix comes in any order, so all of it counts as useful.");
    let (earlier, useful) = (m.reg("useful_so_far", pecs, 0), m.signal("useful", pecs * rows));
    let is_matrix = is_matrix.unwrap_or(zeros(1));
    m.generate("gen_marked_row", "i", rows, |m, i| {
        m.generate("gen_marked_pec", "j", pecs, |m, j| {
            let set = m.signal("set", slices);
            m.generate("gen_marked_slice", "k", slices, |m, k| {
                let slice = (j * rows + i) * slices + k;
                m.assign(set.bit(k), fill.mask.bit(slice) & fill.data.part(slice, slice_bits).any());
            });
            m.assign(useful.bit(i * pecs + j), set.any() | earlier.q.bit(j) | is_matrix);
        });
    });
    m.assign(earlier.d, fill.valid.mux((filled.any() | is_matrix).mux(0, useful.bits(0, pecs)), earlier.q));
    let written =
        if rows > 1 { (filled.gt(1) & !is_matrix).mux(!(ones(rows) << filled), 1) } else { ones(1) };
    let written = m.flop("marked_rows", fill.valid.mux(written, 0), 0);
    let marked = stage!(m, "marked", fill.valid; row = fill.row, useful);
    m.cover("weight_row_is_useless_to_a_pec", written.any() & !marked.useful.all());
    m.assign(marks.rows, written);
    m.assign(marks.row, marked.row);
    m.assign(marks.useful, marked.useful);
}

pub fn weight_filter(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_filter",
        "Notes for each weight row which PECs have a weight other than zero in it, and tells which bytes of a \
         dealt beat meet such a weight. Consecutive rows lie in different banks. The answer is combinational.",
    );
    let (pecs, bits) = (t.n.pecs, row_bits(t));
    let banks = m.local("Banks", t.scan_per_pec().next_power_of_two().max(t.fill_rows()).max(2));
    let bank_bits = m.local("BankBits", banks.clog2());
    let marks = Marks::input(&mut m, t);
    m.port_group("A beat's first weight row, and a bit for each of its bytes");
    let (row, useful) = (m.input("row", bits), m.output("useful", slots(t) * pecs));

    let words = m.signal("words", pecs.array(banks));
    m.generate("gen_bank", "i", banks, |m, i| {
        let mut own_row = |name: &str, first: Expr| {
            let ahead = m.wire(&format!("{name}_ahead"), i.resize(bank_bits) - low(first, bank_bits));
            let own = m.wire(&format!("{name}_row"), first + ahead.resize(bits));
            (ahead, own, own.bits(bank_bits, bits - bank_bits))
        };
        let ((ahead, written, write_address), (_, read, read_address)) =
            (own_row("written", marks.row), own_row("read", row));
        let write = match t.fill_rows() {
            1 => RamWrite::whole(marks.rows & ahead.eq(0), write_address, marks.useful),
            rows => {
                let enables = m.wire("enables", marks.rows.resize(banks));
                RamWrite::whole(
                    enables.bit(ahead),
                    write_address,
                    marks.useful.part(low(ahead, rows.ilog2()), pecs),
                )
            }
        };
        registers(m, "bank", t.weight_rows / banks.value(), write, read_address, words.at(i));
        m.unused_rest("bank", (written, read));
    });
    m.generate("gen_slot", "i", slots(t), |m, i| {
        let bank = m.wire("bank", low(row, bank_bits) + i.resize(bank_bits));
        m.assign(useful.part(i, pecs), words.at(bank));
    });
    m
}
