//! The shared memory returns what was written, and keeps a port waiting only for its own bank, and for less than a round.

use std::collections::HashMap;

use hdl_gen::Types;
use hdl_gen::fabric::{read_request, write_request};
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::{Bits, Failure, Pace, Source, ensure, ensure_eq, step};

#[derive(Clone, Debug)]
pub struct Case {
    /// How many words the ports compete for.
    words: usize,
    /// Reads, and writes, of each port.
    requests: usize,
}

pub fn cases() -> impl Strategy<Value = Case> {
    (prop_oneof![1..3usize, 1..60usize], 1..80usize).prop_map(|(words, requests)| Case { words, requests })
}

/// The XOR of the digits of a word's address.
fn bank(t: &Types, word: u64) -> u64 {
    let banks = u64::from(t.shared_banks);
    if word == 0 { 0 } else { (word % banks) ^ bank(t, word / banks) }
}

pub fn run(dut: &mut Sim, t: &Types, case: &Case, pace: Pace) -> Result<(), Failure> {
    let (read, write, mut rng) = (*read_request(t), *write_request(t), pace.rng("requests"));
    let (ports, size, words) = (t.cores as usize + 1, t.word_bytes(), t.shared_bytes() / t.word_bytes());
    // Addresses that differ in one bit would show a lost address line.
    let mut pool = vec![[0, words - 1, rng.random_range(0..words)][rng.random_range(0..3)]];
    while pool.len() < case.words {
        pool.push((pool[rng.random_range(0..pool.len())] ^ 1 << rng.random_range(0..=words.ilog2())) % words);
    }
    let [mut reads, mut writes] = ["read", "write"].map(|name| Source::new(dut, name, pace));
    for port in (0..ports).cycle().take(ports * case.requests) {
        for (source, record) in [(&mut reads, read), (&mut writes, write)] {
            let word = *pool.choose(&mut rng).expect("the pool has a word");
            let request = Bits::random(&mut rng, record.width());
            // Padding is read from any address, even past the end.
            let is_padding = record.width() == read.width() && rng.random_bool(0.1);
            source
                .push(port, if is_padding { request } else { request.with(record, "word", u64::from(word)) });
        }
    }

    let (mut contents, mut waits) = (HashMap::new(), [vec![0; ports], vec![0; ports]]);
    while !reads.is_empty() || !writes.is_empty() {
        step(dut, &mut [&mut reads, &mut writes])?;
        for ((source, record), waits) in [(&reads, read), (&writes, write)].into_iter().zip(&mut waits) {
            let bank = |request: &Bits| bank(t, request.number(record, "word"));
            let is_busy = |waiting| source.sent.iter().any(|served| bank(&served.data) == bank(waiting));
            ensure!(source.offers().all(is_busy), "a request waits for a free bank in cycle {}", dut.cycle());
            for (port, wait) in waits.iter_mut().enumerate() {
                *wait = if source.offering >> port & 1 == 1 { *wait + 1 } else { 0 };
                ensure!(*wait < ports, "port {port} has waited {wait} cycles");
            }
        }
        // A byte that is read while it is written may have any value.
        let mut written = HashMap::new();
        for request in writes.sent.drain(..) {
            let [word, mask] = ["word", "mask"].map(|name| request.data.number(write, name));
            let bytes = request.data.field(write, "data").0.into_iter().enumerate();
            written.extend(bytes.filter(|(at, _)| mask >> at & 1 == 1).map(|(at, byte)| ((word, at), byte)));
        }
        let returned = Bits::of(dut, "read_words");
        for request in reads.sent.drain(..) {
            let word = request.data.number(read, "word");
            for (at, byte) in returned.slice(request.way as u32 * 8 * size, 8 * size).0.iter().enumerate() {
                if let Some(expected) =
                    contents.get(&(word, at)).filter(|_| !written.contains_key(&(word, at)))
                {
                    ensure_eq!(byte, expected, "byte {at} of word {word} at port {}", request.way);
                }
            }
        }
        contents.extend(written);
    }
    Ok(())
}
