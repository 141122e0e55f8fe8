//! An AXI4-Lite manager on the `s_axil_*` ports of a design, one access at a time.

use pecring_verilator::{Pin, Sim};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{Timing, Violation};

#[derive(Clone, Copy, Debug)]
pub enum LiteAccess {
    Read { address: u32 },
    Write { address: u32, value: u32 },
}

/// A channel that the host drives, with the payload that is still to be sent.
struct Request {
    valid: Pin,
    ready: Pin,
    payload: Pin,
    pending: Option<u32>,
    offered: bool,
}

pub struct LiteHost {
    /// AR, AW and W.
    requests: [Request; 3],
    strobes: Pin,
    /// VALID, READY and the response code of R and of B.
    replies: [[Pin; 3]; 2],
    read_data: Pin,
    /// Which reply the access in progress waits for, and whether it was seen but not taken.
    awaited: Option<usize>,
    reply_is_waiting: bool,
    timing: Timing,
    rng: SmallRng,
}

impl LiteHost {
    pub fn new(sim: &Sim, timing: Timing, seed: u64) -> Self {
        let pin = |channel: &str, signal: &str| sim.pin(&format!("s_axil_{channel}{signal}"));
        let request = |(channel, payload)| {
            let [valid, ready, payload] = ["valid", "ready", payload].map(|signal| pin(channel, signal));
            Request { valid, ready, payload, pending: None, offered: false }
        };
        Self {
            requests: [("ar", "addr"), ("aw", "addr"), ("w", "data")].map(request),
            strobes: pin("w", "strb"),
            replies: ["r", "b"].map(|channel| ["valid", "ready", "resp"].map(|signal| pin(channel, signal))),
            read_data: pin("r", "data"),
            awaited: None,
            reply_is_waiting: false,
            timing,
            rng: SmallRng::seed_from_u64(seed),
        }
    }

    pub fn begin(&mut self, access: LiteAccess) {
        let (payloads, reply) = match access {
            LiteAccess::Read { address } => ([Some(address), None, None], 0),
            LiteAccess::Write { address, value } => ([None, Some(address), Some(value)], 1),
        };
        self.requests.iter_mut().zip(payloads).for_each(|(request, payload)| request.pending = payload);
        self.awaited = Some(reply);
    }

    /// Whether an access has begun and the design has not yet taken all of it.
    pub fn is_sending(&self) -> bool {
        self.requests.iter().any(|request| request.pending.is_some())
    }

    pub fn is_busy(&self) -> bool {
        self.awaited.is_some()
    }

    /// Sets this cycle's inputs, with garbage on idle payloads.
    pub fn drive(&mut self, sim: &mut Sim) {
        let eager = self.timing == Timing::Fixed;
        for request in &mut self.requests {
            request.offered |= request.pending.is_some() && (eager || self.rng.random());
            sim.set(request.valid, request.offered.into());
            let payload = request.pending.filter(|_| request.offered).unwrap_or_else(|| self.rng.random());
            sim.set(request.payload, payload.into());
        }
        sim.set(self.strobes, 0xf);
        for [_, ready, _] in self.replies {
            sim.set(ready, (eager || self.rng.random()).into());
        }
    }

    /// Looks at the bus before the clock edge. When the access ends, gives the response code and read data.
    pub fn sample(&mut self, sim: &mut Sim) -> Result<Option<(u8, u32)>, Violation> {
        let mut result = None;
        for (reply, [valid, ready, code]) in self.replies.into_iter().enumerate() {
            let expected = self.awaited == Some(reply) && !self.is_sending();
            match sim.is_high(valid) {
                true if !expected => return Err(Violation::Unrequested),
                true if sim.is_high(ready) => {
                    result = Some((sim.get(code) as u8, sim.get(self.read_data) as u32))
                }
                true => self.reply_is_waiting = true,
                false if expected && self.reply_is_waiting => {
                    return Err(Violation::Unstable(["Lite R", "Lite B"][reply]));
                }
                false => {}
            }
        }
        for request in &mut self.requests {
            if request.offered && sim.is_high(request.ready) {
                (request.pending, request.offered) = (None, false);
            }
        }
        if result.is_some() {
            (self.awaited, self.reply_is_waiting) = (None, false);
        }
        Ok(result)
    }
}
