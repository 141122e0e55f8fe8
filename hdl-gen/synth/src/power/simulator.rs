//! Runs a circuit's gates a cycle at a time, and counts each net's toggles.
//!
//! Only a gate whose inputs changed is evaluated, once a cycle and without delay, so there are no glitches.

use rand::prelude::*;

use super::circuit::{Circuit, HIGH, LOW, Net, Ram};
use super::logic::{Domain, Logic};
use crate::Error;

const CLOCK: &str = "clk_i";
const WORD_BITS: usize = u64::BITS as usize;

/// What a circuit did over some cycles.
#[derive(Clone, Debug)]
pub struct Activity {
    pub cycles: u64,
    pub(super) toggles: Vec<f64>,
    /// Reads and writes of each macro.
    pub(super) accesses: Vec<u64>,
    pub(super) clocks: Vec<Net>,
}

pub struct GateSimulator<'a> {
    circuit: &'a Circuit,
    domains: Vec<Domain>,
    nets: Nets,
    /// Each macro's words, a byte for each bit.
    words: Vec<Vec<u8>>,
    /// Whether each domain's clock passed in this cycle, and how often it has.
    ticks: Vec<(bool, u64)>,
    accesses: Vec<u64>,
    updates: Vec<(Net, u8)>,
}

/// A gate keeps its inputs as one number, so that evaluating it reads no net.
struct LiveGate {
    truth: u64,
    output: Net,
    inputs: u8,
    forces: bool,
}

struct Nets {
    values: Vec<u8>,
    toggles: Vec<u32>,
    /// The pins that net i drives are `readers[starts[i]..starts[i + 1]]`, each as its gate times 8 plus its place.
    starts: Vec<u32>,
    readers: Vec<u32>,
    gates: Vec<LiveGate>,
    /// Each gate's first input.
    firsts: Vec<Net>,
    /// A bit for each gate that must be evaluated.
    stale: Vec<u64>,
}

impl Nets {
    fn new(logic: &Logic, rng: &mut StdRng) -> Self {
        let pins =
            logic.gates.iter().zip(0..).flat_map(|(gate, index)| gate.inputs.into_iter().zip(8 * index..));
        let mut reads: Vec<(Net, u32)> = pins.filter(|&(net, _)| net > HIGH).collect();
        reads.sort_unstable();
        let starts =
            (0..=logic.nets as Net).map(|net| reads.partition_point(|read| read.0 < net) as u32).collect();
        let mut values: Vec<u8> = (0..logic.nets).map(|_| rng.random_range(0..2)).collect();
        (values[LOW as usize], values[HIGH as usize]) = (0, 1);
        let mut nets = Self {
            values,
            toggles: vec![0; logic.nets],
            starts,
            readers: reads.into_iter().map(|(_, pin)| pin).collect(),
            gates: Vec::new(),
            firsts: logic.gates.iter().map(|gate| gate.inputs[0]).collect(),
            stale: vec![0; logic.gates.len().div_ceil(WORD_BITS)],
        };
        for (index, gate) in logic.gates.iter().enumerate() {
            let inputs = nets.number(&gate.inputs) as u8;
            nets.gates.push(LiveGate { truth: gate.truth, output: gate.output, inputs, forces: gate.forces });
            nets.stale[index / WORD_BITS] |= 1 << (index % WORD_BITS);
        }
        nets
    }

    #[inline]
    fn get(&self, net: Net) -> u8 {
        self.values[net as usize]
    }

    fn number(&self, nets: &[Net]) -> usize {
        nets.iter().rev().fold(0, |number, &net| number << 1 | usize::from(self.get(net)))
    }

    #[inline(always)]
    fn set(&mut self, net: Net, value: u8) {
        let net = net as usize;
        if self.values[net] != value {
            self.values[net] = value;
            self.toggles[net] = self.toggles[net].wrapping_add(1);
            for &pin in &self.readers[self.starts[net] as usize..self.starts[net + 1] as usize] {
                let gate = pin as usize / 8;
                self.gates[gate].inputs ^= 1 << (pin % 8);
                self.stale[gate / WORD_BITS] |= 1 << (gate % WORD_BITS);
            }
        }
    }
}

impl<'a> GateSimulator<'a> {
    /// Every flop and RAM starts at random, and every input low.
    pub fn new(circuit: &'a Circuit, seed: u64) -> Result<Self, Error> {
        let logic = Logic::new(circuit, circuit.ports[CLOCK].nets[0])?;
        let mut rng = StdRng::seed_from_u64(seed);
        let mut nets = Nets::new(&logic, &mut rng);
        circuit
            .ports
            .values()
            .filter(|port| port.is_input)
            .flat_map(|port| &port.nets)
            .for_each(|&net| nets.set(net, 0));
        let bits = |ram: &Ram| ram.words as usize * ram.pins["read_data"].len();
        let words =
            circuit.rams.iter().map(|ram| (0..bits(ram)).map(|_| rng.random_range(0..2)).collect()).collect();
        Ok(Self {
            circuit,
            ticks: vec![(true, 0); logic.domains.len()],
            domains: logic.domains,
            nets,
            words,
            accesses: vec![0; circuit.rams.len()],
            updates: Vec::new(),
        })
    }

    /// Sets an input from little-endian bytes.
    pub fn set(&mut self, port: &str, bytes: &[u8]) {
        for (bit, &net) in self.circuit.ports[port].nets.iter().enumerate() {
            self.nets.set(net, bytes[bit / 8] >> (bit % 8) & 1);
        }
    }

    /// A port as little-endian bytes, as of the last [`Self::settle`].
    pub fn get(&self, port: &str) -> Vec<u8> {
        self.circuit.ports[port].nets.chunks(8).map(|nets| self.nets.number(nets) as u8).collect()
    }

    /// Lets the inputs and the last clock edge take effect.
    pub fn settle(&mut self) {
        let nets = &mut self.nets;
        for word in 0..nets.stale.len() {
            while nets.stale[word] != 0 {
                let index = word * WORD_BITS + nets.stale[word].trailing_zeros() as usize;
                nets.stale[word] &= nets.stale[word] - 1;
                let LiveGate { truth, output, inputs, forces } = nets.gates[index];
                let value = (truth >> inputs) as u8 & 1;
                if forces {
                    nets.set(nets.firsts[index], value);
                }
                nets.set(output, value);
            }
        }
    }

    /// A rising clock edge, after [`Self::settle`].
    pub fn tick(&mut self) {
        let nets = &mut self.nets;
        for (index, domain) in self.domains.iter().enumerate() {
            let passes = self.ticks[domain.parent].0 && domain.enables.iter().any(|&net| nets.get(net) == 1);
            self.ticks[index] = (passes, self.ticks[index].1 + u64::from(passes));
            if passes {
                let changing =
                    domain.flops.iter().filter(|&&[next, state]| nets.get(next) != nets.get(state));
                self.updates.extend(changing.map(|&[next, state]| (state, nets.get(next))));
                for &ram in &domain.rams {
                    self.accesses[ram] +=
                        access(&self.circuit.rams[ram], &mut self.words[ram], nets, &mut self.updates);
                }
            }
        }
        self.updates.drain(..).for_each(|(net, value)| nets.set(net, value));
    }

    /// What has happened since the last call.
    pub fn take_activity(&mut self) -> Activity {
        let mut toggles: Vec<_> =
            self.nets.toggles.iter_mut().map(|count| f64::from(std::mem::take(count))).collect();
        let cycles = self.ticks[0].1;
        for (domain, (_, ticks)) in self.domains.iter().zip(&mut self.ticks) {
            toggles[domain.clock as usize] = 2.0 * std::mem::take(ticks) as f64;
        }
        let accesses = self.accesses.iter_mut().map(std::mem::take).collect();
        Activity {
            cycles,
            toggles,
            accesses,
            clocks: self.domains.iter().map(|domain| domain.clock).collect(),
        }
    }

    /// One cycle in which every clock passes and every other net toggles `rate` times, with no RAM selected.
    pub fn uniform_activity(&self, rate: f64) -> Activity {
        let mut toggles = vec![rate; self.nets.values.len()];
        toggles[..=HIGH as usize].fill(0.0);
        let clocks: Vec<_> = self.domains.iter().map(|domain| domain.clock).collect();
        clocks.iter().for_each(|&clock| toggles[clock as usize] = 2.0);
        Activity { cycles: 1, toggles, accesses: vec![0; self.accesses.len()], clocks }
    }
}

/// One clock edge of the macro of flow/ram.sv. Gives how many accesses it makes.
fn access(ram: &Ram, words: &mut [u8], nets: &Nets, updates: &mut Vec<(Net, u8)>) -> u64 {
    let [reads, writes] = ["read", "write"].map(|pin| nets.number(&ram.pins[pin]) == 1);
    let bits = ram.pins["read_data"].len();
    let start = |pin| nets.number(&ram.pins[pin]) % ram.words as usize * bits;
    if reads {
        updates.extend(
            ram.pins["read_data"].iter().copied().zip(words[start("read_address")..].iter().copied()),
        );
    }
    if writes {
        let (mask, word) = (&ram.pins["write_mask"], &mut words[start("write_address")..][..bits]);
        let is_written = |bit: &usize| nets.get(mask[bit * mask.len() / bits]) == 1;
        (0..bits).filter(is_written).for_each(|bit| word[bit] = nets.get(ram.pins["write_data"][bit]));
    }
    u64::from(reads) + u64::from(writes)
}
