//! A requantiser against the runtimes' arithmetic, on both sides of its multiplier.
//!
//! No solver follows a multiplication of 32 by 34 bits. So one claim is that the multiplier gets the right
//! factors, and the other that any product of the right sign becomes the right byte.

use hdl_gen::Types;
use hdl_gen::requantiser::requantisers;
use pecring_spec::Config;
use pecring_spec::requant::*;
use pecring_sv::*;

use crate::Proof;
use crate::harness::Harness;
use crate::sby::{About, Method};

const LANE: &str = "u_unit.u_scaler.gen_lane[0]";
const PRODUCT_BITS: u32 = SUM_BITS + MULTIPLIER_BITS;
const LOW_BITS: u32 = MULTIPLIER_BITS / 2;
/// Room for a product that has been rounded up.
const BITS: u32 = PRODUCT_BITS + 1;
/// The name and the bits of a scaled value, which reach well beyond any clamp.
const LEVEL: (&str, u32) = ("level", CENTRED_BITS + 2);
/// The stages whose registers hold the factors, the halves of the product, and the byte.
const FACTORS: usize = 2;
const HALVES: usize = 3;
const BYTE: usize = Combine::None.latency() as usize;

/// `value` as it was so many cycles ago, from 0 on.
fn history<W: Wire>(h: &mut Harness, name: &str, mut value: W) -> [W; BYTE + 1] {
    std::array::from_fn(|age| {
        value = if age == 0 { value } else { h.flop(&format!("{name}_{age}"), value, 0) };
        value
    })
}

/// Whether a signed value rounds up when the bits of `dropped` go. It does at a tie if `at_tie`.
fn goes_up(h: &mut Harness, name: &str, value: Expr, dropped: Expr, at_tie: Expr) -> Expr {
    let dropped = h.wire(&format!("{name}_dropped"), dropped);
    let has = |mask: Expr| (value.unsigned() & mask).any();
    h.wire(&format!("{name}_goes_up"), has(dropped & !(dropped >> 1)) & (has(dropped >> 1) | at_tie))
        .resize(BITS)
}

/// A signed value, shifted right, saturated to fit `bits` and rounded. `at_tie` says from its floor whether a tie goes up.
fn shifted(
    h: &mut Harness,
    (name, bits): (&str, u32),
    value: Expr,
    places: Expr,
    at_tie: fn(Expr) -> Expr,
) -> Expr {
    let floor = h.wire(&format!("{name}_floor"), value >> places);
    let up = goes_up(h, name, value, !(ones(BITS) << places), at_tie(floor));
    let sign = floor.msb();
    let fits = floor.bits(bits - 2, BITS - bits + 2).eq(sign.repeat(BITS - bits + 2));
    let saturated = fits.mux(floor.bits(0, bits), cat([sign, sign, (!sign).repeat(bits - 2)]));
    h.wire(name, (saturated + up.resize(bits)).signed())
}

/// A signed value, rounded to the significant bits of a float32 with ties to even.
fn as_float(h: &mut Harness, name: &str, value: Expr) -> Expr {
    // For a negative power of two this is one bit short, but such a value is exact.
    let magnitude = h.wire(&format!("{name}_magnitude"), value.unsigned() ^ value.msb().repeat(BITS));
    let dropped = (0..index_bits(BITS)).fold(magnitude >> FLOAT_BITS, |mask, level| {
        h.wire(&format!("{name}_excess{level}"), mask | mask >> (1 << level))
    });
    let is_odd = (value.unsigned() & (dropped << 1 | 1) & !dropped).any();
    let up = goes_up(h, name, value, dropped, is_odd);
    h.wire(name, (((value.unsigned() | dropped) + up) & !dropped).signed())
}

/// What a runtime's rounding makes of a product and its exponent, in output steps.
fn level(h: &mut Harness, rounding: Rounding, product: Expr, exponent: Expr) -> Expr {
    let point = h.wire("point", lit(8, MULTIPLIER_BITS) - exponent.resize(8).unsigned());
    let away_from_zero = |floor: Expr| !floor.msb();
    match rounding {
        Rounding::Double => {
            let first = h.wire("first_point", exponent.msb().mux(MULTIPLIER_BITS, point));
            let high = shifted(h, ("high", BITS - 1), product, first, |_| ones(1)).resize(BITS);
            shifted(h, LEVEL, high, point - first, away_from_zero)
        }
        Rounding::Single => shifted(h, LEVEL, product, point, away_from_zero),
        _ => {
            let float = as_float(h, "float_product", product);
            shifted(h, LEVEL, float, point, |floor| floor.bit(0))
        }
    }
}

/// Claims that the multiplier gets the total and the channel's multiplier. Gives the value and its exponent.
fn check_factors(
    h: &mut Harness,
    rounding: Rounding,
    valid: Expr,
    [total, multiplier, exponent]: [Expr; 3],
) -> [Expr; 2] {
    h.section("The factors");
    let value = h.probe(&format!("{LANE}.value_2_q"), signed(SUM_BITS));
    let factor = h.probe(&format!("{LANE}.multiplier_2_q"), MULTIPLIER_BITS + 1);
    let shift = h.probe(&format!("{LANE}.exponent_2_q"), signed(EXPONENT_BITS));
    let is_right = match rounding {
        // TFLite shifts the total left in 32 bits.
        Rounding::Double => {
            let left = exponent.msb().mux(0, exponent).unsigned();
            value.eq((total << left) >> left) & shift.eq(exponent)
        }
        Rounding::Single => value.eq(total) & shift.eq(exponent),
        _ => {
            let total = h.wire("long_total", total.resize(BITS));
            shift.ge(exponent)
                & (value.resize(BITS) << (shift - exponent).unsigned()).eq(as_float(h, "float_total", total))
        }
    };
    h.assert(
        "factors_are_right",
        valid.implies(is_right & factor.eq(multiplier.resize(MULTIPLIER_BITS + 1))),
    );
    [value, shift]
}

/// Lets the product be any that a value of this sign can give.
fn any_product(h: &mut Harness, rounding: Rounding, valid: Expr, is_negative: Expr) -> Expr {
    h.section("Any product");
    let product = h.input("product", signed(PRODUCT_BITS));
    h.force(&format!("{LANE}.low_3_q"), product.bits(0, LOW_BITS).resize(PRODUCT_BITS - LOW_BITS));
    h.force(&format!("{LANE}.high_3_q"), product.bits(LOW_BITS, PRODUCT_BITS - LOW_BITS));
    let unused = if rounding == Rounding::Double { MULTIPLIER_BITS - DOUBLE_BITS } else { 0 };
    let largest = (ones(MULTIPLIER_BITS) << unused).resize(PRODUCT_BITS).signed();
    let [least, most] = [i32::MIN, i32::MAX].map(|end| largest * end);
    let is_in_range = is_negative.mux(product.ge(least) & product.le(0), product.ge(0) & product.le(most));
    h.assume("product_is_possible", valid.implies(is_in_range & (product >> unused << unused).eq(product)));
    h.wire("long_product", product.resize(BITS))
}

fn arithmetic(t: &Types, rounding: Rounding, name: &'static str, claim: &'static str) -> Proof {
    let (t, mut h) = (&Types::new(&Config { requantisers: 1, ..Config::clone(t) }), Harness::new());
    let (finish, channel) = (h.input("finish", t.of::<Finish>()), h.input("channel", t.of::<Channel>()));
    let unit = h.place(&requantisers(t), "unit", &[("finish", finish.whole), ("channels", channel.whole)]);
    let is_plain = finish.combine.eq(t.variant(Combine::None)) & !finish.lookup & !finish.sum_shift.any();
    h.assume("scales_sums", is_plain & finish.rounding.eq(t.variant(rounding)) & finish.min.le(finish.max));
    let most = if rounding == Rounding::Float { MAX_FLOAT_EXPONENT } else { DOUBLE_BITS as i32 - 1 };
    h.assume("exponent_is_valid", channel.exponent.ge(MIN_EXPONENT) & channel.exponent.le(most));
    h.force("u_unit.term_valid", zeros(1));
    h.force("u_unit.u_scaler.squaring_q", zeros(4));
    h.force("u_unit.rst_ni", ones(1));
    h.ignored.push("u_unit.*");

    let valid = history(&mut h, "taken", unit.get("in_valid") & unit.get("in_ready"));
    let given = [
        ("total", unit.get("sums").signed() + channel.bias),
        ("multiplier", channel.multiplier),
        ("exponent", channel.exponent),
    ];
    let given = given.map(|(name, value)| history(&mut h, name, value)[FACTORS]);
    let factors = check_factors(&mut h, rounding, valid[FACTORS], given);
    let [is_negative, exponent] = [("is_negative", factors[0].msb()), ("shift", factors[1])]
        .map(|(name, value)| h.flop(name, value, 0));
    let product = any_product(&mut h, rounding, valid[HALVES], is_negative);

    h.section("Its byte");
    let ending = [("zero", finish.zero), ("min", finish.min), ("max", finish.max)];
    let [zero, min, max] = ending.map(|(name, value)| history(&mut h, name, value)[HALVES].resize(LEVEL.1));
    let level = level(&mut h, rounding, product, exponent);
    let stored = h.wire("stored", level + zero);
    let byte = stored.lt(min).mux(min, stored.gt(max).mux(max, stored)).resize(OUTPUT_BITS).unsigned();
    let expected = history(&mut h, "expected", byte)[BYTE - HALVES];
    h.assert("every_sum_leaves", valid[BYTE].implies(unit.get("out_valid")));
    let is_right = h.wire("is_right", valid[BYTE].implies(unit.get("bytes").eq(expected)));
    h.comment("The solver needs far less time for each exponent alone than for all together.");
    let exponent = history(&mut h, "own_exponent", exponent)[BYTE - HALVES].unsigned();
    for code in 0..1_u32 << EXPONENT_BITS {
        h.assert(&format!("byte_is_right_at_{code}"), exponent.eq(code).implies(is_right));
    }
    h.cover("gives_a_negative_byte", valid[HALVES] & stored.gt(min) & stored.lt(max) & level.lt(-1));
    match rounding {
        Rounding::Float => h.fault("sees_no_tie", "u_unit.u_rounder.gen_lane[0].tie", 0),
        _ => h.fault("takes_every_tie_up", &format!("{LANE}.negative_3_q"), 0),
    }
    let limits =
        "One lane, on sums. The multiplication itself, the combiner and the function table are left out.";
    h.finish(t, About { name, claim, limits, method: Method::Pipeline(BYTE as u32), quick: false })
}

pub fn double(t: &Types) -> Proof {
    let claim = "Any sum, bias, scale, zero point and clamp give the byte that TFLite's two roundings do.";
    arithmetic(t, Rounding::Double, "requantiser_rounds_twice", claim)
}

pub fn single(t: &Types) -> Proof {
    let claim = "Any sum, bias, scale, zero point and clamp give the byte that one rounding, with ties away from zero, does.";
    arithmetic(t, Rounding::Single, "requantiser_rounds_once", claim)
}

pub fn float(t: &Types) -> Proof {
    let claim =
        "Any sum, bias, scale, zero point and clamp give the byte that float32, with ties to even, does.";
    arithmetic(t, Rounding::Float, "requantiser_rounds_as_float32", claim)
}
