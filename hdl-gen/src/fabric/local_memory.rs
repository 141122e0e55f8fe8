//! A core's own memory.

use pecring_sv::*;

use super::banks::{Banks, at_read};
use super::{read_request, write_request};
use crate::Types;

pub fn local_memory(t: &Types) -> Module {
    let mut m = Module::new(
        "local_memory",
        "Single-port banks with one reader and one writer. A read waits while its bank is written, unless the \
         write gives way. The word read comes two cycles after its grant.",
    );
    let banks = Banks::new(&mut m, t, t.local_banks, t.local_bytes());
    let (read_valid, read) = (m.input("read_valid", 1), m.input("read", read_request(t)));
    let (granted, read_word) = (m.output("read_granted", 1), m.output("read_word", t.n.word_bits));
    let (write_valid, write) = (m.input("write_valid", 1), m.input("write", write_request(t)));
    m.port_group("The write may give way to a read of its bank; it does");
    let (may_wait, write_waits) = (m.input("write_may_wait", 1), m.output("write_waits", 1));

    let read_bank = m.wire("read_bank", banks.hashed(read.word));
    let write_bank = m.wire("write_bank", banks.hashed(write.word));
    let meet = m.wire("meet", read_valid & write_valid & write_bank.eq(read_bank));
    m.assign(write_waits, meet & may_wait);
    m.assign(granted, read_valid & (!meet | may_wait));
    let words = m.signal("words", t.n.word_bits.array(banks.count));
    m.generate("gen_bank", "i", banks.count, |m, i| {
        let reads = m.wire("reads", read_valid & read_bank.eq(i));
        let writes = m.wire("writes", write_valid & write_bank.eq(i) & !(reads & may_wait));
        let word = banks.place(m, (writes, write), (reads, read.word));
        m.assign(words.at(i), word);
    });
    let word =
        if t.local_banks > 1 { words.at(at_read(&mut m, "bank_read", read_bank)) } else { words.at(0) };
    m.assign(read_word, word);
    m.cover("read_waits_for_a_write", read_valid & !granted);
    if t.local_banks > 1 {
        m.cover("write_waits_for_a_read", write_waits);
    }
    m.unused_rest("fields", (read, write));
    m
}
