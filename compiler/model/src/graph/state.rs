//! What a graph remembers from one inference to the next.

use super::{Graph, TensorId};

/// The values that a tensor had in the latest inferences.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// No node writes it. It holds one frame in any shape, or a frame in each row, oldest first.
    pub past: TensorId,
    /// A node's output. After each inference it joins the end of `past`, and the oldest frame leaves.
    pub frame: TensorId,
    /// What `past` holds at the first inference.
    pub initial: Vec<i8>,
}

impl Graph {
    /// How many frames a state's past holds.
    pub fn frames(&self, state: &State) -> usize {
        self[state.past].shape.elements() / self[state.frame].shape.elements()
    }

    /// The tensors that an inference is given: the inputs and the states' pasts.
    pub fn given(&self) -> impl Iterator<Item = TensorId> + '_ {
        self.inputs.iter().copied().chain(self.states.iter().map(|state| state.past))
    }

    /// The tensors that outlive an inference: the outputs and the states' frames.
    pub fn kept(&self) -> impl Iterator<Item = TensorId> + '_ {
        self.outputs.iter().copied().chain(self.states.iter().map(|state| state.frame))
    }

    pub(super) fn check_state(&self, state: &State) -> Result<(), String> {
        let (past, frame, frames) = (&self[state.past], &self[state.frame], self.frames(state));
        let fits = frames * frame.shape.elements() == past.shape.elements()
            && [1, past.shape.height].contains(&frames)
            && (past.data_type, past.quantization) == (frame.data_type, frame.quantization)
            && state.initial.len() == past.bytes();
        ensure!(fits, "the state {:?} cannot hold {:?}", past.name, frame.name);
        ensure!(self.producer(state.frame).is_some(), "no operator computes the state {:?}", past.name);
        Ok(())
    }
}
