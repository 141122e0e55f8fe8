//! The requantisers, with the compiler's constants, against the golden model.

mod layers;

use std::collections::VecDeque;

use hdl_gen::Types;
use pecring_compiler::rescale::RescaleError;
use pecring_model::{Arithmetic, Op};
use pecring_spec::Config;
use pecring_spec::record::Record;
use pecring_spec::requant::Combine;
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use crate::{Failure, Pace, ensure, ensure_eq};
pub use layers::{Layers, Step, Value};

#[derive(Clone, Debug)]
pub(crate) enum Work {
    Convolutions,
    /// LiteRT's fully connected layers.
    Float64,
    Pools,
    /// With the spread of its scales.
    Elementwise(Op, i32),
    /// One input is so fine that it only breaks the ties of the other.
    Lopsided(Op),
    /// The layer changes at every step.
    Mixed,
}

const ELEMENTWISE: [Op; 9] =
    [Op::Add, Op::Add, Op::Sub, Op::Sub, Op::Mul, Op::Prelu, Op::SquaredDifference, Op::Max, Op::Min];

pub(crate) fn cases(config: &Config) -> impl Strategy<Value = (Arithmetic, Work)> {
    let mut arithmetics = Arithmetic::ALL.to_vec();
    arithmetics.retain(|arithmetic| config.onnx_rounding || !arithmetic.is_onnx());
    let elementwise = (prop::sample::select(ELEMENTWISE.to_vec()), 1..9);
    let work = prop_oneof![
        4 => Just(Work::Convolutions),
        1 => Just(Work::Float64),
        3 => Just(Work::Pools),
        8 => elementwise.prop_map(|(op, spread)| Work::Elementwise(op, spread)),
        3 => prop::sample::select(vec![Op::Add, Op::Sub, Op::SquaredDifference]).prop_map(Work::Lopsided),
        2 => Just(Work::Mixed),
    ];
    (prop::sample::select(arithmetics), work)
}

pub(crate) fn run(
    dut: &mut Sim,
    t: &Types,
    (arithmetic, work): &(Arithmetic, Work),
    pace: Pace,
) -> Result<(), Failure> {
    let mut layers = Layers::new(t, *arithmetic, pace.seed);
    // The compiler refuses the rare scales that the hardware cannot match.
    let refused = |error: RescaleError| Failure::reject(error.to_string());
    let steps = match work {
        Work::Convolutions => {
            // Under a coarse scale, the first of two roundings often decides.
            let ranges = [(900, -26..0), (900, -8..0), (300, -38..28)];
            ranges
                .into_iter()
                .flat_map(|(count, exponents)| layers.convolution(count, exponents, true))
                .collect()
        }
        Work::Float64 => {
            let mut layers = Layers::new(t, Arithmetic::Float64, pace.seed);
            [-12..0, -8..0, -3..28]
                .into_iter()
                .flat_map(|exponents| layers.convolution(300, exponents, true))
                .collect()
        }
        Work::Pools => [0, 0, 0, 1, 1, 1, 2].into_iter().flat_map(|kind| layers.pool(kind)).collect(),
        Work::Elementwise(op, spread) => layers.elementwise(op.clone(), 200, *spread).map_err(refused)?,
        Work::Lopsided(op) => (0..10).flat_map(|_| layers.lopsided(op.clone(), 100)).flatten().collect(),
        Work::Mixed => {
            let mut steps = [layers.convolution(200, -12..2, true), layers.pool(1), layers.pool(2)].concat();
            for op in ELEMENTWISE {
                steps.extend(layers.elementwise(op, 60, 2).map_err(refused)?);
            }
            steps.shuffle(&mut layers.rng);
            for step in &mut steps {
                step.finish.lookup = layers.rng.random();
                step.values.truncate(layers.rng.random_range(1..=2 * t.step_lanes() as usize));
            }
            steps
        }
    };
    feed(dut, t, &steps, pace.seed, pace.source_stall).map(drop)
}

/// When steps must be taken and leave: as early as keeps them in order, whatever their values.
#[derive(Default)]
struct Timetable {
    last_leaves: u64,
    /// The cycles in which a square's second way through the multiplier leaves no room for another's first.
    reserved: Vec<u64>,
}

impl Timetable {
    /// The cycle in which a step that is offered in cycle `now` leaves.
    fn book(&mut self, now: u64, combine: Combine) -> u64 {
        let latency = u64::from(combine.latency());
        let mut starts = now.max((self.last_leaves + 1).saturating_sub(latency));
        self.reserved.retain(|&cycle| cycle >= now);
        while self.reserved.contains(&starts) {
            starts += 1;
        }
        if combine == Combine::Square {
            self.reserved.push(starts + latency - u64::from(Combine::Add.latency()));
        }
        self.last_leaves = starts + u64::from(combine.passes() - 1) + latency;
        self.last_leaves
    }
}

/// Drives a step, or garbage. Unused lanes get garbage too.
fn offer(dut: &mut Sim, config: &Config, step: Option<&Step>, rng: &mut SmallRng) {
    let values = step.map_or(&[][..], |step| &step.values);
    let ports: [(_, Vec<u8>); 4] = [
        ("sums", values.iter().flat_map(|value| value.sum.to_le_bytes()).collect()),
        ("operands", values.iter().map(|value| value.operand as u8).collect()),
        ("channels", values.iter().flat_map(|value| value.channel.encode(config).unwrap()).collect()),
        ("finish", step.map_or(vec![], |step| step.finish.encode(config).unwrap())),
    ];
    for (port, mut bytes) in ports {
        let width = dut.width(port);
        bytes.resize_with(width.div_ceil(8) as usize, || rng.random());
        *bytes.last_mut().unwrap() &= u8::MAX >> (width.wrapping_neg() % 8);
        dut.set_bytes(port, &bytes);
    }
    dut.set("in_valid", step.is_some().into());
}

/// Runs the steps with garbage in every idle cycle, and gives the cycles that they took.
pub fn feed(dut: &mut Sim, config: &Config, steps: &[Step], seed: u64, idle: f64) -> Result<u64, Failure> {
    const PATIENCE: u64 = 20;
    let mut rng = SmallRng::seed_from_u64(seed);
    let table: [u8; 256] = rng.random();
    dut.set("in_valid", 0);
    dut.set("table_write", 1);
    for (row, entries) in table.chunks(config.table_word_bytes() as usize).enumerate() {
        dut.set("table_row", row as u64);
        dut.set_bytes("table_data", entries);
        dut.tick()?;
    }
    dut.set("table_write", 0);

    let (start, tag) = (dut.cycle(), |index: usize| u64::from(index.count_ones() % 2));
    let (mut timetable, mut due) = (Timetable::default(), VecDeque::new());
    let (mut sent, mut received, mut offering) = (0, 0, false);
    while received < steps.len() {
        if !offering {
            let step = steps.get(sent).filter(|_| !rng.random_bool(idle));
            offer(dut, config, step, &mut rng);
            dut.set("tag_i", tag(sent));
            due.extend(step.map(|step| timetable.book(dut.cycle(), step.finish.combine)));
            offering = step.is_some();
        }
        if offering && dut.is_high("in_ready") {
            (sent, offering) = (sent + 1, false);
        }
        dut.tick()?;
        ensure!(due.front().is_none_or(|due| dut.cycle() < due + PATIENCE), "step {received} never came out");
        if dut.is_high("out_valid") {
            let Step { finish, values } = &steps[received];
            for (value, &byte) in values.iter().zip(dut.bytes("bytes")) {
                let plain = value.expected as u8;
                let expected = if finish.lookup { table[usize::from(plain)] } else { plain };
                ensure_eq!(byte as i8, expected as i8, "{value:?} with {finish:?}");
            }
            ensure_eq!(dut.get("tag_o"), tag(received), "the tag of step {received}");
            ensure_eq!(Some(dut.cycle()), due.pop_front(), "the cycle in which step {received} left");
            received += 1;
        }
    }
    Ok(dut.cycle() - start)
}
