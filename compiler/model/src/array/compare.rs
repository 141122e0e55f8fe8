//! A run's outputs against the expected ones.

use super::{Array, position, shape_text};
use crate::Error;
use std::fmt;

/// How far an output of a floating-point softmax or logistic may be from the expected value: this much
/// of that value's size, and this much again.
const LIBRARY_ERROR: f64 = 1e-5;

/// The first value that differs, how many do, and by how much.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    pub sample: usize,
    /// Within the sample.
    pub position: Vec<usize>,
    pub actual: f32,
    pub expected: f32,
    pub differing: usize,
    pub compared: usize,
    /// The largest difference.
    pub largest: f64,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mismatch { sample, position, actual, expected, differing, compared, largest } = self;
        write!(
            f,
            "{differing} of {compared} values differ, by up to {}; the first is in sample {sample} at {position:?}: ",
            *largest as f32
        )?;
        write!(f, "got {actual}, expected {expected}")
    }
}

impl Array {
    /// The relative error that [`Array::compare`] allows its values, unless they are exact.
    pub fn library_error(&self) -> Option<f64> {
        self.approximate.then_some(LIBRARY_ERROR)
    }

    /// Compares each of this array's samples with the same one of `expected`, which may hold more. Values
    /// agree if they are at most `tolerance` apart.
    pub fn compare(&self, expected: &Array, tolerance: f64) -> Result<Option<Mismatch>, Error> {
        if self.dims.get(1..) != expected.dims.get(1..) || self.len() > expected.len() {
            let [actual, expected] = [self, expected].map(|array| shape_text(&array.dims));
            return Err(Error::Arrays(format!(
                "the outputs have the shape {actual} and the expected values {expected}; \
                 give an expected value for every sample, or run fewer with --samples"
            )));
        }
        let relative = self.library_error().unwrap_or(0.0);
        let agree = |actual: f64, expected: f64| {
            actual == expected
                || expected.is_finite()
                    && (actual - expected).abs() <= tolerance + relative * (1.0 + expected.abs())
        };
        let differing = (0..self.len()).filter(|&index| !agree(self.get(index), expected.get(index)));
        Ok(differing.clone().next().map(|first| {
            let mut position = position(&self.dims, first);
            let sample = if position.is_empty() { 0 } else { position.remove(0) };
            let gaps = differing.clone().map(|index| (self.get(index) - expected.get(index)).abs());
            let largest = gaps.fold(0.0, f64::max);
            Mismatch {
                sample,
                position,
                actual: self.get(first) as f32,
                expected: expected.get(first) as f32,
                differing: differing.count(),
                compared: self.len(),
                largest,
            }
        }))
    }
}
