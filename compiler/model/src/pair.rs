//! TFLite's fixed-point arithmetic on two 8-bit values, for the tables that stand for it and for the host.

use crate::fixed::Factor;
use crate::{Clamp, DataType, Op, Quantization};

/// The bits that TFLite raises the operands of a sum by, and those of a squared difference.
const SUM_HEADROOM: i32 = 20;
const SQUARE_HEADROOM: i32 = 7;

/// What is made of two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Combination {
    Sum,
    Difference,
    SquaredDifference,
    Product,
}

/// Each operand loses its zero point, is raised by `headroom` bits and scaled by its factor, except in a product.
/// Their combination is scaled by the last factor.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Pair {
    pub combination: Combination,
    pub headroom: i32,
    /// The two operands', then the result's.
    pub zero_points: [i16; 3],
    pub factors: [Factor; 3],
    pub clamp: Clamp,
}

impl Pair {
    /// `op` is a sum, a difference or a squared difference, and any other is taken as a product.
    pub(crate) fn new(op: &Op, from: [Quantization; 2], to: Quantization, clamp: Clamp) -> Self {
        let ([a, b], step) = (from.map(|from| f64::from(from.scale)), f64::from(to.scale));
        let common = 2.0 * a.max(b);
        let (combination, headroom, unit) = match op {
            Op::Add => (Combination::Sum, SUM_HEADROOM, common / 2f64.powi(SUM_HEADROOM)),
            Op::Sub => (Combination::Difference, SUM_HEADROOM, common / 2f64.powi(SUM_HEADROOM)),
            Op::SquaredDifference => (
                Combination::SquaredDifference,
                SQUARE_HEADROOM,
                (common / 2f64.powi(SQUARE_HEADROOM)).powi(2),
            ),
            _ => (Combination::Product, 0, a * b),
        };
        let zero_points = [from[0], from[1], to].map(|each| each.zero_point);
        Self {
            combination,
            headroom,
            zero_points,
            factors: [a / common, b / common, unit / step].map(Factor::new),
            clamp: clamp.within(DataType::Int8.range()),
        }
    }

    pub(crate) fn apply(&self, stored: [i8; 2]) -> i8 {
        let centred = [0, 1].map(|at| i32::from(stored[at]) - i32::from(self.zero_points[at]));
        let [a, b] = [0, 1].map(|at| self.factors[at].apply(centred[at] << self.headroom));
        let value = match self.combination {
            Combination::Sum => a + b,
            Combination::Difference => a - b,
            Combination::SquaredDifference => (a - b).pow(2),
            Combination::Product => centred[0] * centred[1],
        };
        self.clamp.apply(self.factors[2].apply(value).saturating_add(self.zero_points[2].into()))
    }
}
