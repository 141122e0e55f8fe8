//! How a job's counts grew over time, in memory that does not grow with the job.

use crate::axi::Traffic;
use crate::{Activities, Counts};

/// With this many snapshots, every other one is dropped.
const MOST_SNAPSHOTS: usize = 512;

/// The totals so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub cycles: u64,
    pub cores: Vec<Activities>,
    pub ring_bytes: u64,
    pub traffic: Traffic,
}

/// Snapshots at equal intervals from the job's start, and one at its end.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub snapshots: Vec<Snapshot>,
    /// The interval is 2 to this power.
    doublings: u32,
}

impl Timeline {
    /// Takes the counts before each cycle.
    pub(crate) fn observe(&mut self, counts: &Counts, traffic: Traffic) {
        if counts.cycles.trailing_zeros() < self.doublings {
            return;
        }
        self.take(counts, traffic);
        if self.snapshots.len() == MOST_SNAPSHOTS {
            self.doublings += 1;
            self.snapshots.retain(|snapshot| snapshot.cycles.trailing_zeros() >= self.doublings);
        }
    }

    pub(crate) fn take(&mut self, counts: &Counts, traffic: Traffic) {
        let (cycles, cores, ring_bytes) = (counts.cycles, counts.cores.clone(), counts.ring_bytes);
        self.snapshots.push(Snapshot { cycles, cores, ring_bytes, traffic });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_job_keeps_few_evenly_spaced_snapshots() {
        let (mut timeline, mut counts) = (Timeline::default(), Counts::default());
        while counts.cycles < 3_000_000 {
            timeline.observe(&counts, Traffic::default());
            counts.cycles += 1;
        }
        let cycles: Vec<_> = timeline.snapshots.iter().map(|snapshot| snapshot.cycles).collect();
        assert_eq!(cycles, (0..3_000_000).step_by(8192).collect::<Vec<_>>());
    }
}
