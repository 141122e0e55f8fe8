//! The requantiser's constants, from a graph's scales.
//!
//! Set `finish.lookup` on any result to send its outputs through the core's function table.

mod elementwise;
mod float64;
mod float_sum;
mod rows;
mod scale;
pub mod wide;

use pecring_model::{Arithmetic, Clamp, Conv, Graph, Node, Quantization};
use pecring_spec::Config;
use pecring_spec::requant::{Channel, DOUBLE_BITS, Finish, MIN_EXPONENT, MULTIPLIER_BITS, Rounding};

pub use elementwise::elementwise;
pub use rows::{RowConstants, on_rows};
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
    #[error(
        "its bias and its sums need more than the {0} bits that the wide unit has for them; quantise it to 8 bits"
    )]
    WideSum(u32),
    #[error("it divides by {0}, and the limit for 16-bit values is {most}; use MEAN or a smaller window", most = wide::MAX_DIVISOR)]
    WideDivisor(usize),
    #[error(
        "{what} is {steps:e} output steps, and the row unit takes less than {limit}; \
         quantise the model again with a wider range for this layer's output"
    )]
    RowRange { what: &'static str, steps: f64, limit: u32 },
    #[error(
        "its epsilon is {0:e} squared input steps, more than the row unit can add; \
         quantise the model again with a wider range for this layer's input"
    )]
    Epsilon(f64),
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

/// Each bias is the graph's, for sums of `(x - zero point) * weight`. Where the engine sums stored bytes,
/// the caller takes `zero point * sum of weights`, shifted left by `sum_shift`, off it, wrapping.
pub fn convolution(
    config: &Config,
    graph: &Graph,
    node: &Node,
    conv: &Conv,
) -> Result<PerChannel, RescaleError> {
    let (sx, sy) = (input(graph, node, 0).scale, output(graph, node).scale);
    let finish =
        Finish { sum_shift: conv.bias_fraction_bits, ..finish(config, graph, node, Rounding::Float)? };

    // Each search takes a while, and a layer with one scale repeats it for every channel.
    let mut scales = Vec::new();
    for run in conv.weight_scales.chunk_by(|a, b| a == b) {
        scales.extend(std::iter::repeat_n(product_scale([sx, run[0], sy], &finish)?, run.len()));
    }
    let channels = scales.into_iter().zip(&conv.bias).map(|(scale, &bias)| scale.channel(bias as i32));
    Ok(PerChannel { finish, channels: channels.collect() })
}

/// A product of two tensors. Its padding is the first one's zero point.
pub fn matmul(config: &Config, graph: &Graph, node: &Node) -> Result<Uniform, RescaleError> {
    let finish = finish(config, graph, node, Rounding::Float)?;
    let scales = [input(graph, node, 0), input(graph, node, 1), output(graph, node)].map(|each| each.scale);
    Ok(centred(graph, node, finish, product_scale(scales, &finish)?, 0))
}

/// The scale of a sum of products, from those of its two factors and of the output.
fn product_scale([sx, sw, sy]: [f32; 3], finish: &Finish) -> Result<Scale, RescaleError> {
    let real = f64::from(sx) * f64::from(sw) / f64::from(sy);
    match finish.rounding {
        Rounding::Double => Scale::double(real),
        Rounding::Single => float64::matching_scale(real, finish).ok_or(RescaleError::Inexact(sx, sw, sy)),
        _ => Scale::float(sx * sw / sy / (1 << finish.sum_shift) as f32),
    }
}

/// Passes a stored byte on: for copies, tables and max pools, which the padding suits.
pub fn identity(clamp: Clamp) -> Uniform {
    let [min, max] = clamp.bytes();
    let finish = Finish { min, max, ..Finish::default() };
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

/// A mean whose engine sums every value once, and no padding.
pub fn mean(config: &Config, graph: &Graph, node: &Node) -> Result<Uniform, RescaleError> {
    let count = graph[node.inputs[0]].shape.elements() / graph[node.output].shape.elements();
    let scale = if node.arithmetic.is_onnx() {
        float_mean(graph, node, count)?
    } else {
        let ratio = f64::from(input(graph, node, 0).scale) / f64::from(output(graph, node).scale);
        let Scale { multiplier, exponent } = Scale::double(ratio)?;
        let shift = count.ilog2().min((exponent - MIN_EXPONENT) as u32);
        let spare = MULTIPLIER_BITS - DOUBLE_BITS;
        let multiplier = (u128::from(multiplier >> spare) << shift) / count as u128;
        Scale { multiplier: (multiplier as u64) << spare, exponent: exponent - shift as i32 }
    };
    Ok(centred(graph, node, finish(config, graph, node, Rounding::Float)?, scale, count))
}

fn input(graph: &Graph, node: &Node, index: usize) -> Quantization {
    graph[node.inputs[index]].quantization
}

fn output(graph: &Graph, node: &Node) -> Quantization {
    graph[node.output].quantization
}

/// The node's zero point and clamp, and `float` if it rounds as ONNX Runtime does.
fn finish(config: &Config, graph: &Graph, node: &Node, float: Rounding) -> Result<Finish, RescaleError> {
    let rounding = match node.arithmetic {
        Arithmetic::Tflite | Arithmetic::TfliteUint8 | Arithmetic::Tflite64 => Rounding::Double,
        Arithmetic::Float64 => Rounding::Single,
        Arithmetic::Onnx | Arithmetic::OnnxUint8 if config.onnx_rounding => float,
        Arithmetic::Onnx | Arithmetic::OnnxUint8 => return Err(RescaleError::NoOnnxRounding),
    };
    Ok(Finish {
        zero: output(graph, node).zero_byte(),
        rounding,
        as_uint8: node.arithmetic == Arithmetic::OnnxUint8,
        ..identity(node.clamp).finish
    })
}

fn float_mean(graph: &Graph, node: &Node, count: usize) -> Result<Scale, RescaleError> {
    Scale::float(input(graph, node, 0).scale / (output(graph, node).scale * count as f32))
}

/// Scales a sum of `taps` values less their zero point.
fn centred(graph: &Graph, node: &Node, finish: Finish, scale: Scale, taps: usize) -> Uniform {
    let padding = input(graph, node, 0).zero_byte();
    let bias = (-i32::from(padding)).wrapping_mul(taps as i32);
    Uniform { finish, channel: scale.channel(bias), weight: 1, padding }
}
