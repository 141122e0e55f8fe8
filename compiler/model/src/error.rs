//! Why a model or an array was refused.

use crate::limits::Limit;
use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Input that is refused. Each message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {path:?}: {cause}")]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("cannot write {path:?}: {cause}")]
    Write { path: PathBuf, cause: std::io::Error },
    #[error("{path:?} is a Git LFS pointer and not the file itself; fetch it with `git lfs pull`")]
    LfsPointer { path: PathBuf },
    #[error("{path:?} is neither a TFLite nor an ONNX model; export the network as .tflite or .onnx")]
    UnknownFormat { path: PathBuf },
    #[error("{path:?} is truncated or corrupt: {reason}; fetch or export it again")]
    Corrupt { path: PathBuf, reason: String },
    #[error("{path:?} is too large: {reason} (docs/operators.md lists the limits)")]
    TooLarge { path: PathBuf, reason: String },
    #[error(
        "{path:?} has no 8-bit activations, and the NPU runs only those; quantise weights and activations \
         to int8 with {tool}, as \"Quantising a float model\" in docs/models.md shows"
    )]
    NotQuantized { path: PathBuf, tool: &'static str },
    #[error(
        "{path:?} cannot run on the NPU:{}\nreplace or remove these; docs/operators.md lists what is supported{}",
        grouped(faults),
        way_round(until)
    )]
    Unsupported {
        path: PathBuf,
        faults: Vec<Fault>,
        /// The tensors that end the largest part that does run, if there is one.
        until: Vec<String>,
    },
    /// An option that does not suit the model.
    #[error("{path:?}: {reason}")]
    Option { path: PathBuf, reason: String },
    /// An array that does not suit the model.
    #[error("{path:?}: {reason}")]
    Array { path: PathBuf, reason: String },
    /// Arrays that do not suit one another.
    #[error("{0}")]
    Arrays(String),
}

/// An operator, input or output of a model that cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub name: String,
    /// The operator's name in the source format, or `input` or `output`.
    pub op: String,
    pub reason: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}: {}", self.op.escape_debug(), self.name, self.reason)
    }
}

/// A line for each operator and reason, in the order that they first occur.
fn grouped<'a>(faults: &'a [Fault]) -> String {
    let mut counts = HashMap::new();
    faults.iter().for_each(|fault| *counts.entry((&fault.op, &fault.reason)).or_insert(0) += 1);
    let line = |fault: &'a Fault| match counts.remove(&(&fault.op, &fault.reason))? {
        1 => Some(format!("\n  {fault}")),
        count => Some(format!(
            "\n  {count} × {}, first {:?}: {}",
            fault.op.escape_debug(),
            fault.name,
            fault.reason
        )),
    };
    faults.iter().filter_map(line).collect()
}

fn way_round(until: &[String]) -> String {
    let words = until.iter().flat_map(|tensor| ["--until", tensor]);
    match shlex::try_join(words) {
        Ok(flags) if !until.is_empty() && !flags.contains(char::is_control) => {
            format!("\nthe part before them runs with: {flags}")
        }
        _ => String::new(),
    }
}

/// Reads a file, having refused it by its size if it is past `limit`.
pub(crate) fn read_file(path: &Path, limit: Limit) -> Result<Vec<u8>, Error> {
    let unreadable = |cause| Error::Read { path: path.into(), cause };
    let metadata = path.metadata().map_err(unreadable)?;
    // A pipe or a device has no size, and might never end.
    if !metadata.is_file() {
        return Err(unreadable(std::io::Error::other("it is not a regular file")));
    }
    limit.check(metadata.len()).map_err(|reason| Error::TooLarge { path: path.into(), reason })?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    std::fs::File::open(path)
        .and_then(|file| file.take(limit.most).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.starts_with(b"version https://git-lfs") {
        return Err(Error::LfsPointer { path: path.into() });
    }
    Ok(bytes)
}
