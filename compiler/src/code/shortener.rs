//! Finds the `Compute` instructions that can leave out their last words.

use pecring_spec::Config;
use pecring_spec::isa::{Compute, Opcode};

/// Follows a stretch of code that the controller collects in order.
#[derive(Clone, Copy)]
pub struct Shortener {
    /// Whether it saves anything, and whether a `Layer` overwrites the words that it leaves out.
    saves: bool,
    layer_overwrites: bool,
    /// The instruction whose last words the controller holds.
    held: Option<Compute>,
}

impl Shortener {
    pub fn new(config: &Config) -> Self {
        let [short, whole, layer] =
            [Opcode::ShortCompute, Opcode::Compute, Opcode::Layer].map(|opcode| opcode.bytes(config));
        let saves = short < whole && Opcode::Transfer.bytes(config) <= short;
        Self { saves, layer_overwrites: layer > short, held: None }
    }

    /// Whether the next `Compute` can be short. A `Layer` stands before it if it has a `new_layer`.
    pub fn shortens(&mut self, compute: &Compute, new_layer: bool) -> bool {
        let earlier = self.held.replace(*compute).filter(|_| !(new_layer && self.layer_overwrites));
        self.saves && earlier.is_some_and(|earlier| compute.can_follow(&earlier))
    }
}
