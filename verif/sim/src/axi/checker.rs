//! Holds a manager to the AXI4 rules.

use std::collections::VecDeque;

use super::signals::{Burst, INCR, Manager, Subordinate};

/// A rule of the bus, or of the job's memory map, that the design broke.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("AXI channel {0} dropped VALID or changed its payload before READY")]
    Unstable(&'static str),
    #[error("the AXI burst of {} beats at {:#x} crosses a 4 KiB boundary", .0.beats, .0.address)]
    Crosses4KiB(Burst),
    #[error("the AXI burst at {:#x} has beats of {} bytes, wider than the bus", .0.address, .0.beat_bytes)]
    TooWide(Burst),
    #[error("the AXI burst at {:#x} has type {}, not INCR", .0.address, .0.kind)]
    NotIncrementing(Burst),
    #[error("WLAST is wrong on beat {1} of the {beats} at {address:#x}", beats = .0.beats, address = .0.address)]
    WrongLast(Burst, u32),
    #[error("beat {1} of the AXI burst at {address:#x} has strobes outside its byte lanes", address = .0.address)]
    StrayStrobes(Burst, u32),
    #[error("the design read {0:#x}, which is in none of the job's buffers")]
    StrayRead(u64),
    #[error("the design wrote {0:#x}, which is in none of the job's writable buffers")]
    StrayWrite(u64),
    #[error("the AXI burst at {0:#x} lacks its buffer's address bits above the low 32")]
    WrongHighBits(u64),
    #[error("the job ended with AXI transfers still open")]
    Unfinished,
    #[error("the register port answered before it had taken a request")]
    Unrequested,
}

pub struct Checker {
    bus_bytes: u32,
    /// What was offered and not taken in the last cycle.
    waiting: Manager,
    /// Write addresses and beats that have not met yet. Either may come first.
    bursts: VecDeque<Burst>,
    beats: VecDeque<(u128, bool)>,
    beat: u32,
}

impl Checker {
    pub fn new(bus_bytes: u32) -> Self {
        Self {
            bus_bytes,
            waiting: Manager::default(),
            bursts: VecDeque::new(),
            beats: VecDeque::new(),
            beat: 0,
        }
    }

    /// Checks the bus as it stands before a clock edge.
    pub fn observe(&mut self, manager: &Manager, subordinate: &Subordinate) -> Result<(), Violation> {
        if let Some(burst) = handshake("AR", &mut self.waiting.ar, &manager.ar, subordinate.ar_ready)? {
            self.burst(burst)?;
        }
        if let Some(burst) = handshake("AW", &mut self.waiting.aw, &manager.aw, subordinate.aw_ready)? {
            self.burst(burst)?;
            self.bursts.push_back(burst);
        }
        if let Some(beat) = handshake("W", &mut self.waiting.w, &manager.w, subordinate.w_ready)? {
            self.beats.push_back((beat.strobes, beat.last));
        }
        while let Some(&burst) = self.bursts.front()
            && let Some((strobes, last)) = self.beats.pop_front()
        {
            if last != (self.beat + 1 == burst.beats) {
                return Err(Violation::WrongLast(burst, self.beat));
            }
            let span = burst.span(self.beat);
            let lanes =
                u128::MAX >> (128 - (span.end - span.start)) << (span.start % u64::from(self.bus_bytes));
            if strobes & !lanes != 0 {
                return Err(Violation::StrayStrobes(burst, self.beat));
            }
            self.beat += 1;
            if last {
                self.bursts.pop_front();
                self.beat = 0;
            }
        }
        Ok(())
    }

    /// Whether nothing is on offer and no write is half done.
    pub fn is_idle(&self) -> bool {
        let Manager { ar, aw, w, .. } = &self.waiting;
        ar.is_none() && aw.is_none() && w.is_none() && self.bursts.is_empty() && self.beats.is_empty()
    }

    fn burst(&self, burst: Burst) -> Result<(), Violation> {
        if burst.kind != INCR {
            Err(Violation::NotIncrementing(burst))
        } else if burst.beat_bytes > self.bus_bytes {
            Err(Violation::TooWide(burst))
        } else if u64::from(burst.address) >> 12 != (burst.end() - 1) >> 12 {
            Err(Violation::Crosses4KiB(burst))
        } else {
            Ok(())
        }
    }
}

/// The payload transferred in this cycle, if any.
fn handshake<T: Copy + PartialEq>(
    channel: &'static str,
    waiting: &mut Option<T>,
    offered: &Option<T>,
    ready: bool,
) -> Result<Option<T>, Violation> {
    if waiting.is_some() && waiting != offered {
        return Err(Violation::Unstable(channel));
    }
    *waiting = offered.filter(|_| !ready);
    Ok(offered.filter(|_| ready))
}
