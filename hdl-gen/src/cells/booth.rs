//! Radix-4 Booth multiplication, which halves a multiplier's adders.

use pecring_sv::*;

/// The multiple that three overlapping bits select, of a two's complement value given once and doubled.
///
/// The row is unsigned, because its sign is inverted, and so too high by its top bit's weight. It is also
/// too low by the digit's top bit, because it is inverted and not negated.
pub fn booth_row(single: Expr, double: Expr, digit: Expr) -> Expr {
    let width = single.width();
    let [low, middle, negative] = [0, 1, 2].map(|index| digit.bit(index));
    let odd = low ^ middle;
    let multiple = single & odd.repeat(width) | double & (!odd & (middle ^ negative)).repeat(width);
    multiple ^ negative.repeat(width) ^ (1u64 << (width - 1))
}
