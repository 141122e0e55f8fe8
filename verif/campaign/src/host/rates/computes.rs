//! The rates of an engine's stages, and the reasons that it gives for waiting.

use pecring_sim::Fault;
use pecring_sim::script::{Step, copy, one_sum};
use pecring_spec::Config;
use pecring_spec::isa::Carrier::{Core, DataLoader};
use pecring_spec::isa::Space::{Channels, Input, Local, Scratch, Weights};
use pecring_spec::isa::*;
use pecring_spec::queues::SCAN_SLACK;
use pecring_spec::record::Choice;
use pecring_spec::requant::{Combine, FUSED_STEPS, Finish};
use pecring_spec::trace::Activity::{self, Busy, WaitInput, WaitOutput, WaitScan, WaitWeights};

use super::Count::{self, Cycles, CyclesOf, SharedReads, Spent};
use super::Meter;
use super::transfers::{held_back, rows};
use crate::host::logged::{self, set_layer};

/// Cycles in which an engine reads nothing between two instructions.
const GAP_CYCLES: u32 = 2;

/// Where the side operands start in the core's memory, and their bytes.
const SIDE: u32 = 512;

/// Loads ones as the source's first word and the weights, and zeros as side operands and channel constants.
/// The `Compute` comes last, and stores in the other memory than it reads, if there are two.
fn program(config: &Config, layer: Layer, compute: Compute) -> Vec<Step> {
    let (core, word) = (compute.core, config.word_bytes());
    let placed = Compute {
        dest: compute.dest + 2 * word,
        side_address: compute.side_address + SIDE,
        dest_shared: config.has_shared() && !compute.source_shared,
        ..compute
    };
    let zeros = if compute.source_shared { Space::Shared } else { Local };
    vec![
        set_layer(layer),
        rows(copy(DataLoader, core, [Input, Local], word), 1),
        rows(Transfer { dest: SIDE, ..copy(DataLoader, core, [Scratch, zeros], SIDE) }, 1),
        logged::fill(config, core, [Input, Weights], config.weight_rows / 2),
        logged::fill(config, core, [Scratch, Channels], config.block_steps()),
        (0, Body::Compute(placed)),
    ]
}

pub fn check(meter: &mut Meter, core: u32) -> Result<(), Fault> {
    let config = &meter.chip.config.clone();
    let paces = [convolutions, windows, side_operands, results, beside_transfers];
    paces.into_iter().try_for_each(|check| check(meter, config, core))?;
    waiting(meter, config, core)?;
    in_turn(meter, config, core)
}

/// One tap for all lanes.
fn block(config: &Config, core: u32) -> Compute {
    Compute { last_lanes: config.lanes, ..one_sum(core) }
}

/// One task of full beats, all of them padding, for one raw sum.
fn scan(config: &Config, core: u32) -> Compute {
    Compute { tap_rows: config.task_beats(), run_bytes: config.scan_bytes(), raw: true, ..one_sum(core) }
}

/// The same without a zero.
fn dense(config: &Config, core: u32) -> Compute {
    Compute { height: 1, row_bytes: config.scan_bytes(), ..scan(config, core) }
}

/// One output position takes `cycles`, and the multipliers are busy for some and wait in the others.
fn position(
    meter: &mut Meter,
    unit: &str,
    (layer, compute): (Layer, Compute),
    [cycles, busy]: [u32; 2],
    waiting: Activity,
) -> Result<(), Fault> {
    let (config, core) = (meter.chip.config.clone(), compute.core);
    let words = (compute.source % config.word_bytes() + compute.row_bytes).div_ceil(config.word_bytes());
    let reads = (SharedReads, if compute.source_shared { cycles * words } else { 0 });
    let mut each = vec![(Cycles, cycles), (Spent(core, Busy), busy), reads];
    // At such a rate the blocks under way fill their queue, so the multipliers also wait for the scan.
    let is_mixed = waiting == WaitOutput && cycles < 4;
    each.extend((!is_mixed).then_some((Spent(core, waiting), cycles - busy)));
    let row = |columns| program(&config, layer, Compute { columns, ..compute });
    meter.check_sharing(unit, 512_u32.div_ceil(cycles), row, &each, hindrance(&config, compute, cycles))
}

/// The most that a position of `cycles` loses to the depths of the drain's queues, and to its writes to the
/// memory that it reads.
fn hindrance(config: &Config, compute: Compute, cycles: u32) -> f32 {
    let sides = match compute.side {
        Side::None => 0,
        Side::Sums => compute.side_terms * compute.last_lanes.div_ceil(config.step_lanes()),
        Side::Bytes | Side::Scalar => 1,
    };
    let writes = if config.has_shared() { 0 } else { 1 + u32::from(compute.dest > 0) };
    // No window is scanned while side operands wait for room, so a long window hides none of that wait.
    let hidden = if sides + SCAN_SLACK <= config.side_depth() { cycles } else { sides };
    (config.block_cycles(sides).ceil() - hidden as f32).max(0.0) + writes as f32
}

fn layer(op: Operator, combine: Combine) -> Layer {
    Layer { op, finish: Finish { combine, ..Finish::default() }, ..Layer::default() }
}

fn convolutions(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let (scan, beats) = (scan(config, core), config.task_beats());
    let (tasks, most) = (if config.zero_skip { 1 } else { beats }, config.most_task_beats());
    let zeros = Compute { source: SIDE, ..dense(config, core) };
    let flush = Compute { source: SIDE + config.word_bytes() - config.scan_bytes(), ..zeros };
    let products = beats * config.scan_per_pec() / config.multipliers_per_pec;
    let mut cases = vec![
        ("a task of zeros", scan, [beats, tasks]),
        ("the longest task", Compute { tap_rows: most, ..scan }, [most, tasks]),
        ("a beat more than a task holds", Compute { tap_rows: most + 1, ..scan }, [most + 1, tasks + 1]),
        (
            "two tasks without zeros",
            Compute { tap_rows: 2 * beats, ..dense(config, core) },
            [2 * products; 2],
        ),
        ("a task whose beats end with their word", flush, [beats, tasks]),
        ("a task without zeros", dense(config, core), [products; 2]),
    ];
    if config.has_shared() {
        let shared = [("a task in the shared memory", zeros), ("a task of its padding", scan)];
        cases.extend(
            shared.map(|(unit, task)| (unit, Compute { source_shared: true, ..task }, [beats, tasks])),
        );
    }
    if config.scan_bytes() > 1 {
        let crossing = Compute { source: flush.source + 1, ..zeros };
        cases.push(("a task whose beats cross a word", crossing, [2 * beats, tasks]));
        let spanning =
            ("such a task in the shared memory", Compute { source_shared: true, ..crossing }, [beats, tasks]);
        cases.extend(config.has_shared().then_some(spanning));
        cases.push(("such a task of padding", Compute { source: crossing.source, ..scan }, [beats, tasks]));
    }
    cases.into_iter().try_for_each(|(unit, compute, cycles)| {
        position(meter, unit, (Layer::default(), compute), cycles, WaitScan)
    })
}

fn windows(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    const TAPS: u32 = 11;
    let (window, multiplying) =
        (Compute { tap_columns: TAPS, raw: true, ..one_sum(core) }, TAPS.div_ceil(config.window_taps()));
    let [depthwise, max] = [Operator::Depthwise, Operator::Max].map(|op| layer(op, Combine::None));
    let sliding = Layer { kept_columns: TAPS - 1, kept_taps: TAPS - 1, ..depthwise };
    position(meter, "a window", (depthwise, window), [TAPS, multiplying], WaitScan)?;
    position(meter, "a maximum", (max, window), [TAPS; 2], WaitScan)?;
    position(meter, "a window that keeps its columns", (sliding, window), [multiplying; 2], WaitScan)
}

fn side_operands(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let (max, word, steps) = (layer(Operator::Max, Combine::None), config.word_bytes(), config.block_steps());
    let partial = Compute { side: Side::Sums, side_terms: config.cores, raw: true, ..one_sum(core) };
    position(meter, "a sum of partial sums", (max, partial), [1 + config.cores, 1], WaitScan)?;

    // The first read ends with its word, so any byte too many would take another.
    let (step_bytes, all_bytes) = (4 * config.step_lanes(), 4 * config.lanes);
    let crosses = |start: &u32| (word - step_bytes + start) % word + step_bytes.min(all_bytes - start) > word;
    let crossings = (0..steps).map(|step| step * step_bytes).filter(crosses).count() as u32;
    let sides =
        [(Side::Scalar, 1, 1), (Side::Bytes, config.lanes, 1), (Side::Sums, step_bytes, steps + crossings)];
    for (side, bytes, reads) in sides {
        let compute = Compute {
            side,
            side_address: word - bytes,
            side_terms: 1,
            tap_rows: steps,
            ..block(config, core)
        };
        position(meter, &format!("a block with {side:?}"), (max, compute), [steps + reads, steps], WaitScan)?;
    }
    Ok(())
}

fn results(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let (block, steps) = (block(config, core), config.block_steps());
    let crossing = Compute { dest: config.word_bytes() - 1, raw: true, ..one_sum(core) };
    position(
        meter,
        "a result that crosses a word",
        (layer(Operator::Sum, Combine::None), crossing),
        [2, 1],
        WaitOutput,
    )?;
    // A square's steps come in bursts, so the bench of the requantisers times those.
    let steady = |combine: &&Combine| combine.passes() == combine.step_cycles();
    for &combine in
        Combine::ALL.iter().filter(steady).filter(|combine| config.onnx_rounding || combine.passes() == 1)
    {
        let layer = layer(Operator::Sum, combine);
        let (unit, passes) = (format!("a block that combines by {combine:?}"), combine.step_cycles());
        position(meter, &unit, (layer, block), [steps * passes, 1], WaitOutput)?;
    }
    if config.fused_elementwise && steps >= 4 {
        let mut fused = layer(Operator::Sum, Combine::Add);
        fused.finish.fused.present = true;
        // So many blocks are a whole number of the fuser's turns.
        let row = |turns| program(config, fused, Compute { columns: turns * FUSED_STEPS, ..block });
        let cycles = (steps * FUSED_STEPS) as f32 * Combine::Add.fused_step_cycles();
        meter.check("a turn of fused blocks", 8, row, &[(Cycles, cycles as u32)])?;
    }
    // Partial sums fill their queue, so the multipliers wait for the scan and the drain by turns.
    let slowest = if config.onnx_rounding { Combine::FloatSubtract } else { Combine::Multiply };
    let (slow, backlog) =
        (layer(Operator::Sum, slowest), Compute { side: Side::Sums, side_terms: 2, ..block });
    let row = |columns| program(config, slow, Compute { columns, ..backlog });
    let (draining, reading) = (steps * (1 + slowest.passes()), 1 + 2 * steps);
    let cycles = draining.max(reading);
    // Its steps' slow passes stretch the wait for room among the side operands.
    let more = hindrance(config, backlog, 2 * steps);
    meter.check_sharing(
        "a slow block with partial sums",
        512_u32.div_ceil(cycles),
        row,
        &[(Cycles, cycles)],
        more,
    )
}

fn beside_transfers(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let (layer, scan) = (set_layer(Layer::default()), scan(config, core));
    let scan = Compute { dest_shared: config.has_shared(), height: 1, row_bytes: 1, ..scan };
    let scanning = |columns| (NO_WAIT, Body::Compute(Compute { columns, ..scan }));
    let to = if config.has_shared() { Space::Shared } else { Local };
    let moving = |count| rows(copy(Core, core, [Local, to], config.word_bytes()), count);
    // The scan's results share the write port, and without a shared memory the banks too.
    let rivals = |count: u32| if config.has_shared() { 0.1 } else { count as f32 };
    let first = |cycles| [(CyclesOf(0), cycles)];
    let beside = |count| vec![layer, moving(count), scanning(1000 / config.task_beats())];
    meter.check_sharing("a word that is moved beside a scan", 240, beside, &first(2), rivals(2))?;
    let (beside, beats) = (|columns| vec![layer, scanning(columns), moving(1000)], config.task_beats());
    meter.check_sharing(
        "a task that is scanned beside a move",
        8,
        beside,
        &first(2 * beats),
        rivals(beats + 1),
    )?;

    // Each write takes the weight RAMs' one port. Rows that arrive together are one write. A scan that is no
    // faster than the multipliers leaves them idle whenever a result takes its bank.
    if config.fill_rows() == 1 && (config.has_shared() || config.scan_per_pec() > config.multipliers_per_pec)
    {
        let products = config.task_beats() * config.scan_per_pec() / config.multipliers_per_pec;
        let columns = (400 + 64 * config.weight_row_bytes().div_ceil(config.bus_bytes)).div_ceil(products);
        let loading = |count| {
            let mut steps = program(config, Layer::default(), Compute { columns, ..dense(config, core) });
            steps.push((1, logged::fill(config, core, [Input, Weights], count).1));
            steps
        };
        let each = [(CyclesOf(4), 1)];
        meter.check("a weight row that arrives under full multipliers", 32, loading, &each)?;
    }
    Ok(())
}

fn waiting(meter: &mut Meter, config: &Config, core: u32) -> Result<(), Fault> {
    let layer = set_layer(Layer { op: Operator::Sum, ..Layer::default() });
    let raw = Compute { raw: true, ..one_sum(core) };
    // The byte is read and written in one bank, which takes two cycles.
    let moving = |cycles: u32| rows(copy(Core, core, [Local; 2], 1), cycles / 2);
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
    let window = Compute { tap_rows: 20, dest_shared: config.has_shared(), ..raw };
    meter.check_sharing(
        "an instruction that follows at once",
        4,
        series(window, NO_WAIT),
        &[(Cycles, 20 + GAP_CYCLES)],
        hindrance(config, window, 20),
    )?;

    let (scanning, way) = (13 + config.presum_cycles(), 2 * config.tree_levels());
    let steps = config.block_steps();
    let block = block(config, core);
    for (unit, compute, [finishing, draining]) in [
        ("a raw sum in turn", raw, [5, 2]),
        (
            "a block of bytes in turn",
            block,
            [5 + Combine::None.latency() + steps, if steps > 1 { steps + 2 } else { 2 }],
        ),
    ] {
        let each = [
            (Cycles, scanning + 1 + finishing + way),
            (Spent(core, WaitScan), scanning),
            (Spent(core, Busy), 1),
            (Spent(core, WaitOutput), draining),
            (Spent(core, WaitInput), finishing - draining + way),
        ];
        meter.check(unit, 4, series(compute, 0), &each)?;
    }
    // A convolution's period goes up the chain and comes back.
    let convolutions = |count| {
        let steps = series(Compute { run_bytes: 1, ..raw }, 0)(count);
        [&[set_layer(Layer::default())], &steps[1..]].concat()
    };
    meter.check(
        "a convolution in turn",
        4,
        convolutions,
        &[(Cycles, scanning + config.chain_cycles() + 5 + way)],
    )?;
    Ok(())
}
