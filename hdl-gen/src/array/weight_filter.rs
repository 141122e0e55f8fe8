//! Skipping zero weights.

use pecring_sv::*;

use super::records::{Fill, row_bits};
use crate::Types;

pub fn weight_filter(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_filter",
        "With one lane, a product can be skipped for its weight too. This notes which weights are zero as they \
         are written, and turns the activations that would meet them into zeros. Combinational from the beat.",
    );
    let bits = row_bits(t);
    let slots = m.local("Slots", t.scan_per_pec());
    let Fill { valid: fill_valid, row: fill_row, mask: fill_mask, data: fill_data } =
        Fill::input(&mut m, t, 1);
    let row = m.input("row", bits);
    let zero = m.input("zero", 8);
    let bytes = m.input("bytes", slots * 8);
    let filtered = m.output("filtered", slots * 8);

    let useful = m.signal("useful_q", t.weight_rows);
    m.clocked(|b| {
        b.each("i", t.fill_rows(), |b, i| {
            b.when(fill_valid & fill_mask.bit(i), |b| {
                b.set(useful.bit(fill_row + i), fill_data.part(i, 8).any())
            });
        });
    });
    m.generate("gen_slot", "i", slots, |m, i| {
        m.assign(filtered.part(i, 8), useful.bit(row + i).mux(bytes.part(i, 8), zero));
    });
    m
}
