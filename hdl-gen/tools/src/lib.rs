//! Finds and runs outside tools, in parallel and through a cache, and leaves nothing behind when interrupted.
//! It also fills the templates of the files that those tools read.

mod cache;
mod cleanup;
mod parallel;
mod progress;
mod template;
mod tool;

use std::path::{Path, PathBuf};

pub use cache::{cache_entry, cache_folder};
pub use cleanup::{AtExit, Scratch};
pub use minijinja::{Value, context};
pub use parallel::{jobs, limit_jobs, map_in_parallel, map_showing};
pub use progress::Progress;
pub use template::fill;
pub use tool::{Tool, is_header};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{program}` was not found. {remedy}")]
    MissingTool { program: String, remedy: &'static str },
    #[error("`{program}` failed:\n{output}")]
    ToolFailed { program: String, output: String },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
}

/// Names the file that an operation failed on.
pub fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::File { path: path.into(), cause }
}
