//! The cycles that a step must take. They depend on which estimates are in doubt, so they also show the
//! estimates' last bits, on which the error bound rests and which no result reveals.

use pecring_compiler::rescale::step_cycles;
use pecring_spec::requant::*;

use super::{Step, Value};

/// Bits after the point of an estimate, and of the magnitude that it starts from.
const POINT: u32 = FRACTION_BITS + 2;
const MAGNITUDE_POINT: u32 = FRACTION_BITS - 1;
const DIGITS: u32 = (INTEGER_BITS + POINT) / 2;
const HALF: i64 = 1 << (POINT - 1);

/// The magnitude of `value` times a scale, as truncated Booth rows give it, unless it overflows.
fn estimate(value: i32, multiplier: u32, exponent: i32) -> Option<i64> {
    let shifted = (i128::from(value) << (MAGNITUDE_POINT as i32 + 32 + exponent)) >> 32;
    let magnitude = if value < 0 { !shifted } else { shifted };
    let magnitude = (magnitude < 1 << (INTEGER_BITS + MAGNITUDE_POINT)).then_some(magnitude as i64)?;
    let row = |index: u32| {
        let bits = i64::from(multiplier >> (MULTIPLIER_BITS - 2 - 2 * index) & 7);
        let digit = (bits & 1) + (bits >> 1 & 1) - 2 * (bits >> 2);
        let size = (digit.abs() * magnitude) << (POINT - MAGNITUDE_POINT) >> (2 * index + 1);
        if bits < 4 { size } else { -size - 1 }
    };
    let centre = ((1 << (POINT - MAGNITUDE_POINT)) + i64::from(DIGITS)) / 2;
    Some((0..DIGITS).map(row).sum::<i64>() + centre)
}

fn is_redone(finish: &Finish, &Value { sum, operand, channel, .. }: &Value) -> bool {
    let Finish { pair, zero, min, .. } = *finish;
    let terms = [sum.wrapping_add(pair.sum_offset), i32::from(operand) + pair.operand_offset];
    let is_close = |total: i64, negative: bool, margin: u32| {
        let reach = 1 << (POINT - FRACTION_BITS + DOUBT_BITS + margin);
        let hidden_by_relu = min >= zero && negative != (total < 0);
        (-reach..reach).contains(&(total.rem_euclid(2 * HALF) - HALF)) && !hidden_by_relu
    };
    let value = match finish.combine {
        Combine::None => sum.wrapping_add(channel.bias),
        Combine::Multiply => terms[0] * terms[1],
        Combine::Add => {
            let multiplier = channel.operand_multiplier << (MULTIPLIER_BITS - OPERAND_MULTIPLIER_BITS);
            let (Some(first), Some(second)) = (
                estimate(terms[0], channel.multiplier, channel.exponent),
                estimate(terms[1], multiplier, channel.operand_exponent),
            ) else {
                return true;
            };
            let negative =
                [0, 1].map(|term| (terms[term] < 0) != (pair.subtract && pair.swapped == (term == 0)));
            let total = second + if negative[0] == negative[1] { first } else { !first };
            return is_close(total, negative[1], pair.margin);
        }
    };
    let rounds_twice = finish.rounding == Rounding::Double;
    let Some(total) = estimate(value, channel.multiplier, channel.exponent) else {
        return (rounds_twice && channel.exponent > 0) || channel.multiplier >> (MULTIPLIER_BITS - 1) == 0;
    };
    let nudge = if rounds_twice && channel.exponent < 0 { HALF >> -channel.exponent } else { 0 };
    is_close(total + nudge, value < 0, 0)
}

/// From the result before, for a step that is offered at once and waits for no other addition's constants.
pub fn cycles(Step { finish, values }: &Step) -> u64 {
    let adds = finish.combine == Combine::Add;
    let [scaling, adding] = match finish.rounding {
        Rounding::Double => [14, 40],
        Rounding::Float => [18, 55],
        Rounding::FloatWithZero => [23, 34],
    };
    let stall = |value: &Value| if adds { adding } else { scaling + value.channel.exponent.max(0) as u32 };
    let stalls: u32 = values.iter().filter(|value| is_redone(finish, value)).map(stall).sum();
    (step_cycles(finish) + stalls).into()
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn an_estimate_is_within_its_error() {
        let mut rng = SmallRng::seed_from_u64(1);
        for _ in 0..300_000 {
            let (value, multiplier) =
                (rng.random::<i32>() >> rng.random_range(0..24), rng.random::<u32>() >> 1);
            let exponent = rng.random_range(MIN_EXPONENT..4);
            let Some(total) = estimate(value, multiplier, exponent) else { continue };
            let real = f64::from(value).abs() * f64::from(multiplier) * 2f64.powi(exponent - 31);
            let error = (total as f64 / f64::from(1 << POINT) - real) * f64::from(1 << FRACTION_BITS);
            assert!(error.abs() <= ESTIMATE_ERROR, "{value} x {multiplier} x 2^{exponent} is off by {error}");
        }
    }
}
