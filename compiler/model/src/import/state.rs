//! Tensors that keep their values from one inference to the next.

use super::signal::Encoding;
use super::{Lowered, Lowering, View};
use crate::layout::in_order;
use crate::{Op, State};

impl Lowering {
    /// A tensor that holds `initial` at the first inference, and then what [`Self::keep`] was last given.
    pub fn state(&mut self, dims: &[usize], to: Encoding, initial: Option<Vec<i16>>) -> Lowered<View> {
        let view = self.source(dims, in_order(dims.len()), to)?;
        let count = self.graph[view.tensor].shape.elements();
        self.charge(count)?;
        let initial = initial.unwrap_or_else(|| vec![to.quantization.zero_point; count]);
        ensure!(initial.len() == count, "its variable starts with a value of another size or type");
        let initial = to.element.data_type().store(initial);
        self.graph.states.push(State { past: view.tensor, frame: view.tensor, initial });
        self.keep(&view, &view)?;
        Ok(view)
    }

    /// Makes the stored values of `next` those that `state` has at the next inference.
    pub fn keep(&mut self, state: &View, next: &View) -> Lowered<()> {
        let (past, given) = (&self.graph[state.tensor], &self.graph[next.tensor]);
        let (shape, quantization) = (past.shape, past.quantization);
        let fits = (past.data_type, past.bytes()) == (given.data_type, given.bytes());
        ensure!(fits, "it changes the size or the type of its variable");
        ensure!(given.constant.is_none(), "it sets a variable to a constant in every inference");
        let next = self.read_as(next, quantization)?;
        let stored = self.stored(&next, &in_order(next.dims.len()), shape)?;
        // A node must make the frame.
        let frame = self.copy(Op::Reshape, &[stored], shape)?;
        self.graph.states.iter_mut().filter(|own| own.past == state.tensor).for_each(|own| own.frame = frame);
        Ok(())
    }
}
