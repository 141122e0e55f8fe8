//! LiteRT scales the sums of a `FULLY_CONNECTED` in `f64`, where the NPU has a shorter multiplier.

use pecring_spec::requant::{Finish, MULTIPLIER_BITS};

use super::Scale;

/// A scale with which single rounding gives LiteRT's output for every sum.
pub(super) fn matching_scale(real: f64, finish: &Finish) -> Option<Scale> {
    let nearest = Scale::nearest(real, MULTIPLIER_BITS).flushed().capped();
    let [low, high] = [finish.min, finish.max].map(|limit| i64::from(limit) - i64::from(finish.zero));
    let agrees = |scale: &Scale| {
        // Both rise with the sum, so they agree everywhere if they do round each of LiteRT's steps.
        let edges = (low..high).map(|level| ((level as f64 + 0.5) / real) as i32);
        edges
            .flat_map(|edge| [-1, 0, 1].map(|offset| edge.saturating_add(offset)))
            .all(|sum| rounded_once(sum, *scale).clamp(low, high) == litert(sum, real).clamp(low, high))
    };
    let neighbours = [0, 1, -1].into_iter().filter_map(|step| nearest.multiplier.checked_add_signed(step));
    let fitting = neighbours.filter(|multiplier| multiplier >> MULTIPLIER_BITS == 0);
    fitting.map(|multiplier| Scale { multiplier, ..nearest }).find(agrees)
}

fn litert(sum: i32, real: f64) -> i64 {
    (f64::from(sum) * real).round() as i64
}

fn rounded_once(sum: i32, scale: Scale) -> i64 {
    let product = u128::from(sum.unsigned_abs()) * u128::from(scale.multiplier);
    let halves = product >> (MULTIPLIER_BITS as i32 - scale.exponent - 1);
    i64::from(sum.signum()) * halves.div_ceil(2) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    const FINISH: fn() -> Finish = || Finish { zero: -20, min: i8::MIN, max: i8::MAX, ..Finish::default() };

    #[test]
    fn a_matching_scale_gives_every_output_that_litert_does() {
        // The nearest multiplier to a twelfth is too small for its ties.
        for real in (0..50).map(|step| 5e-4 + f64::from(step) * 3.1e-6).chain([1.0 / 12.0, 1.0 / 6.0, 1e3]) {
            let scale = matching_scale(real, &FINISH()).unwrap();
            for sum in -300_000..300_000 {
                assert_eq!(rounded_once(sum, scale).clamp(-108, 147), litert(sum, real).clamp(-108, 147));
            }
        }
    }

    #[test]
    fn only_very_long_sums_lack_a_match() {
        let unmatched = |power: i32| {
            let reals = (0..2000).map(|step| (1.0 + f64::from(step).sin().abs()) * 2f64.powi(power));
            reals.filter(|&real| matching_scale(real, &FINISH()).is_none()).count()
        };
        assert_eq!(unmatched(-13), 0);
        assert!(unmatched(-23) > 0);
    }
}
