//! The shared memory.

use pecring_spec::queues::{READ_RUN, WRITE_PATIENCE};
use pecring_sv::*;

use super::banks::{Banks, at_read};
use super::records::word_bits;
use super::{ReadRequest, WriteRequest, read_request, write_request};
use crate::Types;
use crate::cells::arbitrate;

/// What the ports and the banks tell each other, in arrays.
#[derive(Clone, Copy)]
struct Crossbar {
    /// For each port.
    read_bank: Expr,
    write_bank: Expr,
    next_word: Expr,
    spills: Expr,
    urgent: Expr,
    /// For each bank.
    read_grants: Expr,
    write_grants: Expr,
    idle: Expr,
    words: Expr,
}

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
    m.port_group("The next word's bank is idle, so a read that is granted gets the bytes that spill too");
    let spans = m.output("read_spans", ports);

    let bank_bits = banks.count.clog2();
    let crossbar = Crossbar {
        read_bank: m.signal("read_bank", bank_bits.array(ports)),
        write_bank: m.signal("write_bank", bank_bits.array(ports)),
        next_word: m.signal("next_word", word_bits(t).array(ports)),
        spills: m.signal("spills", ports),
        urgent: m.signal("urgent", ports),
        read_grants: m.signal("read_grants", ports.array(banks.count)),
        write_grants: m.signal("write_grants", ports.array(banks.count)),
        idle: m.signal("idle", banks.count),
        words: m.signal("words", t.n.word_bits.array(banks.count)),
    };
    let patience = m.local("WritePatience", WRITE_PATIENCE);
    m.generate("gen_port", "i", ports, |m, i| {
        let (read, write) = (m.wire("read", reads.at(i).data), m.wire("write", writes.at(i).data));
        m.assign(crossbar.read_bank.at(i), banks.interleaved(read.word));
        m.assign(crossbar.write_bank.at(i), banks.interleaved(write.word));
        m.assign(crossbar.next_word.at(i), read.word + 1);
        m.assign(crossbar.spills.bit(i), read.spill.any());
        let next_bank = m.wire("next_bank", banks.interleaved(crossbar.next_word.at(i)));
        m.assign(spans.bit(i), crossbar.spills.bit(i) & crossbar.idle.bit(next_bank));
        let (bank, spill) = (at_read(m, "bank", crossbar.read_bank.at(i)), at_read(m, "spill", read.spill));
        let spilled = m.wire("spilled", !(ones(t.n.word_bytes) << spill));
        m.generate("gen_byte", "j", t.n.word_bytes, |m, j| {
            let word = crossbar.words.at(spilled.bit(j).mux(bank + 1, bank));
            m.assign(read_words.part(i * t.n.word_bytes + j, 8), word.part(j, 8));
        });
        let asked = m.reg("asked", patience, 0);
        m.assign(asked.d, writes.all.valid.bit(i).mux(cat([asked.q.bits(0, patience - 1), ones(1)]), 0));
        m.assign(crossbar.urgent.bit(i), asked.q.msb());
        m.unused_rest("fields", (read, write));
    });

    place_banks(&mut m, t, banks, (reads, writes), crossbar);
    m.comb(&[], |b| {
        for (ready, grants) in
            [(reads.all.ready, crossbar.read_grants), (writes.all.ready, crossbar.write_grants)]
        {
            b.set(ready, 0);
            b.each("i", banks.count, |b, i| b.set(ready, ready | grants.at(i)));
        }
    });
    m.cover("reads_compete", (reads.all.valid & !reads.all.ready).any());
    m.cover("writes_compete", (writes.all.valid & !writes.all.ready).any());
    m.cover("read_spans_two_banks", (reads.all.ready & spans).any());
    m.cover("next_bank_is_busy", (reads.all.ready & crossbar.spills & !spans).any());
    m
}

fn place_banks(
    m: &mut Module,
    t: &Types,
    banks: Banks,
    (reads, writes): (Streams<ReadRequest>, Streams<WriteRequest>),
    crossbar: Crossbar,
) {
    let (ports, run) = (t.n.shared_ports, m.local("ReadRun", READ_RUN));
    let winners = m.signal("read_winners", ports.index_bits().array(banks.count));
    m.generate("gen_bank", "i", banks.count, |m, i| {
        let [readers, writers] = ["readers", "writers"].map(|name| m.signal(name, ports));
        m.generate("gen_wanted", "j", ports, |m, j| {
            m.assign(readers.bit(j), reads.all.valid.bit(j) & crossbar.read_bank.at(j).eq(i));
            m.assign(writers.bit(j), writes.all.valid.bit(j) & crossbar.write_bank.at(j).eq(i));
        });
        m.assign(crossbar.idle.bit(i), !(readers | writers).any());
        let writing = m.reg("writing", 1, 0);
        m.assign(writing.d, readers.any().mux((writers & crossbar.urgent).any() & !writing.q, writers.any()));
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
        m.assign(crossbar.read_grants.at(i), writing.d.mux(0, reader.grant));
        m.assign(crossbar.write_grants.at(i), writing.d.mux(writer.grant, 0));
        m.assign(winners.at(i), reader.index);
        let (read, write) =
            (m.wire("read", reads.at(reader.index).data), m.wire("write", writes.at(writer.index).data));

        m.comment("Without a reader of its own, it reads on for the winner of the bank before.");
        let before = (i + (banks.count - 1)) % banks.count;
        let reads_on = m.wire("reads_on", (crossbar.read_grants.at(before) & crossbar.spills).any());
        let wanted =
            m.wire("wanted", readers.any().mux(read.word, crossbar.next_word.at(winners.at(before))));
        let word = banks.place(m, (writing.d, write), (readers.any() | reads_on, wanted));
        m.assign(crossbar.words.at(i), word);
        m.cover("write_goes_before_a_read", writing.d & readers.any());
        m.unused_rest("fields", (read, write, wanted));
    });
}
