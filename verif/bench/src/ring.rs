//! The ring loses, repeats and reorders nothing, counts its traffic, and drains even when saturated.

use std::collections::VecDeque;

use hdl_gen::{Types, fabric::packet};
use pecring_spec::Config;
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::Rng;

use crate::{Agent, Bits, Failure, Pace, Sink, Source, ensure_eq, step};

/// Packets from one core, or from every core at once, to the one `hops` further on.
#[derive(Clone, Debug)]
pub struct Flow {
    from: Option<u32>,
    hops: u32,
    packets: u32,
}

pub fn cases(config: &Config) -> impl Strategy<Value = Vec<Flow>> {
    let flow = (prop::option::of(0..config.cores), 1..config.cores, prop_oneof![1..4u32, 1..100u32]);
    prop::collection::vec(flow.prop_map(|(from, hops, packets)| Flow { from, hops, packets }), 1..8)
}

/// Sums what the ring says of its traffic.
#[derive(Default)]
struct Meter {
    hops: u64,
    bytes: u64,
    delivered: u64,
}

impl Agent for Meter {
    fn drive(&mut self, _: &mut Sim) {}

    fn sample(&mut self, dut: &mut Sim) -> Result<(), Failure> {
        self.hops += u64::from(dut.get("hops").count_ones());
        self.bytes += dut.get("hop_bytes");
        self.delivered = dut.get("delivered");
        Ok(())
    }

    fn last_progress(&self) -> u64 {
        0
    }
}

pub fn run(dut: &mut Sim, t: &Types, flows: &impl AsRef<[Flow]>, pace: Pace) -> Result<(), Failure> {
    let (packet, mut rng) = (packet(t), pace.rng("packets"));
    let (mut source, mut sink) = (Source::new(dut, "send", pace), Sink::new(dut, "receive", pace));
    let mut due = vec![VecDeque::new(); (t.cores * t.cores) as usize];
    let (mut meter, mut hops, mut hop_bytes) = (Meter::default(), 0, 0);
    for flow in flows.as_ref() {
        for from in flow.from.map_or(0..t.cores, |core| core..core + 1) {
            for _ in 0..flow.packets {
                let (to, bytes) = ((from + flow.hops) % t.cores, rng.random_range(1..=t.word_bytes()));
                let fields = [("to_core", to), ("from_core", from), ("bytes", bytes)];
                let links = t.ring_path(from, to).len() as u32;
                let data = Bits::random(&mut rng, packet.width()).with_numbers(packet, &fields);
                due[(to * t.cores + from) as usize].push_back(data.clone());
                source.push(from as usize, data);
                hops += u64::from(links);
                hop_bytes += u64::from(links * bytes);
            }
        }
    }
    // The senders that are to be told in this cycle and in each later one. The bytes are counted late too.
    let mut receipts = VecDeque::from(vec![0; t.cores as usize + 1]);
    let mut resting = 0;
    while resting <= t.cores + t.tree_levels() {
        resting += u32::from(due.iter().all(VecDeque::is_empty));
        step(dut, &mut [&mut source, &mut sink, &mut meter])?;
        for got in sink.received.drain(..) {
            let from = got.data.number(packet, "from_core");
            let way_back =
                if t.is_distributed() { t.ring_path(got.way as u32, from as u32).len() } else { 0 };
            receipts[way_back] |= got.data.number(packet, "last") << from;
            let expected =
                due.get_mut(got.way * t.cores as usize + from as usize).and_then(VecDeque::pop_front);
            ensure_eq!(Some(got.data), expected, "the packet from core {from} to core {}", got.way);
        }
        ensure_eq!(
            meter.delivered,
            std::mem::take(&mut receipts[0]),
            "the senders whose last packet arrived"
        );
        receipts.rotate_left(1);
    }
    // Two packets that leave a core at once, one each way, show as one hop.
    let fewest = if t.is_distributed() { hops.div_ceil(2) } else { hops };
    ensure_eq!(
        (meter.hops, meter.bytes),
        (meter.hops.clamp(fewest, hops), hop_bytes),
        "the hops and their bytes"
    );
    Ok(())
}
