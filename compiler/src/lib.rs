//! Turns a graph into a program for one hardware build.

mod error;
mod options;
mod program;
pub mod rescale;

use pecring_model::Graph;
use pecring_spec::Config;

pub use error::CompileError;
pub use options::*;
pub use program::*;

pub fn compile(_graph: &Graph, _config: &Config, _options: &PlanOptions) -> Result<Program, CompileError> {
    Err(CompileError::Limit("the back end is not written yet".to_owned()))
}
