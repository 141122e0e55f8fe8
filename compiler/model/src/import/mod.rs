//! From a file to a [`Model`].
//!
//! Each format has a table of operators, whose handlers turn values into values. What they have in
//! common is here: [`lowering`] adds nodes and keeps reshapes and transposes as views, [`layers`] and
//! [`movement`] are the operators, and [`signal`] follows what a tensor means and what the host can do with it.

mod constant;
mod layers;
mod log;
mod lowering;
mod movement;
mod onnx;
mod options;
mod reals;
mod reduction;
mod signal;
mod state;
mod tflite;
mod upsampling;
mod wiring;
mod words;

use crate::array::shape_text;
use crate::error::read_file;
use crate::{Error, Fault, Model, Op, limits};
use constant::Constant;
pub use log::{Inspection, Place, Port, SourceLayer};
use lowering::{Lowering, View};
pub use options::{ImportOptions, Reference};
use signal::Signal;
use std::path::Path;

/// Why one operator cannot be lowered.
enum Refusal {
    Because(String),
    /// It most likely fails only because a neighbour is refused. The reason is given if none is.
    Neighbour(&'static str),
}

impl Refusal {
    /// With no refused operator to blame, it reads a result that is never made, such as a dropout's mask.
    const UPSTREAM: Self = Self::Neighbour("it needs a tensor that the NPU does not have");
}

/// The reason for refusing an operator of the host's that more layers follow.
const INSIDE_NETWORK: &str = "more layers follow it, and it can only end a model, on the host";

const NOT_WIDE: &str = "it is not supported on 16-bit values";

impl<T: Into<String>> From<T> for Refusal {
    fn from(reason: T) -> Self {
        Refusal::Because(reason.into())
    }
}

type Lowered<T> = Result<T, Refusal>;

/// Why a whole file cannot be imported.
enum Failure {
    Corrupt(String),
    TooLarge(String),
    /// It names the tool that quantises the format.
    NotQuantized(&'static str),
    Unsupported(Fault),
    /// An option does not suit it.
    Option(String),
}

/// A file whose operators have all been tried.
struct Imported {
    layers: Vec<SourceLayer>,
    model: Result<Model, Vec<Fault>>,
    /// The last tensors before the refused operators.
    frontier: Vec<String>,
}

/// A parsed file of either format.
trait Format {
    /// Whether the format's habit is to keep channels on axis 1.
    const CHANNELS_FIRST: bool;

    /// Its inputs, then its outputs.
    fn ports(&self) -> [Vec<Port>; 2];

    fn import(&self, channels_first: bool, options: &ImportOptions) -> Result<Imported, Failure>;
}

impl From<String> for Failure {
    fn from(reason: String) -> Self {
        Failure::Corrupt(reason)
    }
}

/// A tensor of the source model.
#[derive(Clone)]
enum Value {
    Constant(Constant),
    Signal(Signal),
}

impl Value {
    fn dims(&self) -> &[usize] {
        match self {
            Value::Constant(constant) => constant.dims(),
            Value::Signal(signal) => &signal.view.dims,
        }
    }

    /// Its shape, unless it is a constant.
    fn signal_dims(&self) -> Option<Vec<usize>> {
        matches!(self, Value::Signal(_)).then(|| self.dims().to_vec())
    }

    fn signal(self) -> Lowered<Signal> {
        match self {
            Value::Signal(signal) => Ok(signal),
            Value::Constant(_) => Err("it works on a constant; fold that into the model".into()),
        }
    }

    fn constant(self, role: &str) -> Lowered<Constant> {
        match self {
            Value::Constant(constant) => Ok(constant),
            Value::Signal(_) => Err(format!("its {role} must be constant").into()),
        }
    }
}

impl From<Signal> for Value {
    fn from(signal: Signal) -> Self {
        Value::Signal(signal)
    }
}

/// A line of the manual: operators of one format, and what they are limited to.
#[derive(Clone, Debug)]
pub struct Support {
    pub operators: Vec<&'static str>,
    pub conditions: &'static str,
}

/// The operators that the importers accept: TFLite's, then ONNX's.
pub fn supported_operators() -> [Vec<Support>; 2] {
    [tflite::support(), onnx::support()]
}

impl Model {
    /// Imports a TFLite or ONNX file, whatever its name ends in.
    pub fn load(path: &Path, options: &ImportOptions) -> Result<Self, Error> {
        Self::inspect(path, options)?.model
    }

    /// Imports a file, and describes it even if some of its operators are refused.
    pub fn inspect(path: &Path, options: &ImportOptions) -> Result<Inspection, Error> {
        let bytes = read_file(path, limits::MODEL_BYTES)?;
        let named =
            |extension: &str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension));
        let inspection = if bytes.get(4..8) == Some(b"TFL3") {
            tflite::File::parse(&bytes).and_then(|file| inspect(&file, path, options))
        } else if bytes.first() == Some(&onnx::FIRST_BYTE) || named("onnx") {
            onnx::File::parse(bytes, path).and_then(|file| inspect(&file, path, options))
        } else if named("tflite") {
            Err(Failure::Corrupt("it does not begin as a TFLite file does".into()))
        } else {
            return Err(Error::UnknownFormat { path: path.into() });
        };
        let path = path.into();
        inspection.map_err(|failure| match failure {
            Failure::Corrupt(reason) => Error::Corrupt { path, reason },
            Failure::TooLarge(reason) => Error::TooLarge { path, reason },
            Failure::NotQuantized(tool) => Error::NotQuantized { path, tool },
            Failure::Unsupported(fault) => {
                Error::Unsupported { path, faults: vec![fault], until: Vec::new() }
            }
            Failure::Option(reason) => Error::Option { path, reason },
        })
    }
}

fn inspect<F: Format>(file: &F, path: &Path, options: &ImportOptions) -> Result<Inspection, Failure> {
    let [inputs, outputs] = file.ports();
    let (given, needed) = (options.input_shape.len(), inputs.len());
    if given > needed {
        let reason =
            format!("--input-shape is given {given} times, and it has {needed} input(s); give one for each");
        return Err(Failure::Option(reason));
    }
    let Imported { layers, model, frontier } = best_layout(file, options)?;
    let model = model.map_err(|faults| {
        let cut = ImportOptions { until: frontier, ..options.clone() };
        let runs = !cut.until.is_empty()
            && file.import(F::CHANNELS_FIRST, &cut).is_ok_and(|part| part.model.is_ok());
        Error::Unsupported { path: path.into(), faults, until: if runs { cut.until } else { Vec::new() } }
    });
    Ok(Inspection { inputs, outputs, layers, model })
}

/// A file does not say which axis of an input holds the channels. If the format's habit leaves the NPU
/// with transposes, the other reading is tried, and the one that moves less is kept.
fn best_layout<F: Format>(file: &F, options: &ImportOptions) -> Result<Imported, Failure> {
    let moved = |imported: &Imported| -> Option<usize> {
        let graph = &imported.model.as_ref().ok()?.graph;
        let transposes = graph.nodes.iter().filter(|node| matches!(node.op, Op::Transpose(_)));
        Some(transposes.map(|node| graph[node.output].shape.elements()).sum())
    };
    let usual = file.import(F::CHANNELS_FIRST, options)?;
    let Some(most @ 1..) = moved(&usual) else { return Ok(usual) };
    let other = file.import(!F::CHANNELS_FIRST, options).ok();
    Ok(other.filter(|other| moved(other).is_some_and(|moved| moved < most)).unwrap_or(usual))
}

/// The tensors that `--until` names, given a way to look one up.
fn find_until<T>(options: &ImportOptions, find: impl Fn(&str) -> Option<T>) -> Result<Vec<T>, Failure> {
    let unknown = |name: &String| {
        Failure::Option(format!(
            "none of its operators gives a tensor {name:?}; `pecring inspect` lists them"
        ))
    };
    options.until.iter().map(|name| find(name).ok_or_else(|| unknown(name))).collect()
}

/// A name from a file, cut to a length that suits a table or a message.
fn short_name(name: &[u8]) -> String {
    String::from_utf8_lossy(&name[..name.len().min(200)]).into_owned()
}

/// An axis counted from either end.
fn resolve_axis(axis: i64, rank: usize) -> Lowered<usize> {
    ensure!(
        (-(rank as i64)..rank as i64).contains(&axis),
        "it names axis {axis} of a tensor with {rank} axes"
    );
    Ok(axis.rem_euclid(rank as i64) as usize)
}

fn sizes(values: &[i64]) -> Result<Vec<usize>, String> {
    values.iter().map(|&value| value.try_into().map_err(|_| format!("{value} is not a valid size"))).collect()
}

/// The shape of a tensor, small enough that no product of its sizes can overflow.
fn checked_dims(dims: &[i64]) -> Result<Vec<usize>, String> {
    limits::RANK.check(dims.len())?;
    let dims = sizes(dims)?;
    let values = limits::product(&dims.iter().map(|&dim| dim.max(1)).collect::<Vec<_>>());
    let (shape, most) = (shape_text(&dims), limits::CONSTANT_VALUES.most);
    ensure!(values as u64 <= most, "the shape {shape} holds too many values; the limit is {most}");
    Ok(dims)
}
