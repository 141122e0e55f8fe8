//! One requantiser: bias, estimate, doubt, clamp and table.

use pecring_spec::isa::TABLE_WORD_BYTES;
use pecring_spec::requant::*;
use pecring_sv::*;

use super::estimate::{POINT, multiply, normalise};
use super::exact::{RequantProblem, requant_problem};
use super::{CENTRED_BITS, TABLE_ROWS, carry};
use crate::Types;
use crate::cells::{RamWrite, storage};

/// Bits of a rounded result: the signed sum of two products.
pub const RESULT_BITS: u32 = INTEGER_BITS + 2;
/// Bits after an estimate's half that can put it in doubt.
pub const CHECKED_BITS: u32 = FRACTION_BITS - DOUBT_BITS - 1;

structure! {
    /// What enters a requantiser in one cycle. It is the sum plus `offset` unless a flag says otherwise.
    pub RequantPass = requant_pass(t) {
        takes_bias: 1, "The bias in place of the offset.";
        takes_operand: 1, "The operand and its scale, in place of the sum and its.";
        takes_product: 1, "The product that an earlier pass made.";
        offset: signed(CENTRED_BITS);
        operand_offset: signed(CENTRED_BITS);
        negates: 1;
        factors: 1, "The scale is the operand plus `operand_offset`, over 256.";
    }
}

pub fn table_ports(m: &mut Module) -> RamWrite {
    let enable = m.input("table_write", 1);
    let row = m.input("table_row", index_bits(TABLE_ROWS));
    RamWrite::whole(enable, row, m.input("table_data", 8 * TABLE_WORD_BYTES))
}

pub fn lane(types: &Types) -> Module {
    let mut m = Module::new(
        "requant_lane",
        "One requantiser. Outputs saturate, so only nine integer bits of a product matter, and a truncated \
         multiplier finds them unless they are close to a tie. The stages move together.",
    );
    let advance = m.input("advance", 1);
    m.port_group("Into stage 1");
    let pass = m.input("pass", requant_pass(types));
    let sum = m.input("sum", 32);
    let operand = m.input("operand", 8);
    let channel = m.input("channel", types.of::<Channel>());
    m.port_group("About stage 2");
    let [accumulates, factors, nudges] = ["accumulates", "factors", "nudges"].map(|name| m.input(name, 1));
    m.port_group("About stage 3");
    let live = m.input("live", 1);
    let checked = m.input("checked", CHECKED_BITS);
    let [floor, ceiling] = ["floor", "ceiling"].map(|name| m.input(name, signed(CENTRED_BITS)));
    let [zero, min, max] = ["zero", "min", "max"].map(|name| m.input(name, signed(8)));
    let lookup = m.input("lookup", 1);
    m.port_group("To and from the exact unit");
    let doubt = m.output("doubt", 1);
    let problem = m.output("problem", requant_problem(types).width());
    let solved = m.input("solved", 1);
    let solution = m.input("solution", signed(RESULT_BITS));
    m.port_group("A cycle after stage 3");
    let looked_up = m.input("looked_up", 1);
    let result = m.output("result", 8);
    m.port_group("Table writes");
    let table = table_ports(&mut m);
    let total = m.reg_no_reset("total", RESULT_BITS + POINT);
    let [negative, saturates, unsure] =
        ["negative", "saturates", "unsure"].map(|name| m.reg_no_reset(name, 1));

    m.section("Stage 1: the value and its scale");
    let operand = m.wire("operand_byte", operand.signed());
    let factor = m.wire("factor", operand.resize(CENTRED_BITS) + pass.operand_offset);
    let [base, addend] = ["base", "addend"].map(|name| m.signal(name, 32));
    let multiplier = m.signal("multiplier", MULTIPLIER_BITS);
    let exponent = m.signal("exponent", signed(EXPONENT_BITS));
    let estimated = multiplier.bits(REST_BITS, MULTIPLIER_BITS - REST_BITS);
    let fraction = |leading: Expr| cat([leading, zeros(estimated.width() - leading.width())]);
    m.comb(&[], |b| {
        b.set(base, sum);
        b.set(addend, pass.takes_bias.mux(channel.bias, pass.offset.resize(32)).unsigned());
        b.set(multiplier, channel.multiplier);
        b.set(exponent, channel.exponent);
        b.when(pass.takes_product, |b| {
            b.set(base, total.q.bits(POINT - 8, 16).resize(32) ^ negative.q.repeat(32));
            b.set(addend, negative.q.resize(32));
        })
        .else_when(pass.factors, |b| {
            b.set(estimated, fraction(factor.msb().mux(-factor.bits(0, 8), factor.bits(0, 8))));
            b.set(exponent, 0);
        })
        .else_when(pass.takes_operand, |b| {
            b.set(base, operand.resize(32).unsigned());
            b.set(estimated, fraction(channel.operand_multiplier));
            b.set(exponent, channel.operand_exponent);
        });
    });
    m.unused("channel", channel.late_multiplier);
    let flips = m.capture("flips", advance, pass.factors.mux(factor.msb(), pass.negates));
    m.comment("The exact unit may need these three when they reach stage 3.");
    let values = carry(&mut m, "value", advance, base + addend);
    let multipliers = carry(&mut m, "multiplier", advance, multiplier);
    let exponents = carry(&mut m, "exponent", advance, exponent);
    let earlier = m.capture("earlier", advance, values[2].bits(0, CENTRED_BITS));
    let kept = m.pack(
        "kept",
        requant_problem(types),
        RequantProblem {
            value: values[2].signed(),
            earlier: earlier.signed(),
            multiplier: multipliers[2],
            exponent: exponents[2],
        },
    );
    m.assign(problem, kept.whole.cast(kept.width()));

    m.section("Stage 2: sign and magnitude");
    let (magnitude, overflows) = normalise(&mut m, values[0], exponents[0]);
    let magnitude = m.capture("magnitude", advance, magnitude);
    let overflows = m.capture("overflows", advance, overflows);
    let sign = m.capture("sign", advance, values[0].msb() ^ flips);

    m.section("Stage 3: the product");
    let start = m.signal("start", total.q.width());
    let half = lit(total.q.width(), 1 << (POINT - 1));
    m.comb(&[], |b| {
        b.when(accumulates, |b| b.set(start, total.q ^ (sign ^ negative.q).repeat(total.q.width())))
            .else_when(factors, |b| {
                b.comment("The true product is a multiple of 1/256, so half of that makes truncation exact.");
                b.set(start, 1 << (POINT - 9));
            })
            .else_when(nudges & exponents[1].msb(), |b| {
                b.comment("The first of two roundings adds half a unit before the shift.");
                b.set(start, half >> 1 >> !exponents[1].bits(0, EXPONENT_BITS - 1));
            })
            .otherwise(|b| b.set(start, 0));
    });
    let estimate = multiply(&mut m, magnitude, multipliers[1], start);
    m.comment(
        "Overflow need not saturate if another term may cancel it, if double rounding's left shift may wrap, \
         or if the multiplier is below a half.",
    );
    let may_recover =
        m.wire("may_recover", accumulates | nudges & exponents[1].gt(0) | !multipliers[1].msb());
    m.comb(&[total, negative, saturates, unsure], |b| {
        b.when(advance, |b| {
            b.set(total.d, estimate);
            b.set(negative.d, sign);
            b.set(saturates.d, overflows);
            b.set(unsure.d, overflows & may_recover | accumulates & saturates.q);
        })
        .else_when(solved, |b| {
            b.set(total.d, cat([solution.unsigned(), zeros(POINT)]));
            for flag in [negative, saturates, unsure] {
                b.set(flag.d, 0);
            }
        });
    });

    m.section("Rounding");
    let rounds_up = m.wire("rounds_up", total.q.bit(POINT - 1));
    let after_half = total.q.bits(POINT - 1 - CHECKED_BITS, CHECKED_BITS);
    let near_tie = m.wire("near_tie", !(!(after_half ^ rounds_up.repeat(CHECKED_BITS)) & checked).any());
    let rectifies = !floor.msb();
    let clamped_anyway = m.wire("clamped_anyway", saturates.q | rectifies & (negative.q ^ total.q.msb()));
    m.assign(doubt, live & (unsure.q | near_tie & !clamped_anyway));
    m.cover("near_tie_is_redone", doubt & !unsure.q);
    m.cover("overflow_is_redone", live & unsure.q);

    m.comment("The result is `whole` or one more, so the limits need not wait for the carry.");
    let whole = m.wire("whole", (total.q.bits(POINT, RESULT_BITS) ^ negative.q.repeat(RESULT_BITS)).signed());
    let level = m.wire("level", whole.resize(8) + zero + (rounds_up ^ negative.q).resize(8).signed());
    let low = m.wire("too_low", saturates.q.mux(negative.q, whole.lt(floor.resize(RESULT_BITS))));
    let high = m.wire("too_high", saturates.q | whole.ge(ceiling.resize(RESULT_BITS)));
    let clamped = m.wire("clamped", low.mux(min, high.mux(max, level)).unsigned());

    m.section("Table");
    let place_bits = index_bits(TABLE_WORD_BYTES);
    let entries = m.signal("entries", table.data.width());
    let row = clamped.bits(place_bits, 8 - place_bits);
    storage(&mut m, "table", TABLE_ROWS, table, (live & lookup, row), entries);
    let plain = m.delay("plain", clamped);
    m.assign(result, looked_up.mux(entries.part(plain.bits(0, place_bits), 8), plain));
    m
}
