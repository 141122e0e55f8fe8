//! `--expect`: a run's outputs against the user's own, and what could explain a difference.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pecring_model::{Array, ImportOptions, Mismatch, Model, Sample};

use super::inputs::check_count;
use super::inputs::map_traces;
use super::output::plain;

/// The most float layers that a verdict names one by one.
const MOST_NAMES: usize = 4;

#[derive(clap::Args)]
pub struct Expectation {
    /// What an output must equal; repeat in the model's order
    #[arg(long = "expect", value_name = "E.npy")]
    pub files: Vec<PathBuf>,
    /// The largest difference from --expect, in the output's own units [default: 0]
    #[arg(long, value_name = "T", requires = "files", value_parser = super::number::not_negative)]
    tolerance: Option<f64>,
}

impl Expectation {
    /// The expected values of so many `samples`. A file may hold more only if the user `asked` for that number.
    pub fn read(&self, model: &Model, samples: usize, asked: Option<NonZeroUsize>) -> Result<Vec<Array>> {
        let expected = model.read_expected(&self.files)?;
        for (array, path) in expected.iter().zip(&self.files) {
            check_count(path, array.dims[0], samples, asked)?;
        }
        Ok(expected)
    }

    /// Each output that differs, by its index.
    fn mismatches(&self, outputs: &[Array], expected: &[Array]) -> Result<Vec<(usize, Mismatch)>> {
        let compare =
            |(actual, expected): (&Array, _)| actual.compare(expected, self.tolerance.unwrap_or(0.0));
        let results = outputs.iter().zip(expected).map(compare).collect::<Result<Vec<_>, _>>()?;
        Ok(results.into_iter().enumerate().filter_map(|(index, found)| Some((index, found?))).collect())
    }

    /// Why the outputs fail, if they do. The model came from `path`, with these `options`.
    pub fn failure(
        &self,
        model: &Model,
        (path, options): (&Path, ImportOptions),
        samples: &[Sample],
        outputs: &[Array],
        expected: &[Array],
    ) -> Result<Option<String>> {
        let describe = |(index, mismatch): (usize, Mismatch)| {
            format!("output {index} differs from {}: {mismatch}", self.files[index].display())
        };
        let mut lines: Vec<_> = self.mismatches(outputs, expected)?.into_iter().map(describe).collect();
        if lines.is_empty() {
            return Ok(None);
        }
        if let Some((other, value)) = model.reference.other() {
            lines.push(match Model::load(path, &ImportOptions { reference: Some(other), ..options }) {
                Ok(twin) if self.mismatches(&golden_outputs(&twin, samples), expected)?.is_empty() => {
                    format!(
                        "This run follows {}. {other}'s arithmetic would match: add --reference {value}.",
                        model.reference
                    )
                }
                Ok(_) => format!(
                    "This run follows {}, and {other}'s arithmetic would not match either. \
                     LiteRT's default kernels match neither; ask it for OpResolverType.BUILTIN_REF.",
                    model.reference
                ),
                Err(_) => format!("This run follows {}, and {other} cannot run the model.", model.reference),
            });
        }
        if let Some(layers) = float_layers(model) {
            lines.push(format!("{layers} Beside a tie each may be a step from the runtime's; allow for that with --tolerance."));
        }
        Ok(Some(lines.join("\n")))
    }

    /// What the outputs were found equal to, if there is anything.
    pub fn met(&self) -> Option<String> {
        let names: Vec<_> = self.files.iter().map(|path| plain(&path.display().to_string())).collect();
        let within = self
            .tolerance
            .filter(|&tolerance| tolerance > 0.0)
            .map(|tolerance| format!(" within {tolerance}"))
            .unwrap_or_default();
        (!names.is_empty()).then(|| names.join(" and to ") + &within)
    }
}

pub fn golden_outputs(model: &Model, samples: &[Sample]) -> Vec<Array> {
    let graph = &model.graph;
    model.outputs_to_arrays(&map_traces(graph, samples, |trace| trace.outputs(graph)))
}

/// A sentence that names the layers that the format defines in float, if there are any.
pub fn float_layers(model: &Model) -> Option<String> {
    let layers = &model.float_layers;
    let mut names: Vec<_> = layers.iter().take(MOST_NAMES).map(|name| format!("{name:?}")).collect();
    names.extend(
        (layers.len() > MOST_NAMES)
            .then(|| format!("and {} more that --report lists", layers.len() - MOST_NAMES)),
    );
    (!layers.is_empty()).then(|| format!("ONNX defines these layers in float: {}.", names.join(", ")))
}
