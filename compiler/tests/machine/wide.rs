//! What the wide unit makes of a lane, or of a pair.

use pecring_spec::Config;
use pecring_spec::record::Record;
use pecring_spec::requant::{Channel, DOUBLE_BITS, Finish, MULTIPLIER_BITS, Rounding};
use pecring_spec::wide::*;

/// `value * multiplier * 2^(exponent - 31)`.
fn scaled(value: i64, multiplier: u64, exponent: i32, twice: bool) -> i64 {
    let nudge = if twice && exponent < 0 { i128::from(value.signum()) << 30 } else { 0 };
    ((((i128::from(value) * i128::from(multiplier) + nudge) >> (30 - exponent)) + 1) >> 1) as i64
}

fn sigmoid(position: i64, tanh: bool) -> i64 {
    let distance = position.abs() << u32::from(tanh);
    let above_half = LOGISTIC.windows(2).nth((distance >> SEGMENT_BITS) as usize).map(|two| {
        (i64::from(two[0] - LOGISTIC[0]) << SEGMENT_BITS)
            + distance % (1 << SEGMENT_BITS) * i64::from(two[1] - two[0])
    });
    let steps = above_half
        .map_or(32767, |height| if tanh { (height + 256) >> 9 } else { 16384 + ((height + 512) >> 10) });
    if position < 0 { i64::from(!tanh) * 32768 - steps } else { steps }
}

/// `lanes` are the sum and the side operand of the lane before, and of this one.
pub fn value(lanes: [(i32, i8); 2], finish: &Finish, channel: &Channel, config: &Config) -> i16 {
    let constants = WideConstants::decode(&finish.pair.encode(config).unwrap(), 0, config);
    let (op, [(low, low_operand), (high, high_operand)]) = (finish.wide, lanes);
    let sum = if finish.paired { 256 * i64::from(high) + i64::from(low) } else { high.into() };
    let first = sum + 128 - i64::from(constants.first_zero);
    let second =
        256 * i64::from(high_operand) + i64::from(low_operand as u8) - i64::from(constants.second_zero);
    let term = || scaled(first << WIDE_HEADROOM, channel.bias as u64, -(constants.shift as i32), true);
    let half = 1 << (WIDE_HEADROOM - 1);
    let unused = i64::BITS - op.bias_bits();
    let value = match op {
        WideOp::Multiply => first * second,
        WideOp::Add => term() + second * half,
        WideOp::Subtract => term() - second * half,
        WideOp::SubtractFrom => second * half - term(),
        WideOp::Max => first.max(second) * half,
        WideOp::Min => first.min(second) * half,
        _ => sum + (((channel.multiplier << 32 | u64::from(channel.bias as u32)) << unused) as i64 >> unused),
    };
    let dropped = if op.is_long() { 0 } else { DOUBLE_BITS - SHORT_BITS };
    let multiplier = channel.multiplier >> (MULTIPLIER_BITS - DOUBLE_BITS + dropped) << dropped;
    let level =
        scaled(value, multiplier, channel.exponent, op.is_long() && finish.rounding == Rounding::Double);
    match op.is_sigmoid() {
        true => sigmoid(level, op == WideOp::Tanh) as i16,
        false => (level + i64::from(constants.zero)).clamp(constants.min.into(), constants.max.into()) as i16,
    }
}
