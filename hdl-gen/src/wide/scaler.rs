//! The six stages that add a value's terms, multiply it by 16 bits of its multiplier, and round it.

use pecring_spec::requant::{Channel, DOUBLE_BITS};
use pecring_spec::wide::{MAX_WIDE_EXPONENT, SHORT_BITS, WIDE_SUM_BITS, WideOp};
use pecring_sv::*;

use super::{Flow, Pass, follow, level_bits, wide_bits};
use crate::requantiser::{exponent_bits, multiplier_bits};
use crate::{Of, Types};

/// The value is `256 * high + low + bias`.
pub(super) struct Terms {
    pub high: Expr,
    pub low: Expr,
    pub bias: Expr,
}

pub(super) fn sum_bits(t: &Types) -> Dim {
    t.size("WideSumBits", WIDE_SUM_BITS, "A sum plus its bias.")
}

/// A channel's bias, with the upper bits that its multiplier has room for.
pub(super) fn bias(t: &Types, channel: Of<Channel>, long: Expr) -> Expr {
    let upper = sum_bits(t) - channel.bias.dim();
    let spare = t.size(
        "SpareBiasBits",
        WideOp::Scale.bias_bits() - i32::BITS,
        "What a long multiplier leaves a bias.",
    );
    let few = channel.multiplier.bits(0, spare).signed().resize(upper).unsigned();
    cat([long.mux(few, channel.multiplier.bits(0, upper)), channel.bias.unsigned()]).signed()
}

pub(super) fn scale(
    m: &mut Module,
    t: &Types,
    (entering, terms, channel): (Rec<Pass>, Terms, Of<Channel>),
    [long, twice]: [Expr; 2],
    zero: Expr,
) -> Flow {
    let (bits, sum_bits, level_bits) = (wide_bits(t), sum_bits(t), level_bits(t));
    let [short, whole] =
        [("ShortBits", SHORT_BITS), ("LongBits", DOUBLE_BITS)].map(|(name, bits)| m.local(name, bits));
    let passes = follow(m, ["terms", "total", "parts", "product", "doubled", "level"], entering);
    m.comment("A long multiplier's low half comes first.");
    let leading = cat([zeros(1), channel.multiplier.bits(multiplier_bits(t) - short, short)]);
    let half = entering.gives.mux(leading, channel.multiplier.bits(multiplier_bits(t) - whole, bits));
    let terms = stage!(m, "terms", entering.valid;
        high = terms.high, low = terms.low, bias = terms.bias, half, exponent = channel.exponent,
    );

    let high = cat([terms.high.unsigned(), zeros(8)]).signed();
    let total = stage!(m, "total", passes[0].valid;
        value = high.resize(sum_bits) + terms.low.resize(sum_bits) + terms.bias,
        half = terms.half,
        shift = lit(exponent_bits(t), MAX_WIDE_EXPONENT) - terms.exponent.unsigned(),
        nudges = twice & terms.exponent.msb(),
    );

    let part = |index: u32| total.value.bits(bits * index, bits);
    let half = total.half.resize(bits * 2);
    let parts = stage!(m, "parts", passes[1].valid;
        low = part(0).resize(bits * 2) * half,
        middle = part(1).resize(bits * 2) * half,
        high = (part(2).signed().resize(bits * 2) * half.signed()).unsigned(),
        shift = total.shift,
        nudges = total.nudges,
        lengthens = long & passes[1].gives,
        negative = total.value.msb(),
    );

    m.comment("TFLite's first rounding moves the product away from zero by half of that rounding's unit.");
    let width = m.local("ProductBits", sum_bits + bits);
    let product = m.reg_no_reset("product", signed(width));
    let nudge = parts.nudges.mux(cat([parts.negative.repeat(width - whole), ones(1), zeros(whole - 1)]), 0);
    let earlier = m.wire("earlier", parts.lengthens.mux((product.q >> bits).unsigned(), nudge));
    let all = cat([parts.high, parts.low]) + cat([zeros(bits), parts.middle, zeros(bits)]) + earlier;
    m.assign(product.d, passes[2].valid.mux(all.signed(), product.q));
    let shift = m.capture("product_shift", passes[2].valid, parts.shift);

    m.comment("One bit more than the result is kept, to round with.");
    let shifted = m.wire("shifted", product.q >> shift);
    let above = m.wire("above", shifted.bits(level_bits - 1, width - level_bits + 1));
    let saturated = cat([shifted.msb(), (!shifted.msb()).repeat(level_bits - 1)]);
    let doubled = (above.all() | !above.any()).mux(shifted.bits(0, level_bits), saturated).signed();
    let doubled = m.capture("doubled", passes[3].valid & passes[3].gives, doubled);
    let rounded = (doubled >> 1) + zero.resize(level_bits) + doubled.bit(0).resize(level_bits).signed();
    let value = m.capture("level", passes[4].valid & passes[4].gives, rounded);
    Flow { pass: passes[5], value, busy: any_of(passes.map(|pass| pass.valid)) }
}
