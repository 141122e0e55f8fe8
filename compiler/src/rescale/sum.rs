//! Element-wise sums and differences: scales for the lanes' estimate, and constants for the exact unit.

use pecring_model::Quantization;
use pecring_spec::requant::*;

use super::{RescaleError, Scale};

/// The largest magnitude of a byte less its zero point.
const SPAN: f64 = 255.0;
/// The relative error of one rounding to float32.
const FLOAT_ERROR: f64 = f32::EPSILON as f64 / 2.0;

/// The exact unit's constants. Each term is a multiplier and a right shift.
struct Exact {
    early: (u32, u32),
    late: (u32, u32),
    last: (i32, u32),
    /// What the last multiplier is too high by, in `REST_BITS` after its point.
    rest: u32,
}

/// One operator, with its inputs in the model's order.
struct Sum {
    scales: [f32; 2],
    zeros: [i32; 2],
    output_scale: f32,
    /// Output steps in a step of each input.
    ratios: [f64; 2],
    subtract: bool,
}

/// Completes `finish.pair`, and gives the constants of every lane.
pub(super) fn constants(
    finish: &mut Finish,
    inputs: [Quantization; 2],
    output_scale: f32,
) -> Result<Channel, RescaleError> {
    let sum = Sum {
        scales: inputs.map(|input| input.scale),
        zeros: inputs.map(|input| input.zero_point.into()),
        output_scale,
        ratios: inputs.map(|input| f64::from(input.scale) / f64::from(output_scale)),
        subtract: finish.pair.subtract,
    };
    let largest = sum.ratios[0].max(sum.ratios[1]);
    // How far the runtime's own roundings can take it from the real result.
    let noise = match finish.rounding {
        Rounding::Double => largest * 2f64.powi(2 - DOUBLE_TERM_SHIFT as i32),
        Rounding::Float => 3.0 * FLOAT_ERROR * SPAN * (sum.ratios[0] + sum.ratios[1]),
        Rounding::FloatWithZero => 6.0 * FLOAT_ERROR * SPAN * (sum.ratios[0] + sum.ratios[1] + 0.5),
    };
    let operand_error = 2f64.powi((INTEGER_BITS + FRACTION_BITS - OPERAND_MULTIPLIER_BITS - 1) as i32);
    let error = 2.0 * ESTIMATE_ERROR + operand_error + noise * 2f64.powi(FRACTION_BITS as i32);
    let margin = (0..=MAX_MARGIN).find(|margin| error < f64::from(1 << (DOUBT_BITS + margin)));
    let pair = &mut finish.pair;
    pair.margin = margin.ok_or(RescaleError::TooLarge(largest))?;

    let doubt = 2f64.powi((DOUBT_BITS + pair.margin) as i32 - FRACTION_BITS as i32);
    let exact = match finish.rounding {
        Rounding::Double => Some(sum.double()?),
        Rounding::Float => sum.divided(doubt),
        Rounding::FloatWithZero => {
            sum.fused(finish.zero.into(), if finish.as_uint8 { 128 } else { 0 }, doubt)
        }
    };
    let exact = exact.ok_or(RescaleError::Inexact(sum.scales[0], sum.scales[1], output_scale))?;
    (pair.early_multiplier, pair.early_shift) = exact.early;
    (pair.late_shift, pair.last_shift) = (exact.late.1, exact.last.1);

    let tap = Scale::nearest(sum.ratios[usize::from(pair.swapped)], MULTIPLIER_BITS).flushed();
    let operand = Scale::nearest(sum.ratios[usize::from(!pair.swapped)], OPERAND_MULTIPLIER_BITS).flushed();
    Ok(Channel {
        multiplier: tap.multiplier >> REST_BITS << REST_BITS | exact.rest,
        operand_multiplier: operand.multiplier >> (MULTIPLIER_BITS - OPERAND_MULTIPLIER_BITS),
        operand_exponent: operand.exponent,
        late_multiplier: exact.late.0,
        ..tap.channel(exact.last.0)
    })
}

impl Sum {
    /// TFLite's three multipliers, which the exact unit applies just as it does.
    fn double(&self) -> Result<Exact, RescaleError> {
        let twice = 2.0 * f64::from(self.scales[0].max(self.scales[1]));
        let term = |index: usize| Ok(Scale::double(f64::from(self.scales[index]) / twice)?.below(0));
        let steps = f64::from(1 << DOUBLE_TERM_SHIFT) * f64::from(self.output_scale);
        let (multiplier, shift) = Scale::double(twice / steps)?.below(0);
        Ok(Exact { early: term(1)?, late: term(0)?, last: (multiplier as i32, shift), rest: 0 })
    }

    /// ONNX Runtime's two fused multiply-adds, on values `offset` higher than the graph's.
    fn fused(&self, zero: i32, offset: i32, doubt: f64) -> Option<Exact> {
        let [ra, rb] = self.scales.map(|scale| scale / self.output_scale);
        let [za, zb] = self.zeros.map(|zero| zero + offset);
        let constant = (zero + offset) as f32 - ra.mul_add(za as f32, rb * zb as f32);
        let [late, early] = [ra, rb].map(|ratio| exactly(ratio).below(FUSED_EXPONENT as i32));

        let point = FLOAT_TERM_SHIFT - FUSED_EXPONENT;
        let shifted =
            |shift: u32| f64::from(constant) * 2f64.powi((point + shift - FUSED_CONSTANT_SHIFT) as i32);
        let shift = (0..=MIN_EXPONENT.unsigned_abs()).rfind(|&shift| shifted(shift).abs() < 2f64.powi(31))?;
        let bias = shifted(shift) as i32;

        let exact = self.near_ties(doubt).into_iter().all(|[a, b]| {
            let (a, b) = (a + za, b + zb);
            let start = i128::from(bias) << (FUSED_CONSTANT_SHIFT + MULTIPLIER_BITS) >> shift;
            let partial = to_float(start + (product(b, early.0) >> early.1));
            let ours = to_integer(to_float(partial + (product(a, late.0) >> late.1)) >> point);
            ours == (a as f32).mul_add(ra, (b as f32).mul_add(rb, constant)).round_ties_even() as i128
        });
        exact.then_some(Exact { early, late, last: (bias, shift), rest: 0 })
    }

    /// ONNX Runtime's float subtraction. A reciprocal that agrees at every tie stands in for its division.
    fn divided(&self, doubt: f64) -> Option<Exact> {
        let [sa, sb] = self.scales;
        if ((sa + sb) * SPAN as f32).is_infinite() {
            return None;
        }
        let reciprocal = Scale::nearest(1.0 / f64::from(self.output_scale), MULTIPLIER_BITS);
        let last_exponent = |unit: i32| reciprocal.exponent + unit - FLOAT_TERM_SHIFT as i32;
        let unit = exactly(sa.max(sb)).exponent.max(MIN_EXPONENT - last_exponent(0));
        let [late, early] = [sa, sb].map(|scale| exactly(scale).below(unit));
        let shift = last_exponent(unit).unsigned_abs();

        let ties = self.near_ties(doubt);
        let point = (MULTIPLIER_BITS + REST_BITS) as i32 - reciprocal.exponent;
        let nearest = (2f64.powi(point) / f64::from(self.output_scale)).round() as u64;
        let mut candidates = [nearest, nearest + 1, nearest - 1].into_iter().map(|long| {
            let multiplier = long.div_ceil(1 << REST_BITS);
            (multiplier as i32, ((multiplier << REST_BITS) - long) as u32)
        });
        let (multiplier, rest) = candidates.find(|&(multiplier, rest)| {
            ties.iter().all(|&[a, b]| {
                let term = |value, (multiplier, shift)| to_float(product(value, multiplier)) >> shift;
                let difference = to_float(term(a, late) - term(b, early)) >> MULTIPLIER_BITS;
                let excess = (difference * i128::from(rest)) >> REST_BITS;
                let ours = to_integer(to_float(difference * i128::from(multiplier) - excess) >> shift);
                ours == ((sa * a as f32 - sb * b as f32) / self.output_scale).round_ties_even() as i128
            })
        })?;
        Some(Exact { early, late, last: (multiplier, shift), rest })
    }

    /// The inputs, less their zero points, whose real result is within `doubt` of a tie and does not
    /// saturate. Constants that are off in their last bits can go wrong nowhere else.
    fn near_ties(&self, doubt: f64) -> Vec<[i32; 2]> {
        let fixed = |real: f64| (real * 2f64.powi(32)) as i64;
        let (ra, rb) = (fixed(self.ratios[0]), fixed(self.ratios[1]) * if self.subtract { -1 } else { 1 });
        let (half, doubt, limit) = (fixed(0.5), fixed(doubt), fixed(SPAN + 1.0));
        let values = |index: usize| -128 - self.zeros[index]..128 - self.zeros[index];
        let mut ties = Vec::new();
        for a in values(0) {
            for b in values(1) {
                let real = ra * i64::from(a) + rb * i64::from(b);
                if (i64::from(real as u32) - half).abs() <= doubt && real.abs() < limit {
                    ties.push([a, b]);
                }
            }
        }
        ties
    }
}

fn exactly(value: f32) -> Scale {
    Scale::nearest(value.into(), MULTIPLIER_BITS)
}

fn product(value: i32, multiplier: u32) -> i128 {
    (i128::from(value) << FLOAT_TERM_SHIFT) * i128::from(multiplier)
}

/// Rounds to 24 significant bits.
fn to_float(value: i128) -> i128 {
    value as f32 as i128
}

/// Rounds away the exact unit's fraction. The value has at most 24 significant bits.
fn to_integer(value: i128) -> i128 {
    (value as f64 / 2f64.powi(MULTIPLIER_BITS as i32)).round_ties_even() as i128
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Round scales put many results exactly on ties, and far-apart ones test the shifts' range.
    #[test]
    fn awkward_scales_have_constants() {
        let scales =
            [1.0 / 255.0, 1.0 / 127.0, 1.0 / 128.0, 6.0 / 255.0, 0.01, 0.02, 0.03, 0.05, 0.1, 0.25, 1.0];
        let inputs = || scales.into_iter().chain([1e-6, 1e-9, 1e-20]);
        let mut refused = Vec::new();
        for (index, (sa, sb)) in inputs().flat_map(|sa| inputs().map(move |sb| (sa, sb))).enumerate() {
            for (sy, rounding) in
                scales.into_iter().flat_map(|sy| [(sy, Rounding::Float), (sy, Rounding::FloatWithZero)])
            {
                let zeros = [-128, 0, 127, 37];
                let pair = Pair { subtract: rounding == Rounding::Float, ..Pair::default() };
                let zero = zeros[index / 16 % 4];
                let mut finish =
                    Finish { zero, rounding, pair, as_uint8: index % 3 == 0, ..Finish::default() };
                let inputs =
                    [Quantization::new(sa, zeros[index % 4]), Quantization::new(sb, zeros[index / 4 % 4])];
                if constants(&mut finish, inputs, sy).is_err() {
                    refused.push((rounding, sa, sb, sy));
                }
            }
        }
        assert_eq!(refused, []);
    }
}
