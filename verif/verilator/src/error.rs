//! What can go wrong in building and simulating.

use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{program}` was not found. {remedy}")]
    MissingTool { program: String, remedy: &'static str },
    #[error("`{program}` failed:\n{output}")]
    ToolFailed { program: String, output: String },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("cannot load {}: {cause}. Delete its folder to have it rebuilt", path.display())]
    Load { path: PathBuf, cause: libloading::Error },
    #[error("the RTL failed in cycle {cycle}: {message}")]
    Assertion { cycle: u64, message: String },
}

/// Names the file that an operation failed on.
pub fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::File { path: path.into(), cause }
}
