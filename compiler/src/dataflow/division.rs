//! How a group divides a convolution, whatever the size of its tiles.

use std::sync::Arc;

use super::{Flow, Scheme};
use crate::kernel::Kernel;
use crate::view::{Bounds, Span, Tile};
use crate::{Bands, Handover, PlanOptions, WeightLoading};

#[derive(Clone, Debug)]
pub struct Division {
    pub kernel: Arc<Kernel>,
    pub scheme: Scheme,
    /// Cores of the group.
    pub members: usize,
    /// The axis on which a tile is cut into row slices, the parts of a weight relay, or bands.
    pub axis: Option<usize>,
    /// The input channels that each core starts with, where they are sliced.
    pub depths: Vec<Span>,
    pub loading: WeightLoading,
}

/// `count` channels as evenly as they divide. The last shares are empty if there are too few.
pub fn even_shares(count: usize, members: usize) -> Vec<Span> {
    (0..members).map(|member| Span::new(0, count).share(member, members, 1)).collect()
}

/// The results of one group as the first slices of another, whole where the sizes allow: the smallest
/// neighbours are merged, or the largest halved.
fn merged_shares(mut shares: Vec<Span>, members: usize) -> Vec<Span> {
    while shares.len() > members {
        let pairs = (1..shares.len()).map(|second| (shares[second - 1].count + shares[second].count, second));
        let (count, second) = pairs.min().expect("there are two shares");
        shares[second - 1].count = count;
        shares.remove(second);
    }
    while shares.len() < members {
        let largest = (0..shares.len()).max_by_key(|&index| shares[index].count).expect("there is a share");
        let halves = [0, 1].map(|half| shares[largest].share(half, 2, 1));
        shares.splice(largest..=largest, halves);
    }
    shares
}

impl Division {
    /// `makers` is the size of the group that made the input, if each of its cores made some channels.
    pub fn new(
        kernel: &Kernel,
        scheme: Scheme,
        members: usize,
        makers: Option<usize>,
        options: &PlanOptions,
    ) -> Self {
        let ([rows, columns, _], depth) = (kernel.dest.dims, kernel.source.dims[2]);
        let axis = match (scheme.flow, options.bands) {
            (Flow::Broadcast | Flow::DepthRelay, _) => None,
            (Flow::RowRelay, _) => Some(0),
            (Flow::SumExchange, _) if rows * columns == 1 => Some(2),
            (Flow::SumExchange, Bands::Rows) if rows > 1 => Some(0),
            (Flow::SumExchange, Bands::Columns) if columns > 1 => Some(1),
            _ => Some(usize::from(rows < members.min(columns))),
        };
        let depths = match makers.filter(|_| options.handover == Handover::Merged) {
            Some(makers) => merged_shares(even_shares(depth, makers), members),
            None => even_shares(depth, members),
        };
        // Only a weight relay keeps more channels of a pixel than one step reads.
        let kernel = Arc::new(Kernel { packed_passes: scheme.flow != Flow::WeightRelay, ..kernel.clone() });
        let relays_data = matches!(scheme.flow, Flow::DepthRelay | Flow::RowRelay);
        let loading = if relays_data { options.weight_loading } else { WeightLoading::Auto };
        Self { kernel, scheme, members, axis, depths, loading }
    }

    /// Steps of a lap, after which every core has seen every slice.
    pub fn steps(&self) -> usize {
        if matches!(self.scheme.flow, Flow::Broadcast | Flow::SumExchange) { 1 } else { self.members }
    }

    /// The most input channels that a core convolves in a step.
    pub fn step_depth(&self) -> usize {
        match self.scheme.flow {
            Flow::Broadcast | Flow::RowRelay => self.kernel.source.dims[2],
            Flow::WeightRelay => self.kernel.source.dims[2].div_ceil(self.members),
            Flow::DepthRelay | Flow::SumExchange => {
                self.depths.iter().map(|depth| depth.count).fold(0, usize::max)
            }
        }
    }

    /// The outputs that tiles are cut from: all, or the largest share of the channels.
    pub fn outputs(&self) -> [usize; 3] {
        let [rows, columns, channels] = self.kernel.dest.dims;
        [rows, columns, channels.div_ceil(if self.scheme.flow.owns_channels() { self.members } else { 1 })]
    }

    /// The size of the tile whose parts have the size `part`.
    pub fn tile_size(&self, part: [usize; 3]) -> [usize; 3] {
        let parts = |axis| if self.axis == Some(axis) { self.members } else { 1 };
        std::array::from_fn(|axis| (part[axis] * parts(axis)).min(self.outputs()[axis]))
    }

    /// Part `index` of a tile, which may be empty.
    pub fn part(&self, mut tile: Tile, index: usize) -> Tile {
        if let Some(axis) = self.axis {
            tile[axis] = tile[axis].share(index, self.members, 1);
        }
        tile
    }

    /// A tile of [`Self::outputs`] in the channels that `member` owns, which may be empty.
    pub fn owned(&self, [rows, columns, channels]: Tile, member: usize) -> Tile {
        let share = Span::new(0, self.kernel.dest.dims[2]).share(member, self.members, 1);
        let count = channels.count.min(share.count.saturating_sub(channels.start));
        [rows, columns, Span::new(share.start + channels.start, count)]
    }

    /// What `taps` of the outputs in `tile` read, halo included and padding left out.
    pub fn input(&self, tile: &Tile, taps: &Tile) -> Bounds {
        if is_empty(tile) || is_empty(taps) {
            return Bounds::image([0; 3]);
        }
        self.kernel.source_bounds(tile, taps).intersection(&Bounds::image(self.kernel.source.dims))
    }
}

pub fn is_empty(tile: &Tile) -> bool {
    tile.iter().any(|span| span.count == 0)
}

#[test]
fn results_are_merged_halved_or_recut() {
    let counts = |shares: Vec<Span>| shares.iter().map(|share| share.count).collect::<Vec<_>>();
    assert_eq!(counts(even_shares(400, 3)), [134, 133, 133]);
    assert_eq!(counts(merged_shares(even_shares(400, 4), 3)), [200, 100, 100]);
    assert_eq!(counts(merged_shares(even_shares(10, 4), 3)), [3, 3, 4]);
    assert_eq!(counts(merged_shares(even_shares(10, 3), 4)), [2, 2, 3, 3]);
}
