//! The tilings of a division that fit the memories.

mod load;

use std::fmt;
use std::iter::successors;

use pecring_model::Axis::{self, Channels, Width};
use pecring_spec::isa::{BLOCK_BITS, SUM_BYTES};

use super::division::{Division, Travels};
use crate::dataflow::direct::StagingBuffers;
use crate::estimate::Load;
use crate::fields::field_max;
use crate::kernel::{Kernel, Pass};
use crate::options::{Transport, WeightLoading};
use crate::target::Target;
use crate::tiling::{Extent, Found, TileSpace, fastest, fits_fields, holds, passes, search};
use crate::view::{Dims, Size, Span, Tile, evened, tile_counts, tiles, volume, whole, with};

/// Bytes of one buffer of each kind, in every core of the group.
#[derive(Clone, Copy, Debug, Default)]
pub struct Buffers {
    pub input: usize,
    pub weights: usize,
    /// For first slices that stay while others arrive.
    pub own: usize,
    pub sums: usize,
    pub band: usize,
    pub results: usize,
    /// In the shared memory, for all cores: a tile's input that comes from external memory.
    pub staged: StagingBuffers,
}

impl Buffers {
    /// What each core needs for its sums and results. An exchange of sums makes a tile's while the last one's travel.
    fn private(&self) -> usize {
        2 * self.results + self.sums * if self.band > 0 { 2 } else { 1 }
    }
}

/// For how long a core holds its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    Kernel,
    /// While the output channels stay the same.
    Channels,
    /// While the slices go once round the group.
    Rotation,
    Round,
}

/// The space that a kernel has.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub local_bytes: usize,
    pub shared_bytes: usize,
    /// Whether the input is off chip, and whether the results go there.
    pub stages_input: bool,
    pub stages_results: bool,
}

/// What one rotation applies of the filter: some taps, and the same share of every slice's depth.
#[derive(Clone, Copy, Debug)]
pub struct FilterPart {
    /// Its place on `axis` is the number of the share.
    pass: Pass,
    axis: Axis,
    shares: usize,
}

impl FilterPart {
    /// What it covers of a slice of the depth.
    pub fn pass(&self, slice: Span) -> Pass {
        let depth = slice.share(self.pass.taps[self.axis].start, self.shares, 1);
        Pass { taps: with(self.pass.taps, self.axis, depth), ..self.pass }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    tile: Dims,
    pass: Dims,
    /// The channels of a task. Where a tile has more, each slice serves several tasks in turn.
    task_channels: usize,
    pub buffers: Buffers,
    pub holding: Holding,
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tiles of {}, passes of {}", Size(self.tile), Size(self.pass))
    }
}

impl Tiling {
    pub fn exists(division: &Division, limits: Limits, target: &Target) -> bool {
        Divided { division, limits, target, depth: None }.fits([1; 3], [1; 3])
    }

    /// The fastest, if any fits.
    pub fn choose(division: &Division, limits: Limits, target: &Target) -> Option<Found<Self>> {
        let whole = Divided { division, limits, target, depth: None };
        let spaces = [None]
            .into_iter()
            .chain(whole.shallow_depths().map(Some))
            .map(|depth| Divided { depth, ..whole });
        fastest(spaces.flat_map(|space| search(&space, target)))
    }

    /// Rows go first where the weights allow, so that the next group can start on them.
    pub fn tiles(&self, division: &Division) -> Vec<Tile> {
        let mut tiles: Vec<_> = tiles(whole(division.outputs()), self.tile).collect();
        if self.holding == Holding::Channels || division.caches_weights {
            tiles.sort_by_key(|tile| tile[Channels].start);
        }
        tiles
    }

    /// The channels of each task of a step, counted from a core's first.
    pub fn tasks(&self) -> impl Iterator<Item = Span> + use<> {
        let count = self.task_channels;
        (0..self.tile[Channels]).step_by(count).map(move |first| Span::new(first, count))
    }

    pub fn filter_parts(&self, division: &Division) -> Vec<FilterPart> {
        let axis = division.depth_axis;
        let shares = division.step_filter()[axis].div_ceil(self.pass[axis]);
        let passes =
            passes(&division.kernel, with(division.step_filter(), axis, shares), with(self.pass, axis, 1));
        passes.into_iter().map(|pass| FilterPart { pass, axis, shares }).collect()
    }
}

/// The sizes that are searched are those of one core's part of a tile.
#[derive(Clone, Copy)]
struct Divided<'a> {
    division: &'a Division,
    limits: Limits,
    target: &'a Target<'a>,
    /// The channels of a pass, if it is to have every tap.
    depth: Option<usize>,
}

impl TileSpace for Divided<'_> {
    type Tiling = Tiling;

    fn kernel(&self) -> &Kernel {
        &self.division.kernel
    }

    fn extent(&self) -> Extent {
        let filter = self.division.step_filter();
        Extent {
            most: tile_counts(self.division.outputs(), self.division.parts()),
            least: [1; 3],
            filter: with(filter, Channels, self.depth.unwrap_or(filter[Channels])),
            weight_rows: self.row_budget(),
            tile_sizes: [3, 4, 4],
            pass_sizes: if self.depth.is_some() { 1 } else { 5 },
        }
    }

    fn fits(&self, part: Dims, pass: Dims) -> bool {
        let (Self { division, limits, .. }, config) = (*self, self.target.config);
        let buffers @ Buffers { input, weights, own, band, staged, .. } = self.buffers(part, pass);
        let (local, shared) =
            if division.uses_shared { (0, buffers.private()) } else { (buffers.private(), 0) };
        let source = &division.kernel.source;
        let pixel = match division.reads_shared() {
            true => source.strides[Width].max(source.dims[Channels]),
            false => self.input(part, pass)[Channels],
        };
        2 * (input + weights) + own + division.members * band + local <= limits.local_bytes
            && division.cores() * shared + staged.count * staged.bytes <= limits.shared_bytes
            && (division.transport == Transport::Ring
                || input.max(weights).max(band) <= division.mailbox_share(config))
            && self.weight_rows(with(part, Channels, self.task_channels(part, pass)), pass)
                <= self.row_budget()
            && self.blocks(self.task(part)) <= field_max(BLOCK_BITS)
            && holds(0, self.blocks(part), config.lanes as usize, config)
            && fits_fields(&division.kernel, self.task(part), pass, pixel, config)
    }

    fn tilings(&self, part: Dims, pass: Dims) -> Vec<(Tiling, Load)> {
        let tile = self.division.tile_size(part);
        let [rows, columns, groups] = tile_counts(self.division.outputs(), tile);
        let holding = self.holding(part, pass, rows * columns, groups);
        let tiling = Tiling {
            tile,
            pass,
            task_channels: self.task_channels(part, pass),
            buffers: self.buffers(part, pass),
            holding,
        };
        vec![(tiling, self.load(&tiling, part, rows * columns, groups))]
    }
}

impl Divided<'_> {
    fn travels(&self) -> Travels {
        self.division.travels
    }

    /// The search cuts a filter's window before its channels. But a pass with every tap and fewer channels uses each
    /// byte of a slice many times, and these are the largest such depths, in whole beats.
    fn shallow_depths(self) -> impl Iterator<Item = usize> {
        let (filter, config) = (self.division.step_filter(), self.target.config);
        let depths = successors(Some(config.scan_bytes() as usize), |depth| Some(2 * depth));
        let fits = |&depth: &usize| {
            let rows = self.kernel().walk(with(filter, Channels, depth), config).weight_rows;
            depth < filter[Channels] && volume(filter) > filter[Channels] && rows <= self.row_budget()
        };
        depths.take_while(fits).collect::<Vec<_>>().into_iter().rev().take(2)
    }

    /// The outputs of the instruction that convolves.
    fn task(&self, part: Dims) -> Dims {
        if self.travels() == Travels::Sums { self.division.tile_size(part) } else { part }
    }

    /// A relayed input costs the same however many channels use it, so those are not limited to one task's weights.
    fn task_channels(&self, part: Dims, pass: Dims) -> usize {
        if !self.division.relays_input() || self.division.loading == WeightLoading::UpFront {
            return part[Channels];
        }
        let config = self.target.config;
        let most = self.row_budget() / self.kernel().walk(pass, config).weight_rows;
        part[Channels].min(evened(self.blocks(part), most.max(1)) * config.lanes as usize)
    }

    fn blocks(&self, outputs: Dims) -> usize {
        outputs[Channels].div_ceil(self.target.config.lanes as usize)
    }

    fn weight_rows(&self, part: Dims, pass: Dims) -> usize {
        self.blocks(self.task(part)) * self.kernel().walk(pass, self.target.config).weight_rows
    }

    /// The rotations of each tile.
    fn rotations(&self, pass: Dims) -> usize {
        self.kernel().weights.terms() * volume(tile_counts(self.division.step_filter(), pass))
    }

    /// A box of the input. It serves one step, or a whole rotation if it is not packed.
    fn input(&self, part: Dims, pass: Dims) -> Dims {
        let steps = if self.division.packs_input() { 1 } else { self.division.steps() };
        let (kernel, task) = (self.kernel(), self.task(part));
        let mut reach = kernel.reach(task, with(pass, Channels, steps * pass[Channels]));
        for axis in Axis::PLANE {
            // Either half of an image has some of its halo in the padding.
            if 2 * task[axis] >= kernel.dest.dims[axis] && pass[axis] == kernel.window.kernel[axis] {
                let (before, all) = (kernel.window.padding[axis], kernel.reach(kernel.dest.dims, pass)[axis]);
                let after = all.saturating_sub(before + kernel.source.dims[axis]);
                reach[axis] -= before.min(after).min(kernel.window.stride[axis]).min(reach[axis] - 1);
            }
        }
        self.clipped(reach)
    }

    /// That of all steps and rotations of a tile.
    fn tile_input(&self, part: Dims) -> Dims {
        self.clipped(self.kernel().reach(self.division.tile_size(part), self.kernel().filter_dims()))
    }

    fn clipped(&self, reach: Dims) -> Dims {
        Axis::ALL.map(|axis| reach[axis].min(self.kernel().source.dims[axis]))
    }

    fn buffers(&self, part: Dims, pass: Dims) -> Buffers {
        let (config, kernel) = (self.target.config, self.kernel());
        let words = |bytes: usize| bytes.next_multiple_of(config.word_bytes() as usize);
        let only = |travels, bytes: usize| if self.travels() == travels { words(bytes) } else { 0 };
        let sums = match self.travels() {
            Travels::Nothing | Travels::InputRows if self.rotations(pass) == 1 => 0,
            Travels::Weights => volume(part),
            _ => volume(self.division.tile_size(part)),
        };
        let input = self.division.input_boxes()
            * words(volume(self.input(part, pass)) * kernel.source.data_type.bytes());
        let weights =
            only(Travels::Weights, self.weight_rows(part, pass) * config.weight_row_bytes() as usize);
        let own_slices =
            if self.division.caches_weights { self.rotations(pass) } else { self.division.sends_own.into() };
        let buffers = Buffers {
            input,
            weights,
            own: own_slices * if self.division.relays_input() { input } else { weights },
            sums: words(sums * SUM_BYTES as usize),
            band: only(Travels::Sums, volume(part) * SUM_BYTES as usize),
            results: if self.limits.stages_results { words(kernel.dest.packed_bytes(part)) } else { 0 },
            staged: StagingBuffers::default(),
        };
        if !(self.division.reads_shared() && self.limits.stages_input) {
            return buffers;
        }
        let bytes = words(kernel.source.packed_bytes(self.tile_input(part)));
        let has_two = self.division.cores() * buffers.private() + 2 * bytes <= self.limits.shared_bytes;
        Buffers { staged: StagingBuffers { count: 1 + usize::from(has_two), bytes }, ..buffers }
    }

    /// The most weight rows of a step. Half of the buffer lets the next step's arrive meanwhile.
    fn row_budget(&self) -> usize {
        let together =
            self.division.loading == WeightLoading::UpFront && self.travels() == Travels::InputChannels;
        self.target.config.weight_rows as usize / if together { self.division.members } else { 2 }
    }

    /// The tiles lie at `places` places, and have `groups` groups of channels at each.
    fn holding(&self, part: Dims, pass: Dims, places: usize, groups: usize) -> Holding {
        let slices = if self.travels() == Travels::InputChannels { self.division.members } else { 1 };
        let adding = if self.travels() == Travels::Sums { self.blocks(part) } else { 0 };
        let rows = self.rotations(pass) * slices * self.weight_rows(part, pass) + adding;
        let config = self.target.config;
        let holds =
            |groups: usize| holds(groups * rows, groups * self.blocks(part), config.lanes as usize, config);
        match (self.travels(), self.division.loading) {
            (Travels::Weights, _) | (_, WeightLoading::Stepwise) => Holding::Round,
            _ if places > 1 && holds(groups) => Holding::Kernel,
            _ if places > 1 && holds(1) => Holding::Channels,
            _ if self.task_channels(part, pass) < part[Channels] => Holding::Round,
            (Travels::InputRows, _) | (_, WeightLoading::UpFront) => Holding::Rotation,
            _ => Holding::Round,
        }
    }
}
