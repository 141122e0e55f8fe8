//! The forms that quantisers and pruning tools give to weights.

use rand::prelude::*;

/// What is done to a convolution's random weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pruning {
    None,
    /// They run from -8 to 7.
    Int4,
    /// Each filter has a width of its own, from one bit up.
    MixedWidths,
    /// At most two of every four adjacent ones stay.
    TwoOfFour,
    /// Blocks of `filters` by `depth` weights are zero, each with the chance `share`.
    Blocks {
        filters: usize,
        depth: usize,
        share: f64,
    },
    /// As blocks of 16 filters by one weight, but the filters of a block are scattered.
    Scattered {
        share: f64,
    },
}

impl Pruning {
    /// `weights` are filters of `length` each.
    pub(crate) fn apply(self, weights: &mut [i16], length: usize, rng: &mut StdRng) {
        let count = weights.len() / length;
        let (order, filters, depth, share) = match self {
            Self::None => return,
            Self::Int4 => return weights.iter_mut().for_each(|weight| *weight = (*weight >> 4).clamp(-8, 7)),
            Self::MixedWidths => {
                for filter in weights.chunks_mut(length) {
                    let shift = rng.random_range(0..8);
                    filter.iter_mut().for_each(|weight| *weight >>= shift);
                }
                return;
            }
            Self::TwoOfFour => {
                for group in weights.chunks_mut(4).filter(|group| group.len() > 2) {
                    rand::seq::index::sample(rng, group.len(), group.len() - 2)
                        .iter()
                        .for_each(|at| group[at] = 0);
                }
                return;
            }
            Self::Blocks { filters, depth, share } => ((0..count).collect(), filters, depth, share),
            Self::Scattered { share } => {
                (rand::seq::index::sample(rng, count, count).into_vec(), 16, 1, share)
            }
        };
        for block in order.chunks(filters) {
            for start in (0..length).step_by(depth).filter(|_| rng.random_bool(share)) {
                let end = length.min(start + depth);
                block.iter().for_each(|filter| weights[filter * length..][start..end].fill(0));
            }
        }
    }
}
