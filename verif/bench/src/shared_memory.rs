//! The shared memory returns what was written, serves each bank once a cycle and reads first, lets a reader
//! finish its run, and keeps a port waiting only for its own bank, and for at most two rounds.

use std::collections::{HashMap, HashSet};

use hdl_gen::Types;
use hdl_gen::fabric::{read_request, write_request};
use pecring_spec::queues::{READ_RUN, WRITE_PATIENCE};
use pecring_sv::Struct;
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::{Agent, Bits, Failure, Pace, Source, ensure, ensure_eq, step};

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

/// Which ports' reads span two banks, as it is before the clock's edge.
struct Spans(u64);

impl Agent for Spans {
    fn drive(&mut self, _: &mut Sim) {}

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        self.0 = dut.get("read_spans");
        Ok(())
    }

    fn last_progress(&self) -> u64 {
        0
    }
}

pub fn run(dut: &mut Sim, t: &Types, case: &Case, pace: Pace) -> Result<(), Failure> {
    let (read, write, mut rng) = (*read_request(t), *write_request(t), pace.rng("requests"));
    let (ports, size, words) = (t.cores as usize + 1, t.word_bytes(), t.shared_bytes() / t.word_bytes());
    // Addresses that differ in one bit would show a lost address line.
    let mut pool = vec![[0, words - 1, rng.random_range(0..words)][rng.random_range(0..3)]];
    while pool.len() < case.words {
        pool.push((pool[rng.random_range(0..pool.len())] ^ 1 << rng.random_range(0..=words.ilog2())) % words);
    }
    pool.push((pool[0] + 1) % words);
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

    let mut spans = Spans(0);
    let (mut contents, mut fairness) = (HashMap::new(), Fairness::new(ports));
    let mut runs = vec![Run::default(); t.shared_banks as usize];
    // The words granted a cycle before, by port, as far as they are known.
    let mut in_ram: Vec<(usize, Vec<Option<u8>>)> = Vec::new();
    while !reads.is_empty() || !writes.is_empty() || !in_ram.is_empty() {
        step(dut, &mut [&mut reads, &mut writes, &mut spans])?;
        let busy = fairness.check(t, [(&reads, read), (&writes, write)], dut.cycle())?;
        for (bank, run) in (0..).zip(&mut runs) {
            let is_here = |request: &Bits| request.number(read, "word") % u64::from(t.shared_banks) == bank;
            let offering = (0..ports).filter(|port| reads.offering >> port & 1 == 1).zip(reads.offers());
            let waiting: Vec<_> =
                offering.filter(|(_, offer)| is_here(offer)).map(|(port, _)| port).collect();
            run.check(reads.sent.iter().find(|sent| is_here(&sent.data)).map(|sent| sent.way), &waiting)?;
        }
        let returned = Bits::of(dut, "read_words");
        for (port, expected) in in_ram.drain(..) {
            let word = returned.slice(port as u32 * 8 * size, 8 * size).0;
            for (at, (byte, expected)) in word.into_iter().zip(expected).enumerate() {
                ensure_eq!(byte, expected.unwrap_or(byte), "byte {at} of a word at port {port}");
            }
        }
        for request in reads.sent.drain(..) {
            let [word, spill] = ["word", "spill"].map(|name| request.data.number(read, name));
            let spans = spans.0 >> request.way & 1 == 1;
            let is_idle = !busy.contains(&((word + 1) % u64::from(t.shared_banks)));
            ensure_eq!(spans, spill > 0 && is_idle, "whether the read of port {} spans", request.way);
            let byte = |at: usize| match at < spill as usize {
                true => contents.get(&(word + 1, at)).filter(|_| spans),
                false => contents.get(&(word, at)),
            };
            in_ram.push((request.way, (0..size as usize).map(|at| byte(at).copied()).collect()));
        }
        for request in writes.sent.drain(..) {
            let [word, mask] = ["word", "mask"].map(|name| request.data.number(write, name));
            let bytes = request.data.field(write, "data").0.into_iter().enumerate();
            contents.extend(bytes.filter(|(at, _)| mask >> at & 1 == 1).map(|(at, byte)| ((word, at), byte)));
        }
    }
    Ok(())
}

/// One bank's reads in a row by one port. A scan that loses its bank sooner stalls.
#[derive(Clone, Default)]
struct Run {
    /// The port, which has asked in every cycle since, and its reads so far.
    holder: Option<(usize, u32)>,
    /// A port whose run has ended while another waited.
    yielding: Option<usize>,
}

impl Run {
    fn check(&mut self, served: Option<usize>, waiting: &[usize]) -> Result<(), Failure> {
        self.holder.take_if(|(port, _)| served != Some(*port) && !waiting.contains(port));
        let Some(port) = served else { return Ok(()) };
        let (holder, before) = self.holder.unwrap_or((port, 0));
        ensure!(holder == port, "port {port} cuts a run short after {before} reads");
        ensure!(self.yielding != Some(port), "port {port} outstays its run");
        let is_last = before + 1 == READ_RUN;
        self.holder = (!is_last).then_some((port, before + 1));
        self.yielding = (is_last && !waiting.is_empty()).then_some(port);
        Ok(())
    }
}

/// Holds the banks to their rules of turn.
struct Fairness {
    /// Cycles for which each port's read, and its write, has waited.
    waits: [Vec<usize>; 2],
    /// Cycles running in which each port has asked to write.
    asked: Vec<usize>,
}

impl Fairness {
    fn new(ports: usize) -> Self {
        Self { waits: [vec![0; ports], vec![0; ports]], asked: vec![0; ports] }
    }

    /// Gives the banks that have granted a request.
    fn check(
        &mut self,
        t: &Types,
        sides: [(&Source, Struct); 2],
        cycle: u64,
    ) -> Result<HashSet<u64>, Failure> {
        let bank = |request: &Bits, record| request.number(record, "word") % u64::from(t.shared_banks);
        let served = sides.map(|(source, record)| {
            source.sent.iter().map(|sent| bank(&sent.data, record)).collect::<Vec<_>>()
        });
        let waiting = sides
            .map(|(source, record)| source.offers().map(|offer| bank(offer, record)).collect::<Vec<_>>());
        let busy: HashSet<_> = served.iter().flatten().copied().collect();
        ensure_eq!(busy.len(), served[0].len() + served[1].len(), "the banks that serve in cycle {cycle}");
        ensure!(
            waiting.iter().flatten().all(|bank| busy.contains(bank)),
            "a request waits for a free bank in cycle {cycle}"
        );

        let (writes, ports) = (sides[1].0, self.asked.len());
        for (port, asked) in self.asked.iter_mut().enumerate() {
            let asks = writes.offering >> port & 1 == 1 || writes.sent.iter().any(|sent| sent.way == port);
            *asked = if asks { *asked + 1 } else { 0 };
        }
        let is_overtaken = waiting[0].iter().any(|bank| served[1].contains(bank));
        let is_urgent = self.asked.iter().any(|&asked| asked > WRITE_PATIENCE as usize);
        ensure!(is_urgent || !is_overtaken, "a write goes before a read too soon in cycle {cycle}");
        let limits = [2 * ports * READ_RUN as usize, WRITE_PATIENCE as usize + 2 * ports];
        for (((source, _), waits), limit) in sides.into_iter().zip(&mut self.waits).zip(limits) {
            for (port, wait) in waits.iter_mut().enumerate() {
                *wait = if source.offering >> port & 1 == 1 { *wait + 1 } else { 0 };
                ensure!(*wait < limit, "port {port} has waited {wait} cycles");
            }
        }
        Ok(busy)
    }
}
