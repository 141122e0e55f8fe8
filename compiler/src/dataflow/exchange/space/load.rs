//! Counts what an exchange's tiling asks of each unit.

use pecring_model::Axis::{Channels, Height, Width};
use pecring_spec::isa::Carrier;

use super::{Divided, Holding, Tiling};
use crate::cost::engine::pace_from;
use crate::dataflow::exchange::division::Travels;
use crate::estimate::{
    BARRIER, Load, channel_cycles, copy_cycles, copy_transfers, move_cycles, weight_row_cycles,
};
use crate::options::Transport;
use crate::tiling::TileSpace;
use crate::view::Dims;

/// What it is worth not to fetch the input, or have it handed over, once more for further output channels.
const REFETCH: f32 = 0.05;
/// The share of a step's other use of the read port that delays the multipliers though the port has time.
const INTERFERENCE: f32 = 0.15;
/// What a word of sums costs the read port if it is read from the shared memory and written back, where the cores meet.
const SHARED_SUMS: f32 = 1.5;
/// A layer's real density lies far either side of the compiler's guess. Where it is low, the read port sets the pace.
const DENSITIES: [f32; 2] = [0.6, 1.4];

impl Divided<'_> {
    fn words(&self, bytes: usize) -> f32 {
        bytes.div_ceil(self.target.config.word_bytes() as usize) as f32
    }

    /// Cycles that it takes to bring a core its input for a rotation.
    fn fetching(&self, part: Dims, pass: Dims) -> f32 {
        let (input @ [rows, columns, depth], source) = (self.input(part, pass), &self.kernel().source);
        let one = match (self.limits.stages_input, depth < source.strides[Width]) {
            (true, _) => copy_cycles(source, input, self.target),
            (_, true) => (rows * columns) as f32 * self.words(depth),
            (_, false) => self.words(rows * columns * depth) + rows as f32,
        };
        self.division.input_boxes() as f32 * one
    }

    /// Cycles of the multipliers or of the read port for a step, in which the mover reads `moved` words and
    /// `arriving` words are written to the local memory.
    fn step(&self, tiling: &Tiling, part: Dims, [moved, arriving]: [f32; 2]) -> f32 {
        let (Self { division, target, .. }, task) = (*self, self.task(part));
        let (config, pass, partial) = (target.config, tiling.pass, tiling.buffers.sums > 0);
        let blocks = (self.blocks(task) * task[Height] * task[Width]) as f32;
        let pace = pace_from(division.reads_shared(), self.kernel(), pass, task[Channels], partial, config);
        let walk = self.kernel().walk(pass, config);
        let scan = config.scan_bytes() as usize;
        let beats = (walk.tap_rows * walk.tap_columns * walk.run_bytes.div_ceil(scan)) as f32;
        let is_aligned =
            if division.reads_shared() { self.kernel().source.strides[Width] } else { pass[Channels] }
                .is_multiple_of(scan);
        let reads =
            if is_aligned { beats } else { beats * (1.0 + walk.run_bytes.min(scan) as f32 / scan as f32) };
        let sums = if partial {
            task[Channels].min(config.lanes as usize).div_ceil(config.step_lanes() as usize)
        } else {
            0
        } as f32;
        let (sums, written) = if division.uses_shared {
            (SHARED_SUMS * sums, arriving)
        } else {
            (sums, arriving + blocks * sums)
        };
        let others = moved + written / config.local_banks as f32;
        // The multipliers wait while weights are written.
        let writing = match (self.travels(), tiling.holding) {
            (Travels::Weights, _) => self.words(tiling.buffers.weights),
            (_, Holding::Round) => self.weight_rows(part, pass) as f32,
            _ => 0.0,
        };
        let multiplying = blocks * pace.position;
        let with_density = |factor: &f32| {
            (factor * multiplying + writing + INTERFERENCE * others).max(blocks * (reads + sums) + others)
        };
        let factors = if self.kernel().density < 1.0 { &DENSITIES[..] } else { &[1.0] };
        factors.iter().map(with_density).sum::<f32>() / factors.len() as f32 + BARRIER
    }

    /// What one tile asks of the engines and the movers.
    fn tile_load(&self, tiling: &Tiling, part: Dims) -> Load {
        let (Self { division, target, .. }, Tiling { pass, buffers, .. }) = (*self, *tiling);
        let (members, steps, rotations) = (division.members, division.steps(), self.rotations(pass));
        let tasks = part[Channels].div_ceil(tiling.task_channels);
        let (fetching, word) = (self.fetching(part, pass), target.config.word_bytes() as usize);
        // Through the shared memory a message is copied in and out.
        let copies = if division.transport == Transport::Shared { 2 } else { 1 };
        let (transfers, bytes) = match self.travels() {
            Travels::Nothing if copies == 1 => (members, fetching as usize * word / 2),
            Travels::Nothing | Travels::Sums => (0, 0),
            Travels::Weights => (copies + 1, buffers.weights),
            Travels::InputChannels | Travels::InputRows => (copies, buffers.input),
        };
        let sending = transfers as f32 * move_cycles(bytes, target);
        let own_fetching = if self.limits.stages_input { 0.0 } else { fetching };
        let moving = (steps - 1) as f32 * sending + sending.max(own_fetching);
        let arriving = self.words(buffers.weights)
            + self.words(buffers.input) / if division.input_stays() { steps as f32 } else { 1.0 };
        let mut load = Load {
            computing: (rotations * steps) as f32
                * self.step(tiling, part, [moving / steps as f32, arriving]),
            moving: rotations as f32 * moving,
            reading: (rotations * division.cores()) as f32 * (fetching - own_fetching),
            instructions: (rotations * steps * division.cores() * (2 * tasks - 1 + transfers.max(1))) as f32
                + (rotations * division.cores() * division.input_boxes()) as f32
                    * copy_transfers(&self.kernel().source, self.input(part, pass)),
            ..Load::default()
        };
        // A mover's next store waits for memory's response to the last.
        let store = target.memory.data.latency as f32 + move_cycles(0, target);
        if self.limits.stages_results {
            let (dest, parts) =
                (&self.kernel().dest, if self.travels() == Travels::InputRows { steps } else { 1 });
            let stores = parts as f32 * copy_transfers(dest, part);
            load.writing = (parts * division.cores()) as f32 * copy_cycles(dest, part, target);
            load.instructions += division.cores() as f32 * stores;
            load.moving += stores * store;
            // What a mover's queue cannot hold keeps the next round from being dispatched.
            let queued = target.config.transfer_queue_depth(Carrier::Core) as f32;
            load.exposed += division.cores() as f32 * (copy_transfers(dest, part) - queued).max(0.0) * store;
        }
        if self.travels() == Travels::Sums {
            let adding = self.blocks(part)
                * part[Height]
                * part[Width]
                * target.config.block_steps() as usize
                * members;
            let sending = (copies * members) as f32 * move_cycles(buffers.band, target);
            let farthest = target.config.ring_path(members as u32 - 1, 0).len().max(members / 2);
            load.exposed += adding as f32 + BARRIER + INTERFERENCE * sending;
            load.moving += sending + (farthest - 1) as f32 * self.words(buffers.band);
            load.instructions += (division.cores() * (2 + copies * members)) as f32;
        }
        load
    }

    /// Bus cycles for the constants of a group of channels whose tiles lie at `places` places.
    fn constants(&self, tiling: &Tiling, part: Dims, places: usize) -> f32 {
        let Self { division, target, .. } = *self;
        let loads = match (self.travels(), tiling.holding) {
            (Travels::InputChannels, Holding::Kernel | Holding::Channels) => division.steps(),
            (_, Holding::Kernel | Holding::Channels) => 1,
            _ if division.caches_weights => 1,
            (Travels::Weights, _) | (Travels::InputRows, Holding::Rotation) => places,
            _ => places * division.steps(),
        };
        let rows = loads * self.rotations(tiling.pass) * self.weight_rows(part, tiling.pass);
        let row_cycles = weight_row_cycles(self.kernel(), self.task(part)[Channels], target);
        // Relayed rows enter the local memory a word a cycle.
        let row_cycles =
            row_cycles.max(self.words(tiling.buffers.weights) / self.weight_rows(part, tiling.pass) as f32);
        let channel_loads =
            if matches!(tiling.holding, Holding::Kernel | Holding::Channels) { 1 } else { places };
        // Relays that have other rows are sent the same weights at once.
        let receivers = if division.owns_channels() { division.members } else { division.cores() };
        receivers as f32
            * (rows as f32 * row_cycles + (channel_loads * self.blocks(part)) as f32 * channel_cycles(target))
    }

    /// The tiles lie at `places` places, and have `groups` groups of channels at each.
    pub(super) fn load(&self, tiling: &Tiling, part: Dims, places: usize, groups: usize) -> Load {
        let (Self { division, target, .. }, Tiling { pass, holding, buffers, .. }) = (*self, *tiling);
        let (tile, tiles) = (self.tile_load(tiling, part), (places * groups) as f32);
        let by_channels = holding == Holding::Channels || division.caches_weights;
        let input_stays = self.rotations(pass) == 1
            && !by_channels
            && matches!(self.travels(), Travels::Nothing | Travels::Weights);
        let refetches = if input_stays || division.reads_shared() { 0.0 } else { (groups - 1).min(4) as f32 };
        let boxes = if buffers.staged.count == 0 {
            0.0
        } else if by_channels {
            tiles
        } else {
            places as f32
        };
        let staging = boxes * copy_cycles(&self.kernel().source, self.tile_input(part), target);
        let (computing, constants) =
            (tiles * tile.computing, groups as f32 * self.constants(tiling, part, places));
        let row_cycles = weight_row_cycles(self.kernel(), self.task(part)[Channels], target);
        let is_handed_over = !target.options.groups.0.is_empty();
        Load {
            computing,
            moving: tiles * tile.moving,
            constants,
            early_constants: constants
                .min(division.members as f32 * target.config.weight_rows as f32 / 2.0 * row_cycles),
            reading: staging + tile.reading * if input_stays { places as f32 } else { tiles },
            writing: tiles * tile.writing,
            instructions: tiles * tile.instructions,
            exposed: tiles * tile.exposed
                + self.fetching(part, pass)
                + staging / buffers.staged.count.max(1) as f32
                + if is_handed_over { REFETCH * refetches * computing.max(constants) } else { 0.0 },
            ..Load::default()
        }
    }
}
