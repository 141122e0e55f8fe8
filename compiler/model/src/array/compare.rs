//! A run's outputs against the expected ones.

use super::{Array, position, shape_text};
use crate::Error;
use std::fmt;

/// How far an output of a floating-point softmax or logistic may be from the expected value: this much
/// of that value's size, and this much again.
const TOLERANCE: f64 = 1e-5;

/// The first value that differs, and how many do.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    pub sample: usize,
    /// Within the sample.
    pub position: Vec<usize>,
    pub actual: f32,
    pub expected: f32,
    pub differing: usize,
    pub compared: usize,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mismatch { sample, position, actual, expected, differing, compared } = self;
        write!(
            f,
            "{differing} of {compared} values differ; the first is in sample {sample} at {position:?}: "
        )?;
        write!(f, "got {actual}, expected {expected}")
    }
}

impl Array {
    /// Compares each of this array's samples with the same one of `expected`, which may hold more.
    pub fn compare(&self, expected: &Array) -> Result<Option<Mismatch>, Error> {
        if self.dims.get(1..) != expected.dims.get(1..) || self.len() > expected.len() {
            let [actual, expected] = [self, expected].map(|array| shape_text(&array.dims));
            return Err(Error::Arrays(format!(
                "the outputs have the shape {actual} and the expected values {expected}; \
                 give an expected value for every sample, or run fewer with --samples"
            )));
        }
        let tolerance = if self.approximate { TOLERANCE } else { 0.0 };
        let agree = |actual: f64, expected: f64| {
            actual == expected
                || expected.is_finite() && (actual - expected).abs() <= tolerance * (1.0 + expected.abs())
        };
        let mut differing = (0..self.len()).filter(|&index| !agree(self.get(index), expected.get(index)));
        Ok(differing.next().map(|index| {
            let mut position = position(&self.dims, index);
            let sample = if position.is_empty() { 0 } else { position.remove(0) };
            let (actual, expected) = (self.get(index) as f32, expected.get(index) as f32);
            Mismatch {
                sample,
                position,
                actual,
                expected,
                differing: 1 + differing.count(),
                compared: self.len(),
            }
        }))
    }
}
