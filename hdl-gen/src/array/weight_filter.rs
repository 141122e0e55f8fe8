//! Skipping zero weights.

use pecring_sv::*;

use super::records::{Fill, WEIGHT_BITS, row_bits, slots};
use crate::Types;

pub fn weight_filter(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_filter",
        "With one lane, a product can be skipped for its weight too. This notes which weights are zero as they \
         are written, and turns the activations that would meet them into zeros. Combinational from the beat.",
    );
    let fill = Fill::input(&mut m, t, 1);
    let row = m.input("row", row_bits(t));
    let zero = m.input("zero", 8);
    let bytes = m.input("bytes", slots(t) * 8);
    let filtered = m.output("filtered", slots(t) * 8);

    let useful = m.signal("useful_q", t.weight_rows);
    m.clocked(|b| {
        b.each("i", t.fill_rows(), |b, i| {
            b.when(fill.valid & fill.mask.bit(i), |b| {
                b.set(useful.bit(fill.row + i), fill.data.part(i, WEIGHT_BITS).any())
            });
        });
    });
    m.generate("gen_slot", "i", slots(t), |m, i| {
        m.assign(filtered.part(i, 8), useful.bit(row + i).mux(bytes.part(i, 8), zero));
    });
    m
}
