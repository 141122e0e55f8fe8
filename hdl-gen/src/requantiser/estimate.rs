//! A lane's normaliser and truncated multiplier.

use pecring_spec::requant::{EXPONENT_BITS, FRACTION_BITS, INTEGER_BITS};
use pecring_sv::*;

use crate::cells::booth_rows;

/// Bits after the point of a normalised magnitude.
const WINDOW_POINT: u32 = FRACTION_BITS - 1;
const WINDOW_BITS: u32 = INTEGER_BITS + WINDOW_POINT;
/// Bits after the point of an estimate.
pub const POINT: u32 = FRACTION_BITS + 2;
/// Booth digits. What they leave out of the multiplier is worth two of an estimate's last places.
const DIGITS: u32 = (INTEGER_BITS + POINT) / 2;
/// In those places, the magnitude is short by up to 8, each row but the first by 1, and the addend by 1.
/// Half of that centres the error, which is then within `ESTIMATE_ERROR`.
const CENTRE: i64 = ((1 << (POINT - WINDOW_POINT)) + DIGITS as i64) / 2;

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
            cat([ones_complement, sign.repeat(WINDOW_POINT - 1)]).resize(WINDOW_BITS + reach - 1),
            cat([whole, sign.repeat(WINDOW_POINT + reach - 1)]),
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
        "Radix-4 Booth rows, each cut off at the estimate's last place. A row's sign is inverted in place of \
         being extended, and the constant makes up for that.",
    );
    let width = addend.width();
    let scaled = m.wire("scaled", cat([zeros(1), magnitude, zeros(POINT - WINDOW_POINT)]));
    let digits =
        m.wire("digits", multiplier.bits(multiplier.width() - 2 * DIGITS, 2 * DIGITS).resize(2 * DIGITS + 1));
    let booth_row = booth_rows(m, digits);
    let mut constant = CENTRE;
    let mut rows = vec![addend];
    for index in 0..DIGITS {
        let row_bits = scaled.width() - 2 * index;
        let double = scaled.bits(2 * index, row_bits);
        let row = booth_row(double >> 1, double, 2 * (DIGITS - 1 - index));
        rows.push(m.wire(&format!("row_{index}"), row).resize(width));
        constant -= 1 << (row_bits - 1);
    }
    m.wire("estimate", sum_of(rows) + constant.rem_euclid(1 << width))
}
