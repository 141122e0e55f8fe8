//! Softmax and log-softmax, as each runtime computes them.

use crate::Quantization;
use crate::fixed::{self, Factor, multiply, shift};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Softmax {
    /// From floats to floats.
    Float { beta: f32, log: bool },
    /// From 8 bits to 8 bits in TFLite's fixed point. `scale` is the input's, times beta.
    Tflite { scale: f64, log: bool },
    /// From 8 bits to 8 bits, as QLinearSoftmax does.
    Onnx { scale: f32, output: Quantization },
}

impl Softmax {
    pub(super) fn apply(self, row: &mut [f32]) {
        let largest = row.iter().copied().fold(f32::MIN, f32::max);
        row.iter_mut().for_each(|x| *x -= largest);
        match self {
            Softmax::Float { beta, log } => {
                let sum: f64 = row.iter().map(|&x| f64::from(x * beta).exp()).sum();
                let result = |x: f64| if log { x - sum.ln() } else { x.exp() / sum };
                row.iter_mut().for_each(|x| *x = result(f64::from(*x * beta)) as f32);
            }
            Softmax::Tflite { scale, log } => tflite(row, scale, log),
            Softmax::Onnx { scale, output } => onnx(row, scale, output),
        }
    }
}

/// The outputs have TFLite's fixed quantisations: 1/256 from -128, or for logarithms 1/16 down from 127.
fn tflite(differences: &mut [f32], scale: f64, log: bool) {
    let to_q5 = Factor::new((scale * 2f64.powi(26)).min(i32::MAX.into()));
    let lowest = -to_q5.radius(5);
    let exp = |difference: i32| {
        if difference < lowest { 0 } else { fixed::exp_of_negative(to_q5.apply(difference), 5) }
    };
    let sum = differences.iter().map(|&x| shift(exp(x as i32), -12)).fold(0, i32::saturating_add);
    let (log_sum, headroom) = (fixed::log(sum), sum.leading_zeros() as i32);
    let reciprocal = fixed::reciprocal_of_one_plus((sum << headroom) & i32::MAX);
    for x in differences {
        let result = match *x as i32 {
            difference if difference < lowest => -128,
            difference if log => shift(to_q5.apply(difference).saturating_sub(log_sum), -22) + 127,
            difference => shift(multiply(reciprocal, exp(difference)), headroom - 35) - 128,
        };
        *x = result.clamp(-128, 127) as f32;
    }
}

fn onnx(differences: &mut [f32], scale: f32, output: Quantization) {
    // Its exponentials are as large as their sum allows, which decides how they round.
    let scale = f64::from(scale);
    let headroom = (f64::from((f32::MAX / differences.len().max(2) as f32).ln()) - 5.0).max(0.0) / scale;
    differences.iter_mut().for_each(|x| *x = ((f64::from(*x) + headroom) * scale).exp() as f32);
    let (sum, steps) = (differences.iter().sum::<f32>(), (1.0 / output.scale).floor());
    for x in differences {
        *x = ((*x * steps / sum).round_ties_even() + f32::from(output.zero_point)).min(127.0);
    }
}
