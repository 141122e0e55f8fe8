//! What the local and the shared memory have in common: single-port banks, and which word lies in which.

use pecring_sv::*;

use super::WriteRequest;
use crate::Types;
use crate::cells::{RamWrite, low, single_port};

/// The banks of one memory.
#[derive(Clone, Copy)]
pub struct Banks {
    pub count: Dim,
    depth: Dim,
}

impl Banks {
    pub fn new(m: &mut Module, t: &Types, count: u32, bytes: u32) -> Self {
        Self { count: m.local("Banks", count), depth: m.local("BankWords", bytes / t.word_bytes() / count) }
    }

    /// A word's bank in a local memory: the XOR of the digits of its address, so that a strided walk and its
    /// results spread over all banks.
    pub fn hashed(self, word: Expr) -> Expr {
        let bits = self.count.value().ilog2();
        if bits == 0 {
            return zeros(1);
        }
        let digit = |first: u32| low(word.bits(first, bits.min(word.width() - first)), bits);
        let digits = (0..word.width()).step_by(bits as usize).map(digit);
        digits.reduce(|a, b| a ^ b).expect("an address has digits")
    }

    /// Its bank in the shared memory: the last digit, so that cores which walk alike keep their distance.
    pub fn interleaved(self, word: Expr) -> Expr {
        low(word, self.count.clog2())
    }

    /// Instantiates one bank, which does the write if that is enabled and else the read. Gives the word that
    /// was read two cycles before.
    pub fn place(
        self,
        m: &mut Module,
        (writes, write): (Expr, Rec<WriteRequest>),
        (reads, word): (Expr, Expr),
    ) -> Expr {
        let row = |word: Expr| word.bits(self.count.clog2(), self.depth.index_bits());
        let address = writes.mux(row(write.word), row(word));
        let output = m.signal("word", write.data.dim());
        let access = RamWrite { enable: writes, address, mask: write.mask, data: write.data };
        single_port(m, "bank", self.depth, writes | reads, access, output);
        m.comment("A RAM's data comes too late in the cycle for any logic.");
        let was_read = m.delay("was_read", reads & !writes);
        m.capture("word", was_read, output)
    }
}

/// Declares `name`: `value` as it was when the word that now leaves a bank was asked for.
pub fn at_read(m: &mut Module, name: &str, value: Expr) -> Expr {
    let in_ram = m.delay(&format!("{name}_in_ram"), value);
    m.delay(name, in_ram)
}
