//! Counts the events of an instruction that take energy.

use pecring_spec::isa::{Carrier, Side, Space, Transfer};
use pecring_spec::{Config, RamModel};

use crate::code::Computation;
use crate::energy::{Event, Events};

/// Picojoules of one access to a RAM.
fn access_pj(depth: u32, bytes: u32) -> f64 {
    let model = RamModel::default();
    let ([_, columns], [words, bits]) = model.split(depth.max(1), 8 * bytes);
    f64::from(columns) * model.access_pj(words, bits)
}

/// Of a word of the shared or of a local memory.
fn word_pj(is_shared: bool, config: &Config) -> f64 {
    let (bytes, banks) = if is_shared {
        (config.shared_bytes(), config.shared_banks)
    } else {
        (config.local_bytes(), config.local_banks)
    };
    access_pj(bytes / banks / config.word_bytes(), config.word_bytes())
}

/// Of one weight for each lane, in each of a core's multipliers.
fn weight_row_pj(config: &Config) -> f64 {
    f64::from(config.chain_multipliers()) * access_pj(config.weight_rows, config.lanes)
}

/// What the model of the engine knows of a running instruction.
pub struct Run {
    pub rows: u32,
    pub cycles: f32,
    pub reads: f32,
    /// Cycles of the multipliers for a sum, on average.
    pub period: f32,
    /// The share of activations that are not zero.
    pub density: f32,
}

pub fn of_compute(computation: &Computation, run: &Run, config: &Config) -> Events {
    let (compute, task) = (&computation.compute, &computation.task());
    let positions = f64::from(run.rows) * f64::from(compute.columns);
    let sums = positions * f64::from(compute.blocks);
    let values = positions * f64::from((compute.blocks - 1) * config.lanes + compute.last_lanes);
    let taps = task.pass.taps.iter().map(|span| span.count as f64).product::<f64>();
    let chain_cycles = sums * f64::from(run.period);

    let mut events = Events::default();
    events[Event::EngineCycle] = run.cycles.into();
    events[Event::MultiplierCycle] = chain_cycles * f64::from(config.chain_multipliers() * config.lanes);
    match task.kernel.convolves() {
        true => events[Event::Product] = values * taps * f64::from(run.density),
        false => events[Event::LaneProduct] = values * f64::from(compute.tap_rows * compute.tap_columns),
    }
    events[Event::ScannedByte] = f64::from(run.reads) * f64::from(config.word_bytes());
    events[if compute.raw { Event::SideValue } else { Event::Result }] =
        values * f64::from(1 + u8::from(computation.layer.finish.fused.present));
    events[Event::SideValue] += if compute.side == Side::None { 0.0 } else { values };
    events[Event::WeightRam] = chain_cycles * weight_row_pj(config);
    let writes = sums * if compute.raw { config.block_steps().into() } else { 1.0 };
    events[Event::ActivationRam] = f64::from(run.reads) * word_pj(compute.source_shared, config)
        + writes * word_pj(compute.dest_shared, config);
    events
}

pub fn of_transfer(transfer: &Transfer, config: &Config) -> Events {
    let bytes = f64::from(transfer.rows) * f64::from(transfer.row_bytes);
    let words = f64::from(transfer.rows) * f64::from(transfer.row_bytes.div_ceil(config.word_bytes()));
    let takers =
        if transfer.carrier == Carrier::Core { 1.0 } else { transfer.cores.count_ones().max(1).into() };

    let mut events = Events::default();
    for (space, copies) in [(transfer.from, 1.0), (transfer.to, takers)] {
        match space {
            Space::Local => events[Event::ActivationRam] += copies * words * word_pj(false, config),
            Space::Shared => events[Event::ActivationRam] += words * word_pj(true, config),
            Space::Weights => {
                let rows = copies * f64::from(transfer.buffer_rows(config));
                events[Event::WeightByte] += rows * f64::from(config.weight_row_bytes());
                events[Event::WeightRam] += rows * weight_row_pj(config);
            }
            Space::Channels | Space::Table => events[Event::WeightByte] += copies * bytes,
            _ => events[Event::BusByte] += bytes,
        }
    }
    events[Event::MovedByte] = if transfer.carrier == Carrier::WeightLoader { 0.0 } else { bytes };
    events
}
