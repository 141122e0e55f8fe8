//! Which of a source model's tensors depend on which, whatever its format calls them by.

use std::collections::HashSet;
use std::hash::Hash;

/// The tensors that one operator reads and writes.
pub struct Links<T> {
    pub inputs: Vec<T>,
    pub outputs: Vec<T>,
}

/// Every operator, each after those that it reads.
pub struct Wiring<T>(pub Vec<Links<T>>);

impl<T: Copy + Eq + Hash> Wiring<T> {
    /// The tensors that are computed from any of `tensors`.
    pub fn after(&self, tensors: impl IntoIterator<Item = T>) -> HashSet<T> {
        let (starts, mut later): (HashSet<_>, _) = (tensors.into_iter().collect(), HashSet::new());
        for Links { inputs, outputs } in &self.0 {
            if inputs.iter().any(|input| starts.contains(input) || later.contains(input)) {
                later.extend(outputs);
            }
        }
        later
    }

    /// `tensors`, and all that they are computed from.
    pub fn before(&self, tensors: impl IntoIterator<Item = T>) -> HashSet<T> {
        let mut needed: HashSet<_> = tensors.into_iter().collect();
        for Links { inputs, outputs } in self.0.iter().rev() {
            if outputs.iter().any(|output| needed.contains(output)) {
                needed.extend(inputs);
            }
        }
        needed
    }

    /// The tensors that the chosen operators read, at any remove.
    pub fn feeding(&self, chosen: impl Fn(usize) -> bool) -> HashSet<T> {
        self.before(self.pick(chosen).flat_map(|links| links.inputs.iter().copied()))
    }

    /// The tensors that the chosen operators write, and all that is computed from those.
    pub fn fed_by(&self, chosen: impl Fn(usize) -> bool) -> HashSet<T> {
        let written: Vec<_> = self.pick(chosen).flat_map(|links| links.outputs.iter().copied()).collect();
        self.after(written.clone()).into_iter().chain(written).collect()
    }

    fn pick(&self, chosen: impl Fn(usize) -> bool) -> impl Iterator<Item = &Links<T>> {
        self.0.iter().enumerate().filter(move |&(index, _)| chosen(index)).map(|(_, links)| links)
    }

    /// The outputs of a model that is cut at `until`: those tensors, and the outputs that do not follow them.
    /// With them comes whether each operator is still needed.
    pub fn cut(&self, outputs: &[T], until: &[T]) -> (Vec<T>, Vec<bool>) {
        let dropped = self.after(until.iter().copied());
        let others = outputs.iter().filter(|output| !dropped.contains(output) && !until.contains(output));
        let outputs: Vec<_> = until.iter().chain(others).copied().collect();
        let needed = self.before(outputs.iter().copied());
        let stays = |links: &Links<T>| until.is_empty() || links.outputs.iter().any(|id| needed.contains(id));
        (outputs, self.0.iter().map(stays).collect())
    }

    /// The last tensors that can be had without the blocked operators.
    pub fn frontier(&self, blocked: impl Fn(usize) -> bool) -> Vec<T> {
        let lost = self.fed_by(blocked);
        let readers = self.0.iter().filter(|links| links.outputs.iter().any(|output| lost.contains(output)));
        let mut computed: HashSet<_> = self.0.iter().flat_map(|links| &links.outputs).collect();
        let read = readers.flat_map(|links| &links.inputs);
        read.filter(|input| !lost.contains(input) && computed.remove(input)).copied().collect()
    }
}
