//! The three stages in which an element-wise operator makes one sum of two 16-bit values.

use pecring_spec::requant::Channel;
use pecring_spec::wide::{WIDE_HEADROOM, WideOp};
use pecring_sv::*;

use super::scaler::{Terms, sum_bits};
use super::{Pass, Picked, Settings, follow, term_bits, wide_bits, wide_pass};
use crate::array::total_bits;
use crate::{Of, Types};

pub(super) struct Combined {
    pub pass: Rec<Pass>,
    pub terms: Terms,
    pub busy: Expr,
}

pub(super) fn combine(
    m: &mut Module,
    t: &Types,
    settings: Settings,
    (taken, combines): (Rec<Pass>, Expr),
    picked: &Picked,
    channel: Of<Channel>,
) -> Combined {
    let (bits, constants) = (wide_bits(t), settings.constants);
    let headroom = m.local("Headroom", WIDE_HEADROOM);
    let is = |wanted: WideOp| settings.op.eq(t.variant(wanted));
    let offered = m.pack("offered", wide_pass(t), Pass { valid: taken.valid & combines, ..*taken });
    let passes = follow(m, ["centred", "partial", "term"], offered);

    m.comment("The lanes took 128 off the low byte.");
    let first = cat([picked.sum.bits(0, 8), !picked.even_sum.bit(7), picked.even_sum.bits(0, 7)]);
    let [first, second, first_zero, second_zero] =
        [first, picked.operand, constants.first_zero, constants.second_zero]
            .map(|value| value.signed().resize(bits + 1));
    let second = m.wire("second_term", is(WideOp::Subtract).mux(second_zero - second, second - second_zero));
    m.comment("A product is raised by the headroom, as a term's multiplier is.");
    let factor = is(WideOp::Multiply).mux(cat([second.unsigned(), zeros(headroom)]), channel.bias.unsigned());
    let centred = stage!(m, "centred", offered.valid; first = first - first_zero, second, factor);

    let factor = centred.factor;
    let times = |half: Expr| centred.first.resize(bits * 2 + 1) * half.signed().resize(bits * 2 + 1);
    let first_wins = centred.first.gt(centred.second).mux(is(WideOp::Max), is(WideOp::Min));
    let partial = stage!(m, "partial", passes[0].valid;
        low = times(cat([zeros(1), factor.bits(0, bits)])),
        high = times(factor.bits(bits, bits)),
        second = first_wins.mux(centred.first, centred.second),
        nudges = constants.shift.any(),
        negative = centred.first.msb() & constants.shift.any(),
    );

    m.comment("A term that is shifted is rounded twice. The first rounding moves it away from zero.");
    let width = term_bits(t);
    let nudge = cat([partial.negative.repeat(width - 1), partial.nudges]);
    let carried = partial.low.bits(headroom, bits + 2).signed().resize(width).unsigned();
    let product = cat([partial.high.unsigned(), zeros(1)]) + carried + nudge;
    let term = stage!(m, "term", passes[1].valid; product = product.signed(), second = partial.second);

    m.comment("The last bit of the shifted term rounds it, as a carry.");
    let shifted = m.wire("shifted_term", term.product >> constants.shift);
    let (multiplies, negates) = (is(WideOp::Multiply), is(WideOp::SubtractFrom));
    let halved = (shifted >> 1).unsigned() ^ negates.repeat(width);
    let half_second = cat([term.second.unsigned(), zeros(headroom - 1 - 8)]).signed().resize(total_bits(t));
    let terms = Terms {
        high: multiplies.mux(0, half_second),
        low: multiplies.mux(shifted, halved.signed()),
        bias: (!multiplies & (shifted.bit(0) ^ negates)).resize(sum_bits(t)).signed(),
    };
    m.unused_rest("term_fraction", partial.low);
    Combined { pass: passes[2], terms, busy: any_of(passes.map(|pass| pass.valid)) }
}
