//! Transfers of rows, for the benches of the units that carry them.

use std::collections::VecDeque;

use hdl_gen::{Types, fabric::transfer_order};
use pecring_spec::isa::Space;
use pecring_sv::{Record, StructOf};
use proptest::prelude::*;

use crate::{Bits, Failure, ensure, ensure_eq};

/// The shape of a transfer. At the source and at the destination, each row follows a gap.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub rows: u32,
    pub row_bytes: u32,
    pub gaps: [u32; 2],
}

impl Rows {
    pub fn any(longest: u32) -> impl Strategy<Value = Rows> {
        let gap = || prop_oneof![Just(0), 0..70u32];
        let size = prop_oneof![(1..20u32, 1..9u32), (1..4u32, 1..80u32), (1..3u32, 1..longest)];
        (size, [gap(), gap()]).prop_map(|((rows, row_bytes), gaps)| Rows { rows, row_bytes, gaps })
    }

    pub fn steps(self) -> [u32; 2] {
        self.gaps.map(|gap| gap + self.row_bytes)
    }

    /// Bytes from the first to the last, at the source and at the destination.
    pub fn spans(self) -> [u32; 2] {
        self.steps().map(|step| (self.rows - 1) * step + self.row_bytes)
    }

    /// The source and destination of each byte in turn.
    pub fn bytes(self, source: u32, dest: u32) -> impl Iterator<Item = (u32, u32)> {
        let [source_step, dest_step] = self.steps();
        (0..self.rows).flat_map(move |row| {
            (0..self.row_bytes).map(move |at| (source + row * source_step + at, dest + row * dest_step + at))
        })
    }

    /// `rest` with this transfer's shape and places.
    pub fn order(self, t: &Types, rest: Bits, from: (Space, u32), to: (Space, u32)) -> Bits {
        let [source_step, dest_step] = self.steps();
        let shape = [("rows", self.rows), ("row_bytes", self.row_bytes)];
        let source = [("from", from.0 as u32), ("source", from.1), ("source_step", source_step)];
        let dest = [("to", to.0 as u32), ("dest", to.1), ("dest_step", dest_step)];
        rest.with_numbers(transfer_order(t), &[&shape[..], &source, &dest].concat())
    }
}

/// A transfer whose bytes have yet to come out of a unit.
pub struct Due {
    pub transfer_order: Bits,
    pub to: Space,
    /// The address and value of each.
    pub bytes: VecDeque<(u32, u8)>,
}

/// Checks a flit or piece against the oldest transfer, and says whether it was the last.
pub fn check_piece(
    t: &Types,
    record: StructOf<impl Record>,
    piece: &Bits,
    due: &mut VecDeque<Due>,
) -> Result<bool, Failure> {
    let Some(oldest) = due.front_mut() else { return Err(Failure::fail("bytes came that nobody asked for")) };
    for (name, _) in record.fields().filter(|(name, _)| ["to", "to_core", "cores", "matrix"].contains(name)) {
        ensure_eq!(
            piece.number(record, name),
            oldest.transfer_order.number(transfer_order(t), name),
            "the field `{name}`"
        );
    }
    let [address, count] = ["address", "bytes"].map(|name| piece.number(record, name) as u32);
    let data = piece.field(record, "data").0;
    let granule = t.granule(oldest.to).min(data.len() as u32);
    ensure!(
        count > 0 && address % granule + count <= granule,
        "{count} bytes at {address} do not fit a granule"
    );
    for address in address..address + count {
        let byte = data[address as usize % data.len()];
        ensure_eq!(Some((address, byte)), oldest.bytes.pop_front(), "the next address and byte");
    }
    let last = oldest.bytes.is_empty();
    ensure_eq!(piece.number(record, "last") == 1, last, "whether the bytes at {address} are the last");
    if last {
        due.pop_front();
    }
    Ok(last)
}
