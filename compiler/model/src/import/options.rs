//! What a user may say about how a model is read.

use super::{Lowered, checked_dims};
use crate::Array;
use crate::array::shape_text;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

/// The runtime whose results a model gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reference {
    /// TFLite Micro's reference kernels
    Micro,
    /// LiteRT's reference kernels
    Litert,
    /// ONNX has no other, so it is never asked for.
    #[value(skip)]
    OnnxRuntime,
}

impl Reference {
    /// The other runtime of the same format, with its value of `--reference`.
    pub fn other(self) -> Option<(Self, &'static str)> {
        match self {
            Self::Micro => Some((Self::Litert, "litert")),
            Self::Litert => Some((Self::Micro, "micro")),
            Self::OnnxRuntime => None,
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Micro => "TFLite Micro",
            Self::Litert => "LiteRT",
            Self::OnnxRuntime => "ONNX Runtime",
        })
    }
}

/// Sizes with commas between them.
#[derive(Clone, Debug)]
pub struct Sizes(Vec<usize>);

impl FromStr for Sizes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sizes = text.trim_matches(['(', ')', '[', ']']).split([',', 'x']);
        let sizes = sizes.map(|size| size.trim().parse().ok().filter(|&size| size > 0));
        sizes
            .collect::<Option<_>>()
            .map(Self)
            .ok_or("give sizes above zero with commas between them, such as 1,48,48,3")
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ImportOptions {
    /// Leave out a final softmax or logistic
    #[arg(long)]
    pub logits: bool,
    /// Whose TFLite arithmetic to follow [default: micro, if it has all of the model's operators and types]
    #[arg(long, value_enum)]
    pub reference: Option<Reference>,
    /// Make this tensor an output and drop what follows it; repeat for more
    #[arg(long, value_name = "TENSOR", allow_hyphen_values = true)]
    pub until: Vec<String>,
    /// Fix an input's open axes; repeat for each input, in the model's order
    #[arg(long, value_name = "1,48,48,3")]
    pub input_shape: Vec<Sizes>,
    /// The arrays that will be fed to the inputs, whose shapes fix what `input_shape` leaves open.
    #[arg(skip)]
    pub input_files: Vec<PathBuf>,
}

impl ImportOptions {
    /// The shape of input `index`, given the sizes that the file declares. An open one is not above zero.
    pub(super) fn input_dims(&self, index: usize, declared: &[i64]) -> Lowered<Vec<usize>> {
        let open = |&size: &i64| if size > 0 { size.to_string() } else { "any".into() };
        let pattern = shape_text(&declared.iter().map(open).collect::<Vec<_>>());
        // The batch axis may be left out.
        let filled = |given: &[usize]| {
            let missing = declared.len().checked_sub(given.len()).filter(|&missing| missing <= 1)?;
            let sizes = std::iter::repeat_n(&1, missing).chain(given).map(|&size| size.try_into().ok());
            let sizes: Vec<i64> = sizes.collect::<Option<_>>()?;
            sizes
                .iter()
                .zip(declared)
                .all(|(&size, &own)| size > 0 && (own <= 0 || own == size))
                .then_some(sizes)
        };
        let dims = if let Some(Sizes(given)) = self.input_shape.get(index) {
            filled(given)
                .ok_or(format!("its shape is {pattern}, and --input-shape gives {}", shape_text(given)))?
        } else if declared.iter().skip(1).all(|&size| size > 0) {
            declared.iter().map(|&size| size.max(1)).collect()
        } else {
            let array = self.input_files.get(index).and_then(|path| Array::read(path).ok());
            let sample = |dims: &[usize]| filled(dims.get(1..)?).or_else(|| filled(dims));
            array.and_then(|array| sample(&array.dims)).ok_or(format!(
                "its shape is {pattern}; fix the open axes with --input-shape, or with an --input of that shape"
            ))?
        };
        Ok(checked_dims(&dims)?)
    }
}
