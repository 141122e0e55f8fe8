//! Functions of a 16-bit value, made of the tables of 8-bit ones.
//!
//! A value is cut into its two bytes. The function is then a sum of terms, each a table of the high byte times a
//! table of the low one, and the sum is rounded once.

use super::layers::Target;
use super::{Lowered, Lowering, View};
use crate::interpolation::SEGMENT_BITS;
use crate::{Arithmetic, Axis, Clamp, Conv, DataType, Op, Quantization, Shape, Table, TensorId, Window};
use std::array::from_fn;

/// Stored values that stand for themselves.
pub const WHOLE: Quantization = Quantization::new(1.0, 0);

/// Bits of the terms' sum that lie after its point.
const FRACTION_BITS: i32 = 12;
/// The largest exponent of a term: its weight in the sum has 15 bits, and a lone table may also be shifted by a byte.
const MOST_EXPONENT: i32 = 14 - FRACTION_BITS;
const MOST_TERMS: usize = 128;
/// How far, in steps, the sum may be from a real function.
const ALLOWED: f64 = 0.99 / 256.0;
/// A function is followed this far, so that the corner where it saturates need not be.
const REACH: f64 = 40_000.0;
/// The terms are summed as images of at most so many channels.
const MOST_CHANNELS: usize = 32;

/// A number for each value of a byte, from the lowest on.
type ByByte = [f64; 256];

fn reals(table: &Table) -> ByByte {
    table.0.map(f64::from)
}

/// `high * low * 2^exponent`.
struct Term {
    high: Table,
    /// None stands for 1.
    low: Option<Table>,
    exponent: i32,
}

impl Term {
    /// The leading eight bits of each factor of `low`.
    fn leading(factors: &ByByte, low: Option<Table>) -> Self {
        let largest = factors.iter().fold(f64::from(f32::EPSILON), |most, factor| most.max(factor.abs()));
        let most = if low.is_some() { MOST_EXPONENT } else { MOST_EXPONENT + 7 };
        let exponent = ((largest / 127.0).log2().ceil() as i32).min(most);
        let high = Table(Box::new(factors.map(|factor| (factor / 2f64.powi(exponent)).round() as i8)));
        Self { high, low, exponent }
    }

    /// The product is shifted by the first and weighs two to the second in the sum.
    fn shifts(&self) -> [i32; 2] {
        let kept = self.exponent.clamp(-FRACTION_BITS, MOST_EXPONENT);
        [self.exponent - kept, kept + FRACTION_BITS]
    }

    /// Takes what the NPU makes of it off `values`, which are by the high byte and then the low one.
    fn taken_from(&self, values: &[ByByte]) -> Vec<ByByte> {
        let [shift, weight] = self.shifts().map(|bits| 2f64.powi(bits));
        let (low, unit) = (self.low.as_ref().map_or([1.0; 256], reals), weight / 2f64.powi(FRACTION_BITS));
        let rest = |(row, high): (&ByByte, f64)| {
            from_fn(|at| row[at] - (high * low[at] * shift + 0.5).floor() * unit)
        };
        values.iter().zip(reals(&self.high)).map(rest).collect()
    }
}

/// The terms that add up to exactly these factors of `low`, which have few bits.
fn digits(mut factors: ByByte, low: Option<&Table>) -> Vec<Term> {
    let mut terms = Vec::new();
    while factors != [0.0; 256] {
        let term = Term::leading(&factors, low.cloned());
        factors = from_fn(|at| factors[at] - f64::from(term.high.0[at]) * 2f64.powi(term.exponent));
        terms.push(term);
    }
    terms
}

/// Terms whose sum is within [`ALLOWED`] of `rest`. Each is the best fit to what those before it leave: a constant
/// for each high byte, a slope, or a multiple of the row that is furthest off.
fn fit(mut rest: Vec<ByByte>) -> Option<Vec<Term>> {
    /// A row is known only to eight bits, and later terms must mend that, so it has to do this much better.
    const ROW_HANDICAP: f64 = 4.0;
    let dot = |a: &ByByte, b: &ByByte| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let peak = |row: &ByByte| row.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    let mut terms = Vec::new();
    while terms.len() <= MOST_TERMS {
        let worst = rest.iter().max_by(|a, b| peak(a).total_cmp(&peak(b)))?;
        let height = peak(worst);
        if height <= ALLOWED {
            return Some(terms);
        }
        let row = Table(Box::new(worst.map(|value| (value / height * 127.0).round() as i8)));
        let attempt = |(low, handicap): (Option<Table>, f64)| {
            let shape = low.as_ref().map_or([1.0; 256], reals);
            let term = Term::leading(&from_fn(|at| dot(&rest[at], &shape) / dot(&shape, &shape)), low);
            let left = term.taken_from(&rest);
            (left.iter().map(|row| dot(row, row)).sum::<f64>(), handicap, term, left)
        };
        let before = rest.iter().map(|row| dot(row, row)).sum::<f64>();
        let attempts = [(None, 1.0), (Some(Table::from_fn(|x| x)), 1.0), (Some(row), ROW_HANDICAP)];
        // A constant or a slope must take a good part off, or it could win for ever by its handicap alone.
        let useful = attempts.map(attempt).into_iter().filter(|it| it.1 > 1.0 || it.0 < 0.75 * before);
        let (.., term, left) = useful.min_by(|a, b| (a.0 * a.1).total_cmp(&(b.0 * b.1)))?;
        terms.push(term);
        rest = left;
    }
    None
}

impl Lowering {
    /// A node whose results have `data_type`, and are rounded once, with ties up.
    pub fn rounded_up(
        &mut self,
        op: Op,
        inputs: &[TensorId],
        shape: Shape,
        data_type: DataType,
        (to, clamp): Target,
    ) -> Lowered<TensorId> {
        self.following(Arithmetic::Onnx, |net| {
            net.giving(data_type, |net| net.node(op, inputs, shape, to, clamp))
        })
    }

    /// TFLite's interpolation in a table of 513 entries.
    pub fn interpolated(&mut self, view: &View, table: &[i32], to: Quantization) -> Lowered<View> {
        let slope = |at: usize| table[at + 1] - table[at];
        ensure!(
            (0..table.len() - 1).all(|at| i16::try_from(slope(at)).is_ok()),
            "its function is so steep that the runtime's table overflows"
        );
        // Each high byte has two segments, which meet where the low byte, less 128, is zero.
        let slopes =
            |half: usize| from_fn(|at| f64::from(slope(2 * at + half)) / f64::from(1 << SEGMENT_BITS));
        let mut terms = digits(from_fn(|at| table[2 * at + 1].into()), None);
        terms.extend(digits(slopes(0), Some(&Table::from_fn(|x| x.min(0)))));
        terms.extend(digits(slopes(1), Some(&Table::from_fn(|x| x.max(0)))));
        self.sum_of_terms(view, terms, to)
    }

    /// The real `function`, rounded, except within 2^-8 of a step from a tie.
    pub fn real_function(
        &mut self,
        view: &View,
        function: impl Fn(f64) -> f64,
        to: Quantization,
    ) -> Lowered<View> {
        let from = self.quantization(view);
        let result = |position: usize| {
            let centred = position as f64 + f64::from(i16::MIN) - f64::from(from.zero_point);
            let steps = function(centred * f64::from(from.scale)) / f64::from(to.scale);
            (if steps.is_nan() { 0.0 } else { steps } + f64::from(to.zero_point)).clamp(-REACH, REACH)
        };
        let terms = fit((0..256).map(|high| from_fn(|low| result(256 * high + low))).collect());
        let terms = terms.ok_or("its function bends too sharply for 16-bit values; quantise it to 8 bits")?;
        self.sum_of_terms(view, terms, to)
    }

    /// For each channel, `factor` times the sum of `bias` and of the rows of `input` with their `weights`.
    fn rows_summed(
        &mut self,
        input: TensorId,
        weights: &[i16],
        (bias, factor): (i64, f32),
        data_type: DataType,
        to: Quantization,
    ) -> Lowered<TensorId> {
        let shape = Shape { height: 1, ..self.graph[input].shape };
        self.charge(weights.len() * shape.channels)?;
        let conv = Conv {
            window: Window { kernel: [weights.len(), 1], ..Window::POINT },
            groups: shape.channels,
            weights: weights.repeat(shape.channels),
            bias: vec![bias; shape.channels],
            weight_scales: vec![factor * (to.scale / self.graph[input].quantization.scale); shape.channels],
            bias_fraction_bits: 0,
        };
        self.rounded_up(Op::Conv(conv), &[input], shape, data_type, (to, Clamp::NONE))
    }

    /// The high byte of each stored value in a row of pixels, and the low one less 128.
    fn bytes(&mut self, mut words: TensorId) -> Lowered<[TensorId; 2]> {
        let (shape, from) = (self.graph[words].shape, self.graph[words].quantization);
        let plain = Quantization { zero_point: 0, ..from };
        if from != plain {
            words = self.rows_summed(words, &[1], (from.zero_point.into(), 1.0), DataType::Int16, plain)?;
        }
        let high = self.rows_summed(words, &[1], (-128, 1.0 / 256.0), DataType::Int8, plain)?;
        let floor =
            self.rounded_up(Op::Rescale(256.0), &[high], shape, DataType::Int16, (plain, Clamp::NONE))?;
        let to = (Quantization { zero_point: i8::MIN.into(), ..from }, Clamp::NONE);
        Ok([high, self.rounded_up(Op::Sub, &[words, floor], shape, DataType::Int8, to)?])
    }

    /// A table of `bytes` as 16-bit values, times `2^shift`.
    fn widened(&mut self, bytes: TensorId, table: &Table, shift: i32, scale: f32) -> Lowered<TensorId> {
        let (shape, to) = (self.graph[bytes].shape, (Quantization::new(scale, 0), Clamp::NONE));
        let entries = self.node(Op::Table(table.clone()), &[bytes], shape, WHOLE, Clamp::NONE)?;
        self.rounded_up(Op::Rescale(2f64.powi(shift)), &[entries], shape, DataType::Int16, to)
    }

    /// The terms' sum as the stored values of a tensor that is quantised as `to`.
    fn sum_of_terms(&mut self, view: &View, mut terms: Vec<Term>, to: Quantization) -> Lowered<View> {
        if terms.is_empty() {
            terms.push(Term::leading(&[0.0; 256], None));
        }
        let whole = self.graph[view.tensor].shape;
        let divides = |channels: &usize| whole.elements().is_multiple_of(*channels);
        let channels = (1..=MOST_CHANNELS).rfind(divides).unwrap_or(1);
        let shape = Shape::new(1, whole.elements() / channels, channels);
        let words = self.with_shape(view.tensor, shape)?;
        let [high, low] = self.bytes(words)?;
        // The terms have the result's scale, so that every factor on the way is a power of two.
        let (target, mut rows, mut lows) =
            ((Quantization::new(to.scale, 0), Clamp::NONE), Vec::new(), Vec::<(&Table, _)>::new());
        for term in &terms {
            let [shift, _] = term.shifts();
            let Some(table) = &term.low else {
                rows.push(self.widened(high, &term.high, shift, to.scale)?);
                continue;
            };
            let second = match lows.iter().find(|(known, _)| *known == table) {
                Some(&(_, second)) => second,
                None => self.widened(low, table, 0, to.scale)?,
            };
            lows.push((table, second));
            let first = self.widened(high, &term.high, 0, 2f32.powi(shift))?;
            rows.push(self.rounded_up(Op::Mul, &[first, second], shape, DataType::Int16, target)?);
        }
        let stacked = self.copy(Op::Concat(Axis::Height), &rows, Shape { height: rows.len(), ..shape })?;
        let weights: Vec<i16> = terms.iter().map(|term| 1 << term.shifts()[1]).collect();
        let scaling = (-i64::from(to.zero_point) << FRACTION_BITS, 0.5f32.powi(FRACTION_BITS));
        let sum = self.rows_summed(stacked, &weights, scaling, DataType::Int16, to)?;
        Ok(View { tensor: self.with_shape(sum, whole)?, ..view.clone() })
    }
}

#[test]
fn a_fit_is_within_the_allowed_error_and_a_smooth_function_takes_few_terms() {
    let logistic = |x: f64| 65535.0 / (1.0 + (-x / 4096.0).exp()) - 32768.0;
    let functions: [(&dyn Fn(f64) -> f64, usize); 3] =
        [(&logistic, 20), (&|x| (1.3 * x).abs() - 9000.0, 20), (&|x| 180.0 * x.abs().sqrt(), 60)];
    for (function, most) in functions {
        let values: Vec<ByByte> =
            (0..256).map(|high| from_fn(|low| function((256 * high + low) as f64 - 30000.3))).collect();
        let terms = fit(values.clone()).unwrap();
        assert!(terms.len() <= most, "{} terms", terms.len());
        let rest = terms.iter().fold(values, |rest, term| term.taken_from(&rest));
        assert!(rest.iter().flatten().all(|error| error.abs() < 1.0 / 256.0));
    }
}
