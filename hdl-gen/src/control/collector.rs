//! From words of code to instructions.

use pecring_spec::isa::{Opcode, Space};
use pecring_spec::record::Choice;
use pecring_sv::*;

use super::code_word_bits;
use crate::Types;

fn words(t: &Types, opcode: Opcode) -> u32 {
    opcode.bytes(t) / t.granule(Space::Code)
}

fn most_words(t: &Types) -> Dim {
    let most = Opcode::ALL.iter().map(|&opcode| words(t, opcode)).max().expect("there are opcodes");
    t.size("InstructionWords", most, "Words of the longest instruction.")
}

pub fn instruction_bits(t: &Types) -> Dim {
    most_words(t) * code_word_bits(t)
}

pub fn collector(t: &Types) -> Module {
    let mut m = Module::new(
        "collector",
        "Collects each instruction, a word a cycle. The words after a short one's end are stale. The output \
         is registered, and ready passes through.",
    );
    let (word_bits, opcodes) = (code_word_bits(t), t.choice::<Opcode>());
    let input = m.stream_in("word", word_bits);
    let out = m.stream_out("instruction", instruction_bits(t));

    let opcode_bits = m.local("OpcodeBits", opcodes.width());
    let code = m.signal("code_q", instruction_bits(t));
    let index = m.reg("index", most_words(t).index_bits(), 0);
    let complete = m.reg("complete", 1, 0);
    let [held, arriving] = [code, input.data].map(|word| word.bits(0, opcode_bits));
    let opcode = m.wire("opcode", index.q.any().mux(held, arriving));
    let last_index = m.signal("last_index", index.q.dim());
    m.comb(&[], |b| {
        b.case(opcode, |c| {
            for &opcode in Opcode::ALL.iter().filter(|&&opcode| words(t, opcode) > 1) {
                c.arm(t.variant(opcode), |b| b.set(last_index, words(t, opcode) - 1));
            }
            c.default(|b| b.set(last_index, 0));
        });
    });
    let is_last = m.wire("is_last", index.q.eq(last_index));
    m.assign(input.ready, !complete.q | out.ready);
    m.assign(index.d, input.fire().mux(is_last.mux(0, index.q + 1), index.q));
    m.assign(complete.d, (input.fire() & is_last) | !input.ready);
    m.clocked(|b| {
        b.each("i", most_words(t), |b, i| {
            b.when(input.fire() & index.q.eq(i), |b| b.set(code.part(i, word_bits), input.data));
        });
    });
    m.assign(out.valid, complete.q);
    m.comment(
        "The stale words complete a short compute. Its opcode is replaced here, as decoding has no time.",
    );
    let whole = arriving.eq(t.variant(Opcode::ShortCompute)).mux(t.variant(Opcode::Compute), arriving);
    let whole = m.capture("whole_opcode", input.fire() & !index.q.any(), whole);
    m.assign(out.data, cat([code.bits(opcode_bits, instruction_bits(t) - opcode_bits), whole]));
    m
}
