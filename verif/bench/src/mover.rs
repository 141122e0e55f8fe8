//! The mover copies rows at any alignment, in order, and starts no transfer before its turn.

use std::collections::VecDeque;

use hdl_gen::Types;
use hdl_gen::fabric::{flit, read_request, transfer_order};
use pecring_spec::isa::{Carrier, Space};
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::Rng;

use crate::transfer::{Due, Rows, check_piece};
use crate::{Agent, Bits, Failure, Pace, Sink, ensure, step};

type Case = Vec<(Rows, Space)>;

pub fn cases() -> impl Strategy<Value = Case> {
    let to = prop::sample::select(
        &[Space::Local, Space::Shared, Space::Weights, Space::Output, Space::Scratch][..],
    );
    let byte = (Just(Rows { rows: 1, row_bytes: 1, gaps: [0; 2] }), to.clone());
    prop_oneof![5 => prop::collection::vec((Rows::any(900), to), 1..8), 1 => prop::collection::vec(byte, 1..100)]
}

/// What the memories hold.
fn content(shared: bool, address: u32) -> u8 {
    ((2 * address + u32::from(shared)).wrapping_mul(0x9e37_79b1) >> 24) as u8
}

/// Grants reads, and answers two cycles later.
struct Memory<'a> {
    t: &'a Types,
    rng: rand::rngs::SmallRng,
    stall: f64,
    granted: Option<Bits>,
    in_ram: Option<Bits>,
}

impl Agent for Memory<'_> {
    fn drive(&mut self, dut: &mut Sim) {
        let (record, size) = (read_request(self.t), self.t.word_bytes());
        let word = std::mem::replace(&mut self.in_ram, self.granted.take()).map_or(
            Bits::random(&mut self.rng, 8 * size),
            |request| {
                let [shared, word] = ["shared", "word"].map(|name| request.number(record, name) as u32);
                Bits((0..size).map(|at| content(shared == 1, word * size + at)).collect())
            },
        );
        dut.set_bytes("read_word", &word.0);
        dut.set("read_ready", (!self.rng.random_bool(self.stall)).into());
    }

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        self.granted =
            (dut.is_high("read_valid") && dut.is_high("read_ready")).then(|| Bits::of(dut, "read_data"));
        Ok(())
    }

    fn last_progress(&self) -> u64 {
        0
    }
}

pub fn run(dut: &mut Sim, t: &Types, case: &Case, pace: Pace) -> Result<(), Failure> {
    let (mut rng, mut sink) = (pace.rng("transfers"), Sink::new(dut, "flit", pace));
    let mut memory =
        Memory { t, rng: pace.rng("memory"), stall: pace.source_stall, granted: None, in_ram: None };
    let (mut transfers, mut due) = (VecDeque::new(), VecDeque::new());
    // The count of retired instructions starts anywhere, as it wraps. Transfer n waits for n more.
    let first_turn = u32::from(rng.random::<u16>());
    for (turn, &(rows, to)) in (first_turn + 1..).zip(case) {
        let shared = t.has_shared() && rng.random();
        let (from, size) =
            if shared { (Space::Shared, t.shared_bytes()) } else { (Space::Local, t.local_bytes()) };
        let source = rng.random_range(0..=size - rows.spans()[0]);
        let dest = rng.random_range(0..if to < Space::Local { u32::MAX - rows.spans()[1] } else { size });
        let rest = Bits::random(&mut rng, transfer_order(t).width()).with(
            transfer_order(t),
            "turn",
            u64::from(turn),
        );
        let transfer_order = rows.order(t, rest, (from, source), (to, dest));
        let bytes = rows.bytes(source, dest).map(|(source, dest)| (dest, content(shared, source))).collect();
        transfers.push_back(transfer_order.clone());
        due.push_back(Due { transfer_order, to, bytes });
    }

    let (mut retired, mut landed, mut in_flight) = (0, 0, 0);
    while landed < case.len() as u32 {
        let queued = (case.len() - transfers.len()) as u32 - landed;
        let next = transfers.front().filter(|_| queued < t.transfer_queue_depth(Carrier::Core)).cloned();
        dut.set("transfer_push", next.is_some().into());
        transfers.drain(..usize::from(next.is_some()));
        dut.set_bytes(
            "transfer_order",
            &next.unwrap_or_else(|| Bits::random(&mut rng, transfer_order(t).width())).0,
        );
        retired += u32::from(retired < landed + 3 && rng.random_bool(0.1));
        dut.set("retired", (first_turn + retired).into());
        let lands = in_flight > 0 && rng.random_bool(0.3);
        dut.set("landed", lands.into());
        (landed, in_flight) = (landed + u32::from(lands), in_flight - u32::from(lands));
        step(dut, &mut [&mut memory, &mut sink])?;
        ensure!(memory.granted.is_none() || retired > landed, "transfer {landed} started before its turn");
        if let Some(got) = sink.received.pop() {
            in_flight += u32::from(check_piece(t, flit(t), &got.data, &mut due)?);
        }
    }
    Ok(())
}
