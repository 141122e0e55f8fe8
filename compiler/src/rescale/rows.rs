//! The constants of the row unit.

use pecring_model::{Graph, Node, Op, Softmax, SoftmaxRule};
use pecring_spec::Config;
use pecring_spec::isa::Operator;
use pecring_spec::record::Record;
use pecring_spec::requant::{Finish, Rounding};
use pecring_spec::rows::*;

use super::{RescaleError, input, output};

/// With more steps for a probability of 1, a row's shift could fall below 0.
const MOST_STEP_BITS: u32 = 16;

pub struct RowConstants {
    pub operator: Operator,
    pub finish: Finish,
    /// The header and the entries.
    pub bytes: Vec<u8>,
}

/// For a softmax or a layer normalisation.
pub fn on_rows(config: &Config, graph: &Graph, node: &Node) -> Result<RowConstants, RescaleError> {
    let (from, to) = (f64::from(input(graph, node, 0).scale), output(graph, node));
    let is_onnx = node.arithmetic.is_onnx();
    let (operator, bytes) = match &node.op {
        &Op::Softmax { beta, steps } => {
            let header = softmax_header(if is_onnx { steps } else { 1.0 / to.scale }.into())?;
            let table = exponentials(from * f64::from(beta), is_onnx).into_iter().flat_map(i32::to_le_bytes);
            (Operator::Softmax, padded(header, ROW_HEADER_BYTES, config).into_iter().chain(table).collect())
        }
        Op::LayerNorm { gains, offsets, epsilon } => {
            let mut bytes = padded(
                norm_header(f64::from(*epsilon) / (from * from), gains.len())?,
                ROW_HEADER_BYTES,
                config,
            );
            for (&gain, &offset) in gains.iter().zip(offsets) {
                let [gain, offset] = [gain, offset].map(|real| f64::from(real) / f64::from(to.scale));
                let channel = NormChannel {
                    gain: fixed("a gain", gain, i32::BITS, GAIN_POINT)?,
                    offset: fixed("an offset", offset, ROW_OFFSET_BITS, OFFSET_POINT)?,
                };
                bytes.extend(padded(channel, NORM_CHANNEL_BYTES, config));
            }
            (Operator::LayerNorm, bytes)
        }
        op => unreachable!("{} is no operator on rows", op.name()),
    };
    let rounding = if is_onnx { Rounding::Single } else { Rounding::Double };
    let finish = Finish { zero: to.zero_byte(), min: i8::MIN, max: i8::MAX, rounding, ..Finish::default() };
    Ok(RowConstants { operator, finish, bytes })
}

fn padded(record: impl Record, size: u32, config: &Config) -> Vec<u8> {
    let mut bytes = record.encode(config).expect("its fields have been checked");
    bytes.resize(size as usize, 0);
    bytes
}

/// For each distance below a row's largest value.
fn exponentials(scale: f64, is_onnx: bool) -> Vec<i32> {
    match (Softmax::Tflite { scale, log: false }).for_rows_of(1) {
        SoftmaxRule::Tflite { exponentials, .. } if !is_onnx => exponentials,
        _ => (0..=u8::MAX)
            .map(|distance| scaled((-f64::from(distance) * scale).exp(), UNIT_POINT) as i32)
            .collect(),
    }
}

fn scaled(real: f64, point: u32) -> f64 {
    (real * (1_u64 << point) as f64).round()
}

fn softmax_header(steps: f64) -> Result<SoftmaxHeader, RescaleError> {
    let bits = (0..=MOST_STEP_BITS).find(|bits| steps <= f64::from(1 << bits));
    let bits = bits.ok_or(RescaleError::RowRange {
        what: "a probability of 1",
        steps,
        limit: (1 << MOST_STEP_BITS) + 1,
    })?;
    Ok(SoftmaxHeader { factor: scaled(steps, UNIT_POINT - bits) as u32, shift: UNIT_SHIFT - bits })
}

/// `epsilon` is in squared input steps.
fn norm_header(epsilon: f64, length: usize) -> Result<NormHeader, RescaleError> {
    let total = scaled(epsilon * (length * length) as f64, ROW_TOTAL_POINT) as u64;
    (total < 1 << (ROW_TOTAL_BITS - 1))
        .then_some(NormHeader { epsilon: total })
        .ok_or(RescaleError::Epsilon(epsilon))
}

/// `steps` in a signed field of `bits` bits, of which `point` follow the point.
fn fixed(what: &'static str, steps: f64, bits: u32, point: u32) -> Result<i32, RescaleError> {
    let (value, limit) = (scaled(steps, point), 1 << (bits - 1 - point));
    (value.abs() < scaled(limit.into(), point)).then_some(value as i32).ok_or(RescaleError::RowRange {
        what,
        steps,
        limit,
    })
}
