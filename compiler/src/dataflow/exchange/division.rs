//! How a group divides a convolution, whatever the size of its tiles.

use std::sync::Arc;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::Config;

use crate::kernel::Kernel;
use crate::options::{Handover, Passing, PlanOptions, Transport, WeightLoading};
use crate::view::{Bounds, Dims, Span, Tile, is_empty, with};

/// What the cores pass to one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Travels {
    /// Each has the whole input.
    Nothing,
    InputChannels,
    InputRows,
    Weights,
    Sums,
}

/// The cores that exchange.
#[derive(Clone, Copy, Debug)]
pub struct Members {
    pub count: usize,
    /// The size of the group that made the input, if that is another.
    pub makers: Option<usize>,
    pub transport: Transport,
}

/// Shared memory for the messages between cores.
pub fn mailbox_bytes(transport: Transport, config: &Config) -> usize {
    let (bytes, word) =
        ((config.shared_bytes() / 8).min(config.cores * config.local_bytes() / 2), config.word_bytes());
    if transport == Transport::Shared { (bytes / word * word) as usize } else { 0 }
}

/// The rows, unless there are too few to go round and more columns.
pub fn longer_axis(kernel: &Kernel, members: Members) -> Axis {
    let [rows, columns, _] = kernel.dest.dims;
    if rows < members.count.min(columns) { Width } else { Height }
}

#[derive(Clone, Debug)]
pub struct Division {
    pub kernel: Arc<Kernel>,
    pub travels: Travels,
    pub transport: Transport,
    /// Cores of the group.
    pub members: usize,
    /// The axis on which a tile is cut into row slices, the parts of a weight relay, or bands.
    pub axis: Option<Axis>,
    /// The input channels that each core starts with, where they are sliced.
    pub depths: Vec<Span>,
    pub loading: WeightLoading,
    /// Whether each core keeps its first slice and sends that in every step.
    pub sends_own: bool,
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
    pub fn new(
        kernel: &Kernel,
        travels: Travels,
        axis: Option<Axis>,
        members: Members,
        options: &PlanOptions,
    ) -> Self {
        let (Members { count, makers, transport }, depth) = (members, kernel.source.dims[Channels]);
        let depths = match makers.filter(|_| options.handover == Handover::Merged) {
            Some(makers) => merged_shares(even_shares(depth, makers), count),
            None => even_shares(depth, count),
        };
        let sends_own =
            options.passing == Passing::Own && !matches!(travels, Travels::Nothing | Travels::Sums);
        // Only a weight relay keeps more channels of a pixel than one step reads.
        let kernel = Arc::new(Kernel { packed_passes: travels != Travels::Weights, ..kernel.clone() });
        Self {
            kernel,
            travels,
            transport,
            members: count,
            axis,
            depths,
            loading: WeightLoading::Auto,
            sends_own,
        }
    }

    pub fn relays_input(&self) -> bool {
        matches!(self.travels, Travels::InputChannels | Travels::InputRows)
    }

    /// Whether each core makes a share of the output channels, at every position.
    pub fn owns_channels(&self) -> bool {
        self.relays_input() || self.travels == Travels::Nothing
    }

    /// Steps of a rotation, after which every core has seen every slice.
    pub fn steps(&self) -> usize {
        if matches!(self.travels, Travels::Nothing | Travels::Sums) { 1 } else { self.members }
    }

    /// All input channels.
    pub fn depth(&self) -> Span {
        Span::new(0, self.kernel.source.dims[Channels])
    }

    /// The most of the filter that a core applies in a step.
    pub fn step_filter(&self) -> Dims {
        let depth = match self.travels {
            Travels::Nothing | Travels::InputRows => self.depth().count,
            Travels::Weights => self.depth().count.div_ceil(self.members),
            Travels::InputChannels | Travels::Sums => {
                self.depths.iter().map(|depth| depth.count).fold(0, usize::max)
            }
        };
        with(self.kernel.filter_dims(), Channels, depth)
    }

    /// The outputs that tiles are cut from: all, or the largest share of the channels.
    pub fn outputs(&self) -> Dims {
        let [rows, columns, channels] = self.kernel.dest.dims;
        [rows, columns, channels.div_ceil(if self.owns_channels() { self.members } else { 1 })]
    }

    /// The parts of a tile on each axis.
    pub fn parts(&self) -> Dims {
        self.axis.map_or([1; 3], |axis| with([1; 3], axis, self.members))
    }

    /// The size of the tile whose parts have the size `part`.
    pub fn tile_size(&self, part: Dims) -> Dims {
        Axis::ALL.map(|axis| (part[axis] * self.parts()[axis]).min(self.outputs()[axis]))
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
        let share = Span::new(0, self.kernel.dest.dims[Channels]).share(member, self.members, 1);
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

#[test]
fn results_are_merged_halved_or_recut() {
    let counts = |shares: Vec<Span>| shares.iter().map(|share| share.count).collect::<Vec<_>>();
    assert_eq!(counts(even_shares(400, 3)), [134, 133, 133]);
    assert_eq!(counts(merged_shares(even_shares(400, 4), 3)), [200, 100, 100]);
    assert_eq!(counts(merged_shares(even_shares(10, 4), 3)), [3, 3, 4]);
    assert_eq!(counts(merged_shares(even_shares(10, 3), 4)), [2, 2, 3, 3]);
}
