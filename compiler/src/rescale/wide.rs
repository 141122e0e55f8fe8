//! The wide unit's constants, from a graph's scales.

use pecring_model::{Arithmetic, Clamp, Graph, Node, Op};
use pecring_spec::Config;
use pecring_spec::requant::{Channel, DOUBLE_BITS, Finish, MIN_EXPONENT, Rounding, TERM_SHIFT_BITS};
use pecring_spec::wide::*;

use super::{RescaleError, Scale, Uniform, input, output};

/// The largest count that a multiplier divides every sum by exactly.
pub const MAX_DIVISOR: usize = (1 << (DOUBLE_BITS - WIDE_BITS - 1)) - 1;
/// Bits of a multiplier's low half.
const LOW_BITS: u32 = DOUBLE_BITS - SHORT_BITS;

/// `multiplier * 2^(exponent - DOUBLE_BITS)`.
#[derive(Clone, Copy)]
struct Factor {
    multiplier: u32,
    exponent: i32,
}

impl Factor {
    fn new(real: f64) -> Result<Self, RescaleError> {
        let scale = Scale::double(real)?;
        Ok(Self { multiplier: scale.leading(DOUBLE_BITS), exponent: scale.exponent })
    }

    /// What TFLite's mean makes of it.
    fn divided_by(self, count: usize) -> Self {
        let shift = count.ilog2().min((self.exponent - MIN_EXPONENT) as u32);
        let multiplier = ((u64::from(self.multiplier) << shift) / count as u64) as u32;
        Self { multiplier, exponent: self.exponent - shift as i32 }
    }

    /// What its 64-bit kernels make of it.
    fn shortened(self) -> Self {
        let leading = ((self.multiplier + (1 << (LOW_BITS - 1))) >> LOW_BITS).min((1 << SHORT_BITS) - 1);
        Self { multiplier: leading << LOW_BITS, ..self }
    }

    fn channel(self, op: WideOp, bias: i64) -> Result<Channel, RescaleError> {
        if self.exponent > MAX_WIDE_EXPONENT {
            let real = f64::from(self.multiplier) * 2f64.powi(self.exponent - DOUBLE_BITS as i32);
            return Err(RescaleError::TooLarge(real));
        }
        op.channel(bias, self.multiplier, self.exponent).ok_or(RescaleError::WideSum(op.bias_bits()))
    }
}

/// The constants of one node.
pub struct Wide<'a> {
    pub config: &'a Config,
    pub graph: &'a Graph,
    pub node: &'a Node,
}

impl Wide<'_> {
    fn rounding(&self) -> Rounding {
        match self.node.arithmetic {
            Arithmetic::Tflite | Arithmetic::TfliteUint8 => Rounding::Double,
            _ => Rounding::Single,
        }
    }

    /// The node's zero point and clamp.
    fn ending(&self) -> WideConstants {
        let result = &self.graph[self.node.output];
        let clamp = self.node.clamp.within(result.data_type.range());
        let [zero, min, max] = [result.quantization.zero_point, clamp.min, clamp.max].map(i32::from);
        WideConstants { zero, min, max, ..WideConstants::default() }
    }

    /// The steps of the output in one step of the first input.
    fn ratio(&self) -> f64 {
        f64::from(input(self.graph, self.node, 0).scale) / f64::from(output(self.graph, self.node).scale)
    }

    /// Adds each bias to a sum and scales it, in one pass if that gives the same.
    fn scaled(
        &self,
        all: &[(i64, Factor)],
        paired: bool,
        rounding: Rounding,
    ) -> Result<(Finish, Vec<Channel>), RescaleError> {
        let is_short = |(_, factor): &(i64, Factor)| {
            factor.multiplier.trailing_zeros() >= LOW_BITS
                && (rounding == Rounding::Single || factor.exponent >= 0)
        };
        let op = if all.iter().all(is_short) { WideOp::ScaleShort } else { WideOp::Scale };
        let channels =
            all.iter().map(|&(bias, factor)| factor.channel(op, bias)).collect::<Result<_, _>>()?;
        Ok((Finish::wide(op, paired, rounding, self.ending(), self.config), channels))
    }

    fn uniform(
        &self,
        bias: i64,
        factor: Factor,
        paired: bool,
        rounding: Rounding,
    ) -> Result<Uniform, RescaleError> {
        let (finish, channels) = self.scaled(&[(bias, factor)], paired, rounding)?;
        Ok(Uniform { finish, channel: channels[0], weight: 1, padding: 0 })
    }

    /// A channel for each of a convolution's weight scales, with the bias that its sums need.
    pub fn convolution(
        &self,
        scales: &[f32],
        biases: &[i64],
        paired: bool,
    ) -> Result<(Finish, Vec<Channel>), RescaleError> {
        let [from, to] = [input(self.graph, self.node, 0), output(self.graph, self.node)]
            .map(|each| f64::from(each.scale));
        let channel = |(&scale, &bias): (&f32, &i64)| {
            if !matches!(bias >> (WIDE_SUM_BITS - 2), 0 | -1) {
                return Err(RescaleError::WideSum(WIDE_SUM_BITS));
            }
            let factor = Factor::new(from * f64::from(scale) / to)?;
            Ok((bias, if self.node.arithmetic == Arithmetic::Tflite64 { factor.shortened() } else { factor }))
        };
        self.scaled(
            &scales.iter().zip(biases).map(channel).collect::<Result<Vec<_>, _>>()?,
            paired,
            self.rounding(),
        )
    }

    /// The sum plus `bias` is the input less its zero point.
    pub fn rescale(&self, factor: f64, bias: i64, paired: bool) -> Result<Uniform, RescaleError> {
        let weight: i8 = if factor < 0.0 { -1 } else { 1 };
        let constants =
            self.uniform(bias * i64::from(weight), Factor::new(factor.abs())?, paired, self.rounding())?;
        Ok(Uniform { weight, ..constants })
    }

    pub fn mean(&self, count: usize, bias: i64, paired: bool) -> Result<Uniform, RescaleError> {
        self.uniform(bias, Factor::new(self.ratio())?.divided_by(count), paired, self.rounding())
    }

    pub fn average(&self, divisor: usize, bias: i64) -> Result<Uniform, RescaleError> {
        if self.node.arithmetic.is_onnx() {
            return self.uniform(bias, Factor::new(self.ratio() / divisor as f64)?, true, Rounding::Single);
        }
        if divisor > MAX_DIVISOR {
            return Err(RescaleError::WideDivisor(divisor));
        }
        // A multiplier just above the reciprocal carries ties away from zero, and nothing else past one.
        let exponent = 1 - divisor.next_power_of_two().ilog2() as i32;
        let multiplier = ((1_u64 << (DOUBLE_BITS as i32 - exponent)) / divisor as u64 + 1) as u32;
        self.uniform(bias, Factor { multiplier, exponent }, true, Rounding::Single)
    }

    /// The sum plus `bias` is the input as it is stored.
    pub fn sigmoid(&self, tanh: bool, step: f32, bias: i64) -> Result<Uniform, RescaleError> {
        /// Entries of the table to the unit.
        const DENSITY: f64 = 24.0;
        let positions = f64::from(step) * DENSITY * f64::from(1 << SEGMENT_BITS);
        let raised = |shift: i32| positions * 2f64.powi(shift);
        let shift = (0..31).find(|&shift| raised(shift) > f64::from(i16::MAX) / 2.0).unwrap_or(31);
        let factor =
            Factor { multiplier: (raised(shift) as u32) << LOW_BITS, exponent: SHORT_BITS as i32 - shift };
        let op = if tanh { WideOp::Tanh } else { WideOp::Logistic };
        let finish = Finish::wide(op, true, Rounding::Single, WideConstants::default(), self.config);
        Ok(Uniform { finish, channel: factor.channel(op, bias)?, weight: 1, padding: 0 })
    }

    /// The index of the input that the lanes read, and the constants. The other is the side operand.
    pub fn elementwise(&self) -> Result<(usize, Uniform), RescaleError> {
        let inputs = [0, 1].map(|index| input(self.graph, self.node, index));
        let ([a, b], step) =
            (inputs.map(|input| f64::from(input.scale)), f64::from(output(self.graph, self.node).scale));
        // TFLite scales both terms to twice the coarser one's step, so only the finer one needs a multiplier.
        let (first, common) = (usize::from(b < a), 2.0 * a.max(b));
        let [first_zero, second_zero] = [first, 1 - first].map(|index| inputs[index].zero_point.into());
        let mut constants = WideConstants { first_zero, second_zero, ..self.ending() };
        let unit = 0.5f64.powi(WIDE_HEADROOM as i32);
        let (op, term, factor) = match self.node.op {
            Op::Mul => (WideOp::Multiply, 0, a * b / step),
            Op::Max => (WideOp::Max, 0, 2.0 * unit),
            Op::Min => (WideOp::Min, 0, 2.0 * unit),
            _ => {
                let term = Factor::new(a.min(b) / common)?;
                constants.shift = term.exponent.unsigned_abs().min((1 << TERM_SHIFT_BITS) - 1);
                let difference = [WideOp::Subtract, WideOp::SubtractFrom][first];
                (
                    if self.node.op == Op::Add { WideOp::Add } else { difference },
                    term.multiplier,
                    common * unit / step,
                )
            }
        };
        let finish = Finish::wide(op, true, self.rounding(), constants, self.config);
        Ok((
            first,
            Uniform {
                finish,
                channel: Factor::new(factor)?.channel(op, term.into())?,
                weight: 1,
                padding: 0,
            },
        ))
    }

    /// Passes the largest stored value on, if the sum plus `bias` is that value.
    pub fn maximum(&self, clamp: Clamp, bias: i64) -> Uniform {
        let constants =
            WideConstants { min: clamp.min.into(), max: clamp.max.into(), ..WideConstants::default() };
        let finish = Finish::wide(WideOp::ScaleShort, true, Rounding::Single, constants, self.config);
        let channel = finish.wide.channel(bias, 1 << (DOUBLE_BITS - 1), 1).expect("the bias is a byte");
        Uniform { finish, channel, weight: 1, padding: i8::MIN }
    }
}
