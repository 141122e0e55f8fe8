//! Instructions that compete in ways that the compiler's programs seldom bring about.

use pecring_sim::script::{assemble, copy, one_sum};
use pecring_sim::{Chip, Fault};
use pecring_spec::isa::Carrier::{Core, DataLoader};
use pecring_spec::isa::Space::{Channels, Input, Local, Output, Scratch, Shared, Weights};
use pecring_spec::isa::*;
use pecring_spec::registers::{Cause, Control, Name, Unit};
use pecring_spec::requant::{Combine, Finish};
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use crate::host::expect;
use crate::host::logged::{self, fill, set_layer};
use crate::host::rates::loader_pause;

/// Cycles from the watchdog's expiry to the interrupt, on an idle bus.
const WATCHDOG_LATENCY: u64 = 3;

/// With weights of 1, each sum of padding is `value`.
fn constant(value: i8, finish: Finish) -> Layer {
    Layer { op: Operator::Sum, zero: value, finish, ..Layer::default() }
}

/// Raw sums do not overtake the bytes that are still in the requantisers.
pub fn raw_after_bytes(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let (config, columns) = (chip.config.clone(), 30);
    let core = rng.random_range(0..config.cores);
    for combine in [Combine::None, Combine::Multiply] {
        // Channel constants of 0 leave only the zero point.
        let finish = Finish { zero: 7, min: i8::MIN, max: i8::MAX, combine, ..Finish::default() };
        let bytes = Compute { columns, last_lanes: config.lanes, ..one_sum(core) };
        let mut steps = vec![
            fill(&config, core, [Input, Weights], 1),
            fill(&config, core, [Scratch, Channels], config.block_steps()),
        ];
        for round in 0..4 {
            let raw = Compute { raw: true, columns: 1, ..bytes };
            steps.extend([
                set_layer(constant(5, finish)),
                (if round == 0 { 0 } else { NO_WAIT }, Body::Compute(bytes)),
            ]);
            steps.extend((round % 2 == 1).then(|| set_layer(constant(5, Finish::default()))));
            steps.push((2 * round + 1, Body::Compute(raw)));
        }
        let mut round = vec![vec![7; config.lanes as usize]; columns as usize];
        let sums = [5, 0, 0, 0].repeat(config.lanes as usize);
        round.extend(sums.chunks(4 * config.step_lanes() as usize).map(Vec::from));
        expect("the results", logged::run(chip, &steps)?.results, [&round[..]; 4].concat())?;
    }
    Ok(())
}

/// A mover's weights wait, up to their last flit, for an instruction to free the buffer.
pub fn weights_wait_for_room(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let config = chip.config.clone();
    let (core, pitch) = (rng.random_range(0..config.cores), config.weight_row_bytes());
    let sum = Compute { raw: true, release_rows: true, dest: config.local_bytes() - 4, ..one_sum(core) };
    let relay = Body::Transfer(copy(Core, core, [Local, Weights], pitch));
    let in_pieces = Transfer { source: config.word_bytes() - 1, ..copy(Core, core, [Local, Weights], pitch) };
    let steps = [
        set_layer(constant(3, Finish::default())),
        (0, Body::Transfer(copy(DataLoader, core, [Input, Local], pitch + in_pieces.source))),
        fill(&config, core, [Scratch, Weights], config.weight_rows),
        (0, Body::Compute(Compute { tap_rows: 200, weight_rows: config.weight_rows, ..sum })),
        (1, relay),
        (2, Body::Transfer(in_pieces)),
        (NO_WAIT, Body::Compute(Compute { weight_rows: 2, weight_offset: 1, ..sum })),
    ];
    let results = vec![vec![0; 4], vec![3, 0, 0, 0]];
    expect("the results", &logged::run(chip, &steps)?.results, &results)?;

    if config.matrix_products {
        let matrix = Transfer {
            rows: config.pecs_per_chain,
            dest_step: config.matrix_step(false),
            matrix: MatrixFormat { present: true, completes: true, ..MatrixFormat::default() },
            ..copy(Core, core, [Local, Weights], 1)
        };
        let rest = [(1, Body::Transfer(matrix)), (NO_WAIT, Body::Compute(Compute { weight_rows: 1, ..sum }))];
        expect(
            "the results round a matrix",
            logged::run(chip, &[&steps[..4], &rest].concat())?.results,
            results,
        )?;
    }

    // Waiting is no progress.
    chip.write(Name::Watchdog, 300 + loader_pause(&config))?;
    let status = logged::attempt(chip, &[steps[2], (0, relay)])?.status;
    expect(
        "the end of a wait in vain",
        (status.cause, status.unit, status.core),
        (Cause::Watchdog, Unit::Mover, core),
    )
}

/// Results that cross a word are stored whole while a mover and the loader compete for the same memory.
pub fn crowded_writes(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    const RESULTS: u32 = 24;
    const RIVAL_WRITES: u32 = 300;
    let config = chip.config.clone();
    let (core, word) = (rng.random_range(0..config.cores), config.word_bytes());
    let (pitch, first) = (word.max(8), word - 2);
    let bytes = (RESULTS + 1) * pitch;
    for taps in 1..=8 {
        let space = if config.has_shared() && taps % 2 == 0 { Shared } else { Local };
        let sums = Compute { columns: RESULTS, tap_rows: taps, raw: true, ..one_sum(core) };
        let rival = |carrier, from| {
            Body::Transfer(Transfer {
                rows: RIVAL_WRITES,
                dest: bytes,
                ..copy(carrier, core, [from, space], 1)
            })
        };
        let steps = [
            set_layer(constant(5, Finish::default())),
            fill(&config, core, [Input, Weights], 1),
            (0, Body::Transfer(copy(DataLoader, core, [Input, space], bytes))),
            (0, rival(DataLoader, Input)),
            (1, rival(Core, Local)),
            (
                2,
                Body::Compute(Compute {
                    dest_shared: space == Shared,
                    dest: first,
                    dest_x_step: pitch,
                    ..sums
                }),
            ),
            (0, Body::Transfer(copy(Core, core, [space, Output], bytes))),
        ];
        let (log, mut stored) = (logged::run(chip, &steps)?, vec![1; bytes as usize]);
        for result in 0..RESULTS {
            stored[(first + result * pitch) as usize..][..4].copy_from_slice(&(5 * taps).to_le_bytes());
        }
        expect("the memory", &log.output[..stored.len()], &stored)?;
        expect("the bytes in the trace", log.written_bytes, bytes + 2 * RIVAL_WRITES + 4 * RESULTS)?;
    }
    Ok(())
}

/// A core's constants do not wait for room in another core.
pub fn full_neighbour(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let config = &chip.config.clone();
    let mut cores: Vec<_> = (0..config.cores).collect();
    cores.shuffle(rng);
    let buffers = [(Weights, config.weight_rows), (Channels, config.channel_rows)];
    let filled = |&core| buffers.map(|(buffer, rows)| fill(config, core, [Scratch, buffer], rows));
    logged::run(chip, &cores.iter().take(2).flat_map(filled).collect::<Vec<_>>()).map(drop)
}

/// Retiring is progress, even when nothing else is left to do.
pub fn long_retirement(chip: &mut Chip, _: &mut SmallRng) -> Result<(), Fault> {
    let byte = |carrier, from| (NO_WAIT, Body::Transfer(copy(carrier, 0, [from, Local], 1)));
    let slow = Compute { raw: true, tap_rows: 20, columns: 200, ..one_sum(0) };
    let mut steps = vec![set_layer(constant(0, Finish::default())), (NO_WAIT, Body::Compute(slow))];
    steps.extend([byte(Core, Local), byte(DataLoader, Input)].repeat(chip.config.window() as usize / 2 - 1));
    // The first fetch must fit the period too, which a small window's retiring then does as well.
    chip.write(Name::Watchdog, chip.config.window().max(64) - 8)?;
    logged::run(chip, &steps).map(drop)
}

/// While the oldest instruction runs, no more are dispatched than the window holds, and the others are not lost.
pub fn full_window(chip: &mut Chip, _: &mut SmallRng) -> Result<(), Fault> {
    let window = chip.config.window();
    let slow = Compute { raw: true, tap_rows: 20, columns: 4 * window, ..one_sum(0) };
    let byte = Transfer { dest: chip.config.word_bytes(), ..copy(Core, 0, [Local, Local], 1) };
    let mut steps = vec![set_layer(constant(0, Finish::default())), (NO_WAIT, Body::Compute(slow))];
    steps.extend(vec![(NO_WAIT, Body::Transfer(byte)); 2 * window as usize]);
    let log = logged::run(chip, &steps)?;
    let copied = log.written_before_retiring - 4 * slow.columns;
    expect(
        "the bytes copied before the first instruction retired, and in all",
        [copied, log.written_bytes - 4 * slow.columns],
        [window - 1, 2 * window],
    )
}

/// The watchdog allows exactly as many cycles as its register says, and as many again for the bus to drain.
pub fn watchdog_period(chip: &mut Chip, rng: &mut SmallRng) -> Result<(), Fault> {
    let period = rng.random_range(300..3000);
    chip.write(Name::Watchdog, period)?;
    let starved = Body::Compute(Compute { weight_rows: 1, ..one_sum(0) });
    let log = logged::attempt(chip, &[set_layer(Layer::default()), (0, starved)])?;
    let ending = (log.status.cause, log.cycles - log.last_read);
    expect(
        "the cause and the quiet cycles",
        ending,
        (Cause::Watchdog, u64::from(period) + WATCHDOG_LATENCY),
    )?;

    chip.memory.silent = true;
    chip.command(Control { start: true, ..Control::default() })?;
    let start = chip.sim.cycle();
    while !chip.interrupt() && chip.sim.cycle() < start + 3 * u64::from(period) {
        chip.step()?;
    }
    expect("the cycles on a silent bus", chip.sim.cycle() - start, 2 * u64::from(period + 1))?;

    // A job that has ended well, but for a prefetch that memory never answers.
    chip.memory.silent = false;
    chip.reset()?;
    chip.write(Name::Watchdog, period)?;
    let prefetch =
        Transfer { prefetch: true, ..logged::constants(&chip.config, 0, [Space::Program, Weights], 1) };
    let mut image = assemble(&chip.config, &[(0, Body::Transfer(prefetch))]);
    image.resize(image.len().max(prefetch.row_bytes as usize), 0);
    logged::start(chip, image, [0, 1, 2, 3].map(|index| index << 30))?;
    for _ in 0..3 * period {
        chip.step()?;
        chip.memory.silent |= chip.seen.hub.retired;
    }
    let status = chip.status()?;
    expect(
        "the end of a job that cannot drain",
        (status.done, status.busy, status.cause),
        (true, true, Cause::Watchdog),
    )
}
