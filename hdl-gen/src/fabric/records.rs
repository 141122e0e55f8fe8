//! What travels between the memories.

use pecring_spec::isa::{MatrixFormat, RowFormat, Space};
use pecring_spec::trace::WriteTrace;
use pecring_sv::*;

use crate::bus::Piece;
use crate::cells::{byte_mask, low, refit};
use crate::control::turn_bits;
use crate::{Fields, Of, Spec, Types};

pub(super) fn word_bits(t: &Types) -> Dim {
    t.size("WordAddressBits", t.n.address_bits - t.n.word_bytes.clog2(), "An on-chip word's address.")
}

/// The word that holds an on-chip byte address.
pub fn word_of(t: &Types, address: Expr) -> Expr {
    address.bits(t.n.word_bytes.clog2(), word_bits(t))
}

/// Whether a space is one of the job's buffers.
pub fn is_external(t: &Types, space: Expr) -> Expr {
    space.le(t.variant(Space::Scratch))
}

structure! {
    /// A read of on-chip memory. The word comes two cycles after it is accepted.
    pub ReadRequest = read_request(t) {
        shared: 1;
        word: word_bits(t);
        spill: t.n.word_bytes.clog2(), "So many low bytes are wanted from the next word. The shared memory may oblige.";
    }
}

structure! {
    /// A write to on-chip memory.
    pub WriteRequest = write_request(t) {
        shared: 1;
        word: word_bits(t);
        mask: t.n.word_bytes;
        data: t.n.word_bits;
    }
}

/// Bytes that lie within a word, each at its address: what pieces, flits and packets have in common.
#[derive(Clone, Copy)]
pub struct Placed {
    pub address: Expr,
    pub bytes: Expr,
    pub data: Expr,
}

macro_rules! placed {
    ($($record:ty),+) => {$(
        impl From<Rec<$record>> for Placed {
            fn from(record: Rec<$record>) -> Self {
                Self { address: record.address, bytes: record.bytes, data: record.data }
            }
        }
    )+};
}
placed!(Piece, Flit, Packet);

/// Declares `name`: the write of `piece`.
#[track_caller]
pub fn as_write(
    m: &mut Module,
    t: &Types,
    name: &str,
    shared: Expr,
    piece: impl Into<Placed>,
) -> Rec<WriteRequest> {
    let (Placed { address, bytes, data }, word) = (piece.into(), t.word_bytes());
    let mask = byte_mask(low(address, t.n.word_bytes.clog2()), bytes, t.n.word_bytes);
    m.pack(
        name,
        write_request(t),
        WriteRequest { shared, word: word_of(t, address), mask, data: refit(data, address, word) },
    )
}

/// Declares `name`: what the trace shows of a write.
pub fn trace_write(
    m: &mut Module,
    t: &Types,
    name: &str,
    valid: Expr,
    write: Rec<WriteRequest>,
) -> Of<WriteTrace> {
    let [shared, word, mask] = [write.shared, write.word, write.mask].map(|field| valid.mux(field, 0));
    m.pack(name, t.of::<WriteTrace>(), Fields::<WriteTrace> { valid, shared, word, mask })
}

structure! {
    /// A transfer, as its carrier gets it.
    pub TransferOrder = transfer_order(t) {
        turn: turn_bits(t), "It may start when this many instructions have retired.";
        prefetch: 1, "For the weight loader: it need not wait for its turn, and has retired.";
        format: t.of::<RowFormat>() => Spec<RowFormat>;
        matrix: t.of::<MatrixFormat>() => Spec<MatrixFormat>;
        from: t.choice::<Space>();
        to: t.choice::<Space>();
        to_core: t.n.core_bits;
        cores: t.n.cores;
        rows: t.n.count_bits;
        row_bytes: t.n.length_bits;
        source: t.n.axi_address_bits, "In external memory, the AXI address.";
        source_step: t.n.offset_bits;
        dest: t.n.axi_address_bits, "Likewise.";
        dest_step: t.n.offset_bits;
    }
}

structure! {
    /// What a mover sends in a cycle: bytes within one word of their destination.
    pub Flit = flit(t) {
        to: t.choice::<Space>();
        to_core: t.n.core_bits;
        cores: t.n.cores;
        matrix: t.of::<MatrixFormat>() => Spec<MatrixFormat>;
        address: t.n.axi_address_bits;
        bytes: t.n.word_bytes.bits_for();
        last: 1, "The transfer's last.";
        data: t.n.word_bits, "Each byte at its address.";
    }
}

structure! {
    /// A flit on the ring.
    pub Packet = packet(t) {
        to_core: t.n.core_bits;
        from_core: t.n.core_bits;
        address: t.n.address_bits;
        bytes: t.n.word_bytes.bits_for();
        last: 1, "The transfer's last; its arrival is reported to the sender.";
        data: t.n.word_bits;
    }
}
