//! The row unit, with the compiler's constants in a memory that answers late, against the golden model.

use std::collections::VecDeque;

use hdl_gen::Types;
use hdl_gen::engine::result;
use hdl_gen::row_unit::{row, row_read, row_settings};
use pecring_compiler::rescale::{self, RowConstants};
use pecring_golden::Builder;
use pecring_model::{Arithmetic, Graph, Shape};
use pecring_spec::Config;
use pecring_spec::isa::Operator;
use pecring_spec::requant::Rounding;
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::Rng;
use rand::rngs::SmallRng;

use crate::{Agent, Bits, Failure, Pace, Source, ensure, ensure_eq, step};

/// The unit may count on this many cycles between a read and its word.
const LEAST_LATENCY: u64 = 3;
const ROWS: usize = 6;

#[derive(Clone, Copy, Debug)]
pub enum Work {
    TfliteSoftmax,
    OnnxSoftmax,
    LayerNorm,
}

/// Each instruction's operator, and the length of its rows.
pub fn cases(config: &Config) -> impl Strategy<Value = Vec<(Work, usize)>> {
    // A normalisation's constants take eight times its row.
    let longest = (1_usize << config.address_bits() >> 4).min(600);
    let work =
        prop::sample::select(&[Work::TfliteSoftmax, Work::OnnxSoftmax, Work::LayerNorm, Work::LayerNorm][..]);
    prop::collection::vec((work, prop_oneof![3 => 1..10usize, 4 => 1..40usize, 1 => 1..=longest]), 1..4)
}

/// A row that is flat, has one outlier, has only extremes, or spreads a little or widely.
fn values(length: usize, rng: &mut SmallRng) -> Vec<i8> {
    let (kind, centre, outlier) = (rng.random_range(0..6), rng.random::<i8>(), rng.random_range(0..length));
    let value = |at| match kind {
        0 => centre,
        1 if at != outlier => centre,
        2 => [i8::MIN, i8::MAX][rng.random_range(0..2)],
        3 => centre.saturating_add(rng.random_range(-3..=3)),
        _ => rng.random(),
    };
    (0..length).map(value).collect()
}

fn layer(work: Work, length: usize, seed: u64) -> Graph {
    let arithmetic = if matches!(work, Work::TfliteSoftmax) { Arithmetic::Tflite } else { Arithmetic::Onnx };
    let mut net = Builder::new(arithmetic, seed);
    let input = net.input(Shape::new(1, ROWS, length));
    let output = if matches!(work, Work::LayerNorm) { net.layer_norm(input) } else { net.softmax(input) };
    net.finish(&[output])
}

/// The engine's reader and result writer. The rows and the constants lie in different memories.
struct Engine<'a> {
    t: &'a Types,
    pace: Pace,
    rng: SmallRng,
    /// The local memory and the shared one.
    memories: [Vec<u8>; 2],
    /// Each open read's word, and the cycle from which it may come.
    words: VecDeque<(u64, Vec<u8>)>,
    /// The place and the bytes of each result that is not yet reserved, and the bytes of those that are.
    due: VecDeque<([u64; 4], Vec<u8>)>,
    reserved: VecDeque<Vec<u8>>,
    rows_ended: usize,
    last_progress: u64,
}

impl Agent for Engine<'_> {
    fn drive(&mut self, dut: &mut Sim) {
        let [reads, answers, has_room] = [(); 3].map(|()| !self.rng.random_bool(self.pace.sink_stall));
        let is_due = answers && self.words.front().is_some_and(|(due, _)| *due <= dut.cycle());
        let word = is_due.then(|| self.words.pop_front()).flatten();
        dut.set("read_ready", reads.into());
        dut.set("word_valid", word.is_some().into());
        dut.set_bytes("word", &word.map_or_else(|| Bits::random(&mut self.rng, 64).0, |(_, word)| word));
        dut.set("result_room", (has_room && self.reserved.len() < self.t.result_depth() as usize).into());
    }

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        let t = self.t;
        if dut.is_high("read_valid") && dut.is_high("read_ready") {
            let read = Bits::of(dut, "read_data");
            let [shared, address, bytes] =
                ["shared", "address", "bytes"].map(|name| read.number(row_read(t), name) as usize);
            let Some(word) = self.memories[shared].get(address..address + bytes) else {
                return Err(Failure::fail(format!("a read at {address} runs past the end of the data")));
            };
            let mut word = word.to_vec();
            word.resize(t.row_read_bytes() as usize, i8::MIN as u8);
            self.words.push_back((dut.cycle() + LEAST_LATENCY, word));
        }
        if dut.is_high("result_valid") {
            ensure!(dut.is_high("result_room"), "a result is reserved without room");
            let (found, (place, bytes)) =
                (Bits::of(dut, "result_place"), self.due.pop_front().unwrap_or_default());
            let found = ["shared", "address", "bytes", "last"].map(|name| found.number(result(t), name));
            ensure_eq!(found, place, "the place of a result");
            self.reserved.push_back(bytes);
        }
        if dut.is_high("bytes_valid") {
            let expected = self.reserved.pop_front();
            let count = expected.as_ref().map_or(0, Vec::len);
            ensure_eq!(Some(dut.bytes("bytes")[..count].to_vec()), expected, "the bytes of a result");
            self.last_progress = dut.cycle();
        }
        if dut.is_high("word_valid") || dut.is_high("bytes_valid") {
            ensure!(dut.is_high("busy"), "the unit is not busy while values move");
            self.last_progress = dut.cycle();
        }
        self.rows_ended += usize::from(dut.is_high("row_ends"));
        Ok(())
    }

    fn last_progress(&self) -> u64 {
        self.last_progress
    }
}

impl Engine<'_> {
    /// Puts the bytes at a random address of a memory, as its last, and gives that address.
    fn place(&mut self, shared: bool, bytes: impl ExactSizeIterator<Item = u8>) -> u32 {
        let address = self.rng.random_range(0..=(1 << self.t.address_bits()) - bytes.len());
        self.memories[usize::from(shared)] = std::iter::repeat_n(0x55, address).chain(bytes).collect();
        address as u32
    }

    /// Sets up an instruction, and gives its settings and rows.
    fn load(&mut self, work: Work, length: usize) -> (Bits, Vec<Bits>) {
        let (t, graph) = (self.t, layer(work, length, self.rng.random()));
        let input: Vec<_> = (0..ROWS).flat_map(|_| values(length, &mut self.rng)).collect();
        let output = pecring_golden::run(&graph, std::slice::from_ref(&input)).outputs(&graph).remove(0);
        let RowConstants { operator, finish, bytes } =
            rescale::on_rows(t, &graph, &graph.nodes[0]).expect("the builder's scales are in range");
        let [source_shared, dest_shared]: [bool; 2] = self.rng.random();
        let source = self.place(source_shared, input.iter().map(|value| *value as u8));
        let settings = [
            ("softmax", (operator == Operator::Softmax).into()),
            ("rounds_terms", (finish.rounding == Rounding::Double).into()),
            ("length", length as u32),
            ("zero", finish.zero as u32),
            ("source_shared", source_shared.into()),
            ("dest_shared", dest_shared.into()),
            ("constants_shared", (!source_shared).into()),
            ("constants", self.place(!source_shared, bytes.into_iter())),
        ];
        let (chunk, mut rows) = (t.chunk_bytes() as usize, Vec::new());
        for (index, output) in output.chunks(length).enumerate() {
            let (dest, last) =
                (self.rng.random_range(0..(1 << t.address_bits()) - length), index + 1 == ROWS);
            let fields =
                [("source", source + (index * length) as u32), ("dest", dest as u32), ("last", last.into())];
            rows.push(Bits::default().with_numbers(row(t), &fields));
            for (offset, values) in (0..).step_by(chunk).zip(output.chunks(chunk)) {
                let ends = last && offset + values.len() == length;
                let place =
                    [dest_shared.into(), dest + offset, values.len(), ends.into()].map(|field| field as u64);
                self.due.push_back((place, values.iter().map(|value| *value as u8).collect()));
            }
        }
        (Bits::default().with_numbers(row_settings(t), &settings), rows)
    }
}

pub fn run(dut: &mut Sim, t: &Types, case: &impl AsRef<[(Work, usize)]>, pace: Pace) -> Result<(), Failure> {
    let mut source = Source::new(dut, "row", pace);
    let (memories, words, due, reserved) = Default::default();
    let rng = pace.rng("engine");
    let mut engine = Engine { t, pace, rng, memories, words, due, reserved, rows_ended: 0, last_progress: 0 };
    for &(work, length) in case.as_ref() {
        let (settings, rows) = engine.load(work, length);
        dut.set_bytes("settings", &settings.0);
        rows.into_iter().for_each(|row| source.push(0, row));
        while !source.is_empty() {
            step(dut, &mut [&mut source, &mut engine])?;
        }
        let left = engine.due.len() + engine.reserved.len() + engine.words.len();
        ensure_eq!(left, 0, "the results and reads that are open when the last row is taken");
        ensure_eq!(std::mem::take(&mut engine.rows_ended), ROWS, "the rows that have ended");
    }
    Ok(())
}
