//! Softmax and log-softmax, as each runtime computes them.

use super::WideSoftmax;
use crate::Quantization;
use crate::fixed::{self, Factor, multiply, shift};

#[derive(Clone, Copy, Debug)]
pub enum Softmax {
    /// From floats to floats.
    Float { beta: f32, log: bool },
    /// From 8 bits to 8 bits in TFLite's fixed point. `scale` is the input's, times beta.
    Tflite { scale: f64, log: bool },
    /// From 16 bits to 16 bits in TFLite's fixed point, with such a `scale`. TFLite Micro works its tables out in
    /// float32, and LiteRT in float64.
    TfliteWide { scale: f64, in_float32: bool },
    /// From 8 bits to 8 bits, as QLinearSoftmax does.
    Onnx { scale: f32, output: Quantization },
}

/// A softmax with its constants worked out. A table has an entry for each distance below a row's largest value.
#[derive(Clone, Debug)]
pub enum SoftmaxRule {
    Float {
        beta: f32,
        log: bool,
    },
    /// The exponents are in Q5, and their exponentials in Q0.
    Tflite {
        exponents: Vec<i32>,
        exponentials: Vec<i32>,
        log: bool,
    },
    TfliteWide(WideSoftmax),
    Onnx {
        exponentials: Vec<f32>,
        steps: f32,
        zero_point: i16,
    },
}

impl Softmax {
    pub fn for_rows_of(self, length: usize) -> SoftmaxRule {
        let differences = (0..=u8::MAX).map(|distance| -i32::from(distance));
        match self {
            Softmax::Float { beta, log } => SoftmaxRule::Float { beta, log },
            Softmax::Tflite { scale, log } => {
                let to_q5 = Factor::new((scale * 2f64.powi(26)).min(i32::MAX.into()));
                let entries = |difference: i32| match to_q5.apply(difference) {
                    _ if difference < -to_q5.radius(5) => (i32::MIN, 0),
                    exponent => (exponent, fixed::exp_of_negative(exponent, 5)),
                };
                let (exponents, exponentials) = differences.map(entries).unzip();
                SoftmaxRule::Tflite { exponents, exponentials, log }
            }
            Softmax::TfliteWide { scale, in_float32 } => {
                SoftmaxRule::TfliteWide(WideSoftmax::new(scale, in_float32))
            }
            Softmax::Onnx { scale, output } => {
                // Its exponentials are as large as their sum allows, which decides how they round.
                let scale = f64::from(scale);
                let headroom = (f64::from((f32::MAX / length.max(2) as f32).ln()) - 5.0).max(0.0) / scale;
                let exponentials =
                    differences.map(|x| ((f64::from(x) + headroom) * scale).exp() as f32).collect();
                SoftmaxRule::Onnx {
                    exponentials,
                    steps: (1.0 / output.scale).floor(),
                    zero_point: output.zero_point,
                }
            }
        }
    }
}

impl SoftmaxRule {
    pub(super) fn apply(&self, row: &mut [f32]) {
        let largest = row.iter().copied().fold(f32::MIN, f32::max);
        row.iter_mut().for_each(|x| *x -= largest);
        match *self {
            SoftmaxRule::Float { beta, log } => {
                let sum: f64 = row.iter().map(|&x| f64::from(x * beta).exp()).sum();
                let result = |x: f64| if log { x - sum.ln() } else { x.exp() / sum };
                row.iter_mut().for_each(|x| *x = result(f64::from(*x * beta)) as f32);
            }
            SoftmaxRule::Tflite { ref exponents, ref exponentials, log } => {
                tflite(row, exponents, exponentials, log)
            }
            SoftmaxRule::TfliteWide(ref rule) => rule.apply(row),
            SoftmaxRule::Onnx { ref exponentials, steps, zero_point } => {
                row.iter_mut().for_each(|x| *x = exponentials[-*x as usize]);
                let sum: f32 = row.iter().sum();
                row.iter_mut().for_each(|x| {
                    let share = f64::from(*x) * f64::from(steps) / f64::from(sum);
                    *x = (share.round_ties_even() as f32 + f32::from(zero_point)).min(127.0)
                });
            }
        }
    }
}

/// The outputs have TFLite's fixed quantisations: 1/256 from -128, or for logarithms 1/16 down from 127.
fn tflite(differences: &mut [f32], exponents: &[i32], exponentials: &[i32], log: bool) {
    let sum = differences.iter().map(|&x| shift(exponentials[-x as usize], -12)).fold(0, i32::saturating_add);
    let (log_sum, headroom) = (fixed::log(sum), sum.leading_zeros() as i32);
    let reciprocal = fixed::reciprocal_of_one_plus((sum << headroom) & i32::MAX);
    for x in differences {
        let result = match -*x as usize {
            distance if log => shift(exponents[distance].saturating_sub(log_sum), -22) + 127,
            distance => shift(multiply(reciprocal, exponentials[distance]), headroom - 35) - 128,
        };
        *x = result.clamp(-128, 127) as f32;
    }
}
