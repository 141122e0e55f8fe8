//! Radix-4 Booth multiplication, which halves a multiplier's adders.

use pecring_sv::*;

/// The multiple that three overlapping bits select, of a two's complement value given once and doubled.
///
/// The row is unsigned, because its sign is inverted, and so too high by its top bit's weight. It is also
/// too low by the digit's top bit, because it is inverted and not negated.
pub fn booth_row(single: Expr, double: Expr, digit: Expr) -> Expr {
    let [low, middle, negative] = [0, 1, 2].map(|index| digit.bit(index));
    select(single, double, [low ^ middle, !(low ^ middle) & (middle ^ negative), negative])
}

fn select(single: Expr, double: Expr, selects: [Expr; 3]) -> Expr {
    let [one, two, negative] = selects.map(|select| select.repeat(single.width()));
    (single & one | double & two) ^ negative ^ (1u64 << (single.width() - 1))
}
