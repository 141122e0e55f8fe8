//! The walk over a transfer's rows, for movers and loaders alike.

use pecring_sv::*;

use super::TransferOrder;
use crate::cells::low;

fn row_cutter([source_bits, dest_bits, piece_bits]: [Dim; 3], count_bits: Dim, length_bits: Dim) -> Module {
    let mut m = Module::new(
        "row_cutter",
        "Walks a transfer's rows in pieces of at most most_i bytes. It starts the cycle after start_i \
         rises; the transfer stays unchanged until its last piece is taken.",
    );
    let [source_bits, dest_bits, length_bits, piece_bits] = [
        ("SourceBits", source_bits),
        ("DestBits", dest_bits),
        ("LengthBits", length_bits),
        ("PieceBits", piece_bits),
    ]
    .map(|(name, bits)| m.parameter(name, bits));
    let start = m.input("start", 1);
    let rows = m.input("rows", count_bits);
    let row_bytes = m.input("row_bytes", length_bits);
    let ends = [("source", source_bits), ("dest", dest_bits)];
    let given = ends.map(|(name, bits)| (m.input(name, bits), m.input(&format!("{name}_step"), bits)));
    m.port_group("The next piece");
    let valid = m.output("valid", 1);
    let places = ends.map(|(name, bits)| m.output(name, bits));
    let most = m.input("most", piece_bits);
    let take = m.input("take", 1);
    let bytes = m.output("bytes", piece_bits);
    let last = m.output("last", 1);

    let active = m.reg("active", 1, 0);
    let rows_left = m.reg_no_reset("rows_left", count_bits);
    let left = m.reg_no_reset("left", length_bits);
    let cursors =
        ends.map(|(name, bits)| (m.reg_no_reset(&format!("row_{name}"), bits), m.reg_no_reset(name, bits)));
    m.comment("The transfer comes from a queue, which leaves no time for an addition.");
    let given = [0, 1].map(|end| (given[end].0, m.delay(&format!("{}_step", ends[end].0), given[end].1)));
    let row_ends = m.wire("row_ends", left.q.le(most.resize(length_bits)));
    m.assign(bytes, row_ends.mux(left.q.bits(0, piece_bits), most));
    m.assign(last, row_ends & rows_left.q.eq(1));
    m.assign(active.d, active.q.mux(!(take & last), start));
    m.comb(&[rows_left, left, cursors[0].0, cursors[0].1, cursors[1].0, cursors[1].1], |b| {
        b.when(!active.q | (take & row_ends), |b| {
            b.set(rows_left.d, active.q.mux(rows_left.q - 1, rows));
            b.set(left.d, row_bytes);
            for ((row, cursor), (first, step)) in cursors.into_iter().zip(given) {
                b.set(row.d, active.q.mux(row.q + step, first));
                b.set(cursor.d, row.d);
            }
        })
        .else_when(take, |b| {
            b.set(left.d, left.q - most.resize(length_bits));
            for (_, cursor) in cursors {
                b.set(cursor.d, cursor.q + most.resize(cursor.q.dim()));
            }
        });
    });
    m.assign(valid, active.q);
    for (place, (_, cursor)) in places.into_iter().zip(cursors) {
        m.assign(place, cursor.q);
    }
    m
}

/// The next piece of a transfer. Its user drives `most` and `take`.
pub struct Cut {
    pub valid: Expr,
    pub source: Expr,
    pub dest: Expr,
    pub most: Expr,
    pub take: Expr,
    pub bytes: Expr,
    pub last: Expr,
}

/// Instantiates a cutter for `transfer_order`, with the given widths of source, destination and piece size.
pub fn cut_rows(
    m: &mut Module,
    start: Expr,
    transfer_order: Rec<TransferOrder>,
    [source_bits, dest_bits, piece_bits]: [Dim; 3],
) -> Cut {
    let length_bits = std::cmp::max_by_key(piece_bits, transfer_order.row_bytes.dim(), |bits| bits.value());
    let widths = [("valid", 1.into()), ("source", source_bits), ("dest", dest_bits), ("most", piece_bits)];
    let [valid, source, dest, most] = widths.map(|(name, bits)| m.signal(&format!("cut_{name}"), bits));
    let [take, bytes, last] = [("take", 1.into()), ("bytes", piece_bits), ("last", 1.into())]
        .map(|(name, bits)| m.signal(&format!("cut_{name}"), bits));
    let cutter = row_cutter([source_bits, dest_bits, piece_bits], transfer_order.rows.dim(), length_bits);
    m.instance(&cutter, "u_row_cutter")
        .ports(&[
            ("start", start),
            ("rows", transfer_order.rows),
            ("row_bytes", low(transfer_order.row_bytes, length_bits)),
        ])
        .ports(&[
            ("source_i", low(transfer_order.source, source_bits)),
            ("source_step", low(transfer_order.source_step, source_bits)),
        ])
        .ports(&[
            ("dest_i", low(transfer_order.dest, dest_bits)),
            ("dest_step", low(transfer_order.dest_step, dest_bits)),
        ])
        .ports(&[("valid", valid), ("source_o", source), ("dest_o", dest), ("most", most)])
        .ports(&[("take", take), ("bytes", bytes), ("last", last)])
        .done();
    Cut { valid, source, dest, most, take, bytes, last }
}
