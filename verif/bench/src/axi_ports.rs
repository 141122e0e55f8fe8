//! The AXI ports move rows of any alignment and length under the protocol checker, touch no other byte,
//! confirm a write only once memory has it, and refuse the first byte past a buffer.

use std::collections::VecDeque;

use hdl_gen::Types;
use hdl_gen::bus::{Buffers, piece};
use hdl_gen::fabric::{flit, transfer_order};
use pecring_sim::axi::{Access, Memory, MemoryPins, Timing};
use pecring_spec::isa::{READ_AHEAD_BITS, Space};
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::Rng;
use rand::rngs::SmallRng;

use crate::transfer::{Due, Rows, check_piece};
use crate::{Agent, Bits, Failure, Pace, Sink, Source, ensure, ensure_eq, step};

/// In the order of their base registers. The first two are read here, and the others written.
const BUFFERS: [Space; 4] = [Space::Program, Space::Input, Space::Output, Space::Scratch];
/// Where each requester's bytes may go, which tells their pieces apart.
const DESTINATIONS: [&[Space]; 3] =
    [&[Space::Code], &[Space::Weights, Space::Channels, Space::Table], &[Space::Local, Space::Shared]];

#[derive(Clone, Debug)]
pub struct Case {
    /// Each transfer's buffer and shape.
    transfers: Vec<(usize, Rows)>,
    /// The last transfer's buffer is declared a byte too small.
    overruns: bool,
    /// The cycle in which the ports are halted, if they are still at work.
    halt: Option<u64>,
}

pub fn cases() -> impl Strategy<Value = Case> {
    let transfer = || (0..BUFFERS.len(), Rows::any(900));
    // Enough to fill every queue.
    let byte = (0..BUFFERS.len(), Just(Rows { rows: 1, row_bytes: 1, gaps: [0; 2] }));
    let transfers = prop_oneof![4 => prop::collection::vec(transfer(), 1..12), 1 => prop::collection::vec(transfer(), 1..60), 1 => prop::collection::vec(byte, 200..700)];
    (transfers, prop::bool::weighted(0.2), prop::option::weighted(0.25, 1..300u64))
        .prop_map(|(transfers, overruns, halt)| Case { transfers, overruns, halt })
}

/// The memory, and the ports' status as it stood before the last clock edge.
struct Bus {
    /// The ID, cache and prot of AR and of AW.
    attributes: [[u32; 3]; 2],
    pins: MemoryPins,
    memory: Memory,
    broken: Option<Failure>,
    written: u64,
    write_bursts: usize,
    outside: [bool; 2],
}

impl Agent for Bus {
    fn drive(&mut self, dut: &mut Sim) {
        self.broken = self.pins.drive(dut, &mut self.memory).err().map(Failure::from);
    }

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        self.broken.take().map_or(Ok(()), Err)?;
        self.written = dut.get("write_written");
        self.write_bursts += usize::from(dut.is_high("m_axi_awvalid") && dut.is_high("m_axi_awready"));
        ensure!(
            dut.is_high("m_axi_wvalid") || dut.bytes("m_axi_wdata").iter().all(|byte| *byte == 0),
            "wdata is not 0 while idle"
        );
        for (channel, wanted) in ["ar", "aw"].into_iter().zip(self.attributes) {
            let attributes =
                ["id", "cache", "prot"].map(|signal| dut.get(&*format!("m_axi_{channel}{signal}")));
            ensure_eq!(attributes, wanted.map(u64::from), "the ID, cache and prot of {channel}");
        }
        self.outside = ["read_outside", "write_outside"].map(|port| dut.is_high(port));
        ensure!(
            !dut.is_high("read_failed") && !dut.is_high("write_failed"),
            "a good response was taken as bad"
        );
        let payloads =
            [("ar", "addr"), ("ar", "len"), ("aw", "addr"), ("aw", "len"), ("w", "strb"), ("w", "last")];
        for (channel, signal) in payloads {
            let [valid, value] =
                ["valid", signal].map(|signal| dut.is_high(&*format!("m_axi_{channel}{signal}")));
            ensure!(valid || !value, "{channel}{signal} is not 0 while idle");
        }
        Ok(self.memory.clock(&self.pins.sample(dut))?)
    }

    fn last_progress(&self) -> u64 {
        0
    }
}

/// The flits that a mover would make of a write.
fn flits(t: &Types, to: Space, bytes: &[(u32, u8)], rng: &mut SmallRng) -> Vec<Bits> {
    let (record, granule) = (flit(t), t.bus_bytes.min(t.word_bytes()));
    let runs: Vec<_> = bytes.chunk_by(|a, b| a.0 + 1 == b.0 && b.0 % granule != 0 && b.1 >= 16).collect();
    let flit = |(index, run): (usize, &&[(u32, u8)])| {
        let mut data = Bits::random(rng, 8 * t.word_bytes());
        run.iter().for_each(|&(address, byte)| data.0[(address % t.word_bytes()) as usize] = byte);
        let last = (index + 1 == runs.len()).into();
        let fields = [("to", to as u32), ("address", run[0].0), ("bytes", run.len() as u32), ("last", last)];
        Bits::random(rng, record.width()).with_numbers(record, &fields).with(record, "data", data)
    };
    runs.iter().enumerate().map(flit).collect()
}

/// The fewest bursts that hold a write.
fn bursts(t: &Types, bytes: &[(u32, u8)]) -> usize {
    let beats: Vec<_> = bytes.iter().map(|(address, _)| address / t.bus_bytes).collect();
    beats.chunk_by(|&a, &b| a == b || (a + 1 == b && b % t.write_burst_beats() != 0)).count()
}

/// The bytes of one write, each with its address.
type Written = Vec<(u32, u8)>;

/// What the transfers of a case should do.
struct Expected {
    bases: [u32; 4],
    /// Each buffer's bytes, before and after the writes.
    before: [Vec<u8>; 4],
    after: [Vec<u8>; 4],
    /// For each requester.
    reads: [VecDeque<Due>; 3],
    /// For each mover, with the base of the buffer.
    writes: Vec<VecDeque<(u32, Written)>>,
    write_bursts: usize,
}

impl Expected {
    /// Each buffer starts shortly before a 4 KiB boundary, and grows to hold exactly its transfers.
    fn new(t: &Types, rng: &mut SmallRng) -> Self {
        let base =
            |index: u32| (index << 30) + (rng.random_range(1..1 << 17) << 12) - rng.random_range(0..600);
        Self {
            bases: [0, 1, 2, 3].map(base),
            before: Default::default(),
            after: Default::default(),
            reads: Default::default(),
            writes: vec![VecDeque::new(); t.hub_branches() as usize + 1],
            write_bursts: 0,
        }
    }

    /// Appends random bytes to a buffer, and gives the address of the first row among them.
    fn extend(&mut self, buffer: usize, rows: Rows, rng: &mut SmallRng) -> u32 {
        let side = buffer / 2;
        let start = self.bases[buffer] + self.before[buffer].len() as u32 + rows.gaps[side];
        let fresh = Bits::random(rng, 8 * (rows.gaps[side] + rows.spans()[side])).0;
        self.before[buffer].extend(&fresh);
        self.after[buffer].extend(&fresh);
        start
    }

    fn read(&mut self, t: &Types, buffer: usize, rows: Rows, transfers: &mut Source, rng: &mut SmallRng) {
        let (base, start) = (self.bases[buffer], self.extend(buffer, rows, rng));
        let way = rng.random_range(0..DESTINATIONS.len());
        let to = DESTINATIONS[way][rng.random_range(0..DESTINATIONS[way].len())];
        let dest = rng.random_range(0..(1 << t.address_bits()) - rows.spans()[1]);
        let rest = Bits::random(rng, transfer_order(t).width()).with(transfer_order(t), "turn", 0);
        let transfer_order = rows.order(t, rest, (BUFFERS[buffer], start), (to, dest));
        let bytes = rows
            .bytes(start, dest)
            .map(|(source, dest)| (dest, self.before[buffer][(source - base) as usize]));
        self.reads[way].push_back(Due { transfer_order: transfer_order.clone(), to, bytes: bytes.collect() });
        transfers.push(way, transfer_order);
    }

    fn write(&mut self, t: &Types, buffer: usize, rows: Rows, writes: &mut Source, rng: &mut SmallRng) {
        let (base, start) = (self.bases[buffer], self.extend(buffer, rows, rng));
        let way = rng.random_range(0..self.writes.len());
        let bytes: Written = rows.bytes(0, start).map(|(_, dest)| (dest, rng.random())).collect();
        bytes.iter().for_each(|&(address, byte)| self.after[buffer][(address - base) as usize] = byte);
        flits(t, BUFFERS[buffer], &bytes, rng).into_iter().for_each(|flit| writes.push(way, flit));
        self.write_bursts += bursts(t, &bytes);
        self.writes[way].push_back((base, bytes));
    }

    /// Puts the buffers into memory and tells the ports of them. The `short` one lacks its last byte.
    fn map_buffers(&self, dut: &mut Sim, memory: &mut Memory, short: Option<usize>) {
        let mut sizes = Vec::new();
        for (buffer, mut bytes) in self.before.iter().cloned().enumerate() {
            bytes.truncate(bytes.len() - usize::from(short == Some(buffer)));
            sizes.push((bytes.len() as i64, Buffers::SIZE_BITS));
            memory.storage.map(self.bases[buffer], bytes, [Access::ReadOnly, Access::ReadWrite][buffer / 2]);
        }
        for side in ["read", "write"] {
            dut.set_bytes(&*format!("{side}_bases"), &Bits::pack(self.bases.map(|base| (base.into(), 32))).0);
            dut.set_bytes(&*format!("{side}_sizes"), &Bits::pack(sizes.clone()).0);
        }
    }

    /// What a refused write has in the beats before the refused one still arrives.
    fn check_refused(
        &self,
        t: &Types,
        memory: &Memory,
        (buffer, rows): (usize, Rows),
    ) -> Result<(), Failure> {
        let (base, stored) = (self.bases[buffer], memory.storage.buffer(self.bases[buffer]));
        let refused = base + stored.len() as u32;
        let earlier = refused + 1 - rows.spans()[1]..refused / t.bus_bytes * t.bus_bytes;
        let arrived =
            earlier.map(|address| (address - base) as usize).all(|at| stored[at] == self.after[buffer][at]);
        ensure!(arrived, "a refused write lost bytes before the refused beat");
        Ok(())
    }
}

pub fn run(dut: &mut Sim, t: &Types, case: &Case, pace: Pace) -> Result<(), Failure> {
    let mut rng = pace.rng("transfers");
    let [mut transfers, mut writes] = ["transfer", "write_flit"].map(|name| Source::new(dut, name, pace));
    let mut pieces = Sink::new(dut, "read_piece", pace);
    let mut expected = Expected::new(t, &mut rng);
    for &(buffer, rows) in &case.transfers {
        match BUFFERS[buffer] {
            Space::Program | Space::Input => expected.read(t, buffer, rows, &mut transfers, &mut rng),
            _ => expected.write(t, buffer, rows, &mut writes, &mut rng),
        }
    }

    let timing = if pace.never_pauses() { Timing::Fixed } else { Timing::Random };
    let mut memory = Memory::new(t.bus_bytes, timing, pace.seed);
    let short = case.transfers.last().map(|transfer| transfer.0).filter(|_| case.overruns);
    expected.map_buffers(dut, &mut memory, short);
    dut.set("read_read_ahead", [0, 48, (1 << READ_AHEAD_BITS) - 1][rng.random_range(0..3)]);

    let mut bus = Bus {
        attributes: [t.axi_read_cache, t.axi_write_cache].map(|cache| [t.axi_id, cache, t.axi_prot]),
        pins: MemoryPins::new(dut),
        memory,
        broken: None,
        written: 0,
        write_bursts: 0,
        outside: [false; 2],
    };
    while expected.reads.iter().any(|due| !due.is_empty())
        || expected.writes.iter().any(|due| !due.is_empty())
    {
        step(dut, &mut [&mut bus, &mut transfers, &mut writes, &mut pieces])?;
        if bus.outside.contains(&true) {
            let refused = [0, 1].map(|side| short.is_some_and(|buffer| buffer / 2 == side));
            ensure_eq!(bus.outside, refused, "whether a read, and a write, was refused");
        }
        if bus.outside.contains(&true) || case.halt == Some(dut.cycle()) {
            drain(dut, &mut bus, &mut writes, &mut pieces)?;
            if bus.outside[1] && case.halt.is_none() {
                expected.check_refused(t, &bus.memory, case.transfers[case.transfers.len() - 1])?;
            }
            return Ok(());
        }
        if let Some(got) = pieces.received.pop() {
            let to = got.data.number(piece(t), "to");
            let way = DESTINATIONS.iter().position(|spaces| spaces.iter().any(|space| *space as u64 == to));
            check_piece(t, piece(t), &got.data, &mut expected.reads[way.unwrap_or(0)])?;
        }
        for (way, due) in
            expected.writes.iter_mut().enumerate().filter(|(way, _)| bus.written >> way & 1 == 1)
        {
            let stored = due.pop_front().is_some_and(|(base, bytes)| {
                let buffer = bus.memory.storage.buffer(base);
                bytes.iter().all(|(address, byte)| buffer.get((address - base) as usize) == Some(byte))
            });
            ensure!(stored, "mover {way} was told of a write that memory does not hold");
        }
    }
    ensure!(short.is_none(), "a transfer past the end of its buffer was not refused");
    ensure_eq!(bus.write_bursts, expected.write_bursts, "the write bursts");
    for (base, bytes) in expected.bases.into_iter().zip(expected.after) {
        ensure!(bus.memory.storage.buffer(base) == bytes, "a byte between the rows at {base:#x} changed");
    }
    drain(dut, &mut bus, &mut writes, &mut pieces)
}

/// Halts both ports, which must then finish what is open and pass on no more than their registers hold.
fn drain(dut: &mut Sim, bus: &mut Bus, writes: &mut Source, pieces: &mut Sink) -> Result<(), Failure> {
    ["read_halt", "write_halt"].into_iter().for_each(|port| dut.set(port, 1));
    dut.set("transfer_valid", 0);
    let (taken, given) = (writes.sent.len(), pieces.received.len());
    while !(dut.is_high("read_idle") && dut.is_high("write_idle")) {
        step(dut, &mut [bus, writes, pieces])?;
    }
    ensure!(bus.memory.is_idle(), "the ports are idle with AXI transfers still open");
    ensure!(writes.sent.len() <= taken + 1 && pieces.received.len() <= given + 1, "a halted port went on");
    Ok(())
}
