//! ONNX Runtime's `Add` and `Sub`, in the fixed point that the requantiser holds their terms in.
//!
//! That is exact unless the scales are far apart. So the constants are tried on every pair of bytes, and
//! where they fail, so are some close to them.

use pecring_model::Quantization;
use pecring_spec::requant::*;

use super::{RescaleError, Scale};

/// Units by which the constant of `Add` may be moved.
const CONSTANT_STEPS: [i64; 5] = [0, 1, -1, 2, -2];
/// The last place of a float32, by which the finer scale of `Sub` may be moved.
const SCALE_STEPS: [f32; 3] = [1.0, 1.0 + f32::EPSILON, 1.0 - f32::EPSILON];

/// A byte less `zero`, or the negative of that.
pub(super) fn centred(zero: i8, negated: bool) -> Term {
    let offset = if negated { i32::from(zero) + 1 } else { -i32::from(zero) };
    Term { inverted: negated, offset, ..Term::default() }
}

/// One operator, with its inputs in the model's order.
pub(super) struct FloatSum {
    pub inputs: [Quantization; 2],
    pub output: Quantization,
}

impl FloatSum {
    /// Two fused multiply-adds on the values as they are stored. Their constant holds all the zero points.
    pub fn add(&self, finish: &mut Finish) -> Result<Channel, RescaleError> {
        let zero = if finish.as_uint8 { i8::MIN } else { 0 };
        let stored = |value: i8| f32::from(value) - f32::from(zero);
        let [ra, rb] = self.inputs.map(|input| input.scale / self.output.scale);
        let [za, zb] = self.inputs.map(|input| stored(input.zero_byte()));
        let constant = stored(self.output.zero_byte()) - ra.mul_add(za, rb * zb);
        (finish.combine, finish.zero) = (Combine::FloatAdd, zero);
        let runtime = |a: i8, b: i8| stored(a).mul_add(ra, stored(b).mul_add(rb, constant));

        let candidates = self.limited([ra, rb], 1.0)?.into_iter();
        let mut candidates = candidates.flat_map(|ratios| CONSTANT_STEPS.map(|step| (ratios, step)));
        let found = candidates.find_map(|(ratios, step)| {
            let top = exponent(ratios[0].max(ratios[1])).max(0);
            let unit = top - TERM_POINT as i32;
            let [second, first] = ratios.map(|ratio| scaled(centred(zero, false), ratio, top));
            let start = ((f64::from(constant) * 2f64.powi(-unit)) as i64).saturating_add(step);
            let shifted = |shift: u32| Some((shift, i32::try_from(start >> shift).ok()?));
            let (shift, bias) = (0..3).find_map(|steps| shifted(steps * CONSTANT_SHIFT_STEP))?;
            let start = i64::from(bias) << shift;
            let scale = Scale::power_of_two(unit.min(MAX_FLOAT_EXPONENT - 1)).raised_to(MIN_EXPONENT);
            let step = scale.multiplier as f32 * 2f32.powi(scale.exponent - MULTIPLIER_BITS as i32);
            let ours = |a: i8, b: i8| {
                to_float(to_float(product(first, b) + start) + product(second, a)) as f32 * step
            };
            let pair = Pair { swapped: true, first, second, bias_exponent: shift as i32 };
            agree(finish, runtime, ours).then_some((pair, scale.channel(bias)))
        });
        self.complete(finish, found)
    }

    /// A float32 difference. A reciprocal of 66 bits stands in for its division by the output's scale.
    pub fn subtract(&self, finish: &mut Finish) -> Result<Channel, RescaleError> {
        let [a, b] = self.inputs;
        finish.combine = Combine::FloatSubtract;
        let real =
            |input: Quantization, value: i8| (f32::from(value) - f32::from(input.zero_byte())) * input.scale;
        let runtime = |x: i8, y: i8| (real(a, x) - real(b, y)) / self.output.scale;

        let candidates = self.limited([a.scale, b.scale], self.output.scale)?.into_iter();
        let mut candidates = candidates.flat_map(|[sa, sb]| {
            SCALE_STEPS.map(|step| if sa < sb { [sa * step, sb] } else { [sa, sb * step] })
        });
        let found = candidates.find_map(|[sa, sb]| {
            let top = exponent(sa.max(sb));
            let first = scaled(centred(a.zero_byte(), false), sa, top);
            let second = scaled(centred(b.zero_byte(), true), sb, top);
            let (long, exponent) = self.reciprocal(top - TERM_POINT as i32);
            let step = 2f32.powi(exponent - MULTIPLIER_BITS as i32);
            let ours = |x: i8, y: i8| {
                let difference = to_float(to_float(product(first, x)) + to_float(product(second, y)));
                ((i128::from(difference) * long) >> SUM_BITS) as f32 * step
            };
            let channel = Channel { bias: long as i32, multiplier: (long >> SUM_BITS) as u64, exponent };
            agree(finish, runtime, ours).then_some((Pair { first, second, ..Pair::default() }, channel))
        });
        self.complete(finish, found)
    }

    /// `2^unit` over the output's scale, as a multiplier with `SUM_BITS` more bits, and its exponent.
    fn reciprocal(&self, unit: i32) -> (i128, i32) {
        let divisor = Scale::nearest(self.output.scale.into(), MULTIPLIER_BITS);
        let long = ((1 << (2 * MULTIPLIER_BITS + SUM_BITS - 1)) - 1) / i128::from(divisor.multiplier);
        let exponent = unit + 1 - divisor.exponent;
        let excess = (MIN_EXPONENT - exponent).max(0).unsigned_abs();
        (long.unbounded_shr(excess), exponent.clamp(MIN_EXPONENT, MAX_FLOAT_EXPONENT))
    }

    /// The scales, and the same with one cut down to what still saturates, which leaves more bits for the other.
    fn limited(&self, [a, b]: [f32; 2], step: f32) -> Result<Vec<[f32; 2]>, RescaleError> {
        let limit = |other: f32| (1 << CENTRED_BITS) as f32 * (step + other);
        let mut scales = vec![[a, b], [a.min(limit(b)), b.min(limit(a))]];
        scales.dedup();
        if (a + b).is_finite() { Ok(scales) } else { Err(RescaleError::TooLarge(f64::INFINITY)) }
    }

    fn complete(&self, finish: &mut Finish, found: Option<(Pair, Channel)>) -> Result<Channel, RescaleError> {
        let [a, b] = self.inputs;
        let (pair, channel) = found.ok_or(RescaleError::Inexact(a.scale, b.scale, self.output.scale))?;
        finish.pair = pair;
        Ok(channel)
    }
}

fn exponent(scale: f32) -> i32 {
    Scale::nearest(scale.into(), FLOAT_BITS).exponent
}

/// The term with `scale`, in units of `2^(top - TERM_POINT)`.
fn scaled(term: Term, scale: f32, top: i32) -> Term {
    let scale = Scale::nearest(scale.into(), FLOAT_BITS).raised_to(top + 1 - (1 << TERM_SHIFT_BITS));
    Term { multiplier: scale.leading(FLOAT_BITS), shift: (top - scale.exponent).max(0) as u32, ..term }
}

/// What the hardware makes of a byte. The last bit is set if the shift loses any.
fn product(term: Term, byte: i8) -> i64 {
    let centred = i32::from(if term.inverted { !byte } else { byte }) + term.offset;
    let exact = (i64::from(centred) * i64::from(term.multiplier)) << (TERM_POINT - FLOAT_BITS);
    exact >> term.shift | i64::from(exact.trailing_zeros() < term.shift)
}

/// Rounds to 24 significant bits, within the bits that the hardware has.
fn to_float(value: i64) -> i64 {
    let wrapped = |value: i64| value << (i64::BITS - FLOAT_SUM_BITS) >> (i64::BITS - FLOAT_SUM_BITS);
    wrapped(wrapped(value) as f32 as i64)
}

/// Whether both give the same output for every pair of bytes.
fn agree(finish: &Finish, theirs: impl Fn(i8, i8) -> f32, ours: impl Fn(i8, i8) -> f32) -> bool {
    let [low, high] = [finish.min, finish.max].map(|limit| f32::from(limit) - f32::from(finish.zero));
    let output = |value: f32| value.clamp(low, high).round_ties_even();
    let same = |theirs: f32, ours: f32| theirs == ours || output(theirs) == output(ours);
    (i8::MIN..=i8::MAX).all(|a| (i8::MIN..=i8::MAX).all(|b| same(theirs(a, b), ours(a, b))))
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
        let zeros = [-128, 0, 127, 37];
        let mut refused = Vec::new();
        for (index, (sa, sb)) in inputs().flat_map(|sa| inputs().map(move |sb| (sa, sb))).enumerate() {
            for sy in scales {
                let inputs =
                    [Quantization::new(sa, zeros[index % 4]), Quantization::new(sb, zeros[index / 4 % 4])];
                let sum = FloatSum { inputs, output: Quantization::new(sy, zeros[index / 16 % 4]) };
                let (zero, as_uint8) = (sum.output.zero_byte(), index % 3 == 0);
                let finish = Finish { zero, min: i8::MIN, max: i8::MAX, as_uint8, ..Finish::default() };
                let results = [sum.add(&mut { finish }), sum.subtract(&mut { finish })];
                refused.extend(results.into_iter().enumerate().filter(|(_, result)| result.is_err()));
            }
        }
        assert_eq!(refused, []);
    }
}
