//! The unpacker gives every row of every load once, to its cores, and reports a load's end after its last row.

use std::collections::VecDeque;

use hdl_gen::{Types, bus::piece};
use pecring_spec::isa::{Coding, RowFormat, Space};
use pecring_spec::record::{Choice, Record};
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::{Bits, Failure, Pace, Source, ensure, ensure_eq, step};

/// Cycles in which a row must follow its last piece, or the row before.
const PATIENCE: u32 = 3;

/// The rows of each load.
pub fn cases() -> impl Strategy<Value = Vec<u32>> {
    prop::collection::vec(prop_oneof![1..4u32, 1..80u32], 1..12)
}

/// A row's cores, and each PEC's weight for each lane.
type Row = (u64, Vec<u8>);

/// Runs of bytes that differ in their width and their share of zeros, with the extremes of each width.
fn weights(count: u32, coding: Coding, rng: &mut SmallRng) -> Vec<u8> {
    let (mut bytes, most_bits) = (Vec::new(), if coding == Coding::Narrow { 4 } else { 8 });
    while bytes.len() < count as usize {
        let (bits, zeros) =
            (rng.random_range(1..=most_bits), [0.0, 0.0, 0.5, 0.9, 1.0][rng.random_range(0..5)]);
        for _ in 0..1 << rng.random_range(2..9) {
            let value = [i8::MIN, i8::MAX, rng.random(), rng.random()][rng.random_range(0..4)] >> (8 - bits);
            bytes.push(if rng.random_bool(zeros) { 0 } else { value as u8 });
        }
    }
    bytes.truncate(count as usize);
    bytes
}

/// Makes up a load: its pieces, and the rows that they hold.
fn load(t: &Types, rows: u32, is_reported: bool, rng: &mut SmallRng) -> (Vec<Bits>, Vec<Row>) {
    let unused_lanes = if rng.random() { 0 } else { rng.random_range(0..t.lanes) };
    let coding =
        if t.packs_weights() { *Coding::ALL.choose(rng).expect("there are codings") } else { Coding::Plain };
    let format = RowFormat { unused_lanes, repeated: rng.random_bool(0.3), coding };
    let (pitch, cores) = (
        format.plain_bytes(t),
        if rng.random() { 1 } else { rng.random_range(1..=u32::MAX >> (32 - t.cores)) },
    );
    let plain = weights(rows * pitch, coding, rng);
    let row = |packed: &[u8]| {
        let weight = |at: u32| {
            let (pec, lane) = (at / t.lanes, at % t.lanes);
            if lane < t.lanes - unused_lanes {
                packed[format.place(pec as usize, lane as usize, t)]
            } else {
                0
            }
        };
        (cores.into(), (0..t.pecs_per_chain * t.lanes).map(weight).collect())
    };
    let (rows, bytes) = (plain.chunks(pitch as usize).map(row).collect(), format.pack(&plain, t));
    assert_eq!(format.coded_bytes(&plain, t), Some(bytes.len()));

    // A source that is not aligned as the destination is splits every beat at the same place.
    let split = if rng.random() { 0 } else { rng.random_range(0..t.bus_bytes) };
    let addresses: Vec<_> = (0..bytes.len() as u32).collect();
    let format_bits = Bits(format.encode(t).expect("it fits")).get(0, t.of::<RowFormat>().width()) as u32;
    let piece = |run: &[u32]| {
        let mut data = Bits::random(rng, 8 * t.bus_bytes);
        run.iter().for_each(|&at| data.0[(at % t.bus_bytes) as usize] = bytes[at as usize]);
        let last = is_reported && run.last() == addresses.last();
        let place = [("to", Space::Weights as u32), ("address", run[0]), ("bytes", run.len() as u32)];
        let rest = [("cores", cores), ("format", format_bits), ("last", last.into())];
        Bits::random(rng, piece(t).width()).with_numbers(piece(t), &[place, rest].concat()).with(
            piece(t),
            "data",
            data,
        )
    };
    (addresses.chunk_by(|_, next| ![0, split].contains(&(next % t.bus_bytes))).map(piece).collect(), rows)
}

pub fn run(dut: &mut Sim, t: &Types, loads: &impl AsRef<[u32]>, pace: Pace) -> Result<(), Failure> {
    let (mut source, mut rng) = (Source::new(dut, "piece", pace), pace.rng("loads"));
    // `ends` has the count of rows up to the end of each load that is reported.
    let (mut due, mut ends) = (VecDeque::new(), VecDeque::new());
    for &rows in loads.as_ref() {
        let is_reported = rng.random();
        let (pieces, rows) = load(t, rows, is_reported, &mut rng);
        pieces.into_iter().for_each(|piece| source.push(0, piece));
        due.extend(rows);
        ends.extend(is_reported.then_some(due.len()));
    }
    let (all, lanes, mut quiet) = (due.len(), t.lanes as usize, 0);
    while !due.is_empty() || !ends.is_empty() {
        step(dut, &mut [&mut source])?;
        let (cores, data) = (dut.get("unpacked_valid"), Bits::of(dut, "unpacked_data").0);
        let count = if cores == 0 { 0 } else { dut.get("unpacked_rows").trailing_ones() as usize };
        for row in 0..count {
            let shares = data.chunks(lanes * t.fill_rows() as usize).take(t.pecs_per_chain as usize);
            let weights = shares.flat_map(|share| &share[row * lanes..][..lanes]).copied().collect();
            ensure_eq!(Some((cores, weights)), due.pop_front(), "the cores and weights of a row");
        }
        if dut.is_high("closed") {
            ensure_eq!(Some(all - due.len()), ends.pop_front(), "the rows before the end of a load");
        }
        quiet = if count == 0 && source.is_empty() { quiet + 1 } else { 0 };
        ensure!(quiet < PATIENCE + 2 * t.decode_cycles(), "a row or the end of a load never comes");
    }
    Ok(())
}
