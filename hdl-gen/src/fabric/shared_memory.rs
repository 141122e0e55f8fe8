//! The shared memory.

use pecring_spec::queues::{READ_RUN, WRITE_PATIENCE};
use pecring_sv::*;

use super::banks::{Banks, at_read};
use super::{read_request, write_request};
use crate::Types;
use crate::cells::arbitrate;

pub fn shared_memory(t: &Types) -> Module {
    let mut m = Module::new(
        "shared_memory",
        "Single-port banks with a read and a write port for each core and for the controller. A bank takes its \
         writers in turn, and its readers too, but each for up to ReadRun reads in a row. Reads go first, since a \
         scan has no time to spare; but a port that has asked to write for more than WritePatience cycles running \
         gets every other cycle of a bank that readers want. The word read comes two cycles after its grant.",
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
    let (run, patience) = (m.local("ReadRun", READ_RUN), m.local("WritePatience", WRITE_PATIENCE));
    let urgent = m.signal("urgent", ports);
    m.generate("gen_port", "i", ports, |m, i| {
        let (read, write) = (m.wire("read", reads.at(i).data), m.wire("write", writes.at(i).data));
        m.assign(read_bank.at(i), banks.interleaved(read.word));
        m.assign(write_bank.at(i), banks.interleaved(write.word));
        let bank = at_read(m, "bank", read_bank.at(i));
        m.assign(read_words.part(i, t.n.word_bits), words.at(bank));
        let asked = m.reg("asked", patience, 0);
        m.assign(asked.d, writes.all.valid.bit(i).mux(cat([asked.q.bits(0, patience - 1), ones(1)]), 0));
        m.assign(urgent.bit(i), asked.q.msb());
        m.unused_rest("fields", (read, write));
    });

    m.generate("gen_bank", "i", banks.count, |m, i| {
        let [readers, writers] = ["readers", "writers"].map(|name| m.signal(name, ports));
        m.generate("gen_wanted", "j", ports, |m, j| {
            m.assign(readers.bit(j), reads.all.valid.bit(j) & read_bank.at(j).eq(i));
            m.assign(writers.bit(j), writes.all.valid.bit(j) & write_bank.at(j).eq(i));
        });
        let writing = m.reg("writing", 1, 0);
        m.assign(writing.d, readers.any().mux((writers & urgent).any() & !writing.q, writers.any()));
        let (holder, held) = (m.reg("holder", ports, 0), m.reg("held", run.clog2(), 0));
        let returns = m.wire("holder_returns", (readers & holder.q).any());
        let ends_run = m.wire("ends_run", !writing.d & returns & held.q.eq(run - 1));
        let reader = arbitrate(m, "read", readers, ends_run);
        m.comb(&[holder, held], |b| {
            b.when(!writing.d, |b| b.set(held.d, returns.mux(held.q + 1, 1)));
            b.when(!writing.d | !returns, |b| b.set(holder.d, (writing.d | ends_run).mux(0, reader.grant)));
        });
        m.cover("reader_gives_way", ends_run & (readers & !holder.q).any());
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
