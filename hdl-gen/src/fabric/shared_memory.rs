//! The shared memory.

use pecring_sv::*;

use super::banks::{Banks, at_read};
use super::{read_request, write_request};
use crate::Types;
use crate::cells::arbitrate;

pub fn shared_memory(t: &Types) -> Module {
    let mut m = Module::new(
        "shared_memory",
        "Single-port banks with a read and a write port for each core and for the controller. A bank takes its \
         readers in turn, and its writers in turn. Reads go first, since a scan has no time to spare; but a \
         port that has asked to write for three cycles running gets every other cycle of a bank that readers \
         want. The word read comes two cycles after its grant.",
    );
    let ports = t.n.shared_ports;
    let banks = Banks::new(&mut m, t, t.shared_banks, t.shared_bytes());
    let reads = Streams::input(&mut m, "read", ports, read_request(t));
    let read_words = m.output("read_words", ports * t.n.word_bits);
    let writes = Streams::input(&mut m, "write", ports, write_request(t));

    let [read_bank, write_bank] =
        ["read_bank", "write_bank"].map(|name| m.signal(name, banks.count.clog2().array(ports)));
    let [read_grants, write_grants] =
        ["read_grants", "write_grants"].map(|name| m.signal(name, ports.array(banks.count)));
    let words = m.signal("words", t.n.word_bits.array(banks.count));
    m.generate("gen_port", "i", ports, |m, i| {
        let (read, write) = (m.wire("read", reads.at(i).data), m.wire("write", writes.at(i).data));
        m.assign(read_bank.at(i), banks.of(read.word));
        m.assign(write_bank.at(i), banks.of(write.word));
        let bank = at_read(m, "bank", read_bank.at(i));
        m.assign(read_words.part(i, t.n.word_bits), words.at(bank));
        m.unused_rest("fields", (read, write));
    });
    let asked = m.flop("asked", writes.all.valid, 0);
    let urgent = m.flop("urgent", writes.all.valid & asked, 0);

    m.generate("gen_bank", "i", banks.count, |m, i| {
        let [readers, writers] = ["readers", "writers"].map(|name| m.signal(name, ports));
        m.generate("gen_wanted", "j", ports, |m, j| {
            m.assign(readers.bit(j), reads.all.valid.bit(j) & read_bank.at(j).eq(i));
            m.assign(writers.bit(j), writes.all.valid.bit(j) & write_bank.at(j).eq(i));
        });
        let writing = m.reg("writing", 1, 0);
        m.assign(writing.d, readers.any().mux((writers & urgent).any() & !writing.q, writers.any()));
        let reader = arbitrate(m, "read", readers, !writing.d);
        let writer = arbitrate(m, "write", writers, writing.d);
        m.assign(read_grants.at(i), writing.d.mux(0, reader.grant));
        m.assign(write_grants.at(i), writing.d.mux(writer.grant, 0));
        let (read, write) =
            (m.wire("read", reads.at(reader.index).data), m.wire("write", writes.at(writer.index).data));
        let word = banks.place(m, (writing.d, write), (readers.any(), read.word));
        m.assign(words.at(i), word);
        m.cover("write_goes_before_a_read", writing.d & readers.any());
        m.unused_rest("fields", (read, write));
    });
    m.comb(&[], |b| {
        for (ready, grants) in [(reads.all.ready, read_grants), (writes.all.ready, write_grants)] {
            b.set(ready, 0);
            b.each("i", banks.count, |b, i| b.set(ready, ready | grants.at(i)));
        }
    });
    m.cover("reads_compete", (reads.all.valid & !reads.all.ready).any());
    m.cover("writes_compete", (writes.all.valid & !writes.all.ready).any());
    m
}
