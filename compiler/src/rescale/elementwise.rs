//! The constants of the operators on two bytes.

use pecring_model::{Graph, Node, Op, Quantization};
use pecring_spec::Config;
use pecring_spec::requant::*;

use super::float_sum::{FloatSum, centred};
use super::{RescaleError, Scale, Uniform, finish, identity, input, output};

/// An operator on two inputs. The engine's one tap reads the node's first input and its side operand the
/// second, or the other way round if `swapped`.
pub fn elementwise(
    config: &Config,
    graph: &Graph,
    node: &Node,
    swapped: bool,
) -> Result<Uniform, RescaleError> {
    let (inputs, output) = ([0, 1].map(|index| input(graph, node, index)), output(graph, node));
    let mut finish = match node.op {
        Op::Max | Op::Min => identity(node.clamp).finish,
        Op::Mul => finish(config, graph, node, Rounding::FloatWithZero)?,
        _ => finish(config, graph, node, Rounding::Float)?,
    };
    let channel = match node.op {
        Op::Max | Op::Min => {
            finish.combine = if node.op == Op::Max { Combine::Max } else { Combine::Min };
            Scale::ONE.channel(0)
        }
        Op::Mul => product(&mut finish, inputs, output.scale)?.channel(0),
        Op::Prelu => {
            let above = product_scale(finish.rounding, [inputs[0].scale, 1.0], output.scale)?;
            let below = product(&mut finish, inputs, output.scale)?;
            (finish.combine, finish.pair.bias_exponent) = (Combine::Prelu, above.exponent);
            below.channel(above.leading(SUM_BITS) as i32)
        }
        _ if finish.rounding == Rounding::Double => tflite_sum(&mut finish, &node.op, inputs, output.scale)?,
        Op::Add => FloatSum { inputs, output }.add(&mut finish)?,
        _ => FloatSum { inputs, output }.subtract(&mut finish)?,
    };
    finish.pair.swapped ^= swapped;
    Ok(Uniform { finish, channel, weight: 1, padding: 0 })
}

fn product(finish: &mut Finish, inputs: [Quantization; 2], output: f32) -> Result<Scale, RescaleError> {
    finish.combine = Combine::Multiply;
    [finish.pair.first, finish.pair.second] = inputs.map(|input| centred(input.zero_byte(), false));
    product_scale(finish.rounding, inputs.map(|input| input.scale), output)
}

fn product_scale(rounding: Rounding, [a, b]: [f32; 2], output: f32) -> Result<Scale, RescaleError> {
    match rounding {
        Rounding::Double => Scale::double(f64::from(a) * f64::from(b) / f64::from(output)),
        _ => Scale::float(a * b / output),
    }
}

/// TFLite scales both inputs to twice the coarser one's step. That is a half for the coarser one, so only
/// the finer one needs a multiplier, and it goes first.
fn tflite_sum(
    finish: &mut Finish,
    op: &Op,
    inputs: [Quantization; 2],
    output: f32,
) -> Result<Channel, RescaleError> {
    let finer = usize::from(inputs[1].scale < inputs[0].scale);
    let common = 2.0 * f64::from(inputs[1 - finer].scale);
    let (combine, headroom) = match op {
        Op::SquaredDifference => (Combine::Square, SQUARE_HEADROOM),
        _ => (Combine::Add, ADD_HEADROOM),
    };
    let unit = common / f64::from(1 << headroom);
    let scale = match Scale::double(f64::from(inputs[finer].scale) / common)? {
        // The hardware always rounds a term twice, which needs a shift. This gives the same as a half.
        Scale { exponent: 0, .. } => Scale { multiplier: (1 << MULTIPLIER_BITS) - 1, exponent: -1 },
        scale => scale,
    };
    // Every term is zero long before the largest shift.
    let shift = (scale.exponent.unsigned_abs() + ADD_HEADROOM - headroom).min((1 << TERM_SHIFT_BITS) - 1);
    let term = |index: usize| centred(inputs[index].zero_byte(), index == 1 && *op != Op::Add);
    let (first, second) = (Term { shift, ..term(finer) }, term(1 - finer));
    (finish.combine, finish.pair) = (combine, Pair { swapped: finer == 1, first, second, bias_exponent: 0 });
    let step = if combine == Combine::Square { unit * unit } else { unit };
    Ok(Scale::double(step / f64::from(output))?.channel(scale.leading(DOUBLE_BITS) as i32))
}
