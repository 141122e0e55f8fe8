//! LiteRT scales the sums of a `FULLY_CONNECTED` in `f64`, where the NPU has only ONNX's `f32`.

use pecring_model::{Clamp, Quantization};

/// Neighbours of a weight scale that are tried, on each side.
const REACH: u32 = 4;

/// A weight scale near `weights` with which `f32` arithmetic gives LiteRT's output for every sum.
pub(super) fn matching_scale(input: f32, weights: f32, output: Quantization, clamp: Clamp) -> Option<f32> {
    let real = f64::from(input) * f64::from(weights) / f64::from(output.scale);
    let [low, high] = [clamp.min, clamp.max].map(|limit| i32::from(limit) - i32::from(output.zero_point));
    let agrees = |scale: &f32| {
        let factor = input * scale / output.scale;
        // Both rise with the sum, so they agree everywhere if they do round each of LiteRT's steps.
        let edges = (low..high).map(|level| ((f64::from(level) + 0.5) / real) as i32);
        edges.flat_map(|edge| [-1, 0, 1].map(|offset| edge.saturating_add(offset))).all(|sum| {
            let (theirs, ours) = ((f64::from(sum) * real).round(), (sum as f32 * factor).round_ties_even());
            (theirs as i32).clamp(low, high) == (ours as i32).clamp(low, high)
        })
    };
    let bits = weights.to_bits();
    (0..=REACH).flat_map(|step| [bits + step, bits.saturating_sub(step)]).map(f32::from_bits).find(agrees)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matching_scale_gives_every_output_that_litert_does() {
        let (input, output) = (0.0235, Quantization::new(0.131, -20));
        let (mut moved, mut unmatched) = (0, 0);
        for weights in (0..200).map(|step| 0.003 + step as f32 * 1.7e-5) {
            let Some(scale) = matching_scale(input, weights, output, Clamp::NONE) else {
                unmatched += 1;
                continue;
            };
            moved += u32::from(scale != weights);
            let real = f64::from(input) * f64::from(weights) / f64::from(output.scale);
            let factor = input * scale / output.scale;
            for sum in -300_000..300_000 {
                let ours = f64::from((sum as f32 * factor).round_ties_even());
                assert_eq!(ours.clamp(-108.0, 147.0), (f64::from(sum) * real).round().clamp(-108.0, 147.0));
            }
        }
        assert!(moved > 0 && unmatched < 100, "{moved} moved, and {unmatched} have no match");
    }

    #[test]
    fn sums_too_long_for_a_float_have_no_match() {
        assert_eq!(matching_scale(1e-3, 1.1e-4, Quantization::new(1.0, 0), Clamp::NONE), None);
    }
}
