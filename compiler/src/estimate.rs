//! The quick estimate: cycles in closed form, good enough to rank tilings and proposals.
//!
//! A dataflow only counts what it asks of each unit, as a [`Load`]. How the units overlap is decided here.
//! The event model in [`crate::cost`] then confirms the best.

use pecring_model::Axis::{Height, Width};
use pecring_spec::isa::{Carrier, Coding, RowFormat, UNIT_BYTES};
use pecring_spec::{Config, ExternalMemory};

use crate::code::Work;
use crate::cost::{BARRIER_CYCLES, engine};
use crate::kernel::Kernel;
use crate::target::Target;
use crate::view::{Dims, View};

/// What an engine loses when it waits for the instruction before.
pub const BARRIER: f32 = BARRIER_CYCLES as f32;
/// What a loader adds to the latency of external memory.
const LOADER_LATENCY: u32 = 4;
/// Traffic that hides behind computing still gets in the way a little.
const HIDDEN_TRAFFIC: f32 = 0.03;
/// Cycles that a mover takes over a transfer, beyond a cycle a word.
const TRANSFER_CYCLES: f32 = 14.0;

/// What a tiling asks of the machine. All but the counts are cycles.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    /// Of the busiest engine, with its waits between rounds.
    pub computing: f32,
    /// Of the busiest mover.
    pub moving: f32,
    /// Of the bus, for weights and channel constants.
    pub constants: f32,
    /// Those of them that can arrive during the layer before.
    pub early_constants: f32,
    /// Of the bus, for activations.
    pub reading: f32,
    pub writing: f32,
    /// The count of instructions.
    pub instructions: f32,
    /// The count of boxes that pass between external memory and a pair of buffers.
    pub boxes: f32,
    /// What overlaps with nothing, such as the first fetch and the last store.
    pub exposed: f32,
}

impl Load {
    /// Cycles of the bus's read side.
    pub fn bus(&self, target: &Target) -> f32 {
        let instruction = (2 * UNIT_BYTES).div_ceil(target.config.bus_bytes.min(UNIT_BYTES));
        self.instructions * instruction as f32 * program_beat(target) + self.constants + self.reading
    }

    pub fn cycles(&self, target: &Target) -> f32 {
        let reading = self.bus(target) - self.early_constants;
        let latency = (target.memory.data.latency + LOADER_LATENCY) as f32;
        // With two buffers, a box cannot be sent for before the one two ahead of it is done with.
        let waiting = self.boxes * (2.0 * latency + BARRIER) + reading + self.writing;
        let units = [self.computing, self.moving, reading, self.writing, (self.computing + waiting) / 2.0];
        let hidden = reading + self.constants + self.writing + self.moving;
        units.into_iter().fold(0.0, f32::max) + self.exposed + HIDDEN_TRAFFIC * hidden
    }
}

/// Cycles of some layers, and those of them for which they need the bus.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cycles {
    pub total: f32,
    pub bus: f32,
}

impl Cycles {
    pub fn of(load: &Load, target: &Target) -> Self {
        Self { total: load.cycles(target), bus: load.bus(target) }
    }

    /// Of code that runs again and again, so that nothing arrives early.
    pub fn repeated(self, times: usize) -> Self {
        Self { total: self.total.max(self.bus) * times as f32, bus: self.bus * times as f32 }
    }

    /// When `bytes` of activations pass through external memory as well.
    pub fn with_traffic(self, bytes: usize, target: &Target) -> f32 {
        let traffic = bytes as f32 / copy_width(target) as f32;
        if bytes == 0 { self.total } else { self.total.max(self.bus + traffic) + traffic / 4.0 }
    }
}

impl std::ops::Add for Cycles {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { total: self.total + other.total, bus: self.bus + other.bus }
    }
}

/// Cycles that a beat of code or constants takes.
fn program_beat(target: &Target) -> f32 {
    target.memory.program.beat_cycles(target.config)
}

/// Bus cycles to load one row of a kernel's weights, on average over the blocks of `channels` outputs.
pub fn weight_row_cycles(kernel: &Kernel, channels: usize, target: &Target) -> f32 {
    let (config, lanes) = (target.config, target.config.lanes as usize);
    let blocks = channels.div_ceil(lanes).max(1);
    let cycles = |unused: usize| {
        let format = RowFormat {
            unused_lanes: unused.min(lanes - 1) as u32,
            repeated: !kernel.convolves(),
            coding: Coding::Plain,
        };
        (format.bytes(config) as f32 / target.memory.program.bytes_per_cycle as f32)
            .max(1.0 / config.fill_rows() as f32)
    };
    ((blocks - 1) as f32 * cycles(0) + cycles(blocks * lanes - channels)) / blocks as f32
}

/// Bus cycles to load the biases and scales of one block.
pub fn channel_cycles(target: &Target) -> f32 {
    let config = target.config;
    let row_bytes = config.channel_row_bytes() >> u32::from(config.packs_channels());
    (config.block_steps() * row_bytes.div_ceil(config.bus_bytes)) as f32 * program_beat(target)
}

/// Bytes of activations that move a cycle between external memory and the chip.
fn copy_width(target: &Target) -> usize {
    target.memory.data.bytes_per_cycle.min(target.config.word_bytes()) as usize
}

/// Bus cycles to copy a box of a view.
pub fn copy_cycles(view: &View, [rows, columns, channels]: Dims, target: &Target) -> f32 {
    let run = if channels != view.strides[Width] {
        [1, 1, channels]
    } else if columns * channels != view.strides[Height] {
        [1, columns, channels]
    } else {
        [rows, columns, channels]
    };
    let bytes = view.packed_bytes(run);
    (view.packed_bytes([rows, columns, channels]) / bytes.max(1)) as f32
        * (target.memory.data.beat_cycles(target.config) + bytes.div_ceil(copy_width(target)) as f32)
}

/// Transfers that copy a box of a view: one, unless both its pixels and its rows are apart.
pub fn copy_transfers(view: &View, [rows, columns, channels]: Dims) -> f32 {
    let [pitch, pixel] = view.strides;
    if columns > 1 && channels != pixel && columns * pixel != pitch { rows.min(columns) as f32 } else { 1.0 }
}

/// Cycles that a mover takes over one transfer.
pub fn move_cycles(bytes: usize, target: &Target) -> f32 {
    (bytes / target.config.word_bytes() as usize) as f32 + TRANSFER_CYCLES
}

/// The cycles for which a step holds its unit, and those from then until it retires.
pub fn step_cycles(work: &Work, config: &Config, memory: &ExternalMemory) -> (u64, u64) {
    match work {
        Work::Compute(work) => {
            (engine::cycles(work, work.compute.rows, None, config)[0] as u64, BARRIER_CYCLES)
        }
        Work::Transfer(transfer) => {
            let width = config.granule(transfer.from).min(transfer.dest_granule(config));
            let cycles = u64::from(transfer.rows * transfer.row_bytes.div_ceil(width));
            match transfer.carrier {
                Carrier::WeightLoader | Carrier::DataLoader => {
                    let speed = memory.of(transfer.from);
                    let reading = transfer.rows * transfer.row_bytes.div_ceil(speed.bytes_per_cycle);
                    (cycles.max(reading.into()), (speed.latency + LOADER_LATENCY).into())
                }
                Carrier::Controller | Carrier::Core => (cycles + TRANSFER_CYCLES as u64, 1),
            }
        }
    }
}
