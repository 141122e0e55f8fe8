//! The shared memory.

use pecring_sv::*;

use super::{Streams, read_request, write_request};
use crate::Types;
use crate::cells::{RamWrite, arbitrate, low, storage};

pub fn shared_memory(t: &Types) -> Module {
    let mut m = Module::new(
        "shared_memory",
        "Banks of RAM with a port for each core and one for the controller. Each bank serves one read and one \
         write a cycle, round robin. The word read comes the cycle after its grant. A word's bank is the XOR \
         of the digits of its address, so that strided walks spread over all banks.",
    );
    let (word, bank_bits) = (8 * t.word_bytes(), t.shared_banks.ilog2());
    let depth = t.shared_bytes() / t.word_bytes() / t.shared_banks;
    let (ports, banks) = (m.local("Ports", t.cores + 1), m.local("Banks", t.shared_banks));
    let reads = Streams::input(&mut m, "read", ports, read_request(t));
    let read_words = m.output("read_words", ports * word);
    let writes = Streams::input(&mut m, "write", ports, write_request(t));

    let sides = [("read", reads), ("write", writes)];
    let targets =
        sides.map(|(name, _)| m.signal(&format!("{name}_bank"), Type::from(bank_bits).array(ports)));
    let grants = sides.map(|(name, _)| m.signal(&format!("{name}_grants"), ports.array(banks)));
    let words = m.signal("words", Type::from(word).array(banks));
    m.generate("gen_port", "i", ports, |m, i| {
        for ((name, streams), target) in sides.into_iter().zip(targets) {
            let address = m.wire(&format!("{name}_word"), streams.at(i).data.field("word"));
            let digits = (0..address.width()).step_by(bank_bits as usize);
            let digits = digits
                .map(|first| low(address.bits(first, bank_bits.min(address.width() - first)), bank_bits));
            m.assign(target.at(i), digits.reduce(|a, b| a ^ b).expect("an address has digits"));
        }
        let bank = m.delay("bank", targets[0].at(i));
        m.assign(read_words.part(i, word), words.at(bank));
    });

    m.generate("gen_bank", "i", banks, |m, i| {
        let [(reading, read), (writing, write)] = [0, 1].map(|side| {
            let (name, streams) = sides[side];
            let wanted = m.signal(&format!("{name}_wanted"), ports);
            m.generate(&format!("gen_{name}"), "j", ports, |m, j| {
                m.assign(wanted.bit(j), streams.at(j).valid & targets[side].at(j).eq(i))
            });
            let choice = arbitrate(m, name, wanted, ones(1));
            m.assign(grants[side].at(i), choice.grant);
            (wanted.any(), m.wire(name, streams.at(choice.index).data))
        });
        let row = |request: Expr| request.field("word").bits(bank_bits, index_bits(depth));
        let port = RamWrite {
            enable: writing,
            address: row(write),
            mask: write.field("mask"),
            data: write.field("data"),
        };
        storage(m, "bank", depth, port, (reading, row(read)), words.at(i));
        m.unused_rest("bits", &[read, write]);
    });
    m.comb(&[], |b| {
        for ((_, streams), grants) in sides.into_iter().zip(grants) {
            b.set(streams.all.ready, 0);
            b.each("i", banks, |b, i| b.set(streams.all.ready, streams.all.ready | grants.at(i)));
        }
    });
    m.cover("reads_compete", (reads.all.valid & !reads.all.ready).any());
    m.cover("writes_compete", (writes.all.valid & !writes.all.ready).any());
    m
}
