//! What a kernel multiplies by, and how that becomes the bytes of a weight buffer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use pecring_spec::Config;
use pecring_spec::isa::{Coding, RowFormat, SPARSE_GROUP, SPARSE_KEPT, WEIGHT_BITS};

use crate::view::{Dims, Span, Tile, View};

/// The magnitude of the lowest weight that a byte holds by itself.
const TERM_LIMIT: i16 = 1 << (WEIGHT_BITS - 1);

/// A tensor that the cores' movers copy to the weight buffers.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    /// One row of pixels: a pixel for each depth of the sum, with a channel for each output.
    pub view: View,
    /// It has a pixel for each output instead.
    pub transposed: bool,
    /// What the mover takes off each value.
    pub zero: i8,
    /// The depths that must stay in one pass.
    pub depth_unit: usize,
}

/// What decides the rows that one load makes of a kernel's weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cut {
    pub filter: Dims,
    pub outputs: Span,
    pub taps: Tile,
    pub term: usize,
    /// The bytes of a run and the rows of a block, which tell the walks of a pass apart.
    pub walk: [usize; 2],
    pub format: RowFormat,
}

/// The best coding of a load, its length then, and a hash of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Coded {
    pub coding: Coding,
    pub bytes: usize,
    pub digest: u64,
}

/// Weights too wide for a multiplier are the sum of several terms, each with passes of its own.
#[derive(Clone, Debug)]
pub enum Weights {
    /// Known beforehand, and packed into the program.
    Constant {
        /// `[output][row][column][channel]`. A uniform kernel has one.
        values: Arc<[i16]>,
        terms: usize,
        /// The `weight_zero` of the kernel's layer.
        zero: i8,
        /// Many plans make the same loads, so each is measured only once.
        measured: Arc<Mutex<HashMap<Cut, Coded>>>,
    },
    /// The first term is a tensor. Any others add `offset` to every weight, where the hardware cannot take
    /// the tensor's zero point off.
    Tensor { matrix: Matrix, offset: i16 },
}

impl Weights {
    /// As terms of int8.
    pub fn packed(values: impl Into<Arc<[i16]>>) -> Self {
        let values = values.into();
        Self::Constant { terms: terms_of(&values), values, zero: 0, measured: Arc::default() }
    }

    /// As one term, if the build takes a zero point and the values span no more than a byte.
    pub fn fitted(values: impl Into<Arc<[i16]>>, config: &Config) -> Self {
        let values = values.into();
        let [low, high] = range(&values);
        let zero = (-TERM_LIMIT - low).max(0) + (TERM_LIMIT - 1 - high).min(0);
        if config.uint8_weights && high - low < 2 * TERM_LIMIT {
            Self::Constant { values, terms: 1, zero: zero as i8, measured: Arc::default() }
        } else {
            Self::packed(values)
        }
    }

    /// The values of `view`, less `zero`.
    pub fn tensor(view: View, transposed: bool, zero: i8, config: &Config) -> Self {
        let (zero, offset) = if config.uint8_weights { (zero, 0) } else { (0, -i16::from(zero)) };
        Self::Tensor { matrix: Matrix { view, transposed, zero, depth_unit: 1 }, offset }
    }

    /// The values of `view`, which has the same ones for all PECs of each row of weights.
    pub fn rows_of_tensor(view: View, config: &Config) -> Self {
        let depth_unit = config.pecs_per_chain as usize;
        Self::Tensor { matrix: Matrix { view, transposed: false, zero: 0, depth_unit }, offset: 0 }
    }

    /// The values that are known beforehand.
    pub fn constant(&self) -> &[i16] {
        match self {
            Self::Constant { values, .. } => values,
            Self::Tensor { .. } => &[],
        }
    }

    /// What `measure` gives, or gave before for the same `cut`.
    pub fn coded(&self, cut: Cut, measure: impl FnOnce() -> Coded) -> Coded {
        let Self::Constant { measured, .. } = self else { return measure() };
        *measured.lock().expect("no measurement has panicked").entry(cut).or_insert_with(measure)
    }

    /// Whether they are constant, and no group of adjacent ones has more than 2:4 allows that are not zero.
    pub fn are_two_of_four(&self) -> bool {
        let is_sparse =
            |group: &[i16]| group.iter().filter(|&&weight| weight != 0).count() <= SPARSE_KEPT as usize;
        self.matrix().is_none() && self.constant().chunks(SPARSE_GROUP as usize).all(is_sparse)
    }

    pub fn matrix(&self) -> Option<&Matrix> {
        match self {
            Self::Constant { .. } => None,
            Self::Tensor { matrix, .. } => Some(matrix),
        }
    }

    pub fn terms(&self) -> usize {
        match *self {
            Self::Constant { terms, .. } => terms,
            Self::Tensor { offset, .. } => 1 + terms_of(&[offset]) * usize::from(offset != 0),
        }
    }

    /// The `weight_zero` of the kernel's layer.
    pub fn zero(&self) -> i8 {
        match self {
            Self::Constant { zero, .. } => *zero,
            Self::Tensor { matrix, .. } => matrix.zero,
        }
    }

    /// The byte that the buffer holds for a term of weight `index`, unless it is the tensor's.
    #[inline]
    pub fn byte(&self, index: usize, term: usize) -> Option<u8> {
        match self {
            Self::Constant { values, terms: 1, .. } => Some(values[index] as u8),
            Self::Constant { values, .. } => Some(term_of(values[index], term)),
            Self::Tensor { offset, .. } => Some(term_of(*offset, term.checked_sub(1)?)),
        }
    }
}

/// The share of the products of filters of `depth` weights that have a weight other than zero in some lane.
pub fn useful_share(weights: &[i16], depth: usize, config: &Config) -> f32 {
    let blocks = weights.chunks(depth * config.lanes as usize);
    let useful = |block: &[i16]| {
        (0..depth).filter(|&at| block[at..].iter().step_by(depth).any(|&weight| weight != 0)).count()
    };
    let all = blocks.len() * depth;
    blocks.map(useful).sum::<usize>() as f32 / all as f32
}

/// The least and the greatest of `weights` and 0.
fn range(weights: &[i16]) -> [i16; 2] {
    weights.iter().fold([0, 0], |[low, high], &weight| [weight.min(low), weight.max(high)])
}

/// How many terms of int8 the largest of `weights` needs.
fn terms_of(weights: &[i16]) -> usize {
    let [low, high] = range(weights);
    let terms = |weight: i16, most: i16| weight.unsigned_abs().div_ceil(most.unsigned_abs());
    terms(low, TERM_LIMIT).max(terms(high, TERM_LIMIT - 1)).max(1).into()
}

/// Each term takes as much as fits of what the earlier ones left.
fn term_of(weight: i16, term: usize) -> u8 {
    let fit = |value: i16| value.clamp(-TERM_LIMIT, TERM_LIMIT - 1);
    fit((0..term).fold(weight, |rest, _| rest - fit(rest))) as u8
}

#[test]
fn any_span_of_a_byte_is_one_term_and_a_wider_one_adds_up() {
    use pecring_spec::isa::weight_of;
    for uint8_weights in [true, false] {
        let config = Config { uint8_weights, ..Config::default() };
        for (low, high) in (-255..=0).flat_map(|low| [(low, 0), (low, low + 255), (low, 255)]) {
            let values: Vec<i16> = (low..=high).collect();
            let weights = Weights::fitted(&values[..], &config);
            assert!(weights.terms() == 1 || !uint8_weights || high - low > 255);
            for (index, &value) in values.iter().enumerate() {
                let term = |term| weight_of(weights.byte(index, term).unwrap(), weights.zero());
                assert_eq!((0..weights.terms()).map(term).sum::<i16>(), value);
            }
        }
    }
}
