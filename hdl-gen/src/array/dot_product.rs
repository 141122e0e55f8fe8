//! The multipliers of one lane of a PEC.

use pecring_sv::*;

use super::records::sum_bits;
use crate::Types;
use crate::cells::booth_row;

const ROW_BITS: u32 = 10;
const DIGITS: u32 = 4;

pub fn dot_product(t: &Types) -> Module {
    let method = if t.dsp_multipliers {
        ""
    } else {
        " Each weight picks four radix-4 Booth rows, a third smaller than a plain product. A row is inverted \
         where it should be negated, which the digits' signs make up for; its own sign is inverted and not \
         extended, which the constant makes up for."
    };
    let doc = format!(
        "The sum of nine-bit activations times eight-bit weights, all signed. Combinational.{method}"
    );
    let mut m = Module::new("dot_product", &doc);
    let (count, bits) = (t.multipliers_per_pec, sum_bits(t));
    let activations = m.input("activations", 9 * count);
    let weights = m.input("weights", 8 * count);
    let sum = m.output("sum", bits);

    if t.dsp_multipliers {
        let factor = |all: Expr, i, width| all.part(i, width).signed().resize(bits);
        m.assign(
            sum,
            sum_of((0..count).map(|i| factor(activations, i, 9) * factor(weights, i, 8))).unsigned(),
        );
        return m;
    }
    let rows = m.signal("rows", Type::from(ROW_BITS).array(count * DIGITS));
    m.generate("gen_multiplier", "i", count, |m, i| {
        let activation = m.wire("activation", activations.part(i, 9).signed().resize(ROW_BITS).unsigned());
        let digits = m.wire("digits", cat([weights.part(i, 8), zeros(1)]));
        m.generate("gen_row", "k", DIGITS, |m, k| {
            m.assign(rows.at(i * DIGITS + k), booth_row(activation, activation << 1, digits.bits(k * 2, 3)));
        });
    });
    let terms = (0..count).flat_map(|i| {
        let shifted = (0..DIGITS).map(move |k| rows.at(i * DIGITS + k).resize(bits) << (2 * k));
        shifted.chain([((weights.part(i, 8) & 0xaa) >> 1).resize(bits)])
    });
    let excess: i64 = (0..DIGITS).map(|k| i64::from(count) << (ROW_BITS - 1 + 2 * k)).sum();
    m.assign(sum, sum_of(terms) + (-excess).rem_euclid(1 << bits));
    m
}
