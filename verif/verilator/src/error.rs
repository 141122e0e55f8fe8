//! What can go wrong in building and simulating.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tool(#[from] pecring_tools::Error),
    #[error("cannot load {}: {cause}. Delete its folder to have it rebuilt", path.display())]
    Load { path: PathBuf, cause: libloading::Error },
    #[error("the RTL failed in cycle {cycle}: {message}")]
    Assertion { cycle: u64, message: String },
}
