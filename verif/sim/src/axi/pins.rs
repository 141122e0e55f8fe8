//! Connects a [`Memory`] to the `m_axi_*` ports of a design.

use pecring_verilator::{Pin, Sim};
use rand::Rng;

use super::{Burst, Manager, Memory, Violation, Word, WriteBeat};

pub struct MemoryPins {
    ar: [Pin; 6],
    aw: [Pin; 6],
    w: [Pin; 5],
    r: [Pin; 5],
    b: [Pin; 3],
}

impl MemoryPins {
    pub fn new(sim: &Sim) -> Self {
        let pin = |channel: &str, signal: &str| sim.pin(&format!("m_axi_{channel}{signal}"));
        let address =
            |channel| ["valid", "ready", "addr", "len", "size", "burst"].map(|signal| pin(channel, signal));
        Self {
            ar: address("ar"),
            aw: address("aw"),
            w: ["valid", "ready", "data", "strb", "last"].map(|signal| pin("w", signal)),
            r: ["valid", "ready", "data", "resp", "last"].map(|signal| pin("r", signal)),
            b: ["valid", "ready", "resp"].map(|signal| pin("b", signal)),
        }
    }

    /// Sets this cycle's inputs, with garbage on idle payloads. Call it first in a cycle.
    pub fn drive(&self, sim: &mut Sim, memory: &mut Memory) -> Result<(), Violation> {
        for [valid, _, address, _, size, _] in [self.ar, self.aw] {
            if sim.width(address) > 32 && sim.is_high(valid) {
                memory.storage.check_high(sim.get(address), 1 << sim.get(size))?;
            }
        }
        let garbage: u64 = memory.rng.random();
        let driven = memory.drive(sim.is_high(self.aw[0]), sim.is_high(self.w[0]))?;
        sim.set(self.ar[1], driven.ar_ready.into());
        sim.set(self.aw[1], driven.aw_ready.into());
        sim.set(self.w[1], driven.w_ready.into());

        let [valid, _, data, response, last] = self.r;
        sim.set(valid, driven.r.is_some().into());
        sim.set_bytes(data, driven.r.as_ref().map_or(&[garbage as u8; size_of::<Word>()], |beat| &beat.data));
        sim.set(response, driven.r.as_ref().map_or(garbage >> 8, |beat| beat.response as u64));
        sim.set(last, driven.r.as_ref().map_or(garbage >> 16, |beat| beat.last.into()));

        let [valid, _, response] = self.b;
        sim.set(valid, driven.b.is_some().into());
        sim.set(response, driven.b.map_or(garbage >> 24, |response| response as u64));
        Ok(())
    }

    /// What the design drives, once all of this cycle's inputs are set.
    pub fn sample(&self, sim: &mut Sim) -> Manager {
        let mut burst = |[valid, _, address, length, size, kind]: [Pin; 6]| {
            sim.is_high(valid).then(|| Burst {
                address: sim.get(address) as u32,
                beats: sim.get(length) as u32 + 1,
                beat_bytes: 1 << sim.get(size),
                kind: sim.get(kind) as u8,
            })
        };
        let (ar, aw) = (burst(self.ar), burst(self.aw));
        let [valid, _, data, strobes, last] = self.w;
        let w = sim.is_high(valid).then(|| {
            let (mut word, bytes): (Word, _) = ([0; _], sim.bytes(data));
            word[..bytes.len()].copy_from_slice(bytes);
            let strobes = sim.bytes(strobes).iter().rev().fold(0, |all, byte| all << 8 | u128::from(*byte));
            WriteBeat { data: word, strobes, last: sim.is_high(last) }
        });
        Manager { ar, aw, w, r_ready: sim.is_high(self.r[1]), b_ready: sim.is_high(self.b[1]) }
    }
}
