//! TFLite's operators that are a table or one node on 8 bits, and need something else on 16.

use super::Call;
use super::functions::gelu;
use super::tables::bounds;
use crate::import::{Lowered, Lowering, NOT_WIDE, Signal, Value, View};
use crate::{Clamp, DataType, Op, Quantization, interpolation};

const BELOW_ZERO: Clamp = Clamp { max: 0, ..Clamp::NONE };
const FROM_ZERO: Clamp = Clamp { min: 0, ..Clamp::NONE };

/// The power of two that the runtimes take a scale for, if it is near enough to one.
pub(super) fn power_of_two(scale: f32) -> Option<i32> {
    let power = scale.ln() * (1.0 / 2f32.ln());
    ((power - power.round()).abs() < 1e-3).then_some(power.round() as i32)
}

impl Lowering {
    /// The logistic or the tanh of values that are `step` apart.
    pub(super) fn sigmoid(&mut self, view: &View, tanh: bool, step: f32) -> Lowered<View> {
        let (op, shape) = (Op::Sigmoid { tanh, step }, self.graph[view.tensor].shape);
        let tensor = self.node(op, &[view.tensor], shape, Quantization::FRACTION, Clamp::NONE)?;
        Ok(View { tensor, ..view.clone() })
    }
}

pub(super) fn activation(call: &mut Call) -> Lowered<Vec<Value>> {
    let ((from, to), input) = (call.quantizations()?, call.operand(0)?);
    let ratio = f64::from(from.scale) / f64::from(to.scale);
    let view = match call.name {
        "RELU" => call.net.rescale(&input, ratio, (to, FROM_ZERO))?,
        // TFLite Micro's kernel does not rescale.
        "RELU6" if call.follows_micro() => call.net.rescale(&input, 1.0, (to, bounds(from, 0.0, 6.0)))?,
        "RELU6" => call.net.rescale(&input, ratio, (to, bounds(to, 0.0, 6.0)))?,
        "LEAKY_RELU" => {
            let alpha = call.options.float("alpha")?;
            ensure!(alpha.is_finite() && alpha >= 0.0, "its slope is negative or not finite");
            let slope = f64::from(from.scale) * f64::from(alpha) / f64::from(to.scale);
            let below = call.net.rescale(&input, slope, (to, BELOW_ZERO))?;
            let above = call.net.rescale(&input, ratio, (to, FROM_ZERO))?;
            call.net.join_parts([below, above])?
        }
        "ABS" => {
            let [below, above] =
                [-ratio, ratio].map(|factor| call.net.rescale(&input, factor, (to, FROM_ZERO)));
            call.net.binary(Op::Max, [below?, above?], (to, Clamp::NONE))?
        }
        "LOGISTIC" | "TANH" => return sigmoid(call, input),
        _ => {
            let function = tabulated(call, to)?;
            let table = interpolation::table(from, to.scale, |x| function(x as f32).into(), true);
            call.net.interpolated(&input, &table, to)?
        }
    };
    call.gives(view)
}

/// A function that LiteRT makes a table of.
fn tabulated(call: &Call, to: Quantization) -> Lowered<Box<dyn Fn(f32) -> f32>> {
    let [lowest, highest] = [i16::MIN, i16::MAX].map(|end| f32::from(end) * to.scale);
    Ok(match call.name {
        "EXP" => Box::new(f32::exp),
        "LOG" => Box::new(move |x| if x > 0.0 { x.ln() } else { lowest }),
        "GELU" => {
            let approximate = call.options.flag("approximate")?;
            Box::new(move |x| gelu(x, approximate))
        }
        "RSQRT" => {
            ensure!(!call.follows_micro(), "on 16-bit values it follows only LiteRT; use --reference litert");
            Box::new(move |x| if x > 0.0 { 1.0 / x.sqrt() } else { highest })
        }
        _ => return Err(NOT_WIDE.into()),
    })
}

fn sigmoid(call: &mut Call, input: View) -> Lowered<Vec<Value>> {
    call.require_result(Quantization::FRACTION)?;
    let (tanh, scale) = (call.name == "TANH", call.net.quantization(&input).scale);
    // The kernels have a way of their own for inputs with three integer bits, and tanh also for four.
    let exact = power_of_two(scale).filter(|&power| power == -12 || tanh && power == -11);
    let view = call.net.sigmoid(&input, tanh, exact.map_or(scale, |power| 2f32.powi(power)))?;
    let mut result = Signal::integers(view, call.result()?.encoding()?.element);
    result.logits = (!tanh).then(|| Signal::integers(input, result.element).into());
    Ok(vec![result.into()])
}

/// None if the graph's `op` does the same.
pub(super) fn binary(call: &mut Call, op: &Op, prefers_shifts: bool) -> Lowered<Option<View>> {
    let to = call.result()?.encoding()?.quantization;
    let from = [call.declared(0)?.encoding()?.quantization, call.declared(1)?.encoding()?.quantization];
    let scales = from.map(|from| f64::from(from.scale));
    Ok(match op {
        Op::Add | Op::Sub if prefers_shifts && !call.follows_micro() => {
            let powers = [from[0], from[1], to].map(|each| power_of_two(each.scale));
            ensure!(
                powers.contains(&None) || from == [to; 2],
                "its scales are different powers of two, for which LiteRT has a kernel of its own; use --reference micro"
            );
            None
        }
        Op::Prelu => {
            let (input, slopes) = (call.operand(0)?, call.constant(1, "slopes")?);
            let slopes =
                call.net.stored_constant(slopes.dims(), DataType::Int16, from[1], slopes.stored())?;
            let below = call.net.rescale(&input, 1.0, (from[0], BELOW_ZERO))?;
            let below = call.net.binary(Op::Mul, [below, slopes], (to, Clamp::NONE))?;
            let above = call.net.rescale(&input, scales[0] / f64::from(to.scale), (to, FROM_ZERO))?;
            Some(call.net.join_parts([below, above])?)
        }
        Op::SquaredDifference => {
            let common = (Quantization::new(2.0 * from[0].scale.max(from[1].scale), 0), Clamp::NONE);
            let mut halved = |position: usize| {
                let operand = call.operand(position)?;
                call.net.rescale(&operand, scales[position] / f64::from(common.0.scale), common)
            };
            let operands = [halved(0)?, halved(1)?];
            // The smaller less the larger always fits 16 bits, which the other order does not.
            let [low, high] = [Op::Min, Op::Max].map(|op| call.net.binary(op, operands.clone(), common));
            let difference = call.net.binary(Op::Sub, [low?, high?], common)?;
            Some(call.net.binary(Op::Mul, [difference.clone(), difference], (to, Clamp::NONE))?)
        }
        _ => None,
    })
}
