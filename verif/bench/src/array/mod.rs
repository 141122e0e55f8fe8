//! The PEC array: its sums, each PEC's own period, the sync period, the done signals and the absence of bubbles.

mod monitor;
mod stimulus;

use std::collections::VecDeque;

use hdl_gen::Types;
use hdl_gen::array::beat;
use pecring_spec::queues::SCAN_SLACK;
use pecring_verilator::Sim;
use rand::Rng;
use rand::rngs::SmallRng;

use crate::{Agent, Bits, Failure, Pace, Sink, ensure, ensure_eq, step};
use monitor::Monitor;
pub use stimulus::cases;
use stimulus::{Beat, Round, Script, Weights};

/// Sends beats while there is room, and as many more as the array allows.
struct Feeder<'a> {
    t: &'a Types,
    rng: SmallRng,
    stall: f64,
    beats: VecDeque<Beat>,
    slack: u32,
    /// The cycle of each task's last beat.
    closed: Vec<u64>,
}

impl Agent for Feeder<'_> {
    fn drive(&mut self, dut: &mut Sim) {
        if dut.is_high("room") {
            self.slack = SCAN_SLACK;
        }
        let goes = self.slack > 0 && !self.rng.random_bool(self.stall);
        let next = if goes { self.beats.pop_front() } else { None };
        self.slack -= u32::from(next.is_some());
        self.closed.extend(next.as_ref().filter(|beat| beat.closes).map(|_| dut.cycle()));
        dut.set("beat_valid", next.is_some().into());
        let mut bytes = Bits::random(&mut self.rng, dut.width("beat_bytes")).0;
        let record = next.map_or(Bits::random(&mut self.rng, beat(self.t).width()), |beat| {
            bytes.iter_mut().zip(beat.bytes).for_each(|(byte, value)| *byte = value as u8);
            beat.record
        });
        dut.set_bytes("beat", &record.0);
        dut.set_bytes("beat_bytes", &bytes);
    }

    fn sample(&mut self, _: &mut Sim) -> Result<(), Failure> {
        Ok(())
    }

    fn last_progress(&self) -> u64 {
        self.closed.last().copied().unwrap_or_default()
    }
}

/// Writes weight rows, some of them in two pieces, with garbage in the slices that it leaves alone.
struct Filler {
    rng: SmallRng,
    rate: f64,
    writes: VecDeque<(u32, Bits, Vec<u8>)>,
    last_write: u64,
}

impl Filler {
    fn load(&mut self, dut: &Sim, t: &Types, weights: &Weights) {
        let (slices, most) = (dut.width("fill_mask"), t.fill_rows() as usize);
        let rows: Vec<_> = weights.rows().collect();
        for rows in rows.chunks(most) {
            let lanes = t.lanes as usize;
            let own = |pec| rows.iter().flat_map(move |row| &row.1[pec * lanes..][..lanes]);
            let bytes: Vec<_> = (0..t.pecs_per_chain as usize).flat_map(own).collect();
            let some = Bits::random(&mut self.rng, slices);
            let others = Bits(some.0.iter().map(|byte| !byte).collect());
            let whole = Bits(vec![u8::MAX; some.0.len()]);
            for mask in if self.rng.random_bool(0.2) { vec![some, others] } else { vec![whole] } {
                let written = |at: usize| mask.get(at as u32 * slices / bytes.len() as u32, 1) == 1;
                let byte =
                    |(at, byte): (usize, &&i8)| if written(at) { **byte as u8 } else { self.rng.random() };
                let data = bytes.iter().enumerate().map(byte).collect();
                self.writes.push_back((rows[0].0, mask, data));
            }
        }
    }
}

impl Agent for Filler {
    fn drive(&mut self, dut: &mut Sim) {
        let next = if self.rng.random_bool(self.rate) { self.writes.pop_front() } else { None };
        dut.set("fill_valid", next.is_some().into());
        if next.is_some() {
            self.last_write = dut.cycle();
        }
        let garbage = Bits::random(&mut self.rng, dut.width("fill_data")).0;
        let (row, mask, data) = next.unwrap_or((self.rng.random(), Bits::default(), garbage));
        dut.set("fill_row", row.into());
        dut.set_bytes("fill_mask", &mask.0);
        dut.set_bytes("fill_data", &data);
    }

    fn sample(&mut self, _: &mut Sim) -> Result<(), Failure> {
        Ok(())
    }

    fn last_progress(&self) -> u64 {
        self.last_write
    }
}

pub fn run(dut: &mut Sim, t: &Types, rounds: &impl AsRef<[Round]>, pace: Pace) -> Result<(), Failure> {
    let mut rng = pace.rng("values");
    let mut filler = Filler { rng: pace.rng("fill"), rate: 1.0, writes: VecDeque::new(), last_write: 0 };
    let mut weights = Weights::random(t, rng.random_range(0..t.weight_rows), &mut rng);
    filler.load(dut, t, &weights);
    for round in rounds.as_ref() {
        filler.rate = 1.0;
        while !filler.writes.is_empty() {
            step(dut, &mut [&mut filler])?;
        }
        let Script { beats, tasks, sums } = Script::new(t, round, &weights, &mut rng);
        // The next round's weights go into the other half of the buffer meanwhile.
        weights = weights.next(t, &mut rng);
        filler.load(dut, t, &weights);
        filler.rate = round.fill_rate;

        let (rng, stall) = (pace.rng("beats"), pace.source_stall);
        let mut feeder = Feeder { t, rng, stall, beats: beats.into(), slack: 0, closed: Vec::new() };
        let mut sink = Sink::new(dut, "sums", Pace { hold: dut.cycle() + pace.hold, ..pace });
        let mut monitor = Monitor::new(t, &tasks);
        let mut checked = 0;
        while checked < sums.len() {
            step(dut, &mut [&mut feeder, &mut filler, &mut sink, &mut monitor])?;
            if let Some(got) = sink.received.pop() {
                let lanes: Vec<_> =
                    (0..t.lanes).map(|lane| got.data.get_signed(32 * lane, 32) as i32).collect();
                let (tasks_needed, expected) = &sums[checked];
                ensure_eq!(lanes, *expected, "sum {checked}");
                ensure!(monitor.done.len() >= *tasks_needed, "sum {checked} came before its done signals");
                checked += 1;
            }
        }
        if pace.never_pauses() && round.fill_rate == 0.0 {
            monitor.check_timing(&feeder.closed)?;
        }
        dut.set("beat_valid", 0);
    }
    Ok(())
}
