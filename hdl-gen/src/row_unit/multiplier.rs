//! The multiplier that makes the outputs, and that the solver uses between two passes.

use pecring_sv::*;

use super::records::*;
use crate::Types;

pub fn multiplier(t: &Types) -> Module {
    let mut m = Module::new(
        "row_multiplier",
        "Multiplies two fractions and adds an offset to the product's high half, in 3 stages: hold the factors, \
         multiply by each half of one, add. With rounds_i that half is rounded with ties up, and else down.",
    );
    let rounds = m.input("rounds", 1);
    let (given, product) = (Factors::input(&mut m, t), Product::output(&mut m, t));
    let (bits, low_bits) = (product.value.dim(), m.local("LowBits", factor_bits(t) / 2));

    m.section("Stage 1: hold");
    let valid_1 = m.flop("valid_1", given.valid, 0);
    let held = stage!(m, "1", given.valid;
        solving = given.solving,
        last = given.last,
        narrow = given.narrow,
        wide = given.wide,
        offset = given.offset,
    );

    m.section("Stage 2: multiply by each half");
    let times = |half: Expr| held.narrow.resize(bits - low_bits) * half.signed().resize(bits - low_bits);
    let valid_2 = m.flop("valid_2", valid_1, 0);
    let halves = stage!(m, "2", valid_1;
        solving = held.solving,
        last = held.last,
        low = times(cat([zeros(1), held.wide.bits(0, low_bits)])),
        high = times(held.wide.bits(low_bits, low_bits + 1)),
        offset = held.offset,
    );

    m.section("Stage 3: add");
    let addend =
        cat([halves.offset.resize(factor_bits(t) + 1).unsigned(), rounds, zeros(factor_bits(t) - 2)]);
    let sum = cat([halves.high.unsigned(), zeros(low_bits)]) + halves.low.resize(bits).unsigned() + addend;
    let valid_3 = m.flop("valid_3", valid_2, 0);
    let whole = stage!(m, "3", valid_2; solving = halves.solving, last = halves.last, sum = sum);
    m.assign(product.valid, valid_3);
    m.assign(product.solving, whole.solving);
    m.assign(product.last, whole.last);
    m.assign(product.value, whole.sum);
    m
}
