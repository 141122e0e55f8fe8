//! Top-1 accuracy against a file of labels.

use pecring_model::{Array, Element, Output};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Accuracy {
    pub correct: usize,
    pub total: usize,
    /// From 0 to 1.
    pub top1: f64,
}

impl std::fmt::Display for Accuracy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Top-1 accuracy: {:.1}% ({} of {}).", 100.0 * self.top1, self.correct, self.total)
    }
}

/// The right class of each sample.
pub struct Labels {
    pub classes: Vec<usize>,
    /// How many scores the output has, or none if it is a class itself.
    scores: Option<usize>,
}

fn rows(array: &Array) -> impl Iterator<Item = Vec<f64>> {
    let length: usize = array.dims.iter().skip(1).product();
    (0..array.dims.first().copied().unwrap_or(1))
        .map(move |row| (0..length).map(|at| array.get(row * length + at)).collect())
}

/// The first of the largest, as NumPy takes it.
fn argmax(row: &[f64]) -> usize {
    (0..row.len()).fold(0, |best, at| if row[at] > row[best] { at } else { best })
}

impl Labels {
    /// Takes a class number or a one-hot row for each sample.
    pub fn new(array: &Array, output: &Output) -> Result<Labels, String> {
        let is_index = matches!(output.element, Element::Int32 | Element::Int64);
        let scores = match output.dims.iter().filter(|&&size| size != 1).collect::<Vec<_>>()[..] {
            [] if is_index => None,
            [&scores] if !is_index => Some(scores),
            _ => {
                return Err(format!(
                    "labels need a first output that is a class or a score for each class, and {:?} has the shape {:?}",
                    output.name, output.dims
                ));
            }
        };
        let class = |(sample, row): (usize, Vec<f64>)| {
            let is_one_hot = row.iter().all(|&x| x == 0.0 || x == 1.0) && row.iter().sum::<f64>() == 1.0;
            match row[..] {
                [label]
                    if label >= 0.0
                        && label.fract() == 0.0
                        && scores.is_none_or(|scores| label < scores as f64) =>
                {
                    Ok(label as usize)
                }
                [_, _, ..] if is_one_hot && scores.is_none_or(|scores| scores == row.len()) => {
                    Ok(argmax(&row))
                }
                _ => {
                    let last = scores.map(|scores| format!(" to {}", scores - 1)).unwrap_or_default();
                    Err(format!(
                        "the label of sample {sample} is no class; give numbers from 0{last}, or one-hot rows"
                    ))
                }
            }
        };
        Ok(Labels { classes: rows(array).enumerate().map(class).collect::<Result<_, _>>()?, scores })
    }

    /// Of the samples in `outputs`, which are the first.
    pub fn accuracy(&self, outputs: &Array) -> Accuracy {
        let found =
            rows(outputs).map(|row| if self.scores.is_some() { argmax(&row) } else { row[0] as usize });
        let (correct, total) =
            (found.zip(&self.classes).filter(|(found, label)| found == *label).count(), outputs.dims[0]);
        Accuracy { correct, total, top1: correct as f64 / total as f64 }
    }
}
