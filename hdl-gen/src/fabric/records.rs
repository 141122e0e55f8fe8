//! What travels between the memories.

use pecring_spec::isa::{COUNT_BITS, OFFSET_BITS, Space};
use pecring_spec::trace::WriteTrace;
use pecring_sv::*;

use crate::Types;
use crate::cells::{byte_mask, low, refit};
use crate::control::TURN_BITS;

fn word_bits(t: &Types) -> u32 {
    t.address_bits() - t.word_bytes().ilog2()
}

/// The word that holds an on-chip byte address.
pub fn word_of(t: &Types, address: Expr) -> Expr {
    address.bits(t.word_bytes().ilog2(), word_bits(t))
}

/// Whether a space is one of the job's buffers.
pub fn is_external(t: &Types, space: Expr) -> Expr {
    space.le(t.variant(Space::Scratch))
}

pub fn read_request(t: &Types) -> Struct {
    let fields = fields![
        shared: 1;
        word: word_bits(t);
    ];
    t.structure(
        "read_request",
        "A read of on-chip memory. The word comes the cycle after it is accepted.",
        fields,
    )
}

pub fn write_request(t: &Types) -> Struct {
    let fields = fields![
        shared: 1;
        word: word_bits(t);
        mask: t.word_bytes();
        data: 8 * t.word_bytes();
    ];
    t.structure("write_request", "A write to on-chip memory.", fields)
}

/// Declares `name`: the write of `piece`, whose `bytes` at `address` lie within a word.
#[track_caller]
pub fn as_write(m: &mut Module, t: &Types, name: &str, shared: Expr, piece: Expr) -> Expr {
    let (address, word) = (piece.field("address"), t.word_bytes());
    let fields = [
        ("shared", shared),
        ("word", word_of(t, address)),
        ("mask", byte_mask(low(address, word.ilog2()), piece.field("bytes"), word)),
        ("data", refit(piece.field("data"), address, word)),
    ];
    m.pack(name, write_request(t), &fields)
}

/// Declares `name`: what the trace shows of a write.
pub fn trace_write(m: &mut Module, t: &Types, name: &str, valid: Expr, write: Expr) -> Expr {
    let mut fields = vec![("valid", valid)];
    fields.extend(["shared", "word", "mask"].map(|field| (field, valid.mux(write.field(field), 0))));
    m.pack(name, t.of::<WriteTrace>(), &fields)
}

pub fn errand(t: &Types) -> Struct {
    let fields = fields![
        turn: TURN_BITS, "It may start when this many instructions have retired.";
        from: t.choice::<Space>();
        to: t.choice::<Space>();
        to_core: t.core_bits();
        cores: t.cores;
        rows: COUNT_BITS;
        row_bytes: t.length_bits();
        source: 32, "In external memory, the AXI address.";
        source_step: OFFSET_BITS;
        dest: 32, "Likewise.";
        dest_step: OFFSET_BITS;
    ];
    t.structure("errand", "A transfer, as its carrier gets it.", fields)
}

pub fn flit(t: &Types) -> Struct {
    let fields = fields![
        to: t.choice::<Space>();
        to_core: t.core_bits();
        cores: t.cores;
        address: 32;
        bytes: bits_for(t.word_bytes());
        last: 1, "The transfer's last.";
        data: 8 * t.word_bytes(), "Each byte at its address.";
    ];
    t.structure("flit", "What a mover sends in a cycle: bytes within one word of their destination.", fields)
}

pub fn packet(t: &Types) -> Struct {
    let fields = fields![
        to_core: t.core_bits();
        from_core: t.core_bits();
        address: t.address_bits();
        bytes: bits_for(t.word_bytes());
        last: 1, "The transfer's last; its arrival is reported to the sender.";
        data: 8 * t.word_bytes();
    ];
    t.structure("packet", "A flit on the ring.", fields)
}

/// Several streams of one type side by side, as flat vectors.
#[derive(Clone, Copy)]
pub struct Streams {
    pub all: Stream,
    pub ty: Struct,
}

impl Streams {
    pub fn input(m: &mut Module, name: &str, count: impl Into<Dim>, ty: Struct) -> Self {
        Self::declare(m, name, count.into(), ty, [Module::input, Module::output])
    }

    pub fn output(m: &mut Module, name: &str, count: impl Into<Dim>, ty: Struct) -> Self {
        Self::declare(m, name, count.into(), ty, [Module::output, Module::input])
    }

    pub fn signals(m: &mut Module, name: &str, count: impl Into<Dim>, ty: Struct) -> Self {
        Self::declare(m, name, count.into(), ty, [Module::signal, Module::signal])
    }

    fn declare(
        m: &mut Module,
        name: &str,
        count: Dim,
        ty: Struct,
        [forward, back]: [fn(&mut Module, &str, Dim) -> Expr; 2],
    ) -> Self {
        let all = Stream {
            valid: forward(m, &format!("{name}_valid"), count),
            ready: back(m, &format!("{name}_ready"), count),
            data: forward(m, &format!("{name}_data"), count * ty.width()),
        };
        Self { all, ty }
    }

    pub fn at(self, index: impl Into<Value> + Copy) -> Stream {
        let Stream { valid, ready, data } = self.all;
        Stream {
            valid: valid.bit(index),
            ready: ready.bit(index),
            data: data.part(index, self.ty.width()).cast(self.ty),
        }
    }
}
