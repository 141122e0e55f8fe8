//! How a group divides a convolution, whatever the size of its tiles.

use std::sync::Arc;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::Config;

use crate::kernel::Kernel;
use crate::options::{Handover, Passing, PlanOptions, Transport, WeightLoading};
use crate::view::{Bounds, Dims, Span, Tile, counts, is_empty, whole, with};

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
    /// The axis of the filter on which the sums' depth is sliced: its channels, or its rows if those are too few.
    pub depth_axis: Axis,
    /// The slice of that which each core starts with.
    pub depths: Vec<Span>,
    pub loading: WeightLoading,
    /// Whether each core keeps its first slice and sends that in every step.
    pub sends_own: bool,
    /// The outputs of each of the relays that run side by side, the largest first. Each has `members` cores.
    pub relays: Vec<Tile>,
    /// Whether all that does not travel lies in the shared memory, which leaves the local ones to the slices.
    pub uses_shared: bool,
    /// Whether each core's first slices of the weights stay in its local memory for the later tiles.
    pub caches_weights: bool,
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
        Self {
            kernel: Arc::new(Kernel { packed_passes: true, ..kernel.clone() }),
            travels,
            transport,
            members: count,
            axis,
            depth_axis: Channels,
            depths,
            loading: WeightLoading::Auto,
            sends_own,
            relays: vec![whole(kernel.dest.dims)],
            uses_shared: false,
            caches_weights: false,
        }
    }

    /// With `count` such relays, if each then has outputs. They share the axis that their cores do not.
    pub fn side_by_side(self, count: usize, lanes: usize) -> Option<Self> {
        let (axis, unit) = if self.owns_channels() { (Height, 1) } else { (Channels, lanes) };
        let all = whole(self.kernel.dest.dims);
        let relays: Vec<_> =
            (0..count).map(|relay| with(all, axis, all[axis].share(relay, count, unit))).collect();
        (!relays.iter().any(is_empty)).then_some(Self { relays, ..self })
    }

    /// With slices of the filter's rows, if a slice of its channels would not fill a row of weights.
    pub fn by_filter_rows(&self, config: &Config) -> Option<Self> {
        let [rows, _, channels] = self.kernel.filter_dims();
        let is_thin = channels < self.members * config.pecs_per_chain as usize && rows >= self.members;
        let by_rows = || Self { depth_axis: Height, depths: even_shares(rows, self.members), ..self.clone() };
        (is_thin && self.input_stays()).then(by_rows)
    }

    pub fn in_shared(&self) -> Self {
        let kernel = Arc::new(Kernel { packed_passes: !self.input_stays(), ..Kernel::clone(&self.kernel) });
        Self { kernel, uses_shared: true, ..self.clone() }
    }

    /// With one box of the input for all slices of a weight relay, which takes fewer and longer loads.
    pub fn unpacked(&self) -> Option<Self> {
        let kernel = Arc::new(Kernel { packed_passes: false, ..Kernel::clone(&self.kernel) });
        (self.travels == Travels::Weights && self.depth_axis == Channels)
            .then(|| Self { kernel, ..self.clone() })
    }

    /// Whether each slice's input is packed by itself.
    pub fn packs_input(&self) -> bool {
        self.kernel.packed_passes
    }

    /// The boxes of the input that a core holds at a time.
    pub fn input_boxes(&self) -> usize {
        match self.travels {
            _ if self.reads_shared() => 0,
            Travels::Weights if self.packs_input() => self.members,
            _ => 1,
        }
    }

    /// Whether each core only ever reads its own part of the input.
    pub fn input_stays(&self) -> bool {
        matches!(self.travels, Travels::Weights | Travels::Sums)
    }

    /// Whether the cores read the input in the shared memory.
    pub fn reads_shared(&self) -> bool {
        self.uses_shared && self.input_stays()
    }

    /// The part of [`mailbox_bytes`] that each relay has.
    pub fn mailbox_share(&self, config: &Config) -> usize {
        let word = config.word_bytes() as usize;
        mailbox_bytes(self.transport, config) / self.relays.len() / word * word
    }

    /// The cores of all relays.
    pub fn cores(&self) -> usize {
        self.members * self.relays.len()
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

    /// All of the depth.
    pub fn depth(&self) -> Span {
        Span::new(0, self.kernel.filter_dims()[self.depth_axis])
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
        with(self.kernel.filter_dims(), self.depth_axis, depth)
    }

    /// The outputs that tiles are cut from: a relay's, or the largest share of the channels.
    pub fn outputs(&self) -> Dims {
        let [rows, columns, channels] = counts(&self.relays[0]);
        [rows, columns, channels.div_ceil(if self.owns_channels() { self.members } else { 1 })]
    }

    /// A tile of [`Self::outputs`] among those of a relay, which may be empty.
    pub fn in_relay(&self, tile: Tile, relay: usize) -> Tile {
        Axis::ALL.map(|axis| self.relays[relay][axis].run(tile[axis].start, tile[axis].count))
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
