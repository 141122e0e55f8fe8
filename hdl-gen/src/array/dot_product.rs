//! The multipliers of one lane of a PEC, or of a pair of lanes.

use pecring_sv::*;

use super::records::{PRODUCT_BITS, WEIGHT_BITS, activation_bits, factor_bits, sum_bits};
use crate::Types;

/// Declares the activations, and the weights and the sum of `lanes` lanes.
fn ports(m: &mut Module, t: &Types, lanes: u32) -> [Expr; 3] {
    [
        m.input("activations", t.n.multipliers * activation_bits(t)),
        m.input("weights", t.n.multipliers * (factor_bits(t) * lanes)),
        m.output("sum", sum_bits(t) * lanes),
    ]
}

pub fn dot_product(t: &Types) -> Module {
    const DOC: &str = "The sum of nine-bit activations times weights, all signed. Combinational.";
    if !t.plain_products {
        let method = "Each weight picks radix-4 Booth rows, which are a third smaller than a plain product.";
        return booth_dot_product(Module::new("dot_product", &format!("{DOC} {method}")), t);
    }
    let mut m = Module::new("dot_product", DOC);
    let [activations, weights, sum] = ports(&mut m, t, 1);
    let factor = |all: Expr, i, width: Dim| all.part(i, width).signed().resize(sum_bits(t));
    let product = |i| factor(activations, i, activation_bits(t)) * factor(weights, i, factor_bits(t));
    m.assign(sum, sum_of((0..t.multipliers_per_pec).map(product)).unsigned());
    m
}

fn booth_dot_product(mut m: Module, t: &Types) -> Module {
    let [activations, weights, sum] = ports(&mut m, t, 1);
    let (count, bits) = (t.n.multipliers, sum_bits(t));
    let digits = m.local("Digits", (factor_bits(t) + 1) / 2);
    // A row holds up to twice an activation.
    let row_bits = m.local("RowBits", activation_bits(t) + 1);
    let top_bit = (row_bits - 1).power_of_two();
    let sign = m.constant("RowSign", row_bits, top_bit, "A row's sign is inverted, and not extended.");
    let excess = m.local("Excess", count * top_bit * (((2 * digits).power_of_two() - 1) / 3));
    let doc =
        "Takes off the Excess: the inverted signs add RowSign times 1 + 4 + 16 + ... for each multiplier.";
    let correction = m.constant("Correction", bits, bits.power_of_two() - excess % bits.power_of_two(), doc);
    let doc = "A negative digit's row is only inverted, so the digit's sign adds the missing one.";
    let digit_signs = m.mask("DigitSigns", digits * 2, |bit| bit % 2 == 1, doc);

    let missing_ones = m.signal("missing_ones", (digits * 2).array(count));
    let rows = m.signal("rows", row_bits.array(count * digits));
    m.generate("gen_multiplier", "i", count, |m, i| {
        let single =
            m.wire("single", activations.part(i, activation_bits(t)).signed().resize(row_bits).unsigned());
        let extended =
            m.wire("extended", weights.part(i, factor_bits(t)).signed().resize(digits * 2).unsigned());
        let weight = m.wire("weight", cat([extended, zeros(1)]));
        m.assign(missing_ones.at(i), (extended & digit_signs) >> 1);
        m.generate("gen_row", "k", digits, |m, k| {
            let [below, middle, negative] = [0, 1, 2].map(|bit| weight.bit(k * 2 + bit));
            let one = m.wire("takes_one", below ^ middle);
            let two = m.wire("takes_two", !one & (middle ^ negative));
            let [one, two, negative] = [one, two, negative].map(|select| select.repeat(row_bits));
            m.assign(rows.at(i * digits + k), (single & one | (single << 1) & two) ^ negative ^ sign);
        });
    });
    m.comb(&[], |b| {
        b.set(sum, correction);
        b.each("i", count, |b, i| {
            b.set(sum, sum + missing_ones.at(i).resize(bits));
            b.each("k", digits, |b, k| b.set(sum, sum + (rows.at(i * digits + k).resize(bits) << (k * 2))));
        });
    });
    m
}

pub fn paired_dot_product(t: &Types) -> Module {
    let mut m = Module::new(
        "dot_product",
        "The sums of nine-bit activations times the eight-bit weights of two lanes, all signed, the even lane \
         lowest. Combinational. One 25 by 9 bit multiplication makes both products, side by side.",
    );
    let [activations, weights, sum] = ports(&mut m, t, 2);
    let (count, half) = (t.n.multipliers, m.local("ProductBits", PRODUCT_BITS));
    let doc = "Keeps the lower product from going negative, so that it borrows nothing from the upper.";
    let offset = m.mask("Offset", half * 2, |bit| bit == PRODUCT_BITS - 1, doc);
    let products = m.signal("products", (half * 2).array(count));
    m.generate("gen_multiplier", "i", count, |m, i| {
        let [lower, upper] = [0, 1]
            .map(|lane| weights.part(i * 2 + lane, WEIGHT_BITS).signed().resize(half + WEIGHT_BITS + 1));
        let both = m.wire("both_weights", (upper << half) + lower);
        let activation = activations.part(i, activation_bits(t)).signed().resize(half * 2);
        let raised = m.wire("raised", activation * both.resize(half * 2) + offset.signed());
        m.assign(products.at(i), raised.unsigned() ^ offset);
    });
    for lane in 0..2 {
        let product = |i| products.at(i).part(lane, half).signed().resize(sum_bits(t));
        m.assign(sum.part(lane, sum_bits(t)), sum_of((0..count.value()).map(product)).unsigned());
    }
    m
}
