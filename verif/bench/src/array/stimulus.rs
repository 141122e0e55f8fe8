//! Tasks for the array, and what they must yield.

use std::collections::VecDeque;

use hdl_gen::Types;
use hdl_gen::array::{beat, task};
use pecring_spec::Config;
use pecring_spec::isa::{Operands, Operator, weight_of};
use proptest::prelude::*;
use rand::Rng;
use rand::rngs::SmallRng;

use crate::Bits;

/// Where the non-zeros of a convolution's task fall.
#[derive(Clone, Copy, Debug)]
enum Zeros {
    All,
    None,
    /// This many in 16 are not zero.
    Scattered(u32),
    /// One PEC has no zeros, and the others little else.
    HeavyPec(u32),
}

/// Sums that run back to back on one set of weights.
#[derive(Clone, Debug)]
pub struct Round {
    /// Each sum's operator, and the beats and zeros of its tasks.
    sums: Vec<(Operator, Vec<(u32, Zeros)>)>,
    /// Beats for the drain, which the array must ignore, come in between.
    side_beats: bool,
    /// The chance of a weight write in each cycle.
    pub fill_rate: f64,
}

pub fn cases(config: &Config) -> impl Strategy<Value = Vec<Round>> {
    use Operator::*;
    let (most, pecs) = (config.task_beats(), config.pecs_per_chain);
    let zeros = move || {
        let (scattered, heavy) = ((1..16u32).prop_map(Zeros::Scattered), (0..pecs).prop_map(Zeros::HeavyPec));
        prop_oneof![1 => Just(Zeros::All), 1 => Just(Zeros::None), 3 => scattered, 2 => heavy]
    };
    let operator = || prop::sample::select(&[Convolve, Convolve, Convolve, Depthwise, Sum, Max][..]);
    let beats = prop_oneof![1..4u32, 1..=most, 1..=config.task_taps()];
    let mixed = prop::collection::vec((operator(), prop::collection::vec((beats, zeros()), 1..4)), 1..16);
    let uniform = (operator(), prop_oneof![Just(1), 1..=most], zeros(), 1..200u32).prop_map(
        |(op, beats, zeros, count)| vec![(op, vec![(beats, zeros)]); count.min(400 / beats) as usize],
    );
    let round = (
        prop_oneof![2 => mixed, 1 => uniform],
        any::<bool>(),
        prop::sample::select(&[0.0, 0.0, 0.3, 1.0][..]),
    );
    prop::collection::vec(
        round.prop_map(|(sums, side_beats, fill_rate)| Round { sums, side_beats, fill_rate }),
        1..4,
    )
}

/// A byte that is often an extreme.
fn byte(rng: &mut SmallRng) -> i8 {
    [i8::MIN, i8::MAX, 0, rng.random(), rng.random()][rng.random_range(0..5)]
}

/// Half of the weight buffer. Its first row holds ones, and in its first half all PECs have the same
/// weights, as lanewise tasks need.
pub struct Weights {
    first_row: u32,
    rows: Vec<Vec<i8>>,
}

impl Weights {
    pub fn random(t: &Config, first_row: u32, rng: &mut SmallRng) -> Weights {
        let extreme = rng.random_bool(0.15).then_some(i8::MIN);
        let row = |row| {
            let copies = if row < t.weight_rows / 4 { t.pecs_per_chain } else { 1 };
            let fixed = if row == 0 { Some(1) } else { extreme };
            let own = (0..t.pecs_per_chain * t.lanes / copies).map(|_| fixed.unwrap_or_else(|| byte(rng)));
            own.collect::<Vec<_>>().repeat(copies as usize)
        };
        Weights { first_row, rows: (0..t.weight_rows / 2).map(row).collect() }
    }

    /// The other half.
    pub fn next(&self, t: &Config, rng: &mut SmallRng) -> Weights {
        Weights::random(t, self.first_row + t.weight_rows / 2, rng)
    }

    pub fn rows(&self) -> impl Iterator<Item = (u32, &Vec<i8>)> {
        (self.first_row..).zip(&self.rows)
    }
}

pub struct Beat {
    pub record: Bits,
    pub bytes: Vec<i8>,
    pub closes: bool,
}

/// What a task gives the multipliers to do.
pub struct Task {
    /// The beats since the previous task's last.
    pub beats: u32,
    /// Each PEC's count.
    pub operands: Vec<u32>,
    pub taps: u32,
}

#[derive(Default)]
pub struct Script {
    pub beats: Vec<Beat>,
    pub tasks: Vec<Task>,
    /// How many tasks precede each result, and its lanes.
    pub sums: Vec<(usize, Vec<i32>)>,
}

/// The codes of a beat's `feed`.
const OPERANDS: u32 = 0;
const TAPS: u32 = 1;
const SIDE: u32 = 2;

struct Writer<'a> {
    t: &'a Types,
    weights: &'a Weights,
    rng: &'a mut SmallRng,
    script: Script,
    /// Taps that the previous window left for the next.
    kept: VecDeque<Vec<i8>>,
    op: Operator,
    /// Whether each two lanes are the halves of a 16-bit value.
    in_pairs: bool,
    zero: i8,
    weight_zero: i8,
    totals: Vec<i32>,
}

impl Script {
    pub fn new(t: &Types, round: &Round, weights: &Weights, rng: &mut SmallRng) -> Script {
        let (script, kept) = Default::default();
        let mut writer = Writer {
            t,
            weights,
            rng,
            script,
            kept,
            op: Operator::Convolve,
            in_pairs: false,
            zero: 0,
            weight_zero: 0,
            totals: Vec::new(),
        };
        for (index, (op, tasks)) in round.sums.iter().enumerate() {
            (writer.op, writer.zero) = (*op, byte(writer.rng));
            writer.in_pairs = *op == Operator::Max && t.has_int16() && writer.rng.random();
            writer.weight_zero = if t.uint8_weights && *op != Operator::Max { byte(writer.rng) } else { 0 };
            writer.totals = vec![if *op == Operator::Max { i32::MIN } else { 0 }; t.lanes as usize];
            let slides = round.sums.get(index + 1).is_some_and(|next| next.0 == *op && *op != Operator::Max);
            for (number, &(beats, zeros)) in tasks.iter().enumerate() {
                let (before, last) = (writer.script.beats.len(), number + 1 == tasks.len());
                if round.side_beats && writer.rng.random_bool(0.2) {
                    writer.beat(SIDE, 0, Vec::new(), None);
                }
                let (operands, taps) = match op {
                    Operator::Convolve => (writer.convolve(beats, zeros, last), 0),
                    _ => (vec![0; t.pecs_per_chain as usize], writer.lanewise(beats, last, slides)),
                };
                let beats = (writer.script.beats.len() - before) as u32;
                writer.script.tasks.push(Task { beats, operands, taps });
            }
            writer.script.sums.push((writer.script.tasks.len(), writer.totals.clone()));
        }
        writer.script
    }
}

impl Writer<'_> {
    /// `closing` has the fields that only a task's last beat gives. All else is garbage.
    fn beat(&mut self, feed: u32, row: u32, mut bytes: Vec<i8>, closing: Option<&[(&str, u32)]>) {
        let (beat, task, closes) = (beat(self.t), task(self.t), closing.is_some());
        let operands = if self.in_pairs { Operands::Halves } else { Operands::Bytes };
        let work = Bits::random(self.rng, task.width())
            .with_numbers(task, &[("operands", operands as u32)])
            .with_numbers(task, &[("op", self.op as u32), ("zero", self.zero as u32)])
            .with_numbers(task, &[("top_weight", (127 - i32::from(self.weight_zero)) as u32)])
            .with_numbers(task, &[("grouped", 0), ("loads_indices", 0)])
            .with_numbers(task, closing.unwrap_or_default());
        let row = self.weights.first_row + row;
        let fields = [("feed", feed), ("bytes", bytes.len() as u32), ("row", row), ("close", closes.into())];
        let record =
            Bits::random(self.rng, beat.width()).with_numbers(beat, &fields).with(beat, "work", work);
        if feed == OPERANDS {
            bytes.resize(self.t.scan_bytes() as usize, self.zero);
        }
        self.script.beats.push(Beat { record, bytes, closes });
    }

    /// Adds a convolution's task, and gives each PEC's count of operands.
    fn convolve(&mut self, beats: u32, zeros: Zeros, last: bool) -> Vec<u32> {
        let (t, pecs) = (self.t, self.t.pecs_per_chain);
        let beats = if t.zero_skip { beats.min(t.task_beats()) } else { 1 };
        let mut operands = vec![0; pecs as usize];
        let farthest = self.rng.random_bool(0.2).then_some(if self.zero < 0 { i8::MAX } else { i8::MIN });
        for number in 1..=beats {
            let row = self.rng.random_range(0..=t.weight_rows / 2 - t.scan_per_pec());
            let is_short = matches!(zeros, Zeros::Scattered(_)) && self.rng.random_bool(0.3);
            let count = if is_short { self.rng.random_range(1..=t.scan_bytes()) } else { t.scan_bytes() };
            let mut bytes = Vec::new();
            for (pec, row) in (0..count).map(|at| (at % pecs, row + at / pecs)) {
                let odds = match zeros {
                    Zeros::All => 0,
                    Zeros::None => 16,
                    Zeros::Scattered(odds) => odds,
                    Zeros::HeavyPec(heavy) => 1 + 15 * u32::from(pec == heavy),
                };
                let other = farthest.unwrap_or_else(|| byte(self.rng));
                let other = if other == self.zero { other ^ 1 } else { other };
                let value = if self.rng.random_ratio(odds, 16) { other } else { self.zero };
                let weights = &self.weights.rows[row as usize][(pec * t.lanes) as usize..];
                let skipped = t.zero_skip && value == self.zero;
                operands[pec as usize] += u32::from(!skipped);
                for (total, weight) in self.totals.iter_mut().zip(weights) {
                    *total += (i32::from(value) - i32::from(self.zero))
                        * i32::from(weight_of(*weight as u8, self.weight_zero));
                }
                bytes.push(value);
            }
            let closing = [("row", self.weights.first_row + row), ("last", last.into())];
            self.beat(OPERANDS, row, bytes, (number == beats).then_some(&closing));
        }
        operands
    }

    /// Adds a lanewise task, and gives its count of taps. A window that slides leaves some for the next.
    fn lanewise(&mut self, beats: u32, last: bool, slides: bool) -> u32 {
        let (t, rows, kept) = (self.t, self.t.weight_rows / 4, self.kept.len() as u32);
        let taps = if self.op == Operator::Max { 1 } else { (kept + beats).min(t.task_taps()).min(rows) };
        let row = if self.op == Operator::Max { 0 } else { self.rng.random_range(0..=rows - taps) };
        let spent = if slides { self.rng.random_range(1..=taps) } else { taps };
        let closing =
            [("row", self.weights.first_row + row), ("taps", taps), ("spent", spent), ("last", last.into())];
        for number in kept + 1..=taps {
            let bytes: Vec<_> = (0..t.lanes).map(|_| byte(self.rng)).collect();
            self.kept.push_back(bytes.clone());
            self.beat(TAPS, row, bytes, (number == taps).then_some(&closing));
        }
        for (tap, bytes) in self.kept.iter().enumerate() {
            let weights =
                &self.weights.rows[row as usize + if self.op == Operator::Depthwise { tap } else { 0 }];
            if self.in_pairs {
                for (totals, bytes) in self.totals.chunks_mut(2).zip(bytes.chunks(2)) {
                    let halves = [0, 1].map(|half| i32::from(bytes[half]));
                    if halves.iter().rev().gt(totals.iter().rev()) {
                        totals.copy_from_slice(&halves);
                    }
                }
                continue;
            }
            for ((total, byte), weight) in self.totals.iter_mut().zip(bytes).zip(weights) {
                let product = i32::from(*byte) * i32::from(weight_of(*weight as u8, self.weight_zero));
                *total = if self.op == Operator::Max { product.max(*total) } else { *total + product };
            }
        }
        self.kept.drain(..spent as usize);
        taps
    }
}
