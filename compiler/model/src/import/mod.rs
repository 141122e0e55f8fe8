//! From a file to a [`Model`].
//!
//! Each format has a table of operators, whose handlers turn values into values. What they have in
//! common is here: [`lowering`] adds nodes and keeps reshapes and transposes as views, [`layers`] and
//! [`movement`] are the operators, and [`signal`] follows what a tensor means and what the host can do with it.

mod constant;
mod layers;
mod lowering;
mod movement;
mod onnx;
mod signal;
mod tflite;

use crate::array::shape_text;
use crate::error::read_file;
use crate::{Error, Fault, Model, Op, Tail, limits};
use constant::Constant;
use lowering::{Lowering, View};
use signal::Signal;
use std::path::Path;

/// Why one operator cannot be lowered.
enum Refusal {
    Because(String),
    /// An operator before it was refused, so nothing is known of its input.
    Upstream,
}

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
    Unsupported(Vec<Fault>),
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
            Value::Constant(constant) => &constant.array.dims,
            Value::Signal(signal) => &signal.view.dims,
        }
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
    pub fn load(path: &Path, tail: Tail) -> Result<Self, Error> {
        let bytes = read_file(path, limits::MODEL_BYTES)?;
        let named =
            |extension: &str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension));
        let imported = if bytes.get(4..8) == Some(b"TFL3") {
            tflite::File::parse(&bytes).and_then(|file| best_layout(false, |first| file.import(first, tail)))
        } else if bytes.first() == Some(&onnx::FIRST_BYTE) || named("onnx") {
            onnx::File::parse(bytes, path)
                .and_then(|file| best_layout(true, |first| file.import(first, tail)))
        } else if named("tflite") {
            Err(Failure::Corrupt("it does not begin as a TFLite file does".into()))
        } else {
            return Err(Error::UnknownFormat { path: path.into() });
        };
        let path = path.into();
        imported.map_err(|failure| match failure {
            Failure::Corrupt(reason) => Error::Corrupt { path, reason },
            Failure::TooLarge(reason) => Error::TooLarge { path, reason },
            Failure::NotQuantized(tool) => Error::NotQuantized { path, tool },
            Failure::Unsupported(faults) => Error::Unsupported { path, faults },
        })
    }
}

/// A file does not say which axis of an input holds the channels. If the format's habit leaves the NPU
/// with transposes, the other reading is tried, and the one that moves less is kept.
fn best_layout(habit: bool, import: impl Fn(bool) -> Result<Model, Failure>) -> Result<Model, Failure> {
    let moved = |model: &Model| -> usize {
        let transposes = model.graph.nodes.iter().filter(|node| matches!(node.op, Op::Transpose(_)));
        transposes.map(|node| model.graph[node.output].shape.elements()).sum()
    };
    let usual = import(habit)?;
    if moved(&usual) == 0 {
        return Ok(usual);
    }
    Ok(import(!habit).ok().filter(|other| moved(other) < moved(&usual)).unwrap_or(usual))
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
