//! A lane's normaliser and truncated multiplier.

use pecring_spec::requant::{EXPONENT_BITS, FRACTION_BITS, INTEGER_BITS};
use pecring_sv::*;

const DIGIT_BITS: u32 = 4;
/// Bits of a normalised magnitude.
const WINDOW_BITS: u32 = INTEGER_BITS + FRACTION_BITS;
const DIGITS: u32 = WINDOW_BITS.div_ceil(DIGIT_BITS);
/// Bits after the point of an estimate.
pub const POINT: u32 = FRACTION_BITS + DIGIT_BITS;
/// Each digit's product is short by under one unit of `FRACTION_BITS`; this many units centre the error.
const CENTRE: u32 = DIGITS / 2;

/// The magnitude of `value * 2^exponent` in `WINDOW_BITS`, short by at most a unit, and whether it overflows.
pub fn normalise(m: &mut Module, value: Expr, exponent: Expr) -> (Expr, Expr) {
    m.comment(
        "Inverting a negative value, and the zeros after its point, leaves its magnitude one unit short. Each \
         step shifts right if its bit of the exponent is clear, and keeps what later steps can still reach.",
    );
    let sign = value.msb();
    let ones_complement = m.wire("inverted", value.bits(0, 31) ^ sign.repeat(31));
    let tiny = exponent.msb();
    let reach = 1 << (EXPONENT_BITS - 1);
    let whole = ones_complement.bits(0, INTEGER_BITS);
    let mut window = m.wire(
        &format!("window_{reach}"),
        tiny.mux(
            cat([ones_complement, sign.repeat(FRACTION_BITS - 1)]).resize(WINDOW_BITS + reach - 1),
            cat([whole, sign.repeat(FRACTION_BITS + reach - 1)]),
        ),
    );
    let mut spills = vec![!tiny & ones_complement.bits(INTEGER_BITS, 31 - INTEGER_BITS).any()];
    for bit in (0..EXPONENT_BITS - 1).rev() {
        let (step, stays) = (1 << bit, exponent.bit(bit));
        let kept = window.width() - step;
        spills.push(stays & window.bits(kept, step).any());
        window = m.wire(&format!("window_{step}"), stays.mux(window.bits(0, kept), window.bits(step, kept)));
    }
    (window, any_of(spills))
}

/// `addend + magnitude * multiplier`, with `POINT` bits after the point, where the multiplier is a fraction.
pub fn multiply(m: &mut Module, magnitude: Expr, multiplier: Expr, addend: Expr) -> Expr {
    m.comment(
        "Each digit of the multiplier meets only the bits whose products reach the estimate's last place.",
    );
    let width = addend.width();
    let rows: Vec<_> = (0..DIGITS)
        .map(|digit| {
            let dropped = digit * DIGIT_BITS;
            let leading = magnitude.bits(dropped, WINDOW_BITS - dropped);
            let digit = multiplier.bits(multiplier.width() - dropped - DIGIT_BITS, DIGIT_BITS);
            leading.resize(width) * digit.resize(width)
        })
        .collect();
    m.wire("estimate", sum_of(rows) + addend + (CENTRE << DIGIT_BITS))
}
