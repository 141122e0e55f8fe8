//! The rates of an engine's stages, and the reasons that it gives for waiting.

use hdl_gen::array::HIDDEN_CHAIN;
use pecring_compiler::rescale::step_cycles;
use pecring_sim::Fault;
use pecring_sim::script::{Step, copy, one_sum};
use pecring_spec::Config;
use pecring_spec::isa::Carrier::{Core, DataLoader};
use pecring_spec::isa::Space::{Channels, Input, Local, Scratch, Weights};
use pecring_spec::isa::*;
use pecring_spec::record::Choice;
use pecring_spec::requant::{Combine, Finish};
use pecring_spec::trace::Activity::{self, Busy, WaitInput, WaitOutput, WaitScan, WaitWeights};

use super::Count::{self, Cycles, CyclesOf, Spent};
use super::Meter;
use super::transfers::{held_back, rows};
use crate::logged::{self, set_layer};

/// Cycles in which an engine reads nothing between two instructions.
const GAP_CYCLES: u32 = 4;

/// Where the side operands start in the core's memory, and their bytes.
const SIDE: u32 = 512;

/// Loads ones as the source's first word and the weights, and zeros as side operands and channel constants.
/// The `Compute` comes last.
fn program(config: &Config, layer: Layer, compute: Compute) -> Vec<Step> {
    let (core, word) = (compute.core, config.word_bytes());
    let placed =
        Compute { dest: compute.dest + 2 * word, side_address: compute.side_address + SIDE, ..compute };
    vec![
        set_layer(0, layer),
        rows(copy(DataLoader, core, [Input, Local], word), 1),
        rows(Transfer { dest: SIDE, ..copy(DataLoader, core, [Scratch, Local], SIDE) }, 1),
        logged::fill(config, core, [Input, Weights], config.weight_rows / 2),
        logged::fill(config, core, [Scratch, Channels], config.block_steps()),
        (0, Body::Compute(placed)),
    ]
}

pub fn check(meter: &mut Meter, core: u32) -> Result<(), Fault> {
    let config = &meter.chip.config.clone();
    if config.pecs_per_chain <= HIDDEN_CHAIN {
        stages(meter, config, core)?;
        beside_transfers(meter, config, core)?;
    }
    waiting(meter, config, core)?;
    in_turn(meter, config, core)
}

/// One task of full beats, all of them padding, for one raw sum.
fn scan(config: &Config, core: u32) -> Compute {
    Compute { tap_rows: config.task_beats(), run_bytes: config.scan_bytes(), raw: true, ..one_sum(core) }
}

/// The same without a zero.
fn dense(config: &Config, core: u32) -> Compute {
    Compute { height: 1, row_bytes: config.scan_bytes(), ..scan(config, core) }
}

/// The slowest stage sets the pace, and the multipliers say that they wait for it.
fn stages(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let mut position = |unit: &str, layer, compute: Compute, [cycles, busy]: [u32; 2], rest: Activity| {
        let reads = (Count::SharedReads, if compute.source_shared { cycles } else { 0 });
        let each = [(Cycles, cycles), (Spent(core, Busy), busy), (Spent(core, rest), cycles - busy), reads];
        let size = 512_u32.div_ceil(cycles);
        meter.check(unit, size, |columns| program(config, layer, Compute { columns, ..compute }), &each)
    };
    let (convolve, beats, word) = (Layer::default(), config.task_beats(), config.word_bytes());
    let (scan, idle_tasks) = (scan(config, core), if config.zero_skip { 1 } else { beats });
    position("a task of zeros", convolve, scan, [beats, idle_tasks], WaitScan)?;
    let longer = Compute { tap_rows: beats + 1, ..scan };
    position("a beat more than a task holds", convolve, longer, [beats + 1, idle_tasks + 1], WaitScan)?;
    if config.has_shared() {
        let shared = Compute { source_shared: true, ..scan };
        position("a task of zeros in the shared memory", convolve, shared, [beats, idle_tasks], WaitScan)?;
    }
    let [last_start, crossing] =
        [0, 1].map(|more| Compute { source: word - config.scan_bytes() + more, ..scan });
    position("a task whose beats end with their word", convolve, last_start, [beats, idle_tasks], WaitScan)?;
    if config.scan_bytes() > 1 {
        position("a task whose beats cross a word", convolve, crossing, [2 * beats, idle_tasks], WaitScan)?;
    }
    let products = beats * config.scan_per_pec() / config.multipliers_per_pec;
    position("a task without zeros", convolve, dense(config, core), [products; 2], WaitScan)?;

    let (raw, taps) = (Compute { raw: true, ..one_sum(core) }, 11);
    let window = Compute { tap_columns: taps, ..raw };
    let lanewise = |op| Layer { op, ..convolve };
    let multiplying = taps.div_ceil(config.window_taps());
    position("a window", lanewise(Operator::Depthwise), window, [taps, multiplying], WaitScan)?;
    position("a maximum", lanewise(Operator::Max), window, [taps; 2], WaitScan)?;
    let sliding = Layer { kept_columns: taps - 1, kept_taps: taps - 1, ..lanewise(Operator::Depthwise) };
    position("a window that keeps its columns", sliding, window, [multiplying; 2], WaitScan)?;

    let (copy, terms) = (lanewise(Operator::Sum), config.cores);
    let partial = Compute { side: Side::Sums, side_terms: terms, ..raw };
    position("a sum of partial sums", copy, partial, [1 + terms, 1], WaitScan)?;
    // These end with their word, so any byte too many would take another read.
    let block = Compute { last_lanes: config.lanes, ..one_sum(core) };
    let crossings = |step: u32| {
        let (start, lanes) = (
            4 * step * config.step_lanes(),
            config.step_lanes().min(config.lanes - step * config.step_lanes()),
        );
        u32::from((word - 4 * config.step_lanes() + start) % word + 4 * lanes > word)
    };
    let sum_reads = (0..config.block_steps()).map(|step| 1 + crossings(step)).sum();
    for (side, bytes, reads) in [
        (Side::Scalar, 1, 1),
        (Side::Bytes, config.lanes, 1),
        (Side::Sums, 4 * config.step_lanes(), sum_reads),
    ] {
        let taps = config.block_steps();
        let compute = Compute { side, side_address: word - bytes, side_terms: 1, tap_rows: taps, ..block };
        position(
            &format!("a block with {side:?}"),
            lanewise(Operator::Max),
            compute,
            [taps + reads, taps],
            WaitScan,
        )?;
    }
    let finish = Finish { combine: Combine::Multiply, ..Finish::default() };
    let slow = config.block_steps() * (1 + step_cycles(&finish));
    let backlog = Compute { side: Side::Sums, side_terms: 2, ..block };
    // Those of a larger block would hold up the scan by themselves.
    if 4 * config.block_steps() < QUEUE_DEPTH {
        position(
            "a block whose partial sums queue up",
            Layer { finish, ..copy },
            backlog,
            [slow, 1],
            WaitOutput,
        )?;
    }
    position("a result that crosses a word", copy, Compute { dest: word - 1, ..raw }, [2, 1], WaitOutput)?;
    for &combine in Combine::ALL {
        let finish = Finish { combine, ..Finish::default() };
        let cycles = config.block_steps() * step_cycles(&finish);
        position(
            &format!("a block that combines by {combine:?}"),
            Layer { finish, ..copy },
            block,
            [cycles, 1],
            WaitOutput,
        )?;
    }
    Ok(())
}

fn beside_transfers(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let (layer, scan) = (set_layer(0, Layer::default()), scan(config, core));
    let scanning = |columns| (NO_WAIT, Body::Compute(Compute { columns, ..scan }));
    let moving = |count| rows(copy(Core, core, [Local; 2], config.word_bytes()), count);
    let first = |cycles| [(CyclesOf(0), cycles)];
    meter.check(
        "a word that is moved beside a scan",
        240,
        |count| vec![layer, moving(count), scanning(50)],
        &first(2),
    )?;
    let beside = |columns| vec![layer, scanning(columns), moving(1000)];
    meter.check("a task that is scanned beside a move", 8, beside, &first(2 * config.task_beats()))?;

    // Multipliers that all have an operand read consecutive rows, which lie in different banks.
    if !config.skips_weights() {
        let loading = |count| {
            let mut steps = program(config, Layer::default(), Compute { columns: 40, ..dense(config, core) });
            steps.push((1, logged::fill(config, core, [Input, Weights], count).1));
            steps
        };
        meter.check("a weight row that arrives under full multipliers", 32, loading, &[(CyclesOf(4), 0)])?;
    }
    Ok(())
}

fn waiting(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let layer = set_layer(0, Layer { op: Operator::Sum, ..Layer::default() });
    let raw = Compute { raw: true, ..one_sum(core) };
    let moving = |count| rows(copy(Core, core, [Local; 2], 1), count);
    let only = |activity| -> Vec<(Count, u32)> {
        Activity::ALL.iter().map(|&each| (Spent(core, each), u32::from(each == activity))).collect()
    };
    meter.check("a cycle without an instruction", 200, |count| vec![moving(count)], &only(Activity::Idle))?;
    let behind = |count| vec![layer, moving(count), (0, Body::Compute(raw))];
    meter.check("a cycle behind a barrier", 200, behind, &only(WaitInput))?;
    for (buffer, compute) in
        [(Weights, Compute { weight_rows: 1, ..raw }), (Channels, Compute { channel_rows: 1, ..raw })]
    {
        let load = (0, logged::fill(config, core, [Input, buffer], 1).1);
        let starved = |count| vec![layer, moving(count), load, (NO_WAIT, Body::Compute(compute))];
        meter.check(&format!("a cycle without {buffer:?}"), 200, starved, &only(WaitWeights))?;
    }

    Ok(())
}

/// What an instruction costs beside its work.
fn in_turn(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let series = |compute, overlap| {
        move |count| {
            let mut steps = program(config, Layer { op: Operator::Sum, ..Layer::default() }, compute);
            let layer = steps.remove(0);
            steps.extend(vec![(overlap, Body::Compute(compute)); count as usize]);
            [vec![layer], held_back(core, steps)].concat()
        }
    };
    let raw = Compute { raw: true, ..one_sum(core) };
    let window = Compute { tap_rows: 20, ..raw };
    meter.check(
        "an instruction that follows at once",
        8,
        series(window, NO_WAIT),
        &[(Cycles, 20 + GAP_CYCLES)],
    )?;

    // A period goes up the chain and comes back.
    let scanning = 13 + if config.zero_skip { 1 + 2 * config.pecs_per_chain } else { 0 };
    let steps = config.block_steps();
    let block = Compute { last_lanes: config.lanes, ..one_sum(core) };
    for (unit, compute, [finishing, draining]) in [
        ("a raw sum in turn", raw, [6, 2]),
        ("a block of bytes in turn", block, [10 + steps, if steps > 1 { steps + 2 } else { 2 }]),
    ] {
        let each = [
            (Cycles, scanning + 1 + finishing),
            (Spent(core, WaitScan), scanning),
            (Spent(core, Busy), 1),
            (Spent(core, WaitOutput), draining),
            (Spent(core, WaitInput), finishing - draining),
        ];
        meter.check(unit, 8, series(compute, 0), &each)?;
    }
    Ok(())
}
