//! Why a network cannot be compiled.

/// Each message names the cause and the remedy.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    /// The plan asks for what the hardware lacks.
    #[error("{0}")]
    Plan(String),
    #[error("layer {name:?} ({op}): {problem}")]
    Layer { name: String, op: String, problem: String },
    /// The network as a whole is past a limit.
    #[error("{0}")]
    Limit(String),
}

impl CompileError {
    pub(crate) fn layer(node: &pecring_model::Node, problem: impl ToString) -> Self {
        Self::Layer { name: node.name.clone(), op: node.source_op.clone(), problem: problem.to_string() }
    }
}
