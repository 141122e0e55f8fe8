//! The requantiser's constants, from a graph's scales.
//!
//! Set `finish.lookup` on any result to send its outputs through the core's function table.

mod float64;
mod scale;
mod sum;

use pecring_model::{Arithmetic, Clamp, Conv, Graph, Node, Op, Quantization};
use pecring_spec::Config;
use pecring_spec::requant::{Channel, Combine, Finish, MIN_EXPONENT, Pair, Rounding};

use scale::Scale;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RescaleError {
    #[error("it rounds as ONNX Runtime does, which this build leaves out; use --set onnx_rounding=true")]
    NoOnnxRounding,
    #[error(
        "one input step is {0:e} output steps, more than the requantiser can scale by; \
         quantise the model again with a wider range for this layer's output"
    )]
    TooLarge(f64),
    #[error(
        "the requantiser cannot match the reference runtime on every input at the scales {0:e}, {1:e} and {2:e}; \
         change the last digit of the output's scale"
    )]
    Inexact(f32, f32, f32),
}

/// The constants of a convolution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PerChannel {
    pub finish: Finish,
    pub channels: Vec<Channel>,
}

/// The constants of a lanewise layer that treats all channels alike. Its zero points are folded in, so the
/// engine sums stored bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uniform {
    pub finish: Finish,
    /// For every lane.
    pub channel: Channel,
    /// For every lane and tap.
    pub weight: i8,
    /// The byte that taps outside the image must read.
    pub padding: i8,
}

/// Cycles that the requantisers take over one step of lanes, exact recomputations aside.
pub fn step_cycles(finish: &Finish) -> u32 {
    match finish.combine {
        Combine::None => 1,
        Combine::Add => 2,
        Combine::Multiply => 4,
    }
}

/// Each bias is the graph's, for sums of `(x - zero point) * weight`. Where the engine sums stored bytes,
/// the caller takes `zero point * sum of weights` off it, wrapping.
pub fn convolution(
    config: &Config,
    graph: &Graph,
    node: &Node,
    conv: &Conv,
) -> Result<PerChannel, RescaleError> {
    let (sx, sy) = (input(graph, node, 0).scale, output(graph, node).scale);
    let scale = |sw: f32| match rounds_as_onnx(node) {
        _ if node.arithmetic == Arithmetic::Float64 => {
            let matching = float64::matching_scale(sx, sw, output(graph, node), node.clamp);
            Scale::float(sx * matching.ok_or(RescaleError::Inexact(sx, sw, sy))? / sy)
        }
        true => Scale::float(sx * sw / sy),
        false => Scale::double(f64::from(sx) * f64::from(sw) / f64::from(sy)),
    };
    let channels = conv.weight_scales.iter().zip(&conv.bias).map(|(&sw, &bias)| Ok(scale(sw)?.channel(bias)));
    Ok(PerChannel {
        finish: finish(config, graph, node, Rounding::Float)?,
        channels: channels.collect::<Result<_, _>>()?,
    })
}

/// Passes a stored byte on: for copies, tables and max pools, which the padding suits.
pub fn identity(clamp: Clamp) -> Uniform {
    let finish = Finish { min: clamp.min, max: clamp.max, ..Finish::default() };
    Uniform { finish, channel: Scale::ONE.channel(0), weight: 1, padding: i8::MIN }
}

/// An average pool's outputs whose engine sums `taps` taps, padding included, and which divide by `divisor`:
/// the taps inside the image, or the whole kernel where the pool counts padding. Only `channel` depends on
/// those two.
pub fn average(
    config: &Config,
    graph: &Graph,
    node: &Node,
    taps: usize,
    divisor: usize,
) -> Result<Uniform, RescaleError> {
    let finish = finish(config, graph, node, Rounding::FloatWithZero)?;
    if node.arithmetic.is_onnx() {
        return Ok(centred(graph, node, finish, float_mean(graph, node, divisor)?, taps));
    }
    // Double rounding adds between an eighth and a quarter of `1 / divisor` to the magnitude of sums that
    // have this weight. That carries ties away from zero and nothing else past one.
    let weight = 4;
    let offset = node.arithmetic.stored_offset();
    let count = divisor as i32 * i32::from(weight);
    Ok(Uniform {
        finish: Finish { zero: -offset as i8, ..finish },
        channel: Scale::double(1.0 / f64::from(count))?.channel(offset.wrapping_mul(count)),
        weight,
        padding: 0,
    })
}

/// A mean whose engine sums every pixel once, and no padding.
pub fn mean(config: &Config, graph: &Graph, node: &Node) -> Result<Uniform, RescaleError> {
    let pixels = graph[node.inputs[0]].shape.pixels();
    let scale = if node.arithmetic.is_onnx() {
        float_mean(graph, node, pixels)?
    } else {
        let ratio = f64::from(input(graph, node, 0).scale) / f64::from(output(graph, node).scale);
        let Scale { multiplier, exponent } = Scale::double(ratio)?;
        let shift = pixels.ilog2().min((exponent - MIN_EXPONENT) as u32);
        let multiplier = (u64::from(multiplier) << shift) / pixels as u64;
        Scale { multiplier: multiplier as u32, exponent: exponent - shift as i32 }
    };
    Ok(centred(graph, node, finish(config, graph, node, Rounding::Float)?, scale, pixels))
}

/// `Add`, `Sub` or `Mul`. The engine's one tap reads the node's first input and its side operand the second,
/// or the other way round if `swapped`.
pub fn elementwise(
    config: &Config,
    graph: &Graph,
    node: &Node,
    swapped: bool,
) -> Result<Uniform, RescaleError> {
    let inputs = [0, 1].map(|index| input(graph, node, index));
    let subtract = node.op == Op::Sub;
    let float = if subtract { Rounding::Float } else { Rounding::FloatWithZero };
    let mut finish = finish(config, graph, node, float)?;
    finish.pair = Pair {
        sum_offset: -i32::from(inputs[usize::from(swapped)].zero_point),
        operand_offset: -i32::from(inputs[usize::from(!swapped)].zero_point),
        swapped,
        subtract,
        ..Pair::default()
    };
    let [sa, sb, sy] = [inputs[0].scale, inputs[1].scale, output(graph, node).scale];
    let channel = if node.op == Op::Mul {
        finish.combine = Combine::Multiply;
        let scale = match finish.rounding {
            Rounding::Double => Scale::double(f64::from(sa) * f64::from(sb) / f64::from(sy)),
            _ => Scale::float(sa * sb / sy),
        };
        scale?.channel(0)
    } else {
        finish.combine = Combine::Add;
        sum::constants(&mut finish, inputs, sy)?
    };
    Ok(Uniform { finish, channel, weight: 1, padding: 0 })
}

fn input(graph: &Graph, node: &Node, index: usize) -> Quantization {
    graph[node.inputs[index]].quantization
}

fn output(graph: &Graph, node: &Node) -> Quantization {
    graph[node.output].quantization
}

fn rounds_as_onnx(node: &Node) -> bool {
    node.arithmetic.is_onnx() || node.arithmetic == Arithmetic::Float64
}

/// The node's zero point and clamp, and `float` if that is how its graph rounds.
fn finish(config: &Config, graph: &Graph, node: &Node, float: Rounding) -> Result<Finish, RescaleError> {
    let onnx = rounds_as_onnx(node);
    if onnx && !config.onnx_rounding {
        return Err(RescaleError::NoOnnxRounding);
    }
    Ok(Finish {
        zero: output(graph, node).zero_point,
        rounding: if onnx { float } else { Rounding::Double },
        as_uint8: node.arithmetic == Arithmetic::OnnxUint8,
        ..identity(node.clamp).finish
    })
}

fn float_mean(graph: &Graph, node: &Node, count: usize) -> Result<Scale, RescaleError> {
    Scale::float(input(graph, node, 0).scale / (output(graph, node).scale * count as f32))
}

/// Scales a sum of `taps` values less their zero point.
fn centred(graph: &Graph, node: &Node, finish: Finish, scale: Scale, taps: usize) -> Uniform {
    let padding = input(graph, node, 0).zero_point;
    let bias = (-i32::from(padding)).wrapping_mul(taps as i32);
    Uniform { finish, channel: scale.channel(bias), weight: 1, padding }
}
