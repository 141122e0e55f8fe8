//! Follows the array cycle by cycle, and holds it to each task's periods.

use hdl_gen::Types;
use pecring_spec::queues::SCAN_SLACK;
use pecring_verilator::Sim;

use super::stimulus::Task;
use crate::{Agent, Bits, Failure, ensure, ensure_eq};

pub struct Monitor<'a> {
    t: &'a Types,
    tasks: &'a [Task],
    /// Cycles that the running task has had.
    spent: u32,
    /// The cycle in which each task started, ended and had its done signals.
    started: Vec<u64>,
    ended: Vec<u64>,
    pub done: Vec<u64>,
}

impl<'a> Monitor<'a> {
    pub fn new(t: &'a Types, tasks: &'a [Task]) -> Self {
        Self { t, tasks, spent: 0, started: Vec::new(), ended: Vec::new(), done: Vec::new() }
    }

    /// The largest of the PECs' own periods, and at least 1.
    fn sync_period(&self, task: &Task) -> u32 {
        let own = task.operands.iter().map(|count| count.div_ceil(self.t.multipliers_per_pec));
        own.fold(task.taps.div_ceil(self.t.window_taps()).max(1), u32::max)
    }

    /// For a run that was fed and drained without pause, given the cycle of each task's last beat.
    pub fn check_timing(&self, closed: &[u64]) -> Result<(), Failure> {
        let (chain, done_after) = (u64::from(self.t.chain_cycles()), self.done[0] - self.ended[0]);
        // When the chain is next empty. From then on a lanewise task skips it.
        let mut chain_empty = 0;
        // Such tasks come at least as fast as they run, so only a lack of room could open a gap.
        let steady = |task: &Task| task.beats == self.tasks[0].beats && task.beats <= self.sync_period(task);
        // The window queue must hold two tasks, and the taps that come while one passes stages A to D.
        let fits = |task: &Task| 2 * task.taps + 4 + SCAN_SLACK <= self.t.window_entries;
        let steady = self.tasks.iter().all(|task| steady(task) && (task.taps == 0 || fits(task)));
        for (index, task) in self.tasks.iter().enumerate() {
            let skips_chain = task.taps > 0 && closed[index] >= chain_empty;
            chain_empty = if skips_chain { chain_empty } else { closed[index] + chain };
            let latency = if skips_chain { 1 } else { chain };
            let free = index.checked_sub(1).map(|previous| self.ended[previous] + 1);
            let start = free.filter(|_| steady).unwrap_or(free.unwrap_or(0).max(closed[index] + latency));
            ensure_eq!(self.started[index], start, "a bubble: the first cycle of task {index}");
            let end = start + u64::from(self.sync_period(task)) - 1;
            ensure_eq!(self.done[index], end + done_after, "the cycle in which task {index} is done");
        }
        Ok(())
    }
}

impl Agent for Monitor<'_> {
    fn drive(&mut self, _: &mut Sim) {}

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        let (t, index, cycle) = (self.t, self.ended.len(), dut.cycle());
        let waits = dut.is_high("sums_valid") && !dut.is_high("sums_ready");
        ensure!(
            waits || !dut.is_high("blocked"),
            "the array is blocked with no sum waiting in cycle {cycle}"
        );
        let done = dut.get("done");
        if done != 0 {
            ensure_eq!(done.count_ones(), t.pecs_per_chain, "the PECs that are done in cycle {cycle}");
            ensure!(self.done.len() < index, "task {index} is done before its sync period is over");
            self.done.push(cycle);
        }

        let (live, taps) = (Bits::of(dut, "live"), dut.get("tap_live").count_ones());
        let p = t.multipliers_per_pec;
        let operands: Vec<_> = (0..t.pecs_per_chain).map(|pec| live.get(pec * p, p).count_ones()).collect();
        if !dut.is_high("busy") {
            ensure!(
                taps + operands.iter().sum::<u32>() == 0,
                "operands flow outside a task in cycle {cycle}"
            );
            return Ok(());
        }
        let Some(task) = self.tasks.get(index) else {
            return Err(Failure::fail("the array is busy with no task"));
        };
        let share = |count: u32, each: u32| count.saturating_sub(self.spent * each).min(each);
        let expected: Vec<_> = task.operands.iter().map(|count| share(*count, p)).collect();
        ensure_eq!(operands, expected, "each PEC's operands in cycle {} of task {index}", self.spent);
        ensure_eq!(
            taps,
            share(task.taps, t.window_taps()),
            "the taps in cycle {} of task {index}",
            self.spent
        );
        self.started.extend((self.spent == 0).then_some(cycle));
        self.spent = (self.spent + 1) % self.sync_period(task);
        self.ended.extend((self.spent == 0).then_some(cycle));
        Ok(())
    }

    fn last_progress(&self) -> u64 {
        self.ended.last().copied().unwrap_or_default()
    }
}
