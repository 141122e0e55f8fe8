//! The shared memory.

use pecring_sv::*;

use super::{read_request, write_request};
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

    let names = ["read", "write"];
    let targets = names.map(|name| m.signal(&format!("{name}_bank"), Type::from(bank_bits).array(ports)));
    let grants = names.map(|name| m.signal(&format!("{name}_grants"), ports.array(banks)));
    let words = m.signal("words", Type::from(word).array(banks));
    m.generate("gen_port", "i", ports, |m, i| {
        let (read, write) = (m.wire("read", reads.at(i).data), m.wire("write", writes.at(i).data));
        for (address, target) in [read.word, write.word].into_iter().zip(targets) {
            let digits = (0..address.width()).step_by(bank_bits as usize);
            let digits = digits
                .map(|first| low(address.bits(first, bank_bits.min(address.width() - first)), bank_bits));
            m.assign(target.at(i), digits.reduce(|a, b| a ^ b).expect("an address has digits"));
        }
        let bank = m.delay("bank", targets[0].at(i));
        m.assign(read_words.part(i, word), words.at(bank));
        m.unused_rest("fields", (read, write));
    });

    m.generate("gen_bank", "i", banks, |m, i| {
        let [(reading, reader), (writing, writer)] =
            [(0, reads.all), (1, writes.all)].map(|(side, streams)| {
                let name = names[side];
                let wanted = m.signal(&format!("{name}_wanted"), ports);
                m.generate(&format!("gen_{name}"), "j", ports, |m, j| {
                    m.assign(wanted.bit(j), streams.valid.bit(j) & targets[side].at(j).eq(i))
                });
                let choice = arbitrate(m, name, wanted, ones(1));
                m.assign(grants[side].at(i), choice.grant);
                (wanted.any(), choice.index)
            });
        let (read, write) = (m.wire("read", reads.at(reader).data), m.wire("write", writes.at(writer).data));
        let row = |word: Expr| word.bits(bank_bits, index_bits(depth));
        let port = RamWrite { enable: writing, address: row(write.word), mask: write.mask, data: write.data };
        storage(m, "bank", depth, port, (reading, row(read.word)), words.at(i));
        m.unused_rest("bits", (read, write));
    });
    m.comb(&[], |b| {
        for (streams, grants) in [reads.all, writes.all].into_iter().zip(grants) {
            b.set(streams.ready, 0);
            b.each("i", banks, |b, i| b.set(streams.ready, streams.ready | grants.at(i)));
        }
    });
    m.cover("reads_compete", (reads.all.valid & !reads.all.ready).any());
    m.cover("writes_compete", (writes.all.valid & !writes.all.ready).any());
    m
}
