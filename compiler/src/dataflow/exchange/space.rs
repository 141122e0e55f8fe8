//! The tilings of a division that fit the local memories, and what each asks of the units.

use std::fmt;

use pecring_model::Axis::{self, Channels, Height, Width};
use pecring_spec::isa::{BLOCK_BITS, SUM_BYTES};

use super::division::{Division, Travels, mailbox_bytes};
use crate::cost::engine::typical_pace;
use crate::estimate::{BARRIER, Load, channel_cycles, move_cycles, weight_row_cycles};
use crate::fields::field_max;
use crate::kernel::{Kernel, Pass};
use crate::options::{Transport, WeightLoading};
use crate::target::Target;
use crate::tiling::{Extent, Found, TileSpace, fastest, fits_fields, holds, passes, search};
use crate::view::{Dims, Size, Span, Tile, tile_counts, tiles, volume, whole, with};

/// What it is worth not to fetch the input, or have it handed over, once more for further output channels.
const REFETCH: f32 = 0.05;

/// Bytes of one buffer of each kind, in every core of the group.
#[derive(Clone, Copy, Debug, Default)]
pub struct LocalBuffers {
    pub input: usize,
    pub weights: usize,
    /// For a first slice that stays while others arrive.
    pub own: usize,
    pub sums: usize,
    pub band: usize,
    pub results: usize,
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
    /// Whether results pass through the local memory on their way off chip.
    pub stages_results: bool,
}

/// What one rotation applies of the filter: some taps, and the same share of every slice's depth.
#[derive(Clone, Copy, Debug)]
pub struct FilterPart {
    /// Its channel is the number of the share.
    pass: Pass,
    shares: usize,
}

impl FilterPart {
    /// What it covers of the input channels in `slice`.
    pub fn pass(&self, slice: Span) -> Pass {
        let channels = slice.share(self.pass.taps[Channels].start, self.shares, 1);
        Pass { taps: with(self.pass.taps, Channels, channels), ..self.pass }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    tile: Dims,
    pass: Dims,
    pub buffers: LocalBuffers,
    pub holding: Holding,
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tiles of {}, passes of {}", Size(self.tile), Size(self.pass))
    }
}

impl Tiling {
    pub fn exists(division: &Division, limits: Limits, target: &Target) -> bool {
        Divided { division, limits, target }.fits([1; 3], [1; 3])
    }

    /// The fastest, if any fits.
    pub fn choose(division: &Division, limits: Limits, target: &Target) -> Option<Found<Self>> {
        fastest(search(&Divided { division, limits, target }, target))
    }

    /// Rows go first where the weights allow, so that the next group can start on them.
    pub fn tiles(&self, division: &Division) -> Vec<Tile> {
        let mut tiles: Vec<_> = tiles(whole(division.outputs()), self.tile).collect();
        if self.holding == Holding::Channels {
            tiles.sort_by_key(|tile| tile[Channels].start);
        }
        tiles
    }

    pub fn filter_parts(&self, division: &Division) -> Vec<FilterPart> {
        let shares = division.step_filter()[Channels].div_ceil(self.pass[Channels]);
        let filter = with(division.step_filter(), Channels, shares);
        let passes = passes(&division.kernel, filter, with(self.pass, Channels, 1));
        passes.into_iter().map(|pass| FilterPart { pass, shares }).collect()
    }
}

/// The sizes that are searched are those of one core's part of a tile.
#[derive(Clone, Copy)]
struct Divided<'a> {
    division: &'a Division,
    limits: Limits,
    target: &'a Target<'a>,
}

impl TileSpace for Divided<'_> {
    type Tiling = Tiling;

    fn kernel(&self) -> &Kernel {
        &self.division.kernel
    }

    fn extent(&self) -> Extent {
        Extent {
            most: tile_counts(self.division.outputs(), self.division.parts()),
            least: [1; 3],
            filter: self.division.step_filter(),
            weight_rows: self.row_budget(),
            tile_sizes: [3, 4, 4],
            pass_sizes: 5,
        }
    }

    fn fits(&self, part: Dims, pass: Dims) -> bool {
        let (Self { division, limits, .. }, config) = (*self, self.target.config);
        let LocalBuffers { input, weights, own, sums, band, results } = self.buffers(part, pass);
        let sums = if band > 0 { 2 * sums + division.members * band } else { sums };
        2 * (input + weights + results) + sums + own <= limits.local_bytes
            && (division.transport == Transport::Ring
                || input.max(weights).max(band) <= mailbox_bytes(division.transport, config))
            && self.weight_rows(part, pass) <= self.row_budget()
            && self.blocks(self.task(part)) <= field_max(BLOCK_BITS)
            && holds(0, self.blocks(part), config.lanes as usize, config)
            && fits_fields(&division.kernel, self.task(part), pass, self.input(part, pass)[Channels], config)
    }

    fn tilings(&self, part: Dims, pass: Dims) -> Vec<(Tiling, Load)> {
        let tile = self.division.tile_size(part);
        let [rows, columns, groups] = tile_counts(self.division.outputs(), tile);
        let holding = self.holding(part, pass, rows * columns, groups);
        let tiling = Tiling { tile, pass, buffers: self.buffers(part, pass), holding };
        vec![(tiling, self.load(&tiling, part, rows * columns, groups))]
    }
}

impl Divided<'_> {
    fn travels(&self) -> Travels {
        self.division.travels
    }

    /// The outputs of the instruction that convolves.
    fn task(&self, part: Dims) -> Dims {
        if self.travels() == Travels::Sums { self.division.tile_size(part) } else { part }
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

    /// The input that a core holds.
    fn input(&self, part: Dims, pass: Dims) -> Dims {
        let mut reach = self.kernel().reach(self.task(part), pass);
        if self.travels() == Travels::Weights {
            reach[Channels] *= self.division.members;
        }
        Axis::ALL.map(|axis| reach[axis].min(self.kernel().source.dims[axis]))
    }

    fn buffers(&self, part: Dims, pass: Dims) -> LocalBuffers {
        let (config, kernel) = (self.target.config, self.kernel());
        let words = |bytes: usize| bytes.next_multiple_of(config.word_bytes() as usize);
        let only = |travels, bytes: usize| if self.travels() == travels { words(bytes) } else { 0 };
        let sums = match self.travels() {
            Travels::Nothing | Travels::InputRows if self.rotations(pass) == 1 => 0,
            Travels::Weights => volume(part),
            _ => volume(self.division.tile_size(part)),
        };
        let input = words(volume(self.input(part, pass)) * kernel.source.data_type.bytes());
        let weights =
            only(Travels::Weights, self.weight_rows(part, pass) * config.weight_row_bytes() as usize);
        LocalBuffers {
            input,
            weights,
            own: usize::from(self.division.sends_own)
                * if self.division.relays_input() { input } else { weights },
            sums: words(sums * SUM_BYTES as usize),
            band: only(Travels::Sums, volume(part) * SUM_BYTES as usize),
            results: if self.limits.stages_results { words(kernel.dest.packed_bytes(part)) } else { 0 },
        }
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
            (Travels::InputRows, _) | (_, WeightLoading::UpFront) => Holding::Rotation,
            _ => Holding::Round,
        }
    }

    /// Cycles that a mover takes to fetch a core's input.
    fn fetching(&self, tiling: &Tiling, part: Dims) -> usize {
        let ([rows, columns, depth], word) =
            (self.input(part, tiling.pass), self.target.config.word_bytes() as usize);
        let is_sliced = depth < self.kernel().source.strides[Width];
        if is_sliced { rows * columns * depth.div_ceil(word) } else { tiling.buffers.input / word + rows }
    }

    /// What one tile asks of the engines and the movers.
    fn tile_load(&self, tiling: &Tiling, part: Dims) -> Load {
        let (Self { division, target, .. }, Tiling { pass, buffers, .. }) = (*self, *tiling);
        let (members, steps, rotations) = (division.members, division.steps(), self.rotations(pass));
        let (task, fetching) = (self.task(part), self.fetching(tiling, part));
        // Through the shared memory a message is copied in and out.
        let copies = if division.transport == Transport::Shared { 2 } else { 1 };
        let (transfers, bytes) = match self.travels() {
            Travels::Nothing if copies == 1 => (members, fetching * target.config.word_bytes() as usize / 2),
            Travels::Nothing | Travels::Sums => (0, 0),
            Travels::Weights => (copies + 1, buffers.weights),
            Travels::InputChannels | Travels::InputRows => (copies, buffers.input),
        };
        let pace =
            typical_pace(self.kernel(), pass, task[Channels], buffers.sums > 0, target.config).position;
        let step = (self.blocks(task) * task[Height] * task[Width]) as f32 * pace + BARRIER;
        let sending = transfers as f32 * move_cycles(bytes, target);
        let mut load = Load {
            computing: (rotations * steps) as f32 * step,
            moving: rotations as f32 * ((steps - 1) as f32 * sending + sending.max(fetching as f32)),
            instructions: (rotations * steps * members * (2 + transfers.max(1))) as f32,
            ..Load::default()
        };
        if self.travels() == Travels::Sums {
            let adding = self.blocks(part)
                * part[Height]
                * part[Width]
                * target.config.block_steps() as usize
                * members;
            load.exposed = adding as f32 + BARRIER;
            load.moving += (copies * members) as f32 * move_cycles(buffers.band * members / 2, target);
            load.instructions += (members * (2 + copies * members)) as f32;
        }
        load
    }

    fn load(&self, tiling: &Tiling, part: Dims, places: usize, groups: usize) -> Load {
        let (Self { division, target, .. }, Tiling { pass, holding, .. }) = (*self, *tiling);
        let (tile, tiles, rotations) =
            (self.tile_load(tiling, part), (places * groups) as f32, self.rotations(pass));
        let loads = match (self.travels(), holding) {
            (Travels::InputChannels, Holding::Kernel | Holding::Channels) => division.steps(),
            (_, Holding::Kernel | Holding::Channels) => 1,
            (Travels::Weights, _) | (Travels::InputRows, Holding::Rotation) => places,
            _ => places * division.steps(),
        };
        let row_cycles = weight_row_cycles(self.kernel(), self.task(part)[Channels], target);
        let rows = loads * rotations * self.weight_rows(part, pass);
        let constants = rows as f32 * row_cycles + self.blocks(part) as f32 * channel_cycles(target);
        let input_stays = rotations == 1
            && holding != Holding::Channels
            && matches!(self.travels(), Travels::Nothing | Travels::Weights);
        let refetches = if input_stays { 0.0 } else { (groups - 1).min(4) as f32 };
        let (computing, constants) = (tiles * tile.computing, (groups * division.members) as f32 * constants);
        Load {
            computing,
            moving: tiles * tile.moving,
            constants,
            early_constants: constants
                .min(division.members as f32 * target.config.weight_rows as f32 / 2.0 * row_cycles),
            instructions: tiles * tile.instructions,
            exposed: tiles * tile.exposed
                + self.fetching(tiling, part) as f32
                + REFETCH * refetches * computing.max(constants),
            ..Load::default()
        }
    }
}
