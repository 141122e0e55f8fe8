//! The rates of the controller, the loaders, the movers and the ring.

use pecring_sim::Fault;
use pecring_sim::script::{Step, copy};
use pecring_spec::Config;
use pecring_spec::ExternalMemory;
use pecring_spec::isa::Carrier::{Controller, Core, DataLoader, WeightLoader};
use pecring_spec::isa::Space::{Input, Local, Output, Shared, Weights};
use pecring_spec::isa::*;

use super::Count::{Cycles, CyclesOf, SharedReads, Writes};
use super::Meter;
use crate::host::logged::constants;

/// Cycles of a transfer of one byte that waits for the one before, within a core.
const COPY_LATENCY: u32 = 9;
/// What the fetcher and the port add to the latency of memory.
const REFILL_LATENCY: u32 = 4;
/// From one read burst to the next.
const REQUEST_CYCLES: u32 = 2;
/// What the weight loader takes to ask the cores for a burst's room.
const RESERVING_CYCLES: u32 = 4;

pub fn rows(transfer: Transfer, rows: u32) -> Step {
    (NO_WAIT, Body::Transfer(Transfer { rows, ..transfer }))
}

/// The steps behind a transfer that lasts until they have all been fetched.
pub fn held_back(core: u32, steps: Vec<Step>) -> Vec<Step> {
    let held = (0..).zip(steps).map(|(index, (overlap, body))| (overlap.min(index), body));
    std::iter::once(rows(copy(Core, core, [Local; 2], 1), 600)).chain(held).collect()
}

/// Cycles in which the loader counts the first burst of a load: whole groups of rows, and then single rows.
fn counting_cycles(config: &Config, rows: u32, pitch: u32) -> u32 {
    let bytes = (rows * pitch).min(BURST_BEATS * config.bus_bytes);
    let groups = bytes / pitch / config.counted_rows();
    groups + bytes.div_ceil(pitch) - groups * config.counted_rows()
}

/// The most by which the count of a later burst outlasts the burst before it. Only several rows a write make that so short.
fn unhidden_counting(config: &Config, pitch: u32) -> u32 {
    let (rows, group) = (BURST_BEATS * config.bus_bytes / pitch, config.counted_rows());
    (rows / group + group + RESERVING_CYCLES).saturating_sub(BURST_BEATS.max(rows / config.fill_rows()))
}

fn formats(config: &Config) -> [RowFormat; 3] {
    let whole = RowFormat::default();
    [whole, RowFormat { unused_lanes: config.lanes - 1, ..whole }, RowFormat { repeated: true, ..whole }]
}

/// About how long the bus rests while the loader counts a burst of short rows, or unpacks the beats that it holds.
pub fn loader_pause(config: &Config) -> u32 {
    let rows_a_beat = formats(config).map(|format| config.bus_bytes / format.bytes(config));
    4 * rows_a_beat.into_iter().fold(0, u32::max)
}

pub fn check(meter: &mut Meter, core: u32) -> Result<(), Fault> {
    let config = &meter.chip.config.clone();
    alone(meter, config, core)?;
    together(meter, config, core)?;
    in_turn(meter, config, core)
}

/// A carrier moves a granule of its narrower end a cycle.
fn alone(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let farthest = (core + config.cores - 1) % config.cores;
    let mut routes = vec![(Core, [Local, Local]), (Core, [Local, Output]), (DataLoader, [Input, Local])];
    if config.has_shared() {
        routes.extend([(Core, [Local, Shared]), (DataLoader, [Input, Shared])]);
        routes.extend(
            [Local, Shared, Output]
                .into_iter()
                .flat_map(|to| [Core, Controller].map(|by| (by, [Shared, to]))),
        );
    }
    for (carrier, ends) in routes {
        let bytes = (BURST_BEATS * config.bus_bytes.max(config.word_bytes())).min(config.local_bytes());
        let cycles = bytes / config.granule(ends[0]).min(config.granule(ends[1]));
        for to_core in if (carrier, ends) == (Core, [Local; 2]) { vec![core, farthest] } else { vec![core] } {
            let transfer = Transfer { to_core, ..copy(carrier, core, ends, bytes) };
            let unit =
                format!("a row of {bytes} bytes by {carrier:?}, {ends:?} of the cores {core} and {to_core},");
            // A core's write port also serves its mover's writes to the shared memory.
            let writes = |each| match ends[1] {
                Local if each == to_core => cycles,
                Shared if each == core && carrier == Core => cycles,
                _ => 0,
            };
            let each: Vec<_> = (0..config.cores)
                .map(|each| (Writes(each), writes(each)))
                .chain([(Cycles, cycles), (SharedReads, if ends[0] == Shared { cycles } else { 0 })])
                .collect();
            let is_one_memory = ends[0] == ends[1] && to_core == core;
            let (program, rivals) = (|count| vec![rows(transfer, count)], u32::from(is_one_memory) * cycles);
            meter.check_sharing(&unit, 256 / cycles.min(128), program, &each, rivals as f32)?;
        }
    }
    // The mover reads and writes one bank, by turns.
    for (carrier, from, cycles) in [(Core, Local, 2), (DataLoader, Input, REQUEST_CYCLES)] {
        let bytes = |count| vec![rows(copy(carrier, core, [from, Local], 1), count)];
        meter.check(&format!("a row of one byte by {carrier:?}"), 200, bytes, &[(Cycles, cycles)])?;
    }
    let padded = config.weight_row_bytes();
    let moved = |count| held_back(core, vec![rows(copy(Core, core, [Local, Weights], count * padded), 1)]);
    let size = (config.weight_rows / 4).min(config.local_bytes() / 2 / padded);
    meter.check(
        "a row of weights by Core",
        size,
        moved,
        &[(Cycles, padded.div_ceil(config.word_bytes()))],
    )?;
    // The loader is as fast as the bus or as a write of rows a cycle, whatever the rows' length.
    for format in formats(config) {
        let (count, pitch) = (config.weight_rows / 2, format.bytes(config));
        let load = |loads| {
            let transfer = copy(WeightLoader, core, [Input, Weights], loads * count * pitch);
            held_back(core, vec![rows(Transfer { format, ..transfer }, 1)])
        };
        let cycles = (count * pitch / config.bus_bytes).max(count / config.fill_rows());
        let unit = format!("half a buffer of weights in {format:?}");
        // The loader counts a burst's rows before it asks for it. Nothing hides that for the first, which is longer
        // in the larger load unless the smaller fills it too.
        let counting = |loads| counting_cycles(config, loads * count, pitch);
        let counting = counting(2).saturating_sub(counting(1));
        let later_bursts = (2 * count * pitch - 1) / (BURST_BEATS * config.bus_bytes);
        let more = counting
            + later_bursts * unhidden_counting(config, pitch)
            + (count * pitch % config.bus_bytes).min(1);
        meter.check_sharing(&unit, 1, load, &[(Cycles, cycles)], more as f32)?;
    }
    let prefetch = |count| {
        vec![rows(Transfer { prefetch: true, ..constants(config, core, [Input, Weights], count) }, 1)]
    };
    meter.check("a row that is prefetched", 32, prefetch, &[(CyclesOf(0), 0)])?;
    Ok(())
}

/// What is shared is shared evenly, and nothing else slows a transfer.
fn together(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let (cores, word) = (config.cores, config.word_bytes());
    let send = |from: u32, hops: u32| Transfer {
        to_core: (from + hops) % cores,
        ..copy(Core, from % cores, [Local; 2], word)
    };
    let round = |count| (0..cores).map(|from| rows(send(from, 1), count)).collect();
    meter.check("a word from every core to the bank that its neighbour reads", 200, round, &[(Cycles, 2)])?;
    if cores > 2 {
        let shared_link = |count| vec![rows(send(core, 2), count), rows(send(core + 1, 1), 2000)];
        meter.check("a word on a link that another core uses", 300, shared_link, &[(CyclesOf(0), 2)])?;
    }
    if config.has_shared() {
        let to_all =
            Transfer { cores: u32::MAX >> (32 - cores), ..copy(Controller, core, [Shared, Local], word) };
        let own = Transfer { source: word, ..copy(Core, core, [Shared, Local], word) };
        let program = |count| vec![rows(to_all, count), rows(own, 1000)];
        let mut each = vec![(CyclesOf(0), 2)];
        each.extend((0..cores).map(|core| (Writes(core), 1)));
        meter.check("a word for every core, while one of them writes,", 200, program, &each)?;
    }
    Ok(())
}

/// Instructions follow each other as fast as they are fetched, or as the one before ends.
fn in_turn(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let memory = ExternalMemory::SRAM_LATENCY;
    let [words, burst] = [config.code_buffer_bytes(), config.code_burst_bytes()]
        .map(|bytes| bytes / config.granule(Space::Code));
    let nops = |count| vec![(NO_WAIT, Body::Nop); (count * words) as usize];
    meter.check("a buffer of code", 2, nops, &[(Cycles, words.max(burst + memory + REFILL_LATENCY))])?;
    let (byte, way) = (copy(Core, core, [Local; 2], 1), 2 * config.tree_levels());
    let mut latencies = vec![
        (byte, COPY_LATENCY + way),
        (Transfer { to: Output, ..byte }, memory + 11 + 2 * way),
        (copy(DataLoader, core, [Input, Local], 1), memory + 8),
    ];
    for to_core in [config.cores / 2, config.cores - 1].map(|ahead| (core + ahead) % config.cores) {
        let latency = COPY_LATENCY - 1 + way + config.ring_latency(core, to_core);
        latencies.extend((to_core != core).then_some((Transfer { to_core, ..byte }, latency)));
    }
    latencies.extend(
        config.has_shared().then_some((copy(Controller, core, [Shared, Local], 1), COPY_LATENCY - 1)),
    );
    // Only their retiring shows that these make progress.
    latencies.push((
        copy(Core, core, [Local, Weights], config.weight_row_bytes()),
        7 + way + config.weight_row_bytes().div_ceil(config.word_bytes()),
    ));
    for (transfer, latency) in latencies {
        let Transfer { carrier, to, to_core, .. } = transfer;
        let chain = |count| held_back(core, vec![(0, Body::Transfer(transfer)); count as usize]);
        meter.check(
            &format!("a transfer in turn, by {carrier:?} to {to:?} of core {to_core},"),
            8,
            chain,
            &[(Cycles, latency)],
        )?;
    }
    Ok(())
}
